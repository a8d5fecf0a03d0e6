"""Estimates with 95% intervals."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from bclit.errors import BclitError
from bclit.evaluation.splits import Split, held_out_ratio
from bclit.survival.influence import Score, Z

ANYTHING = (-np.inf, np.inf)


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval.

    Parameters
    ----------
    value : float
        The estimate.
    low, high : float
        The ends of its interval.

    Examples
    --------
    >>> f"{Estimate(0.7123, 0.651, 0.774):.2f}"
    '0.71 (0.65 to 0.77)'
    """

    value: float
    low: float
    high: float

    @classmethod
    def exact(cls, value: float) -> Estimate:
        """A value that involves no sampling and no seed, such as a count of patients."""
        return cls(float(value), float(value), float(value))

    @classmethod
    def of(cls, score: Score, comparisons: int = 1) -> Estimate:
        """Make the estimate of a score that has a standard error.

        Parameters
        ----------
        score : Score
            As :func:`concordance` returns it.
        comparisons : int, default=1
            The number of intervals that must hold at once.

        Returns
        -------
        Estimate
            The value with its normal interval.
        """
        reach = score.error * (Z if comparisons == 1 else stats.norm.isf(0.025 / comparisons))
        return cls(score.value, score.value - reach, score.value + reach)

    def __format__(self, spec: str) -> str:
        if np.isnan(self.value):
            return "not defined"
        whole = self.low == self.high and float(self.value).is_integer()
        size = abs(self.value)
        usual = ".4f" if 0 < size < 0.005 else ".3f" if size < 5 else ".1f"
        spec = spec or (".0f" if whole else usual)
        spec = re.sub(r"^[+]?", r"\g<0>z", spec)  # No minus sign on a rounded zero.
        value, low, high = (format(x, spec) for x in (self.value, self.low, self.high))
        if not np.isfinite([self.low, self.high]).all():
            return f"{value} (no interval)"
        return value if self.low == self.high else f"{value} ({low} to {high})"

    def clipped(self, low: float, high: float) -> Estimate:
        """The interval cut to the values that the measure can take."""
        ends = np.clip([self.low, self.high], min(low, self.value), max(high, self.value))
        return self if np.isnan(self.value) else Estimate(self.value, *ends.tolist())

    def covering(self, other: Estimate) -> Estimate:
        """The interval widened, if need be, to reach as far from its value as ``other`` does."""
        low, high = self.value + other.low - other.value, self.value + other.high - other.value
        return Estimate(self.value, min(self.low, low), max(self.high, high))

    def __neg__(self) -> Estimate:
        return Estimate(-self.value, -self.high, -self.low)


def proportion(count: ArrayLike, total: ArrayLike) -> Estimate:
    """A share of patients with Wilson's interval, which has a width even at none or all.

    Given several counts and totals, it is the mean of their shares, such as a balanced accuracy;
    the intervals are then combined by Zou and Donner's method. Counts may be fractional.

    Parameters
    ----------
    count : float or array-like
        The patients counted, which may be fractional.
    total : float or array-like
        The patients in all.

    Returns
    -------
    Estimate
        The share.

    Examples
    --------
    >>> f"{proportion(0, 55):.3f}"
    '0.000 (0.000 to 0.065)'
    """
    count, total = np.broadcast_arrays(np.atleast_1d(count), np.atleast_1d(total))
    if not ((count >= 0) & (count <= total * (1 + 1e-9))).all():
        raise BclitError("A count must lie between zero and its total.")
    if not total.any():
        return Estimate(np.nan, 0.0, 1.0)
    share, extra = np.minimum(count[total > 0] / total[total > 0], 1), Z**2 / total[total > 0]
    centre = (share + extra / 2) / (1 + extra)
    reach = np.sqrt(share * (1 - share) * extra + extra**2 / 4) / (1 + extra)
    below, above = np.linalg.norm([share - centre + reach, centre + reach - share], axis=1)
    mean = float(share.mean())
    return Estimate(mean, mean - below / len(share), mean + above / len(share)).clipped(0, 1)


