"""The source for HTTP endpoints, which are fetched on their intervals and compared by hash."""

import dataclasses
import hashlib
import json
import math
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from pulse_actors.actors import Alarm
from pulse_actors.backoff import backoff
from pulse_actors.content.numbers import numbers_in
from pulse_actors.limits import DAY
from pulse_actors.messages import SignalEvent
from pulse_actors.messages.events import log_size
from pulse_actors.sources.base import Sampling, SourceActor
from pulse_actors.sources.web.fetching import Failure, Page, fetch
from pulse_actors.sources.web.prior import Endpoint, NetworkPrior, page_name
from pulse_actors.sources.web.state import ABSENT, UP, PageState, crosses, is_within
from pulse_actors.store import Store
from pulse_actors.store.database import pack
from pulse_actors.store.journal import Observation
from pulse_actors.store.snapshots import Snapshot
from pulse_actors.text import inline, printable

AT_ONCE = 64
FIRST_RETRY = 20.0
"""After a failure the wait starts here and doubles, up to the endpoint's interval."""
LONGEST_WAIT = 60.0
"""Timers stand still while the machine sleeps, so the wall clock is consulted this often."""
FORGET_AFTER = 90 * 86_400
"""The state of an endpoint that nothing watches is kept this long, in case its module comes back."""
LASTING = 3
"""A page is gone, or a service down, once this many fetches in a row have said so.

With the waits between them that takes a minute, which a restart seldom does.
"""

_KIND = "endpoint"
_SOURCE = "network"


