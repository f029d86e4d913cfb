"""What `Agent` needs of a family of methods."""

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.handle import Handle
from mosaic_mr_ros.core.physical import Physical
from mosaic_mr_ros.core.samples import Sample
from mosaic_mr_ros.core.settings import AgentSettings
from mosaic_mr_ros.core.state import State


class Insight:
    """What a state says in physical terms. These are the answers for local models."""

    def __init__(self, state: State) -> None:
        self.state = state

    def full_banks(self) -> tuple[str, ...]:
        return ()

    def delay(self) -> float:
        return 0.0

    def forward_models(self, young: bool) -> list[Physical]:
        return []

    def discard_young(self) -> None:
        pass

    def add_forward_model(self, model: Physical) -> None:
        raise InputError("only method default takes physical models: the others have local ones")


class Family(NamedTuple):
    allocate: Callable[[AgentSettings], State]
    # Kernels, so that a compiled loop can call them.
    tick: Callable[[State, Sample], float]  # the torque; changes nothing that was learnt
    learn: Callable[[State], bool]  # True when a bank has just turned out to be full
    reset: Callable[[State], None]
    # `tick` and `learn` for cheap calls from Python: on a handle, with a plain tuple.
    tick_held: Callable[[Handle, tuple[float, ...]], float]
    learn_held: Callable[[Handle], bool]
    stalled: Callable[[State], bool]
    insight: type[Insight] = Insight


def family_of(method: str) -> Family:
    """Imported on demand, so that one family never pays for compiling another."""
    package = {"default": "default", "cmrl": "cmrl", "cmrl-weighted": "cmrl"}.get(method, "paper")
    family: Family = import_module(f"mosaic_mr_ros.core.{package}.tick").FAMILY
    return family
