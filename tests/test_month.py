"""A short run of the month benchmark, and the rules by which it counts an event as having reached the agent."""

import pytest

from benchmarks.month import baselines, pulse
from benchmarks.month.mail import Deed, Letter
from benchmarks.month.scoring import Event, Turn, delay
from benchmarks.month.streams import DOWN, UP, Change, Month
from benchmarks.month.times import HOUR, MINUTE

OUTAGE = Event("site", 100, 400, (DOWN,), early=50)


@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        ([Turn(130, DOWN), Turn(200, DOWN)], 30),
        ([Turn(130, UP), Turn(200, DOWN)], 100),
        ([Turn(60, DOWN)], 0),
        ([Turn(40, DOWN)], None),
        ([Turn(400, DOWN)], None),
    ],
)
def test_an_event_is_reached_by_the_first_turn_that_tells_of_it_in_time(turns, expected):
    assert delay(OUTAGE, turns) == expected


def test_each_way_through_five_hours():
    month = Month(0, 5 * HOUR)
    offer = Letter(1, 2 * MINUTE, "list", "offers@shop.example", "New boots", "Our spring range has arrived.")
    bill = Letter(2, 5 * MINUTE, "program", "billing@power.example", "Invoice 7", "Your invoice is attached.")
    for letter in (offer, bill):
        month.deeds.append(Deed(letter.at, "arrive", letter))
        month.add("mail", letter.at, letter.text, important=letter.subject if letter is bill else "")
    month.changes += [Change("site", 10 * MINUTE, DOWN), Change("site", 20 * MINUTE, UP)]
    month.events.append(Event("site", 10 * MINUTE, 20 * MINUTE, (DOWN,)))

    def reached(turns):
        return [event.source for event in month.events if delay(event, turns) is not None]

    beats, skipping = (baselines.timer(month, 30 * MINUTE, 0, skips=skips) for skips in (False, True))
    assert (len(beats), reached(beats)) == (10, ["mail"])  # The outage falls between two beats.
    assert (len(skipping), reached(skipping)) == (1, ["mail"])
    changes = baselines.every_change(month)
    assert (len(changes), reached(changes)) == (4, ["mail", "site"])
    wakes = pulse.run(month, outcomes=False)
    assert ([turn.source for turn in wakes], reached(wakes)) == (["mail", "site", "site", None], ["mail", "site"])
    assert "New boots" in wakes[-1].text + wakes[-1].overlooked
