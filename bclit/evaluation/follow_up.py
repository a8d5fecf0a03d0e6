"""Patients' outcomes as seen from a horizon, and the one definition of each measure of risks."""

from functools import cached_property
from typing import Any

import numpy as np

from bclit.core.checks import as_causes, check_survival
from bclit.errors import BclitError, UnsuitableCohortError
from bclit.evaluation.metrics import weighted_auc
from bclit.survival.causes import one_event
from bclit.survival.censoring import status_at
from bclit.survival.concordance import ranked_concordance, ranks
from bclit.survival.efron import EfronFit, EfronSets, efron_fit, efron_sets
from bclit.survival.influence import Score
from bclit.survival.risk_sets import RiskSets

RANKINGS = ("harrell_c", "uno_c", "auc")
MEASURES = (*RANKINGS, "brier", "scaled_brier")


class FollowUp:
    """Checked outcomes with follow-up cut at ``horizon``; an event exactly then counts.

    Each patient had the ``event``, had a ``competing`` one, is ``free`` of both, or was ``lost``.
    The patients of one fold come with the censoring ``weight`` and the ``overall`` risk of their
    whole cohort, since their own would flatter the trivial model.
    Each score's influence allows for the weights having been estimated.
    """

    def __init__(
        self,
        y: Any,
        horizon: float,
        cause: int = 1,
        weight: np.ndarray | None = None,
        overall: float | None = None,
    ) -> None:
        self.causes, self.horizon, self._overall = as_causes(y, cause), horizon, overall
        if not isinstance(horizon, float | int | np.number) or not 0 < horizon < np.inf:
            raise BclitError(f"The horizon must be one time above zero, not {horizon!r}.")
        status = self.causes["cause"] * (self.causes["time"] <= horizon)
        if weight is None:
            check_survival(self.causes, len(status), competing=True)
            weight = status_at(self.causes, horizon)[1]
            if not (status == 1).any():
                raise UnsuitableCohortError(
                    f"No patient had an event by the horizon of {horizon:g}. "
                    "Choose a longer one, in the unit of the times."
                )
        self.weight: np.ndarray = weight
        self.event, self.competing, self.lost = status == 1, status == 2, weight == 0
        self.free = (status == 0) & ~self.lost
        self.causes["cause"], self.causes["time"][self.free] = status, horizon
        self.y = one_event(self.causes, self.event)

    def scores(self, risk: np.ndarray, names: tuple[str, ...] = MEASURES) -> dict[str, Score]:
        """The measures of ranking and error. The risks are ranked once, for the first three."""
        rank = ranks(np.asarray(risk, dtype=float))
        return {name: getattr(self, name)(rank if name in RANKINGS else risk) for name in names}

    def harrell_c(self, rank: np.ndarray) -> Score:
        """The share of pairs in which the first patient to have the event had the higher risk."""
        return ranked_concordance(self.causes, rank)

    def uno_c(self, rank: np.ndarray) -> Score:
        """That share, weighted for censoring."""
        return ranked_concordance(self.causes, rank, weight=self.weight**2)

    def auc(self, rank: np.ndarray) -> Score:
        """The chance that a patient with the event by the horizon outranks one without."""
        return self._corrected(weighted_auc(self.event, rank, self.weight))

    def brier(self, risk: np.ndarray | float) -> Score:
        """The mean squared distance of the risks from what happened."""
        errors, share = (self.event - risk) ** 2, self.weight / len(self.y)
        value = float(share @ errors)
        return self._corrected(Score(value, share * (errors - value)))

    def scaled_brier(self, risk: np.ndarray) -> Score:
        """The share of the Brier score of the cohort's overall risk that these risks remove."""
        overall = self.mean(self.event).value if self._overall is None else self._overall
        model, trivial = self.brier(risk), self.brier(overall)
        error = trivial.value or np.nan
        left = model.value / error
        return Score(1 - left, (left * trivial.influence - model.influence) / error)

    def mean(self, values: np.ndarray, among: np.ndarray | bool = True) -> Score:
        """The weighted mean of ``values``, for all patients or for a mask of them."""
        share = self.weight * among
        share = share / (share.sum() or np.nan)
        value = float(share @ values)
        return self._corrected(Score(value, share * (values - value)))

    def observed(self, among: np.ndarray | None = None) -> Score:
        """The cumulative incidence at the horizon, for all patients or for a mask of them.

        This is Aalen and Johansen's estimate, which is one minus Kaplan-Meier if nothing competes.
        It is NaN if the last of these patients was lost before the horizon.
        """
        among = np.ones(len(self.y), bool) if among is None else among
        step, ended = self._step, self.event | self.competing
        at_risk = np.maximum(self._by_step(among)[::-1].cumsum()[::-1], 1)
        own, either = (self._by_step(among & each) / at_risk for each in (self.event, ended))
        free = np.cumprod(np.append(1, 1 - either))
        incidence = (free[:-1] * own).cumsum()
        if free[-1] > 0 and among.any() and not self.free[among].any():
            return Score(np.nan, np.full(len(step), np.nan))
        # One more event adds its own step, and one more of either kind shrinks all later steps.
        adds = free[:-1] / at_risk
        takes = (incidence[-1] - incidence) / np.maximum(at_risk * (1 - either), 1)
        expected = (adds * own - takes * either).cumsum()
        moved = self.event * adds[step] - ended * takes[step] - expected[step]
        return Score(float(incidence[-1]), among * moved)

    def net_benefit(self, risk: np.ndarray, threshold: float) -> Score:
        """True positives a patient, less false ones at the odds of ``threshold``."""
        flagged = risk > threshold
        share, observed = float(flagged.mean()), self.observed(flagged)
        excess = observed.value - threshold
        influence = share * observed.influence + excess * (flagged - share) / len(risk)
        return Score(share * excess / (1 - threshold) + 0.0, influence / (1 - threshold))

    def regression(self, X: np.ndarray, offset: np.ndarray | None = None) -> EfronFit:
        """A Cox regression on centred columns or, where events compete, a Fine-Gray regression."""
        order, sets = self._risk_sets
        return efron_fit(X.take(order, axis=0), sets, 0 if offset is None else offset[order])

    @cached_property
    def _risk_sets(self) -> tuple[np.ndarray, EfronSets]:
        order, sets = RiskSets.sort(self.event, self.y["time"])
        return order, efron_sets(sets, self.weight[order], self.competing[order])

    @cached_property
    def _step(self) -> np.ndarray:
        return np.unique(np.where(self.free, np.inf, self.y["time"]), return_inverse=True)[1]

    def _by_step(self, amounts: np.ndarray) -> np.ndarray:
        return np.bincount(self._step, amounts)

    def _corrected(self, score: Score) -> Score:
        """Add to each patient's direct influence what she does to the weights of the others."""
        direct, losses = score.influence, self._by_step(self.lost)
        # Events leave before the censorings that they are tied with.
        stayed = np.maximum(len(direct) - np.bincount(self._step).cumsum(), 1)
        later = (direct.sum() - self._by_step(direct).cumsum()) / stayed
        exposed = np.append(0, (later * losses / (stayed + losses)).cumsum())
        return Score(
            score.value, direct + self.lost * later[self._step] - exposed[self._step + self.lost]
        )
