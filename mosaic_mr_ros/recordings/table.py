"""CSV files as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.schema import read_yaml
from mosaic_mr_ros.recordings import columns
from mosaic_mr_ros.recordings.recording import MAX_SAMPLES, Floats, Samples

MAX_BYTES = 2_000_000_000  # MAX_SAMPLES rows of 100 characters
MAX_COLUMNS = 1000  # each heading is ranked for each line and separator, which takes time
_HEAD_LINES = 200  # the headings must be among these
_HEAD_CHARACTERS = 1_000_000  # bounds the search for them in a file without line ends
_APART = 0.1  # share of a column's rows without a position: more than dropouts explain
_MISSING = ["", "-", "--", "?", "nan", "na", "n/a", "#n/a", "null", "none"]
_NUMBER = re.compile(r"\s*[-+−(]?[.,]?\d")


class _Layout(NamedTuple):
    separator: str
    headings: list[str]
    columns: dict[str, int]
    skipped: int  # lines above the first row of numbers
    width: int
    decimal: str


def read_table(path: Path, chosen: Mapping[str, str]) -> Samples:
    """`chosen` maps a quantity to its heading, with or without a unit, where guessing fails."""
    return read_columns(path, columns.Selection(chosen))


def read_columns(path: Path, selection: columns.Selection) -> Samples:
    """One joint of a file. Its torque is zero if the selection has none."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES // 10**9} GB")
    notes: list[str] = []
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            layout = _layout(file.read(_HEAD_CHARACTERS), selection)
            file.seek(0)
            for _ in range(layout.skipped):
                file.readline()
            table = _rows(file, layout, notes)
        values, used = {}, []
        for role, k in layout.columns.items():
            heading, cells = layout.headings[k], table[k]
            clock = role == "time" and any(":" in str(cell) for cell in cells.iloc[:1])
            scale = 1.0 if clock else selection.scale(heading, role)
            values[role] = _numbers(cells, heading, layout, clock) * scale
            unit = f"{scale:.6g} {selection.unit(role)}"
            used.append(f"{selection.key(role)} = {heading!r:.80}, in units of {unit}")
        notes[:0] = used
        if not _is_controller_log(layout.headings):
            values = _aligned(values, notes)
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None
    values.setdefault("torque", np.zeros(len(values["time"])))
    simulated, logged = False, _is_controller_log(layout.headings)
    if logged:
        settings = path.with_suffix(".yaml")
        simulated = settings.is_file() and read_yaml(settings).get("autostart") is True
        notes.append("a controller log: its zero is applied already, and tripped rows are left out")
        tripped = table[layout.headings.index("trip")].notna().to_numpy()
        values["torque"] = np.where(tripped, np.nan, values["torque"])
        if any(layout.headings[k].endswith("applied_torque") for k in layout.columns.values()):
            # It is the mean since the row before.
            acted = np.append(values["torque"][1:], np.nan)
            values["torque"] = np.where(tripped, np.nan, acted)
    motion = (values["position"], values.get("velocity"), values["torque"])
    return Samples(str(path), values["time"], *motion, notes, simulated, logged)


def _aligned(values: dict[str, Floats], notes: list[str]) -> dict[str, Floats]:
    """Bring a quantity that has rows of its own, as in PlotJuggler's exports, to position's."""
    time = values["time"]
    rows = np.isfinite(values["position"])
    given = {role: np.isfinite(column) for role, column in values.items() if role != "time"}
    apart = [role for role, has in given.items() if (has & ~rows).sum() > _APART * has.sum()]
    if not (apart and rows.any()):
        return values
    if not np.all(np.diff(time) >= 0):
        raise InputError(f"{apart[0]} has rows of its own, so the rows must be in order of time")
    aligned = {role: column[rows] for role, column in values.items()}
    edges = np.append(time[rows], time[-1] + 1e-6)
    for role in apart:
        times, column = time[given[role]], values[role][given[role]]
        if role == "velocity":
            aligned[role] = np.interp(time[rows], times, column, left=np.nan, right=np.nan)
            continue
        # A torque holds until the next, and a row takes its mean until the next row.
        times = np.append(times, edges[-1])
        impulse = np.append(0.0, np.cumsum(column * np.diff(times)))
        moments, row = np.unique(edges, return_inverse=True)
        means = np.diff(np.interp(moments, times, impulse, left=np.nan)) / np.diff(moments)
        aligned[role] = np.append(means, np.nan)[row[:-1]]
    notes.append(f"{' and '.join(apart)} on separate rows: brought to the times of position")
    return aligned


