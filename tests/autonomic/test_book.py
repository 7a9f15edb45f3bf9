import subprocess
import sys
from pathlib import Path

import pytest

from pulse_actors.errors import InputError, StoreError
from tests.autonomic.books import START, make_book, pulse, store, stored

MEMORYBLOCK = {
    "status": "SLEEPING",
    "nextWakeUp": None,
    "instructions": [
        {
            "id": "my-task",
            "type": "alert",
            "instruction": "Memory is nearly full",
            "interval": 60,
            "condition": "memory_percent > 90",
            "expiresAt": None,
            "lastExecuted": "2026-01-05T11:59:30.000Z",
            "createdAt": "2026-01-01T00:00:00.000Z",
            "colour": {"of": "späť"},
        },
        {"id": "both", "type": "cron", "instruction": "x", "interval": 60, "cronExpression": "0 17 * * 5"},
        {"id": "odd", "type": "dance", "instruction": "x", "interval": 60},
    ],
}


@pytest.fixture
def book(tmp_path):
    return make_book(tmp_path)


def test_a_pulse_is_stored_in_the_specs_schema(book, tmp_path):
    assert book.set(pulse(expires_in="1h"))["next_run"] == "2026-01-05T12:01:00Z"
    (record,) = stored(tmp_path)["instructions"]
    expected = pulse() | {"alertMonitor": False, "lastExecuted": None, "createdAt": "2026-01-05T12:00:00Z"}
    assert record.items() >= (expected | {"expiresAt": "2026-01-05T13:00:00Z"}).items()
    assert (tmp_path / "state/pulse.json").stat().st_mode & 0o077 == 0


def test_cron_and_alert_pulses_wake_by_default(book):
    kinds = ("cron", "alert", "script", "log", "webhook")
    pulses = [pulse(kind, "http://localhost/", cron_expression="@daily", alert_monitor=None) for kind in kinds]
    assert [book.set(each)["alert_monitor"] for each in pulses] == [True, True, False, False, False]


