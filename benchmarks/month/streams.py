"""What happens in the month, and which of it is important. The sources are named after the example's modules."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass, field

from benchmarks.month import texts
from benchmarks.month.mail import Deed, Mailbox
from benchmarks.month.scoring import Event
from benchmarks.month.times import DAY, HOUR, MINUTE, moments

SOURCES = ("mail", "meetings", "errors", "site", "camera", "tasks", "news", "backups")
UP, DOWN = "The service is up", "The service is down"
NO_BACKUP = "Nothing has come from backup"
FIRST_PRICE = "$329.99"
NOTICE = 15 * MINUTE
"""A meeting matters from this long before its start."""
SOON = 45 * MINUTE
"""Word of a meeting counts from this long before its start, so that a heartbeat can give the full notice."""


@dataclass(frozen=True)
class Change:
    source: str
    at: float
    text: str
    """A mail, a story, a log line or a meeting's title; or all that the site, the price or the task list now says."""
    starts: float = 0
    """The start of a meeting. Its `at` is when it is put in the calendar."""


@dataclass
class Month:
    seed: int
    length: float
    changes: list[Change] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    deeds: list[Deed] = field(default_factory=list)
    """All that happens to the mailbox, also before the month. Of that, only a mail that comes is a change."""

    @property
    def days(self) -> int:
        return round(self.length / DAY)

    def add(self, source: str, at: float, text: str, important: str = "") -> None:
        """`important` is the phrase that tells of the change, if the agent should hear of it within a day."""
        self.changes.append(Change(source, at, text))
        if important:
            self.events.append(Event(source, at, at + DAY, (important,)))


def simulate(seed: int, days: int = 30) -> Month:
    month = Month(seed, days * DAY)
    for stream in (_mail, _meetings, _errors, _site, _camera, _tasks, _news, _backups):
        stream(month, random.Random(f"{seed}{stream.__name__}"))
    changes = sorted((change for change in month.changes if change.at < month.length), key=lambda change: change.at)
    # An event in the last hour might be missed only because the month ends.
    events = [event for event in month.events if event.at < month.length - HOUR]
    return Month(seed, month.length, changes, events, [deed for deed in month.deeds if deed.at < month.length])


def _once_each(month: Month, chance: random.Random, lines: list[str], *, by_day: bool) -> Iterator[tuple[float, str]]:
    """Over 30 days each of the lines comes once."""
    times = moments(month.days, chance, len(lines) / 30, by_day=by_day)
    return zip(times, (texts.fill(line, chance) for line in chance.sample(lines, len(times))), strict=True)


def _mail(month: Month, chance: random.Random) -> None:
    mailbox = Mailbox(month.days, chance)
    month.deeds = mailbox.deeds
    for at, action, letter in mailbox.deeds:
        if action == "arrive" and at >= 0:
            month.add("mail", at, letter.text, important=letter.subject if letter in mailbox.important else "")


def _news(month: Month, chance: random.Random) -> None:
    for at in moments(month.days, chance, 20, by_day=True):
        month.add("news", at, texts.fill(chance.choice(texts.OTHER_NEWS), chance))
    for at, story in _once_each(month, chance, texts.IMPORTANT_NEWS, by_day=True):
        month.add("news", at, story, important=story.split(" | ")[0])


def _errors(month: Month, chance: random.Random) -> None:
    """Known errors come singly and in storms. A new error is important once, however often it then repeats."""
    for at in moments(month.days, chance, 20):
        month.add("errors", at, texts.fill(chance.choice(texts.KNOWN_ERRORS), chance))
    for at in moments(month.days, chance, 0.1):
        line = chance.choice(texts.KNOWN_ERRORS)
        for _ in range(100):
            month.add("errors", at + chance.uniform(0, 30 * MINUTE), texts.fill(line, chance))
    for at, error in _once_each(month, chance, texts.NEW_ERRORS, by_day=False):
        line = f"ERROR {error} (request {{n}})"
        month.add("errors", at, texts.fill(line, chance), important=error.partition(": ")[2])
        for _ in range(chance.choice((0, 2, 10, 40))):
            month.add("errors", at + chance.uniform(0, HOUR), texts.fill(line, chance))


