import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support import REPOSITORY, until

EXAMPLES = REPOSITORY / "examples"


def test_embedding():
    done = subprocess.run([sys.executable, EXAMPLES / "embedding.py"], capture_output=True, text=True, check=True)
    (line,) = done.stdout.splitlines()
    assert line.endswith("hw3.pdf. Is it homework?")
    assert not done.stderr


def test_custom_sink(home, daemon):
    shutil.copytree(EXAMPLES / "custom_sink", home.path, dirs_exist_ok=True)
    daemon()
    paper, todo = home.drop("paper.pdf"), home.path / "todo.md"
    assert until(lambda: todo.exists() and todo.read_text()).startswith(f"- [ ] Is {paper} worth reading? (")


def test_custom_source(home, daemon):
    shutil.copytree(EXAMPLES / "custom_source", home.path, dirs_exist_ok=True)
    running = daemon()
    (home.path / "spool").mkdir()
    (home.path / "spool" / "42.ticket").write_text("The printer is jammed")
    until(lambda: "ticket/42 has come in" in running.output)
    (change,) = home.json("wakes")[0]["changes"]
    kept = Path(change["features"]["file"])
    until(kept.exists)
    assert change["text"] == kept.read_text() == "The printer is jammed"


def test_the_source_in_the_docs(home, daemon):
    page = (REPOSITORY / "docs/sources/custom.md").read_text()
    source, config = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)[:2]
    (home.path / "tickets.py").write_text(source)
    (home.path / "tickets.json").write_text('[{"id": 7, "title": "Printer", "body": "It is jammed.", "updated": 100}]')
    home.configure(config)
    running = daemon()
    until(lambda: "There is a new ticket ticket/7" in running.output)
