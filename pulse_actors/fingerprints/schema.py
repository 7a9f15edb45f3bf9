"""A module's fingerprint, as written in pulse.toml or in a JSON file."""

import re
import string
from collections.abc import Callable, Mapping
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, WrapValidator, model_validator
from pydantic.json_schema import SkipJsonSchema

from pulse_actors.content.about import phrases
from pulse_actors.fingerprints.rules import Rule
from pulse_actors.limits import HOUR
from pulse_actors.messages import SignalEvent, Traits
from pulse_actors.messages.traits import DEFAULT_QUESTION
from pulse_actors.options import Many, Name, Options, Period, Share, seconds
from pulse_actors.paths import Pattern
from pulse_actors.sources.files.prior import FilesystemPrior
from pulse_actors.sources.memory import MemoryPrior
from pulse_actors.sources.prior import Prior
from pulse_actors.sources.time import TimePrior
from pulse_actors.sources.web.prior import Endpoint, NetworkPrior
from pulse_actors.text import suggestion

BUILT_IN_TRAITS = {
    "filesystem": FilesystemPrior.traits,
    "memory": MemoryPrior.traits,
    "network": NetworkPrior.traits,
    "time": TimePrior.traits,
    "pulse": Traits(momentary=True),
}
PLACEHOLDERS = ("location", "title", "source", "features.NAME", "change", "module")


def traits_of(source: str, configured: Mapping[str, Traits]) -> Traits:
    """What a source has declared about its events. `configured` has the sources under `[sources]`."""
    return BUILT_IN_TRAITS.get(source) or configured.get(source) or Prior.traits


def _about(about: str) -> str:
    if not phrases(about):
        raise ValueError('names no topic; write what the module is for, such as "Invoices and payment reminders"')
    return about.strip()


def _template(template: str) -> str:
    if not template.strip():
        raise ValueError("is empty, so the module could never wake")
    if control := re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", template):
        raise ValueError(f"holds the control character {control[0]!r}")
    try:
        parts = list(string.Formatter().parse(template))
    except ValueError:
        raise ValueError("has a lone brace; write {{ or }} for a literal one") from None
    for _, name, style, conversion in parts:
        if name is not None and (
            re.sub(r"^features\..+", "features.NAME", name) not in PLACEHOLDERS or style or conversion
        ):
            written = name + (f"!{conversion}" if conversion else "") + (f":{style}" if style else "")
            known = ", ".join(f"{{{each}}}" for each in PLACEHOLDERS)
            raise ValueError(f"unknown placeholder {{{written}}}; the choices are {known}")
    return template


def _period_or_false(value: object, _: object) -> float | bool:
    """A union's own error would list both of its branches."""
    if value is False:
        return False
    if value is True or (length := seconds(value)) <= 0:
        raise ValueError('should be a length of time such as "4h", or false for no roundups')
    return length


def _custom_source(source: str) -> str:
    if source in BUILT_IN_TRAITS:
        raise ValueError(f"{source!r} is a built-in source; choose another name")
    return source


SourceName = Annotated[Name, AfterValidator(_custom_source)]
Within = Annotated[
    Period | Literal[False], WrapValidator(_period_or_false, json_schema_input_type=str | float | Literal[False])
]
About = Annotated[str, Field(max_length=1000), AfterValidator(_about)]
Template = Annotated[str, Field(max_length=20_000), AfterValidator(_template)]


class CustomPrior(Options):
    sources: Many[SourceName]


class SignalPriors(Options):
    filesystem: FilesystemPrior | None = None
    memory: MemoryPrior | None = None
    network: NetworkPrior | None = None
    custom: CustomPrior | None = None
    time: TimePrior | None = None

    @model_validator(mode="after")
    def _watches_something(self) -> Self:
        if not self.kinds:
            raise ValueError("needs at least one of filesystem, memory, network, custom and time")
        return self

    @property
    def kinds(self) -> list[str]:
        """The priors that are present. The first is the one that `question_template` is written for."""
        return [kind for kind, prior in vars(self).items() if prior is not None]


