"""An MIT-mode drive with a pendulum on its shaft, written apart from drives/mit.py.

It has the traps of real firmware. By default it has no timeout, like V2, so that only the bridge
can take the torque off. Run as a script it is `mosaic_can_bridge` with this drive on a virtual bus.
"""

import math
import signal
import sys
import threading
import time

import can

from mosaic_mr_ros.world.pendulum import Pendulum, step

ROD = Pendulum(inertia=0.19, gravity=3.7, damping=0.05, coulomb=0.05)
SETTINGS = {
    "interface": "virtual",
    "channel": "rig",
    "position_range": 12.5,
    "velocity_range": 50.0,
    "torque_range": 18.0,
    "torque_limit": 2.0,
}
RANGES = {key: value for key, value in SETTINGS.items() if key.endswith("range")}
THREE_DRIVES = {  # the knee's only measures
    "interface": "virtual",
    "channel": "rig",
    "joints": ["hip", "knee", "ankle"],
    "mechanism": {"hip": {"torque_limit": 2}, "ankle": {"torque_limit": 1}},
    "drives": {n: {**RANGES, "can_id": i} for n, i in (("hip", 1), ("knee", 2), ("ankle", 3))},
}


def counts(value, largest, bits):
    """As the firmware does it: no clamp, so a value past the range wraps."""
    return math.floor((value + largest) * (2**bits - 1) / (2 * largest)) % 2**bits


class Drive:
    """Reads zero when hanging."""

    def __init__(self, channel="rig", can_id=1):
        self.bus, self.can_id = can.Bus(channel, "virtual"), can_id
        self.position = self.velocity = 0.0
        self.enabled, self.setpoint = False, 18.0  # left over from an earlier program
        self.connected, self.status = True, [65, 0]
        self.torques, self.frames = [], []
        self.timeout, self.cycles = 0, 0  # of 25 µs; a timeout of 0 is none
        self.deaf = self.mute = False  # while it is off: ignores commands, does not answer
        self.saturates = False  # its velocity, which otherwise wraps

    @property
    def torque(self):
        return self.setpoint if self.enabled else 0.0

    def move(self, dt):
        self.cycles += round(dt / 25e-6)
        if 0 < self.timeout < self.cycles:
            self.setpoint = 0.0
        angle, self.velocity = step(
            ROD, self.position + math.pi, self.velocity, self.torque, dt, 0.0
        )
        self.position = angle - math.pi

    def serve(self):
        while message := self.bus.recv(0):
            self.handle(message)

    def handle(self, message):
        if not self.connected or message.is_extended_id or message.arbitration_id != self.can_id:
            return
        data = message.data
        self.frames.append(data.hex())
        if data[:7] == b"\xff" * 7:
            self.enabled = data[7] == 0xFC
        elif self.enabled or not self.deaf:
            assert not (data[3] & 0xF or data[4] or data[5] or data[6] >> 4), "a gain is set"
            self.setpoint = ((data[6] & 0xF) << 8 | data[7]) * 36 / 4095 - 18
            self.cycles = 0
        self.torques.append(self.torque)
        if self.mute and not self.enabled:
            return
        velocity = min(max(self.velocity, -50), 50) if self.saturates else self.velocity
        p, v = counts(self.position, 12.5, 16), counts(velocity, 50, 12)
        t = counts(self.torque, 18, 12)
        state = [p >> 8, p & 0xFF, v >> 4, (v & 0xF) << 4 | t >> 8, t & 0xFF]
        reply = [self.can_id, *state, *self.status]
        self.bus.send(can.Message(arbitration_id=0, data=reply, is_extended_id=False))

    def run(self):
        last = time.monotonic()
        while True:
            message = self.bus.recv(0.05)
            now = time.monotonic()
            self.move(now - last)
            last = now
            if message:
                self.handle(message)


def start(graph, **parameters):
    """SIGUSR1 pulls the plug or puts it back; SIGUSR2 raises a fault or ends it."""
    words = [w for k, v in (SETTINGS | parameters).items() for w in ("-p", f"{k}:={v}")]
    command = [sys.executable, __file__, "--ros-args", "-r", f"__ns:={graph.namespace}", *words]
    return graph.run(command, "bridge")


if __name__ == "__main__":
    from mosaic_mr_ros.nodes.can_bridge import main

    drive = Drive()
    drive.move(0.001)
    signal.signal(signal.SIGUSR1, lambda *_: setattr(drive, "connected", not drive.connected))
    signal.signal(signal.SIGUSR2, lambda *_: setattr(drive, "status", [65, 2 - drive.status[1]]))
    threading.Thread(target=drive.run, daemon=True).start()
    status = main()
    print(f"enabled={drive.enabled} setpoint={abs(drive.setpoint):.2f}")
    sys.exit(status)
