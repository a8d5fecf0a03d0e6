"""Predictions that need no fitting: a model file, PREDICT, the Nottingham index or a column."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from bclit.cohorts import Cohort
from bclit.cohorts.own.baseline import named_like_risk
from bclit.errors import BclitError, suggest
from bclit.study import matching, ready_made
from bclit.study.model_file import PublishedCox, read_model
from bclit.study.ready_made import Prediction

PREDICT, NOTTINGHAM = {"predict": "2.2", "predict3": "3.2"}, "npi"
# One term that moves the log hazard further than this among usual patients has been misread.
_MOST_EFFECT = 8


Source = Callable[[Cohort, float], Prediction]


def is_model_file(name: object) -> bool:
    return isinstance(name, str | Path) and Path(name).suffix.lower() in (".yml", ".yaml", ".json")


def is_given(name: object) -> bool:
    """Whether this names a published model, and neither a column nor a model to be fitted."""
    return is_model_file(name) or str(name).casefold() in (*PREDICT, NOTTINGHAM)


def source_of(name: str, comparable: Collection[str] = ()) -> Source:
    """What predicts under this name, which is taken for a column if it is nothing else."""
    if is_model_file(name):
        return partial(_from_file, read_model(name), Path(name).name, comparable)
    if name.casefold() in PREDICT:
        return partial(ready_made.from_predict, version=PREDICT[name.casefold()])
    return _nottingham if name.casefold() == NOTTINGHAM else partial(_from_column, name)


def at_horizons(source: Source, cohort: Cohort, horizons: Sequence[float]) -> list[Prediction]:
    """A prediction for each horizon. Risks that are meant for another one only rank patients."""
    found: dict[float, Prediction] = {}
    for horizon in horizons:
        with contextlib.suppress(BclitError):
            made = source(cohort, horizon)
            if not any(made.values.equals(other.values) for other in found.values()):
                found[horizon] = made
    first = next(iter(found.values()), None) or source(cohort, horizons[0])
    return [found.get(horizon, first._replace(ranks_only=True)) for horizon in horizons]


def _from_column(name: str, cohort: Cohort, horizon: float) -> Prediction:
    values = matching.variable(cohort, name)
    if values is not None and values.dtype.kind in "iuf":
        kind = named_like_risk(name)
        is_chance = values.dropna().between(0, 1).all() and values.nunique() > 2
        if kind == "score" or not (kind or is_chance):
            return Prediction(values.dropna().astype(float), f"the score `{values.name}`", True)
    return ready_made.from_column(name, cohort, horizon)


def _nottingham(cohort: Cohort, horizon: float) -> Prediction:
    known = ready_made.standard_variables(cohort).reindex(columns=["size_mm", "grade", "nodes"])
    stage = 1 + (known["nodes"] > 0) + (known["nodes"] > 3).astype(int)
    index = (0.02 * known["size_mm"] + known["grade"] + stage)[known.notna().all(axis=1)]
    if index.empty and matching.variable(cohort, NOTTINGHAM) is not None:
        return _from_column(NOTTINGHAM, cohort, horizon)
    if index.empty:
        raise BclitError(f"The Nottingham index needs size, grade and nodes in {cohort.name}.")
    return Prediction(index, "the Nottingham Prognostic Index, from size, grade and nodes", True)


def followed_to(model: PublishedCox, file: str, cohort: Cohort) -> Cohort:
    """The cohort, with the endpoint that the model predicts."""
    wanted = replace(
        cohort, name=f"the model in {file}", endpoint=model.content["endpoint"], endpoints={}
    )
    return matching.same_endpoint(wanted, cohort)


def _from_file(
    model: PublishedCox, file: str, comparable: Collection[str], cohort: Cohort, horizon: float
) -> Prediction:
    if followed_to(model, file, cohort) is not cohort:
        raise BclitError(f"{file} predicts {model.content['endpoint']}, not {cohort.endpoint}.")
    names = model.variables([*cohort.clinical, *cohort.annotations])
    X = pd.DataFrame({name: _variable(model, file, cohort, name) for name in names})
    for name, added in model.contributions(X)[0].items():
        centre, usual = model.content["centre"].get(name), X.get(name)
        far = isinstance(centre, float) and usual is not None and usual.min() >= 0 and usual.std()
        far = far and abs(centre - usual.mean()) > 3 * usual.std()
        is_number = not isinstance(model.content["coefficients"][name], dict)
        huge = is_number and np.ptp(added.quantile([0.1, 0.9])) > _MOST_EFFECT
        if (far or huge) and name not in comparable:
            raise BclitError(
                f"{name} in {cohort.name} does not suit its coefficient or centre in {file}. Check "
                "that the units agree, and that hazard ratios are under `hazard_ratios`. If it is "
                f"the patients who differ, add -p comparable '{name}'."
            )
    linear = model.linear_predictors(X, impute=True)
    if model.years and horizon not in model.years:
        raise BclitError(
            f"{file} has no baseline survival at the horizon. Add -p horizon {model.years[-1]:g}."
        )
    values = model.risks(linear, [horizon])[:, 0] if model.years else linear[:, 0]
    used = ", ".join(names[:20]) + ", ..." * (len(names) > 20)
    source = f"the Cox model in `{file}`, which uses {used}"
    if X.isna().any(axis=None):
        source += " (missing values were filled from its other terms, without the outcome)"
    if model.years and cohort.competing_event and len(model.causes) == 1:
        source += f", and does not allow for {cohort.competing_event}"
    return Prediction(pd.Series(values, X.index), source, not model.years)


def _variable(model: PublishedCox, file: str, cohort: Cohort, name: str) -> pd.Series:
    """A model's variable: a column, a gene, or tumour size in the unit that the file states."""
    unit = {"mm": 1, "cm": 10}.get(model.content["units"].get(name))
    if unit and re.search("size|diameter", name.casefold()) and "size_mm" in cohort.standard:
        return cohort.standard["size_mm"] / unit
    values = matching.variable(cohort, name)
    if values is None and "expression" in cohort.blocks and (gene := cohort.find_genes([name])):
        values = cohort.blocks["expression"][gene[name]]
    if values is None or not values.count():
        known = suggest(name, [*cohort.clinical, *cohort.standard])
        raise BclitError(f"{file} needs {name}, and {cohort.name} has no such heading. {known}")
    return values