def _is_controller_log(headings: list[str]) -> bool:
    signals = {heading.rpartition(".")[2] for heading in headings}  # after a joint's name
    return "trip" in headings and {"commanded_torque", "applied_torque"} <= signals


def _cells(line: str, separator: str) -> list[str]:
    cells = next(
        csv.reader(
            [line.strip() if separator == " " else line], delimiter=separator, skipinitialspace=True
        ),
        [],
    )
    return [cell.strip() for cell in cells]


def _layout(head: str, selection: columns.Selection) -> _Layout:
    if "\0" in head:
        raise InputError("not UTF-8 text: save it as CSV (UTF-8)")
    lines = head.split("\n")[: 2 * _HEAD_LINES]
    needed = selection.needed
    nearest: tuple[list[str], set[str]] = ([], needed)
    for number, line in enumerate(lines[:_HEAD_LINES]):
        line = re.sub(r"(?<=\[\d),(?=\d])", ";", line)  # PlotJuggler leaves `matrix[0,1]` unquoted
        for separator in [mark for mark in ",;\t|" if mark in line] or " ":
            headings = _cells(line.lstrip("#% "), separator)
            if len(headings) > MAX_COLUMNS:
                raise InputError(f"more columns than the limit of {MAX_COLUMNS}")
            found = selection.find(headings)
            if needed <= found.keys():
                if layout := _below(lines, number, separator, headings, found, selection):
                    return layout
                nearest = (headings, set())
            elif len(needed - found.keys()) < len(nearest[1]):
                nearest = (headings, needed - found.keys())
    headings, missing = nearest
    if not missing:
        raise InputError(f"no rows of numbers follow the headings {headings!r:.300}")
    roles = [selection.key(role) for role in columns.ROLES if role in missing]
    where = f"among {headings!r:.300}" if headings else f"in the first {_HEAD_LINES} lines"
    raise InputError(
        f"found no heading for {', '.join(roles)} {where}. Add one, or name it: "
        f"--column {roles[0]}=HEADING"
    )


def _below(
    lines: list[str],
    number: int,
    separator: str,
    headings: list[str],
    found: dict[str, list[int]],
    selection: columns.Selection,
) -> _Layout | None:
    """The layout, if the line is followed by rows of numbers and so is no title."""
    time = found["time"][0]
    filled = [(k, _cells(line.lstrip("#% "), separator)) for k, line in enumerate(lines)]
    filled = [(k, cells) for k, cells in filled if any(cells)]
    rows = [(k, cells) for k, cells in filled if k > number and lines[k].lstrip('" ')[:1] != "#"]
    skipped = next((k for k, cells in rows[:2] if _is_data(cells, time, len(headings))), None)
    if skipped is None or (skipped != rows[0][0] and len(columns.find(rows[0][1], {})) >= 3):
        return None
    # Units stand in the row under the names, in the row above, or in a comment in between.
    for k, cells in filled:
        if number - 1 <= k < skipped and k != number:
            whole = len(cells) == len(headings) and columns.is_time_unit(cells[time])
            if whole or k == rows[0][0]:
                stated = [cell.rpartition(":")[2].strip("-()[] ") for cell in cells]
                stated += [""] * len(headings)
                headings = [
                    f"{name} [{unit}]" if unit else name
                    for name, unit in zip(headings, stated, strict=False)
                ]
    for role, candidates in found.items():
        if len(candidates) > 1:
            key = selection.key(role)
            raise InputError(
                f"{[headings[k] for k in candidates]!r:.300} could each be the {key}. "
                f"Name one: --column {key}=HEADING"
            )
    chosen = {role: candidates[0] for role, candidates in found.items()}
    if len(set(chosen.values())) < len(chosen):
        raise InputError(f"one of the columns {headings!r:.300} stands for two quantities")
    body = [cells for k, cells in rows if k >= skipped]
    commas = any("," in "".join(cells[k : k + 1]) for cells in body for k in chosen.values())
    width = max(len(headings), *map(len, body)) + 1
    return _Layout(separator, headings, chosen, skipped, width, "," if commas else ".")


