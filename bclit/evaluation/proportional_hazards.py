"""Whether a Cox model's hazard ratios stay the same through follow-up."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from bclit.survival.base import read_outcomes
from bclit.survival.efron import efron_fit, efron_sets, while_at_risk
from bclit.survival.kaplan_meier import survival_at

ALL_TOGETHER = "all together"


def proportional_hazards(y: np.ndarray, terms: np.ndarray, names: Sequence[str]) -> pd.DataFrame:
    """Grambsch and Therneau's score test of a trend in each effect, as R's ``cox.zph`` gives it.

    ``names`` has the predictor that each column of ``terms`` belongs to. The result has a
    ``chi_squared``, ``degrees`` and ``p`` for each predictor, and for all together. Time is on
    the Kaplan-Meier scale, and ties are Efron's.
    """
    order, sets = read_outcomes(y, len(y))
    X = ((terms - terms.mean(axis=0)) / np.maximum(terms.std(axis=0), 1e-12))[order]
    at_risk = efron_sets(sets)
    fit, rows = efron_fit(X, at_risk), at_risk.rows
    clock = survival_at(y, np.nextafter(sets.time[rows], -np.inf))
    clock, hazard = clock.mean() - clock, np.exp((X @ fit.coef).clip(-300, 300))

    def information(weight: np.ndarray) -> np.ndarray:
        expected = hazard * while_at_risk(weight * fit.jumps, at_risk)
        return (X.T * expected) @ X - (fit.means.T * weight) @ fit.means

    score, shared = clock @ (X[rows] - fit.means), information(clock)
    variance = information(clock**2) - shared @ np.linalg.pinv(information(clock**0)) @ shared
    tests = {}
    for name in [*dict.fromkeys(names), *[ALL_TOGETHER] * (len(set(names)) > 1)]:
        own = (np.array(names) == name) | (name == ALL_TOGETHER)
        statistic = score[own] @ np.linalg.pinv(variance[own][:, own]) @ score[own]
        tests[name] = statistic, own.sum(), stats.chi2.sf(statistic, own.sum())
    table = pd.DataFrame.from_dict(tests, orient="index", columns=["chi_squared", "degrees", "p"])
    return table.rename_axis("predictor")
