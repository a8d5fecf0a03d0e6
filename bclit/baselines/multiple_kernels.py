"""Multiple-kernel learning: a support vector machine that learns how much each block counts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.svm import SVC, LinearSVC

from bclit.core.checks import require_positive
from bclit.core.kernels import inverse_root, scaled_kernel
from bclit.errors import BclitError
from bclit.survival.base import SurvivalModel, folds
from bclit.survival.censoring import early_status
from bclit.survival.risk_sets import RiskSets

KERNELS = ("rbf", "poly")


@dataclass(repr=False, eq=False, kw_only=True)
class GPMKL(SurvivalModel):
    """Classify status at a horizon with a learnt blend of kernels, after Sun and others (2018).

    Each block has a radial and a quadratic kernel. Their weights are positive and sum to one.
    Risk is the machine's margin on the side of an early event.

    Parameters
    ----------
    standardise : bool, default=True
        Whether each feature is first scaled to unit variance, so that its unit does not
        matter.
    blocks : sequence of str, optional
        The block of each column. By default it is what precedes ``__`` in the column's
        name, as ``ColumnTransformer`` writes it; columns without that form one block.
    horizon : float, default=5
        The time at which each patient's status is read, in the unit of the training times.
    censored : {"weight", "short"}, default="weight"
        How patients who were censored before the horizon are treated. "weight" leaves them
        out and weights the others by the inverse probability of censoring. "short" counts
        them as early events, which is biased.
    C : float or sequence of float, default=(0.3, 3)
        The machine's penalty on errors, or candidates to compare in ``cv`` folds.
    cv : int or None, default=3
        The number of cross-validation folds that choose ``C``.
    n_iter : int, default=5
        Rounds of fitting the machine and reweighting the kernels.
    n_landmarks : int, default=1000
        Beyond this many patients the blend is learnt on a sample of them, and the machine
        is then fitted to everyone through a low-rank (Nyström) approximation.

    Attributes
    ----------
    kernel_weights_ : dict
        The weight of each pair of block and kernel.

    References
    ----------
    Sun D, Li A, Tang B and Wang M (2018). Integrating genomic data and pathological images to
    effectively predict breast cancer clinical outcome. *Computer Methods and Programs in
    Biomedicine* 161:45-53.
    """

    blocks: Sequence[str] | None = None
    horizon: float = 5
    censored: str = "weight"
    C: float | Sequence[float] = (0.3, 3)
    cv: int | None = 3
    n_iter: int = 5
    n_landmarks: int = 1000

    def _fit(self, X: np.ndarray, sets: RiskSets) -> None:
        require_positive(self, "C", "n_iter", "n_landmarks")
        names = getattr(self, "feature_names_in_", [""] * X.shape[1])
        prefixes = [name.split("__")[0] if "__" in name else "" for name in names]
        self.blocks_ = np.asarray(prefixes if self.blocks is None else self.blocks)
        if len(self.blocks_) != X.shape[1]:
            raise BclitError(f"blocks must name the block of each of the {X.shape[1]} columns.")
        early, weight = early_status(sets.y, self.horizon, self.censored)
        X, early, weight = (each[weight > 0] for each in (X, early, weight))
        weight = weight / weight.mean()
        # Rows are in order of time, so an even spread that includes both ends has both classes.
        sample = np.linspace(0, len(X) - 1, min(max(self.n_landmarks, 2), len(X))).astype(int)
        self.landmarks_ = X[sample]
        keys = [(block, kind) for block in dict.fromkeys(self.blocks_.tolist()) for kind in KERNELS]
        kernels = np.array([self._kernel(self.landmarks_, *key) for key in keys])
        spread = kernels.diagonal(0, 1, 2).mean(axis=1) - kernels.mean(axis=(1, 2))
        self.spread_ = np.maximum(spread, 1e-6)

        shares = np.full(len(keys), 1 / len(keys))
        blend = np.tensordot(shares / self.spread_, kernels, 1)
        self.C_ = self._tune(blend, early[sample], weight[sample])
        for done in range(1, self.n_iter + 1):
            self.dual_ = _dual(blend, early[sample], weight[sample], self.C_)
            # The best shares for a fixed machine are in proportion to its norm in each kernel.
            norms = shares * np.sqrt(abs(kernels @ self.dual_ @ self.dual_) / self.spread_)
            if done < self.n_iter and norms.any():
                shares = norms / norms.sum()
                blend = np.tensordot(shares / self.spread_, kernels, 1)
        self.kernel_weights_ = dict(zip(keys, shares.tolist(), strict=True))
        if len(sample) < len(X):
            root = inverse_root(blend)
            machine = LinearSVC(C=self.C_ * len(sample) / len(X), dual=False)
            self.dual_ = root @ machine.fit(self._blend(X) @ root, early, weight).coef_[0]

    def _tune(self, blend: np.ndarray, early: np.ndarray, weight: np.ndarray) -> float:
        """The ``C`` whose held-out margins correlate best with status, with the kernels equal."""
        candidates = np.sort(self.C, axis=None)
        merit = np.zeros(len(candidates))
        for held in folds(early if early.mean() < 0.5 else ~early, self.cv):
            inner, outer = blend[~held][:, ~held], blend[held][:, ~held]
            for place, C in enumerate(candidates):
                margin = outer @ _dual(inner, early[~held], weight[~held], C)
                spread = np.cov(margin, early[held], aweights=weight[held])
                merit[place] += spread[0, 1] / np.sqrt(spread[0, 0] + 1e-30)
        return candidates[merit.argmax()]

    def _kernel(self, X: np.ndarray, block: str, kind: str) -> np.ndarray:
        columns = self.blocks_ == block
        return scaled_kernel(X[:, columns], self.landmarks_[:, columns], kind)

    def _blend(self, X: np.ndarray) -> np.ndarray:
        blend = np.zeros((len(X), len(self.landmarks_)))
        for (key, share), spread in zip(self.kernel_weights_.items(), self.spread_, strict=True):
            blend += share / spread * self._kernel(X, *key)
        return blend

    def _risk(self, X: np.ndarray) -> np.ndarray:
        return self._blend(X) @ self.dual_


def _dual(kernel: np.ndarray, early: np.ndarray, weight: np.ndarray, C: float) -> np.ndarray:
    machine = SVC(kernel="precomputed", C=C).fit(kernel, early, weight)
    return np.bincount(machine.support_, machine.dual_coef_[0], len(kernel))
