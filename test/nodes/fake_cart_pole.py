"""A cart-pole's driver on the probe node, which shares no code with the product.

The two joints come from two publishers, with encoders that woke up anywhere. Like ros2_control,
it keeps the last force.
"""

import math
import time

from rclpy.time import Time
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

CART, POLE, CENTRE, GRAVITY = 0.7, 0.2, 0.25, 9.81  # kg, kg, m to the middle of the rod, m/s²
OFFSETS = {"cart": 0.4, "pole": 2.0}


class FakeCartPole:
    def __init__(self, node):
        self.state = {"cart": [0.0, 0.0], "pole": [0.0, 0.0]}  # the pole hangs at 0
        self.force = self.farthest = self.upright_for = 0.0
        self._time = time.time_ns()
        self._outputs = {n: node.create_publisher(JointState, "joint_states", 10) for n in OFFSETS}
        node.create_subscription(Float64MultiArray, "effort_controller/commands", self._hold, 1)
        node.create_timer(0.005, self._publish)

    def _hold(self, message):
        self._advance()
        [self.force] = message.data

    def _advance(self):
        before, self._time = self._time, time.time_ns()
        steps = math.ceil((self._time - before) / 5e5) or 1
        dt, (cart, pole) = (self._time - before) * 1e-9 / steps, self.state.values()
        mass, moment, inertia = CART + POLE, POLE * CENTRE, POLE * CENTRE**2 * 4 / 3
        for _ in range(steps):
            coupling, sine = moment * math.cos(pole[0]), moment * math.sin(pole[0])
            push = self.force - 0.5 * cart[1] + sine * pole[1] ** 2
            turn = -GRAVITY * sine - 0.002 * pole[1]
            determinant = mass * inertia - coupling**2
            cart[1] += dt * (inertia * push - coupling * turn) / determinant
            pole[1] += dt * (mass * turn - coupling * push) / determinant
            cart[0] += dt * cart[1]
            pole[0] += dt * pole[1]
        self.upright_for = (self.upright_for + steps * dt) * (math.cos(pole[0]) < -0.95)
        self.farthest = max(self.farthest, abs(cart[0]))

    def _publish(self):
        self._advance()
        for name, (position, velocity) in self.state.items():
            state = JointState(
                name=[name], position=[position + OFFSETS[name]], velocity=[velocity]
            )
            state.header.stamp = Time(nanoseconds=self._time).to_msg()
            self._outputs[name].publish(state)
