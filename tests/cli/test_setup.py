"""`init`, `schema` and shell completion."""

import json
import os
import re
import subprocess
import tomllib

import pytest
from jsonschema import Draft202012Validator

from pulse_actors import plan
from pulse_actors.cli import recipes
from pulse_actors.cli.commands import COMMANDS
from pulse_actors.plan.schema import json_schema
from tests.hosts.kit import script
from tests.support import HOMEWORK, REPOSITORY


@pytest.fixture(scope="module")
def faults():
    Draft202012Validator.check_schema(schema := json_schema())
    return lambda text: [error.message for error in Draft202012Validator(schema).iter_errors(tomllib.loads(text))]


@pytest.mark.parametrize("host", [None, *recipes.HOSTS])
def test_a_recipe_is_whole_and_valid(host, tmp_path, monkeypatch, faults):
    config = tmp_path / "new" / "pulse.toml"
    written = recipes.write(host, config)
    if host:
        example = REPOSITORY / "examples/hosts" / host
        tracked = subprocess.check_output(["git", "ls-files"], cwd=example, text=True).split()
        names = {str(path.relative_to(config.parent)) for path in written}
        assert names ^ set(tracked) == {"README.txt", "inbox/.gitkeep", "pulse.schema.json"}
        assert "/path/to" not in recipes.steps(host, config)
    assert not any(re.search("/path/to|RANDOM SECRET", path.read_text()) for path in written)
    for name in plan.load(config).variables:
        monkeypatch.setenv(name, "a secret")
    assert not [*plan.verify(config).warnings()]
    assert faults(config.read_text()) == []
    linked = config.parent / config.read_text().split("\n")[0].removeprefix("#:schema ")
    assert json.loads(linked.read_text()) == json_schema()


def test_each_installation_gets_a_private_secret_of_its_own(tmp_path):
    found = set()
    for folder in (tmp_path / "one", tmp_path / "other"):
        recipes.write("hermes", folder / "pulse.toml")
        found.add(secret := (folder / "secrets.env").read_text().split("'")[1])
        assert f'secret: "{secret}"' in (folder / "hermes.yaml").read_text()
        assert {(folder / name).stat().st_mode & 0o777 for name in ("secrets.env", "hermes.yaml")} == {0o600}
    assert len(found) == 2


@pytest.mark.parametrize(
    ("answer", "chat"),
    [
        (["telegram:*", 7, "whatsapp:+15550100"], ("whatsapp", "+15550100")),
        (["discord:123"], ("discord", "user:123")),
        (['slack:user:U"1'], ("slack", 'user:U"1')),
        ({"ok": False}, (None, None)),
    ],
)
def test_openclaws_recipe_answers_in_its_owners_chat(home, monkeypatch, answer, chat):
    script(home.path / "openclaw", f"print(json.dumps({answer}))")
    monkeypatch.setenv("PATH", f"{home.path}:{os.environ['PATH']}")
    config = home.path / "new/pulse.toml"
    warnings = home.run("init", "--host", "openclaw", "-c", config).stderr
    sink = tomllib.loads(config.read_text())["sinks"]["openclaw"]
    assert (sink.get("channel"), sink.get("to")) == chat
    assert ("named no owner" in warnings) == (chat == (None, None))


def test_a_folders_name_stays_text_in_scripts_and_in_json(home):
    config = home.path / 'it\'s "Übung" $(touch x) \\' / "pulse.toml"
    home.run("init", "--host", "hermes-cron", "-c", config)
    gate = subprocess.run([config.parent / "pulse-next.sh"], capture_output=True, check=True)
    assert json.loads(gate.stdout) == {"wakeAgent": False}
    arguments = re.search(r"args: (.*)", (config.parent / "hermes.yaml").read_text())[1]
    assert json.loads(arguments)[-1] == str(config)


def test_if_one_file_exists_none_is_written(home):
    home.config.rename(home.path / "secrets.env")
    assert "secrets.env exists" in home.run("init", "--host", "openclaw", status=2).stderr
    assert {path.name for path in home.path.iterdir()} == {"inbox", "secrets.env"}
    assert "'claude-code', 'codex'" in home.run("init", "--host", "claude", status=2).stderr


def test_the_schema_takes_every_config_in_the_repository(faults):
    configs = [REPOSITORY / "pulse.toml", *REPOSITORY.glob("examples/**/pulse.toml")]
    pages = [REPOSITORY / "README.md", *REPOSITORY.glob("docs/**/*.md")]
    blocks = [block for page in pages for block in re.findall(r"(?s)```toml\n(.*?)```", page.read_text())]
    assert len(blocks) > 3
    for config in configs:
        assert faults(config.read_text()) == [], config
    # A page may show part of a table, so there a missing key is no fault.
    partial = json.loads(
        json.dumps(json_schema()), object_hook=lambda part: part | {"required": []} if "required" in part else part
    )
    for block in blocks:
        assert Draft202012Validator(partial).is_valid(tomllib.loads(block)), block


@pytest.mark.parametrize(
    ("text", "valid"),
    [
        ('retention = "90d"', True),
        ("prefrontal.quiet_hours = []", True),
        ('prefrontal.quiet_hours = [23, "07:00"]', True),
        ('sinks.a = { type = "command", command = "true", max_attempts = "${TRIES}" }', True),
        (
            'modules = { module_id = "m", signal_priors.time = { active_days = "fri", active_hours = ["8:30", 17] } }',
            True,
        ),
        ('modules = { module_id = "m", sources = "mail" }', True),
        ("retension = 5", False),
        ("retention = 0", False),
        ("clusters.a.window = 65", False),
        ('sinks.a = { type = "command" }', False),
        ('sinks.a = { type = "queue", url = "http://127.0.0.1" }', False),
        ('sinks.a = { type = "pigeon" }', False),
        ('sources.a = { type = "filesystem" }', False),
        (HOMEWORK.replace("relevant_extensions", "extensions"), False),
    ],
)
def test_the_schema_agrees_with_check(home, faults, monkeypatch, text, valid):
    monkeypatch.setenv("TRIES", "3")
    home.configure(text)
    assert (not faults(text)) is valid
    if valid:
        plan.verify(home.config)
    else:
        with pytest.raises(ValueError, match=r"pulse\.toml"):
            plan.verify(home.config)


def test_an_installed_plugin_appears_in_the_schema_and_a_broken_one_is_named(home):
    (home.path / "pigeon.py").write_text(
        "from pulse_actors import SinkActor\n"
        "class Pigeon(SinkActor):\n"
        "    class Options(SinkActor.Options):\n"
        "        loft: int\n"
    )
    (metadata := home.path / "pigeon-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: pigeon\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[pulse_actors.sinks]\npigeon = pigeon:Pigeon\nlost = absent:Sink\n")
    done = home.run("schema")
    validator = Draft202012Validator(json.loads(done.stdout))
    assert validator.is_valid({"sinks": {"a": {"type": "pigeon", "loft": 1}}})
    assert not validator.is_valid({"sinks": {"a": {"type": "pigeon"}}})
    assert "'lost' can't be loaded" in done.stderr


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("", [*COMMANDS]), ("sch", ["schema"]), ("init --host co", ["codex"]), ("run --c", ["--config"]), ("zz z", [])],
)
def test_completion(home, typed, offered):
    words = f"pulse-actors {typed}"
    asked = {"_PULSE_ACTORS_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
    answer = home.run(env=os.environ | asked).stdout
    assert [line.removeprefix("plain,") for line in answer.split()] == offered
