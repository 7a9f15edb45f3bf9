"""When a sink counts as unhealthy, and what it says of its set-up."""

from pulse_actors import SinkActor
from tests.hosts.kit import script, table, use_sink, wake_for
from tests.support import HOMEWORK, until


def host(running):
    running.settle()
    return next(sink for sink in running.registry.status()["sinks"] if sink["name"] == "host")


def test_a_command_that_is_edited_to_a_missing_program_is_unhealthy_until_it_exists(home, bench):
    use_sink(home, type="command", command=["true"])
    running = bench()
    assert host(running)["state"] == "ok"
    use_sink(home, type="command", command=["./wake.py"])
    until(lambda: running.after(1) or host(running)["state"] == "degraded")
    assert f"there is no program {home.path}/wake.py" in host(running)["detail"]
    script(home.path / "wake.py", "")
    running.after(11)
    assert host(running)["state"] == "ok"


def test_discarding_what_failed_ends_the_fault(home, bench, server):
    use_sink(home, type="webhook", url=server.page("/", status=500))
    running = bench()
    wake_for(running)
    assert "HTTP 500" in host(running)["detail"]
    running.registry.discard(sink="host")
    assert host(running)["state"] == "ok"


def test_a_test_that_passes_ends_the_fault_and_the_wait(home, bench, server):
    use_sink(home, type="webhook", url=server.page("/", status=503, headers={"Retry-After": "3600"}))
    running = bench()
    wake = wake_for(running)
    home.run("sinks", "test", "host", status=1)
    assert host(running)["state"] == "degraded"
    server.page("/")
    home.run("sinks", "test", "host")
    assert (host(running)["state"], host(running)["waiting"]) == ("ok", 0)
    assert server.seen[-1].headers["webhook-id"] == wake["id"]


class Chat(SinkActor):
    class Options(SinkActor.Options):
        room: str

    @classmethod
    def check_setup(cls, options):
        if options.room != "lobby":
            raise LookupError(f"there is no room {options.room}")
        return "the room exists"

    def deliver(self, question):
        raise AssertionError("the doctor starts no agent")


def test_the_doctor_asks_a_users_sink_about_its_setup(home):
    chat = f"{__name__}:Chat"
    home.configure(HOMEWORK + table("good", type=chat, room="lobby") + table("bad", type=chat, room="attic"))
    found = home.run("doctor", status=1).stdout
    assert "ok       sink good: the room exists" in found
    assert "problem  sink bad: LookupError: there is no room attic" in found


def test_the_console_prints_the_time_in_the_configs_zone(home, bench, capsys):
    home.configure('timezone = "Asia/Tokyo"\n' + HOMEWORK + table(type="console"))
    wake_for(bench())  # at noon in UTC
    assert capsys.readouterr().out.startswith("21:00:")
