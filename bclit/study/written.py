"""The final fit of a Cox model that can be written down, by multiple imputation if it has gaps."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.base import clone

from bclit.baselines import PlainCox
from bclit.cohorts import Cohort
from bclit.evaluation.encoding import ClinicalEncoder, round_number
from bclit.evaluation.imputation import imputed_tables
from bclit.evaluation.risk_model import FEWEST_COMPETING
from bclit.study.model_file import ANY_OTHER, PublishedCox
from bclit.study.models import SIGNATURE, WithSignature, adapter_of, of_one_cause

IMPUTATIONS = 20
EVENTS_A_STEP = 5  # of the baseline, between one written year and the next
ENDS = ["value", "low", "high"]


class WrittenCox:
    """``model`` fitted to ``X`` and the outcomes of ``cohort``, once for each cause.

    Attributes
    ----------
    published
        The model as a model file holds it, which gives the risks.
    tables
        For each cause, a row for each term: its ``definition``, ``mean`` and ``coefficient``, and
        its hazard ratio as ``value, low, high``, pooled by Rubin's rules.
    """

    def __init__(
        self, model: Any, X: pd.DataFrame, cohort: Cohort, horizons: Sequence[float], seed: int
    ) -> None:
        y, adapter = cohort.y_competing, adapter_of(model)
        self.horizon = adapter.horizon
        self.end = end = adapter.horizon if adapter.cut else np.inf
        self.genes = clone(model) if isinstance(model, WithSignature) else None
        X = self.genes._fit_score(X, y) if self.genes else X
        self.encoder = clone(adapter.estimator[0]).fit(X)
        cause = y["cause"] * (y["time"] <= end)
        completed = imputed_tables(X, cause, y["time"].clip(max=end), IMPUTATIONS, seed)
        designs = [self.encoder.transform(table) for table in completed]
        self.imputations, defined = len(designs), definitions(self.encoder, X)
        self.centre, years = defined["mean"].fillna(0).to_numpy(), _years(y, horizons)
        self.fits, self.tables, baselines = [], [], []
        for each in range(1, cause.max() + 1):
            outcome = of_one_cause(y, end, each)
            # Too few competing events to estimate effects give everyone the same hazard of them.
            varies = each == 1 or outcome["event"].sum() >= FEWEST_COMPETING
            fits = [PlainCox().fit((design - self.centre) * varies, outcome) for design in designs]
            self.fits.append(fits)
            ratios = self.hazard_ratios(np.eye(len(defined)), each).set_axis(defined.index)
            coefficient = np.mean([fit.coef_ for fit in fits], axis=0)
            self.tables.append(defined.assign(coefficient=coefficient).join(ratios))
            free = [fit.predict_survival_function(0 * designs[0][:1], times=years) for fit in fits]
            with np.errstate(divide="ignore"):
                hazard = np.exp(np.log(-np.log(np.vstack(free))).mean(axis=0))
            if not (varies or cohort.public):
                hazard = _uncountable(hazard, outcome, years)
            baselines.append(dict(zip(years, np.exp(-hazard).tolist(), strict=True)))
        self.published = as_published(self.encoder, X, self.tables, baselines, cohort, self.genes)

    def terms(self, X: pd.DataFrame) -> np.ndarray:
        """The centred terms, with gaps filled from the other predictors."""
        table = self.genes._joined(X) if self.genes else X
        return self.encoder.transform(table).to_numpy() - self.centre

    def predict_risk(self, X: pd.DataFrame, times: Sequence[float]) -> np.ndarray:
        coefficients = np.column_stack([table["coefficient"] for table in self.tables])
        return self.published.risks(self.terms(X) @ coefficients, times)

    def risk(self, X: pd.DataFrame) -> np.ndarray:
        return self.predict_risk(X, [self.horizon])[:, 0]

    def hazard_ratios(self, changes: np.ndarray, cause: int = 1) -> pd.DataFrame:
        """``value, low, high`` for each row of changes to the terms; NaN where data give none."""
        fits = self.fits[cause - 1]
        with warnings.catch_warnings(action="ignore"):  # The report says so in its own words.
            unknown = np.any([fit.hazard_ratios()["value"].isna() for fit in fits], axis=0)
        values = np.array([changes @ fit.coef_ for fit in fits])
        scaled = [changes / fit.scale_ for fit in fits]
        pairs = zip(scaled, fits, strict=True)
        within = np.mean([((d @ fit.covariance_) * d).sum(axis=1) for d, fit in pairs], axis=0)
        between = (1 + 1 / len(fits)) * values.var(axis=0, ddof=len(fits) > 1) + 1e-100
        degrees = max(len(fits) - 1, 1) * (1 + within / between) ** 2
        margin = stats.t.ppf(0.975, degrees.clip(max=1e12)) * np.sqrt(within + between)
        logs = values.mean(axis=0)[:, None] + np.outer(margin, [0, -1, 1])
        logs[(changes[:, unknown] != 0).any(axis=1)] = np.nan
        return pd.DataFrame(np.exp(logs.clip(-700, 700)), columns=ENDS)


def _years(y: np.ndarray, horizons: Sequence[float]) -> list[float]:
    """The horizons, and the round times that have enough events of each cause on either side."""

    def enough(start: float, stop: float) -> bool:
        counts = np.bincount(y["cause"][(y["time"] > start) & (y["time"] <= stop)], minlength=3)
        return counts[1] >= EVENTS_A_STEP and not 0 < counts[2] < EVENTS_A_STEP

    kept = sorted([0.0, *horizons])
    # Two causes are joined step by step, so shorter steps make their incidence more exact.
    for step in (1, 0.5, 0.25) if (y["cause"] == 2).any() else (1,):
        for year in np.arange(step, kept[-1], step, dtype=float).tolist():
            place = np.searchsorted(kept, year)
            if enough(kept[place - 1], year) and enough(year, kept[place]):
                kept.insert(place, year)
    return kept[1:]


def _uncountable(hazard: np.ndarray, y: np.ndarray, years: list[float]) -> np.ndarray:
    """A cumulative hazard whose steps of one to four events are each drawn as two and a half.

    A hazard that is the same for everyone is events over patients, so its digits count them.
    """
    counts = np.diff([(y["time"][y["event"]] <= year).sum() for year in years], prepend=0)
    followed = np.diff([y["time"].clip(max=year).sum() for year in years], prepend=0)
    typical = EVENTS_A_STEP / 2 * np.diff(years, prepend=0) / followed
    few = (counts > 0) & (counts < EVENTS_A_STEP)
    return np.where(few, typical, np.diff(hazard, prepend=0)).cumsum()


def definitions(encoder: ClinicalEncoder, X: pd.DataFrame) -> pd.DataFrame:
    """Each term's ``predictor`` and ``definition``, and the rounded ``mean`` that centres it."""
    rows = []
    for name, term in encoder.terms_.items():
        if X[name].dtype.kind in "iuf":
            said = [f"capped at {term.limits[1]:g}" if term.limits[1] < np.inf else "as it is"]
            said += ["knots at {:g}, {:g} and {:g}".format(*term.knots)] if len(term.knots) else []
        else:
            said = [f"1 if so, otherwise 0 (reference: {_reference(X[name])})"] * len(term.names)
        for label, words, values in zip(term.names, said, term.encode(X[name]).T, strict=True):
            is_binary = np.isin(values, [0, 1]).sum() == X[name].count()
            mean = np.nan if is_binary else round_number(np.nanmean(values), np.nanstd(values) / 2)
            rows.append((label, name, words, mean))
    return pd.DataFrame(rows, columns=["term", "predictor", "definition", "mean"]).set_index("term")


