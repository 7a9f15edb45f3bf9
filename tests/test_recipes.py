"""Each recipe in docs/recipes.md, as it is written there, against a mock on loopback."""

import json
import os
import re
from datetime import UTC, datetime

import httpx
import pytest

from tests.sources.test_webhook_senders import alerts
from tests.support import REPOSITORY, free_port

SECTIONS = (REPOSITORY / "docs/recipes.md").read_text().split("\n## ")[1:]
RECIPES = {section.partition("\n")[0]: section.split("```toml\n")[1].split("```")[0] for section in SECTIONS}
TOKEN = "made-up-token"
DAY = 86400


class Kitchen:
    """Runs one recipe, with its service on loopback and its programs in a folder of the test."""

    def __init__(self, heading, home, server, bench, monkeypatch):
        self.home, self.server, self.port = home, server, free_port()
        recipe = re.sub(r"port = \d+", f"port = {self.port}", RECIPES[heading])
        self.path = "".join(re.findall(r'url = "https://[^/]+([^?"]+)', recipe))
        for name in set(re.findall(r"\$\{(\w+)\}", recipe)) - {"GRAPH_TOKEN"}:
            monkeypatch.setenv(name, TOKEN)
        monkeypatch.setenv("PATH", f"{home.path}{os.pathsep}{os.environ['PATH']}")
        home.configure(re.sub(r"https://[\w.]+", server.url(""), recipe))
        self.running = bench(start=False)

    def start(self):
        self.running.registry.start()
        return self.told(0)

    def serve(self, document):
        def answer(handler):
            is_known = handler.headers["Authorization"] == f"Bearer {TOKEN}"
            handler.answer(json.dumps(document), 200 if is_known else 401)

        self.server.routes[self.path] = answer

    def program(self, name, output):
        (path := self.home.path / name).write_text(f"#!/bin/sh\necho '{output}'\n")
        path.chmod(0o755)

    def post(self, document, headers):
        httpx.post(f"http://127.0.0.1:{self.port}", json=document, headers=headers, trust_env=False).raise_for_status()

    def date(self, days):
        return f"{datetime.fromtimestamp(self.running.clock.now() + days * DAY, UTC):%Y-%m-%dT%H:%M:%SZ}"

    def told(self, duration, skipping=0):
        """The titles that wake the agent in that time. Skipping days spares the test thousands of polls."""
        if skipping:
            self.running.clock.suspend(skipping)
        wakes = self.running.after(duration)
        health = self.running.registry.status()["health"]
        assert [part for part in health if part["kind"] == "source" and part["state"] != "ok"] == []
        return [change.title for wake in wakes if wake.kind != "roundup" for change in wake.changes]


def github_notifications(kitchen):
    def thread(reason, updated):
        subject = {"title": "Fix the login", "url": "https://example.org/pulls/7"}
        return {
            "id": "1",
            "reason": reason,
            "updated_at": updated,
            "subject": subject,
            "repository": {"full_name": "o/r"},
        }

    kitchen.serve([thread("subscribed", kitchen.date(-1))])
    assert kitchen.start() == []
    kitchen.serve([thread("mention", kitchen.date(0))])
    assert kitchen.told("2m") == ["Fix the login"]
    kitchen.serve([])
    assert kitchen.told("2m") == []


def failed_ci_runs(kitchen):
    def runs(*conclusions):
        shared = {"name": "CI", "head_branch": "main", "run_attempt": 1}
        listed = [
            shared | {"id": n, "display_title": f"Run {n}", "html_url": f"https://example.org/{n}", "conclusion": each}
            for n, each in enumerate(conclusions)
        ]
        kitchen.serve({"total_count": len(listed), "workflow_runs": listed[::-1]})

    runs("failure", None)
    assert kitchen.start() == []
    runs("failure", None, None)
    assert kitchen.told("6m") == []
    runs("failure", "success", "failure")
    assert kitchen.told("6m") == ["Run 2"]


