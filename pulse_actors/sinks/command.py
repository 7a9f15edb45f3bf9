"""`type = "command"`: runs an agent's CLI for each wake, without a shell."""

import contextlib
import logging
import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field, ValidationInfo, field_validator

from pulse_actors.errors import RetryLater, StoreError
from pulse_actors.messages import Outcome, ScopedQuestion
from pulse_actors.messages.prompt import as_prompt
from pulse_actors.options import Count, Folder, Many, Period, absolute
from pulse_actors.sinks import transcripts
from pulse_actors.sinks.base import SinkActor
from pulse_actors.transport import process

log = logging.getLogger(__name__)

MAX_OUTPUT = 4 * 2**20
RECHECK = 10
"""Seconds until the next try at a program that didn't start. That costs nothing, so it counts as no attempt."""


class RunFailed(process.ProcessError):
    """The program ran and failed. It may have spent money all the same."""

    def __init__(self, message: str, cost_usd: float | None) -> None:
        super().__init__(message)
        self.cost_usd = cost_usd


class CommandSink(SinkActor):
    class Options(SinkActor.Options):
        cwd: Folder | None = None
        command: Annotated[Many[str], Field(repr=False)]
        input: Literal["json", "text"] = "json"
        timeout: Period = 600
        max_attempts: Count | None = 5

        @field_validator("command")
        @classmethod
        def _located(cls, command: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
            """The program runs elsewhere, so what is named relative to pulse.toml gets its full path."""
            if not command or not command[0].strip() or any("\0" in word for word in command):
                raise ValueError('should be a program and its arguments, such as ["claude", "-p"]')
            base, (program, *arguments) = (info.context or {}).get("base", ""), command
            if not info.data.get("cwd"):
                arguments = [absolute(word, base) if _is_path(word, base) else word for word in arguments]
            return (absolute(program, base) if os.sep in program else program, *arguments)

    options: Options

    def open(self) -> None:
        blocked = None if self.sink_spec.trial else obstacle(self.options)  # a trial is about to say so
        for trouble in filter(None, (blocked, exposure(self.options, self.sink_spec.watched()))):
            log.warning("sink %s: %s", self.name, self.sink_spec.plugin.secrets.hide("; ".join(trouble)))
        if not self.sink_spec.trial and (orphan := self.sink_spec.store.marks.get("agent", self.name)):
            process.end_orphan(*orphan)

    def deliver(self, question: ScopedQuestion) -> Outcome | None:
        options = self.options
        if trouble := obstacle(options):
            raise RetryLater(RECHECK, "; ".join(trouble))
        stdin = question.to_json() + "\n" if options.input == "json" else as_prompt(question)
        with self._workplace() as cwd, self._on_record() as started:
            try:
                finished = process.run(
                    options.command,
                    stdin=stdin.encode(),
                    timeout=options.timeout,
                    cwd=cwd,
                    env=os.environ | {"PWD": cwd},
                    max_bytes=MAX_OUTPUT,
                    abort=self.stopping,
                    started=started,
                )
            except process.ProcessError as error:
                hint = "; if it is a script, check its #! line" if str(error).endswith(("error", "directory")) else ""
                raise RetryLater(RECHECK, f"{error}{hint}") from None
        return self._outcome(finished, cwd)

    def _outcome(self, finished: process.Finished, cwd: str) -> Outcome | None:
        run = transcripts.read(finished.stdout)
        if not finished.ok or run.error is not None:
            words = run.error or finished.stderr.strip() or run.answer
            raise RunFailed(self._failure(finished, words), run.cost_usd)
        if self.options.turn and not run.states_outcome():
            return None  # the program only sets the agent going, and the outcome is yet to come
        outcome = run.outcome()
        return replace(outcome, wrote=[*dict.fromkeys(self._located(str(place), cwd) for place in outcome.wrote)])

    def _located(self, place: str, cwd: str) -> str:
        """A relative path starts at `cwd`. What is no path, such as a memory key or a URL, stays as it is."""
        path = absolute(place, cwd)
        is_path = "://" not in place and (os.path.lexists(path) or _holder(path, self.sink_spec.watched()))
        return path if is_path else place

    @contextlib.contextmanager
    def _on_record(self) -> Iterator[Callable[[int], None] | None]:
        """A program outlives a daemon that is killed. The next one ends it, so that two never work on one wake."""
        marks = self.sink_spec.store.marks
        if self.sink_spec.trial:
            yield None
            return
        yield lambda pid: marks.put("agent", self.name, (pid, process.start_time(pid)))
        with contextlib.suppress(StoreError):  # the agent has run, and must not run again for this
            marks.drop("agent", self.name)

    def _failure(self, finished: process.Finished, words: str) -> str:
        fate = "reported an error" if finished.ok else finished.summary
        if finished.cut_short == "timed out":
            fate += f" after {self.options.timeout:g} s"
        words = " ".join(self.sink_spec.plugin.secrets.hide(words).split())  # masked before a cut can halve it
        last = words if len(words) <= 300 else f"…{words[-300:]}"
        return f"{os.path.basename(self.options.command[0])} {fate}: {last}".removesuffix(": ")

    @contextlib.contextmanager
    def _workplace(self) -> Iterator[str]:
        """By default outside every watched folder, since an agent obeys the settings files that it finds there."""
        if self.options.cwd:
            yield self.options.cwd
            return
        watched, lasting = self.sink_spec.watched(), self.sink_spec.state_dir / "work"
        if not _holder(str(lasting), watched):
            lasting.mkdir(mode=0o700, exist_ok=True)
            yield str(lasting)
            return
        parent = next((p for p in (tempfile.gettempdir(), "/var/tmp", "/tmp") if not _holder(p, watched)), None)
        if not parent:
            raise RetryLater(RECHECK, "the state folder and the temporary folders are all watched; set the sink's cwd")
        folder = tempfile.mkdtemp(prefix="pulse-work-", dir=parent)
        try:
            yield folder
        finally:
            with contextlib.suppress(OSError):  # whatever the agent left in it stays
                os.rmdir(folder)


def obstacle(options: CommandSink.Options) -> tuple[str, str] | None:
    """What keeps the program from starting, and its fix."""
    program = options.command[0]
    if options.cwd and not os.path.isdir(options.cwd):
        return f"its cwd, {options.cwd}, is not a folder", "create it"
    if shutil.which(program):
        return None
    if os.sep in program and os.path.isfile(program):
        return f"{program} is not executable", "run chmod +x on it"
    missing = f"there is no program {program}" if os.sep in program else f"{program} is not on the PATH"
    if " " in os.path.basename(program):
        return missing, 'there is no shell, so give each argument an item of its own, as in ["claude", "-p"]'
    if os.sep in program:
        return missing, "correct the path, which starts at the folder of pulse.toml"
    return missing, f"install it, give its full path, or write ./{program} for a file beside pulse.toml"


def exposure(options: CommandSink.Options, watched: Collection[str]) -> tuple[str, str] | None:
    """A way in which a file that is dropped into a watched folder could instruct the agent, and its fix."""
    program, *arguments = options.command
    opens_folders = os.path.basename(program) == "claude" and any(word.startswith("--add-dir") for word in arguments)
    if watched and opens_folders and not {"--safe-mode", "--restricted"} <= set(arguments):
        risk = "a dropped file can give Claude Code skills, or have it attach other files"
        return risk, 'add "--safe-mode", "--restricted" to its command, as `pulse-actors init --host claude-code` does'
    if not (options.cwd and (root := _holder(options.cwd, watched))):
        return None
    risk = f"its cwd is inside the watched folder {root}, where a dropped file can set the agent's hooks and settings"
    return risk, "remove cwd, or choose a folder that isn't watched"


def _holder(folder: str, watched: Collection[str]) -> str | None:
    real = os.path.join(os.path.realpath(folder), "")
    return next((root for root in sorted(watched) if real.startswith(os.path.join(os.path.realpath(root), ""))), None)


def _is_path(word: str, base: str) -> bool:
    """`agent.py` and `./inbox` are, if they exist. A plain word such as `run` never is."""
    return (
        (os.sep in word or "." in word.strip(".")) and not os.path.isabs(word) and os.path.exists(absolute(word, base))
    )
