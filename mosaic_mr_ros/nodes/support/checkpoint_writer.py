"""Keeps what the controller learns: loading, backups, and saving off the tick."""

import glob
import time
from collections.abc import Collection
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime
from pathlib import Path
from typing import Any

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.checkpoint.archive import Checkpoint, WriterLock
from mosaic_mr_ros.core.errors import CheckpointError
from mosaic_mr_ros.core.settings import AgentSettings
from mosaic_mr_ros.nodes.support.settings import ControllerSettings

BACKUPS = 5


def saved_settings(checkpoint: object, given: Collection[str] = ()) -> dict[str, Any]:
    """The parameters that a checkpoint supplies, if there is one, beside those `given`.

    The limits of several joints are never among them: a file would outrank the URDF.
    """
    if not (isinstance(checkpoint, str) and checkpoint and Path(checkpoint).expanduser().exists()):
        return {}
    saved = Checkpoint.read(Path(checkpoint).expanduser())
    inherited = AgentSettings.model_fields.keys() & ControllerSettings.model_fields.keys()
    inherited -= {"partnered", "joints"}  # the first describes a run
    values = {key: value for key, value in saved.settings.items() if key in inherited}
    values |= {"joint": saved.joint} if saved.joint else {}
    unused = ControllerSettings.SHORT_FORM if "joints" in given or "urdf" in given else ()
    return {key: value for key, value in values.items() if key not in unused}


def load_for_joint(path: Path, joint: str | None, **settings: Any) -> Agent:
    agent = Agent.load(path, **settings)
    if joint and agent.joint not in (None, joint):
        raise CheckpointError(f"{path}: learnt on joint {agent.joint!r}, not on {joint!r}")
    return agent


class CheckpointWriter:
    """Owns the agent's file. `problem` says why it is not being saved."""

    def __init__(self, settings: ControllerSettings) -> None:
        self.problem = ""
        self.provenance = "a new agent, with no checkpoint to keep it"
        self.saves = 0
        self._settings = settings
        self._joint = None if settings.joints else settings.joint  # else its settings name them
        self._path = Path(settings.checkpoint).expanduser() if settings.checkpoint else None
        self._lock: WriterLock | None = None
        self._worker = ThreadPoolExecutor(max_workers=1)
        self._saving: Future[str] | None = None
        self._saved_at, self._unsaved = time.monotonic(), False
        self._resumed: Checkpoint | None = None  # until its backup is made
        self._original, self._migrated = b"", False
        try:
            self.agent = self._open()
        except BaseException:
            self._release()
            raise
        self.agent.origin = "simulation" if settings.autostart else "rig"
        self.agent.joint = self._joint

    def note_learning(self) -> None:
        """Call after each tick that learnt; saves when it is time."""
        self._unsaved = True
        due = time.monotonic() - self._saved_at >= self._settings.save_period
        if due and (self._saving is None or self._saving.done()):
            self.save()

    def save(self) -> "Future[str]":
        """Copy the agent now and write it in the background. The result is the error, if any."""
        self._saved_at, self._unsaved = time.monotonic(), False
        self._back_up_once_changed()
        snapshot = self.agent.snapshot() if self._lock else None
        self._saving = self._worker.submit(self._write, snapshot)
        return self._saving

    def save_changes(self) -> None:
        if self._unsaved:
            self.save()

    def close(self) -> str:
        """Save what is unsaved and let go of the file; returns the error, if any."""
        if self._saving:
            self._saving.result()
        error = self.save().result() if self._lock and self._unsaved else ""
        self._release()
        return error

    def _open(self) -> Agent:
        settings, path = self._settings, self._path
        if path:
            self._lock = WriterLock(path)
            start = "resumed from" if path.exists() else "a new agent, to be saved as"
            self.provenance = f"{start} {path.absolute()}"
        if not (path and path.exists()):
            self._unsaved = True
            return Agent(**settings.for_agent())
        agent = load_for_joint(path, self._joint, **settings.for_agent())
        trusted = settings.autostart or settings.allow_simulation_checkpoint
        if agent.origin == "simulation" and not trusted:
            raise CheckpointError(
                f"{path}: learnt in simulation; set allow_simulation_checkpoint to use it on a rig"
            )
        if agent.origin == "rig" and settings.autostart:
            self.problem = (
                f"not saving: {path} was learnt on a rig, and autostart is for simulation"
            )
            self._unlock()
        else:
            self._resumed, self._original = agent.snapshot(), path.read_bytes()
            self._migrated = Checkpoint.read(path).release is None
        return agent

    def _back_up_once_changed(self) -> None:
        """Keep the file as it was at the start, before another agent or format replaces it."""
        resumed = self._resumed
        if resumed and self._path and (self._migrated or self.agent.has_learnt_since(resumed)):
            self._resumed = None
            self._worker.submit(self._back_up, self._path, self._original)

    def _back_up(self, path: Path, content: bytes) -> None:
        backup = path.with_name(f"{path.name}.{datetime.now():%Y%m%d-%H%M%S-%f}.bak")
        try:
            backup.write_bytes(content)
        except OSError as error:
            backup.unlink(missing_ok=True)
            self.problem = f"no backup of the checkpoint: {error}"
            return
        ours = path.parent.glob(f"{glob.escape(path.name)}.????????-??????-??????.bak")
        for old in sorted(set(ours) - {backup})[: 1 - BACKUPS]:
            old.unlink()

    def _write(self, snapshot: Checkpoint | None) -> str:
        if snapshot is None or self._path is None:
            return self.problem or "the checkpoint parameter is not set"
        try:
            snapshot.write(self._path, self._lock)
        except CheckpointError as error:
            self.problem, self._unsaved = f"save failed: {error}", True
        else:
            self.problem = ""
            self.saves += 1
        return self.problem

    def _unlock(self) -> None:
        if self._lock:
            self._lock.release()
        self._lock = None

    def _release(self) -> None:
        self._worker.shutdown()
        self._unlock()
