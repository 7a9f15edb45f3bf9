import json
from pathlib import Path

import pytest

from tests.hosts.real.model import Call, wake_id

RECORD_OUTCOME = "pulse__record_outcome"

pytestmark = pytest.mark.timeout(600)


class Telegram:
    """As much of the Bot API as OpenClaw needs to send a message."""

    TOKEN, OWNER = "1:made-up", "4242"

    def __init__(self, server):
        self._server = server
        results = {
            "getMe": {"id": 1, "is_bot": True, "first_name": "Bot", "username": "made_up_bot"},
            "sendMessage": {"message_id": 1, "date": 0, "chat": {"id": int(self.OWNER), "type": "private"}},
            **dict.fromkeys(["deleteWebhook", "setMyCommands", "deleteMyCommands", "sendChatAction"], True),
        }
        for method, result in results.items():
            server.page(f"/bot{self.TOKEN}/{method}", json.dumps({"ok": True, "result": result}))
        server.routes[f"/bot{self.TOKEN}/getUpdates"] = lambda handler: handler.hang()

    def told_the_owner(self):
        messages = (json.loads(seen.body) for seen in self._server.seen if seen.path.endswith("/sendMessage"))
        return [message["text"] for message in messages if message["chat_id"] == self.OWNER]


def record(**outcome):
    return lambda request: Call("tool_call", {"id": RECORD_OUTCOME, "args": {"wake_id": wake_id(request), **outcome}})


def test_from_a_file_to_its_outcome(home, user, model, server):
    telegram = Telegram(server)
    provider = {
        "baseUrl": model.url,
        "apiKey": "made-up",
        "api": "anthropic-messages",
        "models": [{"id": "scripted", "name": "Scripted", "contextWindow": 200_000}],
    }
    settings = {
        "gateway": {"mode": "local", "bind": "loopback", "auth": {"mode": "token", "token": "made-up-for-this-test"}},
        "models": {"providers": {"scripted": provider}},
        "agents": {"defaults": {"model": {"primary": "scripted/scripted"}}},
        "logging": {"file": str(Path.home() / "openclaw.log")},
        "channels": {"telegram": {"botToken": telegram.TOKEN, "apiRoot": server.url("")}},
        "commands": {"ownerAllowFrom": [f"telegram:{telegram.OWNER}"]},
    }
    user.save(".openclaw/openclaw.json", json.dumps(settings))
    user.init("openclaw")
    user.edit("openclaw.json5", '["read", ', '["read", "write", ')
    user.follow_steps()
    user.start_gateway("openclaw", "gateway", "run", port=18789)
    user.start_pulse(env=user.secrets())

    note = home.inbox / "note.txt"
    model.steps = [
        Call("read", {"path": str(home.inbox / "bill.txt")}),
        Call("write", {"path": str(note), "content": "Paid."}),
        record(acted=True, wrote=[str(note)], reply="It was paid already."),
        "NO_REPLY",
        "NO_REPLY",
        "Your train leaves at nine.",
    ]
    bill = home.drop("bill.txt", "40 euros are due")
    user.answered(bill)
    assert model.tools() == {"read", "write", "apply_patch", "tool_search", "tool_describe", "tool_call"}
    assert "40 euros are due" in model.heard()
    assert "# Answering Pulse" in model.heard()
    assert not (home.path / "workspace/BOOTSTRAP.md").exists()
    assert note.read_text() == "Paid."

    # Without record_outcome, the label comes from whether the agent stayed silent.
    assert user.answered(home.drop("menu.txt"))["acted"] is False
    assert user.answered(home.drop("ticket.txt"))["acted"] is True
    assert (user.answered(bill)["acted"], user.answered(bill)["reply"]) == (True, "It was paid already.")
    assert user.woken() == ["bill.txt", "menu.txt", "ticket.txt"]
    assert telegram.told_the_owner() == ["Your train leaves at nine."]

    # Its silence must not undo what it has said mattered.
    user.take_a_roundup(model, [record(mattered=[2, 100], reply="Two matter."), "NO_REPLY"])
    assert len(model.requests) == 8  # so no run has set off a heartbeat
