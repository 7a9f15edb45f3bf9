"""Which answers of a server are news, and what a page that is read says."""

import hashlib
import sqlite3
from contextlib import closing

import pytest

from pulse_actors.fingerprints import Fingerprint
from tests.content import samples
from tests.sources.test_network import watcher, watching  # noqa: F401
from tests.support import Bench
from tests.transport.server import refusing_port

# ruff: noqa: F811

HTML, JSON = ({"Content-Type": kind} for kind in ("text/html", "application/json"))


def reader(url, more=""):
    return watcher(url, more).replace("question_template", "read = true\nquestion_template")


def changes(wakes):
    return [change for wake in wakes for change in wake.changes]


def kinds(wakes):
    return [change.delta_type for change in changes(wakes)]


@pytest.mark.parametrize("status", [404, 410])
def test_a_page_that_appears_goes_and_returns_is_news_each_time_once(server, watching, status):
    bench = watching(watcher(server.page("/", "no such page", status)))
    assert (bench.after("20m"), bench.health("endpoint")["state"]) == ([], "degraded")
    server.page("/", "results")
    assert kinds(bench.after("20m")) == ["created"]
    server.page("/", "no such page", status)
    assert kinds(bench.after("20m")) == ["deleted"]
    bench.restart()
    assert bench.after("2h") == []
    server.page("/", "results")
    assert kinds(bench.after("10m")) == ["created"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("answer", "duration"),
    [
        (("no such page", 404), "5m50s"),
        (("busy", 503), "50m"),
        (("", 204), "50m"),
        (("checking your browser", 202), "50m"),
        (('{"a"', 206), "50m"),
        (("", 200), "50m"),
        (("<h1>Sign in to the Wi-Fi</h1>", 200, HTML), "50m"),
    ],
)
def test_a_passing_answer_that_is_no_version_of_the_page_is_no_news(server, watching, answer, duration):
    bench = watching(watcher(server.page("/", '{"a": 1}', headers=JSON)))
    server.page("/", *answer)
    assert bench.after(duration) == []
    server.page("/", '{"a": 1}', headers=JSON)
    assert bench.after("10m") == []


@pytest.mark.parametrize("first", [("<p>Sold out", 200), ("", 204)])
def test_a_selection_that_the_first_fetch_lacked_is_news_when_it_appears(server, watching, first):
    bench = watching(watcher(server.page("/", *first), 'select = "button"'))
    server.page("/", "<button>Buy</button>")
    assert kinds(bench.after("10m")) == ["created"]


def test_a_page_that_stays_empty_is_news_in_the_end(server, watching):
    bench = watching(watcher(server.page("/", "one")))
    server.page("/", "")
    assert kinds(bench.after("70m")) == ["modified"]


def test_json_in_another_order_or_layout_is_no_news(server, watching):
    bench = watching(watcher(server.page("/", '{"a": 1, "b": {"c": "ü", "d": 2}}')))
    server.page("/", '{"b":{"d":2,\n"c":"\\u00fc"},"a":1}')
    assert bench.after("6m") == []
    server.page("/", '{"a": 2, "b": {"c": "ü", "d": 2}}')
    assert kinds(bench.after("6m")) == ["modified"]


def test_retry_after_is_obeyed_beyond_the_interval(server, watching):
    bench = watching(watcher(server.page("/", "", 429, {"Retry-After": "3600"})))
    bench.after("59m")
    assert len(server.seen) == 1
    bench.after("90s")
    assert len(server.seen) == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "narrowing"),
    [("<div>" * 200_000 + "<h1>Hi</h1>", 'select = "h1"'), ("a" * 100, 'strip = "(a+)+b"')],
    ids=["nesting", "pattern"],
)
def test_a_page_that_takes_too_long_to_narrow_ends_at_its_time_out(server, watching, page, narrowing):
    bench = watching(watcher(server.page("/", page), f"{narrowing}\ntimeout = 1"))
    assert bench.health("endpoint")["detail"] == "reading it timed out after 1 s"


def test_a_page_gives_its_new_lines_and_what_they_replaced(server, watching):
    page = "<title>Course</title><p>Week 1<p>Exam on {}<p>Room 4"
    bench = watching(reader(server.page("/", page.format("Monday"), headers=HTML)))
    bench.restart()
    server.page("/", page.format("Friday<p>Bring a pen"), headers=HTML)
    (change,) = changes(bench.after("6m"))
    assert (change.title, change.text) == ("Course", "Exam on Friday\nBring a pen")
    assert (change.features["previous"], change.features.get("value")) == ("Exam on Monday", None)


def test_a_selection_gives_its_number_and_the_one_before(server, watching):
    bench = watching(reader(server.page("/", "<b>1.349,00 €</b> 12 reviews"), 'select = "b"'))
    server.page("/", "<b>299,50 €</b> 13 reviews")
    (change,) = changes(bench.after("6m"))
    assert (change.text, change.features["previous"]) == ("299,50 €", "1.349,00 €")
    assert (change.features["value"], change.features["previous_value"]) == (299.5, 1349)


def test_a_number_that_crosses_a_line_is_never_held_back_as_flapping(server, watching, monkeypatch):
    monkeypatch.setattr(Fingerprint, "lines", (300,))
    bench = watching(reader(server.page("/", "349")))
    for price in (299, 349, 299, 280, 299):
        server.page("/", str(price))
        bench.after("5m")
    assert [event.features["value"] for event in bench.events] == [299, 349, 299, 280]


@pytest.mark.slow
def test_a_state_that_was_held_back_has_its_text_once_it_has_lasted(server, watching):
    def show(text):
        server.routes["/"] = lambda h: h.answer(
            *(("", 304) if h.headers["if-none-match"] == text else (text, 200)), {"ETag": text}
        )

    show("open")
    bench = watching(reader(server.url()))
    show("closed")
    bench.after("6m")
    show("open")
    (change,) = changes(bench.after("70m"))
    assert (change.text, change.features["previous"]) == ("open", "closed")


