"""What the sources cost. It needs Linux.

python -m benchmarks.sources [PART]...
"""

import json
import sys
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks import rig
from benchmarks.rig import Watcher

LINES_A_SECOND, LOG_SECONDS = 50_000, 60
FEEDS, ITEMS = 200, 50


def config(tables: dict[str, str]) -> str:
    sources = "".join(f"[sources.{name}]\n{table}\n" for name, table in tables.items())
    return f'{sources}[[modules]]\nmodule_id = "m"\nsources = {json.dumps(list(tables))}\n'


def log() -> None:
    """A log at 50,000 lines a second for a minute, one in a thousand matching, after 100 MB that are already there"""
    levels = ("ERROR" if number % 1000 == 500 else "INFO" for number in range(LINES_A_SECOND // 10))
    line = "2026-01-05T12:00:00.123Z {} request {} to /api/orders took 12 ms\n"
    tenth = "".join(line.format(level, uuid.uuid4()) for level in levels).encode()
    tables = config({"errors": 'type = "log"\npaths = ["app.log"]\nmatch = "ERROR|Traceback"'})
    sink = '[sinks.file]\ntype = "jsonl"\npath = "wakes.jsonl"\n'
    with (
        rig.workplace(tables + sink, prefrontal='cooldown = "0s"') as folder,
        open(folder / "app.log", "ab", 0) as file,
    ):
        file.writelines(tenth for _ in range(100_000_000 // len(tenth)))
        with Watcher("pulse", folder) as watcher:
            time.sleep(3)
            cpu, read, began = watcher.cpu(), watcher.process.io_counters().read_chars, time.monotonic()
            for step in range(1, 10 * LOG_SECONDS + 1):
                file.write(tenth)
                time.sleep(max(began + step / 10 - time.monotonic(), 0))
            matching, written = LINES_A_SECOND * LOG_SECONDS // 1000, 10 * LOG_SECONDS * len(tenth)
            rig.until(lambda: _counted(folder / "wakes.jsonl") >= matching)
            print(f"  {(watcher.cpu() - cpu) / LOG_SECONDS:.0%} of a core, {watcher.peak_memory():.0f} MB at the peak")
            print(f"  {_counted(folder / 'wakes.jsonl'):,} of {matching:,} matching lines counted in wakes")
            read_now = watcher.process.io_counters().read_chars - read
            print(f"  read {read / 1e6:.0f} MB to start, then {read_now / 1e6:.0f} MB of {written / 1e6:.0f} MB new")


def _counted(wakes: Path) -> int:
    return sum(change["features"]["count"] for wake in rig.wakes_in(wakes) for change in wake["changes"])


class FeedServer(ThreadingHTTPServer):
    request_queue_size = FEEDS

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), FeedHandler)
        self.requests: list[str] = []
        threading.Thread(target=self.serve_forever, daemon=True).start()


class FeedHandler(BaseHTTPRequestHandler):
    """Half of the feeds answer a conditional request with 304, and the others always send everything."""

    def do_GET(self) -> None:
        items = (
            f"<item><guid>{self.path}/{number}</guid><title>Post {number}</title><link>{self.path}/{number}</link>"
            f"<description><![CDATA[{'<p>Some words <b>about</b> the news.</p>' * 25}]]></description></item>"
            for number in range(ITEMS)
        )
        is_known = "If-None-Match" in self.headers
        body = b"" if is_known else f'<rss version="2.0"><channel>{"".join(items)}</channel></rss>'.encode()
        self.send_response(304 if is_known else 200)
        self.send_header("Content-Length", str(len(body)))
        if int(self.path[1:]) % 2:
            self.send_header("ETag", '"1"')
        self.end_headers()
        self.wfile.write(body)
        self.server.requests.append(self.path)

    def log_message(self, *_: object) -> None:
        pass


def feeds() -> None:
    """200 unchanged feeds of 50 items and 55 KB, each fetched every three minutes"""
    with FeedServer() as server:
        url, interval = f"http://127.0.0.1:{server.server_port}", 180
        tables = {f"f{n}": f'type = "feed"\nurl = "{url}/{n}"\ninterval = {interval}' for n in range(FEEDS)}
        with rig.workplace(config(tables)) as folder, Watcher("pulse", folder) as watcher:
            rig.until(lambda: len(server.requests) >= FEEDS)
            time.sleep(15)
            first = watcher.cpu()
            print(f"  ready in {watcher.startup:.1f} s; the start and the first look took {first:.1f} s of CPU")
            time.sleep(60)
            resting, before = (watcher.cpu() - first) / 60, watcher.cpu()
            if len(server.requests) != FEEDS:
                raise RuntimeError("the second round began during the rest")
            rig.until(lambda: len(server.requests) >= 2 * FEEDS)
            time.sleep(2)
            round_ = watcher.cpu() - before
            print(f"  between rounds: {resting:.2%} of a core; a round: {round_:.1f} s of CPU")
            print(f"  at the default of a round every 15 minutes: {resting + round_ / 900:.2%} of a core")
            print(f"  {watcher.memory():.0f} MB, {watcher.peak_memory():.0f} MB at the peak")


PARTS = {part.__name__: part for part in (log, feeds)}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        print(f"{name}: {PARTS[name].__doc__}", flush=True)
        PARTS[name]()
