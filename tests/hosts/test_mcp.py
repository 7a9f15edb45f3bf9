import asyncio
import contextlib
import json
import os
import subprocess

import pytest
from mcp import Client, MCPError, StdioServerParameters

from pulse_actors import PulseClient
from pulse_actors.extras import install_command
from pulse_actors.mcp.server import server_for
from tests.hosts.kit import table, use_sink, without
from tests.support import PROGRAM, QUICK


@contextlib.asynccontextmanager
async def session(home):
    """A client of the server, in this process."""
    with PulseClient.from_toml(home.config) as pulse:
        async with Client(server_for(pulse)) as client:
            yield client


def stdio_session(home, **options):
    arguments = [*PROGRAM[1:], "mcp", "-c", str(home.config)]
    return Client(StdioServerParameters(command=PROGRAM[0], args=arguments), **options)


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result
    answer = json.loads(result.content[0].text)
    assert result.structured_content == answer or "\\u" in result.content[0].text
    return answer


@pytest.mark.slow
def test_an_agents_day(home, daemon):
    use_sink(home, type="queue")
    daemon()

    async def day():
        async with stdio_session(home) as client:
            waiting = asyncio.create_task(call(client, "wait_for_wake", timeout=120))
            assert await call(client, "list_pulses") == {"pulses": []}
            assert not waiting.done()
            file = home.drop(os.fsdecode("Übung\u202e".encode() + b"\xff.pdf"))
            wake = (await waiting)["wake"]
            assert wake["changes"][0]["location"] == str(file)
            assert await call(client, "get_wake", wake_id=wake["id"]) == {"wake": wake}
            assert "has no outcome yet" in (await call(client, "claim_wake"))["note"]
            await call(client, "record_outcome", wake_id=wake["id"], acted=None, reply="Filed.")

            await call(client, "memory_written", namespace="/mem/homework/", key="due_date", value={"day": 9})
            wake = (await call(client, "wait_for_wake"))["wake"]
            why = await call(client, "why", location="/mem/homework/due_date")
            assert why["verdicts"][0]["wake_id"] == wake["id"]
            await call(client, "record_outcome", wake_id=wake["id"], acted=False, cost_usd=0.25)
            missed = await call(client, "report_missed", location=str(home.inbox / "a.odt"))
            assert missed["clusters"] == ["academic"]
            assert "score" in missed["effect"]
            assert f"no change has been seen at {home.inbox}/a.odt" in missed["note"]

    asyncio.run(day())
    assert [(wake["acted"], wake["reply"]) for wake in home.json("wakes")] == [(False, None), (None, "Filed.")]
    assert home.json("status")["spending"]["turn_usd"] == 0.25


@pytest.mark.slow
def test_the_pulse_tools_and_bad_calls_need_neither_daemon_nor_secrets(home, bench, server):
    expected = bench(start=False).registry.tools()
    use_sink(home, type="webhook", url=server.url(), secret="${NOT_SET}")
    faults = [
        ("claim_wake", {}, "there is no queue"),
        ("wait_for_wake", {"timeout": -1}, "timeout: should be greater"),
        ("record_outcome", {"wake_id": "x", "acted": True}, "there is no wake 'x'"),
        ("record_outcome", {"id": "x"}, "wake_id: is required"),
        ("set_pulse", {"id": "x"}, "type: is required"),
    ]

    async def use():
        async with stdio_session(home, mode="legacy") as client:
            listed = (await client.list_tools()).tools
            assert [tool.model_dump(include={"name", "description", "input_schema"}) for tool in listed[:6]] == expected
            assert all(tool.description and tool.input_schema["type"] == "object" for tool in listed[6:])
            for tool, arguments, message in faults:
                result = await client.call_tool(tool, arguments)
                assert result.is_error
                assert message in result.content[0].text
            with pytest.raises(MCPError, match="did you mean 'claim_wake'") as unknown:
                await client.call_tool("claim_wakes", {})
            assert unknown.value.code == -32602
            hints = {tool.name: tool.annotations for tool in listed}
            read_only = {name for name in hints if hints[name].read_only_hint}
            assert read_only == {"get_wake", "why", "list_pulses", "list_cron_jobs"}
            assert (hints["remove_pulse"].destructive_hint, hints["record_outcome"].destructive_hint) == (True, False)
            assert (await call(client, "record_outcome", wake_id="test-1234", acted=True))["recorded"] is False
            pulse = await call(client, "set_pulse", id="s", type="script", instruction="true", interval=60)
            assert pulse["awaiting_approval"]

    asyncio.run(use())


