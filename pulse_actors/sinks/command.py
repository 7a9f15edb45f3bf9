"""`type = "command"`: runs an agent's CLI for each wake, without a shell."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field, StringConstraints, ValidationInfo, field_validator

from pulse_actors.errors import RetryLater
from pulse_actors.messages import Outcome, ScopedQuestion
from pulse_actors.options import Count, Folder, Period, absolute
from pulse_actors.sinks import transcripts
from pulse_actors.sinks.base import SinkActor
from pulse_actors.sinks.findings import Finding, Surroundings
from pulse_actors.transport import process

MAX_OUTPUT = 4 * 2**20
RECHECK = 10
"""Seconds until the next try at a program that didn't start. That costs nothing, so it counts as no attempt."""

_VariableName = Annotated[str, StringConstraints(pattern=r"^[^=\x00]+$")]
_VariableValue = Annotated[str, StringConstraints(pattern=r"^[^\x00]*$")]


class RunFailed(process.ProcessError):
    """The program ran and failed. It may have spent money all the same."""

    def __init__(self, message: str, cost_usd: float | None) -> None:
        super().__init__(message)
        self.cost_usd = cost_usd


class CommandSink(SinkActor):
    class Options(SinkActor.Options):
        cwd: Folder | None = None
        command: process.Command
        env: dict[_VariableName, _VariableValue] | None = Field(None, repr=False)
        """Variables for the program. Those that the config uses as secrets reach it only if they are named here."""
        input: Literal["json", "text"] = "json"
        timeout: Period = 600
        max_attempts: Count | None = 5

        @field_validator("command")
        @classmethod
        def _with_full_paths(cls, command: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
            """The program runs elsewhere, so what is named relative to pulse.toml gets its full path."""
            if info.data.get("cwd"):
                return command
            base, (program, *arguments) = (info.context or {}).get("base", ""), command
            return (program, *(absolute(word, base) if _is_path(word, base) else word for word in arguments))

    options: Options

    @classmethod
    def review_options(cls, options: Options, surroundings: Surroundings) -> Iterator[Finding]:
        findings = (
            _obstacle(options),
            _open_to_skills(options, surroundings.watched),
            _open_to_settings(options, surroundings.watched),
            _unnamed_secrets(options, surroundings.secret_names),
        )
        return filter(None, findings)

    @classmethod
    def check_setup(cls, options: Options) -> str:
        return f"it runs {shutil.which(options.command[0])}"

    def open(self) -> None:
        self._wait_for_program()

    def deliver(self, question: ScopedQuestion) -> Outcome | None:
        options = self.options
        self._wait_for_program()
        environment = self.sink_spec.plugin.secrets.environment_without() | (options.env or {})
        stdin = question.to_json() + "\n" if options.input == "json" else question.prompt
        with self._workplace() as cwd:
            try:
                finished = process.run(
                    options.command,
                    stdin=stdin.encode(),
                    timeout=options.timeout,
                    cwd=cwd,
                    env=environment | {"PWD": cwd},
                    max_bytes=MAX_OUTPUT,
                    abort=self.stopping,
                )
            except process.ProcessError as error:
                hint = "; if it is a script, check its #! line" if str(error).endswith(("error", "directory")) else ""
                raise RetryLater(RECHECK, f"{error}{hint}") from None
        return self._outcome(finished, question, cwd)

    def _wait_for_program(self) -> None:
        if problem := _obstacle(self.options):
            raise RetryLater(RECHECK, str(problem))

    def _outcome(self, finished: process.Finished, question: ScopedQuestion, cwd: str) -> Outcome | None:
        run = transcripts.read(finished.stdout)
        if not finished.ok or run.error is not None:
            words = run.error or finished.stderr.strip() or run.answer
            raise RunFailed(self._failure(finished, words), run.cost_usd)
        if self.options.turn and not run.states_outcome():
            return None  # the program only sets the agent going, and the outcome is yet to come
        outcome = run.outcome()
        # An output schema makes a model fill in `mattered` even where the question didn't ask for it.
        if outcome.acted and not outcome.mattered and question.kind != "roundup":
            outcome = replace(outcome, mattered=None)
        wrote = [*dict.fromkeys(self._located(str(place), cwd) for place in outcome.wrote)]
        return replace(outcome, wrote=wrote)

    def _located(self, place: str, cwd: str) -> str:
        """A relative path starts at `cwd`. What is no path, such as a memory key or a URL, stays as it is."""
        path = absolute(place, cwd)
        is_path = "://" not in place and (os.path.lexists(path) or _holder(path, self.sink_spec.watched()))
        return path if is_path else place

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


def _obstacle(options: CommandSink.Options) -> Finding | None:
    obstacle = process.obstacle(options.command, options.cwd)
    return Finding("problem", *obstacle) if obstacle else None


def _open_to_skills(options: CommandSink.Options, watched: Collection[str]) -> Finding | None:
    program, *arguments = options.command
    opens_folders = os.path.basename(program) == "claude" and any(word.startswith("--add-dir") for word in arguments)
    if not (watched and opens_folders) or {"--safe-mode", "--restricted"} <= set(arguments):
        return None
    risk = "a dropped file can give Claude Code skills, or have it attach other files"
    fix = 'add "--safe-mode", "--restricted" to its command, as `pulse-actors init --host claude-code` does'
    return Finding("warning", risk, fix)


def _open_to_settings(options: CommandSink.Options, watched: Collection[str]) -> Finding | None:
    if not (options.cwd and (root := _holder(options.cwd, watched))):
        return None
    risk = f"its cwd is inside the watched folder {root}, where a dropped file can set the agent's hooks and settings"
    return Finding("warning", risk, "remove cwd, or choose a folder that isn't watched")


def _unnamed_secrets(options: CommandSink.Options, secret_names: Collection[str]) -> Finding | None:
    """A table with `env`, even an empty one, shows that its author has chosen what the agent gets."""
    if options.env is not None or not secret_names:
        return None
    detail = f"its program is not given the config's secrets ({', '.join(sorted(secret_names))})"
    fix = 'pass on those that it needs with env = { NAME = "${NAME}" }, or write env = {} if it needs none'
    return Finding("warning", detail, fix)


def _holder(folder: str, watched: Collection[str]) -> str | None:
    real = os.path.join(os.path.realpath(folder), "")
    return next((root for root in sorted(watched) if real.startswith(os.path.join(os.path.realpath(root), ""))), None)


def _is_path(word: str, base: str) -> bool:
    """`agent.py` and `./inbox` are, if they exist. A plain word such as `run` never is."""
    return (
        (os.sep in word or "." in word.strip(".")) and not os.path.isabs(word) and os.path.exists(absolute(word, base))
    )
