"""Selection by mutual information between binned features and the class."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import entr
from scipy.stats import rankdata
from sklearn.utils.validation import validate_data

from bclit.core.checks import check_choice, check_count
from bclit.selection.labelled import RankingSelector, labelled

BLOCK = 100  # features compared with all the others at a time, which bounds memory


@dataclass(repr=False, eq=False)
class MutualInformation(RankingSelector):
    """Keep the ``k`` features with the most mutual information, on equal-frequency bins.

    Parameters
    ----------
    k : int, default=20
        The number of features to keep.
    against : str, default="class"
        ``"class"`` scores a feature by what it shares with the class, and ``"genes"`` by
        the mean of what it shares with each other feature.
    bins : int, default=4
        The number of equally full bins into which each feature is cut.

    Attributes
    ----------
    scores_ : ndarray
        The scores, scaled so that the largest is 1.
    selected_ : ndarray
        Positions of the kept features, best first.

    References
    ----------
    Gupta M and Gupta B (2020). A novel gene expression test method of minimizing breast cancer
    risk in reduced cost and time by improving SVM-RFE gene selection method combined with LASSO.
    *Journal of Integrative Bioinformatics* 18(2):139-153.
    """

    k: int = 20
    against: str = "class"
    bins: int = 4

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "MutualInformation":
        """Score the features, and keep the best.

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
        check_count("k", self.k)
        check_count("bins", self.bins, 2)
        check_choice("against", self.against, ["class", "genes"])
        X, y = validate_data(self, X, y)
        X, y, weight = labelled(X, y, sample_weight)
        share = weight / weight.sum()
        binned = np.eye(self.bins)[((rankdata(X, axis=0) - 0.5) * self.bins / len(X)).astype(int)]
        if self.against == "class":
            bits = _shared(binned, (y[:, None] == np.unique(y))[:, None], share)[:, 0]
        else:
            bits = np.empty(X.shape[1])
            for at in range(0, len(bits), BLOCK):
                between = _shared(binned[:, at : at + BLOCK], binned, share)
                bits[at : at + BLOCK] = between.sum(axis=1) - between.diagonal(at)
        # Binned scores often tie; rounding makes the earlier column win on every machine.
        self.scores_ = np.round(bits / bits.max() if bits.max() > 1e-12 else 0 * bits, 10)
        self.selected_ = np.argsort(-self.scores_, kind="stable")[: self.k]
        return self


def _shared(first: np.ndarray, second: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Mutual information of each pair, from indicators shaped patients x variables x levels."""
    joint = np.tensordot(first * share[:, None, None], second, axes=(0, 0))
    apart = entr(joint.sum(axis=3)).sum(axis=1) + entr(joint.sum(axis=1)).sum(axis=2)
    return apart - entr(joint).sum(axis=(1, 3))
