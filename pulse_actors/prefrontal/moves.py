"""Files that move or go while the agent has yet to hear of them, or after it has."""

from dataclasses import replace

from pulse_actors.fingerprints import Cluster
from pulse_actors.messages import RelevanceScore
from pulse_actors.store import Store
from pulse_actors.store.decisions import Told, Waiter

MOVES_FOLLOWED = 8

_GONE = "it was deleted or moved before the agent heard of it"


class Tracker:
    """Follows one cluster's files. Give it only their changes, each with the digest of its content."""

    def __init__(self, store: Store, cluster: Cluster) -> None:
        self._store, self._cluster, self._matcher = store, cluster.name, cluster.matcher()

    def close_departed(self, score: RelevanceScore, digest: bytes | None) -> list[Waiter]:
        """End and return what waits at the path that a file has left. If it moved, its arrival takes their place."""
        event, decisions = score.event, self._store.decisions
        if event.delta_type == "deleted":
            waiters = decisions.waiting_at(self._cluster, event.source, event.location)
            for told in [] if "moved_to" in event.features else decisions.told(self._cluster, event.location)[:1]:
                self._take_back(told)
        elif source := event.features.get("moved_from"):
            waiters = [w for w in decisions.waiting_at(self._cluster, event.source, source) if w.digest == digest]
        else:
            return []
        if waiters:
            decisions.close([(waiter.event, self._cluster) for waiter in waiters], "gone", _GONE)
        return waiters

    def as_an_edit(self, score: RelevanceScore, left_behind: list[Waiter]) -> RelevanceScore:
        """A moved file arrives as created. If its edit was waiting, a module that asks only for edits still gets it."""
        matches = self._matcher.best(replace(score.event, delta_type="modified"))
        is_wanted = matches and matches[0].relevance == "relevant" and score.matches[0].relevance != "relevant"
        if score.event.delta_type == "deleted" or not is_wanted:
            return score
        return replace(score, score=max(waiter.score for waiter in left_behind), matches=matches, factors=())

    def is_news(self, score: RelevanceScore, digest: bytes | None) -> bool:
        """False for either end of a move that tells the agent nothing. A wake under the old name is taken back."""
        event = score.event
        if target := event.features.get("moved_to"):
            there = self._matcher.best(replace(event, location=target))
            return not there or there[0].prior < score.matches[0].prior
        told = self._told_before(event.features.get("moved_from"), digest)
        return not told or self._take_back(told)

    def _told_before(self, source: str | None, digest: bytes | None) -> Told | None:
        """The wake for this content, at the path that it came from or at one before that."""
        for _ in range(MOVES_FOLLOWED):
            if not source:
                break
            for told in self._store.decisions.told(self._cluster, source):
                if told.digest == digest:
                    return told
            source = self._store.journal.moved_from(source, digest)
        return None

    def _take_back(self, told: Told) -> bool:
        """Whether an agent has yet to get the wake. If so it is withdrawn, unless it holds other changes."""
        outbox = self._store.outbox
        if not (told.wake and (outbox.is_untaken(told.wake) or outbox.is_in_line(told.wake))):
            return False
        if self._store.decisions.is_alone_in(told.wake):
            outbox.withdraw(told.wake, "gone", _GONE)
        return True
