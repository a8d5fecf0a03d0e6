"""One build, from a checked request to a published site."""

import functools
import json
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat

from bclit import markup
from bclit.chapters import chapter_names, load_chapter
from bclit.errors import BclitError
from bclit.publishing import declarations, ledger, output, processes
from bclit.publishing.comparison import comparison_page
from bclit.publishing.disk import explained_if_full
from bclit.publishing.execution import execute_all, stored
from bclit.publishing.inputs import Inputs, Plan, parameters_of, publishable, versions
from bclit.publishing.jobs import Job
from bclit.publishing.left_out import placeholders
from bclit.publishing.rendering import render
from bclit.publishing.request import Request, Run
from bclit.publishing.workspace import Workspace, workspace

RESULTS_FORMAT = 1


@dataclass(frozen=True)
class _Built:
    """A chapter's pages by name, with a placeholder for each that was left out."""

    plan: Plan
    pages: dict[str, Any]
    is_whole: bool


def build(request: Request, out: Path, fresh: bool = False, spark: str | None = None) -> Path:
    """Build into ``out`` and return the front page. On any failure the previous site stays."""
    tell = functools.cache(functools.partial(print, flush=True))  # Each message is given once.
    with explained_if_full(out), processes.logging_to(lambda record: tell(record.getMessage())):
        _build(request, out, fresh, spark, tell)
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
    plans = {run.name: _plan(request, run, data) for run in request.runs}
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
        built = {
            run: [_gather(request, plan, done, tell) for plan in own] for run, own in plans.items()
        }
        for run in request.runs:
            _report_left_out(request, run, [each.plan for each in built[run.name]], tell)
        _write_results(request, built, space.stage / "results")
        tell("Rendering the site.")
        _render(request, built, space)
        output.publish(space.stage, out, space.folder)
        space.forget_all_but({job.group for job in jobs})


def _plan(request: Request, run: Run, data: Inputs) -> list[Plan]:
    plans = [data.plan(run, c, request.notebooks[c.name]) for c in request.chapters]
    _report_left_out(request, run, plans, data.tell)
    return plans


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
                tell(f"{name} is not in the league, as its chapter.yml has no `league` entry.")


def _gather(request: Request, plan: Plan, done: Mapping[str, Any], tell: Callable) -> _Built:
    served = [job for job in plan.jobs if isinstance(done[job.key], bytes)]
    unsuited = {
        job.source: publishable(str(done[job.key]), job.is_private, tell)
        for job in plan.jobs
        if job not in served
    }
    plan = Plan(plan.chapter, served, plan.left_out | unsuited)
    pages = {job.name: nbformat.v4.reads(done[job.key].decode()) for job in served}
    is_whole = request.is_whole(plan.chapter)
    return _Built(plan, pages | placeholders(plan, list(pages.values()), is_whole), is_whole)


def _write_results(request: Request, built: dict[str, list[_Built]], results: Path) -> None:
    rows = []
    for run in request.runs:
        folder = results / "runs" / run.name if run is not request.runs[0] else results
        chapters = [(b.plan.chapter, list(b.pages.values()), b.is_whole) for b in built[run.name]]
        rows += [(run.name, *row.values()) for row in ledger.write_results(folder, chapters)]
        record = json.dumps(_run_record(request, run, built[run.name]), indent=1)
        (folder / "run.json").write_text(record + "\n", encoding="utf-8")
        if folder == results and len(request.runs) > 1:
            shutil.copytree(results, results / "runs" / run.name)
    if len(request.runs) > 1:
        table = markup.to_csv(("run", *ledger.CLAIM_COLUMNS), rows)
        (results / "comparison.csv").write_bytes(table.encode())


def _render(request: Request, built: dict[str, list[_Built]], space: Workspace) -> None:
    verdicts = {
        run: {
            f"{each.plan.chapter.name}.{row.id}": row
            for each in own
            for row in ledger.judgements(ledger.records(each.pages.values(), "verdicts"))
        }
        for run, own in built.items()
    }
    shown = built[request.runs[0].name]
    pages = {f"notebooks/{name}": page for each in shown for name, page in each.pages.items()}
    compared = comparison_page(request, verdicts, space.stage / "results") if len(built) > 1 else ""
    render(request, pages, compared, space)


def _run_record(request: Request, run: Run, built: list[_Built]) -> dict[str, Any]:
    return {
        "format": RESULTS_FORMAT,
        "command": request.command(run),
        "profile": request.profile,
        "parameters": {b.plan.chapter.name: parameters_of(run, b.plan.chapter) for b in built},
        "cohorts": {
            each.plan.chapter.name: {
                record["name"]: {
                    key: record[key] for key in ("patients", "stands_in_for", "checksums")
                }
                for record in ledger.records(each.pages.values(), "cohort")
            }
            for each in built
        },
        "versions": versions(),
        "seconds": {
            job.name: each.pages[job.name].metadata.bclit.seconds
            for each in built
            for job in each.plan.jobs
        },
        "left_out": {
            f"{each.plan.chapter.name}/{source.stem}": reason
            for each in built
            for source, reason in each.plan.left_out.items()
        },
    }
