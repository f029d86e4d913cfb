"""The folder that `fit` writes."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.models.harmonic import MAX_DELAY
from mosaic_mr_ros.core.physical import Physical
from mosaic_mr_ros.recordings import report
from mosaic_mr_ros.recordings.fit import Fit

CHECKPOINT = "checkpoint.npz"
SUMMARY = "fit.json"
_TORQUE_COST = 0.0  # as in config/rig.yaml, so that the rod rests on its goal


def write(
    result: Fit, text: str, out: Path, torque_limit: float | None, direction: int
) -> list[str]:
    """Returns the names of the files."""

    def fill(draft: Path) -> None:
        report.plot(result, draft / "fit.png")
        if result.determined:
            limit = torque_limit or result.usual_torque
            _write_simulators(result, draft, limit)
            _write_checkpoint(result, draft / CHECKPOINT, limit, direction)

    return write_folder(out, text, report.summary(result), fill)


def write_folder(
    out: Path, text: str, figures: dict[str, Any], fill: Callable[[Path], None]
) -> list[str]:
    """The report, and the files that `fill` puts into a folder. Returns their names."""
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out, prefix=".fit") as name:
        draft = Path(name)
        (draft / "report.txt").write_text(text, encoding="utf-8")
        fill(draft)
        written = {
            path.name: _digest(path)
            for path in sorted(draft.glob("[!.]*"))
            if path.suffix != ".lock"
        }
        summary = json.dumps(figures | {"written": written}, indent=2)
        (draft / SUMMARY).write_text(summary + "\n", encoding="utf-8")
        _publish(draft, out, [*written, SUMMARY])
    return [*written, SUMMARY]


def _write_simulators(result: Fit, folder: Path, torque_limit: float) -> None:
    for number, load in enumerate(result.determined, start=1):
        nodes = {node: {"torque_limit": torque_limit} for node in ("controller", "guard")}
        nodes["task"] = {"goal": 0.0}  # as in config/rig.yaml
        nodes["controller"]["torque_cost"] = _TORQUE_COST
        parameters = {
            f"/**/mosaic_{node}": {"ros__parameters": values}
            for node, values in {"simulator": result.world(load), **nodes}.items()
        }
        path = folder / ("simulator.yaml" if number == 1 else f"simulator-{number}.yaml")
        path.write_text(yaml.safe_dump(parameters, sort_keys=False), encoding="utf-8")


def _write_checkpoint(result: Fit, path: Path, torque_limit: float, direction: int) -> None:
    agent = Agent(torque_limit=torque_limit, torque_cost=_TORQUE_COST)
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
