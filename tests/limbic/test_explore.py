from dataclasses import replace

import pytest

from pulse_actors.messages import Match, RelevanceScore, SignalEvent
from pulse_actors.prefrontal.explore import explores


def picked(score=0.6, rate=0.05, source="filesystem", relevance="relevant", labels=1):
    match = Match("m", relevance, 0.8, 1, False, True, "")
    template = RelevanceScore("main", score, (), (match,), labels=labels)
    events = [SignalEvent(source, f"/in/{number}\udcff", "created", 1.0, number) for number in range(4_000)]
    return [event.timestamp for event in events if explores(replace(template, window=(event,)), 0.65, rate)]


def test_a_small_share_is_picked_and_the_closer_the_likelier():
    assert 0 < len(picked(0.1)) < len(picked(0.35)) < len(picked(0.6)) < 400
    assert picked() == picked()


@pytest.mark.parametrize(
    "case", [{"rate": 0}, {"labels": 0}, {"source": "time"}, {"relevance": "irrelevant"}, {"score": 0.65}], ids=str
)
def test_some_are_never_picked(case):
    assert picked(**{"rate": 1} | case) == []
