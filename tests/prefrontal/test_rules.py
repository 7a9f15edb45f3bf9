"""Rules in a running topology."""

import pytest

from tests.support import module
from tests.transport.server import serving

SLOW = 'timezone = "UTC"\nretina.tick = "1d"\nretina.rescan = "1d"\n'
QUIET = 'prefrontal.quiet_hours = ["00:00", "24:00"]\n'
FEED = '[[modules]]\nmodule_id = "m"\nsources = ["s"]\n'


def rule(then, *conditions):
    return "\n".join(["[[modules.rules]]", f'then = "{then}"', *conditions, ""])


EXAMS = module("m") + rule("urgent", 'location = "exam*"')


def told(wakes):
    return [(change.location.rpartition("/")[2], wake.urgent) for wake in wakes for change in wake.changes]


def verdict(started, location):
    return started.registry.why(location)["verdicts"][0]


def emit(started, location, **fields):
    started.registry.emit({"source": "s", "location": location, **fields})
    return started.settle()


def test_rules_decide_before_the_score_and_why_names_them(home, bench):
    home.configure(
        module("m", top='always = "*.pdf"', files='irrelevant_extensions = ".txt"')
        + rule("ignore", 'location = "archive/"')
        + rule("wake", 'contains = ["overdue", "final notice"]')
    )
    started = bench()
    files = {"archive/a.pdf": "overdue", "b.txt": "This is the FINAL\nnotice", "c.txt": "Hello", "d.md": "Hi"}
    paths = [home.drop(name, text) for name, text in files.items()]
    assert started.woken() == ["b.txt", "d.md"]
    assert [(each["state"], each["reason"]) for each in (verdict(started, path) for path in paths[:2])] == [
        ("ignored", 'rule 1 of m says ignore: location "archive/"'),
        ("woke", 'rule 2 of m says wake: contains "overdue" or "final notice"'),
    ]
    paths[1].unlink()
    assert started.woken("10m") == []


def test_no_label_or_exploration_overrides_a_rule(home, bench):
    rules = rule("wake", 'location = "keep*"') + rule("ignore", 'location = "junk*"')
    home.configure(f"{SLOW}clusters.m.explore = 1\n{module('m')}{rules}")
    started = bench()
    for number in range(8):
        started.emit(f"keep {number}.pdf")
        junk = started.emit(f"junk {number}.odt")
        (wake,) = started.after("1h")
        assert told([wake]) == [(f"keep {number}.pdf", False)]
        started.registry.record_feedback(wake.id, useful=False)
        started.registry.report_missed(junk)
    assert wake.confidence < 0.65
    assert started.registry.near_misses() == []


def test_rules_belong_to_one_module_of_a_cluster(home, bench):
    home.configure(
        module("a", "inbox/deep", 'cluster = "c"')
        + rule("ignore", 'location = "1*"')
        + rule("wake", 'location = "3*"')
        + module("b", top='cluster = "c"')
        + rule("urgent", 'location = ["2*", "3*"]')
    )
    started, asked = bench(), []
    for name in "0123":
        started.emit(f"deep/{name}")
        asked += [(wake.candidates, wake.urgent) for wake in started.settle()]
    assert asked == [(("a",), False), (("b",), False), (("b",), True), (("b", "a"), True)]


def test_a_rule_without_conditions_wakes_for_a_tick_only_when_it_is_due(home, bench):
    home.configure(
        'retina.tick = "10m"\n[[modules]]\nmodule_id = "m"\nsignal_priors.time.typical_interval_hours = 2\n'
        + rule("urgent")
    )
    assert told(bench().after("3h")) == [("tick", True)]


def test_urgent_goes_through_quiet_hours_a_cooldown_and_the_hourly_cap_but_not_the_daily(home, bench):
    home.configure(f"{SLOW}{QUIET}prefrontal.max_wakes_per_hour = 1\nprefrontal.max_wakes_per_day = 3\n{EXAMS}")
    started = bench()
    started.emit("notes.pdf")
    for _ in range(4):
        exam = started.emit("exam.pdf", "modified")
        started.after("10s")
    assert told(started.wakes) == [("exam.pdf", True)] * 3
    assert verdict(started, exam)["state"] == "held"
    started.restart()
    assert told(started.after("25h")) == [("exam.pdf", True)]


