"""Three ways to give a small class as much say as a large one."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np
from imblearn.over_sampling import SMOTE, RandomOverSampler
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils import check_X_y
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from bclit.core.checks import check_choice, check_classes, check_weights, row_order
from bclit.core.fitting import fit_weighted
from bclit.errors import BclitError

METHODS = ("smote", "oversample", "cost", "none")
NEIGHBOURS = 5


def balance(
    X: ArrayLike,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    method: str = "smote",
    random_state: int | None = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Features, classes and weights in which every class has the same total weight.

    Patients come first, in their order, less any of weight zero; added rows follow. Calling this
    before a split leaks test patients into training: :class:`Balanced` is the safe way.

    Parameters
    ----------
    X : array-like of shape (n_patients, n_features)
        The features, with a row for each patient.
    y : array-like of shape (n_patients,)
        Each patient's class.
    sample_weight : array-like of shape (n_patients,), optional
        Each patient's weight. By default all weigh the same.
    method : str, default="smote"
        ``"smote"`` adds points between a patient and one of her five nearest neighbours in
        the class; it uses fewer neighbours if a class has under six patients, and copies if
        a class has one. ``"oversample"`` adds copies. ``"cost"`` changes only the weights.
        ``"none"`` leaves the classes as they are.
    random_state : int, optional
        The seed.

    Returns
    -------
    X, y, sample_weight : ndarray
        The features, class and weight of each row.

    Examples
    --------
    >>> balance([[0], [1], [2], [9]], ["a", "a", "a", "b"], method="cost")[2].round(2)
    array([0.67, 0.67, 0.67, 2.  ])
    """
    check_choice("method", method, METHODS)
    values, labels = check_X_y(X, y, dtype=float)
    weight = check_weights(sample_weight, len(labels))
    values, labels, weight = values[weight > 0], labels[weight > 0], weight[weight > 0]
    classes, codes = check_classes(labels)
    if method in ("smote", "oversample"):
        neighbours = min(NEIGHBOURS, int(np.bincount(codes).min()) - 1)
        sampler = (
            SMOTE(k_neighbors=neighbours, random_state=random_state)
            if method == "smote" and neighbours
            else RandomOverSampler(random_state=random_state)
        )
        # The weight rides along as a column too faint to decide who is a neighbour.
        faint = 2.0**-200
        rows, order = np.column_stack([values, weight * faint]), row_order(values, codes, weight)
        rows, codes = sampler.fit_resample(rows[order], codes[order])
        rows[order], codes[order] = rows[: len(order)].copy(), codes[: len(order)].copy()
        values, weight = rows[:, :-1], rows[:, -1] / faint
    if method != "none":
        weight = weight * len(codes) / (len(classes) * np.bincount(codes, weight)[codes])
    return values, classes[codes], weight


@dataclass(repr=False, eq=False)
class OverSampler(BaseEstimator):
    """Add rows to the smaller classes, as a step of an imbalanced-learn pipeline.

    Parameters
    ----------
    method : {"smote", "oversample", "none"}, default="smote"
        "smote" adds points between a patient and her neighbours in the same class, and
        "oversample" adds copies of patients.
    random_state : int, optional
        The seed.

    References
    ----------
    Chawla NV, Bowyer KW, Hall LO and Kegelmeyer WP (2002). SMOTE: synthetic minority
    over-sampling technique. *Journal of Artificial Intelligence Research*, 321-357.
    """

    method: str = "smote"
    random_state: int | None = None

    def fit_resample(self, X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The patients, followed by the added rows.

        Parameters
        ----------
        X : array-like of shape (n_patients, n_features)
            The features, with a row for each patient.
        y : array-like of shape (n_patients,)
            Each patient's class.

        Returns
        -------
        X : ndarray of shape (n_rows, n_features)
            The features of all the rows.
        y : ndarray of shape (n_rows,)
            Their classes.
        """
        if self.method == "cost":
            raise BclitError("OverSampler cannot weight classes. Use Balanced(classifier, 'cost').")
        return balance(X, y, method=self.method, random_state=self.random_state)[:2]


@dataclass(repr=False, eq=False)
class Balanced(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """A classifier fitted to classes that have been given the same total weight.

    Unlike a sampler in a pipeline, it carries ``sample_weight`` over to the added rows. Its
    probabilities describe a world of equal classes, so they overstate a rare class's risk.

    Parameters
    ----------
    estimator : classifier
        The classifier or pipeline, of which a copy is fitted.
    method : {"smote", "oversample", "cost", "none"}, default="smote"
        "smote" adds points between a patient and her neighbours in the same class,
        "oversample" adds copies of patients, "cost" changes only the weights, and "none"
        changes nothing.
    random_state : int, optional
        The seed.

    Attributes
    ----------
    estimator_ : classifier
        The fitted copy of ``estimator``.

    References
    ----------
    Chawla NV, Bowyer KW, Hall LO and Kegelmeyer WP (2002). SMOTE: synthetic minority
    over-sampling technique. *Journal of Artificial Intelligence Research*, 321-357.
    """

    estimator: BaseEstimator
    method: str = "smote"
    random_state: int | None = None

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Balance the patients given, and no others, then fit.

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
        validate_data(self, X, y, skip_check_array=True)
        rows = balance(X, y, sample_weight, method=self.method, random_state=self.random_state)
        self.estimator_ = fit_weighted(clone(self.estimator), *rows)
        self.classes_ = self.estimator_.classes_
        return self

    @property
    def oob_decision_function_(self) -> np.ndarray:
        """The forest's out-of-bag votes, unless rows were added."""
        if self.method not in ("cost", "none"):
            raise AttributeError("After over-sampling no patient is truly out of the bag.")
        return self.estimator_.oob_decision_function_

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each patient's class.

        Parameters
        ----------
        X : array-like of shape (n_patients, n_features)
            The features, with a row for each patient.

        Returns
        -------
        ndarray of shape (n_patients,)
            Each patient's class.
        """
        check_is_fitted(self)
        return self.estimator_.predict(validate_data(self, X, reset=False))

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each patient's probability of each of ``classes_``.

        Parameters
        ----------
        X : array-like of shape (n_patients, n_features)
            The features, with a row for each patient.

        Returns
        -------
        ndarray of shape (n_patients, n_classes)
            The probabilities, in the order of ``classes_``.
        """
        check_is_fitted(self)
        return self.estimator_.predict_proba(validate_data(self, X, reset=False))
