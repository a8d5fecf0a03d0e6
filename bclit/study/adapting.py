"""Any scikit-learn or scikit-survival estimator as a model that gives risks and survival curves."""

import contextlib
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from bclit import evaluation as ev
from bclit.baselines import PredictBreast
from bclit.cohorts.own.outcomes import LONGEST
from bclit.core.checks import as_outcomes
from bclit.core.fitting import final_step, fit_weighted
from bclit.errors import BclitError
from bclit.evaluation.curves import kind_of, risk_of
from bclit.evaluation.encoding import ClinicalEncoder
from bclit.study.terms import Terms
from bclit.survival.cox import Cox

INNER_FOLDS = 3
CURVES_AT_ONCE = 1000  # scikit-survival makes each patient's curve at every training time


def cut_at(y: np.ndarray, horizon: float) -> np.ndarray:
    """The outcomes with follow-up stopped at ``horizon``."""
    cut = as_outcomes(y)
    cut["event"] &= cut["time"] <= horizon
    cut["time"] = np.minimum(cut["time"], horizon)
    return cut


def _parts(model: Any) -> list[Any]:
    """The model and all that it holds. A frozen one lists only its outermost estimator."""
    parts = [model, *model.get_params().values()]
    frozen = [part.estimator for part in parts if isinstance(part, FrozenEstimator)]
    return parts + [part for inner in frozen for part in _parts(inner)]


