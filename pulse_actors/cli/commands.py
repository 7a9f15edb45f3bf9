"""The list of commands, and how their errors end the program."""

import gc
import importlib
import sys
from typing import Any

import click

from pulse_actors.errors import InputError, PulseError
from pulse_actors.text import printable_lines, suggestion

COMMANDS = {
    "run": "daemon",
    "init": "setup",
    "check": "setup",
    "schema": "setup",
    "preview": "preview",
    "skill": "setup",
    "status": "status",
    "wakes": "reports",
    "changes": "changes",
    "why": "reports",
    "pause": "pausing",
    "resume": "pausing",
    "next": "queue",
    "retry": "labels",
    "discard": "labels",
    "feedback": "labels",
    "outcome": "labels",
    "missed": "labels",
    "model": "labels",
    "memory": "labels",
    "emit": "events",
    "backup": "backup",
    "export": "traces",
    "replay": "traces",
    "pulses": "pulses",
    "sinks": "operating",
    "notify": "notify",
    "doctor": "operating",
    "service": "operating",
    "mcp": "mcp",
    "web": "web",
}
"""Each with the module that defines it under that name. A module is imported only when it is needed."""


class Program(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            if ctx.resilient_parsing:  # the shell is asking for completions
                return None
            ctx.fail(f"unknown command {cmd_name!r}{suggestion(cmd_name, COMMANDS)}")
        gc.disable()  # imports make no garbage, and what they do make needn't ever be searched for any
        command: click.Command = getattr(importlib.import_module(f"pulse_actors.cli.{COMMANDS[cmd_name]}"), cmd_name)
        gc.freeze()
        gc.enable()
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        bare = not args or (args[0].startswith("-") and args[0] not in ("-h", "--help", "--version"))
        if bare and args[:1] in (["-c"], ["--config"]) and args[2:] and args[2] in COMMANDS:
            ctx.fail(f"{args[0]} goes after the command, as in `pulse-actors {args[2]} ... {args[0]} FILE`")
        completing = ctx.resilient_parsing and not args  # the shell is asking which commands there are
        return super().parse_args(ctx, ["run", *args] if bare and not completing else args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (PulseError, OSError) as error:
            for line in printable_lines(str(error), 100_000).split("\n"):
                click.echo(f"error: {line}", err=True)
            sys.exit(2 if isinstance(error, InputError) else 1)
        except MemoryError:
            pass  # What was allocated is freed once the exception has gone.
        sys.exit("error: there is not enough memory")


@click.group(cls=Program, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="pulse-actors")
def program() -> None:
    """Wake an LLM agent with one specific question, only when something deserves it.

    With no command, it runs ./pulse.toml.
    """
