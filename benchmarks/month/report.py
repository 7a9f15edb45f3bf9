"""The figures. Counts are means for one month. Shares and delays are over the events of all months."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import mean, median, quantiles
from typing import NamedTuple

from benchmarks.month.scoring import Turn, delay
from benchmarks.month.streams import SOURCES, Month
from benchmarks.month.times import DAY, HOUR, MINUTE
from pulse_actors.text import span
from pulse_actors.topology.baselines import CHARACTERS_A_TOKEN, TOKENS_A_TURN

Run = tuple[Month, list[Turn]]
AT_ONCE = MINUTE


class Figures(NamedTuple):
    turns: float
    tokens: float
    reached: float
    delays: list[float]
    """Those of the events that reached the agent."""


def figures(runs: Sequence[Run], source: str | None = None) -> Figures:
    """With a `source`, the turns are those that were about it alone."""
    counted = [[turn for turn in turns if source in (None, turn.source)] for _, turns in runs]
    characters = mean(sum(len(turn.text + turn.overlooked) for turn in turns) for turns in counted)
    turn_count = mean(map(len, counted))
    delays = [delay(event, turns) for month, turns in runs for event in month.events if source in (None, event.source)]
    reached = [seconds for seconds in delays if seconds is not None]
    tokens = turn_count * TOKENS_A_TURN + characters / CHARACTERS_A_TOKEN
    return Figures(turn_count, tokens, len(reached) / max(len(delays), 1), reached)


def comparison(ways: Mapping[str, Sequence[Run]]) -> str:
    rows = [["way", "turns", "tokens", "reached", "mean delay", "median", "95th", "mail: reached", "median", "95th"]]
    for name, runs in ways.items():
        whole, mail = figures(runs), figures(runs, "mail")
        row = [name, f"{whole.turns:,.0f}", f"{whole.tokens / 1e6:.1f} M", f"{whole.reached:.1%}"]
        row += [span(mean(whole.delays)), *_spread(whole.delays), f"{mail.reached:.1%}", *_spread(mail.delays)]
        rows.append(row)
    return _table(rows)


def by_source(ways: Mapping[str, Sequence[Run]]) -> str:
    """The share reached and the turns."""
    rows = [["source", "important", *ways]]
    months = [month for month, _ in next(iter(ways.values()))]
    for source in SOURCES:
        events = mean(sum(event.source == source for event in month.events) for month in months)
        each = (figures(runs, source) for runs in ways.values())
        rows.append([source, f"{events:.0f}", *(f"{way.reached:.0%} in {way.turns:,.0f} turns" for way in each)])
    roundups = (mean(sum(not turn.source for turn in turns) for _, turns in runs) for runs in ways.values())
    return _table([*rows, ["roundups", "", *(f"{count:,.0f} turns" for count in roundups)]])


def mail(ways: Mapping[str, Sequence[Run]]) -> str:
    rows = [["way", "important: at once", "shown within 4 hours", "other mail at once: first week", "last week"]]
    for name, runs in ways.items():
        important = [(event, turns) for month, turns in runs for event in month.events if event.source == "mail"]
        shown = [delay(event, _as_given(turns)) for event, turns in important]
        shares = [mean(seconds is not None and seconds <= limit for seconds in shown) for limit in (AT_ONCE, 4 * HOUR)]
        length = runs[0][0].length
        shares += [_other_mail_at_once(runs, start) for start in (0, length - 7 * DAY)]
        rows.append([name, *(f"{share:.1%}" for share in shares)])
    return _table(rows)


def misses(runs: Sequence[Run]) -> str:
    missed = Counter(
        f"{event.source}: {event.phrases[0]}{'' if delay(event, _as_given(turns)) is None else ' (overlooked)'}"
        for month, turns in runs
        for event in month.events
        if delay(event, turns) is None
    )
    return "\n".join(f"{times:3}  {name}" for name, times in sorted(missed.items()))


def _as_given(turns: Sequence[Turn]) -> list[Turn]:
    return [Turn(turn.at, turn.text + turn.overlooked) for turn in turns]


def _other_mail_at_once(runs: Sequence[Run], start: float) -> float:
    """The share in the week from `start`."""
    woke = []
    for month, turns in runs:
        locations = {location for turn in turns for location in turn.locations}
        important = {event.at for event in month.events}
        came = (deed for deed in month.deeds if deed.action == "arrive" and max(start, 0) <= deed.at < start + 7 * DAY)
        woke += [f"mid:{deed.letter.id}" in locations for deed in came if deed.at not in important]
    return mean(woke)


def _spread(delays: Sequence[float]) -> list[str]:
    return [span(median(delays)), span(quantiles(delays, n=20, method="inclusive")[-1])]


def _table(rows: Sequence[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(row) + " |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])
