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
    box.inbox.deliver(b"Subject: Nested\nMessage-ID: <nested>\n" + b"Content-Type: message/rfc822\n\n" * 3000)
    box.receive("last")
    assert [event.title for event in source.poll()] == ["Digits", "Nested", "last"]
    assert "mid:nested" in source.problem
