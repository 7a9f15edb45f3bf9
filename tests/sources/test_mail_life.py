"""Who wrote a mail, what its owner does with it and what that teaches, over IMAP and in a Maildir alike."""

import contextlib
import time
import uuid
from email.utils import formatdate

import pytest

from pulse_actors.testing import SourceTester, VirtualClock
from tests.sources.dovecot import PASSWORD, PROGRAM, Dovecot, Maildir, message

DAY = 86_400
BULK = {"List_Unsubscribe": "<https://shop.example/stop>"}


@pytest.fixture(scope="module")
def dovecot():
    if not PROGRAM:
        pytest.skip("Dovecot is not installed")
    with Dovecot() as server:
        yield server


class Mailbox:
    """An inbox with a Sent and a Junk folder. `table` has the keys of a source that watches it."""

    def __init__(self, inbox, table):
        self.inbox, self.sent, self.junk, self.table = inbox, inbox.folder("Sent"), inbox.folder("Junk"), table

    def receive(self, name, flags=None, days_ago=0, **headers):
        at = time.time() - days_ago * DAY
        self.inbox.deliver(message(name, Message_ID=f"<{name}>", Date=formatdate(at), **headers), flags, at)

    def send(self, to="ann@example.com", subject="Re: Hello", days_ago=0, **headers):
        self.sent.deliver(
            message(subject, sender="me@example.org", To=to, **headers), "S", time.time() - days_ago * DAY
        )

    def file(self, name):
        return next(path for path in self.inbox.path.glob("[nc]*/*") if f"<{name}>".encode() in path.read_bytes())

    def mark(self, name, flags, folder=None):
        path = self.file(name)
        path.rename((folder or self.inbox).path / "cur" / f"{path.name.partition(':')[0]}:2,{flags}")


@pytest.fixture(params=["maildir", "imap"])
def box(request, tmp_path):
    table = {"type": request.param, "me": ["me@example.org", "*@mine.example"]}
    if request.param == "maildir":
        return Mailbox(Maildir(tmp_path / "Maildir"), table | {"path": str(tmp_path / "Maildir")})
    server, user = request.getfixturevalue("dovecot"), uuid.uuid4().hex
    account = {"host": "127.0.0.1", "port": server.port, "tls": "none", "user": user, "password": PASSWORD}
    return Mailbox(server.maildir(user), table | account)


@pytest.fixture
def watch(box):
    def start(**keys):
        source = stack.enter_context(SourceTester(box.table["type"], "mail", **box.table | keys))
        source.clock = VirtualClock(time.time())
        return source

    with contextlib.ExitStack() as stack:
        yield start


@pytest.fixture
def source(watch):
    started = watch()
    started.poll()
    return started


def standing(events):
    """The last event of each mail that has not gone, by title."""
    last = {event.location: event for event in events}
    return {event.title: event for event in last.values() if event.delta_type != "deleted"}


def gone(events):
    return [event.location for event in events if event.delta_type == "deleted" and event.quiet]


def test_the_sent_folder_says_who_is_known_and_which_threads_are_mine(box, watch):
    box.send("Ann <Ann@example.com>", Message_ID="<mine>", Cc="me@example.org")
    box.send("pest@example.com", Auto_Submitted="auto-replied")
    source, unaware = watch(), watch(sent=False)
    assert source.poll() == unaware.poll() == []
    box.send("bo@example.com")
    box.receive("known")
    box.receive("known-since", sender="bo@example.com", To="x@example.com", Cc="Sales@Mine.example")
    box.receive("thread", sender="cy@example.com", References="<first> <mine> <last>", To="me+tag@example.org")
    box.receive("forged", sender="pest@example.com", In_Reply_To="<guess>", To="list@example.com")
    box.receive("as-me", sender="me@example.org")
    names = ("known_sender", "in_my_thread", "addressed")
    assert {event.title: tuple(map(event.features.get, names)) for event in source.poll()} == {
        "known": (True, False, "to"),
        "known-since": (True, False, "cc"),
        "thread": (False, True, "to"),
        "forged": (False, False, "no"),
        "as-me": (False, False, "to"),
    }
    assert not any(event.features["known_sender"] or event.features["in_my_thread"] for event in unaware.poll())


@pytest.mark.parametrize("is_restarted", [False, True])
def test_what_the_owner_does_ends_a_mail_and_labels_it(box, source, is_restarted):
    names = ["read", "flagged", "marked-answered", "replied-to", "forwarded", "deleted", "marked-deleted", "junked"]
    for name in names:
        box.receive(name)
    first = source.poll(quiet=True)
    assert len(first) == len(names)
    if is_restarted:
        source.stop()
    for name, flags in {"read": "S", "flagged": "FS", "marked-answered": "RS", "marked-deleted": "ST"}.items():
        box.mark(name, flags)
    box.send(In_Reply_To="<replied-to>")
    box.send(subject="Fwd: Hello", In_Reply_To="<forwarded>")
    box.file("deleted").unlink()
    box.mark("junked", "S", box.junk)
    box.junk.deliver(message("Caught by the filter"))
    events = source.poll(quiet=True)
    assert all(event.quiet for event in events)
    left = standing(first + events)
    assert {name: (event.features["seen"], event.features["flagged"]) for name, event in left.items()} == {
        "read": (True, False),
        "flagged": (True, True),
        "forwarded": (False, False),
    }
    assert left["read"].timestamp == standing(first)["read"].timestamp
    useful = {f"mid:{name}": True for name in ("flagged", "marked-answered", "replied-to")}
    assert dict(source.labels) == useful | {"mid:junked": False}
    assert source.poll(quiet=True) == []


