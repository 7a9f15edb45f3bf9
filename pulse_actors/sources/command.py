"""`type = "command"`: runs a program, without a shell, and reports what it prints."""

import json
import os
import re
import shutil
import threading
import time
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Literal, Self

from pydantic import Field, model_validator

from pulse_actors.backoff import backoff
from pulse_actors.content.numbers import only_number
from pulse_actors.errors import InputError, PulseError, SourceError
from pulse_actors.messages import SignalEvent, Traits
from pulse_actors.messages.events import MAX_TEXT, MAX_TITLE
from pulse_actors.options import Folder, Period
from pulse_actors.sources.base import SourceActor
from pulse_actors.sources.lines import clean, digest, kind, shortened
from pulse_actors.transport import process

MAX_OUTPUT = 8_000_000
MAX_LINES = 10_000
MAX_FOLLOWED_LINE = 1_000_000
STEADY = 10.0
"""A followed program that has run for this many seconds counts as working."""

_LINE = re.compile(r"[^\r\n]+")


class CommandSource(SourceActor):
    class Options(SourceActor.Options):
        command: process.Command
        cwd: Folder = Field(default=".", validate_default=True)
        timeout: Period = 60
        output: Literal["lines", "json", "whole"] = "lines"
        follow: bool = False

        @model_validator(mode="after")
        def _has_an_end(self) -> Self:
            if self.follow and self.output == "whole":
                raise ValueError('a program that is followed has no whole output; use output = "lines" or "json"')
            return self

    # There is no scope: after an edit of the command, the findings that were reported before are still no news.
    traits = Traits(noun="finding", question="A check has reported a {change}. Does it need any action?", monitor=True)

    options: Options

    @classmethod
    def check_setup(cls, options: Options) -> str:
        """Find the program without running it."""
        if obstacle := process.obstacle(options.command, options.cwd):
            raise SourceError(str(obstacle))
        return f"runs {shutil.which(options.command[0])}"

    def open(self) -> None:
        self._secrets = self.source_spec.plugin.secrets
        self._follower: threading.Thread | None = None
        self._running_since: float | None = None
        self._last_exit = ""
        self._unfinished = b""

    def close(self) -> None:
        if self._follower:
            self._follower.join(5)

    def poll(self) -> None:
        if self.options.follow:
            self._supervise()
            return
        options = self.options
        self.check_setup(options)
        finished = process.run(
            options.command,
            cwd=options.cwd,
            timeout=options.timeout,
            max_bytes=MAX_OUTPUT,
            end_past_max=True,
            abort=self.stopping,
        )
        if not finished.truncated and (finished.cut_short or finished.status < 0):
            raise SourceError(self._fate(finished))
        printed = (clean(line[0]) for line in _LINE.finditer(finished.stdout))
        lines = list(islice(filter(None, printed), MAX_LINES + 1))
        if finished.truncated or len(lines) > MAX_LINES:
            raise SourceError(f"it printed more than {MAX_LINES:,} lines or {MAX_OUTPUT // 1_000_000} MB")
        # grep exits with 1 when it finds nothing, and many checks exit with 1 or more when they find something.
        failed = finished.status != 0 and bool(finished.stderr.strip() or (finished.status > 1 and not lines))
        if options.output != "whole":
            self.emit(*self._events(lines))  # SourceActor drops the ones that the previous poll had too.
        elif not failed:
            self._compare(lines)
        if failed:
            raise SourceError(self._fate(finished))

    def _events(self, lines: Iterable[str]) -> Iterator[SignalEvent]:
        for printed in lines:
            line = self._secrets.hide(printed)  # This comes first, since a secret that is cut in two can't be found.
            if self.options.output == "lines":
                # A followed program is a log, so its lines of one kind share a location, and thereby a cooldown.
                location = f"{self.name}/{kind(line[:MAX_TEXT]) if self.options.follow else digest(line)}"
                yield self.event(location, title=shortened(line.strip(), MAX_TITLE), text=shortened(line, MAX_TEXT))
                continue
            try:
                yield self._from_json(printed)
            except InputError as error:
                self.warn(f"left out the line {shortened(line, 80)!r}: {error}")

    def _from_json(self, line: str) -> SignalEvent:
        try:
            given = self._secrets.hide_in(json.loads(line))
        except (ValueError, RecursionError):
            given = None
        if not isinstance(given, dict):
            raise InputError("it is not a JSON object")
        given = {name: value for name, value in given.items() if value is not None}
        fields = SignalEvent.from_dict({"timestamp": 0} | given | {"source": self.name}).to_dict()
        return self.event(**{name: value for name, value in fields.items() if name in given.keys() - {"source"}})

    def _compare(self, lines: list[str]) -> None:
        before, now = (self.checkpoint or {}).get("lines"), [digest(line) for line in lines]
        if now == (before or []):
            return
        whole, known = "\n".join(lines), set(before or ())
        added = [line for line, key in zip(lines, now, strict=True) if key not in known] or lines
        shown = self._secrets.hide("\n".join(added))
        event = self.event(
            self.name,
            delta_type="created" if before is None else "modified",
            title=shortened(shown.partition("\n")[0].strip(), MAX_TITLE) if lines else "The output is now empty",
            text=self._secrets.hide(whole) if len(whole) <= MAX_TEXT else shortened(shown, MAX_TEXT),
            features={} if (value := only_number(whole)) is None else {"value": value},
            version=uuid.uuid4().hex,
        )
        self.emit(event, checkpoint={"lines": now})

    def _fate(self, finished: process.Finished) -> str:
        limit = f" after {self.options.timeout:g} s" if finished.cut_short == "timed out" else ""
        # Whole lines are kept, because a secret that was cut in two would no longer be masked.
        said = " ".join(" ".join(finished.stderr.strip().splitlines()[-3:]).split())
        return f"{os.path.basename(self.options.command[0])} {finished.summary}{limit}: {said}".removesuffix(": ")

    def _supervise(self) -> None:
        """Start following, or say how the followed program is doing."""
        since, last_exit = self._running_since, self._last_exit
        if since is None:
            self.check_setup(self.options)
        if not (self._follower and self._follower.is_alive()):
            self._follower = threading.Thread(target=self._follow, name=f"pulse-{self.name}-follower", daemon=True)
            self._follower.start()
        elif last_exit and since is None:
            raise SourceError(last_exit)
        elif last_exit and since is not None and time.monotonic() - since < STEADY:
            self.warn(last_exit)

    def _follow(self) -> None:
        options, exits = self.options, 0
        while not self.stopping.is_set():
            self._running_since = began = time.monotonic()
            try:
                finished = process.follow(options.command, self._take, cwd=options.cwd, abort=self.stopping)
                if not finished.cut_short:
                    self._take(b"\n")
                self._last_exit = self._fate(finished)
            except (PulseError, OSError) as error:
                self._last_exit, self._unfinished = str(error), b""
            self._running_since = None
            exits = 1 if time.monotonic() - began > STEADY else exits + 1
            self.warn(self._last_exit)
            self.stopping.wait(backoff(exits))

    def _take(self, chunk: bytes) -> None:
        *lines, rest = re.split(rb"[\r\n]", chunk)
        if lines:
            lines[0], self._unfinished = self._unfinished + lines[0], b""
        self._unfinished += rest[: MAX_FOLLOWED_LINE - len(self._unfinished)]
        found = self._events(filter(None, (clean(line.decode("utf-8", "replace")) for line in lines)))
        if events := [replace(event, version=event.version or uuid.uuid4().hex) for event in found]:
            self.emit(*events)
