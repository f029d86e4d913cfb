"""The partner's torque on each joint of a chain, which the observer adds to the controller's ticks.

The agent of one rod estimates it itself.
"""

from collections.abc import Mapping

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.experiments.tables import Row
from mosaic_mr_ros.signals.limits import Limits
from mosaic_mr_ros.signals.mechanism import MechanismSample

_COLUMN = "partner_torque"


def with_partner(tick: Row, limits: Limits, torques: Mapping[str, float]) -> Row:
    """With a column for each joint, which is empty while there is no estimate."""
    columns, at = list(tick.items()), list(tick).index(_COLUMN)
    if limits.joints:
        columns[at : at + 1] = [(f"{name}.{_COLUMN}", torques.get(name)) for name in limits.chain]
    return dict(columns)


class OfflineObserver:
    """It works on the models that the agent has now, as the node does on the last ones saved."""

    def __init__(self, agent: Agent, limits: Limits) -> None:
        self.torques: dict[str, float] = {}
        self._names = list(limits.chain)
        self._driven = [self._names.index(name) for name in limits.driven]
        self._time: float | None = None
        self._estimator = None
        if limits.joints:
            from mosaic_mr_ros.signals.chain_partner import ChainPartnerEstimator  # slow for a rod

            self._estimator = ChainPartnerEstimator(agent)

    def update(self, sample: MechanismSample) -> None:
        before, self._time = self._time, sample.time
        if self._estimator and self._estimator.ready and before is not None:
            efforts = [sample.joints[i].effort for i in self._driven]
            state = sample.positions, sample.velocities
            torques = self._estimator.update(*state, efforts, sample.time - before)
            self.torques = dict(zip(self._names, torques.tolist(), strict=True))