def _is_data(cells: list[str], time: int, width: int) -> bool:
    """Two numbers, or one among empty cells. `0.1 Nm` is a unit."""
    numbers = [bool(_NUMBER.match(cell)) and not cell[-1].isalpha() for cell in cells]
    words = [k for k, cell in enumerate(cells) if cell and not numbers[k] and k != time]
    return sum(numbers) >= 2 or (any(numbers) and len(cells) >= width and not words)


def _rows(file: io.TextIOBase, layout: _Layout, notes: list[str]) -> pd.DataFrame:
    """The rows of data, indexed by their line in the file."""
    try:
        parts = pd.read_csv(
            file,
            sep=r"\s+" if layout.separator == " " else layout.separator,
            names=range(layout.width),
            index_col=False,
            decimal=layout.decimal,
            skipinitialspace=True,
            skip_blank_lines=False,
            nrows=MAX_SAMPLES + 1,
            chunksize=max(1000, 1_000_000 // layout.width),
            low_memory=False,
        )
        table = pd.concat([_data(part, layout, notes) for part in parts])
    except pd.errors.ParserError as error:
        raise InputError(
            f"{str(error).strip()} (counting from line {layout.skipped + 1})"
        ) from None
    if len(table) > MAX_SAMPLES:
        raise InputError(f"more rows than the limit of {MAX_SAMPLES:,}")
    return table


def _data(part: pd.DataFrame, layout: _Layout, notes: list[str]) -> pd.DataFrame:
    """Without blank lines, comments, repeated headings and totals: they have no time."""
    part.index += layout.skipped + 1
    time = part[layout.columns["time"]]
    timed = time.notna()
    if not pd.api.types.is_numeric_dtype(time):
        timed &= time.astype(str).str.match(_NUMBER.pattern)
    if not pd.api.types.is_numeric_dtype(part[0]):
        timed &= ~part[0].astype(str).str.startswith("#")
    if len(others := part[~timed].dropna(how="all")):
        notes.append(f"{len(others)} lines without a time left out, from line {others.index[0]}")
    part = part[timed]
    spilt = part.iloc[:, len(layout.headings) :].notna().any(axis=1)
    if spilt.any():
        raise InputError(
            f"line {spilt.idxmax()} has more cells than there are headings. With decimal commas, "
            "separate the cells by semicolons"
        )
    trip = [layout.headings.index("trip")] if _is_controller_log(layout.headings) else []
    return part[[*layout.columns.values(), *trip]]


def _numbers(cells: pd.Series, heading: str, layout: _Layout, clock: bool) -> Floats:
    if pd.api.types.is_numeric_dtype(cells):
        return cells.to_numpy(dtype=float)
    text = cells.fillna("").astype(str).str.normalize("NFKC").str.strip().str.replace("−", "-")
    given = ~text.str.lower().isin(_MISSING)
    if layout.decimal == ",":
        written = cells.map(type).eq(str)
        if (both := written & text.str.contains(".", regex=False)).any():
            raise InputError(
                f"line {both.idxmax()}: {heading!r:.40} is {text[both.idxmax()]!r:.40}, but other "
                "numbers have a decimal comma. Save it with one decimal mark and no digit grouping"
            )
        text = text.str.replace(",", ".")
    numbers = _clock_seconds(text) if clock else pd.to_numeric(text, errors="coerce")
    if (bad := given & numbers.isna()).any():
        line = bad.idxmax()
        raise InputError(f"line {line}: {heading!r:.40} is {text[line]!r:.40}, not a number")
    return numbers.to_numpy(dtype=float, na_value=np.nan)


def _clock_seconds(text: pd.Series) -> pd.Series:
    """Seconds from ISO 8601 dates, or from hh:mm:ss.sss."""
    if "-" not in text.iloc[0]:
        return pd.to_timedelta(text, errors="coerce").dt.total_seconds()
    dates = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
    return (dates - dates.min()).dt.total_seconds()
