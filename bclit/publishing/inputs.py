"""Find and check what each notebook will read, before any of them starts."""

import functools
import importlib.metadata
import json
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import joblib

from bclit import cohorts, markup
from bclit.chapters import Chapter
from bclit.core.keys import key
from bclit.core.yaml_files import parse_yaml
from bclit.errors import BclitError, DataUnavailableError, UnsuitableCohortError
from bclit.publishing import ledger, processes
from bclit.publishing.jobs import Job, check_pair
from bclit.publishing.parameters import SUBGROUP, Parameter, chapter_parameters, notebook_parameters
from bclit.publishing.request import Run
from bclit.verdicts import Judgement

_NO_COHORT = ("auto", "", "none")
_VALUE = re.compile(r"""\B'[^']*'\B|"[^"]*"|[\w.,%+-]*\d(?:[\w.,%+-]*[\w%])?""")
_PACKAGES = (
    *("bclit", "numpy", "scipy", "pandas", "numba", "scikit-learn", "scikit-survival"),
    *("lifelines", "imbalanced-learn", "scikit-image", "matplotlib", "papermill", "jupyter-book"),
)


@dataclass
class Plan:
    """One chapter in one run: its jobs, why each other notebook is left out, and its pages."""

    chapter: Chapter
    jobs: list[Job]
    left_out: dict[Path, str]
    pages: dict[str, Any] = field(default_factory=dict)  # by name, once the jobs have run

    @property
    def verdicts(self) -> list[Judgement]:
        return ledger.judgements(ledger.records(self.pages.values(), "verdicts"))


class Inputs:
    """Plans the work, reading each cohort once.

    Attributes
    ----------
    missing
        The built-in cohorts that could not be had, each with the cause.
    read
        Every cohort that is not a built-in one, by the text that notebooks are given for it.
    """

    def __init__(self, tell: Callable[[str], None]) -> None:
        self.tell = tell
        self.missing: dict[str, str] = {}
        self.read: dict[str, cohorts.Cohort] = {}
        self._built_in = functools.cache(cohorts.load)
        self._identity = functools.cache(self._identify)

    def plan(self, run: Run, chapter: Chapter, notebooks: list[Path]) -> Plan:
        for source in chapter.notebooks:
            check_pair(source)
        declared, values = chapter_parameters(chapter), dict(run.changed[chapter.name])
        cohort = values.get("cohort") or self._default_cohort(chapter)
        if absent := [name for name in chapter.also if not self._identity(name)]:
            self.tell(f"{chapter.name}: running without {', '.join(absent)}; see `bclit download`.")
        stands_in = "cohort" not in values and cohort != chapter.cohort
        if subgroup := {k: values.pop(k) for k in SUBGROUP if k in values and k not in declared}:
            values["cohort"] = cohort
            for name in [name for name in values if declared[name].names == "cohort"]:
                values[name] = _narrowed(values[name], subgroup)
            cohort = values["cohort"]
            if stands_in:
                self.read[cohort] = replace(self._load(cohort), stands_in_for=chapter.cohort)
        left_out: dict[Path, str] = {}
        is_changed = any(name in run.changed[chapter.name] for name in run.given)
        if is_changed or (stands_in and chapter.page_needs):
            left_out = _unserved(chapter, notebooks, self._load(cohort))
        jobs = [self._job(chapter, s, cohort, values) for s in notebooks if s not in left_out]
        if is_changed and jobs:
            arguments = chapter, self._load(cohort), parameters_of(run, chapter) | values
            if any(job.runs_user_code for job in jobs):
                chapter.shared()  # The libraries are imported here, for the notebooks too.
                reason = processes.call(chapter.name, self.tell, _unsuited, *arguments)
            else:
                reason = _unsuited(*arguments)
            if reason:
                reason = publishable(reason, any(job.is_private for job in jobs), self.tell)
                return Plan(chapter, [], dict.fromkeys(notebooks, reason) | left_out)
        return Plan(chapter, jobs, left_out)

    def _default_cohort(self, chapter: Chapter) -> str:
        if self._identity(chapter.cohort):
            return chapter.cohort
        self.tell(self.missing[chapter.cohort])
        self.tell(f"{chapter.name}: {markup.stand_in_sentence(chapter.stand_in, chapter.cohort)}")
        return chapter.stand_in

    def _job(self, chapter: Chapter, source: Path, cohort: str, values: dict[str, Any]) -> Job:
        declared = notebook_parameters(source)
        own = {name: value for name, value in values.items() if name in declared}
        named, files = [cohort, *chapter.also], []
        for name, parameter in declared.items():
            value = own.get(name, parameter.default)
            for item in value if parameter.type == "list[str]" else [value]:
                if parameter.names == "cohort" and item not in _NO_COHORT:
                    named.append(item)
                    if name in own:
                        self._load(item)  # One that was asked for by name is never passed over.
                elif path := _existing_file(parameter, item):
                    files.append(path)
        data = {name: self._identity(name) for name in named}
        snapshots = {name: self.read[name] for name in named if name in self.read}
        # The short pages of a chapter without claims fill the gaps at the end.
        rank = chapter.slow.index(source.stem) if source.stem in chapter.slow else 100
        return Job(source, own, data, snapshots, files, rank + (rank and not chapter.claims))

    def _load(self, given: str) -> cohorts.Cohort:
        if given in cohorts.NAMES:
            return self._built_in(given)
        if given not in self.read:
            self.read[given] = cohorts.load(given)
            self.tell(f"{cohorts.describe_text(self.read[given]).rstrip()}\n")
        return self.read[given]

    def _identify(self, given: str) -> Any:
        """What identifies a cohort's patients, or None for a built-in one that cannot be had."""
        if given not in cohorts.NAMES:
            cohort = self._load(given)
            return key(cohort) or joblib.hash(cohort)
        try:
            return {"files": cohorts.fingerprint(given)}
        except DataUnavailableError as error:
            self.missing[given] = str(error)
            return None


