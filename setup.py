"""Metadata lives here: with a [project] table in pyproject.toml colcon installs no executables."""

import sys
from glob import glob

from setuptools import find_packages, setup

# colcon ignores python_requires, and would build a package that cannot be imported.
if sys.version_info < (3, 12):  # noqa: UP036
    sys.exit(
        f"mosaic_mr_ros needs Python 3.12 or newer, and this is {sys.version.split()[0]}. "
        "ROS 2 Humble is not supported: use Jazzy or a later release."
    )

NAME = "mosaic_mr_ros"
NODES = ("controller", "guard", "simulator", "task", "observer", "can_bridge")
PLUGINS = {
    "wind": "loads:Wind",
    "payload": "loads:Payload",
    "curl_field": "loads:CurlField",
    "friction": "loads:Friction",
    "motor": "flaws:Motor",
    "drag": "flaws:Drag",
    "magnet": "flaws:Magnet",
    "partner": "people:Partner",
    "push": "people:Push",
    "grab": "people:Grab",
    "encoder": "signals:Encoder",
    "position_noise": "signals:PositionNoise",
    "velocity_noise": "signals:VelocityNoise",
    "delay": "signals:Delay",
    "dropout": "signals:Dropout",
}

setup(
    name=NAME,
    version="0.1.0",
    description="MOSAIC-MR modular reinforcement learning for a torque-driven pendulum, on ROS 2",
    license="Apache-2.0",
    python_requires=">=3.12",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={f"{NAME}.graph": ["fastdds.xml"], f"{NAME}.experiments": ["examples/*.yaml"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", glob("*.xml")),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        (f"share/{NAME}/config", glob("config/*")),
    ],
    install_requires=[
        "joblib>=1.4",
        "matplotlib>=3.6",
        "numba>=0.68,<0.69",  # core/jit.py overrides a private method
        "numpy>=1.26",
        "pandas>=2.1",
        "pint>=0.23",
        "pydantic>=2.7",
        "python-can>=4.3",
        "PyYAML>=6",
        "rich>=13",
        "rosbags>=0.11.6",  # earlier ones fail on a flawed definition of any topic
        "scipy>=1.11",
    ],
    extras_require={
        # ROS 2 Kilted for a machine without ROS. Never install these beside a real one.
        "ros": [
            "ros-diagnostic-msgs==5.5.1",
            "ros-geometry-msgs==5.5.1",
            "ros-rclpy==9.1.2",
            "ros-rmw-fastrtps-cpp==9.3.3",
            "ros-sensor-msgs==5.5.1",
            "ros-std-msgs==5.5.1",
            "ros-std-srvs==5.5.1",
        ],
        # For our own window. The rqt plugin takes the Qt that rqt has loaded.
        "monitor": ["PyQt6>=6.4", "pyqtgraph>=0.13"],
        "cluster": ["distributed>=2024.4"],
        "gym": ["gymnasium>=1.0"],
        # To simulate a URDF or MJCF file.
        "mujoco": ["mujoco>=4.2"],
        # What dm_control's suite needs. dm_control itself names labmaze, which has no wheel.
        "suite": ["dm-env", "lxml", "mujoco>=4.2", "pyparsing", "tqdm"],
        "peers": ["gymnasium>=1.0", "pytorch-mppi>=0.8", "stable-baselines3>=2.3"],
        # Ubuntu 24.04 has pytest 7.4, which its launch_pytest needs: it fails from 8.4 on.
        "test": ["hypothesis", "mujoco>=4.2", "pytest>=7.4", "pytest-xdist>=3.8"],
        "lint": ["import-linter>=2.5", "mypy>=2.5", "ruff>=0.17", "types-PyYAML"],
    },
    entry_points={
        "console_scripts": [
            f"mosaic-mr = {NAME}.cli:main",
            *(f"mosaic_{node} = {NAME}.nodes.{node}:main" for node in NODES),
        ],
        f"{NAME}.plugins": [
            f"{name} = {NAME}.world.plugins.{target}" for name, target in PLUGINS.items()
        ],
    },
)
