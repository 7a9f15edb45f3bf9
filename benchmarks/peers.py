"""What Pulse is measured beside. Each prints `ready` on stderr, and `done` on stdout once it has seen COUNT files.

python -m benchmarks.peers bare|watchfiles|literal FOLDER COUNT
"""

import sys
import threading
from collections import deque
from collections.abc import Callable


def counter(count: int) -> Callable[[str], None]:
    seen = set()

    def note(path: str) -> None:
        if path.endswith(".pdf") and path not in seen:
            seen.add(path)
            if len(seen) == count:
                print("done", flush=True)

    return note


def observe(folder: str, handle: Callable[[str], None]) -> None:
    from watchdog.events import FileSystemEventHandler
    from watchdog.observers import Observer

    class Handler(FileSystemEventHandler):
        def dispatch(self, event):
            if not event.is_directory:
                handle(event.src_path)

    observer = Observer()
    observer.schedule(Handler(), folder, recursive=True)
    observer.start()
    print("ready", file=sys.stderr, flush=True)
    threading.Event().wait()


def bare(folder: str, count: int) -> None:
    """A watchdog observer that only counts."""
    observe(folder, counter(count))


def watchfiles(folder: str, count: int) -> None:
    import watchfiles

    note, announced = counter(count), False
    for changes in watchfiles.watch(folder, watch_filter=None, yield_on_timeout=True, rust_timeout=500):
        if not announced:
            announced = not print("ready", file=sys.stderr, flush=True)
        for _, path in changes:
            note(path)


def literal_scorer() -> Callable[[str], float]:
    """The specification as it reads: 16 slots an event, a window of 8, and a torch LSTM with 64 hidden units."""
    import numpy as np
    import torch

    from pulse_actors.messages import file_event

    torch.set_num_threads(1)
    lstm, head, window = torch.nn.LSTM(16, 64, batch_first=True), torch.nn.Linear(64, 1), deque(maxlen=8)

    def score(path: str) -> float:
        window.append(file_event(path, "created", 1000, 0))
        vectors = torch.from_numpy(np.stack([event.to_feature_vector() for event in window]))
        with torch.no_grad():
            return torch.sigmoid(head(lstm(vectors[None])[0][:, -1])).item()

    return score


def literal(folder: str, count: int) -> None:
    """watchdog, then that LSTM for every raw event."""
    score, note = literal_scorer(), counter(count)
    observe(folder, lambda path: (score(path), note(path)))


if __name__ == "__main__":
    {"bare": bare, "watchfiles": watchfiles, "literal": literal}[sys.argv[1]](sys.argv[2], int(sys.argv[3]))
