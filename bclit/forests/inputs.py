"""Check a user's features, and lay them out with the outcome for the compiled code."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from bclit.core.checks import check_weights, row_order
from bclit.errors import BclitError, suggest
from bclit.forests._compiled import MAX_CATEGORIES, Columns, Outcome

WEIGHTS = 1e-100, 1e100  # within which their squares can be added up


def find_categories(X: Any) -> dict[int, pd.CategoricalDtype]:
    """The categories of each text or categorical column of a DataFrame, by position."""
    found: dict[int, pd.CategoricalDtype] = {}
    if not isinstance(X, pd.DataFrame):
        return found
    for position, dtype in enumerate(X.dtypes):
        if dtype.kind in "biuf":
            continue
        column = X.iloc[:, position].infer_objects()
        if column.dtype.kind in "mMc":
            raise BclitError(f"Column {column.name!r} holds {dtype}. Convert it to real numbers.")
        if column.dtype.kind in "biuf":
            continue
        categorical = pd.Categorical(column)
        if not categorical.ordered:
            categorical = categorical.remove_unused_categories()
            if len(categorical.categories) > MAX_CATEGORIES:
                raise BclitError(
                    f"Column {column.name!r} has {len(categorical.categories)} categories and "
                    f"the limit is {MAX_CATEGORIES}. Drop it if it identifies patients, convert "
                    "it if it holds numbers as text, or merge its rare categories."
                )
        found[position] = categorical.dtype
    return found


def as_table(X: Any) -> pd.DataFrame | np.ndarray:
    """A DataFrame as it is, and anything else as a matrix of numbers."""
    if isinstance(X, pd.DataFrame) and X.size:
        return X
    # check_array takes longer than a small forest's prediction.
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biuf":
        return X
    X = check_array(X, accept_sparse="csr", dtype=np.float64, ensure_all_finite=False)
    return X.toarray() if sparse.issparse(X) else X


def category_codes(values: Any, dtype: pd.CategoricalDtype, name: object) -> np.ndarray:
    """The position of each value among the categories; NaN where it is missing."""
    values = np.asarray(values, dtype=object)
    codes = dtype.categories.astype(object).get_indexer(values)
    unseen = values[(codes < 0) & pd.notna(values)]
    if len(unseen):
        raise BclitError(
            f"Column {name!r} holds the category {unseen[0]!r}, which the forest did not see in "
            f"training. {suggest(str(unseen[0]), map(str, dtype.categories))}"
        )
    return np.where(codes < 0, np.nan, codes)


def encode(X: pd.DataFrame | np.ndarray, categories: dict[int, pd.CategoricalDtype]) -> Columns:
    """Turn a table into numbers, with NaN for a gap; infinite values are refused by column."""
    names = X.columns if isinstance(X, pd.DataFrame) else range(X.shape[1])
    n_categories = np.zeros(X.shape[1], np.int64)
    if categories:
        X = pd.DataFrame(X).copy()
        for position, dtype in categories.items():
            X.isetitem(position, category_codes(X.iloc[:, position], dtype, names[position]))
            n_categories[position] = 0 if dtype.ordered else len(dtype.categories)
    if isinstance(X, pd.DataFrame):
        try:
            X = X.to_numpy(np.float64, na_value=np.nan)
        except (TypeError, ValueError) as error:
            text = [names[position] for position in find_categories(X)]
            raise BclitError(f"Columns {text} held numbers in training, but now do not.") from error
    values = np.array(X.T, np.float64, order="C")
    if np.isinf(values).any():
        faulty = np.flatnonzero(np.isinf(values).any(axis=1))
        listed = ", ".join(repr(names[position]) for position in faulty[:5].tolist())
        raise BclitError(
            f"Infinite values in {len(faulty)} column(s): {listed}"
            f"{', ...' if len(faulty) > 5 else ''}. Correct them, or make them missing (NaN)."
        )
    return Columns(values, n_categories)


def read_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    one_for_all = np.isscalar(sample_weight)
    weight = check_weights([sample_weight] * n_rows if one_for_all else sample_weight, n_rows)
    if sample_weight is not None and (weight != weight.clip(*WEIGHTS) * (weight > 0)).any():
        raise BclitError(f"A weight must be 0, or lie between {WEIGHTS[0]} and {WEIGHTS[1]}.")
    return weight


def gaps_last(values: np.ndarray) -> np.ndarray:
    """The values, with each gap as the largest number, so that gaps sort as ties."""
    gaps = np.isnan(values)
    return np.where(gaps, np.finfo(float).max, values) if gaps.any() else values


def in_order(outcome: Outcome, time: np.ndarray, values: np.ndarray) -> tuple[Outcome, np.ndarray]:
    """The outcome in order of time, events ahead of censorings, and the order that sorts it."""
    order = row_order(gaps_last(values).T, time, -outcome.label.astype(int), outcome.weight)
    return Outcome._make(part[order] for part in outcome), order
