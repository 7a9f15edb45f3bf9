"""Earlier releases, taken from git's history, so that they can be measured in the same run as this one."""

import atexit
import compileall
import functools
import shutil
import subprocess
import tempfile
import tomllib
from pathlib import Path

REPOSITORY = Path(__file__).parents[1]
COMMITS = {"1.1": "dad9a8e", "1.0": "74e1abf"}


@functools.cache
def checkout(release: str) -> Path:
    """A folder in which `python -m pulse_actors` runs that release, or this one for any other name."""
    folder = _unpack(COMMITS[release]) if release in COMMITS else REPOSITORY
    compileall.compile_dir(folder / "pulse_actors", quiet=1)  # as pip does for any installed package
    return folder


def _unpack(commit: str) -> Path:
    folder = Path(tempfile.mkdtemp(prefix="pulse-release-"))
    atexit.register(shutil.rmtree, folder)
    archive = subprocess.check_output(["git", "archive", commit, "pulse_actors", "pyproject.toml"], cwd=REPOSITORY)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    _declare_entry_points(folder)
    return folder


def _declare_entry_points(folder: Path) -> None:
    """Without its own, a release would find those of the installed one, which name other classes."""
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    lines = []
    for group, points in project["entry-points"].items():
        lines += [f"[{group}]", *(f"{name} = {target}" for name, target in points.items())]
    info = folder / f"pulse_actors-{project['version']}.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Name: pulse-actors\nVersion: {project['version']}\n")
    (info / "entry_points.txt").write_text("\n".join(lines))
