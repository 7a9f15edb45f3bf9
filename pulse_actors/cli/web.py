"""`web`."""

import signal
import sys
from pathlib import Path

import click

from pulse_actors.cli.common import config_option, connect, log_to_stderr, say, usable_plan
from pulse_actors.errors import InputError
from pulse_actors.extras import install_command

PORT = 8737


@click.command()
@config_option
@click.option(
    "--port", type=click.IntRange(0, 65535), default=PORT, metavar="N", help=f"0 picks a free one. Default: {PORT}."
)
def web(config: Path, port: int) -> None:
    """Serve the dashboard and its metrics on loopback."""
    for number in (signal.SIGINT, signal.SIGTERM):  # uvicorn stands in while it runs, and then passes the signal on
        signal.signal(number, lambda *_: sys.exit(0))
    sys.setswitchinterval(0.0002)  # a request gives up the GIL at every row, and must get it back from a busy thread
    log_format = log_to_stderr()
    try:
        from pulse_actors.web.server import serve
    except ModuleNotFoundError as error:
        raise InputError(f"the dashboard needs {error.name}; install the web extra: {install_command('web')}") from None
    loaded = usable_plan(config)
    client = connect(loaded)
    log_format.zone = lambda: client.zone
    serve(client, loaded.state_dir, port, announce=say)
