"""A small HTTP server that takes one POST on each connection, within limits on size, time and number."""

import asyncio
import contextlib
import socket
import threading
from collections.abc import Callable, Mapping
from typing import NamedTuple

import h11

NAME = "pulse-actors"
MAX_BODY = 25 * 2**20
"""The most that GitHub sends."""
MAX_HELD = 4 * MAX_BODY
"""The bytes of all unfinished requests together, past which the large ones give way."""
LARGE = 1_000_000
MAX_CONNECTIONS = 200
DEADLINE = 10.0
"""The seconds that a sender has for its whole request."""


class HttpRequest(NamedTuple):
    headers: Mapping[str, str]
    """Their names are in lower case."""
    body: bytes


class Reply(NamedTuple):
    status: int
    message: str
    headers: tuple[tuple[str, str], ...] = ()


class Refusal(Exception):
    """A request is not taken. The message is the reason, as it would follow "because"."""

    def __init__(self, status: int, reason: str, *headers: tuple[str, str]) -> None:
        super().__init__(reason)
        self.reply = Reply(status, f"The request was refused, because {reason}.\n", headers)


class Server:
    """It listens from the moment that it is made. `handle` runs on the server's thread, for one request at a time.

    `refused` is told of each POST that the server or `handle` has refused.
    """

    def __init__(
        self, listening: socket.socket, handle: Callable[[HttpRequest], Reply], refused: Callable[[Refusal], None]
    ) -> None:
        self._handle, self._refused = handle, refused
        self._connections: dict[asyncio.Task[None] | None, bytearray] = {}
        """The task of each open connection, oldest first, and the body that it has received so far."""
        self._loop, self._closing = asyncio.new_event_loop(), asyncio.Event()
        self._thread = threading.Thread(target=self._run, args=[listening], name="pulse-webhook-server", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Requests that have had no answer are cut off, so their senders try again."""
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()

    def _run(self, listening: socket.socket) -> None:
        async def serve() -> None:
            server = await asyncio.start_server(self._connected, sock=listening)
            await self._closing.wait()
            server.close()

        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(serve())

    async def _connected(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # The oldest gives way, so that connections that only sit there can't keep a real sender out.
        if len(self._connections) >= MAX_CONNECTIONS and (oldest := next(iter(self._connections))):
            del self._connections[oldest]
            oldest.cancel()
        self._connections[asyncio.current_task()] = body = bytearray()
        with contextlib.suppress(OSError, asyncio.CancelledError), contextlib.closing(writer):
            async with asyncio.timeout(DEADLINE):
                await self._exchange(reader, writer, body)
        self._connections.pop(asyncio.current_task(), None)

    async def _exchange(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, body: bytearray) -> None:
        connection = h11.Connection(h11.SERVER)
        try:
            received = await self._receive(connection, reader, writer, body)
            reply = self._handle(received) if isinstance(received, HttpRequest) else received
        except h11.RemoteProtocolError as error:
            reply = Reply(error.error_status_hint, "This is not a valid HTTP request.\n")
        except Refusal as refusal:
            self._refused(refusal)
            reply = refusal.reply
        except asyncio.CancelledError:
            if body and not self._closing.is_set():
                self._refused(Refusal(408, f"it took more than {DEADLINE:g} s to arrive"))
            raise
        body.clear()
        message = reply.message.encode("utf-8", "replace")
        headers = [("Server", NAME), ("Content-Type", "text/plain; charset=utf-8"), ("Connection", "close")]
        headers += [("Content-Length", str(len(message))), *reply.headers]
        writer.write((connection.send(h11.Response(status_code=reply.status, headers=headers)) or b"") + message)
        writer.write_eof()
        while await reader.read(65_536):  # Closing on unread data would reset the connection, and lose the reply.
            pass

    async def _receive(
        self, connection: h11.Connection, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, body: bytearray
    ) -> HttpRequest | Reply:
        """The whole POST, or the reply to any other request."""
        headers = {}
        while True:
            match event := connection.next_event():
                case h11.Request():
                    headers = {name.decode(): value.decode("latin-1") for name, value in event.headers}
                    if event.method != b"POST":
                        return Reply(405, "Send a POST.\n", (("Allow", "POST"),))
                    self._check_room(float(headers.get("content-length", 0)))
                    if connection.they_are_waiting_for_100_continue:
                        writer.write(connection.send(h11.InformationalResponse(status_code=100, headers=[])) or b"")
                case h11.Data():
                    body += event.data
                    self._check_room(len(body))
                case h11.EndOfMessage():
                    return HttpRequest(headers, bytes(body))
                case h11.ConnectionClosed():
                    raise ConnectionAbortedError
                case _:
                    connection.receive_data(await reader.read(65_536))

    def _check_room(self, size: float) -> None:
        if size > MAX_BODY:
            raise Refusal(413, f"its body has more than {MAX_BODY // 2**20} MB")
        if size > LARGE and sum(map(len, self._connections.values())) > MAX_HELD:
            raise Refusal(503, "too many large requests came at once", ("Retry-After", "10"))
