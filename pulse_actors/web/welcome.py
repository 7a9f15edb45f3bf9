"""The easiest way for a new user to cause a wake."""

import os
import re
import shlex
import time
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from pulse_actors.fingerprints import Fingerprint
from pulse_actors.messages import file_event
from pulse_actors.plan import Plan


class FirstStep(NamedTuple):
    module: Fingerprint
    path: str | None = None
    """A file to save."""
    command: str | None = None


def first_step(plan: Plan) -> FirstStep | None:
    """Saving a file that a module asks for, or else reporting an event."""
    for module in plan.modules:
        for path in _paths(module):
            matches = plan.matcher.matches(file_event(path, "created", 100, time.time()))
            is_wanted = any(each.module_id == module.module_id and each.relevance == "relevant" for each in matches)
            if is_wanted and not os.path.lexists(path):
                return FirstStep(module, path=path)
    for module in plan.modules:
        for source in module.custom_sources:
            words = ["pulse-actors", "emit", source, "test", "--title", module.about or "A first test"]
            return FirstStep(module, command=shlex.join(words))
    return None


def _paths(module: Fingerprint) -> Iterator[str]:
    """Names that may fit the module's patterns and extensions."""
    for files in module.file_priors:
        endings = [*sorted(files.relevant_extensions, key=lambda extension: extension != ".txt"), ".txt"]
        for folder, pattern, word in product(files.watch_directories, files.include or ("**",), ("test", "test-2")):
            name = _fitting(pattern, word)
            has_ending = bool(os.path.splitext(name)[1])
            for ending in ["", *endings] if has_ending else [*endings, ""]:
                yield os.path.join(folder, name + ending)


def _fitting(pattern: str, word: str) -> str:
    """A path that fits a glob, with the word in place of each star."""
    name = re.sub(r"/\Z", "/*", pattern).removeprefix("/").replace("**/", "")
    name = re.sub(r"\{([^,}]*)[^}]*\}|\[([^]])[^]]*\]", lambda choice: choice[1] or choice[2] or "", name)
    return re.sub(r"\*+", word, name).replace("?", "1")
