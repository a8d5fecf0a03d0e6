"""The chapter's parameters as a study: the worked example, or the reader's own."""

import contextlib
import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from bclit import cohorts, study
from bclit.cohorts import Cohort
from bclit.core.yaml_files import parse_yaml
from bclit.errors import BclitError
from bclit.page import Page
from bclit.study import given, judging, matching

from . import wording

BASIC, MARKER, ENDPOINT = ["size", "nodes", "grade_3"], "pr_fmol", "relapse or death"
SIZES = ["up to 20 mm", "21 to 50 mm", "over 50 mm"]
_PASSED_ON = (
    *("horizon", "horizons", "model", "compare", "predictors", "markers", "blocks"),
    *("signature", "risk", "follow_up", "comparable", "seed"),
)


def as_in_guidance(cohort: Cohort) -> Cohort:
    """The cohort with tumour size in three classes, and grade 3 against the rest."""
    made = {}
    if "size_class" in cohort.clinical:
        made["size"] = pd.cut(cohort.clinical["size_class"], [0, 1, 2, 3], labels=SIZES)
    elif "size_mm" in cohort.standard:
        made["size"] = pd.cut(cohort.standard["size_mm"], [-1, 20, 50, 1000], labels=SIZES)
    if "grade" in cohort.standard:
        made["grade_3"] = cohort.standard["grade"].map({1: 0.0, 2: 0.0, 3: 1.0})
    new = {name: values for name, values in made.items() if name not in cohort.clinical}
    return replace(cohort, clinical=cohort.clinical.assign(**new))


def study_of(parameters: Mapping[str, Any], load: Callable[[str], Cohort]) -> study.Study:
    """The study that the parameters describe. ``load`` reads a cohort."""
    options = {name: parameters[name] for name in _PASSED_ON}
    options["time_unit"] = parameters["time_unit"].replace("none", "") or None
    subgroup = {key: parameters[key] for key in ("endpoint", "where") if parameters[key]}
    first, others = parameters["cohort"], parameters["validation"]
    others = [name for name in ([others] if isinstance(others, str) else others) if name != "auto"]
    if is_example := first == "auto":
        first = _with_keys("rotterdam", {"endpoint": ENDPOINT})
        others = others or ["gbsg2"] * (subgroup.get("endpoint", ENDPOINT) == ENDPOINT)
        if not (options["predictors"] or options["risk"]):
            options["predictors"] = BASIC
            options["markers"] = options["markers"] or [MARKER] * (
                not given.is_given(options["model"])
            )
    names = [_with_keys(name, subgroup) for name in (first, *others)]
    found = [as_in_guidance(load(name)) if is_example else load(name) for name in names]
    found = [replace(each, name=_named(each, parameters["where"])) for each in found]
    wanted = [options["risk"], *parameters["subgroups"]]
    for name in (options["model"], *options["compare"]):
        is_column = name != options["model"] and not given.is_given(name)
        wanted += (
            study.read_model(name).variables() if given.is_model_file(name) else [name] * is_column
        )
    predictors = [*(options["predictors"] or found[0].clinical), *options["markers"]]
    for place in range(bool(others), len(found)):
        absent = [name for name in predictors if matching.counterpart(found[place], name) is None]
        found[place] = _with_columns(found[place], names[place], [*wanted, *absent])
    planned = study.plan(found[0], found[1:], **options)
    for cohort in planned.validation or planned.cohorts:
        for name in parameters["subgroups"]:
            judging.groups_of(cohort, name)
    return planned


def _named(cohort: Cohort, where: Mapping[str, Any]) -> str:
    """The cohort's name without its endpoint, which the report states, and with its subgroup."""
    name = cohort.name.replace(f" ({cohort.endpoint})", "")
    conditions = ", ".join(f"{key}: {value}" for key, value in where.items())
    return f"{name.removeprefix('part of ')} ({conditions})" if where else name


def _with_keys(cohort: str, keys: Mapping[str, Any]) -> str:
    """The text that loads a cohort with more keys of a cohort file."""
    if not keys:
        return cohort
    is_inline = cohort.lstrip().startswith("{")
    own = parse_yaml(cohort, "The cohort", as_text=True) if is_inline else {"cohort": cohort}
    if "where" in own and "where" in keys:
        raise BclitError("`where` is given both inside the cohort and beside it. Keep one.")
    return json.dumps({**own, **keys}, ensure_ascii=False)


def _with_columns(cohort: Cohort, text: str, names: list[str]) -> Cohort:
    """A user's cohort, with columns of her table that its file does not list as covariates."""
    for name in [] if cohort.source else filter(None, names):
        genes = "expression" in cohort.blocks and cohort.find_genes([name])
        if matching.variable(cohort, name) is None and not genes:
            with contextlib.suppress(BclitError):  # The study then says what is missing, and why.
                more = cohorts.load(_with_keys(text, {"keep": [name]})).annotations
                cohort = replace(cohort, annotations=cohort.annotations.assign(**more))
    return cohort


def open_study(page: Page, parameters: Mapping[str, Any]) -> study.Study:
    """Load the cohorts, plan the study, and say what it is."""
    plan = study_of(parameters, page.load)
    page.say(wording.question(plan), wording.meaning_of_risk(plan))
    if plan.predictors == [*BASIC, MARKER] and parameters["cohort"] == "auto":
        page.say(
            "The model has four predictors. Three are clinical: tumour `size` in three classes, the "
            "number of positive lymph `nodes`, and whether the tumour is of grade 3. The fourth, "
            f"`{MARKER}`, is a marker: the amount of progesterone receptor in the tumour."
        )
    for title, text in wording.cautions(plan).items():
        page.warn(title, text)
    return plan
