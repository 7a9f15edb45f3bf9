"""Trying other settings, in a real browser."""

import json
from pathlib import Path

import pytest

from tests.support import QUICK
from tests.web.browsing import follow_edit

expect = pytest.importorskip("playwright.sync_api").expect

TABLE = '[[modules]]\nmodule_id = "bills"  # mine\nsources = ["mail"]\nabout = "Invoices"\n'
ONE_LINE = """modules = [
  { module_id = "bills", sources = ["mail"], about = "Invoices" },
  { module_id = "news", sources = ["news"], about = "Invoices" },
]
"""
IN_A_FILE = 'modules = [{ file = "bills.json" }]\n'
SHARED = "[clusters.home]\nthreshold = 0.65\n" + "".join(
    f'[[modules]]\nmodule_id = "{name}"\ncluster = "home"\nsources = ["mail"]\nabout = "{about}"\n'
    for name, about in (("bills", "Invoices"), ("post", "Parcels"))
)
TITLES = ["Your invoice", "Parcel delivery today", "Weekend plans"]


def wakes_at_once(run, titles=TITLES):
    woke = []
    for title in titles:
        run.registry.emit({"source": "mail", "location": f"mail/{len(run.events)}-{id(run)}", "title": title})
        woke.append(bool(run.settle()))
    return woke


def try_out(page, about, threshold):
    page.get_by_label("About").fill(about)
    page.get_by_label("Threshold").fill(threshold)
    with page.expect_navigation():
        page.button("Try").click()


def paste(page):
    """Make the edits that the page gives."""
    expect(page.locator(".paste .old").first).to_be_visible()
    for edit in page.locator(".paste").all():
        file, old = Path(edit.get_attribute("data-file")), edit.locator(".old").inner_text()
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, "".join(edit.locator(".new").all_inner_texts()), 1))


@pytest.mark.parametrize(
    ("modules", "indent"),
    [(TABLE, 0), (TABLE + "[clusters]\nbills.threshold = 0.65\n", 0), (ONE_LINE, 0), (IN_A_FILE, 2), (IN_A_FILE, None)],
    ids=["table", "cluster", "one line", "json", "json in one line"],
)
def test_the_lines_fit_how_the_module_is_written_and_do_what_was_shown(home, bench, page, modules, indent):
    module = {"module_id": "bills", "sources": ["mail"], "about": "Invoices"}
    (home.path / "bills.json").write_text(json.dumps(module, indent=indent))
    home.configure(modules + QUICK)
    run = bench()
    assert wakes_at_once(run) == [True, False, False]

    page.open("/try")
    try_out(page, 'Parcels \\ "deliveries"', "0.7")
    expect(page.locator("#gained .title")).to_have_text(TITLES[1])
    expect(page.locator("#lost .title")).to_have_text(TITLES[0])
    paste(page)
    follow_edit(run)
    assert wakes_at_once(run) == [False, True, False]
    page.open("/try")
    expect(page.get_by_label("Threshold")).to_have_value("0.7")

    try_out(page, "", "0.7")
    paste(page)
    follow_edit(run)
    assert wakes_at_once(run) == [True, True, True]


def test_a_threshold_that_other_modules_share_is_tried_on_them_too(home, bench, page):
    home.configure(QUICK + SHARED)
    assert wakes_at_once(bench()) == [True, True, False]
    page.open("/try")
    expect(page.locator("#outcome")).to_contain_text("2 of 3 changes")
    expect(page.locator("#shared")).to_contain_text("also applies to post")
    try_out(page, "Invoices", "0.99")
    expect(page.locator("#lost .name")).to_have_text(["post", "bills"])
    try_out(page, "the", "0.99")
    expect(page.locator("#invalid")).to_contain_text("names no topic")


def test_the_page_follows_ratings_and_edits_and_leads_to_every_change(home, bench, client, page):
    home.configure(QUICK + TABLE)
    run = bench()
    wakes_at_once(run, ["Your invoice", *(f"Weekend plans {number}" for number in range(36))])
    run.registry.stop()
    page.open("/try")
    expect(page.locator("#outcome")).to_contain_text("1 of 37")
    for useful, outcome in ((False, "0 of 37"), (True, "1 of 37")):
        client.record_feedback(run.wakes[0].id, useful)
        page.refresh()
        expect(page.locator("#outcome")).to_contain_text(outcome)

    home.configure(QUICK + TABLE.replace("Invoices", "Invoices and rent"))
    page.refresh()
    expect(page.get_by_label("About")).to_have_value("Invoices and rent")
    page.get_by_role("link", name="All 36 changes").click()
    expect(page.locator("article")).to_have_count(30)
    page.get_by_role("link", name="More").click()
    expect(page.locator("article")).to_have_count(6)
