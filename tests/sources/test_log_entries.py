import json
import random
import uuid
from collections import Counter
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pulse_actors.content.kinds import pattern_of
from pulse_actors.messages.events import MAX_TEXT, MAX_TITLE
from pulse_actors.sources.log.entries import cut_before, entries
from pulse_actors.sources.log.repeats import Matches

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)

TRACES = {
    "python": """ERROR failed
Traceback (most recent call last):
  File "a.py", line 1, in <module>
    int("x")
ValueError: invalid literal
During handling of the above exception, another exception occurred:
Traceback (most recent call last):
  File "a.py", line 3, in <module>
app.errors.Refused""",
    "java": """12:00:01 ERROR [main] failed
java.lang.IllegalStateException: closed
\tat com.example.Pool.get(Pool.java:31)
Caused by: java.io.IOException: reset
\tat com.example.Net.read(Net.java:7)
\t... 5 more""",
    "node": """request failed
TypeError: x is not a function
    at run (/app/index.js:3:9)""",
    "go": """panic: runtime error: index out of range
goroutine 1 [running]:
main.main()
\t/app/main.go:8 +0x1d""",
}
TEMPLATES = [
    "{time} ERROR order {number} failed after {quick} ms",
    "{time} ERROR order {number} was refused after {quick} ms",
    "{time} WARN order {number} failed after {quick} ms",
    "{time} host sshd[{number}]: Failed password from {address} port {number}",
    '{{"at": "{time}", "level": "error", "request_id": "{token}", "msg": "upstream closed"}}',
    "{time} ERROR KeyError in job {id}",
    "{time} ERROR TypeError in job {id}",
    "{time} 错误 订单{serial}支付失败",
    "{time} 错误 订单{serial}库存不足",
]
TIME_FORMATS = ["%Y-%m-%dT%H:%M:%S.%fZ", "%b %e %H:%M:%S", "%a, %d %B %Y %I:%M %p", "[%d/%b/%Y:%H:%M:%S %z]"]


def filled(template, time_format, dice):
    class Values(dict):
        def __missing__(self, name):
            choices = {
                "time": [datetime.fromtimestamp(dice.randrange(2**31), UTC).strftime(time_format)],
                "number": [dice.randrange(10), -dice.randrange(99), f"{dice.randrange(10**7):,}", dice.random()],
                "quick": [dice.randrange(3000), dice.random()],
                "serial": [dice.randrange(1, 10**7)],
                "id": [uuid.UUID(int=dice.getrandbits(128)), f"{dice.getrandbits(24):06x}", "deadbeef", "0x7F"],
                "address": [".".join(str(dice.randrange(256)) for _ in range(4))],
                "token": ["".join(dice.choices("abcxyzABCXYZ019", k=8))],
            }
            return dice.choice(choices[name])

    return template.format_map(Values())


def grouped(text, pattern=""):
    groups = Matches(pattern)
    for entry in entries(text.encode()):
        groups.add("app.log", entry)
    return list(groups.take().values())


@pytest.mark.parametrize("seed", range(8))
def test_lines_are_grouped_exactly_by_the_statement_that_wrote_them(seed):
    dice = random.Random(seed)
    written = dice.choices(TEMPLATES, k=1000)
    lines = [filled(template, TIME_FORMATS[seed % 4], dice) for template in written]
    assert len(set(zip(written, map(pattern_of, lines), strict=True))) == len(TEMPLATES)
    assert [group.count for group in grouped("\n".join(lines))] == list(Counter(written).values())


@seeded
@given(st.lists(st.sampled_from([*TRACES.values(), "INFO fine", " INFO aligned", "ValueError: by itself"])), st.data())
def test_entries_are_found_again_whatever_stands_between_their_lines(written, data):
    ending = data.draw(st.sampled_from(["\n", "\r\n", "\r", "\n\n", " \r\n\t\r\n"]))
    saved = data.draw(st.sampled_from(["", "\ufeff", "\0\0"])) + "\n".join(written).replace("\n", ending)
    assert ["\n".join(entry.lines) for entry in entries(saved.encode())] == written


