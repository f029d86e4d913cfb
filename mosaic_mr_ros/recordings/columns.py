"""What a column's heading says: which quantity, and in which unit."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.recordings import units

ROLES = tuple(units.SI)

_WORDS = {
    "time": "time t stamp timestamp datetime elapsed seconds sec",
    "position": "position pos angle theta θ phi q",
    "velocity": "velocity vel speed omega ω qd dq qdot thetadot dtheta",
    "torque": "torque tau τ effort trq u",
}
_WISHED = {"des", "desired", "cmd", "command", "commanded", "target", "ref", "setpoint", "goal"}
_OTHER = {"partner", "external", "error", "limit", "reward"}
_SEEN = {"applied", "meas", "measured", "actual"}
# The series of a PlotJuggler export that a bag's reader would take, the last for choice.
_SERIES = {
    "time": ["^__time$"],
    "position": [r"joint_states/(.+/)?position\W*\d*]?$"],
    "velocity": [r"joint_states/(.+/)?velocity\W*\d*]?$"],
    "torque": [
        r"joint_states/(.+/)?effort\W*\d*]?$",
        r"effort_controller/commands?/data\W*\d*]?$",
    ],
}
# Words for a scale that only the drive's manual knows. `Grad` is a degree in German.
_UNSCALED = re.compile(
    r"%|‰|pct|perc(ent.*)?|permill?e?|counts?|cnts?|cts|ticks?|steps?|pulses?|incs?|increments?"
    r"|raw|adc|dac|lsb|bits?|pwm|duty|pu|norm(ali[sz]ed)?|scaled|rated|iq|voltage|erpm|kmh|kph|mph"
    r"|nano|micro|milli|centi|deci|kilo|grad|gon"
)
_MULTIPLE = re.compile(r"(?<![a-wyz\d])10+(?!\d)|\d[.,e]-?\d|[x×*]\s*\d\d")
_BRACKETED = re.compile(r"[(\[{]([^()\[\]{}]*[^()\[\]{}\d\s;][^()\[\]{}]*)[)\]}]")
_INDEX = re.compile(r"\[[\d\s;]+]")
_AMOUNT = re.compile(r"\s*(\d*\.?\d+(?:e-?\d{1,2})?(?=\s*[^\W\d]|\s*°))?(.*)", re.DOTALL)


@dataclass(frozen=True)
class Selection:
    """The columns of a file's only joint. `chosen` names headings where guessing fails."""

    chosen: Mapping[str, str]

    @property
    def needed(self) -> set[str]:
        return {"time", "position", "torque", *self.chosen}

    def find(self, headings: Sequence[str]) -> dict[str, list[int]]:
        return find(headings, self.chosen)

    def scale(self, heading: str, role: str) -> float:
        return scale(heading, role, self.chosen.get(role, ""))

    def unit(self, role: str) -> str:
        return units.si_unit(role)

    def key(self, role: str) -> str:
        """What `--column` calls the quantity."""
        return role


def find(headings: Sequence[str], chosen: Mapping[str, str]) -> dict[str, list[int]]:
    """The best columns for each quantity; more than one means that the headings do not decide."""
    found = {}
    for role in ROLES:
        if name := chosen.get(role):
            ranks = [(_plain(heading) == _plain(name)) + (heading == name) for heading in headings]
        else:
            ranks = [rank(heading, role) for heading in headings]
        if any(ranks):
            found[role] = [k for k, rank in enumerate(ranks) if rank == max(ranks)]
    return found