def _reference(values: pd.Series) -> str:
    return str(values.astype("category").value_counts(sort=False).idxmax())


def as_published(
    encoder: ClinicalEncoder,
    X: pd.DataFrame,
    tables: list[pd.DataFrame],
    baselines: list[dict[float, float]],
    cohort: Cohort,
    genes: WithSignature | None = None,
) -> PublishedCox:
    """The model file of these coefficients, in which a signature is written out gene by gene."""

    def short(values: Any) -> Any:
        numbers = [float(f"{value:.10g}") for value in np.ravel(values)]
        return numbers if len(numbers) > 1 else numbers[0]

    causes, events = [], [cohort.endpoint, cohort.competing_event]
    for table, baseline, event in zip(tables, baselines, events, strict=False):
        coefficients: dict[Any, Any] = {}
        centre: dict[Any, Any] = {}
        for name, rows in table.groupby("predictor", sort=False):
            if genes and name == SIGNATURE:
                weights = rows["coefficient"].item() * genes.score_.coef_
                coefficients |= dict(zip(genes.genes, map(short, weights), strict=True))
                centre |= dict(zip(genes.genes, map(short, genes.score_.mean_), strict=True))
            elif X[name].dtype.kind in "iuf":
                coefficients[name] = short(rows["coefficient"])
                centre |= {name: short(rows["mean"].fillna(0))} if rows["mean"].count() else {}
            else:
                levels = rows["coefficient"].map(short).set_axis(rows.index.str[len(name) + 2 :])
                coefficients[name] = {_reference(X[name]): 0.0} | levels.to_dict()
                if X[name].nunique() > len(coefficients[name]):
                    coefficients[name][ANY_OTHER] = 0.0
        free = {year if year % 1 else int(year): short(value) for year, value in baseline.items()}
        terms = {"coefficients": coefficients, "centre": centre}
        causes.append({"endpoint": event, **terms, "baseline_survival": free})
    numbers = {name: term for name, term in encoder.terms_.items() if X[name].dtype.kind in "iuf"}
    shared = {
        "caps": {name: term.limits[1] for name, term in numbers.items() if term.limits[1] < np.inf},
        "knots": {name: term.knots.tolist() for name, term in numbers.items() if len(term.knots)},
        "competing": causes[-1] if len(causes) > 1 else None,
    }
    return PublishedCox(causes[0] | {key: value for key, value in shared.items() if value})
