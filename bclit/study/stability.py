"""What a fitted model says, and how much of that would change with other such patients."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bclit import evaluation as ev
from bclit.core.cache import cached
from bclit.errors import BclitError
from bclit.evaluation.calibration import log_hazard
from bclit.evaluation.encoding import PATIENTS_FOR_A_TERM, round_number
from bclit.study.design import MODEL, Entry, Study
from bclit.study.model_file import PublishedCox
from bclit.study.models import SIGNATURE, written_cox
from bclit.study.performance import fit
from bclit.study.written import ENDS, as_published, definitions

MOST_FOLLOWED = 2000  # patients whose predictions are followed through the resamples
MOST_WRITTEN = 100  # columns of a model that is tried as a formula
BANDS, LEAST_IN_A_BAND, MOST_FAILURES = 20, 10, 20


class Formula(NamedTuple):
    """A Cox model in full: a table of terms for each cause, and the model file."""

    tables: list[pd.DataFrame]
    published: PublishedCox
    interval: str


class Stability(NamedTuple):
    """See :func:`bootstrap`."""

    effects: pd.DataFrame
    typical: pd.DataFrame
    bands: pd.DataFrame
    mean_move: float
    formula: Formula | None


def bootstrap(study: Study, fitted: Entry, resamples: int = 200, seed: int = 0) -> Stability:
    """Build the model anew in bootstrap samples, to see how far its predictions move.

    A model that tunes itself meets repeated patients in a bootstrap sample, and may look less
    stable than it is.

    Parameters
    ----------
    study : Study
        From :func:`plan`.
    fitted : Entry
        The model, from :func:`fit`.
    resamples : int, default=200
        How many samples are drawn.
    seed : int, default=0
        Seeds them.

    Returns
    -------
    Stability
        ``effects`` has the hazard ratio of changing one predictor of the ``typical`` patient, who
        has every median and commonest category. For a model other than a written Cox model, it is
        the ratio of ``-log(1 - risk)`` at the longest horizon. ``bands`` groups patients by
        ``predicted`` risk and gives the central 95% of their new risks, and ``mean_move`` is their
        mean absolute change. ``formula`` is the model itself, if its log hazard proves linear.

    References
    ----------
    Riley RD and Collins GS (2023). Stability of clinical prediction models developed using
    statistical or machine learning methods. Biometrical Journal 65(8).
    """
    X, entry = study.X, study.entries[MODEL]
    final = fit(study).model if written_cox(entry.model) else None
    contrasts, effects = _contrasts(study, final.genes if final else fitted.model)
    followed, count = X.sample(min(MOST_FOLLOWED, len(X)), random_state=seed), len(contrasts)
    patients = pd.concat([contrasts, followed], ignore_index=True).copy()  # Defragments it.
    first = fitted.risk(patients)
    again = _bootstrap_risks(entry, X, study.development.y_competing, patients, resamples, seed)

    risk, moves = first[count:], (again - first)[:, count:]
    groups = np.array_split(risk.argsort(), np.clip(len(risk) // LEAST_IN_A_BAND, 1, BANDS))
    rows = [
        risk[members].mean() + np.append(0, np.quantile(moves[:, members], [0.5, 0.025, 0.975]))
        for members in groups
    ]
    bands = pd.DataFrame(rows, columns=["predicted", *ENDS]).clip(0, 1)
    if final:
        terms = final.terms(contrasts)
        effects[ENDS] = final.hazard_ratios(terms[2::2] - terms[1::2])
        formula: Formula | None = Formula(final.tables, final.published, "Wald")
    else:
        hazards = log_hazard(np.vstack([first, again])[:, :count])
        ratios = np.exp(hazards[:, 2::2] - hazards[:, 1::2])
        effects[ENDS] = np.vstack([ratios[0], np.quantile(ratios[1:], [0.025, 0.975], axis=0)]).T
        formula = _linear_formula(study, followed, np.vstack([first, again])[:, count:])
    return Stability(effects, contrasts[:1], bands, float(np.abs(moves).mean()), formula)


@cached
def _bootstrap_risks(
    entry: Entry, X: pd.DataFrame, y: np.ndarray, patients: pd.DataFrame, resamples: int, seed: int
) -> np.ndarray:
    seeds = [[seed, sample] for sample in range(resamples)]
    return np.array(ev.run_parallel(_refitted, seeds, (entry, X, y, patients)))


def _refitted(shared: tuple, seed: list[int]) -> np.ndarray:
    """A sample is drawn again if the model fails in it, as it may if a rare category is absent."""
    (entry, X, y, patients), rng = shared, np.random.default_rng(seed)
    for rows in (rng.integers(len(y), size=len(y)) for _ in range(MOST_FAILURES)):
        try:
            return entry.fit(X.iloc[rows].reset_index(drop=True), y[rows]).risk(patients)
        except BclitError as error:
            failure = error
    raise BclitError(f"{MOST_FAILURES} bootstrap samples in a row failed. {failure}") from failure


def _linear_formula(study: Study, X: pd.DataFrame, risks: np.ndarray) -> Formula | None:
    """The formula of any model whose log hazard proves to be a straight line in its predictors."""
    if not 0 < X.shape[1] <= MOST_WRITTEN:
        return None
    encoder = ev.ClinicalEncoder(written=True, straight=list(X)).fit(X)
    usable = X.notna().all(axis=1).to_numpy() & (risks[0] > 1e-4) & (risks[0] < 1 - 1e-4)
    for name, values in X.items():
        if name not in encoder.terms_ or values.dtype.kind not in "iuf":  # Rare values lack a term.
            usable &= values.astype(object).map(values.value_counts()) >= PATIENTS_FOR_A_TERM
    table = definitions(encoder, X)
    design = np.c_[np.ones(usable.sum()), encoder.transform(X[usable]) - table["mean"].fillna(0)]
    if not 1 < design.shape[1] <= len(design) / 2:
        return None
    hazards = log_hazard(risks[:, usable]).T
    coef, _, rank, _ = np.linalg.lstsq(design, hazards)
    if rank < design.shape[1] or np.abs(design @ coef[:, 0] - hazards[:, 0]).max() > 1e-6:
        return None
    table["coefficient"], ends = coef[1:, 0], np.quantile(coef[1:, 1:], [0.025, 0.975], axis=1)
    table[ENDS] = np.exp(np.c_[coef[1:, 0], ends.T].clip(-700, 700))
    baseline = {max(study.horizons): np.exp(-np.exp(coef[0, 0]))}
    published = as_published(encoder, X, [table], [baseline], study.development)
    return Formula([table], published, "bootstrap")


def _contrasts(study: Study, model: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The typical patient, then her before and after each change, and the changes in words."""
    X, numbers = study.X, study.X.select_dtypes("number")

    def at(name: str, share: float) -> float:
        value = X[name].quantile(share, interpolation="nearest")
        is_common = (X[name] == value).sum() >= PATIENTS_FOR_A_TERM
        return value if is_common else round_number(value, X[name].std() / 5)

    typical = numbers.median().to_dict() | {n: X[n].mode().iloc[0] for n in X if n not in numbers}
    typical |= {name: at(name, 0.5) for name in study.predictors if name in numbers}
    changes = []
    for name in study.predictors:
        counts = X[name].value_counts()
        common = counts[counts >= PATIENTS_FOR_A_TERM].sort_index().index
        if name not in numbers:
            changes += [(name, typical[name], level) for level in common[common != typical[name]]]
        elif at(name, 0.25) < at(name, 0.75) and X[name].count() >= 4 * PATIENTS_FOR_A_TERM:
            changes.append((name, at(name, 0.25), at(name, 0.75)))
        elif len(common) > 1:
            changes.append((name, common[0], common[1]))
    rows = [typical, *(typical | {name: x} for name, *ends in changes for x in ends)]
    words = [f"{name}: {text(after)} against {text(before)}" for name, before, after in changes]
    if score := getattr(model, "score_", None):
        step = dict(zip(model.genes, score.coef_ / (score.coef_ @ score.coef_ or 1), strict=True))
        rows += [typical, typical | {gene: typical[gene] + more for gene, more in step.items()}]
        words.append(f"{SIGNATURE}: one standard deviation higher")
    kinds = X.dtypes.to_dict() | dict.fromkeys(numbers, float)
    return pd.DataFrame(rows)[X.columns].astype(kinds), pd.DataFrame({"change": words})


def text(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
