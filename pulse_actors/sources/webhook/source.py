"""`type = "webhook"`: an event for each signed POST. It is the only thing for which the daemon opens a port."""

import errno
import hashlib
import math
import socket
import time
import uuid
from collections import deque
from dataclasses import replace
from http import HTTPStatus
from typing import Any

from pydantic import Field, SecretStr, field_validator

from pulse_actors.content.pointers import resolve
from pulse_actors.errors import InputError, SourceError, StoreError
from pulse_actors.limits import DAY
from pulse_actors.messages import SignalEvent, Traits
from pulse_actors.options import Count, Name, Pointer, Port
from pulse_actors.sources.base import SourceActor
from pulse_actors.sources.lists.items import features_in
from pulse_actors.sources.webhook import authentication, payload
from pulse_actors.sources.webhook.payload import Announcement, Headers
from pulse_actors.sources.webhook.senders import SENDERS, Sender, SenderName, sender_by_mark
from pulse_actors.sources.webhook.server import NAME, HttpRequest, Refusal, Reply, Server
from pulse_actors.text import count
from pulse_actors.transport.signatures import secret_bytes

REFUSALS_TOLD_AT_ONCE = 100
"""Further refusals reach `status` with the next poll, so that a stranger can't keep the store and the log busy."""


class PortInUse(SourceError):
    """Something else is listening there."""


