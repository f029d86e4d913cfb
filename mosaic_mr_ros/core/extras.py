"""The optional dependencies, by the names of this package's extras."""

from importlib.util import find_spec

from mosaic_mr_ros.core.errors import InputError

_MODULES = {
    "ros": ["rclpy"],
    "monitor": ["pyqtgraph"],
    "cluster": ["distributed"],
    "gym": ["gymnasium"],
    "suite": ["dm_control", "mujoco"],
    "peers": ["stable_baselines3", "pytorch_mppi"],
}


def missing(extra: str) -> list[str]:
    return [module for module in _MODULES[extra] if not find_spec(module)]


def require(*extras: str) -> None:
    for extra in extras:
        if modules := missing(extra):
            first = "source ROS 2's setup.bash or, without ROS, " if extra == "ros" else ""
            raise InputError(f"{modules[0]} was not found: {first}run pip install '.[{extra}]'")
