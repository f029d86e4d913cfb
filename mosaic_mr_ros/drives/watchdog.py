"""A second process that takes the torque off when the bridge is killed or hangs.

A drive without a timeout of its own, as with firmware V2, would hold its last command for ever.
"""

import os
import select
import subprocess
import sys
import time
from contextlib import suppress

import can

from mosaic_mr_ros.drives import mit
from mosaic_mr_ros.drives.bridge import PARTING_TIME, open_bus
from mosaic_mr_ros.drives.drive import frame
from mosaic_mr_ros.drives.settings import BridgeSettings

SILENCE = 0.3  # s, twice the age at which the guard finds a state stale
_REPEATS = 3  # of the zero, in case a frame is lost


class Watchdog:
    """The bridge's end of the pipe. Call `feed` at every tick."""

    def __init__(self, settings: BridgeSettings) -> None:
        reading, self._pipe = os.pipe()
        command = [sys.executable, "-m", __name__, settings.model_dump_json()]
        # In a session of its own, so that a signal to the bridge's group spares it.
        self._process = subprocess.Popen(command, stdin=reading, start_new_session=True)
        os.close(reading)
        os.set_blocking(self._pipe, False)

    def feed(self, enabled: bool) -> bool:
        """False if the watchdog has ended, or has long stopped reading."""
        with suppress(OSError):
            return bool(os.write(self._pipe, bytes([enabled])))
        return False

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        os.close(self._pipe)


def _watch(settings: BridgeSettings) -> None:
    enabled, ended = False, False
    while not ended:
        heard = select.select([sys.stdin], [], [], SILENCE)[0]
        beats = os.read(sys.stdin.fileno(), 65536) if heard else b""  # all that a pipe holds
        ended = bool(heard) and not beats
        if beats:
            enabled = bool(beats[-1])
        elif enabled:
            # Not disabled: a bridge that was only held up would not know to enable it again.
            with open_bus(settings) as bus:
                for _ in range(_REPEATS):
                    for drive in settings.drive_of.values():
                        with suppress(can.CanError):  # the others must still get theirs
                            bus.send(frame(drive, mit.torque_frame(0.0, drive.ranges)))
                    time.sleep(PARTING_TIME)
            enabled = False


if __name__ == "__main__":
    _watch(BridgeSettings.model_validate_json(sys.argv[1]))
