"""The words of a wake that holds several changes."""

from collections.abc import Sequence

from pulse_actors.messages import WakeKind
from pulse_actors.text import count

NAMED = 20


def worded(
    kind: WakeKind, cluster: str, questions: Sequence[str], phrases: Sequence[str], size: int, to_come: int
) -> str:
    """`questions` has one for each module, and `phrases` name the first changes of the `size` that there are."""
    asked = "\n".join(questions[:NAMED])
    lines = [*dict.fromkeys(phrases[:NAMED]), *([f"and {size - NAMED:,} more"] if size > NAMED else [])]
    listing = "\n".join(f"- {line}" for line in lines)
    if to_come:
        listing += f"\nAnother {count(to_come, 'change')} will come in the next wake."
    if kind == "digest":
        rest = "\nThe same goes for the others." if size > len(questions) else ""
        heading = f"{count(size, 'change')} in the {cluster} cluster waited while wakes were held back"
        return f"{heading}:\n{listing}\n\n{asked}{rest}"
    if size == 1:
        return asked
    if kind == "pulse":
        return f"This pulse fired {size:,} times while wakes were held back. The latest:\n{asked}"
    return f"{asked}\n\nThat is one of {size:,} changes, and the same question goes for each:\n{listing}"
