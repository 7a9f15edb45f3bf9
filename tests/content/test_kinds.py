import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pulse_actors.content.kinds import kind_of, pattern_of
from pulse_actors.messages import SignalEvent, Traits
from pulse_actors.sources.log.source import LogSource

DIFFERENT = [
    ("disk /var is {}% full", 40, 81, 93, 97, 100),
    ("battery at {} %", 0, 3, 15, 80),
    ("GET /api/pay {}", 200, 404, 500, 503),
    ('10.0.0.1 - - [05/Jan/2026:10:00:00 +0000] "GET /pay HTTP/1.1" {} 5120', 200, 404, 500),
    ('{{"path": "/pay", "status": {}, "ms": 3}}', 404, 500),
    ("{} files lost", 0, 3, 91234),
    ("backup done: 120 files, 14 folders, 9 links, {} errors", 0, 2),
    ("GET /api/user {}", 404, 500),
    ("backup job: {} files lost", 0, 91234),
    ("invalid={}", 0, 12),
    ("checkout {}", 200, 404, 500),
    ("free space: {}", "120G", "1G", "12 bytes"),
    ("port {} is closed", 80, 5432),
    ("{} of 100 checks failed", 1, 99),
    ("{} is not ready", "ip-10-0-0-1", "ip-10-0-0-2", "client1", "client7"),
    ("failed={}", 0, 4, 4000),
    ("queue depth {}", 3, 90000),
    ("{} is not responding", "web1", "web7", "web-1", "web-7", "db01", "db02", "10.0.0.1", "10.0.0.7", "a.example:443"),
    ("Jan  5 10:00:00 mon check[7]: can't connect to {}", "10.0.0.1:5432", "10.0.0.2:5432", "db.example", "mq.example"),
    ("no reply from {}", "10.0.0.1", "10.0.0.2"),
    ("I/O error on /dev/{}", "sda1", "sda2", "nvme0n1", "nvme1n1"),
    ("node {} left the cluster", 1, 2),
    ("pressure is {} limit", "below", "above"),
    ("alarm is {}", "off", "on"),
    ("user {} is down", "service", "database"),
    ("job 7 exited with code {}", 0, 1, 137),
    ("ERROR {}", "ORA-00600", "ORA-01555"),
    ("{} replicas ready", "0/3", "2/3", "3/3"),
    ("the query took {} ms", 20, 30000),
    ("certificate expires in {} days", 60, 2),
    ("CPU temperature {}°C", 45, 98),
    ("balance: {}", "120.50", "-120.50", "0.00"),
    ("{} Dateien verloren", 0, 91234),
    ("replication healthy={}", "true", "false"),
]
ALIKE = [
    ("disk /var is {}% full", 81, 82, 84.5),
    ("cache miss for key {}", 0, 17, 93, 404, 5120),
    ("evicted widget {}", 17, 93, 5120),
    ("GET /api/orders/{} 404", 7, 500, 123456),
    (
        "{} ERROR no route",
        "2026-01-05T10:00:00.123Z",
        "2026-11-30 23:59:59,001",
        "Jan  5 00:00:00",
        "Tue, 3 May 2026 1:05 PM",
    ),
    ("[{}] ERROR no route", "05/Jan/2026:10:00:00 +0000", "Sun Dec 04 04:47:44 2005", "10.30 16:49:06"),
    ("{} ERROR no route", "1767607200", "1767607999.25"),
    ("failed req={}", "a3f9", "0042", "9c1e77b0", "550e8400-e29b-41d4-a716-446655440000"),
    ("UTC [{0}] main.go:{0}] sent {0} bytes", 7, 4711),
    ("Disconnected from user {0} 203.0.113.9 port 22", "ann", "bob"),
    ("served in {}ms", 0, 8, 130, 1200),
    ("[pool-{0}-thread-{0}] timed out", 1, 2, 17),
    ("pod api-{} restarted", "7d9f8b6c5-x2k4q", "5c6b7d8f94-zzwpt"),
    ("retrying, attempt {}/5", 1, 2, 5),
    (
        "sshd[7]: Failed password for {} from 10.0.0.1 port 22 ssh2",
        "root",
        "bob",
        "invalid user web1",
        "invalid user 0",
    ),
    ("sshd[{0}]: Invalid user u{0} from 203.0.113.{0} port 4{0}", 1, 22, 200),
    ("pam_unix(sshd:auth): authentication failure; uid=0 rhost={0}.example user={0}", "ann", "bob"),
    ("Connection closed by {} [preauth]", "203.0.113.9", "198.51.100.1", "2001:db8::1"),
    ('{} - - "GET / HTTP/1.1" 500 12', "10.0.0.1", "203.0.113.9"),
    ("mail to {} bounced", "ann@a.example", "bob@b.example"),
]


def kind(title=None, text=None, traits=Traits(), location="here", **features):  # noqa: B008
    return kind_of(SignalEvent("source", location, "created", 1.0, 0, features, title, text), traits)


WAYS = {
    "log": lambda line: kind(line, f"{line}\n{line}", LogSource.traits),
    "command": lambda line: kind(line, line, Traits(monitor=True)),
    "title": kind,
    "text": lambda line: kind(None, line),
    "text under a title": lambda line: kind("Alert from the monitor", line),
}


@pytest.mark.parametrize("case", DIFFERENT, ids=lambda case: case[0])
def test_messages_that_say_different_things_are_different_kinds(case):
    lines = [case[0].format(value) for value in case[1:]]
    for way in WAYS.values():
        assert len(set(map(way, lines))) == len(lines), list(map(pattern_of, lines))


@pytest.mark.parametrize("case", ALIKE, ids=lambda case: case[0])
def test_repeats_of_one_message_are_one_kind(case):
    lines = [case[0].format(value) for value in case[1:]]
    for way in WAYS.values():
        assert len(set(map(way, lines))) == 1, list(map(pattern_of, lines))


def test_mail_is_of_one_kind_only_if_its_sender_and_its_words_are():
    def mail(sender, title, text, **features):
        return kind(title, text, **{"from": sender}, **features)

    assert mail("a1@x.example", "Hello there", "Hi") != mail("a2@x.example", "Hello there", "Hi")
    assert mail("a@x.example", "Order 17 has left", "On 5 May") == mail(
        "a@x.example", "Order 930 has left", "On 7 June"
    )
    for title in (None, "Re:", "Re: the contract"):
        assert mail("a@x.example", title, "Thanks") != mail("a@x.example", title, "Call me now")
    for title, kinds in (("Your daily horoscope", 1), ("Fwd: Re:", 2), ("(no subject)", 2)):
        assert len({mail("a@x.example", title, text, bulk=True) for text in ("Luck", "Money")}) == kinds


def test_pages_prices_and_results_are_told_apart():
    page = Traits(few_locations=True)
    assert kind("Down", None, page, "https://a.example/1") != kind("Down", None, page, "https://a.example/2")
    assert kind("Camera", "$345", page, value=345) == kind("Camera", "$352", page, value=352)
    assert kind("Camera", "$345", page, value=345) != kind("Camera", "$299", page, value=299)
    assert kind("Nightly build", conclusion="success") != kind("Nightly build", conclusion="failure")


PIECES = st.sampled_from([*"0019-.,:/%#[]= \0ae٣²", "ms", "e-", "user ", "from ", "9" * 400, "1.2.3.4", "jan ", ",000"])


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(PIECES | st.text(max_size=3)).map("".join), st.integers() | st.floats(allow_nan=False))
def test_any_text_has_a_short_kind(text, value):
    assert len(kind(text, text[::-1], value=value)) < 140
