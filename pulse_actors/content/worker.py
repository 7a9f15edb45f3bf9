"""The other end of `Child`: `python -m pulse_actors.content.worker SCRATCH_FOLDER MAX_MEMORY`.

The parent enforces the limits. Those that are set here end the process if the parent has been killed.
"""

import contextlib
import importlib
import json
import marshal
import os
import resource
import shutil
import signal
import sys
from typing import IO

from pulse_actors.content.child import LENGTH_BYTES, MAX_MEMORY
from pulse_actors.errors import PulseError


def serve(max_memory: int) -> None:
    """A `max_memory` of 0 sets no limit."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must not pass for an answer.
    _limit(resource.RLIMIT_CORE, 0)
    if max_memory:
        _limit(resource.RLIMIT_DATA, 4 * max(max_memory, MAX_MEMORY))  # Libraries reserve far more than they use.
    while True:
        module, name, arguments, timeout = marshal.load(sys.stdin.buffer)
        function = getattr(importlib.import_module(module), name)
        _send(answers, None)
        signal.alarm(int(min(timeout, 86_400)) + 2)
        try:
            answer = {"result": function(*arguments)}
        except PulseError as error:
            answer = {"problem": str(error)}
        except Exception as error:  # A parser's own words may quote the content.
            answer = {"exception": type(error).__name__}
        signal.alarm(0)
        _send(answers, answer)


def _limit(kind: int, value: int) -> None:
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(kind, (value, value))


def _send(pipe: IO[bytes], message: object) -> None:
    data = json.dumps(message).encode()
    pipe.write(len(data).to_bytes(LENGTH_BYTES) + data)
    pipe.flush()


if __name__ == "__main__":
    with contextlib.suppress(EOFError, BrokenPipeError):
        serve(int(sys.argv[2]))
    shutil.rmtree(sys.argv[1], ignore_errors=True)
