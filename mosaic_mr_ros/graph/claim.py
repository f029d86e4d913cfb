"""One simulator to a name, known at once: on a busy computer, discovery can take seconds."""

import errno
import hashlib
import os
import socket

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.graph.names import SIMULATOR

TAKEN = "another simulation is running: end it, or set another ROS_DOMAIN_ID"


def claim_simulator(namespace: str, name: str = SIMULATOR) -> socket.socket:
    """Hold the name in this domain until the result is closed or this process ends."""
    domain = os.environ.get("ROS_DOMAIN_ID", "").lstrip("0")
    key = f"{domain}/{namespace.strip('/')}/{name}"
    # An abstract socket leaves no file, and is seen by all who share this loopback.
    address = f"\0mosaic-mr-{hashlib.sha256(key.encode()).hexdigest()}"
    claim = socket.socket(socket.AF_UNIX)
    try:
        claim.bind(address)
    except OSError as error:
        claim.close()
        if error.errno == errno.EADDRINUSE:
            raise InputError(TAKEN) from None
        raise
    return claim
