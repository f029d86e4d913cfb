import signal
import sys

import pytest
from rcl_interfaces.srv import DescribeParameters

NODE = """
import sys
from pydantic import Field
from rclpy.node import Node
from mosaic_mr_ros.core.schema import Schema
from mosaic_mr_ros.nodes.support.diagnostics import OK, Diagnostics
from mosaic_mr_ros.nodes.support.parameters import Parameters
from mosaic_mr_ros.nodes.support.runner import run

class Wind(Schema):
    force: float = Field(0.0, ge=0, description="Force, N.")

class Settings(Schema):
    limit: float
    span: tuple[float, float] | None = None
    wind: Wind = Wind()

class Example(Node):
    def __init__(self):
        super().__init__("example")
        parameters = Parameters(self, Settings, live=["wind.force"])
        Diagnostics(self, lambda: (OK, repr(parameters.settings), {}))

    def close(self):
        print("closed", flush=True)

sys.exit(run(Example))
"""


def start(graph, *parameters, code=NODE):
    words = [word for parameter in parameters for word in ("-p", parameter)]
    return graph.run([sys.executable, "-c", code, "--ros-args", *words])


def test_parameters_follow_the_schema(graph):
    process = start(graph, "limit:=1", "span:=[1, 2]")
    graph.status("example", "limit=1.0, span=(1.0, 2.0)")
    assert graph.set_parameter("example", "wind.force", 5).successful
    graph.status("example", "force=5.0")
    assert "wind.force" in graph.set_parameter("example", "wind.force", -1.0).reason
    assert not graph.set_parameter("example", "limit", 2.0).successful
    request = DescribeParameters.Request(names=["wind.force"])
    (found,) = graph.call(DescribeParameters, "example/describe_parameters", request).descriptors
    assert (found.description, found.additional_constraints) == ("Force, N.", ">= 0")
    assert process.stop(signal.SIGHUP) == 0
    assert "closed" in process.output


def test_a_teardown_that_hangs_does_not_keep_the_process(graph):
    stuck = "Example.destroy_node = lambda _: __import__('ctypes').PyDLL(None).sleep(900)\n"
    process = start(graph, "limit:=1", code=NODE.replace("sys.exit(", f"{stuck}sys.exit("))
    graph.status("example")
    process.terminate()
    assert process.wait(120) == 1
    assert "closed" in process.output


@pytest.mark.parametrize(
    ("parameter", "cause"), [("limt:=1", "did you mean limit?"), ("limit:=fast", "limit: Input")]
)
def test_a_bad_parameter_is_refused_by_name(graph, parameter, cause):
    process = start(graph, parameter)
    assert process.wait(60) == 2
    assert cause in process.output
    assert "Traceback" not in process.output
