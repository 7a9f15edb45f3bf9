"""`type = "webhook"`: a POST in the Standard Webhooks format, which Hermes takes too."""

import json
import re
import time

from pulse_actors.messages import Outcome, ScopedQuestion
from pulse_actors.options import Period
from pulse_actors.sinks import replies
from pulse_actors.sinks.base import SinkActor
from pulse_actors.sinks.findings import Finding
from pulse_actors.sinks.posting import Url, post, try_connecting
from pulse_actors.transport.signatures import SigningSecret, sign

_HERMES_REFERENCE = re.compile(r"(?<![\w/])@(?=(?:file|folder|git|url):|(?:diff|staged)\b)")
"""Hermes replaces `@file:PATH` or `@url:ADDRESS` in a prompt with what is there. Outside text must not ask for that."""


class WebhookSink(SinkActor):
    class Options(SinkActor.Options):
        url: Url
        secret: SigningSecret | None = None
        timeout: Period = 30
        prompt: bool = False
        """Whether the body also holds the wake as text, for a receiver that passes it straight to an agent."""

    options: Options

    @classmethod
    def check_setup(cls, options: Options) -> list[Finding]:
        return [try_connecting(options.url)]

    def deliver(self, question: ScopedQuestion) -> Outcome | None:
        wake = question.to_dict()
        payload = {"type": "pulse.wake", "timestamp": wake["created_at"], "data": wake}
        if self.options.prompt:
            payload["prompt"] = _HERMES_REFERENCE.sub(r"\\x40", question.prompt)
        body = json.dumps(payload).encode()
        now = str(int(time.time()))
        headers = {"webhook-id": question.id, "webhook-timestamp": now}
        if self.options.secret:
            headers["webhook-signature"] = sign(self.options.secret, question.id, now, body)
        # Hermes reads the same three values under the names that they had before the standard.
        headers |= {name.replace("webhook-", "svix-"): value for name, value in headers.items()}
        answer = replies.json_object(post(self, self.options.url, body, headers, self.options.timeout).body)
        if replies.states_outcome(answer):
            return replies.outcome_from(answer)
        if answer.get("status") == "ignored":  # Hermes has started no agent, so no outcome will follow
            return Outcome(reply=f"The receiver ignored this wake: {json.dumps(answer)}")
        return None
