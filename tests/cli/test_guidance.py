"""What the commands say when a newcomer's first try is slightly off."""

from tests.support import module

DESK = '[[modules]]\nmodule_id = "desk"\nsources = ["desk"]\nquestion_template = "Any action?"\n'


def test_the_config_flag_before_the_command(home):
    assert "-c goes after the command" in home.run("-c", "pulse.toml", "status", status=2).stderr


def test_a_file_in_place_of_a_folder(home):
    home.drop("tasks.md")
    home.configure(module("m", folder="inbox/tasks.md"))
    assert 'name its folder and add include = "/tasks.md"' in home.run("check").stderr


def test_a_source_that_a_module_misspells(home):
    home.configure('sources.errors = { type = "log", paths = "app.log" }\n' + DESK.replace('["desk"]', '["erors"]'))
    assert "no table declares the source 'erors'; did you mean 'errors'?" in home.run("check").stderr


def test_a_misspelled_source_that_another_module_spells_right(home):
    both = DESK.replace('["desk"]', '["erors"]') + '[[modules]]\nmodule_id = "other"\nsources = ["errors"]\n'
    home.configure('sources.errors = { type = "log", paths = "app.log" }\n' + both)
    assert "module desk: no table declares the source 'erors'" in home.run("check").stderr


def test_a_feature_that_a_rule_misspells(home):
    table = 'sources.desk = { type = "command", command = ["date"], output = "json", features = { due = "/due" } }\n'
    home.configure(table + DESK + 'rules = [{ then = "wake", before = { deu = "1d" } }, { then = "ignore" }]')
    assert (
        "rule 1 tests the feature 'deu', which its source doesn't pick; did you mean 'due'?" in home.run("check").stderr
    )


def test_a_top_level_key_at_the_end_of_the_file(home):
    home.configure(DESK + '[sinks.agent]\ntype = "console"\ntimezone = "Europe/Berlin"')
    assert "it belongs at the top" in home.run("check", status=2).stderr


def test_a_weekday_that_is_spelled_out(home):
    home.configure('pulses = [{ id = "p", type = "cron", cron_expression = "0 17 * * Friday", instruction = "Go." }]')
    assert "a name has three letters, as in FRI" in home.run("check", status=2).stderr


def test_a_change_is_found_by_its_words(home, bench):
    home.configure(DESK)
    home.run("emit", "desk", "<7@example.org>", "--title", "Rent reminder", "--text", "It is due on Friday.")
    home.run("emit", "desk", "<8@example.org>", "--title", "Rent receipt")
    assert len(bench().settle()) == 1
    listed = '<7@example.org>  "Rent reminder"'
    assert listed in home.run("why", "rent").stdout
    assert "desk: woke the agent" in home.run("why", "rent friday").stdout
    assert listed in home.run("missed", "rent friday", status=2).stderr
    assert listed not in home.run("why", "rent monday").stdout
    assert '"Rent reminder": Any action?' in home.run("wakes").stdout


def test_missed_says_when_it_may_not_help(home, bench):
    home.configure(module("m", top='rules = [{ then = "ignore", location = "*.log" }]'))
    started = bench()
    home.drop("ignored.log")
    home.drop("woken.txt")
    (wake,) = started.settle()
    assert "a rule decides before learning" in home.run("missed", "inbox/ignored.log").stderr
    assert f"it is in wake {wake.id}" in home.run("missed", "inbox/woken.txt").stderr
    assert "only its name is learned from" in home.run("missed", "inbox/absent.txt").stderr
