"""Ridge regressions that choose their penalty from the training patients, without folds.

The penalty is the one under which the training outcomes are most probable (the marginal
likelihood, by Laplace's approximation). It takes two or three fits, and draws no random folds.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.utils.validation import check_is_fitted, validate_data

from bclit.core.checks import check_classes, check_weights
from bclit.survival.base import LinearRisk, ProportionalHazards, in_row_space
from bclit.survival.risk_sets import RiskSets, ridge_cox

PENALTIES = np.geomspace(0.1, 1000, 17)
_FIRST, _MOST_FITS = 8, 4


def _fit_at_best_penalty(fit: Callable[[float], tuple[np.ndarray, np.ndarray]]) -> float:
    """The penalty of the last call of ``fit``, which returns coefficients and their information."""
    best = _FIRST
    for _ in range(_MOST_FITS):
        tried = best
        coef, information = fit(PENALTIES[tried])
        values, vectors = np.linalg.eigh(information)
        values = np.maximum(values, 0)
        pull = (values + PENALTIES[tried]) * (coef @ vectors)
        each = PENALTIES[:, None]
        best = int((pull**2 / (values + each) - np.log1p(values / each)).sum(axis=1).argmax())
        if best == tried:
            break
    return float(PENALTIES[tried])


@dataclass(repr=False, eq=False, kw_only=True)
class ShrunkenCox(ProportionalHazards, LinearRisk):
    """Ridge Cox regression whose penalty, ``alpha_``, maximises the marginal likelihood.

    Parameters
    ----------
    standardise : bool, default=False
        Whether each feature is first scaled to unit variance. The clinical encoders have
        already set the scales.

    Attributes
    ----------
    alpha_ : float
        The penalty that was chosen.
    coef_ : ndarray
        The log hazard ratio for one unit of each feature.
    """

    standardise: bool = False

    def _fit(self, X: np.ndarray, sets: RiskSets) -> None:
        def solve(design: np.ndarray) -> np.ndarray:
            def fit(alpha: float) -> tuple[np.ndarray, np.ndarray]:
                self.weights_ = ridge_cox(design, sets, alpha)
                return self.weights_, sets.derivatives(design, design @ self.weights_)[1]

            self.alpha_ = _fit_at_best_penalty(fit)
            return self.weights_

        self.weights_ = in_row_space(solve, X)


class ShrunkenLogistic(ClassifierMixin, BaseEstimator):
    """Ridge logistic regression whose penalty, ``alpha_``, maximises the marginal likelihood.

    Attributes
    ----------
    alpha_ : float
        The penalty that was chosen.
    coef_ : ndarray
        The coefficients, as in scikit-learn's ``LogisticRegression``.
    intercept_ : ndarray
        The intercept.
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to the features ``X`` and the classes ``y``, with a weight for each patient."""
        values, labels = validate_data(self, X, y, dtype=float)
        weight = check_weights(sample_weight, len(values))
        self.classes_, _ = check_classes(labels)
        self.model_ = LogisticRegression(solver="newton-cholesky", warm_start=True)
        design = np.c_[values, np.ones(len(values))]

        def fit(alpha: float) -> tuple[np.ndarray, np.ndarray]:
            coef = self.model_.set_params(C=1 / alpha).fit(values, labels, weight).coef_
            chance = self.model_.predict_proba(values)[:, -len(coef) :]
            return coef.ravel(), _logistic_information(design, chance, weight)

        self.alpha_ = _fit_at_best_penalty(fit)
        self.coef_, self.intercept_ = self.model_.coef_, self.model_.intercept_
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict each patient's most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Predict the chance of each class, as patients by ``classes_``."""
        check_is_fitted(self)
        return self.model_.predict_proba(validate_data(self, X, dtype=float, reset=False))


def _logistic_information(design: np.ndarray, chance: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The information on each class's slopes, with the intercepts (the last column) left free."""
    classes, width = chance.shape[1], design.shape[1]
    spread = weight[:, None, None] * chance[:, :, None] * (np.eye(classes) - chance[:, None, :])
    whole = np.block([[design.T * pair @ design for pair in row] for row in spread.T])
    free = np.arange(classes * width) % width == width - 1
    shared = whole[~free][:, free]
    inverse = np.linalg.pinv(whole[free][:, free], rcond=1e-10)
    return whole[~free][:, ~free] - shared @ inverse @ shared.T
