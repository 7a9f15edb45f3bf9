import contextlib
import uuid

import pytest
from imapclient import IMAPClient

from pulse_actors import ConfigError, SourceActor
from pulse_actors.actors import plugins
from pulse_actors.retina.standalone import run_sources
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


def test_a_full_mailbox_is_silent_at_first_and_no_flag_ever_changes(watch, box, reader):
    box.fill(2500)
    before = flags(reader)
    source = watch()
    assert source.poll() == []
    source.stop()
    box.deliver(message("While it was down"))
    assert titles(source.poll()) == ["While it was down"]
    assert flags(reader) == before | {2501: (b"\\Recent",)}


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


def test_a_wrong_host_is_named(watch):
    source = watch(port=free_port())
    source.poll()
    assert "the host '127.0.0.1' refuses connections" in source.problem
    with pytest.raises(ConfigError, match="host: should be only a name"):
        watch(host="imaps://127.0.0.1:993")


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