def test_mail_that_was_answered_before_the_look_is_no_news(box, source):
    source.stop()
    box.receive("marked", "RS")
    box.receive("replied-to")
    box.send(In_Reply_To="<replied-to>")
    box.receive("only-read", "S")
    assert [event.title for event in source.poll()] == ["only-read"]
    assert dict(source.labels) == {"mid:marked": True, "mid:replied-to": True}


def test_a_mail_that_is_taken_out_of_junk_is_followed_again(box, source):
    box.receive("bill")
    source.poll()
    box.mark("bill", "S", box.junk)
    assert gone(source.poll(quiet=True)) == ["mid:bill"]
    next((box.junk.path / "cur").iterdir()).rename(box.inbox.path / "cur" / "9999999999.back:2,S")
    (event,) = source.poll(quiet=True)
    assert (event.title, event.quiet, source.labels[-1]) == ("bill", True, ("mid:bill", True))


def test_a_reused_id_neither_replaces_a_mail_nor_inherits_its_answer(box, source):
    box.inbox.deliver(message("No paper", Message_ID="<printer>"))
    (first,) = source.poll()
    box.send(In_Reply_To="<printer>")
    box.inbox.deliver(message("No ink", Message_ID="<printer>"))
    (second,) = source.poll()
    assert first.location != second.location


def test_the_last_months_teach_and_wake_nobody(box, watch):
    box.receive("too-old", "RS", days_ago=200)
    box.receive("first-letter", "S", days_ago=60, sender="new@example.com")
    box.send("new@example.com", In_Reply_To="<first-letter>", days_ago=59)
    box.receive("old-unanswered", "S", days_ago=50)
    box.receive("unopened-news", "", days_ago=20, **BULK)
    box.receive("unopened-bill", "", days_ago=20)
    box.receive("flagged", "FS", days_ago=10)
    box.receive("unanswered", "S", days_ago=3, sender="new@example.com")
    box.receive("fresh-news", "", days_ago=1, **BULK)
    box.junk.deliver(message("Offer", Message_ID="<offer>"))
    box.inbox.folder("Archive").deliver(message("Archived", Message_ID="<archived>"), "RS")
    source = watch()
    events = source.poll(quiet=True)
    assert all(event.quiet for event in events)
    useful = {f"mid:{name}": True for name in ("first-letter", "flagged", "archived")}
    assert dict(source.labels) == useful | {"mid:unopened-news": False, "mid:offer": False}
    assert standing(events).keys() == {"unopened-news", "unopened-bill", "flagged", "unanswered", "fresh-news"}
    unanswered = standing(events)["unanswered"]
    assert unanswered.timestamp == pytest.approx(time.time() - 3 * DAY, abs=600)
    assert (unanswered.text, unanswered.features["known_sender"]) == ("Some words.", True)
    assert not next(event for event in events if event.title == "first-letter").features["known_sender"]
    source.stop()
    source.labels.clear()
    assert (source.poll(quiet=True), source.labels) == ([], [])


def test_no_mail_blocks_those_after_it(box, source):
    box.inbox.deliver(b"Subject: Digits\nContent-Type: text/html\n\n<p>Before &#" + b"9" * 4400 + b"; after")
    box.inbox.deliver(b"Subject: Nested\n" + b"Content-Type: message/rfc822\n\n" * 3000)
    box.inbox.deliver(b"Subject: Odd\nMessage-ID: <odd>\nContent-Type: text/plain; name*0=a; name*=b\n\nx")
    box.receive("last")
    assert [event.title for event in source.poll()] == ["Digits", "Nested", "Odd", "last"]
    assert "mid:odd" in source.problem


@pytest.fixture
def start(home, bench, tmp_path):
    """Call it with a config's modules to get a running topology. `start.box` is the mailbox that it watches."""

    def started(modules='[[modules]]\nmodule_id = "mail"\nsources = ["mail"]\n', **keys):
        home.configure(f'[sources.mail]\ntype = "maildir"\npath = "Maildir"\nme = "me@example.org"\n{modules}')
        return bench(clock=VirtualClock(time.time()), **keys)

    started.box = Mailbox(Maildir(tmp_path / "Maildir"), {})
    return started


