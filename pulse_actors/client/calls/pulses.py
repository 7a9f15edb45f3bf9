"""Pulses, and the tools with which an agent sets them."""

import copy
from collections.abc import Mapping
from typing import Any

from pulse_actors import autonomic
from pulse_actors.client.calls.connection import Connection, Json


class PulseCalls(Connection):
    def set_pulse(self, id: str, type: str, instruction: str, **parameters: Any) -> Json:  # noqa: A002
        """Create or replace a pulse. It needs no approval, unlike one set through `call_tool`."""
        return self._call("set_pulse", {"id": id, "type": type, "instruction": instruction, **parameters})

    def list_pulses(self) -> list[Json]:
        return self._access.book().list()

    def remove_pulse(self, id: str) -> bool:  # noqa: A002
        """Whether there was such a pulse."""
        return bool(self._call("remove_pulse", {"id": id})["removed"])

    def approve_pulse(self, id: str, token: str | None = None) -> Json:  # noqa: A002
        """With the `token` from `list_pulses`, only the version that was listed is approved."""
        with self._writing() as access:
            return access.book().approve(id, token)

    def reject_pulse(self, id: str) -> Json:  # noqa: A002
        """Keep a pulse that an agent set from running, until it is approved or the agent changes it."""
        with self._writing() as access:
            return access.book().reject(id)

    def schedule_cron_job(self, name: str, cron_expression: str, instruction: str) -> Json:
        return self.set_pulse(name, "cron", instruction, cron_expression=cron_expression, alert_monitor=True)

    def list_cron_jobs(self) -> list[Json]:
        return list(self._call("list_cron_jobs", {})["pulses"])

    def remove_cron_job(self, name: str) -> bool:
        return self.remove_pulse(name)

    def tools(self) -> list[Json]:
        """The pulse tools for a function-calling model: `name`, `description` and a JSON schema, `input_schema`."""
        return copy.deepcopy(list(autonomic.TOOLS))

    def call_tool(self, name: str, arguments: Mapping[str, Any] | None = None) -> Json:
        """Carry out a model's call of one of `tools`. Its pulses outside `agent_may` wait for approval."""
        return self._call(name, arguments, by_agent=True)

    def pulse_book(self) -> autonomic.PulseBook:
        """All that can be done with pulses, such as running one now or reading its results."""
        return self._access.book()

    def _call(self, name: str, arguments: Mapping[str, Any] | None, *, by_agent: bool = False) -> Json:
        with self._writing() as access:
            return autonomic.call_tool(access.book(), name, arguments, by_agent=by_agent)
