"""What each part is given, and the rows that it returns."""

import os
import platform
import re
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mosaic_mr_ros.studies.markdown import markdown_table

MOSAIC_MR = (sys.executable, "-m", "mosaic_mr_ros")


class Options(NamedTuple):
    seeds: int
    seconds: float  # of each live measurement
    minutes: float  # of the soak
    steps: int  # of the endurance run
    trials: int  # from which each learner of the cart-pole learns
    peers: bool
    mechanism: str = ""  # of the soak, as for sim.launch.py


class Row(NamedTuple):
    """One figure. With a `peer`, `times_less` is a target for peer / ours."""

    measure: str
    unit: str
    ours: float
    peer: float | None = None
    against: str = ""
    at_most: float | None = None
    at_least: float | None = None
    times_less: float | None = None

    @property
    def met(self) -> bool | None:
        """None where there is no target, or no peer to judge it by."""
        if self.times_less is not None:
            return None if self.peer is None else self.ours * self.times_less <= self.peer
        if self.at_least is not None:
            return self.ours >= self.at_least
        return None if self.at_most is None else self.ours <= self.at_most

    def cells(self) -> tuple[str, ...]:
        peer = target = ""
        if self.peer is not None:
            peer = f"{self._amount(self.peer)} ({self.against})"
        if self.times_less is not None:
            target = _ratio(self.times_less, "≥", "≤")
            if self.peer is None:
                peer = "not run"
            elif self.ours > 0 and self.peer > 0:
                peer += f": {_ratio(self.peer / self.ours, 'ours', 'ours')}"
        elif self.at_least is not None:
            target = f"≥ {self._amount(self.at_least)}"
        elif self.at_most is not None:
            target = f"≤ {self._amount(self.at_most)}"
        verdict = {True: "yes", False: "NO", None: ""}[self.met]
        return self.measure, self._amount(self.ours), peer, target, verdict

    def _amount(self, value: float) -> str:
        return f"{_digits(value)} {self.unit}".strip()


def table(rows: list[Row]) -> str:
    header = ("measure", "ours", "against", "target", "met")
    return markdown_table(header, [row.cells() for row in rows])


def _digits(value: float) -> str:
    return np.format_float_positional(value, 3, fractional=False, trim="-")


def _ratio(times_less: float, less: str, more: str) -> str:
    if times_less >= 1:
        return f"{less} {_digits(times_less)} times less"
    return f"{more} {_digits(1 / times_less)} times as much"


def hardware() -> str:
    processor = platform.processor() or platform.machine()
    if (cpuinfo := Path("/proc/cpuinfo")).exists():
        named = re.search(r"^model name\s*: (.+)", cpuinfo.read_text(), re.MULTILINE)
        processor = named[1] if named else processor
    return f"{os.cpu_count()} cores of {processor}, Python {platform.python_version()}"
