import contextlib
import json
import os
import sys
from pathlib import Path

import psutil
import pytest

from pulse_actors import ConfigError, PulseClient, plan
from tests.hosts.kit import delivery, script, table, use_sink, wake_for
from tests.support import QUICK, module, until

VERDICT = {"acted": True, "wrote": [], "reply": "Filed."}
CLAUDE = {"type": "result", "is_error": False, "result": "", "structured_output": VERDICT}


def agent(home, body, **keys):
    script(home.path / "wake.py", body)
    use_sink(home, type="command", command=["./wake.py"], **keys)


def test_the_wake_arrives_as_json(home, bench):
    agent(home, f"open({str(home.path / 'got')!r}, 'w').write(sys.stdin.read())")
    running = bench()
    wake_for(running)
    assert json.loads((home.path / "got").read_text()) == running.wakes[0].to_dict()


def test_text_names_every_location_once_and_as_text(home, bench):
    agent(home, f"open({str(home.path / 'got')!r}, 'w').write(sys.stdin.read())", input="text")
    running = bench()
    places = [running.emit(f"{number:02} $(touch x)\n\x1b[2J.pdf") for number in range(30)]
    (wake,) = running.settle()
    text = (home.path / "got").read_text()
    assert text.startswith(wake.question)
    assert wake.id in text
    assert "\x1b" not in text
    assert [text.count(place.replace("\n\x1b", r"\n\x1b")) for place in places[1:-1]] == [1] * 28


@pytest.mark.parametrize(
    ("output", "acted", "reply"),
    [
        ('"Looked.\\n" + json.dumps({"acted": False}) + "\\n"', False, "Looked."),
        ("'Just words.'", None, "Just words."),
        ("json.dumps({'acted': True}) + '\\nOn second thought'", None, '{"acted": true}\nOn second thought'),
        ("json.dumps({'acted': 'yes'})", None, "[Ignored: an outcome's acted should be true, false or null]"),
        (
            "json.dumps({'acted': True, 'wrote': 3})",
            True,
            "[Ignored: an outcome's wrote should be a list of locations]",
        ),
        (f"json.dumps({CLAUDE})", True, "Filed."),
        (f"'A notice\\n' + json.dumps({CLAUDE}, indent=2)", True, "Filed."),
        (f"json.dumps([{{'type': 'system'}}, {CLAUDE}])", True, "Filed."),
        (f"json.dumps({{'usage': 'x' * 5_000_000}} | {CLAUDE})", True, "Filed."),
        (f"json.dumps({CLAUDE} | {{'usage': 'x' * 5_000_000}}, indent=2)", True, "Filed."),
        ("json.dumps({'type': 'result', 'result': 'No.\\n{\"acted\": false}'})", False, "No."),
    ],
)
def test_the_output_gives_the_outcome(home, bench, output, acted, reply):
    agent(home, f"print({output})")
    wake = wake_for(bench())
    assert (wake["acted"], wake["reply"]) == (acted, reply)


def test_a_flood_of_output_is_capped_and_keeps_its_outcome(home, bench):
    agent(home, "print('chatter\\n' * 1_000_000); print('{\"acted\": true}')")
    wake = wake_for(bench())
    assert wake["acted"] is True
    assert len(wake["reply"]) == 8000


def test_what_it_wrote_relative_to_its_cwd_does_not_wake_it(home, bench):
    (home.path / "desk").mkdir()
    body = "open('../inbox/notes.pdf', 'w').write('mine'); print(json.dumps({'wrote': ['../inbox/notes.pdf']}))"
    agent(home, body, cwd="desk")
    running = bench()
    home.drop("hw.pdf")
    assert running.woken(600) == ["hw.pdf"]
    assert (home.inbox / "notes.pdf").exists()


@pytest.mark.parametrize("watched", ["inbox", "."])
def test_it_works_outside_the_watched_folders_and_finds_its_script(home, bench, watched):
    (home.path / "agent.py").write_text("import os; print(os.getcwd())")
    home.configure(QUICK + module("m", watched) + table(type="command", command=[sys.executable, "-SI", "agent.py"]))
    cwd = Path(wake_for(bench())["reply"])
    assert cwd.is_absolute()
    assert not cwd.is_relative_to(home.path / watched)


def test_a_failure_is_tried_five_times_and_then_kept(home, bench):
    agent(home, f"open({str(home.path / 'tries')!r}, 'a').write('x'); sys.exit('out of credit')")
    running = bench()
    wake = wake_for(running)
    running.after("20m")
    assert (home.path / "tries").read_text() == "xxxxx"
    assert delivery(running, wake)["state"] == "refused"
    assert "wake.py exited with status 1: out of credit" in delivery(running, wake)["error"]


@pytest.mark.parametrize(
    ("body", "timeout", "error"),
    [
        ("import time; time.sleep(100)", 0.2, "timed out after 0.2 s"),
        (f"print(json.dumps({CLAUDE} | {{'is_error': True, 'result': 'Log in'}}))", 60, "reported an error: Log in"),
        ("print('{\"acted\": true}'); sys.exit(3)", 60, "exited with status 3"),
    ],
)
def test_a_failed_run_is_no_label(home, bench, body, timeout, error):
    agent(home, body, timeout=timeout, max_attempts=1)
    running = bench()
    wake = wake_for(running)
    assert wake["acted"] is None
    assert error in delivery(running, wake)["error"]


