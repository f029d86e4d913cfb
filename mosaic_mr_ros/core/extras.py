"""The optional dependencies, by the names of this package's extras."""

import sys
from importlib.util import find_spec

from mosaic_mr_ros.core.errors import InputError

_NEWEST_FOR_ROS = (3, 14)  # of the Pythons that rclpy is built for
_MODULES = {
    "ros": ["rclpy"],
    "monitor": ["pyqtgraph"],
    "cluster": ["distributed"],
    "gym": ["gymnasium"],
    "mujoco": ["mujoco"],
    "suite": ["dm_control", "mujoco"],
    "peers": ["stable_baselines3", "pytorch_mppi"],
}


def missing(extra: str) -> list[str]:
    return [module for module in _MODULES[extra] if not find_spec(module)]


def require(*extras: str) -> None:
    for extra in extras:
        if modules := missing(extra):
            advice = f"run pip install '.[{extra}]'"
            if extra == "ros" and sys.version_info[:2] > _NEWEST_FOR_ROS:
                advice = "use the .venv of make install, as there is no build for this Python"
            first = "source ROS 2's setup.bash or, without ROS, " if extra == "ros" else ""
            raise InputError(f"{modules[0]} was not found: {first}{advice}")
