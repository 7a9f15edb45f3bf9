import math
import os

import psutil
import pytest

from pulse_actors.autonomic.conditions import UNITS, Figure, parse_condition
from pulse_actors.autonomic.gauges import Gauges, Unmeasurable
from tests.autonomic.books import START

FIGURES = {
    Figure("cpu"): 95,
    Figure("memory"): 40,
    Figure("load"): 1.5,
    Figure("uptime"): 7200,
    Figure("disk", "/mnt/my disk"): 99,
    Figure("age", "~/a (or b)/*.pdf"): 21 * 86400,
    Figure("age", "*.tar"): math.inf,
}


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("cpu > 90", True),
        ("CPU>95%", False),
        ("cpu >= 95 %", True),
        ("memory_percent < 50 AND load != 1.5", False),
        ("load == 1.5 && cpu <= 95", True),
        ("cpu > 90 or memory > 90 and load > 9", True),
        ("(cpu > 90 || memory > 90) and load > 9", False),
        ("uptime > 3600 and uptime < 2h30m", True),
        ("uptime > 3 hours or uptime < 1h", False),
        ("disk('/mnt/my disk') > 98", True),
        ('age("~/a (or b)/*.pdf") > 20d', True),
        ("age(*.tar) > 100w", True),
    ],
)
def test_conditions(condition, holds):
    assert parse_condition(condition).holds(FIGURES.__getitem__) is holds


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("memroy > 90", "unknown figure 'memroy'; did you mean 'memory'"),
        ("__import__('os').getpid() > 1", "unknown figure"),
        ("cpu", "expected one of >= <= == != > < at the end"),
        ("cpu > high", "expected a number at 'high'"),
        ("cpu > 90 and", "expected a figure"),
        ("cpu > 90; load > 1", "expected 'and' or 'or' at ';"),
        ("(cpu > 90", "closing bracket"),
        ("memory > 2gb", "memory is a percentage"),
        ("load > 90%", "load is a plain number"),
        ("uptime > 3 moons", "not a duration"),
        ("age > 1d", "age needs the files"),
        ("(" * 400 + "cpu > 1", "too many brackets"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_condition_says_what_is_wrong(condition, message):
    with pytest.raises(ValueError, match=message):
        parse_condition(condition)


def read(folder, *figure, give_up=lambda: False):
    return Gauges(folder).read(Figure(*figure), START, give_up)


@pytest.mark.parametrize("name", sorted(UNITS.keys() - {"age", "battery"}))
def test_every_figure_can_be_read(tmp_path, name):
    assert 0 <= read(tmp_path, name) <= (100 if UNITS[name] == "percent" else 1e9)


def test_figures_are_the_systems(tmp_path):
    assert read(tmp_path, "disk") == pytest.approx(psutil.disk_usage(str(tmp_path)).percent, abs=2)
    with pytest.raises(Unmeasurable, match="absent: No such file"):
        read(tmp_path, "disk", "absent")


@pytest.mark.parametrize(
    ("pattern", "age"),
    [
        ("scans/statement*.pdf", 200),
        ("~/scans/*.pdf", 200),
        ("{folder}/scans/statement-1.pdf", 300),
        ("**/*.pdf", 100),
        ("scans/**", 50),
        ("scans/", 50),
        ("scans/.*", 10),
        ("absent/*.pdf", math.inf),
    ],
)
def test_age_is_that_of_the_newest_matching_file(tmp_path, monkeypatch, pattern, age):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "scans/old").mkdir(parents=True)
    (tmp_path / "scans/loop").symlink_to(tmp_path)
    ages = {"statement-1.pdf": 300, "statement-2.pdf": 200, "old/a.pdf": 100, "note.txt": 50, ".draft.pdf": 10}
    for name, seconds in ages.items():
        (tmp_path / "scans" / name).touch()
        os.utime(tmp_path / "scans" / name, (0, START - seconds))
    assert read(tmp_path, "age", pattern.format(folder=tmp_path)) == age


def test_a_search_for_files_can_be_given_up(tmp_path):
    with pytest.raises(Unmeasurable, match="took too long"):
        read(tmp_path, "age", "**/x", give_up=lambda: True)
