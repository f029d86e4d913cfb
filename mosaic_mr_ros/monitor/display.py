"""Whether a window can be opened."""

import os

from mosaic_mr_ros.core.errors import InputError


def require_display() -> None:
    """Without one, Qt aborts the process."""
    names = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if not any(map(os.environ.get, names)):
        raise InputError("the monitor needs a display, and DISPLAY is not set (over SSH: ssh -X)")
