"""Run notebooks through papermill, several at once, reusing those whose inputs are unchanged."""

import contextlib
import logging
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

import jupytext
import nbformat
import papermill
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from papermill.engines import NBClientEngine

from bclit import markup
from bclit.core import sources
from bclit.core.cache import private_folder, read_checked, write_checked
from bclit.core.workers import worker_count
from bclit.errors import BclitError, UnsuitableCohortError
from bclit.publishing.jobs import Job
from bclit.publishing.kernels import Kernels
from bclit.publishing.plain import KERNEL

# Java prints these whenever Spark starts, before its logging can be turned off.
_SPARK_GREETING = re.compile("incubator modules|log4j profile|NativeCodeLoader|log level")
_COLOURS = re.compile(r"\x1b\[[\d;]*m")
_PLACE = re.compile(r"^\S+:\d+: (UserWarning: )?")  # of a warning, often in a temporary file
_EXERCISE = {"exercise", "solution", "check"}
_MAY_FAIL = "raises-exception"
_AHEAD = re.compile(
    r"(bclit(?!\.notebooks)|sklearn|sksurv|scipy|imblearn|lifelines|seaborn|matplotlib|plotly)\b"
)


def is_strict() -> bool:
    """Whether an exercise's solution or check may fail a build, as it must in the tests."""
    return os.environ.get("BCLIT_STRICT", "") not in ("", "0")


def execute_all(
    jobs: Sequence[Job],
    store: Path,
    work: Path,
    environment: dict[str, str],
    tell: Callable[[str], None],
) -> list[NotebookNode]:
    """The executed notebook of each job. Each is stored as it finishes, so a build can resume.

    ``store`` keeps the notebooks, and ``work`` their cached calls, in a folder for each group.
    A notebook that found its cohort unsuitable has no cells, only its :func:`reason_to_leave_out`.
    """
    distinct = {job.key: job for job in jobs}
    entries = {key: private_folder(store / job.group) / key for key, job in distinct.items()}
    done = {key: stored for key in distinct if (stored := read_checked(entries[key]))}
    if done:
        tell(f"Reusing {len(done)} of {len(distinct)} notebooks, whose inputs are unchanged.")
    waiting = [job for key, job in distinct.items() if key not in done]
    # With Spark, each notebook takes the whole cluster in turn.
    workers, queue = 1 if "BCLIT_SPARK" in environment else worker_count(), _Queue(waiting)

    def run_next(kernels: Kernels) -> str:
        with queue.take() as (job, left):
            # While other notebooks queue, they keep the cores busy; the last few may spread out.
            own = {"BCLIT_JOBS": str(workers if left < workers else 1)}
            notebook = _execute(job, kernels.manager(own | {"BCLIT_WORK": str(work / job.group)}))
        job.check_unchanged()
        for message in (*_excuse_exercises(notebook), *_take_warnings(notebook)):
            tell(f"{job.name} {message}")
        done[job.key] = nbformat.v4.writes(notebook).encode()
        write_checked(entries[job.key], done[job.key], private=True)
        return f"{job.name} ({notebook.metadata.bclit.seconds:.0f} s)"

    if waiting:
        tell(
            f"Running {markup.counted(len(waiting), 'notebook')}. A first build also compiles code."
        )
        kernels = Kernels(environment, _modules(waiting))
        with kernels, ThreadPoolExecutor(workers) as pool:
            futures = [pool.submit(run_next, kernels) for _ in waiting]
            try:
                for count, future in enumerate(as_completed(futures), start=1):
                    tell(f"[{count}/{len(waiting)}] {future.result()}")
            except BaseException:
                pool.shutdown(wait=False, cancel_futures=True)
                logging.disable()  # Each kernel that is stopped would be reported as a fault.
                kernels.kill()
                pool.shutdown()
                logging.disable(logging.NOTSET)
                raise
    return [nbformat.v4.reads(done[job.key].decode()) for job in jobs]


def _modules(jobs: Iterable[Job]) -> list[str]:
    """The heavy imports of these notebooks and of their chapters' code."""
    files = {file for job in jobs for file in job.files if file.is_relative_to(sources.CHAPTERS)}
    files |= {job.source for job in jobs}
    code = "\n".join(file.read_text(encoding="utf-8") for file in files if file.suffix == ".py")
    names = set(filter(_AHEAD.match, sources.imports(code)))
    return sorted(names)


