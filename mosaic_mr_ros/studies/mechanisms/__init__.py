"""The `mechanisms` study: cart-poles, rotary and double pendulums and arms, from their limits."""

from mosaic_mr_ros.studies.mechanisms.table import METHODS, ROWS, run

__all__ = ["METHODS", "ROWS", "run"]