def test_urgent_obeys_a_pause_and_then_goes_first(home, bench):
    home.configure(SLOW + EXAMS)
    started = bench()
    started.registry.pause()
    for name in ("notes.pdf", "exam.pdf"):
        started.emit(name)
        assert started.after("1m") == []
    started.registry.resume()
    assert told(started.settle()) == [("exam.pdf", True), ("notes.pdf", False)]


@pytest.mark.parametrize(
    ("old", "text", "new", "expected"),
    [
        ("exam.txt", "x", "exam 2.txt", [("exam 2.txt", True)]),
        ("exam.txt", "x", "plain.txt", [("plain.txt", True)]),
        ("exam.txt", "x", "junk.txt", []),
        ("plain.txt", "x", "exam.txt", [("exam.txt", True)]),
        ("junk.txt", "x", "exam.txt", [("exam.txt", True)]),
        ("a.md", "overdue", "b.md", [("b.md", False)]),
        ("a.md", "x" * 200, "b.md", [("b.md", False)]),
    ],
)
def test_a_rename_while_the_change_waits(home, bench, old, text, new, expected):
    rules = rule("wake", 'contains = "overdue"') + rule("wake", "above = { size_bytes = 100 }")
    home.configure(SLOW + EXAMS + rules + rule("ignore", 'location = ["junk*", "*.md"]'))
    started = bench()
    started.registry.pause()
    path = home.drop(old, text)
    started.settle()
    path.rename(home.inbox / new)
    started.settle()
    started.registry.resume()
    assert told(started.after("10m")) == expected


def test_a_rename_makes_a_held_change_urgent(home, bench):
    home.configure(SLOW + QUIET + EXAMS)
    started = bench()
    path = home.drop("scan.pdf")
    assert started.settle() == []
    path.rename(home.inbox / "exam.pdf")
    assert told(started.settle()) == [("exam.pdf", True)]


def test_a_number_wakes_as_it_crosses_also_across_restarts(home, bench):
    home.configure(f"{SLOW}prefrontal.cooldown = 0\n{FEED}{rule('wake', 'above = { used = 90 }')}{rule('ignore')}")
    started = bench()
    for used in (95, 96, 90, 91, 99):
        emit(started, "disk", features={"used": used})
        started.restart()
    emit(started, "other disk", features={"used": 97})
    emit(started, "disk", delta_type="deleted")
    emit(started, "disk", features={"used": 98})
    assert [wake.changes[0].features for wake in started.wakes] == [
        {"used": 95},
        {"used": 91, "previous_used": 90},
        {"used": 97},
        {"used": 98},
    ]


@pytest.mark.slow
@pytest.mark.parametrize(("prices", "woken"), [((320, 290, 280, 320, 290), [290, 290]), ((280, 270), [280])])
def test_a_price_on_a_page(home, bench, prices, woken):
    with serving() as server:
        endpoint = f'[[modules.signal_priors.network.endpoints]]\nurl = "{server.page("/", f"${prices[0]}")}"\n'
        rules = rule("wake", "below = { value = 300 }") + rule("ignore")
        home.configure(f'{SLOW}[[modules]]\nmodule_id = "m"\n{endpoint}{rules}')
        started = bench()
        for price in prices:
            server.page("/", f"${price}")
            started.after("6m")
    assert [wake.changes[0].features["value"] for wake in started.wakes] == woken


def test_an_expression_that_would_run_for_ever_holds_nothing_up_and_loses_nothing(home, bench):
    home.configure(SLOW + FEED + rule("urgent", "matches = '^(a|aa)+$'") + rule("ignore"))
    started = bench()
    assert told(emit(started, "slow", text="a" * 3000 + "!")) == [("slow", False)]
    assert "rule 1 of m took too long" in verdict(started, "slow")["reason"]
    assert told(emit(started, "quick", text="aaa")) == [("quick", True)]


def test_check_warns_of_rules_that_can_never_apply(home):
    home.configure(module("m", top="read = false") + rule("ignore") + rule("wake", 'contains = "x"'))
    done = home.run("check")
    assert "the rules after it never apply" in done.stdout + done.stderr
    assert "but read is false" in done.stdout + done.stderr
