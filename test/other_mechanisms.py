"""Three mechanisms that share no code and no figures with the product. Position 0 is hanging."""

import math

GRAVITY = 9.81  # m/s²
_STEP = 0.001  # s


class Mechanism:
    """Two joints, of which the first is driven. `load` is a mass at the tip, in kg."""

    def __init__(self):
        self.positions, self.velocities = [0.0, 0.0], [0.0, 0.0]
        self.time = self.load = self.upright_for = self.farthest = 0.0

    def advance(self, torque, seconds):
        """By the midpoint rule."""
        steps = math.ceil(seconds / _STEP - 1e-9) or 1
        dt, (p, q), (v, w) = seconds / steps, self.positions, self.velocities
        for _ in range(steps):
            a, b = self._accelerations(torque, p, q, v, w)
            midway = v + a * dt / 2, w + b * dt / 2
            a, b = self._accelerations(torque, p + v * dt / 2, q + w * dt / 2, *midway)
            p, q, v, w = p + midway[0] * dt, q + midway[1] * dt, v + a * dt, w + b * dt
        self.positions, self.velocities, self.time = [p, q], [v, w], self.time + seconds
        self.upright_for = (self.upright_for + seconds) * (self.height > 0.95)
        self.farthest = max(self.farthest, abs(p))

    @property
    def height(self):
        """From -1, hanging, to 1."""
        return -math.cos(self.positions[1])

    def _accelerations(self, torque, *state):
        first, coupling, second, force, moment = self.equations(*state)
        determinant, force = first * second - coupling**2, force + torque
        return (
            (second * force - coupling * moment) / determinant,
            (first * moment - coupling * force) / determinant,
        )

    def rod(self, mass, length):
        """The mass of a uniform rod with the load, and its first and second moments."""
        load = self.load
        return mass + load, (mass / 2 + load) * length, (mass / 3 + load) * length**2


class CartPole(Mechanism):
    """A cart of 0.7 kg, and a rod of 0.2 kg and 0.5 m."""

    def __init__(self, end=1.8):
        super().__init__()
        self.joints = {
            "cart": {
                "kind": "prismatic",
                "torque_limit": 10,
                "max_speed": 8,
                "travel": [-end, end],
            },
            "pole": {"max_speed": 20, "travel": "continuous", "hanging_position": 0},
        }

    def equations(self, _, angle, speed, rate):
        """The three entries of the mass matrix, and the two forces."""
        mass, moment, inertia = self.rod(0.2, 0.5)
        sine = moment * math.sin(angle)
        forces = sine * rate**2 - 0.5 * speed, -GRAVITY * sine - 0.002 * rate
        return 0.7 + mass, moment * math.cos(angle), inertia, *forces


class Rotary(Mechanism):
    """An arm of 0.2 m and 0.004 kg m², and a rod of 0.1 kg and 0.3 m."""

    def __init__(self):
        super().__init__()
        self.joints = {
            "arm": {"torque_limit": 0.4, "max_speed": 20, "travel": [-2.5, 2.5]},
            "pole": {"max_speed": 30, "travel": "continuous", "hanging_position": 0},
        }

    def equations(self, _, angle, speed, rate):
        (mass, moment, inertia), arm = self.rod(0.1, 0.3), 0.2
        sine, cosine = math.sin(angle), math.cos(angle)
        twist = inertia * sine * cosine * speed
        return (
            0.004 + mass * arm**2 + inertia * sine**2,
            moment * arm * cosine,
            inertia,
            moment * arm * sine * rate**2 - 2 * twist * rate - 0.003 * speed,
            twist * speed - GRAVITY * moment * sine - 0.0003 * rate,
        )


class Pendubot(Mechanism):
    """Rods of 0.6 kg and 0.25 m, and of 0.4 kg and 0.35 m."""

    def __init__(self):
        super().__init__()
        swinging = {"max_speed": 30, "travel": "continuous", "hanging_position": 0}
        self.joints = {"shoulder": {"torque_limit": 4, **swinging}, "elbow": swinging}

    @property
    def height(self):
        return -(math.cos(self.positions[0]) + math.cos(sum(self.positions))) / 2

    def equations(self, shoulder, elbow, speed, rate):
        (mass, moment, inertia), upper = self.rod(0.4, 0.35), 0.25
        along, across = upper * moment * math.cos(elbow), upper * moment * math.sin(elbow)
        outer = GRAVITY * moment * math.sin(shoulder + elbow)
        inner = GRAVITY * (0.6 / 2 + mass) * upper * math.sin(shoulder)
        return (
            (0.6 / 3 + mass) * upper**2 + inertia + 2 * along,
            inertia + along,
            inertia,
            across * (2 * speed + rate) * rate - inner - outer - 0.01 * speed,
            -across * speed**2 - outer - 0.003 * rate,
        )
