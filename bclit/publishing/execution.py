"""Run a build's notebooks, several at once, reusing those whose inputs are unchanged."""

import contextlib
import gc
import importlib
import math
import re
import time
from collections.abc import Sequence

from bclit import markup
from bclit.core.cache import private_folder, read_checked, write_checked
from bclit.core.workers import worker_count
from bclit.errors import UnsuitableCohortError
from bclit.publishing import processes, sphinx_run
from bclit.publishing.jobs import Job
from bclit.publishing.processes import Process, Tell
from bclit.publishing.workspace import Workspace

_SECONDS_BETWEEN_REPORTS = 15
_HEAVY_IMPORT = re.compile(
    r"^from (?:bclit(?!\.notebooks)|sklearn|sksurv|scipy|imblearn|lifelines)\S* import [\w, ]+$",
    re.M,
)


def stored(jobs: Sequence[Job], space: Workspace) -> dict[str, bytes]:
    """The notebooks that an earlier build ran with the same inputs, by key."""
    found = {j.key: read_checked(space.notebooks / j.group / j.key) for j in jobs if j.is_reusable}
    return {key: notebook for key, notebook in found.items() if notebook}


def execute_all(
    jobs: Sequence[Job], space: Workspace, environment: dict[str, str], tell: Tell
) -> dict[str, bytes | UnsuitableCohortError]:
    """What running each job gave, by key. Each is stored as it finishes, so a build can resume."""
    from bclit.publishing.running import run

    tell(f"Running {markup.counted(len(jobs), 'notebook')}.")
    if processes.FORKS and len(jobs) > 1:
        _import_ahead(jobs)
    # With Spark, each notebook takes the whole cluster in turn.
    workers = 1 if "BCLIT_SPARK" in environment else worker_count()
    waiting, done, last_report = list(jobs), {}, time.monotonic()
    running: dict[Process, tuple[Job, float]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < workers:
                waiting.remove(job := next_job(waiting, [job for job, _ in running.values()]))
                own = {
                    "BCLIT_JOBS": str(cores_for(job, jobs, len(waiting), workers)),
                    "BCLIT_WORK": str(space.calls / job.group),
                    "IPYTHONDIR": str(private_folder(space.stage / "ipython")),
                }
                process = Process(job.name, tell, run, job, environment | own)
                running[process] = job, time.monotonic()
            if processes.FORKS and not waiting:
                sphinx_run.prepare()
            for process in processes.finished(list(running)):
                process.stop()
                job, started = running.pop(process)
                job.check_unchanged()
                done[job.key], last_report = process.result, time.monotonic()
                if job.is_reusable and isinstance(process.result, bytes):
                    folder = private_folder(space.notebooks / job.group)
                    write_checked(folder / job.key, process.result, private=True)
                tell(f"[{len(done)}/{len(jobs)}] {job.name} took {last_report - started:.0f} s")
            if (now := time.monotonic()) > last_report + _SECONDS_BETWEEN_REPORTS:
                last_report = now
                states = (
                    f"{p.name} ({p.progress}, {now - t:.0f} s)" for p, (_, t) in running.items()
                )
                tell(f"  Still running: {' and '.join(states)}")
    finally:
        for process in running:
            process.stop()
    return done


def next_job(waiting: Sequence[Job], running: Sequence[Job]) -> Job:
    """The slowest notebook, from a chapter with none running if there is one.

    Two of one chapter often need the same cached work, and one would sit idle waiting for it.
    """
    busy = [job.source.parent for job in running]
    return min(waiting, key=lambda job: (busy.count(job.source.parent), job.rank))


def cores_for(job: Job, jobs: Sequence[Job], left: int, workers: int) -> int:
    """How many cores a notebook may spread its fits over, with ``left`` others yet to start.

    Each chapter's slowest notebook may outlast all the rest, so those share out the cores.
    """
    if left < workers:
        return workers
    return 1 if job.rank else math.ceil(workers / sum(not other.rank for other in jobs))


def _import_ahead(jobs: Sequence[Job]) -> None:
    """Import the libraries once for all the notebooks, which is more than some of them take."""
    gc.disable()
    for line in sorted({line for job in jobs for line in _HEAVY_IMPORT.findall(job.code)}):
        with contextlib.suppress(Exception):  # The notebook that needs it will report the failure.
            exec(line, {})
    importlib.import_module("numba.core.registry").cpu_target.target_context.refresh()
    gc.freeze()  # No notebook's collector need look through the libraries' objects.
    gc.enable()
