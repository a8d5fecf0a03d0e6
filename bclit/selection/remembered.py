"""A selector whose choice is kept on disk, for work that several notebooks share."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import validate_data

from bclit.core.cache import cached
from bclit.core.checks import check_weights
from bclit.core.fitting import fit_weighted
from bclit.selection.labelled import RankingSelector


@dataclass(repr=False, eq=False)
class Remembered(RankingSelector):
    """Cache a selector's choice on disk, so that fitting it again to the same data is quick.

    A selector whose code is in a notebook or your own file is fitted every time.

    Parameters
    ----------
    selector : estimator
        The selector whose choice is kept.

    Attributes
    ----------
    selected_ : ndarray
        The positions of the kept features.
    """

    selector: Any

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "Remembered":
        """Recall the selector's choice for these data, or else fit it.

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
        X, y = validate_data(self, X, y, order="C")
        self.selected_ = _choice(self.selector, X, y, sample_weight)
        return self


@cached
def _choice(selector: Any, X: np.ndarray, y: np.ndarray, sample_weight: Any) -> np.ndarray:
    weight = check_weights(sample_weight, len(y))
    fitted = fit_weighted(clone(selector), X, y, weight)
    # scikit-learn's selectors say what they keep, but not in what order.
    return fitted.selected_ if hasattr(fitted, "selected_") else fitted.get_support(indices=True)
