"""A clinical table as numbers, with straight or curved effects."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from bclit.errors import BclitError, suggest
from bclit.evaluation.imputation import Imputer
from bclit.survival.splines import spline_terms

MOST_LEVELS = 20
# Harrell's places for three knots and for four, which need a few hundred patients.
FEW_KNOTS, MORE_KNOTS, PATIENTS_FOR_MORE = (0.1, 0.5, 0.9), (0.05, 0.35, 0.65, 0.95), 300
# Under one ridge penalty, a term of half the spread is held back four times as hard.
CURVE_SPREAD = 0.5
# Without a penalty, a coefficient needs so many patients, and a curve so many distinct values.
PATIENTS_FOR_A_TERM, VALUES_FOR_A_CURVE = 5, 10
_LEVELS = "bclit levels"


@dataclass(repr=False, eq=False)
class ClinicalEncoder(TransformerMixin, BaseEstimator):
    """Turn any clinical table into the terms of a regression.

    Parameters
    ----------
    scale : bool, default=True
        Whether numbers get unit variance. They are centred either way.
    splines : bool, default=False
        Whether numbers get restricted cubic splines; see :func:`spline_encoder`.
    written : bool, default=False
        Whether to make terms that can be written down and used by hand, for a model with no
        penalty. Numbers then keep their units, are capped at their 99th centile and get three
        knots. Categories are set against the commonest, which takes in any of under five
        patients. The result is a DataFrame, and ``scale`` is ignored.
    impute : bool, default=False
        Whether gaps are filled from the other terms, by :class:`Imputer`. Otherwise a missing
        number takes the mean, and a missing category is a category of its own.
    rounded : bool, default=False
        Whether a written knot or cap that fewer than five patients share is rounded coarsely,
        so that publishing it gives away nobody's value.
    straight : sequence of str, default=()
        Columns that get neither a spline nor a cap.

    Attributes
    ----------
    terms_ : dict
        How each column is encoded.

    Examples
    --------
    >>> table = pd.DataFrame({"age": range(30, 90), "type": ["ductal", "ductal", "lobular"] * 20})
    >>> ClinicalEncoder(splines=True, written=True).fit_transform(table).columns.tolist()
    ['age', 'age, spline term', 'type: lobular']
    """

    scale: bool = True
    splines: bool = False
    written: bool = False
    impute: bool = False
    rounded: bool = False
    straight: Sequence[str] = ()

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        """Place the knots and find the categories of the table ``X``. ``y`` is ignored."""
        table = pd.DataFrame(X)
        self.feature_names_in_ = table.columns.to_numpy(object)
        self.n_features_in_ = table.shape[1]
        declared = getattr(X, "attrs", {}).get(_LEVELS, {})
        numbers = {n: self._number(x) for n, x in table.items() if x.dtype.kind in "iuf"}
        rest = {n: self._category(x, declared.get(n)) for n, x in table.items() if n not in numbers}
        self.terms_: dict[Any, Any] = {
            n: term for n, term in (numbers | rest).items() if term.names
        }
        if self.impute:
            self.imputer_ = Imputer().fit(self._encoded(table))
        elif self.written:
            self.means_ = np.nanmean(self._encoded(table), axis=0)
        return self

    def transform(self, X: pd.DataFrame) -> Any:
        """Return the terms of the table ``X``, with a row for each patient and no gaps."""
        check_is_fitted(self)
        table = pd.DataFrame(X)
        terms = self._encoded(table)
        if self.impute:
            terms = self.imputer_.transform(terms)
        else:
            terms = np.where(np.isnan(terms), self.means_ if self.written else 0, terms)
        if self.written:
            return pd.DataFrame(terms, table.index, self.get_feature_names_out())
        return terms

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the name of each term. ``input_features`` is ignored."""
        check_is_fitted(self)
        return np.array([name for term in self.terms_.values() for name in term.names], object)

    def _encoded(self, table: pd.DataFrame) -> np.ndarray:
        if absent := [str(name) for name in self.terms_ if name not in table]:
            raise BclitError(f"The model was fitted with {', '.join(absent)}, which X lacks.")
        columns = [term.encode(table[name]) for name, term in self.terms_.items()]
        return np.hstack([np.empty((len(table), 0)), *columns])

    def _number(self, values: pd.Series) -> _Number:
        known, name = _floats(values), str(values.name)
        known = np.zeros(1) if np.isnan(known).all() else known[~np.isnan(known)]
        if self.written:
            return self._written_number(np.sort(known), name)
        places = MORE_KNOTS if len(known) >= PATIENTS_FOR_MORE else FEW_KNOTS
        knots = _knots(known, places) if self.splines and name not in self.straight else np.empty(0)
        limits = np.quantile(known, [0.01, 0.99]) if len(knots) else (-np.inf, np.inf)
        basis = spline_terms(known.clip(*limits), knots)
        centre, rotation = basis.mean(axis=0), np.ones((1, 1))
        if len(knots):
            triangle = np.linalg.qr((basis - centre) / np.sqrt(len(known))).R
            spread = np.r_[1, np.full(len(triangle) - 1, CURVE_SPREAD)] * np.sign(triangle[0, 0])
            rotation = np.linalg.pinv(triangle, rcond=1e-9) * spread
        elif self.scale and self.splines and len(np.unique(known)) == 2:
            # As far apart as two categories are, so that 0 and 1 give the fit of "no" and "yes".
            rotation *= np.sqrt(2) / np.ptp(known)
        elif self.scale and np.ptp(known):
            rotation /= known.std() * np.sqrt(len(known) / len(values))
        names = [name + "'" * curve for curve in range(len(centre))]
        return _Number(names, knots, limits, centre, rotation)

    def _written_number(self, ordered: np.ndarray, name: str) -> _Number:
        def placed(value: float, spread: float) -> float:
            value = np.clip(value, ordered[PATIENTS_FOR_A_TERM - 1], ordered[-PATIENTS_FOR_A_TERM])
            is_rare = (ordered == value).sum() < PATIENTS_FOR_A_TERM
            return round_number(
                value, spread / 2 if self.rounded and is_rare else ordered.std() / 200
            )

        counts, knots, cap = np.unique(ordered, return_counts=True)[1], np.empty(0), np.inf
        names = [name] * int(len(ordered) - counts.max() >= PATIENTS_FOR_A_TERM)
        if len(counts) >= VALUES_FOR_A_CURVE and name not in self.straight:
            cap = placed(np.quantile(ordered, 0.99, method="inverted_cdf"), ordered.std())
            cap = cap if cap > np.median(ordered) else np.inf
            exact = _knots(ordered, FEW_KNOTS)
            found = np.unique([placed(x, np.diff(exact).min(initial=ordered.std())) for x in exact])
            if self.splines and len(found) == 3:
                knots, names = found, [name, f"{name}, spline term"]
        return _Number(names, knots, (-np.inf, cap), np.zeros(len(names)), np.eye(len(names)))

    def _category(self, values: pd.Series, levels: pd.CategoricalDtype | None) -> _Category:
        # An earlier step may have recoded the column since its levels were noted.
        noted = levels is not None and values.dropna().isin(levels.categories).all()
        declared = values.astype(levels if noted else "category").cat
        labels = [*declared.categories, "nan"]  # The last code stands for a missing value.
        counts = np.bincount(declared.codes % (size := len(labels)), minlength=size)
        counts[-1] *= not (self.impute or self.written)
        kept = seen = np.flatnonzero(counts)
        if self.written:
            kept = np.setdiff1d(np.flatnonzero(counts >= PATIENTS_FOR_A_TERM), counts.argmax())
        elif len(seen) > MOST_LEVELS:
            kept = np.sort(np.argsort(-counts, kind="stable")[: MOST_LEVELS - 1])
        names = [f"{values.name}{': ' if self.written else '_'}{labels[code]}" for code in kept]
        rows = (np.arange(size)[:, None] == kept).astype(float)
        if len(kept) < len(seen) and not self.written:
            names.append(f"{values.name}_other")
            rows = np.c_[rows, 1 - rows.sum(axis=1)]
        elif not self.written:
            rows[counts == 0] = counts @ rows / max(counts.sum(), 1)
        if self.impute or self.written:
            rows[-1] = np.nan
        return _Category(names, declared.categories, rows)


