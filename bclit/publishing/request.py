"""What a user asked to build: pages, a profile, and one run or several."""

import json
import os
import re
import shlex
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bclit.chapters import Chapter, chapter_names, load_chapter
from bclit.core.yaml_files import read_yaml
from bclit.errors import BclitError, suggest
from bclit.publishing.parameters import Parameter, resolve, settable

MOST_RUNS = 200


@dataclass(frozen=True)
class Run:
    """``given`` holds the user's values, and ``changed`` each chapter's departures from default."""

    name: str
    given: dict[str, Any]
    changed: dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Request:
    """The site shows the first of ``runs``; further runs add a comparison page.

    ``notebooks`` holds those of each chapter that were asked for, and ``parts`` names the
    chapters of which single pages were.
    """

    chapters: list[Chapter]
    notebooks: dict[str, list[Path]]
    profile: str
    runs: list[Run]
    parts: set[str]

    @property
    def is_book(self) -> bool:
        return not self.parts and list(self.notebooks) == chapter_names()

    def is_whole(self, chapter: Chapter) -> bool:
        return self.notebooks[chapter.name] == chapter.notebooks

    def command(self, run: Run) -> str:
        """The shell command that repeats a run."""
        names = []
        for chapter in self.chapters:
            pages = [f"{chapter.name}/{source.stem}" for source in self.notebooks[chapter.name]]
            names += pages if chapter.name in self.parts else [chapter.name]
        words = ["bclit", "build", *([] if self.is_book else names)]
        if self.profile != "default":
            words += ["--profile", self.profile]
        for name, value in run.given.items():
            words += ["-p", name, as_typed(value)]
        return shlex.join(words)


def as_typed(value: Any) -> str:
    """A parameter's value as it is typed on the command line."""
    if isinstance(value, list) and value and all(re.fullmatch(r"[\w./-]+", str(x)) for x in value):
        return ",".join(map(str, value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def make_request(
    chapters: Sequence[str] = (),
    parameters: Mapping[str, Any] | None = None,
    file: Path | None = None,
    profile: str = "default",
) -> Request:
    """Check a request. A run's own values win over ``parameters``, and those over the file's.

    Each of ``chapters`` is a chapter's name, or ``CHAPTER/NOTEBOOK``.
    """
    notebooks = _notebooks(chapters)
    chosen = [load_chapter(name) for name in notebooks]
    declared = [parameter for chapter in chosen for parameter in settable(chapter).values()]
    with_paths = {parameter.name: parameter for parameter in declared if parameter.names}

    def located(values: Mapping[str, Any], folder: Path | None) -> dict[str, Any]:
        return {
            name: _located(with_paths[name], value, folder) if name in with_paths else value
            for name, value in values.items()
        }

    folder = file.parent if file else None
    common, listed = _read_file(file) if file else ({}, [{}])
    common = located(common, folder) | located(parameters or {}, None)
    runs: list[Run] = []
    for number, own in enumerate(listed, start=1):
        name = unicodedata.normalize("NFC", str(own.pop("name", f"run_{number}")))
        if not re.fullmatch(r"\w[\w .-]{0,60}", name):
            raise BclitError(
                f"The run name {name[:80]!r} cannot name a folder. Use letters and digits."
            )
        if name.casefold() in (run.name.casefold() for run in runs):
            raise BclitError(f"Two runs are named {name!r}.")
        given = common | located(own, folder)
        runs.append(Run(name, given, resolve(chosen, given, profile)))
    parts = {chapter.name for chapter in chosen if notebooks[chapter.name] != chapter.notebooks}
    for chapter in (chapter for chapter in chosen if chapter.name not in parts):
        if any(run.given.keys() & run.changed[chapter.name].keys() - {"seed"} for run in runs):
            notebooks[chapter.name] = [
                s for s in chapter.notebooks if s.stem not in chapter.examples
            ]
    return Request(chosen, notebooks, profile, runs, parts)


def _notebooks(names: Sequence[str]) -> dict[str, list[Path]]:
    """The notebooks asked for, by chapter, in the book's order."""
    asked: dict[str, set[Path]] = {}
    for name in names or chapter_names():
        # A shell completes a name to a path.
        chapter, _, page = name.removeprefix("notebooks/").partition("/")
        sources = {source.stem: source for source in load_chapter(chapter).notebooks}
        if page and (page := re.sub(r"\.(py|ipynb)$", "", page)) not in sources:
            raise BclitError(f"{chapter} has no notebook {page!r}. {suggest(page, sources)}")
        asked.setdefault(chapter, set()).update([sources[page]] if page else sources.values())
    return {
        name: [source for source in load_chapter(name).notebooks if source in asked[name]]
        for name in chapter_names()
        if name in asked
    }


def _located(parameter: Parameter, value: Any, folder: Path | None) -> Any:
    """A value whose paths start from here, where before they started from a file's ``folder``."""
    if parameter.type == "list[str]":
        single = replace(parameter, type="str")
        return [_located(single, item, folder) for item in parameter.items(value)]
    if isinstance(value, dict) and parameter.names == "cohort":
        return {
            key: item if key in ("where", "endpoint") else _located(parameter, item, folder)
            for key, item in value.items()
        }
    if isinstance(value, list) and parameter.names == "cohort":
        return [_located(parameter, item, folder) for item in value]
    if not isinstance(value, str) or not value.strip():
        return value
    name = parameter.file_in(value) or value.strip()
    path = os.path.expanduser(name)  # noqa: PTH111, as pathlib's raises for an unknown user.
    if not Path(path).is_absolute():
        path = str(folder / path) if folder else ""
        if not (os.path.exists if parameter.names == "cohort" else os.path.isfile)(path):
            return value
    # As pages will show it: relative, and not to be taken for the name of a cohort or a model.
    relative = os.path.relpath(path)
    return value.strip().replace(name, relative if os.sep in relative else f"./{relative}", 1)


def _read_file(file: Path) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    common = read_yaml(file, as_text=True) or {}
    if not isinstance(common, dict):
        raise BclitError(f"{file} must hold lines of the form `name: value`.")
    runs = common.pop("runs", [{}])
    if not (isinstance(runs, list) and runs and all(isinstance(run, dict) for run in runs)):
        raise BclitError(f"In {file}, `runs` must be a list, with lines like `- {{seed: 1}}`.")
    if len(runs) > MOST_RUNS:
        raise BclitError(f"{file} lists {len(runs)} runs; the limit is {MOST_RUNS}.")
    return common, [dict(run) for run in runs]
