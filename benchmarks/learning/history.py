"""A trace from a git repository's history. One contributor's commits stand in for one person's interests."""

import random
import subprocess
from collections import Counter
from pathlib import Path

from benchmarks.learning.traces import REPORTED, Line, Trace
from pulse_actors.messages import file_event

COMMITS = 3_000
APART = 600
"""The least time between events, so that none is batched with another or held by the cooldown."""


def from_git(repository: Path, seed: int) -> Trace:
    """One changed file from each of the latest commits. Useful means made by the most frequent author."""
    chance, root = random.Random(seed), f"/home/sam/src/{repository.resolve().name}"
    commits = sorted(_commits(repository, chance))
    sizes = _git(repository, "cat-file", "--batch-check=%(objectsize)", given="\n".join(c[-1] for c in commits))
    ((author, _),) = Counter(commit[1] for commit in commits).most_common(1)
    lines, now = [], 0
    for (when, by, path, status, _), size in zip(commits, sizes.splitlines(), strict=True):
        now = max(when, now + APART)
        delta = "created" if status == "A" else "modified"
        event = file_event(f"{root}/{path}", delta, int(size) if size.isdigit() else 0, now)
        lines.append(Line(event, by == author, by == author and chance.random() < REPORTED))
    extensions = Counter(filter(str.strip, (line.event.features["extension"].strip(".") for line in lines)))
    prior = {"watch_directories": [root], "relevant_extensions": [name for name, _ in extensions.most_common(4)]}
    return Trace(f"{repository.resolve().name}-{seed}", {"filesystem": prior}, lines)


def _commits(repository: Path, chance: random.Random) -> list[tuple[int, str, str, str, str]]:
    """The time and author of each commit, with the path, status and blob of one of its files."""
    log = _git(
        *(repository, "log", f"-{COMMITS}", "--no-merges", "--no-renames", "--diff-filter=AM"),
        *("--raw", "--no-abbrev", "--format=%x00%at %aN"),
    )
    commits = []
    for entry in log.split("\0")[1:]:
        head, *files = filter(None, entry.split("\n"))
        when, _, author = head.partition(" ")
        record, _, path = chance.choice(files).partition("\t")
        *_, blob, status = record.split()
        commits.append((int(when), author, path, status, blob))
    return commits


def _git(repository: Path, *arguments: str, given: str = "") -> str:
    command = ["git", "-C", str(repository), "-c", "core.quotePath=false", *arguments]
    return subprocess.run(
        command, input=given, stdout=subprocess.PIPE, encoding="utf-8", errors="replace", check=True
    ).stdout
