"""Approving pulses, watching delivery and health, and how the pages look, in a real browser."""

import re
import shlex
import threading
import time

import pytest

from pulse_actors import Refused
from pulse_actors.testing import RecordingSink, VirtualClock
from tests.support import QUICK, module, until
from tests.web.dashboard import PAGES

expect = pytest.importorskip("playwright.sync_api").expect

NOTES = module("notes", files='relevant_extensions = [".pdf"]')
COMMANDS = [("disk", ["echo", "full"]), ("backup", ["./absent"])]


@pytest.fixture
def home(home):
    home.configure(QUICK + NOTES)
    return home


def agent_sets(client, id_, instruction, **more):
    client.call_tool("set_pulse", {"id": id_, "type": "script", "instruction": instruction, "interval": 3600, **more})


def states(client):
    return {pulse["id"]: pulse["state"] for pulse in client.list_pulses()}


def test_no_number_of_clicks_approves_a_script_that_was_not_read(client, page):
    agent_sets(client, "other", "true")
    agent_sets(client, "tidy", "echo harmless")
    page.open("/pulses")
    tidy = page.card("tidy")
    approve = page.button("Approve", tidy)
    approve.hover()
    page.mouse.down()  # The page stands still while a button is down, so the click is on the old version.
    agent_sets(client, "tidy", "echo swapped")
    page.mouse.up()
    expect(page.get_by_role("status")).to_contain_text("has changed since it was shown")
    expect(tidy.locator("pre")).to_have_text("echo swapped")
    for count in (2, 1):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
    page.keyboard.press("Enter")
    approve.click(force=True)
    expect(approve).to_be_disabled()
    assert set(states(client).values()) == {"awaiting_approval"}

    page.button("I have read it", tidy).click()
    approve.dblclick(delay=150)
    expect(tidy).to_contain_text("Allowed")
    assert states(client) == {"tidy": "active", "other": "awaiting_approval"}

    agent_sets(client, "new", "echo new")
    page.refresh()
    expect(page.button("Approve", page.card("echo new"))).to_be_disabled()
    expect(page.button("Approve", page.card("other"))).to_be_enabled()


def test_a_pending_pulse_shows_all_that_will_run_and_can_be_rejected_or_removed(client, page):
    details = {"alert_monitor": True, "condition": "memory > 80%", "expires_in": "9d"}
    agent_sets(client, "tidy", "echo one\necho two", **details)
    agent_sets(client, "once", "true", interval=None, at="2999-01-01T10:00")
    page.open("/pulses")
    tidy, once = page.card("tidy"), page.card("2999")
    assert tidy.locator("pre").inner_text() == "echo one\necho two"
    expect(tidy.locator("dd")).to_contain_text(
        ["every 1 h, if memory > 80%, until", "yes, through every sink", "10 min", "always happens"]
    )
    expect(once.locator("dd")).to_contain_text(["once, Tue 1 Jan 2999, 10:00", "no", "10 min"])

    page.button("Reject", tidy).click()
    expect(page.button("Reject", tidy)).to_have_attribute("aria-pressed", "true")
    expect(tidy).to_contain_text("It won't run")
    expect(tidy).not_to_contain_text(re.compile("it runs|will run|through every sink"))
    page.button("Remove", once).click()
    expect(once).to_have_count(0)
    assert states(client) == {"tidy": "rejected"}


def test_every_page_says_that_a_sink_refuses_and_offers_retry_and_discard(bench, page):
    got, refusing = [], threading.Event()

    class Gateway(RecordingSink):
        def deliver(self, question):
            if refusing.is_set():
                raise Refused("the <key> is wrong")
            got.append(question.changes[0].location)

    refusing.set()
    run = bench(start=False)
    run.registry.add_sink("gateway", Gateway)
    run.registry.start()
    run.emit("discarded.pdf")
    run.settle()
    for path in ("/", "/changes", "/topology"):
        page.open(path)
        expect(page.locator(".notice.bad")).to_contain_text("the <key> is wrong")
        expect(page.locator(".notice.bad button")).to_have_text(["Retry 1 wake", "Discard 1 wake"])
        expect(page.locator("#state")).to_have_text("1 problem")
    page.button("Discard 1 wake").click()
    expect(page.locator("#state")).to_have_text("Running")
    assert "never be delivered" in page.asked[0]

    retried = run.emit("retried.pdf")
    run.settle()
    refusing.clear()
    page.open("/waiting")
    expect(page.card("retried.pdf")).to_contain_text("Refused: the <key> is wrong")
    page.button("Retry 1 wake").click()
    expect(page.locator(".notice.bad")).to_have_count(0)
    run.after(2)
    assert got == [retried]


def test_a_sink_that_hangs_is_named_and_what_waits_behind_it_can_be_discarded(bench, client, page):
    released = threading.Event()

    class Stuck(RecordingSink):
        def deliver(self, question):
            released.wait()

    run = bench(clock=VirtualClock(time.time() - 600), start=False)
    run.registry.add_sink("stuck", Stuck)
    run.registry.start()
    try:
        for count, name in enumerate(("first.pdf", "second.pdf"), 1):
            run.emit(name)
            until(lambda: run.clock.advance(0.1) or len(run.wakes) == count)  # noqa: B023
        page.open("/waiting")
        expect(page.locator(".notice.bad")).to_contain_text("stuck. It has been delivering one wake for 10 min")
        expect(page.locator("article")).to_contain_text(["The sink has it now", "when its turn comes"])
        expect(page.locator(".notice.bad button")).to_have_count(0)
        page.button("Discard 1 waiting change").click()
        expect(page.card("second.pdf")).to_have_count(0)
    finally:
        released.set()


