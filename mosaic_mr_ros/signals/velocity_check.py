"""Compares the velocity that a driver reports with the motion of its positions."""

import math
from collections import deque
from statistics import median

from mosaic_mr_ros.signals.scale import Scale

_BIN = 0.045  # s of readings that are taken together; at 20 Hz, less jitter, that is one
_GAP = 2.5  # bins, or steps of a slower driver, in which the rod may have turned unseen
_LAG = 3  # bins by which a filtered velocity may trail position
_VELOCITY_SLACK = 1.0  # rad/s: five times the noisiest velocity allowed
_RATE_SLACK = 0.5  # rad/s: one count of 256 in a bin
_SCALE = 1.5  # by which a filter may flatten a swing
_CONTRADICTIONS = 3  # bins in a row on one side; a glitch spoils two, on opposite sides
_CONFIRMATIONS = 10  # bins of motion, half a second, after which the velocity is believed
_MOVING = 0.3  # rad/s, at which a velocity in rpm could not pass for one in rad/s
_NEAR_UNIT = 2.4  # a ratio within this factor names a unit; rpm and deg/s are its square apart


class VelocityCheck:
    """`fault` stands until the two agree in motion again: at rest, any velocity looks right."""

    def __init__(self, scale: Scale) -> None:
        self._scale = scale
        self.fault = ""
        self.position_rate = 0.0  # rad/s that the positions have shown for two bins
        self._confirmations = self._contradictions = 0
        self._readings: list[tuple[float, float, float]] = []
        self._position = self._began = self._time = math.nan
        self._step = 0.0  # s between the last two readings
        self._previous = (math.nan, math.nan)  # the last bin's time and position
        self._bins: deque[tuple[float, float]] = deque(maxlen=2 * _LAG + 1)  # rate, velocity

    @property
    def confirmed(self) -> bool:
        return self._confirmations >= _CONFIRMATIONS

    @property
    def caveat(self) -> str:
        """For a fault that a wrong unit would cause too, before there is the motion to tell."""
        if self.confirmed:
            return ""
        larger = " or ".join(unit for unit, reads in self._scale.wrong_units.items() if reads > 1)
        return f"; or the velocity is in {larger}, not in {self._scale.unit}/s"

    def add(self, time: float, position: float, velocity: float) -> None:
        """Take a reading as it came. Medians keep the glitches out."""
        usual, self._step, self._time = max(_BIN, self._step), time - self._time, time
        # A velocity that is too small, which would hide an overspeed, is judged across any gap.
        turned = self._step > _GAP * usual and abs(velocity) * self._step > self._scale.turn / 4
        if turned or math.isnan(self._position):
            self._position, self._began = position, time
            self._readings, self._previous = [], (math.nan, math.nan)
        self._position += self._scale.wrap(position - self._position)
        self._readings.append((time, self._position, velocity))
        if time - self._began < _BIN:
            return
        middle, position, velocity = map(median, zip(*self._readings, strict=True))
        (before, start), self._previous = self._previous, (middle, position)
        self._readings, self._began = [], time
        if middle > before:
            rate = (position - start) / (middle - before)
            self.position_rate = median((0.0, rate, self._bins[-1][0] if self._bins else 0.0))
            self._bins.append((rate, velocity))
            if len(self._bins) == self._bins.maxlen:
                self._judge()

    def _judge(self) -> None:
        """The middle bin: each signal must lie within what the other did around that time."""
        rates, velocities = zip(*self._bins, strict=True)
        (rate, velocity), scale = self._bins[_LAG], self._scale
        side = _outside(velocity, rates[: _LAG + 2], _VELOCITY_SLACK * scale.size)
        side = side or -_outside(rate, velocities[_LAG - 1 :], _RATE_SLACK * scale.size)
        self._contradictions = (
            self._contradictions + side if side * self._contradictions > 0 else side
        )
        if abs(self._contradictions) >= _CONTRADICTIONS:
            self._confirmations = 0
            self.fault = self.fault or (
                f"velocity disagrees with position: {_diagnose(rates, velocities, scale)}. "
                f"It must be the joint's own, in {scale.unit}/s"
            )
        elif abs(rate) > _MOVING * scale.size and 1 / _SCALE < velocity / rate < _SCALE:
            self._confirmations += 1
            if self.confirmed:
                self.fault = ""


def _outside(value: float, others: tuple[float, ...], slack: float) -> int:
    """1 above all that `others` allow, -1 below it, else 0."""
    high, low = max(others), min(others)
    if value > max(high * _SCALE, high / _SCALE) + slack:
        return 1
    return -1 if value < min(low * _SCALE, low / _SCALE) - slack else 0


def _diagnose(rates: tuple[float, ...], velocities: tuple[float, ...], scale: Scale) -> str:
    if not any(rates[_LAG:]):
        return "the position does not change"
    ratio = math.hypot(*velocities) / math.hypot(*rates)
    if ratio < _NEAR_UNIT and len(set(velocities[_LAG:])) == 1:
        return "the velocity does not change"
    for unit, factor in scale.wrong_units.items():
        if 1 / _NEAR_UNIT < ratio / factor < _NEAR_UNIT:
            return f"it looks like {unit}"
    if math.sumprod(rates, velocities) < 0:
        return "its sign is wrong"
    return f"it is about {ratio:.2g} times as large"
