"""`mcp`."""

import asyncio
import contextlib
import gc
import importlib.util
import signal
from collections.abc import Iterator
from pathlib import Path

import click
from pydantic import BaseModel

from pulse_actors.cli.common import config_option, connect
from pulse_actors.errors import InputError
from pulse_actors.extras import install_command


@click.command()
@config_option
def mcp(config: Path) -> None:
    """Serve wakes and pulses to an MCP client on stdio."""
    if not importlib.util.find_spec("mcp"):
        raise InputError(f"this command needs the mcp extra: {install_command('mcp')}")
    client = connect(config)

    with _importing_quickly():
        from pulse_actors.mcp.server import serve

    # The SDK reads on a thread that an interrupt can't end, and every write to the store is a transaction.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    asyncio.run(serve(client))


@contextlib.contextmanager
def _importing_quickly() -> Iterator[None]:
    """The SDK defines hundreds of models as it is imported. None of them is garbage, and few are ever used."""
    gc.disable()
    BaseModel.model_config["defer_build"] = True
    try:
        yield
    finally:
        del BaseModel.model_config["defer_build"]
        gc.freeze()
        gc.enable()
