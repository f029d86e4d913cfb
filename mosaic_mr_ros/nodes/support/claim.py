"""One simulator to a name, known at once: on a busy computer, discovery can take seconds."""

import errno
import hashlib
import socket

from mosaic_mr_ros.core.errors import InputError

TAKEN = "another simulation is running: end it, or set another ROS_DOMAIN_ID"


def claim_simulator(domain: int, name: str) -> socket.socket:
    """Hold a simulator's full name until the result is closed or this process ends."""
    # An abstract socket leaves no file, and is seen by all who share this loopback.
    address = f"\0mosaic-mr-{domain}-{hashlib.sha256(name.encode()).hexdigest()}"
    claim = socket.socket(socket.AF_UNIX)
    try:
        claim.bind(address)
    except OSError as error:
        claim.close()
        if error.errno == errno.EADDRINUSE:
            raise InputError(TAKEN) from None
        raise
    return claim
