"""Where the book's sources are, and what each chapter folder declares in ``chapter.yml``."""

import importlib
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from pathlib import Path
from types import ModuleType
from typing import Any, get_origin

from bclit.core.yaml_files import read_yaml
from bclit.errors import BclitError, suggest

_KINDS = {str: "text", bool: "true or false", list: "a list", dict: "names with values"}
PACKAGE = Path(__file__).parent

# A wheel carries the book inside the package; a checkout has it alongside.
ROOT = PACKAGE / "_book" if (PACKAGE / "_book").is_dir() else PACKAGE.parent
REFERENCE = "book/reference/"


@dataclass(frozen=True)
class Chapter:
    """A folder of notebooks.

    Attributes
    ----------
    cohort, stand_in
        The paper's cohort, and the installed one that replaces it when it cannot be had.
    also
        Other named cohorts that the notebooks read.
    needs
        What a cohort must have, as arguments of ``Cohort.require``.
    page_needs
        What single notebooks need besides. A build leaves out those that a cohort cannot serve.
    profiles
        Parameter values under ``smoke`` and ``paper``.
    claims
        The paper's claims by id, with their published values and rules.
    paper
        False if the chapter re-runs no paper, so that its claims are our own.
    league
        How the paper enters ``across_papers``: each role, with its code as ``MODULE.NAME``.
    slow
        The notebooks that take longest. A build starts them first, so that no core ends up idle.
    examples
        Notebooks that ignore a reader's choices. A build omits them once she makes any.
    authors, doi
        The paper's authors with its year, and its DOI, for the front page.
    """

    name: str
    title: str
    cohort: str
    stand_in: str
    also: list[str] = field(default_factory=list)
    needs: dict[str, Any] = field(default_factory=dict)
    profiles: dict[str, dict[str, Any]] = field(default_factory=dict)
    claims: dict[str, dict[str, Any]] = field(default_factory=dict)
    paper: bool = True
    league: dict[str, str] = field(default_factory=dict)
    page_needs: dict[str, dict[str, Any]] = field(default_factory=dict)
    slow: list[str] = field(default_factory=list)
    examples: list[str] = field(default_factory=list)
    authors: str = ""
    doi: str = ""

    @property
    def folder(self) -> Path:
        return ROOT / "notebooks" / self.name

    def module(self, name: str) -> ModuleType:
        """One of the folder's modules, or the method cells of one of its notebooks."""
        return importlib.import_module(f"bclit.notebooks.{self.name}.{name}")

    def hook(self, role: str) -> Any:
        """What ``league`` names for a role, or None if the chapter declares no such role."""
        if role not in self.league:
            return None
        module, _, name = str(self.league[role]).rpartition(".")
        try:
            return getattr(self.module(module), name)
        except (ImportError, AttributeError) as error:
            raise BclitError(
                f"In {self.name}/chapter.yml, the league's {role} is {self.league[role]!r}, "
                f"which should be MODULE.NAME in that folder: {error}"
            ) from error

    def shared(self) -> dict[str, Any]:
        """The names in the folder's ``_shared.py``, if it has one."""
        return vars(self.module("_shared")) if (self.folder / "_shared.py").exists() else {}

    @property
    def modules(self) -> list[Path]:
        """The folder's plain modules, which are the files that no ``.ipynb`` is paired with."""
        files = sorted(self.folder.glob("*.py"))
        return [file for file in files if not file.with_suffix(".ipynb").exists()]

    @property
    def notebooks(self) -> list[Path]:
        """The notebooks' percent-format sources, in reading order."""
        prefix = f"notebooks/{self.name}/"
        return [ROOT / f"{page}.py" for page in pages(read_toc()) if page.startswith(prefix)]


def read_toc() -> dict[str, Any]:
    return read_yaml(ROOT / "_toc.yml")


def pages(entry: Any) -> Iterator[str]:
    """Every page under an entry of the table of contents."""
    yield from (entry[key] for key in ("root", "file") if key in entry)
    for key in ("parts", "chapters", "sections"):
        for child in entry.get(key, []):
            yield from pages(child)


def chapter_of(page: str) -> str | None:
    """The chapter that a page belongs to, if any."""
    for folder in ("notebooks/", "book/chapters/"):
        if page.startswith(folder):
            return page.removeprefix(folder).split("/")[0]
    return None


def chapter_names() -> list[str]:
    return list(dict.fromkeys(filter(None, map(chapter_of, pages(read_toc())))))


def load_chapter(name: str) -> Chapter:
    if name not in (names := chapter_names()):
        raise BclitError(f"There is no chapter {name!r}. {suggest(name, names)}")
    file = ROOT / "notebooks" / name / "chapter.yml"
    declared = read_yaml(file) if file.is_file() else None
    if not isinstance(declared, dict):
        raise BclitError(f"{file} must give the chapter's title, cohort and stand_in.")
    declared = {key: value for key, value in declared.items() if value is not None}
    kinds: dict[str, Any] = {each.name: each.type for each in fields(Chapter)[1:]}
    for key, value in declared.items():
        if key not in kinds:
            raise BclitError(f"{name}/chapter.yml has no key {key!r}. {suggest(key, kinds)}")
        if not isinstance(value, kind := get_origin(kinds[key]) or kinds[key]):
            raise BclitError(f"In {name}/chapter.yml, {key} must be {_KINDS[kind]}.")
    if missing := [key for key in ("title", "cohort", "stand_in") if key not in declared]:
        raise BclitError(f"{name}/chapter.yml lacks {' and '.join(missing)}.")
    return Chapter(name, **declared)
