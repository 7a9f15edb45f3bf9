"""What is read of one message."""

import base64
import json
import random

import pytest

from pulse_actors.messages.events import MAX_TEXT
from pulse_actors.sources.mail.message import Mail
from tests.sources.dovecot import message


def read(*arguments, **headers):
    return Mail(bytes(message(*arguments, **headers)))


def html(markup, subject="Re: Bill"):
    return Mail(f"Subject: {subject}\nContent-Type: text/html; charset=utf-8\n\n{markup}".encode())


@pytest.mark.parametrize(
    ("label", "codec", "words"),
    [
        ("windows-874", "cp874", "ใบแจ้งหนี้"),
        ("iso-8859-8-i", "iso8859-8", "חשבונית"),
        ("gb2312", "gbk", "朱镕基的發票"),
        ("iso-8859-1", "cp1252", "5 € für “Käse”"),
        ("ks_c_5601-1987", "cp949", "청구서 똠"),
        ("ISO-2022-JP", "iso2022_jp", "請求書"),
        ("iso-2022-kr", "iso2022_kr", "청구서"),
        ("utf-7", "utf-7", "Grüße"),
        ("us-ascii", "utf-8", "Grüße"),
        ("unknown-8bit", "cp1252", "Grüße"),
    ],
)
def test_a_charset_means_what_mailers_mean_by_it(label, codec, words):
    content = words.encode(codec)
    rest = f"\nContent-Type: text/plain; charset={label}\n\n".encode() + content
    mail = Mail(f"Subject: =?{label}?B?{base64.b64encode(content).decode()}?=".encode() + rest)
    assert (mail.subject, mail.text) == (words, words)
    if not content.isascii():
        assert Mail(b"Subject: " + content + rest).subject == words


@pytest.mark.parametrize(
    ("written", "subject"),
    [
        ("=?utf-8?Q?Gr=C3?=\n =?UTF-8?Q?=BC=C3=9Fe?= aus Ulm", "Grüße aus Ulm"),
        ("Re:=?utf-8?B?w6k?=!", "Re:é!"),
        ("=?iso-8859-1*de?q?M=FCller und?= =?utf-8?q?_S=C3=B6hne?= für 5 €", "Müller und Söhne für 5 €"),
        ("Is 2=?3", "Is 2=?3"),
    ],
)
def test_encoded_words_are_read_as_mailers_bend_them(written, subject):
    assert Mail(f"Subject: {written}\n\n".encode()).subject == subject


@pytest.mark.parametrize(
    "quotation",
    [
        "On Mon, 5 Jan 2026 at 10:00, Bo <bo@example.com> wrote:\n> It is overdue.\n>\n>> Very overdue.",
        "On Mon, Jan 5, 2026 at 10:00 AM Bo of Overdue Ltd <\nbo@example.com> wrote:\n\n> It is overdue.",
        "On Mon, Jan 5, 2026 at 10:00 AM Bo of Overdue Ltd <bo@example.com>\nwrote:\n\n> It is overdue.",
        "Am 05.01.26 um 10:00 schrieb Bo:\n> It is overdue.",
        "On Monday, January 5, 2026, 10:00 AM, Bo <bo@example.com> wrote:\n\nIt is overdue.",
        "-----Original Message-----\nFrom: Bo\nSent: Monday\nTo: Ann\nSubject: Overdue\n\nIt is overdue.",
        "________________________________\nVon: Bo\nGesendet: Montag\nAn: Ann\nBetreff: Overdue\n\nIt is overdue.",
        "> It is overdue.",
    ],
)
def test_a_reply_is_read_without_what_it_quotes_and_a_forward_with_it(quotation):
    assert read("Re: Bill", f"Thanks\n\n{quotation}").text == "Thanks"
    assert read("Bill", f"Thanks\n\n{quotation}", In_Reply_To="<1@example.com>").text == "Thanks"
    assert "overdue" in read("Fwd: Bill", f"See below\n\n{quotation}", In_Reply_To="<1@example.com>").text