def test_a_page_that_is_a_document_is_read_or_else_judged_by_its_address(server, watching):
    pdf = {"Content-Type": "application/pdf"}
    bench = watching(reader(url := server.page("/", samples.pdf("Soup"), headers=pdf)))
    server.page("/", samples.pdf("Salad"), headers=pdf)
    assert [change.text for change in changes(bench.after("6m"))] == ["Salad"]
    server.page("/", samples.pdf("Stew", locked=True), headers=pdf)
    assert [change.text for change in changes(bench.after("6m"))] == [None]
    assert bench.registry.why(url)["note"] == "it was judged by its address: it is locked with a password"


def test_nothing_is_stored_of_a_page_that_no_module_reads(home, server, watching):
    url = server.page("/", "<b>zeppelin 98761</b>")
    watching(reader(url, 'select = "b"')).registry.close()
    assert b"zeppelin 98761" in home.stored()
    bench = watching(watcher(url, 'select = "b"'))
    server.page("/", "<b>zeppelin 98762</b>")
    assert kinds(bench.after("6m")) == ["modified"]
    bench.registry.close()
    assert not [word for word in (b"zeppelin", b'": 98761', b'": 98762') if word in home.stored()]


def test_a_service_wakes_once_when_it_is_down_and_once_when_it_is_back(server, watching):
    url = server.page("/", "uptime 1")
    bench = watching(
        f'[[modules]]\nmodule_id = "ops"\nsignal_priors.network.endpoints = {{ url = "{url}", status = true }}'
    )
    server.page("/", "", 503)
    assert bench.after("5m50s") == []  # It has been down for less than a minute since it was first found so.
    server.page("/", "uptime 2")
    assert bench.after("10m") == []
    for _ in range(2):
        server.page("/", "", 503, {"Retry-After": "86400"})
        (wake,) = bench.after("6m10s")
        assert bench.after("2h") == []
        assert wake.question.startswith(f"The service at {url} is down.")
        assert (wake.changes[0].text, wake.changes[0].features["status"]) == ("HTTP 503 Service Unavailable", 503)
        server.page("/", "", 204)
        (wake,) = bench.after("10m")
        assert wake.question.startswith(f"The service at {url} is up again.")


def test_a_service_that_is_down_from_the_start_is_news(watching):
    with refusing_port() as port:
        bench = watching(watcher(f"http://127.0.0.1:{port}/", "status = true"))
        (change,) = changes(bench.after("20m"))
    assert (change.features["up"], change.text) == (False, "connection refused")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "narrowing", "compared"),
    [
        ('{"b":1,"a":"one"}', "", '{"b":1,"a":"one"}'),
        ("<rss><item>a<![CDATA[b]]> one</item>", 'select = "item"', "a one"),
    ],
)
@pytest.mark.parametrize("has_changed", [False, True])
def test_a_state_of_the_first_release_wakes_only_if_the_page_has_changed(
    home, server, watching, page, narrowing, compared, has_changed
):
    config = watcher(server.page("/", page), narrowing)
    watching(config).registry.close()
    digest = hashlib.sha256(compared.encode()).hexdigest()[:32]
    state = f'{{"current": "{digest}", "since": 0, "reported": "{digest}", "known": {{"{digest}": 0}}}}'
    with closing(sqlite3.connect(home.path / ".pulse/state.db")) as db, db:
        db.execute("UPDATE marks SET value = ? WHERE kind = 'endpoint'", [state])
    server.page("/", page.replace("one", "two") if has_changed else page)
    bench = Bench(home)
    with closing(bench.registry):
        assert len(bench.after("6m")) == has_changed


def priced(url, rule):
    rules = f'[[modules.rules]]\nthen = "wake"\n{rule}\n[[modules.rules]]\nthen = "ignore"\n'
    table = f'[sources.shop]\ntype = "network"\nurl = "{url}"\nselect = "p"\n'
    return f'{table}[[modules]]\nmodule_id = "m"\nsources = ["shop"]\n{rules}'


def test_a_reduced_price_wakes_and_one_that_cannot_be_read_is_reported(server, watching):
    bench = watching(priced(server.page("/", "<p>$320"), "below = { value = 300 }"))
    server.page("/", "<p><del>$320.00</del> <ins>$249.00</ins>")
    assert [change.features["value"] for change in changes(bench.after("6m"))] == [249]
    server.page("/", "<p>$199, or 3 payments of $70")
    assert bench.after("20m") == []
    assert "need one number" in bench.health("endpoint")["detail"]
    (wake,) = bench.after("2h")
    assert "3 payments" in wake.question


@pytest.mark.parametrize(("chance", "wakes"), [(80, 1), (40, 0)])
def test_a_number_that_is_past_its_limit_from_the_start_wakes_once(home, server, bench, chance, wakes):
    home.configure(priced(server.page("/", f"<p>{chance}%"), "above = { value = 60 }"))
    running = bench()
    assert len(running.after("6m")) == wakes
    running.restart()
    server.page("/", f"<p>{chance + 5}%")
    assert running.after("20m") == []


def test_the_same_items_in_another_order_are_no_news(server, watching):
    bench = watching(reader(server.page("/", "<ul><li>Tea<li>Milk</ul>"), 'select = "ul"'))
    server.page("/", "<ul><li>Milk<li>Tea</ul>")
    assert bench.after("2h") == []
    server.page("/", "<ul><li>Milk<li>Jam<li>Tea</ul>")
    assert [change.text for change in changes(bench.after("6m"))] == ["Jam"]
