"""The files that `init` writes.

Each folder under `hosts/` is a link to one in the repository's `examples/hosts`, and a real folder in a built
package. Its files stand for what only the user's machine knows with the placeholders in `_values`.
"""

import json
import os
import re
import secrets
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

from pulse_actors.cli.openclaw import Chat
from pulse_actors.errors import InputError
from pulse_actors.plan.schema import json_schema

_HERE = Path(__file__).parent
_COMPANIONS = {
    "claude-code": (),
    "codex": ("outcome.schema.json",),
    "openclaw": ("openclaw.json5", "secrets.env", "workspace/AGENTS.md"),
    "hermes": ("hermes.yaml", "secrets.env"),
    "claude-code-plugin": (
        "plugin/.claude-plugin/marketplace.json",
        "plugin/.claude-plugin/plugin.json",
        "plugin/bin/pulse-actors",
        "plugin/monitors/monitors.json",
        "plugin/monitors/follow.sh",
        "plugin/skills/pulse-setup/SKILL.md",
    ),
    "hermes-cron": ("hermes.yaml", "pulse-next.sh"),
}
"""The files that each recipe has beside its pulse.toml."""
HOSTS = tuple(_COMPANIONS)

_SCHEMA = "pulse.schema.json"
_SECRET = "A LONG RANDOM SECRET"
_NO_CHAT = '# channel = "telegram"\n# to = "YOUR CHAT ID"'


def write(host: str | None, config: Path, chat: Chat | None = None) -> list[Path]:
    """Write a host's recipe, or the starter, and return its files. If one of them exists, nothing is written."""
    folder, values = config.parent, _values(config)
    recipe = _HERE / "hosts" / host / "pulse.toml" if host else _HERE / "starter.toml"
    sources = {config: recipe} | {folder / name: recipe.parent / name for name in _COMPANIONS.get(host or "", ())}
    for path in filter(os.path.lexists, sources):
        raise InputError(f"{path} exists, and was left as it is")
    (folder / "inbox").mkdir(parents=True, exist_ok=True)
    (folder / _SCHEMA).write_text(json.dumps(json_schema(), indent=2) + "\n", encoding="utf-8")
    for path, source in sources.items():
        template = source.read_text(encoding="utf-8")
        if chat:
            template = template.replace(_NO_CHAT, f"channel = {json.dumps(chat.channel)}\nto = {json.dumps(chat.to)}")
        is_script = template.startswith("#!")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600 if _SECRET in template else 0o777 if is_script else 0o666, exist_ok=False)
        link = f"#:schema ./{_SCHEMA}\n" if path == config else ""
        path.write_bytes(os.fsencode(link + _filled(template, values, for_shell=is_script)))
    return [*sources, folder / _SCHEMA]


def steps(host: str, config: Path) -> str:
    """What the user has yet to do."""
    template = (_HERE / "hosts" / host / "README.txt").read_text(encoding="utf-8")
    return _filled(template, _values(config), for_shell=True).rstrip()


def skill() -> str:
    return (_HERE / "hosts/claude-code-plugin/plugin/skills/pulse-setup/SKILL.md").read_text(encoding="utf-8")


def _values(config: Path) -> dict[str, str]:
    return {
        "/path/to/python": sys.executable,
        "/path/to/pulse.toml": os.path.abspath(config),
        "/path/to/folder": os.path.abspath(config.parent),
        _SECRET: secrets.token_urlsafe(32),
    }


def _filled(template: str, values: Mapping[str, str], *, for_shell: bool) -> str:
    """A placeholder is a bare word in a shell command, and stands inside double quotes in JSON and YAML."""

    def quoted(found: re.Match[str]) -> str:
        value = values[found[0]]
        return shlex.quote(value) if for_shell else json.dumps(value, ensure_ascii=False)[1:-1]

    return re.sub("|".join(map(re.escape, values)), quoted, template)
