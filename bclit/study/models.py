"""A reader's choice of model, by one of our names or from her own file, with her signature."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline, make_pipeline

from bclit import baselines, elm, forests
from bclit import evaluation as ev
from bclit.core.checks import as_causes
from bclit.core.fitting import final_step
from bclit.core.user_code import load_named
from bclit.errors import BclitError, suggest
from bclit.evaluation.splits import seeds_of
from bclit.study.signatures import SignatureScore
from bclit.survival.causes import one_event

SIGNATURE = "signature"

_encoder = partial(ev.ClinicalEncoder, impute=True)
#: A function that makes each of the models that go by a short name.
MODELS: dict[str, Callable[[], Any]] = {
    "cox": lambda: make_pipeline(_encoder(splines=True, written=True), baselines.PlainCox()),
    "linear_cox": lambda: make_pipeline(_encoder(written=True), baselines.PlainCox()),
    "ridge_cox": lambda: make_pipeline(_encoder(splines=True), ev.ShrunkenCox()),
    "elastic_net": baselines.ElasticNetCox,
    "forest": lambda: forests.RandomSurvivalForest(200, min_samples_leaf=10),
    "boosting": lambda: baselines.BoostedTrees(max_features="sqrt", subsample=0.5),
    "predict": baselines.PredictBreast,
}
# The package's other survival estimators go by their class names. Those with a kernel anchor it
# on fewer patients than by default, which on clinical tables is as accurate and much quicker.
_CLASSES = {
    name: getattr(module, name)
    for module in (baselines, elm, forests)
    for name in module.__all__
    if name not in ("AtHorizon", "Cox", "ClassificationForest", "CompetingRiskForest")
    and hasattr(getattr(module, name), "predict")
}
_CLASSES |= {n: partial(_CLASSES[n], n_hidden=200) for n in ("ELMBoost", "ELMCoxBoost", "ELMCox")}
_CLASSES["GPMKL"] = partial(baselines.GPMKL, n_landmarks=150)


def risk_model(
    model: Any, horizon: float = 5.0, seed: int = 0, time_unit: str | None = None
) -> ev.RiskModel:
    """Make a model of risk from a name, a Python file or an estimator.

    Parameters
    ----------
    model : str or estimator
        A key of ``MODELS``, the name of one of our classes, an estimator, or ``FILE.py:NAME``.
        The file is run, and NAME is an estimator, or a class or function that makes one.
    horizon : float, default=5.0
        The years by which risk is predicted. Follow-up is cut there for fitting.
    seed : int, default=0
        Replaces any ``random_state`` that was left at None.
    time_unit : {"days", "months", "years"}, optional
        The unit of time in which a frozen model was fitted.

    Returns
    -------
    RiskModel
        The unfitted model.

    Examples
    --------
    >>> [name for name, _ in risk_model("cox").estimator.steps]
    ['clinicalencoder', 'plaincox']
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
    return ev.RiskModel(estimator, horizon, cut=True, time_unit=time_unit)


def _by_name(name: str) -> Any:
    def plain(text: str) -> str:
        return "".join(filter(str.isalnum, text.casefold()))

    for known, make in (MODELS | _CLASSES).items():
        if plain(known) == plain(name):
            return make
    raise BclitError(
        f"There is no model {name!r}. {suggest(name, [*MODELS, *_CLASSES])} "
        "For one of your own, write FILE.py:NAME, or give a model file, FILE.yml."
    )


def of_one_cause(y: np.ndarray, horizon: float, cause: int = 1) -> np.ndarray:
    """The outcome for one cause's hazard: other causes censored, and follow-up cut."""
    y = as_causes(y)
    cut = one_event(y, (y["cause"] == cause) & (y["time"] <= horizon))
    cut["time"] = np.minimum(cut["time"], horizon)
    return cut


@dataclass(repr=False, eq=False)
class WithSignature(BaseEstimator):
    """A model of the other columns and of one score, ``signature``, made from some genes.

    Parameters
    ----------
    model : RiskModel
        The model that gets the score.
    genes : sequence
        Names of a table's columns, or positions in an array.
    weights : array-like, optional
        As for :class:`SignatureScore`, which is fitted with the model.
    """

    model: ev.RiskModel
    genes: Sequence[Any]
    weights: ArrayLike | None = None

    def fit(self, X: Any, y: np.ndarray) -> Self:
        """Learn the score, and then the model, from the predictors ``X`` and outcomes ``y``."""
        self.model_ = clone(self.model).fit(self._fit_score(X, y), y)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return a score for each row of ``X``: higher means an earlier event."""
        return self.model_.predict(self._joined(X))

    def risk(self, X: Any) -> np.ndarray:
        """Return the chance of the event by the horizon, for each row of ``X``."""
        return self.model_.risk(self._joined(X))

    def predict_risk(self, X: Any, times: ArrayLike) -> np.ndarray:
        """Return the chance of the event for each row of ``X``, by each of ``times``."""
        return self.model_.predict_risk(self._joined(X), times)

    def predict_survival_function(self, X: Any, times: ArrayLike) -> np.ndarray:
        """Return the chance of being free of the event for each row of ``X``, at ``times``."""
        return self.model_.predict_survival_function(self._joined(X), times=times)

    def _fit_score(self, X: Any, y: np.ndarray) -> pd.DataFrame:
        self.score_ = SignatureScore(self.weights)
        genes = pd.DataFrame(X)[list(self.genes)]
        return self._joined(
            X, self.score_.fit_transform(genes, of_one_cause(y, self.model.horizon))
        )

    def _joined(self, X: Any, score: np.ndarray | None = None) -> pd.DataFrame:
        table, genes = pd.DataFrame(X), list(self.genes)
        score = self.score_.transform(table[genes]) if score is None else score
        return table.drop(columns=genes).rename(columns=str).assign(**{SIGNATURE: score[:, 0]})


def adapter_of(model: ev.RiskModel | WithSignature) -> ev.RiskModel:
    return model.model if isinstance(model, WithSignature) else model


def written_cox(model: ev.RiskModel | WithSignature) -> Pipeline | None:
    """The unfitted pipeline, if it is just an encoder of written terms and ``PlainCox``."""
    inner = adapter_of(model).estimator
    kinds = [type(step) for _, step in inner.steps] if isinstance(inner, Pipeline) else []
    return inner if kinds == [ev.ClinicalEncoder, baselines.PlainCox] and inner[0].written else None
