"""Some models' results in each cohort, and their means over cohorts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import optimize, stats

from bclit import evaluation as ev
from bclit.claims import Evidence, Unclear, Untested, judge
from bclit.page import Page
from bclit.survival.influence import Score, Z

NO_PAPER = Untested("No paper makes this claim.")
UNKNOWN = ev.Estimate.exact(np.nan)
MEAN = "pooled mean"


@dataclass
class ByCohort:
    """Results that are pooled once, so that a figure, a sentence and a verdict cannot differ.

    Parameters
    ----------
    table
        ``model, cohort, pooled, value, low, high``. Only the ``pooled`` rows enter a mean.
    best_of
        The models among which we pick the best. Their intervals hold for all of them at once.
    logit
        Whether the values are concordances, which are pooled on the logit scale.
    within
        The least and the most that a value can be.
    """

    table: pd.DataFrame
    best_of: Sequence[str] = ()
    logit: bool = False
    within: tuple[float, float] = (-1, 1)

    def __post_init__(self) -> None:
        rows = self.table[self.table.pooled].assign(error=lambda t: (t.high - t.low) / (2 * Z))
        self._usable = rows[np.isfinite(rows.error) & (rows.error > 1e-9)]
        self.fits = {
            str(model): ev.pool(
                own.value,
                own.error,
                logit=self.logit,
                comparisons=len(self.best_of) if model in self.best_of else 1,
            )
            for model, own in self._usable.groupby("model", sort=False)
        }

    def mean(self, model: str) -> ev.Estimate:
        """A model's pooled mean, which is NaN if none of its cohorts is pooled."""
        return self.fits[model].clipped(*self.within) if model in self.fits else UNKNOWN

    @property
    def best(self) -> str:
        """The one of ``best_of`` with the highest mean, or ``""`` if none has one."""
        known = [model for model in self.best_of if model in self.fits]
        return max(known, key=lambda model: self.fits[model].value, default="")

    def greatest_spread(self, model: str) -> float:
        """The upper 95% limit of the true standard deviation between cohorts, by Q-profile.

        It is NaN for one cohort, and where the cohorts agree too well for any limit to fit.
        """
        rows = self._usable[self._usable.model == model]
        values, variances = rows.value.to_numpy(), rows.error.to_numpy() ** 2

        def excess(spread: float) -> float:
            weights = 1 / (variances + spread**2)
            q = weights @ (values - np.average(values, weights=weights)) ** 2
            return q - stats.chi2.ppf(0.025, len(values) - 1)

        return optimize.brentq(excess, 0, 100) if len(values) > 1 and excess(0) > 0 else np.nan

    def means(self) -> pd.DataFrame:
        """``model, value, low, high`` for every model that has a mean."""
        rows = [{"model": model} | vars(self.mean(model)) for model in self.fits]
        return pd.DataFrame(rows, columns=["model", "value", "low", "high"])

    def with_means(self) -> pd.DataFrame:
        """The pooled rows, then the means of more than one cohort, then the other rows."""
        table, means = self.table, self.means().assign(cohort=MEAN, pooled=True)
        several = means.model.map(table.model[table.pooled].value_counts()) > 1
        parts = table[table.pooled], means[several], table[~table.pooled]
        rows = pd.concat([part for part in parts if len(part)], ignore_index=True)
        return rows.assign(low=rows.low.clip(*self.within), high=rows.high.clip(*self.within))


def tabulate(
    results: Mapping[tuple[str, str], Score | ev.Estimate], pooled: Sequence[str]
) -> pd.DataFrame:
    """The table of a :class:`ByCohort`, from results by model and cohort."""
    rows = [
        (model, cohort, cohort in pooled, result.value, result.low, result.high)
        for (model, cohort), result in results.items()
        if np.isfinite(result.value)
    ]
    table = pd.DataFrame(rows, columns=["model", "cohort", "pooled", "value", "low", "high"])
    return table.astype({"pooled": bool, "value": float, "low": float, "high": float})


def evidence(estimate: ev.Estimate) -> tuple[Untested, Evidence]:
    """What ``page.decide`` takes for one of our own questions."""
    if np.isnan(estimate.value):
        return NO_PAPER, Untested("None of the cohorts that can be pooled here could test it.")
    return NO_PAPER, estimate


def evidence_for_any(page: Page, claim: str, results: ByCohort) -> tuple[Untested, Evidence]:
    """The evidence that at least one model meets a claim: the best one's, as its figure shows it.

    The claim holds if any model meets it, and fails only if all do.
    """
    if not results.best:
        return evidence(UNKNOWN)
    verdicts = {
        model: judge(page.chapter.claims[claim], NO_PAPER, results.mean(model), False).holds.verdict
        for model in dict.fromkeys([results.best, *results.best_of])
        if model in results.fits
    }
    model = next((model for model, verdict in verdicts.items() if verdict == "yes"), results.best)
    if verdicts[model] == "no" and "unclear" in verdicts.values():
        reason = "The best one falls short, but another's wider interval leaves the question open."
        return NO_PAPER, Unclear(results.mean(model), reason)
    return evidence(results.mean(model))
