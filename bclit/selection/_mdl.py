"""Supervised discretisation by Fayyad and Irani's minimum description length (MDL) rule.

A feature is cut where class entropy falls most, and each side is cut again, for as long as a
cut saves more bits than it takes to describe. A cut costs ``log2(n - 1)`` bits, as in R's
``discretization``. Weka counts only the places between distinct values, so the two agree
except on tied values, where Weka cuts a little more readily.
"""

from typing import NamedTuple

import numpy as np

from bclit.core import compiling
from bclit.core.compiling import kernel
from bclit.selection.labelled import Labelled

BLOCK = 256  # features sorted at a time, so that the work stays in the processor's cache
MOST_PACKED = 2**12  # beyond this many patients, their numbers would crowd the values out of a key
TIE = 1e-9  # entropies this close are equal, and the lowest cut wins
ROUNDING = 1e-6  # bits by which a bound may fall short of what it bounds

# Helpers allocate nothing, and counting references to their arrays would cost more than their work.
helper = compiling.helper(_nrt=False)


class Intervals(NamedTuple):
    """For each feature, how its MDL intervals relate to the classes. Entropies are in bits."""

    information_gain: np.ndarray
    entropy: np.ndarray
    chi_squared: np.ndarray
    first_gain: np.ndarray  # of the best single cut, whether or not the rule accepts it


def mdl_intervals(data: Labelled) -> Intervals:
    """Cut every feature into intervals and score them.

    Weights are rescaled to sum to Kish's effective sample size, so that their unit does not
    matter and unequal weights do not pass for extra evidence.
    """
    patients, features = data.X.shape
    weight = np.ones(patients)
    if np.ptp(data.weight):
        weight = data.weight * data.weight.sum() / (data.weight @ data.weight)
    by_class = weight * (data.y == np.arange(data.y.max() + 1)[:, None])
    scores = np.zeros((features, 4))
    for start in range(0, features, BLOCK):
        block = slice(start, start + BLOCK)
        values = np.require(data.X[:, block].T, float, ["C", "W"])
        _cut_features(values, argsort(values), data.y, by_class, scores[block])
    return Intervals(*scores.T)


def argsort(values: np.ndarray) -> np.ndarray:
    """The order of each row, in about half the time of NumPy's ``argsort``.

    NumPy sorts 32-bit numbers much faster than it orders 64-bit ones. So each value is rounded,
    with its position in the bits that this frees, and the few that rounding tied are put right.
    """
    if values.shape[1] > MOST_PACKED:
        return values.argsort().astype(np.int32)
    mask = 2 ** (values.shape[1] - 1).bit_length() - 1
    keys = _pack(values, mask)
    keys.sort()
    _unpack(values, keys, mask)
    return keys


@kernel
def _pack(values: np.ndarray, mask: int) -> np.ndarray:
    shifted = np.empty(values.shape, dtype=np.float32)
    keys = shifted.view(np.int32)
    for row in range(len(values)):
        for place in range(values.shape[1]):
            # Differences keep their precision however far the values are from zero.
            shifted[row, place] = values[row, place] - values[row, 0]
        for place in range(values.shape[1]):
            bits = keys[row, place]
            # Read as integers, negative floats run backwards.
            keys[row, place] = ((bits ^ ((bits >> 31) & 0x7FFFFFFF)) & ~mask) | place
    return keys


@kernel
def _unpack(values: np.ndarray, keys: np.ndarray, mask: int) -> None:
    """Turn sorted keys into positions, finishing the order by insertion."""
    for row in range(len(values)):
        own, order = values[row], keys[row]
        for rank in range(len(own)):
            place = order[rank] & mask
            while rank and own[np.uint32(order[rank - 1])] > own[np.uint32(place)]:
                order[rank] = order[rank - 1]
                rank -= 1
            order[rank] = place


@helper
def xlogx(count: float) -> float:
    """``count * log2(count)``, which is zero at zero."""
    return count * np.log2(count) if count > TIE else 0.0


@helper
def _describe(below: np.ndarray, start: int, stop: int) -> tuple[float, float, int]:
    """The size, class entropy and number of classes of the patients between two places."""
    size, terms, present = 0.0, 0.0, 0
    for label in range(len(below)):
        count = below[label, stop] - below[label, start]
        size += count
        terms += xlogx(count)
        present += count > 0
    return size, (xlogx(size) - terms) / size, present


@helper
def _bound_savings(
    below: np.ndarray, start: int, stop: int, sizes: np.ndarray, bounds: np.ndarray
) -> None:
    """The most bits that a cut at each place between two others could save, with no logarithm.

    A cut saves the sum of ``O log(O / E) - O + E`` over its table of observed and expected
    counts, and each term is at most ``(O - E)**2 / (E + min(O, E))`` nats.
    """
    total = 0.0
    for i in range(len(bounds)):
        sizes[i] = bounds[i] = 0.0
    for counts in below:
        own, first = counts[start + 1 : stop], counts[start]
        total += counts[stop] - first
        for i in range(len(bounds)):
            sizes[i] += own[i] - first
    for counts in below:
        own, first, whole = counts[start + 1 : stop], counts[start], counts[stop] - counts[start]
        for i in range(len(bounds) if whole > 0 else 0):
            expected = sizes[i] * (whole / total)
            excess = own[i] - first - expected
            left = 2 * expected + min(excess, 0.0)
            right = 2 * (whole - expected) - max(excess, 0.0)
            bounds[i] += excess * excess * (left + right) / max(left * right * np.log(2), TIE**2)


