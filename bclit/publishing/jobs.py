"""A notebook that is ready to run, and the key under which its outputs are kept."""

import os
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
import jupytext
import nbformat

from bclit.core.keys import key
from bclit.errors import BclitError
from bclit.notebooks import code_behind

PUBLIC, PASSING = "public", "passing"
_RUNNER = [Path(__file__).with_name(name) for name in ("engine.py", "running.py")]


def is_strict() -> bool:
    """Whether an exercise's solution or check may fail a build, as it must in the tests."""
    return os.environ.get("BCLIT_STRICT", "") not in ("", "0")


@dataclass(eq=False)
class Job:
    """A notebook with its parameters.

    Attributes
    ----------
    data
        What identifies each cohort that it reads.
    snapshots
        The user's cohorts as the build read them, by the text that the notebook has for each.
    files
        The user's other files that it reads or runs.
    rank
        Jobs of a lower rank start first.
    group
        The folder for its stored work: ``PUBLIC``, a name for its private cohorts, or ``PASSING``
        if it runs a user's code, whose work is kept for no later build.
    """

    source: Path
    parameters: dict[str, Any]
    data: dict[str, Any]
    snapshots: dict[str, Any]
    files: list[Path]
    rank: int

    def __post_init__(self) -> None:
        self.name = f"{self.source.parent.name}/{self.source.stem}"
        self.text, self.code, self._key = self._read()
        self.key = self._key or uuid.uuid4().hex
        private = sorted(self.data[name] for name, c in self.snapshots.items() if not c.public)
        self.is_private = bool(private)
        self.runs_user_code = any(file.suffix == ".py" for file in self.files)
        self.is_reusable = bool(self._key) and not self.runs_user_code
        self.group = PASSING if self.runs_user_code else joblib.hash(private) if private else PUBLIC

    def check_unchanged(self) -> None:
        """Refuse outputs that may come from other files than the key describes."""
        if self._read()[2] != self._key:
            raise BclitError(
                f"A file that {self.name} reads was saved during the build, so the page could mix "
                "two versions. Build again; the notebooks that it does not affect will be reused."
            )

    def _read(self) -> tuple[str, str, str | None]:
        text = self.source.read_text(encoding="utf-8")
        code = f"{text}\n{code_behind(self.source.parent, text)}"
        files = [self.source.with_name("chapter.yml"), *_RUNNER, *self.files]
        # A mapping's order can matter, as that of a signature's genes does.
        inputs = [sorted(self.parameters.items()), self.data, [f.read_bytes() for f in files]]
        return text, code, key([inputs, is_strict()], code)


def check_pair(source: Path) -> None:
    """Refuse a notebook whose ``.ipynb`` has a later edit than the ``.py`` that a build reads."""

    def cells(notebook: Any) -> list[tuple[str, list[str]]]:
        found = [(cell.source.strip(), cell.metadata.get("tags", [])) for cell in notebook.cells]
        return [cell for cell in found if cell[0]]

    paired = source.with_suffix(".ipynb")
    if not paired.is_file() or paired.stat().st_mtime <= source.stat().st_mtime:
        return
    try:
        edited = nbformat.reader.reads(paired.read_text(encoding="utf-8"))
        edited = nbformat.v4.to_notebook_json(edited)
    except (ValueError, AttributeError):
        raise BclitError(f"{paired} is not a notebook. Remove it, or put it back.") from None
    if cells(edited) != cells(jupytext.read(source)):
        raise BclitError(
            f"{paired} was edited, but a build reads {source.name}. To use the edit, run "
            f"`jupytext --to py:percent {paired}`. To drop it, run "
            f"`jupytext --to ipynb --update {source}`."
        )
