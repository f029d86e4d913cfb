"""`mosaic-mr fit`, once the joints are known."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from mosaic_mr_ros.core.mechanism import Mechanism
from mosaic_mr_ros.core.settings import ChainSettings
from mosaic_mr_ros.recordings.chain.columns import JointSelection
from mosaic_mr_ros.recordings.chain.runs import File, Frame, combine
from mosaic_mr_ros.recordings.columns import ROLES
from mosaic_mr_ros.recordings.command import chosen_columns, is_bag
from mosaic_mr_ros.recordings.table import read_columns


def run(arguments: argparse.Namespace, settings: ChainSettings, frames: Sequence[Frame]) -> int:
    """0 if a model was determined, otherwise 1."""
    files, held_out = (
        [
            read(path, settings.mechanism(), frames, arguments.column, arguments.topic)
            for path in paths
        ]
        for paths in (arguments.files, arguments.held_out)
    )
    from mosaic_mr_ros.recordings import outputs  # a refusal does not wait for the agent
    from mosaic_mr_ros.recordings.chain import report
    from mosaic_mr_ros.recordings.chain.fit import fit

    result = fit(settings, files, held_out)
    print(text := report.text(result))

    def fill(folder: Path) -> None:
        if result.predictions:
            report.plot(result, folder / "fit.png")
        if not result.problem:
            result.agent.save(folder / outputs.CHECKPOINT)

    out = arguments.out.expanduser()
    written = outputs.write_folder(out, text, report.summary(result), fill)
    print(f"Wrote {', '.join(written)} in {out}")
    return 1 if result.problem else 0


def read(
    path: Path,
    mechanism: Mechanism,
    frames: Sequence[Frame],
    columns: Sequence[str] = (),
    topic: str | None = None,
) -> File:
    """A CSV file or a bag, one joint after another. `columns` are the values of `--column`."""
    path, joints = path.expanduser(), mechanism.joints
    if is_bag(path):
        from mosaic_mr_ros.recordings.bag import read_bag

        driven = [str(joint.name) for joint in joints if joint.driven]
        return combine([read_bag(path, topic, j.name, driven) for j in joints], mechanism, frames)
    keys = [
        {
            JointSelection({}, joint, joints).key(r): r
            for r in ROLES
            if joint.driven or r != "torque"
        }
        for joint in joints
    ]
    chosen = chosen_columns(columns, list({key: None for own in keys for key in own}))
    selections = [
        JointSelection({role: chosen[key] for key, role in own.items() if key in chosen}, j, joints)
        for j, own in zip(joints, keys, strict=True)
    ]
    return combine([read_columns(path, each) for each in selections], mechanism, frames)
