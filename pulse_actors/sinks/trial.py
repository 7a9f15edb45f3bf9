"""Tries a sink outside any topology: its set-up for `doctor`, and one wake for `sinks test`."""

import asyncio
import contextlib
import inspect
import time
import uuid
from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pulse_actors.actors.plugins import Plugin
from pulse_actors.delivery.policy import Policy
from pulse_actors.messages import Outcome, ScopedQuestion, SignalEvent
from pulse_actors.secrets import Secrets
from pulse_actors.sinks.base import PASSED_TEST, SinkActor, SinkSpec, deliver_now, reason_for
from pulse_actors.sinks.findings import Finding, Surroundings
from pulse_actors.store import Store
from pulse_actors.text import printable_lines

TEST_PREFIX = "test-"
"""The start of a test wake's id."""
_LONGEST_REPLY = 8000


def examine_sink(plugin: Plugin[SinkActor], surroundings: Surroundings) -> list[Finding]:
    """Its set-up is tried only if the review of its options finds no problem."""
    findings = list(plugin.actor.review_options(plugin.options, surroundings))
    if any(finding.state == "problem" for finding in findings):
        return findings
    return [*_check_setup(plugin), *findings]


def _check_setup(plugin: Plugin[SinkActor]) -> list[Finding]:
    try:
        found = plugin.actor.check_setup(plugin.current().options)
        if inspect.iscoroutine(found):
            found = asyncio.run(found)
    except (Exception, SystemExit) as error:
        return [Finding("problem", reason_for(error, plugin), "correct its table, or mend what it delivers to")]
    if isinstance(found, list | tuple):
        return list(found)
    return [Finding("ok", str(found or "its options are valid"))]


def send_test_wake(
    plugin: Plugin[SinkActor], store: Store, policy: Policy, state_dir: Path, watched: Collection[str]
) -> dict[str, Any]:
    """Whether the sink took the wake (`ok`), a `summary`, and the agent's `outcome` if it gave one.

    Nothing is learned. If the test passes, a running daemon forgets the sink's fault and tries its wakes again.
    """
    wake = _test_wake()
    reported: dict[str, Outcome] = {}

    def note(wake_id: str, outcome: Outcome, _sink: str) -> None:
        reported[wake_id] = outcome

    try:
        plugin = plugin.current()
        sink = plugin.actor()
        plugin.equip(sink)
        sink.sink_spec = SinkSpec(plugin, store, lambda: policy, note, state_dir, lambda: watched, trial=True)
        sink.open()
        with contextlib.closing(sink):
            outcome = deliver_now(sink, wake) or reported.get(wake.id)
    except (Exception, SystemExit) as error:
        summary = f"sink {plugin.name} did not take the test wake: {reason_for(error, plugin)}"
        return {"ok": False, "summary": summary, "outcome": None}
    store.marks.put(PASSED_TEST, plugin.name, True)
    summary = f"Sink {plugin.name} took the test wake {wake.id}."
    return {"ok": True, "summary": summary, "outcome": outcome and _shown(outcome, plugin.secrets)}


def _test_wake() -> ScopedQuestion:
    return ScopedQuestion(
        id=TEST_PREFIX + uuid.uuid4().hex[:11],
        kind="change",
        question="This is a test of the connection from Pulse. Nothing has changed, so just confirm that it arrived.",
        cluster="test",
        module_id="test",
        candidates=("test",),
        pulse_id=None,
        confidence=1.0,
        created_at=datetime.now(UTC),
        change_count=1,
        changes=(SignalEvent("test", "test", "created", 1.0, time.time()),),
    )


def _shown(outcome: Outcome, secrets: Secrets) -> dict[str, Any]:
    return {
        "acted": outcome.acted,
        "wrote": [secrets.hide(str(place)) for place in outcome.wrote],
        "reply": outcome.reply and printable_lines(secrets.hide(outcome.reply), _LONGEST_REPLY),
        "cost_usd": outcome.cost_usd,
    }
