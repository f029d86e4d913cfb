"""A forward model's mass matrix, and its forces at rest, for those who act on it from Python."""

import numpy as np
from numpy.typing import ArrayLike

from mosaic_mr_ros.core.chain.dynamics import SYSTEM, equations, gain
from mosaic_mr_ros.core.chain.joints import MAX_STATES, _convert
from mosaic_mr_ros.core.chain.state import State
from mosaic_mr_ros.core.jit import kernel
from mosaic_mr_ros.core.lanes import matrix, vector
from mosaic_mr_ros.core.mechanism import MAX_JOINTS
from mosaic_mr_ros.core.state import Array, Record

_LIGHTEST = 1e-3  # of the joints' usual inertias: a model may be indefinite where it has not been


@kernel
def _at_rest(chain: Record, model: Record, positions: Array, out: Array) -> None:
    count, state, system = chain.joints, vector(MAX_STATES), matrix(MAX_JOINTS, SYSTEM)
    for joint in range(count):
        state[joint], state[count + joint] = _convert(chain, joint, positions[joint]), 0.0
    equations(model, state, system)
    for row in range(count):
        for column in range(count + 1):
            out[row, column] = system[row, column][0]


class Statics:
    """A frozen copy of the model that is acted on, in rad or m. The unit of energy is its own."""

    def __init__(self, state: State) -> None:
        chain, model = state.chain, state.forward.model
        self.trusted = bool(state.status["trusted"])  # else there may be no model at all
        self._chain, self._model = np.array([chain]), np.array([model])
        count, inputs = chain["joints"], chain["inputs"]
        self._unit, self._scale = chain["unit"][:count].copy(), model["scale"][:count].copy()
        gains = [gain(model, model["weights"], index) for index in range(inputs)]
        # The force on each driven joint for a command of 1.
        self.gains = gains / chain["torque_limit"][:inputs] / self._unit[chain["drives"][:inputs]]

    def compile(self) -> None:
        self._system(np.zeros(len(self._unit)))

    def at(self, positions: ArrayLike) -> tuple[Array, Array]:
        """The mass matrix, and the force of gravity and steady loads on each joint."""
        system, usual = self._system(positions), np.sqrt(np.outer(self._scale, self._scale))
        sizes, axes = np.linalg.eigh(system[:, :-1] / usual)
        mass = usual * (axes * np.maximum(sizes, _LIGHTEST) @ axes.T)
        return mass / np.outer(self._unit, self._unit), system[:, -1] / self._unit

    def _system(self, positions: ArrayLike) -> Array:
        system = np.empty((len(self._unit), len(self._unit) + 1))
        _at_rest(self._chain[0], self._model[0], np.asarray(positions, float), system)
        return system
