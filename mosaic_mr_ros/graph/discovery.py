"""How nodes find each other. Call these before ROS is initialised; children inherit them."""

import os
from importlib.metadata import distributions
from pathlib import Path

# Each of these reaches other computers whatever the discovery range.
REMOTE_DISCOVERY = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER")
PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")


def keep_discovery_local() -> None:
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    for variable in REMOTE_DISCOVERY:
        os.environ.pop(variable, None)


def use_dds_profile() -> None:
    """Give Fast DDS the settings in fastdds.xml, unless the user has a profile."""
    if not any(map(os.environ.get, PROFILE_VARIABLES)):
        # Jazzy reads only the second variable, and later releases warn of it.
        jazzy = any(found.version.startswith("7.") for found in distributions(name="rclpy"))
        os.environ[PROFILE_VARIABLES[jazzy]] = str(Path(__file__).with_name("fastdds.xml"))
