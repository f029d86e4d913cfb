"""The main loop of every executable."""

import faulthandler
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import rclpy
from lifecycle_msgs.srv import ChangeState
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.timer import Timer

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.graph.discovery import use_dds_profile
from mosaic_mr_ros.graph.lifetime import STOP_SIGNALS
from mosaic_mr_ros.graph.spinner import Spinner

_LONGEST_TEARDOWN = 10.0  # s


def run(make_node: Callable[[], Node], slow_start: bool = False) -> int:
    """Spin a node until a signal, and return the exit status.

    The node's `close()`, if it has one, is called on every way out, while it can still publish.
    An InputError or OSError is printed without a traceback and gives status 2. With `slow_start`
    a signal also ends `make_node`, which must then leave nothing to clean up.
    """
    signals: list[int] = []

    def stop(number: int, _: object) -> None:
        signals.append(number)
        if slow_start:
            sys.exit(0)

    for number in STOP_SIGNALS:
        signal.signal(number, stop)
    try:
        _init()
        node = make_node()
        slow_start = False
        _spin(node, signals)
    except (InputError, OSError) as error:
        print(f"{Path(sys.argv[0]).name}: {error}", file=sys.stderr)
        return 2
    finally:
        # Python drops its handlers as it exits, and `ros2 launch` repeats a Ctrl-C.
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        rclpy.try_shutdown()
    return 0


@contextmanager
def noted_signals() -> Iterator[list[int]]:
    """Yields a list that grows by each stop signal, which does nothing else."""
    signals: list[int] = []
    with ExitStack() as cleanup:
        for number in STOP_SIGNALS:
            former = signal.signal(number, lambda number, _: signals.append(number))
            cleanup.callback(signal.signal, number, former)
        yield signals


@contextmanager
def deferred_interrupts() -> Iterator[Callable[[], None]]:
    """Yields a function that raises KeyboardInterrupt, once, if a stop signal has come.

    Raised by the handler, it could land inside rclpy, which turns it into a RuntimeError.
    """

    def interrupt() -> None:
        if signals:
            signals.clear()
            raise KeyboardInterrupt

    with noted_signals() as signals:
        yield interrupt
    interrupt()


def steady_timer(node: Node, period: float, callback: Callable[[], None]) -> Timer:
    """A timer that goes on when simulated time pauses or the system clock is set."""
    return node.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


def survive_invalid_transitions(node: LifecycleNode) -> None:
    """Refuse a transition that the state does not allow, where Jazzy's rclpy ends the process."""
    service = next(s for s in node.services if s.srv_type is ChangeState)
    change = service.callback

    def guarded(request: Any, response: Any) -> Any:
        try:
            return change(request, response)
        except RuntimeError:
            return response

    service.callback = guarded


def _init() -> None:
    use_dds_profile()
    try:
        # rclpy's own handlers would shut the context down before the last zero is sent.
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # such as a parameter file that ROS cannot parse
        raise InputError(str(error)) from None


def _spin(node: Node, signals: list[int]) -> None:
    spinner = Spinner(node)
    try:
        while not signals:
            spinner.spin_once()
    finally:
        try:
            if hasattr(node, "close"):
                node.close()
        finally:
            # Fast DDS can deadlock as a peer leaves, and then never returns from a teardown.
            faulthandler.dump_traceback_later(_LONGEST_TEARDOWN, exit=True)
            node.destroy_node()
