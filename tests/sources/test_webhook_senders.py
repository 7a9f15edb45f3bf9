"""Each sender's signature and payload, in the shapes that its documentation gives."""

import base64
import hmac
import json
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import SecretStr

from pulse_actors.sources.webhook import authentication, payload, server
from pulse_actors.sources.webhook.senders import SENDERS
from tests.sources import test_webhook
from tests.sources.test_webhook import BEARER, SECRET, github, standard

listen, port, post = test_webhook.listen, test_webhook.port, test_webhook.post


def hex_digest(text, secret):
    return hmac.new(secret.encode(), text.encode(), "sha256").hexdigest()


def signed(sender, body, secret=SECRET, age=0, event="issue_comment"):
    text, now = json.dumps(body), int(time.time()) - age
    return {
        "github": github(text, hex_digest(text, ""), secret) | {"X-GitHub-Event": event},
        "slack": {
            "X-Slack-Request-Timestamp": str(now),
            "X-Slack-Signature": "v0=" + hex_digest(f"v0:{now}:{text}", secret),
        },
        "stripe": {"Stripe-Signature": f"t={now},v1=00,v1={hex_digest(f'{now}.{text}', secret)},v0=00"},
        "telegram": {"X-Telegram-Bot-Api-Secret-Token": secret},
        "alertmanager": {"Authorization": f"Bearer {secret}", "User-Agent": "Alertmanager/0.28.1"},
    }[sender]


def alerts(*states):
    def alert(host, status):
        return {
            "status": status,
            "labels": {"alertname": "DiskFull", "instance": host, "severity": "critical"},
            "annotations": {"summary": "The disk is full", "description": "Nothing is left on /var."},
            "startsAt": "2026-01-05T10:00:00.123Z",
            "fingerprint": f"f-{host}",
        }

    return {"version": "4", "receiver": "pulse", "status": "firing", "alerts": [alert(*each) for each in states]}


REPOSITORY = {
    "repository": {"full_name": "o/r"} | {f"field{n}": "x" * 50 for n in range(80)},
    "sender": {"login": "ann"},
}
BODIES = {
    "github": {"action": "created", "issue": {"title": "It crashes", "body": "Always."}}
    | REPOSITORY
    | {"comment": {"body": "Fixed in 2.1.\r\nPlease try it.", "html_url": "https://example.org/7#c1"}},
    "slack": {
        "token": "legacy-token",
        "type": "event_callback",
        "event_id": "Ev1",
        "event": {"type": "app_mention", "user": "U1", "channel": "C1", "ts": "1.5", "text": "Can you deploy?"},
    },
    "stripe": {
        "id": "evt_1",
        "type": "payment_intent.payment_failed",
        "data": {
            "object": {
                "amount": 4900,
                "customer": "cus_1",
                "client_secret": "legacy-token",
                "last_payment_error": {"message": "The card has expired."},
            }
        },
    },
    "telegram": {
        "update_id": 9,
        "message": {"from": {"id": 5, "is_bot": False, "first_name": "Ann"}, "chat": {"id": 5}, "text": "Call me"},
    },
    "alertmanager": alerts(("db1", "firing")),
}
EXPECTED = {
    "github": ("issue_comment created: It crashes: Fixed in 2.1.", "Fixed in 2.1.", {"sender": "ann"}),
    "slack": ("app_mention: Can you deploy?", "Can you deploy?", {"sender": "U1", "channel": "C1"}),
    "stripe": ("payment_intent.payment_failed: cus_1: The card has expired.", "The card has", {"amount": 4900}),
    "telegram": ("Ann: Call me", "Call me", {"sender": "5", "bot": False}),
    "alertmanager": ("DiskFull firing: db1: The disk is full", "Nothing is left", {"severity": "critical"}),
}


@pytest.mark.parametrize("is_named", [True, False])
@pytest.mark.parametrize("sender", SENDERS)
def test_a_sender_is_verified_and_its_event_leads_with_the_news(listen, post, sender, is_named):
    source, body = listen(**{"sender": sender} if is_named else {}), BODIES[sender]
    assert post(body, signed(sender, body, secret="another")).status == 401
    assert [post(body, signed(sender, body)).status for _ in range(2)] == [200, 200]
    (event,), (title, start, features) = source.poll(), EXPECTED[sender]
    assert (event.title, event.text[: len(start)]) == (title, start)
    assert features.items() <= event.features.items()
    assert "legacy-token" not in str(event)


@pytest.mark.parametrize("sender", ["slack", "stripe"])
def test_an_old_signature_and_another_senders_proof_are_refused(listen, post, sender):
    listen(sender=sender)
    assert "timestamp" in post({}, signed(sender, {}, age=400)).text
    assert f"no {sender.title()} signature" in post({}, BEARER).text


def test_a_test_of_the_address_is_answered_and_is_no_event(listen, post):
    source, challenge = listen(), {"type": "url_verification", "challenge": "abc123"}
    assert post(challenge, signed("slack", challenge)).text == "abc123"
    assert post({"zen": "Hello"}, signed("github", {"zen": "Hello"}, event="ping")).status == 200
    assert (source.poll(), source.problem) == ([], None)