def clinical_encoder(scale: bool = True) -> ClinicalEncoder:
    """Encode any clinical table: gaps filled by the mean, categories as indicators.

    A category that the training table neither held nor declared in its ``category`` dtype is
    refused, since it is usually a typing slip. One that was declared counts as the average.

    Parameters
    ----------
    scale : bool, default=True
        Whether numbers get unit variance.

    Returns
    -------
    ClinicalEncoder
        An unfitted transformer.
    """
    return ClinicalEncoder(scale)


def spline_encoder() -> ClinicalEncoder:
    """Encode a clinical table with restricted cubic splines, scaled for one ridge penalty.

    A number is cut to its 1st and 99th percentiles, and gives a straight term of unit variance
    and up to two curved ones (``age'``, ``age''``). Those are uncorrelated with it and have half
    its spread, so the penalty straightens an effect before it flattens it. The model that
    follows must therefore not standardise its columns.

    Returns
    -------
    ClinicalEncoder
        An unfitted transformer, which treats gaps and categories as :func:`clinical_encoder` does.
    """
    return ClinicalEncoder(splines=True)


def round_number(value: float, coarsest: float) -> float:
    """The nearest multiple of 1, 2 or 5 times a power of ten, by the largest step allowed."""
    if not coarsest > 0:
        return float(value)
    steps = 10 ** np.floor(np.log10(coarsest)) * np.array([1, 2, 5])
    step = steps[steps <= coarsest].max(initial=steps[0])
    return float(f"{np.round(value / step) * step + 0:.12g}")


