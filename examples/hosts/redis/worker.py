"""One worker of a pool. It needs only the redis package (and Redis 6.2), and REDIS_URL in its environment."""

import contextlib
import json
import os
import socket
import sys
import time

import redis

STREAM, GROUP = "pulse:wakes", "agents"
ME = f"{socket.gethostname()}-{os.getpid()}"
ABANDONED_MS = 15 * 60 * 1000  # longer than any turn of the agent


def agent(daemon: str, prompt: str) -> dict:
    """Stands in for your model. A wake can come twice, under the same id."""
    print(f"{daemon}: {prompt.splitlines()[0]}", flush=True)
    return {"acted": True, "mattered": [1], "wrote": [], "reply": f"Handled by {ME}."}


def work(server: redis.Redis) -> None:
    if not server.exists(STREAM) or all(group["name"] != GROUP for group in server.xinfo_groups(STREAM)):
        server.xgroup_create(STREAM, GROUP, id="0", mkstream=True)
    while True:
        for entry, fields in take(server):
            outcome = json.dumps(agent(fields["daemon"], fields["prompt"]))
            both = server.pipeline(transaction=True)
            both.xadd(fields["reply_to"], {"id": fields["id"], "outcome": outcome})
            both.xack(STREAM, GROUP, entry)
            both.execute()


def take(server: redis.Redis) -> list:
    """What this worker left unfinished, or else what a dead one did, or else a new wake."""

    def read(start: str, block: int | None = None) -> list:
        found = server.xreadgroup(GROUP, ME, {STREAM: start}, count=1, block=block)
        return found[0][1] if found else []

    return read("0") or server.xautoclaim(STREAM, GROUP, ME, ABANDONED_MS, count=1)[1] or read(">", block=2000)


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            try:
                work(redis.Redis.from_url(os.environ["REDIS_URL"], decode_responses=True, protocol=2))
            except redis.RedisError as error:
                print(f"trying again: {error}", file=sys.stderr)
                time.sleep(1)