class WebSource(SourceActor):
    """Each endpoint has an interval of its own, so a poll fetches only those that are due."""

    class Options(SourceActor.Options):
        endpoints: tuple[Endpoint, ...]
        read: tuple[tuple[Endpoint, tuple[float, ...]], ...] = ()
        """The endpoints of the modules that read, each with the lines that the module's rules draw for its number."""
        wanted: tuple[tuple[Endpoint, float | None, float | None], ...] = ()
        """What a page's number has to be above, and below, for each rule that wakes."""

    traits = NetworkPrior.traits

    def open(self) -> None:
        store = self.source_spec.recorder.store
        self._marks, self._snapshots = store.marks, store.snapshots
        self._endpoints: dict[str, Endpoint] = {}
        for endpoint in sorted(self.options.endpoints, key=lambda endpoint: endpoint.interval):
            self._endpoints.setdefault(_key(endpoint), endpoint)
        self._lines: dict[str, list[float]] = {key: [] for key in self._endpoints}
        for endpoint, lines in self.options.read:
            self._lines[_key(endpoint)] += lines
        self._wanted: dict[str, list[tuple[float | None, float | None]]] = {key: [] for key in self._endpoints}
        for endpoint, above, below in self.options.wanted:
            self._wanted[_key(endpoint)].append((above, below))
        self._read = {_key(endpoint) for endpoint, _ in self.options.read}
        now = self.actor_context.clock.now()
        self._due = dict.fromkeys(self._endpoints, now)
        self._waits = dict.fromkeys(self._endpoints, 0.0)
        self._failures: Counter[str] = Counter()
        self._fetching: dict[str, threading.Thread] = {}
        self._alarm = Alarm(self.actor_context, self.poll)
        self._forget_unwatched(self._marks.all(_KIND), now)

    def close(self) -> None:
        deadline = time.monotonic() + 1
        for thread in self._fetching.values():
            thread.join(max(deadline - time.monotonic(), 0))
        for endpoint in self._endpoints.values():
            self.actor_context.health.forget(_KIND, page_name(endpoint))

    def _forget_unwatched(self, marks: Mapping[str, dict[str, Any]], now: float) -> None:
        """The text and the number of a page go as soon as nothing reads it."""
        read = {_subject(self._endpoints[key]) for key in self._read}
        self._snapshots.drop(_SOURCE, self._snapshots.subjects(_SOURCE) - read)
        for key, mark in marks.items():
            if key not in self._endpoints and now - max(mark["known"].values()) > FORGET_AFTER:
                self._marks.drop(_KIND, key)
            elif key not in self._read and mark.get("value") is not None:
                self._marks.put(_KIND, key, mark | {"value": None})

    def poll(self) -> None:
        context, now = self.actor_context, self.actor_context.clock.now()
        for key in sorted(self._due, key=self._due.__getitem__):
            endpoint = self._endpoints[key]
            self._due[key] = min(self._due[key], now + self._waits[key])  # the clock may have been set back
            if self._due[key] <= now + 0.001 and len(self._fetching) < AT_ONCE:
                snapshot = self._snapshots.get(_SOURCE, _subject(endpoint))
                reads, secrets = key in self._read, self.source_spec.recorder.secrets
                work = partial(fetch, endpoint, self._state(key), snapshot, reads, secrets, now, context.stopping)
                self._fetching[key] = context.spawn(work, partial(self._fetched, key))
                del self._due[key]
        if (soonest := min(self._due.values(), default=math.inf)) < math.inf and len(self._fetching) < AT_ONCE:
            self._alarm.after(min(soonest - now, LONGEST_WAIT))

    def _state(self, key: str) -> PageState | None:
        mark = self._marks.get(_KIND, key)
        return PageState(**mark) if mark else None

    def _fetched(self, key: str, result: Page | Failure) -> None:
        context, endpoint = self.actor_context, self._endpoints[key]
        self._fetching.pop(key).join()
        now, wait = context.clock.now(), endpoint.interval
        with self.source_spec.recorder.recording() as observations:
            event = self._missed(key, result, now) if isinstance(result, Failure) else self._seen(key, result, now)
            if event:
                digest = bytes.fromhex(result.digest) if isinstance(result, Page) and not endpoint.status else None
                observations.append(Observation(event, digest, _subject(endpoint)))
        # A page that is gone, or a service that is down, has an event of its own, and so is no outage.
        problem = result.detail if isinstance(result, Failure) and not result.is_absent else None
        if isinstance(result, Page):
            del self._failures[key]
            if (text := self._text_without_number(key)) is None:
                context.health.report(_KIND, page_name(endpoint))
            else:
                detail = f"its rules need one number, and it shows {inline(text, 100)}; check select, or add strip"
                context.health.report(_KIND, page_name(endpoint), "degraded", detail)
                problem = detail if numbers_in(text) else None  # "Sold out" hides no price.
        else:
            self._failures[key] += 1
            wait = max(backoff(self._failures[key], FIRST_RETRY, endpoint.interval), min(result.retry_after, DAY))
            if endpoint.status and result.is_absent:  # The check itself works.
                context.health.report(_KIND, page_name(endpoint), "ok", f"down: {result.detail}")
            else:
                context.health.report(_KIND, page_name(endpoint), "degraded", result.detail)
        self.source_spec.recorder.store.sightings.note_look(page_name(endpoint), now, problem)
        self._due[key], self._waits[key] = now + wait, wait
        self.poll()

    def _text_without_number(self, key: str) -> str | None:
        """The text of a page whose number a rule waits for, if no one number can be read from it."""
        state = self._state(key)
        if not (self._wanted[key] and state and state.value is None):
            return None
        snapshot = self._snapshots.get(_SOURCE, _subject(self._endpoints[key]))
        return snapshot.text if snapshot else None

    def _seen(self, key: str, page: Page, now: float) -> SignalEvent | None:
        endpoint, reading = self._endpoints[key], page.reading
        state = self._state(key) or PageState(page.digest, now, page.digest, {})
        if page.former_digest:
            state.rename(page.former_digest, page.digest)
        if page.unordered and page.unordered == state.unordered:
            state.rename(state.reported, page.digest)
        is_back, previous_value = state.reported == ABSENT, state.value
        # An empty answer, or HTML in place of data, is more often a server's hiccup or a proxy's notice than the page.
        doubtful = page.form != state.form and (page.form == "empty" or (page.form, state.form) == ("html", "other"))
        has_crossed = bool(reading and crosses(state.value, reading["value"], self._lines[key]))
        pressing = is_back or (has_crossed and not doubtful)
        is_news = state.see(page.digest, now, endpoint.interval, doubtful=doubtful, pressing=pressing)
        is_first_reading = bool(reading) and self._snapshots.get(_SOURCE, _subject(endpoint)) is None
        if reading and is_first_reading and state.reported == page.digest:  # A rule may hold from the start.
            is_news |= any(is_within(reading["value"], *limits) for limits in self._wanted[key])
        state.size, state.conditions, state.body, state.misses = page.size, page.conditions, page.body, 0
        if state.reported == page.digest:
            state.form = page.form or state.form
            state.unordered = page.unordered if page.form else state.unordered
            if reading or page.unread:
                hide = self.source_spec.recorder.secrets.hide
                snapshot = (
                    Snapshot(bytes.fromhex(reading["hashes"]), hide(reading["kept"])) if reading else Snapshot(None)
                )
                self._snapshots.put(_SOURCE, _subject(endpoint), snapshot)
                state.value = reading["value"] if reading else None
        self._marks.put(_KIND, key, dataclasses.asdict(state))
        if not is_news:
            return None
        if endpoint.status:
            return _status_event(endpoint, None, now)
        return _page_event(endpoint, page, now, previous_value, is_back=is_back)

    def _missed(self, key: str, failure: Failure, now: float) -> SignalEvent | None:
        endpoint, state = self._endpoints[key], self._state(key)
        if not state and (failure.is_absent or failure.is_blank):
            # Whatever the page has later is news, and so is a service that is down from the start.
            first = UP if endpoint.status else ABSENT
            state = PageState(first, now, first, {first: now}, body="")
        elif not (state and failure.is_absent):
            return None
        state.misses += 1
        is_news = state.misses >= LASTING and state.see(ABSENT, now, endpoint.interval, pressing=True)
        if is_news:
            state.conditions, state.body, state.form, state.value = {}, "", "", None
            state.unordered = ""
            self._snapshots.drop(_SOURCE, [_subject(endpoint)])
        self._marks.put(_KIND, key, dataclasses.asdict(state))
        if not is_news:
            return None
        if endpoint.status:
            return _status_event(endpoint, failure, now)
        features = {"view": endpoint.view, "size_bytes": 0, "status": failure.status}
        return SignalEvent(_SOURCE, endpoint.url, "deleted", 1.0, now, features)

    @classmethod
    def sample_items(cls, options: Options, sampling: Sampling) -> Iterator[SignalEvent]:
        """A service that is up is no event."""
        read = {_key(endpoint) for endpoint, _ in options.read}
        for key, endpoint in list({_key(each): each for each in options.endpoints}.items())[-sampling.size :]:
            result = fetch(endpoint, None, None, key in read, sampling.secrets, sampling.now, sampling.stopping)
            if isinstance(result, Page):
                if not endpoint.status:
                    yield _page_event(endpoint, result, sampling.now)
            elif endpoint.status and result.is_absent:
                yield _status_event(endpoint, result, sampling.now)
            else:
                sampling.fail(f"{page_name(endpoint)}: {result.detail}")

    @classmethod
    def example(cls, options: Options, store: Store, location: str, now: float) -> SignalEvent | None:
        is_url = location.startswith(("http://", "https://", "${"))
        return SignalEvent(_SOURCE, location, "modified", 1.0, now) if is_url else None

    @classmethod
    def remark(cls, options: Options, store: Store, event: SignalEvent, *, seen: bool) -> str | None:
        states = (store.marks.get(_KIND, _key(end)) for end in options.endpoints if end.url == event.location)
        if any(state and state["current"] != state["reported"] for state in states):
            return (
                "it has since gone back to an earlier state, become empty or turned into an HTML page, "
                "which counts as a change only once it has lasted"
            )
        return (unread := event.features.get("unread")) and printable(f"it was judged by its address: {unread}")


