import pytest

from tests.hosts.real.model import Call, wake_id
from tests.support import until

RECORD_OUTCOME = "mcp__pulse__record_outcome"
TOOLS = {"read_file", "write_file", "patch", "search_files", RECORD_OUTCOME}

pytestmark = pytest.mark.timeout(600)


def set_up(user, model, recipe):
    user.init(recipe)
    provider = f"model: {{provider: custom, default: scripted, base_url: '{model.url}/v1', context_length: 200000}}\n"
    user.save(".hermes/config.yaml", provider + (user.home.path / "hermes.yaml").read_text())
    user.follow_steps()


def record(**outcome):
    return lambda request: Call(RECORD_OUTCOME, {"wake_id": wake_id(request), **outcome})


def pay_the_bill(inbox):
    return [
        Call("read_file", {"path": str(inbox / "bill.txt")}),
        Call("write_file", {"path": str(inbox / "note.txt"), "content": "Pay it."}),
        record(acted=True, wrote=[str(inbox / "note.txt")], reply="Pay it by Friday."),
        "Pay it by Friday.",
    ]


def name_two_lines():
    return [record(mattered=[2, 100], reply="Two matter."), "Two matter."]


def test_from_a_file_to_its_outcome(home, user, model):
    set_up(user, model, "hermes")
    user.edit("pulse.toml", "A new file appeared", "/help appeared")  # as if it began with a stranger's title
    user.start_gateway("hermes", "gateway", "run", port=8644)
    user.start_pulse(env=user.secrets())
    model.steps = pay_the_bill(home.inbox)
    bill = user.answered(home.drop("bill.txt", "40 euros are due"))
    assert (bill["acted"], bill["reply"]) == (True, "Pay it by Friday.")
    assert model.tools() == TOOLS
    assert "40 euros are due" in model.heard()
    assert (home.inbox / "note.txt").read_text() == "Pay it."
    until(lambda: not model.steps)

    user.save("private.txt", "the private words")
    model.steps = [record(acted=False, reply="Only a menu."), "Nothing to do."]
    assert user.answered(home.drop("menu @file:private.txt .txt"))["acted"] is False
    assert "the private words" not in model.heard()
    assert user.woken() == ["bill.txt", "menu @file:private.txt .txt"]
    until(lambda: not model.steps)
    user.take_a_roundup(model, name_two_lines())


def test_a_cron_job_calls_the_model_only_when_a_wake_waits(home, user, model):
    set_up(user, model, "hermes-cron")
    user.start_pulse()
    assert "succeeded" in user.run("hermes", "cron", "run", "pulse")
    assert model.requests == []

    model.steps = pay_the_bill(home.inbox)
    bill = home.drop("bill.txt", "40 euros are due")
    until(lambda: user.client.status()["sinks"][0]["waiting"])
    user.run("hermes", "cron", "run", "pulse")
    assert user.answered(bill)["acted"] is True
    assert model.tools() == TOOLS

    until(lambda: user.client.why(home.inbox / "note.txt")["verdicts"])
    user.run("hermes", "cron", "run", "pulse")
    assert len(model.requests) == 4

    def run_the_job():
        until(lambda: user.client.status()["sinks"][0]["waiting"])
        user.run("hermes", "cron", "run", "pulse")

    user.take_a_roundup(model, name_two_lines(), run_the_job)