@dataclass(repr=False, eq=False)
class RiskModel(BaseEstimator):
    """Fit a copy of ``estimator`` to survival outcomes, whatever kind of estimator it is.

    A survival model gets the follow-up, stopped at ``horizon`` if ``cut``. A classifier or a
    regressor gets the status at ``horizon``, weighted for censoring. A model that gives neither
    curves nor probabilities gets them from a Cox fit to its cross-validated scores. That sets
    their size, and never their order: a model that ranks backwards is not turned round. The
    exception is a scikit-survival model that says that it predicts times.

    A table keeps its names and units. Its gaps are filled by the training mean unless the
    estimator holds an imputer, and its categories become indicators unless it holds an encoder.
    An indicator has a name like ``histology_lobular``. What the estimator prints reaches no page.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from bclit import cohorts
    >>> patients = cohorts.load("gbsg2")
    >>> model = RiskModel(LogisticRegression()).fit(patients.clinical[["nodes"]], patients.y)
    >>> model.risk(pd.DataFrame({"nodes": [1, 20]})).round(1)
    array([0.4, 0.9])
    """

    estimator: Any
    horizon: float = 5.0
    cut: bool = False

    def fit(self, X: Any, y: np.ndarray) -> Self:
        y = cut_at(y, self.horizon) if self.cut else as_outcomes(y)
        if not (y["event"] & (y["time"] <= self.horizon)).any():
            raise BclitError(f"No training patient had an event by {self.horizon:g} years.")
        parts = _parts(self.estimator)
        _check_in_years(parts, y)
        ours = any(isinstance(part, ClinicalEncoder | Terms | PredictBreast) for part in parts)
        kinds = " ".join(type(part).__name__ for part in parts)
        self._fills = not (ours or "Imputer" in kinds)
        self._encodes = not (ours or "Encoder" in kinds)
        try:
            return self._fit(X, y)
        except BclitError:
            if ours or not (self._encodes and self._levels):
                raise
        self._encodes = False  # A step of the reader's own may ask for a category by its name.
        return self._fit(X, y)

    def predict(self, X: Any) -> np.ndarray:
        """A score for each patient: higher means an earlier event."""
        check_is_fitted(self)
        with self._explained("predict"):
            return self._score(self.estimator_, self._prepared(X), self._scores)

    def risk(self, X: Any) -> np.ndarray:
        """Each patient's chance of an event by the horizon."""
        # Rounding keeps like patients tied, whom a matrix product may part in the last digit.
        return (1 - self.predict_survival_function(X, times=[self.horizon])[:, 0]).round(12)

    def predict_survival_function(self, X: Any, times: ArrayLike) -> np.ndarray:
        """The chance of being free of the event, as an array of patients by ``times``."""
        check_is_fitted(self)
        times = np.atleast_1d(np.asarray(times, dtype=float))
        with self._explained("predict"):
            X = self._prepared(X)
            if self.link_ is not None:
                score = self._score(self.estimator_, X, self._scores)[:, None]
                score = score * np.copysign(1, self.link_.coef_)
                return self.link_.predict_survival_function(score, times=times)
            if not self._takes_status:
                starts = range(0, len(X), CURVES_AT_ONCE)
                parts = [X[start : start + CURVES_AT_ONCE] for start in starts]
                curves: list[Any] = [ev.survival_curves(self.estimator_, p, times) for p in parts]
                return np.vstack(curves).clip(0, 1)
            # Before and after the horizon, the hazard takes the shape of the cohort's.
            hazard = -np.log(ev.survival_at(self._y, np.append(times, self.horizon)).clip(1e-12))
            return (1 - self._score(self.estimator_, X))[:, None] ** (hazard[:-1] / hazard[-1])

    def _fit(self, X: Any, y: np.ndarray) -> Self:
        table = pd.DataFrame(X)
        self._levels = {
            name: values.value_counts()[lambda count: count > 0].index
            for name, values in table.select_dtypes(exclude=["number", "bool"]).items()
        }
        if self._fills:
            self._usual = self._encoded(table).mean(numeric_only=True).fillna(0)
        self._y, self._takes_status = y, kind_of(self.estimator) in ("class", "number")
        with self._explained("be fitted"):
            X = self._prepared(X)
            self.estimator_ = self._fitted(X, y)
            self.link_: Cox | None = None
            self._scores: np.ndarray | None = None
            if not self._gives_chances(X[:2]):
                self._scores, score = self._score(self.estimator_, X), np.empty(len(y))
                for split in ev.kfold(y["event"], INNER_FOLDS):
                    train, test = (X.take(rows, axis=0) for rows in (split.train, split.test))
                    model = self._fitted(train, y[split.train])
                    score[split.test] = self._score(model, test, self._score(model, train))
                self.link_ = Cox().fit(score[:, None], cut_at(y, self.horizon))
        return self

    def _fitted(self, X: Any, y: np.ndarray) -> Any:
        if not self._takes_status:
            return clone(self.estimator).fit(X, y)
        status, weight = ev.status_at(y, self.horizon)
        rows = np.flatnonzero(weight)
        known = X.take(rows, axis=0), status[rows].astype(int), weight[rows] / weight[rows].mean()
        return fit_weighted(clone(self.estimator), *known)

    def _gives_chances(self, X: Any) -> bool:
        if self._takes_status:
            return hasattr(self.estimator_, "predict_proba")
        return ev.survival_curves(self.estimator_, X, [self.horizon]) is not None

    def _score(self, model: Any, X: Any, usual: np.ndarray | None = None) -> np.ndarray:
        """The model's scores, standardised by the ``usual`` ones, as each fit has its own scale."""
        if self._takes_status and hasattr(model, "predict_proba"):
            score = model.predict_proba(X)[:, 1]
        elif self._takes_status and hasattr(model, "decision_function"):
            score = model.decision_function(X)
        else:
            score = risk_of(model, X) * (-1 if kind_of(model) == "time" else 1)
        return score if usual is None else (score - usual.mean()) / (usual.std() or 1.0)

    def _encoded(self, table: pd.DataFrame) -> pd.DataFrame:
        if not (self._encodes and self._levels):
            return table
        indicators = {
            f"{name}_{level}": (table[name] == level).astype(float).mask(table[name].isna())
            for name, levels in self._levels.items()
            for level in levels[1:]
        }
        return table.drop(columns=list(self._levels)).assign(**indicators)

    def _prepared(self, X: Any) -> Any:
        table = self._encoded(pd.DataFrame(X))
        if self._fills and table.isna().any(axis=None):
            table = table.fillna(self._usual)
        return table if isinstance(X, pd.DataFrame) else table.to_numpy()

    @contextlib.contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        try:
            # What a model prints may be patients' rows, and a build keeps standard error off pages.
            with contextlib.redirect_stdout(sys.stderr):
                yield
        except BclitError:
            raise
        except Exception as error:  # A reader's own code can fail in any way.
            reason = f"{type(error).__name__}: {str(error).strip()}"
            raise BclitError(f"The model could not {action}. {reason}") from error


def _check_in_years(parts: list[Any], y: np.ndarray) -> None:
    """Refuse a model that was fitted beforehand to times that cannot be in the cohort's years."""
    for part in parts:
        if isinstance(part, FrozenEstimator):
            last = np.max(getattr(final_step(part.estimator), "unique_times_", 0))
            if last > max(LONGEST, y["time"].max()):
                raise BclitError(
                    f"This model's times run to {last:.0f}, but bclit counts in years. Fit it "
                    "again to times in years, or give its risks as a column."
                )
