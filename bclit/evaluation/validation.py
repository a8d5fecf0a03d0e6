"""Judge predicted risks against what happened, wherever the predictions were made.

The values are those of R's survival and riskRegression packages.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bclit.core.checks import as_causes, check_numbers, check_risks
from bclit.errors import BclitError
from bclit.evaluation import guard
from bclit.evaluation.calibration import Calibration, chance, log_hazard
from bclit.evaluation.follow_up import MEASURES, RANKINGS, FollowUp
from bclit.evaluation.intervals import Estimate, proportion
from bclit.survival.influence import Score, Z


def validate(
    y: np.ndarray, risk: ArrayLike, horizon: float, cause: int = 1, *, ranks_only: bool = False
) -> pd.DataFrame:
    """Measure the discrimination, error and calibration of predicted risks.

    Follow-up is cut at the horizon. A patient with a competing event counts as one who never has
    the event of interest, so the risks are then judged as cumulative incidences.

    Parameters
    ----------
    y : structured array
        The event and the time, as scikit-survival has them. With competing events, the first
        field is 0 for a censored patient and otherwise the cause: 1, 2, ...
    risk : array-like
        Each patient's predicted chance of the event by the horizon, from 0 to 1.
    horizon : float
        The time by which the event is predicted, in the unit of ``y``.
    cause : int, default=1
        The event of interest.
    ranks_only : bool, default=False
        Take ``risk`` as any score for which higher is worse, and judge only its discrimination.

    Returns
    -------
    DataFrame
        A row for each measure, with its ``value`` and its 95% interval, ``low`` to ``high``.

        - Discrimination: Harrell's and Uno's C-index (``harrell_c``, ``uno_c``) and the ``auc``.
        - Error: the Brier score (``brier``), and the share of the trivial model's Brier score
          that the risks remove (``scaled_brier``).
        - Calibration: the ratio of observed to predicted risk (``observed_to_expected``) and the
          calibration ``slope``, both ideally 1; and the mean, median and 90th percentile of the
          gap between predicted and observed risk (``ici``, ``e50``, ``e90``), all ideally 0.

        The intervals allow for the sampling of these patients, but not for fitting the model
        again. A measure that is undefined, such as the slope of a constant, is NaN. So is one that
        the follow-up cannot support, and ``attrs["withheld"]`` then gives the reason.

    References
    ----------
    McLernon and others (2023). Assessing performance and clinical usefulness in prediction models
    with survival outcomes. Annals of Internal Medicine.

    Van Geloven and others (2022), a guide to validation with competing risks. BMJ 377:e069249.

    Examples
    --------
    >>> from sksurv.util import Surv
    >>> y = Surv.from_arrays([True, True, False, True, False, False], [1, 2, 3, 4, 6, 7])
    >>> validate(y, [0.9, 0.4, 0.5, 0.6, 0.2, 0.5], horizon=5).value[["harrell_c", "auc"]].round(2)
    measure
    harrell_c    0.73
    auc          0.85
    Name: value, dtype: float64
    """
    y = as_causes(y, cause)
    order = y["time"].argsort()  # Every later sort and search is then several times as fast.
    follow_up, risk = FollowUp(y.take(order), horizon), _checked(risk, len(y), ranks_only)[order]
    rows = {
        name: Estimate.of(score).clipped(-np.inf if name == "scaled_brier" else 0, 1)
        for name, score in follow_up.scores(risk, RANKINGS if ranks_only else MEASURES).items()
    }
    if not ranks_only:
        observed, calibration = follow_up.observed(), Calibration(follow_up, risk)
        ratio = observed.value / risk.mean() if risk.any() else np.nan
        # Each error is that of the guidance for its case.
        error = observed.error / observed.value
        factor = np.exp(Z * (error if follow_up.competing.any() else follow_up.event.sum() ** -0.5))
        rows["observed_to_expected"] = Estimate(ratio, ratio / factor, ratio * factor)
        rows |= {"slope": calibration.slope()} | calibration.distances()
    return _guarded(_table(rows, "measure"), list(rows), follow_up, risk)


def compare_risks(
    y: np.ndarray,
    risk: ArrayLike,
    other: ArrayLike,
    horizon: float,
    cause: int = 1,
    *,
    ranks_only: bool = False,
) -> pd.DataFrame:
    """Compare two models' risks for the same patients, by paired differences.

    Parameters
    ----------
    y : structured array
        The outcomes, as for :func:`validate`.
    risk, other : array-like
        The two models' predicted chances of the event by the horizon.
    horizon : float
        The time by which the event is predicted, in the unit of ``y``.
    cause : int, default=1
        The event of interest.
    ranks_only : bool, default=False
        Take both as scores, and compare only their discrimination.

    Returns
    -------
    DataFrame
        ``value, low, high`` of the first five measures of :func:`validate` for ``risk``, less
        those for ``other``.
    """
    follow_up, names = FollowUp(y, horizon, cause), RANKINGS if ranks_only else MEASURES
    risks = [_checked(each, len(y), ranks_only) for each in (risk, other)]
    ours, theirs = (follow_up.scores(each, names) for each in risks)
    table = _table({name: ours[name] - theirs[name] for name in names}, "measure")
    return _guarded(table, list(names), follow_up, *risks)


def net_benefit(
    y: np.ndarray, risk: ArrayLike, horizon: float, thresholds: ArrayLike, cause: int = 1
) -> pd.DataFrame:
    """Give the decision curve: the net benefit of treating those above each threshold of risk.

    The unit is true positives a patient. Treating nobody scores 0; for treating everyone, give
    risks of 1. Events among the treated are counted by Kaplan-Meier or Aalen-Johansen.

    Parameters
    ----------
    y : structured array
        The outcomes, as for :func:`validate`.
    risk : array-like
        Each patient's predicted chance of the event by the horizon.
    horizon : float
        The time by which the event is predicted, in the unit of ``y``.
    thresholds : array-like
        The risks, from 0 to under 1, above which treatment would be worthwhile.
    cause : int, default=1
        The event of interest.

    Returns
    -------
    DataFrame
        ``value, low, high`` by threshold; NaN where nobody above it was followed to the horizon.

    Examples
    --------
    >>> from sksurv.util import Surv
    >>> y = Surv.from_arrays([True, True, False, False], [1, 2, 6, 7])
    >>> net_benefit(y, [0.9, 0.4, 0.3, 0.1], 5, [0.2, 0.5]).value.round(2).tolist()
    [0.44, 0.25]
    """
    follow_up, risk = FollowUp(y, horizon, cause), check_risks(risk, len(y))
    cuts = _cuts(thresholds)
    table = _table({cut: follow_up.net_benefit(risk, cut) for cut in cuts}, "threshold").loc[cuts]
    return _guarded(table, ["net_benefit"] * len(cuts), follow_up, risk)


def sensitivity_specificity(
    y: np.ndarray, risk: ArrayLike, horizon: float, thresholds: ArrayLike, cause: int = 1
) -> pd.DataFrame:
    """Give the sensitivity and specificity of calling positive those above each threshold of risk.

    Parameters
    ----------
    y : structured array
        The outcomes, as for :func:`validate`.
    risk : array-like
        Each patient's predicted chance of the event by the horizon.
    horizon : float
        The time by which the event is predicted, in the unit of ``y``.
    thresholds : array-like
        Risks from 0 to under 1.
    cause : int, default=1
        The event of interest.

    Returns
    -------
    DataFrame
        ``value, low, high`` by ``threshold`` and ``measure``, weighted for censoring. No interval
        is narrower than Wilson's.
    """
    follow_up, risk, rows = FollowUp(y, horizon, cause), check_risks(risk, len(y)), {}
    for cut in _cuts(thresholds):
        for name, among in ("sensitivity", follow_up.event), ("specificity", ~follow_up.event):
            share = follow_up.mean((risk > cut) == follow_up.event, among)
            known = (among & ~follow_up.lost).sum()
            floor = proportion(share.value * known, known)
            rows[cut, name] = Estimate.of(share).covering(floor).clipped(0, 1)
    table = _table(rows, ["threshold", "measure"])
    return _guarded(table, [name for _, name in rows], follow_up, risk)


def calibration_curve(
    y: np.ndarray, risk: ArrayLike, horizon: float, cause: int = 1
) -> pd.DataFrame:
    """Give the smooth curve of observed against predicted risk, on which the ICI rests.

    Parameters
    ----------
    y : structured array
        The outcomes, as for :func:`validate`.
    risk : array-like
        Each patient's predicted chance of the event by the horizon.
    horizon : float
        The time by which the event is predicted, in the unit of ``y``.
    cause : int, default=1
        The event of interest.

    Returns
    -------
    DataFrame
        The ``predicted`` risk, and the observed one as ``value, low, high``, over the central 95%
        of the risks. It comes from a Cox or Fine-Gray regression on a spline of the risk.
    """
    follow_up, risk = FollowUp(y, horizon, cause), check_risks(risk, len(y))
    curve = Calibration(follow_up, risk).curve()
    return _guarded(curve, ["ici"] * len(curve), follow_up, risk)


class Recalibration(NamedTuple):
    """An update of risks. Call it with risks to get the new ones.

    Parameters
    ----------
    shift, slope : float
        ``log(-log(1 - risk))`` is multiplied by ``slope``, and then ``shift`` is added.
    """

    shift: float
    slope: float

    def __call__(self, risk: ArrayLike) -> np.ndarray:
        hazard = -np.log1p(-check_risks(risk, np.size(risk)).clip(1e-300, 1 - 1e-16))
        return chance(self.shift + self.slope * np.log(hazard))


def recalibrate(
    y: np.ndarray, risk: ArrayLike, horizon: float, slope: bool = True, cause: int = 1
) -> Recalibration:
    """Find the update of predicted risks that suits these patients.

    Parameters
    ----------
    y : structured array
        The outcomes, as for :func:`validate`.
    risk : array-like
        Each patient's predicted chance of the event by the horizon.
    horizon : float
        The time by which the event is predicted, in the unit of ``y``.
    slope : bool, default=True
        Whether to change the spread of the risks, as well as their baseline.
    cause : int, default=1
        The event of interest.

    Returns
    -------
    Recalibration
        A function from a risk to the updated one.
    """
    link = log_hazard(check_risks(risk, len(y)))
    centred = link - link.mean()
    columns = centred[:, None][:, : int(slope and np.ptp(link) > 0)]
    fit = FollowUp(y, horizon, cause).regression(columns, centred)
    factor = 1 + float(fit.coef.sum())
    return Recalibration(float(np.log(fit.jumps.sum()) - factor * link.mean()), factor)


def _checked(risk: ArrayLike, patients: int, ranks_only: bool) -> np.ndarray:
    if ranks_only and np.size(risk) != patients:
        raise BclitError(f"Give one score for each of the {patients} patients.")
    return check_numbers(risk) if ranks_only else check_risks(risk, patients)


def _cuts(thresholds: ArrayLike) -> np.ndarray:
    cuts = np.ravel(thresholds)
    if cuts.dtype.kind not in "iuf" or not ((cuts >= 0) & (cuts < 1)).all():
        raise BclitError("Each threshold is a risk, at least 0 and under 1: write 20% as 0.2.")
    return cuts.astype(float)


def _table(rows: Mapping[Any, Score | Estimate], names: str | list[str]) -> pd.DataFrame:
    cells = [(row.value, row.low, row.high) for row in rows.values()]
    table = pd.DataFrame(cells, pd.Index(list(rows)), ["value", "low", "high"], dtype=float)
    # Without rounding, a constant's AUC of one half would get an interval from float error.
    return table.round(12).rename_axis(names)


def _guarded(
    table: pd.DataFrame, measures: list[str], follow_up: FollowUp, *risks: np.ndarray
) -> pd.DataFrame:
    """The table without the rows that the follow-up cannot support, and with the reasons."""
    table.attrs["withheld"] = []
    for names, reason in dict.fromkeys(guard.unsupported(follow_up, risk) for risk in risks):
        if (rows := np.isin(measures, names)).any():
            table.loc[rows, ["value", "low", "high"]] = np.nan
            table.attrs["withheld"].append(guard.withheld(names, reason))
    return table
