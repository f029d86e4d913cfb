"""Each fenced block of the manual runs, or is checked if it needs a rig, ROS or minutes."""

import math
import re
from pathlib import Path

import numpy as np
import pytest
from pages import PAGES, blocks, prose
from typed_commands import check, check_parameter_file, parser_of, split

from mosaic_mr_ros import Agent
from mosaic_mr_ros.cli import main
from mosaic_mr_ros.world.chain_world import ChainWorld
from mosaic_mr_ros.world.world import World

QUICK = ("train", "inspect", "fit")  # commands of mosaic-mr that take seconds, and no ROS
DRAWINGS = ("", "mermaid")
FILE_NAME = re.compile(r"# (\w+\.yaml)\n")


def record(path, world, heading, row, seed):
    """What a reader brings: 8 s of motion under random torque, at 100 Hz."""
    torques = np.random.default_rng(seed).uniform(-4, 4, 20)
    rows, reading = [], world.read()
    for torque in np.outer(torques, [1, -1, -1, 1]).repeat(10):
        rows.append([reading.time, *row(reading), torque])
        reading = world.step([torque] if isinstance(world, ChainWorld) else torque, 0.01)
    np.savetxt(path, rows, delimiter=",", header=f"time,{heading},torque", comments="")


@pytest.fixture(scope="module")
def brought(tmp_path_factory):
    """The reader's recordings, and each YAML block that begins with its file's name."""
    folder = tmp_path_factory.mktemp("brought")
    rod = World(inertia=0.2, gravity=3.0)
    record(folder / "swing.csv", rod, "angle,velocity", lambda r: (r.angle, r.velocity), 0)
    for seed, name in enumerate(("run.csv", "other.csv")):
        chain, heading = ChainWorld("cart_pole", rate=100), "cart.position,pole.position"
        record(folder / name, chain, heading, lambda r: r.positions, seed)
    for _, text in (block for page in PAGES for block in blocks(page)):
        if named := FILE_NAME.match(text):
            (folder / named[1]).write_text(text, encoding="utf-8")
    return folder


@pytest.fixture
def folder(brought, tmp_path, monkeypatch):
    for file in brought.iterdir():
        (tmp_path / file.name).symlink_to(file)
    monkeypatch.chdir(tmp_path)


def check_yaml(text, page):
    """A parameter file, a file that one of the page's commands takes, or else a protocol."""
    Path("block.yaml").write_text(text, encoding="utf-8")
    if "ros__parameters" in text:
        check_parameter_file("block.yaml")
    elif named := FILE_NAME.match(text):
        assert any(named[1] in line for language, line in blocks(page) if language == "sh")
    else:
        assert main(["experiment", "block.yaml", "--check"]) == 0


def follow(page):
    """Do as the page says, from the top. Returns Python's names after each of its blocks."""
    names, after = {}, []
    for language, text in blocks(page):
        if language == "python":
            exec(compile(text, str(page), "exec"), names)
            after.append(dict(names))
        elif language == "sh":
            for words in split(text):
                print("$", *words)
                check(words)
                if words[0] == "mosaic-mr" and words[1] in QUICK:
                    assert main(words[1:]) == 0
                elif words[:2] == ["mosaic-mr", "experiment"] and "--rig" not in words:
                    assert main(["experiment", words[2], "--check"]) == 0
        elif language == "yaml":
            check_yaml(text, page)
        else:
            assert language in DRAWINGS
    return after


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page.name != "python.md"], ids=lambda page: page.name
)
def test_a_page_can_be_followed(page, folder):
    assert len(follow(page)) == sum(language == "python" for language, _ in blocks(page))


def test_the_python_page_does_what_it_says(folder):
    pytest.importorskip("gymnasium")
    pendulum, cart_pole, saved, _, gym = follow("docs/python.md")
    assert abs(math.remainder(pendulum["reading"].angle, math.tau)) < 0.05
    cart, pole = cart_pole["reading"].positions
    assert abs(cart) < 0.05 and math.cos(pole) < -0.999
    assert saved["agent"].module_counts == cart_pole["agent"].module_counts
    assert gym["earned"] > 6.5
    assert tuple(Agent.load("agent.npz").module_counts) == (2, 2, 4)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_in_sentences_have_real_options(page):
    for command, rest in re.findall(r"`mosaic-mr (\w+)([^`]*)`", prose(page)):
        usage = parser_of(command).format_help()
        assert set(re.findall(r"--[\w-]+", rest)) <= set(re.findall(r"--[\w-]+", usage))


@pytest.mark.parametrize(
    "line",
    [
        "mosaic-mr demo --partne",
        "mosaic-mr study lerning --out x",
        "mosaic-mr demo --config movng.yaml",
        'make demo ARGS="--mechanism cartpole"',
        "make tests",
        'pip install ".[gym,mujocco]"',
        "ros2 launch mosaic_mr_ros guard.launch.py rqt:=true",
        "ros2 launch mosaic_mr_ros rig.launch.py discovery:=lan",
        "ros2 run mosaic_mr_ros mosaic_simulator --ros-args -p upright:=3",
        "ros2 param set /sim/mosaic_simulator wind.speed 5",
        "ros2 param set /mosaic_guard torque_limit -1",
        "ros2 service call /mosaic_guard/zero std_srvs/srv/Trigger",
        "until ros2 lifecycle get /mosaic_guard | grep inactive; do sleep 2; done",
        "ros2 topic echo --once /rewards",
        'cp "$share/rigg.yaml" my_rig.yaml',
        "mosaic_mr demo",
    ],
)
def test_a_wrong_command_is_caught(line):
    with pytest.raises((AssertionError, SystemExit, OSError, ValueError)):
        for words in split(line):
            check(words)
