"""The real second process, on a bus that writes its frames to a file."""

import os
import signal
import subprocess
import sys
import time

import pytest
from emulated_drive import SETTINGS, THREE_DRIVES

BUS = """
import can

class FileBus(can.BusABC):
    def __init__(self, channel, **options):
        self.path = channel
        super().__init__(channel, **options)

    def send(self, message, timeout=None):
        with open(self.path, "a") as file:
            print(message.arbitration_id, message.data.hex(), file=file)
"""
BRIDGE = """
import os, sys
from mosaic_mr_ros.drives.settings import BridgeSettings
from mosaic_mr_ros.drives.watchdog import Watchdog

watchdog = Watchdog(BridgeSettings(**{settings}))
assert watchdog.feed(True)
os.killpg(0, {number})
"""


@pytest.mark.parametrize(
    ("number", "drives", "ids"),
    [
        (signal.SIGKILL, SETTINGS | {"can_id": 7}, [7]),
        (signal.SIGSTOP, SETTINGS | {"can_id": 7}, [7]),
        (signal.SIGKILL, THREE_DRIVES, [1, 2, 3]),
    ],
)
def test_a_bridge_that_is_killed_or_hangs_leaves_zero_torque(tmp_path, number, drives, ids):
    frames, metadata = tmp_path / "frames", tmp_path / "file_bus-1.dist-info"
    frames.touch()
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: file_bus\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[can.interface]\nfile = file_bus:FileBus\n")
    (tmp_path / "file_bus.py").write_text(BUS)
    settings = drives | {"interface": "file", "channel": str(frames)}
    bridge = subprocess.Popen(
        [sys.executable, "-c", BRIDGE.format(settings=settings, number=int(number))],
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])},
        start_new_session=True,
    )
    try:
        deadline = time.monotonic() + 60
        while frames.read_text().count("\n") < 3 * len(ids) and time.monotonic() < deadline:
            time.sleep(0.02)
        assert frames.read_text() == "".join(f"{id} 7fff7ff0000007ff\n" for id in ids) * 3
    finally:
        bridge.kill()
        bridge.wait()
