"""The lines of a roundup, and its question."""

import string
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace

from pulse_actors.delivery.choosing import Choice
from pulse_actors.delivery.compose import Load, Member
from pulse_actors.fingerprints import Fingerprint, Matcher
from pulse_actors.messages.events import repeats
from pulse_actors.store.decisions import Key
from pulse_actors.text import count, printable

_MODULES_NAMED = 20


def folded(members: Iterable[Member], keep: Container[Key] = ()) -> list[Member]:
    """One member for each run of repeats, in which the latest stands for the rest. Those to `keep` stay apart."""
    runs: dict[object, list[Member]] = defaultdict(list)
    for member in members:
        waiter = member.waiter
        runs[waiter.key if waiter.repeat is None else (member.modules, waiter.source, waiter.repeat)].append(member)
    lines = []
    for *earlier, last in runs.values():
        lines += [member for member in earlier if member.waiter.key in keep]
        lines.append(last._replace(repeats=tuple(member for member in earlier if member.waiter.key not in keep)))
    return lines


def with_count(member: Member, load: Load, matcher: Matcher) -> tuple[Member, int]:
    """The member, with the number of times that it has happened among its features, and that number."""
    run, event = (*member.repeats, member), member.event(load)
    is_counted = matcher.traits(event).counted
    times = sum(repeats(each.event(load)) for each in run) if is_counted else len(run)
    if member.repeats and (is_counted or "count" not in event.features):
        member = member._replace(revised=replace(event, features=event.features | {"count": times}))
    return member, times


def question(choice: Choice, modules: Mapping[str, Fingerprint]) -> str:
    """It says what each module is for, and holds no outside text."""
    names = list(dict.fromkeys(name for member in choice.shown for name in member.modules))
    purposes = [f"- {name}{_purpose(modules.get(name))}" for name in names[:_MODULES_NAMED]]
    lines = [f"A roundup of {count(len(choice.shown), 'change')} that you have yet to see, for:", *purposes]
    if choice.deferred:
        lines.append(f"Not shown, and coming in the next roundup: {_tally(choice.deferred)}.")
    if choice.counted:
        left_out = f"Left out for lack of room, with the lowest scores: {_tally(choice.counted)}"
        lines.append(f"{left_out}. `pulse-actors changes --fate counted` lists them.")
    ask = (
        "Which of them, if any, need attention? Deal with those, and give their numbers as `mattered` in your outcome."
    )
    return "\n".join([*lines, ask])


def _purpose(module: Fingerprint | None) -> str:
    if not module:
        return ""
    if module.about:
        return f", which is about: {printable(' '.join(module.about.split()), 300)}"
    if template := next(filter(None, map(module.template_for, module.priors)), None):
        parts = string.Formatter().parse(template.replace("{module}", module.module_id))
        asked = "".join(text + ("…" if placeholder else "") for text, placeholder, _, _ in parts)
        return f", which asks: {printable(' '.join(asked.split()), 300)}"
    watched = ", ".join(module.priors)
    return "" if watched == module.module_id else f", which watches {printable(watched, 300)}"


def _tally(members: Sequence[Member]) -> str:
    counts = Counter(member.modules[0] for member in members)
    return ", ".join(f"{count(number, 'change')} for {name}" for name, number in counts.most_common(_MODULES_NAMED))
