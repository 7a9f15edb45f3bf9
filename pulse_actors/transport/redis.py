"""How the Redis sink and the Redis source reach their server."""

import importlib.util
import threading
import time
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, SecretStr

from pulse_actors.extras import install_command

BLOCK = 120
"""The seconds that one read waits at the server. Hosted servers charge by the command, and routers drop idle links."""


def client(url: SecretStr, timeout: float) -> Any:
    """A client that answers in text. It makes its connection at the first command."""
    import redis

    return redis.Redis.from_url(
        url.get_secret_value(),
        protocol=2,
        decode_responses=True,
        encoding_errors="backslashreplace",
        socket_timeout=timeout,
        socket_connect_timeout=timeout,
    )


def watch(url: SecretStr, timeout: float, stream: str, tick: float, stopped: threading.Event) -> Iterator[bool]:
    """Yield True at first and whenever entries are added to the stream, and False after each `tick` without any.

    It takes nothing from any consumer group. Raises RedisError if the server is lost.
    """
    import redis

    with client(url, timeout) as server:
        newest = next((entry for entry, _ in server.xrevrange(stream, count=1)), "0")
        connection = server.connection_pool.make_connection()
        try:
            yield True
            while not stopped.is_set():
                connection.send_command("XREAD", "BLOCK", 1000 * BLOCK, "STREAMS", stream, newest)
                deadline = time.monotonic() + BLOCK + timeout
                while not connection.can_read(tick):
                    if stopped.is_set():
                        return
                    if time.monotonic() > deadline:
                        raise redis.TimeoutError("the server has stopped answering")
                    yield False
                if answer := connection.read_response():
                    ((_, entries),) = answer
                    newest = entries[-1][0]
                    yield True
        finally:
            connection.disconnect()


def _usable(url: SecretStr) -> SecretStr:
    if not importlib.util.find_spec("redis"):
        raise ValueError(f"this type needs the redis extra: {install_command('redis')}")
    try:
        with client(url, 1) as unconnected:
            unconnected.connection_pool.make_connection()  # This checks the query's keys, and doesn't connect.
    except (ValueError, TypeError):
        raise ValueError("should be a URL such as redis://HOST:6379/0, rediss://… or unix://…") from None
    return url


RedisUrl = Annotated[SecretStr, AfterValidator(_usable)]