class Fingerprint(Options):
    module_id: Name
    cluster: Name | None = None
    version: Annotated[str, Field(coerce_numbers_to_str=True)] = "1.0"
    about: About | None = None
    default_threshold: Share = 0.65
    question_template: Template = DEFAULT_QUESTION
    question_templates: dict[str, Template] = Field(default_factory=dict)
    always: Many[Pattern] = ()
    read: bool | None = None
    """As it was written; `reads` has the default applied."""
    within: Within = 4.0 * HOUR
    """The longest that a change under the threshold waits for a roundup. With false, it never goes."""
    every: Period | None = None
    """The module wakes its agent at most this often. Urgent changes pass."""
    expect_every: Period | None = None
    """The module is woken once if one of its sources has had nothing for this long."""
    sources: Many[SourceName] = Field((), exclude=True)
    """Short for `signal_priors.custom.sources`."""
    signal_priors: SignalPriors
    sinks: Many[str] | None = None
    """By default its cluster's."""
    rules: Annotated[Many[Rule], Field(max_length=1000)] = ()
    tables: SkipJsonSchema[dict[str, FilesystemPrior | NetworkPrior]] = Field(default_factory=dict)
    """The folders and pages among its `sources`, by name. The plan fills it in."""

    @model_validator(mode="before")
    @classmethod
    def _sources_as_a_prior(cls, table: object) -> object:
        if not (isinstance(table, dict) and "sources" in table and isinstance(table.get("signal_priors", {}), dict)):
            return table
        if "custom" in (priors := table.get("signal_priors", {})):
            raise ValueError("give sources or signal_priors.custom, not both")
        rest = {key: value for key, value in table.items() if key != "sources"}
        return rest | {"signal_priors": priors | {"custom": {"sources": table["sources"]}}}

    @model_validator(mode="after")
    def _rules_name_its_sources(self) -> Self:
        for number, rule in enumerate(self.rules):
            for source in sorted({*(rule.source or ())} - self.priors.keys()):
                hint = suggestion(source, self.priors)
                raise ValueError(f"rules[{number}].source: the module doesn't watch {source!r}{hint}")
        return self

    @property
    def rules_read(self) -> bool:
        """Whether a rule needs the text of the files, pages or memory values that it watches, or a page's number."""
        return any(
            _needs_reading(rule, prior)
            for name, prior in self.priors.items()
            for rule in self.rules
            if rule.applies_to(name)
        )

    @property
    def priors(self) -> dict[str, Prior]:
        """All that the module watches, however it was declared, by the name that rules and templates use."""
        written = self.signal_priors
        priors: dict[str, Prior] = {kind: getattr(written, kind) for kind in written.kinds if kind != "custom"}
        if written.time and written.time.wake_when_overdue is None:
            priors["time"] = written.time.model_copy(update={"wake_when_overdue": written.kinds == ["time"]})
        return priors | {name: self.tables.get(name, Prior()) for name in self.listed_sources}

    @property
    def event_sources(self) -> tuple[str, ...]:
        """The values of `source` in the events that it watches."""
        return tuple({prior.source or name: None for name, prior in self.priors.items()})

    @property
    def always_rule(self) -> Rule | None:
        """What `always` is short for. It comes after the module's other rules."""
        return Rule(then="wake", location=self.always) if self.always else None

    @property
    def reads(self) -> bool:
        """Whether the files, pages and memory values that it watches are read."""
        return (bool(self.about) or self.rules_read) if self.read is None else self.read

    @property
    def lines(self) -> tuple[float, ...]:
        """The numbers that its rules compare `features.value` with. A page that crosses one is news at once."""
        return tuple(side["value"] for rule in self.rules for side in (rule.below, rule.above) if "value" in side)

    @property
    def follows_up(self) -> bool:
        """Whether it has a rule with `after` or `before`."""
        return any(rule.is_dated for rule in self.rules)

    @property
    def cluster_name(self) -> str:
        return self.cluster or self.module_id

    @property
    def file_priors(self) -> tuple[FilesystemPrior, ...]:
        return tuple(prior for prior in self.priors.values() if isinstance(prior, FilesystemPrior))

    @property
    def folders(self) -> tuple[str, ...]:
        return tuple({folder: None for prior in self.file_priors for folder in prior.watch_directories})

    @property
    def endpoints(self) -> tuple[Endpoint, ...]:
        pages = (prior for prior in self.priors.values() if isinstance(prior, NetworkPrior))
        return tuple(endpoint for prior in pages for endpoint in prior.endpoints)

    @property
    def listed_sources(self) -> tuple[str, ...]:
        return self.signal_priors.custom.sources if self.signal_priors.custom else ()

    @property
    def custom_sources(self) -> tuple[str, ...]:
        """The listed sources that give events under their own name, as folders and pages don't."""
        return tuple(name for name in self.listed_sources if name not in self.tables)

    def source_name(self, event: SignalEvent) -> str:
        """The name under which the module watches the event. Of several, the one that wants it, then the deepest."""
        if not self.tables:
            return event.source
        priors = {name: getattr(self.signal_priors, name) for name in ("filesystem", "network")} | self.tables
        candidates = {name: prior for name, prior in priors.items() if prior and prior.source == event.source}
        if len(candidates) == 1:
            return next(iter(candidates))
        ranks = {}
        for name, prior in candidates.items():
            if (place := prior.place_of(event)) is not None:
                ranks[name] = prior.fit(event, place, self.module_id, True).relevance == "relevant", len(place)
        return max(ranks, key=ranks.__getitem__, default=event.source)

    def template_for(self, name: str) -> str | None:
        """The module's own template for what it watches under this name, if it has one."""
        key = name if name in BUILT_IN_TRAITS else "custom"
        kind = self.tables[name].source if name in self.tables else key
        for choice in (name, kind):
            if choice in self.question_templates:
                return self.question_templates[choice]
        is_own = self.question_template != DEFAULT_QUESTION and key == self.signal_priors.kinds[0]
        return self.question_template if is_own else None

    def with_tables(self, tables: Mapping[str, FilesystemPrior | NetworkPrior]) -> Self:
        listed = {name: tables[name] for name in self.listed_sources if name in tables}
        return self.model_copy(update={"tables": self.tables | listed}) if listed else self

    def with_folders(self, change: Callable[[tuple[str, ...]], tuple[str, ...]]) -> Self:
        """The module with the folders of each of its file priors changed."""

        def changed(prior: Prior | None) -> Prior | None:
            if not isinstance(prior, FilesystemPrior):
                return prior
            return prior.model_copy(update={"watch_directories": change(prior.watch_directories)})

        written = self.signal_priors.model_copy(update={"filesystem": changed(self.signal_priors.filesystem)})
        tables = {name: changed(prior) for name, prior in self.tables.items()}
        return self.model_copy(update={"signal_priors": written, "tables": tables})


def _needs_reading(rule: Rule, prior: Prior) -> bool:
    if isinstance(prior, NetworkPrior) and "value" in {*rule.numbers, *rule.features}:
        return True
    return isinstance(prior, FilesystemPrior | MemoryPrior | NetworkPrior) and bool(rule.contains or rule.matches)
