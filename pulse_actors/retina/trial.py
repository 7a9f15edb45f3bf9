"""Tries one source for `doctor`, without using up its input or touching the state folder."""

import asyncio
import contextlib
import inspect
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from typing import Literal, NamedTuple

from pulse_actors.actors.plugins import Plugin
from pulse_actors.retina.standalone import run_sources
from pulse_actors.sources.base import SourceActor, traits_of
from pulse_actors.store import Store

PATIENCE = 45.0
"""How long a source gets. It is longer than their usual time-outs, so that they can name the cause themselves."""


class Result(NamedTuple):
    state: Literal["ok", "warning", "problem"]
    subject: str
    detail: str


def try_source(plugin: Plugin[SourceActor]) -> list[Result]:
    subject, outcome = f"source {plugin.name}", Future[str | None]()
    threading.Thread(target=_check_setup, args=(plugin, outcome), daemon=True).start()
    try:
        if error := outcome.exception(PATIENCE):
            return [Result("problem", subject, plugin.explain(error))]
    except TimeoutError:
        return [Result("problem", subject, f"its check had not ended after {PATIENCE:g} s")]
    if (found := outcome.result()) is not None:
        return [Result("ok", subject, plugin.secrets.hide(str(found)))]
    if not traits_of(plugin).read_only:
        return [Result("ok", subject, "its options are valid; it was not polled, since that might use up its input")]
    return list(_poll_once(plugin, subject))


def _check_setup(plugin: Plugin[SourceActor], outcome: Future[str | None]) -> None:
    try:
        found = plugin.actor.check_setup(plugin.current().options)
        outcome.set_result(asyncio.run(found) if inspect.iscoroutine(found) else found)
    except BaseException as error:
        outcome.set_exception(error)


def _poll_once(plugin: Plugin[SourceActor], subject: str) -> Iterator[Result]:
    with contextlib.closing(Store(None)) as store:
        supervisor = run_sources([plugin], store, lambda _: None, wait=False)
        has_ended = supervisor.runtime.activity.wait_idle(PATIENCE)
        parts, failing = supervisor.runtime.health.snapshot(), store.sightings.failing()
        supervisor.stop()
    for kind, name, state, detail in parts:
        if kind != "actor" or state != "ok":
            is_problem = name in failing or kind == "actor"
            yield Result(
                "problem" if is_problem else "ok" if state == "ok" else "warning",
                subject if kind == "actor" else f"{kind} {name}",
                plugin.secrets.hide(detail) or "it can be read",
            )
    if not has_ended:
        yield Result("problem", subject, f"it had not finished looking after {PATIENCE:g} s")