def resampled_interval(
    scores: ArrayLike,
    test_ratio: float,
    comparisons: int = 1,
    *,
    counts: bool = False,
    within: tuple[float, float] = ANYTHING,
) -> Estimate:
    """Give the mean of a measure over overlapping splits, with Nadeau and Bengio's interval.

    Splits share patients, so the variance of the mean does not fall as ``1 / splits``; it is
    ``s² (1 / splits + test_ratio)``.

    Parameters
    ----------
    scores : array-like
        The measure on each split. Splits on which it is undefined are left out.
    test_ratio : float
        The test size over the training size, as from :func:`held_out_ratio`.
    comparisons : int, default=1
        The number of intervals that must hold at once (Bonferroni).
    counts : bool, default=False
        Whether the values are counts, which easily tie by chance. Under ten that all agree then
        give no interval, in place of one of no width.
    within : tuple of float, optional
        The least and the most that is possible; the interval stays there.

    Returns
    -------
    Estimate
        The mean, with its 95% interval.

    References
    ----------
    Nadeau C and Bengio Y (2003). Inference for the generalization error. Machine Learning.
    """
    values = np.asarray(scores, dtype=float)
    values = values[np.isfinite(values)]
    if len(values) < 2 or (counts and len(values) < 10 and not np.ptp(values)):
        return Estimate(float(values[0]) if len(values) else np.nan, *within)
    error = values.std(ddof=1) * np.sqrt(1 / len(values) + test_ratio)
    half_width = float(stats.t.ppf(1 - 0.025 / comparisons, len(values) - 1) * error)
    mean = float(values.mean())
    return Estimate(mean, mean - half_width, mean + half_width).clipped(*within)


def refitted_interval(
    values: ArrayLike,
    splits: list[Split] | None,
    comparisons: int = 1,
    *,
    counts: bool = False,
    within: tuple[float, float] = ANYTHING,
) -> Estimate:
    """The mean of what a method chose in several fits, such as a penalty or a number of genes.

    With ``splits`` each fit had one training set, and the variance is the delete-d jackknife's:
    training sets overlap, so they differ far less than cohorts would. With None the fits had
    all patients and differ only in seed. A paper reports one run, so that interval is for one
    more seed, and not for their mean.

    Parameters
    ----------
    values : array-like
        What was chosen in each fit.
    splits : list of Split or None
        The splits whose training parts gave the fits, or None if each fit had all the patients.
    comparisons : int, default=1
        The number of intervals that must hold at once (Bonferroni).
    counts : bool, default=False
        Whether the values are counts, which easily tie by chance. Under ten that all agree then
        give no interval, in place of one of no width.
    within : tuple of float, optional
        The least and the most that is possible; the interval stays there.

    Returns
    -------
    Estimate
        The mean, with its 95% interval.
    """
    ratio = 1 / held_out_ratio(splits) if splits else 1.0
    return resampled_interval(values, ratio, comparisons, counts=counts, within=within)


def least(estimates: Iterable[Estimate]) -> Estimate:
    """The smallest of several estimates, whose intervals must allow for there being several.

    Parameters
    ----------
    estimates : iterable of Estimate
        The quantities.

    Returns
    -------
    Estimate
        The smallest value, with the smallest of each end.
    """
    rows = [(each.value, each.low, each.high) for each in estimates]
    return Estimate(*np.min(rows, axis=0).tolist()) if rows else Estimate.exact(np.nan)


def bootstrap(
    statistic: Callable[[np.ndarray], float], patients: int, resamples: int = 500, seed: int = 0
) -> Estimate:
    """A statistic of row positions, with its percentile interval over resampled patients.

    Parameters
    ----------
    statistic : callable
        A function from an array of row positions to a number.
    patients : int
        The number of patients.
    resamples : int, default=500
        The number of bootstrap samples.
    seed : int, default=0
        Seeds the samples.

    Returns
    -------
    Estimate
        The statistic of all the patients, with its 95% interval.
    """
    draws = np.random.default_rng(seed).integers(patients, size=(resamples, patients))
    low, high = np.nanquantile([statistic(rows) for rows in draws], [0.025, 0.975])
    return Estimate(float(statistic(np.arange(patients))), float(low), float(high))
