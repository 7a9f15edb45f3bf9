import contextlib
import hmac
import http.client
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

import psutil
import pytest
from standardwebhooks import Webhook

from pulse_actors import ConfigError
from pulse_actors.errors import StoreError
from pulse_actors.sources.webhook import server
from pulse_actors.store.journal import Journal
from pulse_actors.testing import SourceTester
from tests.support import JSONL, QUICK, free_port, until

SECRET = "whsec_c2VzYW1lLXNlc2FtZS1zZXNhbWU="
BEARER = {"Authorization": f"Bearer {SECRET}"}
ISSUE = {
    "action": "opened",
    "issue": {"comments_url": "https://api.example/7", "number": 7, "title": "It crashes", "body": "On every start."},
}


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def listen(port):
    with contextlib.ExitStack() as stack:

        def start(**keys):
            source = stack.enter_context(SourceTester("webhook", "hook", **{"port": port, "secret": SECRET} | keys))
            source.poll()
            return source

        yield start


@pytest.fixture
def post(port):
    def send(body, headers=BEARER, method="POST"):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
            connection.request(method, "/any/path", json.dumps(body) if isinstance(body, dict) else body, headers)
            with connection.getresponse() as response:
                response.text = response.read().decode()
                return response

    return send


def standard(body, message_id="msg_1", secret=SECRET, age=0):
    at = datetime.now(UTC) - timedelta(seconds=age)
    signature = "v1,b2xkIGtleQ== " + Webhook(secret).sign(message_id, at, json.dumps(body))
    return {"webhook-id": message_id, "webhook-timestamp": str(int(at.timestamp())), "webhook-signature": signature}


def github(body, delivery="d-1", secret=SECRET):
    signature = "sha256=" + hmac.new(secret.encode(), body.encode(), "sha256").hexdigest()
    return {"X-Hub-Signature-256": signature, "X-GitHub-Delivery": delivery, "X-GitHub-Event": "issues"}


def test_a_standard_webhook_is_one_event_however_often_it_is_delivered(listen, post):
    source, body = listen(), {"type": "invoice.paid", "value": 30, "key": 5, "data": {"customer": "Ann"}}
    assert post(body, standard(body)).status == 200
    source.stop()
    (event,) = source.poll()
    assert (event.location, event.title) == ("hook/msg_1", "invoice.paid")
    assert event.text == "type: invoice.paid\nvalue: 30\nkey: 5\ndata.customer: Ann"
    assert event.features == {"type": "invoice.paid", "value": 30}
    assert post(body, standard(body)).status == 200
    assert source.poll() == []


@pytest.mark.parametrize("as_form", [False, True])
def test_a_github_webhook_in_either_format(listen, post, as_form):
    source = listen()
    body = urlencode({"payload": json.dumps(ISSUE)}) if as_form else json.dumps(ISSUE)
    kind = "application/x-www-form-urlencoded" if as_form else "application/json"
    assert post(body, github(body) | {"Content-Type": kind}).status == 200
    (event,) = source.poll()
    assert (event.title, event.features) == ("issues opened: It crashes", {"action": "opened", "event": "issues"})
    assert "On every start." in event.text
    assert "api.example" not in event.text


def test_plain_text_and_an_event_as_json_with_a_token(listen, post):
    source, from_curl = listen(), BEARER | {"Content-Type": "application/x-www-form-urlencoded"}
    for body in ("Backup done\nsize=3", "Backup done\nsize=3", iter([b'{"title": ', b'"Chunked"}'])):
        assert post(body, from_curl).status == 200
    assert post({"location": "job/7", "title": "Failed", "features": {"tries": 3}, "source": "memory"}).status == 200
    *others, event = source.poll()
    assert [each.title for each in others] == ["Backup done", "Backup done", "Chunked"]
    assert (event.source, event.location, event.features) == ("hook", "job/7", {"tries": 3})


def test_pointers_pick_the_fields_and_a_wrong_one_is_named_without_losing_the_event(listen, post):
    source = listen(id="/issue/number", title="/issue/title", text="/issue/body")
    for body in (ISSUE, ISSUE | {"attempt": 2}, {"issue": ISSUE["issue"] | {"body": "Only on Mondays."}}):
        post(body)
    found = [(event.location, event.title, event.text) for event in source.poll()]
    assert found == [("hook/7", "It crashes", "On every start."), ("hook/7", "It crashes", "Only on Mondays.")]
    assert post({"issue": {"number": 8, "body": "No title."}}).status == 200
    assert [event.text for event in source.poll()] == ["No title."]
    assert 'nothing matched the pointer title = "/issue/title"' in source.problem
    post(ISSUE)
    assert source.problem is None


