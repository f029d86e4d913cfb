"""MOSAIC-MR: reward, forward and RL modules, each chosen by how well it predicts."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mosaic_mr_ros.core.agent import Agent

__all__ = ["Agent"]


def __getattr__(name: str) -> Any:
    # On demand, so that the guard and `--help` start without loading numba.
    if name == "Agent":
        from mosaic_mr_ros.core.agent import Agent

        return Agent
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
