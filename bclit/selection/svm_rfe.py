"""Recursive feature elimination with a linear support vector machine."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import ClassifierTags, Tags
from sklearn.utils.validation import validate_data

from bclit.core.checks import check_count, require_positive
from bclit.errors import BclitError
from bclit.selection._svm_dual import Dual, add, compiled, drop, is_optimal, solve, start
from bclit.selection.labelled import RankingSelector, labelled

FIRST_WIDTH = 4.0  # A shortlist's spare places for each feature to be dropped from it.
WORST_GAP = 0.01  # In margins. Only values of wildly different sizes leave a larger error.


@dataclass(repr=False, eq=False)
class SVMRFE(RankingSelector):
    """Choose features by recursive feature elimination with a support vector machine (SVM-RFE).

    It drops the feature with the smallest weight in a linear SVM, fits again, and repeats. It
    selects what scikit-learn's ``RFE(SVC(kernel="linear"))`` selects, but faster, because each
    fit resumes from the last one.

    It takes two classes, and holds a matrix of patients by patients. It is slowest with many more
    patients than features and overlapping classes; a larger ``step`` or a smaller ``C`` helps.
    Values so large that rounding would spoil the answer, from about 100,000 at ``C=1``, are
    refused.

    Parameters
    ----------
    n_features_to_select : int, default=100
        How many features survive. With fewer in the data, all do.
    step : float, default=1
        Features dropped between fits, or a fraction of the original number.
    C : float, default=1.0
        The penalty on margin violations.
    tol : float, default=1e-09
        The solver's tolerance on the optimality conditions. Over thousands of eliminations
        small errors change who survives, so the default is far below scikit-learn's.

    Attributes
    ----------
    ranking_ : ndarray
        1 for survivors, 2 for the features dropped last, and so on.
    coef_ : ndarray
        The survivors' weights in the last fit.

    References
    ----------
    Guyon I, Weston J, Barnhill S and Vapnik V (2002). Gene selection for cancer classification
    using support vector machines. *Machine Learning* 46:389-422.

    Examples
    --------
    >>> X = np.array([[0.1, -1.0], [-0.1, -2.0], [0.2, 1.0], [-0.2, 2.0]])
    >>> SVMRFE(n_features_to_select=1).fit(X, [0, 0, 1, 1]).get_support().tolist()
    [False, True]
    """

    n_features_to_select: int = 100
    step: float = 1
    C: float = 1.0
    tol: float = 1e-9

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "SVMRFE":
        """Eliminate features until ``n_features_to_select`` are left.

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
        check_count("n_features_to_select", self.n_features_to_select)
        require_positive(self, "step", "C", "tol")
        X, y = validate_data(self, X, y, dtype=np.float64)
        X, codes, weight = labelled(X, y, sample_weight)
        if codes.max() > 1:
            raise BclitError(f"SVMRFE needs two classes; the target has {codes.max() + 1}.")
        try:
            with np.errstate(over="raise", invalid="raise"):
                self._rank(X, 2.0 * codes - 1, float(self.C) * weight)
        except FloatingPointError:
            raise BclitError(
                f"The SVM cannot be solved with C={self.C:g} and values as large as "
                f"{abs(X).max():.3g}. Correct any stray value, scale the features, or lower C."
            ) from None
        return self

    def _rank(self, X: np.ndarray, labels: np.ndarray, cost: np.ndarray) -> None:
        dual, tol = np.zeros(len(labels)), float(self.tol)
        # The intercept absorbs the means; removing them keeps the Gram matrix accurate.
        features = np.subtract(X.T, X.mean(axis=0)[:, None], order="C")
        alive, goal = np.arange(X.shape[1]), self.n_features_to_select
        step = int(min(self.step, len(alive)) if self.step >= 1 else max(1, self.step * len(alive)))
        dropped_in, rounds = np.zeros(len(alive), dtype=int), 0
        while True:
            # Starting afresh each time the features halve stops rounding errors from piling up.
            state = start(features, labels, cost, dual)
            solve(state, tol)
            if not is_optimal(state, 2 * tol + WORST_GAP):
                raise FloatingPointError
            dual, surplus = state.value[: len(dual)], len(alive) - goal
            if surplus <= 0:
                break
            if step > 1 and 30 * step > len(alive) + len(dual):  # Starting afresh is quicker.
                order = np.argsort(np.abs(np.einsum("ij,j->i", features, dual)), kind="stable")
                order = order[: min(step, surplus)]
            else:
                count = min(surplus, max(1, len(alive) // 2 // step) * step)
                order, dual = _eliminate(state, count, step, tol)
            dropped_in[alive[order]] = rounds + 1 + np.arange(len(order)) // step
            rounds = dropped_in.max()
            alive, features = np.delete(alive, order), np.delete(features, order, axis=0)
        self.support_ = dropped_in == 0
        self.ranking_ = np.where(self.support_, 1, rounds + 2 - dropped_in)
        self.coef_ = features @ dual
        self.selected_ = alive[np.argsort(-np.abs(self.coef_), kind="stable")]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags


def _eliminate(state: Dual, count: int, step: int, tol: float) -> tuple[np.ndarray, np.ndarray]:
    """The ``count`` features to drop, in order, refitting after every ``step``; and the last dual.

    A run of fits looks only at a shortlist of the smallest weights. The other features are then
    checked against all its fits at once. If one should have gone, the run is repeated with a
    longer list, so the list's length affects only speed.
    """
    features, n = state.features, len(state.labels)
    norm = np.sqrt(np.einsum("ij,ij->i", features, features))
    run = max(1, int(np.sqrt(len(features)) + 16) // step) * step
    order: list[int] = []
    width = FIRST_WIDTH
    while len(order) < count:
        size = np.where(state.alive, np.abs(features @ state.value[:n]), np.inf)
        last = min(int((1 + width) * run), len(features) - len(order) - 1)
        listed = size <= np.partition(size, last)[last]
        shortlist, trial = np.flatnonzero(listed), state.copy()
        block = np.ascontiguousarray(features[shortlist].T)
        gone = np.empty(min(run, count - len(order)), np.int64)
        bar = np.empty(-(-len(gone) // step))
        duals = np.empty((len(bar), n))
        _run(trial, shortlist, block, step, tol, gone, duals, bar)
        # A weight moves by at most its feature's norm times the distance that the dual moves.
        distance = np.linalg.norm(duals - duals[0], axis=1).max()
        suspects = np.flatnonzero(~listed & (size - norm * distance <= bar.max()))
        batches = (suspects[first : first + 256] for first in range(0, len(suspects), 256))
        if any((np.abs(features[batch] @ duals.T) <= bar).any() for batch in batches):
            width *= 2
        else:
            state, width = trial, max(1.0, width * 0.97)
            order.extend(gone.tolist())
    return np.array(order), state.value[:n]


@compiled
def _run(
    state: Dual,
    shortlist: np.ndarray,
    block: np.ndarray,
    step: int,
    tol: float,
    gone: np.ndarray,
    duals: np.ndarray,
    bar: np.ndarray,
) -> None:
    """Drop features of the shortlist, whose values are the columns of ``block``.

    Fills in which are ``gone``, each fit's dual, and the ``bar`` that an outsider's weight must
    exceed in each fit. To return them would turn a Ctrl-C into numba's SystemError.
    """
    fits, count = len(bar), len(gone)
    blank = np.zeros(len(shortlist))  # Infinite for those already dropped.
    for fit in range(fits):
        weight = blank.copy()
        for i in range(len(block)):
            duals[fit, i] = state.value[i]
            if duals[fit, i]:
                add(weight, duals[fit, i], block[i])
        for done in range(fit * step, min(count, (fit + 1) * step)):
            place, least = 0, np.inf
            for a in range(len(weight)):
                if abs(weight[a]) < least:
                    place, least = a, abs(weight[a])
            if least == np.inf:
                raise FloatingPointError
            gone[done], bar[fit] = shortlist[place], least * (1 + 1e-9)  # Near ties count too.
            weight[place] = blank[place] = np.inf
            drop(state, gone[done])
        solve(state, tol)
