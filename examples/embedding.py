"""Pulse inside a host program: register a module, get its questions, and report what came of them.

Run it with `python examples/embedding.py`.
"""

import tempfile
import threading
from pathlib import Path

from pulse_actors import EscalationDecision, Outcome, PulseRegistry

workspace = tempfile.TemporaryDirectory()
inbox = Path(workspace.name, "inbox")
inbox.mkdir()

registry = PulseRegistry(watch_dirs=[inbox], state_dir=Path(workspace.name, "state"))
registry.register_module(
    "homework-agent",
    {
        "question_template": "A new file appeared at {location}. Is it homework?",
        "signal_priors": {"filesystem": {"relevant_extensions": [".pdf"], "irrelevant_extensions": [".mp3"]}},
    },
)
answered = threading.Event()


def agent(prompt: str) -> Path:
    """Stands in for your model. The prompt has the question, and what the changes say."""
    summary = inbox / "summary.pdf"
    summary.write_text(f"Notes on: {prompt}")
    return summary


@registry.on_escalation
def ask_the_agent(decision: EscalationDecision) -> Outcome:
    print(f"[{decision.module_id}] {decision.question}")
    summary = agent(decision.prompt)
    answered.set()
    return Outcome(acted=True, wrote=[summary])  # a label to learn from, and a file that won't wake the agent


with workspace, registry:
    (inbox / "song.mp3").write_text("wakes nobody")
    (inbox / "hw3.pdf").write_text("wakes the agent")
    answered.wait(30)
