import subprocess

import pytest

from tests.transport.server import serving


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
