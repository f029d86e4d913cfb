"""Units as people spell them in headings: `Nm`, `oz-in`, `KGCM`, `rad per sec`."""

import re
from functools import cache
from typing import Any

SI = {"time": "s", "position": "rad", "velocity": "rad/s", "torque": "N*m"}
_SLIDING = {"time": "s", "position": "m", "velocity": "m/s", "torque": "N"}

# pint reads almost any short word as a unit (`rod`, `link`, `abs`), so only these count.
_UNITS = """second minute hour hertz radian degree arcminute arcsecond turn revolutions_per_minute
    revolutions_per_second meter inch foot newton dyne gram ounce pound force_gram force_kilogram
    force_ounce force_pound ampere volt watt"""
_PREFIXES = ("", "nano", "micro", "milli", "centi", "deci", "kilo")
_SPELLINGS = {"°": "deg", "rev": "turn", "revs": "turn", "rot": "turn", "rotations": "turn"}
_SPELLINGS |= {"millis": "ms", "micros": "us", "nanos": "ns", "lbs": "lb", "mdeg": "millidegree"}
_SPEEDS = {"dps": "degs", "°ps": "degs", "degps": "degs", "radps": "rads", "rmin": "rpm"}
_LONGEST = 40  # characters: longer than any unit, and bounds the splits that are tried


@cache
def _registry() -> Any:
    import pint  # here, because it takes half a second and plain headings do not need it

    return pint.UnitRegistry()


@cache
def named(word: str) -> tuple[Any, ...]:
    """The single units that a word in lower case may stand for."""
    if not 0 < len(word) <= _LONGEST:
        return ()
    readings = _registry().parse_unit_name(_SPELLINGS.get(word, word), case_sensitive=False)
    return tuple(
        _registry().Quantity(1.0, prefix + name)
        for prefix, name, _ in readings
        if prefix in _PREFIXES and name in _UNITS.split()
    )


def si_unit(quantity: str, sliding: bool = False) -> str:
    return (_SLIDING if sliding else SI)[quantity]


def factor(spelling: str, quantity: str, sliding: bool = False) -> float | None:
    """What takes a unit to SI; None unless it has exactly one meaning for this quantity.

    Case and punctuation vary too much to be trusted, so the letters are split in two wherever
    that gives a unit of the right dimension.
    """
    text = re.sub(r"per(?!c)|[-−]1$|[-\s/*·⋅∙×.^_]", "", spelling.casefold())
    text = _SPEEDS.get(text, text)[: _LONGEST + 1]
    # `deg/s` is no plural.
    readings = [] if re.search(r"[\W_][sS]$", spelling) else list(named(text))
    for k in range(1, len(text)):
        for first in named(text[:k]):
            for second in named(text[k:]):
                # Motor catalogues write kg-cm and oz-in, and mean the weight.
                weight = first * second * _registry().standard_gravity
                readings += [first * second, weight] if quantity == "torque" else [first / second]
    # Root units keep the radian, which a conversion would drop: 1/s is no angular velocity.
    si = _registry().Quantity(1.0, si_unit(quantity, sliding)).to_root_units()
    roots = [reading.to_root_units() for reading in readings]
    factors = {float(f"{r.magnitude / si.magnitude:.14g}") for r in roots if r.units == si.units}
    return factors.pop() if len(factors) == 1 else None
