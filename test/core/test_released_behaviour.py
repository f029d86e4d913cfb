"""Every method acts as it did in the first release. Never record `traces.npz` again.

A change that means to move a run takes that run out of this test, and says why.
"""

from pathlib import Path

import numpy as np
import pytest
from traces import RUNS, after_loading, fresh

FOLDER = Path(__file__).parent
RECORDED = dict(np.load(FOLDER / "traces.npz"))
ROUNDING = 1e-4  # Nm: on one computer they are equal, but another maths library rounds otherwise


# cmrl once skipped the ticks in which the rod seemed to resist. The undo has replaced that, so it
# learns from a few more, and is compared only while frozen.
@pytest.mark.parametrize("name", [name for name in RUNS if "cmrl" not in name])
def test_a_seeded_run_gives_the_recorded_torques(name):
    assert fresh(name)[1] == pytest.approx(RECORDED[f"fresh/{name}"], abs=ROUNDING)


@pytest.mark.parametrize(
    "path", sorted(FOLDER.glob("checkpoints/format-1-*")), ids=lambda p: p.stem
)
def test_a_released_checkpoint_gives_the_recorded_torques_frozen_and_learning(path):
    compared = slice(1 if "cmrl" in path.stem else 2)
    recorded = RECORDED[f"loaded/{path.stem}"][compared]
    assert after_loading(path)[compared] == pytest.approx(recorded, abs=ROUNDING)
