"""`[secrets.NAME]`, with a real program and a server that takes only its latest token."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from pulse_actors.errors import SecretError
from pulse_actors.secret_programs import SecretOptions, SecretProgram
from tests.support import HOMEWORK

ISSUE = 'echo run >>runs; [ -e broken ] && { echo "please log in" >&2; exit 3; }; echo hunter2-$(wc -l <runs | xargs)'
SECRET = f'\n[secrets.TOKEN]\ncommand = ["sh", "-c", {json.dumps(ISSUE)}]\nlasts = "30m"\n'
OWN_SOURCE = """
from pathlib import Path
from pulse_actors import SourceActor

class Tickets(SourceActor):
    class Options(SourceActor.Options):
        token: str
        folder: Path

    def open(self):
        self.session = self.options.token

    def poll(self):
        if (self.options.folder / self.session).exists():
            raise PermissionError(f"{self.session} was revoked")
        with (self.options.folder / "used").open("a") as used:
            print(self.session, file=used)
        return [self.event("ticket/1", text=f"opened with {self.session}", version=self.session)]
"""


def runs(home):
    path = home.path / "runs"
    return len(path.read_text().split()) if path.exists() else 0


@pytest.fixture
def tickets(home):
    """A user's source with no code for secrets. Call it for the token of its latest poll."""
    (home.path / "tickets.py").write_text(OWN_SOURCE)
    source = f'[sources.tickets]\ntype = "tickets:Tickets"\ntoken = "${{TOKEN}}"\nfolder = "{home.path}"\n'
    home.configure(f'[[modules]]\nmodule_id = "m"\nsources = ["tickets"]\n{source}{SECRET}')
    return lambda: (home.path / "used").read_text().split()[-1]


def test_a_source_is_opened_again_when_its_secret_expires_or_is_refused(home, bench, tickets):
    running = bench()
    running.after("29m")
    assert (tickets(), runs(home)) == ("hunter2-1", 1)
    running.after("2m")
    assert tickets() == "hunter2-2"
    (home.path / "hunter2-2").touch()
    running.after("1m")
    assert tickets() == "hunter2-3"
    assert running.health("source", "tickets")["state"] == "ok"
    assert b"opened with ***" in home.stored()
    assert b"hunter2" not in home.stored()


def test_a_failing_program_is_a_fault_that_ends_by_itself(home, bench, tickets):
    (home.path / "broken").touch()
    running = bench()
    fault = "secrets.TOKEN: sh exited with status 3: please log in"
    assert running.health("source", "tickets")["detail"] == fault
    assert fault in home.run("doctor", status=1).stdout
    (home.path / "broken").unlink()
    running.after("5m")
    assert running.health("source", "tickets")["state"] == "ok"


def test_clients_do_not_run_the_program(home, tickets):
    for command in ("check", "status", "wakes", "service"):
        home.run(command)
    assert not runs(home)


def test_an_edit_elsewhere_keeps_the_value(home, bench, tickets):
    running = bench()
    running.settle()
    running.registry.register_module("other", {"sources": ["tickets"]})
    running.after("2m")
    assert runs(home) == 1


USES = {
    "sink": '[sinks.hook]\ntype = "webhook"\nurl = "URL"\n',
    "feed": '[[modules]]\nmodule_id = "m"\nsources = ["news"]\n[sources.news]\ntype = "feed"\nurl = "URL"\n',
    "page": '[[modules]]\nmodule_id = "m"\nsignal_priors.network.endpoints = [{ url = "URL" }]\n',
    "pulse": '[[pulses]]\nid = "p"\ntype = "webhook"\ninterval = "5m"\ninstruction = "URL"\n',
}


@pytest.mark.parametrize("use", USES)
def test_it_stands_wherever_a_secret_may_and_is_renewed_after_a_refusal(home, bench, server, use):
    def answer(handler):
        is_valid = not handler.path.endswith("hunter2-1")
        handler.answer("<rss><channel/></rss>" if is_valid else handler.path, 200 if is_valid else 401)

    server.routes["/door"] = answer
    home.configure(HOMEWORK + USES[use].replace("URL", server.url("/door?key=${TOKEN}")) + SECRET)
    running = bench()
    home.drop("hw.pdf")
    running.after("20m")
    assert [*dict.fromkeys(seen.path for seen in server.seen)] == ["/door?key=hunter2-1", "/door?key=hunter2-2"]
    assert b"hunter2" not in home.stored()


def test_a_value_that_is_a_whole_option_is_checked_once_it_is_there(home, bench, server):
    (home.path / "url").write_text("hunter2 is no address")
    sink = '[sinks.hook]\ntype = "webhook"\nurl = "${HOOK}"\ntimeout = "5s"\n'
    home.configure(f'{HOMEWORK}{sink}[secrets.HOOK]\ncommand = ["cat", "url"]\n')
    running = bench()
    running.settle()
    sinks = {sink["name"]: sink["detail"] for sink in running.registry.status()["sinks"]}
    assert "what secrets.HOOK printed is not usable: url: " in sinks["hook"]
    (home.path / "url").write_bytes(server.page("/hook").encode() + b"\r\n")
    home.drop("hw.pdf")
    running.after("1m")
    assert b"hw.pdf" in server.seen[0].body
    assert b"hunter2" not in home.stored()


def test_an_agent_gets_it_only_through_env(home, bench):
    command = json.dumps(["sh", "-c", 'echo "$KEY/$TOKEN" >"$0"; echo "$KEY"', str(home.path / "seen")])
    home.configure(f'{HOMEWORK}[sinks.run]\ntype = "command"\ncommand = {command}\nenv.KEY = "${{TOKEN}}"\n{SECRET}')
    running = bench()
    home.drop("hw.pdf")
    running.settle()
    assert (home.path / "seen").read_text() == "hunter2-1/\n"
    assert b"hunter2" not in home.stored()


@pytest.mark.parametrize(
    ("command", "fault"),
    [
        (["sleep", "60"], "sleep had not ended after 0.2 s"),
        (["true"], "printed nothing"),
        (["printf", "hunter2\\nuser: me\\n"], "printed 2 lines"),
        (["yes", "hunter2"], "printed more than 65,536 bytes"),
        (["sh", "-c", "echo hunter2; echo hunter2 is old >&2; exit 1"], r"status 1: \*\*\* is old"),
        ("gh auth token", "not on the PATH"),
    ],
)
def test_a_program_that_gives_no_secret_is_named_with_the_cause(tmp_path, command, fault):
    program = SecretProgram("KEY", SecretOptions(command=command, timeout=0.2 if "sleep" in command else 30), tmp_path)
    with pytest.raises(SecretError, match=f"^secrets.KEY: .*{fault}") as failure:
        program.value(0)
    assert "hunter2" not in str(failure.value)


def test_those_who_ask_together_share_one_run(home):
    program = SecretProgram("KEY", SecretOptions(command=["sh", "-c", ISSUE]), home.path)
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(program.value, range(8))) == {"hunter2-1"}


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        ('[secrets.KEY]\nlasts = "1h"', "secrets.KEY.command: is required"),
        ('[secrets.KEY]\ncommand = ["gh"]\nlast = "1h"', "did you mean 'lasts'"),
        ('[secrets.my-key]\ncommand = ["gh"]', "letters, digits and _"),
    ],
)
def test_a_mistake_in_its_table_is_explained(home, table, problem):
    home.configure(HOMEWORK + table)
    assert problem in home.run("check", status=2).stderr
