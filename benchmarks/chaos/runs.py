"""The two things that are done to the daemon: kills, and an overflow of its file events."""

import contextlib
import itertools
import random
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.chaos.audit import Finding, audit_when_idle
from benchmarks.chaos.daemon import Daemon
from benchmarks.chaos.events import Events, FollowedUp, OffTopic
from benchmarks.chaos.files import Files, FilesForLater
from benchmarks.chaos.killer import AIMS, Killer
from benchmarks.chaos.logs import Log
from benchmarks.chaos.mail import ImapMail, MaildirMail
from benchmarks.chaos.traffic import Traffic
from benchmarks.chaos.witness import SINKS, record_of
from tests.sources import dovecot

CONFIG = """
state_dir = "state"
retina.debounce = "100ms"
prefrontal = { batch = "20ms", cooldown = "500ms", max_wakes_per_hour = 1000000, max_wakes_per_day = 1000000 }
sinks.fast = { type = "benchmarks.chaos.witness:Witness", path = "fast.jsonl" }
sinks.slow = { type = "benchmarks.chaos.witness:Witness", path = "slow.jsonl", takes = "200ms" }
"""


@contextlib.contextmanager
def every_source(folder: Path) -> Iterator[list[Traffic]]:
    """IMAP is among them if Dovecot is installed."""
    logs = Log(folder, "distinct_lines", lines_per_kind=1), Log(folder, "repeated_lines", lines_per_kind=25)
    with dovecot.Dovecot() if dovecot.PROGRAM else contextlib.nullcontext() as server:
        mail = MaildirMail(folder), *([ImapMail(server)] if server else [])
        files = Files(folder), FilesForLater(folder)
        yield [*files, *logs, *mail, Events(folder), OffTopic(folder), FollowedUp(folder)]


def kills(
    folder: Path, traffic: Sequence[Traffic], count: int, seed: int, on_kill: Callable[[str], object] = print
) -> list[Finding]:
    """Items arrive from the first `ready` until the one after the last kill, whether the daemon is up or down."""
    _configure(folder, traffic)
    done, flows = threading.Event(), []

    def start_traffic() -> None:
        if not flows:
            flows.extend(threads.submit(each.flow, random.Random(f"{seed} {each.name}"), done) for each in traffic)

    with ThreadPoolExecutor(len(traffic)) as threads, contextlib.ExitStack() as cleanup:
        cleanup.callback(done.set)
        killer = Killer(folder, random.Random(seed), on_ready=start_traffic)
        for aim in itertools.islice(itertools.cycle(AIMS), count):
            on_kill(killer.start_and_kill(aim))
        with Daemon(folder) as daemon:
            daemon.wait_until_ready()
            start_traffic()
            done.set()  # Each source gets one more item, so the audit waits until each has caught up.
            for flow in flows:
                flow.result()
            return audit_when_idle(folder, traffic)


def overflow(folder: Path, count: int) -> list[Finding]:
    """Files created while the daemon is frozen overflow the kernel's queue of events."""
    files = Files(folder)
    files.sent.update(map(str, range(count)))
    _configure(folder, [files])
    with Daemon(folder) as daemon:
        daemon.wait_until_ready()
        daemon.process.send_signal(signal.SIGSTOP)
        for number in files.sent:
            (files.inbox / f"{number}.pdf").write_text(number)
        daemon.process.send_signal(signal.SIGCONT)
        return audit_when_idle(folder, [files])


def _configure(folder: Path, traffic: Sequence[Traffic]) -> None:
    (folder / "pulse.toml").write_text(CONFIG + "".join(source.config() for source in traffic))
    for sink in SINKS:
        record_of(folder, sink).touch()
