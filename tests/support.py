"""What the tests share: a folder to work in, an embedded topology in virtual time, and the real program."""

import contextlib
import itertools
import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

from click.testing import CliRunner

from pulse_actors import PulseRegistry
from pulse_actors.cli.commands import program
from pulse_actors.messages import file_event
from pulse_actors.testing import RecordingSink, VirtualClock, drain

REPOSITORY = Path(__file__).parents[1]
PROGRAM = [sys.executable, "-m", "pulse_actors"]
NEED_A_PROCESS = {"run", "-c", "mcp", "web", "schema"}
"""These commands take over their process, or import every installed plugin into it."""
QUESTION = "A new file appeared at {location}. Is this file related to a course assignment or homework?"
HOMEWORK = f"""
[[modules]]
module_id = "homework-agent"
cluster = "academic"
question_template = "{QUESTION}"

[modules.signal_priors.time]
active_hours = [8, 22]
active_days = [0, 1, 2, 3, 4]
typical_interval_hours = 24

[modules.signal_priors.memory]
watch_namespaces = ["/mem/homework/", "/mem/courses/"]
high_relevance_keys = ["last_assignment", "due_date"]

[modules.signal_priors.filesystem]
watch_directories = ["inbox"]
relevant_extensions = [".pdf", ".docx", ".pptx"]
irrelevant_extensions = [".exe", ".zip", ".mp3"]
"""
JSONL = '\n[sinks.file]\ntype = "jsonl"\npath = "wakes.jsonl"\n'
QUICK = """
[retina]
debounce = "200ms"

[prefrontal]
batch = "100ms"
max_wakes_per_hour = 10000
max_wakes_per_day = 10000
"""


def until(condition, timeout=60):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition did not come true in time"
        time.sleep(0.02)
    return value


def access_of(client):
    """The stores behind a client, for a test that has to look inside."""
    return client._access


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def module(name, folder="inbox", top="", files=""):
    """A module's table. `top` and `files` are further lines for it and for its filesystem prior."""
    return f"""
[[modules]]
module_id = "{name}"
question_template = "{name}: {{location}}"
{top}
[modules.signal_priors.filesystem]
watch_directories = ["{folder}"]
{files}
"""


def invoke(words, folder):
    """Run a command in this process, and undo what it does to the process."""
    interrupt = signal.getsignal(signal.SIGINT)
    try:
        with contextlib.chdir(folder), mock.patch("gc.freeze"):
            result = CliRunner(catch_exceptions=False, capture="fd").invoke(program, words, prog_name="pulse-actors")
    finally:
        signal.signal(signal.SIGINT, interrupt)
    return subprocess.CompletedProcess(words, result.exit_code, result.stdout, result.stderr)


class Home:
    def __init__(self, path):
        self.path = path
        self.config = path / "pulse.toml"
        self.inbox = path / "inbox"
        self.inbox.mkdir()
        self._serial = itertools.count()
        self.configure(HOMEWORK + JSONL)

    def configure(self, text):
        self.config.write_text(f'state_dir = ".pulse"\n{text}')

    def drop(self, name, content=None):
        """Write a file below the inbox, by default with content that no other has."""
        path = self.inbox / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"content {next(self._serial)}" if content is None else content)
        return path

    def run(self, *arguments, status=0, process=False, **options):
        """A command's result. It must exit with `status`, and print no traceback.

        It runs in this process, which saves the imports. It gets a process of its own if it needs one, if there are
        `options` for `subprocess.run`, or with `process=True`.
        """
        words = [str(argument) for argument in arguments]
        if process or options or not words or words[0] in NEED_A_PROCESS:
            options |= {"cwd": self.path, "capture_output": True, "text": True}
            done = subprocess.run([*PROGRAM, *words], check=False, **options)
        else:
            done = invoke(words, self.path)
        assert "Traceback" not in done.stderr
        assert done.returncode == status, done.stderr
        return done

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)

    def wakes(self):
        """The whole lines that the jsonl sink has written."""
        path = self.path / "wakes.jsonl"
        return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []

    def stored(self):
        """Every byte in the state folder."""
        return b"".join(file.read_bytes() for file in (self.path / ".pulse").rglob("*") if file.is_file())

    def woken(self):
        return [os.path.relpath(c["location"], self.inbox) for wake in self.wakes() for c in wake["changes"]]


class Bench:
    """An embedded topology in virtual time. `wakes` has what its recording sink, `agent`, has been given."""

    def __init__(self, home, clock=None, start=True, **sink_options):
        self.home = home
        self.clock = clock or VirtualClock()
        self.wakes, self.events = [], []
        self._told = 0
        self.registry = PulseRegistry.from_toml(home.config, clock=self.clock)
        self.registry.add_sink("agent", RecordingSink, into=self.wakes, **sink_options)
        self.registry.events.subscribe(lambda event: event.source == "time" or self.events.append(event))
        if start:
            self.registry.start()

    def settle(self):
        """The wakes that follow from what has happened so far."""
        return self.after(0)

    def after(self, duration):
        """The wakes that come while the clock moves on."""
        drain(self.registry)
        if duration:
            self.clock.advance(duration)
            drain(self.registry)
        new = self.wakes[self._told :]
        self._told = len(self.wakes)
        return new

    def woken(self, duration=0):
        """The names in those wakes."""
        changes = (change for wake in self.after(duration) for change in self.registry.changes(wake.id))
        return sorted(os.path.relpath(change.location, self.home.inbox) for change in changes)

    def emit(self, name, delta_type="created"):
        """A file event with no file."""
        location = str(self.home.inbox / name)
        self.registry.emit(file_event(location, delta_type, 1000, self.clock.now()))
        return location

    def noticed(self, path):
        """Wait until the file source has had its hint about a file that it knows. No virtual time passes."""
        db = access_of(self.registry).store.db
        until(lambda: db.value("SELECT 1 FROM unsettled WHERE location = ?", os.fsencode(path)))

    def restart(self):
        self.registry.stop()
        self.registry.start()

    def health(self, kind, name=""):
        """The first part of that kind whose name holds `name`."""
        drain(self.registry)
        return next(p for p in self.registry.status()["health"] if p["kind"] == kind and name in p["name"])


class Daemon:
    def __init__(self, home, *arguments, command=PROGRAM, **options):
        self._out, self._err = (home.path / f"daemon-{id(self)}.{name}.tmp" for name in ("out", "err"))
        with self._out.open("w") as out, self._err.open("w") as err:
            self.process = subprocess.Popen([*command, *arguments], cwd=home.path, stdout=out, stderr=err, **options)

    @property
    def output(self):
        return self._out.read_text()

    @property
    def log(self):
        return self._err.read_text()

    def wait_ready(self):
        until(lambda: " ready" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        return self

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        assert self.process.wait(30) == 0, self.log
        assert "Traceback" not in self.log

    def kill(self):
        self.process.kill()
        self.process.wait()
