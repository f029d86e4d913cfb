"""What ends a process."""

import signal

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
# `ros2 launch` leaves its nodes running when it gets SIGTERM, and any parent does on SIGKILL.
END_WITH_PARENT = ("setpriv", "--pdeathsig", "TERM")
