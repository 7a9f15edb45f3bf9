import os
import sys

import pytest

from pulse_actors import PulseClient
from pulse_actors.text import printable
from tests.support import JSONL, QUICK, module, until
from tests.web.dashboard import PAGES

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=60_000)

TAG = "<img src=x onerror=alert(1)>"
PDFS = 'relevant_extensions = [".pdf"]'


@pytest.fixture
def home(home):
    home.configure(QUICK + "[clusters.notes]\nexplore = 0\n" + module("notes", files=PDFS) + JSONL)
    return home


@pytest.fixture
def client(home):
    with PulseClient.from_toml(home.config) as client:
        yield client


def test_clicks_on_useless_stop_the_daemon_waking_for_that_kind(home, daemon, client, web, page):
    daemon()
    names = [f"invoice-{number}.pdf" for number in range(4)]
    for name in names:
        home.drop(name)
        until(lambda name=name: name in home.woken())
    for name in names:
        useless = page.locator("article", has_text=name).get_by_role("button", name="Useless")
        useless.click()
        expect(useless).to_have_attribute("aria-pressed", "true")
    assert page.url == f"{web.base}/"

    page.get_by_role("link", name="Learning").click()
    expect(page.locator("main")).to_contain_text("4 labels on record")
    expect(page.locator("main")).not_to_contain_text("yet to learn")
    expect(page.locator(".lessons").last).to_contain_text("'invoice' in the name")

    def stopped(path):
        (verdict,) = until(lambda: [v for v in client.why(path)["verdicts"] if v["state"] != "pending"])
        return verdict["state"] == "below"

    later = (home.drop(f"invoice-{number}.pdf") for number in range(4, 8))  # the daemon loads new weights soon after
    assert any(map(stopped, later))


def test_odd_names_stay_text_and_survive_the_button_and_the_search(home, bench, client, web, page):
    names = [f"{TAG}.txt", "two\nlines\r & 100% \\n+#.txt", "\u202eevil.txt"]
    names += [os.fsdecode(b"caf\xe9.txt")] * (sys.platform == "linux")
    run = bench()
    for name in (f"{TAG}.pdf", *names):
        home.drop(name)
    (wake,) = run.settle()
    run.registry.record_outcome(wake.id, reply="<script>alert(2)</script>")
    run.registry.stop()

    for path in PAGES:
        page.goto(web.base + path)
        assert page.locator("main img, main script").count() == 0
    page.goto(f"{web.base}/wakes")
    expect(page.locator(".question")).to_contain_text(f"{TAG}.pdf")
    expect(page.locator("pre")).to_have_text("<script>alert(2)</script>")

    page.goto(f"{web.base}/near-misses")
    for name in names:
        page.locator("article", has_text=printable(name)).get_by_role("button").click()
    expect(page.get_by_role("button", name="Should have woken", pressed=True)).to_have_count(len(names))
    assert {line["location"] for line in client.export() if line["report_if_missed"]} == {
        str(home.inbox / name) for name in names
    }

    for name in names:
        page.get_by_role("searchbox").fill(printable(name))
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_contain_text("Locations with")
        page.get_by_role("link", name=printable(name)).click()
        expect(page.locator("h1")).to_have_text(printable(str(home.inbox / name)))
        expect(page.locator("main")).to_contain_text("stopped at the limbic layer")


def test_a_new_wake_moves_nothing_that_is_in_use(bench, web, page):
    run = bench()
    run.emit("first.pdf")
    run.settle()
    page.goto(f"{web.base}/wakes")
    first = page.locator("article", has_text="first.pdf")
    useful = first.get_by_role("button", name="Useful")
    page.get_by_role("searchbox").fill("half typed")
    first.locator("summary").click()
    useful.hover()
    useful.focus()
    first.locator(".question").evaluate("node => getSelection().selectAllChildren(node)")
    place = useful.bounding_box()

    run.emit("second.pdf")
    run.settle()
    expect(page.locator("article").first).to_contain_text("second.pdf")

    assert useful.bounding_box() == pytest.approx(place, abs=1)
    assert "first.pdf" in page.evaluate("String(getSelection())")
    expect(first.locator(".explanation")).to_be_visible()
    expect(page.get_by_role("searchbox")).to_have_value("half typed")
    run.registry.stop()
    page.keyboard.press("Enter")
    expect(useful).to_have_attribute("aria-pressed", "true")
    expect(useful).to_be_focused()

    web.kill()
    expect(page.get_by_role("status")).to_contain_text("isn't answering")


def test_only_the_version_of_a_pulse_that_was_read_is_approved(client, web, page):
    def agent_sets(id_, instruction):
        client.call_tool("set_pulse", {"id": id_, "type": "script", "instruction": instruction, "interval": 3600})

    agent_sets("tidy", "echo harmless")
    page.goto(f"{web.base}/pulses")
    agent_sets("tidy", "echo swapped")
    agent_sets("other", "true")
    expect(page.locator("article")).to_have_count(2)
    tidy = page.locator("article", has_text="tidy")
    assert tidy.locator("pre").inner_text() == "echo harmless"

    tidy.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("status")).to_contain_text("has changed since it was shown")
    expect(tidy.locator("pre")).to_have_text("echo swapped")
    assert all(pulse["awaiting_approval"] for pulse in client.list_pulses())

    tidy.get_by_role("button", name="Approve").click()
    expect(tidy.get_by_role("button")).to_have_count(0)
    assert {pulse["id"]: pulse["state"] for pulse in client.list_pulses()} == {
        "tidy": "active",
        "other": "awaiting_approval",
    }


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


def test_every_page_fits_a_phone_and_has_enough_contrast(bench, client, web, page):
    run = bench()
    run.emit("long" * 60 + ".pdf")
    run.emit("long" * 60 + ".txt")
    (wake,) = run.settle()
    run.registry.stop()
    client.record_feedback(wake.id, useful=False)
    client.call_tool("set_pulse", {"id": "x" * 200, "type": "script", "instruction": "y" * 900, "interval": 60})

    page.set_viewport_size({"width": 360, "height": 740})
    for path in PAGES:
        page.goto(web.base + path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            assert page.evaluate(FAINTEST_TEXT) >= 4.5, (path, scheme)
