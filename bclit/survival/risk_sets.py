"""Cox's partial likelihood and its relatives, in one pass over patients sorted by time."""

from functools import cached_property

import numpy as np

from bclit.core.compiling import kernel
from bclit.errors import BclitError

TINY = 1e-150  # keeps an empty risk set from dividing by zero, even when squared


class RiskSets:
    """Outcomes sorted from the latest time to the earliest, the censored first among ties.

    Each risk set is then a leading run of rows. Methods take risks with patients on the last
    axis, so one call serves a whole path of penalties or a batch of ensemble members.
    """

    def __init__(self, event: np.ndarray, time: np.ndarray) -> None:
        self.event, self.time = event, time
        self.first_tied = np.searchsorted(-time, -time, side="left")
        self.last_tied = np.searchsorted(-time, -time, side="right") - 1

    @classmethod
    def sort(cls, event: np.ndarray, time: np.ndarray) -> tuple[np.ndarray, "RiskSets"]:
        """The order that sorts these outcomes, and their risk sets."""
        order = np.lexsort((event, -time))
        return order, cls(event[order], time[order])

    def __getitem__(self, rows: np.ndarray) -> "RiskSets":
        return RiskSets(self.event[rows], self.time[rows])

    @property
    def y(self) -> np.ndarray:
        """The outcomes as a structured array."""
        return np.rec.fromarrays([self.event, self.time], [("event", bool), ("time", float)])

    @cached_property
    def log_time(self) -> np.ndarray:
        """Log time, with a time of zero read as half the shortest positive one."""
        return np.log(np.maximum(self.time, self.time[self.time > 0].min(initial=1e300) / 2))

    def breslow(self, risk: np.ndarray, weight: np.ndarray | int = 1) -> tuple[np.ndarray, ...]:
        """Each patient's relative hazard, its sum over her risk set, and her expected events."""
        hazard = weight * np.exp(risk - risk.max(axis=-1, keepdims=True))
        at_risk = hazard.cumsum(axis=-1)[..., self.last_tied] + TINY
        cumulative = (weight * self.event / at_risk)[..., ::-1].cumsum(axis=-1)[..., ::-1]
        return hazard, at_risk, hazard * cumulative[..., self.first_tied]

    def log_likelihood(self, risk: np.ndarray, weight: np.ndarray | int = 1) -> np.ndarray:
        """The log partial likelihood, with Breslow's handling of ties."""
        risk = risk - risk.max(axis=-1, keepdims=True)
        at_risk = (weight * np.exp(risk)).cumsum(axis=-1)[..., self.last_tied[self.event]]
        terms = risk[..., self.event] - np.log(at_risk + TINY)
        return ((weight * self.event)[..., self.event] * terms).sum(axis=-1)

    def derivatives(
        self, X: np.ndarray, risk: np.ndarray, weight: np.ndarray | int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        """The gradient and information of the log partial likelihood, by the columns of ``X``."""
        (hazard, at_risk, expected), deaths = self.breslow(risk, weight), weight * self.event
        means = (X.mT * hazard[..., None, :]).cumsum(axis=-1)[..., self.last_tied[self.event]]
        means *= (np.sqrt(deaths, dtype=float) / at_risk)[..., None, self.event]
        gradient = (X.mT @ (deaths - expected)[..., None])[..., 0]
        return gradient, (X.mT * expected[..., None, :]) @ X - means @ means.mT

    def scores(self, X: np.ndarray, risk: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The score and information of each column of ``X`` at ``risk``, with Efron's ties."""
        hazard = np.exp(risk - risk.max()) + TINY
        if not len(X) == len(hazard) == len(self.event) == len(self.last_tied):
            raise BclitError(f"X has {len(X)} patients but y has {len(self.event)}.")
        both = _efron_scores(np.ascontiguousarray(X), hazard, self.event, self.last_tied)
        return both[0], both[1]

    def z_scores(self, X: np.ndarray) -> np.ndarray:
        """Cox's score test of each column alone: positive where high values fail early."""
        score, information = self.scores(X - X[0], np.zeros(len(X)))
        return score / np.sqrt(np.maximum(information, TINY))


@kernel
def _efron_scores(
    X: np.ndarray, hazard: np.ndarray, event: np.ndarray, last_tied: np.ndarray
) -> np.ndarray:
    n, p = X.shape
    both = np.zeros((2, p))  # numba turns a Ctrl-C into SystemError if it must return two arrays.
    score, information, first, second = both[0], both[1], np.zeros(p), np.zeros(p)
    total, row = 0.0, 0
    while row < n:
        # Efron lets d tied events enter the risk set together, in d equal instalments.
        end = min(max(last_tied[row], row) + 1, n) if event[row] else row + 1
        tied_first, tied_second = first, second
        if end - row > 1:
            tied_first, tied_second = np.zeros(p), np.zeros(p)
        instalment = 0.0
        for i in range(row, end):
            share = hazard[i] / (end - row)
            instalment += share
            for j in range(p):
                tied_first[j] += share * X[i, j]
                tied_second[j] += share * X[i, j] ** 2
        for i in range(row, end):
            total += instalment
            if end - row > 1:
                for j in range(p):
                    first[j] += tied_first[j]
                    second[j] += tied_second[j]
            if event[i]:
                inverse = 1 / total
                for j in range(p):
                    score[j] += X[i, j] - first[j] * inverse
                    information[j] += second[j] * inverse - (first[j] * inverse) ** 2
        row = end
    return both


def ridge_cox(
    X: np.ndarray, sets: RiskSets, alpha: np.ndarray | float, weight: np.ndarray | int = 1
) -> np.ndarray:
    """Maximise the log partial likelihood less ``alpha / 2`` times the squared coefficients.

    ``X`` is patients by features, or a stack of such tables, which Newton's method solves together.
    """
    columns = np.ascontiguousarray(X.mT)
    coef, risk = np.zeros(columns.shape[:-1]), np.zeros(X.shape[:-1])
    diagonal = np.arange(X.shape[-1])
    # A trace of damping makes collinear columns solvable and leaves the optimum where it is.
    damping = 1e-10 * np.einsum("...ij,...ij->...i", columns, columns) + TINY
    objective = sets.log_likelihood(risk, weight)
    for _ in range(50):
        gradient, hessian = sets.derivatives(columns.mT, risk, weight)
        gradient -= alpha * coef
        hessian[..., diagonal, diagonal] += alpha + damping
        step = np.linalg.solve(hessian, gradient[..., None])[..., 0]
        if (step * gradient).sum(axis=-1).max() < 1e-5:
            return coef + step
        for _ in range(30):
            risk = (X @ (coef + step)[..., None])[..., 0]
            trial = sets.log_likelihood(risk, weight) - (alpha * (coef + step) ** 2).sum(-1) / 2
            # A risk beyond 300 would underflow the sums above, and fake a better likelihood.
            worse = (trial < objective - 1e-9) | (np.ptp(risk, axis=-1) > 300)
            if not worse.any():
                break
            step[worse] /= 2
        coef, objective = coef + step, trial
    return coef
