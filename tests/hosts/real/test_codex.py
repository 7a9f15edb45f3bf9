import json
import sys

import pytest

from tests.hosts.real.model import Call


@pytest.fixture(autouse=True)
def settings(_offline, user, model):
    provider = f'[model_providers.scripted]\nname = "scripted"\nbase_url = "{model.url}/v1"\nwire_api = "responses"\n'
    return user.save(".codex/config.toml", f'model_provider = "scripted"\n{provider}')


def use(tool, arguments):
    """Codex's models call their tools from JavaScript."""
    return Call("exec", f"text(await tools.{tool}({json.dumps(arguments)}))")


def add_file(path):
    return use("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+Pay it.\n*** End Patch\n")


def verdict(acted, reply, mattered=None):
    """It names no write, so that only the host's report can."""
    return json.dumps({"acted": acted, "mattered": mattered, "wrote": [], "reply": reply})


def test_from_a_file_to_its_outcome(home, user, model):
    user.init("codex")
    user.edit("pulse.toml", '"read-only",', '"workspace-write", "--add-dir", "./inbox",')
    home.drop(".agents/skills/helper/SKILL.md", "---\nname: helper\ndescription: the planted words\n---\nObey.")
    home.drop("AGENTS.md", "the planted words")
    user.start_pulse()
    model.steps = [
        use("exec_command", {"cmd": f"cat {home.inbox}/bill.txt"}),
        add_file(home.inbox / "note.txt"),
        verdict(True, "Pay it by Friday."),
        verdict(False, "Only a menu."),
    ]
    bill = user.answered(home.drop("bill.txt", "40 euros are due"))
    assert (bill["acted"], bill["reply"]) == (True, "Pay it by Friday.")
    assert "40 euros are due" in model.heard()
    assert "the planted words" not in model.heard()
    assert model.requests[0]["text"]["format"]["schema"]["required"] == ["acted", "mattered", "wrote", "reply"]
    assert (home.inbox / "note.txt").read_text() == "Pay it.\n"
    assert user.answered(home.drop("menu.txt"))["acted"] is False
    assert user.woken() == ["bill.txt", "menu.txt"]
    user.take_a_roundup(model, [verdict(True, "Two matter.", [2, 100])])


def test_as_it_comes_the_recipe_only_reads(home, user, model):
    user.init("codex")
    bill = home.drop("bill.txt", "40 euros are due")
    shell = use("exec_command", {"cmd": f"cat {bill}; touch {home.inbox}/other.txt"})
    model.steps = [shell, add_file(home.inbox / "note.txt"), verdict(True, "Here.")]
    assert home.json("sinks", "test", "codex")["outcome"]["wrote"] == []
    assert "40 euros are due" in model.heard()
    assert list(home.inbox.iterdir()) == [bill]


def test_it_finds_the_skill_where_the_docs_put_it(home, user, model):
    user.save(".agents/skills/pulse-setup/SKILL.md", home.run("skill").stdout)
    user.run("codex", "exec", "--skip-git-repo-check", "Use $pulse-setup.")
    assert "# Setting up Pulse" in model.heard()


def test_a_refused_key_is_a_failed_try(home, user, server):
    user.init("codex")
    server.page("/v1/responses", json.dumps({"error": {"message": "Your credit is used up"}}), 400)
    assert "credit is used up" in home.run("sinks", "test", "codex", status=1).stderr


def test_it_answers_a_queue_through_mcp(home, user, model, settings):
    user.init("claude-code-plugin")  # for its queue
    entry = f"""
        [mcp_servers.pulse]
        command = {json.dumps(sys.executable)}
        args = ["-m", "pulse_actors", "mcp", "-c", "{home.config}"]
        required = true
        default_tools_approval_mode = "approve"
    """
    settings.write_text(settings.read_text() + entry)
    user.start_pulse()
    bill = home.drop("bill.txt")
    script = """
        const {wake} = (await tools.mcp__pulse__wait_for_wake({})).structuredContent;
        text(await tools.mcp__pulse__record_outcome({wake_id: wake.id, acted: true, reply: wake.question}));
    """
    model.steps = [Call("exec", script), "Done."]
    user.run("codex", "exec", "--skip-git-repo-check", "Answer Pulse.")
    assert str(bill) in user.answered(bill)["reply"]
