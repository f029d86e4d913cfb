"""Fixtures for tests with live nodes. See harness.py."""

import fcntl

import pytest


@pytest.fixture(autouse=True)
def _take_turns(request, tmp_path_factory):
    """A test that is marked `alone` waits for the other workers, and holds them up."""
    folder = tmp_path_factory.getbasetemp().parent
    alone = request.node.get_closest_marker("alone")
    with (folder / "running.lock").open("w") as running:
        with (folder / "queue.lock").open("w") as queue:
            fcntl.flock(queue, fcntl.LOCK_EX)
            fcntl.flock(running, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        yield


@pytest.fixture
def graph(tmp_path):
    """A ROS graph for one test."""
    from harness import Graph  # here, so that the core's tests run without ROS

    with Graph(tmp_path) as graph:
        yield graph


@pytest.fixture(scope="module")
def shared_graph(tmp_path_factory):
    """A ROS graph whose processes serve every test of a file."""
    from harness import Graph

    with Graph(tmp_path_factory.mktemp("graph")) as graph:
        yield graph
