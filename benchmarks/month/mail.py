"""The month's mailbox: what comes, with which headers, and what its owner does with it. It begins 60 days before."""

import itertools
import random
from dataclasses import dataclass
from datetime import UTC, datetime
from email.message import EmailMessage
from html import escape
from typing import Literal, NamedTuple

from benchmarks.month import mail_texts, texts
from benchmarks.month.times import DAY, HOUR, START, moments

ME = "me@example.org"
DAYS_BEFORE = 60

Action = Literal["arrive", "filter", "write first", "read", "answer", "flag", "junk", "delete"]
HABITS: dict[str, dict[Action | None, int]] = {
    "important from a person": {"answer": 80, "read": 20},
    "important": {"flag": 30, "read": 70},
    "cold": {"junk": 30, "delete": 30, "read": 20, None: 20},
    "contact": {"answer": 25, "read": 75},
    "reply": {"read": 100},
    "stranger": {"delete": 50, "read": 50},
    "program": {"read": 60, None: 40},
    "list": {"read": 20, "delete": 10, None: 70},
}
"""What the owner does with a mail, 5 to 30 hours after it came, in percent. None leaves it unopened."""


@dataclass(frozen=True)
class Letter:
    number: int
    at: float
    kind: str
    sender: str
    subject: str
    body: str

    @property
    def id(self) -> str:
        return f"{self.number}@{self.sender.partition('@')[2]}"

    @property
    def text(self) -> str:
        return f"{self.sender} | {self.subject} | {self.body}"


class Deed(NamedTuple):
    at: float
    action: Action
    letter: Letter


class Mailbox:
    """`deeds` has all that happens to it, and `important` the month's letters that the agent should hear of."""

    def __init__(self, days: int, chance: random.Random) -> None:
        self._chance, self._numbers = chance, itertools.count(1)
        self._contacts: set[str] = set()
        self.deeds: list[Deed] = []
        self.important: list[Letter] = []
        for start, length in ((-DAYS_BEFORE * DAY, DAYS_BEFORE), (0, days)):
            for a_day, lines, habit in ((30, mail_texts.OTHER, None), (2, mail_texts.COLD, "cold")):
                for at in moments(length, chance, a_day, by_day=True):
                    self._receive(self._letter(start + at, chance.choice(lines)), habit)
            for at in moments(length, chance, 3):
                self.deeds.append(Deed(start + at, "filter", self._letter(start + at, chance.choice(mail_texts.SPAM))))
        for at in moments(DAYS_BEFORE, chance, 0.5, by_day=True):
            self._receive_important(self._letter(at - DAYS_BEFORE * DAY, chance.choice(mail_texts.EARLIER)))
        times = moments(days, chance, len(mail_texts.IMPORTANT) / 30, by_day=True)
        for at, line in zip(times, chance.sample(mail_texts.IMPORTANT, len(times)), strict=True):
            self.important.append(letter := self._letter(at, line))
            self._receive_important(letter)
        self.deeds.sort(key=lambda deed: deed.at)

    def _letter(self, at: float, line: str) -> Letter:
        return Letter(next(self._numbers), at, *texts.fill(line, self._chance).split(" | "))

    def _receive_important(self, letter: Letter) -> None:
        self._receive(letter, "important" if letter.kind in ("program", "list") else "important from a person")

    def _receive(self, letter: Letter, habit: str | None) -> None:
        if letter.kind == "reply":
            self.deeds.append(Deed(letter.at - self._chance.uniform(HOUR, 3 * DAY), "write first", letter))
        elif letter.kind == "contact" and letter.sender not in self._contacts:
            self._contacts.add(letter.sender)
            self.deeds.append(Deed(-self._chance.uniform(DAYS_BEFORE, 400) * DAY, "write first", letter))
        self.deeds.append(Deed(letter.at, "arrive", letter))
        odds = HABITS[habit or letter.kind]
        if action := self._chance.choices(list(odds), list(odds.values()))[0]:
            self.deeds.append(Deed(letter.at + self._chance.uniform(5, 30) * HOUR, action, letter))


def received(letter: Letter) -> EmailMessage:
    """The letter as its sender's program would write it. Not every notice says that a program wrote it."""
    domain, body = letter.sender.partition("@")[2], letter.body
    mail = _message(letter.at, letter.sender, ME, letter.subject, letter.id)
    mail["Return-Path"] = f"<{f'bounce-{letter.number}@{domain}' if letter.kind == 'list' else letter.sender}>"
    if letter.kind == "reply":
        mail["In-Reply-To"] = mail["References"] = f"<{_first_id(letter)}>"
        body += f"\n\nOn Monday, 5 January 2026, {ME} wrote:\n> Could you have a look at this and let me know?"
    elif letter.subject.startswith("Re:"):
        mail["In-Reply-To"] = mail["References"] = f"<earlier-{letter.id}>"
    if letter.kind == "program" and len(domain) % 2:
        mail["Auto-Submitted"] = "auto-generated"
    if letter.kind == "list":
        mail["List-Unsubscribe"] = f"<https://{domain}/unsubscribe/{letter.number}>"
        if domain in ("members.example", "work.example", "conference.example", "code.example"):
            mail["List-Id"], mail["Precedence"] = f"<all.{domain}>", "list"
            mail.replace_header("To", f"all@{domain}")
    if letter.kind in ("program", "list"):
        footer = "You can unsubscribe at any time." if letter.kind == "list" else "This is about your account."
        page = f"<style>p {{margin: 0}}</style><table><tr><td><p>{escape(body)}<p><small>{footer}</small></table>"
        mail.set_content(page, subtype="html", cte="quoted-printable")
    else:
        mail.set_content(body)
    return mail


def sent(deed: Deed) -> EmailMessage:
    """The owner's answer to a letter, or the mail to its sender that came before it."""
    letter = deed.letter
    if deed.action == "answer":
        mail = _message(deed.at, ME, letter.sender, f"Re: {letter.subject}", f"answer-{letter.number}@example.org")
        mail["In-Reply-To"] = mail["References"] = f"<{letter.id}>"
    else:
        mail = _message(deed.at, ME, letter.sender, letter.subject.removeprefix("Re: "), _first_id(letter))
    mail.set_content("Could you have a look at this and let me know?")
    return mail


def _first_id(letter: Letter) -> str:
    return f"first-{letter.number}@example.org"


def _message(at: float, sender: str, recipient: str, subject: str, message_id: str) -> EmailMessage:
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = sender, recipient, subject
    mail["Date"], mail["Message-ID"] = datetime.fromtimestamp(START + at, UTC), f"<{message_id}>"
    return mail
