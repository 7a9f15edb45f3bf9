"""The tools on the official SDK, over standard input and output."""

import asyncio
import importlib.metadata
import json

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from pulse_actors.client import PulseClient
from pulse_actors.errors import InputError, PulseError
from pulse_actors.mcp import tools
from pulse_actors.options import parse
from pulse_actors.text import printable_lines, suggestion

INSTRUCTIONS = (
    "Pulse watches files, memory, pages and the time, and has a question for you when something deserves attention. "
    "Get it with claim_wake or wait_for_wake, deal with it, and then always call record_outcome."
)


async def serve(client: PulseClient) -> None:
    """Until the other side closes standard input."""
    listed = [types.Tool(**tool) for tool in (*client.tools(), *tools.definitions())]
    names = {tool.name for tool in listed}

    async def list_tools(_context: object, _params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=listed)

    async def call_tool(_context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        name, arguments = params.name, params.arguments or {}
        try:
            if name not in names:
                raise InputError(f"unknown tool {name!r}{suggestion(name, names)}")
            if name in tools.TOOLS:
                answer = await parse(tools.TOOLS[name], arguments, where=f"{name}: ").answer(client)
            else:
                answer = await asyncio.to_thread(client.call_tool, name, arguments)
        except (PulseError, OSError) as error:
            return types.CallToolResult(content=[types.TextContent(text=printable_lines(str(error)))], is_error=True)
        return types.CallToolResult(content=[types.TextContent(text=_as_text(answer))])

    server = Server(
        "pulse-actors",
        version=importlib.metadata.version("pulse-actors"),
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def _as_text(answer: tools.Json) -> str:
    """JSON in which a model can read any script, and in which nothing is invisible."""
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in json.dumps(answer, ensure_ascii=False))
