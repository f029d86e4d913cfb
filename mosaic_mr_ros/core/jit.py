"""The decorator of every compiled function."""

import hashlib
import os
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(r"^from mosaic_mr_ros\.([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


def kernel[FunctionT: Callable[..., Any]](function: FunctionT) -> FunctionT:
    """Compile on first call, and cache on disk."""
    return _compile(function)


def hot[FunctionT: Callable[..., Any]](function: FunctionT) -> FunctionT:
    """A kernel of an inner loop, which LLVM must inline."""
    return _compile(function, forceinline=True)


def inlined[FunctionT: Callable[..., Any]](function: FunctionT) -> FunctionT:
    """A kernel pasted into its callers before typing. It may take a kernel, or a whole state."""
    return _compile(function, inline="always")


def _compile[FunctionT: Callable[..., Any]](function: FunctionT, **options: Any) -> FunctionT:
    # numba misses a change to a callee in another file, so the folder's name covers the imports.
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mosaic_mr_ros"
    config: Any = numba.config
    chosen = config.CACHE_DIR
    source = Path(str(sys.modules[function.__module__].__file__))
    config.CACHE_DIR = str(Path(chosen or home) / _digest(source))
    try:
        # No fastmath: it removes checks for NaN, and cached code would round differently from new.
        decorate = numba.njit(cache=True, nogil=True, error_model="numpy", **options)
        return cast(FunctionT, decorate(function))
    finally:
        config.CACHE_DIR = chosen


@cache
def _digest(source: Path) -> str:
    """A hash of a file and of every module of this package that it imports at the top level."""
    text = source.read_text(encoding="utf-8")
    digest = hashlib.sha256(text.encode())
    for module, names in _IMPORT.findall(text):
        base = _PACKAGE.joinpath(*module.split("."))
        for path in (base, *(base / name for name in re.findall(r"\w+", names))):
            if path.with_suffix(".py").is_file():
                digest.update(_digest(path.with_suffix(".py")).encode())
    return digest.hexdigest()[:16]
