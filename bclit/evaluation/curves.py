"""What a model predicts, and its own survival curves, through any pipelines and wrappers."""

from inspect import signature
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier, is_regressor
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sksurv import metrics
from sksurv.base import SurvivalAnalysisMixin

from bclit.core.fitting import final_step, parts_of, steps_of
from bclit.errors import BclitError

# These predict whatever their estimator does. A user's own wrapper may not: it may negate a time.
_TRANSPARENT = (
    FrozenEstimator,
    RFE,
    metrics.as_concordance_index_ipcw_scorer,
    metrics.as_cumulative_dynamic_auc_scorer,
    metrics.as_integrated_brier_score_scorer,
)


def predictor_of(model: Any) -> Any:
    """The estimator whose predictions a model passes on."""
    last = final_step(model)
    return predictor_of(last.estimator) if isinstance(last, _TRANSPARENT) else last


def is_frozen(model: Any) -> bool:
    """Whether the estimator that predicts was fitted beforehand, and learns nothing new."""
    last = final_step(model)
    adapts = hasattr(last, "predict_risk") and hasattr(last, "estimator")
    return isinstance(last, FrozenEstimator) or (adapts and is_frozen(last.estimator))


def holds_frozen(model: Any) -> bool:
    """Whether the predictions come, even through a wrapper, from a model fitted beforehand."""
    parts = parts_of(final_step(model))
    return is_frozen(model) or any(
        is_frozen(part) and not hasattr(part, "transform") for part in parts
    )


def kind_of(model: Any) -> str:
    """What a model says that it predicts: ``risk``, ``time``, ``class``, ``number`` or nothing."""
    last = predictor_of(model)
    if isinstance(last, SurvivalAnalysisMixin):
        return "risk" if getattr(last, "_predict_risk_score", True) else "time"
    if hasattr(last, "predict_survival_function"):
        return "risk"
    if not hasattr(last, "__sklearn_tags__"):
        return ""
    return "class" if is_classifier(last) else "number" if is_regressor(last) else ""


def risk_of(model: Any, X: Any) -> np.ndarray:
    """One finite risk for each patient."""
    risk = np.asarray(model.predict(X), dtype=float)
    if risk.size != len(risk) or not np.isfinite(risk).all():
        raise BclitError(
            f"{type(final_step(model)).__name__}.predict must give one finite risk for each "
            "patient. Look for missing values in the predictors, or a fit that diverged."
        )
    return risk.ravel()


def survival_curves(
    model: Any, X: Any, times: ArrayLike, incidence: bool = False
) -> np.ndarray | None:
    """Give a fitted model's own survival curves. Each stays level after its last step.

    Parameters
    ----------
    model : estimator
        Ours or scikit-survival's, inside any pipelines and searches.
    X : DataFrame or array-like
        The predictors.
    times : array-like
        The times wanted.
    incidence : bool, default=False
        Give one minus the cumulative incidence of the first cause, for a model that has one.

    Returns
    -------
    ndarray or None
        Patients by ``times``, or None if the model only ranks.
    """
    times = np.atleast_1d(np.asarray(times, dtype=float))
    if isinstance(model, Pipeline):
        *steps, (_, last) = steps_of(model)
        for _, step in steps:
            X = X if hasattr(step, "fit_resample") else step.transform(X)
        return survival_curves(last, X, times, incidence)
    if isinstance(model, FrozenEstimator):
        return survival_curves(model.estimator, X, times, incidence)
    if isinstance(model, _TRANSPARENT):
        kept = np.asarray(model.transform(X)) if isinstance(model, RFE) else X
        return survival_curves(model.estimator_, kept, times, incidence)
    if hasattr(model, "best_estimator_"):
        return survival_curves(model.best_estimator_, X, times, incidence)
    if incidence:
        return _checked(model, 1 - model.predict_cumulative_incidence(X, times=times)[:, 0], times)
    if (predict := getattr(model, "predict_survival_function", None)) is None:
        return None
    if "times" in signature(predict).parameters:
        return _checked(model, predict(X, times=times), times)
    try:
        functions = predict(X)
    except (ValueError, NotImplementedError):
        # scikit-survival's way to say that, with these settings, a model has no curves.
        if isinstance(model, SurvivalAnalysisMixin):
            return None
        raise
    if not all(hasattr(each, "x") for each in functions):
        return _checked(model, np.empty(0), times)
    steps_before = (np.searchsorted(each.x, times, side="right") for each in functions)
    curves = [np.r_[1, f.a * f.y + f.b][at] for f, at in zip(functions, steps_before, strict=True)]
    return _checked(model, curves, times)


def _checked(model: Any, curves: Any, times: np.ndarray) -> np.ndarray:
    values = np.asarray(curves, dtype=float)
    if values.shape[1:] != times.shape or not ((values > -1e-6) & (values < 1 + 1e-6)).all():
        raise BclitError(
            f"{type(model).__name__}.predict_survival_function must give chances from 0 to 1: "
            "scikit-survival's step functions or, if it takes times, patients by times."
        )
    return values
