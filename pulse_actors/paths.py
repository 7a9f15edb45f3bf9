"""Comparing paths with folders, and with patterns in gitignore syntax."""

import os
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Annotated

from pydantic import AfterValidator, Field

IGNORE_CASE = sys.platform == "darwin"
"""Whether patterns match in any letter case, as git's do on a Mac."""


def is_under(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies below it."""
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


class Gitignore:
    """Patterns that leave paths out exactly as a .gitignore file does. Paths are relative."""

    def __init__(self, patterns: Iterable[str]) -> None:
        from pathspec import GitIgnoreSpec

        # A final ** stands for what is inside a folder, but pathspec would match the folder itself too.
        written = [re.sub(r"(^!?|/)\*\*(/?)$", r"\1**/*\2", _comparable(pattern)) for pattern in patterns]
        self._last_first = [
            (rule, pattern.rstrip().endswith("/"))
            for pattern in reversed(written)
            for rule in GitIgnoreSpec.from_lines([re.sub(r"/\s*$", "", pattern)], backend="simple").patterns
        ]

    def excludes(self, file: str) -> bool:
        """A file in a folder that is left out can't be taken back."""
        folders = (file[:end] for end, character in enumerate(file) if character == "/")
        return any(self.check(folder, is_folder=True) for folder in folders) or bool(self.check(file, is_folder=False))

    def check(self, path: str, *, is_folder: bool) -> bool | None:
        """Whether the last pattern for this very path leaves it out or takes it back. None if there is none."""
        path = _comparable(path)
        for rule, only_folders in self._last_first:
            # The expression's one group is set when it is a folder above the path that has matched.
            if (is_folder or not only_folders) and (found := rule.match_file(path)) and not found.match.lastindex:
                return rule.include
        return None


@lru_cache(maxsize=1024)
def excluding(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """A test of whether the patterns leave a file out."""
    return Gitignore(patterns).excludes


@lru_cache(maxsize=1024)
def compiled(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """A test of whether the patterns select a path. The last one that matches it, or a folder above it, decides."""
    from pathspec import GitIgnoreSpec, PathSpec

    rules = GitIgnoreSpec.from_lines(map(_comparable, patterns), backend="simple").patterns
    match = PathSpec(rules, backend="simple").match_file
    return lambda path: match(_comparable(path))


def _comparable(text: str) -> str:
    """macOS often stores é as two characters, and the regular expressions would stop at a line break."""
    text = unicodedata.normalize("NFC", text).replace("\n", " ")
    return text.lower() if IGNORE_CASE else text


def _checked(pattern: str) -> str:
    if pattern.count("*") > 12:
        raise ValueError(f"{pattern!r} has more than 12 stars")
    try:
        compiled((pattern,))
        excluding((pattern,))
    except Exception:
        raise ValueError(f"{pattern!r} is not a valid gitignore pattern") from None
    return pattern.removeprefix("./")


Pattern = Annotated[str, Field(min_length=1, max_length=4096), AfterValidator(_checked)]