def _page_event(
    endpoint: Endpoint, page: Page, now: float, previous_value: float | None = None, *, is_back: bool = False
) -> SignalEvent:
    features: dict[str, Any] = {"view": endpoint.view, "size_bytes": page.size, "unread": page.unread}
    if reading := page.reading:
        features |= {"value": reading["value"], "previous_value": previous_value, "previous": reading["previous"]}
    features = {name: value for name, value in features.items() if value is not None}
    change = ("created", 1.0) if is_back else ("modified", log_size(page.size))
    words = (reading["title"], reading["text"]) if reading else (None, None)
    return SignalEvent(_SOURCE, endpoint.url, *change, now, features, *words)


def _status_event(endpoint: Endpoint, failure: Failure | None, now: float) -> SignalEvent:
    status = {"status": failure.status} if failure and failure.status else {}
    features = {"view": endpoint.view, "up": not failure, **status}
    title, text = ("The service is down", failure.detail) if failure else ("The service is up again", None)
    return SignalEvent(_SOURCE, endpoint.url, "modified", 1.0, now, features, title, text)


def _subject(endpoint: Endpoint) -> bytes:
    return pack(endpoint.url + endpoint.view)


def _key(endpoint: Endpoint) -> str:
    return hashlib.sha256(json.dumps([endpoint.url, endpoint.view]).encode()).hexdigest()[:32]
