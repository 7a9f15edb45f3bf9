"""What the tests of the hosts share."""

import json
import random
import shutil
import sys

from tests.support import HOMEWORK, QUICK, REPOSITORY, until

NO_TRAINER = "\n[clusters.{}]\nlearn = false\n"
ROUNDUPS = """
[[modules]]
module_id = "news"
sources = ["news"]
within = "1s"
rules = [{ then = "later" }]
""" + NO_TRAINER.format("news")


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


def emit_news(client, number, settle=lambda: None):
    """Items for the module in ROUNDUPS that are no repeats of each other, and all go in one roundup."""
    words = random.Random(0)
    client.pause()
    for index in range(number):
        title, *text = (" ".join("".join(words.choices("abcdefgh", k=6)) for _ in range(8)) for _ in range(9))
        client.emit({"source": "news", "location": f"item/{index}", "title": title, "text": ". ".join(text)})
    settle()
    until(lambda: [change["state"] for change in client.list_changes(module="news")] == ["waiting"] * number)
    client.resume()


def labels_of(client, wake_id):
    """For each of a wake's changes, in order, whether it is labelled useful."""
    labels = {change["location"]: change["useful"] for change in client.list_changes()}
    return [labels[change.location] for change in client.question(wake_id).changes]


def useful_lines(client, wake_id):
    """The numbers of a wake's useful changes. All the others must be labelled useless."""
    labels = labels_of(client, wake_id)
    assert None not in labels
    return [number for number, useful in enumerate(labels, 1) if useful]
