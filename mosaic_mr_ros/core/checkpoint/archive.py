"""The file: an npz archive of plain arrays with a JSON header, and no pickle."""

import fcntl
import json
import os
import zipfile
import zlib
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mosaic_mr_ros.core.checkpoint.migration import from_format_1
from mosaic_mr_ros.core.errors import CheckpointError
from mosaic_mr_ros.core.settings import parse_settings

FORMAT = 2
MAX_BYTES = 500_000_000  # unpacked; the largest caps and travel need half of that

_HEADER = "header.json"


class WriterLock:
    """The right to write one checkpoint, held until `release` or the end of the process."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser().resolve()
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._file = self.path.with_name(f".{self.path.name}.lock").open("a")
        except OSError as error:
            raise CheckpointError(f"{path} cannot be written: {error}") from None
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            self._file.close()
            raise CheckpointError(f"{path} is in use by another writer") from None

    def release(self) -> None:
        self._file.close()

    def __enter__(self) -> "WriterLock":
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


@dataclass(frozen=True)
class Checkpoint:
    settings: dict[str, Any]
    origin: str | None  # "simulation" or "rig"
    joint: str | None
    bases: dict[str, str]  # the name of each bank's
    release: str | None  # that wrote the resume section; None if this one migrated it
    arrays: dict[str, np.ndarray]

    @classmethod
    def read(cls, path: str | Path) -> "Checkpoint":
        try:
            with zipfile.ZipFile(Path(path).expanduser()) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                    raise ValueError(f"it unpacks to more than {MAX_BYTES} bytes")
                header = json.loads(archive.read(_HEADER))
                if header["format"] > FORMAT:
                    raise CheckpointError(
                        f"{path} has format {header['format']}, newer than this release's "
                        f"{FORMAT}: upgrade mosaic_mr_ros"
                    )
                arrays = {
                    name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name))
                    for name in archive.namelist()
                    if name != _HEADER
                }
            if header["format"] == 1:
                header, arrays = from_format_1(header, arrays)
            settings, joint = dict(header["settings"]), header["mechanism"][0]["name"]
            return cls(
                settings, header["origin"], joint, header["bases"], header["release"], arrays
            )
        except CheckpointError:
            raise
        except OSError as error:
            raise CheckpointError(f"{path} cannot be read: {error.strerror or error}") from None
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            LookupError,
            MemoryError,
            RuntimeError,
            TypeError,
            ValueError,
        ) as error:
            raise CheckpointError(f"{path} is damaged or is no checkpoint: {error}") from None

    def write(self, path: str | Path, lock: WriterLock | None = None) -> None:
        """Replace the file atomically, under `lock` or else under one taken for the moment."""
        with nullcontext(lock) if lock else WriterLock(path) as held:
            target = held.path
            if target.exists() and target.stat().st_size:
                try:
                    Checkpoint.read(target)
                except CheckpointError as error:
                    raise CheckpointError(f"{error}; it was not overwritten") from None
            partial = target.with_name(f".{target.name}.partial")
            try:
                self._pack(partial)
                partial.replace(target)
                folder = os.open(target.parent, os.O_RDONLY)
                try:
                    os.fsync(folder)
                finally:
                    os.close(folder)
            except OSError as error:
                partial.unlink(missing_ok=True)
                raise CheckpointError(f"{path} was not saved: {error}") from None

    def _pack(self, path: Path) -> None:
        joints = parse_settings(self.settings).mechanism(self.joint).joints
        header = {
            "format": FORMAT,
            "release": self.release,
            "origin": self.origin,
            "mechanism": [joint._asdict() for joint in joints],
            "settings": self.settings,
            "bases": self.bases,
        }
        with path.open("wb") as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                archive.writestr(_HEADER, json.dumps(header, indent=1))
                for name, array in self.arrays.items():
                    with archive.open(f"{name}.npy", "w") as member:
                        np.lib.format.write_array(member, array, allow_pickle=False)
            file.flush()
            os.fsync(file.fileno())
