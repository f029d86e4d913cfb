import re
import xml.etree.ElementTree as ElementTree
from importlib.metadata import version
from pathlib import Path

from mosaic_mr_ros.apps.configuration import Configuration
from mosaic_mr_ros.apps.reference import reference
from mosaic_mr_ros.apps.stack import simulation
from mosaic_mr_ros.graph.names import SIMULATOR

ROOT = Path(__file__).parents[2]


def examples(language):
    page = (ROOT / "docs" / "simulation.md").read_text(encoding="utf-8")
    return re.findall(f"```{language}\n(.*?)```", page, re.DOTALL)


def test_the_parameter_tables_are_current():
    page = (ROOT / "docs" / "parameters.md").read_text(encoding="utf-8")
    assert page == reference(), "a schema has changed: run `make docs`"


def test_the_simulation_pages_examples_work(tmp_path):
    (tmp_path / "example.yaml").write_text(examples("yaml")[0])
    nodes = simulation(Configuration(tmp_path / "example.yaml"), tmp_path)
    assert nodes[SIMULATOR]["delay"] == {"state": 0.03}
    names = {}
    exec(examples("python")[-1], names)
    assert names["reading"].velocity > 0


def test_ros_and_pip_see_one_version():
    assert ElementTree.parse(ROOT / "package.xml").findtext("version") == version("mosaic_mr_ros")
