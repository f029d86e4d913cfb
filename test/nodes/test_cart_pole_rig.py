"""The nodes of the rig launch on a cart-pole, from its URDF to a swing-up."""

import csv
import math
import signal

import pytest
from fake_mechanism import OFFSETS, FakeDriver
from other_mechanisms import CartPole

from mosaic_mr_ros import Agent
from mosaic_mr_ros.apps import stack
from mosaic_mr_ros.apps.configuration import Configuration, shipped
from mosaic_mr_ros.apps.overrides import Overrides
from mosaic_mr_ros.graph.names import CONTROLLER, GUARD


def test_it_is_zeroed_swings_up_and_outlives_its_guard(graph):
    file, checkpoint = graph.folder / "rig.yaml", graph.folder / "learnt.npz"
    template = shipped("rig_cart_pole.yaml").read_text()
    file.write_text(template.replace("urdf: ", f"urdf: {shipped('cart_pole.urdf')} "))
    patient = {"state_timeout": 5.0, "command_timeout": 5.0, "use_sim_time": True}
    parent = [*patient.items(), ("log_directory", str(graph.folder / "log"))]
    nodes = stack.rig(Configuration(file, Overrides({"checkpoint": str(checkpoint)}, parent)))
    processes = {node: graph.start(node, **values) for node, values in nodes.items()}
    graph.wait(lambda: graph.lifecycle_state() == "inactive", "compiling", 900)
    driver = FakeDriver(graph.node, rig := CartPole())
    graph.wait(lambda: graph.trigger(f"{GUARD}/clear").success)
    refused = lambda: not graph.transition("activate") and graph.status(CONTROLLER).message  # noqa: E731
    graph.wait(lambda: "pole: it is 2.00 rad from hanging" in refused())
    graph.wait(
        lambda: "guard, mosaic_task, mosaic_observer" in graph.trigger(f"{CONTROLLER}/zero").message
    )
    driver.waits = True
    graph.wait(lambda: graph.transition("activate"))
    armed = rig.time
    values = graph.values(GUARD)
    for joint, offset in zip(rig.joints, OFFSETS, strict=True):
        assert float(values[f"mechanism.{joint}.zero_position"]) == pytest.approx(offset)

    graph.wait(lambda: rig.upright_for > 1 or rig.time - armed > 13, "a swing-up")
    assert rig.upright_for > 1
    assert rig.farthest < 1.8
    processes[GUARD].stop(signal.SIGKILL)
    graph.status(CONTROLLER, "guard: silent")
    graph.wait(lambda: driver.torque == 0)
    assert processes[CONTROLLER].stop() == 0
    assert [joint.name for joint in Agent.load(checkpoint).mechanism.joints] == ["cart", "pole"]
    with next((graph.folder / "log").glob("*.csv")).open() as log:
        assert any(math.cos(float(row["pole.position"])) < -0.99 for row in csv.DictReader(log))