def publishable(reason: str, is_private: bool, tell: Callable[[str], None]) -> str:
    """Why a page is left out, without any number or quoted text that could be a patient's."""
    if not (is_private and _VALUE.search(reason)):
        return reason
    tell(reason)
    return f"{_VALUE.sub('[withheld]', reason)} The build printed this message in full."


def _narrowed(cohort: Any, subgroup: dict[str, Any]) -> Any:
    """The text that ``cohorts.load`` reads as a subgroup or another endpoint of a cohort."""
    if isinstance(cohort, list):
        return [_narrowed(each, subgroup) for each in cohort]
    if cohort in _NO_COHORT:
        return cohort
    is_inline = cohort.lstrip().startswith("{")
    keys = parse_yaml(cohort, "The cohort", as_text=True) if is_inline else {"cohort": cohort}
    if "where" in keys and "where" in subgroup:
        raise BclitError("`where` is given both inside the cohort and beside it. Keep one.")
    return json.dumps(keys | subgroup, ensure_ascii=False)


def _unserved(chapter: Chapter, notebooks: list[Path], patients: cohorts.Cohort) -> dict[Path, str]:
    reasons = {}
    for source in notebooks:
        try:
            patients.require(**chapter.needs)
            patients.require(**chapter.page_needs.get(source.stem, {}))
        except BclitError as error:
            reasons[source] = str(error)
    return reasons


def _unsuited(chapter: Chapter, patients: cohorts.Cohort, parameters: dict[str, Any]) -> str:
    """Why the cohort serves none of a chapter's pages, if so. A wrong parameter is an error."""
    try:
        if check := chapter.shared().get("check_parameters"):
            check(patients, parameters)
    except UnsuitableCohortError as error:
        return str(error)
    except BclitError as error:
        raise BclitError(f"{chapter.name} cannot run. {error}") from None
    return ""


def _existing_file(parameter: Parameter, value: Any) -> Path | None:
    if not (name := parameter.file_in(value)):
        return None
    if not (path := Path(name).resolve()).is_file():
        raise BclitError(
            f"The parameter {parameter.name} names {name}, but there is no such file. "
            f"Looked in {path.parent}."
        )
    return path


def parameters_of(run: Run, chapter: Chapter) -> dict[str, Any]:
    """Every parameter of a chapter, with its value in this run."""
    defaults = {name: p.default for name, p in chapter_parameters(chapter).items()}
    return defaults | run.changed[chapter.name]


@functools.cache
def versions() -> dict[str, str]:
    found = {"python": sys.version.split()[0]}
    for name in _PACKAGES:
        for installed in importlib.metadata.distributions(name=name):
            found.setdefault(name, installed.version)
    return found
