"""Reading what has happened."""

import time
from collections.abc import Iterator

from pulse_actors.client import auditing, explaining, reports
from pulse_actors.client.calls.connection import Connection, Json, Location
from pulse_actors.errors import InputError
from pulse_actors.messages import ScopedQuestion, SignalEvent
from pulse_actors.options import seconds


class ReportCalls(Connection):
    def wakes(self, limit: int = 20) -> list[Json]:
        """The latest wakes, newest first, each with its labels, reply and deliveries."""
        return list(map(reports.wake, self._access.store.history.wakes(limit)))

    def wake(self, wake_id: str) -> Json:
        """Like an item of `wakes`, but with all its changes."""
        access = self._access
        changes = [event.to_dict() for event in self.changes(wake_id)]
        return reports.wake(access.store.history.wake(access.wake(wake_id).seq)) | {"changes": changes}

    def changes(self, wake_id: str) -> list[SignalEvent]:
        """All of a wake's changes. The wake itself carries up to 100."""
        access = self._access
        return [change.event for change in access.store.history.changes_in(access.wake(wake_id).seq)]

    def near_misses(self, limit: int = 20) -> list[Json]:
        """The latest changes that got no wake of their own because of their score."""
        access = self._access
        return [explaining.describe(verdict, access) for verdict in access.store.history.near_misses(limit)]

    def list_changes(
        self, since: float | str = "1d", *, module: str | None = None, fate: str | None = None, limit: int | None = None
    ) -> list[Json]:
        """What became of each change of the last seconds, or of a time such as "2h". The newest comes first."""
        try:
            start = self._access.now() - seconds(since)
        except ValueError as error:
            raise InputError(str(error)) from None
        return auditing.changes(self._access, start, module, fate, limit)

    def why(self, location: Location) -> Json:
        """The `verdicts` on the last change at a location, and the `forecast` for one that came now."""
        return explaining.why(self._access, location)

    def status(self) -> Json:
        return reports.status(self._access)

    def export(self) -> Iterator[Json]:
        """The history as the lines of a trace. `useful` is None where no one has said."""
        for event, useful, missed in self._access.store.history.labelled():
            yield event.to_dict() | {"useful": useful, "report_if_missed": missed}

    def has_open_claim(self, sink: str | None = None) -> bool:
        """Whether a wake that was claimed from this queue, or from any, still awaits its outcome."""
        backlog = self._access.store.history.backlog()
        return any(state == "claimed" and sink in (None, name) for name, state, *_ in backlog)

    def question(self, wake_id: str) -> ScopedQuestion:
        """The wake as its sinks get it."""
        return self._access.wake(wake_id).question

    def follow_wakes(self) -> Iterator[Json]:
        """Each wake that a sink takes from now on, as an item of `wakes`. It blocks between them, and never ends."""
        since, shown, version = time.time(), set(), None
        while True:
            store = self._access.store
            if version != (version := store.outside_version()):
                for seq, _ in store.history.handed_over(since):
                    if seq not in shown:
                        shown.add(seq)
                        yield reports.wake(store.history.wake(seq))
            time.sleep(0.2)
