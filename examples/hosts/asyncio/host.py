"""Pulse inside an asyncio host. Run `python host.py`, then drop a .txt file into inbox/."""

import asyncio
import contextlib
from pathlib import Path

from pulse_actors import PulseRegistry, ScopedQuestion


def agent(wake: ScopedQuestion) -> dict[str, Path]:
    """Stands in for your model, which would be given `wake.prompt`. Returns its notes, by the location of each file."""
    notes = {}
    for change in wake.changes:
        file = Path(change.location)
        with contextlib.suppress(OSError):
            if b"deadline" in file.read_bytes():
                note = file.with_name(f"{file.stem}-note.txt")
                note.write_text("Mind the deadline.\n")
                notes[change.location] = note
    return notes


async def main() -> None:
    async with PulseRegistry.from_toml(Path(__file__).with_name("pulse.toml")) as registry:
        print("ready", flush=True)
        async for wake in registry.questions():
            notes = await asyncio.to_thread(agent, wake)
            # `wrote` keeps the notes from waking the agent, and `mattered` picks the useful changes out of a roundup.
            outcome = {"acted": bool(notes), "wrote": notes.values(), "mattered": list(notes)}
            await asyncio.to_thread(registry.record_outcome, wake.id, **outcome)
            print(wake.question, "Yes." if notes else "No.", flush=True)


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(main())
