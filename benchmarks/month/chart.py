"""Delay against turns, as an SVG."""

import math
from collections.abc import Mapping
from statistics import mean

from benchmarks.month.report import Figures
from benchmarks.month.times import MINUTE

WIDTH, HEIGHT = 720, 400
LEFT, RIGHT, TOP, BOTTOM = 56, 696, 56, 348
TURNS_A_TICK = 500
MINUTE_TICKS = (1, 2, 5, 10, 20, 50, 150)
"""The scale is logarithmic."""
INK, GREY, GRID, BLUE = "#1f2328", "#656d76", "#e6e8eb", "#0b62d6"


def svg(timers: Mapping[int, Figures], others: Mapping[str, Figures]) -> str:
    """`timers` are by their minutes, and make a curve. Each point is labelled with the share that reached the agent."""
    every = [*timers.values(), *others.values()]
    most_turns = TURNS_A_TICK * math.ceil(max(way.turns for way in every) / TURNS_A_TICK)

    def place(turns: float, minutes: float) -> tuple[int, int]:
        x = LEFT + (RIGHT - LEFT) * turns / most_turns
        return round(x), round(BOTTOM - (BOTTOM - TOP) * math.log(minutes, MINUTE_TICKS[-1]))

    parts = [f'<rect width="{WIDTH}" height="{HEIGHT}" rx="6" fill="#fff"/>']
    parts.append(_text(16, 24, "Mean delay of important events, in minutes (logarithmic)", INK, weight=600))
    parts.append(_text(16, 41, "Each label has the share of them that reached the agent in time.", GREY))
    parts.append(_text((LEFT + RIGHT) // 2, HEIGHT - 12, "agent turns a month", INK, "middle", 600))
    for minutes in MINUTE_TICKS:
        y = place(0, minutes)[1]
        parts += [
            f'<path d="M{LEFT} {y}H{RIGHT}" stroke="{GRID}"/>',
            _text(LEFT - 10, y + 4, str(minutes), GREY, "end"),
        ]
    for turns in range(0, most_turns + 1, TURNS_A_TICK):
        parts.append(_text(place(turns, 1)[0], BOTTOM + 20, f"{turns:,}", GREY, "middle"))

    curve = {minutes: place(way.turns, _minutes(way)) for minutes, way in timers.items()}
    corners = " ".join(f"{x},{y}" for x, y in curve.values())
    parts.append(f'<polyline points="{corners}" fill="none" stroke="{GREY}" stroke-width="1.5"/>')
    for minutes, (x, y) in curve.items():
        name = "a timer that skips its turn when nothing is new: " * (minutes == max(curve)) + f"{minutes} min"
        parts += [_dot(x, y, 3.5, GREY), _text(x + 7, y - 7, f"{name}, {timers[minutes].reached:.1%}", GREY)]
    for name, way in others.items():
        x, y = place(way.turns, _minutes(way))
        colour, label = BLUE if name.startswith("Pulse") else INK, f"{name}, {way.reached:.1%}"
        dx, dy, anchor = _LABEL_PLACES.get(name, (9, -6, "start"))
        parts += [_dot(x, y, 5.5, colour), _text(x + dx, y + dy, label, colour, anchor, 600)]
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" width="{WIDTH}" role="img"'
    style = 'font-family="system-ui, Helvetica, Arial, sans-serif" font-size="12">'
    return "\n".join(
        [f"{opening} {style}", "<title>Delay against turns in a simulated month</title>", *parts, "</svg>\n"]
    )


_LABEL_PLACES = {
    "wake for every change": (6, 19, "end"),
    "heartbeat, 30 min": (10, 4, "start"),
    "Pulse": (-9, 4, "end"),
    "Pulse, no outcomes": (40, 24, "end"),
}


def _minutes(way: Figures) -> float:
    return mean(way.delays) / MINUTE


def _dot(x: int, y: int, radius: float, colour: str) -> str:
    return f'<circle cx="{x}" cy="{y}" r="{radius}" fill="{colour}"/>'


def _text(x: int, y: int, words: str, colour: str, anchor: str = "start", weight: int = 400) -> str:
    return f'<text x="{x}" y="{y}" fill="{colour}" text-anchor="{anchor}" font-weight="{weight}">{words}</text>'
