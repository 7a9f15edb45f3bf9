"""A roundup through each kind of sink, and the lines that the agent names. real/ has the real hosts."""

import asyncio
import json

import pytest

from pulse_actors import Outcome, PulseClient, ScopedQuestion
from tests.hosts.kit import ROUNDUPS, emit_news, labels_of, script, table, useful_lines, wake_for
from tests.hosts.stand_ins import OpenClaw
from tests.hosts.test_mcp import call, session
from tests.support import HOMEWORK, QUICK


@pytest.fixture
def round_up(home, bench):
    """Call it with a sink's keys. Returns the bench, and a roundup of three lines that has gone to that sink."""

    def start(**keys):
        home.configure(QUICK + ROUNDUPS + table(**keys))
        running = bench()
        emit_news(running.registry, 3, running.settle)
        (wake,) = running.after(60)
        assert wake.kind == "roundup"
        return running, wake

    return start


@pytest.mark.parametrize("mattered", [[2], ["2"], 2])
def test_a_program_names_lines_by_the_numbers_in_its_prompt(home, round_up, mattered):
    body = "line = next(line for line in sys.stdin if line.startswith('2. '))"
    script(home.path / "wake.py", f"{body}\nprint(json.dumps({{'mattered': {mattered!r}, 'reply': line}}))")
    running, wake = round_up(type="command", command=["./wake.py"], input="text")
    assert wake.changes[1].title in running.registry.wake(wake.id)["reply"]
    assert useful_lines(running.registry, wake.id) == [2]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("", [None] * 3),
        ('{"acted": true}', [None] * 3),
        ('{"acted": true, "mattered": null}', [None] * 3),
        ('{"acted": true, "mattered": {"2": true}}', [None] * 3),
        ('{"acted": false}', [False] * 3),
        ('{"mattered": []}', [False] * 3),
    ],
)
def test_a_host_that_names_no_line_still_gets_its_roundup(round_up, server, answer, expected):
    running, wake = round_up(type="webhook", url=server.page("/", answer), prompt=True)
    (body,) = (json.loads(seen.body) for seen in server.seen)
    assert all(change.title in body["prompt"] for change in wake.changes)
    assert labels_of(running.registry, wake.id) == expected


def test_a_run_that_was_denied_a_tool_teaches_nothing(home, round_up):
    result = {"type": "result", "structured_output": {"mattered": [1]}, "permission_denials": [{"tool_name": "Read"}]}
    script(home.path / "wake.py", f"print(json.dumps({result}))")
    running, wake = round_up(type="command", command=["./wake.py"])
    assert labels_of(running.registry, wake.id) == [None] * 3


def test_an_empty_list_does_not_overrule_acted_on_an_ordinary_wake(home, bench):
    script(home.path / "wake.py", "print(json.dumps({'acted': True, 'mattered': []}))")
    home.configure(
        QUICK + HOMEWORK + "[clusters.academic]\nlearn = false\n" + table(type="command", command="./wake.py")
    )
    running = bench()
    assert useful_lines(running.registry, wake_for(running)["id"]) == [1]


def test_openclaws_silence_leaves_what_the_agent_has_named(home, round_up, server):
    gateway = OpenClaw(server, "t0ken")
    gateway.completion["replyDisposition"] = "silent"

    def name_a_line(_body):
        with PulseClient.from_toml(home.config) as client:
            client.record_outcome(server.seen[-1].headers["idempotency-key"], mattered=[3])

    gateway.during_run = name_a_line
    running, wake = round_up(type="openclaw", url=server.url(""), token="t0ken", silent_is_idle=True)
    assert useful_lines(running.registry, wake.id) == [3]


def test_a_handler_gets_the_lines_in_its_prompt(home, bench):
    home.configure(QUICK + ROUNDUPS)
    running, prompts = bench(), []
    running.registry.on_escalation(lambda decision: prompts.append(decision.prompt) or Outcome(mattered=[1, 3]))
    emit_news(running.registry, 3, running.settle)
    (wake,) = running.after(60)
    assert prompts == [wake.prompt]
    assert useful_lines(running.registry, wake.id) == [1, 3]


def test_an_mcp_client_gets_a_full_roundup_as_a_prompt(home, daemon):
    home.configure(QUICK + ROUNDUPS + table(type="queue"))
    daemon()

    async def answer(client):
        async with session(home) as tools:
            claimed = await call(tools, "wait_for_wake")
            wake = ScopedQuestion.from_json(json.dumps(claimed["wake"]))
            assert await call(tools, "get_wake", wake_id=wake.id) == claimed
            assert claimed["prompt"] == client.question(wake.id).prompt
            assert len(json.dumps(claimed)) < len(client.question(wake.id).to_json())
            mistaken = await tools.call_tool("record_outcome", {"wake_id": wake.id, "mattered": [101]})
            assert "101 is not in wake" in mistaken.content[0].text
            await call(tools, "record_outcome", wake_id=wake.id, mattered=[1, wake.changes[99].location])
            return wake.id

    with PulseClient.from_toml(home.config) as client:
        emit_news(client, 100)
        assert useful_lines(client, asyncio.run(answer(client))) == [1, 100]
