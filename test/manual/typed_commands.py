"""Checks a shell command against the real parsers, launch files and schemas, without running it."""

import argparse
import ast
import re
import shlex
from functools import cache
from importlib import import_module
from pathlib import Path

import yaml
from pages import ROOT, read

from mosaic_mr_ros.apps.configuration import SCHEMAS, Configuration, schema_of
from mosaic_mr_ros.apps.overrides import OF_A_JOINT
from mosaic_mr_ros.cli import COMMANDS
from mosaic_mr_ros.graph import names
from mosaic_mr_ros.graph.parameter_files import assign
from mosaic_mr_ros.world.presets import PRESETS

PACKAGE = "mosaic_mr_ros"
# Programs that are told nothing about this package, and the shell's own words.
_FOREIGN = {"source", "export", "unset", "rosdep", "sudo", "python", "python3", "grep", "sleep"}
_KEYWORDS = {"until", "do", "done"}
_DECLARING = {"DeclareLaunchArgument", "optional", "switch"}
_TRANSITIONS = {"configure", "activate", "deactivate", "cleanup", "shutdown"}
_REQUIRED = {"torque_limit": 1.0, "checkpoint": "a.npz"}  # which an excerpt may leave out


def split(block):
    """The words of each command in a block."""
    commands = []
    for line in block.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=";|&>")
        lexer.whitespace_split = True
        commands.append([])
        for word in lexer:
            if word == ">":
                next(lexer)
            elif word in (";", "|", "&", "&&"):
                commands.append([])
            elif commands[-1]:
                commands[-1].append(word)
            elif word not in _KEYWORDS and not re.match(r"\w+=", word):
                commands[-1].append(Path(word).name)
    return [words for words in commands if words]


def check(words):
    match words:
        case ["mosaic-mr", *rest] | ["ros2", "run", "mosaic_mr_ros", "mosaic-mr", *rest]:
            _check_files(vars(parser_of(rest[0]).parse_args(rest[1:])))
        case ["ros2", "run", "mosaic_mr_ros", node, *rest]:
            _check_run(node, rest)
        case ["ros2", "launch", "mosaic_mr_ros", file, *rest]:
            _check_launch(file, dict(word.split(":=") for word in rest))
        case ["ros2", "param", "set", node, key, value]:
            _check_parameters(Path(node).name, {key: yaml.safe_load(value)})
        case ["ros2", "param", "get", node, key]:
            assert key in schema_of(Path(node).name).model_fields, key
        case ["ros2", "service", "call", service, "std_srvs/srv/Trigger"]:
            node, name = service.split("/")[-2:]
            assert name in services(node), service
        case ["ros2", "lifecycle", "get" | "set", node, *transition]:
            assert Path(node).name == names.CONTROLLER and set(transition) <= _TRANSITIONS
        case ["ros2", "topic", "echo", *rest] | ["ros2", "run", "rqt_plot", "rqt_plot", *rest]:
            for path in (word for word in rest if word.startswith("/")):
                assert any(f"/{topic}/" in f"{path}/" for topic in topics()), path
        case ["ros2", "run", "controller_manager", "spawner", *rest]:
            for controller in rest[: rest.index("--param-file")]:
                assert f" {controller}:" in read("config/ros2_control.yaml"), controller
        case ["make", target, *rest]:
            assert re.search(f"^{target}:", read("Makefile"), re.MULTILINE), target
            if target == "demo":
                check(["mosaic-mr", "demo", *shlex.split("".join(rest).removeprefix("ARGS="))])
        case ["pip", "install", *rest]:
            for extra in re.findall(r"\w+", "".join(re.findall(r"\.\[.*?]", " ".join(rest)))):
                assert f'"{extra}": [' in read("setup.py"), extra
        case ["cp", source, _]:
            assert list(ROOT.glob(f"config/**/{Path(source).name}")), source
        case _:
            assert words[0] in _FOREIGN or words == ["ros2", "daemon", "stop"], "no check for it"


def check_parameter_file(path):
    configuration = Configuration(path)
    for node in filter(configuration.has_section, SCHEMAS):
        configuration.parameters(node, **_left_out(node, configuration.given(node)))


@cache
def parser_of(command):
    parser = argparse.ArgumentParser(prog=f"mosaic-mr {command}", allow_abbrev=False)
    import_module(f"{PACKAGE}.{COMMANDS[command][0]}").configure(parser)
    return parser


def topics():
    """Those that the package names once for all nodes, and the controller's responsibilities."""
    named = {value for key, value in vars(names).items() if key.isupper()}
    shares = {f"responsibility/{bank}" for bank in ("reward", "forward", "control")}
    return named - {*SCHEMAS, names.SIM_NAMESPACE} | shares


def services(node):
    """Those that a node's file creates, or a helper that it imports."""
    source = read(f"{PACKAGE}/nodes/{node.removeprefix('mosaic_')}.py")
    for helper in re.findall(r"nodes\.support\.(\w+) import", source):
        source += read(f"{PACKAGE}/nodes/support/{helper}.py")
    return re.findall(r'create_service\(\s*Trigger,\s*"~/(\w+)"', source)


@cache
def launch_arguments(file):
    """Each argument's choices, or None. They are read from the source, as `launch` needs ROS."""
    helpers = {
        item.name: item
        for path in (ROOT / PACKAGE / "bringup").glob("*.py")
        for item in ast.parse(read(path)).body
        if isinstance(item, ast.FunctionDef)
    }
    declared, trees = {}, [ast.parse(read(f"launch/{file}"))]
    while trees:
        for call in (each for each in ast.walk(trees.pop()) if isinstance(each, ast.Call)):
            name = ast.unparse(call.func)
            if name in _DECLARING:
                choices = [ast.literal_eval(k.value) for k in call.keywords if k.arg == "choices"]
                either = ["true", "false"] if name == "switch" else None
                declared[ast.literal_eval(call.args[0])] = choices[0] if choices else either
            elif name in helpers:
                trees.append(helpers.pop(name))
    return declared


def _check_launch(file, given):
    declared = launch_arguments(file)
    for name, value in given.items():
        if not name.startswith(OF_A_JOINT):
            assert name in declared and value in (declared[name] or [value]), name
    _check_files(given)


def _check_files(given):
    """A config is shipped, or made on the page. A mechanism is a preset, or a model's file."""
    mechanism = given.get("mechanism") or ""
    assert not mechanism or mechanism in PRESETS or Path(mechanism).suffix, mechanism
    if given.get("config"):
        check_parameter_file(given["config"])


def _check_run(node, words):
    options = words[1:]
    assert words[:1] in ([], ["--ros-args"]) and set(options[::2]) <= {"-p", "--params-file"}
    pairs = [word.split(":=") for word in options[1::2] if ":=" in word]
    _check_parameters(node, {key: yaml.safe_load(value) for key, value in pairs})


def _check_parameters(node, dotted):
    values = {}
    for key, value in dotted.items():
        assign(values, key, value)
    schema_of(node, values).parse(_left_out(node, values) | values)


def _left_out(node, values):
    if "joints" in values or "model" in values:
        return {}
    fields = schema_of(node, values).model_fields
    return {key: value for key, value in _REQUIRED.items() if key in fields}
