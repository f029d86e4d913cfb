"""The demo's live view: the mechanism in Braille dots, beside the three banks."""

import math
from itertools import pairwise

import numpy as np
from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from mosaic_mr_ros.core.plotting import wrapped
from mosaic_mr_ros.monitor.camera import Picture
from mosaic_mr_ros.monitor.history import LOADS, History

BANKS = {"reward_bank": "reward", "forward": "forward", "control": "RL"}

_COLUMNS, _ROWS = 30, 15  # characters of 2 by 4 dots
_ROD = 24.0  # dots, which leaves room for the bob and the goal's line in a radius of 30
_FRAME = 28.0  # dots from the middle to the edge of a mechanism's picture
_DOTS = ((0x01, 0x08), (0x02, 0x10), (0x04, 0x20), (0x40, 0x80))  # Unicode's bit for each dot
_BLOCKS = " ▁▂▃▄▅▆▇█"
_PAST = np.linspace(-20, 0, 30)  # s, a character each: what fits beside the pendulum
_MOST_MODULES = 4  # shown of each bank, so that the view fits 80 by 24
_COLOURS = ("blue", "dark_orange", "green", "magenta", "cyan", "red", "yellow", "purple")


def view(history: History, now: float, title: str) -> RenderableType:
    angles = (history.series[name].latest(now) for name in ("angle", "goal", "rest"))
    body = Table.grid(padding=(0, 1))
    drawn = mechanism(history.picture(now)) if history.joints else pendulum(*angles)
    body.add_row(drawn, _banks(history, now))
    notes = [
        Text(f"{node}: {status.message}", "yellow", no_wrap=True, overflow="ellipsis")
        for node, status in history.statuses(now).items()
        if status.level
    ]
    parts = Group(body, Text(_readings(history, now)), *notes[:3])
    return Panel(parts, title=Text(title), subtitle="Ctrl-C ends it", width=80)


def line(history: History, now: float, elapsed: float) -> str:
    """The view for a log file."""
    leaders = []
    for name, label in BANKS.items():
        series = history.series[name]
        if modules := series.used(now):
            leaders.append(f"{label} {modules[series.sample(np.array([now]), modules).argmax()]}")
    return f"{elapsed:3.0f} s  {_readings(history, now)}  leading: {', '.join(leaders) or 'none'}"


def _readings(history: History, now: float) -> str:
    if history.joints:
        positions = zip(history.joints, history.series["angle"].row(now), strict=False)
        parts = [(f"{j.name} {j.shown(at):+4.0f}{j.unit}", at) for j, at in positions]
        for name, (label, unit) in {**LOADS, "reward": ("reward", "")}.items():
            amount = history.series[name].latest(now)
            parts.append((f"{label} {round(amount, 3):g} {unit}".strip(), amount))
        return "  ".join(text for text, number in parts if math.isfinite(number))
    value = {name: series.latest(now) for name, series in history.series.items()}
    labels = {
        "goal": f"goal {np.degrees(value['goal']):+3.0f}°",
        "rest": f"best rest {np.degrees(value['rest']):+3.0f}°",
        "angle": f"angle {np.degrees(wrapped(value['angle'])):+4.0f}°",
        "wind": f"wind {value['wind']:.3g} N",
        "torque": f"torque {value['torque']:+5.1f} Nm",
        "partner": f"partner {value['true_partner']:+.1f}, seen {value['partner']:+.1f}",
    }
    return "  ".join(label for name, label in labels.items() if math.isfinite(value[name]))


def pendulum(angle: float, goal: float, rest: float = math.nan) -> Text:
    """Positive angles lean to the right, and NaN is left out.

    The goal is dotted, and a mark at the rim is the best resting angle.
    """
    canvas = _Canvas()

    def draw(direction: float, radii: np.ndarray, style: str, size: int = 0) -> None:
        if math.isfinite(direction):
            canvas.dots(np.outer(radii, (math.sin(direction), math.cos(direction))), style, size)

    draw(goal, np.arange(4, _ROD + 6, 3), "green")
    draw(rest, np.array([_ROD + 4.5]), "magenta", size=1)
    draw(angle, np.arange(0, _ROD, 0.5), "bold")
    draw(angle, np.array([_ROD]), "bold", size=3)
    return canvas.text()


def mechanism(picture: Picture | None) -> Text:
    """The goal is dotted, and so are the tracks."""
    canvas = _Canvas()

    def draw(points: np.ndarray, style: str, gap: float) -> None:
        for start, end in pairwise(_FRAME * points):
            canvas.dots(np.linspace(start, end, 2 + int(math.dist(start, end) / gap)), style)

    if picture:
        for track in picture.tracks:
            draw(track, "dim", 2)
        draw(picture.goal, "green", 3)
        canvas.dots(_FRAME * picture.tip_goal, "green", size=2)
        draw(picture.points, "bold", 0.5)
        canvas.dots(_FRAME * picture.points, "bold", size=2)
    return canvas.text()


class _Canvas:
    """Each character has one style: the last that was drawn in it."""

    def __init__(self) -> None:
        self._cells: dict[tuple[int, int], tuple[int, str]] = {}

    def dots(self, places: np.ndarray, style: str, size: int = 0) -> None:
        """A spot at each (right, up), in dots from the middle."""
        spot = [(i, j) for i in range(-size, size + 1) for j in range(-size, size + 1)]
        for right, up in places.tolist():
            for i, j in (offset for offset in spot if math.hypot(*offset) <= size + 0.3):
                column, x = divmod(round(_COLUMNS + right) + i, 2)
                row, y = divmod(round(2 * _ROWS - up) + j, 4)
                dots, before = self._cells.get((row, column), (0, style))
                self._cells[row, column] = ((dots if before == style else 0) | _DOTS[y][x], style)

    def text(self) -> Text:
        picture = Text(no_wrap=True)
        for row in range(_ROWS):
            for column in range(_COLUMNS):
                dots, style = self._cells.get((row, column), (0, ""))
                picture.append(chr(0x2800 + dots) if dots else " ", style)
            picture.append("\n" if row < _ROWS - 1 else "")
        return picture


def _banks(history: History, now: float) -> Text:
    text = Text(no_wrap=True)
    for name, label in BANKS.items():
        series = history.series[name]
        modules = series.used(now)
        text.append(f"{label} modules: {len(modules)}".ljust(24), "bold")
        text.append("last 20 s".rjust(9) + "  now\n" if name == "reward_bank" else "\n", "dim")
        shares = np.nan_to_num(series.sample(now + _PAST, modules)).clip(0, 1).T
        busiest = np.argsort(-shares.sum(axis=1), kind="stable")[:_MOST_MODULES]
        for index in sorted(busiest):
            bars = "".join(_BLOCKS[round(share * (len(_BLOCKS) - 1))] for share in shares[index])
            row = f"{modules[index]:2d} {bars} {shares[index, -1]:4.0%}\n"
            text.append(row, _COLOURS[modules[index] % len(_COLOURS)])
    text.rstrip()
    return text
