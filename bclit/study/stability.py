"""What a fitted model says, and how much of that would change with other such patients."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from bclit.evaluation.calibration import log_hazard
from bclit.evaluation.descriptions import FEWEST_SHOWN
from bclit.study.design import MODEL, Entry, Study
from bclit.study.models import written_cox
from bclit.study.terms import Terms
from bclit.study.testing import bootstrap_risks

MOST_FOLLOWED = 2000  # patients whose predictions are followed through the resamples
MOST_WRITTEN = 100  # columns of a model that is tried as a formula
BANDS = 20


class Formula(NamedTuple):
    """A Cox model in full.

    ``terms`` has each one's ``definition, mean, coefficient``, and its hazard ratio as ``value,
    low, high``. ``baseline`` is survival to the horizon with every term at its mean.
    """

    terms: pd.DataFrame
    baseline: float
    interval: str


class Stability(NamedTuple):
    """See :func:`bootstrap`."""

    effects: pd.DataFrame
    typical_risk: float
    bands: pd.DataFrame
    mean_move: float
    formula: Formula | None


def bootstrap(study: Study, fitted: Entry, resamples: int = 200, seed: int = 0) -> Stability:
    """Build the model anew in bootstrap samples, as Riley and Collins (2023) advise.

    ``effects`` has the hazard ratio of changing one predictor of a typical patient, who has every
    median and most common category, and ``typical_risk``. It is the ratio of cumulative hazards
    at the horizon, so it exists for any model. ``bands`` groups patients by ``predicted`` risk
    and gives the central 95% of their new risks. ``mean_move`` is their mean absolute change.
    ``formula`` is the model itself, if it is our plain Cox model or its log hazard proves linear.

    A model that tunes itself meets repeated patients in a bootstrap sample, and may look less
    stable than it is.
    """
    X, y = study.X, study.home.y
    contrasts, labels = _contrasts(X, study.predictors)
    followed = X.sample(min(MOST_FOLLOWED, len(X)), random_state=seed)
    patients = pd.concat([contrasts, followed], ignore_index=True)
    first = fitted.risk(patients)
    seeds = [[seed, sample] for sample in range(resamples)]
    again = bootstrap_risks(study.entries[MODEL], X, y, study.horizon, patients, seeds)

    count = len(contrasts)
    hazards = log_hazard(np.vstack([first, again])[:, :count])
    ratios = np.exp(hazards[:, 2::2] - hazards[:, 1::2])
    low, high = np.quantile(ratios[1:], [0.025, 0.975], axis=0) if labels else ([], [])
    effects = pd.DataFrame({"change": labels, "value": ratios[0], "low": low, "high": high})

    risk, moves = first[count:], (again - first)[:, count:]
    groups = np.array_split(risk.argsort(), np.clip(len(risk) // (2 * FEWEST_SHOWN), 1, BANDS))
    rows = [
        risk[members].mean() + np.append(0, np.quantile(moves[:, members], [0.5, 0.025, 0.975]))
        for members in groups
    ]
    bands = pd.DataFrame(rows, columns=["predicted", "value", "low", "high"]).clip(0, 1)
    formula = _our_formula(fitted, study.horizon) or _linear_formula(
        followed, risk, again[:, count:]
    )
    return Stability(effects, float(first[0]), bands, float(np.abs(moves).mean()), formula)


def _our_formula(fitted: Entry, horizon: float) -> Formula | None:
    if not (cox := written_cox(fitted.model)):
        return None
    terms, regression = cox[0].definitions(), cox[-1]
    free = regression.predict_survival_function(terms[["mean"]].T, times=[horizon])
    table = terms.assign(coefficient=regression.coef_).join(regression.hazard_ratios())
    return Formula(table, float(free[0, 0]), "Wald")


def _linear_formula(X: pd.DataFrame, risk: np.ndarray, again: np.ndarray) -> Formula | None:
    """The formula of any model whose log hazard proves to be a straight line in its predictors."""
    if not 0 < X.shape[1] <= MOST_WRITTEN:
        return None
    terms = Terms(splines=False, caps=False).fit(X)
    usable = X.notna().all(axis=1).to_numpy() & (risk > 1e-4) & (risk < 1 - 1e-4)
    for name, levels in terms.levels_.items():
        usable &= X[name].isin(levels).to_numpy()
    for name in X.columns.difference([*terms.levels_, *terms.caps_]):  # Too few differ for a term.
        usable &= X[name].isin(X[name].mode()).to_numpy()
    design = np.column_stack([np.ones(usable.sum()), terms.transform(X[usable]) - terms.means_])
    if not 1 < design.shape[1] <= len(design) / 2:
        return None
    hazards = log_hazard(np.vstack([risk, again])[:, usable]).T
    coef, _, rank, _ = np.linalg.lstsq(design, hazards)
    if rank < design.shape[1] or np.abs(design @ coef[:, 0] - hazards[:, 0]).max() > 1e-6:
        return None
    low, high = np.exp(np.quantile(coef[1:, 1:], [0.025, 0.975], axis=1).clip(-700, 700))
    ratios = {"value": np.exp(coef[1:, 0].clip(-700, 700)), "low": low, "high": high}
    table = terms.definitions().assign(coefficient=coef[1:, 0], **ratios)
    return Formula(table, float(np.exp(-np.exp(coef[0, 0]))), "bootstrap")


def _contrasts(X: pd.DataFrame, names: list[str]) -> tuple[pd.DataFrame, list[str]]:
    """The typical patient, then her before and after each change, and the changes in words."""
    numbers = X.select_dtypes("number")
    typical = numbers.quantile(0.5, interpolation="lower").to_dict()
    typical |= {name: X[name].mode().iloc[0] for name in X if name not in numbers}
    changes = []
    for name in names:
        counts = X[name].value_counts()
        common = counts[counts >= FEWEST_SHOWN].sort_index().index
        if name not in numbers:
            others = common[common != typical[name]]
            changes += [(name, typical[name], level) for level in others]
            continue
        low, high = X[name].quantile([0.25, 0.75], interpolation="nearest")
        if low < high and X[name].count() >= 4 * FEWEST_SHOWN:
            changes.append((name, float(f"{low:.3g}"), float(f"{high:.3g}")))
        elif len(common) > 1:
            changes.append((name, common[0], common[1]))
    rows = [typical, *(typical | {name: x} for name, *ends in changes for x in ends)]
    words = [f"{name}: {_text(after)} against {_text(before)}" for name, before, after in changes]
    kinds = X.dtypes.to_dict() | dict.fromkeys(numbers, float)
    return pd.DataFrame(rows)[X.columns].astype(kinds), words


def _text(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
