"""A reader's choice of model, by one of our names or from her own file, with her signature."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline, make_pipeline
from sksurv.ensemble import GradientBoostingSurvivalAnalysis

from bclit import baselines, elm, forests
from bclit import evaluation as ev
from bclit.core.fitting import final_step
from bclit.core.user_code import load_named
from bclit.errors import BclitError, suggest
from bclit.evaluation.risk_model import RiskModel
from bclit.evaluation.splits import seeds_of
from bclit.study.signatures import SignatureScore
from bclit.study.terms import Terms
from bclit.survival.causes import cut_at

MODELS: dict[str, Callable[[], Any]] = {
    "cox": lambda: make_pipeline(Terms(), baselines.PlainCox()),
    "linear_cox": lambda: make_pipeline(Terms(splines=False), baselines.PlainCox()),
    "ridge_cox": lambda: make_pipeline(ev.spline_encoder(), ev.ShrunkenCox()),
    "elastic_net": baselines.ElasticNetCox,
    "forest": lambda: forests.RandomSurvivalForest(200, min_samples_leaf=10),
    "boosting": lambda: GradientBoostingSurvivalAnalysis(max_features="sqrt", subsample=0.5),
    "predict": baselines.PredictBreast,
}
# The package's other survival estimators go by their class names, with their default settings.
_CLASSES = {
    name: getattr(module, name)
    for module in (baselines, elm, forests)
    for name in module.__all__
    if name not in ("AtHorizon", "Cox", "ClassificationForest", "CompetingRiskForest")
    and hasattr(getattr(module, name), "predict")
}


def risk_model(model: Any, horizon: float = 5.0, seed: int = 0) -> RiskModel:
    """The estimator named by a key of ``MODELS``, a class of ours, or ``FILE.py:NAME``.

    The file is run. NAME is an estimator, or a class or function that makes one. An estimator
    may also be given as it is. Any ``random_state`` left at None becomes ``seed``. Our own models
    are fitted to follow-up cut at ``horizon``, and a reader's to all of it.

    Examples
    --------
    >>> [name for name, _ in risk_model("cox").estimator.steps]
    ['terms', 'plaincox']
    """
    ours = isinstance(model, str) and ".py" not in model
    made = _by_name(model) if ours else load_named(model) if isinstance(model, str) else model
    try:
        if isinstance(made, type) or (callable(made) and not hasattr(made, "fit")):
            made = made()
        estimator = clone(made)
        unset = [name for name, value in seeds_of(estimator).items() if ours or value is None]
    except Exception as error:  # A reader's own code can fail in any way.
        raise BclitError(
            f"The model must be a scikit-learn estimator, or a function that makes one. {error}"
        ) from error
    # A stacked model, for one, has its methods only once it is fitted.
    if not any(hasattr(each, "predict") for each in (estimator, type(final_step(estimator)))):
        raise BclitError("The model has no predict method. End its pipeline with a model.")
    if unset:
        estimator.set_params(**dict.fromkeys(unset, seed))
    return RiskModel(estimator, horizon, cut=ours)


def _by_name(name: str) -> Any:
    def plain(text: str) -> str:
        return "".join(filter(str.isalnum, text.casefold()))

    for known, make in (MODELS | _CLASSES).items():
        if plain(known) == plain(name):
            return make
    raise BclitError(
        f"There is no model {name!r}. {suggest(name, [*MODELS, *_CLASSES])} "
        "For one of your own, write FILE.py:NAME."
    )


@dataclass(repr=False, eq=False)
class WithSignature(BaseEstimator):
    """A model of the other columns and of one score, ``signature``, made from ``genes``.

    ``genes`` are names of a table's columns or positions in an array. The score is that of
    :class:`SignatureScore`, and is learnt with the model.
    """

    model: RiskModel
    genes: Sequence[Any]
    weights: ArrayLike | None = None

    def fit(self, X: Any, y: np.ndarray) -> Self:
        self.score_ = SignatureScore(self.weights)
        score = self.score_.fit_transform(self._genes(X), cut_at(y, self.model.horizon))
        self.model_ = clone(self.model).fit(self._joined(X, score), y)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.model_.predict(self._joined(X))

    def risk(self, X: Any) -> np.ndarray:
        return self.model_.risk(self._joined(X))

    def predict_survival_function(self, X: Any, times: ArrayLike) -> np.ndarray:
        return self.model_.predict_survival_function(self._joined(X), times)

    def _genes(self, X: Any) -> pd.DataFrame:
        return pd.DataFrame(X)[list(self.genes)]

    def _joined(self, X: Any, score: np.ndarray | None = None) -> pd.DataFrame:
        score = self.score_.transform(self._genes(X)) if score is None else score
        others = pd.DataFrame(X).drop(columns=list(self.genes)).rename(columns=str)
        return others.assign(signature=score[:, 0])


def written_cox(model: RiskModel | WithSignature) -> Pipeline | None:
    """The pipeline, fitted if the model is, of one that is just ``Terms`` and ``PlainCox``."""
    if isinstance(model, WithSignature):
        return written_cox(model.model_ if hasattr(model, "model_") else model.model)
    inner = getattr(model, "estimator_", model.estimator)
    kinds = [type(step) for _, step in inner.steps] if isinstance(inner, Pipeline) else []
    return inner if kinds == [Terms, baselines.PlainCox] else None
