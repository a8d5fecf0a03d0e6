"""The one way to compile with numba, and to keep the machine code between runs.

numba's own cache fails at import where no folder is writable, fails for good on a cut file, and
misses a change to a helper in another file. This one costs at worst a second compilation.
It uses numba's private names, so pyproject.toml allows only the releases that we have tested.
"""

import contextlib
import functools
import hashlib
import logging
import os
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

from bclit.core.cache import cache_dir, digest, read_checked, write_checked

_njit: Any = functools.partial(numba.njit, nogil=True, error_model="numpy")


def kernel(function: Callable | None = None, **options: Any) -> Any:
    """Compile a function that Python calls, with any of numba's ``options``, and keep the result.

    Its helpers must lie in its own file, or beside it in files whose names start with ``_``.
    """
    if function is None:
        return functools.partial(kernel, **options)
    compiled = _njit(no_cfunc_wrapper=True, **options)(function)
    compiled._cache = _MachineCode(function, options)
    return compiled


def helper(function: Callable | None = None, **options: Any) -> Any:
    """Compile a function that only compiled code calls. Its callers keep it with their own code."""
    if function is None:
        return functools.partial(helper, **options)
    return _njit(no_cfunc_wrapper=True, no_cpython_wrapper=True, **options)(function)


class _MachineCode(NullCache):
    """One checksummed file for each function, signature and processor."""

    def __init__(self, function: Callable, options: dict[str, Any]) -> None:
        self._function, self._file = function, Path(function.__code__.co_filename)
        self._sources = _source_digest(self._file), options

    def _stamp(self) -> tuple:
        # numba freezes global numbers into the code, and they may have been imported.
        names = self._function.__globals__.items()
        return self._sources, {name: repr(x) for name, x in names if isinstance(x, int | float)}

    def _places(self, signature: Any, codegen: Any) -> list[Path]:
        key = signature, codegen.magic_tuple(), numba.__version__, sys.implementation.cache_tag
        name = f"{self._function.__module__}.{self._function.__name__}"
        name += f"-{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}.nbc"
        preferred = vars(numba.config)["CACHE_DIR"] or self._file.parent / "__pycache__"
        return [Path(preferred, name), cache_dir() / "compiled" / name]

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        for place in self._places(signature, context.codegen()):
            with contextlib.suppress(OSError):
                if stored := read_checked(place):
                    stamp, code = pickle.loads(stored)
                    if stamp == self._stamp():
                        return CompileResult._rebuild(context, *pickle.loads(code))
        _announce()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # addresses that only this process can use
            return
        stored = pickle.dumps((self._stamp(), serialize.dumps(result._reduce())))
        for place in self._places(signature, result.codegen):
            with contextlib.suppress(OSError):
                place.parent.mkdir(parents=True, exist_ok=True)
                write_checked(place, stored)
                return


@functools.cache
def _source_digest(file: Path) -> str:
    return digest({Path(__file__), file, *file.parent.glob("_[!_]*.py")})


def in_build() -> bool:
    """Whether a build runs this code. It reports on progress itself."""
    return "BCLIT_WORK" in os.environ


@functools.cache
def _announce() -> None:
    message = "bclit is compiling for this computer, which may take half a minute, once."
    logging.getLogger("bclit").warning(message)
