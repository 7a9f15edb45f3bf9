"""The question about one change. What it takes from the change is outside text, and goes through `inline`."""

import re
import string
from collections.abc import Sequence
from functools import lru_cache

from pulse_actors.fingerprints import Cluster
from pulse_actors.messages import SignalEvent, Traits
from pulse_actors.messages.events import FOLLOW_UP, repeats
from pulse_actors.text import inline, plain_value

MAX_FEATURE = 300

_ADJECTIVES = {"created": "new", "deleted": "deleted"}
_IN_QUOTES = re.compile(r"""(["'`])\{(location|title|source|features\.[^{}]+)\}\1""")


def phrase(event: SignalEvent, traits: Traits) -> str:
    """A few words for the change, such as `new file /home/user/Downloads/hw3.pdf`."""
    noun = _noun(event, traits)
    if traits.momentary:
        return noun
    if FOLLOW_UP in event.features:
        return f"{noun} {inline(event.location)}"
    unfinished = " (still changing)" if event.features.get("still_changing") else ""
    times = f" ({repeats(event):,} times)" if traits.counted and repeats(event) > 1 else ""
    return f"{_ADJECTIVES.get(event.delta_type, 'changed')} {noun} {inline(event.location)}{unfinished}{times}"


def ask(cluster: Cluster, module_ids: Sequence[str], event: SignalEvent) -> str:
    """The module's own question, or else its source's built-in one.

    Modules that tie share a broader question, which is followed by the question of each that has one of its own.
    """
    if len(module_ids) == 1:
        return _own_question(cluster, module_ids[0], event)
    broader = (
        f"Something changed in the {cluster.name} cluster. Specifically: {phrase(event, cluster.traits_of(event))}. "
        f"Which of the following is relevant: {', '.join(module_ids)}?"
    )
    asking = (name for name in module_ids if _own_template(cluster, name, event))
    return "\n".join([broader, *(f"For {name}: {_own_question(cluster, name, event)}" for name in asking)])


def follow_up(cluster: Cluster, module_id: str, event: SignalEvent, why: str) -> str:
    """A source's built-in question speaks of something new, so an item that is due gets only the module's own."""
    traits = cluster.traits_of(event)
    template = _own_template(cluster, module_id, event) or "Does it need any action?"
    item = f"{_noun(event, traits)} {inline(event.title or event.location)}"
    return f"A follow-up on the {item}: {why}. {_filled(template, event, traits, module_id)}"


def _own_template(cluster: Cluster, module_id: str, event: SignalEvent) -> str | None:
    module = cluster.module(module_id)
    return module.template_for(module.source_name(event)) if module else None


def _noun(event: SignalEvent, traits: Traits) -> str:
    return traits.noun or f"{inline(event.source)} item"


def _own_question(cluster: Cluster, module_id: str, event: SignalEvent) -> str:
    module, traits = cluster.module(module_id), cluster.traits_of(event)
    template = _own_template(cluster, module_id, event)
    if template and event.features.get("still_changing"):
        template += f" (The {traits.noun or 'item'} is still changing.)"
    if not template and module and (prior := module.priors.get(module.source_name(event))):
        template = prior.question(event, module_id)
    template = template or traits.question
    if "{change}" not in template and traits.counted and repeats(event) > 1:
        template += f" (It happened {repeats(event):,} times.)"
    return _filled(template, event, traits, module_id)


def _filled(template: str, event: SignalEvent, traits: Traits, module_id: str) -> str:
    """A template's own quotes give way to a value's, since two pairs would leave the value outside both."""

    def unquote(found: re.Match[str]) -> str:
        return f"{{{found[2]}}}" if _value(found[2], event, traits, module_id).startswith('"') else found[0]

    return "".join(
        text if name is None else text + format(_value(name, event, traits, module_id), style or "")
        for text, name, style, _ in _parts(_IN_QUOTES.sub(unquote, template))
    )


@lru_cache(maxsize=256)
def _parts(template: str) -> list[tuple[str, str | None, str | None, str | None]]:
    """Each stretch of plain text, with the placeholder that follows it."""
    return list(string.Formatter().parse(template))


def _value(placeholder: str, event: SignalEvent, traits: Traits, module_id: str) -> str:
    match placeholder.split(".", 1):
        case ["location"]:
            return inline(event.location)
        case ["change"]:
            return phrase(event, traits)
        case ["title"]:
            return inline(event.title or event.location)
        case ["source"]:
            return inline(event.source)
        case ["module"]:
            return module_id
        case ["features", name]:
            value = event.features.get(name)
            return "(unknown)" if value is None else inline(plain_value(value), MAX_FEATURE)
    raise KeyError(placeholder)
