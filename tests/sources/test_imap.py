import contextlib
import json
import re
import sys
import uuid

import pytest
from imapclient import IMAPClient

from pulse_actors import ConfigError, SourceActor
from pulse_actors.actors import plugins
from pulse_actors.errors import SourceError
from pulse_actors.retina.standalone import run_sources
from pulse_actors.sources.mail.imap import ImapSource
from pulse_actors.store import Store
from pulse_actors.testing import SourceTester
from tests.sources.dovecot import PASSWORD, PROGRAM, Dovecot, Relay, message
from tests.support import JSONL, QUICK, free_port, until

pytestmark = pytest.mark.skipif(not PROGRAM, reason="Dovecot is not installed")


@pytest.fixture(scope="module")
def dovecot():
    with Dovecot() as server:
        yield server


@pytest.fixture
def user():
    return f"{uuid.uuid4().hex}@example.org"


@pytest.fixture
def box(dovecot, user):
    return dovecot.maildir(user)


@pytest.fixture
def relay(dovecot):
    with Relay(dovecot.port) as started:
        yield started


@pytest.fixture
def watch(dovecot, user, box):
    """Call it with further keys to get a source that watches `box`."""
    with contextlib.ExitStack() as stack:
        usual = {"host": "127.0.0.1", "port": dovecot.port, "tls": "none", "user": user, "password": PASSWORD}
        yield lambda **keys: stack.enter_context(SourceTester("imap", "mail", **usual | keys))


@pytest.fixture
def reader(dovecot, user, box):
    """The user's own mail program."""
    with IMAPClient("127.0.0.1", dovecot.port, ssl=False) as client:
        client.plain_login(user, PASSWORD)
        yield client


def titles(events):
    return [event.title for event in events]


def flags(reader):
    reader.select_folder("INBOX", readonly=True)
    return {uid: each[b"FLAGS"] for uid, each in reader.fetch(reader.search(), ["FLAGS"]).items()}


def test_a_new_message_is_one_event_although_the_server_gives_the_last_one_again(watch, box, user):
    source = watch()
    assert source.poll() == []
    box.deliver(message("Invoice 7", "Please pay.", "Bank <Bills@Bank.example>", To=user, Message_ID="<7@bank>"))
    (event,) = source.poll()
    assert (event.source, event.location, event.title, event.text) == ("mail", "mid:7@bank", "Invoice 7", "Please pay.")
    sender = {"from": "bills@bank.example", "from_name": "Bank"}
    expected = sender | {"to": [user], "addressed": "to", "seen": False, "folder": "INBOX", "uid": 1}
    assert {name: event.features[name] for name in expected} == expected
    assert source.poll() == source.poll() == []
    assert source.problem is None


@pytest.mark.slow
def test_a_full_mailbox_is_silent_at_first_and_no_flag_ever_changes(watch, box, reader):
    box.fill(600)
    before = flags(reader)
    source = watch()
    assert source.poll() == []
    source.stop()
    box.deliver(message("While it was down"))
    assert titles(source.poll()) == ["While it was down"]
    assert flags(reader) == before | {601: (b"\\Recent",)}


def test_backfill_reports_what_is_there(watch, box):
    box.deliver(message("One"))
    box.deliver(message("Two"))
    assert titles(watch(backfill=True).poll()) == ["One", "Two"]


@pytest.mark.parametrize("kind", ["imap", "maildir"])
def test_a_sample_has_only_the_newest_messages(dovecot, box, user, kind):
    for number in range(5):
        box.deliver(message(str(number)))
    account = {"host": "127.0.0.1", "port": dovecot.port, "tls": "none", "user": user, "password": PASSWORD}
    table = {"type": kind, "backfill": True} | (account if kind == "imap" else {"path": box.path})
    plugin, events = plugins.load(SourceActor, "mail", table, where="", base=box.path), []
    with contextlib.closing(Store(None)) as store:
        run_sources([plugin], store, events.append, sample=2).stop()
    assert titles(events) == ["3", "4"]


def test_renumbered_messages_are_no_news(watch, box, reader, monkeypatch):
    monkeypatch.setattr("pulse_actors.sources.mail.imap.BATCH", 2)
    old = [bytes(message("Old")), bytes(message("No id", Message_ID=None)), bytes(message("Also old"))]
    reported, new = bytes(message("Reported")), bytes(message("New"))

    def rebuild(*mails):
        with contextlib.suppress(IMAPClient.Error):
            reader.delete_folder("Büro")
        reader.create_folder("Büro")
        for mail in mails:
            reader.append("Büro", mail)

    rebuild(*old)
    source = watch(folder="Büro")
    assert source.poll() == []
    reader.append("Büro", reported)
    assert titles(source.poll()) == ["Reported"]
    source.stop()
    validity = source.checkpoint["validity"]
    rebuild(new, reported, *reversed(old))
    assert titles(source.poll()) == ["New"]
    assert source.checkpoint["validity"] != validity


