"""Missing predictors: one best guess to predict with, and random draws to estimate with."""

import warnings
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin

MOST_RELATED = 40  # columns that are filled from each other; the cost grows as their cube
_ROUNDS, _CHAINED_ROUNDS, _DONORS, _MOST_CODES = 15, 5, 5, 12


class Imputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Fill each missing number by linear regression on the numbers that the patient does have.

    The outcome is never used, so new patients are filled as the training patients were. The
    regressions follow from one covariance matrix, estimated by the EM algorithm, and a filled
    value stays within the training range. Columns after the first 40, such as genes behind the
    clinical variables, are filled by their mean. Columns of text pass through unchanged.

    Examples
    --------
    >>> table = pd.DataFrame({"a": range(100), "b": range(0, 200, 2)})
    >>> Imputer().fit(table).transform(pd.DataFrame({"a": [70], "b": [np.nan]})).round(-1)
        a      b
    0  70  140.0
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn how the columns of ``X``, a table or an array, vary together. ``y`` is ignored."""
        values = self._numbers(X)
        known = ~np.isnan(values)
        count = np.maximum(known.sum(axis=0), 1)
        self.mean_ = values.sum(axis=0, where=known) / count
        centred = values[:, :MOST_RELATED] - self.mean_[:MOST_RELATED]
        known = known[:, :MOST_RELATED]
        spread = np.sqrt(np.square(centred).sum(axis=0, where=known) / count[:MOST_RELATED])
        self.scale_ = np.where(spread > 1e-12, spread, 1)
        scaled, identity = centred / self.scale_, np.eye(len(spread))
        self.range_ = np.fmin.reduce(scaled, initial=0), np.fmax.reduce(scaled, initial=0)
        self.centre_, self.precision_ = np.zeros(len(spread)), identity
        patterns = _patterns(~known)
        for _ in range(1 if known.all() else _ROUNDS):
            filled, unknown = self._expected(scaled, *patterns)
            self.centre_, before = filled.mean(axis=0), self.precision_
            filled = filled - self.centre_
            # One imagined patient a column keeps the matrix invertible.
            self.precision_ = np.linalg.inv((filled.T @ filled + unknown + identity) / len(filled))
            if np.allclose(self.precision_, before, rtol=0.01, atol=0.01):
                break
        return self

    def transform(self, X: Any) -> Any:
        """Return ``X``, as the table or array that it was, with no number missing."""
        values = self._numbers(X)
        gaps = np.isnan(values)
        if not gaps.any():
            return X
        filled = np.where(gaps, self.mean_, values)
        scaled = (values[:, :MOST_RELATED] - self.mean_[:MOST_RELATED]) / self.scale_
        expected = self._expected(scaled, *_patterns(gaps[:, :MOST_RELATED]))[0]
        filled[:, :MOST_RELATED] += (
            gaps[:, :MOST_RELATED] * expected.clip(*self.range_) * self.scale_
        )
        if not isinstance(X, pd.DataFrame):
            return filled
        if all(dtype.kind == "f" for dtype in X.dtypes):  # One block is much quicker to read.
            return pd.DataFrame(filled, X.index, X.columns)
        table, names = X.copy(deep=False), X.columns[_are_numbers(X)]
        for column in np.flatnonzero(gaps.any(axis=0)):
            table[names[column]] = filled[:, column]
        return table

    def _numbers(self, X: Any) -> np.ndarray:
        if isinstance(X, pd.DataFrame):
            numbers = _are_numbers(X)
            return (X if numbers.all() else X.loc[:, numbers]).to_numpy(float, na_value=np.nan)
        return np.asarray(X, dtype=float)

    def _expected(
        self, scaled: np.ndarray, patterns: np.ndarray, pattern: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row with its gaps at their conditional means, and the variance that those lack."""
        both = patterns[:, :, None] & patterns[:, None, :]
        variances = np.linalg.inv(np.where(both, self.precision_, np.eye(len(self.centre_)))) * both
        centred = np.nan_to_num(scaled - self.centre_)
        rows = np.flatnonzero(patterns.sum(axis=1)[pattern])
        pull = centred[rows] @ self.precision_
        centred[rows] -= (variances[pattern[rows]] @ pull[:, :, None])[:, :, 0]
        return centred + self.centre_, np.tensordot(np.bincount(pattern), variances, 1)


