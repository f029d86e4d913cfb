"""`mosaic-mr fit`."""

import argparse
import hashlib
import json
import math
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.settings import AgentSettings
from mosaic_mr_ros.recordings import report
from mosaic_mr_ros.recordings.bag import is_bag, read_bag
from mosaic_mr_ros.recordings.columns import ROLES
from mosaic_mr_ros.recordings.fit import Fit, fit
from mosaic_mr_ros.recordings.recording import Samples
from mosaic_mr_ros.recordings.table import read_table

CHECKPOINT = "checkpoint.npz"
SUMMARY = "fit.json"


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="CSV file, controller log or ROS 2 bag")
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
    result = fit([_read(path, arguments) for path in arguments.files], arguments.upright_position)
    text = report.text(result)
    print(text)
    out = arguments.out.expanduser()
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out, prefix=".fit") as name:
        draft = Path(name)
        (draft / "report.txt").write_text(text, encoding="utf-8")
        report.plot(result, draft / "fit.png")
        if result.determined:
            limit = arguments.torque_limit or result.usual_torque
            _write_simulators(result, draft, limit)
            _write_checkpoint(result, draft / CHECKPOINT, limit, arguments.direction)
        written = {
            path.name: _digest(path)
            for path in sorted(draft.glob("[!.]*"))
            if path.suffix != ".lock"
        }
        summary = json.dumps(report.summary(result) | {"written": written}, indent=2)
        (draft / SUMMARY).write_text(summary + "\n", encoding="utf-8")
        _publish(draft, out, [*written, SUMMARY])
    print(f"Wrote {', '.join([*written, SUMMARY])} in {out}")
    return 0 if result.determined else 1


def _read(path: Path, arguments: argparse.Namespace) -> Samples:
    path = path.expanduser()
    if not (path.is_file() or path.is_dir()):
        raise InputError(f"{path}: no such file or folder")
    if is_bag(path):
        return read_bag(path, arguments.topic, arguments.joint)
    chosen = {role: name for role, _, name in (entry.partition("=") for entry in arguments.column)}
    if not (chosen.keys() <= set(ROLES) and all(chosen.values())):
        raise InputError(f"--column takes QUANTITY=HEADING, for one of {', '.join(ROLES)}")
    return read_table(path, chosen)


def _write_simulators(result: Fit, folder: Path, torque_limit: float) -> None:
    for number, load in enumerate(result.determined, start=1):
        nodes = {node: {"torque_limit": torque_limit} for node in ("controller", "guard")}
        parameters = {
            f"/**/mosaic_{node}": {"ros__parameters": values}
            for node, values in {"simulator": result.world(load), **nodes}.items()
        }
        path = folder / ("simulator.yaml" if number == 1 else f"simulator-{number}.yaml")
        path.write_text(yaml.safe_dump(parameters, sort_keys=False), encoding="utf-8")


def _write_checkpoint(result: Fit, path: Path, torque_limit: float, direction: int) -> None:
    # Imported here, so that a refused file does not wait for numba.
    from mosaic_mr_ros import Agent
    from mosaic_mr_ros.core.default.features import MAX_DELAY
    from mosaic_mr_ros.core.physical import Physical

    agent = Agent(torque_limit=torque_limit)
    for load in result.determined:
        model = Physical(**result.physical(load), delay=min(result.delay, MAX_DELAY))
        # The offset is the one parameter that changes when the joint is mirrored.
        agent.add_forward_model(model._replace(offset=direction * model.offset))
    if result.delay > MAX_DELAY:
        print(f"The checkpoint's delay is {MAX_DELAY} s, the longest that the agent compensates.")
    agent.origin = "simulation" if any(file.simulated for file in result.files) else "rig"
    agent.save(path)


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _publish(draft: Path, out: Path, names: list[str]) -> None:
    """Replace an earlier fit, but nothing that was edited, trained further or never ours."""
    ours: dict[str, str] = {}
    with suppress(OSError, ValueError, KeyError, TypeError):
        ours = dict(json.loads((out / SUMMARY).read_bytes())["written"])
        ours[SUMMARY] = _digest(out / SUMMARY)
    earlier = [path for path in out.iterdir() if path.name in ours or path.name in names]
    for path in earlier:
        if ours.get(path.name) != _digest(path):
            raise InputError(f"{path} is not as `fit` left it, so it is kept. Choose another --out")
    for name in names:
        (draft / name).replace(out / name)
    for path in earlier:
        if path.name not in names:
            path.unlink()
