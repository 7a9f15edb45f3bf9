import fcntl

from pulse_actors.store import Store
from pulse_actors.store.state import is_locked


def test_only_an_owner_counts_as_running(tmp_path):
    assert not is_locked(tmp_path / "absent")
    owner = Store(tmp_path, owner=True)
    assert is_locked(tmp_path)
    owner.close()
    assert not is_locked(tmp_path)


def test_a_process_that_only_looks_does_not_count_as_running(tmp_path):
    with (tmp_path / "lock").open("wb") as looker:
        fcntl.flock(looker, fcntl.LOCK_SH)
        assert not is_locked(tmp_path)
