"""Fixtures for tests with live nodes. See harness.py."""

import pytest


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
