"""Events that this process emits through the client."""

import random
import time
from pathlib import Path

from benchmarks.chaos.traffic import Traffic
from pulse_actors import PulseClient


class Events(Traffic):
    """The key is the title. They have no version, by which the daemon could drop one that it had taken twice."""

    per_second = 5

    def __init__(self, folder: Path, name: str = "emitted") -> None:
        super().__init__(name)
        self._config = folder / "pulse.toml"

    def arrive(self, chance: random.Random) -> None:
        """Each has a client of its own. One that stayed open would spare SQLite its recovery after a kill."""
        number = len(self.sent)
        with PulseClient.from_toml(self._config) as client:
            client.emit({"source": self.name, "location": f"{self.name}/{number}", "title": f"Build {number}"})
        self.sent[f"Build {number}"] += 1


class OffTopic(Events):
    """Events that don't fit their module's `about`, and so go in roundups."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, "off_topic")

    def config(self) -> str:
        return super().config() + 'about = "Heat pumps"\nwithin = "1s"\n'


class FollowedUp(Events):
    """Events that fall due a second after they came. One in four has gone before that, and must wake nobody."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, "followed_up")

    def config(self) -> str:
        return super().config() + 'rules = [{ then = "wake", after = "1s" }]\n'

    def arrive(self, chance: random.Random) -> None:
        if chance.random() < 0.25:
            # Its timestamp leaves time for the news of its end to arrive, however busy the machine is.
            item = {"source": self.name, "location": f"done/{chance.random()}", "title": "Dealt with"}
            with PulseClient.from_toml(self._config) as client:
                client.emit(item | {"timestamp": time.time() + 5})
                client.emit(item | {"delta_type": "deleted", "quiet": True})
        super().arrive(chance)
