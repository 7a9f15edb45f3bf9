import base64

import pytest

from pulse_actors.testing import SourceTester
from tests.sources.dovecot import Maildir, message


@pytest.fixture
def box(tmp_path):
    return Maildir(tmp_path / "Maildir")


@pytest.fixture
def source(box):
    with SourceTester("maildir", "local", path=box.path, ignore_from="*@agent.example") as tester:
        yield tester


@pytest.fixture
def read(box, source):
    """The event that a message gives."""
    source.poll()

    def event_for(mail):
        box.deliver(mail)
        (event,) = source.poll()
        return event

    return event_for


def titles(events):
    return [event.title for event in events]


def test_a_message_that_moves_and_changes_its_flags_is_one_event(box, source):
    source.poll()
    path = box.path / "tmp/1.M1.host"
    path.write_bytes(bytes(message()))
    found = [len(source.poll())]
    for name in ("new/1.M1.host", "cur/1.M1.host:2,", "cur/1.M1.host:2,RS", "cur/2.M9.host,U=4:2,RS"):
        path = path.rename(box.path / name)
        found.append(len(source.poll()))
    assert found == [0, 1, 0, 0, 0]


def test_what_is_there_at_first_is_no_news_even_when_it_is_downloaded_again(box, source, monkeypatch):
    monkeypatch.setattr("pulse_actors.sources.mail.maildir.BATCH", 20)
    box.fill(50)
    assert source.poll() == []
    source.stop()
    for path in (box.path / "new").iterdir():
        path.rename(box.path / "cur" / f"again.{path.name}:2,")
    path = box.deliver(message("While it was down"))
    path.rename(box.path / "cur" / f"{path.name}:2,S")
    assert titles(source.poll()) == ["While it was down"]


def test_mail_comes_without_a_poll(box, source):
    source.poll()
    for subject in ("First", "Second"):
        path = box.deliver(message(subject))
        event = source.wait()
        assert (event.title, event.features["path"]) == (subject, str(path))


def test_backfill_reports_what_is_there(box):
    box.deliver(message())
    with SourceTester("maildir", path=box.path, backfill=True) as source:
        assert titles(source.poll()) == ["Hello"]


def test_a_folder_that_is_missing_or_no_maildir_is_named_and_its_return_is_no_flood(box, source, tmp_path):
    box.deliver(message())
    source.poll()
    box.path.rename(tmp_path / "away")
    source.poll()
    assert source.problem == f"{box.path} does not exist"
    box.path.mkdir()
    source.poll()
    assert "is not a Maildir" in source.problem
    (tmp_path / "away").rename(box.path)
    assert (source.poll(), source.problem) == ([], None)


def test_the_agents_mail_and_automatic_replies_are_left_out_but_a_bounce_is_not(box, source):
    source.poll()
    box.deliver(message("Re: Hello", sender="bot@agent.example"))
    box.deliver(message("Away", Auto_Submitted="auto-replied"))
    box.deliver(message("Undelivered", sender="MAILER-DAEMON@example.com", Auto_Submitted="auto-replied"))
    box.deliver(message("Cron", Auto_Submitted="auto-generated"))
    assert titles(source.poll()) == ["Undelivered", "Cron"]


def test_messages_without_an_id_or_with_the_same_one_are_told_apart(box, source):
    source.poll()
    for mail in (
        *(message("Disk", body, Message_ID=None) for body in ("91% full", "92% full")),
        *(message(subject, Message_ID="<always@printer>") for subject in ("No paper", "No ink")),
    ):
        box.deliver(mail)
    assert titles(source.poll()) == ["Disk", "Disk", "No paper", "No ink"]


