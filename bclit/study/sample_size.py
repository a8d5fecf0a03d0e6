"""Whether a study's patients are enough to develop its model, and to validate it."""

from __future__ import annotations

import numpy as np
import pandas as pd

from bclit import evaluation as ev
from bclit.baselines import PlainCox
from bclit.evaluation.sample_size import greatest_r2, patients_needed
from bclit.study.design import Study
from bclit.study.models import of_one_cause

PLANNED_SHARE = 0.15  # of the greatest R², a modest guess for want of an earlier model
# The widths of 95% intervals within which a validation can tell a useful model from a poor one.
WANTED_WIDTHS = pd.Series({"harrell_c": 0.1, "observed_to_expected": 0.2, "slope": 0.3})


def parameter_count(study: Study) -> int:
    """The coefficients that a Cox model of the study's predictors, genes and blocks would have."""
    count = _terms(study).shape[1] + study.X.shape[1] - len(study.predictors)
    if study.measured and study.measured.weights:
        count -= len(study.measured.genes) - 1
    return max(count, 1)


def to_develop(study: Study) -> pd.DataFrame:
    """The patients that each of Riley's criteria asks for, under a planned and the fitted R².

    The fitted one is a Cox model's of the clinical predictors, less its expected optimism. It is
    left out where that model shows no signal.
    """
    horizon, parameters, terms = max(study.horizons), parameter_count(study), _terms(study)
    y = of_one_cause(study.development.y, horizon)
    fits = {"planned": PLANNED_SHARE * greatest_r2(y["event"].mean())}
    if 0 < terms.shape[1] < y["event"].sum():
        statistic = PlainCox().fit(terms, y).likelihood_ratio_
        if statistic > terms.shape[1]:
            fits["fitted"] = -np.expm1(-statistic / len(y)) * (1 - terms.shape[1] / statistic)
    rate, follow_up = y["event"].sum() / y["time"].sum(), y["time"].mean()
    rows = {
        name: {"r2": r2, **patients_needed(parameters, r2, rate, follow_up, horizon)}
        for name, r2 in fits.items()
        if r2 < min(0.85, greatest_r2(y["event"].mean()))
    }
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("signal")
    return table.assign(needed=table.drop(columns="r2").max(axis=1))


def to_validate(measures: pd.DataFrame, patients: int) -> pd.DataFrame:
    """The ``width`` of each main interval, the width ``wanted``, and the patients ``needed``.

    A width falls as the root of the number of patients, if they are like these.
    """
    width = (measures["high"] - measures["low"]).reindex(WANTED_WIDTHS.index)
    needed = 10 * np.ceil(patients * (width / WANTED_WIDTHS) ** 2 / 10)
    table = pd.DataFrame({"width": width, "wanted": WANTED_WIDTHS, "needed": needed})
    return table.dropna().rename_axis("measure")


def _terms(study: Study) -> pd.DataFrame:
    splines = study.model_name != "linear_cox"
    encoder = ev.ClinicalEncoder(splines=splines, written=True, impute=True)
    return encoder.fit_transform(study.X[study.predictors])
