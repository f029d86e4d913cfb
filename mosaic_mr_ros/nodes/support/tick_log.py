"""A CSV row for every tick, with the settings beside it."""

import csv
import math
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import yaml

from mosaic_mr_ros.safety.supervisor import Supervisor

_BATCH = 20  # rows: one write a second at 20 Hz, which is all that a crash loses


def tick_columns(supervisor: Supervisor) -> list[str]:
    limits = supervisor.settings

    def each(signal: str, names: Iterable[str]) -> list[str]:
        return [f"{name}.{signal}" if limits.joints else signal for name in names]

    columns = ["time", *each("position" if limits.joints else "angle", limits.chain)]
    columns += each("velocity", limits.chain)
    columns += each("commanded_torque", limits.driven) + each("applied_torque", limits.driven)
    columns += [*each("effort", limits.chain), "partner_torque", "reward", "trip"]
    banks = supervisor.agent.responsibilities._asdict()
    return columns + [f"{bank}_{i}" for bank, shares in banks.items() for i in range(len(shares))]


def tick_row(supervisor: Supervisor) -> list[object]:
    """The last tick, under `tick_columns`; empty before the first state."""
    sample, agent = supervisor.inputs.tracker.latest, supervisor.agent
    if sample is None:
        return []
    row: list[object] = [sample.time, *sample.positions, *sample.velocities]
    row += [*supervisor.torques, *supervisor.applied]
    row += [None if math.isnan(joint.effort) else joint.effort for joint in sample.joints]
    felt = supervisor.partner + agent.partner_torque
    row += [felt if agent.settings.family == "default" else None]
    row += [supervisor.reward, supervisor.cause]
    for shares in agent.responsibilities:
        row += shares.round(4).tolist()
    return row


def stamped_tick(supervisor: Supervisor) -> dict[str, object]:
    """The same by column, with the state's stamp and the mode."""
    if (sample := supervisor.inputs.tracker.latest) is None:
        return {}
    tick = {"stamp_ns": sample.joints[0].stamp, "mode": supervisor.mode.name.lower()}
    return tick | dict(zip(tick_columns(supervisor), tick_row(supervisor), strict=True))


class TickLog:
    """Rows are written by a thread, so that a slow or full disk never delays a tick."""

    def __init__(self, supervisor: Supervisor, directory: str) -> None:
        self.problem = ""
        self._supervisor = supervisor
        folder = Path(directory).expanduser()
        folder.mkdir(parents=True, exist_ok=True)
        self._path = folder / f"{datetime.now():%Y%m%d-%H%M%S-%f}.csv"
        settings = yaml.safe_dump(supervisor.settings.model_dump(mode="json"), sort_keys=False)
        self._path.with_suffix(".yaml").write_text(settings, encoding="utf-8")
        self._rows: list[list[object]] = [[*tick_columns(supervisor)]]
        self._worker = ThreadPoolExecutor(max_workers=1)

    def add(self) -> None:
        supervisor = self._supervisor
        if row := tick_row(supervisor):
            self._rows.append(row)
        if len(self._rows) >= _BATCH or not supervisor.commanding:
            self._flush()

    def close(self) -> None:
        self._flush()
        self._worker.shutdown()

    def _flush(self) -> None:
        rows, self._rows = self._rows, []
        self._worker.submit(self._write, rows)

    def _write(self, rows: list[list[object]]) -> None:
        if self.problem:
            return  # rows after a hole, or after half a row, would mislead
        try:
            with self._path.open("a", newline="", encoding="utf-8") as file:
                csv.writer(file).writerows(rows)
        except OSError as error:
            self.problem = f"the per-tick log has stopped: {error}"
