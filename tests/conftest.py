import compileall
import gc
import shutil
import signal
import subprocess
import tempfile

import pytest

pytest.register_assert_rewrite("tests.support")

from tests.hosts.broker import Server  # noqa: E402
from tests.support import REPOSITORY, Bench, Daemon, Home  # noqa: E402
from tests.transport.server import serving  # noqa: E402


def pytest_configure():
    # A shell starts its background jobs with SIGINT ignored, which the programs under test would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Where Python may not cache bytecode, every process that a test starts would compile the package again.
    for package in ("pulse_actors", "benchmarks"):
        compileall.compile_dir(REPOSITORY / package, quiet=2)


def pytest_itemcollected(item):
    if "browser" in item.fixturenames:
        item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    gc.freeze()  # What the imports made stays to the end, and searching it for garbage slows every test.


@pytest.fixture(autouse=True)
def _own_home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("TZ", "UTC")


@pytest.fixture
def home(tmp_path):
    """A folder with an inbox and a pulse.toml that watches it."""
    return Home(tmp_path)


@pytest.fixture
def bench(home):
    """Call it to start an embedded topology on `home` in virtual time. It is stopped after the test."""
    benches = []

    def start(**arguments):
        benches.append(Bench(home, **arguments))
        return benches[-1]

    yield start
    for each in benches:
        each.registry.close()


@pytest.fixture
def daemon(home):
    """Call it to start the real program on `home` and wait for `ready`. It is killed after the test."""
    daemons = []

    def start(*arguments, **options):
        daemons.append(Daemon(home, *arguments, **options))
        return daemons[-1].wait_ready()

    yield start
    for each in daemons:
        each.kill()


@pytest.fixture
def server():
    with serving() as started:
        yield started


@pytest.fixture
def spawn():
    """`subprocess.Popen`, for a process that is killed after the test."""
    processes = []

    def start(*arguments, **options):
        processes.append(subprocess.Popen(*arguments, **options))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()


@pytest.fixture
def broker(spawn, monkeypatch):
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not installed")
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        started = Server(folder, spawn)
        monkeypatch.setenv("REDIS_URL", started.url)
        with started.client:
            yield started