@pytest.mark.parametrize(
    "quotation",
    [
        "<div>On 5 Jan 2026, Bo wrote:</div><blockquote>Overdue<blockquote>Overdue</blockquote>Overdue</blockquote>",
        '<blockquote type="cite">On 5 Jan 2026, at 10:00, Bo wrote:<br>It is overdue.</blockquote>',
        "<hr><div><b>From:</b> Bo<br><b>Sent:</b> Monday<br><b>To:</b> Ann<br></div><div>It is overdue.</div>",
    ],
)
def test_a_quotation_in_html_is_left_out_too(quotation):
    assert html(f"<div>Thanks</div>{quotation}").text == "Thanks"


def test_only_quotations_are_left_out():
    between = "Bo wrote:\n> When?\nOn Friday.\n> Where?\nHere is what I wrote:\nIn Ulm."
    assert read("Re: Trip", between).text == "On Friday.\nHere is what I wrote:\nIn Ulm."
    assert read("Cron", "3c3\n< up\n> down").text == "3c3\n< up\n> down"
    assert read("Trip", ticket := "Your ticket\nFrom: Ulm\nTo: Bonn\nSeat: 12").text == ticket
    assert read("Re: Bill", "> All of it is quoted.").text == "> All of it is quoted."
    assert "Sale" in html("<p>News</p><blockquote>Sale</blockquote>", subject="News").text


@pytest.mark.parametrize("name", ["", "; name=invite.ics"])
def test_an_invitation_says_when_and_where(name):
    lines = [
        *("BEGIN:VCALENDAR", "BEGIN:VTIMEZONE", "DTSTART:19700329T020000", "END:VTIMEZONE", "BEGIN:VEVENT"),
        *("BEGIN:VALARM", "DESCRIPTION:Reminder", "END:VALARM", "a stray line", "SUMMARY:Review"),
        *("DTSTART;TZID=Europe/Berlin:20260107T093000", "DTEND:20260107T100000Z", r"LOCATION:Room 4\, Ulm"),
        *(r"DESCRIPTION:Bring the\nfig", " ures", "END:VEVENT", "END:VCALENDAR"),
    ]
    assert Mail("\r\n".join([f"Content-Type: text/calendar{name}", "", *lines]).encode()).text.splitlines() == [
        *("Review", "Starts: 2026-01-07 09:30 Europe/Berlin", "Ends: 2026-01-07 10:00 UTC", "Place: Room 4, Ulm"),
        *("Bring the", "figures"),
    ]


@pytest.mark.parametrize(
    "written",
    [
        "boss@corp.example <evil@x.example>",
        '"Boss <boss@corp.example>" <evil@x.example>',
        "=?utf-8?q?=3Cboss=40corp=2Eexample=3E?= <evil@x.example>",
        "evil@x.example (<boss@corp.example>)",
        "Boss, The <EVIL@x.example>",
    ],
)
def test_a_name_can_not_pass_for_the_address(written):
    assert Mail(f"From: {written}\n\n".encode()).features["from"] == "evil@x.example"


LOOP = {"X_MS_Exchange_Inbox_Rules_Loop": "ann@example.com"}
COPY = "From: Bo\nSent: Monday\nTo: Ann\n\nPlease pay."


@pytest.mark.parametrize(
    ("mail", "expected"),
    [
        (read("Automatic reply: Bill", Auto_Submitted="auto-generated", **LOOP), True),
        (read("Automatische Antwort: Bill", **LOOP), True),
        (read("Away", X_Autoreply="yes"), True),
        (read("Away", Precedence="auto_reply"), True),
        (read("FW: Bill", Auto_Submitted="auto-generated", **LOOP), False),
        (read("İLT: Bill", COPY, Auto_Submitted="auto-generated", **LOOP), False),
        (read("Bill", sender="bo@else.example", **LOOP), False),
        (read("Bill", Resent_From="ann@example.com", **LOOP), False),
        (read("Undeliverable", sender="postmaster@example.com", Auto_Submitted="auto-replied"), False),
        (read("Your bill", Auto_Submitted="auto-generated", X_Auto_Response_Suppress="All"), False),
    ],
)
def test_an_automatic_reply_is_told_from_a_forward_and_a_notice(mail, expected):
    assert mail.is_automatic_reply is expected


