"""What ends a process."""

import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
# `ros2 launch` leaves its nodes running when it gets SIGTERM, and any parent does on SIGKILL.
END_WITH_PARENT = ("setpriv", "--pdeathsig", "TERM")


@contextmanager
def noted_signals() -> Iterator[list[int]]:
    """Yields a list that grows by each stop signal, which does nothing else."""
    signals: list[int] = []
    with ExitStack() as cleanup:
        for number in STOP_SIGNALS:
            former = signal.signal(number, lambda number, _: signals.append(number))
            cleanup.callback(signal.signal, number, former)
        yield signals
