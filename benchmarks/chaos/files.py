"""Files that arrive, are renamed and are deleted, in a folder that several clusters watch."""

import os
import random
import time
from pathlib import Path

from benchmarks.chaos.traffic import Traffic
from benchmarks.chaos.witness import Change

MODULE = """
[[modules]]
module_id = "{}"
signal_priors.filesystem = {{ watch_directories = ["{}"], relevant_extensions = [".pdf"] }}
"""


class Files(Traffic):
    """Relevant files are named NUMBER.pdf, and NUMBER.moved.pdf after their one rename."""

    per_second = 20

    def __init__(self, folder: Path, name: str = "files", clusters: tuple[str, ...] = ("first", "second")) -> None:
        super().__init__(name)
        self.clusters = clusters
        self.inbox = folder / name
        self.inbox.mkdir(exist_ok=True)
        self.undisturbed: list[Path] = []

    def config(self) -> str:
        return "".join(MODULE.format(cluster, self.inbox.name) for cluster in self.clusters)

    def key(self, change: Change) -> str:
        name = os.path.basename(change.location)
        return name.removesuffix(".pdf").removesuffix(".moved")

    def arrive(self, chance: random.Random) -> None:
        if self.undisturbed and chance.random() < 0.3:
            self._disturb(self.undisturbed.pop(-chance.randint(1, min(len(self.undisturbed), 60))), chance)
        if chance.random() < 0.5:
            self._write(".mp3", chance)
        self.undisturbed.append(path := self._write(".pdf", chance))
        self.sent[path.stem] += 1

    def _write(self, extension: str, chance: random.Random) -> Path:
        """Half of the files are written under another name first, as a browser does."""
        number = len(self.sent)
        path = self.inbox / str(number // 50) / f"{number}{extension}"
        path.parent.mkdir(exist_ok=True)
        partial = path.with_suffix(chance.choice((".part", extension)))
        partial.write_text(path.name)
        return partial.rename(path)

    def _disturb(self, path: Path, chance: random.Random) -> None:
        if chance.random() < 0.5:
            path.rename(path.with_suffix(".moved.pdf"))
        else:
            path.unlink()
            self.deleted.add(path.stem)
        self.left_at[str(path)] = time.time()


class FilesForLater(Files):
    """They come in roundups. They have a folder of their own, since a roundup leaves out what the sink has had."""

    per_second = 10

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, "files_for_later", ("later",))

    def config(self) -> str:
        return super().config() + 'within = "1s"\nrules = [{ then = "later", location = "*.pdf" }]\n'
