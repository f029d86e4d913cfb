"""Metadata lives here: with a [project] table in pyproject.toml colcon installs no executables."""

from glob import glob

from setuptools import find_packages, setup

NAME = "mosaic_mr_ros"
NODES = ("controller", "guard", "simulator", "task", "observer", "can_bridge")
PLUGINS = {
    "wind": "loads:Wind",
    "payload": "loads:Payload",
    "friction": "loads:Friction",
    "partner": "people:Partner",
    "push": "people:Push",
    "grab": "people:Grab",
    "encoder": "signals:Encoder",
    "velocity_noise": "signals:VelocityNoise",
    "delay": "signals:Delay",
    "dropout": "signals:Dropout",
}

setup(
    name=NAME,
    version="0.1.0",
    description="MOSAIC-MR modular reinforcement learning for a torque-driven pendulum, on ROS 2",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        (f"share/{NAME}/config", glob("config/*")),
    ],
    install_requires=[
        "joblib>=1.3",
        "matplotlib>=3.6",
        "numba>=0.60",
        "numpy>=1.26",
        "pydantic>=2.7",
        "PyYAML>=6",
        "rich>=13",
        "scipy>=1.11",
    ],
    extras_require={"test": ["pytest", "hypothesis"]},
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
