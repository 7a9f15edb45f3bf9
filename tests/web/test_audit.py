"""Checking a day of mail from a real Maildir, in a real browser."""

import mailbox
import re
import time
from email.message import EmailMessage
from email.utils import formatdate, make_msgid

import pytest

from pulse_actors.limits import HOUR
from pulse_actors.testing import VirtualClock
from tests.support import QUICK, module, until
from tests.web.browsing import follow_edit

expect = pytest.importorskip("playwright.sync_api").expect

MAIL = """
[sources.mail]
type = "maildir"
path = "Maildir"
me = "me@example.org"

[[modules]]
module_id = "mail"
sources = ["mail"]
about = "Heat pumps and tax"

[[modules.rules]]
then = "ignore"
features = { from = "*@spam.example*" }

[[modules.rules]]
then = "wake"
after = "3d"
features = { from = "*@council.example*" }
"""
NOTES = module("notes", files='relevant_extensions = [".pdf"]')
TOPICS = ["Garden party", "Choir practice", "Lost umbrella", "Book club", "Boiler service", "Parking permit"]


@pytest.fixture
def run(home, bench):
    """Its clock is six hours behind the dashboard's."""
    home.configure(QUICK + MAIL + NOTES)
    mailbox.Maildir(home.path / "Maildir")
    started = bench(clock=VirtualClock(time.time() - 6 * HOUR))
    started.settle()
    return started


def receive(run, *mails):
    """Each is a sender, a subject and a text."""
    before = len(run.events)
    for sender, subject, text in mails:
        message = EmailMessage()
        message["From"], message["Subject"] = sender, subject
        message["Date"], message["Message-ID"] = formatdate(run.clock.now()), make_msgid(domain="mail.example")
        message.set_content(text)
        mailbox.Maildir(run.home.path / "Maildir").add(message)
    wanted = before + len(mails)
    until(lambda: run.clock.advance(10) or len(run.events) >= wanted)
    run.settle()


def ordinary(number):
    return [(f"Friend {n} <friend{n}@home{n}.example>", TOPICS[n % 6], f"See you. {n}") for n in range(number)]


def test_the_overview_audits_a_day_and_every_count_leads_to_its_rows(run, page):
    receive(run, *ordinary(6), ("ann@tax.example", "Your tax return", "It is due."))
    receive(run, ("win@spam.example", "A prize", "Claim it."), ("clerk@council.example", "Bins", "Please answer."))
    (roundup,) = run.after("250m")
    run.registry.record_outcome(roundup.id, mattered=[2])

    page.open("/")
    expect(page.locator("#audit .figure")).to_have_text(["6", "1", re.compile(r"[34] h")])
    expect(page.locator("#fates a")).to_have_text(["1 at once", "6 for roundups", "1 due later", "1 ignored"])
    links = [(link.get_attribute("href"), link.inner_text()) for link in page.locator("#audit a, #figures a").all()]
    assert len(links) >= 8
    for address, text in links:
        page.open(address)
        expect(page.locator("article")).to_have_count(int(text.split()[0]))

    page.open("/changes?fate=due")
    expect(page.locator("article")).to_contain_text(
        re.compile(r"clerk@council.example\s+Bins\s+mail.*due \w", re.DOTALL)
    )
    page.open("/waiting")
    expect(page.locator("#follow-ups article")).to_contain_text(["Bins"])
    page.open(f"/wakes/{roundup.id}")
    expect(page.locator("#changes article")).to_have_count(6)
    expect(page.locator("#changes .meta", has_text="mattered")).to_contain_text(["line 2"])
    expect(page.card("line 2")).to_contain_text(roundup.changes[1].title)
    expect(page.locator("#changes .meta", has_text="passed over")).to_have_count(5)


def test_every_item_has_one_row_and_a_page_however_often_a_file_is_saved(run, page):
    receive(run, *ordinary(60))
    for _ in range(60):
        run.emit("draft.txt", "modified")
    run.settle()
    page.open("/changes")
    expect(page.locator("article").first).to_contain_text(re.compile(r"draft.txt\s+60 changes"))
    senders = page.locator("article .sender").all_inner_texts()
    assert page.locator("article").first.bounding_box()["height"] < 40
    page.get_by_role("link", name="Older changes").click()
    expect(page.locator("article")).to_have_count(11)
    senders += page.locator("article .sender").all_inner_texts()
    assert len(set(senders)) == len(senders) == 61
    assert "mid:" not in page.locator("main").inner_text()


