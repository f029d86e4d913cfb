"""`mosaic-mr fit`."""

import argparse
import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.settings import AgentSettings
from mosaic_mr_ros.recordings.columns import ROLES

if TYPE_CHECKING:
    from mosaic_mr_ros.recordings.recording import Samples


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="CSV file, controller log or ROS bag")
    add("--out", type=Path, default=Path("fit"), metavar="DIR", help="default: fit")
    add(
        "--column",
        action="append",
        default=[],
        metavar="QUANTITY=HEADING",
        help=f"the CSV column of {', '.join(ROLES)}, as in --column 'position=enc [deg]'",
    )
    add("--topic", help="a bag's topic of joint states, if it has several")
    add("--joint", help="the joint's name, if a bag has several")
    add(
        "--upright-position",
        type=float,
        metavar="RAD",
        help="the joint's reading when upright (default: found from gravity)",
    )
    add(
        "--direction",
        type=int,
        choices=(1, -1),
        default=1,
        help="the nodes' `direction`; a controller log has it applied already",
    )
    add(
        "--torque-limit",
        type=float,
        metavar="NM",
        help="of the checkpoint and the simulation (default: recorded torque's 90th percentile)",
    )


def run(arguments: argparse.Namespace) -> int:
    """0 if at least one load was determined, otherwise 1."""
    if not math.isfinite(arguments.upright_position or 0.0):
        raise InputError("--upright-position must be a finite angle")
    if arguments.torque_limit is not None:
        AgentSettings.parse({"torque_limit": arguments.torque_limit})
    files = [_read(path, arguments) for path in arguments.files]
    # SciPy, numba and each reader take a while to import, so a refusal does not wait for them.
    from mosaic_mr_ros.recordings import outputs, report
    from mosaic_mr_ros.recordings.fit import fit

    result = fit(files, arguments.upright_position)
    text = report.text(result)
    print(text)
    out = arguments.out.expanduser()
    written = outputs.write(result, text, out, arguments.torque_limit, arguments.direction)
    print(f"Wrote {', '.join(written)} in {out}")
    return 0 if result.determined else 1


def is_bag(path: Path) -> bool:
    if not (path.is_file() or path.is_dir()):
        raise InputError(f"{path}: no such file or folder")
    return path.is_dir() or path.suffix in (".mcap", ".db3", ".bag") or path.name == "metadata.yaml"


def chosen_columns(entries: Sequence[str], valid: Sequence[str]) -> dict[str, str]:
    """What `--column` says."""
    chosen = {key: name for key, _, name in (entry.partition("=") for entry in entries)}
    if not (chosen.keys() <= set(valid) and all(chosen.values())):
        raise InputError(f"--column takes QUANTITY=HEADING, for one of {', '.join(valid)}")
    return chosen


def _read(path: Path, arguments: argparse.Namespace) -> "Samples":
    if is_bag(path := path.expanduser()):
        from mosaic_mr_ros.recordings.bag import read_bag

        return read_bag(path, arguments.topic, arguments.joint)
    chosen = chosen_columns(arguments.column, ROLES)
    from mosaic_mr_ros.recordings.table import read_table

    return read_table(path, chosen)
