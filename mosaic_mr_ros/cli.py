"""The `mosaic-mr` command."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.extras import require

# Each module has `configure(parser)` and `run(arguments) -> int`.
COMMANDS = {
    "demo": ("apps.demo.command", "watch the real nodes learn in simulation"),
    "monitor": ("monitor.window", "open the MOSAIC monitor without rqt"),
    "train": ("studies.train", "learn a checkpoint offline, from a YAML file"),
    "inspect": ("studies.inspection", "show what a checkpoint has learnt"),
    "check": ("nodes.check", "check a rig's signals before the first run"),
    "fit": ("apps.fit", "fit forward modules to CSV files or ROS bags"),
    "experiment": ("experiments.command", "run a protocol offline, in simulation or on a rig"),
    "study": ("studies.command", "run one of the built-in studies and write its report"),
    "bench": ("studies.bench.command", "measure speed beside other controllers"),
    "plan": ("apps.plan", "check the parameters of a launch; the launch files run this"),
}
_EXTRAS = {"demo": ["ros"], "monitor": ["ros", "monitor"], "check": ["ros"], "plan": ["ros"]}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        return _run(words)
    except (InputError, OSError) as error:
        print(f"mosaic-mr {words[0]}: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130  # as a shell reports SIGINT


def _run(words: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="mosaic-mr", description="MOSAIC-MR pendulum control.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (path, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        # Only the chosen command is imported: most pull in numba, Qt or ROS.
        if words[:1] == [name]:
            require(*_EXTRAS.get(name, ()))
            module = import_module(f"mosaic_mr_ros.{path}")
            module.configure(command)
    arguments = parser.parse_args(words)
    return int(module.run(arguments))
