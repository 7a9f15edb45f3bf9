"""Single changes, whatever became of them."""

import contextlib
from collections.abc import Hashable
from typing import Any, NamedTuple

from pulse_actors.client import reports
from pulse_actors.client.access import Access
from pulse_actors.client.explaining import describe, plainly
from pulse_actors.client.locations import event_at
from pulse_actors.errors import InputError
from pulse_actors.messages import SignalEvent
from pulse_actors.messages.events import sender_of
from pulse_actors.plan import Plan
from pulse_actors.store.audit import ChangeFilter, Fate, RoundupFigures
from pulse_actors.store.browsing import Browsing, Terms
from pulse_actors.store.history import DecisionRecord

Json = dict[str, Any]

MENTIONS = 5
UNCHANGED_FILES = 10


class Found(NamedTuple):
    events: list[int]
    files: list[str]
    """Watched files that have no change on record."""


def as_json(event: SignalEvent) -> Json:
    return event.to_dict() | {"sender": named_sender(event)}


def named_sender(event: SignalEvent) -> str | None:
    """The sender or site, after the name that a mail gives with its address."""
    sender, name = sender_of(event), event.features.get("from_name")
    return f"{name} <{sender}>" if sender and name else sender


class ChangeViews:
    def __init__(self, access: Access, plan: Plan) -> None:
        self._access, self._plan, self._store = access, plan, access.store
        self._browsing = Browsing(access.store.db)
        self._languages = {cluster.name: cluster.language for cluster in plan.clusters}

    def rows(self, wanted: ChangeFilter, offset: int, limit: int) -> list[Json]:
        """The latest change of each item that passes the filter, for each cluster. Newest first."""
        return [
            self._labelled(each.record)
            | as_json(each.record.event)
            | {
                "modules": each.record.modules,
                "score": each.record.score,
                "threshold": each.record.threshold,
                "reason": each.record.reason,
                "wake_id": each.record.wake_id,
                "is_in_wake": each.record.state in ("woke", "counted"),  # A repeat has a later change stand for it.
                "fate": each.fate,
                "seen_at": each.seen_at,
                "due": each.due,
                "times": self._browsing.times_changed((each.record.event_id, each.record.cluster), wanted.start),
            }
            for each in self._store.audit.changes(wanted._replace(latest_only=True), limit, offset)
        ]

    def fates(self, since: float) -> dict[Fate, int]:
        return self._store.audit.fates(since)

    def funnel(self) -> dict[str, int]:
        """As in `status`."""
        return reports.funnel(self._store)

    def roundups(self, since: float) -> RoundupFigures:
        return self._store.audit.roundups(since)

    def ever(self) -> int:
        """How many there have been, pruned ones included."""
        return self._store.journal.last_id()

    def decision(self, record: DecisionRecord) -> Json:
        """A change, and what one cluster made of it."""
        described = describe(record, self._access)
        return (
            described
            | self._labelled(record)
            | {
                "sender": named_sender(record.event),
                "summary": plainly(described["summary"]),
                "language": self._languages.get(record.cluster),
                "went_at_once": record.lane != "roundup" and record.state in ("batching", "waiting", "woke"),
            }
        )

    def _labelled(self, record: DecisionRecord) -> Json:
        """`rating` is the user's word, and `named` whether the agent listed the change among those that mattered."""
        key = record.event_id, record.cluster
        rating, outcome = self._store.labels.by("user", *key), self._store.labels.by("agent", *key)
        return {
            "event_id": record.event_id,
            "cluster": record.cluster,
            "rating": rating.useful if rating else None,
            "named": outcome.useful if outcome and outcome.basis == "line" else None,
        }

    def story(self, event_id: int) -> Json | None:
        """A change, what each cluster made of it, and the wakes about it under any of its names.

        A deletion that no module asked for, or an update with no news, gives way to the change before it.
        """
        if not (event := self._store.journal.event(event_id)):
            return None
        gone = None
        if (event.quiet or event.delta_type == "deleted") and (news := self._news_at(event)) not in (None, event_id):
            gone = event if event.delta_type == "deleted" else None
            event_id, event = news, self._store.journal.load(news)
        return as_json(event) | {
            "event_id": event_id,
            "gone": gone,
            "decisions": [self.decision(record) for record in self._store.history.verdicts_on(event_id)],
            "mentions": self._browsing.mentions(event_id, MENTIONS),
            "has_earlier_miss": any(key[0] < event_id for key in self._store.labels.misses_at(event.location)),
        }

    def story_at(self, location: str) -> Json | None:
        latest = self._store.journal.latest_at(location)
        return self.story(latest[0]) if latest else None

    def is_reported_missed(self, location: str) -> bool:
        return bool(self._store.labels.misses_at(location))

    def _news_at(self, event: SignalEvent) -> Any:
        if event.quiet:
            return self._store.journal.latest_news(event.source, event.location)
        with contextlib.suppress(InputError):
            return event_at(self._access, self._plan, event.location, to_teach=True)[0]
        return None

    def search(self, terms: Terms, before: int | None, limit: int) -> Found:
        """It reads every text until it has enough, so it can take seconds. `before` is an event id."""
        files = [] if before else self._browsing.unchanged_files(terms, UNCHANGED_FILES)
        return Found(self._browsing.search(terms, before or self.ever() + 1, limit), files)

    def search_version(self) -> Hashable:
        """It changes whenever a search could find something else."""
        return self.ever(), repr(self._store.marks.all("root"))
