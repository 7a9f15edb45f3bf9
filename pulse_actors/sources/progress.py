"""How far a source has got, as it is kept between runs."""

import hashlib
import json
import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from pydantic import SecretStr

from pulse_actors.store import Store
from pulse_actors.store.seen import Lifetime

MOST_STANDING = 50_000
"""How many events with no version are remembered from poll to poll. A poll that never ends would make ever more."""


@dataclass(frozen=True)
class Setup:
    """What a source is set to watch."""

    classes: tuple[str, ...]
    """The name of its class, and those of its bases. A subclass can carry on from its base's checkpoint."""
    scope: str
    """A hash of the options that its traits name. It is empty if they name none."""
    options: str
    """A hash of its own options, apart from passwords. It tells sources apart that have no scope."""


@dataclass(frozen=True)
class SourceState:
    """The mark of a source."""

    scope: str
    checkpoint: Any = None
    has_looked: bool = False
    type: str | None = None
    options: str | None = None
    first_name: str | None = None
    """If its table has been renamed, the name that the hashes of its events are still made with."""

    def fits(self, setup: Setup) -> bool:
        """Whether a source with this setup, under the same name, can carry on from here."""
        return self.scope == setup.scope and self.type in (None, *setup.classes)

    def belongs_to(self, setup: Setup) -> bool:
        """Whether a source with this setup, under another name, is the same source."""
        return self.fits(setup) and (bool(self.scope) or self.options == setup.options)


def hash_of_options(values: Sequence[object]) -> str:
    plain = [value.get_secret_value() if isinstance(value, SecretStr) else value for value in values]
    return hashlib.sha256(ascii(plain).encode()).hexdigest()[:16]


def follow_rename(store: Store, former_names: Iterable[str], name: str, setup: Setup) -> str | None:
    """Give a new source the state of the same source under a former name. Returns that name."""
    for former in sorted(former_names):
        if (mark := store.marks.get("source", former)) and (state := SourceState(**mark)).belongs_to(setup):
            store.marks.put("source", name, asdict(replace(state, first_name=state.first_name or former)))
            store.marks.drop("source", former)
            store.seen.rename_source(former, name)
            store.journal.rename_source(former, name)
            return former
    return None


class Progress:
    """What was saved under another type or scope is dropped, since the source watched something else then."""

    def __init__(self, store: Store, source: str, setup: Setup) -> None:
        self._store, self._source = store, source
        mark = store.marks.get("source", source)
        state = SourceState(**mark) if mark else SourceState(setup.scope)
        with store.transaction():
            if not state.fits(setup):
                store.seen.end_scope(source)
                state = SourceState(setup.scope)
            self._state = replace(state, type=setup.classes[0], options=setup.options)
            if asdict(self._state) != mark:
                self._write(self._state)
        self.lock = threading.RLock()
        self.first_name = state.first_name or source
        self.checkpoint = json.dumps(state.checkpoint)
        self._state = replace(self._state, checkpoint=None)  # It is held once, as text.
        self._standing = store.seen.times(source, Lifetime.POLL)
        """When each event that has no version was first made, for those of the last poll and of this one so far."""
        self._made: Counter[bytes] = Counter()
        """How often this poll has made each such event."""
        self._unsaved: dict[bytes, float] = {}

    @property
    def has_looked(self) -> bool:
        return self._state.has_looked

    def first_seen(self, identity: bytes, now: float) -> float:
        """The time of this event in the last poll, or else `now`. The same event twice in one poll is two events."""
        with self.lock:
            key = _standing_key(identity, self._made[identity] + 1)
            if key not in self._standing and len(self._standing) >= MOST_STANDING:
                return now
            self._made[identity] += 1
            return self._standing.get(key) or self._unsaved.setdefault(key, now)

    def save(self, checkpoint: str | None) -> None:
        """Write it inside the caller's transaction, with a new checkpoint if one is given."""
        if checkpoint is not None and checkpoint != self.checkpoint:
            self._write(replace(self._state, checkpoint=json.loads(checkpoint)))
        for key, at in self._unsaved.items():
            self._store.seen.add(self._source, key, at, Lifetime.POLL)

    def remember(self, keys: Iterable[str], lifetime: Lifetime, now: float) -> None:
        for key in keys:
            self._store.seen.add(self._source, self._digest(key), now, lifetime)

    def forget(self, keys: Iterable[str]) -> None:
        self._store.seen.forget(self._source, map(self._digest, keys))

    def remembers(self, key: str) -> bool:
        return self._store.seen.has(self._source, self._digest(key))

    def committed(self, checkpoint: str | None) -> None:
        self._standing |= self._unsaved
        self.checkpoint, self._unsaved = checkpoint or self.checkpoint, {}

    def begin_poll(self) -> None:
        """A poll that saved a checkpoint was a look even if it was cut short, since the next goes on from there."""
        with self.lock:
            self._made, self._unsaved = Counter(), {}
            if self.checkpoint != "null":
                self._note_look()

    def end_poll(self) -> None:
        """Forget the events that this poll has not made, so that they are news if they return."""
        with self.lock:
            made = {_standing_key(identity, n + 1) for identity, times in self._made.items() for n in range(times)}
            if absent := self._standing.keys() - made:
                self._store.seen.forget(self._source, absent)
                self._standing = {key: at for key, at in self._standing.items() if key in made}
            self._note_look()

    def _note_look(self) -> None:
        if not self.has_looked:
            looked = replace(self._state, has_looked=True)
            self._write(replace(looked, checkpoint=json.loads(self.checkpoint)))
            self._state = looked

    def _digest(self, key: str) -> bytes:
        return hashlib.blake2b(ascii((self._state.scope, key)).encode(), digest_size=10).hexdigest().encode()

    def _write(self, state: SourceState) -> None:
        self._store.marks.put("source", self._source, vars(state))


def _standing_key(identity: bytes, occurrence: int) -> bytes:
    return f"{identity.hex()}/{occurrence}".encode()
