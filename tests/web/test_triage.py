"""Finding, reading and rating wakes and changes, in a real browser."""

import os
import re
import sys
import time
from datetime import UTC, datetime

import pytest

from pulse_actors.limits import DAY
from pulse_actors.testing import VirtualClock
from pulse_actors.text import printable
from tests.support import QUICK, module, until
from tests.web.dashboard import PAGES

expect = pytest.importorskip("playwright.sync_api").expect

TAG = "<img src=x onerror=alert(1)>"
NOTES = "[clusters.notes]\nexplore = 0\n" + module("notes", files='relevant_extensions = [".pdf"]')
BILLS = '[[modules]]\nmodule_id = "bills"\nsources = ["mail"]\nabout = "Invoices and payment reminders"\n'


@pytest.fixture
def home(home):
    home.configure(QUICK + NOTES + BILLS)
    return home


def wakes_for(run, *names):
    """One wake for each file, in turn."""
    return [wake for name in names if run.emit(name) for wake in run.settle()]


def mail(run, number, title, text=None, **more):
    run.registry.emit({"source": "mail", "location": f"mail/{number}", "title": title, "text": text, **more})
    return run.settle()


def labels(client):
    return {
        os.path.basename(line["location"]): line["useful"] for line in client.export() if line["useful"] is not None
    }


def test_useless_wakes_teach_a_kind_that_one_click_brings_back(home, bench, page):
    run = bench()
    names = [f"flyer-{number}.pdf" for number in range(4)]
    wakes_for(run, *names)
    page.open("/wakes")
    for name in names:
        page.button("Useless", page.card(name)).click()
    expect(page.button("Useless", pressed=True)).to_have_count(4)
    assert page.url == f"{page.base}/wakes"
    run.after(2)
    assert not wakes_for(run, "flyer-4.pdf")

    page.get_by_role("link", name="Learning").click()
    expect(page.locator("main")).to_contain_text("4 labels on record")
    expect(page.locator(".lessons").last).to_contain_text("'flyer' in the name")
    kind = page.locator("#held-back article")
    expect(kind).to_contain_text("'flyer' in the name")
    expect(kind).to_contain_text("flyer-4.pdf")

    page.button("Wake for these again").click()
    expect(page.get_by_role("status")).to_contain_text(
        re.compile("None was deleted.*would now score.*and wake the agent")
    )
    run.after(2)
    page.refresh()
    expect(kind).to_have_count(0)
    assert wakes_for(run, "flyer-5.pdf")
    assert len(labels(run.registry)) == 4

    page.button("Undo", page.locator("#woken")).click()
    expect(page.get_by_role("status")).to_contain_text("count for this kind again")
    run.after(2)
    assert not wakes_for(run, "flyer-6.pdf")


def test_one_file_in_a_wake_of_200_is_rated_and_undone(bench, client, page):
    run = bench(clock=VirtualClock(time.time() - 600))
    for number in range(200):
        run.emit(f"scan-{number:03}.pdf")
    (wake,) = run.settle()
    page.open("/wakes")
    page.get_by_role("link", name="Rate its 200 changes one by one").click()
    page.get_by_role("link", name="Next changes").click()
    expect(page.locator("#changes article").first).to_contain_text("scan-050.pdf")
    page.get_by_label("Find a change in this wake").fill("SCAN-137")
    page.keyboard.press("Enter")
    expect(page.locator("#changes article")).to_have_count(1)

    file, whole = page.locator("#changes article"), page.locator(f"#wake-{wake.id}")
    page.button("Useless", file).click()
    expect(whole).to_contain_text("0 useful and 1 useless")
    expect(page.get_by_role("button", pressed=True)).to_have_count(1)
    assert labels(client) == {"scan-137.pdf": False}

    page.button("Undo", file).click()
    expect(page.get_by_role("button", pressed=True)).to_have_count(0)
    assert (labels(client), client.wake(wake.id)["useful"]) == ({}, None)

    page.button("Useless", file).click()
    expect(whole).to_contain_text("1 useless")
    page.button("Useful", whole).click()
    expect(page.button("Useful", pressed=True)).to_have_count(2)
    assert page.asked == ["This replaces your ratings of single changes in this wake."]

    page.button("Useless", file).click()
    expect(whole).to_contain_text("199 useful and 1 useless")
    page.open("/wakes?rating=useless")
    expect(page.locator("article")).to_have_count(0)
    page.open("/")
    expect(page.locator("#useful .figure")).to_have_text("100%")
    page.button("Undo", whole).click()
    expect(page.button("Useful", whole, pressed=True)).to_be_visible()
    page.button("Undo", whole).click()
    expect(whole).to_contain_text("0 useful and 1 useless")
    assert labels(client) == {"scan-137.pdf": False}