@helper
def _best_cut(
    below: np.ndarray, start: int, stop: int, bits: float, scratch: np.ndarray
) -> tuple[int, float, float]:
    """The place between two others that leaves the fewest of their ``bits``, and its weighing."""
    bounds = scratch[0][: stop - start - 1]
    _bound_savings(below, start, stop, scratch[1], bounds)
    likeliest, highest = 0, 0.0
    for i in range(len(bounds)):
        if bounds[i] > highest:
            likeliest, highest = i, bounds[i]
    tried = _weigh_cut(below, start, start + 1 + likeliest, stop)
    best, least, cost = 0, np.inf, 0.0
    for i in range(len(bounds)):
        if i == likeliest or bounds[i] >= bits - tried[0] - ROUNDING:
            cut = start + 1 + i
            own = tried if i == likeliest else _weigh_cut(below, start, cut, stop)
            if own[0] < least - TIE:
                best, least, cost = cut, own[0], own[1]
    return best, least, cost


@helper
def _weigh_cut(below: np.ndarray, start: int, cut: int, stop: int) -> tuple[float, float]:
    """The bits that a cut leaves, and those that it takes to describe its two sides."""
    n1, h1, k1 = _describe(below, start, cut)
    n2, h2, k2 = _describe(below, cut, stop)
    return n1 * h1 + n2 * h2, k1 * h1 + k2 * h2


@helper
def _tabulate(
    values: np.ndarray, order: np.ndarray, y: np.ndarray, by_class: np.ndarray, below: np.ndarray
) -> int:
    """List each class's weight below both ends, and below each place that is worth a cut.

    The result is the position of the upper end in the list.
    """
    # Two classes at a time, so that their additions overlap.
    for label in range(0, len(below), 2):
        other, found, last = min(label + 1, len(below) - 1), np.uint64(1), len(order) - 1
        lower = np.uint32(order[0])
        first, second = by_class[label, lower], by_class[other, lower]
        tied_below, tied = True, values[lower] == values[np.uint32(order[1])]
        for rank in range(1, last + 1):
            upper = np.uint32(order[rank])
            tied_above = values[upper] == values[np.uint32(order[np.uint32(min(rank + 1, last))])]
            below[label, found], below[other, found] = first, second
            # The best cut never parts untied neighbours of one class (Fayyad and Irani's theorem).
            found += np.uint64((not tied) & (tied_below | tied_above | (y[lower] != y[upper])))
            first, second = first + by_class[label, upper], second + by_class[other, upper]
            lower, tied_below, tied = upper, tied, tied_above
        below[label, found], below[other, found] = first, second
    return int(np.int64(found))


@helper
def _same(first: np.ndarray, second: np.ndarray) -> bool:
    place = 0
    while place < len(first) and first[place] == second[place]:
        place += 1
    return place == len(first)


@kernel
def _cut_features(
    values: np.ndarray, order: np.ndarray, y: np.ndarray, by_class: np.ndarray, scores: np.ndarray
) -> None:
    below = np.zeros((len(by_class), len(y) + 1))
    scratch, runs = np.empty((2, len(y))), np.empty((len(y), 2), dtype=np.int64)
    for feature in range(len(values)):
        if feature and _same(values[feature], values[feature - 1]):
            # Neighbouring genes often have one copy number in every patient.
            scores[feature] = scores[feature - 1]
            continue
        end = _tabulate(values[feature], order[feature], y, by_class, below)
        total, class_entropy, _ = everyone = _describe(below, 0, end)
        runs[0, 0], runs[0, 1], waiting = 0, end, 1
        while waiting:
            waiting -= 1
            start, stop = runs[waiting, 0], runs[waiting, 1]
            whole = stop - start == end
            size, entropy, classes = everyone if whole else _describe(below, start, stop)
            if stop - start > 1:
                cut, left, cost = _best_cut(below, start, stop, size * entropy, scratch)
                gain = entropy - left / size
                if whole:
                    scores[feature, 3] = gain
                cost += np.log2(max(size - 1, 1.0) * (3.0**classes - 2)) - classes * entropy
                if gain > TIE and gain * size >= cost:
                    runs[waiting, 1], runs[waiting + 1, 0], runs[waiting + 1, 1] = cut, cut, stop
                    waiting += 2
                    continue
            if not whole:
                scores[feature, 0] += size / total * (class_entropy - entropy)
                scores[feature, 1] -= xlogx(size / total)
                for label in range(len(below)):
                    expected = size * below[label, end] / total
                    observed = below[label, stop] - below[label, start]
                    scores[feature, 2] += (observed - expected) ** 2 / expected
