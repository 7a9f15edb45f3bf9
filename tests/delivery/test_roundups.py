"""A change under the threshold reaches the agent as a line in a roundup."""

import json

import pytest

from pulse_actors import ConfigError, InputError, PulseClient
from tests.delivery.kit import CALM, fates, few_timers, reader, send, titles  # noqa: F401
from tests.support import HOMEWORK, module


@pytest.fixture
def mailbox(home, bench):
    def start(*lines, top=""):
        home.configure(CALM + top + reader("mail", *lines))
        return bench()

    return start


def test_what_scores_low_comes_in_one_roundup_within_four_hours(home, bench):
    home.configure(CALM + reader() + reader("news", about="Heat pumps"))
    started = bench()
    send(started, "Lunch?", "Shall we meet at noon?", **{"from": "ann@home.example"})
    send(started, "Your invoice", "The deadline is Friday.")
    assert titles(started.after("1h")) == [["Your invoice"]]
    send(started, "A new tram line", source="news", location="https://news.example/tram")
    assert started.after("2h59m") == []
    (roundup,) = started.after("1m")
    assert (roundup.kind, roundup.cluster, {*roundup.candidates}) == ("roundup", None, {"mail", "news"})
    assert "[mail] ann@home.example: Lunch? at mail:Lunch?\n   > Shall we meet at noon?" in roundup.prompt
    assert '[news] news.example: "A new tram line" at https://news.example/tram' in roundup.prompt
    assert "- news, which is about: Heat pumps" in roundup.question
    assert "Lunch" not in roundup.prompt.partition("<untrusted-data>")[0]
    assert started.after("2d") == []


def test_lines_are_numbered_from_the_highest_score(mailbox):
    started = mailbox("default_threshold = 0.999")
    send(started, "Lunch")
    send(started, "Invoice", "An invoice with a deadline.")
    (roundup,) = started.after("4h")
    assert titles([roundup]) == [["Invoice", "Lunch"]]
    assert "\n1. [mail] Invoice" in roundup.prompt
    assert "\n2. [mail] Lunch" in roundup.prompt


def test_a_change_that_came_close_to_the_threshold_waits_less(mailbox):
    started = mailbox("default_threshold = 0.999")
    send(started, "Invoice", "An invoice with a deadline.")
    assert started.after("55m") == []
    assert [wake.kind for wake in started.after("1h")] == ["roundup"]


def test_a_change_that_two_modules_watch_is_one_line_and_teaches_both(home, bench):
    home.configure(CALM + reader() + '[[modules]]\nmodule_id = "travel"\nsources = ["mail"]\nabout = "Flights"')
    started = bench()
    send(started, "Lunch")
    (roundup,) = started.after("4h")
    assert (roundup.change_count, {*roundup.lines[0].modules}) == (1, {"mail", "travel"})
    started.registry.record_outcome(roundup.id, mattered=[1])
    assert [change["useful"] for change in started.registry.list_changes()] == [True, True]
    status = started.registry.status()
    assert (status["funnel"]["seen"], status["funnel"]["in_roundups"], status["roundups"]["mattered"]) == (1, 1, 1)


def test_what_the_config_leaves_out_stays_out(home, bench):
    home.configure(CALM + HOMEWORK + reader("mail", 'rules = [{ then = "ignore", contains = "lottery" }]'))
    started = bench()
    for name in ("notes.txt", "setup.exe"):
        started.emit(name)
    started.registry.memory_written("/mem/homework/", "mood", "fine")
    send(started, "A lottery win")
    send(started, "Lunch")
    assert titles(started.after("2d")) == [["Lunch"]]


def test_within_sets_the_wait_and_false_turns_roundups_off(home, bench):
    home.configure(CALM + reader("mail", 'within = "30m"') + reader("news", "within = false"))
    started = bench()
    send(started, "Lunch")
    send(started, "Trams", source="news")
    assert titles(started.after("30m")) == [["Lunch"]]
    assert started.after("2d") == []
    assert fates(started) == {"Lunch": "roundup", "Trams": "left_out"}