def _are_numbers(X: pd.DataFrame) -> np.ndarray:
    return np.array([dtype.kind in "biuf" for dtype in X.dtypes], bool)


def _patterns(gaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows of ``gaps``, and which of them each row is."""
    codes = gaps @ (1 << np.arange(gaps.shape[1]))
    _, first, pattern = np.unique(codes, return_index=True, return_inverse=True)
    return gaps[first], pattern


def imputed_tables(
    X: pd.DataFrame, cause: np.ndarray, time: np.ndarray, count: int = 20, seed: int = 0
) -> Iterator[pd.DataFrame]:
    """Complete ``X`` in ``count`` random ways by chained equations, or give it once if complete.

    Each variable is drawn by predictive mean matching on the others and on the outcome, which
    enters as each cause's event indicator and Nelson-Aalen cumulative hazard. So these tables
    serve to estimate coefficients, and must never be used to score their own patients.
    """
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer

    gaps = X.columns[X.isna().any() & X.notna().any()]
    if gaps.empty:
        yield X
        return
    levels = {name: pd.Categorical(x) for name, x in X.items() if x.dtype.kind not in "iuf"}
    codes = X.assign(**{n: np.where(x.isna(), np.nan, x.codes) for n, x in levels.items()})
    step = np.unique(time, return_inverse=True)[1]
    at_risk = np.bincount(step)[::-1].cumsum()[::-1]
    events = [cause == each for each in range(1, cause.max() + 1)]
    hazards = [(np.bincount(step, event) / at_risk).cumsum()[step] for event in events]
    # What an outcome says of a gap depends on the other predictors. Without that, effects shrink.
    whole = X.select_dtypes("number").dropna(axis=1).to_numpy(float)[:, : len(X) // 100]
    products = [whole * each[:, None] for each in (events[0], hazards[0])]
    values = np.column_stack([codes.to_numpy(float, na_value=np.nan), *events, *hazards, *products])
    for draw in range(count):
        chain = IterativeImputer(
            _Matching([seed, draw]),
            max_iter=_CHAINED_ROUNDS if len(gaps) > 1 else 1,
            initial_strategy="most_frequent",
            skip_complete=True,
            keep_empty_features=True,
        )
        # Random draws never settle, and are not meant to.
        with warnings.catch_warnings(action="ignore"):
            drawn = dict(zip(X, chain.fit_transform(values).T, strict=False))
        drawn |= {name: x.categories[drawn[name].astype(int)] for name, x in levels.items()}
        yield X.assign(**{name: drawn[name] for name in gaps})


@dataclass(repr=False, eq=False)
class _Matching(BaseEstimator):
    """Predictive mean matching: a gap takes the value of one of five patients predicted alike.

    The gaps are predicted from a bootstrap sample, so that draws differ as the fit might.
    """

    seed: list[int]

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.rng_ = np.random.default_rng([*self.seed, zlib.crc32(X.tobytes())])
        self.codes_, self.donors_ = [np.unique(column) for column in X.T], y
        design, target = self._design(X), _as_columns(y, np.unique(y))
        rows = self.rng_.integers(len(y), size=len(y))
        self.coef_ = np.linalg.lstsq(design[rows], target[rows])[0]
        self.noise_ = 0.01 * target.std()  # It parts patients who are predicted exactly alike.
        self.tree_ = KDTree(
            self.rng_.normal(design @ np.linalg.lstsq(design, target)[0], self.noise_)
        )
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        ranks = np.arange(min(_DONORS, len(self.donors_))) + 1
        predicted = self.rng_.normal(self._design(X) @ self.coef_, self.noise_)
        near = self.tree_.query(predicted, ranks)[1]
        return self.donors_[self.rng_.permuted(near, axis=1)[:, 0]]

    def _design(self, X: np.ndarray) -> np.ndarray:
        return np.column_stack([np.ones(len(X)), *map(_as_columns, X.T, self.codes_)])


def _as_columns(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """A variable with few values as an indicator for each, and any other as it is."""
    return 1.0 * (values[:, None] == codes) if 2 < len(codes) <= _MOST_CODES else values[:, None]
