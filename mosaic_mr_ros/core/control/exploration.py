"""Random torques: a square wave for `default`, and smooth noise for the published methods."""

import math

import numpy as np

from mosaic_mr_ros.core.jit import inner, kernel
from mosaic_mr_ros.core.state import Record, layout

_SMALLEST = 0.04  # share from which exploration grows, since the rod may be very light
# The square wave.
LARGEST, _DITHER = 0.7, 0.25  # shares of the limit: alone, and added to a plan
_WAVE_GROWTH = 9.0  # per second: to the limit in 0.4 s
_SHORTEST_PULSE = 0.04  # s, about one window of the forward models
_PULSE, _BLIND_PULSE, _LONGEST_PULSE = 0.1, 0.2, 1.0  # s that may be added to it
_PULSE_SPEED = 0.1  # share of `max_speed` that a pulse may give, so that no light rod is flung
_NOISE_GROWTH = 2.0  # per second: slow enough for the governor to learn first

EXPLORER = layout(
    random=np.uint64,  # the generator's state
    amplitude=float,  # to which exploration has grown, from 0 to 1
    trusted=bool,  # a forward module has passed its trial
    blind=float,  # s for which the motor's gain has stayed unknown
    sign=float,
    hold=float,  # s until the next sign
    noise=float,
)


@kernel
def uniform(explorer: Record) -> float:
    """In [0, 1), by SplitMix64."""
    explorer.random += np.uint64(0x9E3779B97F4A7C15)
    bits = explorer.random
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@inner
def normal(explorer: Record) -> float:
    """Standard normal, by Box and Muller's transform."""
    radius = math.sqrt(-2 * math.log(1 - uniform(explorer)))
    return radius * math.cos(math.tau * uniform(explorer))


@inner
def _grow(limits: Record, explorer: Record, rate: float) -> float:
    if explorer.amplitude < 1:
        grown = explorer.amplitude * math.exp(rate * limits.period)
        explorer.amplitude = min(max(grown, _SMALLEST), 1.0)
    return explorer.amplitude


@inner
def add_square_wave(
    limits: Record, explorer: Record, share: float, gain: float, blind: bool
) -> float:
    """`share` of the limit plus a random square wave, which is all there is while `blind`.

    Until a model is trusted, the sum is held within a bound that grows from small.
    """
    bound = 1.0 if explorer.trusted else _grow(limits, explorer, _WAVE_GROWTH)
    # A sluggish rod shows its answer through the noise only under longer pulses.
    explorer.blind = explorer.blind + limits.period if blind else 0.0
    longest = min(_BLIND_PULSE * max(explorer.blind**2, 1.0), _LONGEST_PULSE) if blind else _PULSE
    full_change = abs(gain) * max(_PULSE, longest / 2, limits.period) + 1e-9
    amplitude = min(LARGEST if blind else _DITHER, _PULSE_SPEED * limits.max_speed / full_change)
    explorer.hold -= limits.period
    if explorer.hold <= 0:
        explorer.hold = _SHORTEST_PULSE + longest * uniform(explorer)
        explorer.sign = -explorer.sign or math.copysign(1, uniform(explorer) - 0.5)
    return min(max(share + explorer.sign * amplitude, -bound), bound)


@inner
def smooth_noise(limits: Record, explorer: Record, memory: float) -> float:
    """Ornstein-Uhlenbeck noise with a time constant of `memory`; its deviation grows to 1."""
    kept = math.exp(-limits.period / memory)
    explorer.noise = kept * explorer.noise + math.sqrt(1 - kept * kept) * normal(explorer)
    return _grow(limits, explorer, _NOISE_GROWTH) * explorer.noise
