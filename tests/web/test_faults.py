"""Each fault is shown, and has a way out, in a real browser."""

import http.server
import re
import threading
import time

import pytest

from pulse_actors import Refused
from pulse_actors.testing import RecordingSink, VirtualClock
from tests.support import QUICK, module, until
from tests.web.browsing import follow_edit

expect = pytest.importorskip("playwright.sync_api").expect

NOTES = module("notes", files='relevant_extensions = [".pdf"]')


class Refusing(RecordingSink):
    def deliver(self, question):
        raise Refused("no entry")


@pytest.fixture
def hook():
    """A server that answers each POST with its `status`."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            self.send_response(server.status)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status = 500
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def refuse(home, bench, sinks, wakes):
    home.configure(QUICK + NOTES)
    run = bench(start=False)
    for name in sinks:
        run.registry.add_sink(name, Refusing)
    run.registry.start()
    for number in range(wakes):
        run.emit(f"refused-{number}.pdf")
        run.settle()
    return run


def test_the_banner_of_a_failing_webhook_goes_with_its_last_failed_wake(home, bench, page, hook):
    home.configure(f'{QUICK}[sinks.hook]\ntype = "webhook"\nurl = "http://127.0.0.1:{hook.server_port}/"\n{NOTES}')
    run = bench()
    run.emit("a.pdf")
    run.settle()
    page.open("/")
    expect(page.locator(".notice.bad")).to_contain_text("500")
    page.button("Discard 1 wake").click()
    expect(page.get_by_role("status")).to_have_text("Discarded 1 wake.")
    run.after(5)
    page.refresh()
    expect(page.locator(".notice.bad")).to_have_count(0)


def test_a_sink_that_is_edited_to_a_missing_program_is_not_ok(home, bench, page):
    sink = QUICK + NOTES + '[sinks.run]\ntype = "command"\ncommand = ["%s"]\n'
    home.configure(sink % "true")
    run = bench()
    home.configure(sink % "no-such-program")
    follow_edit(run)
    page.open("/topology")
    expect(page.locator("#sinks .part.degraded")).to_contain_text("no-such-program")


def test_a_button_touches_only_the_failed_wakes_of_its_own_sink(home, bench, client, page):
    run = refuse(home, bench, ["one", "two"], 1)
    client.pause()
    for name in "abc":
        run.emit(f"{name}.pdf")
    run.after(2)
    page.open("/waiting")
    page.button("Discard 1 wake", page.locator(".notice", has_text="to one")).click()
    expect(page.locator(".notice.bad")).to_contain_text(["to two"])
    expect(page.locator("section h2")).to_have_text(
        ["agent 3 changes", "one 3 changes", "two 1 undelivered wake and 3 changes"]
    )


def test_waiting_lists_every_refused_wake_and_what_a_reminder_says(home, bench, client, page):
    run = refuse(home, bench, ["gateway"], 32)
    client.pause()
    run.registry.set_pulse("nudge", "alert", "Water the ferns.", interval="10m")
    run.after("11m")
    page.open("/waiting")
    expect(page.card("refused-")).to_have_count(30)
    expect(page.card("Water the ferns.")).to_have_count(2)
    page.get_by_role("link", name="More").click()
    expect(page.card("refused-")).to_have_count(2)


def test_a_typo_is_shown_with_the_limits_in_force_and_also_once_the_daemon_has_stopped(home, bench, dashboard, page):
    config = f"[prefrontal]\nmax_cost_per_day = 2.0\nmax_wakes_per_hour = 7\n{NOTES}"
    home.configure(config)
    run = bench(clock=VirtualClock(time.time() - 60))
    run.emit("a.pdf")
    run.registry.record_outcome(run.settle()[0].id, cost_usd=2.5)
    run.emit("b.pdf")
    home.configure(config + "oops\n")
    until(lambda: any(part["kind"] == "config" for part in run.registry.status()["health"]))
    run.after(5)

    web = dashboard()
    page.goto(web.link)
    expect(page.locator(".notice.bad")).to_contain_text(re.compile("The config has a mistake.*line", re.DOTALL))
    expect(page.locator("#money .meters").first).to_have_text("Of $2.00 allowed $2.50")
    page.locator("#held a").click()
    expect(page.locator(".footnote")).to_contain_text("at most 7 wakes an hour")
    run.registry.stop()
    page.refresh()
    expect(page.locator(".notice.bad")).to_contain_text("the daemon won't start with it")
    home.configure(config)
    page.refresh()
    expect(page.locator(".notice.bad")).to_have_count(0)


def test_a_broken_folder_and_a_broken_feed_are_named_on_every_page(home, bench, page, hook):
    feed = f'[sources.news]\ntype = "feed"\nurl = "http://127.0.0.1:{hook.server_port}/feed.xml"\n'
    home.configure(feed + module("scans", "absent", 'sources = ["news"]'))
    bench().after("1h")
    page.open("/wakes")
    expect(page.locator(".notice.bad")).to_contain_text([re.compile("The folder .*absent"), "The source news"])


def test_a_pulse_that_awaits_approval_is_no_problem_and_a_changed_one_has_no_old_result(home, bench, client, page):
    home.configure(NOTES)
    run = bench()
    script = {"id": "tidy", "type": "script", "instruction": "echo first", "interval": 3600}
    run.registry.call_tool("set_pulse", script)
    run.registry.approve_pulse("tidy")
    run.registry.run_pulse("tidy")
    page.open("/pulses")
    expect(page.locator("article details")).to_contain_text("first")
    run.registry.call_tool("set_pulse", script | {"instruction": "echo second"})
    run.after(5)
    page.open("/")
    expect(page.locator("#state")).to_have_text("Running")
    page.locator("#awaiting a").click()
    expect(page.locator("article")).to_contain_text("it hasn't run")


@pytest.mark.parametrize("include", ["/todo.md", "scans/**/*.pdf", "invoice-*"])
def test_the_file_that_the_welcome_names_wakes_the_agent(home, bench, page, include):
    home.configure(QUICK + module("notes", files=f'include = "{include}"'))
    run = bench()
    page.open("/")
    home.drop(page.locator(".steps code").inner_text())
    assert run.settle()
