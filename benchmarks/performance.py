"""What Pulse costs, beside its peers. It needs Linux and an otherwise idle machine.

python -m benchmarks.performance [PART]...
"""

import contextlib
import gc
import os
import sqlite3
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from benchmarks import peers, releases, rig
from benchmarks.rig import PULSES, Watcher
from pulse_actors import PulseClient, plan
from pulse_actors.learning.labels import Syllabus
from pulse_actors.limbic.model import ClusterModel
from pulse_actors.messages import file_event
from pulse_actors.store import Store
from pulse_actors.store.labels import Label
from pulse_actors.store.training import TrainingStore

KINDS = (*PULSES, "literal", "bare", "watchfiles")


def timed(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def spread(seconds: Iterable[float], unit: float) -> str:
    cuts = statistics.quantiles((each / unit for each in seconds), n=100, method="inclusive")
    return f"median {cuts[49]:.0f}, p99 {cuts[98]:.0f}"


def teach(folder: Path, kind: str = "pulse") -> None:
    """Give one label, through the command of that release."""
    command = ["pulse_actors", "missed", folder / "inbox/essay.odt", "-c", folder / "pulse.toml"]
    subprocess.run([sys.executable, "-m", *command], cwd=releases.checkout(kind), check=True, capture_output=True)


def start() -> None:
    """Start to ready on 100 files, median of 9"""
    times = defaultdict(list)
    for kind in (*PULSES, "literal", "bare") * 9:
        with rig.workplace() as folder:
            rig.write_files(folder / "inbox", 100)
            for occasion in ("the first start", "a restart") if kind in PULSES else ("a start",):
                with Watcher(kind, folder) as watcher:
                    times[f"{kind}, {occasion}"].append(watcher.startup)
    for name, each in times.items():
        print(f"  {name}: {statistics.median(each):.2f} s")


def idle() -> None:
    """Idle for three minutes, side by side, from a minute after one file"""
    contenders = {kind: kind for kind in KINDS} | {f"{kind} with a label": kind for kind in PULSES}
    with contextlib.ExitStack() as stack:
        watchers = {}
        for name, kind in contenders.items():
            folder = stack.enter_context(rig.workplace())
            watchers[name] = stack.enter_context(Watcher(kind, folder, 1))
            if name != kind:
                teach(folder, kind)
            rig.write_files(folder / "inbox", 1)
        time.sleep(60)
        before = {name: watcher.cpu() for name, watcher in watchers.items()}
        time.sleep(180)
        for name, watcher in watchers.items():
            print(f"  {name}: {watcher.memory():.0f} MB, {(watcher.cpu() - before[name]) / 180:.2%} of a core")


def labels() -> None:
    """Ten labels, three seconds apart, in a daemon that has had none"""
    with rig.workplace() as folder, Watcher("pulse", folder) as pulse:
        with PulseClient.from_toml(folder / "pulse.toml") as client:
            before, memory, delays = pulse.cpu(), 0.0, []
            for number in range(10):
                essay = folder / f"inbox/essay_{number}.odt"
                untaught, began = client.why(essay)["forecast"][0]["score"], time.perf_counter()
                client.report_missed(essay)
                while client.why(essay)["forecast"][0]["score"] == untaught:
                    time.sleep(0.02)
                delays.append(time.perf_counter() - began)
                while time.perf_counter() < began + 3:
                    memory = max(memory, pulse.memory())
                    time.sleep(0.1)
        print(f"  pulse: {pulse.cpu() - before:.2f} CPU s, at most {memory:.0f} MB")
        print(f"  until a label takes effect: median {statistics.median(delays):.2f} s, longest {max(delays):.2f} s")
    before = sum(os.times()[2:4])
    subprocess.run([sys.executable, "-c", "import torch"], check=True)
    print(f"  one import of torch: {sum(os.times()[2:4]) - before:.2f} CPU s")


def score() -> None:
    """Microseconds a score, with trained weights and a window of 8, encoding included"""
    from pulse_actors.learning.lstm_training import train_lstm
    from pulse_actors.learning.trainer import Trainer

    with rig.workplace() as folder:
        (cluster,) = plan.load(folder / "pulse.toml").clusters
    names = [f"{folder}/inbox/{number % 7}/report_{number}.pdf" for number in range(10_100)]
    events = [file_event(name, "created", 1000 + n, 1.7e9 + n) for n, name in enumerate(names)]
    windows = [tuple(events[max(end - 7, 0) : end + 1]) for end in range(len(events))]
    training = TrainingStore(None)
    syllabus, trainer = Syllabus(cluster.name, training), Trainer(cluster, training)
    for number in range(100):
        syllabus.teach(number, windows[number], Label("miss", True, 1.0, 1.7e9 + number))
    syllabus.save()
    trainer.learn(Syllabus(cluster.name, training))
    trainer.save()
    train_lstm(cluster, training, trainer.weights)
    model, literal = ClusterModel.load(cluster, training), peers.literal_scorer()
    gc.freeze()  # as the daemon does after its imports
    times = defaultdict(list)
    for at in range(100, len(windows), 1000):  # in turns, so that a slow spell of the machine hits all alike
        times["literal"] += (timed(partial(literal, name)) for name in names[at : at + 250])
        times["pulse"] += (timed(partial(model.score, [window])) for window in windows[at : at + 250])
        explained = (partial(model.score, [window], explain=True) for window in windows[at + 250 : at + 500])
        times["pulse with its explanation"] += map(timed, explained)
        times["pulse in bursts of 500"].append(timed(partial(model.score, windows[at + 500 : at + 1000])) / 500)
    for kind, each in times.items():
        print(f"  {kind}: {spread(each, 1e-6)}")


def latency() -> None:
    """Milliseconds from a file's close to the sink's output, beyond a debounce and a batch of 100 ms each; 300 files"""
    delays = []
    with rig.workplace(retina="debounce = 0.1", prefrontal="batch = 0.1") as folder, Watcher("pulse", folder) as pulse:
        for number in range(300):
            pulse.count = number + 1
            pulse.done.clear()
            (folder / f"inbox/{number}.pdf").write_text(str(number))
            delays.append(timed(lambda: pulse.done.wait(10)) - 0.2)
    print("  pulse:", spread(delays, 1e-3))


def storm(kind: str, folder: Path, count: int, per_folder: int = 1000) -> tuple[float, float, float]:
    """Seconds from the first file to the last report, CPU seconds, and peak megabytes."""
    with Watcher(kind, folder, count) as watcher:
        cpu, began = watcher.cpu(), time.perf_counter()
        rig.write_files(folder / "inbox", count, per_folder)
        if not watcher.done.wait(180) or watcher.reported != count:
            print(f"  {kind} did not report each of the {count:,} files once")
        return time.perf_counter() - began, watcher.cpu() - cpu, watcher.peak_memory()


def median_storms(contenders: dict[str, tuple[str, str]], per_folder: int) -> dict[str, list[float]]:
    """Three storms of 10,000 files for each kind of watcher and its modules, taken in turns."""
    runs = defaultdict(list)
    for name, (kind, modules) in [*contenders.items()] * 3:
        with rig.workplace(modules) as folder:
            for number in range(10_000 // per_folder):
                (folder / "inbox" / str(number)).mkdir()
            runs[name].append(storm(kind, folder, 10_000, per_folder))
    return {name: [statistics.median(figure) for figure in zip(*each, strict=True)] for name, each in runs.items()}


def burst() -> None:
    """10,000 new files, end to end, median of 3"""
    for kind, figures in median_storms({kind: (kind, rig.module("m", ["inbox"])) for kind in KINDS}, 1000).items():
        print("  {}: {:.1f} s, {:.2f} CPU s, peak {:.0f} MB".format(kind, *figures))


def journaled(folder: Path) -> int:
    with contextlib.closing(sqlite3.connect(folder / "state/state.db")) as database:
        return database.execute("SELECT count(*) FROM events").fetchone()[0]


def rename() -> None:
    """A tree of 20,000 folders, each with one file, is renamed"""
    count = 20_000
    for kind in (*PULSES, "bare"):
        with rig.workplace() as folder:
            for number in range(count):
                (place := folder / f"inbox/old/{number // 100}/{number}").mkdir(parents=True)
                (place / f"report_{number}.pdf").write_text(f"file {number}\n" * 50)
            with Watcher(kind, folder) as watcher:
                before = watcher.await_rest()
                (folder / "inbox/old").rename(folder / "inbox/new")
                print(f"  {kind}: {watcher.await_rest() - before:.2f} CPU s")
            if kind in PULSES:
                print(f"  {kind}: {journaled(folder):,} events in the journal")


def plain_scan(folder: str) -> None:
    for entry in os.scandir(folder):
        plain_scan(entry.path) if entry.is_dir() else entry.stat()


def large() -> None:
    """100,000 new files, end to end, and then a restart on them"""
    with rig.workplace() as folder, rig.workplace() as empty:
        print("  pulse: {:.1f} s, {:.2f} CPU s, peak {:.0f} MB".format(*storm("pulse", folder, 100_000)))
        times = defaultdict(list)
        for _ in range(5):
            for name, place in (("a restart", folder), ("a restart on an empty folder", empty)):
                with Watcher("pulse", place) as watcher:
                    times[name].append(watcher.startup)
            check = timed(lambda: Store(folder / "state", owner=True).close())
            times["of the difference, the check of the store"].append(check)
            times["plain scandir and stat"].append(timed(lambda: plain_scan(str(folder / "inbox"))))
        for name, each in times.items():
            print(f"  {name}: {statistics.median(each):.2f} s")


def clusters() -> None:
    """CPU microseconds an event, on 100 folders"""
    folders = [f"inbox/{number}" for number in range(100)]
    shapes = {"1 cluster": rig.module("m", folders), "100 clusters": "".join(rig.module(f, [f]) for f in folders)}
    storms = median_storms({name: ("pulse", modules) for name, modules in shapes.items()}, 100)
    for name, modules in shapes.items():
        in_burst = storms[name][1] / 10_000
        with rig.workplace(modules, "debounce = 0.01", "batch = 0") as folder:
            for each in folders:
                (folder / each).mkdir()
            with Watcher("pulse", folder) as pulse:
                before = pulse.cpu()
                for number in range(500):
                    pulse.count = number + 1
                    pulse.done.clear()
                    (folder / folders[number % 100] / f"{number}.pdf").write_text(str(number))
                    pulse.done.wait(10)
                singly, memory = (pulse.cpu() - before) / 500, pulse.memory()
        print(f"  {name}: {in_burst * 1e6:.0f} in a burst, {singly * 1e6:.0f} one at a time; {memory:.0f} MB")


def year() -> None:
    """A simulated year"""
    subprocess.run([sys.executable, "-m", "benchmarks.year"], check=True)


def dashboard() -> None:
    """The dashboard's pages, with 100,000 events stored"""
    subprocess.run([sys.executable, "-m", "benchmarks.dashboard"], check=True)


PARTS = {
    part.__name__: part
    for part in (start, idle, labels, score, latency, burst, rename, large, clusters, year, dashboard)
}

if __name__ == "__main__":
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command does
    for name in sys.argv[1:] or PARTS:
        print(PARTS[name].__doc__, flush=True)
        PARTS[name]()
        sys.stdout.flush()
