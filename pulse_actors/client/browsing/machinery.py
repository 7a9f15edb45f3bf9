"""The state of every part, what waits for each sink, and what is spent."""

from functools import cached_property
from typing import Any

from pulse_actors.client import reports
from pulse_actors.client.access import Access
from pulse_actors.client.browsing.changes import ChangeViews, as_json
from pulse_actors.limits import DAY, PrefrontalOptions
from pulse_actors.plan import Plan
from pulse_actors.store.browsing import Browsing

Json = dict[str, Any]


class MachineryViews:
    def __init__(self, access: Access, plan: Plan, changes: ChangeViews, *, running: bool) -> None:
        self._access, self._plan, self._changes, self._running = access, plan, changes, running
        self._store = access.store
        self._browsing = Browsing(access.store.db)

    @cached_property
    def parts(self) -> list[Json]:
        """The health of all but the sinks."""
        return reports.health(self._access, self._running)

    @cached_property
    def sinks(self) -> list[Json]:
        """Each one's health, its `backlog`, and the `hold` of a limit on it."""
        return [
            sink | {"backlog": self._browsing.backlog(sink["name"]), "hold": reports.hold(self._access, [sink["name"]])}
            for sink in reports.sink_states(self._access, self._running)
        ]

    def sources(self) -> list[Json]:
        return list(reports.sources(self._access))

    def limits(self) -> PrefrontalOptions:
        """Those in force."""
        return self._plan.prefrontal

    def paused_until(self) -> float:
        return self._store.spending.paused_until()

    def requests_waiting(self) -> int:
        return self._store.requests.count()

    def money(self) -> Json:
        last_day = self._store.spending.spent(self._access.now() - DAY)
        return reports.spending(self._access) | {"last_day_usd": last_day.dollars}

    def seconds_watched(self, since: float) -> float:
        return self._store.uptime.seconds(since, self._access.now(), running=self._running)

    def undelivered(self, sink: str, offset: int, limit: int) -> list[int]:
        """The sequence numbers of its wakes, oldest first."""
        return self._browsing.undelivered(sink, offset, limit)

    def waiting_changes(self, sink: str, offset: int, limit: int) -> list[Json]:
        """Those that wait for a wake of their own, oldest first, each with its `question`."""
        return [
            self._changes.decision(record) | {"question": question}
            for event_id, cluster, question in self._browsing.waiting_for(sink, offset, limit)
            for record in self._store.history.verdicts_on(event_id)
            if record.cluster == cluster
        ]

    def follow_ups(self, offset: int, limit: int) -> list[Json]:
        """The items that a rule has given a date, soonest first."""
        modules = [module.module_id for module in self._plan.modules]
        upcoming = self._store.follow_ups.upcoming(modules, float("inf"), offset + limit)[offset:]
        return [
            as_json(each.event)
            | {"event_id": each.event_id, "module": each.followed.module}
            | {"due": each.follow_up.due, "reason": each.reason}
            for each in upcoming
        ]
