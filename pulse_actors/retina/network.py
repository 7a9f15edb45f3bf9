"""The HTTP sense: endpoints are fetched on their intervals and compared by hash."""

import dataclasses
import hashlib
import json
import math
import re
import threading
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from pulse_actors.actors import Actor, Alarm
from pulse_actors.errors import PulseError
from pulse_actors.fingerprints import Endpoint, Fingerprint
from pulse_actors.messages import SignalEvent
from pulse_actors.messages.events import log_size
from pulse_actors.options import Secrets
from pulse_actors.retina.pages import PageState, narrowed
from pulse_actors.retina.recorder import Recorder
from pulse_actors.store.journal import Sighting
from pulse_actors.store.marks import Marks

MAX_BODY = 5_000_000
AT_ONCE = 64
FIRST_RETRY = 60.0
"""After a failure the wait starts here and doubles, up to the endpoint's interval."""
LONGEST_WAIT = 60.0
"""Timers stand still while the machine sleeps, so the wall clock is consulted this often."""
FORGET_AFTER = 90 * 86_400
"""The state of an endpoint that nothing watches is kept this long, in case its module comes back."""

_KIND = "endpoint"
_CONDITIONS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}


@dataclass(frozen=True)
class NetworkSpec:
    endpoints: tuple[Endpoint, ...]
    recorder: Recorder


class Page(NamedTuple):
    digest: str
    size: int
    conditions: dict[str, str]


def fetch(endpoint: Endpoint, before: Page | None, abort: threading.Event) -> Page | str:
    """The page as it is now, or what went wrong."""
    from pulse_actors.transport import http

    secrets = Secrets()
    try:
        answer = http.request(
            "GET",
            secrets.expand(endpoint.url),
            headers=secrets.expand(endpoint.headers) | (before.conditions if before else {}),
            timeout=endpoint.timeout,
            max_bytes=MAX_BODY,
            follow_redirects=True,
            abort=abort,
        )
        if answer.status == 304 and before:
            return before
        if not answer.ok:
            return answer.summary
        if answer.truncated:
            return f"the answer is larger than {MAX_BODY // 1_000_000} MB"
        is_whole = endpoint.select is None and endpoint.json_pointer is None and not endpoint.strip
        content = answer.body if is_whole else narrowed(endpoint, answer.text, abort).encode("utf-8", "surrogatepass")
    except (PulseError, ValueError) as error:
        return secrets.hide(str(error))
    validators = {ask: answer.headers.get(told, "") for told, ask in _CONDITIONS.items()}
    conditions = {ask: value for ask, value in validators.items() if 0 < len(value) < 500 and value.isprintable()}
    return Page(hashlib.sha256(content).hexdigest()[:32], len(content), conditions)


class NetworkActor(Actor):
    """Emits a list of `Change`s for each change."""

    def on_begin(self, spec: NetworkSpec) -> None:
        self._recorder = spec.recorder
        self._marks = spec.recorder.store.marks
        self._endpoints: dict[str, Endpoint] = {}
        for endpoint in sorted(spec.endpoints, key=lambda endpoint: endpoint.interval):
            self._endpoints.setdefault(_key(endpoint), endpoint)
        now = self.actor_context.clock.now()
        self._due = dict.fromkeys(self._endpoints, now)
        self._retries: dict[str, float] = {}
        self._fetching: dict[str, threading.Thread] = {}
        self._alarm = Alarm(self.actor_context, self._look)
        self._forget_unwatched(self._marks.all(_KIND), now)
        self._look()

    def on_end(self) -> None:
        deadline = time.monotonic() + 1
        for thread in self._fetching.values():
            thread.join(max(deadline - time.monotonic(), 0))
        for endpoint in self._endpoints.values():
            self.actor_context.health.forget(_KIND, _name(endpoint))

    def _forget_unwatched(self, marks: Mapping[str, dict[str, dict[str, float]]], now: float) -> None:
        for key, mark in marks.items():
            if key not in self._endpoints and now - max(mark["known"].values()) > FORGET_AFTER:
                self._marks.drop(_KIND, key)

    def _look(self) -> None:
        context, now = self.actor_context, self.actor_context.clock.now()
        for key in sorted(self._due, key=self._due.__getitem__):
            endpoint = self._endpoints[key]
            self._due[key] = min(self._due[key], now + endpoint.interval)  # the clock may have been set back
            if self._due[key] <= now + 0.001 and len(self._fetching) < AT_ONCE:
                state = self._state(key)
                before = Page(state.current, state.size, state.conditions) if state else None
                work = partial(fetch, endpoint, before, context.stopping)
                self._fetching[key] = context.spawn(work, partial(self._fetched, key))
                del self._due[key]
        if (soonest := min(self._due.values(), default=math.inf)) < math.inf and len(self._fetching) < AT_ONCE:
            self._alarm.after(min(soonest - now, LONGEST_WAIT))

    def _state(self, key: str) -> PageState | None:
        mark = self._marks.get(_KIND, key)
        return PageState(**mark) if mark else None

    def _fetched(self, key: str, page: Page | str) -> None:
        context, endpoint = self.actor_context, self._endpoints[key]
        self._fetching.pop(key).join()
        now = context.clock.now()
        if isinstance(page, str):
            wait = self._retries[key] = min(2 * self._retries.get(key, FIRST_RETRY / 2), endpoint.interval)
            context.health.report(_KIND, _name(endpoint), "degraded", page)
        else:
            wait = endpoint.interval
            self._retries.pop(key, None)
            self._compare(key, page, now)
            context.health.report(_KIND, _name(endpoint))
        self._due[key] = now + wait
        self._look()

    def _compare(self, key: str, page: Page, now: float) -> None:
        endpoint = self._endpoints[key]
        state = self._state(key) or PageState(page.digest, now, page.digest, {})
        state.size, state.conditions = page.size, page.conditions
        sightings = []
        if state.see(page.digest, now, endpoint.interval):
            features = {"view": endpoint.view, "size_bytes": page.size}
            event = SignalEvent("network", endpoint.url, "modified", log_size(page.size), now, features)
            sightings.append(Sighting(event, bytes.fromhex(page.digest)))
        with self._recorder.store.transaction():
            self._marks.put(_KIND, key, dataclasses.asdict(state))
            changes = self._recorder.record(sightings)
        if changes:
            self.actor_context.emit(changes)


def is_flapping(marks: Marks, modules: Iterable[Fingerprint], url: str) -> bool:
    """Whether a page at the URL is in a state that has not been reported."""
    states = (marks.get(_KIND, _key(end)) for module in modules for end in module.endpoints if end.url == url)
    return any(state and state["current"] != state["reported"] for state in states)


def _key(endpoint: Endpoint) -> str:
    return hashlib.sha256(json.dumps([endpoint.url, endpoint.view]).encode()).hexdigest()[:32]


def _name(endpoint: Endpoint) -> str:
    shown = re.sub(r"(?<=://)([^/:@]*):[^/]+@", r"\1:***@", endpoint.url, count=1)
    return f"{shown} ({endpoint.view})" if endpoint.view else shown
