"""The actor that tells the person."""

import hashlib
import logging
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from pulse_actors.actors import Actor, Alarm
from pulse_actors.autonomic import PulseBook
from pulse_actors.autonomic.file import PulseFile
from pulse_actors.backoff import backoff
from pulse_actors.errors import StoreError
from pulse_actors.limits import Limits
from pulse_actors.notify import faults, replies
from pulse_actors.notify.faults import Fault
from pulse_actors.notify.ledger import Ledger
from pulse_actors.notify.messages import Message, compose
from pulse_actors.notify.options import NotifyOptions
from pulse_actors.notify.sending import NotSent, send
from pulse_actors.secrets import Secrets
from pulse_actors.store import Store
from pulse_actors.store.marks import Request
from pulse_actors.text import count

log = logging.getLogger(__name__)

PERIOD = 2.0
"""How often it checks on what sends no message: the health of the other parts, and pulse.json."""


@dataclass(frozen=True)
class NotifySpec:
    options: NotifyOptions
    secrets: Secrets
    limits: Limits
    store: Store
    book: Callable[[], PulseBook]


@dataclass
class _Address:
    written: str
    name: str
    """What `status` calls it. The address itself is a secret."""
    failures: int = 0
    next_try: float = -math.inf
    """On the monotonic clock."""

    @property
    def key(self) -> str:
        return _digest(self.written)


class NotifyActor(Actor):
    """Any mail makes it look at the state of things. It goes on in memory while the store can't be written."""

    def on_begin(self, spec: NotifySpec) -> None:
        context = self.actor_context
        self._spec, self._store = spec, spec.store
        self._addresses = [_Address(url, name) for name, url in spec.options.addresses.items()]
        self._saved = self._store.marks.get("notices")
        self._ledger = Ledger.model_validate(self._saved or {})
        self._ledger.keep_recipients([address.key for address in self._addresses])
        self._alarm = Alarm(context, self._look)
        self._pulse_file = PulseFile(spec.book().state_dir)
        self._pulse_faults: list[Fault] = []
        self._pulses_read = self._health_read = object()
        for address in self._addresses:
            context.health.report("notify", address.name)
        context.poll(PERIOD, self._look, when=self._has_news)
        context.call(self._check_addresses)
        context.call(self._look)

    def on_mail(self, message: object) -> None:
        self._look()

    def on_end(self) -> None:
        for address in self._addresses:
            self.actor_context.health.forget("notify", address.name)

    def _check_addresses(self) -> None:
        """So that a mistake shows in `status` before there is anything to tell."""
        for address in self._addresses:
            recipient = self._ledger.recipients[address.key]
            recipient.is_checked = recipient.is_checked or self._send(address, None)

    def _has_news(self) -> bool:
        return self._health_read != self.actor_context.health.version or self._pulses_read != self._pulse_file.stamp()

    def _look(self) -> None:
        now, hide = self.actor_context.clock.now(), self._spec.secrets.hide
        found = [fault._replace(key=_digest(fault.key), text=hide(fault.text)) for fault in self._faults(now)]
        self._ledger.follow(found, now)
        requests = self._store.requests.oldest(replies.REQUEST)
        for request in requests if self._spec.options.replies else ():
            reply = hide(request.body["reply"].strip())
            self._ledger.add_reply(_digest(request.body["wake"] + reply), reply)
        self._save(requests)
        self._alarm.after(min((each.tell_at - now for each in found if now < each.tell_at < math.inf), default=None))
        for address in self._addresses:
            self._serve(address)

    def _faults(self, now: float) -> Iterator[Fault]:
        health = self.actor_context.health
        self._health_read = health.version
        yield from faults.of_parts(health.snapshot())
        yield from faults.of_sinks(self._store)
        yield from faults.of_limits(self._store, self._spec.limits, self._store.marks.get("sinks") or (), now)
        if self._pulses_read != (stamp := self._pulse_file.stamp()):
            self._pulses_read = stamp
            with suppress(StoreError):  # which `status` reports
                self._pulse_faults = [*faults.of_pulses(self._spec.book().list())]
        yield from self._pulse_faults

    def _serve(self, address: _Address) -> None:
        """Send the address one message if its time has come, and see to the next."""
        clock = self.actor_context.clock
        if (wait := self._ledger.wait_for(address.key, clock.now())) is None:
            return
        if (wait := max(wait, address.next_try - clock.monotonic())) > 0:
            self._alarm.after(wait)
            return
        notices = self._ledger.next_notices(address.key, clock.now())
        if self._send(address, compose(notices)):
            self._ledger.sent(address.key, notices, clock.now())
            self._save([])
            log.info("%s went to notify %s", count(len(notices), "notice"), address.name)
        self.actor_context.slot.post(None)

    def _send(self, address: _Address, message: Message | None) -> bool:
        context = self.actor_context
        if context.stopping.is_set():
            return False
        try:
            send(address.written, message, self._spec.secrets, context.clock.now(), context.stopping)
        except NotSent as error:
            address.failures += 1
            address.next_try = context.clock.monotonic() + backoff(address.failures, 5, 900)
            if not context.stopping.is_set():
                context.health.report("notify", address.name, "degraded", str(error))
            return False
        address.failures = 0
        context.health.report("notify", address.name)
        return True

    def _save(self, taken: list[Request]) -> None:
        state = self._ledger.model_dump(mode="json")
        if state == self._saved and not taken:
            return
        with suppress(StoreError):  # a full disk is one of the things to tell
            with self._store.transaction(durable=True):
                self._store.marks.put("notices", "", state)
                for request in taken:
                    self._store.requests.done(request)
            self._saved = state


def _digest(text: str) -> str:
    return hashlib.sha256(ascii(text).encode()).hexdigest()[:16]
