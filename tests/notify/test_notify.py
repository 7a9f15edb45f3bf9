"""The real Apprise, sending to a server on loopback."""

import json
from urllib.parse import parse_qs

import psutil
import pytest

from pulse_actors.notify.messages import MAX_MESSAGE
from tests.support import HOMEWORK, JSONL, QUICK, until

TOKEN = "hunter2-phone"


class Phone:
    def __init__(self, server, path):
        self.server, self.path = server, path
        self.url = f"json://127.0.0.1:{server.server_port}{path}"
        self.messages = []
        self.status = 200
        server.routes[path] = self._receive

    def _receive(self, handler):
        if self.status == 200:
            self.messages.append(json.loads(handler.body)["message"])
        handler.answer(status=self.status)


@pytest.fixture
def phone(home, server, monkeypatch):
    started = Phone(server, f"/{TOKEN}")
    monkeypatch.setenv("PHONE", started.url)
    configure(home)
    return started


def configure(home, more="", urls=("${PHONE}",), keys=""):
    home.configure(f"{HOMEWORK}{more}\n[notify]\nurls = {json.dumps(urls)}\n{keys}\n")


def turn(running, name, *outcomes):
    running.home.drop(name)
    (wake,) = running.settle()
    for outcome in outcomes:
        running.registry.record_outcome(wake.id, **outcome)
    running.settle()


def test_only_the_reply_of_a_turn_that_acted_is_sent_and_only_once(home, bench, phone):
    running = bench()
    acted = {"acted": True, "reply": f"Filed it.\nThe key is {phone.url} \x1b[2J"}
    turn(running, "a.pdf", {"acted": False, "reply": "Nothing to do."})
    turn(running, "b.pdf", acted, acted)
    turn(running, "c.pdf", {"acted": True}, {"reply": "Reported in two steps."})
    running.restart()
    running.after("1h")
    assert phone.messages == ["Filed it.\nThe key is *** \\x1b[2J", "Reported in two steps."]


def test_replies_can_be_left_out(home, bench, phone):
    configure(home, keys="replies = false")
    running = bench()
    turn(running, "a.pdf", {"acted": True, "reply": "Filed it."})
    assert (phone.messages, running.registry.status()["requests_waiting"]) == ([], 0)


@pytest.mark.slow
def test_an_address_that_is_down_gets_its_messages_later_and_holds_up_no_other(home, bench, phone, server):
    other = Phone(server, "/other")
    configure(home, urls=["${PHONE}", other.url])
    phone.status = 500
    running = bench()
    turn(running, "a.pdf", {"acted": True, "reply": "Filed it."})
    trouble = running.health("notify", "address 1")
    assert (trouble["state"], "500" in trouble["detail"]) == ("degraded", True)
    running.registry.stop()
    phone.status = 200
    running.registry.start()
    running.after("1h")
    assert phone.messages == other.messages == ["Filed it."]
    assert running.health("notify", "address 1")["state"] == "ok"
    assert TOKEN.encode() not in home.stored()


@pytest.mark.slow
def test_a_sink_that_is_down_is_told_once_for_each_outage(home, bench, phone, server):
    configure(home, f'\n[sinks.hook]\ntype = "webhook"\nurl = "{server.page("/hook", status=503)}"\n')
    running = bench()
    turn(running, "a.pdf")
    running.after("30s")
    assert not phone.messages
    running.after("1m")
    (message,) = phone.messages
    assert message.startswith("Sink hook is down: ")
    assert "503" in message
    running.restart()
    turn(running, "b.pdf")
    running.after("10m")
    server.page("/hook")
    running.after("1h")
    assert len(phone.messages) == 1
    server.page("/hook", status=400)
    turn(running, "c.pdf")
    assert "pulse-actors retry" in phone.messages[1]


def test_the_ceiling_is_told_once_and_a_pause_is_not(home, bench, phone):
    configure(home, "\n[prefrontal]\nmax_cost_per_day = 1.0\n")
    running = bench()
    running.registry.pause()
    running.settle()
    running.registry.resume()
    turn(running, "a.pdf", {"cost_usd": 1.5})
    running.restart()
    running.after("2h")
    (message,) = phone.messages
    assert "ceiling of $1.00" in message


@pytest.mark.slow
def test_a_pulse_that_awaits_approval_is_told_once_for_each_version(home, bench, phone):
    running = bench()
    for instruction in ("echo one", "echo one", "echo two"):
        pulse = {"id": "tidy", "type": "script", "interval": "1h", "instruction": instruction}
        running.registry.call_tool("set_pulse", pulse)
        running.restart()
        running.settle()
    assert len(phone.messages) == 2
    assert "`pulse-actors pulses list tidy`" in phone.messages[0]


def test_the_daemon_tells_of_a_broken_config_and_never_loads_apprise(home, daemon, phone):
    configure(home, QUICK + JSONL)
    running = daemon()
    home.config.write_text(home.config.read_text().replace("debounce", "debounse"))
    (message,) = until(lambda: phone.messages)
    assert "debounse: unknown key" in message
    assert len(message) <= MAX_MESSAGE
    process = psutil.Process(running.process.pid)
    until(lambda: not process.children())
    assert not any("yaml" in part.path for part in process.memory_maps())  # a library that Apprise loads
    running.stop()
    assert TOKEN not in running.log


def test_markup_in_a_reply_stays_text(home, bench, server):
    server.page("/page")
    configure(home, urls=[f"form://127.0.0.1:{server.server_port}/page?format=html"])
    turn(bench(), "a.pdf", {"acted": True, "reply": "<img src=x>"})
    (message,) = parse_qs(server.seen[0].body.decode())["message"]
    assert "&lt;img" in message


def test_the_test_command_names_each_address_without_showing_it(home, phone):
    configure(home, urls=["${PHONE}", f"nonsense://{TOKEN}", "${UNSET}"])
    done = home.run("notify", "test", status=1)
    assert "This is a test" in phone.messages[0]
    assert done.stdout == "Sent a test message to address 1.\n"
    assert "address 2: Apprise can't use this address" in done.stderr
    assert "address 3: the environment variable UNSET is not set" in done.stderr
    assert TOKEN not in done.stderr
