"""Every example and command in the skill is one that works."""

import json
import os
import re
import shlex
import tomllib

import click
import pytest
from jsonschema import Draft202012Validator

from pulse_actors import plan
from pulse_actors.cli import recipes
from pulse_actors.cli.commands import program
from pulse_actors.plan.schema import json_schema

SKILL = recipes.skill()
EXAMPLES = dict(re.findall(r'(?s)### "(.*?)"\n\n```toml\n(.*?)```', SKILL))


def test_it_is_printed_with_the_front_matter_that_hosts_need(home):
    name, description = re.match(r"---\nname: (.*)\ndescription: (.*)\n---\n", home.run("skill").stdout).groups()
    assert name == "pulse-setup"
    assert len(description) <= 1024
    assert ": " not in description  # it is a plain scalar in YAML
    assert len(EXAMPLES) == SKILL.count("```toml")


@pytest.mark.parametrize("request_", EXAMPLES)
def test_an_example_is_valid(home, monkeypatch, request_):
    monkeypatch.setenv("MAIL_PASSWORD", "a password")
    monkeypatch.setenv("GITHUB_TOKEN", "a token")
    monkeypatch.setenv("CALENDAR_URL", "https://calendar.example/basic.ics")
    home.configure(EXAMPLES[request_])
    assert [warning for warning in plan.verify(home.config).warnings() if "nothing is watched" not in warning] == []
    Draft202012Validator(json_schema()).validate(tomllib.loads(EXAMPLES[request_]))


@pytest.mark.parametrize("line", sorted(set(re.findall(r"`pulse-actors ([^`]+)`", SKILL))))
def test_a_command_parses(line):
    command, words = program, shlex.split(line.replace("--host NAME", "--host codex").removesuffix(" --help"))
    while isinstance(command, click.Group):
        command = command.get_command(click.Context(command), words.pop(0))
    assert command.make_context(line, words).args == []


def event(source, location, title, **features):
    return {"source": source, "location": location, "title": title, "text": title, "features": features, "useful": None}


def download(name, text):
    return event("filesystem", f"~/Downloads/{name}", text, extension=".pdf")


def price(value):
    return event("network", "https://shop.example/bicycle", f"{value} euros", value=value) | {"delta_type": "modified"}


@pytest.mark.parametrize(
    ("word", "wanted", "unwanted"),
    [
        (
            "Downloads",
            [download("scan1.pdf", "Invoice 2291. Amount due: 40 euros, by 3 May.")],
            [download("scan2.pdf", "Lentil soup. Fry the onions, then add the stock.")],
        ),
        (
            "school",
            [event("mail", "1", "Trip on Monday", **{"from": "office@school.example"})],
            [event("mail", "2", "Your order was cancelled", **{"from": "sales@shop.example"})],
        ),
        ("price", [price(280)], [price(340), price(320)]),
        (
            "PostgreSQL",
            [event("news", "1", "PostgreSQL release fixes a security vulnerability")],
            [event("news", "2", "The conference's programme is out")],
        ),
    ],
)
def test_an_example_wakes_for_what_its_user_asked(home, word, wanted, unwanted):
    (example,) = (text for request, text in EXAMPLES.items() if word in request)
    home.configure(example)
    trace = [
        each | {"location": os.path.expanduser(each["location"]), "timestamp": 1_767_600_000 + 3600 * hour}
        for hour, each in enumerate([*unwanted, *wanted])
    ]
    (home.path / "trace.jsonl").write_text("".join(json.dumps(each) + "\n" for each in trace))
    home.run("replay", "trace.jsonl", "--no-learning", "--decisions", "out.jsonl")
    woke = [json.loads(line)["woke"] for line in (home.path / "out.jsonl").read_text().splitlines()]
    assert woke == [False] * len(unwanted) + [True] * len(wanted)
