"""What is known about the services that send webhooks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Literal

from pulse_actors.sources.webhook import authentication as auth

SenderName = Literal["github", "slack", "stripe", "telegram", "alertmanager"]


@dataclass(frozen=True, kw_only=True)
class Sender:
    """A value is named by one or more places, with spaces between them, of which the first that holds something counts.

    A place is a JSON pointer into the body, or else the name of a header.
    """

    mark: tuple[str, str]
    """A header, and the start of its value, by which its requests are known if `sender` is not set."""
    schemes: tuple[auth.Scheme, ...]
    features: Mapping[str, str]
    learned: tuple[str, ...]
    """The features that mean something to the model."""
    words: Mapping[str, str]
    """Further values for the templates, which can also use the features and `details`."""
    noun: str
    title: str
    text: str
    details: str = ""
    """The part of the body whose values are listed in `details`. They are also the text if that is otherwise empty."""
    delivery: str = ""
    """What a request keeps when it is sent again."""
    handshake: Mapping[str, str] = field(default_factory=dict)
    """The features of a request that only tests the address. It is answered with its `challenge`."""
    items: str | None = None
    """A list whose members are each an event. The other pointers then start at a member."""
    id: str = ""
    state: tuple[str, ...] = ()
    """The values that say how the item with that id stands. While they stay the same, a request is a repeat."""
    alarm: bool = False
    when_busy: HTTPStatus | None = HTTPStatus.TOO_MANY_REQUESTS
    """The answer that makes it try again later. None if there is none, so that its requests are never put off."""


def _each(parents: str, *endings: str) -> str:
    return " ".join(f"/{parent}/{ending}" for ending in endings for parent in parents.split())


_RUNS = "workflow_run workflow_job check_run check_suite"
_THREADS = "issue pull_request discussion"
_MESSAGES = "message edited_message channel_post edited_channel_post business_message callback_query"

SENDERS: dict[SenderName, Sender] = {
    "github": Sender(
        mark=("x-github-event", ""),
        schemes=(auth.GITHUB,),
        handshake={"event": "ping"},
        features={
            "event": "x-github-event",
            "action": "/action",
            "conclusion": f"{_each(_RUNS, 'conclusion')} /review/state /deployment_status/state /state",
            "sender": "/sender/login",
            "repository": "/repository/full_name",
            "branch": f"{_each(_RUNS, 'head_branch')} /pull_request/head/ref /ref",
            "label": "/label/name",
            "merged": "/pull_request/merged",
            "link": f"{_each(f'comment review {_THREADS} {_RUNS} release alert', 'html_url')} /compare /target_url",
        },
        learned=("event", "action", "conclusion", "sender", "repository", "branch", "label", "merged"),
        words={
            "subject": f"{_each(_THREADS, 'title')} {_each(f'{_RUNS} release', 'name')} /release/tag_name /context "
            "/head_commit/message /alert/security_advisory/summary /alert/rule/description /ref /repository/full_name",
            "comment": "/comment/body /review/body",
            "body": f"{_each(f'comment review {_THREADS} release', 'body')} /commits/*/message /description "
            "/workflow_run/head_commit/message /check_run/output/summary /deployment_status/description",
        },
        noun="GitHub event",
        title="{event} {action} {conclusion} {label}: {subject}: {comment}",
        text="{conclusion}\n{body}\n{details}",
        when_busy=None,
    ),
    "slack": Sender(
        mark=("x-slack-signature", ""),
        schemes=(auth.SLACK,),
        handshake={"event": "url_verification"},
        delivery="/event_id /trigger_id",
        features={
            "event": "/event/type /command /type",
            "subtype": "/event/subtype",
            "sender": "/event/user/id /event/user /event/message/user /event/bot_id /user_id /user/id",
            "bot": "/event/bot_id /event/message/bot_id",
            "channel": "/event/channel/id /event/channel /event/item/channel /channel_id /channel/id",
            "thread": "/event/thread_ts /event/ts",
        },
        learned=("event", "subtype", "sender", "bot", "channel"),
        words={"said": "/event/text /event/message/text /text /event/attachments/0/fallback /event/reaction"},
        noun="Slack message",
        title="{event} {subtype}: {said}",
        text="{said}",
        details="/event",
    ),
    "stripe": Sender(
        mark=("stripe-signature", ""),
        schemes=(auth.STRIPE,),
        delivery="/id",
        features={
            "event": "/type",
            "status": "/data/object/status",
            "amount": _each("data/object", "amount", "amount_due", "amount_total"),
            "currency": "/data/object/currency",
            "customer": _each("data/object", "customer_email", "customer_details/email", "receipt_email", "customer"),
            "livemode": "/livemode",
        },
        learned=("event", "status", "livemode"),
        words={"why": _each("data/object", "last_payment_error/message", "failure_message", "reason", "description")},
        noun="Stripe event",
        title="{event}: {customer}: {why}",
        text="{why}\n{details}",
        details="/data/object",
    ),
    "telegram": Sender(
        mark=("x-telegram-bot-api-secret-token", ""),
        schemes=(auth.TELEGRAM,),
        delivery="/update_id",
        features={
            "sender": _each(_MESSAGES, "from/username", "from/id", "sender_chat/username", "sender_chat/id"),
            "bot": _each(_MESSAGES, "from/is_bot"),
            "chat": _each(_MESSAGES, "chat/id", "message/chat/id"),
            "chat_type": _each(_MESSAGES, "chat/type"),
        },
        learned=("sender", "bot", "chat", "chat_type"),
        words={
            "name": _each(_MESSAGES, "from/first_name", "chat/title"),
            "said": _each(_MESSAGES, "text", "caption", "data", "document/file_name", "sticker/emoji"),
        },
        noun="Telegram message",
        title="{name}: {said}",
        text="{said}",
    ),
    "alertmanager": Sender(
        mark=("user-agent", "Alertmanager/"),
        schemes=(auth.BEARER, auth.BASIC),
        items="/alerts",
        id="/fingerprint /labels",
        state=("status", "started"),
        features={
            "status": "/status",
            **{label: f"/labels/{label}" for label in ("alertname", "severity", "instance", "job")},
            "started": "/startsAt",
            "link": "/generatorURL",
        },
        learned=("status", "alertname", "severity", "instance", "job"),
        words={"summary": "/annotations/summary", "description": "/annotations/description /annotations/message"},
        noun="alert",
        title="{alertname} {status}: {instance}: {summary}",
        text="{description}\n{details}",
        alarm=True,
        when_busy=HTTPStatus.SERVICE_UNAVAILABLE,
    ),
}


def sender_by_mark(headers: Mapping[str, str]) -> Sender | None:
    for sender in SENDERS.values():
        header, start = sender.mark
        if header in headers and headers[header].startswith(start):
            return sender
    return None
