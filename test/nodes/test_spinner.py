"""The spinner serves whatever rclpy's executor would."""

import time

import pytest
import rclpy
from rclpy.task import Future
from std_msgs.msg import Float64
from std_srvs.srv import Trigger

from mosaic_mr_ros.graph.spinner import Spinner


@pytest.fixture
def node(shared_graph):
    node = rclpy.create_node("spun", context=shared_graph.context)
    yield node
    node.destroy_node()


def spin_until(spinner, condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        spinner.spin_once()


def test_it_follows_entities_that_come_and_go(node):
    spinner, plain, informed = Spinner(node), [], []
    publisher = node.create_publisher(Float64, "number", 10)
    timer = node.create_timer(0.01, lambda: publisher.publish(Float64(data=2.5)))
    node.create_subscription(Float64, "number", lambda message: plain.append(message.data), 10)
    node.create_subscription(Float64, "number", lambda _, info: informed.append(info), 10)
    spin_until(spinner, lambda: plain and informed)
    assert plain[0] == 2.5
    assert informed[0]["received_timestamp"] > 0
    timer.cancel()
    while spinner.spin_once():
        pass
    count = len(plain)
    assert not spinner.spin_once()
    timer.reset()
    spin_until(spinner, lambda: len(plain) > count)


def test_timers_go_on_while_a_service_awaits(node):
    spinner, ticks = Spinner(node), []
    finished = Future(executor=node.executor)

    async def serve(_, response):
        ticks.clear()
        response.message = await finished
        return response

    group = rclpy.callback_groups.ReentrantCallbackGroup()
    node.create_service(Trigger, "slow", serve, callback_group=group)
    node.create_timer(0.01, lambda: ticks.append(None))
    client = node.create_client(Trigger, "slow")
    spin_until(spinner, client.service_is_ready)
    answer = client.call_async(Trigger.Request())
    spin_until(spinner, lambda: len(ticks) > 30)
    assert not answer.done()
    finished.set_result("done")
    spin_until(spinner, answer.done)
    assert answer.result().message == "done"


@pytest.mark.parametrize("kind", ["timer", "service"])
def test_an_error_in_a_callback_is_not_swallowed(node, kind):
    spinner = Spinner(node)
    if kind == "timer":
        node.create_timer(0.01, lambda: 1 / 0)
    else:
        node.create_service(Trigger, "broken", lambda request, response: 1 / 0)
        client = node.create_client(Trigger, "broken")
        spin_until(spinner, client.service_is_ready)
        client.call_async(Trigger.Request())
    with pytest.raises(ZeroDivisionError):
        spin_until(spinner, lambda: False)


def test_a_backlog_is_taken_before_the_next_long_tick(node):
    spinner, heard, ticks = Spinner(node), [], []
    publisher = node.create_publisher(Float64, "queue", 10)
    node.create_subscription(Float64, "queue", lambda message: heard.append(message.data), 10)
    spin_until(spinner, lambda: publisher.publish(Float64(data=0.0)) or heard)

    def tick():
        ticks.append(len(ticks) - heard[-1])  # by how many ticks the newest message is behind
        for _ in range(4):
            publisher.publish(Float64(data=float(len(ticks))))
        time.sleep(0.02)

    node.create_timer(0.01, tick)
    spin_until(spinner, lambda: len(ticks) >= 20)
    assert max(ticks) <= 1


def test_a_backlog_on_two_topics_keeps_its_order(node):
    spinner, heard = Spinner(node), []
    states, commands = (node.create_publisher(Float64, name, 50) for name in ("state", "command"))
    for name in ("state", "command"):
        node.create_subscription(Float64, name, lambda message: heard.append(message.data), 50)
    for mark, publisher in ((-1.0, states), (-2.0, commands)):
        spin_until(spinner, lambda p=publisher, m=mark: p.publish(Float64(data=m)) or m in heard)
    while spinner.spin_once():
        pass
    heard.clear()
    for number in range(40):
        (states if number % 10 else commands).publish(Float64(data=float(number)))
    time.sleep(0.05)
    spin_until(spinner, lambda: len(heard) == 40)
    assert heard == list(range(40))