def test_old_messages_are_found_across_gaps_in_their_numbers(watch, box, reader, monkeypatch):
    monkeypatch.setattr("pulse_actors.sources.mail.imap.BATCH", 2)
    box.deliver(oldest := message("Oldest"))
    box.fill(60)
    reader.select_folder("INBOX")
    reader.delete_messages(range(2, 61))
    reader.expunge()
    source = watch()
    source.poll()
    box.deliver(oldest)  # The user moves it out of the inbox and back.
    assert source.poll() == []
    assert source.checkpoint["newest"] == 62


def test_a_nonsense_charset_and_a_connection_cut_in_mid_fetch_lose_nothing(watch, box, relay):
    source = watch(port=relay.port)
    source.poll()
    source.stop()
    box.deliver(message("First"))
    box.deliver(b"Subject: Second\nMessage-ID: <2>\nContent-Type: text/plain; charset=x-7\n\nCaf\xc3\xa9 CUT here\n")
    box.deliver(message("Third"))
    relay.cut_at = b"CUT"
    events = source.poll()
    assert (titles(events), relay.cuts) == (["First"], 1)
    assert source.problem
    events += source.poll()
    assert titles(events) == ["First", "Second", "Third"]
    assert events[1].text == "Café CUT here"
    assert source.problem is None


@pytest.mark.parametrize("is_old", [False, True])
def test_a_message_at_which_the_server_always_hangs_up_holds_up_no_other_for_long(watch, box, is_old):
    if is_old:
        box.deliver(message("Damaged")).chmod(0)
    source = watch()
    source.poll()
    source.stop()
    box.deliver(message("First"))
    if not is_old:
        box.deliver(message("Damaged")).chmod(0)
    box.deliver(message("Last"))
    found = [title for _ in range(5) for title in titles(source.poll())]
    assert found == (["First", "Last"] if is_old else ["First", "(unreadable)", "Last"])
    assert source.problem is None


def test_a_server_that_stops_answering_gets_a_new_connection(watch, box, relay):
    source = watch(port=relay.port, timeout=2)
    source.poll()
    until(lambda: b"IDLE" in relay.sent)
    relay.freeze()
    box.deliver(message("Not missed"))
    assert titles(source.poll()) == ["Not missed"]
    assert source.problem is None


def test_idle_brings_mail_without_a_poll_also_after_the_connection_is_lost(watch, box, relay):
    source = watch(port=relay.port)
    source.poll()
    for subject in ("First", "Second"):
        box.deliver(message(subject))
        assert source.wait().title == subject
    relay.cut_all()
    box.deliver(message("Third"))
    assert source.wait().title == "Third"


def test_a_server_without_idle_is_polled(user):
    with Dovecot("imap_capability = IMAP4rev1\n") as server, Relay(server.port) as relay:
        box = server.maildir(user)
        with SourceTester(
            "imap", host="127.0.0.1", port=relay.port, tls="none", user=user, password=PASSWORD
        ) as source:
            source.poll()
            box.deliver(message())
            source.clock.advance(60)
            assert source.wait().title == "Hello"
        assert b"IDLE" not in relay.sent


def no(request, reason):
    return request.split()[0] + b" NO " + reason + b"\r\n"


def test_a_body_that_the_server_puts_off_is_fetched_again_and_holds_up_no_other(watch, box, relay):
    source = watch(port=relay.port)
    source.poll()
    source.stop()
    for subject in ("Once", "Always", "Never"):
        box.deliver(message(subject))
    refusals = {b"1": 1, b"2": 99}

    def refuse(request):
        if (asked := re.search(rb"FETCH (\d+) .*PEEK\[\]", request)) and refusals.get(asked[1]):
            refusals[asked[1]] -= 1
            return no(request, b"[UNAVAILABLE] try again later")
        return None

    relay.answer = refuse
    events = [event for _ in range(5) for event in source.poll()]
    found = [(event.title, event.text) for event in events]
    assert found == [("Never", "Some words."), ("Once", "Some words."), ("Always", None)]
    assert "the body of message 2" in source.problem


def test_a_sent_folder_that_fails_holds_up_no_mail(watch, box, user):
    sent = box.folder("Sent")
    sent.deliver(message(sender=user, To="bo@example.com")).chmod(0)
    sent.deliver(message(sender=user, To="ann@example.com"))
    source, misspelled = watch(), watch(sent="Snet")
    source.poll()
    misspelled.poll()
    box.deliver(message())
    assert [event.features["known_sender"] for event in source.poll() + misspelled.poll()] == [True, False]
    assert "there is no folder 'Snet'" in misspelled.problem