def test_setting_again_replaces_every_parameter(book):
    book.set(pulse(condition="cpu > 1"))
    book.set(pulse(instruction="false"))
    assert [(each["instruction"], each["condition"]) for each in book.list()] == [("false", None)]
    assert (book.remove("p"), book.remove("p"), book.list()) == (True, False, [])


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        (pulse(interval=None), "needs an interval"),
        (pulse("cron"), "needs a cron_expression"),
        (pulse(cron_expression="@daily", interval=5), "not both"),
        (pulse(interval=0), "at least"),
        (pulse(interval=float("nan")), "not a duration"),
        (pulse(interval=True), "not a duration"),
        (pulse(cron_expression="0 25 * * *"), "bad hour field"),
        (pulse(cron_expression="0 9 * * * *"), "five fields"),
        (pulse(cron_expression="0 0 30 2 *"), "bad day-of-month"),
        (pulse(cron_expression="@reboot"), "nicknames are"),
        (pulse(condition="mood > 1"), "condition: unknown figure"),
        (pulse("webhook", "example.org"), "starts with http"),
        (pulse("dance"), "type: should be"),
        (pulse(instruction=" "), "instruction: is empty"),
        (pulse(instruction="\ud800"), "instruction: should be a valid string"),
        (pulse(id="a\x1b[2J"), "control character"),
        (pulse(sinks=["agnet"]), "did you mean 'agent'"),
        (pulse(sinks=[]), "sinks: is empty"),
        (pulse(intervall=5), "did you mean 'interval'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_pulse_is_refused(book, parameters, message):
    with pytest.raises(InputError, match=message):
        book.set(parameters)
    assert book.list() == []


def test_an_expired_pulse_is_no_longer_listed(book, tmp_path):
    book.set(pulse(expires_in=90))
    assert make_book(tmp_path, now=lambda: START + 89).list()
    assert not make_book(tmp_path, now=lambda: START + 90).list()


def test_a_file_from_memoryblock_opens_and_keeps_what_is_unknown(book, tmp_path):
    store(tmp_path, MEMORYBLOCK)
    mine, both, odd = book.list()
    assert (mine["alert_monitor"], mine["next_run"]) == (True, "2026-01-05T12:00:30Z")
    assert both["next_run"] == "2026-01-09T17:00:00Z"
    assert (odd["state"], odd["problem"][:15]) == ("invalid", "type: should be")
    book.set(pulse())
    book.remove("p")
    assert stored(tmp_path) == MEMORYBLOCK
    book.set(pulse(id="my-task"))
    assert stored(tmp_path)["instructions"][0]["colour"] == {"of": "späť"}


@pytest.mark.parametrize(
    "text", ["", '{"instructions": [', "[]", '{"instructions": [7]}', '{"instructions": [{"id": "a"}, {"id": "a"}]}']
)
def test_a_damaged_file_is_reported_and_left_alone(book, tmp_path, text):
    store(tmp_path, text)
    for action in (book.list, lambda: book.set(pulse()), lambda: book.remove("a")):
        with pytest.raises(StoreError, match=r"pulse\.json is damaged"):
            action()
    assert (tmp_path / "state/pulse.json").read_text() == text


def test_a_write_that_fails_leaves_the_file_as_it_was(book, tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    book.set(pulse())
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(StoreError, match="No space left"):
        book.set(pulse(id="more"))
    assert [each["id"] for each in book.list()] == ["p"]
    assert not list(tmp_path.glob("state/*.tmp"))


@pytest.mark.slow
def test_concurrent_writers_lose_nothing_and_readers_see_whole_files(book, tmp_path):
    program = (
        "import sys, pathlib; from tests.autonomic.books import *; book = make_book(pathlib.Path(sys.argv[1]))\n"
        "for number in range(30): book.set(pulse(id=f'{sys.argv[2]}{number}'))"
    )
    root = Path(__file__).parents[2]
    writers = [subprocess.Popen([sys.executable, "-c", program, tmp_path, name], cwd=root) for name in "abcd"]
    while any(writer.poll() is None for writer in writers):
        book.list()
    assert [writer.wait() for writer in writers] == [0] * 4
    assert len(book.list()) == 120


def test_a_declared_pulse_is_changed_only_in_the_config(tmp_path):
    book = make_book(tmp_path, pulse())
    for by_agent in (True, False):
        with pytest.raises(InputError, match=r"declared in pulse\.toml"):
            book.set(pulse("alert", id=" p "), by_agent=by_agent)
        with pytest.raises(InputError, match=r"declared in pulse\.toml"):
            book.remove("p", by_agent=by_agent)
    assert [(each["type"], each["origin"]) for each in book.list()] == [("script", "config")]


def test_agent_may_decides_what_needs_approval(tmp_path):
    def waiting(book, by_agent=True):
        kinds = ("script", "alert", "cron", "log", "webhook")
        pulses = [pulse(kind, "http://localhost/", cron_expression="@daily") for kind in kinds]
        return [each["type"] for each in pulses if book.set(each, by_agent=by_agent)["awaiting_approval"]]

    assert waiting(make_book(tmp_path)) == ["script", "webhook"]
    assert waiting(make_book(tmp_path, agent_may=["script", "log"])) == ["alert", "cron", "webhook"]
    assert waiting(make_book(tmp_path, agent_may=[]), by_agent=False) == []


@pytest.mark.parametrize(
    "change", [{"instruction": "false"}, {"interval": 1}, {"expires_in": 9}, {"condition": "cpu>1"}]
)
def test_an_approval_lasts_until_the_pulse_is_changed(book, change):
    assert book.set(pulse(), by_agent=True)["next_run"] is None
    assert book.approve("p")["state"] == "active"
    assert book.set(pulse(), by_agent=True)["state"] == "active"
    assert book.set(pulse(**change), by_agent=True)["state"] == "awaiting_approval"
    assert book.set(pulse(), by_agent=True)["state"] == "awaiting_approval"


def test_an_agents_change_to_the_users_script_needs_approval(book):
    book.set(pulse())
    assert book.set(pulse(instruction="false"), by_agent=True)["awaiting_approval"]
    with pytest.raises(InputError, match="awaits"):
        book.run("p")


def test_a_token_approves_only_the_version_that_was_shown(book):
    shown = book.set(pulse(), by_agent=True)["token"]
    current = book.set(pulse(instruction="false"), by_agent=True)["token"]
    with pytest.raises(InputError, match="has changed"):
        book.approve("p", shown)
    assert book.list()[0]["awaiting_approval"]
    assert not book.approve("p", current)["awaiting_approval"]


@pytest.mark.parametrize("extra", [{"origin": "user"}, {"approved": "yes"}, {"by_agent": False}])
def test_no_parameter_grants_approval(book, extra):
    with pytest.raises(InputError, match="unknown key"):
        book.set(pulse(**extra), by_agent=True)


@pytest.mark.parametrize(
    "path",
    [
        "../out.log",
        "{folder}/out.log",
        "~/out.log",
        "link/out.log",
        "alias.log",
        "pulse.json",
        "state.db",
        "./lock",
        "state.db-wal/a.log",
    ],
)
def test_an_agents_log_stays_in_the_state_folder_and_off_its_files(book, tmp_path, monkeypatch, path):
    monkeypatch.setenv("HOME", str(tmp_path))
    store(tmp_path, {})
    (tmp_path / "state/link").symlink_to(tmp_path)
    (tmp_path / "state/alias.log").symlink_to("pulse.json")
    with pytest.raises(InputError, match="inside the state folder"):
        book.set(pulse("log", path.format(folder=tmp_path)), by_agent=True)


def test_an_agents_webhook_cannot_name_a_variable(book):
    with pytest.raises(InputError, match="can't read the environment"):
        book.set(pulse("webhook", "http://localhost/${TOKEN}"), by_agent=True)


def test_an_unknown_id_gets_the_nearest_one(book):
    book.set(pulse(id="backup"))
    for action in (book.approve, book.run, book.next_runs):
        with pytest.raises(InputError, match="no pulse 'bakup'; did you mean 'backup'"):
            action("bakup")
