"""Clinical variables and genes in one model: a shrunken Cox regression averaged with a forest."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.decomposition import PCA

from bclit.core.checks import require_positive
from bclit.errors import BclitError
from bclit.forests import RandomSurvivalForest
from bclit.survival.base import ProportionalHazards
from bclit.survival.risk_sets import RiskSets, ridge_cox

GENE_LIMIT = 3  # standard deviations; one extreme tumour must not become a component
RISK_FLOOR = 0.01  # share of the mean risk; leaves without events would give log 0


@dataclass(repr=False, eq=False)
class Blend(ProportionalHazards):
    """The mean log hazard of a ridge Cox regression and a random survival forest.

    Both see the clinical variables and the genes' leading principal components, so no gene is
    selected and nothing is tuned. The defaults were chosen on METABRIC alone, in samples of 100
    to 1,400 patients, where equal weights did better than weights learnt by stacking.

    Parameters
    ----------
    n_clinical : int, default=0
        How many leading columns are clinical. The rest are genes.
    clinical_alpha : float, default=30.0
        The ridge penalty on the clinical variables, as in :class:`Cox`.
    gene_alpha : float, default=1.0
        The ridge penalty on the components. The genes are scaled to a total variance of 1,
        so that together they get the room of a few clinical variables, whatever their
        number.
    n_components : int, default=60
        The most principal components that the regression sees.
    forest_components : int, default=10
        The most principal components that the forest sees.
    n_estimators : int, default=300
        The number of trees in the forest.
    min_samples_leaf : int, default=10
        The fewest patients in a leaf of the forest.
    random_state : int or None, default=0
        The seed.
    standardise : bool, default=True
        Whether each feature is first scaled to unit variance, so that its unit does not
        matter.

    Attributes
    ----------
    forest_ : RandomSurvivalForest
        The fitted forest.

    References
    ----------
    Ishwaran H, Kogalur UB, Blackstone EH and Lauer MS (2008). Random survival forests. *The
    Annals of Applied Statistics* 2(3):841-860.

    Examples
    --------
    >>> from sksurv.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer()
    >>> X = X[["age", "size"]].join(X.filter(like="_at"))
    >>> Blend(n_clinical=2).fit(X, y).predict_survival_function(X[:3], times=[1826]).shape
    (3, 1)
    """

    n_clinical: int = 0
    clinical_alpha: float = 30.0
    gene_alpha: float = 1.0
    n_components: int = 60
    forest_components: int = 10
    n_estimators: int = 300
    min_samples_leaf: int = 10
    random_state: int | None = 0

    def _fit(self, X: np.ndarray, sets: RiskSets) -> None:
        require_positive(self, "clinical_alpha", "gene_alpha", "n_components", "forest_components")
        if not 0 <= self.n_clinical <= X.shape[1]:
            raise BclitError(f"n_clinical must be from 0 to {X.shape[1]}, not {self.n_clinical}.")
        genes = self._genes(X)
        self.loadings_ = np.zeros((genes.shape[1], 1))
        if genes.any():
            pca = PCA(min(self.n_components, *genes.shape), random_state=self.random_state)
            self.loadings_ = pca.fit(genes).components_.T / np.sqrt(genes.shape[1])
        summary = self._summary(X)
        clinical = np.arange(summary.shape[1]) < self.n_clinical
        alpha = np.where(clinical, self.clinical_alpha, self.gene_alpha)
        self.weights_ = ridge_cox(summary, sets, alpha)
        self.forest_ = RandomSurvivalForest(
            self.n_estimators,
            min_samples_leaf=self.min_samples_leaf,
            random_state=self.random_state,
        ).fit(self._for_forest(summary), sets.y)

    def _finish(self, X: np.ndarray, sets: RiskSets) -> None:
        # The forest flatters the patients that it grew on, which would bias the baseline hazard.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*in every tree's bag")
            summary, unseen = self._summary(X), self.forest_.oob_prediction_
        seen = self.forest_.predict(self._for_forest(summary))
        self.floor_ = RISK_FLOOR * seen.mean() or 1.0
        super()._finish(self._votes(summary, np.where(np.isnan(unseen), seen, unseen)), sets)

    def _design(self, X: np.ndarray) -> np.ndarray:
        summary = self._summary(super()._design(X))
        return self._votes(summary, self.forest_.predict(self._for_forest(summary)))

    def _risk(self, X: np.ndarray) -> np.ndarray:
        return X.mean(axis=1)

    def _genes(self, X: np.ndarray) -> np.ndarray:
        return X[:, self.n_clinical :].clip(-GENE_LIMIT, GENE_LIMIT)

    def _summary(self, X: np.ndarray) -> np.ndarray:
        return np.hstack([X[:, : self.n_clinical], self._genes(X) @ self.loadings_])

    def _for_forest(self, summary: np.ndarray) -> np.ndarray:
        return summary[:, : self.n_clinical + self.forest_components]

    def _votes(self, summary: np.ndarray, forest_risk: np.ndarray) -> np.ndarray:
        return np.column_stack([summary @ self.weights_, np.log(forest_risk + self.floor_)])
