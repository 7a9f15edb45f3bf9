"""`type = "console"`: questions on standard output."""

import sys

from pulse_actors.messages import ScopedQuestion
from pulse_actors.messages.prompt import as_text
from pulse_actors.sinks.base import SinkActor


class ConsoleSink(SinkActor):
    def deliver(self, question: ScopedQuestion) -> None:
        asker = question.pulse_id or ", ".join(question.candidates)
        policy = self.sink_spec.policy()
        time = question.created_at.astimezone(policy.limits.zone if policy else None)
        heading = f"{time:%H:%M:%S} wake {question.id} for {asker}"
        kind = f"urgent {question.kind}" if question.urgent else question.kind
        text = f"{heading} ({kind}, {question.confidence:.2f})\n{as_text(question)}"
        encoding = sys.stdout.encoding or "utf-8"
        sys.stdout.write(text.replace("\n", "\n  ").encode(encoding, "backslashreplace").decode(encoding) + "\n")
        sys.stdout.flush()
