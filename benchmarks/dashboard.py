"""Times every page of the dashboard over a full store, with the real daemon running beside it."""

import contextlib
import dataclasses
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import httpx
import psutil

from pulse_actors import Outcome, PulseClient, plan
from pulse_actors.client.access import Access
from pulse_actors.client.labelling import label_outcome, rate_wake
from pulse_actors.delivery.wakes import WakeWriter
from pulse_actors.learning.learner import Learner
from pulse_actors.limits import DAY
from pulse_actors.messages import Change, Factor, file_event
from pulse_actors.store.decisions import Batch, Decision
from pulse_actors.store.journal import Observation
from pulse_actors.web.locations import link

EVENTS = 100_000
WAKES = 5_000
DAYS = 365
LEARNED_WAKES = 200
"""The labels of this many are enough to fill each model's memory."""
REQUESTS = 10
LIMIT_MS = 200
BUSY_PERIOD = 0.25
"""The seconds after which a browser asks again for a page that is not yet complete."""
TEXT_WORDS = (20, 300)
"""The least and the most words of a text. That is about 1,000 characters on average."""
CLUSTERS = ("academic", "money", "projects")
WORDS = ("invoice", "lecture", "notes", "draft", "report", "scan", "ticket", "budget", "thesis", "photo", "export")
CONFIG = """
state_dir = ".pulse"
retention = "400d"
prefrontal = { max_wakes_per_hour = 10000, max_wakes_per_day = 10000 }
"""
MODULE = """
[[modules]]
module_id = "{0}"
about = "Invoices, budgets and reports"
question_template = "A new file appeared at {{location}}. Does it need attention?"
signal_priors.filesystem = {{ watch_directories = ["{0}"], relevant_extensions = [".pdf"] }}
"""


class Timing(NamedTuple):
    """In milliseconds. Nothing is cached for the first request."""

    first: float
    median: float
    slowest: float
    complete: float
    """From the first request until the page has all that is worked out for it in the background."""
    cpu: float
    """The dashboard's CPU time for one request once the page is complete. Other programs hardly change it."""
    cpu_first: float
    """Its CPU time until the page was complete."""


def measure(events: int = EVENTS, wakes: int = WAKES, days: float = DAYS) -> dict[str, Timing]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "pulse.toml").write_text(CONFIG + "".join(map(MODULE.format, CLUSTERS)))
        for cluster in CLUSTERS:
            (folder / cluster).mkdir()
        with contextlib.closing(Access(plan.load(folder / "pulse.toml"), owner=True)) as access:
            _fill(access, events, wakes, days)
        with PulseClient.from_toml(folder / "pulse.toml") as client:
            for number in range(20):
                client.set_pulse(f"report-{number}", "cron", "Summarise the week.", cron_expression="0 17 * * 5")
            location = client.near_misses(1)[0]["location"]
            large = next(wake["id"] for wake in client.wakes(25) if wake["change_count"] > 1)
        pages = {
            "overview, day": "/",
            "overview, week": "/?period=week",
            "wakes": "/wakes",
            "wakes, none pass": "/wakes?source=absent",
            "one roundup": f"/wakes/{large}",
            "waiting": "/waiting",
            "changes": "/changes",
            "changes, page 100": "/changes?offset=5000",
            "changes, none pass": "/changes?fate=ignored",
            "changes that mattered": "/changes?fate=roundup&label=useful",
            "search, all match": "/search?q=.",
            "search, none match": "/search?q=absentee",
            "why": link("/why", location=location),
            "learning": "/learning",
            "try": link("/try", about="Tickets and photos", threshold=0.6),
            "pulses": "/pulses",
            "health": "/topology",
            "metrics": "/metrics",
        }
        with _started(folder, "ready", "run"), _started(folder, "http", "web", "--port", "0") as (address, web):
            base, _, token = address.strip().partition("/?token=")
            with httpx.Client(base_url=base, headers={"authorization": f"Bearer {token}"}, trust_env=False) as http:
                http.get("/static/icon.svg").raise_for_status()
                return {page: _time(http, path, web) for page, path in pages.items()}


