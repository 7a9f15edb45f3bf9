"""The `[notify]` table."""

import importlib.util
from typing import Annotated

from pydantic import Field, StringConstraints

from pulse_actors.extras import install_command
from pulse_actors.options import Many, Options

MAX_ADDRESSES = 20


class NotifyOptions(Options):
    urls: Annotated[
        Many[Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]],
        Field(max_length=MAX_ADDRESSES, repr=False),
    ] = ()
    """Apprise addresses, in which `${NAME}` stands for a secret."""
    replies: bool = True
    """Whether the reply of each turn in which the agent acted is sent too."""

    @property
    def addresses(self) -> dict[str, str]:
        """Each of the `urls` once, under a name that gives none of it away."""
        return {f"address {self.urls.index(url) + 1}": url for url in self.urls}


def missing_extra(options: NotifyOptions) -> list[str]:
    """The problem, if there is one. It is found without the cost of importing Apprise."""
    if options.urls and not importlib.util.find_spec("apprise"):
        return [f"needs the extra `notify`: {install_command('notify')}"]
    return []