def test_renumbering_keeps_each_mail_with_its_own_flags(watch, reader):
    kept, deleted = bytes(message("Kept", Message_ID="<kept>")), bytes(message("Deleted", Message_ID="<deleted>"))
    reader.create_folder("Work")
    source = watch(folder="Work")
    source.poll()
    reader.append("Work", deleted)
    reader.append("Work", kept)
    source.poll()
    source.stop()
    reader.delete_folder("Work")
    reader.create_folder("Work")
    reader.append("Work", kept, flags=[r"\Flagged"])
    last = {event.location: event for event in source.poll(quiet=True)}
    assert (last["mid:deleted"].delta_type, last["mid:kept"].features["uid"]) == ("deleted", 1)
    assert source.labels == [("mid:kept", True)]


def test_a_server_that_refuses_plain_and_wants_an_id_is_read(user):
    with Dovecot(password="abcd-efgh") as server, Relay(server.port) as relay:

        def be_particular(request):
            is_anonymous = b"EXAMINE" in request and b" ID " not in relay.sent
            return no(request, b"Not like that") if is_anonymous or b"AUTHENTICATE" in request else None

        relay.answer = be_particular
        server.maildir(user).deliver(message())
        account = {"host": "127.0.0.1", "port": relay.port, "tls": "none", "user": user, "password": "abcd-efgh"}
        with SourceTester("imap", backfill=True, **account) as source:
            assert titles(source.poll()) == ["Hello"]


def test_a_refused_password_is_tried_a_few_times_a_day_and_a_busy_server_is_not_blamed_on_it(watch, relay):
    refused = watch(port=relay.port, password="wrong")
    refused.poll()
    refused.clock.advance("1d")
    assert 2 <= relay.sent.count(b" LOGIN ") <= 5
    assert "or the password" in refused.problem
    relay.answer = lambda request: b"AUTHENTICATE" in request and no(request, b"[UNAVAILABLE] Too many connections")
    busy = watch(port=relay.port)
    busy.poll()
    assert "password" not in busy.problem
    relay.answer = lambda _: None
    busy.poll()
    assert busy.problem is None


def test_twelve_folders_of_one_account_stay_within_the_servers_limit(dovecot, box, user):
    folders = {f"F{number}": box.folder(f"F{number}") for number in range(12)}
    account = {"type": "imap", "host": "127.0.0.1", "port": dovecot.port, "tls": "none", "user": user}
    tables = {name: account | {"password": PASSWORD, "folder": name} for name in folders}
    sources = [plugins.load(SourceActor, name, table, where="", base=box.path) for name, table in tables.items()]
    events = []
    with contextlib.closing(Store(None)) as store:
        supervisor = run_sources(sources, store, events.append)
        try:
            for name, folder in folders.items():
                folder.deliver(message(name))
                supervisor.post(name, "poll")
            until(lambda: len(events) == len(folders))
            assert {state for _, _, state, _ in supervisor.runtime.health.snapshot()} == {"ok"}
            with IMAPClient("127.0.0.1", dovecot.port, ssl=False) as own_program:
                own_program.plain_login(user, PASSWORD)
        finally:
            supervisor.stop()


OAUTH = """
auth_mechanisms = xoauth2
passdb {{
  driver = oauth2
  mechanisms = xoauth2
  args = {folder}/oauth
  result_failure = return-fail
}}
"""


def test_a_token_is_renewed_when_it_has_expired(home, bench, server, user):
    tokens = ["token-1"]

    def describe(handler):
        is_valid = handler.path.endswith(f"={tokens[-1]}")
        answer = {"email": user} if is_valid else {"error": "invalid_token"}
        handler.answer(json.dumps(answer), 200 if is_valid else 401, {"Content-Type": "application/json"})

    server.routes["/info"] = describe
    server.routes["/token"] = lambda handler: handler.answer(tokens[-1])
    files = {"oauth": f"tokeninfo_url = {server.url('/info?access_token=')}\nusername_attribute = email\n"}
    fetch = f"import urllib.request as r; print(r.urlopen('{server.url('/token')}').read().decode())"
    with Dovecot(OAUTH, files=files) as dovecot, Relay(dovecot.port) as relay:
        account = {"host": "127.0.0.1", "port": relay.port, "tls": "none", "user": user}
        with SourceTester("imap", password=PASSWORD, **account) as old_fashioned:
            old_fashioned.poll()
            assert "only XOAUTH2; set token" in old_fashioned.problem
        home.configure(
            f"""
            secrets.MAIL_TOKEN = {{ command = ["{sys.executable}", "-c", "{fetch}"], lasts = "1d" }}
            modules = [{{ module_id = "post", sources = ["mail"] }}]
            [sources.mail]
            type = "imap"
            token = "${{MAIL_TOKEN}}"
        """
            + "".join(f"{key} = {json.dumps(value)}\n" for key, value in account.items())
        )
        box, running = dovecot.maildir(user), bench()
        running.settle()
        box.deliver(message("Before"))
        until(lambda: running.after(60))
        tokens.append("token-2")
        relay.cut_all()  # As Microsoft does when a token expires.
        box.deliver(message("After"))
        until(lambda: running.after(60))
        assert titles(running.events) == ["Before", "After"]
        assert running.health("source", "mail")["state"] == "ok"
        running.registry.stop()
    assert b"token-" not in home.stored()


