"""The widget, headless, against the real nodes."""

import gc
import math
import os
import signal
import sys
import time
from contextlib import closing

import numpy as np
import pytest
from harness import Graph
from std_msgs.msg import Float64MultiArray

from mosaic_mr_ros.apps.configuration import shipped

pyqtgraph = pytest.importorskip("pyqtgraph")

JOINT = {"joint": "hip", "upright_position": 2.0, "direction": -1}
# Long timeouts: a loaded machine must not trip what only the buttons should.
DRIVE = {**JOINT, "torque_limit": 15, "state_timeout": 5}


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with (
        Graph(tmp_path_factory.mktemp("rig"), "/lab") as graph,
        pytest.MonkeyPatch.context() as env,
    ):
        for name, value in (
            ("ROS_DOMAIN_ID", str(graph.domain)),
            ("QT_QPA_PLATFORM", "offscreen"),
            ("XDG_CONFIG_HOME", str(graph.folder / "settings")),
        ):
            env.setenv(name, value)
            graph.environment[name] = value
        graph.start("mosaic_controller", autoconfigure=True, lowering_time=0, **DRIVE)
        graph.start("mosaic_guard", command_timeout=5, **DRIVE)
        graph.start("mosaic_task", goal=1.0, **JOINT)
        graph.start("mosaic_simulator", start_spread=0, **JOINT)
        graph.application = pyqtgraph.mkQApp()
        yield graph


@pytest.fixture
def monitor(rig, monkeypatch):
    from mosaic_mr_ros.monitor.widget import Monitor

    errors = []  # without a hook, PyQt aborts pytest on an error in a slot
    monkeypatch.setattr(sys, "excepthook", lambda _, error, __: errors.append(error))
    widget = Monitor()
    widget.show()
    widget.wait = lambda condition, what: rig.wait(
        lambda: rig.application.processEvents() or condition(), what
    )
    yield widget
    widget.shut_down()
    # As rqt does. Left to Python's collector, it could be freed amid one of its own updates.
    widget.deleteLater()
    rig.application.sendPostedEvents(None, pyqtgraph.QtCore.QEvent.Type.DeferredDelete)
    if errors:
        raise errors[0]


def press(monitor, name):
    """Click until the node has been discovered and agrees."""

    def done():
        if monitor.connection.notice == f"{name}: sent":
            return False
        if monitor.connection.notice.startswith(f"{name}: done"):
            return True
        monitor.buttons[name].click()
        return False

    monitor.wait(done, f"{name} to succeed")


def test_it_finds_the_rig_arms_it_shows_it_and_stops_it(rig, monitor):
    values = lambda name: monitor.drawing.values[name]  # noqa: E731
    monitor.wait(lambda: "controller: inactive" in monitor.health.toPlainText(), "the controller")
    monitor.wait(lambda: math.isfinite(values("angle") + values("goal")), "the joint")
    assert monitor.chooser.currentText() == "/lab"
    assert (math.cos(values("angle")), values("goal")) == pytest.approx((-1, 1), abs=0.01)
    assert "no responsibilities yet" in monitor.banner.text()

    press(monitor, "clear")
    press(monitor, "activate")
    plots = monitor.plots
    monitor.wait(lambda: all(lanes.modules for lanes in plots.lanes.values()), "the three banks")
    monitor.wait(lambda: abs(values("torque")) > 0 and not monitor.banner.isVisible(), "torque")
    monitor.wait(lambda: "latency p99" in monitor.health.toPlainText(), "loop health")
    monitor.wait(lambda: 0.5 < values("rest") < 1, "the best resting angle, short of the goal")
    assert len(plots.lanes["control"].modules) < 8  # of 32 slots
    assert list(plots.td_curves) == plots.lanes["control"].modules
    assert plots.curves["reward"].isVisible()
    assert not plots.curves["partner"].isVisible()

    monitor.pause.click()
    held, history = values("angle"), monitor.connection.history
    monitor.wait(lambda: history.series["angle"].latest(time.monotonic()) != held, "motion")
    assert values("angle") == held
    press(monitor, "deactivate")
    assert rig.lifecycle_state() == "inactive"
    monitor.wait(lambda: "responsibilities are stale" in monitor.banner.text(), "the warning")
    press(monitor, "stop")
    monitor.wait(lambda: "stop service was called" in monitor.health.toPlainText(), "the latch")


def test_a_stop_that_reaches_nobody_says_so_and_bad_names_change_nothing(monitor):
    monitor.choose(" elsewhere/ ")
    monitor.buttons["stop"].click()
    monitor.refresh()
    assert "FAILED" in monitor.notice.text()
    assert "hardware stop" in monitor.notice.text()
    monitor.choose("<b>9 lives")
    assert "no ROS namespace" in monitor.connection.notice
    assert monitor.chooser.currentText() == monitor.connection.namespace == "/elsewhere"


def test_a_module_keeps_its_colour_and_text_stays_text(rig, monitor):
    from mosaic_mr_ros.monitor.history import Status

    monitor.choose("quiet")
    publish = {
        topic: rig.node.create_publisher(Float64MultiArray, f"/quiet/{topic}", 1).publish
        for topic in ("responsibility/control", "td_error")
    }

    def colours(*shares):
        def shown():
            for send in publish.values():
                send(Float64MultiArray(data=shares))
            return shares.index(1.0) in monitor.plots.td_curves

        monitor.wait(shown, "the module")
        return {m: curve.opts["pen"].color().name() for m, curve in monitor.plots.td_curves.items()}

    alone, joined = colours(0.0, 0.0, 1.0), colours(1.0, 0.0, 0.0)
    assert (alone.keys(), joined.keys()) == ({2}, {0, 2})
    assert alone[2] == joined[2] != joined[0]
    monitor.health.draw({"node": Status(0, 2, "<img src=x> & <b>", {})})
    assert "<img src=x> & <b>" in monitor.health.toPlainText()


