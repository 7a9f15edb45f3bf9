import os

import pytest

from pulse_actors import PulseClient
from tests.hosts.kit import script, table
from tests.support import HOMEWORK, QUICK, free_port, until

SECRETS = {name: f"hunter2-{name.lower()}-{'z' * 300}" for name in ("SIGNING", "ROUTE", "TOKEN", "ARGUMENT", "REDIS")}


def test_no_secret_is_shown_or_stored_even_when_the_other_side_repeats_it(home, daemon, server, monkeypatch):
    for name, value in SECRETS.items():
        monkeypatch.setenv(name, value)
    server.routes["/hook"] = lambda handler: handler.answer(handler.path, 500)
    server.routes["/hooks/agent"] = lambda handler: handler.answer(handler.headers["authorization"], 400)
    script(home.path / "talk.py", f"print('env:', *(os.environ[name] for name in {[*SECRETS]}))")
    script(home.path / "fail.py", "sys.exit(sys.argv[1] + ' and ' + os.environ['TOKEN'])")
    sinks = [
        table("hook", type="webhook", url=server.url("/hook?key=${ROUTE}"), secret="${SIGNING}"),
        table("claw", type="openclaw", url=server.url(), token="${TOKEN}"),
        table("talk", type="command", command=["./talk.py"]),
        *(f'env.{name} = "${{{name}}}"\n' for name in SECRETS),
        table("fail", type="command", command=["./fail.py", "${ARGUMENT}"], max_attempts=1),
        'env.TOKEN = "${TOKEN}"\n',
        table("pool", type="redis", url=f"unix://:${{REDIS}}@{home.path}/socket"),
    ]
    home.configure(QUICK + HOMEWORK + "".join(sinks))
    running = daemon()
    home.drop("hw.pdf")
    with PulseClient.from_toml(home.config) as client:
        (wake,) = until(client.wakes)
        until(lambda: all(each["error"] or each["state"] == "done" for each in client.wake(wake["id"])["deliveries"]))
    commands = {"check": 0, "status": 0, f"wakes {wake['id']}": 0, "doctor": 1, "service": 0, "sinks test talk": 0}
    results = [home.run(*command.split(), status=status) for command, status in commands.items()]
    running.stop()
    shown = running.log + "".join(done.stdout + done.stderr for done in results)
    stored = b"".join(file.read_bytes() for file in (home.path / ".pulse").rglob("*") if file.is_file())
    for echo in ("env: *** *** *** *** ***", "key=***", "Bearer ***", "*** and ***"):
        assert echo in shown
        assert echo.encode() in stored
    assert "hunter2" not in shown
    assert b"hunter2" not in stored


@pytest.mark.parametrize("output", ["lines", "whole", "json"])
def test_a_check_that_prints_another_parts_secret_passes_it_to_nobody(home, bench, monkeypatch, output):
    monkeypatch.setenv("SIGNING", SECRETS["SIGNING"])
    event = "{'location': secret, 'title': secret, 'text': secret, 'version': secret, 'features': {secret: [secret]}}"
    script(home.path / "check.py", f"secret = os.environ['SIGNING']\nprint(json.dumps({event}))")
    script(home.path / "fail.py", "sys.exit('refused ' + os.environ['SIGNING'])")
    home.configure(
        'retina.max_outage = "2m"\n[[modules]]\nmodule_id = "m"\nsources = ["check", "fail"]\n'
        f'[sources.check]\ntype = "command"\ncommand = ["./check.py"]\noutput = "{output}"\ninterval = "1h"\n'
        '[sources.fail]\ntype = "command"\ncommand = ["./fail.py"]\n'
        f'[sources.hook]\ntype = "webhook"\nport = {free_port()}\nsecret = "${{SIGNING}}"\n'
    )
    finding, outage = bench().after("5m")
    assert "***" in finding.changes[0].text
    assert "refused ***" in outage.question
    assert b"hunter2" not in home.stored()


def test_a_variable_of_the_session_is_no_secret(home, bench):
    command = '["echo", "${HOME}"]'
    home.configure(f'[[modules]]\nmodule_id = "m"\nsources = ["s"]\n[sources.s]\ntype = "command"\ncommand = {command}')
    (wake,) = bench().settle()
    assert wake.changes[0].text == os.environ["HOME"]
