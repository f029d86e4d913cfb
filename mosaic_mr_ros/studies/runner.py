"""Runs a study's jobs on joblib, and keeps each result so that an interrupted study resumes."""

import hashlib
import json
import logging
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.extras import require
from mosaic_mr_ros.core.state import Array

Job = Callable[..., Mapping[str, Any]]
Result = dict[str, Array]

_RUNS = "runs"


@dataclass(frozen=True)
class Study:
    """What the user asked for."""

    name: str
    methods: tuple[str, ...]
    seeds: range
    out: Path
    short: bool = False

    def claim_folder(self) -> None:
        """Refuse a folder whose report is not this study's, before any time is spent."""
        owner = self.out / _RUNS / self.name
        if not owner.is_dir() and any(
            (self.out / name).exists() for name in ("summary.csv", "report.md")
        ):
            raise InputError(f"{self.out} holds a report that is not study {self.name}'s")
        owner.mkdir(parents=True, exist_ok=True)

    def map(self, job: Job, arguments: Iterable[tuple[Any, ...]]) -> list[Result]:
        """`job(*each)` for each tuple, in order; it returns named numbers or arrays.

        A job is a module-level function that depends on its arguments alone, the seed among them.
        A kept result is used only for the same function, arguments and code.
        """
        calls = list(arguments)
        folder = self.out / _RUNS / self.name
        folder.mkdir(parents=True, exist_ok=True)
        code, name = code_digest(), f"{job.__module__}.{job.__qualname__}"
        paths = [folder / f"{joblib.hash((code, name, call))}.npz" for call in calls]
        results = {path: kept for path in paths if (kept := _read(path)) is not None}
        missing = {path: c for path, c in zip(paths, calls, strict=True) if path not in results}
        total, console = len(results) + len(missing), Console(stderr=True)
        if results:
            console.print(f"{self.name}: {len(results)} of {total} runs are already done")
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=console, disable=not console.is_terminal) as progress:
            bar = progress.add_task(self.name, total=total, completed=len(results))
            for path, result in joblib.Parallel(return_as="generator_unordered", batch_size=1)(
                joblib.delayed(_work)(job, call, code, path) for path, call in missing.items()
            ):
                _keep(path, result)
                results[path] = result
                progress.advance(bar)
                if not console.is_terminal:
                    console.print(f"{self.name}: {len(results)}/{total}")
        return [results[path] for path in paths]

    def each_seed(self, job: Job, *arguments: Any) -> Result:
        """`job(*arguments, seed)` for every seed, stacked: the first axis is the seed."""
        return stack(self.map(job, [(*arguments, seed) for seed in self.seeds]))

    def each_method(self, job: Job, *arguments: Any) -> dict[str, Result]:
        """`job(method, *arguments, seed)` for every method and seed, stacked by method."""
        calls = [(method, *arguments, seed) for method in self.methods for seed in self.seeds]
        results, n = self.map(job, calls), len(self.seeds)
        return {m: stack(results[i * n : (i + 1) * n]) for i, m in enumerate(self.methods)}


def stack(results: list[Result]) -> Result:
    return {name: np.stack([result[name] for result in results]) for name in results[0]}


@contextmanager
def workers(backend: str, jobs: int, scheduler: str | None = None) -> Iterator[None]:
    """Where `Study.map` runs its jobs; outside this context it runs them one by one."""
    with ExitStack() as resources:
        if backend == "dask":
            require("cluster")
            from distributed import Client, LocalCluster

            cluster = scheduler or resources.enter_context(
                LocalCluster(
                    n_workers=joblib.effective_n_jobs(jobs),
                    threads_per_worker=1,
                    host="127.0.0.1",
                    dashboard_address=None,
                    scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
                    silence_logs=logging.ERROR,
                )
            )
            resources.enter_context(Client(cluster))
            jobs = -1
        resources.enter_context(joblib.parallel_config(backend=backend, n_jobs=jobs))
        yield


@cache
def code_digest() -> str:
    """A hash of this package's source and of the versions of its numerical libraries."""
    digest = hashlib.sha256(json.dumps([version(n) for n in ("numpy", "numba", "scipy")]).encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def _work(job: Job, call: tuple[Any, ...], code: str, path: Path) -> tuple[Path, Result]:
    if code_digest() != code:
        raise InputError("a worker has other source, NumPy, numba or SciPy than this process")
    return path, {name: np.asarray(value) for name, value in job(*call).items()}


def _keep(path: Path, result: Mapping[str, Any]) -> None:
    partial = path.with_suffix(".partial")
    with partial.open("wb") as file:
        np.savez_compressed(file, **result)
    partial.replace(path)


def _read(path: Path) -> Result | None:
    """None for a result that is missing or damaged: it is computed again."""
    try:
        with path.open("rb") as file, np.load(file) as archive:
            return dict(archive)
    except (OSError, EOFError, ValueError, zipfile.BadZipFile, zlib.error):
        return None
