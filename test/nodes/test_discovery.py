import os
import socket
import time

import numpy as np
import pytest
from fake_rig import Commander
from harness import PATIENCE
from sensor_msgs.msg import JointState

from mosaic_mr_ros.graph.discovery import PROFILE_VARIABLES, use_dds_profile

# From the DDSI-RTPS and XTypes specifications.
BUILTIN_ENDPOINTS, TYPE_LOOKUP = bytes.fromhex("58000400"), 0xF000


@pytest.fixture
def graph(graph):
    """Its children do not inherit the probe's profile."""
    for variable in PROFILE_VARIABLES:
        graph.environment.pop(variable, None)
    return graph


def test_a_node_announces_itself_at_the_default_rate_and_looks_up_no_types(graph):
    times, deadline = [], time.monotonic() + PATIENCE
    with socket.socket(type=socket.SOCK_DGRAM) as peer:
        peer.bind(("127.0.0.1", 7410 + 250 * graph.domain + 2 * 20))  # as the 21st participant
        peer.settimeout(PATIENCE)
        guard = graph.start("mosaic_guard", torque_limit=2)
        while len(times) < 8:  # the first six come in a burst
            assert time.monotonic() < deadline
            packet = peer.recv(4096)
            if int.from_bytes(packet[12:14], "little") == guard.pid & 0xFFFF:
                times.append(time.monotonic())
    assert np.diff(times).max() > 1.5  # 3 s by default; frequent ones make a deadlock likelier
    assert not int.from_bytes(packet.split(BUILTIN_ENDPOINTS)[1][:4], "little") & TYPE_LOOKUP
    assert "PROFILES_FILE" not in guard.output


def test_a_driver_with_the_default_settings_still_connects(graph):
    empty = graph.folder / "profile.xml"
    empty.write_text('<profiles><participant profile_name="unused"/></profiles>')
    states = graph.record(JointState, "joint_states")
    graph.start("mosaic_guard", torque_limit=2, autostart=True, state_timeout=5)
    graph.environment |= dict.fromkeys(PROFILE_VARIABLES, str(empty))
    graph.start("mosaic_simulator")
    Commander(graph, [1.0])
    graph.wait(lambda: states and states[-1].effort[0] > 0.5, "the torque to reach the driver")


@pytest.mark.parametrize("variable", PROFILE_VARIABLES)
def test_the_users_own_profile_is_left_alone(monkeypatch, variable):
    monkeypatch.setattr(os, "environ", {variable: "mine.xml"})
    use_dds_profile()
    assert os.environ == {variable: "mine.xml"}
