"""Run one notebook through papermill, and keep of its outputs only what may be published."""

import logging
import os
import re
import time
import traceback
from typing import Any

import jupytext
import nbformat
import numpy as np
from nbformat import NotebookNode
from papermill.iorw import load_notebook_node
from papermill.parameterize import parameterize_notebook

from bclit import markup
from bclit.cohorts import store
from bclit.errors import BclitError, UnsuitableCohortError
from bclit.publishing.engine import ShellEngine
from bclit.publishing.jobs import Job, is_strict
from bclit.publishing.plain import METADATA

_PLACE = re.compile(r"^\S+:\d+: (UserWarning: )?")  # of a warning, often in a temporary file
_EXERCISE = {"exercise", "solution", "check"}
_UNSUITED = "This solution does not carry over to this run's cohort and parameters."
_tell = logging.getLogger("bclit").info


def run(job: Job, environment: dict[str, str]) -> bytes | UnsuitableCohortError:
    """The executed notebook, or the error with which it found its cohort unsuitable."""
    os.environ.update(environment)
    np.random.seed()  # A forked process would repeat the draws of the one before it.
    store.SNAPSHOTS.update(job.snapshots)
    notebook = jupytext.reads(job.text, "py:percent")
    notebook.metadata = METADATA
    notebook = load_notebook_node(notebook)
    if job.parameters:
        notebook = parameterize_notebook(notebook, job.parameters)

    def on_error(cell: NotebookNode, error: BaseException) -> None:
        if is_strict() or not _EXERCISE & set(cell.metadata.tags):
            raise _explained(job, cell, error)
        _tell(f"{job.name} has an exercise that does not suit this run; its page says so.")
        _excuse(notebook.cells[: notebook.cells.index(cell) + 1])

    start = time.perf_counter()
    try:
        ShellEngine.execute_notebook(notebook, "python3", progress_bar=False, on_error=on_error)
    except UnsuitableCohortError as error:
        return UnsuitableCohortError(str(error))
    # papermill replaces its own cell, so in a download a later `-p` would drop these values.
    notebook.cells = [c for c in notebook.cells if "injected-parameters" not in c.metadata.tags]
    for cell in notebook.cells:
        cell.metadata = {"tags": cell.metadata.tags}
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if _is_published(job, output)]
    # As text, the parameters keep the order of a mapping, which nbformat would sort.
    facts = {"seconds": round(time.perf_counter() - start, 1), "parameters": repr(job.parameters)}
    notebook.metadata = METADATA | {"bclit": facts}
    return nbformat.v4.writes(notebook).encode()


def _explained(job: Job, cell: NotebookNode, error: BaseException) -> BaseException:
    if isinstance(error, UnsuitableCohortError):
        return error
    if isinstance(error, BclitError | OSError):
        return BclitError(f"{job.name} stopped: {error}")
    shown = error.__traceback__ and error.__traceback__.tb_next  # The first frame is IPython's.
    _tell("".join(traceback.format_exception(type(error), error, shown)))
    cause = f"{type(error).__name__}: {error}"
    return BclitError(f"{job.name} failed in cell {cell.execution_count}: {cause}")


def _excuse(cells: list[NotebookNode]) -> None:
    """Put a plain note in place of the last cell's outputs, which may quote patients' data."""
    shown = {"text/html": f'<p class="bclit-say">{markup.prose(_UNSUITED)}</p>'}
    note = nbformat.v4.new_output("display_data", shown, metadata={"bclit": {"kind": "text"}})
    cells[-1].outputs = []
    # A check is hidden on the site, so its solution carries the note.
    code = (cell for cell in reversed(cells) if cell.cell_type == "code")
    target = next(cell for cell in code if "check" not in cell.metadata.tags)
    if note not in target.outputs:
        target.outputs.append(note)


def _is_published(job: Job, output: Any) -> bool:
    """Warnings name local paths, and whatever bypassed ``Page`` has not met its privacy gate."""
    if output.get("name") == "stderr":
        if warning := _PLACE.sub("", output.text.strip().partition("\n")[0]):
            _tell(f"{job.name} warned: {warning}")
        return False
    if "bclit" in output.get("metadata", {}) or not (job.is_private or job.runs_user_code):
        return True
    _tell(f"{job.name}: what your code printed or plotted is not published, for privacy.")
    return False
