import os
import tempfile
import threading
import time

import psutil
import pytest

from pulse_actors.content.child import Child, Unreadable
from pulse_actors.content.files import read_file
from pulse_actors.errors import PulseError
from tests.content import samples


def test_one_process_serves_many_calls_and_leaves_nothing_behind():
    with Child() as child:
        pid, scratch = child.call(os.getpid, timeout=30), child.call(tempfile.gettempdir, timeout=30)
        assert child.call(os.getpid, timeout=30) == pid != os.getpid()
        assert os.stat(scratch).st_mode & 0o077 == 0
    assert (psutil.pid_exists(pid), os.path.exists(scratch)) == (False, False)


@pytest.mark.parametrize(
    ("call", "timeout", "problem"),
    [
        ((time.sleep, 60), 0.1, "timed out after 0.1 s"),
        ((os.abort,), 30, "crashed"),
        ((int, "a secret"), 30, r"^reading it failed \(ValueError\)$"),
    ],
)
def test_a_call_that_goes_wrong_is_named_and_the_next_one_works(call, timeout, problem):
    with Child() as child:
        with pytest.raises(Unreadable, match=problem):
            child.call(*call, timeout=timeout)
        assert child.call(len, b"abc", timeout=30) == 3


def test_a_document_that_inflates_ends_at_the_limit_on_memory(tmp_path):
    (path := tmp_path / "a.pdf").write_bytes(samples.pdf("Small", drawing=100))
    with Child(max_memory=150_000_000) as child, pytest.raises(Unreadable, match="more than 150 MB of memory"):
        child.call(read_file, str(path), timeout=60)


def test_an_abort_ends_a_call():
    (abort := threading.Event()).set()
    with Child(abort) as child, pytest.raises(Unreadable, match="aborted"):
        child.call(time.sleep, 600, timeout=600)


def test_other_work_is_named_as_its_caller_wants():
    with Child(max_memory=None, work="training", error=PulseError) as child:
        with pytest.raises(PulseError, match=r"^training timed out") as failure:
            child.call(time.sleep, 600, timeout=0.1)
        assert not isinstance(failure.value, Unreadable)
