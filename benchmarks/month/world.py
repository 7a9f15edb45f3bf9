"""All that examples/heartbeat watches, as files in a folder and pages of a server on loopback."""

import itertools
import json
import os
import re
import shutil
import tomllib
from datetime import UTC, datetime
from email.message import EmailMessage
from pathlib import Path
from xml.sax.saxutils import escape

from benchmarks.month import mail
from benchmarks.month.mail import Deed
from benchmarks.month.streams import FIRST_PRICE, SOURCES, UP, Change
from benchmarks.month.times import DAY, START
from tests.transport.server import Server

EXAMPLE = Path(__file__).parents[2] / "examples/heartbeat"
ASKED = {"mail": "mail", "meetings": "diary", "errors": "errors", "news": "news", "backups": "backup"}
"""The example's names for the sources that are told when to poll, to save the polls that would find nothing."""
FEED_LENGTH = 30
FLAGS = {"read": "S", "flag": "FS", "answer": "RS"}


class World:
    """`config` is the example's pulse.toml with the addresses swapped, a Maildir for IMAP and UTC as its zone."""

    def __init__(self, folder: Path, web: Server, encoder: str | None) -> None:
        self._folder, self._web, self._serial = folder, web, itertools.count()
        self._stories: list[str] = []
        self._meetings: list[Change] = []
        shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".pulse"))
        for box, part in itertools.product(("", ".Sent", ".Junk"), ("new", "cur", "tmp")):
            (folder / "Maildir" / box / part).mkdir(parents=True)
        (folder / "log/app").mkdir(parents=True)
        for name in ("log/app/web.log", "log/backup.log"):
            (folder / name).touch()
        self._publish_feed()
        self._publish_calendar()
        self.apply(Change("site", 0, UP))
        self.apply(Change("camera", 0, FIRST_PRICE))

        self.config = folder / "pulse.toml"
        self.config.write_text(_adapted(self.config.read_text(), web, encoder))

    def apply(self, change: Change) -> None:
        match change.source:
            case "meetings":
                self._meetings = [*(each for each in self._meetings if each.starts > change.at - DAY), change]
                self._publish_calendar()
            case "errors":
                self._log("log/app/web.log", change)
            case "site":
                self._web.page("/health", "", 200 if change.text == UP else 503)
            case "camera":
                page = f'<h1>Camera</h1><p class="price">{change.text}</p>'
                self._web.page("/camera", page, headers={"Content-Type": "text/html"})
            case "tasks":
                (self._folder / "notes/tasks.md").write_text(change.text)
            case "news":
                title, summary = map(escape, change.text.split(" | "))
                link = f"https://news.example.org/{next(self._serial)}"
                self._stories.append(f"<title>{title}</title><link>{link}</link><description>{summary}</description>")
                self._publish_feed()
            case "backups":
                self._log("log/backup.log", change)

    def do(self, deed: Deed) -> None:
        """Each file of the Maildir gets the simulated time."""
        letter, maildir = deed.letter, self._folder / "Maildir"
        name = f"{START + letter.at:.0f}.{letter.number}"
        inbox_file = maildir / "new" / name
        match deed.action:
            case "arrive":
                self._store(mail.received(letter), inbox_file, deed.at)
            case "filter":
                self._store(mail.received(letter), maildir / ".Junk/new" / name, deed.at)
            case "junk":
                inbox_file.rename(maildir / ".Junk/cur" / f"{name}:2,S")
            case "delete":
                inbox_file.unlink()
            case "read" | "flag" | "answer":
                inbox_file.rename(maildir / "cur" / f"{name}:2,{FLAGS[deed.action]}")
        if deed.action in ("answer", "write first"):
            self._store(mail.sent(deed), maildir / ".Sent/cur" / f"{START + deed.at:.0f}.{letter.number}:2,S", deed.at)

    def _store(self, message: EmailMessage, path: Path, at: float) -> None:
        (draft := self._folder / "Maildir/tmp" / path.name).write_bytes(bytes(message))
        os.utime(draft, (START + at, START + at))
        draft.rename(path)

    def _log(self, name: str, change: Change) -> None:
        """The file gets the simulated time. With the real one, Pulse would wait a real second for a stack trace."""
        at = START + change.at
        with (self._folder / name).open("a") as file:
            file.write(f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M:%S} {change.text}\n")
        os.utime(self._folder / name, (at, at))

    def _publish_feed(self) -> None:
        items = "".join(f"<item>{story}</item>" for story in reversed(self._stories[-FEED_LENGTH:]))
        self._web.page("/feed.xml", f'<rss version="2.0"><channel><title>News</title>{items}</channel></rss>')

    def _publish_calendar(self) -> None:
        lines = ["BEGIN:VCALENDAR", "VERSION:2.0"]
        for meeting in self._meetings:
            start = f"{datetime.fromtimestamp(START + meeting.starts, UTC):%Y%m%dT%H%M%SZ}"
            lines += ["BEGIN:VEVENT", f"UID:{start}", f"DTSTART:{start}", f"SUMMARY:{meeting.text}", "END:VEVENT"]
        self._web.page("/diary.ics", "\r\n".join([*lines, "END:VCALENDAR", ""]))


def _adapted(example: str, web: Server, encoder: str | None) -> str:
    """The example's config for this world, with the modules that the month has events for."""
    text = re.sub(r"https://\w+\.example\.org/", web.url(), example)
    text = text.replace("${CALENDAR_URL}", web.url("/diary.ics")).replace("/var/log/", "log/")
    config = tomllib.loads(text) | {"timezone": "UTC"} | ({"content": {"encoder": encoder}} if encoder else {})
    del config["sinks"]
    config["modules"] = [module for module in config["modules"] if module["module_id"] in SOURCES]
    used = {name for module in config["modules"] for name in module.get("sources", ())}
    sources = config["sources"] | {"mail": {"type": "maildir", "path": "Maildir", "me": mail.ME}}
    config["sources"] = {name: sources[name] for name in sources if name in used}
    for name in ASKED.values():
        config["sources"][name]["interval"] = "1d"
    return "".join(f"{key} = {_toml(value)}\n" for key, value in config.items())


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {_toml(item)}" for key, item in value.items()) + "}"
    return "[" + ", ".join(map(_toml, value)) + "]" if isinstance(value, list) else json.dumps(value)