def test_one_poll_empties_the_queue(rig):
    from mosaic_mr_ros.monitor.connection import Connection

    publisher = rig.node.create_publisher(Float64MultiArray, "/burst/td_error", 10)
    with closing(Connection("burst")) as connection:

        def newest_after_a_burst():
            for value in range(8):
                publisher.publish(Float64MultiArray(data=[float(value)]))
            time.sleep(0.1)  # best effort has no acknowledgement to wait for
            connection.poll()
            return connection.history.series["td_error"].latest(time.monotonic())

        rig.wait(lambda: newest_after_a_burst() == 7, "the end of a burst")


def test_settings_come_back_and_damaged_ones_are_ignored(monitor):
    saved = {}
    monitor.restore({"namespace": "left", "span": "45"}.get)
    monitor.restore({"namespace": "not valid", "span": "soon"}.get)
    monitor.save(saved.__setitem__)
    assert saved == {"namespace": "/left", "span": 45}


def test_the_command_opens_a_window_and_saves_on_a_signal(rig):
    process = rig.run([sys.executable, "-m", "mosaic_mr_ros", "monitor", "--namespace", "lab"])
    name = f"mosaic_monitor_{process.pid}"
    rig.wait(lambda: name in rig.node.get_node_names(), "the monitor's node")
    assert process.stop(signal.SIGTERM) == 0, process.output
    settings = rig.folder / "settings" / "mosaic_mr_ros" / "monitor.conf"
    assert "namespace=/lab" in settings.read_text()


def test_without_a_display_the_command_explains(monkeypatch, capsys):
    from mosaic_mr_ros.cli import main

    monkeypatch.setattr(os, "environ", {})
    assert main(["monitor"]) == 2
    assert "needs a display" in capsys.readouterr().err


def test_a_half_typed_namespace_is_taken_back_after_a_garbage_collection(monitor):
    gc.collect()
    monitor.chooser.setEditText("/hal")
    monitor.chooser.lineEdit().editingFinished.emit()
    assert monitor.chooser.currentText() == monitor.connection.namespace


def test_a_simulated_cart_pole_is_driven_rewarded_and_drawn(rig, monitor):
    mirrored = {"cart": {"direction": -1}, "pole": {"zero_position": 1.0}}
    there = ["-r", "__ns:=/cart"]
    rig.start("mosaic_simulator", there, model="cart_pole", mechanism=mirrored)
    rig.start("mosaic_task", there, model="cart_pole", mechanism=mirrored, goals={"cart": 0.4})
    urdf = str(shipped("cart_pole.urdf"))
    rig.start("mosaic_guard", there, urdf=urdf, mechanism=mirrored, autostart=True, state_timeout=5)
    monitor.choose("cart")
    history, drawing = monitor.connection.history, monitor.drawing
    monitor.wait(lambda: drawing.picture and len(drawing.picture.goal), "the pose and its goal")
    cart, _, tip = drawing.picture.points
    assert (tip - cart) * history.camera.radius == pytest.approx([0, -0.5], abs=1e-6)
    reward = lambda: history.series["reward"].latest(time.monotonic())  # noqa: E731
    monitor.wait(lambda: reward() == pytest.approx(-1 - 0.1 * 0.4**2), "the reward")
    assert "must be from -1.8" in rig.set_parameter("/cart/mosaic_task", "goals.cart", 2).reason
    assert rig.set_parameter("/cart/mosaic_task", "weights.cart", 1).successful
    monitor.wait(lambda: reward() == pytest.approx(-1 - 0.4**2), "the new weight")

    command = rig.node.create_publisher(Float64MultiArray, "/cart/torque_command", 1).publish
    position = lambda: history.series["angle"].latest(time.monotonic())  # noqa: E731
    monitor.wait(lambda: command(Float64MultiArray(data=[2.0])) or position() < -0.02, "motion")
    curves = monitor.plots.joints.curves
    monitor.wait(lambda: curves["torque"][0].isVisible(), "the command's curve")
    assert [len(curves[name]) for name in ("angle", "torque")] == [2, 1]
    assert not monitor.plots.curves["angle"].isVisible()


def test_with_full_banks_and_tiny_errors_every_axis_has_labels_that_stand_apart(rig, monitor):
    monitor.choose("crowded")
    history, plots, now = monitor.connection.history, monitor.plots, time.monotonic()
    for tick in range(64):
        said = {"reward_bank": np.eye(8)[tick % 8], "control": np.eye(32)[tick % 32]}
        said |= {"td_error": [-1e-5 * tick] * 32, "torque": [0.1 - tick / 150]}
        for name, values in said.items():
            history.series[name].add(now - 0.05 * (64 - tick), values)
    monitor.pause.click()
    for _ in range(2):  # the first settles which panels there are
        plots.draw(history, now, 30)
        rig.application.processEvents()
    picture = plots.grab()
    with pyqtgraph.QtGui.QPainter(picture) as painter:
        curves = plots.td_curves[0], plots.curves["torque"]
        panels = [curve.getViewBox().parentItem() for curve in curves]
        for panel in *panels, plots.lanes["reward_bank"].plot, plots.lanes["control"].plot:
            *_, labels = panel.getAxis("left").generateDrawSpecs(painter)
            heights = sorted(box.center().y() for box, *_ in labels)
            assert min(np.diff(heights)) > painter.fontMetrics().capHeight()