def with_declared_categories(X: Any) -> Any:
    """The table with a note of its text columns' levels, so that a fold may lack a rare one.

    The dtypes stay as they are, since a user's steps may choose columns by them.
    """
    if not isinstance(X, pd.DataFrame):
        return X
    text = X.select_dtypes(["object", "string", "bool"])
    if text.columns.empty:
        return X
    noted = X.copy(deep=False)
    noted.attrs = X.attrs | {
        _LEVELS: {name: x.astype("category").dtype for name, x in text.items()}
    }
    return noted


@dataclass(eq=False)
class _Number:
    names: list[str]
    knots: np.ndarray
    limits: Any
    centre: np.ndarray
    rotation: np.ndarray

    def encode(self, values: pd.Series) -> np.ndarray:
        basis = spline_terms(_floats(values).clip(*self.limits), self.knots)
        return (basis - self.centre) @ self.rotation


def _floats(values: pd.Series) -> np.ndarray:
    try:
        numbers = values.to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError):
        raise BclitError(f"{values.name} was a number in training, but here holds text.") from None
    if np.isinf(numbers).any():
        raise BclitError(f"{values.name} holds an infinite value. Correct it, or leave it empty.")
    return numbers


def _knots(values: np.ndarray, places: Sequence[float]) -> np.ndarray:
    """Three or four distinct knots, or none where the values cannot show a curve."""
    knots = np.unique(np.quantile(values, places, method="nearest"))
    if len(knots) < 3 and len(above := values[values > values.min()]) >= 10:
        # A count such as positive nodes is mostly zero; its curve lies in the rest.
        knots = np.unique([values.min(), *np.quantile(above, [0.4, 0.85], method="nearest")])
    inside = len(knots) >= 3 and np.quantile(values, 0.99) > knots[1] > np.quantile(values, 0.01)
    return knots if inside else np.empty(0)


@dataclass(eq=False)
class _Category:
    names: list[str]
    declared: pd.Index
    rows: np.ndarray
    strict: bool = True  # or else an unknown category counts as the first

    def encode(self, values: pd.Series) -> np.ndarray:
        codes = self.declared.get_indexer(values.astype(object))
        if (strange := (codes < 0) & values.notna().to_numpy()).any() and self.strict:
            level, known = str(values[strange].iloc[0]), [str(each) for each in self.declared]
            raise BclitError(
                f"{values.name} is {level!r} for a patient, which it never was in training. "
                f"{suggest(level, known)} If it is a rare category, give the whole column the "
                "dtype 'category' before splitting."
            )
        return self.rows[np.where(strange, 0, codes)]
