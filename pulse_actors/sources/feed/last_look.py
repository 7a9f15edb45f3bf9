"""What a feed keeps from one look to the next, and how much it must read because of that."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

from pulse_actors.limits import DAY

READ_PAGES_EVERY = 3600
"""Seconds. Nothing says where a list puts its new items, so all its pages are read this often."""
READ_UNCHANGED_EVERY = 7 * DAY
"""An item stays known only while it is seen now and then."""


@dataclass(frozen=True)
class LastLook:
    """The defaults are what holds for a checkpoint of release 1.1, which had only `conditions` and `body`."""

    conditions: Mapping[str, str] = field(default_factory=dict)
    body: str = ""
    """A hash of the first page. It is empty before the first look."""
    read_all_at: float = 0
    has_dated_keys: bool = False
    is_paged: bool = False
    is_cut: bool | None = None
    """Whether the list went on past the pages that were read. None if only the first was ever looked at."""
    grows_at_its_end: bool = False

    @classmethod
    def from_checkpoint(cls, checkpoint: Mapping[str, Any]) -> Self:
        return cls(**{each.name: checkpoint[each.name] for each in fields(cls) if each.name in checkpoint})

    @property
    def exists(self) -> bool:
        return bool(self.body)

    def is_time_to_read_all(self, now: float) -> bool:
        period = READ_PAGES_EVERY if self.is_paged else READ_UNCHANGED_EVERY
        return abs(now - self.read_all_at) >= period
