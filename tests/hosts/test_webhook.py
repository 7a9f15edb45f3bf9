import base64
import email.utils
import json
import time

import pytest
from standardwebhooks import Webhook

from pulse_actors import ConfigError, plan
from tests.hosts.kit import delivery, use_sink, wake_for

SECRET = "whsec_" + base64.b64encode(b"a key of thirty-two bytes, even.").decode()


@pytest.mark.parametrize(("secret", "key"), [(SECRET, SECRET), (SECRET.rstrip("="), SECRET), ("plain", b"plain")])
def test_a_retry_is_signed_and_keeps_its_id_and_body(home, bench, server, secret, key):
    use_sink(home, type="webhook", url=server.page("/", status=500), secret=secret)
    running = bench()
    wake = wake_for(running, "Übung\n1.pdf")
    server.page("/", status=204)
    running.after(2)
    first, second = server.seen
    expected = {"type": "pulse.wake", "timestamp": wake["created_at"], "data": running.wakes[0].to_dict()}
    assert Webhook(key).verify(second.body, second.headers) == expected
    assert first.body == second.body
    assert first.headers["webhook-id"] == second.headers["webhook-id"] == wake["id"]
    assert delivery(running, wake)["state"] == "done"


@pytest.mark.parametrize(
    ("answer", "acted", "state"),
    [
        ('{"acted": false}', False, "done"),
        ('{"status": "ignored"}', None, "done"),
        ('{"status": "accepted"}', None, "open"),
        ('{"status": "duplicate"}', None, "open"),
        ("OK", None, "open"),
    ],
)
def test_only_an_outcome_or_an_ignored_wake_ends_the_turn(home, bench, server, answer, acted, state):
    use_sink(home, type="webhook", url=server.page("/", answer), turn="5m")
    running = bench()
    wake = wake_for(running)
    assert (wake["acted"], delivery(running, wake)["state"]) == (acted, state)


@pytest.mark.parametrize(
    ("status", "state", "error"),
    [(410, "refused", "410 Gone"), (401, "pending", "check the secret"), (307, "pending", "aren't followed")],
)
def test_what_a_status_means(home, bench, server, status, state, error):
    url = server.page("/", "nope\x1b[2J", status, {"Location": server.page("/elsewhere")})
    use_sink(home, type="webhook", url=url)
    running = bench()
    found = delivery(running, wake_for(running))
    assert found["state"] == state
    assert error in found["error"]
    assert r"nope\x1b[2J" in found["error"]
    assert {request.path for request in server.seen} == {"/"}


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_honoured(home, bench, server, as_date):
    wait = email.utils.formatdate(time.time() + 400, usegmt=True) if as_date else "400"
    use_sink(home, type="webhook", url=server.page("/", status=429, headers={"Retry-After": wait}))
    running = bench()
    wake_for(running)
    running.after(200)
    assert len(server.seen) == 1
    server.page("/", json.dumps({"acted": True}))
    running.after(210)
    assert running.registry.wakes()[0]["acted"] is True


def test_a_stop_does_not_wait_for_a_hanging_server(home, daemon, server):
    server.routes["/"] = lambda handler: handler.hang()
    use_sink(home, type="webhook", url=server.url(), timeout=100)
    running = daemon()
    home.drop("hw.pdf")
    assert server.asked.wait(60)
    running.stop()
    assert "still busy" not in running.log
    assert home.json("wakes")[0]["deliveries"][0]["state"] == "pending"


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"url": "localhost/hunter2"}, "url: should start with http"),
        ({"secret": "whsec_hunter2!"}, "secret: starts with whsec_"),
        ({"secret": ""}, "secret: is empty"),
    ],
)
def test_bad_options_are_named_without_their_values(home, server, keys, problem):
    use_sink(home, **{"type": "webhook", "url": server.url()} | keys)
    with pytest.raises(ConfigError, match=problem) as caught:
        plan.verify(home.config)
    assert "hunter2" not in str(caught.value)