def _fill(access: Access, events: int, wakes: int, days: float) -> None:
    """Every other wake is a roundup, and the rest have one change. Each has an outcome, and one in 50 a rating."""
    store, chance = access.store, random.Random(0)
    start, factors = access.now() - days * DAY, [Factor(f"'{word}' in the name", -0.5) for word in WORDS[:4]]
    vocabulary = [*WORDS, *("".join(chance.choices("etaoinshrdlucm", k=chance.randint(2, 9))) for _ in range(5000))]
    texts = [" ".join(chance.choices(vocabulary, k=chance.randint(*TEXT_WORDS))) for _ in range(1000)]
    for turn in range(wakes):
        now, cluster = start + days * DAY * turn / wakes, CLUSTERS[turn % len(CLUSTERS)]
        lane, score, size = ("change", 0.8, 1) if turn % 2 else ("roundup", 0.4, 2 * events // wakes - 1)
        names = ("-".join(chance.sample(WORDS, 2)) + f"-{chance.randrange(10**5)}.pdf" for _ in range(size))
        seen = [file_event(str(access.plan.base / cluster / name), "created", 50_000, now) for name in names]
        seen = [dataclasses.replace(e, title=chance.choice(texts)[:50], text=chance.choice(texts)) for e in seen]
        with store.transaction():
            ids = store.journal.append([Observation(event) for event in seen], now)
            store.journal.route([Change(id_, event, (cluster,)) for id_, event in zip(ids, seen, strict=True)], now)
            accepted = Decision(0, cluster, "batching", (cluster,), score, 0.65, "listed", factors, "Is it due?", lane)
            store.decisions.record([accepted._replace(event=id_, due=now) for id_ in ids], now)
            store.waiting.add(Batch(cluster, (cluster,), "filesystem", lane), ["console"], now)
            wake = store.outbox.get(WakeWriter(store, "console", access.plan.policy, now).write())
            store.db.run("UPDATE deliveries SET state = 'done', finished = ? WHERE wake = ?", now, wake.seq)
            useful = [n for n, change in enumerate(wake.question.changes, 1) if "invoice-budget" in change.location]
            label_outcome(store, wake, Outcome(mattered=useful), now)
            if turn % 50 == 1:
                rate_wake(store, wake, bool(useful), now)
            if turn < wakes - LEARNED_WAKES:
                store.db.run("DELETE FROM requests")
    Learner(access.plan.clusters, store, access.training).catch_up()


@contextlib.contextmanager
def _started(folder: Path, word: str, *arguments: str) -> Iterator[tuple[str, psutil.Process]]:
    """Run a command of the real program, and give its first line with `word` in it, and its process."""
    command = [sys.executable, "-m", "pulse_actors", *arguments]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            yield next(line for line in process.stdout if word in line), psutil.Process(process.pid)
        finally:
            process.terminate()


def _time(http: httpx.Client, path: str, web: psutil.Process) -> Timing:
    times = []

    def is_complete() -> bool:
        response = http.get(path).raise_for_status()
        times.append(response.elapsed.total_seconds() * 1000)
        return "aria-busy" not in response.text

    def cpu() -> float:
        return 1000 * sum(web.cpu_times()[:2])

    start, cpu_at_start = time.perf_counter(), cpu()
    while not is_complete():
        time.sleep(BUSY_PERIOD)
    complete, cpu_when_complete = (time.perf_counter() - start) * 1000, cpu()
    for _ in range(REQUESTS):
        is_complete()
    cpu_times = (cpu() - cpu_when_complete) / REQUESTS, cpu_when_complete - cpu_at_start
    return Timing(times[0], statistics.median(times), max(times), complete, *cpu_times)


def main() -> None:
    timings = measure()
    print(f"{EVENTS:,} events and {WAKES:,} wakes in {DAYS} days; {REQUESTS} requests a page; limit {LIMIT_MS} ms\n")
    print(f"{'ms':<24}" + "".join(f"{column:>10}" for column in Timing._fields))
    for page, timing in timings.items():
        print(f"{page:<24}" + "".join(f"{value:>10.0f}" for value in timing))
    sys.exit(any(timing.slowest >= LIMIT_MS for timing in timings.values()))


if __name__ == "__main__":
    main()
