"""A message that keeps coming is reported at growing intervals."""

from pulse_actors.backoff import backoff
from pulse_actors.limits import HOUR
from pulse_actors.store.pacing import Streak

UNDELAYED = 3
"""This many reports in a row go without any wait of their own."""
LONGEST_INTERVAL = 4 * HOUR
LULL = 2 * HOUR
"""A message that has stayed away for this long after its interval is news again."""


def after_report(streak: Streak, now: float, cooldown: float) -> Streak:
    reports = streak.reports + 1 if now < streak.until + LULL else 1
    if reports < UNDELAYED:
        return Streak(reports, now)
    return Streak(reports, now + backoff(reports - UNDELAYED + 1, 2 * cooldown, LONGEST_INTERVAL))
