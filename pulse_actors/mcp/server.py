"""The tools on the official SDK, over standard input and output."""

import asyncio
import importlib.metadata
import json
from typing import Any

from mcp import MCPError, types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from pulse_actors.autonomic.tools import describe_tools, parse_call
from pulse_actors.client import PulseClient
from pulse_actors.errors import PulseError
from pulse_actors.mcp import tools
from pulse_actors.text import printable, printable_lines, suggestion

INSTRUCTIONS = (
    "Pulse watches files, memory, pages and the time, and has a question for you when something deserves attention. "
    "Unless it was given to you, get it with claim_wake or wait_for_wake. Deal with it, and then always call "
    "record_outcome. For a roundup, give it the numbers of the lines that mattered."
)

_READ_ONLY = {"get_wake", "why", "list_pulses", "list_cron_jobs"}
_DESTRUCTIVE = {"set_pulse", "schedule_cron_job", "remove_pulse", "remove_cron_job"}
"""Setting a pulse replaces one that has the same id."""
_IDEMPOTENT = {"record_outcome", "memory_written", *_READ_ONLY, *_DESTRUCTIVE}
_OPEN_WORLD = {"set_pulse"}
"""A pulse can run a script or call a URL. Every other tool touches only Pulse's own state."""
_GIVING_WAKES = {"claim_wake", "wait_for_wake", "get_wake"}
_LARGEST_WAKE = 300_000
"""Characters. Unless it is told this, Claude Code shows its model only the first lines of a full roundup."""


async def serve(client: PulseClient) -> None:
    """Until the other side closes standard input."""
    server = server_for(client)
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def server_for(client: PulseClient) -> Server[Any]:
    listed = [_listed(tool) for tool in (*client.tools(), *describe_tools(tools.TOOLS))]
    names = {tool.name for tool in listed}

    async def list_tools(_context: object, _params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=listed)

    async def call_tool(_context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        name, arguments = params.name, params.arguments or {}
        if name not in names:
            raise MCPError(types.INVALID_PARAMS, printable(f"unknown tool {name!r}{suggestion(name, names)}"))
        try:
            if name in tools.TOOLS:
                answer = await parse_call(tools.TOOLS, name, arguments).answer(client)
            else:
                answer = await asyncio.to_thread(client.call_tool, name, arguments)
        except (PulseError, OSError) as error:
            return types.CallToolResult(content=[types.TextContent(text=printable_lines(str(error)))], is_error=True)
        text = types.TextContent(text=_as_text(answer))
        return types.CallToolResult(content=[text], structured_content=_escaped(answer))

    return Server(
        "pulse-actors",
        version=importlib.metadata.version("pulse-actors"),
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _listed(described: tools.Json) -> types.Tool:
    gives_wakes = described["name"] in _GIVING_WAKES
    meta = {"anthropic/maxResultSizeChars": _LARGEST_WAKE} if gives_wakes else None
    return types.Tool(**described, annotations=_annotations(described["name"]), _meta=meta)


def _annotations(name: str) -> types.ToolAnnotations:
    """The hints by which a client decides whether to ask its user before a call."""
    return types.ToolAnnotations(
        title=name.replace("_", " ").capitalize(),
        read_only_hint=name in _READ_ONLY,
        destructive_hint=name in _DESTRUCTIVE,
        idempotent_hint=name in _IDEMPOTENT,
        open_world_hint=name in _OPEN_WORLD,
    )


def _escaped(value: Any) -> Any:
    """`value` with invisible characters spelled out. The SDK can't send a file name that isn't UTF-8 otherwise."""
    if isinstance(value, str):
        return "\n".join(printable(line, 10 * len(line)) for line in value.split("\n"))
    if isinstance(value, dict):
        return {_escaped(key): _escaped(item) for key, item in value.items()}
    return [_escaped(item) for item in value] if isinstance(value, list | tuple) else value


def _as_text(answer: tools.Json) -> str:
    """JSON in which a model can read any script, and in which nothing is invisible."""
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in json.dumps(answer, ensure_ascii=False))
