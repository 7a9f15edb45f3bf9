"""The listening socket, and the token that guards it."""

import errno
import importlib
import os
import re
import secrets
import socket
import tempfile
from collections.abc import Callable
from pathlib import Path

import uvicorn

from pulse_actors.client import PulseClient
from pulse_actors.errors import PulseError, StoreError
from pulse_actors.web.app import Dashboard
from pulse_actors.web.guard import Guard

HOST = "127.0.0.1"
TOKEN_FILE = "web_token"


def serve(client: PulseClient, state_dir: Path, port: int, announce: Callable[[str], None]) -> None:
    """Until SIGINT or SIGTERM. `announce` is given the link once it can be opened."""
    token = token_in(state_dir)
    importlib.import_module("numpy")  # so that no page has to wait for it
    with _listen(port) as listener:
        config = uvicorn.Config(
            Guard(Dashboard(client).app, token),
            http="h11",  # which caps the size of a request's head
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=3,
        )
        announce(f"http://{HOST}:{listener.getsockname()[1]}/?token={token}")
        uvicorn.Server(config).run([listener])


def token_in(state_dir: Path) -> str:
    """It is made once, so that bookmarks and Prometheus outlast a restart."""
    path = state_dir / TOKEN_FILE
    if not path.exists():
        state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=state_dir, delete=False) as draft:
            draft.write(secrets.token_hex(24))
        os.replace(draft.name, path)
    path.chmod(0o600)
    token = path.read_text("ascii", "replace").strip()
    if not re.fullmatch(r"[\w-]{32,200}", token, re.ASCII):
        raise StoreError(f"{path} doesn't hold a token; delete it, and a new one is made")
    return token


def _listen(port: int) -> socket.socket:
    # asyncio turns Nagle's algorithm off only for sockets that name their protocol.
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((HOST, port))
        listener.listen()
    except OSError as error:
        listener.close()
        problem = "is in use" if error.errno == errno.EADDRINUSE else f"can't be used ({error.strerror})"
        raise PulseError(f"port {port} {problem}; choose another with --port, or a free one with --port 0") from None
    return listener
