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


def announce_often() -> None:
    """Let nodes that start later find this one sooner, unless the user has a Fast DDS profile.

    Fast DDS announces a process before it listens, so a new one often misses the only answer of
    a running one, and has to wait for that one's next announcement.
    """
    if not any(map(os.environ.get, PROFILE_VARIABLES)):
        # Jazzy reads only the second variable, and later releases warn of it.
        jazzy = any(found.version.startswith("7.") for found in distributions(name="rclpy"))
        os.environ[PROFILE_VARIABLES[jazzy]] = str(Path(__file__).with_name("fastdds.xml"))
