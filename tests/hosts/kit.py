"""What the tests of the hosts share."""

import json
import shutil
import sys

from tests.support import HOMEWORK, QUICK, REPOSITORY

NO_TRAINER = "\n[clusters.{}]\nlearn = false\n"


def table(name="host", **keys):
    return f"\n[sinks.{name}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


def use_sink(home, **keys):
    home.configure(QUICK + HOMEWORK + NO_TRAINER.format("academic") + table(**keys))


def script(path, body):
    """An executable in Python, with json, os and sys imported."""
    path.write_text(f"#!{sys.executable} -SI\nimport json, os, sys\n{body}\n")
    path.chmod(0o755)
    return path


def wake_for(running, name="hw.pdf"):
    """Drop a file on a bench. Returns what is known of its wake after the first try at delivering it."""
    running.home.drop(name)
    (wake,) = running.settle()
    return running.registry.wake(wake.id)


def delivery(running, wake):
    return next(each for each in running.registry.wake(wake["id"])["deliveries"] if each["sink"] == "host")


def recipe(home, name, *replacements):
    """Copy an example into `home`, with each (old, new) replaced in its config."""
    shutil.copytree(REPOSITORY / "examples/hosts" / name, home.path, dirs_exist_ok=True)
    text = home.config.read_text()
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    home.config.write_text(text + NO_TRAINER.format("assistant"))


def without(package):
    """The real program, as if `package` were not installed."""
    code = f"import sys; sys.modules[{package!r}] = None; from pulse_actors.cli import main; main()"
    return [sys.executable, "-c", code]