def test_a_day_of_wakes_takes_a_key_each_and_a_slip_can_be_undone(bench, client, page):
    run = bench()
    wakes_for(run, "d.pdf", "c.pdf", "b.pdf", "a.pdf")
    run.registry.stop()
    page.open("/wakes?rating=none")
    page.keyboard.type("juxxzuu")

    expect(page.get_by_role("button", pressed=True)).to_have_text(["Useful", "Useless", "Useful", "Useful"])
    assert labels(client) == {"a.pdf": True, "b.pdf": False, "c.pdf": True, "d.pdf": True}
    page.keyboard.type("z")
    expect(page.get_by_role("button", pressed=True)).to_have_count(3)
    expect(page.card("d.pdf")).to_be_focused()
    page.keyboard.type("/ux")
    expect(page.get_by_role("searchbox")).to_have_value("ux")
    assert "d.pdf" not in labels(client)


def test_a_reported_miss_can_be_undone_and_is_then_unlearned(bench, client, page):
    run = bench()
    wakes_for(run, "syllabus.txt")

    def score():
        run.after(2)
        return client.why(run.home.inbox / "syllabus.txt")["forecast"][0]["score"]

    before = score()
    page.open("/changes")
    page.keyboard.type("jm")
    expect(page.button("Should have woken", pressed=True)).to_be_visible()
    assert score() > before
    expect(page.get_by_role("status")).to_contain_text(f"a like change would now score {score():.2f}")
    run.emit("syllabus.txt", "modified")
    run.settle()
    page.locator("a.open").click()
    page.button("Undo that").click()
    expect(page.button("Undo that")).to_have_count(0)
    assert (score(), labels(client)) == (before, {})


def test_old_wakes_are_found_by_id_module_source_rating_and_day(bench, page):
    run = bench(clock=VirtualClock(time.time() - 7 * DAY))
    (old,) = wakes_for(run, "old.pdf")
    run.clock.suspend(3 * DAY)
    (bill,) = mail(run, 1, "Your invoice")
    run.registry.record_feedback(bill.id, useful=False)
    wakes_for(run, *(f"n{number}.pdf" for number in range(30)))

    def shown(*wakes):
        expect(page.locator("article")).to_have_count(len(wakes))
        assert [card.get_attribute("id") for card in page.locator("article").all()] == [f"wake-{w.id}" for w in wakes]

    page.open("/wakes")
    for label, value in (("Module", "bills"), ("Source", "mail"), ("Rating", "useless")):
        page.get_by_label(label).select_option(value)
        shown(bill)
        page.open("/wakes")
    page.get_by_label("Module").select_option("notes")
    older = page.get_by_role("link", name="Older wakes")
    expect(older).to_have_attribute("href", re.compile("module=notes"))
    older.click()
    shown(old)

    page.open("/wakes")
    page.get_by_label("Or one day").fill(old.created_at.astimezone(UTC).date().isoformat())
    shown(old)
    page.open(f"/wakes?day={datetime.now(UTC).date()}")
    shown()

    page.search(f" {old.id[:6].upper()} ")
    page.get_by_role("link", name="Details").click()
    page.wait_for_url(f"{page.base}/wakes/{old.id}")
    expect(page.locator("main")).to_contain_text("Delivered to agent")


@pytest.mark.parametrize("target", ["inbox/filed/kept.pdf", "inbox/kept.txt", "kept.pdf"])
def test_a_file_that_woke_and_then_moved_leads_to_its_wake(home, bench, client, page, target):
    run = bench()
    path = home.drop("lease.pdf")
    (wake,) = run.settle()
    client.record_feedback(wake.id, useful=False)
    (home.inbox / "filed").mkdir()
    path.rename(home.path / target)
    run.after(5)

    for name in ("lease", "kept") if target.startswith("inbox") else ("lease",):
        page.search(name)
        for _ in ("the results", "the location's own page"):
            expect(page.get_by_role("link", name="It woke the agent")).to_have_attribute("href", re.compile(wake.id))
            expect(page.get_by_text("you rated that useless").or_(page.button("Useless", pressed=True))).to_be_visible()
            expect(page.button("Should have woken")).to_have_count(0)
            page.locator("a.open").click()


def test_a_file_that_was_there_from_the_start_is_found_with_that_reason(home, bench, page):
    home.drop("old/lease.pdf")
    bench().settle()
    page.search("lease.pdf")
    expect(page.card("old/lease.pdf")).to_contain_text("was there before its folder was watched")
    page.locator("a.open").click()
    expect(page.locator("#happened")).to_contain_text("the file was there before its folder was watched")


