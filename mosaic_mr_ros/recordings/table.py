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

MAX_BYTES = 2_000_000_000
MAX_COLUMNS = 1000
_HEAD_LINES = 200  # the headings must be among these
_HEAD_CHARACTERS = 1_000_000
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
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES // 10**9} GB")
    notes: list[str] = []
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            layout = _layout(file.read(_HEAD_CHARACTERS), chosen)
            file.seek(0)
            for _ in range(layout.skipped):
                file.readline()
            table = _rows(file, layout, notes)
        values = {}
        for role, k in layout.columns.items():
            heading = layout.headings[k]
            unit = chosen[role] if chosen.get(role, "").endswith(("]", ")")) else heading
            values[role] = _numbers(table[k], role, heading, layout) * columns.scale(unit, role)
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from None
    used = ", ".join(f"{role} = {layout.headings[k]!r:.40}" for role, k in layout.columns.items())
    notes.insert(0, f"columns: {used}")
    simulated = False
    if _is_controller_log(layout.headings):
        settings = path.with_suffix(".yaml")
        simulated = settings.is_file() and read_yaml(settings).get("autostart") is True
        notes.append("a controller log: angles are from upright, and tripped rows are left out")
        tripped = table[layout.headings.index("trip")].notna().to_numpy()
        values["torque"] = np.where(tripped, np.nan, values["torque"])
        if layout.headings[layout.columns["torque"]] == "applied_torque":
            # It is the mean since the row before.
            acted = np.append(values["torque"][1:], np.nan)
            values["torque"] = np.where(tripped, np.nan, acted)
    motion = (values["position"], values.get("velocity"), values["torque"])
    return Samples(str(path), values["time"], *motion, notes, simulated)


def _is_controller_log(headings: list[str]) -> bool:
    return {"commanded_torque", "applied_torque", "trip"} <= set(headings)


def _cells(line: str, separator: str) -> list[str]:
    cells = next(
        csv.reader(
            [line.strip() if separator == " " else line], delimiter=separator, skipinitialspace=True
        ),
        [],
    )
    return [cell.strip() for cell in cells]


def _layout(head: str, chosen: Mapping[str, str]) -> _Layout:
    if "\0" in head:
        raise InputError("not UTF-8 text: save it as CSV (UTF-8)")
    lines = head.split("\n")[: 2 * _HEAD_LINES]
    needed = {"time", "position", "torque", *chosen}
    nearest: tuple[list[str], set[str]] = ([], needed)
    for number, line in enumerate(lines[:_HEAD_LINES]):
        for separator in [mark for mark in ",;\t|" if mark in line] or " ":
            headings = _cells(line.lstrip("#% "), separator)
            if len(headings) > MAX_COLUMNS:
                raise InputError(f"more columns than the limit of {MAX_COLUMNS}")
            found = columns.find(headings, chosen)
            if needed <= found.keys():
                if layout := _below(lines, number, separator, headings, found):
                    return layout
                nearest = (headings, set())
            elif len(needed - found.keys()) < len(nearest[1]):
                nearest = (headings, needed - found.keys())
    headings, missing = nearest
    if not missing:
        raise InputError(f"no rows of numbers follow the headings {headings!r:.300}")
    roles = [role for role in columns.ROLES if role in missing]
    where = f"among {headings!r:.300}" if headings else f"in the first {_HEAD_LINES} lines"
    raise InputError(
        f"found no heading for {', '.join(roles)} {where}. Add one, or name it: "
        f"--column {roles[0]}=HEADING"
    )


def _below(
    lines: list[str], number: int, separator: str, headings: list[str], found: dict[str, list[int]]
) -> _Layout | None:
    """The layout, if the line is followed by rows of numbers and so is no title."""
    rows = [(k, _cells(lines[k], separator)) for k in range(number + 1, len(lines))]
    rows = [(k, cells) for k, cells in rows if any(cells) and not cells[0].startswith("#")]
    for skipped, cells in rows[:2]:
        if sum(bool(_NUMBER.match(cell)) for cell in cells) >= 2:
            break
        if len(columns.find(cells, {})) >= 3 or skipped != rows[0][0]:
            return None
        # A row of units under the names.
        units = [re.sub(r"[-()\[\]]", "", unit) for unit in cells] + [""] * len(headings)
        headings = [
            f"{name} [{u}]" if u else name for name, u in zip(headings, units, strict=False)
        ]
    else:
        return None
    for role, candidates in found.items():
        if len(candidates) > 1:
            raise InputError(
                f"{[headings[k] for k in candidates]!r:.300} could each be the {role}. "
                f"Name one: --column {role}=HEADING"
            )
    chosen = {role: candidates[0] for role, candidates in found.items()}
    if len(set(chosen.values())) < len(chosen):
        raise InputError(f"one of the columns {headings!r:.300} stands for two quantities")
    body = [cells for k, cells in rows if k >= skipped]
    commas = any("," in "".join(cells[k : k + 1]) for cells in body for k in chosen.values())
    width = max(len(headings), *map(len, body)) + 1
    return _Layout(separator, headings, chosen, skipped, width, "," if commas else ".")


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


def _numbers(cells: pd.Series, role: str, heading: str, layout: _Layout) -> Floats:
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
    if role == "time" and text.iloc[:1].str.contains(":").any():
        numbers = _clock_seconds(text)
    else:
        numbers = pd.to_numeric(text, errors="coerce")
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