class _Queue:
    """Hands out the slowest notebooks first, and from different chapters where it can.

    Two of one chapter often need the same cached work, and one would sit idle waiting for it.
    """

    def __init__(self, jobs: list[Job]) -> None:
        self.waiting = list(jobs)
        self.running: list[Path] = []
        self.lock = threading.Lock()

    @contextlib.contextmanager
    def take(self) -> Iterator[tuple[Job, int]]:
        """The next job, and how many are left after it."""
        with self.lock:
            job = min(self.waiting, key=lambda j: (self.running.count(j.source.parent), j.rank))
            self.waiting.remove(job)
            self.running.append(job.source.parent)
            left = len(self.waiting)
        yield job, left
        with self.lock:
            self.running.remove(job.source.parent)


def _execute(job: Job, manager: Any) -> NotebookNode:
    notebook = jupytext.reads(job.text, "py:percent")
    notebook.metadata.kernelspec = KERNEL
    for cell in notebook.cells:
        if _EXERCISE & set(cell.metadata.get("tags", [])) and not is_strict():
            cell.metadata.tags.append(_MAY_FAIL)
    notebook = papermill.iorw.load_notebook_node(notebook)
    if job.parameters:
        notebook = papermill.parameterize.parameterize_notebook(notebook, job.parameters)
    start = time.perf_counter()
    try:
        # papermill's own entry point would raise for a cell that is allowed to fail.
        notebook = NBClientEngine.execute_notebook(
            notebook, "python3", progress_bar=False, kernel_manager_class=manager, start_timeout=300
        )
    except DeadKernelError:
        raise BclitError(
            f"{job.name} failed: its kernel died, perhaps for lack of memory."
        ) from None
    facts: dict[str, Any] = {"seconds": round(time.perf_counter() - start, 1)}
    for cell in notebook.cells:
        if cell.metadata.papermill.get("exception"):
            job.check_unchanged()
            reasons = [e.evalue for e in _errors(cell) if e.ename == UnsuitableCohortError.__name__]
            if not reasons:
                raise _failure(job, cell)
            return nbformat.v4.new_notebook(metadata={"bclit": facts | {"left_out": reasons[0]}})
        cell.metadata = {"tags": [tag for tag in cell.metadata.tags if tag != _MAY_FAIL]}
    kept = {key: notebook.metadata[key] for key in ("kernelspec", "language_info")}
    notebook.metadata = kept | {"bclit": facts}
    return notebook


def reason_to_leave_out(notebook: NotebookNode) -> str | None:
    """Why the cohort cannot serve a notebook, if its run found that it cannot."""
    return notebook.metadata.bclit.get("left_out")


def _errors(cell: NotebookNode) -> list[NotebookNode]:
    return [output for output in cell.get("outputs", []) if output.output_type == "error"]


def _failure(job: Job, cell: NotebookNode) -> BclitError:
    for error in _errors(cell):
        if error.ename in ("BclitError", "DataUnavailableError", "OSError"):
            return BclitError(f"{job.name} stopped: {error.evalue}")
        print(_COLOURS.sub("", "\n".join(error.traceback)), file=sys.stderr)
        cause = f"{error.ename}: {error.evalue}"
        return BclitError(f"{job.name} failed in cell {cell.execution_count}: {cause}")
    return BclitError(f"{job.name} stopped in cell {cell.execution_count}.")


def _excuse_exercises(notebook: NotebookNode) -> list[str]:
    """Put a plain note in place of each failed exercise, whose error may quote patients' data."""
    text = "This solution does not carry over to this run's cohort and parameters."
    shown = {"text/html": f'<p class="bclit-say">{markup.prose(text)}</p>', "text/plain": text}
    failed, solution = [], None
    for cell in notebook.cells:
        tags = set(cell.metadata.get("tags", []))
        if "solution" in tags and cell.cell_type == "code":
            solution = cell
        if tags & _EXERCISE and _errors(cell):
            cell.outputs = []
            # A check is hidden on the site, so its solution carries the note.
            target = solution if solution and "check" in tags else cell
            if target not in failed:
                failed.append(target)
    for cell in failed:
        cell.outputs.append(nbformat.v4.new_output("display_data", shown))
    numbers = ", ".join(str(cell.execution_count) for cell in failed)
    return [f"has an exercise that does not suit this run (cell {numbers})."] if failed else []


def _take_warnings(notebook: NotebookNode) -> list[str]:
    """Move standard error, which names local paths, from the notebook to the terminal."""
    warnings = []
    for cell in notebook.cells:
        for output in [o for o in cell.get("outputs", []) if o.get("name") == "stderr"]:
            cell.outputs.remove(output)
            warnings.append(_PLACE.sub("", output.text.strip().partition("\n")[0]))
    return [f"warned: {w}" for w in dict.fromkeys(warnings) if w and not _SPARK_GREETING.search(w)]