def _site(month: Month, chance: random.Random) -> None:
    """A restart of under a minute is not important. An outage is, for as long as it lasts."""
    restarts = [(at, chance.uniform(10, 40)) for at in moments(month.days, chance, 0.4, by_day=True)]
    shortest, longest = math.log(2 * MINUTE), math.log(3 * HOUR)
    outages = [(at, math.exp(chance.uniform(shortest, longest))) for at in moments(month.days, chance, 8 / 30)]
    back = 0.0
    for at, length in sorted(restarts + outages):
        if at > back:
            month.add("site", at, DOWN)
            month.add("site", back := at + length, UP)
            if length > MINUTE:
                month.events.append(Event("site", at, back, (DOWN,)))


def _camera(month: Month, chance: random.Random) -> None:
    """The price wanders around $320. Each spell under $300 is important for as long as it lasts."""
    level, prices = 330.0, []
    for at in moments(month.days, chance, 4):
        level += 0.2 * (320 - level) + chance.gauss(0, 9)
        prices.append((at, int(level)))
        month.add("camera", at, f"${int(level)}.99")
    spell: list[tuple[float, int]] = []
    for at, dollars in [*prices, (month.length, 300)]:
        if dollars < 300:
            spell.append((at, dollars))
        elif spell:
            month.events.append(Event("camera", spell[0][0], at, tuple(f"${low}.99" for _, low in spell)))
            spell = []


def _tasks(month: Month, chance: random.Random) -> None:
    """Only a new open item is important. Other edits tick one off, reword one, add a note or clear what is done."""
    lines: list[str] = []
    for number, at in enumerate(moments(month.days, chance, 4, by_day=True), 1):
        still_open = [place for place, line in enumerate(lines) if line.startswith("- [ ]")]
        (edit,) = chance.choices(("add", "tick", "reword", "note", "clear"), (35, 30, 10, 15, 10))
        item = ""
        if edit == "add" or not still_open:
            lines.append("- [ ] " + (item := f"{texts.fill(chance.choice(texts.TASKS), chance)} (T{number})"))
        elif edit == "tick":
            place = chance.choice(still_open)
            lines[place] = lines[place].replace("[ ]", "[x]")
        elif edit == "reword":
            lines[chance.choice(still_open)] += ", if there is time"
        elif edit == "clear" and len(still_open) < len(lines):
            lines = [lines[place] for place in still_open]
        else:
            lines.append(texts.fill("Spoke to the {role} about {project} on {day}.", chance))
        month.add("tasks", at, "\n".join(["# Tasks", "", *lines, ""]), important=item)


def _meetings(month: Month, chance: random.Random) -> None:
    """One to four on each weekday. One in eight is put in the calendar less than an hour before it starts."""
    for day in range(month.days):
        count = chance.randint(1, 4) if day % 7 < 5 else 0
        for slot, line in zip(chance.sample(range(18, 35), count), chance.sample(texts.MEETINGS, count), strict=True):
            starts, title = day * DAY + slot * 30 * MINUTE, texts.fill(line, chance)
            ahead = chance.uniform(5 * MINUTE, HOUR) if chance.random() < 1 / 8 else chance.uniform(DAY, 7 * DAY)
            added = max(starts - ahead, 0)
            matters = max(starts - NOTICE, added)
            month.changes.append(Change("meetings", added, title, starts))
            month.events.append(Event("meetings", matters, starts, (title,), early=matters - (starts - SOON)))


def _backups(month: Month, chance: random.Random) -> None:
    """The backup ends between 03:10 and 03:40. One night it doesn't run, which is plain to see from 04:00."""
    days = month.days
    missed = chance.randrange(1, max(days, 2))
    for day in range(days):
        if day == missed:
            month.events.append(Event("backups", day * DAY + 4 * HOUR, (day + 1) * DAY + 3 * HOUR, (NO_BACKUP,)))
        else:
            at = day * DAY + 3 * HOUR + chance.uniform(10, 40) * MINUTE
            month.add("backups", at, f"Backup finished: {1200 + day} files")
