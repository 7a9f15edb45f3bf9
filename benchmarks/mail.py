"""What a mailbox of 50,000 messages costs, over IMAP with TLS and as a Maildir. It needs Linux and Dovecot.

python -m benchmarks.mail [imap|maildir]...
"""

import random
import statistics
import sys
import time

from benchmarks import rig
from pulse_actors.store import Store
from tests.sources.dovecot import PASSWORD, USER, Dovecot, message
from tests.support import until

MESSAGES = 50_000
IDLE = 120
ARRIVALS = 30
MODULE = '[[modules]]\nmodule_id = "m"\nsources = ["mail"]\nquestion_template = "{location} came. Is it homework?"\n'


def measure(kind: str, server: Dovecot) -> None:
    box = server.maildir()
    keys = {"path": box.path}
    if kind == "imap":
        keys = {"host": "127.0.0.1", "port": server.tls_port, "ca_file": server.certificate}
        keys |= {"user": USER, "password": PASSWORD}
    table = f'[sources.mail]\ntype = "{kind}"\n' + "".join(f'{key} = "{value}"\n' for key, value in keys.items())
    with rig.workplace(table + MODULE) as folder, rig.Watcher("pulse", folder) as pulse:
        store, began = Store(folder / "state"), time.perf_counter()

        def has_learned() -> bool:
            checkpoint = (store.marks.get("source", "mail") or {}).get("checkpoint") or {}
            return bool(checkpoint.get("has_learned"))

        until(has_learned, timeout=1200)
        size = store.db.value("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size") / 2**20
        print(
            f"{kind}: first look {time.perf_counter() - began:.0f} s, {pulse.cpu():.1f} s of CPU, {size:.1f} MB stored"
        )
        store.close()
        time.sleep(3)
        before = pulse.cpu()
        time.sleep(IDLE)
        print(f"{kind}: idle at {(pulse.cpu() - before) / IDLE:.2%} of a core and {pulse.memory():.0f} MB", flush=True)
        delays = []
        for number in range(1, ARRIVALS + 1):
            time.sleep(random.uniform(1, 2))
            box.deliver(message())
            began = time.perf_counter()
            until(lambda number=number: pulse.reported >= number, timeout=120)
            delays.append(time.perf_counter() - began)
        print(f"{kind}: arrival to wake, median {statistics.median(delays):.2f} s, longest {max(delays):.2f} s")
        print(f"{kind}: peak memory {pulse.peak_memory():.0f} MB, {pulse.reported} wakes for {ARRIVALS} messages")


if __name__ == "__main__":
    with Dovecot() as dovecot:
        dovecot.maildir().fill(MESSAGES)
        for name in sys.argv[1:] or ("imap", "maildir"):
            measure(name, dovecot)