def test_a_failed_run_still_counts_what_it_cost(home, bench):
    agent(home, f"print(json.dumps({CLAUDE} | {{'is_error': True, 'total_cost_usd': 0.5}}))", max_attempts=1)
    running = bench()
    wake_for(running)
    assert running.registry.status()["spending"]["today_usd"] == 0.5


@pytest.mark.parametrize(
    ("spoil", "error"),
    [
        (Path.unlink, "there is no program"),
        (lambda path: path.chmod(0o644), "is not executable; run chmod +x"),
        (lambda path: path.write_text("echo no first line"), "check its #! line"),
    ],
)
def test_wakes_wait_for_a_program_that_cannot_start(home, bench, spoil, error):
    agent(home, "")
    spoil(home.path / "wake.py")
    running = bench()
    wake = wake_for(running)
    running.after(60)
    assert error in delivery(running, wake)["error"]
    script(home.path / "wake.py", "")
    running.after(11)
    assert delivery(running, wake)["state"] == "done"


def test_with_a_turn_mere_output_leaves_the_turn_open(home, bench):
    agent(home, "print('started')", turn="5m")
    running = bench()
    assert delivery(running, wake_for(running))["state"] == "open"


def test_an_empty_command_is_a_config_error(home):
    use_sink(home, type="command", command=[])
    with pytest.raises(ConfigError, match=r"sinks\.host\.command: should be a program"):
        plan.verify(home.config)


@pytest.mark.slow
def test_sigterm_ends_the_agent_and_leaves_the_wake_for_the_next_start(home, daemon):
    mark = home.path / "pid"
    agent(home, f"import time; os.symlink(str(os.getpid()), {str(mark)!r}); time.sleep(100)", max_attempts=1)
    running = daemon()
    home.drop("hw.pdf")
    until(mark.is_symlink)
    running.stop()
    assert not psutil.pid_exists(int(os.readlink(mark)))
    script(home.path / "wake.py", "print('{\"acted\": true}')")
    daemon()
    with PulseClient.from_toml(home.config) as client:
        until(lambda: client.wakes()[0]["acted"])


def test_an_agent_that_outlives_a_killed_daemon_is_ended_before_the_next_one_starts(home, daemon):
    mark = home.path / "pid"
    agent(home, f"import time; os.symlink(str(os.getpid()), {str(mark)!r}); time.sleep(100)")
    running = daemon()
    home.drop("hw.pdf")
    until(mark.is_symlink)
    orphan = psutil.Process(int(os.readlink(mark)))
    running.kill()
    script(home.path / "wake.py", "print('{\"acted\": true}')")
    daemon()
    with PulseClient.from_toml(home.config) as client:
        until(lambda: client.wakes()[0]["acted"])
    with contextlib.suppress(psutil.NoSuchProcess):
        assert orphan.status() == psutil.STATUS_ZOMBIE


def test_a_memory_key_under_wrote_is_not_taken_for_a_path(home):
    agent(home, "open('draft', 'w'); print(json.dumps({'wrote': ['notes/summary', 'draft']}))")
    assert home.json("sinks", "test", "host")["outcome"]["wrote"] == ["notes/summary", f"{home.path}/.pulse/work/draft"]


def test_the_agent_gets_only_the_secrets_that_env_names(home, bench, server, monkeypatch):
    for name in ("MAIL_PASSWORD", "GITHUB_TOKEN", "AGENTS_OWN_KEY"):
        monkeypatch.setenv(name, f"the value of {name}")
    script(home.path / "wake.py", f"json.dump(dict(os.environ), open({str(home.path / 'got')!r}, 'w'))")
    other = table("other", type="webhook", url=server.page("/") + "?path=${PATH}", secret="${MAIL_PASSWORD}")
    sink = table(type="command", command=["./wake.py"])

    home.configure(QUICK + module("m") + other + sink)
    assert "sinks.host: its program is not given the config's secrets (MAIL_PASSWORD)" in home.run("check").stderr

    home.configure(QUICK + module("m") + other + sink + 'env = { GH_TOKEN = "${GITHUB_TOKEN}" }')
    assert home.run("check").stderr == ""
    wake_for(bench())
    got = json.loads((home.path / "got").read_text())
    assert (got["GH_TOKEN"], got["AGENTS_OWN_KEY"]) == ("the value of GITHUB_TOKEN", "the value of AGENTS_OWN_KEY")
    assert got["PATH"] == os.environ["PATH"]
    assert not got.keys() & {"MAIL_PASSWORD", "GITHUB_TOKEN"}


def test_a_secret_that_an_edit_adds_is_withheld_from_then_on(home, bench, server, monkeypatch):
    monkeypatch.setenv("MAIL_PASSWORD", "hunter2")
    agent(home, "print('MAIL_PASSWORD' in os.environ)")
    running = bench()
    with home.config.open("a") as config:
        config.write(table("other", type="webhook", url=server.page("/"), secret="${MAIL_PASSWORD}"))
    until(lambda: running.after(1) or len(running.registry.status()["sinks"]) == 3)
    assert wake_for(running)["reply"] == "False"
