"""One build, from a checked request to a published site."""

import errno
import functools
import json
import os
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import nbformat

from bclit import markup
from bclit.chapters import chapter_names, load_chapter
from bclit.core.cache import cache_dir
from bclit.errors import BclitError
from bclit.publishing import declarations, ledger, output, processes
from bclit.publishing.comparison import comparison_page
from bclit.publishing.execution import execute_all, stored
from bclit.publishing.inputs import Inputs, Plan, parameters_of, publishable, versions
from bclit.publishing.jobs import Job
from bclit.publishing.left_out import placeholders
from bclit.publishing.rendering import render
from bclit.publishing.request import Request, Run
from bclit.publishing.workspace import Workspace, workspace

RESULTS_FORMAT = 1


def build(request: Request, out: Path, fresh: bool = False, spark: str | None = None) -> Path:
    """Build into ``out`` and return the front page. On any failure the previous site stays."""
    tell = functools.cache(functools.partial(print, flush=True))  # Each message is given once.
    try:
        with processes.logging_to(lambda record: tell(record.getMessage())):
            _build(request, out, fresh, spark, tell)
    except Exception as error:  # A full disk stops notebooks and Sphinx in many obscure ways.
        if not any(os.strerror(code) in str(error) for code in (errno.ENOSPC, errno.EDQUOT)):
            raise
        raise BclitError(
            f"A disk is full. A build writes to {out}, {cache_dir()} and the temporary folder. "
            "Make room and build again; the notebooks that finished will be reused."
        ) from error
    return out / "html" / "index.html"


def _build(request: Request, out: Path, fresh: bool, spark: str | None, tell: Callable) -> None:
    output.check_place(out)
    environment = {}
    if spark:
        from bclit.evaluation.spark import check

        check(spark)
        environment["BCLIT_SPARK"] = spark
    for chapter in request.chapters:
        declarations.check_chapter(chapter)
    data = Inputs(tell)
    plans = {}
    for run in request.runs:
        plans[run.name] = [data.plan(run, c, request.notebooks[c.name]) for c in request.chapters]
        _report_left_out(request, run, plans[run.name], tell)
    jobs = [job for own in plans.values() for plan in own for job in plan.jobs]
    if data.missing:
        environment["BCLIT_OFFLINE"] = "1"
    with workspace(out, fresh) as space:
        done: dict[str, Any] = stored(jobs, space)
        waiting = list({job.key: job for job in jobs if job.key not in done}.values())
        if done:
            total = len(done) + len(waiting)
            tell(f"Reusing {len(done)} of {total} notebooks, whose inputs are unchanged.")
        if waiting:
            _check_before_running(waiting, tell)
            done |= execute_all(waiting, space, environment, tell)
        for run in request.runs:
            for plan in plans[run.name]:
                _gather(request, plan, done, tell)
            _report_left_out(request, run, plans[run.name], tell)
        _write_results(request, plans, space.stage / "results")
        tell("Rendering the site.")
        _render(request, plans, space)
        output.publish(space.stage, out, space.folder)
        space.forget_all_but({job.group for job in jobs})


def _report_left_out(request: Request, run: Run, plans: list[Plan], tell: Callable) -> None:
    """Name the pages that the cohort cannot serve, and stop if no other is left."""
    within = f"In the run {run.name!r}, " if len(request.runs) > 1 else ""
    if not any(plan.jobs for plan in plans):
        names = " and ".join(plan.chapter.name for plan in plans)
        reasons = dict.fromkeys(reason for plan in plans for reason in plan.left_out.values())
        raise BclitError(f"{within}{names} cannot run. {' '.join(reasons)}")
    for plan in plans:
        for reason in dict.fromkeys(plan.left_out.values()):
            pages = [
                f"{plan.chapter.name}/{s.stem}" for s, r in plan.left_out.items() if r == reason
            ]
            tell(f"{within}{', '.join(pages)}: left out. {reason}")


def _check_before_running(jobs: list[Job], tell: Callable) -> None:
    """Check the claims and hooks of the chapters that these jobs run or enter in the league."""
    names = {job.source.parent.name for job in jobs}
    for name in chapter_names():
        if name in names or any(".hook(" in job.code for job in jobs):
            declarations.check_claims_and_league(chapter := load_chapter(name))
            if chapter.paper and chapter.claims and not chapter.league:
                tell(f"{name} is not in the league of papers: its chapter.yml lacks `league`.")


def _gather(request: Request, plan: Plan, done: Mapping[str, Any], tell: Callable) -> None:
    """Fill in a plan's pages. A notebook that found its cohort unsuitable is now left out too."""
    for job in plan.jobs:
        if isinstance(result := done[job.key], bytes):
            plan.pages[job.name] = nbformat.v4.reads(result.decode())
        else:
            plan.left_out[job.source] = publishable(str(result), job.is_private, tell)
    plan.jobs = [job for job in plan.jobs if job.name in plan.pages]
    plan.pages |= placeholders(plan, request.is_whole(plan.chapter))


def _write_results(request: Request, plans: dict[str, list[Plan]], results: Path) -> None:
    rows = []
    for run in request.runs:
        folder = results / "runs" / run.name if run is not request.runs[0] else results
        claims = []
        for plan in plans[run.name]:
            ledger.write_files(folder / plan.chapter.name, plan.pages.values())
            claims += ledger.claim_rows(plan.chapter, plan.verdicts, request.is_whole(plan.chapter))
        (folder / "claims.csv").write_bytes(markup.to_csv(ledger.CLAIM_COLUMNS, claims).encode())
        rows += [(run.name, *row) for row in claims]
        record = json.dumps(_run_record(request, run, plans[run.name]), indent=1)
        (folder / "run.json").write_text(record + "\n", encoding="utf-8")
        if folder == results and len(request.runs) > 1:
            shutil.copytree(results, results / "runs" / run.name)
    if len(request.runs) > 1:
        table = markup.to_csv(("run", *ledger.CLAIM_COLUMNS), rows)
        (results / "comparison.csv").write_bytes(table.encode())


def _render(request: Request, plans: dict[str, list[Plan]], space: Workspace) -> None:
    verdicts = {
        run: {f"{plan.chapter.name}.{row.id}": row for plan in own for row in plan.verdicts}
        for run, own in plans.items()
    }
    shown = plans[request.runs[0].name]
    pages = {f"notebooks/{name}": page for plan in shown for name, page in plan.pages.items()}
    compared = comparison_page(request, verdicts, space.stage / "results") if len(plans) > 1 else ""
    render(request, pages, compared, space)


def _run_record(request: Request, run: Run, plans: list[Plan]) -> dict[str, Any]:
    facts = "patients", "stands_in_for", "checksums"
    return {
        "format": RESULTS_FORMAT,
        "command": request.command(run),
        "profile": request.profile,
        "parameters": {plan.chapter.name: parameters_of(run, plan.chapter) for plan in plans},
        "cohorts": {
            plan.chapter.name: {
                record["name"]: {key: record[key] for key in facts}
                for record in ledger.records(plan.pages.values(), "cohort")
            }
            for plan in plans
        },
        "versions": versions(),
        "seconds": {j.name: p.pages[j.name].metadata.bclit.seconds for p in plans for j in p.jobs},
        "left_out": {
            f"{plan.chapter.name}/{source.stem}": reason
            for plan in plans
            for source, reason in plan.left_out.items()
        },
    }
