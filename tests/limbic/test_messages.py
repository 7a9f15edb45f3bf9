"""Labels on alarms and on a program's messages quieten only what was rated."""

import random

import pytest

from pulse_actors.messages import Traits
from tests.limbic.pupil import THRESHOLD, item, reader

LOCATIONS = pytest.mark.parametrize("location", [None, "/var/log/app.log"], ids=["one each", "one for all"])
SOURCES = pytest.mark.parametrize("traits", [None, Traits(monitor=True)], ids=["undeclared", "monitor"])


def line(message, location=None, chance=random.Random(1)):  # noqa: B008
    stamp = f"2026-01-05 10:{chance.randrange(60):02}:07"
    text = f"{stamp} ERROR [shop.workers] {message} req={chance.getrandbits(32):08x}"
    return item(text, text, location)


@SOURCES
@pytest.mark.parametrize(
    ("first", "second", "other"),
    [
        ("disk /var is 81% full", "disk /var is 82% full", "disk /var is 100% full"),
        ("GET /api/pay 404", "GET /api/pay 404", "GET /api/pay 500"),
        ("0 files lost", "0 files lost", "91234 files lost"),
        ("web1 is not responding", "web1 is not responding", "web7 is not responding"),
        ("queue is below limit", "queue is below limit", "queue is above limit"),
        ("alarm is off", "alarm is off", "alarm is on"),
    ],
)
def test_a_small_difference_still_wakes(pupils, traits, first, second, other):
    pupil = pupils(reader(traits=traits))
    pupil.idle(item(first, location="app.log"))
    assert pupil.wakes(item(second, location="app.log"))
    pupil.idle(item(second, location="app.log"))
    assert not pupil.wakes(item(first, location="app.log"))
    assert pupil.score(item(other, location="app.log")) == pytest.approx(0.8, abs=0.06)


@pytest.mark.parametrize("basis", ["outcome", "line"])
@pytest.mark.parametrize("alarm", [True, "up"])
def test_the_agent_never_delays_an_alarm(pupils, alarm, basis):
    pupil, outage = pupils(reader(traits=Traits(alarm=alarm))), item("shop is down", location="shop", up=False)
    for _ in range(20):
        pupil.say(outage, False, basis)
        pupil.say(item("The shop is down to earth", "A story.\nRead on.", location="shop"), False, basis)
    assert pupil.score(outage) == 0.8


def test_the_user_can_quieten_one_reminder_and_it_teaches_nothing_of_the_others(pupils):
    def reminder(title):
        return item(title, f"{title} starts on Tuesday at 09:30, in 15 minutes.")

    pupil = pupils(reader(traits=Traits(alarm=True)))
    pupil.say(reminder("Standup"), False)
    pupil.say(reminder("Standup"), True, "outcome")
    assert not pupil.wakes(reminder("Standup"))
    assert pupil.score(reminder("Flight to Berlin")) == pupil.score(reminder("Dentist")) == 0.8


def test_misses_on_lines_lift_like_lines(pupils):
    pupil = pupils(reader("Holidays"))
    for month in ("March", "April"):
        pupil.miss(item(f"Electricity bill for {month}"))
    assert pupil.wakes(item("Electricity bill for June"))
    assert not pupil.wakes(item("Lunch on Friday"))


@LOCATIONS
@pytest.mark.parametrize("complaints", [2, 5, 60])
def test_complaints_quieten_one_kind_of_line_and_no_other(pupils, location, complaints):
    pupil = pupils(reader())
    for number in range(complaints):
        pupil.say(line(f"cache miss for key {number}", location), False)
    again = pupil.judge(line("cache miss for key 999", location))
    assert again.score < THRESHOLD
    assert again.held_back.startswith("messages like '")
    assert "cache miss for key" in again.held_back
    for message in ("disk full", "cache corrupted", "no cache for key 7", "payment gateway refused the connection"):
        other = pupil.judge(line(message, location))
        assert (other.score >= THRESHOLD, other.held_back) == (True, None)


@LOCATIONS
def test_a_log_of_many_useless_kinds_still_wakes_for_a_new_one(pupils, location):
    pupil = pupils(reader())
    things, faults = ["cache", "thumbnail", "sitemap", "avatar", "feed"], ["went stale", "timed out", "was skipped"]
    for message in [f"{thing} {fault}" for thing in things for fault in faults] * 3:
        pupil.say(line(message, location), False)
    assert pupil.score(line("avatar went stale", location)) < THRESHOLD
    assert pupil.score(line("disk full", location)) >= THRESHOLD


@SOURCES
def test_complaints_about_each_harmless_state_leave_a_failure_awake(pupils, traits):
    pupil = pupils(reader(traits=traits))
    for state in ("started", "paused", "resumed", "finished") * 2:
        pupil.say(line(f"nightly backup {state}"), False)
    assert pupil.score(line("nightly backup paused")) < THRESHOLD <= pupil.score(line("nightly backup failed"))


def test_one_useful_label_brings_a_kind_of_line_back(pupils):
    pupil = pupils(reader())
    for number in range(30):
        pupil.say(line(f"cache miss for key {number}"), False)
    pupil.miss(line("cache miss for key 30"))
    assert pupil.score(line("cache miss for key 31")) >= THRESHOLD


@pytest.mark.parametrize("written", ["${}", "Price: {} EUR"])
def test_a_price_is_quietened_only_near_those_that_were_rated(pupils, written):
    def price(value):
        return item(text=written.format(value), location="https://shop.example/kettle", value=value)

    pupil = pupils(reader(traits=Traits(few_locations=True)))
    pupil.idle(price(349))
    assert pupil.score(price(348)) >= THRESHOLD
    for value in (345, 352, 347):
        pupil.idle(price(value))
    assert pupil.score(price(346)) < THRESHOLD <= pupil.score(price(299))
    assert pupil.score(item(text="Sold out", location="https://shop.example/kettle")) >= THRESHOLD


def test_a_page_that_is_not_read_takes_two_idle_outcomes(pupils):
    pupil, wakes = pupils(reader(traits=Traits(few_locations=True))), []
    for _ in range(2):
        pupil.idle(item(location="https://shop.example/kettle"))
        wakes.append(pupil.wakes(item(location="https://shop.example/kettle")))
    assert wakes == [True, False]
    assert pupil.wakes(item(location="https://shop.example/toaster"))


def test_a_source_that_has_its_message_in_its_features_is_not_blinded_either(pupils):
    pupil = pupils(reader())
    for number in range(10):
        pupil.say(item(location="app.log", line=f"ERROR cache miss for key {number}"), False)
    assert pupil.score(item(location="app.log", line="ERROR cache miss for key 11")) < THRESHOLD
    assert pupil.score(item(location="app.log", line="ERROR disk full")) >= THRESHOLD