def stale_pull_requests(kitchen):
    def pulls(**updated):
        listed = [
            {
                "id": name,
                "title": name,
                "url": f"https://example.org/{name}",
                "updatedAt": at,
                "isDraft": name == "draft",
            }
            for name, at in updated.items()
        ]
        kitchen.program("gh", json.dumps(listed))

    old = kitchen.date(-2)
    pulls(forgotten=old, merged=old, reviewed=old, draft=old)
    assert kitchen.start() == []
    pulls(forgotten=old, reviewed=kitchen.date(0), draft=old)
    assert kitchen.told("16m") == []
    assert kitchen.told("16m", skipping="1d") == ["forgotten"]
    assert kitchen.told("16m", skipping="2d") == ["reviewed"]


def slack_messages(kitchen):
    def history(*said):
        messages = [
            {"type": "message", "user": user, "text": text, "ts": f"1.{n}"} for n, (user, text) in enumerate(said)
        ]
        kitchen.serve({"ok": True, "messages": messages[::-1], "response_metadata": {"next_cursor": ""}})

    history(("U1", "<@U0AGENT> hello"))
    assert kitchen.start() == []
    history(("U1", "<@U0AGENT> hello"), ("U0AGENT", "I am <@U0AGENT>"), ("U1", "<@U0AGENT> deploy"))
    assert kitchen.told("2m") == ["<@U0AGENT> deploy"]


def telegram_messages(kitchen):
    kitchen.start()
    for chat, name in [(5, "A stranger"), (123456789, "Ann")]:
        message = {"from": {"id": chat, "first_name": name}, "chat": {"id": chat, "type": "private"}, "text": "Hello"}
        kitchen.post({"update_id": chat, "message": message}, {"X-Telegram-Bot-Api-Secret-Token": TOKEN})
    assert kitchen.told("1m") == ["Ann: Hello"]


def microsoft_365_mail(kitchen):
    def unread(*subjects):
        shared = {
            "bodyPreview": "Please",
            "importance": "normal",
            "from": {"emailAddress": {"address": "a@example.org"}},
        }
        kitchen.serve({"value": [shared | {"id": subject, "subject": subject} for subject in subjects]})

    kitchen.program("m365", TOKEN)
    unread("Old")
    assert kitchen.start() == []
    kitchen.running.registry.pause()
    unread("Sign the lease", "Read meanwhile", "Old")
    kitchen.told("6m")
    unread("Sign the lease", "Old")
    kitchen.told("6m")
    kitchen.running.registry.resume()
    assert kitchen.told("1m") == ["Sign the lease"]


def tasks_that_fall_due(kitchen):
    def tasks(**due):
        listed = [
            {"id": name, "content": name, "due": at and {"date": at, "timezone": None}} for name, at in due.items()
        ]
        kitchen.serve({"results": listed, "next_cursor": None})

    soon = kitchen.date(3)[:10]
    tasks(taxes=soon, done=soon, put_off=soon, undated=None)
    assert kitchen.start() == []
    tasks(taxes=soon, put_off=kitchen.date(9)[:10], undated=None)
    assert kitchen.told("16m") == []
    assert kitchen.told("16m", skipping="2d") == ["taxes"]
    assert kitchen.told("16m", skipping="6d") == ["put_off"]


def alertmanager(kitchen):
    def send(*states):
        group = alerts(*states)
        for alert in group["alerts"][1:]:
            alert["labels"]["severity"] = "warning"
        kitchen.post(group, {"Authorization": f"Bearer {TOKEN}"})

    kitchen.start()
    send(("db", "firing"), ("web", "firing"), ("blip", "firing"))
    assert kitchen.told("5m") == ["DiskFull firing: db: The disk is full"]
    send(("db", "firing"), ("web", "firing"), ("blip", "resolved"))
    assert kitchen.told("4m") == []
    assert kitchen.told("2m") == ["DiskFull firing: web: The disk is full"]


@pytest.mark.parametrize("heading", RECIPES)
def test_the_recipe_does_what_its_page_says(heading, home, server, bench, monkeypatch):
    story = globals()[heading.lower().replace(" ", "_")]
    story(Kitchen(heading, home, server, bench, monkeypatch))
