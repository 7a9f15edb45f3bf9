"""`init`, `schema`, `skill` and `check`."""

import contextlib
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from pulse_actors import plan
from pulse_actors.cli import recipes
from pulse_actors.cli.common import advice_on_file, config_option, json_option, say, say_json, warn
from pulse_actors.cli.openclaw import owners_chat
from pulse_actors.client import PulseClient
from pulse_actors.errors import ConfigError, StoreError
from pulse_actors.fingerprints import Fingerprint
from pulse_actors.plan import Wiring
from pulse_actors.plan.schema import json_schema
from pulse_actors.sinks.findings import Surroundings
from pulse_actors.text import printable


@click.command()
@click.option("--host", type=click.Choice(recipes.HOSTS, case_sensitive=False), help="Write the recipe for this host.")
@config_option
def init(host: str | None, config: Path) -> None:
    """Write a commented starter pulse.toml, or a recipe that connects an agent host."""
    chat = owners_chat() if host == "openclaw" else None
    written = recipes.write(host, config, chat)
    say(f"Wrote {', '.join(map(str, written))}.")
    if chat:
        say(f"Replies will go to OpenClaw's owner, {chat.to} on {chat.channel}.")
    elif host == "openclaw":
        warn(f"OpenClaw named no owner; set channel and to in {config}, or each wake costs a second model call")
    option = "" if config == Path("pulse.toml") else f" -c {shlex.quote(str(config))}"
    start = f"Start with `pulse-actors run{option}`, then drop a PDF into {config.parent / 'inbox'}."
    say(f"\n{recipes.steps(host, config)}" if host else start)


@click.command()
def schema() -> None:
    """Print the JSON Schema of pulse.toml, with every installed type of sink and source."""
    say_json(json_schema())


@click.command()
def skill() -> None:
    """Print a SKILL.md that teaches an agent to write pulse.toml."""
    click.echo(recipes.skill(), nl=False)


@click.command()
@config_option
@json_option
@click.option("--graph", is_flag=True, help="Print the topology as a Mermaid flowchart.")
def check(config: Path, as_json: bool, graph: bool) -> None:
    """Report every problem in the config, or show its topology."""
    try:
        wiring = plan.verify(config)
        if wiring.plan.state_dir_is_default and (wiring.plan.state_dir / "state.db").exists():
            with contextlib.suppress(StoreError), PulseClient(wiring.plan) as client:  # damage is for `doctor` to find
                client.is_running()  # which refuses a folder that is another config's
    except ConfigError as error:
        if not as_json:
            raise
        say_json({"ok": False, "problems": error.problems})
        sys.exit(2)
    outline = _outline(wiring)
    missing = (root for root in sorted(wiring.plan.roots) if not Path(root).is_dir())
    warnings = [*wiring.warnings()]
    warnings += [
        f"{root} is not a folder; {advice_on_file(root) or 'it will be watched once it is'}" for root in missing
    ]
    for name, sink in wiring.sinks.items():
        findings = sink.actor.review_options(sink.options, Surroundings(wiring.plan.roots, sink.secrets.withheld))
        warnings += [sink.secrets.hide(f"sinks.{name}: {finding}") for finding in findings]
    if as_json:
        say_json({"ok": True, "problems": [], "warnings": warnings, **outline})
        return
    for warning in warnings:
        warn(warning)
    for line in _mermaid(outline) if graph else _tree(config, outline):
        say(line)


def _outline(wiring: Wiring) -> dict[str, Any]:
    """Names and types only: a sink's options may hold secrets."""
    loaded = wiring.plan

    def route(sinks: tuple[str, ...] | None) -> list[str]:
        return list(wiring.sinks if sinks is None else sinks)

    source_types = {name: table["type"] for name, table in loaded.sources.items()}
    source_types |= {name: prior.source for name, prior in loaded.source_priors.items()}
    return {
        "state_dir": str(loaded.state_dir),
        "clusters": [
            {
                "name": cluster.name,
                "sinks": list(dict.fromkeys(sink for m in cluster.modules for sink in route(cluster.sinks_of(m)))),
                "modules": [
                    {
                        "module_id": m.module_id,
                        "threshold": cluster.threshold_of(m),
                        "watches": list(_watches(m)),
                        "sinks": route(cluster.sinks_of(m)),
                    }
                    for m in cluster.modules
                ],
            }
            for cluster in loaded.clusters
        ],
        "pulses": [{"id": pulse.id, "type": pulse.type, "sinks": route(pulse.sinks)} for pulse in loaded.pulses],
        "sinks": {name: loaded.sinks.get(name, {}).get("type", name) for name in wiring.sinks},
        "sources": source_types,
    }


def _watches(module: Fingerprint) -> Iterator[str]:
    priors = module.signal_priors
    yield from (f"files in {folder}" for folder in module.folders)
    yield from (f"memory in {space}" for space in (priors.memory.watch_namespaces if priors.memory else ()))
    yield from (f"the page {endpoint.url}" for endpoint in module.endpoints)
    yield from (f"the source {source}" for source in module.custom_sources)
    yield from ["time"] if priors.time else []


def _tree(config: Path, outline: dict[str, Any]) -> Iterator[str]:
    yield f"{config} is valid. State is kept in {outline['state_dir']}."
    for cluster in outline["clusters"]:
        yield f"cluster {cluster['name']} -> {', '.join(cluster['sinks']) or 'no sink'}"
        for module in cluster["modules"]:
            own = "" if module["sinks"] == cluster["sinks"] else f" -> {', '.join(module['sinks']) or 'no sink'}"
            yield f"  module {module['module_id']} (threshold {module['threshold']:g}){own}"
            yield from (f"    {watched}" for watched in module["watches"])
    yield from (f"pulse {pulse['id']} ({pulse['type']})" for pulse in outline["pulses"])
    for kind in ("source", "sink"):
        yield from (f"{kind} {name} ({type_})" for name, type_ in outline[f"{kind}s"].items())


def _mermaid(outline: dict[str, Any]) -> Iterator[str]:
    edges = []
    for cluster in outline["clusters"]:
        name = f"cluster {cluster['name']}: {', '.join(module['module_id'] for module in cluster['modules'])}"
        edges += [(watched, "retina") for module in cluster["modules"] for watched in module["watches"]]
        edges += [("retina", name), (name, "prefrontal")]
    edges += [(f"pulse {pulse['id']}", "prefrontal") for pulse in outline["pulses"]]
    edges += [("prefrontal", f"sink {name} ({type_})") for name, type_ in outline["sinks"].items()]
    nodes = {label: f"n{number}" for number, label in enumerate(dict.fromkeys(end for edge in edges for end in edge))}
    yield "flowchart LR"
    for label, node in nodes.items():
        escaped = "".join(f"#{ord(c)};" if c in '"#<>&`' else c for c in printable(label))
        yield f'  {node}["{escaped}"]'
    yield from (f"  {nodes[start]} --> {nodes[end]}" for start, end in dict.fromkeys(edges))
