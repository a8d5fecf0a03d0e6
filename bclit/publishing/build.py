"""One build, from a checked request to a published site."""

import functools
import json
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bclit import markup
from bclit.chapters import chapter_names, load_chapter
from bclit.cohorts.store import keep_snapshot
from bclit.errors import BclitError
from bclit.publishing import declarations, ledger, output
from bclit.publishing.comparison import comparison_page
from bclit.publishing.disk import explained_if_full
from bclit.publishing.execution import execute_all, reason_to_leave_out
from bclit.publishing.inputs import Inputs, Plan, parameters_of, versions
from bclit.publishing.jobs import Job
from bclit.publishing.left_out import placeholders
from bclit.publishing.rendering import render
from bclit.publishing.request import Request, Run
from bclit.publishing.workspace import workspace

RESULTS_FORMAT = 1


@dataclass(frozen=True)
class _Built:
    """A chapter's pages by name, with a placeholder for each that was left out."""

    plan: Plan
    pages: dict[str, Any]
    is_whole: bool


def build(request: Request, out: Path, fresh: bool = False, spark: str | None = None) -> Path:
    """Build into ``out`` and return the front page. On any failure the previous site stays."""
    with explained_if_full(out):
        _build(request, out, fresh, spark)
    return out / "html" / "index.html"


def _build(request: Request, out: Path, fresh: bool, spark: str | None) -> None:
    output.check_place(out)
    environment = {}
    if spark:
        from bclit.evaluation.spark import check

        check(spark)
        environment["BCLIT_SPARK"] = spark
    tell = functools.cache(functools.partial(print, flush=True))  # Each message is given once.
    for chapter in request.chapters:
        declarations.check_chapter(chapter)
    data = Inputs(tell)
    plans = {run.name: _plan(request, run, data) for run in request.runs}
    jobs = [job for own in plans.values() for plan in own for job in plan.jobs]
    for name in _absent_from_league(request, jobs):
        tell(f"{name} is not in the league, as its chapter.yml has no `league` entry.")
    if data.missing:
        environment["BCLIT_OFFLINE"] = "1"
    with workspace(out, fresh) as space:
        for given, cohort in data.read.items():
            keep_snapshot(space.snapshots, given, cohort)
        environment["BCLIT_SNAPSHOTS"] = str(space.snapshots)
        done = iter(execute_all(jobs, space.notebooks, space.calls, environment, tell))
        built = {run: [_gather(request, plan, done) for plan in own] for run, own in plans.items()}
        for run in request.runs:
            _report_left_out(request, run, [each.plan for each in built[run.name]], tell)
        _write_results(request, built, space.stage / "results")
        tell("Rendering the site.")
        _render(request, built, space.stage)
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


def _absent_from_league(request: Request, jobs: list[Job]) -> Iterator[str]:
    """The papers without an entry, among those built or read. The others' hooks are checked."""
    reached = {file for job in jobs for file in job.files}
    for name in chapter_names():
        chapter = load_chapter(name)
        if chapter in request.chapters or chapter.folder / "chapter.yml" in reached:
            declarations.check_league(chapter)
            if chapter.paper and chapter.claims and not chapter.league:
                yield name


def _gather(request: Request, plan: Plan, done: Iterator[Any]) -> _Built:
    ran = {job: next(done) for job in plan.jobs}
    unsuited = {job.source: why for job in ran if (why := reason_to_leave_out(ran[job]))}
    served = [job for job in ran if job.source not in unsuited]
    plan = Plan(plan.chapter, served, plan.left_out | unsuited)
    pages = {job.name: ran[job] for job in served}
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


def _render(request: Request, built: dict[str, list[_Built]], stage: Path) -> None:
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
    render(request, pages, comparison_page(request, verdicts) if len(built) > 1 else "", stage)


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