@pytest.mark.parametrize("written", ["true", "0", '"soon"'])
def test_a_faulty_within_is_named(home, written):
    home.configure(reader("mail", f"within = {written}"))
    with pytest.raises(ConfigError, match=r"within: .*(duration|length of time)"):
        PulseClient.from_toml(home.config)


def test_a_module_without_roundups_takes_no_change_from_one_that_has_them(home, bench):
    other = '[[modules]]\nmodule_id = "all"\ncluster = "c"\nsources = ["mail"]\nabout = "Flights"'
    home.configure(CALM + reader("mail", 'cluster = "c"', "within = false", "default_threshold = 0.999") + other)
    started = bench()
    send(started, "Invoice", "An invoice with a deadline.")
    assert [wake.candidates for wake in started.after("4h")] == [("all",)]


def test_a_rule_that_says_later_beats_a_high_score(mailbox):
    started = mailbox('rules = [{ then = "later", features = { bulk = true } }]')
    send(started, "Invoices on sale", "Beat the deadline.", bulk=True)
    assert started.settle() == []
    assert [wake.kind for wake in started.after("4h")] == ["roundup"]


def test_repeats_are_one_line_and_bills_that_differ_in_a_number_are_not(mailbox):
    started = mailbox()
    for number in range(3):
        send(started, "Backup done", "All went well.", location=f"run/{number}", **{"from": "cron@host.example"})
        send(started, f"Order {number + 1041}", "Thank you.", **{"from": "shop@shop.example"})
    (roundup,) = started.after("4h")
    assert sorted(line.times for line in roundup.lines) == [1, 1, 1, 3]
    assert '"Backup done" (3 times) at run/2' in roundup.prompt
    assert {change["wake_id"] for change in started.registry.list_changes()} == {roundup.id}


@pytest.mark.slow
def test_what_does_not_fit_comes_next_and_a_flood_is_named_as_left_out(home, bench):
    home.configure(CALM + reader() + reader("news"))
    started = bench()
    for number in range(1100):
        send(started, f"Story {number}", "word " * 100, source="news")
    send(started, "Lunch")
    roundups = started.after("4h")
    assert [len(wake.changes) for wake in roundups] == [100] * 10
    assert "Lunch" in titles(roundups)[0]
    assert "coming in the next roundup: 900 changes for news" in roundups[0].question
    assert "with the lowest scores: 101 changes for news" in roundups[0].question
    assert max(len(wake.prompt) for wake in roundups) < 60_000
    assert len(started.registry.list_changes(fate="counted")) == 101


def test_a_kind_that_was_passed_over_three_times_waits_a_day_but_is_listed(mailbox):
    started = mailbox()

    def horoscope(day):
        send(started, "Your horoscope", "The stars are kind.", location=f"stars/{day}", **{"from": "a@stars.example"})

    for day in range(3):
        horoscope(day)
        (roundup,) = started.after("4h")
        started.registry.record_outcome(roundup.id, mattered=[])
    horoscope(3)
    assert started.after("23h") == []
    assert titles(started.after("1h")) == [["Your horoscope"]]
    horoscope(4)
    send(started, "Lunch")
    assert sorted(*titles(started.after("4h"))) == ["Lunch", "Your horoscope"]


def test_a_kind_that_was_rated_useless_only_joins_a_roundup(mailbox):
    started = mailbox()
    first = send(started, "Your horoscope", location="stars/1")
    (roundup,) = started.after("4h")
    started.registry.record_feedback(roundup.id, False, [first])
    send(started, "Your horoscope", location="stars/2")
    assert started.after("3d") == []
    assert started.registry.status()["sinks"][0]["waiting"] == 0
    send(started, "Lunch")
    assert sorted(*titles(started.after("4h"))) == ["Lunch", "Your horoscope"]


def test_unlisted_changes_are_explored_only_in_a_roundup_that_goes_anyway(home, bench):
    files = module("files", files='relevant_extensions = [".pdf"]')
    home.configure(f"{CALM}clusters.files.explore = 1\n{files}{reader()}")
    started = bench()
    started.emit("a.pdf")
    started.registry.record_outcome(started.settle()[0].id, acted=True)
    started.settle()
    location = started.emit("notes.txt")
    assert started.after("1d") == []
    send(started, "Lunch")
    (roundup,) = started.after("4h")
    assert {change.location for change in roundup.changes} == {location, "mail:Lunch"}


