"""Someone who follows a recipe, with a real host and a real daemon."""

import contextlib
import os
import socket
import subprocess
from pathlib import Path

import psutil

from pulse_actors import PulseClient
from tests.hosts.kit import NO_TRAINER, ROUNDUPS, emit_news, useful_lines
from tests.support import until

PATIENCE = 150
"""Seconds. OpenClaw takes most of a minute to start on a busy machine."""
FULL = 100
"""The most lines that a roundup has. A host must pass on all of them."""


class User(contextlib.ExitStack):
    def __init__(self, home, daemon):
        super().__init__()
        self.home, self.start_pulse = home, daemon
        self.steps = ""

    def init(self, host):
        self.home.config.unlink()
        self.steps = self.home.run("init", "--host", host).stdout
        self.home.config.write_text(self.home.config.read_text() + NO_TRAINER.format("assistant") + ROUNDUPS)
        self.client = self.enter_context(PulseClient.from_toml(self.home.config))

    def edit(self, name, old, new):
        path = self.home.path / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def save(self, name, text):
        """Write a file in the home folder."""
        path = Path.home() / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def follow_steps(self, cwd=None):
        """Run the commands that `init` printed for the host's side."""
        commands = [line.strip() for line in self.steps.splitlines() if line.startswith("    ")]
        for command in commands:
            if not command.startswith(("pulse-actors", "set -a")):
                self.run("sh", "-c", command, cwd=cwd)

    def secrets(self):
        """The environment, with the recipe's secrets.env added."""
        name, value = (self.home.path / "secrets.env").read_text().strip().split("=")
        return os.environ | {name: value.strip("'")}

    def run(self, *command, cwd=None):
        done = subprocess.run(command, cwd=cwd or Path.home(), input="", capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def start(self, *command, **options):
        """Start a host that runs on. It and its children are killed after the test, and pytest shows its output."""
        process = subprocess.Popen(command, **{"cwd": Path.home(), "stdin": subprocess.DEVNULL} | options)
        self.enter_context(process)
        self.callback(_kill_tree, process.pid)
        return process

    def start_gateway(self, *command, port):
        gateway = self.start(*command)

        def listens():
            assert gateway.poll() is None
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        until(listens, PATIENCE)

    def answered(self, file):
        """The wake about `file`, once the agent's turn on it has ended."""

        def find():
            wakes = (wake for wake in self.client.wakes() if str(file) in wake["question"])
            return next((wake for wake in wakes if wake["reply"] and wake["deliveries"][0]["state"] == "done"), None)

        return until(find, PATIENCE)

    def take_a_roundup(self, model, steps, start_turn=lambda: None):
        """The model must hear every line of a full roundup, and its `steps` must name the second and the last."""
        model.steps = steps
        emit_news(self.client, FULL)
        start_turn()
        wake = self.answered("roundup")
        assert (wake["kind"], len(wake["changes"])) == ("roundup", FULL)
        assert [change["title"] for change in wake["changes"] if change["title"] not in model.heard()] == []
        assert useful_lines(self.client, wake["id"]) == [2, FULL]

    def woken(self):
        """The name of every file that has been in a wake, oldest first."""
        sent = reversed(self.client.wakes())
        return [Path(change.location).name for wake in sent for change in self.client.changes(wake["id"])]


def _kill_tree(pid):
    with contextlib.suppress(psutil.NoSuchProcess):
        for process in (psutil.Process(pid), *psutil.Process(pid).children(recursive=True)):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
