"""`type = "command"`: runs a program, without a shell, and reports what it prints."""

import json
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from pulse_actors.content.kinds import pattern_of
from pulse_actors.content.numbers import only_number
from pulse_actors.content.pointers import json_values
from pulse_actors.errors import InputError, SourceError
from pulse_actors.messages import SignalEvent, Traits
from pulse_actors.messages.events import MAX_TEXT, MAX_TITLE
from pulse_actors.options import Folder, Period
from pulse_actors.sources.follower import STEADY, Follower
from pulse_actors.sources.lines import clean, digest, shortened
from pulse_actors.sources.lists.base import Extent, ListSource
from pulse_actors.sources.lists.items import check_count, item_from, list_in
from pulse_actors.sources.lists.recognition import recognise_in_json
from pulse_actors.transport import process

MAX_OUTPUT = 8_000_000
MAX_LINES = 10_000

_LINE = re.compile(r"[^\r\n]+")
_ARRAY = re.compile(r"""\[\s*[]{"]""")
"""The start of a list, and not of a line such as "[warning] …"."""
_TOO_MUCH = f"it printed more than {MAX_LINES:,} lines or {MAX_OUTPUT // 1_000_000} MB"


class CommandSource(ListSource):
    class Options(ListSource.Options):
        command: process.Command
        cwd: Folder = Field(default=".", validate_default=True)
        timeout: Period = 60
        output: Literal["lines", "json", "whole"] = "lines"
        follow: bool = False

        @model_validator(mode="after")
        def _fits_its_output(self) -> Self:
            if self.follow and self.output == "whole":
                raise ValueError('a program that is followed has no whole output; use output = "lines" or "json"')
            if self.list_keys and self.follow:
                raise ValueError(f"{self.list_keys[0]} is for a list, which a program that is followed never ends")
            if self.list_keys and self.output != "json":
                raise ValueError(f'{self.list_keys[0]} is for a list in JSON, so set output = "json" too')
            return self

    # There is no scope: after an edit of the command, the findings that were reported before are still no news.
    traits = Traits(noun="finding", question="A check has reported a {change}. Does it need any action?", monitor=True)

    options: Options

    @classmethod
    def traits_for(cls, options: ListSource.Options) -> Traits:
        if options.list_keys:
            question = "There is a {change}. Does it need any action?"
            return Traits(noun="item", question=question, stateful=options.is_stateful)
        return cls.traits

    @classmethod
    def check_setup(cls, options: Options) -> str:
        """Find the program without running it."""
        if obstacle := process.obstacle(options.command, options.cwd):
            raise SourceError(str(obstacle))
        return f"runs {shutil.which(options.command[0])}"

    def open(self) -> None:
        self._follower: Follower | None = None
        self._last_exit = ""
        self._last_good_lines: list[str] = []

    def close(self) -> None:
        if self._follower:
            self._follower.stop()

    def poll(self) -> None:
        if self.options.follow:
            self._supervise()
            return
        finished = self._run()
        output = clean(finished.stdout).strip()
        # grep exits with 1 when it finds nothing, and many checks exit with 1 or more when they find something.
        has_failed = finished.status != 0 and bool(finished.stderr.strip() or (finished.status > 1 and not output))
        if has_failed and not output:
            raise SourceError(self._fate(finished))
        if self.options.list_keys or (self.options.output == "json" and _ARRAY.match(output)):
            self._report_list(output, failure=self._fate(finished) if has_failed else "")
        elif self.options.output == "json" and output.startswith(("{\n", "{\r")):
            raise SourceError('it printed one JSON object; set items to a pointer to its list, such as "/items"')
        elif self.options.output == "whole":
            self._compare(_lines(finished.stdout))
        else:
            self._report_lines(_lines(finished.stdout), has_failed=has_failed)
        if has_failed:  # It has findings too, so it goes on being run at its interval.
            self.warn(self._fate(finished))

    def _run(self) -> process.Finished:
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
        if finished.truncated:
            raise SourceError(_TOO_MUCH)
        if finished.cut_short or finished.status < 0:
            raise SourceError(self._fate(finished))
        return finished

    def _report_list(self, output: str, failure: str) -> None:
        options, saved = self.options, self.checkpoint or {}
        progress = {"output": digest(f"{self.view} {bool(failure)} {output}")}
        if saved.get("output") != progress["output"]:
            try:
                values = self._values_in(output)
            except ValueError as error:
                raise SourceError(failure or f"its output is not JSON: {error}") from None
            recognised = recognise_in_json([item_from(value, options) for value in values], self.remembers)
            self.report(recognised, Extent.PART if failure else Extent.ALL, progress | self.pointer_trouble(values))
        self.warn(self.checkpoint["warning"])

    def _values_in(self, output: str) -> list[Any]:
        """The output may be several lists, one for each page, or the items themselves, one after another."""
        values: list[Any] = []
        for document in json_values(output):
            is_one_item = self.options.items is None and isinstance(document, dict)
            values += [document] if is_one_item else list_in(document, self.options)
            check_count(len(values))
        return values

    def _report_lines(self, lines: list[str], *, has_failed: bool) -> None:
        """SourceActor drops the events that the previous poll made too."""
        if has_failed:  # What such a run has left out may still be there, and must not be news when it is back.
            printed = set(lines)
            lines = lines + [line for line in self._last_good_lines if line not in printed]
        else:
            self._last_good_lines = lines
        self.emit(*self._events(lines))

    def _events(self, lines: Iterable[str]) -> Iterator[SignalEvent]:
        for printed in lines:
            line = self.hide(printed)  # This comes first, since a secret that is cut in two can't be found.
            if self.options.output == "lines":
                # A followed program is a log, so its lines of one kind share a location, and thereby a cooldown.
                location = f"{self.first_name}/{digest(pattern_of(line[:MAX_TEXT]) if self.options.follow else line)}"
                yield self.event(location, title=shortened(line.strip(), MAX_TITLE), text=shortened(line, MAX_TEXT))
                continue
            try:
                yield self._from_json(printed)
            except InputError as error:
                self.warn(f"left out the line {shortened(line, 80)!r}: {error}")

    def _from_json(self, line: str) -> SignalEvent:
        try:
            given = json.loads(line)
        except (ValueError, RecursionError):
            given = None
        if not isinstance(given, dict):
            raise InputError("it is not a JSON object")
        given = {name: value for name, value in given.items() if value is not None}
        given |= {name: self.hide(given[name]) for name in ("title", "text") if isinstance(given.get(name), str)}
        fields = SignalEvent.from_dict({"timestamp": 0} | given | {"source": self.name}).to_dict()
        return self.event(**{name: value for name, value in fields.items() if name in given.keys() - {"source"}})

    def _compare(self, lines: list[str]) -> None:
        before, now = (self.checkpoint or {}).get("lines"), [digest(line) for line in lines]
        if now == (before or []):
            return
        whole, known = "\n".join(lines), set(before or ())
        added = [line for line, key in zip(lines, now, strict=True) if key not in known] or lines
        shown = self.hide("\n".join(added))
        event = self.event(
            self.first_name,
            delta_type="created" if before is None else "modified",
            title=shortened(shown.partition("\n")[0].strip(), MAX_TITLE) if lines else "The output is now empty",
            text=self.hide(whole) if len(whole) <= MAX_TEXT else shortened(shown, MAX_TEXT),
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
        options, follower = self.options, self._follower
        if not (follower and follower.is_alive):
            self.check_setup(options)
            self._follower = Follower(self.name, options.command, options.cwd, self._take, self._note_exit)
        elif (uptime := follower.uptime) is None:
            self.check_setup(options)
            raise SourceError(self._last_exit or "the program has ended")
        elif uptime < STEADY:
            self.warn(self._last_exit)

    def _take(self, lines: list[str]) -> None:
        found = self._events(filter(None, map(clean, lines)))
        if events := [replace(event, version=event.version or uuid.uuid4().hex) for event in found]:
            self.emit(*events)

    def _note_exit(self, ending: process.Finished | Exception) -> None:
        self._last_exit = self._fate(ending) if isinstance(ending, process.Finished) else str(ending)
        self.warn(self._last_exit)


def _lines(output: str) -> list[str]:
    cleaned = (clean(line[0]) for line in _LINE.finditer(output))
    lines = list(islice(filter(None, cleaned), MAX_LINES + 1))
    if len(lines) > MAX_LINES:
        raise SourceError(_TOO_MUCH)
    return lines