def test_one_of_two_clients_gets_a_wake_and_neither_silence_nor_a_cancelled_wait_loses_it(home, daemon):
    use_sink(home, type="queue")
    daemon()

    async def compete():
        async with session(home) as one, session(home) as other:
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(call(one, "wait_for_wake", timeout=120), 0.3)
            waits = [asyncio.create_task(call(client, "wait_for_wake", timeout=60)) for client in (one, other)]
            home.drop("1.pdf")
            (won,), (lost,) = await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
            use_sink(home, type="queue", turn=0.5)
            await call(one, "record_outcome", wake_id=won.result()["wake"]["id"], acted=None)
            home.drop("2.pdf")
            unanswered = (await lost)["wake"]
            assert "2.pdf" in unanswered["question"]
            assert (await call(other, "wait_for_wake"))["wake"] == unanswered

    asyncio.run(compete())


def test_it_ends_with_its_input_even_during_a_wait(home):
    use_sink(home, type="queue")
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "wait_for_wake", "arguments": {"timeout": 3600}}},
    ]
    lines = "".join(json.dumps({"jsonrpc": "2.0"} | message) + "\n" for message in messages)
    assert "pulse-actors" in home.run("mcp", input=lines, timeout=60).stdout


def test_an_emitted_event_wakes_the_module_that_lists_its_source_once_a_pause_is_over(home, daemon):
    home.configure(QUICK + '[[modules]]\nmodule_id = "desk"\nsources = ["tickets"]\n' + table(type="queue"))
    daemon()
    event = {"source": "tickets", "location": "ticket/42", "title": "Jam", "version": "1", "features": {"floor": 2}}

    async def emit():
        async with session(home) as client:
            assert await call(client, "pause") == {"paused": True, "until": None}
            assert "did you mean 'tickets'" in (await call(client, "emit", source="ticket", location="1"))["note"]
            assert await call(client, "emit", **event) == {"recorded": True}
            assert "held back" in (await call(client, "wait_for_wake", timeout=2))["note"]
            assert await call(client, "pause", duration="1s") == {"paused": True, "until": None}
            home.run("resume")
            assert (await call(client, "pause", duration="1s"))["until"]
            return await call(client, "wait_for_wake")

    (change,) = asyncio.run(emit())["wake"]["changes"]
    assert change.items() >= event.items()


def test_get_wake_gives_no_text_that_the_queue_withholds(home, daemon):
    home.configure(QUICK + '[[modules]]\nmodule_id = "desk"\nsources = ["tickets"]\n' + table(type="queue", excerpt=0))
    daemon()

    async def get():
        async with session(home) as client:
            await call(client, "emit", source="tickets", location="ticket/42", text="the private words")
            return await call(client, "get_wake", wake_id=(await call(client, "wait_for_wake"))["wake"]["id"])

    wake = json.dumps(asyncio.run(get()))
    assert "ticket/42" in wake
    assert "the private words" not in wake


def test_a_structured_result_spells_out_what_is_invisible(home, daemon):
    use_sink(home, type="queue")
    daemon()
    home.drop(os.fsdecode("Übung\u202e".encode() + b"\xff.pdf"))

    async def claim():
        async with session(home) as client:
            return (await client.call_tool("wait_for_wake", {})).structured_content

    assert asyncio.run(claim())["wake"]["changes"][0]["location"] == rf"{home.inbox}/Übung\u202e\udcff.pdf"


def test_without_the_extra(home):
    def run(*arguments):
        return subprocess.run([*without("mcp"), *arguments], cwd=home.path, capture_output=True, text=True, check=False)

    assert "MCP client" in run("--help").stdout
    done = run("mcp")
    assert (done.returncode, done.stderr) == (2, f"error: this command needs the mcp extra: {install_command('mcp')}\n")
