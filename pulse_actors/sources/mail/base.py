"""What the two mail sources share: which messages are news, what becomes of them, and what that teaches."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Literal

from pulse_actors.limits import DAY
from pulse_actors.messages import SignalEvent, Traits
from pulse_actors.messages.events import FOLLOW_UP
from pulse_actors.options import Many, Name
from pulse_actors.sources.base import SourceActor
from pulse_actors.sources.mail.correspondence import Correspondence, answered_by, is_among
from pulse_actors.sources.mail.folders import FLAGS, Folder, Role, State, StoredMail
from pulse_actors.sources.mail.history import Lesson, PastMail
from pulse_actors.sources.mail.message import Mail
from pulse_actors.text import printable

log = logging.getLogger(__name__)

TRAITS = Traits(
    noun="mail",
    question="There is a {change}. Does it need an answer or any other action?",
    read_only=True,
    stateful=True,
    learn_features=("from", "list"),  # What most letters share must not be learned, or it would silence them all.
    # Bulk mail waits, even from a known sender, unless it is in the owner's thread. All other mail wakes, and the gap
    # between the two is wider than one word of `about` can close.
    leanings={
        "bulk": {"true": -2.5, "false": 1.0},
        "known_sender": {"true": 1.3},
        "in_my_thread": {"true": 2.5},
        "addressed": {"no": -0.3},
    },
)
MOST_FOLLOWED = 2_000
FOLLOWED_AT_FIRST = 30 * DAY
"""Mail that is there at the first start gets follow-ups if it is no older than this."""


class MailSource(SourceActor):
    """It remembers the identity of every message, so that none is news twice, under whatever number or name.

    It follows each message that it has reported until the owner has answered it or it has left the folder.
    The journal is the record of those, so following needs no state of its own.
    """

    class Options(SourceActor.Options):
        backfill: bool = False
        ignore_from: Many[str] = ()
        """The addresses that the agent sends from, as globs. Its own mail must not wake it."""
        me: Many[str] = ()
        """The owner's addresses, as globs."""
        sent: Name | Literal[False] | None = None
        """The folder of the owner's own mail. By default it is found by itself."""

        @property
        def ignored_senders(self) -> Sequence[str]:
            return self.ignore_from

        @property
        def owner_addresses(self) -> Sequence[str]:
            return self.me

    key_feature: ClassVar[str]
    """The feature that holds a message's key in its folder."""

    def open(self) -> None:
        self._correspondence = Correspondence(self.options.owner_addresses, self.remembers)
        self._history: PastMail | None = None
        self._is_catching_up = True
        self._followed: dict[str, State] = {}
        """By location, oldest first."""
        for event in sorted(self.standing(MOST_FOLLOWED), key=lambda event: event.timestamp):
            self._follow(event)

    def take_new(self, stored: StoredMail, *, remember: Iterable[str] = ()) -> None:
        """Report a message that has come to the watched folder for the first time."""
        mail = stored.mail
        event = None if self._is_left_out(mail) else self._event_for(stored)
        events = self._with_its_end(event, stored) if event else []
        self.emit(*events, remember=[*remember, mail.identity, f"used {mail.location}"])
        if event and (event.features["answered"] or event.features["flagged"] or self._has_left_junk(mail)):
            self.label((event, True))

    def take_again(self, stored: StoredMail, folder: Folder) -> None:
        """Go on following a known message that has come back, or has a new number or name."""
        if not (event := self._reported(stored.mail)):
            return
        key = self._followed.get(event.location, {}).get(self.key_feature)
        is_second_copy = key not in (None, stored.key) and folder.has(key)
        if not is_second_copy:
            self._update(event.location, None if stored.is_deleted else stored.state)
        if self._has_left_junk(stored.mail):
            self.label((event, True))

    def take_sent(self, messages: Sequence[StoredMail]) -> list[str]:
        """End the life of what these messages answer, and return the keys to remember them by."""
        for location in {location for stored in messages for location in answered_by(stored.mail)}:
            if not self._correspondence.has_answered(location):
                self._update(location, {"answered": True})
        return [key for stored in messages for key in self._correspondence.keys_for(stored)]

    def take_junk(self, messages: Sequence[StoredMail]) -> list[str]:
        """Learn from those that the owner has moved there. The others are the work of a spam filter."""
        moved = [event for stored in messages if (event := self._reported(stored.mail))]
        if moved:
            self.label(*((event, False) for event in moved))
        return [f"junked {event.version}" for event in moved]

    def follow(self, folder: Folder) -> None:
        """Note what the owner has done with the followed messages. Call it once the new ones have been taken."""
        self._is_catching_up = False
        keys = {state[self.key_feature] for state in self._followed.values()} - {None}
        states = {**folder.states(keys), None: None}
        looked_at = [pair for pair in self._followed.items() if pair[1][self.key_feature] in states]
        for location, before in looked_at:
            now = states[before[self.key_feature]]
            if now is None or not now.items() <= before.items():
                self._update(location, now)

    def lose_keys(self, *, checkpoint: Any) -> None:
        """Note that the folder has been renumbered. A followed message that isn't found again then counts as gone."""
        events = filter(None, map(self.last_event, self._followed))
        updates = [_quietly(event, {self.key_feature: None}) for event in events]
        self.emit(*updates, checkpoint=checkpoint)
        for state in self._followed.values():
            state[self.key_feature] = None

    def learn_some(self, folders: Mapping[Role, Folder]) -> bool:
        """Take the next few messages of the last months. It returns whether that was all, or else asks for a poll."""
        self._history = self._history or PastMail(folders, self.clock.now())
        events, verdicts, keys = [], [], []
        for lesson in self._history.next_lessons(folders, self._correspondence):
            mail = lesson.stored.mail
            is_news = lesson.role is Role.WATCHED and not (self.remembers(mail.identity) or self.source_spec.sample)
            is_followed = self._is_worth_following(lesson)
            if is_news or (lesson.useful is None and not is_followed):
                continue
            if not (event := self._reported(mail)):
                stored = folders[lesson.role].with_text(lesson.stored)
                if self._is_left_out(stored.mail):
                    continue
                event = self._old_event_for(stored)
                events += [event] if is_followed else [event, self.gone(event.location)]
                if is_followed:
                    self._follow(event)
            if lesson.useful is not None:
                verdicts.append((event, lesson.useful))
            if lesson.role is not Role.ARCHIVE:
                keys.append(f"junked {mail.identity}" if lesson.role is Role.JUNK else f"used {mail.location}")
        self.emit(*events, remember=keys)
        self.label(*verdicts)
        if not self._history.is_done:
            self.poll_soon()
        return self._history.is_done

    def _has_left_junk(self, mail: Mail) -> bool:
        return self.remembers(f"junked {mail.identity}")

    def _is_worth_following(self, lesson: Lesson) -> bool:
        is_recent = lesson.stored.arrived_at > self.clock.now() - FOLLOWED_AT_FIRST
        has_room = len(self._followed) < MOST_FOLLOWED and not self.source_spec.sample
        return lesson.role is Role.WATCHED and not lesson.is_answered and is_recent and has_room

    def _is_left_out(self, mail: Mail) -> bool:
        if is_among(mail.sender.address, self.options.ignored_senders):
            reason = "its sender is under ignore_from"
        elif mail.is_automatic_reply:
            reason = "it is an automatic reply"
        else:
            return False
        log.info("source %s: left out a message from %s, because %s", self.name, printable(mail.sender.address), reason)
        return True

    def _event_for(self, stored: StoredMail, *, as_of: float | None = None) -> SignalEvent:
        mail, location = stored.mail, stored.mail.location
        if self.remembers(f"used {location}"):  # Another message has had its id, and must not be replaced by it.
            location = _own_location(mail)
        place = {name: value for name, value in stored.state.items() if name not in FLAGS}
        features = place | mail.features | self._correspondence.features(mail, as_of=as_of) | stored.state
        features["answered"] |= self._correspondence.has_answered(location)
        # A follow-up counts from the timestamp, also for mail that came while Pulse was stopped.
        timestamp = min(max(stored.stored_at, 0), self.clock.now()) if self._is_catching_up else None
        title, text = mail.subject or "(no subject)", mail.text
        if mail.flaw:
            self.set_aside(f"some of the body of {location}", mail.flaw)
        return self.event(
            location, title=title, text=text, version=mail.identity, features=features, timestamp=timestamp
        )

    def _old_event_for(self, stored: StoredMail) -> SignalEvent:
        """An answer makes its recipient known. The model must not learn from that, so it sees the mail as it came."""
        event = self._event_for(stored, as_of=stored.arrived_at)
        return _quietly(replace(event, timestamp=min(stored.arrived_at, self.clock.now())), {})

    def _with_its_end(self, event: SignalEvent, stored: StoredMail) -> list[SignalEvent]:
        """A message that has been dealt with already is no news."""
        if not (event.features["answered"] or stored.is_deleted):
            self._follow(event)
            return [event]
        return [_quietly(event, {}), self.gone(event.location)]

    def _update(self, location: str, state: State | None) -> None:
        """Record how a reported message now stands. `state` is None if it has gone."""
        before = self._followed.get(location, {})
        if not (event := self.last_event(location)):
            self._followed.pop(location, None)
            return
        state = state and state | {"answered": state["answered"] or self._correspondence.has_answered(location)}
        if state and (state["answered"] or (state["flagged"] and not before.get("flagged"))):
            self.label((event, True))
        if state and not state["answered"]:
            self.emit(update := _quietly(event, state))
            self._follow(update)
        else:
            self.emit(self.gone(location))
            self._followed.pop(location, None)

    def _follow(self, event: SignalEvent) -> None:
        names = (self.key_feature, *FLAGS)
        self._followed[event.location] = {name: event.features.get(name) for name in names}
        if len(self._followed) > MOST_FOLLOWED:
            del self._followed[next(iter(self._followed))]

    def _reported(self, mail: Mail) -> SignalEvent | None:
        """The event that this very message has been, if the journal still has it."""
        events = filter(None, map(self.last_event, (mail.location, _own_location(mail))))
        return next((event for event in events if event.version == mail.identity), None)


def _own_location(mail: Mail) -> str:
    return f"{mail.location}#{mail.identity[:8]}"


def _quietly(event: SignalEvent, state: State) -> SignalEvent:
    """The event with these features, as no news."""
    features = {name: value for name, value in event.features.items() if name != FOLLOW_UP}
    return replace(event, features=features | state, quiet=True)