def scale(heading: str, role: str, chosen: str = "", sliding: bool = False, key: str = "") -> float:
    """The factor to SI of a column. A unit in brackets in the `chosen` name overrides its own."""
    text = unicodedata.normalize("NFKC", heading)
    if given := _stated(chosen)[-1:]:
        factors = {_amount(given[0], role, sliding)}
    else:
        stated = {_amount(unit, role, sliding) for unit in _stated(text)}
        spelt = _spelt(text, role, sliding)
        factors = stated | (spelt - {None} if stated else spelt)
    if len(factors) > 1 or None in factors:
        si = units.si_unit(role, sliding)
        raise InputError(
            f"unknown unit of {role} in {chosen if given else heading!r:.60}. Say what one unit "
            f"of the column is, as in --column '{key or role}=HEADING [0.01 {si}]'"
        )
    return next(filter(None, factors), 1.0)


def is_time_unit(cell: str) -> bool:
    """Whether a cell ends in a unit of time, as in a row of units."""
    return any(units.factor(word, "time") for word in _words(cell.strip("()[]"))[-1:])


def _stated(heading: str) -> list[str]:
    """What stands in brackets, other than an index or a remark such as `(measured)` or `(t)`."""
    remarks = {"t", *_SEEN, *_WISHED}
    return [text for text in _BRACKETED.findall(heading) if text.casefold() not in remarks]


def _amount(text: str, role: str, sliding: bool) -> float | None:
    """A unit, or a multiple of one such as `0.1 Nm`, in SI."""
    number, unit = _AMOUNT.findall(unicodedata.normalize("NFKC", text))[0]
    return float(number or 1) * (units.factor(unit.removeprefix("in "), role, sliding) or 0) or None


def _spelt(heading: str, role: str, sliding: bool) -> set[float | None]:
    """The factors of the units among a heading's words, and None for each that cannot be used."""
    names = set(_WORDS[role].split())
    # In a topic's path, what comes before the quantity names a robot or a joint.
    parts = _INDEX.sub("", _BRACKETED.sub("", heading)).split("/")
    text = "/".join(parts[next((k for k, p in enumerate(parts) if names & {*_words(p)}), 0) :])
    words = _words(text)
    # Without a word for the quantity, a lone letter is its symbol.
    symbol = len(words) == 1 and len(words[0]) == 1
    start = next((k + 1 for k, word in enumerate(words) if word in names), int(symbol))
    before, after = words[: max(start - 1, 0)], words[start:]
    if after[:1] == ["in"]:
        del after[0]
    found: set[float | None] = set()
    for length in (4, 3, 2, 1):
        for k in reversed(range(len(after) - length + 1)):
            run = after[k : k + length]
            if all(run) and (factor := units.factor(" ".join(run), role, sliding)):
                found.add(factor)
                after[k : k + length] = [""] * length
    if (
        _MULTIPLE.search(text.casefold())
        or any(map(_UNSCALED.fullmatch, before + after))
        or (role == "torque" and "current" in after)
        or any(units.factor(word, role, sliding) for word in before)
        or any(units.named(w) or any(units.factor(w, r) for r in ROLES) for w in after if w)
    ):
        found.add(None)
    return found


def _plain(heading: str) -> str:
    return " ".join(_BRACKETED.sub("", heading).casefold().split())


def _words(heading: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", _BRACKETED.sub(" ", heading))
    return re.findall(r"[^\W\d_]+|[°%‰]", spaced.lower())


def rank(heading: str, role: str) -> int:
    """0 if the heading is not of this quantity; higher for what really happened."""
    for preference, series in enumerate(_SERIES[role], start=5):
        if re.search(series, heading):
            return preference
    listed = _words(heading)
    words = set(listed)
    named = {name for name in ROLES if words & set(_WORDS[name].split())}
    if "velocity" in named or ("position" in named and words & {"dot", "rate"}):
        named = {"velocity"}
    elif len(named) > 1:
        named.discard("time")  # as in "angle(t)" and "torque_t"
    if role not in named or words & _OTHER:
        return 0
    if words & _WISHED:
        return int(role == "torque")
    if words & _SEEN:
        return 4
    unit = " ".join(listed[1:])
    return 3 if listed[0] == role and (not unit or units.factor(unit, role)) else 2
