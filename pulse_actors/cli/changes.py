"""`changes`."""

from pathlib import Path
from typing import Any

import click

from pulse_actors.cli.common import config_option, connect, json_option, say, say_json, say_table, when
from pulse_actors.store.audit import FATES
from pulse_actors.text import count, printable, span

_Json = dict[str, Any]
_LEFT_OUT = {"own_write": "own write", "moved": "only moved", "gone": "gone", "failed": "set aside"}


@click.command()
@click.option("--since", default="1d", metavar="DURATION", help="How far back to go. Default: 1d.")
@click.option("--module", metavar="NAME", help="Only this module's.")
@click.option("--fate", metavar="FATE", help=f"Only these: {', '.join(FATES)}.")
@config_option
@json_option
def changes(since: str, module: str | None, fate: str | None, config: Path, as_json: bool) -> None:
    """List every change, with its score and what became of it."""
    found = connect(config).list_changes(since, module=module, fate=fate)
    if as_json:
        say_json(found)
    elif not found:
        say(f"No {'such ' * bool(module or fate)}change in the last {printable(since)}.")
    else:
        say_table([("seen", "module", "score", "fate", "from", "title"), *map(_row, reversed(found))])
        say(f"\n{count(len(found), 'change')}. `pulse-actors why WORDS` explains one.")


def _row(change: _Json) -> tuple[str, ...]:
    score = "" if change["score"] is None else f"{change['score']:.2f}"
    modules = ", ".join(change["modules"]) or change["cluster"]
    title = change["title"] or change["location"]
    sender = printable(change["sender"] or "", 40)
    return when(change["seen_at"])[5:16], modules, score, _fate(change), sender, printable(title, 120)


def _fate(change: _Json) -> str:
    fate: str = change["fate"].replace("_", " ")
    if change["fate"] == "left_out":
        fate = _LEFT_OUT.get(change["state"], fate)
    elif change["fate"] == "roundup" and change["reached"] is not None:
        fate += f" after {span(change['reached'])}"
    elif change["fate"] == "roundup" and not change["wake_id"]:
        fate = f"roundup by {when(change['due'])[5:16]}" if change["due"] else "next roundup"
    elif change["fate"] == "due" and change["due"]:
        fate += f" {when(change['due'])[5:16]}"
    return fate + {True: ", useful", False: "", None: ""}[change["useful"]]