def test_a_large_workflow_run_leads_with_its_conclusion(listen, post):
    source = listen(sender="github", features={"attempt": "/workflow_run/run_attempt"})
    run = {"name": "CI", "log": "x" * 1_200_000, "conclusion": "failure", "head_branch": "main", "run_attempt": 2}
    body = {"action": "completed", **REPOSITORY, "workflow_run": run}
    assert post(body, signed("github", body, event="workflow_run")).status == 200
    (event,) = source.poll()
    assert (event.title, event.text.split()[0]) == ("workflow_run completed failure: CI", "failure")
    assert {"conclusion": "failure", "branch": "main", "attempt": 2}.items() <= event.features.items()


def test_each_alert_of_a_group_is_an_item_of_its_own(listen, post):
    source = listen(sender="alertmanager")
    for first in ("firing", "firing", "resolved", "firing"):
        post(alerts(("db1", first), ("db2", "firing")))
    seen = [(event.location, event.features["status"]) for event in source.poll()]
    assert seen == [("hook/f-db1", "firing"), ("hook/f-db2", "firing"), ("hook/f-db1", "resolved"), seen[0]]


@pytest.mark.parametrize(("sender", "status"), [("github", 200), ("alertmanager", 503), ("telegram", 429)])
def test_a_sender_is_put_off_only_with_an_answer_that_it_retries(listen, post, sender, status):
    listen(max_per_minute=1)
    assert [post({}, signed(sender, {})).status for _ in range(2)] == [200, status]


def test_an_item_may_return_to_a_state_that_it_had(listen, post):
    source = listen(id="/id", title="/state", text="/state")
    for state, delivery in [("DOWN", "1"), ("DOWN", "2"), ("UP", "3"), ("DOWN", "1"), ("DOWN", ""), ("UP", "")]:
        post({"id": "db", "state": state}, BEARER | {"Idempotency-Key": delivery})
    assert [event.title for event in source.poll()] == ["DOWN", "UP", "DOWN", "UP"]


def test_further_kinds_of_proof(listen, post):
    secret, body = SECRET.removeprefix("whsec_"), {"issue": {"fields": {"summary": "It crashes"}}}
    source = listen(secret=secret)
    proofs = [
        standard(body, secret=secret),
        {"X-Hub-Signature": "sha256=" + hex_digest(json.dumps(body), secret)},
        {"X-Gitlab-Token": secret},
        {"Authorization": "Basic " + base64.b64encode(f"me:{secret}".encode()).decode()},
    ]
    assert [post(body, headers).status for headers in proofs] == [200] * 4
    assert [event.title for event in source.poll()] == ["It crashes"] * 4


def test_a_secret_that_a_body_echoes_reaches_no_event(listen, post):
    source, start = listen(id="/id"), "x" * 190
    post({"id": start + SECRET, "title": start + SECRET, "echo": SECRET, SECRET: 1, "z": "y" * 3300 + SECRET * 9})
    post({"location": SECRET, "title": start + SECRET, "features": {"echo": [SECRET]}})
    events = source.poll()
    assert len(events) == 2
    assert "whsec" not in str(events)


def test_large_bodies_give_way_when_too_much_is_held(listen, post, monkeypatch):
    monkeypatch.setattr(server, "MAX_HELD", 100)
    listen()
    assert (post("x" * 1_200_000).status, post("x" * 1000).status) == (503, 200)


places = " ".join(" ".join([*each.features.values(), *each.words.values()]) for each in SENDERS.values())
names = st.sampled_from(sorted({*places.replace("/", " ").split(), "alerts"}))
bodies = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text("a{}: \n", max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(names, inner, max_size=6),
    max_leaves=12,
)
HEADERS = ["authorization", "stripe-signature", "x-slack-signature", "x-slack-request-timestamp", "x-hub-signature"]
HEADERS += ["x-hub-signature-256", "webhook-signature", "webhook-timestamp", "x-telegram-bot-api-secret-token"]
pieces = st.sampled_from(["Basic ", "Bearer ", "t=", "v1=", "v0=", "v1,", "sha256=", ",", " ", "9" * 400, "é", "²"])
quick = settings(max_examples=100, derandomize=True, deadline=None, database=None)


@quick
@given(bodies, st.sampled_from(["", "application/x-www-form-urlencoded"]))
def test_any_body_is_read_by_every_sender(body, content_type):
    assert payload.parse(json.dumps(body).encode(), content_type) == body
    for sender in SENDERS.values():
        announced = payload.announcements_from(sender, {}, body)
        assert announced
        assert all("\n" not in each.title and isinstance(each.text, str) for each in announced)


@quick
@given(st.dictionaries(st.sampled_from(HEADERS), st.lists(pieces, max_size=5).map("".join)))
def test_no_headers_pass_without_the_secret(headers):
    assert authentication.objection(authentication.ANY, headers, b"{}", SecretStr(SECRET), 0)
