"""Bagged machines: each member sees a bootstrap sample of patients and a few of the features."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from bclit.baselines.buckley_james import PredictsTime, buckley_james
from bclit.core.checks import require_positive
from bclit.elm.layer import Form, HiddenLayer, KernelModel
from bclit.survival.base import ProportionalHazards
from bclit.survival.risk_sets import RiskSets, ridge_cox

PILOT_MEMBERS = 20  # each patient is then out of about seven bags
BATCH_VALUES = 200_000  # members are solved together in batches that fit the processor's cache


@dataclass(repr=False, eq=False, kw_only=True)
class _Bagged(KernelModel):
    """A bag is a vector of counts, so all members share one sorting of the times."""

    n_estimators: int = 100
    max_features: int | None = None
    alpha: float | Sequence[float] = (100, 10, 1)
    n_hidden: int = 100
    _form: ClassVar[Form]

    def _solve(
        self, units: np.ndarray, sets: RiskSets, alphas: np.ndarray, counts: np.ndarray
    ) -> np.ndarray:
        """Output weights by member, penalty and hidden unit."""
        raise NotImplementedError

    def _fit(self, X: np.ndarray, sets: RiskSets) -> None:
        require_positive(self, "n_estimators", "max_features", "alpha")
        n, p = X.shape
        rng, size = np.random.default_rng(self.random_state), self.max_features or math.isqrt(p)
        self.features_ = [rng.permutation(p)[:size] for _ in range(self.n_estimators)]
        self.layers_ = [HiddenLayer() for _ in self.features_]
        bags = rng.integers(n, size=(self.n_estimators, n))
        counts = np.array([np.bincount(bag, minlength=n) for bag in bags], dtype=float)

        def fitted(members: range, alphas: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
            batch = []
            for i in members:
                seen = X[:, self.features_[i]]
                self.layers_[i].fit_transform(seen[bags[i]], self, self._form, rng)
                batch.append(self.layers_[i].transform(seen))
                if len(batch) * batch[0].size > BATCH_VALUES or i == members[-1]:
                    in_bag = counts[i + 1 - len(batch) : i + 1]
                    weights = self._solve(np.array(batch), sets, alphas, in_bag)
                    yield from zip(batch, weights, strict=True)
                    batch = []

        # The first members try every penalty; their out-of-bag risks choose it for all.
        alphas, members = np.sort(self.alpha, axis=None)[::-1], range(self.n_estimators)
        paths, risks = [], np.zeros((len(alphas), n))
        for i, (units, path) in enumerate(fitted(members[:PILOT_MEMBERS], alphas)):
            paths.append(path)
            risks += path @ units.T * (counts[i] == 0)
        risks /= np.maximum((counts[:PILOT_MEMBERS] == 0).sum(axis=0), 1)
        best = self._merit(risks, sets, np.ones(n, dtype=bool)).argmax()
        rest = [path[0] for _, path in fitted(members[PILOT_MEMBERS:], alphas[[best]])]
        self.alpha_, self.weights_ = alphas[best], np.array([path[best] for path in paths] + rest)

    def _risk(self, X: np.ndarray) -> np.ndarray:
        members = zip(self.layers_, self.features_, self.weights_, strict=True)
        total = sum(layer.transform(X[:, seen]) @ weights for layer, seen, weights in members)
        return np.asarray(total) / len(self.layers_)


@dataclass(repr=False, eq=False, kw_only=True)
class ELMBJEN(PredictsTime, _Bagged):
    """The mean of many :class:`ELMBJ` models, each fitted to random patients and features.

    Parameters
    ----------
    standardise : bool, default=True
        Whether each feature is first scaled to unit variance, so that its unit does not
        matter.
    kernel : {"linear", "rbf", "poly", "random"}, default="linear"
        The hidden layer: a linear, radial or polynomial kernel, or sigmoid units with
        random weights.
    gamma : float, default=1.0
        Higher values make a nonlinear hidden layer more sensitive to differences between
        patients. It is divided by the features' total variance.
    degree : int, default=2
        The degree of the polynomial kernel.
    n_hidden : int, default=100
        The most hidden units. A kernel has one for each training patient. With more
        patients than this, a random sample of them is used, so that time grows only in step
        with the cohort.
    random_state : int or None, default=0
        The seed for sampling patients and features, and for random weights.
    n_estimators : int, default=100
        The number of models, or members, each fitted to a bootstrap sample of the patients.
    max_features : int, optional
        How many features each member draws. None means the square root of their number.
    alpha : float or sequence of float, default=(100, 10, 1)
        The members' ridge penalty, or candidates to compare on out-of-bag patients.
    n_iter : int, default=20
        How often the censored times are replaced with their expected values.

    Attributes
    ----------
    alpha_ : float
        The penalty that was chosen.

    References
    ----------
    Wang H and others (2017). A survival ensemble of extreme learning machine. *Applied
    Intelligence*, doi:10.1007/s10489-017-1063-4.

    Buckley J and James I (1979). Linear regression with censored data. *Biometrika*
    66(3):429-436.
    """

    n_iter: int = 20
    _form = "features"

    def _solve(
        self, units: np.ndarray, sets: RiskSets, alphas: np.ndarray, counts: np.ndarray
    ) -> np.ndarray:
        require_positive(self, "n_iter")
        return buckley_james(units, sets, alphas, self.n_iter, counts)


class ELMCoxEN(ProportionalHazards, _Bagged):
    """The mean of many ELMs with ridge Cox regression, each on random patients and features.

    Parameters
    ----------
    standardise : bool, default=True
        Whether each feature is first scaled to unit variance, so that its unit does not
        matter.
    kernel : {"linear", "rbf", "poly", "random"}, default="linear"
        The hidden layer: a linear, radial or polynomial kernel, or sigmoid units with
        random weights.
    gamma : float, default=1.0
        Higher values make a nonlinear hidden layer more sensitive to differences between
        patients. It is divided by the features' total variance.
    degree : int, default=2
        The degree of the polynomial kernel.
    n_hidden : int, default=100
        The most hidden units. A kernel has one for each training patient. With more
        patients than this, a random sample of them is used, so that time grows only in step
        with the cohort.
    random_state : int or None, default=0
        The seed for sampling patients and features, and for random weights.
    n_estimators : int, default=100
        The number of models, or members, each fitted to a bootstrap sample of the patients.
    max_features : int, optional
        How many features each member draws. None means the square root of their number.
    alpha : float or sequence of float, default=(100, 10, 1)
        The members' ridge penalty, or candidates to compare on out-of-bag patients.

    Attributes
    ----------
    alpha_ : float
        The penalty that was chosen.

    References
    ----------
    Dhillon A and Singh A (2020). eBreCaP: extreme learning-based model for breast cancer survival
    prediction. *IET Systems Biology* 14(3):160-169.
    """

    _form = "rotated"

    def _solve(
        self, units: np.ndarray, sets: RiskSets, alphas: np.ndarray, counts: np.ndarray
    ) -> np.ndarray:
        return np.stack([ridge_cox(units, sets, alpha, counts) for alpha in alphas], axis=1)
