"""Fixtures for tests with live nodes. See harness.py."""

import fcntl

import pytest

# The workers take files in this order, and then the rest, so that none ends long after the others.
# A test that runs alone waits for those under way, so it starts beside files of short tests.
_FIRST = (
    "test_controller_node.py",
    "test_preflight.py",
    "test_single_faults.py",
    # From here on, the longest first: each takes half a minute or more.
    "test_chain_learning.py",
    "test_paper_studies.py",
    "test_spoilt_signals.py",
    "test_default_studies.py",
    "test_social_studies.py",
    "test_demo.py",
    "test_robustness.py",
    "test_stalls.py",
    "test_launched_scenarios.py",
    "test_default_learning.py",
    "test_check_command.py",
    "test_bench.py",
    "test_armed_rig.py",
    "test_fit.py",
    "test_faults_live.py",
    "test_guard_node.py",
    "test_ros_habits.py",
    "test_goal_source_nodes.py",
    "test_monitor_live.py",
    "test_reading_intent.py",
)


def pytest_collection_modifyitems(items):
    places = {name: place for place, name in enumerate(_FIRST)}
    items.sort(key=lambda item: places.get(item.path.name, len(places)))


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
