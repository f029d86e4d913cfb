"""What a column's heading says: which quantity, and in which unit."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence

from mosaic_mr_ros.core.errors import InputError

ROLES = ("time", "position", "velocity", "torque")

_WORDS = {
    "time": "time t stamp timestamp datetime elapsed seconds sec",
    "position": "position pos angle theta θ phi q",
    "velocity": "velocity vel speed omega ω qd dq qdot thetadot dtheta",
    "torque": "torque tau τ effort trq u",
}
_WISHED = {"des", "desired", "cmd", "command", "commanded", "target", "ref", "setpoint", "goal"}
_OTHER = {"partner", "external", "error", "limit", "reward"}
_SEEN = {"applied", "meas", "measured", "actual"}

_TIME = {"s sec secs second seconds": 1.0, "ms msec millis milliseconds": 1e-3}
_TIME |= {"us μs usec micros microseconds": 1e-6, "ns nsec nanoseconds": 1e-9}
_ANGLE = {"rad rads radian radians": 1.0, "deg ° degree degrees": math.pi / 180}
_ANGLE |= {"rev turn turns": math.tau}
_SPEED = {
    " ".join(f"{name}{per}" for name in names.split() for per in ("s", "sec", "pers", "s-1")): scale
    for names, scale in _ANGLE.items()
} | {"rpm revmin": math.tau / 60, "dps": math.pi / 180, "rps": math.tau}
_TORQUE = {"nm": 1.0, "mnm nmm": 1e-3, "ncm": 1e-2}
_UNITS = {
    role: {name: scale for names, scale in table.items() for name in names.split()}
    for role, table in zip(ROLES, (_TIME, _ANGLE, _SPEED, _TORQUE), strict=True)
}
_BRACKETED = re.compile(r"[(\[]([^()\[\]]*[^()\[\]\d][^()\[\]]*)[)\]]\s*$")


def find(headings: Sequence[str], chosen: Mapping[str, str]) -> dict[str, list[int]]:
    """The best columns for each quantity; more than one means that the headings do not decide."""
    found = {}
    for role in ROLES:
        if role in chosen:
            name = _plain(chosen[role])
            ranks = [int(_plain(heading) == name) for heading in headings]
        else:
            ranks = [_rank(heading, role) for heading in headings]
        if any(ranks):
            found[role] = [k for k, rank in enumerate(ranks) if rank == max(ranks)]
    return found


def scale(heading: str, role: str) -> float:
    """The factor to SI of the unit in brackets, or at the end of the heading."""
    units = _UNITS[role]
    if bracketed := _BRACKETED.search(heading):
        unit = re.sub(r"[\s/*·.^_]", "", unicodedata.normalize("NFKC", bracketed[1]).lower())
        if unit not in units:
            valid = ", ".join({value: name for name, value in reversed(units.items())}.values())
            raise InputError(f"unknown unit of {role} in {heading!r:.60} (valid: {valid})")
        return units[unit]
    words = _words(heading)
    endings = ("".join(words[-count:]) for count in (3, 2, 1))
    return next((units[ending] for ending in endings if ending in units), 1.0)


def _plain(heading: str) -> str:
    return _BRACKETED.sub("", heading).strip().casefold()


def _words(heading: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", _BRACKETED.sub("", heading))
    return re.findall(r"[^\W\d_]+|°", spaced.lower())


def _rank(heading: str, role: str) -> int:
    """0 if the heading is not of this quantity; higher for what really happened."""
    words = set(_words(heading))
    named = {name for name in ROLES if words & set(_WORDS[name].split())}
    if "velocity" in named or ("position" in named and words & {"dot", "rate"}):
        named = {"velocity"}
    elif len(named) > 1:
        named.discard("time")  # as in "angle(t)" and "torque_t"
    if role not in named or words & _OTHER:
        return 0
    if words & _WISHED:
        return int(role == "torque")
    return 4 if words & _SEEN else 3 if words <= {role, *_UNITS[role]} else 2
