"""The one key of every cache: content, the code behind it, and the installed libraries."""

import functools
import hashlib
import logging
import pickle
import re
import sys
import time
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

_PACKAGE = Path(__file__).parents[1]
_STARTED = time.time_ns()
_PLAIN = {str, int, float, bool, bytes, tuple, list, dict, type(None)}
_IMPORT = re.compile(r"^ *(?:from|import) bclit\b(?:\.(\w+)| import (\([^)]*\)|.*))?", re.M)


def key(content: Any, code: str = "") -> str | None:
    """A digest of some objects and of all that ``code`` imports from this package.

    It is None if the objects hold code that could change unnoticed, as that of a running notebook
    or of a user's file could, or if the code was edited or upgraded after this process began.

    Examples
    --------
    >>> key([np.arange(3), sorted]) == key([np.array([0, 1, 2]), sorted]) is not None
    True
    """
    digest = hashlib.sha256()
    reader = _Reader(SimpleNamespace(write=digest.update))
    try:
        reader.dump(content)
        code = "\n".join(sorted({code, *reader.code}))
        files, sources = _sources_of(frozenset(_parts_named(code)))
        if max(file.stat().st_ctime_ns for file in (*files, *_libraries())) > _STARTED:
            raise pickle.PicklingError("The code on disk may differ from that in memory.")
    except Exception as error:  # Pickling runs other people's code, which may raise anything.
        logging.getLogger("bclit").debug("Not cached: %s", error)
        return None
    libraries = [(library.name, library.stat().st_mtime_ns) for library in _libraries()]
    digest.update(repr((code, sources, libraries, sys.version)).encode())
    return digest.hexdigest()


@functools.cache
def _sources_of(wanted: frozenset[str]) -> tuple[list[Path], str]:
    """The files of these subpackages or modules and of all that they import, and their digest."""
    found: dict[Path, bytes] = {}
    parts = list(wanted)
    for part in parts:
        for file in (*_PACKAGE.glob(f"{part}.py"), *_PACKAGE.glob(f"{part}/**/[!.]*")):
            if file.suffix in (".py", ".json"):
                found[file] = file.read_bytes()
                parts += _parts_named(found[file].decode()) - set(parts)
    return list(found), hashlib.sha256(b"\0".join(found[f] for f in sorted(found))).hexdigest()


def _parts_named(code: str) -> set[str]:
    # A bare `import bclit` can reach any part.
    named = (re.findall(r"\w+", "".join(each)) or ["[!_]*"] for each in _IMPORT.findall(code))
    return {name for names in named for name in names}


@functools.cache
def _libraries() -> list[Path]:
    """The record of each installed library."""
    # setuptools adds its private copies to the path when it is first imported.
    folders = {Path(entry).absolute() for entry in sys.path if not entry.endswith("_vendor")}
    return sorted(record for folder in folders for record in folder.glob("*.dist-info"))


class _Reader(pickle.Pickler):
    """Writes equal content as equal bytes, and notes in ``code`` what of ours it meets."""

    def __init__(self, sink: Any) -> None:
        super().__init__(sink, protocol=5)
        self.fast = True  # With a memo, the bytes would depend on which objects are shared.
        self.code: set[str] = set()
        self._vouch = functools.cache(self._version)

    def persistent_id(self, thing: Any) -> Any:
        kind = type(thing)
        if kind in _PLAIN:
            return None
        if kind is np.ndarray:
            held = thing.tolist() if thing.dtype.hasobject else _bytes_digest(thing)
            return "array", str(thing.dtype), thing.shape, held
        if kind is pd.DataFrame:
            return "table", thing.index, thing.columns, thing.attrs, _values(thing)
        if kind is pd.Index:
            return "index", thing.name, str(thing.dtype), thing.tolist()
        if kind in (set, frozenset):
            return kind.__name__, sorted(thing, key=repr)
        if isinstance(thing, ModuleType):
            return "module", self._vouch(thing.__name__)
        if kind is FunctionType and thing.__globals__.get("__name__", "").startswith("bclit."):
            # Lambdas and closures have no name by which pickle could write them.
            enclosed = [cell.cell_contents for cell in thing.__closure__ or ()]
            defaults = thing.__defaults__, thing.__kwdefaults__
            home = self._vouch(thing.__globals__["__name__"])
            return home, _instructions(thing.__code__), defaults, enclosed
        if callable(thing):
            self._vouch(getattr(thing, "__module__", None) or kind.__module__)
        return None

    def _version(self, name: str) -> str:
        """A module's name, if it is ours, Python's or an installed library's."""
        module, package = sys.modules[name], name.partition(".")[0]
        if package == "bclit":
            # A module that lies outside the package has a loader that knows the code behind it.
            behind = getattr(module.__loader__, "code_behind", None)
            self.code.add(behind() if behind else f"import {name}")
            return name
        file = getattr(module, "__file__", None) or f"{sys.base_prefix}/"
        is_python = package in sys.stdlib_module_names and file.startswith(sys.base_prefix)
        if package == "__main__" or not (is_python or file.startswith(_library_folders())):
            raise pickle.PicklingError(f"{name} is neither ours nor an installed library.")
        return name


@functools.cache
def _library_folders() -> tuple[str, ...]:
    return tuple({f"{record.parent}/" for record in _libraries()})


def _instructions(code: CodeType) -> tuple:
    """What a function does, without the line numbers that prose above it would move."""
    constants = [_instructions(c) if isinstance(c, CodeType) else c for c in code.co_consts]
    return code.co_qualname, code.co_code, code.co_names, code.co_varnames, constants


def _bytes_digest(array: np.ndarray) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data).digest()


def _values(table: pd.DataFrame) -> Any:
    """A table's cells, however pandas happens to have grouped its columns."""
    kinds = set(table.dtypes)
    if len(kinds) == 1 and isinstance(kinds.pop(), np.dtype):
        return table.to_numpy().T
    return [
        (column.dtype, column.to_numpy() if isinstance(column.dtype, np.dtype) else column.tolist())
        for _, column in table.items()
    ]
