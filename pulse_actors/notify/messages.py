"""Notices, and the messages of bounded size in which they go out."""

from collections.abc import Sequence
from typing import NamedTuple

from pulse_actors.text import count, printable_lines

MAX_MESSAGE = 2000
"""In characters. It is what the strictest of the common chat services takes."""
MAX_NOTICE = 1900
SHORTEST_SHARE = 120
"""A notice that is cut shorter than this says too little to be worth its place."""
_BETWEEN = "\n\n"


class Notice(NamedTuple):
    number: int
    key: str
    """What it is about. Nothing is told twice under one key."""
    text: str
    is_fault: bool


class Message(NamedTuple):
    title: str
    body: str
    is_fault: bool = False


def fitting(notices: Sequence[Notice]) -> Sequence[Notice]:
    """As many of the first notices as one message holds uncut."""
    size = 0
    for number, notice in enumerate(notices):
        size += len(notice.text) + len(_BETWEEN)
        if size > MAX_MESSAGE:
            return notices[:number]
    return notices


def compose(notices: Sequence[Notice]) -> Message:
    """One message for all of them, with the faults first. If they don't fit, they share the room."""
    ordered = sorted(notices, key=lambda notice: not notice.is_fault)
    texts = [notice.text for notice in ordered]
    if len(fitting(ordered)) < len(ordered):
        shown = texts[: MAX_NOTICE // SHORTEST_SHARE]
        share = MAX_NOTICE // len(shown) - len(_BETWEEN)
        left_out = f"{count(len(texts) - len(shown), 'more notice')}. " if len(shown) < len(texts) else ""
        texts = [printable_lines(text, share) for text in shown]
        texts.append(f"{left_out}`pulse-actors status` and `pulse-actors wakes` have the rest.")
    is_fault = ordered[0].is_fault
    return Message("Pulse needs you" if is_fault else "Your agent acted", _BETWEEN.join(texts), is_fault)
