"""Runs a node's callbacks on one thread, at a fraction of the cost of rclpy's executor."""

import inspect
import math
import time
from contextlib import suppress
from typing import Any

from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node

from mosaic_mr_ros.graph.queueing import time_queued

_rcl: Any = rclpy_implementation  # as rclpy.wait_for_message uses it
_KINDS = ("subscription", "timer", "client", "service")
_HOUSEKEEPING = 0.1  # s between the executor's rounds, when no request or answer calls for one
_BACKLOG = 0.002  # s in the queue, which a message spends only behind a long callback


def _deliver(ready: list[Any], arities: dict[Any, int]) -> None:
    """A message of each ready subscription, or a whole backlog, in the order of their arrival.

    At one message for each long tick, a backlog would never end. A topic at a time, states would
    overtake the commands that caused them.
    """
    heads: dict[Any, Any] = {}
    room = {subscription: subscription.qos_profile.depth or 1 for subscription in arities}
    while True:
        for each in ready:
            wanted = room[each] and each not in heads
            if wanted and (taken := each.handle.take_message(each.msg_type, False)):
                heads[each], room[each] = taken, room[each] - 1
        if not heads:
            return
        oldest = min(heads, key=lambda each: heads[each][1]["received_timestamp"])
        taken = heads.pop(oldest)
        ready = list(arities) if time_queued(taken[1], math.inf) > _BACKLOG else []
        oldest.callback(*taken[: arities[oldest]])


class Spinner:
    """Calls timers and subscriptions directly, and leaves everything else to the executor.

    The executor builds two wait sets and a task for each message, which takes several times as
    long as any of our callbacks. Its successor, EventsExecutor, is experimental and fails to spin.
    """

    def __init__(self, node: Node) -> None:
        self._node = node
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        self._entities: list[list[Any]] = []
        self._waiting: Any = None
        self._due = -math.inf
        self._survey()

    def spin_once(self, timeout: float = _HOUSEKEEPING) -> bool:
        """Wait, then run each ready callback. True if a message was taken."""
        waiting, (subscriptions, timers, *_) = self._waiting, self._entities
        waiting.clear_entities()
        for add, handle in self._members:
            add(handle)
        waiting.wait(round(timeout * 1e9))
        for timer in timers:
            if timer.handle.is_timer_ready():
                timer.handle.call_timer()
                timer.callback()
        ready = waiting.get_ready_entities("subscription")
        _deliver([each for each in subscriptions if each.handle.pointer in ready], self._arities)
        asked = waiting.get_ready_entities("service") or waiting.get_ready_entities("client")
        if asked or time.monotonic() >= self._due:
            self._keep_house()
        return bool(ready)

    def _keep_house(self) -> None:
        """One round of services, answers, events and coroutines."""
        self._due = time.monotonic() + _HOUSEKEEPING
        served = set()
        with suppress(TimeoutException):
            while True:
                task, entity, _ = self._executor.wait_for_ready_callbacks(timeout_sec=0)
                task()
                task.result()  # raises what the callback raised
                if entity and entity in served:
                    break  # a timer that is always due would keep the executor in charge
                served.add(entity)
        self._survey()

    def _survey(self) -> None:
        """Follow the node's entities, which a new parameter or a transition may have changed."""
        node = self._node
        entities = [list(getattr(node, f"{kind}s")) for kind in _KINDS]
        if entities == self._entities:
            return
        self._entities = entities
        subscriptions, *others = map(len, entities)
        self._waiting = _rcl.WaitSet(subscriptions, 0, *others, 0, node.context.handle)
        self._members = [
            (getattr(self._waiting, f"add_{kind}"), entity.handle)
            for kind, members in zip(_KINDS, entities, strict=True)
            for entity in members
        ]
        # A second argument is the message's info.
        self._arities = {
            each: len(inspect.signature(each.callback).parameters) for each in entities[0]
        }