def test_the_agents_own_reply_is_no_news(watch, box, user):
    source, told_otherwise = watch(), watch(ignore_from=[])
    assert source.poll() == told_otherwise.poll() == []
    box.deliver(message("Question", Message_ID="<q>"))
    box.deliver(message("Re: Question", sender=f"Agent <{user.upper()}>", In_Reply_To="<q>"))
    box.deliver(message("Out of office", Auto_Submitted="auto-replied"))
    box.deliver(message("Re: Re: Question", In_Reply_To="<a>"))
    assert titles(source.poll()) == ["Question", "Re: Re: Question"]
    assert titles(told_otherwise.poll()) == ["Question", "Re: Question", "Re: Re: Question"]


@pytest.mark.parametrize("tls", ["implicit", "starttls"])
def test_tls_is_verified(watch, box, dovecot, tls):
    box.deliver(message())
    keys = {"tls": tls, "port": dovecot.tls_port if tls == "implicit" else dovecot.port, "backfill": True}
    assert titles(watch(**keys, ca_file=dovecot.certificate).poll()) == ["Hello"]
    for source in watch(**keys), watch(**keys, host="localhost", ca_file=dovecot.certificate):
        assert source.poll() == []
        assert "certificate" in source.problem


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"password": "not-the-one"}, "or the password"),
        ({"folder": "Inbx"}, "there is no folder 'Inbx'"),
        ({"tls": "implicit"}, 'tls = "starttls"'),
        ({"tls": "starttls", "ca_file": "missing.pem"}, "the ca_file"),
    ],
)
def test_a_wrong_key_is_named(watch, keys, named):
    source = watch(**keys)
    source.poll()
    assert named in source.problem


def test_doctor_names_what_a_provider_needs(monkeypatch, dovecot):
    monkeypatch.setattr("pulse_actors.sources.mail.account.Account.address", ("127.0.0.1", dovecot.port))
    options = ImapSource.Options(host="outlook.office365.com", tls="none", user="me@example.org", password="wrong")
    with pytest.raises(SourceError, match=r"or the password.*Microsoft takes only a token"):
        ImapSource.check_setup(options)


def test_a_wrong_host_is_named(watch):
    source = watch(port=free_port())
    source.poll()
    assert "the host '127.0.0.1' refuses connections" in source.problem
    with pytest.raises(ConfigError, match="host: should be only a name"):
        watch(host="imaps://127.0.0.1:993")


@pytest.mark.slow
def test_mail_wakes_once_across_a_kill_and_another_folder_does_not_flood(home, daemon, dovecot, box, user, reader):
    config = f"""{QUICK}{JSONL}
        [sources.mail]
        type = "imap"
        host = "127.0.0.1"
        port = {dovecot.port}
        tls = "none"
        user = "{user}"
        password = "{PASSWORD}"
        folder = "INBOX"
        [[modules]]
        module_id = "post"
        sources = ["mail"]
    """

    def start_and_look(text):
        home.configure(text)
        running = daemon()
        until(lambda: any(part["kind"] == "source" for part in home.json("status")["health"]))
        return running

    def woken():
        return [change["title"] for wake in home.wakes() for change in wake["changes"]]

    box.deliver(message("Old"))
    running = start_and_look(config)
    box.deliver(message("First"))
    until(woken)
    running.kill()
    box.deliver(message("Second"))
    running = daemon()
    until(lambda: "Second" in woken())
    running.stop()
    reader.create_folder("Archive")
    reader.append("Archive", bytes(message("Archived")))
    running = start_and_look(config.replace("INBOX", "Archive"))
    reader.append("Archive", bytes(message("Third")))
    until(lambda: "Third" in woken())
    assert woken() == ["First", "Second", "Third"]
    assert PASSWORD.encode() not in home.stored()
