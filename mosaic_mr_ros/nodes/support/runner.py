"""The main loop of every executable."""

import faulthandler
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.timer import Timer

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.graph.discovery import use_dds_profile
from mosaic_mr_ros.graph.lean_executor import LeanExecutor
from mosaic_mr_ros.graph.lifetime import STOP_SIGNALS, noted_signals

_LONGEST_TEARDOWN = 10.0  # s, far beyond a healthy one: only a deadlock takes so long
_LONGEST_WAIT = 0.1  # s between looks at the signals, so that Ctrl-C acts at once
_BACKGROUND = "background"


def run(make_node: Callable[[], Node], make_executor: Callable[[Node], Any] = LeanExecutor) -> int:
    """Spin a node until a signal, and return the exit status.

    The node's `close()`, if it has one, is called on every way out, while it can still publish.
    An InputError or OSError is printed without a traceback and gives status 2.
    """
    signals: list[int] = []
    for number in STOP_SIGNALS:
        signal.signal(number, lambda number, _: signals.append(number))
    status = 0
    try:
        _init()
        node = make_node()
        _spin(node, make_executor(node), signals)
    except (InputError, OSError) as error:
        print(f"{Path(sys.argv[0]).name}: {error}", file=sys.stderr, flush=True)
        status = 2
    finally:
        # Python drops its handlers as it exits, and `ros2 launch` repeats a Ctrl-C.
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        rclpy.try_shutdown()
    if any(thread.name == _BACKGROUND for thread in threading.enumerate()):
        os._exit(status)  # an orderly exit would unload LLVM under the thread that compiles
    return status


def in_background[T](work: Callable[[], T]) -> Future[T]:
    """For what may compile, so that the node answers meanwhile. An exit does not wait for it."""
    future: Future[T] = Future()

    def attempt() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=attempt, name=_BACKGROUND, daemon=True).start()
    return future


async def finished(node: Node, future: Future[Any]) -> None:
    """In a service's callback: wait for another thread, while the node spins on."""
    done: Any = rclpy.Future(executor=node.executor)
    future.add_done_callback(lambda _: done.set_result(None))
    await done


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


def _init() -> None:
    use_dds_profile()
    try:
        # rclpy's own handlers would shut the context down before the last zero is sent.
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # such as a parameter file that ROS cannot parse
        raise InputError(str(error)) from None


def _spin(node: Node, executor: Any, signals: list[int]) -> None:
    try:
        while not signals:
            executor.spin_once(_LONGEST_WAIT)
    finally:
        try:
            if hasattr(node, "close"):
                node.close()
        finally:
            # Fast DDS can deadlock as a peer leaves, and then never returns from a teardown.
            faulthandler.dump_traceback_later(_LONGEST_TEARDOWN, exit=True)
            node.destroy_node()
