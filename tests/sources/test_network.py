import json

import pytest

from pulse_actors import PulseRegistry
from pulse_actors.sources.web.fetching import MAX_BODY
from tests.support import until
from tests.transport.server import Handler

SETTINGS = '[retina]\ntick = "1d"\nrescan = "1d"\n[prefrontal]\ncooldown = 0\n'


def watcher(url, more="", name="course"):
    return f"""
[[modules]]
module_id = "{name}"
question_template = "Did {{location}} announce anything?"
[[modules.signal_priors.network.endpoints]]
url = "{url}"
{more}
"""


@pytest.fixture
def watching(home, bench):
    def start(*modules):
        home.configure(SETTINGS + "".join(modules))
        started = bench()
        assert started.settle() == []
        return started

    return start


def test_the_first_fetch_is_silent_and_a_change_wakes_once(server, watching):
    bench = watching(watcher(url := server.page("/", "one")))
    assert bench.after("10m") == []
    server.page("/", "two")
    (wake,) = bench.after("20m")
    assert wake.question == f"Did {url} announce anything?"
    assert [(change.source, change.location, change.delta_type) for change in wake.changes] == [
        ("network", url, "modified")
    ]
    assert len(server.seen) == 7


def test_the_baseline_survives_a_restart(server, watching):
    bench = watching(watcher(server.page("/", "one")))
    bench.restart()
    assert bench.settle() == []
    bench.registry.stop()
    server.page("/", "two")
    bench.registry.start()
    assert len(bench.settle()) == 1


def test_an_endpoint_is_fetched_as_soon_as_the_machine_wakes(server, watching):
    bench = watching(watcher(server.page("/", "one"), 'interval = "6h"'))
    server.page("/", "two")
    bench.clock.suspend("8h")
    assert len(bench.after("2m")) == 1


@pytest.mark.parametrize(
    ("told", "asked", "values"),
    [
        ("ETag", "if-none-match", ['"a"', '"b"']),
        ("Last-Modified", "if-modified-since", ["Mon, 05 Jan 2026 10:00:00 GMT", "Mon, 05 Jan 2026 12:07:00 GMT"]),
    ],
)
def test_requests_are_conditional(server, watching, told, asked, values):
    def answer(handler):
        fresh = handler.headers.get(asked) == values[0]
        handler.answer("" if fresh else values[0], 304 if fresh else 200, {told: values[0]})

    first, second = values
    server.routes["/"] = answer
    bench = watching(watcher(server.url()))
    assert (bench.after("5m"), bench.health("endpoint")["state"]) == ([], "ok")
    values = [second]
    assert len(bench.after("11m")) == 1
    assert [seen.headers.get(asked) for seen in server.seen] == [None, first, first, second]


@pytest.mark.parametrize(
    ("answer", "detail"),
    [
        (lambda handler: handler.answer("<main>sorry</main>", 503), "HTTP 503 Service Unavailable"),
        (lambda handler: handler.answer("<p>log in</p>"), "the selector 'main' matches nothing"),
        (lambda handler: handler.answer(b"<main>" + bytes(MAX_BODY)), "the answer is larger than 5 MB"),
        (lambda handler: handler.drip(b"HTTP/1.0 200 OK\r\n\r\n<main>"), "timed out after 1 s"),
    ],
    ids=["error", "selector", "size", "time"],
)
def test_trouble_is_degraded_health_and_no_change(server, watching, answer, detail):
    bench = watching(watcher(server.page("/", "<main>one</main>"), 'select = "main"\ntimeout = 1\ninterval = "1h"'))
    server.routes["/"] = answer
    assert bench.after("1h") == []
    assert (bench.health("endpoint")["state"], bench.health("endpoint")["detail"]) == ("degraded", detail)
    server.page("/", "<main>one</main>")
    assert (bench.after("1m"), bench.health("endpoint")["state"]) == ([], "ok")


