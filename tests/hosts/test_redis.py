import json
import subprocess
import sys
import time

import pytest

from pulse_actors import ConfigError, PulseRegistry, plan
from pulse_actors.extras import install_command
from tests.hosts.broker import STREAM
from tests.hosts.kit import recipe, use_sink, without
from tests.support import Home, until


def embedded(home, **keys):
    use_sink(home, type="redis", url="${REDIS_URL}", **keys)
    return PulseRegistry.from_toml(home.config)


def drop_and_wait(home, registry, name):
    before = len(registry.wakes())
    home.drop(name)
    until(lambda: len(registry.wakes()) > before)
    return registry.wakes()[0]["id"]


def test_the_recipes_workers_share_two_daemons_through_a_crash_of_the_server(home, broker, spawn, tmp_path_factory):
    homes = [home, Home(tmp_path_factory.mktemp("other"))]
    for each in homes:
        recipe(each, "redis")
    with (home.path / "handled").open("a") as handled:
        for _ in range(2):
            spawn([sys.executable, "worker.py"], cwd=home.path, stdout=handled)
    with PulseRegistry.from_toml(homes[0].config) as first, PulseRegistry.from_toml(homes[1].config) as second:

        def one_round(name):
            for each in homes:
                each.drop(name)
            until(lambda: all(name in str(registry.wakes(1)) for registry in (first, second)))

        def all_answered():
            return all(wake["acted"] for registry in (first, second) for wake in registry.wakes())

        one_round("before.pdf")
        until(all_answered)
        broker.kill()
        one_round("during.pdf")
        broker.start()
        until(all_answered)
        until(lambda: not broker.entries())
    lines = (home.path / "handled").read_text().splitlines()
    assert len(set(lines)) == len(lines) == 4
    assert len({line.partition(": ")[0] for line in lines}) == 2


def test_what_the_server_acknowledged_and_lost_is_added_again_and_nothing_else(home, broker):
    with embedded(home) as registry:
        saved = drop_and_wait(home, registry, "saved.pdf")
        until(broker.entries)
        broker.client.save()
        answered, lost = (drop_and_wait(home, registry, name) for name in ("answered.pdf", "lost.pdf"))
        until(lambda: len(broker.entries()) == 3)
        registry.record_outcome(answered)
        broker.kill()
        until(lambda: registry.status()["sinks"][0]["state"] == "degraded")
        broker.start()
        until(lambda: len(broker.entries()) > 1 and registry.status()["sinks"][0]["state"] == "ok")
    assert [json.loads(fields["wake"])["id"] for fields in broker.entries()] == [saved, lost]


def test_outcomes_sent_while_the_daemon_was_down_count_and_bad_ones_are_passed_over(home, broker, caplog):
    with embedded(home) as registry:
        wake_id = drop_and_wait(home, registry, "hw.pdf")
        (fields,) = until(broker.entries)
    assert "hw.pdf" in fields["prompt"]
    broker.answer(fields, b"\xff not JSON")
    broker.answer(fields | {"id": "unknown"}, '{"acted": true}')
    broker.answer(fields, '{"acted": false, "reply": "Not homework."}')
    with embedded(home) as registry:
        until(lambda: not broker.client.xlen(fields["reply_to"]))
        assert (registry.wake(wake_id)["acted"], registry.wake(wake_id)["reply"]) == (False, "Not homework.")
    assert caplog.text.count("was not usable") == 2


def test_a_full_stream_holds_wakes_back_until_every_group_has_acknowledged(home, broker):
    for group in ("agents", "audit"):
        broker.client.xgroup_create(STREAM, group, id="0", mkstream=True)

    def read(group):
        return broker.client.xreadgroup(group, "me", {STREAM: ">"})[0][1][0]

    def tended(fields):
        for _ in range(2):  # the second is read only after the round of the first is over
            broker.answer(fields, '{"acted": null}')
            until(lambda: not broker.client.xlen(fields["reply_to"]))
        return [each["id"] for each in broker.entries()]

    with embedded(home, max_length=1) as registry:
        first, second = (drop_and_wait(home, registry, name) for name in ("1.pdf", "2.pdf"))
        until(lambda: "max_length" in registry.status()["sinks"][0]["detail"])
        entry, fields = read("agents")
        broker.client.xack(STREAM, "agents", entry)
        assert tended(fields) == [first]
        read("audit")
        assert tended(fields) == [first]
        broker.client.xack(STREAM, "audit", entry)
        until(lambda: [each["id"] for each in broker.entries()] == [second])


def test_sinks_test_and_doctor(home, broker):
    embedded(home)
    home.run("sinks", "test", "host")
    assert broker.entries()[0]["id"].startswith("test-")
    advice = home.run("doctor").stdout
    assert "no consumer group" in advice
    assert "appendonly yes" in advice
    broker.kill()
    assert "Redis can't be used" in home.run("doctor", status=1).stdout


@pytest.mark.parametrize("url", ["hunter2@nowhere", "unix://{}/socket?pasword=hunter2"])
def test_a_bad_url_is_not_shown(home, url):
    use_sink(home, type="redis", url=url.format(home.path))
    with pytest.raises(ConfigError, match="url: should be a URL such as") as caught:
        plan.verify(home.config)
    assert "hunter2" not in str(caught.value)


def test_without_the_extra(home):
    use_sink(home, type="redis", url=f"unix://{home.path}/socket")
    done = subprocess.run([*without("redis"), "run"], cwd=home.path, capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert done.stderr.endswith(f"the redis extra: {install_command('redis')}\n")


def test_an_acknowledged_entry_is_deleted_even_if_the_store_has_forgotten_it(home, broker):
    registry = embedded(home)
    home.run("sinks", "test", "host")
    broker.client.xgroup_create(STREAM, "agents", "$")
    assert broker.entries()
    with registry:
        until(lambda: not broker.entries())


def test_an_idle_source_and_sink_wait_at_the_server_and_send_nothing(home, broker):
    def commands():
        return broker.client.info("stats")["total_commands_processed"]

    def is_silent_for_a_second():
        before = commands()
        time.sleep(1.1)
        return commands() == before + 1

    use_sink(home, type="redis", url="${REDIS_URL}")
    home.config.write_text(home.config.read_text() + '\n[sources.fleet]\ntype = "redis"\nurl = "${REDIS_URL}"\n')
    with PulseRegistry.from_toml(home.config):
        until(lambda: broker.client.info("clients")["blocked_clients"] == 2)
        until(is_silent_for_a_second)


def test_a_worker_gets_a_roundups_prompt_and_says_what_mattered(home, broker):
    module = '[[modules]]\nmodule_id = "m"\nsources = ["fleet"]\nwithin = "1s"\nrules = [{ then = "later" }]\n'
    tables = "".join(f'[{name}]\ntype = "redis"\nurl = "${{REDIS_URL}}"\n' for name in ("sources.fleet", "sinks.pool"))
    home.configure(tables + module)
    for title in ("Toner is low", "The roof leaks"):
        broker.client.xadd("pulse:events", {"event": json.dumps({"location": title, "title": title})})
    with PulseRegistry.from_toml(home.config) as registry:
        (fields,) = until(broker.entries)
        assert json.loads(fields["wake"])["kind"] == "roundup"
        assert "The roof leaks" in fields["prompt"]
        broker.answer(fields, '{"mattered": ["The roof leaks"]}')
        until(lambda: registry.status()["roundups"]["mattered"] == 1)
