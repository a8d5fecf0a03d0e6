"""One representative feature for each principal component."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.utils.validation import validate_data

from bclit.core.checks import check_count
from bclit.errors import BclitError
from bclit.selection.labelled import RankingSelector


@dataclass(repr=False, eq=False)
class ComponentGenes(RankingSelector):
    """Keep one feature for each principal component: its highest-loading one not yet kept.

    Parameters
    ----------
    n_components : int, default=6
        The number of principal components, and so of features to keep.

    Attributes
    ----------
    selected_ : ndarray
        Positions of the kept features, in the order of their components.
    explained_variance_ratio_ : ndarray
        The share of variance of every component, kept or not.

    References
    ----------
    Gupta M and Gupta B (2020). A novel gene expression test method of minimizing breast cancer
    risk in reduced cost and time by improving SVM-RFE gene selection method combined with LASSO.
    *Journal of Integrative Bioinformatics* 18(2):139-153.
    """

    n_components: int = 6

    def fit(self, X: Any, y: Any = None) -> "ComponentGenes":
        """Find the principal components, and choose a feature for each.

        Parameters
        ----------
        X : array-like of shape (n_patients, n_features)
            The features, with a row for each patient.
        y : None, optional
            Ignored.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_count("n_components", self.n_components)
        values = validate_data(self, X, ensure_min_samples=2)
        if (values == values[0]).all():
            raise BclitError(
                "Every feature is constant, so there are no components. Check the data."
            )
        pca = PCA(svd_solver="full").fit(values)
        order: list[int] = []
        for loadings in np.abs(pca.components_[: self.n_components]):
            loadings[order] = -1
            order.append(int(loadings.argmax()))
        self.selected_ = np.array(order)
        self.explained_variance_ratio_ = pca.explained_variance_ratio_
        return self