def test_a_page_that_flaps_wakes_once_and_again_when_it_has_settled_back(server, watching):
    bench, wakes = watching(watcher(server.page("/", "up"))), []
    for state in ("down", "up") * 10:
        server.page("/", state)
        wakes += bench.after("5m")
    assert len(wakes) == 1
    assert "gone back to an earlier state" in bench.registry.why(server.url())["note"]
    assert len(bench.after("70m")) == 1
    assert bench.registry.why(server.url())["note"] is None


@pytest.mark.slow
def test_a_state_from_long_ago_is_news_again(server, watching):
    bench = watching(watcher(server.page("/", "up"), 'interval = "1h"'))
    server.page("/", "down")
    assert len(bench.after("2d")) == 1
    server.page("/", "up")
    assert len(bench.after("61m")) == 1


def test_modules_share_a_fetch_and_each_hears_only_of_its_own_view(server, watching):
    url = server.page("/", json.dumps({"a": 1, "b": 1}))
    first, second = 'json_pointer = "/a"', 'json_pointer = "/b"'
    bench = watching(
        watcher(url, first, "a"), watcher(url, first + '\ninterval = "1h"', "a2"), watcher(url, second, "b")
    )
    assert len(server.seen) == 2
    server.page("/", json.dumps({"a": 2, "b": 1}))
    assert sorted(wake.module_id for wake in bench.after("6m")) == ["a", "a2"]


def test_secrets_are_sent_and_shown_nowhere(server, watching, home, monkeypatch):
    url = server.page("/", "one") + "?key=${PAGE_KEY}"
    bench = watching(watcher(url, 'headers = { Authorization = "Bearer ${PAGE_KEY}" }'))
    assert bench.health("endpoint")["detail"] == "the environment variable PAGE_KEY is not set"
    monkeypatch.setenv("PAGE_KEY", "s3cret")
    bench.after("1m")
    server.page("/", "two")
    assert bench.after("6m")[0].changes[0].location == url
    assert (server.seen[0].path, server.seen[0].headers["authorization"]) == ("/?key=s3cret", "Bearer s3cret")
    assert not [path for path in home.path.glob(".pulse/*.db*") if b"s3cret" in path.read_bytes()]


def test_an_endpoint_that_hangs_delays_neither_another_nor_a_stop(server, home, caplog):
    server.routes["/slow"] = Handler.hang
    home.configure(
        watcher(server.url("/slow"), "timeout = 600") + watcher(server.page("/"), "interval = 0.02", "quick")
    )
    with PulseRegistry.from_toml(home.config):
        until(lambda: len(server.seen) > 5)
    assert [seen.path for seen in server.seen].count("/slow") == 1
    assert "still busy" not in caplog.text


def test_two_parts_of_a_page_that_change_together_wake_both_modules_of_a_cluster(server, watching):
    url = server.page("/", '{"a": 0, "b": 0}')
    parts = (watcher(url, f'json_pointer = "/{name}"', name) for name in "ab")
    bench = watching(*(part.replace("question_template", 'cluster = "one"\nquestion_template') for part in parts))
    server.page("/", '{"a": 1, "b": 1}')
    assert sorted(wake.module_id for wake in bench.after("10m")) == ["a", "b"]


def test_one_url_with_two_sets_of_headers_is_two_pages_and_no_header_is_stored(home, server, watching):
    pages = {"hunter2-a": "one", "hunter2-b": "one"}
    server.routes["/"] = lambda handler: handler.answer(pages[handler.headers["authorization"]])
    bench = watching(*(watcher(server.url(), f'headers.authorization = "hunter2-{name}"', name) for name in "ab"))
    pages["hunter2-b"] = "two"
    assert [wake.module_id for wake in bench.after("10m")] == ["b"]
    assert home.json("why", server.url())["forecast"][0]["modules"] == ["b"]
    assert b"hunter2" not in home.stored()