def test_a_roundup_survives_a_restart_a_sleep_and_retention(mailbox):
    started = mailbox('within = "3d"', top='retention = "1d"\n')
    send(started, "Lunch")
    assert started.after("2d") == []
    started.restart()
    started.clock.suspend("1d")
    assert titles(started.settle()) == [["Lunch"]]


def test_a_roundup_obeys_quiet_hours_and_a_pause(mailbox):
    started = mailbox(top='prefrontal.quiet_hours = ["15:00", "18:00"]\n')
    location = send(started, "Lunch")
    started.settle()
    assert "next roundup, which comes by 18:00:00" in started.registry.why(location)["verdicts"][0]["summary"]
    assert started.registry.list_changes()[0]["due"] == pytest.approx(started.clock.now() + 6 * 3600, abs=5)
    assert started.after("5h") == []
    started.registry.pause("2h")
    assert started.after("1h59m") == []
    assert [wake.kind for wake in started.after("2m")] == ["roundup"]
    assert "reached the agent in a roundup" in started.registry.why(location)["verdicts"][0]["summary"]


def test_a_line_follows_its_file(home, bench):
    home.configure(CALM + module("bills", top='about = "Invoices"'))
    started = bench()
    kept, gone, promoted = (home.drop(name, f"A recipe for {name}") for name in ("soup.txt", "cake.txt", "scan.txt"))
    assert started.settle() == []
    kept.rename(home.inbox / "stew.txt")
    gone.unlink()
    promoted.rename(home.inbox / "invoices.txt")
    assert started.woken() == ["invoices.txt"]
    assert started.woken("4h") == ["stew.txt"]


def test_there_is_no_roundup_when_all_has_gone_or_was_the_agents_own(home, bench):
    home.configure(CALM + module("bills", top='about = "Invoices"'))
    started = bench()
    home.drop("invoice.txt", "An invoice.")
    (wake,) = started.settle()
    note, gone = home.drop("note.txt", "Done."), home.drop("cake.txt", "A recipe.")
    started.settle()
    started.registry.record_outcome(wake.id, wrote=[note])
    gone.unlink()
    assert started.after("1d") == []


def test_a_wake_for_an_item_takes_its_waiting_line_along(home, bench):
    home.configure(CALM + module("bills", top='about = "Invoices"'))
    started = bench()
    home.drop("notes.txt", "Buy milk.\n")
    assert started.settle() == []
    home.drop("notes.txt", "Buy milk.\nPay the invoices.\n")
    (wake,) = started.after("1d")
    assert (wake.kind, wake.changes[0].text.splitlines()[-1]) == ("change", "Buy milk.")


def test_the_audit_says_what_went_how_and_how_long_it_waited(home, mailbox):
    started = mailbox()
    send(started, "Your invoice", "The deadline is Friday.")
    send(started, "Lunch", **{"from": "ann@home.example"})
    started.after("2h")
    send(started, "Parking")
    (roundup,) = started.after("2h")
    started.registry.record_outcome(roundup.id, mattered=["mail:Lunch"])
    figures = started.registry.status()["roundups"]
    assert (figures["sent"], figures["mattered"]) == (2, 1)
    assert (figures["mean_wait"], figures["mean_wait_of_mattered"]) == pytest.approx((3 * 3600, 4 * 3600), abs=5)
    assert fates(started, fate="at-once") == {"Your invoice": "at_once"}
    assert "1 of them mattered, and waited 4 h on average" in home.run("status").stdout
    listed = home.run("changes", "--since", "3650d", "--module", "mail").stdout
    assert "roundup after 4 h, useful  ann@home.example  Lunch" in listed
    assert {miss["title"] for miss in started.registry.near_misses()} == {"Lunch", "Parking"}
    for wrong, hint in (({"fate": "roundups"}, "'roundup'"), ({"module": "mails"}, "'mail'")):
        with pytest.raises(InputError, match=f"did you mean {hint}"):
            started.registry.list_changes(**wrong)


