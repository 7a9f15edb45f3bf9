from hypothesis import given, settings
from hypothesis import strategies as st
from reactivex import Subject
from reactivex.scheduler import HistoricalScheduler

from pulse_actors.actors.operators import settle, sliding

QUIET, LONGEST = 3, 10


def plain_model(mentions):
    """Look at every key in every second."""
    first, last, emitted = {}, {}, []
    for now, keys in enumerate([*mentions, *[""] * LONGEST]):
        for key in list(first):
            if (quiet := now - last[key] >= QUIET) or now - first[key] >= LONGEST:
                emitted.append((now, key, quiet))
                del first[key]
        for key in keys:
            first.setdefault(key, now)
            last[key] = now
    return sorted(emitted)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("abc", max_size=3), max_size=60))
def test_settle_agrees_with_a_plain_model(mentions):
    time, source, emitted = HistoricalScheduler(), Subject(), []

    def note(settled):
        now = round(time.now.timestamp())
        emitted.extend((now, key, key in settled.quiet) for key in (*settled.quiet, *settled.restless))

    source.pipe(settle(QUIET, LONGEST, time)).subscribe(note)
    for keys in [*mentions, *[""] * LONGEST]:
        source.on_next(keys)
        time.advance_by(1)
    assert sorted(emitted) == plain_model(mentions)


def test_sliding_continues_across_batches_and_leaves_loners_out():
    source, windows = Subject(), []
    source.pipe(sliding(3, [1], alone=lambda item: item == 0)).subscribe(windows.extend)
    source.on_next([2, 0])
    source.on_next([3, 4])
    assert windows == [(1, 2), (0,), (1, 2, 3), (2, 3, 4)]
