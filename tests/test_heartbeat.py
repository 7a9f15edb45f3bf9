"""examples/heartbeat, against a real mail server, web server, logs and files."""

import json
import shutil
from datetime import UTC, datetime

import pytest

from pulse_actors.messages.prompt import as_prompt
from tests.sources import dovecot
from tests.support import REPOSITORY
from tests.transport.server import serving

pytestmark = pytest.mark.skipif(not dovecot.PROGRAM, reason="needs Dovecot")

BULK = {"List_Unsubscribe": "<https://shop.example.org/leave>", "Precedence": "bulk"}


class World:
    """All that the example watches."""

    def __init__(self, home, mail, web):
        self.home, self.mailbox, self.web = home, mail.maildir(), web
        self.stories, self.meetings = ["The council meets on Tuesday"], {"Dentist": "20260301T090000Z"}
        self.price(349)
        self.publish()
        web.page("/health", "ok")
        web.page("/pulls.json", "[]")
        web.page("/deadlines.json", "[]")
        self.append("app/web.log", "INFO started")
        self.append("backup.log", "Backup finished: 1,204 files")
        shutil.copytree(REPOSITORY / "examples/heartbeat", home.path, dirs_exist_ok=True)
        config = home.config.read_text().replace("/var/log", str(home.path / "log"))
        config = config.replace('"imap.example.org"', f'"127.0.0.1", port = {mail.port}, tls = "none"')
        config = config.replace("me@example.org", dovecot.USER)
        for host in ("news", "www", "shop", "code", "plan"):
            config = config.replace(f"https://{host}.example.org/", web.url())
        home.config.write_text(config)

    def append(self, log, line):
        (path := self.home.path / "log" / log).parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            file.write(line + "\n")

    def price(self, dollars):
        self.web.page(
            "/camera", f'<h1>Camera</h1><p class="price">${dollars}</p>', headers={"Content-Type": "text/html"}
        )

    def publish(self):
        items = (f"<item><guid>{n}</guid><title>{title}</title></item>" for n, title in enumerate(self.stories))
        self.web.page("/feed.xml", f'<rss version="2.0"><channel><title>News</title>{"".join(items)}</channel></rss>')
        events = (
            f"BEGIN:VEVENT\r\nUID:{title}\r\nDTSTART:{start}\r\nSUMMARY:{title}\r\nEND:VEVENT\r\n"
            for title, start in self.meetings.items()
        )
        self.web.page("/diary.ics", f"BEGIN:VCALENDAR\r\nVERSION:2.0\r\n{''.join(events)}END:VCALENDAR\r\n")


def test_a_quiet_day_has_one_roundup_and_each_event_wakes_once_saying_what_happened(home, bench, monkeypatch):
    def hours_pass(hours):
        """Skipping most of each hour spares the test thousands of looks that would find nothing."""
        started.clock.suspend(hours * 3600 - 30)
        return started.after(30)

    def told(wakes, module_id):
        (wake,) = wakes
        assert module_id in (wake.module_id or wake.pulse_id)
        return as_prompt(wake)

    with dovecot.Dovecot() as mail, serving() as web:
        monkeypatch.setenv("MAIL_PASSWORD", dovecot.PASSWORD)
        monkeypatch.setenv("CALENDAR_URL", web.url("/diary.ics"))
        world, tasks = World(home, mail, web), home.path / "notes/tasks.md"
        started = bench()
        assert started.settle() == []

        world.mailbox.deliver(dovecot.message("Our spring catalogue", "Twelve new shades.", **BULK))
        world.stories.append("United win the cup final")
        world.publish()
        world.price(329)
        tasks.write_text(tasks.read_text() + "- [x] Water the plants\n")
        quiet_day = []
        for hour in range(24):
            world.append("app/web.log", f"INFO served {hour} requests")
            if hour == 15:
                world.append("backup.log", "Backup finished: 1,210 files")
            quiet_day += hours_pass(1)
        (roundup,) = quiet_day
        assert roundup.kind == "roundup"
        assert {change.title for change in roundup.changes} == {"Our spring catalogue", "United win the cup final"}
        assert started.registry.status()["funnel"]["seen"] == 5

        world.mailbox.deliver(dovecot.message("URGENT: the lease", "Please sign by noon."))
        assert "Please sign by noon." in told(wakes := started.after(5), "mail")
        assert wakes[0].urgent

        world.meetings["Budget review"] = f"{datetime.fromtimestamp(started.clock.now() + 600, UTC):%Y%m%dT%H%M%SZ}"
        world.publish()
        assert "Budget review" in told(started.after(5), "meetings")

        for request in range(3):
            world.append("app/web.log", f"ERROR request {request}: the database refused the connection")
        assert "the database refused the connection" in told(started.after(30), "errors")

        world.price(289)
        assert "289" in told(hours_pass(1), "camera")

        tasks.write_text(tasks.read_text() + "- [ ] Renew the passport\n")
        prompt = told(started.after(5), "tasks")
        assert ("Renew the passport" in prompt, "Water the plants" in prompt) == (True, False)

        world.stories.append("Grants for heat pumps are doubled")
        world.publish()
        assert "Grants for heat pumps are doubled" in told(started.after(5), "news")

        web.page("/health", "", 503)
        assert "503" in told(started.after("4m"), "site")

        assert "backup" in told(hours_pass(18) + started.after("6m"), "backups")
        assert hours_pass(1) == []
        started.registry.stop()


def test_what_is_unanswered_stale_or_due_wakes_when_its_time_has_come(home, bench, monkeypatch):
    def asked(days):
        started.clock.suspend(days * 86400)
        changes = ((wake.module_id, change) for wake in started.after("2m") for change in wake.changes)
        return [(module_id, change.title) for module_id, change in changes if "follow_up" in change.features]

    with dovecot.Dovecot() as mail, serving() as web:
        monkeypatch.setenv("MAIL_PASSWORD", dovecot.PASSWORD)
        monkeypatch.setenv("CALENDAR_URL", web.url("/diary.ics"))
        world, started = World(home, mail, web), bench(start=False)
        now = started.clock.now()
        web.page("/pulls.json", json.dumps([{"id": 1, "title": "Speedup", "updated_at": now}]))
        web.page("/deadlines.json", json.dumps([{"id": 1, "title": "Taxes", "due": now + 5 * 86400}]))
        world.mailbox.folder("Sent").deliver(dovecot.message("Hello", sender=dovecot.USER, To="ann@example.com"))
        started.registry.start()
        started.settle()
        world.mailbox.deliver(dovecot.message("Lunch", "Are you free on Friday?"))
        assert asked(0) == asked(1) == []
        assert asked(1) == [("unanswered", "Lunch")]
        assert asked(1) == [("stale", "Speedup")]
        assert asked(1) == [("due", "Taxes")]
        started.registry.stop()