@pytest.mark.parametrize(
    ("limit", "words"),
    [
        ("max_wakes_per_hour = 1", r"until \w+ \d\d:\d\d, because the hourly cap of 1 was reached"),
        ('quiet_hours = ["00:00", "24:00"]', "until further notice, because quiet hours last all day"),
    ],
)
def test_a_limit_says_what_it_holds_and_why_and_until_when(home, bench, page, limit, words):
    home.configure(f"[prefrontal]\n{limit}\n{NOTES}")
    run = bench(clock=VirtualClock(time.time()))
    for name in ("first.pdf", "held.pdf"):
        run.emit(name)
        run.settle()
    page.open("/learning")
    expect(page.locator("#state")).to_have_text("Holding wakes")
    expect(page.locator("#held")).to_contain_text(re.compile(words + r"\.\s+\d changes? waits?,"))
    page.locator("#held a").click()
    expect(page.locator("section")).to_contain_text(re.compile(words))
    expect(page.card("held.pdf")).to_be_visible()


def test_a_pause_holds_wakes_until_resume_and_money_is_set_against_its_limits(home, bench, client, page):
    home.configure(f"[prefrontal]\nmax_cost_per_day = 2.0\n{NOTES}")
    run = bench(clock=VirtualClock(time.time() - 3700))
    page.open("/")
    page.get_by_text("Pause wakes").click()
    page.button("Until I resume").click()
    expect(page.locator("#state")).to_have_text("Paused")
    run.emit("a.pdf")
    assert not run.after(2)

    page.open("/pulses")
    expect(page.locator("#held")).to_contain_text("Wakes are paused until further notice. 1 change waits")
    page.button("Resume").click()
    expect(page.locator("#state")).to_have_text("Running")
    (wake,) = run.after(2)

    run.registry.record_outcome(wake.id, cost_usd=0.5)
    run.after("61m")
    page.open("/")
    expect(page.locator("#money .meters").first).to_have_text("Of $2.00 allowed $0.50")
    expect(page.locator("#money .meters rect.useful").first).to_have_attribute("width", "25%")
    money = client.status()["spending"]
    expect(page.locator("#money .meters").last).to_have_text(
        f"Spent ${money['month_usd']:.2f} With a heartbeat ${money['heartbeat_month_usd']:.2f}"
    )


def test_each_source_has_its_health_last_look_and_last_item(home, bench, page):
    sources = "".join(f'[sources.{name}]\ntype = "command"\ncommand = {command}\n' for name, command in COMMANDS)
    home.configure(sources + '[[modules]]\nmodule_id = "ops"\nsources = ["disk", "backup"]\n')
    bench(clock=VirtualClock(time.time())).settle()
    page.open("/topology")
    moment = r"\w+ \d\d:\d\d"
    expect(page.locator(".sources .part")).to_have_text(
        [
            re.compile(rf"backup\s+failing since {moment}\s+Last look {moment}\s+No item yet\s+.*absent"),
            re.compile(rf"disk\s+ok\s+Last look {moment}\s+Last item {moment}"),
        ]
    )


def test_a_new_user_is_told_what_is_watched_and_a_first_step_that_works(home, bench, page):
    page.open("/")
    expect(page.locator(".watching")).to_contain_text(f"The folder {home.inbox}")
    expect(page.locator(".steps li")).to_contain_text(["Start the daemon", f"such as {home.inbox}/test.pdf"])

    home.configure('[[modules]]\nmodule_id = "bills"\nsources = ["mail"]\nabout = "Mum\'s invoices"\n')
    run = bench()
    page.open("/")
    home.run(*shlex.split(page.locator(".steps pre").inner_text())[1:])
    assert run.after(2)
    expect(page.locator("#welcome")).to_have_count(0)
    expect(page.locator("#wakes article")).to_have_count(1)


def test_the_real_program_serves_the_page_which_says_when_it_has_gone(web, page):
    page.goto(web.link)
    page.wait_for_url(f"{web.base}/")
    web.kill()
    page.refresh()
    expect(page.get_by_role("status")).to_contain_text("isn't answering")


FAINTEST_TEXT = """() => {
  const light = (colour) => {
    const [r, g, b] = colour.match(/[\\d.]+/g).map((c) => ((c / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(node.parentElement) : colour;
  };
  const texts = [...document.body.querySelectorAll("*")].filter((node) =>
    [...node.childNodes].some((child) => child.nodeType === Node.TEXT_NODE && child.data.trim()));
  const ratios = texts.map((node) => light(getComputedStyle(node).color) / light(behind(node)));
  return Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio)));
}"""
LOWEST_CONTROL = """() => Math.min(...[...document.querySelectorAll("button, select, input, summary, nav a")]
  .filter((node) => node.checkVisibility()).map((node) => node.getBoundingClientRect().height))"""


def test_every_page_fits_a_phone_has_enough_contrast_and_uses_plain_words(bench, client, page):
    run = bench()
    location = run.emit("long" * 60 + ".txt")
    for name in ("long" * 60 + ".pdf", "b.pdf"):
        run.emit(name)
    (wake,) = run.settle()
    client.record_feedback(wake.id, useful=False)
    client.pause("1h")
    run.emit("held" * 60 + ".pdf")
    run.after(2)
    agent_sets(client, "x" * 200, "y" * 900)

    page.set_viewport_size({"width": 360, "height": 740})
    for path in (*PAGES, f"/wakes/{wake.id}", f"/why?location={location}", "/why?location=/elsewhere"):
        page.open(path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        assert page.evaluate(LOWEST_CONTROL) >= 44, path
        words = page.locator("body").text_content()
        assert not re.findall(r"(?i)retina|limbic|prefrontal|\bprior\b|logit|fingerprint|topology", words), path
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            assert page.evaluate(FAINTEST_TEXT) >= 4.5, (path, scheme)
