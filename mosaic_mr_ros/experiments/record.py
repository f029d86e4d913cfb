"""A run's folder, to which each trial is added whole or not at all."""

import fcntl
import json
import os
import platform
import zlib
from collections.abc import Iterator, Sequence
from datetime import datetime
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.experiments import tables
from mosaic_mr_ros.experiments.curves import Trial
from mosaic_mr_ros.experiments.plan import Plan, Step
from mosaic_mr_ros.experiments.tables import Row

_TABLES = ("ticks.csv", "trials.csv")
# The first line says what is run. Each other commits a trial, with the tables' sizes and checksums.
_JOURNAL = "journal.jsonl"
_FIGURED = (*Trial._fields, "error_unit", "reward")
_CHUNK = 1 << 20  # bytes


def new_folder(wanted: Path | None, stem: str) -> Path:
    """The folder that was asked for, if it is empty, or else the first free one under results/."""
    if wanted:
        wanted.mkdir(parents=True, exist_ok=True)
        if any(wanted.iterdir()):
            raise InputError(f"{wanted} is not empty: name a new folder, or pass it to --resume")
        return wanted
    for number in count(1):
        folder = Path("results") / (f"{stem}-{number}" if number > 1 else stem)
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        break
    return folder


class Record:
    """`identity` says what must be the same for a run to be resumed."""

    def __init__(self, folder: Path, plan: Plan, identity: dict[str, Any], resume: bool) -> None:
        self.folder, self._plan = folder, plan
        self.done = 0  # trials
        self._marks = [[0, 0] for _ in _TABLES]  # size and checksum
        self._columns: list[str] = []
        if resume and not (folder / _JOURNAL).is_file():
            raise InputError(f"{folder} holds no run to resume")
        self._journal = (folder / _JOURNAL).open("r+b" if resume else "xb")
        try:
            self._open({"protocol": plan.digest(), **identity}, resume)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._journal.close()

    def add(self, step: Step, rows: Sequence[Row]) -> Row:
        """Write a finished trial to the disk, from its ticks' rows, and return its own."""
        if self.done and list(rows[0]) != self._columns:
            raise InputError(f"the columns differ from those in {self.folder}: start a new run")
        self._columns = list(rows[0])
        row = tables.trial_row(step, rows, self._plan) | {"session": self._session}
        for name, mark, added in zip(_TABLES, self._marks, (rows, [row]), strict=True):
            data = _csv(added, headed=not self.done)
            with (self.folder / name).open("ab") as file:
                if file.tell() != mark[0]:
                    raise InputError(f"another program has changed {file.name}")
                _commit(file, data)
            mark[:] = mark[0] + len(data), zlib.crc32(data, mark[1])
        figured = {key: row[key] for key in _FIGURED}
        first = {} if self.done else {"columns": self._columns}
        self._note({"marks": self._marks, "row": figured, **first})
        self.done += 1
        return row

    def set_aside(self, step: Step, rows: Sequence[Row]) -> None:
        """Keep the ticks of a trial that did not finish, which may show why."""
        if rows:
            path = self.folder / f"unfinished-trial-{step.trial.number}-session-{self._session}.csv"
            path.write_bytes(_csv(rows, headed=True))

    def rows(self) -> Iterator[Row]:
        """What the figure needs of each finished trial, with its text as it was typed."""
        return (line["row"] for line, _ in self._lines() if "row" in line)

    def _open(self, identity: dict[str, Any], resume: bool) -> None:
        try:
            fcntl.flock(self._journal, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another run is writing to {self.folder}") from None
        if resume:
            self._recover(identity)
        else:
            (self.folder / "protocol.yaml").write_bytes(self._plan.protocol.content)
            self._note({"identity": identity})
        names = ((n, "settings.yaml" if n == 1 else f"settings-{n}.yaml") for n in count(1))
        self._session, name = next(each for each in names if not (self.folder / each[1]).exists())
        settings = {
            "version": version("mosaic_mr_ros"),
            "libraries": {name: version(name) for name in ("numpy", "numba")},
            "python": platform.python_version(),
            "place": identity["place"],
            "started": datetime.now().astimezone().isoformat(timespec="seconds"),
            "first_trial": self.done + 1,
            "nodes": {k: each.model_dump(mode="json") for k, each in self._plan.settings.items()},
        }
        text = yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)
        (self.folder / name).write_text(text, encoding="utf-8")

    def _recover(self, identity: dict[str, Any]) -> None:
        """Check the folder, and only then cut off what a trial had begun to write."""
        began, end = None, 0
        for line, end in self._lines():  # noqa: B007
            began = line.get("identity", began)
            self._columns = line.get("columns", self._columns)
            self._marks = line.get("marks", self._marks)
            self.done += "row" in line
        if began is None:
            raise InputError(f"{self.folder} holds no run to resume")
        for key in ("place", *identity):
            if (then := began.get(key)) != identity[key]:
                detail = f" ({then})" if key in ("place", "agent") else ""
                raise InputError(
                    f"cannot resume {self.folder}: it began with another {key}{detail}. "
                    "Its protocol.yaml and settings.yaml show how"
                )
        paths = [self.folder / name for name in _TABLES]
        for path, (size, checksum) in zip(paths, self._marks, strict=True):
            if size and _checksum(path, size) != checksum:
                raise InputError(f"cannot resume: {path} has been changed since the run wrote it")
        for path, (size, _) in zip(paths, self._marks, strict=True):
            if path.exists():
                os.truncate(path, size)
        self._journal.truncate(end)
        self._journal.seek(end)

    def _lines(self) -> Iterator[tuple[Row, int]]:
        """Each whole line of the journal, and where it ends."""
        with (self.folder / _JOURNAL).open("rb") as file:
            for number, line in enumerate(file, 1):
                if not line.endswith(b"\n"):
                    return
                try:
                    yield dict(json.loads(line)), file.tell()
                except (TypeError, ValueError):
                    raise InputError(f"{file.name}, line {number}, is damaged") from None

    def _note(self, line: Row) -> None:
        _commit(self._journal, json.dumps(line).encode() + b"\n")


def _csv(rows: Sequence[Row], headed: bool) -> bytes:
    return tables.as_csv([*([rows[0]] if headed else ()), *(row.values() for row in rows)])


def _commit(file: Any, data: bytes) -> None:
    file.write(data)
    file.flush()
    os.fsync(file.fileno())


def _checksum(path: Path, size: int) -> int:
    checksum = 0
    with path.open("rb") as file:
        while chunk := file.read(min(_CHUNK, size - file.tell())):
            checksum = zlib.crc32(chunk, checksum)
    return checksum