def told(wakes):
    """The kind of wake in which each mail went, by title."""
    return {change.title: wake.kind for wake in wakes for change in wake.changes}


def test_on_day_one_letters_and_bills_wake_and_newsletters_wait(start):
    box = start.box
    box.send("help@shop.example", Message_ID="<mine>")
    running = start()
    running.settle()
    box.receive("letter", To="undisclosed-recipients:;")
    box.receive("bill", sender="noreply@power.example")
    box.receive("answer-on-a-list", In_Reply_To="<mine>", To="all@list.example", **BULK)
    box.receive("offer", sender="help@shop.example", **BULK)
    box.receive("Re:forged", In_Reply_To="<guess>", **BULK)
    assert told(running.after("2m")) == dict.fromkeys(("letter", "bill", "answer-on-a-list"), "change")
    assert told(running.after("4h")) == dict.fromkeys(("offer", "Re:forged"), "roundup")


def test_bulk_mail_with_a_word_of_about_does_not_outrank_a_letter(home, start):
    start.box.receive("Invoices", **BULK)
    start.box.receive("Hello", To="undisclosed-recipients:;")
    start('[[modules]]\nmodule_id = "mail"\nsources = ["mail"]\nabout = "Invoices and contracts"\n', start=False)
    scores = {row["title"]: row["score"] for row in home.json("preview")}
    assert scores["Invoices"] < scores["Hello"]


def test_what_is_dealt_with_while_it_waits_is_not_delivered(start):
    box, running = start.box, start()
    running.settle()
    for name in ("answered", "deleted", "read"):
        box.receive(name, **BULK)
    assert running.after("2m") == []
    box.send(In_Reply_To="<answered>")
    box.file("deleted").unlink()
    box.mark("read", "S")
    assert told(running.after("4h")) == {"read": "roundup"}


def test_a_rule_reminds_of_unanswered_mail_also_from_before_the_first_start(start):
    box = start.box
    box.receive("overdue", "S", days_ago=5)
    box.receive("answered-long-ago", "RS", days_ago=5)
    box.receive("from-yesterday", "S", days_ago=1.9)
    box.receive("answered-in-time", "S", days_ago=1.9)
    running = start('[[modules]]\nmodule_id = "m"\nsources = ["mail"]\nrules = [{ then = "wake", after = "2d" }]\n')
    assert told(running.after("2m")).keys() == {"overdue"}
    box.send(In_Reply_To="<answered-in-time>")
    box.mark("from-yesterday", "FS")
    assert running.after("2h") == []
    assert told(running.after("1h")).keys() == {"from-yesterday"}
    box.mark("from-yesterday", "S")
    assert running.after("1h") == []


def test_the_last_months_count_on_the_first_day_and_in_a_preview(home, start):
    box = start.box
    for number in range(6):
        box.receive(f"minutes-{number}", "FS", days_ago=10 + number, sender="clerk@club.example", **BULK)
        box.junk.deliver(message(f"Quick question {number}", "May I send our prices?", "sales@leads.example"), "S")
    running = start(start=False)
    box.receive("minutes-new", sender="clerk@club.example", **BULK)
    assert next(row["would_wake"] for row in home.json("preview") if row["title"] == "minutes-new")
    running.registry.start()
    assert running.after("2m") == []
    box.receive("minutes-newer", sender="clerk@club.example", **BULK)
    box.inbox.deliver(message("Quick question", "May I send our prices?", "sales@leads.example"))
    box.receive("offer", sender="offers@shop.example", **BULK)
    box.receive("letter", sender="someone@else.example")
    assert told(running.after("2m")).keys() == {"minutes-newer", "letter"}


def test_one_message_in_two_watched_folders_is_one_wake(start):
    label = start.box.inbox.folder("Bills")
    running = start("""
        [sources.bills]
        type = "maildir"
        path = "Maildir/.Bills"
        [[modules]]
        module_id = "mail"
        sources = ["mail", "bills"]
    """)
    running.settle()
    start.box.inbox.deliver(mail := message("Bill"))
    assert len(running.after("2m")) == 1
    label.deliver(mail)
    for folder in (start.box.inbox, label):
        folder.deliver(message("Both at once", Message_ID="<both>"))
    assert [change.title for wake in running.after("10m") for change in wake.changes] == ["Both at once"]


def test_idle_outcomes_quieten_their_like_and_not_the_first_letter_of_another_kind(start):
    running = start()
    running.settle()
    for number in range(40):
        notice = message(f"Parcel {number} is on its way", "It will come on Friday.", f"track{number % 4}@work.example")
        start.box.inbox.deliver(notice)
        for wake in running.after("2m"):
            running.registry.record_outcome(wake.id, acted=False)
    start.box.inbox.deliver(message("Parcel 77 is on its way", "It will come on Friday.", "track1@work.example"))
    start.box.inbox.deliver(message("Contract", "Could you sign it today?", "legal@work.example"))
    assert told(running.after("2m")).keys() == {"Contract"}
