"""The chapters' code as a package: ``bclit.notebooks.CHAPTER.MODULE``.

A chapter's plain modules import as usual. Importing a notebook runs only its cells tagged
``parameters`` or ``method``, so other pages get the very code that its reader sees.
"""

import re
import sys
from importlib.machinery import FileFinder, SourceFileLoader
from pathlib import Path
from types import CodeType

from bclit.chapters import ROOT

__path__ = [str(ROOT / "notebooks")]

_CELL_START = re.compile(r"^(?=# %%)", re.M)
_IMPORTED = re.compile(r'(?!# %%)|# %%.*tags=\[.*"(parameters|method)"')
# Code with these words finds the code of other chapters by name.
_LOOKS_UP = r"\.hook\(|\bimportlib\b|\bload_chapter\b|\bchapter_names\b"


def code_behind(folder: Path, page: str = "") -> str:
    """All that can be imported or read from a chapter's folder, as one text for a cache's key.

    If that or the code ``page`` may reach another chapter, the text covers every chapter.
    """
    own = _importable(folder)
    if not re.search(rf"{_LOOKS_UP}|bclit\.notebooks(?!\.{folder.name}\b)", own + page):
        return own
    declarations = sorted(folder.parent.glob("*/chapter.yml"))
    return "\n".join(_importable(file.parent) + _text(file) for file in declarations)


def _importable(folder: Path) -> str:
    parts = []
    for file in sorted(folder.rglob("*")):
        name = file.relative_to(folder).as_posix()
        if file.is_file() and not re.search(
            r"(^|/)(\.|__pycache__|_build)|ipynb$|^chapter.yml", name
        ):
            parts += [name, *filter(_IMPORTED.match, _CELL_START.split(_text(file)))]
    return "\n".join(parts)


def _text(file: Path) -> str:
    return file.read_text(encoding="utf-8", errors="backslashreplace")


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        # Stored bytecode is passed over: an installer compiles a notebook's every cell.
        cells = _CELL_START.split(_text(Path(self.path)))
        # Other cells become blank, which keeps the line numbers.
        kept = (cell if _IMPORTED.match(cell) else "\n" * cell.count("\n") for cell in cells)
        return compile("".join(kept), self.path, "exec", dont_inherit=True)

    def code_behind(self) -> str:
        """What ``bclit.core.keys`` takes for the version of this module."""
        folder = Path(self.path).parent
        if (code := code_behind(folder)) != _AT_START[folder]:
            raise ImportError(f"{folder.name} was edited after it was imported.")
        return code


def _finder(folder: str) -> FileFinder:
    if Path(folder).parent != ROOT / "notebooks":
        raise ImportError(f"{folder} is not a chapter.")
    return FileFinder(folder, (_Loader, [".py"]))


_AT_START = {file.parent: code_behind(file.parent) for file in ROOT.glob("notebooks/*/chapter.yml")}
sys.path_hooks.insert(0, _finder)
# A kernel that starts in a chapter's folder has already given it Python's own finder.
for _folder in _AT_START:
    sys.path_importer_cache.pop(str(_folder), None)