def test_cards_show_what_a_change_says_and_search_finds_it(bench, page):
    run = bench()
    filler = "Some words that say little. " * 30
    mail(run, 1, f"Invoice {TAG}", f"<b>Payment</b> is due.\n{filler}Счёт from Zanzibar.")
    mail(run, 2, "Minutes", f"The roof was mended, and the shed has a new lock. We ask for payment. {filler}")
    mail(run, 3, "Reminder", "Rent: 900", delta_type="modified", features={"previous": "Rent: 800"})

    page.open("/wakes")
    invoice = page.card("mail/1")
    expect(invoice.locator(".title")).to_have_text(f"Invoice {TAG}")
    expect(invoice.locator(".excerpt")).to_contain_text("<b>Payment</b> is due.")
    expect(invoice.locator("mark")).to_have_text(["Invoice", "Payment"])
    expect(page.card("mail/3").locator(".excerpt")).to_have_text(["BeforeRent: 800", "New or changedRent: 900"])
    page.open("/why?location=mail/2")
    expect(page.card("Minutes").locator("mark")).to_have_text("payment")
    expect(page.card("Minutes")).to_contain_text("it has only 'payment'")

    page.search("zanzibar счёт")
    expect(page.locator("article mark")).to_have_text(["Счёт", "Zanzibar"])
    assert page.locator("main img, main b:not(.score b)").count() == 0
    page.search("minutes")
    expect(page.locator("article .place")).to_have_text("mail/2")


def test_odd_names_stay_text_and_survive_the_buttons_and_the_search(home, bench, client, page):
    names = [f"{TAG}.txt", "two\nlines\r & 100% \\n+#.txt", "\u202eevil.txt"]
    names += [os.fsdecode(b"caf\xe9.txt")] * (sys.platform == "linux")
    run = bench()
    for name in (f"{TAG}.pdf", "two\nlines.pdf", *names):
        home.drop(name)
    (wake,) = run.settle()
    run.registry.record_outcome(wake.id, reply="<script>alert(2)</script>")
    run.registry.stop()

    for path in (*PAGES, f"/wakes/{wake.id}"):
        page.open(path)
        assert page.locator("main img, main script").count() == 0
    expect(page.locator("#reply")).to_have_text("<script>alert(2)</script>")
    page.button("Useless", page.locator("#changes article", has_text="two\\nlines")).click()
    until(lambda: labels(client) == {"two\nlines.pdf": False})

    page.open("/changes")
    for name in names:
        page.button("Should have woken", page.card(printable(name))).click()
    expect(page.button("Should have woken", pressed=True)).to_have_count(len(names))
    assert {line["location"] for line in client.export() if line["report_if_missed"]} == {
        str(home.inbox / name) for name in names
    }

    for name in names:
        page.search(printable(name))
        page.get_by_role("link", name=printable(name)).click()
        expect(page.locator("h1")).to_have_text(printable(str(home.inbox / name)))
        expect(page.locator("main")).to_contain_text("did not wake the agent")


def test_new_wakes_move_nothing_that_is_in_use_and_leave_no_card_stale(bench, page):
    run = bench()
    wakes_for(run, "first.pdf")
    page.open("/")
    first = page.card("first.pdf")
    useful = page.button("Useful", first)
    page.get_by_role("searchbox").fill("half typed")
    page.locator("#pause summary").click()
    useful.hover()
    useful.focus()
    first.locator(".question").evaluate("node => getSelection().selectAllChildren(node)")
    place = useful.bounding_box()

    wakes_for(run, *(f"later-{number}.pdf" for number in range(4)))  # The overview lists only the latest three.
    run.registry.stop()
    expect(page.locator("#stopped")).to_be_visible()
    expect(page.locator("#wakes article")).to_have_count(4)

    assert useful.bounding_box() == pytest.approx(place, abs=1)
    assert "first.pdf" in page.evaluate("String(getSelection())")
    expect(page.locator("#pause")).to_have_attribute("open", "")
    expect(page.get_by_role("searchbox")).to_have_value("half typed")
    page.keyboard.press("Enter")
    expect(useful).to_have_attribute("aria-pressed", "true")
    expect(useful).to_be_focused()

    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.button("Undo", first)).to_have_count(0)
    expect(first).to_be_focused()


def test_a_cluster_that_does_not_learn_says_so(home, bench, page):
    home.configure(QUICK + NOTES.replace("explore = 0", "learn = false"))
    wakes_for(bench(), "a.pdf", "b.txt")
    page.open("/changes")
    for label, words in (("Useless", "Marked as useless."), ("Should have woken", "Noted as a miss.")):
        page.button(label).last.click()
        expect(page.get_by_role("status")).to_contain_text(f"{words} Learning is off for notes")
    page.open("/learning")
    expect(page.locator("section")).to_contain_text("Learning is off")
    expect(page.locator("section")).not_to_contain_text("yet to learn")