@pytest.mark.parametrize(
    ("headers", "named"),
    [
        (dict, "it has no"),
        (lambda: {"Authorization": "Bearer wrong-é"}, "bearer token is not the secret"),
        (lambda: standard(ISSUE, secret="whsec_b3RoZXI="), "signature was not made with the secret"),
        (lambda: standard({"another": "body"}), "signature was not made with the secret"),
        (lambda: standard(ISSUE, age=600), "timestamp is more than 5 minutes"),
        (lambda: github(json.dumps(ISSUE), secret="other"), "GitHub signature was not made with the secret"),
    ],
)
def test_what_is_not_signed_is_refused(listen, post, headers, named):
    source = listen()
    response = post(ISSUE, headers())
    assert (response.status, source.poll()) == (401, [])
    assert named in response.text
    post(ISSUE, headers())
    post(ISSUE)
    assert "refused 2 requests" in source.problem
    assert named in source.problem
    source.clock.advance("25h")
    assert source.problem is None


def test_bad_requests_are_told_why(listen, post):
    source = listen()
    assert post(None, method="GET").status == 405
    assert "is not JSON" in post("{", BEARER | {"Content-Type": "application/json"}).text
    assert post({"location": "x", "magnitude": 7}).status == 400
    assert post("x" * (server.MAX_BODY + 1)).status == post(iter([b"x" * 14_000_000] * 2)).status == 413
    assert "refused 4 requests, the latest because its body has more than 25 MB" in source.problem
    assert source.poll() == []
    for odd in (
        "x" * 25_000_000,
        "[" * 100_000,
        b"\xff\xfe",
        "",
        '{"a": NaN, "title": "\\ud800", "size_bytes": "big"}',
    ):
        assert post(odd).status == 200
    assert len(source.poll()) == 5


def test_the_rate_is_limited_and_refused_requests_do_not_count(listen, post):
    source = listen(max_per_minute=2)
    assert [post("x", headers).status for headers in ({}, {}, BEARER, BEARER)] == [401, 401, 200, 200]
    response = post("x")
    assert (response.status, response.headers["Retry-After"]) == (429, "60")
    assert "max_per_minute" in source.problem
    source.clock.advance(60)
    assert post("x").status == 200
    assert len(source.poll()) == 3


def test_many_senders_at_once(listen, post):
    source = listen()
    with ThreadPoolExecutor(50) as pool:
        assert {response.status for response in pool.map(post, map(str, range(200)))} == {200}
    assert len(source.poll()) == 200


def test_stalled_connections_keep_nobody_out_and_are_closed(listen, post, port, monkeypatch):
    monkeypatch.setattr(server, "MAX_CONNECTIONS", 3)
    monkeypatch.setattr(server, "DEADLINE", 1.5)
    listen()
    with contextlib.ExitStack() as stack:
        stalled = [stack.enter_context(socket.create_connection(("127.0.0.1", port), 30)) for _ in range(5)]
        assert post("x").status == 200
        assert [connection.recv(1) for connection in stalled] == [b""] * 5


def test_there_is_no_2xx_unless_the_event_is_stored(listen, post, monkeypatch):
    def fail(*_):
        raise StoreError("the disk is full")

    source = listen()
    with monkeypatch.context() as full_disk:
        full_disk.setattr(Journal, "append", fail)
        assert post(ISSUE, standard(ISSUE)).status == 503
    assert post(ISSUE, standard(ISSUE)).status == 200
    assert len(source.poll()) == 1


def test_wrong_keys_are_named(listen, port):
    with pytest.raises(ConfigError, match="secret: is required"):
        SourceTester("webhook", port=port)
    with pytest.raises(ConfigError, match=r'title: should be a JSON pointer.*"/issue/title"'):
        listen(title="issue.title")
    with socket.create_server(("127.0.0.1", port)):
        assert listen().problem == f"another program is using the port {port}"


def test_the_port_is_open_once_the_topology_has_started(home, bench, post, port):
    home.configure(f'[sources.hook]\ntype = "webhook"\nport = {port}\nsecret = "{SECRET}"\n')
    bench()
    assert post("x").status == 200


@pytest.mark.slow
def test_an_answered_webhook_survives_a_kill_and_the_port_is_only_on_loopback(home, daemon, post, port):
    hook = f'[sources.hook]\ntype = "webhook"\nport = {port}\nsecret = "{SECRET}"\n'
    home.configure(f'{QUICK}{JSONL}{hook}[[modules]]\nmodule_id = "m"\nsources = ["hook"]\n')
    running = daemon()

    def listening():
        return [each.laddr for each in psutil.Process(running.process.pid).net_connections() if each.status == "LISTEN"]

    assert until(listening) == [("127.0.0.1", port)]
    assert post({"title": "Deployed"}).status == 200
    running.kill()
    running = daemon()
    until(home.wakes)
    until(listening)
    running.stop()
    assert [change["title"] for wake in home.wakes() for change in wake["changes"]] == ["Deployed"]
