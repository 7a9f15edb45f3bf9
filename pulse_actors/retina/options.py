"""The `[retina]` table."""

from typing import Annotated

from pydantic import Field

from pulse_actors.fingerprints.patterns import Pattern
from pulse_actors.options import Duration, Folder, Many, Options, Period
from pulse_actors.retina.ignore import is_under

_Repeating = Annotated[Duration, Field(ge=0.05)]


class RetinaOptions(Options):
    debounce: Duration = 0.75
    tick: _Repeating = 60
    rescan: _Repeating = 300
    still_changing: Period = 300
    ignore: Many[Pattern] = ()
    poll: Many[Folder] = ()

    def polls(self, root: str) -> bool:
        return any(is_under(root, top) or is_under(top, root) for top in self.poll)
