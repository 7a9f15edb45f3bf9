"""`backup`."""

from pathlib import Path

import click

from pulse_actors.cli.common import config_option, connect, say, usable_plan
from pulse_actors.errors import InputError


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@config_option
def backup(folder: Path, config: Path) -> None:
    """Copy the state into a new or empty FOLDER, also while the daemon runs."""
    plan = usable_plan(config)
    if not (plan.state_dir / "state.db").exists():
        raise InputError(f"there is no state in {plan.state_dir} yet")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder, and was left as it is")
    client = connect(plan)
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)
    client.copy_state(folder)
    say(f"Copied the state to {folder}. To restore it, stop the daemon and put it in place of {plan.state_dir}.")
