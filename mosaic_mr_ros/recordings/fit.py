"""The whole fit, and what can be made from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mosaic_mr_ros.recordings.identify import Identified, Load, identify
from mosaic_mr_ros.recordings.recording import Recording, Samples, encoder_step, join
from mosaic_mr_ros.recordings.validate import Validation, validate
from mosaic_mr_ros.recordings.windows import Windows


@dataclass(frozen=True)
class Fit:
    files: Sequence[Samples]
    recording: Recording
    windows: Windows
    found: Identified
    validation: Validation
    encoder_step: float

    @property
    def delay(self) -> float:
        """A torque that was recorded after it acted is a matter of logging, not of the rig."""
        return max(0.0, round(self.found.shift, 3))

    @property
    def determined(self) -> list[Load]:
        return [load for load in self.found.loads if load.problem is None]

    @property
    def usual_torque(self) -> float:
        """What the rig is known to stand: the largest recorded torque, spikes aside."""
        torque = np.abs(self.recording.torque)
        return rounded(float(np.percentile(torque[torque > 0], 90)), 2)

    def physical(self, load: Load) -> dict[str, float]:
        """The fields of core.physical.Physical but the delay, which all loads share."""
        return {name: rounded(estimate.value) for name, estimate in load.estimates.items()}

    def world(self, load: Load) -> dict[str, Any]:
        """The fields of world.world.WorldSettings, with the rig's faults as plugins."""
        values = self.physical(load)
        plugins: dict[str, Any] = {
            "velocity_noise": {"sd": rounded(self.validation.velocity_noise, 2)}
        }
        if self.encoder_step:
            plugins["encoder"] = {"step": rounded(self.encoder_step, 3)}
        if self.delay:
            plugins["delay"] = {"command": self.delay}
        plant = {name: values[name] for name in ("inertia", "gravity", "damping", "coulomb")}
        return {**plant, "plugins": list(plugins), **plugins}


def fit(files: Sequence[Samples], upright: float | None = None) -> Fit:
    """`upright` is the joint's reading when upright; None finds it from gravity."""
    recording = join(files)
    windows = Windows(recording, moving_only=True)
    found = identify(windows, recording.step, upright)
    validation = validate(recording, windows, found)
    return Fit(files, recording, windows, found, validation, encoder_step(recording.position))


def rounded(value: float, digits: int = 4) -> float:
    return float(f"{value:.{digits}g}")
