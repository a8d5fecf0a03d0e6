"""Whether predicted risks are the right size: the slope, and a smooth curve with its distances."""

import functools

import numpy as np
import pandas as pd
from scipy.special import chdtri

from bclit.evaluation.follow_up import FollowUp
from bclit.evaluation.intervals import Estimate
from bclit.survival.efron import EfronFit
from bclit.survival.influence import Z
from bclit.survival.splines import spline_terms

BEYOND_CURVE = 5  # the fewest patients beyond each end of a curve, which says little out there
SUMMARY_POINTS = 200  # the patients, evenly spread by risk, on whom intervals are worked out


def log_hazard(risk: np.ndarray) -> np.ndarray:
    """``log(-log(1 - risk))``, the scale on which Cox's model is linear.

    A risk of exactly 0 or 1 would be infinite there. It is taken as half a patient in the
    cohort, or as the most extreme of the other risks if that is nearer.
    """
    between, half = risk[(risk > 0) & (risk < 1)], 0.5 / risk.size
    return np.log(-np.log1p(-risk.clip(between.min(initial=half), between.max(initial=1 - half))))


def chance(log_hazards: np.ndarray) -> np.ndarray:
    """The inverse of :func:`log_hazard`."""
    return -np.expm1(-np.exp(np.minimum(log_hazards, 30)))


class Calibration:
    """Regressions of what happened to the log hazard that was predicted: a line and a spline.

    The spline has knots at the 10th, 50th and 90th centiles. Risks that take too few values
    for that get the line, and a single value gets the observed risk.
    """

    def __init__(self, follow_up: FollowUp, risk: np.ndarray) -> None:
        self.risk, self.link = risk, log_hazard(risk)
        self._knots = np.quantile(self.link, [0.1, 0.5, 0.9])
        values = len(np.unique(self.link.round(12)))
        self._terms = min(values - 1, 2 if np.diff(self._knots).min() > 1e-9 else 1)
        columns = np.asfortranarray(self._columns(self.link))  # Its means are then much quicker.
        self._centre = columns.mean(axis=0)
        centred = columns - self._centre
        self._line = follow_up.regression(centred[:, :1])
        smooth = follow_up.regression(centred) if self._terms == 2 else self._line
        self._coef, self._covariance = _with_level(smooth)

    def slope(self) -> Estimate:
        """Under 1 the risks are too extreme, and over 1 too timid. NaN if they are all alike."""
        if not self._terms:
            return Estimate.exact(np.nan)
        value, margin = self._line.coef[0], Z * np.sqrt(self._line.covariance[0, 0])
        return Estimate(float(value), float(value - margin), float(value + margin))

    def curve(self, points: int = 50) -> pd.DataFrame:
        """``predicted, value, low, high``: the observed risk, over the central 95% of the risks.

        In a small cohort the range is narrower, so that five patients lie beyond each end.
        """
        tail = np.clip((BEYOND_CURVE - 0.5) / max(len(self.link) - 1, 1), 0.025, 0.5)
        first, last = np.quantile(self.link, [tail, 1 - tail])
        link = np.unique(np.linspace(first, last, points))
        design = self._design(link)
        error = np.sqrt(((design @ self._covariance) * design).sum(axis=1))
        observed = chance((design @ self._coef)[:, None] + np.outer(error, [0, -Z, Z]))
        return pd.DataFrame(
            np.column_stack([chance(link), observed]),
            columns=["predicted", "value", "low", "high"],
        )

    def distances(self) -> dict[str, Estimate]:
        """``ici``, ``e50``, ``e90``: the mean, median and 90th centile of the curve's distance.

        An interval is the range over the curves that the data allow. Noise alone makes a
        distance positive, so the lower end searches the whole 95% confidence region, and is
        zero if that holds the diagonal. The upper end goes 1.96 standard errors out.
        """
        design = self._design(self.link)
        values = _summaries(np.abs(chance(design @ self._coef) - self.risk))
        count = min(SUMMARY_POINTS, len(design))
        some = np.argsort(self.risk)[((np.arange(count) + 0.5) * len(design) / count).astype(int)]
        variances, axes = np.linalg.eigh(self._covariance)
        root = axes * np.sqrt(np.maximum(variances, 0))
        radius = np.sqrt(chdtri(len(root), 0.05))
        diagonal = np.linalg.lstsq(design[some], self.link[some])[0]
        towards = np.linalg.lstsq(root, diagonal - self._coef)[0]
        towards *= radius / max(radius, float(np.linalg.norm(towards)))
        around = _directions(len(root))
        steps = np.vstack([0 * towards, towards, radius * around, Z * around])
        curves = chance((self._coef + steps @ root.T) @ design[some].T)
        found = _summaries(np.abs(curves - self.risk[some]))
        moves = found - found[:, :1]
        low = np.minimum(values, np.minimum(values + moves.min(axis=1), found.min(axis=1)))
        high = values + np.maximum(moves[:, -len(around) :].max(axis=1), 0)
        rows = np.column_stack([values, low.clip(0).round(12).clip(max=values), high.clip(max=1)])
        return {
            name: Estimate(*row)
            for name, row in zip(["ici", "e50", "e90"], rows.tolist(), strict=True)
        }

    def _columns(self, link: np.ndarray) -> np.ndarray:
        if self._terms == 2:
            return spline_terms(link, self._knots)
        return link[:, None][:, : self._terms]

    def _design(self, link: np.ndarray) -> np.ndarray:
        return np.column_stack([np.ones(len(link)), self._columns(link) - self._centre])


def _with_level(fit: EfronFit) -> tuple[np.ndarray, np.ndarray]:
    """The log baseline hazard at the horizon and the coefficients, with their joint covariance."""
    hazard = fit.jumps.sum()
    carried = np.vstack([-fit.jumps @ fit.means / hazard, np.eye(len(fit.coef))])
    covariance = carried @ fit.covariance @ carried.T
    covariance[0, 0] += fit.jumps @ fit.jumps / hazard**2
    return np.append(np.log(hazard), fit.coef), covariance


def _summaries(gaps: np.ndarray) -> np.ndarray:
    """The mean, median and 90th centile of each row. Sorting first makes the centiles quicker."""
    return np.array([gaps.mean(axis=-1), *np.quantile(np.sort(gaps), [0.5, 0.9], axis=-1)])


@functools.cache
def _directions(dimensions: int) -> np.ndarray:
    """Unit vectors towards the points on the surface of a cubic grid."""
    grid = np.indices([5] * dimensions).reshape(dimensions, -1).T - 2
    surface = grid[np.abs(grid).max(axis=1) == 2]
    return surface / np.linalg.norm(surface, axis=1, keepdims=True)
