"""The decorators of compiled functions, their cache, and the handle by which they take a state."""

import hashlib
import os
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from llvmlite.binding import Linkage, parse_assembly
from numba.core import codegen, compiler, types
from numba.experimental import structref
from numba.extending import intrinsic

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(
    r"^ *(?:from|import) mosaic_mr_ros\b([\w.]*)(?: import (\([^)]*\)|.*))?", re.MULTILINE
)
_TUPLE = re.compile(rb"class (\w+)\(NamedTuple\)")


def kernel[FunctionT: Callable[..., Any]](function: FunctionT) -> FunctionT:
    """Compiled on its first call, from Python or from compiled code, and cached on disk."""
    return cast(FunctionT, _compile(function, _nrt=True, forceinline=False))


def inner[FunctionT: Callable[..., Any]](function: FunctionT) -> FunctionT:
    """Compiled for compiled callers, and plain Python otherwise. It may not allocate arrays.

    Wrappers for Python and reference counts take longer to compile than the mathematics.
    """
    return _for_compiled_callers(function, forceinline=False)


def hot[FunctionT: Callable[..., Any]](function: FunctionT) -> FunctionT:
    """An `inner` function of a tight loop, which LLVM must inline."""
    return _for_compiled_callers(function, forceinline=True)


def inlined[FunctionT: Callable[..., Any]](function: FunctionT) -> FunctionT:
    """An `inner` function pasted into its callers: it may take functions, or return records."""
    vars(function).update(py_func=function, targetoptions={"inline": "always"})
    return inner(function)


def _for_compiled_callers[FunctionT: Callable[..., Any]](
    function: FunctionT, forceinline: bool
) -> FunctionT:
    options = {"no_cpython_wrapper": True, "pipeline_class": _PartCompiler}
    compiled = _compile(function, _nrt=False, forceinline=forceinline, **options)
    # numba takes the function for what `_numba_type_` says, and holds that only weakly.
    vars(function).update(compiled=compiled, _numba_type_=types.Dispatcher(compiled))
    return function


class _Part(codegen.JITCodeLibrary):
    """Code that is only linked into kernels, so only they optimise it and make machine code of it.

    numba would do both for each function with all that it calls, which is half of a compilation.
    """

    def _optimize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # keeps a copy for the callers
        # numba writes to each function's environment, so those variables alone remain.
        module: Any = self._final_module
        kept = [str(each) for each in module.global_variables if each.linkage == Linkage.common]
        self._final_module = parse_assembly("\n".join(kept))


class _PartCompiler(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Part(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    # numba misses a change to a callee in another file, so the folder's name covers the imports.
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mosaic_mr_ros"
    config: Any = numba.config
    chosen = config.CACHE_DIR
    source = Path(str(sys.modules[function.__module__].__file__))
    config.CACHE_DIR = str(Path(chosen or home) / _tuples_digest() / source_digest(source))
    try:
        # No fastmath: it removes checks for NaN, and cached code would round differently from new.
        options.update(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
        return numba.njit(**options)(function)
    finally:
        config.CACHE_DIR = chosen


@cache
def _tuples_digest() -> str:
    """A hash of where the core's named tuples are: numba fails on a cache that names a lost one."""
    files = sorted((_PACKAGE / "core").rglob("*.py"))
    found = [
        (file.parts[-2:], name) for file in files for name in _TUPLE.findall(file.read_bytes())
    ]
    return hashlib.sha256(repr(found).encode()).hexdigest()[:8]


@cache
def source_digest(source: Path) -> str:
    """A hash of a file and of every module of this package that its imports lead to."""
    digest, found = hashlib.sha256(), [source]
    for path in found:
        text, imported = _read(path)
        digest.update(text.encode())
        found += [each for each in imported if each not in found]
    return digest.hexdigest()[:16]


@cache
def _read(source: Path) -> tuple[str, list[Path]]:
    """A file's text, and the files of this package that it imports."""
    text, files = source.read_text(encoding="utf-8"), []
    for module, names in _IMPORT.findall(text):
        base = _PACKAGE.joinpath(*module.split("."))
        for path in (base, *(base / name for name in re.findall(r"\w+", names))):
            files += [path.with_suffix(".py"), path / "__init__.py"]
    return text, [file for file in files if file.is_file()]


@structref.register
class _HandleType(types.StructRef):
    pass


class Handle(structref.StructRefProxy):
    """A state as one pointer. Unpacking its arrays on every call would take longer than a tick.

    Whoever holds a handle must keep its state alive.
    """

    state: Any


structref.define_proxy(Handle, _HandleType, ["state"])


@intrinsic
def _borrow(_: Any, kind: Any) -> Any:
    def disown(context: Any, builder: Any, kind: Any, item: Any) -> Any:
        if isinstance(kind, types.Array):
            array = context.make_array(kind)(context, builder, item)
            array.meminfo = array.meminfo.type(None)
            return array._getvalue()
        for index, part in enumerate(getattr(kind, "types", ())):
            member = disown(context, builder, part, builder.extract_value(item, index))
            item = builder.insert_value(item, member, index)
        return item

    return kind(kind), lambda context, builder, _, items: disown(context, builder, kind, items[0])


# In a kernel: the same nested tuple, without the reference counts that would slow a tick by half.
borrow: Any = _borrow


@kernel
def hold(state: Any) -> Handle:
    return Handle(borrow(state))
