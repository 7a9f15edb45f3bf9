"""The examples under examples/hosts. The Redis one is run in test_redis.py, and real/ runs the real hosts."""

import asyncio
import re
import signal
import subprocess
import sys

import pytest

from pulse_actors import PulseClient
from tests.hosts.kit import recipe
from tests.hosts.stand_ins import Hermes, OpenClaw
from tests.hosts.test_mcp import call, session
from tests.support import until


@pytest.fixture
def client(home):
    with PulseClient.from_toml(home.config) as opened:
        yield opened


def labelled(client):
    return until(lambda: [wake for wake in client.wakes() if wake["acted"] is not None])


def test_openclaw(home, daemon, client, server, monkeypatch):
    monkeypatch.setenv("OPENCLAW_HOOKS_TOKEN", "t0ken")
    gateway = OpenClaw(server, "t0ken")
    gateway.completion["replyDisposition"] = "silent"
    recipe(home, "openclaw", ("http://127.0.0.1:18789", server.url("")))
    daemon()
    file = home.drop("invoice.pdf")
    assert labelled(client)[0]["acted"] is False
    assert gateway.runs[0]["message"].startswith(f"A new file appeared at {file}.")


def test_hermes(home, daemon, client, server, monkeypatch):
    recipe(home, "hermes", ("http://127.0.0.1:8644", server.url("")))
    route = dict(re.findall(r'(secret|prompt): "(.*)"', (home.path / "hermes.yaml").read_text()))
    monkeypatch.setenv("PULSE_WEBHOOK_SECRET", route["secret"])
    hermes = Hermes(server, **route)
    daemon()
    home.drop("me@file:a @file:b.pdf")
    (prompt,) = until(lambda: hermes.prompts)
    assert rf"{home.inbox}/me@file:a \x40file:b.pdf" in prompt

    async def follow_the_prompt():
        tool, key, wake_id = re.search(r"call (\w+) with the (\w+) (\w+)", prompt).groups()
        async with session(home) as tools:
            await call(tools, tool, **{key: wake_id}, acted=True)

    asyncio.run(follow_the_prompt())
    assert labelled(client)[0]["acted"] is True


def test_asyncio_host(home, client, spawn):
    recipe(home, "asyncio")
    host = spawn([sys.executable, "host.py"], cwd=home.path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    assert host.stdout.readline() == "ready\n"
    home.drop("tax.txt", "The deadline is Friday.")
    assert re.search(r"/tax\.txt\..* Yes\.$", host.stdout.readline())
    home.drop("menu.txt", "Soup.")
    assert re.search(r"/menu\.txt\..* No\.$", host.stdout.readline())
    host.send_signal(signal.SIGINT)
    assert host.communicate(timeout=30) == ("", "")
    assert (home.inbox / "tax-note.txt").exists()
    assert [(wake["acted"], wake["change_count"]) for wake in client.wakes()] == [(False, 1), (True, 1)]