def test_rows_are_rated_by_keyboard_and_each_key_says_what_it_did(run, page):
    receive(run, *ordinary(1))
    receive(run, ("win@spam.example", "A prize", "Claim it."))
    page.open("/changes")
    status = page.get_by_role("status")
    page.keyboard.type("jm")
    expect(status).to_contain_text("a rule decides such a change")
    page.keyboard.type("x")
    expect(status).to_contain_text(re.compile(r"useless.*would now score 0\.\d\d .* roundup"))
    page.keyboard.type("u")
    expect(page.button("Should have woken", pressed=True)).to_have_count(2)
    page.keyboard.type("z")
    expect(page.get_by_role("button", pressed=True)).to_have_text(["Should have woken", "Useless"])


def test_a_filter_keeps_the_keyboard_and_is_right_after_back(run, page):
    receive(run, *ordinary(2))
    run.emit("a.pdf")
    run.settle()
    page.open("/changes")
    choice, rows = page.get_by_label("Module"), page.locator("article")
    choice.focus()
    for name, number in (("mail", 2), ("notes", 1)):
        page.keyboard.press("ArrowDown")
        expect(rows).to_have_count(number)
        expect(choice).to_have_value(name)
        expect(choice).to_be_focused()
    rows.locator("a.open").click()
    page.wait_for_url(re.compile("/why"))
    for name, number in (("notes", 1), ("mail", 2), ("", 3)):
        page.go_back()
        expect(choice).to_have_value(name)
        expect(rows).to_have_count(number)
    page.get_by_label("Or one day").fill("2020-02-02")
    expect(rows).to_have_count(0)


def test_mail_is_shown_and_found_by_its_sender_and_leads_to_its_line(run, page):
    receive(run, *ordinary(5), ("Zoë Müller <zm@post.example>", "Lunch", "At noon?"))
    run.after("250m")
    page.search("MÜLLER")
    expect(page.locator("article .place")).to_have_text(["Zoë Müller <zm@post.example>"])
    page.get_by_role("link", name="It was in the roundup").click()
    expect(page.locator("#changes .title")).to_have_text(["Lunch"])
    page.get_by_role("link", name="Show all of them").click()
    expect(page.locator("#changes article")).to_have_count(6)
    assert "mid:" not in page.locator("main").inner_text()


def test_a_name_is_found_as_a_question_quotes_it(run, page):
    for name in ('my "best" notes.pdf', "notes my best.pdf"):
        run.emit(name)
        (wake,) = run.settle()
        page.search(wake.question.removeprefix("notes: "))
        expect(page.locator("article .place")).to_contain_text([name])
    page.search("“notes my”")
    expect(page.locator("article mark, article .place")).to_contain_text(["notes my best.pdf"])


@pytest.mark.parametrize("has_encoder", [False, True])
def test_the_marked_words_are_those_that_counted_wherever_they_stand(home, run, page, has_encoder, request):
    if has_encoder:
        home.configure(QUICK + f'[content]\nencoder = "{request.getfixturevalue("encoder")}"\n' + MAIL)
        follow_edit(run)
    filler = "We met on the green and had a long chat. " * 12
    receive(run, ("a@b.example", "Taxes and a pumpkin", f"The taxi came. {filler}Our pumps are ready. {filler}"))
    page.open("/changes")
    page.locator("a.open").click()
    expect(page.locator("#happened mark")).to_have_text(["Taxes", "pumps"])
    page.open("/try")
    expect(page.locator("article mark")).to_have_text(["Taxes", "pumps"])


def test_a_phone_shows_the_first_wake_without_scrolling(run, page):
    receive(run, *ordinary(3), ("ann@tax.example", "Your tax return", "It is due."))
    page.set_viewport_size({"width": 360, "height": 740})
    for path in ("/", "/wakes"):
        page.open(path)
        expect(page.locator("article .question").first).to_be_in_viewport(ratio=1)
        assert "mid:" not in page.locator("main").inner_text()
    page.open("/")
    assert not re.search(r"\b1 (changes|wakes)", page.locator("main").inner_text())
