from hypothesis import given, settings
from hypothesis import strategies as st

from pulse_actors.notify.faults import Fault
from pulse_actors.notify.ledger import BURST, MAX_REPLIES, SPACING, Ledger
from pulse_actors.notify.messages import MAX_MESSAGE, compose


def new_ledger():
    ledger = Ledger()
    ledger.keep_recipients(["phone"])
    return ledger


def send_all(ledger, now):
    bodies = []
    while ledger.wait_for("phone", now) == 0:
        notices = ledger.next_notices("phone", now)
        bodies.append(compose(notices).body)
        ledger.sent("phone", notices, now)
    return bodies


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 400), st.integers(1, 40), st.integers(1, 9000)), max_size=30))
def test_any_flood_of_replies_is_bounded_in_size_and_rate_and_waits_little(floods):
    ledger, now, bodies = new_ledger(), 10**6, []
    for pause, number, length in floods:
        now += pause
        for _ in range(number):
            ledger.add_reply(str(ledger.last_number), "x" * length)
        bodies += send_all(ledger, now)
        assert (ledger.wait_for("phone", now) or 0) <= SPACING
    assert len(bodies) <= BURST + (now - 10**6) / SPACING
    assert all(len(body) <= MAX_MESSAGE for body in bodies)


def test_a_fault_comes_first_and_outlasts_a_flood_of_replies():
    ledger = new_ledger()
    for number in range(3 * MAX_REPLIES):
        ledger.add_reply(str(number), f"reply {number} " + "x" * 1500)
        ledger.follow([Fault("sink", "The sink is down.")] * (number > MAX_REPLIES), 0)
    assert len(ledger.notices) == MAX_REPLIES + 1
    ledger.recipients["phone"].rested_at = (BURST - 1) * SPACING
    (body,) = send_all(ledger, 0)
    assert body.startswith("The sink is down.\n\nreply 400")
    assert "186 more notices" in body


def test_a_fault_that_ends_before_it_could_be_sent_is_not_told():
    ledger = new_ledger()
    ledger.follow([Fault("config", "It is broken.")], 0)
    ledger.follow([], 1)
    assert send_all(ledger, 1) == []


def test_a_fault_that_comes_and_goes_is_told_again_only_after_its_time():
    ledger, bodies = new_ledger(), []
    for now in range(150):
        ledger.follow([Fault("cap", f"at {now}", lasts_at_least=100)] * (now % 2), now)
        bodies += send_all(ledger, now)
    assert bodies == ["at 1", "at 103"]


def test_a_clock_that_is_set_back_silences_nothing():
    ledger = new_ledger()
    ledger.add_reply("a", "First.")
    send_all(ledger, 10**9)
    ledger.add_reply("b", "Second.")
    assert send_all(ledger, 0) + send_all(ledger, SPACING) == ["Second."]