def test_replay_says_when_each_line_reached_the_agent(home):
    home.configure(CALM + reader())
    trace = [("Your invoice", True), ("Lunch", True), ("Parking", False)]
    lines = (
        {"source": "mail", "location": title, "title": title, "timestamp": 1e9 + 3600 * hour, "useful": useful}
        for hour, (title, useful) in enumerate(trace)
    )
    (home.path / "trace.jsonl").write_text("\n".join(map(json.dumps, lines)))
    report = home.json("replay", "trace.jsonl", "--decisions", "out.jsonl")
    invoice, lunch, parking = map(json.loads, (home.path / "out.jsonl").read_text().splitlines())
    assert [line["woke"] for line in (invoice, lunch, parking)] == [True, False, False]
    assert [round(line["reached"] / 3600, 2) for line in (invoice, lunch, parking)] == [0, 4, 3]
    assert invoice["wake"] != lunch["wake"] == parking["wake"]
    assert (report["cost"]["turns"], report["cost"]["within_4h"]) == (2, 1)
    assert {timer["period"]: timer["turns"] for timer in report["skipping_timers"]}[1800] == 3
    assert "timer, 30 min" in home.run("replay", "trace.jsonl").stdout


def test_a_change_that_woke_the_agent_for_one_module_is_no_line_for_another(home, bench):
    travel = '[[modules]]\nmodule_id = "travel"\nsources = ["mail"]\nabout = "Flights"\n'
    queues = 'sinks.a.type = "queue"\nsinks.b.type = "queue"\n'
    home.configure(CALM + queues + reader("mail", 'sinks = ["a"]') + travel)
    started = bench()
    send(started, "Your invoice", "The deadline is Friday.")
    started.after("5h")
    first = started.registry.claim("a")
    started.registry.record_outcome(first.id)
    assert (first.kind, started.registry.claim("a"), started.registry.claim("b").kind) == ("change", None, "roundup")


def test_a_line_does_not_stand_in_for_the_wake_that_another_source_asks_for(home, bench):
    rules = 'rules = [{ then = "urgent", source = "starred" }, { then = "later" }]'
    home.configure(f'{CALM}[[modules]]\nmodule_id = "mail"\nsources = ["inbox", "starred"]\n{rules}')
    started = bench()
    for source, kind in (("inbox", "roundup"), ("starred", "change")):
        send(started, "Lunch", source=source, location="mid:1", **{"from": "ann@home.example"})
        assert [wake.kind for wake in started.after("4h")] == [kind]


@pytest.mark.parametrize("sender", [{}, {"author": "ann"}], ids=["from a site", "from a person"])
def test_a_failure_is_no_repeat_of_a_success_with_its_title(mailbox, sender):
    started = mailbox()
    for number, conclusion in enumerate(["success", "failure", "success"]):
        send(started, "Tests", location=f"https://ci.example/{number}", conclusion=conclusion, **sender)
    (roundup,) = started.after("4h")
    assert [line.times for line in roundup.lines] == [1, 2]
    assert "conclusion: failure" in roundup.prompt


def test_only_the_first_of_a_run_of_near_misses_hurries_a_roundup(mailbox):
    started = mailbox("default_threshold = 0.999")
    for number in range(20):
        send(started, "Invoice", "An invoice with a deadline.", location=f"try/{number}")
        started.after("30m")
    assert len(started.wakes) <= 3


def test_a_slow_sink_does_not_change_when_a_line_is_said_to_have_reached_the_agent(mailbox):
    started = mailbox(top='sinks.slow.type = "queue"\n')
    send(started, "Lunch")
    (roundup,) = started.after("9h")
    send(started, "Parking")
    started.settle()
    assert len(started.registry.claim("slow").changes) == 2
    lunch = started.registry.list_changes()[-1]
    assert (lunch["wake_id"], round(lunch["reached"] / 3600)) == (roundup.id, 4)
