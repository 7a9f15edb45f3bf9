"""Templates, and the filters that put values into words."""

import hashlib
import math
import re
from datetime import datetime, tzinfo
from typing import Any

import jinja2
from markupsafe import Markup
from starlette.responses import HTMLResponse

from pulse_actors.options import seconds
from pulse_actors.store.database import pack
from pulse_actors.text import count, printable, printable_lines, span
from pulse_actors.web import excerpts
from pulse_actors.web.changes import FATE_NAMES
from pulse_actors.web.locations import link

WHOLE = 10**6
_UNITS = (("h", 3600), ("min", 60))
_OWN_NAMES = re.compile("`(pulse-actors [a-z ]+|about|discard)`")


def page(template: str, status: int = 200, **values: object) -> HTMLResponse:
    return HTMLResponse(_templates.get_template(f"{template}.html").render(values), status)


def problem_page(status: int, title: str, message: str) -> HTMLResponse:
    return page("problem", status, title=title, message=message)


def _as_text(value: object) -> object:
    """Every value passes through here before it is escaped as HTML, so none can reorder or hide its neighbours."""
    return value if isinstance(value, Markup) else printable_lines(str(value), WHOLE)


def _local(moment: str | float, zone: tzinfo) -> datetime:
    return datetime.fromtimestamp(
        datetime.fromisoformat(moment).timestamp() if isinstance(moment, str) else moment, zone
    )


@jinja2.pass_context
def _when(context: jinja2.runtime.Context, moment: str | float) -> str:
    """`today 14:05`, `Mon 5 Jan, 09:30`. What isn't a time, in a pulse.json edited by hand, is shown as it is."""
    try:
        local = _local(moment, context["zone"])
    except (TypeError, ValueError, OverflowError, OSError):
        return str(moment)
    today = _local(context["now"], context["zone"]).date()
    year = "" if local.year == today.year else f" {local.year}"
    near = {-1: "yesterday", 0: "today", 1: "tomorrow"}.get((local.date() - today).days)
    return f"{near or f'{local:%a} {local.day} {local:%b}{year},'} {local:%H:%M}"


@jinja2.pass_context
def _until(context: jinja2.runtime.Context, moment: float) -> str:
    return "until further notice" if moment == math.inf else f"until {_when(context, moment)}"


def _short_name(change: dict[str, Any]) -> str:
    """What a change goes by in one line: its title, or else the beginning of its text, or the end of its path."""
    location = change["location"]
    is_path = location.startswith("/") and "#" not in location
    text = " ".join((change["text"] or "")[:200].split())
    return printable(change["title"] or (location.rpartition("/")[2] if is_path else text) or location, 200)


def _dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.01 or not amount else f"${amount:.4f}"


def _period(interval: object) -> str:
    """Exactly, in the largest unit that divides it."""
    length = seconds(interval)
    unit, size = next((each for each in _UNITS if length % each[1] == 0), ("s", 1))
    return f"{length / size:g} {unit}"


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("pulse_actors.web"),
    autoescape=True,
    finalize=_as_text,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals.update(link=link, zip=zip, fate_names=FATE_NAMES, infinity=math.inf)
_templates.filters.update(
    counted=count,
    name=_short_name,
    dollars=_dollars,
    excerpt=excerpts.excerpt,
    key=lambda text: hashlib.sha256(pack(text)).hexdigest()[:16],
    line=printable,
    marked=excerpts.marked,
    number="{:,}".format,
    percent="{:.0%}".format,
    period=_period,
    sentence=lambda text: text[:1].upper() + text[1:],
    span=span,
    split_at_names=_OWN_NAMES.split,
    telling_words=excerpts.telling_words,
    until=_until,
    when=_when,
)
for _name in _templates.list_templates():
    _templates.get_template(_name)