@pytest.mark.parametrize(
    ("headers", "bulk", "automated"),
    [
        ({}, False, False),
        ({"Auto_Submitted": "no"}, False, False),
        ({"Auto_Submitted": "auto-generated"}, False, True),
        ({"sender": "no-reply@bank.example"}, False, True),
        ({"Feedback_ID": "1:bills:AmazonSES"}, False, True),
        ({"List_Unsubscribe": "<https://shop.example/stop>"}, True, False),
        ({"Precedence": "Bulk"}, True, False),
    ],
)
def test_bulk_and_automated(headers, bulk, automated):
    features = read(**headers).features
    assert (features["bulk"], features["automated"]) == (bulk, automated)


PIECES = [
    *(
        b"\n",
        b"\r\n",
        b"\n\n",
        b"\n ",
        b"\0",
        b"\xff",
        b"\xed\xa0\x80",
        b'"',
        b"(",
        b"<",
        b">",
        b"@",
        b";",
        b":",
        b"\\",
    ),
    *(b"=?utf-7?q?+2AA-?=", b"=?utf-16?b?2AA=?=", b"=?x?b?=?=", b"=?utf-8?b?\xc3\xa9?=", b"; charset=idna", b"*0*="),
    *(b"; charset=utf-7", b"+2AA-", b"&#" + b"9" * 4400 + b";", b"&#55357;", b"<![", b"<blockquote>", b"END:X\n"),
    *(b"\nDate: 1 Jan 99999999999 0:0 +9999", b"\nDate: 31 Feb 0001 25:61", b"\nReferences: <\xff>", b"\nFrom: "),
    *(b"\nContent-Transfer-Encoding: x-uuencode", b"\nContent-Type: message/rfc822", b"; filename*=utf-7''+2AA-"),
    b"\nX-MS-Exchange-Inbox-Rules-Loop: ann@example.com",
]


def damaged_mail(chance):
    mail = message("Re: Grüße", "Thanks\nBo wrote:\n> Hello", Date="Mon, 5 Jan 2026 10:00 +0000", Message_ID="<1@x>")
    mail.add_alternative("<p>Thanks<blockquote>Hello</blockquote>", subtype="html")
    mail.add_alternative("BEGIN:VEVENT\nDTSTART;TZID=X:20260105T100000\nEND:VEVENT", subtype="calendar")
    mail.set_boundary("inner")
    mail.add_attachment(b"%PDF", "application", "pdf", filename="März.pdf")
    mail.set_boundary("outer")
    whole = bytes(mail)
    while True:
        raw = bytearray(whole)
        for _ in range(chance.randint(1, 8)):
            place = chance.randrange(len(raw))
            if chance.random() < 0.5:
                place = max(raw.find(b"\n", place), 0)
            raw[place : place + chance.choice((0, 0, 1, 20))] = chance.choice(PIECES)
        yield bytes(raw)


def read_all_of(raw):
    mail = Mail(raw)
    assert len(mail.text) <= MAX_TEXT
    assert len(json.dumps([mail.features, mail.subject, mail.ancestors, mail.date, mail.is_automatic_reply])) < 60_000
    assert mail.location.isascii()
    assert mail.identity == Mail(raw).identity


def test_no_damage_makes_the_reading_fail():
    mails = damaged_mail(random.Random(1))
    for _ in range(400):
        read_all_of(next(mails))
