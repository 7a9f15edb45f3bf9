"""Pulses, and the tools with which an agent sets them."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from pulse_actors.client.calls.connection import Connection, Json


class PulseCalls(Connection):
    def set_pulse(self, id: str, type: str, instruction: str, **parameters: Any) -> Json:  # noqa: A002
        """Create or replace a pulse. It needs no approval, unlike one set through `call_tool`."""
        with self._writing() as access:
            return access.book().set({"id": id, "type": type, "instruction": instruction, **parameters})

    def list_pulses(self) -> list[Json]:
        return self._access.book().list()

    def remove_pulse(self, id: str) -> bool:  # noqa: A002
        """Whether there was such a pulse."""
        with self._writing() as access:
            return access.book().remove(id.strip())

    def run_pulse(self, id: str) -> Json:  # noqa: A002
        """Run a pulse once, now, and return it with its `last_result`. Its schedule stays as it is."""
        return self._access.book().run(id)

    def next_runs(self, id: str, after: datetime | None = None, count: int = 5) -> list[datetime]:  # noqa: A002
        """A pulse's coming times in the configured zone, which is also that of an `after` without one."""
        return self._access.book().next_runs(id, after, count)

    def approve_pulse(self, id: str, token: str | None = None) -> Json:  # noqa: A002
        """With the `token` from `list_pulses`, only the version that was listed is approved."""
        with self._writing() as access:
            return access.book().approve(id, token)

    def reject_pulse(self, id: str) -> Json:  # noqa: A002
        """Stop a pulse that an agent set, and keep it from running until it is approved or the agent changes it."""
        with self._writing() as access:
            return access.book().reject(id)

    def schedule_cron_job(self, name: str, cron_expression: str, instruction: str) -> Json:
        return self.set_pulse(name, "cron", instruction, cron_expression=cron_expression, alert_monitor=True)

    def list_cron_jobs(self) -> list[Json]:
        return list(self.call_tool("list_cron_jobs")["pulses"])

    def remove_cron_job(self, name: str) -> bool:
        return self.remove_pulse(name)

    def tools(self) -> list[Json]:
        """The pulse tools for a function-calling model: `name`, `description` and a JSON schema, `input_schema`."""
        from pulse_actors.autonomic.tools import PULSE_TOOLS, describe_tools

        return describe_tools(PULSE_TOOLS)

    def call_tool(self, name: str, arguments: Mapping[str, Any] | None = None) -> Json:
        """Carry out a model's call of one of `tools`. Its pulses outside `agent_may` wait for approval."""
        from pulse_actors.autonomic.tools import PULSE_TOOLS, parse_call

        tool = parse_call(PULSE_TOOLS, name, arguments)
        with self._writing() as access:
            return tool.run(access.book())