class WebhookSource(SourceActor):
    class Options(SourceActor.Options):
        host: Name = "127.0.0.1"
        port: Port
        secret: SecretStr
        sender: SenderName | None = None
        id: Pointer | None = None
        title: Pointer | None = None
        text: Pointer | None = None
        features: dict[Name, Pointer] = Field(default_factory=dict)
        max_per_minute: Count = 600

        @field_validator("secret")
        @classmethod
        def _is_not_empty(cls, secret: SecretStr) -> SecretStr:
            if not secret_bytes(secret).removeprefix(b"whsec_"):
                raise ValueError("is empty")
            return secret

    traits = Traits(noun="webhook", question="There is a {change}. Does it need any action?")

    @classmethod
    def traits_for(cls, options: Options) -> Traits:
        if not options.sender:
            return cls.traits
        sender = SENDERS[options.sender]
        learned = (*sender.learned, *options.features)
        return replace(
            cls.traits, noun=sender.noun, stateful=bool(sender.id), alarm=sender.alarm, learn_features=learned
        )

    @classmethod
    def check_setup(cls, options: Options) -> str:
        try:
            _listen(options).close()
        except PortInUse:
            if not _is_served_by_pulse(options):
                raise
            return f"Pulse is listening on {options.host}:{options.port}"
        return f"it can listen on {options.host}:{options.port}"

    def open(self) -> None:
        self._accepted: deque[float] = deque(maxlen=self.options.max_per_minute)
        self._missed_pointers = self._last_refusal = ""
        self._refusals, self._refusals_end = 0, -math.inf
        self._server = Server(_listen(self.options), self._handle, self._note_refusal)

    def close(self) -> None:
        self._server.close()

    def poll(self) -> None:
        """There is nothing to fetch, but `status` is kept up to date."""
        self._show_trouble()

    def _handle(self, request: HttpRequest) -> Reply:
        options, headers = self.options, request.headers
        sender = SENDERS[options.sender] if options.sender else sender_by_mark(headers)
        schemes = sender.schemes if sender and options.sender else authentication.ANY
        if reason := authentication.objection(schemes, headers, request.body, options.secret, time.time()):
            raise Refusal(401, reason, ("WWW-Authenticate", "Bearer"))
        self._check_rate(sender.when_busy if sender else HTTPStatus.TOO_MANY_REQUESTS)
        try:
            body = payload.parse(request.body, headers.get("content-type", "").lower())
            if sender and (answer := payload.handshake_answer(sender, headers, body)):
                return Reply(200, answer)
            self.emit(*self._events(sender, headers, body))
        except InputError as error:
            raise Refusal(400, self._hide(str(error))) from None
        except StoreError as error:
            raise Refusal(503, f"it could not be stored: {error}", ("Retry-After", "60")) from None
        return Reply(200, "The event is stored.\n")

    def _check_rate(self, when_busy: HTTPStatus | None) -> None:
        now, limit = self.clock.monotonic(), self.options.max_per_minute
        if when_busy and len(self._accepted) == limit and (wait := self._accepted[0] + 60 - now) > 0:
            reason = f"it was past the max_per_minute of {limit:,}"
            raise Refusal(when_busy, reason, ("Retry-After", str(math.ceil(wait))))
        self._accepted.append(now)

    def _events(self, sender: Sender | None, headers: Headers, body: Any) -> list[SignalEvent]:
        delivery = self._hide(payload.delivery_id(sender, headers, body))[:200] or uuid.uuid4().hex
        chosen = self._pointed_at(body)
        if not chosen and payload.is_an_event(body):
            return [self._given_event(body, delivery)]
        if not sender:
            announcements = [payload.plain_announcement(body)]
        elif chosen:  # The pointers start at the body, so it is one event.
            announcements = [payload.announcement_from(sender, headers, body)]
        else:
            announcements = payload.announcements_from(sender, headers, body)
        shared = {} if self.options.sender else payload.plain_features(body)
        own = features_in(body, self.options.features)
        announcements = [replace(each, **chosen, features=shared | each.features | own) for each in announcements]
        return [event for each in announcements if (event := self._event(each, delivery))]

    def _pointed_at(self, body: Any) -> dict[str, Any]:
        """What the pointers `id`, `title` and `text` find."""
        found, missed = {}, []
        for name in ("id", "title", "text"):
            if (pointer := getattr(self.options, name)) is not None:
                try:
                    found[name] = payload.as_text(resolve(body, pointer))
                except LookupError:
                    missed.append(f'{name} = "{pointer}"')
        self._missed_pointers = " or ".join(missed)
        self._show_trouble()
        return {name: text for name, text in found.items() if text}

    def _given_event(self, body: dict[str, Any], delivery: str) -> SignalEvent:
        """It is checked here, so that the sender of a bad one is told."""
        given = {name: value for name, value in body.items() if value not in (None, "")}
        given |= {name: self._hide(given[name]) for name in ("title", "text") if isinstance(given.get(name), str)}
        return SignalEvent.from_dict({"timestamp": self.clock.now(), "version": delivery, **given, "source": self.name})

    def _event(self, announcement: Announcement, delivery: str) -> SignalEvent | None:
        """None if it says what the latest event of its item said."""
        location = f"{self.first_name}/{self._hide(announcement.id)[:200] or delivery}"
        version, earlier = delivery, None
        if announcement.id:
            said = announcement.state if any(announcement.state) else (announcement.title, announcement.text)
            state = hashlib.blake2b(ascii(said).encode(), digest_size=12).hexdigest()
            earlier = self.last_event(location)
            if earlier and (earlier.version or "").startswith(state):
                return None
            version = f"{state}.{delivery}"
        return self.event(
            location,
            title=announcement.title,
            text=announcement.text,
            features=announcement.features,
            version=version,
            delta_type="modified" if earlier else "created",
        )

    def _hide(self, text: str) -> str:
        return self.source_spec.plugin.secrets.hide(text)

    def _note_refusal(self, refusal: Refusal) -> None:
        now = self.clock.monotonic()
        self._refusals = self._refusals + 1 if now < self._refusals_end else 1
        self._refusals_end, self._last_refusal = now + DAY, str(refusal)
        if self._refusals <= REFUSALS_TOLD_AT_ONCE:
            self._show_trouble()

    def _show_trouble(self) -> None:
        """Refusals are counted until a day has passed without one, since each may be an event that was lost."""
        troubles = []
        if self.clock.monotonic() < self._refusals_end:
            troubles.append(
                f"it has refused {count(self._refusals, 'request')}, the latest because {self._last_refusal}"
            )
        if self._missed_pointers:
            troubles.append(f"in the latest request, nothing matched the pointer {self._missed_pointers}")
        self.warn("; ".join(troubles))


def _listen(options: WebhookSource.Options) -> socket.socket:
    family = socket.AF_INET6 if ":" in options.host else socket.AF_INET
    try:
        return socket.create_server((options.host, options.port), family=family)
    except (OSError, TypeError) as error:
        code = getattr(error, "errno", None)
    if code == errno.EADDRINUSE:
        raise PortInUse(f"another program is using the port {options.port}")
    if code == errno.EACCES:
        raise SourceError(f"this user may not open the port {options.port}")
    raise SourceError(f"it can't listen on the host {options.host!r}, which is not an address of this machine")


def _is_served_by_pulse(options: WebhookSource.Options) -> bool:
    try:
        with socket.create_connection((options.host, options.port), 2) as connection:
            connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
            return f"Server: {NAME}\r\n".encode() in connection.recv(1024)
    except (OSError, UnicodeError):
        return False
