"""Whatever is done to a folder, running or stopped, the events add up to its final state."""

import contextlib
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import Bench, Home, module

paths = st.sampled_from(["a", "b", "d", "d/a", "d/e", "d/e/a", "f/a"])
steps = st.one_of(
    st.tuples(st.just("write"), paths, st.sampled_from(["", "x", "y", "long"])),
    st.tuples(st.just("move"), paths, paths),
    st.tuples(st.just("remove"), paths),
    st.tuples(st.sampled_from(["settle", "stop"])),
)


def tree(inbox):
    return {str(path): path.read_text() for path in inbox.rglob("*") if path.is_file()}


def operate(home, action, *arguments):
    path = home.inbox / arguments[0]
    with contextlib.suppress(OSError):  # such as a file where a folder would have to be
        if action == "write":
            home.drop(*arguments)
        elif action == "move":
            path.rename(home.inbox / arguments[1])
        else:
            shutil.rmtree(path) if path.is_dir() else path.unlink()


@pytest.mark.slow
@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(steps, min_size=4, max_size=16))
def test_the_events_are_exactly_the_differences(history):
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder))
        home.configure(module("m"))
        bench, before = Bench(home), {}
        with bench.registry:
            for action, *arguments in [*history, ("settle",)]:
                if action == "stop":
                    bench.registry.stop()
                elif action != "settle":
                    operate(home, action, *arguments)
                else:
                    bench.registry.start()
                    bench.settle()
                    now = tree(home.inbox)
                    expected = [(path, "deleted") for path in before.keys() - now.keys()]
                    expected += [(p, "modified" if p in before else "created") for p in now if now[p] != before.get(p)]
                    told = [(event.location, event.delta_type) for event in bench.events]
                    left = {event.features.get("moved_from") for event in bench.events} - {None, *now}
                    told += {(path, "deleted") for path in left}.difference(told)  # with their folder
                    assert sorted(told) == sorted(expected)
                    before, bench.events[:] = now, []
