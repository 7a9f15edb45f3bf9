"""The `[content]` table."""

import os
import re
from typing import Annotated

from pydantic import AfterValidator, ValidationInfo

from pulse_actors.options import Name, Options, absolute


def _model(written: str, info: ValidationInfo) -> str:
    """A folder becomes an absolute path. Anything else is left as a name on the hub."""
    folder = absolute(written, (info.context or {}).get("base", ""))
    if written.startswith((".", "/", "~")) or os.path.isdir(folder):
        return folder
    if not re.fullmatch(r"[\w.-]+/[\w.-]+", written):
        raise ValueError(f'{written!r} is neither a folder nor a model on the hub, such as "Xenova/all-MiniLM-L6-v2"')
    return written


def _language(written: str) -> str:
    import snowballstemmer

    known = [name for name in snowballstemmer.algorithms() if "porter" not in name]
    if written.lower() not in known:
        raise ValueError(f"there is no stemmer for {written!r}; leave it out, or choose one of {', '.join(known)}")
    return written.lower()


class ContentOptions(Options):
    encoder: Annotated[Name, AfterValidator(_model)] | None = None
    language: Annotated[Name, AfterValidator(_language)] | None = None
