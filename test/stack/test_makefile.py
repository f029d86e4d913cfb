"""Which Python `make` creates .venv with. Scripts stand in for the Pythons, pyenv and uv."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
WANTED = (ROOT / ".python-version").read_text().strip()
MAKE = shutil.which("make")
pytestmark = pytest.mark.skipif(not MAKE, reason="needs make")

PYTHON = """#!{real} -IS
import pathlib, shutil, sys, types
sys.version_info, sys.executable = (*map(int, "{version}".split(".")), 0), __file__
sys.modules["rclpy"] = types.ModuleType("rclpy") if {has_ros} else None
match sys.argv[1:]:
    case ["-V"]:
        print("Python {version}")
    case ["-c", code]:
        exec(code)
    case ["-m", "venv", *options, folder]:
        if "--clear" in options:
            shutil.rmtree(folder)
        link = pathlib.Path(folder, "bin", "python")
        if not link.is_symlink():  # as the real one, which keeps a link that it finds
            link.parent.mkdir(parents=True)
            link.symlink_to(__file__)
        pathlib.Path(folder, "pyvenv.cfg").touch()
"""


class Computer:
    """Its `python3` is too new for rclpy."""

    def __init__(self, folder):
        self.folder, self.venv = folder, folder / ".venv"
        (folder / "bin").mkdir()
        for name in ("Makefile", ".python-version"):
            shutil.copy(ROOT / name, folder)
        for name in ("cat", "touch", "echo"):
            (folder / "bin" / name).symlink_to(shutil.which(name))
        self.default = self.python("bin/python3", "3.99")

    def script(self, name, text):
        path = self.folder / name
        path.write_text(text)
        path.chmod(0o755)
        return path

    def python(self, name, version, has_ros=False):
        real = Path(sys.executable).resolve()
        return self.script(name, PYTHON.format(real=real, version=version, has_ros=has_ros))

    def make(self, **variables):
        """The Python of .venv, or the refusal."""
        mark = f".venv/made-for-{variables.get('ROS_DISTRO', 'wheels')}-{WANTED}"
        environment = {"PATH": self.folder / "bin", **variables}
        done = subprocess.run(
            [MAKE, mark], cwd=self.folder, env=environment, capture_output=True, text=True
        )
        return done.stderr if done.returncode else (self.venv / "bin" / "python").resolve()


@pytest.fixture
def computer(tmp_path):
    return Computer(tmp_path)


def test_without_a_python_that_suits_it_says_how_to_get_one(computer):
    assert f"pyenv install {WANTED}" in computer.make()
    assert not computer.venv.exists()


def test_it_takes_the_wanted_python_or_else_an_older_default(computer):
    older = computer.python("bin/python3", "3.12")
    assert computer.make() == older
    shutil.rmtree(computer.venv)
    wanted = computer.python(f"bin/python{WANTED}", WANTED)
    assert computer.make() == wanted


def test_it_finds_pyenvs_python_while_the_shell_has_selected_another(computer):
    wanted = computer.python("hidden", WANTED)
    shim = f'#!/bin/sh\n[ "$PYENV_VERSION" = {WANTED} ] && exec {wanted} "$@"\n'
    computer.script(f"bin/python{WANTED}", shim)
    assert computer.make(PYENV_VERSION="3.99") == wanted


def test_it_fetches_with_uv_and_stops_if_that_fails(computer):
    computer.script("bin/uv", "#!/bin/sh\nexit 1\n")
    assert "uv is installed and online" in computer.make()
    wanted = computer.python("hidden", WANTED)
    computer.script("bin/uv", f'#!/bin/sh\n[ "$2" = install ] || echo {wanted}\n')
    assert computer.make() == wanted


def test_a_named_python_is_taken_or_refused_by_name(computer):
    computer.python(f"bin/python{WANTED}", WANTED)
    assert f"PYTHON={computer.default} does not suit" in computer.make(PYTHON=computer.default)
    named = computer.python("hidden", "3.13")
    assert computer.make(PYTHON=named) == named


def test_a_users_own_venv_with_another_python_is_neither_used_nor_emptied(computer):
    subprocess.run([computer.default, "-m", "venv", computer.venv], check=True)
    computer.python(f"bin/python{WANTED}", WANTED)
    assert "Move it away" in str(computer.make())
    assert (computer.venv / "bin" / "python").resolve() == computer.default


def test_an_unfinished_venv_is_finished(computer):
    wanted = computer.python(f"bin/python{WANTED}", WANTED)
    subprocess.run([wanted, "-m", "venv", computer.venv], check=True)
    assert computer.make() == wanted


@pytest.mark.parametrize("release", ["jazzy", "kilted", "rolling"])
def test_a_sourced_ros_replaces_the_venv_of_the_wheels(computer, release):
    wanted = computer.python(f"bin/python{WANTED}", WANTED)
    assert computer.make() == wanted
    its_own = computer.python("hidden", "3.12", has_ros=True)
    assert computer.make(ROS_DISTRO=release, PYTHON=its_own) == its_own


@pytest.mark.parametrize("version", ["3.10", "3.12"])
def test_humble_is_refused_on_any_python(computer, version):
    computer.python("bin/python3", version, has_ros=True)
    assert "Humble and Iron are not supported" in str(computer.make(ROS_DISTRO="humble"))
