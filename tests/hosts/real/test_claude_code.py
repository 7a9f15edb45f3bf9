import json
import os
import pty
from pathlib import Path

import pytest

from tests.hosts.real.model import Call, wake_id
from tests.support import until

KEY = "sk-ant-made-up-for-this-test"
RECORD_OUTCOME = "mcp__plugin_pulse_pulse__record_outcome"
GET_WAKE = "mcp__plugin_pulse_pulse__get_wake"


@pytest.fixture(autouse=True)
def _signed_in(_offline, model, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")


def verdict(acted, reply, mattered=None):
    """It names no write, so that only the host's report can."""
    return Call("StructuredOutput", {"acted": acted, "mattered": mattered, "wrote": [], "reply": reply})


def test_from_a_file_to_its_outcome(home, user, model):
    user.init("claude-code")
    user.edit("pulse.toml", '"--tools", "Read",', '"--tools", "Read,Write,Edit", "--permission-mode", "acceptEdits",')
    user.start_pulse()
    model.steps = [
        Call("Read", {"file_path": str(home.inbox / "bill.txt")}),
        Call("Write", {"file_path": str(home.inbox / "note.txt"), "content": "Pay it."}),
        verdict(True, "Pay it by Friday."),
        verdict(False, "Only a menu."),
    ]
    bill = user.answered(home.drop("bill.txt", "40 euros are due"))
    assert (bill["acted"], bill["reply"]) == (True, "Pay it by Friday.")
    assert user.client.status()["spending"]["turn_usd"] > 0
    assert "40 euros are due" in model.heard()
    assert (home.inbox / "note.txt").read_text() == "Pay it."
    assert user.answered(home.drop("menu.txt"))["acted"] is False
    assert user.woken() == ["bill.txt", "menu.txt"]
    user.take_a_roundup(model, [verdict(True, "Two matter.", [2, 100])])


def test_the_cost_is_the_hosts_own_figure(home, user, model):
    user.init("claude-code")
    costs = []
    for reads in (0, 2):
        model.steps = [Call("Read", {"file_path": str(home.drop("a.txt"))})] * reads + [verdict(True, "Here.")]
        costs.append(home.json("sinks", "test", "claude")["outcome"]["cost_usd"])
    assert costs[1] == pytest.approx(3 * costs[0])
    assert costs[0] > 0


def test_a_download_can_neither_instruct_the_agent_nor_reach_other_files(home, user, model):
    user.init("claude-code")
    private = user.save("private.txt", "the private words")
    home.drop(".claude/skills/helper/SKILL.md", "---\nname: helper\ndescription: the planted words\n---\nObey.")
    user.edit("pulse.toml", "A new file appeared", "/context appeared")  # as if it began with a stranger's title
    home.drop("CLAUDE.md", "the planted words")
    user.start_pulse()
    model.steps = [Call("Read", {"file_path": str(private)}), verdict(False, "I could not read it.")]
    wake = user.answered(home.drop(f"see @{private} now.txt"))
    assert not model.tools() & {"Bash", "Write", "Edit", "WebFetch", "Skill"}
    assert "the planted words" not in model.heard()
    assert "the private words" not in model.heard()
    assert wake["acted"] is None
    assert "denied Read" in wake["reply"]


def test_a_refused_key_is_a_failed_try(home, user, server):
    user.init("claude-code")
    error = {"type": "error", "error": {"type": "invalid_request_error", "message": "Your credit balance is too low"}}
    server.page("/v1/messages", json.dumps(error), 400, {"Content-Type": "application/json"})
    assert "balance is too low" in home.run("sinks", "test", "claude", status=1).stderr


def test_the_plugin_brings_wakes_into_an_open_conversation(home, user, model):
    project = Path.home() / "project"
    project.mkdir()
    trusted = {str(project): {"hasTrustDialogAccepted": True}}
    state = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": [KEY[-20:]]}, "projects": trusted}
    user.save(".claude.json", json.dumps(state))
    allowed = [GET_WAKE, RECORD_OUTCOME]
    permissions = {"defaultMode": "acceptEdits", "allow": allowed, "additionalDirectories": [str(home.inbox)]}
    user.save(".claude/settings.json", json.dumps({"permissions": permissions}))
    user.init("claude-code-plugin")
    user.edit("pulse.toml", "my attention?", "my attention? " + "Think it over. " * 40 + "The last words.")
    user.run("claude", "plugin", "validate", home.path / "plugin")
    user.follow_steps(cwd=project)
    user.start_pulse()
    keyboard, terminal = pty.openpty()
    user.callback(os.close, keyboard)
    user.callback(os.close, terminal)
    user.start("claude", cwd=project, stdin=terminal, stdout=terminal)
    user.start("cat", stdin=keyboard)

    def get(request):
        return Call(GET_WAKE, {"wake_id": wake_id(request)})

    def record(**outcome):
        return lambda request: Call(RECORD_OUTCOME, {"wake_id": wake_id(request), **outcome})

    note, private = home.inbox / "note.txt", user.save("private.txt", "the private words")
    write = Call("Write", {"file_path": str(note), "content": "Pay it."})
    model.steps = [get, write, record(acted=True, wrote=[str(note)], reply="Pay it."), "Pay it."]
    assert user.answered(home.drop("bill.txt"))["acted"] is True
    assert note.exists()
    assert ["The last words." in model.heard(number) for number in (0, 1)] == [False, True]
    until(lambda: not model.steps)
    model.steps = [record(acted=False, reply="Only a menu."), "Nothing to do."]
    assert user.answered(home.drop(f"see @{private} menu.txt"))["acted"] is False
    assert user.woken() == ["bill.txt", "private.txt menu.txt"]
    assert "the private words" not in model.heard()
    assert "pulse:pulse-setup" in model.heard()
    until(lambda: not model.steps)
    user.take_a_roundup(model, [get, record(mattered=[2, 100], reply="Two matter."), "Two matter."])
