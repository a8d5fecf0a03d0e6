"""Rank and bin the training columns, once for all trees."""

import numpy as np

from bclit.forests._compiled import Columns, Views, kernel

BATCH_CELLS = 1_000_000  # ranked at a time, so that Ctrl-C is heard
# Values that differ by less than this share of their size, and of their column's range, are tied,
# so that no cut falls between 0.3 and 0.1 + 0.2.
ROUNDING = 2.0**-23


def make_views(columns: Columns) -> Views:
    keys, n_categories = columns.values.copy(), columns.n_categories
    p, n = keys.shape
    second, gaps = np.zeros(p, np.int64), np.isnan(keys)
    if gaps.any():
        twice = np.flatnonzero(gaps.any(axis=1) & (n_categories == 0))
        second[twice] = p + np.arange(len(twice))
        highest = np.where(gaps, np.where(n_categories, n_categories, np.inf)[:, None], keys)
        keys = np.vstack([highest, np.where(gaps[twice], -np.inf, keys[twice])])
    n_bins = 64 if n < 400 else 256
    # Bins narrow towards both ends, where one row moves a cut's score the most.
    bin_at = (np.arccos(1 - (2 * np.arange(n) + 1) / n) * (n_bins / np.pi)).astype(np.uint8)
    ranks, bins = np.empty(keys.shape, np.uint32), np.empty(keys.shape, np.uint8)
    variety = np.zeros((len(keys), 2 * n_bins), np.uint8)
    tied, size = np.zeros(len(keys), bool), BATCH_CELLS // n + 1
    for start in range(0, len(keys), size):
        part = slice(start, start + size)
        orders = keys[part].argsort()
        _rank(keys[part], orders, bin_at, ranks[part], bins[part], variety[part], tied[part])
    return Views(keys, ranks, bins, variety, tied, second, n_categories)


@kernel
def _rank(
    keys: np.ndarray,
    orders: np.ndarray,
    bin_at: np.ndarray,
    ranks: np.ndarray,
    bins: np.ndarray,
    variety: np.ndarray,
    tied: np.ndarray,
) -> None:
    n, n_bins = len(bin_at), variety.shape[1] // 2
    for view in range(len(keys)):
        key, order, values, start = keys[view], orders[view], variety[view], 0
        span = key[order[-1]] - key[order[0]]
        for rank in range(n):
            row, following = np.uint64(order[rank]), np.uint64(order[min(rank + 1, n - 1)])
            ranks[view, row] = rank
            if key[following] - key[row] < ROUNDING * min(abs(key[row]), span):
                key[following] = key[row]
            if rank + 1 == n or key[following] != key[row]:
                # A common value takes the bin of its middle, and so has that bin to itself.
                own = bin_at[np.uint64((start + rank) >> 1)]
                values[n_bins + own] = 1 + (values[n_bins + own] > 0)
                tied[view] |= start < rank
                while start <= rank:
                    bins[view, np.uint64(order[np.uint64(start)])] = own
                    start += 1
        for k in range(n_bins - 1, 0, -1):
            values[k] = min(2, values[2 * k] + values[2 * k + 1])
