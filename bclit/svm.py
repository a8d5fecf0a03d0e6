"""scikit-learn's support vector classifier, with a way through very large cohorts."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.utils.validation import check_is_fitted, validate_data

from bclit.core.checks import check_choice, check_classes, check_weights, row_order

_LANDMARKS = 1000


@dataclass(repr=False, eq=False)
class SVM(ClassifierMixin, BaseEstimator):
    """:class:`sklearn.svm.SVC` itself, until the patients are too many for it.

    Parameters
    ----------
    kernel : {"rbf", "linear", "poly"}, default="rbf"
        The radial, linear or polynomial kernel.
    C : float, default=1.0
        The penalty on patients who lie inside the margin, or on the wrong side of it.
    degree : int, default=3
        The degree of the polynomial kernel.
    most_exact : int, default=5000
        With more patients than this, a non-linear kernel is taken against 1,000 of them
        (Nyström's method) and the hinge loss is squared, so that time and memory grow in
        step with the cohort.
    gamma : {"scale", "auto"} or float, default="scale"
        The sharpness of the kernel, as in scikit-learn.
    coef0 : float, default=0.0
        The constant in the polynomial kernel.

    Attributes
    ----------
    coef_ : ndarray
        The features' weights, for the linear kernel.

    References
    ----------
    Williams CKI and Seeger M (2001). Using the Nyström method to speed up kernel machines.
    *Advances in Neural Information Processing Systems*.
    """

    kernel: str = "rbf"
    C: float = 1.0
    degree: int = 3
    most_exact: int = 5000
    gamma: float | str = "scale"
    coef0: float = 0.0

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the support vector machine.

        Parameters
        ----------
        X : array-like of shape (n_patients, n_features)
            The features, with a row for each patient.
        y : array-like of shape (n_patients,)
            Each patient's class.
        sample_weight : array-like of shape (n_patients,), optional
            Each patient's weight. By default all weigh the same.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_choice("kernel", self.kernel, ["linear", "rbf", "poly"])
        values, labels = validate_data(self, X, y, dtype=np.float64)
        weight = check_weights(sample_weight, len(values))
        counted = np.flatnonzero(weight)
        self.classes_, codes = check_classes(labels[counted])
        order = counted[row_order(values[counted], codes, weight[counted])]
        values, labels, weight = values[order], labels[order], weight[order]
        shape = {"gamma": self._gamma(values), "degree": self.degree, "coef0": self.coef0}
        if len(values) <= self.most_exact:
            steps = [SVC(kernel=self.kernel, C=self.C, **shape)]
        else:
            landmarks = min(_LANDMARKS, len(values))
            low_rank = Nystroem(self.kernel, n_components=landmarks, random_state=0, **shape)
            # LinearSVC penalises its intercept, which is harmless only on centred columns.
            steps = [StandardScaler(with_std=False), LinearSVC(C=self.C, dual=False)]
            steps = steps if self.kernel == "linear" else [low_rank, *steps]
        self.model_ = make_pipeline(*steps)
        self.model_.fit(values, labels, **{f"{self.model_.steps[-1][0]}__sample_weight": weight})
        return self

    def _gamma(self, values: np.ndarray) -> float:
        if not isinstance(self.gamma, str):
            return self.gamma
        scaled = check_choice("gamma", self.gamma, ["scale", "auto"]) == "scale"
        return 1 / (values.shape[1] * (values.var() if scaled else 1) or 1)

    def _checked(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, dtype=np.float64)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict each patient's class.

        Parameters
        ----------
        X : array-like of shape (n_patients, n_features)
            The features, with a row for each patient.

        Returns
        -------
        ndarray of shape (n_patients,)
            Each patient's class.
        """
        values = self._checked(X)
        return self.model_.predict(values)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Give each patient's signed distance from the boundary between the classes.

        Parameters
        ----------
        X : array-like of shape (n_patients, n_features)
            The features, with a row for each patient.

        Returns
        -------
        ndarray
            As in scikit-learn's ``SVC``. With two classes, a positive value favours the second.
        """
        values = self._checked(X)
        return self.model_.decision_function(values)

    @property
    def coef_(self) -> np.ndarray:
        if self.kernel != "linear":
            raise AttributeError("Only a linear kernel has coef_.")
        return self.model_[-1].coef_