@seeded
@given(st.lists(st.binary(max_size=30) | st.sampled_from([b"\n", b"\n  ", b"\r", b"x" * 3000])).map(b"".join))
def test_any_bytes_give_entries_that_are_all_counted_and_fit_an_event(data):
    found, groups = entries(data), Matches("")
    for entry in found:
        assert entries(data[entry.start :])[0].lines[0] == entry.lines[0]
        groups.add("app.log", entry)
    taken = groups.take().values()
    assert sum(group.count for group in taken) == len(found)
    assert all(len(group.title) <= MAX_TITLE and len(group.text) <= MAX_TEXT for group in taken)


def test_a_crash_is_named_and_grouped_by_its_exception_whatever_line_came_before():
    crash = 'Traceback (most recent call last):\n  File "a.py", line 1\n{}\n'
    log = f"INFO one\n{crash.format('KeyError: 1')}INFO other\n{crash.format('KeyError: 2')}{crash.format('OSError')}"
    assert [(group.title, group.count) for group in grouped(log, "Traceback")] == [("KeyError: 1", 2), ("OSError", 1)]


def test_a_long_stack_trace_keeps_its_last_line():
    (group,) = grouped("ERROR x\nTraceback (most recent call last):\n" + '  File "a.py"\n' * 900 + "OSError: full\n")
    assert group.text.startswith("ERROR x\n")
    assert group.text.endswith("OSError: full")


PREFIXES = {
    "syslog": "Jan  5 10:00:00 web1 app[71]: {}".format,
    "rsyslog": lambda line: "2026-01-05T10:00:00.123456+00:00 web1 app: " + line.replace("\t", "#011"),
    "RFC 5424": "<14>1 2026-01-05T10:00:00Z web1 app 71 - - {}".format,
    "Kubernetes": "2026-01-05T10:00:00.123456789Z stderr F {}".format,
    "kubectl": "[pod/web-x2k4q/app] {}".format,
    "Compose": "web-1  | {}".format,
    "docker logs": "2026-01-05T10:00:00.123456789Z {}".format,
    "Docker": lambda line: json.dumps({"log": line + "\n", "stream": "stderr", "time": "2026-01-05T10:00:00Z"}),
}


@pytest.mark.parametrize("prefixed", PREFIXES.values(), ids=PREFIXES)
def test_traces_stay_whole_behind_a_collectors_prefix(prefixed):
    def collected(text):
        return "\n".join(map(prefixed, text.split("\n")))

    spaced = "\n".join(TRACES.values()).replace("\nDuring", "\n\nDuring")
    assert ["\n".join(entry.messages) for entry in entries(collected(spaced).encode())] == list(TRACES.values())
    crash = 'Traceback (most recent call last):\n  File "a.py", line 1\n{}'
    crashes = collected(crash.format("KeyError: 1") + "\n" + crash.format("OSError: full"))
    assert [group.title for group in grouped(crashes, "Traceback")] == ["KeyError: 1", "OSError: full"]


@seeded
@given(st.permutations([name for name in ("python", "go") for _ in TRACES[name].split("\n")] + ["cron"] * 3))
def test_the_lines_of_two_programs_are_told_apart_and_no_cut_goes_through_an_entry(order):
    lines = {name: iter(text.split("\n")) for name, text in (TRACES | {"cron": "a\nb\nc"}).items()}
    data = "".join(f"Jan  5 10:00:00 web1 {name}: {next(lines[name])}\n" for name in order).encode()
    found = entries(data)
    assert {"\n".join(entry.messages) for entry in found} == {TRACES["python"], TRACES["go"], "a", "b", "c"}
    cut = cut_before(found, len(found) - 1)
    assert entries(data[: found[cut].start]) == found[:cut]
