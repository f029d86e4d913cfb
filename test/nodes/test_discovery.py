import os
import socket
import time
from collections import defaultdict

import numpy as np
import pytest

from mosaic_mr_ros.nodes.support.discovery import PROFILE_VARIABLES, announce_often


def test_a_node_announces_itself_more_often_than_fast_dds_would(graph):
    for variable in PROFILE_VARIABLES:
        graph.environment.pop(variable, None)
    heard = defaultdict(list)
    with socket.socket(type=socket.SOCK_DGRAM) as peer:
        peer.bind(("127.0.0.1", 7410 + 250 * graph.domain + 2 * 20))  # RTPS's 21st participant
        peer.settimeout(60)
        guard = graph.start("mosaic_guard", torque_limit=2)
        times = heard[guard.pid & 0xFFFF]
        while len(times) < 12:  # the first six come in a burst
            sender = int.from_bytes(peer.recv(4096)[12:14], "little")  # of its process id
            heard[sender].append(time.monotonic())
    assert np.diff(times[-5:]).min() < 1.5  # 3 s by default; no load lengthens every gap
    assert "PROFILES_FILE" not in guard.output


@pytest.mark.parametrize("variable", PROFILE_VARIABLES)
def test_the_users_own_profile_is_left_alone(monkeypatch, variable):
    monkeypatch.setattr(os, "environ", {variable: "mine.xml"})
    announce_often()
    assert os.environ == {variable: "mine.xml"}
