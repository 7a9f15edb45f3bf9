import json
import shutil
import socket
import textwrap

import pytest
from click.testing import CliRunner

from pulse_actors.cli.commands import program
from pulse_actors.retina import trial
from tests.sources.dovecot import PASSWORD, PROGRAM, USER, Dovecot, Maildir, message
from tests.support import REPOSITORY, free_port, until
from tests.transport.server import serving

OWN = """
    import time
    from pulse_actors import SourceActor
    from pulse_actors.messages import Traits

    class Reader(SourceActor):
        traits = Traits(read_only=True)

        class Options(SourceActor.Options):
            token: str = ""
            wait: float = 0

        def poll(self):
            time.sleep(self.options.wait)
            if self.options.token:
                raise PermissionError(f"the token {self.options.token} has expired")

    class Checked(SourceActor):
        @classmethod
        async def check_setup(cls, options):
            return "3 tickets wait"
"""


def findings(home, **sources):
    """What the doctor says of each source, as one line by its name."""
    tables = (
        f"[sources.{name}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
        for name, keys in sources.items()
    )
    if sources:
        home.configure("".join(tables))
    result = CliRunner().invoke(program, ["doctor", "--json", "-c", str(home.config)], catch_exceptions=False)
    found = {}
    for each in json.loads(result.stdout)["findings"]:
        name = each["subject"].partition(" ")[2]
        found[name] = f"{found.get(name, '')}{each['state']}: {each['detail']}\n"
    return found


@pytest.mark.skipif(not PROGRAM, reason="Dovecot is not installed")
def test_mail(home, monkeypatch):
    monkeypatch.setenv("RIGHT", PASSWORD)
    Maildir(home.path / "Maildir").deliver(message())
    with Dovecot() as server:
        server.maildir().fill(3)
        good = {"type": "imap", "host": "127.0.0.1", "port": server.port, "tls": "none", "user": USER}
        good["password"] = "${RIGHT}"
        found = findings(
            home,
            good=good,
            password=good | {"password": "not-the-one"},
            host=good | {"port": free_port()},
            local={"type": "maildir", "path": "Maildir"},
            path={"type": "maildir", "path": "inbox"},
        )
    assert found["good"].startswith("ok: it logged in, and INBOX holds 3 messages")
    assert f"mail from {USER} is left out" in found["good"]
    assert f"problem: the server refused the user '{USER}' or the password" in found["password"]
    assert "warning: its password is written in the config" in found["password"]
    assert "not-the-one" not in found["password"]
    assert "problem: the host '127.0.0.1' refuses connections" in found["host"]
    assert "holds 1 message;" in found["local"]
    assert "is not a Maildir" in found["path"]


def test_a_webhooks_port_may_be_in_use_only_by_pulse(home, daemon, monkeypatch):
    monkeypatch.setenv("SECRET", "sesame")
    hook = {"type": "webhook", "port": free_port(), "secret": "${SECRET}"}
    with socket.create_server(("127.0.0.1", hook["port"])):
        assert findings(home, hook=hook)["hook"].startswith("problem: another program is using the port")
    assert findings(home)["hook"].startswith("ok: it can listen")
    daemon()
    until(lambda: home.json("status")["sources"][0]["last_look"])
    assert findings(home)["hook"].startswith("ok: Pulse is listening")


def test_a_page_is_fetched_and_a_wrong_pointer_is_named(home):
    with serving() as server:
        url = server.page("/price", '{"price": 3}')
        endpoints = ", ".join(f'{{ url = "{url}", json_pointer = "{pointer}" }}' for pointer in ("/price", "/prize"))
        home.configure(f'[[modules]]\nmodule_id = "m"\nsignal_priors.network.endpoints = [{endpoints}]')
        found = findings(home)
    assert found[f"{url} (/price)"].startswith("ok")
    assert found[f"{url} (/prize)"].startswith("problem: the JSON pointer '/prize' matches nothing")
    assert not (home.path / ".pulse").exists()


def test_a_feeds_wrong_pointer_is_named_once_also_beside_a_daemon(home, daemon):
    with serving() as server:
        feed = {"type": "feed", "url": server.page("/api", '{"data": []}'), "items": "/date"}
        found = findings(home, news=feed)["news"]
        assert found.startswith("problem")
        assert "/date" in found
        daemon()
        until(lambda: any(part["state"] == "degraded" for part in home.json("status")["health"]))
        done = home.run("doctor", status=1)
    assert (done.stdout.count("/date"), done.stderr) == (1, "")


def test_a_users_own_sources(home, monkeypatch):
    monkeypatch.setenv("TOKEN", "sesame-1234")
    monkeypatch.setattr(trial, "PATIENCE", 2)
    (home.path / "own_sources.py").write_text(textwrap.dedent(OWN))
    reader = {"type": "own_sources:Reader"}
    found = findings(
        home,
        good=reader,
        bad=reader | {"token": "${TOKEN}"},
        slow=reader | {"wait": 3},
        checked={"type": "own_sources:Checked"},
    )
    assert found["good"] == "ok: it can be read\n"
    assert found["bad"] == "problem: PermissionError: the token *** has expired\n"
    assert found["slow"] == "problem: it had not finished looking after 2 s\n"
    assert found["checked"] == "ok: 3 tickets wait\n"


def test_a_source_that_uses_up_its_input_is_not_polled(home):
    shutil.copytree(REPOSITORY / "examples/custom_source", home.path, dirs_exist_ok=True)
    (ticket := home.path / "spool/42.ticket").parent.mkdir()
    ticket.write_text("The printer is jammed")
    assert "it was not polled" in findings(home)["tickets"]
    assert ticket.exists()
