"""`type = "openclaw"`: an agent turn through the gateway's /hooks/agent, whose completion is the label."""

import json
import logging
import math
from typing import Annotated, Self
from urllib.parse import parse_qs, urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from pulse_actors.messages import Outcome, ScopedQuestion
from pulse_actors.options import Period
from pulse_actors.sinks import replies
from pulse_actors.sinks.base import SinkActor
from pulse_actors.sinks.findings import Finding
from pulse_actors.sinks.posting import Url, post, try_connecting
from pulse_actors.transport.http import HttpError

log = logging.getLogger(__name__)

MARGIN = 30
"""Seconds beyond the run's own time-out, in which the gateway can say that it ran out."""
CONVENTIONS = (
    "If you have the tool record_outcome, call it with this wake's id, say which changes mattered, "
    "and name every file that you wrote. If nothing needs attention, reply with exactly NO_REPLY."
)
"""The gateway says only whether a reply was visible, so an idle agent has to stay silent."""


class OpenClawSink(SinkActor):
    class Options(SinkActor.Options):
        url: Url = "http://127.0.0.1:18789/hooks/agent"
        token: Annotated[SecretStr, Field(min_length=1)]
        agent_id: str | None = None
        model: str | None = None
        deliver: bool | None = None
        channel: str | None = None
        to: str | None = None
        timeout: Period = 600
        silent_is_idle: bool = False

        @field_validator("url")
        @classmethod
        def _endpoint(cls, url: str) -> str:
            parts = urlsplit(url)
            path = parts.path.rstrip("/")
            if path.endswith("/wake"):
                raise ValueError("should end in /agent: /hooks/wake would pass file names to the agent as trusted text")
            if "token" in parse_qs(parts.query):
                raise ValueError("should hold no token; that goes under the key token")
            return parts._replace(path=path if path.endswith("/agent") else f"{path or '/hooks'}/agent").geturl()

        @model_validator(mode="after")
        def _addressed(self) -> Self:
            if bool(self.channel) != bool(self.to):
                raise ValueError("channel and to go together")
            return self

    options: Options

    @classmethod
    def check_setup(cls, options: Options) -> list[Finding]:
        return [try_connecting(options.url)]

    def deliver(self, question: ScopedQuestion) -> Outcome | None:
        options = self.options
        fields = {
            "message": f"{question.prompt}\n{CONVENTIONS}",
            "name": "Pulse",
            "agentId": options.agent_id,
            "model": options.model,
            "deliver": options.deliver,
            "channel": options.channel,
            "to": options.to,
            "timeoutSeconds": math.ceil(options.timeout),
            "waitForCompletion": True,
        }
        body = json.dumps({key: value for key, value in fields.items() if value is not None}, ensure_ascii=False)
        headers = {"authorization": f"Bearer {options.token.get_secret_value()}", "idempotency-key": question.id}
        response = post(self, options.url, body.encode(), headers, options.timeout + MARGIN)
        answer = replies.json_object(response.body)
        if not isinstance(completion := answer.get("completion"), dict):
            if answer.get("ok") is not True:
                raise HttpError(f"{response.summary}, but no run was started; check the url and that hooks are enabled")
            return None
        inferred = self._inferred(completion, f"OpenClaw run {answer.get('runId')}", question)
        # What the agent reported through MCP during its run is better than anything that the gateway can tell.
        stated = self.sink_spec.store.outbox.outcome(question.id, self.name)
        return Outcome(inferred.acted if stated.acted is None else None, reply=None if stated.reply else inferred.reply)

    def _inferred(self, completion: replies.Json, run: str, question: ScopedQuestion) -> Outcome:
        status, disposition = completion.get("status"), completion.get("replyDisposition")
        if status != "ok":
            log.warning("sink %s: the run for wake %s did not succeed; see OpenClaw's log", self.name, question.id)
            return Outcome(reply=f"{run} ended with the status {status}.")
        idle = self.options.silent_is_idle and disposition in ("silent", "empty")
        acted = True if disposition == "visible" else False if idle else None
        return Outcome(acted, reply=f"{run} finished; its reply was {disposition or 'not described'}.")
