"""`ros2 launch` and rqt run in the system Python, which has only what rosdep installs."""

import ast
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LAUNCH = {"ament_index_python", "launch", "launch_ros"}
MESSAGES = {"diagnostic_msgs", "geometry_msgs", "lifecycle_msgs", "sensor_msgs", "std_msgs"}
MONITOR = {"numpy", "pyqtgraph", "rclpy", "rqt_gui_py", "std_srvs", *MESSAGES}


def libraries(file, seen):
    """All that a file imports, also through this package's modules and inside functions."""
    if file in seen or not file.is_file():
        return
    seen.add(file)
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            base = node.module.split(".") if isinstance(node, ast.ImportFrom) else []
            for parts in (base + alias.name.split(".") for alias in node.names):
                yield parts[0]
                for depth in range(2, len(parts) + 1):
                    path = ROOT.joinpath(*parts[:depth])
                    yield from libraries(path.with_suffix(".py"), seen)
                    yield from libraries(path / "__init__.py", seen)


@pytest.mark.parametrize(
    ("pattern", "allowed"), [("launch/*.py", LAUNCH), ("mosaic_mr_ros/monitor/*.py", MONITOR)]
)
def test_nothing_else_is_imported(pattern, allowed):
    found = {name for file in ROOT.glob(pattern) for name in libraries(file, set())}
    assert found - sys.stdlib_module_names - {"mosaic_mr_ros"} == allowed
    package = (ROOT / "package.xml").read_text()
    assert all(f">{name}<" in package or f">python3-{name}<" in package for name in allowed)
