"""How long a message waited for its callback."""

import time
from collections.abc import Mapping
from typing import Any


def time_queued(info: Mapping[str, Any], longest: float = 1.0) -> float:
    """Seconds since the middleware received a message; 0 if it does not say."""
    queued = (time.time_ns() - info["received_timestamp"]) * 1e-9
    return float(queued) if 0 < queued < longest else 0.0
