"""Fixtures for tests with live nodes (see harness.py), and how the workers share the files."""

import gc
import os

import pytest

# Live tests need the processor at once but only in part, and the others fill the gaps. So these
# workers take the live files, and the rest begin at the far end of the queue, at a low priority.
_LIVE_WORKERS = ("gw0", "gw1")
_NICENESS = 10
# The short files are in the middle, so that no worker finishes long after the others.
_LONG_LIVE = (
    "test_demo.py",
    "test_spoilt_signals.py",
    "test_goal_source_nodes.py",
    "test_bench.py",
    "test_faults_live.py",
    "test_check_command.py",
    "test_monitor_live.py",
)
_LONG_AFTER_LIVE = (
    "test_chain_learning.py",
    "test_preflight.py",
    "test_paper_studies.py",
    "test_fit.py",
    "test_reading_intent.py",
)
_LONG_FROM_THE_END = (
    "test_stalls.py",
    "test_social_studies.py",
    "test_single_faults.py",
    "test_robustness.py",
    "test_default_studies.py",
    "test_default_learning.py",
)


def pytest_configure():
    if os.environ.get("PYTEST_XDIST_WORKER", _LIVE_WORKERS[0]) not in _LIVE_WORKERS:
        os.nice(_NICENESS)


def pytest_collection_modifyitems(items):
    live = {item.path.name for item in items if {"graph", "shared_graph"} & {*item.fixturenames}}
    front, back = [*_LONG_LIVE, *sorted(live), *_LONG_AFTER_LIVE], _LONG_FROM_THE_END

    def place(item):
        name = item.path.name
        if name in back:
            return len(front) + len(back) - back.index(name)
        return front.index(name) if name in front else len(front)

    items.sort(key=place)


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks through every library that a test file imports


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    from xdist.scheduler import LoadFileScheduling

    class FromBothEnds(LoadFileScheduling):
        def _assign_work_unit(self, node):
            if node.gateway.id not in _LIVE_WORKERS:
                self.workqueue.move_to_end(next(reversed(self.workqueue)), last=False)
            super()._assign_work_unit(node)

    config.option.loadscopereorder = False
    return FromBothEnds(config, log)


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
