"""The one adapter from any scikit-learn or scikit-survival estimator to predicted risks."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from bclit.core.checks import as_causes, check_choice
from bclit.core.fitting import fit_weighted, parts_of, sample_note
from bclit.errors import BclitError, UnsuitableCohortError
from bclit.evaluation.curves import is_frozen, kind_of, predictor_of, risk_of, survival_curves
from bclit.evaluation.encoding import ClinicalEncoder
from bclit.evaluation.imputation import Imputer
from bclit.evaluation.splits import kfold
from bclit.survival.base import step_functions
from bclit.survival.causes import STEPS, cut_at, incidence_at, joined_incidence, one_event
from bclit.survival.censoring import status_at
from bclit.survival.concordance import concordance
from bclit.survival.cox import Cox
from bclit.survival.kaplan_meier import KaplanMeier

INNER_FOLDS = 3
FEWEST_COMPETING = 20  # With fewer such events, their hazard is taken as the same for everyone.
CURVES_AT_ONCE = 1000  # scikit-survival makes each patient's curve at every training time
PER_YEAR = {"days": 365.25, "months": 12.0, "years": 1.0}


@dataclass(repr=False, eq=False)
class RiskModel(BaseEstimator):
    """Predict the risk of an event by a given time with any kind of estimator.

    A survival model is fitted to the follow-up. If ``y`` has competing events, a copy of it is
    fitted to their hazard too, and the risks are cumulative incidences. A classifier or a regressor
    is fitted to the status at the horizon, weighted for censoring.

    A model that gives neither curves nor probabilities gets them from a Cox regression on its
    cross-validated scores. That sets the size of the risks and never their order, so a model that
    ranks backwards is not turned round, unless it says that it predicts times.

    Parameters
    ----------
    estimator : estimator
        A model, pipeline or search, of which a copy is fitted. One that is wrapped in
        scikit-learn's ``FrozenEstimator`` keeps the risks that it gives.
    horizon : float, default=5.0
        The time by which :meth:`risk` predicts the event, in the unit of ``y``.
    cut : bool, default=False
        Whether a survival model learns only from events up to the horizon.
    time_unit : {"days", "months", "years"}, optional
        The unit in which a frozen survival model counts time, where ``y`` is in years. It must
        be stated for such a model.
    prepare : bool, default=True
        Whether gaps are filled from the other predictors, unless the estimator holds an imputer,
        and categories become indicators with names like ``histology_lobular``, unless it holds
        an encoder. A table keeps its names and units.

    Attributes
    ----------
    estimator_ : estimator
        The fitted copy.
    competing_ : RiskModel or None
        The model of the competing events' hazard, if one was needed.
    note_ : str
        How many patients and events the estimator saw, if it takes no weights and so saw a sample.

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
    time_unit: str | None = None
    prepare: bool = True

    def fit(self, X: Any, y: np.ndarray) -> Self:
        """Fit a copy of the estimator.

        Parameters
        ----------
        X : DataFrame or array-like
            The predictors, with a row for each patient.
        y : structured array
            The event and the time; or the cause (0 if censored, 1 for the event of interest,
            more for competing events) and the time.

        Returns
        -------
        RiskModel
            The fitted model.
        """
        y = cut_at(as_causes(y), self.horizon) if self.cut else as_causes(y)
        if not ((y["cause"] == 1) & (y["time"] <= self.horizon)).any():
            raise UnsuitableCohortError(f"No training patient had an event by {self.horizon:g}.")
        parts = _parts(self.estimator)
        raw = not self.prepare or any(map(_reads_tables, parts))
        kinds = " ".join(type(part).__name__ for part in parts)
        self._imputer = None if raw or "Imputer" in kinds else Imputer()
        text = pd.DataFrame(X).select_dtypes(exclude=["number", "bool"]) if not raw else {}
        self._levels = {
            name: values.value_counts()[lambda count: count > 0].index
            for name, values in ({} if "Encoder" in kinds else text).items()
        }
        try:
            return self._fit(X, y)
        except BclitError:
            if self._levels:  # A step of the reader's own may ask for a category by its name.
                self._levels = {}
                with contextlib.suppress(BclitError):
                    return self._fit(X, y)
            raise

    def predict(self, X: Any) -> np.ndarray:
        """Give each patient a score, for which higher means an earlier event.

        Parameters
        ----------
        X : DataFrame or array-like
            The predictors.

        Returns
        -------
        ndarray
            The estimator's own score or, where events compete, the risk by the horizon.
        """
        check_is_fitted(self)
        if self.competing_ is not None or self._gives_incidence:
            return self.risk(X)
        with _explained("predict"):
            return self._score(self.estimator_, self._prepared(X), self._scores)

    def risk(self, X: Any) -> np.ndarray:
        """Predict each patient's chance of the event by the horizon.

        Parameters
        ----------
        X : DataFrame or array-like
            The predictors.

        Returns
        -------
        ndarray
            One risk for each patient.
        """
        return self.predict_risk(X, [self.horizon])[:, 0]

    def predict_risk(self, X: Any, times: ArrayLike) -> np.ndarray:
        """Predict each patient's chance of the event by each of several times.

        Parameters
        ----------
        X : DataFrame or array-like
            The predictors.
        times : array-like
            The times. If follow-up was cut, none may lie beyond the horizon.

        Returns
        -------
        ndarray
            The risks, as patients by times.
        """
        check_is_fitted(self)
        times = np.atleast_1d(np.asarray(times, dtype=float))
        if self.cut and times.max() > self.horizon and not is_frozen(self.estimator):
            raise BclitError(
                f"This model learnt from follow-up cut at {self.horizon:g}, so it cannot predict "
                f"to {times.max():g}. Fit it with a longer horizon."
            )
        with _explained("predict"):
            X = self._prepared(X)
            if (other := self.competing_) is None:
                risks = 1 - self._survival(X, times)
            else:
                grid = self.horizon * np.arange(1, STEPS * times.max() / self.horizon) / STEPS
                curves = lambda at: [self._survival(X, at), other._survival(X, at)]  # noqa: E731
                risks = joined_incidence(curves, times, grid)[:, 0]
        # Rounding keeps like patients tied, whom a matrix product may part in the last digit.
        return risks.clip(0, 1).round(12)

    def predict_survival_function(self, X: Any, times: ArrayLike | None = None) -> np.ndarray:
        """Predict one minus the risk: the chance of not having had the event.

        Parameters
        ----------
        X : DataFrame or array-like
            The predictors.
        times : array-like, optional
            The times wanted.

        Returns
        -------
        ndarray
            Patients by ``times`` or, without them, scikit-survival's step function for each.
        """
        if times is None:
            return step_functions(self.unique_times_, 1 - self.predict_risk(X, self.unique_times_))
        return 1 - self.predict_risk(X, times)

    def score(self, X: Any, y: np.ndarray) -> float:
        """Measure how well the risks rank patients.

        Parameters
        ----------
        X : DataFrame or array-like
            The predictors.
        y : structured array
            The outcomes, as for :meth:`fit`.

        Returns
        -------
        float
            Harrell's C-index, with follow-up cut at the horizon.
        """
        return concordance(y, self.risk(X), self.horizon).value

    def _fit(self, X: Any, y: np.ndarray) -> Self:
        last, competing = predictor_of(self.estimator), (y["cause"] == 2).sum()
        self._takes_status = kind_of(self.estimator) in ("class", "number")
        self._gives_incidence = hasattr(last, "predict_cumulative_incidence") and bool(
            competing or not hasattr(last, "predict_survival_function")
        )
        self._y = y if self._takes_status else y[:0]
        self.unique_times_ = np.union1d(y["time"], self.horizon)
        self.link_: Cox | None = None
        self.competing_: RiskModel | None = None
        self._scores: np.ndarray | None = None
        with _explained("be fitted"):
            X = self._prepared(X, learn=True)
            self.estimator_ = self._fitted(X, y)
            self.note_ = sample_note(self.estimator_)
            if self._takes_status and hasattr(self.estimator_, "predict_proba"):
                return self
            gives_curves = self._gives_incidence or (
                survival_curves(self.estimator_, X[:2], [self.horizon]) is not None
            )
            if not gives_curves:
                self._link(X, y)
        if gives_curves and is_frozen(self.estimator):
            _check_unit(self.time_unit)
        elif competing and not self._gives_incidence:
            self._fit_competing(X, one_event(y, y["cause"] == 2))
        return self

    def _fit_competing(self, X: Any, y: np.ndarray) -> None:
        if not (events := (y["event"] & (y["time"] <= self.horizon)).sum()):
            return
        # A model of the status or a frozen score can say nothing of another cause's hazard.
        able = events >= FEWEST_COMPETING and not (self._takes_status or is_frozen(self.estimator))
        model = RiskModel(self.estimator if able else KaplanMeier(), self.horizon, prepare=False)
        self.competing_ = model.fit(X, y)

    def _fitted(self, X: Any, y: np.ndarray) -> Any:
        if not self._takes_status:
            known = y if self._gives_incidence else one_event(y, y["cause"] == 1)
            return clone(self.estimator).fit(X, known)
        status, weight = status_at(y, self.horizon)
        rows = np.flatnonzero(weight)
        weight = weight[rows] / weight[rows].mean()
        return fit_weighted(clone(self.estimator), X.take(rows, axis=0), status[rows] * 1, weight)

    def _link(self, X: Any, y: np.ndarray) -> None:
        """A model's scores for its own training patients would look far too good."""
        self._scores, score = self._score(self.estimator_, X), np.zeros(len(y))
        for split in kfold(y["cause"], INNER_FOLDS):
            train, test = (X.take(rows, axis=0) for rows in split)
            with contextlib.suppress(BclitError):  # Such as too few events in two thirds.
                model = self._fitted(train, y[split.train])
                score[split.test] = self._score(model, test, self._score(model, train))
        self.link_ = Cox().fit(score[:, None], cut_at(one_event(y, y["cause"] == 1), self.horizon))

    def _survival(self, X: Any, times: np.ndarray) -> np.ndarray:
        """One minus the risks that the estimator gives by itself, for prepared predictors."""
        if self.link_ is not None:
            score = self._score(self.estimator_, X, self._scores)[:, None]
            score = score * np.copysign(1, self.link_.coef_)
            return self.link_.predict_survival_function(score, times=times)
        if self._takes_status:
            # Before and after the horizon, the hazard takes the shape of the cohort's.
            hazard = -np.log1p(-incidence_at(self._y, [*times, self.horizon])[0].clip(0, 1 - 1e-12))
            return (1 - self._score(self.estimator_, X))[:, None] ** (hazard[:-1] / hazard[-1])
        times = times * PER_YEAR[self.time_unit or "years"]
        parts = [X[start : start + CURVES_AT_ONCE] for start in range(0, len(X), CURVES_AT_ONCE)]
        curves: list[Any] = [
            survival_curves(self.estimator_, part, times, self._gives_incidence) for part in parts
        ]
        return np.vstack(curves)

    def _score(self, model: Any, X: Any, usual: np.ndarray | None = None) -> np.ndarray:
        """The model's scores, standardised by the ``usual`` ones, as each fit has its own scale."""
        if self._takes_status and hasattr(model, "predict_proba"):
            score = model.predict_proba(X)[:, 1]
        elif self._takes_status and hasattr(model, "decision_function"):
            score = model.decision_function(X)
        else:
            score = risk_of(model, X) * (-1 if kind_of(model) == "time" else 1)
        return score if usual is None else (score - usual.mean()) / (usual.std() or 1.0)

    def _prepared(self, X: Any, learn: bool = False) -> Any:
        table = pd.DataFrame(X)
        parts = [table.drop(columns=list(self._levels))] if self._levels else []
        for name, levels in self._levels.items():
            hot = 1.0 * (levels.get_indexer(table[name])[:, None] == np.arange(1, len(levels)))
            hot[table[name].isna().to_numpy()] = np.nan
            parts.append(pd.DataFrame(hot, table.index, [f"{name}_{each}" for each in levels[1:]]))
        table = pd.concat(parts, axis=1, copy=False) if parts else table
        if self._imputer is not None:
            table = (self._imputer.fit(table) if learn else self._imputer).transform(table)
        return table if isinstance(X, pd.DataFrame) else table.to_numpy()


def _parts(model: Any) -> list[Any]:
    """The model and all that it holds, even inside a frozen estimator."""
    parts = parts_of(model)
    frozen = [part.estimator for part in parts if isinstance(part, FrozenEstimator)]
    return parts + [part for inner in frozen for part in _parts(inner)]


def _reads_tables(part: Any) -> bool:
    """Whether this is our encoder, or a published model, which has its own rules for gaps."""
    published = hasattr(part, "predict_cumulative_incidence") and not get_tags(part).requires_fit
    return isinstance(part, ClinicalEncoder) or published or hasattr(part, "predict_risk")


def _check_unit(unit: str | None) -> None:
    if unit is None:
        raise BclitError(
            "This model was fitted beforehand, so the unit of its times must be stated: days, "
            "months or years. Give it as time_unit."
        )
    check_choice("time_unit", unit, PER_YEAR)


@contextlib.contextmanager
def _explained(action: str) -> Iterator[None]:
    try:
        yield
    except BclitError:
        raise
    except Exception as error:  # A reader's own code can fail in any way.
        reason = f"{type(error).__name__}: {str(error).strip()}"
        raise BclitError(f"The model could not {action}. {reason}") from error
