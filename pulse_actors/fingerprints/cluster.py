"""The modules that share one model."""

from datetime import tzinfo
from typing import Annotated

from pydantic import Field

from pulse_actors.errors import ConfigError
from pulse_actors.fingerprints.matching import Matcher
from pulse_actors.fingerprints.schema import Fingerprint, traits_of
from pulse_actors.messages import SignalEvent, Traits
from pulse_actors.options import Count, Many, Options, Share


class ClusterOptions(Options):
    """A `[clusters.NAME]` table."""

    window: Annotated[Count, Field(le=64)] = 8
    explore: Share = 0.05
    learn: bool = True
    threshold: Share | None = None
    sinks: Many[str] | None = None


class Cluster(ClusterOptions):
    """All that scoring and training need to know of a cluster. It survives a trip through JSON."""

    name: str
    modules: tuple[Fingerprint, ...]
    timezone: str | None = None
    encoder: str | None = None
    """The sentence model that `[content]` names."""
    language: str | None = None
    """The language that `[content]` names."""
    traits: dict[str, Traits] = Field(default_factory=dict)
    """Those of the sources under `[sources]` that its modules watch."""

    @property
    def zone(self) -> tzinfo:
        return zone_named(self.timezone)

    def matcher(self) -> Matcher:
        return Matcher(self.modules, self.zone, self.traits)

    def traits_of(self, event: SignalEvent) -> Traits:
        return traits_of(event.source, self.traits)

    def window_for(self, event: SignalEvent) -> int:
        """How many events the model sees when it judges this one."""
        return 1 if self.sees_alone(event) else self.window

    def sees_alone(self, event: SignalEvent) -> bool:
        """An event that is no news, or only marks a moment, has no place in the order of the others."""
        return event.quiet or self.traits_of(event).momentary

    def module(self, module_id: str) -> Fingerprint | None:
        return next((module for module in self.modules if module.module_id == module_id), None)

    def sinks_of(self, module: Fingerprint) -> tuple[str, ...] | None:
        """None stands for every sink."""
        return self.sinks if module.sinks is None else module.sinks

    def threshold_of(self, module: Fingerprint) -> float:
        return module.default_threshold if self.threshold is None else self.threshold


def zone_named(name: str | None) -> tzinfo:
    """An IANA zone, or the system's."""
    from zoneinfo import ZoneInfo

    if name:
        return ZoneInfo(name)
    import tzlocal

    try:
        return tzlocal.get_localzone()
    except (LookupError, ValueError) as error:
        raise ConfigError([f'the system\'s time zone is unknown ({error}); set timezone = "Area/City"']) from None
