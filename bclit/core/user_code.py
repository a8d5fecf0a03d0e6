"""An object from a user's own Python file, named as ``FILE.py:NAME``."""

import contextlib
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from bclit.errors import BclitError, suggest

# The folder of the last file that was run. It stays on the path, for imports inside methods.
_last_folder: list[Path] = []


def load_named(address: str) -> Any:
    """Run the file, which may import its neighbours, and return what it calls ``NAME``.

    Its classes and functions travel to workers by value, so that these need not find the file.
    """
    file, _, name = address.rpartition(":")
    path = Path(file).expanduser().absolute()
    if path.suffix != ".py" or not name.isidentifier():
        raise BclitError(f"Write {address!r} as FILE.py:NAME, such as mine.py:model.")
    if not path.is_file():
        raise BclitError(f"There is no file {file!r}. Looked in {path.parent}.")
    names = vars(_run(path))
    if name not in names:
        public = [other for other in names if not other.startswith("_")]
        raise BclitError(f"{path.name} defines no {name!r}. {suggest(name, public)}")
    return names[name]


def _run(path: Path) -> ModuleType:
    for folder in _last_folder:  # Its modules may have been edited since, or have the same names.
        for name in _modules_in(folder):
            del sys.modules[name]
        sys.path[:] = [entry for entry in sys.path if entry != f"{folder}/"]
    _last_folder[:] = [path.parent]
    name = f"_users_{path.stem.replace('.', '_')}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__, entry = str(path), f"{path.parent}/"
    sys.path.insert(0, entry)
    # Stored bytecode misses an edit that keeps the size and falls in the same second.
    quiet, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        with contextlib.redirect_stdout(sys.stderr):
            exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        cause = f"{type(error).__name__}: {error}"
        raise BclitError(f"{path.name}{''.join(lines[-1:])} failed: {cause}") from error
    finally:
        # At the end of the path, no file of hers can hide a library that we import later.
        sys.path.append(sys.path.pop(sys.path.index(entry)))
        sys.dont_write_bytecode = quiet
    for each in (module, *(sys.modules[name] for name in _modules_in(path.parent))):
        cloudpickle.register_pickle_by_value(each)
    return module


def _modules_in(folder: Path) -> list[str]:
    """The names of the modules that have been imported from a user's folder."""
    tops = {file.name.removesuffix(".py") for file in folder.glob("*")} - {"bclit", "__main__"}
    return [
        name
        for name, module in list(sys.modules.items())
        if (top := name.partition(".")[0]) in tops
        and str(getattr(module, "__file__", "")).startswith(str(folder / top))
    ]