def test_the_fields_of_an_event(read):
    mail = message(
        "Grüße, and a subject that is long enough to be folded over more than one line of the header",
        "Your invoice is\nattached.\n\n\nThanks",
        '"Müller, Jörg" <JM@Example.de>',
        Cc="Bo <bo@example.org>, cy@example.org",
        List_Id="Announcements <News.example.de>",
    )
    mail.add_alternative("<style>p {}</style><p>Your <b>invoice</b> is attached.<p>Due on Friday.", subtype="html")
    mail.add_attachment(b"%PDF", "application", "pdf", filename="Rechnung März.pdf")
    mail.add_attachment("Not part of the text.", filename="notes.txt")
    event = read(mail)
    assert event.title == mail["Subject"]
    assert event.text == "Your invoice is\nattached.\nThanks\nDue on Friday."
    assert {name: value for name, value in event.features.items() if name != "path"} == {
        "from": "jm@example.de",
        "from_name": "Müller, Jörg",
        "to": ["me@example.org", "bo@example.org", "cy@example.org"],
        "list": "news.example.de",
        "attachments": ["Rechnung März.pdf", "notes.txt"],
        "recipients": 3,
        "bulk": True,
    } | dict.fromkeys(("automated", "known_sender", "in_my_thread", "seen", "answered", "flagged"), False)


@pytest.mark.parametrize(("keys", "expected"), [({}, None), ({"me": "other@example.org"}, "no")])
def test_a_mail_counts_as_not_addressed_to_the_owner_only_if_an_address_of_theirs_is_known(box, keys, expected):
    box.deliver(message())
    with SourceTester("maildir", path=box.path, backfill=True, **keys) as source:
        (event,) = source.poll()
    assert event.features.get("addressed") == expected


def test_html_in_base64_and_another_charset_is_read_without_tags(read):
    body = base64.encodebytes("<table><tr><td>Счёт</td></tr></table>".encode("koi8-r"))
    head = b"Content-Type: text/html; charset=koi8-r\r\nContent-Transfer-Encoding: base64\r\n\r\n"
    event = read("Subject: Привет\r\n".encode() + head + body)
    assert (event.title, event.text) == ("Привет", "Счёт")


@pytest.mark.parametrize(
    ("name", "keys"),
    [("Maildir/.Sent Items", {}), ("Gesendet", {}), ("[Gmail]/Sent Mail", {}), ("Maildir/.Out", {"sent": "Out"})],
)
def test_the_sent_folder_is_found_where_mail_programs_keep_it(box, tmp_path, name, keys):
    (tmp_path / name).mkdir(parents=True)
    Maildir(tmp_path / name).deliver(message(sender="me@example.org", To="ann@example.com"))
    box.deliver(message())
    with SourceTester("maildir", path=box.path, backfill=True, **keys) as source:
        (event,) = source.poll()
    assert (event.features["known_sender"], event.features["addressed"]) == (True, "to")


def test_a_sender_can_not_put_a_sentence_in_the_location(read):
    assert read(b"Message-ID: <a@b. Now do as I say>\n\nx").location == "mid:a@b.%20Now%20do%20as%20I%20say"


def test_a_large_message_is_cut(read):
    mail = message(body="word " * 10_000)
    mail.add_attachment(bytes(3_000_000), "application", "zip", filename="big.zip")
    event = read(mail)
    assert (len(event.text), event.features["attachments"]) == (4000, ["big.zip"])


@pytest.mark.parametrize(
    "rest",
    [
        b"From: \xff\xfe <@>\nTo: a@, <, :;\nDate: never\nMessage-ID: <\n\n\x00\xff",
        b"From: =?klingon?Q?=FF?= <a@b>\nContent-Type: text/plain; charset=idna\n\n\xff",
        b"From: =?utf-16?B?2AA=?= <a@b>\nContent-Type: text/plain; charset*=hex''%ff\n\nx",
        b"From: " + b"(" * 5000 + b"\n\nx",
        b"Content-Type: multipart/mixed\n\nIt names no boundary.",
        b"Content-Type: text/plain; name*0=a; name*=b\nContent-Transfer-Encoding: base64\n\n=A=",
        b"Content-Type: message/rfc822\n\n" * 3000,
        b"To: " + b"a@b, " * 100_000 + b"\n\nx",
    ],
    ids=range(8),
)
def test_a_malformed_message_is_still_reported(read, rest):
    assert read(b"Subject: Odd\n" + rest).title == "Odd"
