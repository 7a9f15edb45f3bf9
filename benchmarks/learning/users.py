"""Simulated users: 120 days of events, and a rule that says which of them were worth a wake."""

import random
from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from benchmarks.learning.traces import REPORTED, Line, Trace
from pulse_actors.messages import SignalEvent, file_event, memory_event

START = datetime(2026, 3, 2, tzinfo=UTC).timestamp()
DAY = 86_400
DAYS = 120
FLIPPED = 0.03
HOME = "/home/sam/files"
LISTED = [".pdf", ".docx", ".xlsx"]
IGNORED = [".iso", ".mp4"]
EXTENSIONS = {".pdf": 30, ".docx": 20, ".xlsx": 12, ".csv": 12, ".png": 10, ".txt": 6, ".iso": 5, ".mp4": 5}
FOLDERS = ["", "/work", "/work/old", "/school", "/scans", "/shared"]
KINDS = (
    *("names", "hours", "weekdays", "size", "folders", "unlisted", "drift", "evenings", "keys"),
    *("follows", "recently", "streak", "ordered"),
)

Rule = Callable[[Sequence[SignalEvent]], bool]
"""Whether the last of the events so far is useful."""


class User:
    """Each of KINDS is a method, which draws that user's rule from the seed."""

    def __init__(self, chance: random.Random) -> None:
        self._chance = chance
        syllables = [first + second for first in "bdfgklmnprstvz" for second in "aeiou"]
        self._words = ["".join(chance.choices(syllables, k=3)) for _ in range(160)]
        self._topics = self._words[:14]

    def names(self) -> Rule:
        wanted = set(self._chance.sample(self._topics, 5))
        return lambda events: _listed(events[-1]) and any(word in events[-1].location for word in wanted)

    def hours(self) -> Rule:
        start = self._chance.randrange(8, 19)
        return lambda events: (
            _listed(events[-1]) and start <= _when(events[-1]).hour < start + 4 and _when(events[-1]).weekday() < 5
        )

    def weekdays(self) -> Rule:
        days = self._chance.sample(range(7), 2)
        return lambda events: _listed(events[-1]) and _when(events[-1]).weekday() in days

    def size(self) -> Rule:
        least = self._chance.uniform(120_000, 400_000)
        return lambda events: _listed(events[-1]) and events[-1].features["size_bytes"] > least

    def folders(self) -> Rule:
        pairs = {(HOME + folder, self._chance.choice(LISTED)) for folder in self._chance.sample(FOLDERS, 5)}
        return lambda events: (events[-1].location.rpartition("/")[0], _extension(events[-1])) in pairs

    def unlisted(self) -> Rule:
        wanted = {".csv", self._chance.choice([".png", ".txt"])}
        return lambda events: _extension(events[-1]) in wanted

    def drift(self) -> Rule:
        before, after, change = self.names(), self.names(), START + self._chance.randrange(40, 60) * DAY
        return lambda events: before(events) if events[-1].timestamp < change else after(events)

    def evenings(self) -> Rule:
        """Some names at any time, and anything listed in the evening."""
        wanted = self._chance.sample(self._topics, 2)
        return lambda events: (
            _listed(events[-1])
            and (_when(events[-1]).hour >= 20 or any(word in events[-1].location for word in wanted))
        )

    def keys(self) -> Rule:
        """Memory writes, where the keys that matter are not quite the ones that the fingerprint lists."""
        wanted = set(self._chance.sample(self._topics, 4))
        return lambda events: events[-1].features["key"].partition("_")[0] in wanted

    def follows(self) -> Rule:
        """A document straight after a certain kind of file."""
        cues = self._chance.sample([".docx", ".xlsx", ".csv", ".png"], 2)
        return lambda events: _listed(events[-1]) and any(_extension(event) in cues for event in events[-2:-1])

    def recently(self) -> Rule:
        """A document with a certain kind of file among the three before it."""
        cue = self._chance.choice([".csv", ".png", ".xlsx"])
        return lambda events: _listed(events[-1]) and any(_extension(event) == cue for event in events[-4:-1])

    def streak(self) -> Rule:
        """A document after three in a row."""
        return lambda events: all(map(_listed, events[-4:]))

    def ordered(self) -> Rule:
        """A document when, of two kinds of file, a certain one was seen last."""
        on, off = self._chance.sample([".docx", ".xlsx", ".csv"], 2)

        def rule(events: Sequence[SignalEvent]) -> bool:
            cues = [_extension(event) for event in events[-8:-1] if _extension(event) in (on, off)]
            return _listed(events[-1]) and cues[-1:] == [on]

        return rule

    def _file(self, when: float) -> SignalEvent:
        chance = self._chance
        words = [chance.choice(self._topics), *chance.sample(self._words[14:], chance.randrange(3))]
        chance.shuffle(words)
        name = chance.choice("_- ").join(words) + chance.choice(["", "", f"{chance.randrange(40)}", "_2026", " (1)"])
        (extension,) = chance.choices(list(EXTENSIONS), list(EXTENSIONS.values()))
        path = f"{HOME}{chance.choice(FOLDERS)}/{name}{extension}"
        return file_event(path, "created", int(chance.lognormvariate(11.5, 1.5)), when)

    def _fact(self, when: float) -> SignalEvent:
        chance = self._chance
        key = chance.choice(self._topics) + chance.choice(["", "", f"_{chance.choice(self._words[14:])}"])
        return memory_event(f"/mem/{chance.choice(['work', 'home'])}/", key, "modified", chance.randrange(400), when)

    def trace(self, kind: str, name: str) -> Trace:
        chance, rule = self._chance, getattr(self, kind)()
        priors = {
            "filesystem": {
                "watch_directories": [HOME],
                "relevant_extensions": LISTED,
                "irrelevant_extensions": IGNORED,
            },
            "memory": {"watch_namespaces": ["/mem/"], "high_relevance_keys": self._topics[:7]},
        }
        events: list[SignalEvent] = []
        lines = []
        for day in range(DAYS):
            for slot in sorted(chance.sample(range(7 * 4, 23 * 4), chance.randint(8, 16))):
                when = START + day * DAY + slot * 900 + chance.randrange(240)
                events.append(self._fact(when) if kind == "keys" else self._file(when))
                useful = rule(events) != (chance.random() < FLIPPED)
                lines.append(Line(events[-1], useful, useful and chance.random() < REPORTED))
        return Trace(name, priors, lines)


def simulate(kind: str, seed: int) -> Trace:
    name = f"{kind}-{seed}"
    return User(random.Random(name)).trace(kind, name)


def _extension(event: SignalEvent) -> str:
    return str(event.features["extension"])


def _listed(event: SignalEvent) -> bool:
    return _extension(event) in LISTED


def _when(event: SignalEvent) -> datetime:
    return datetime.fromtimestamp(event.timestamp, UTC)
