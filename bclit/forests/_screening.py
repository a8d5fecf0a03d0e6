"""Rule out most cuts of a node without sorting it.

One pass adds up the rows' terms in the bins of eight columns at a time. From those sums comes a
score that some cut surely reaches and, for each bin, a score that no cut in it or at its end can
pass. Only bins that might hold the best cut are then sorted, so the result is a full search's.

The second bound needs a floor under the variance. The exact log-rank variance is the sum, over
pairs of a left and a right row, of their weights times the lesser REACH. Cut REACH into three
stretches: within one of length ``d``, the lesser of two parts is at least their product over
``d``. So the variance is at least three products of a left and a right sum, the FLOORS, which in
practice give nine tenths of it. Every other rule's variance is exactly one such product.

Terms are rounded to whole units, which add up exactly, and both bounds allow for that rounding.
"""

import math
from typing import NamedTuple

import numpy as np

from bclit.forests._compiled import Views, helper, routine
from bclit.forests._lanes import (
    LANES,
    add_line,
    copy_line,
    greater,
    if_less,
    in_each_lane,
    lesser,
    set_line,
    transposed,
)
from bclit.forests._rules import REACH, RESIDUAL, SHARE, WEIGHT

# The columns of `units` and `sums`: RESIDUAL, SHARE, and these. There are three FLOORS.
POSITIVE, ROWS, VARIETY, FLOORS = range(2, 6)
UNITS = 2.0**30  # in a node's total RESIDUAL and SHARE
EXACT = 2**24  # single precision counts this far, so a node's ROWS and FLOORS must not pass it
FEWEST_ROWS, FEWEST_CELLS = 9, 200  # smaller nodes are sorted sooner than screened
STRETCHES = 0.4, 0.7, 0.9  # end at these shares of a node's rows
SAFETY = 1.0001  # covers single precision's error in products
_BLANKS = np.zeros((3, LANES), np.int32)
_BLANKS[:, VARIETY] = range(3)


class Screen(NamedTuple):
    """One thread's working arrays."""

    units: np.ndarray  # a line for each row
    sums: np.ndarray  # a line for each bin and column
    bounds: np.ndarray  # group of columns by bin by lane; after the bins, their maximum
    reached: np.ndarray  # one line


def new_screen(n_rows: int, n_views: int, n_bins: int) -> Screen:
    room = np.zeros((n_rows + (n_bins + 1) * LANES) * LANES, np.int32)
    start = -room.ctypes.data % 64 // 4  # a line that straddles two cache lines is slow
    lines = room[start : start - LANES * LANES].reshape(-1, LANES)
    lines[:n_rows, ROWS] = 1
    bounds = np.empty((n_views // LANES + 1, n_bins + 1, LANES), np.float32)
    return Screen(lines[:n_rows], lines[n_rows:], bounds, np.empty((1, LANES), np.float32))


@helper
def coarseness(n_rows: int, views: Views) -> tuple[int, int]:
    """How many bins repay their cost in a node, and the shift that merges a view's into those."""
    n_bins, shift = views.variety.shape[1] // 2, 0
    while n_bins > 8 and n_bins * n_bins > 24 * n_rows:
        n_bins, shift = n_bins >> 1, shift + 1
    return n_bins, shift


@routine
def bound_cuts(
    rows: np.ndarray,
    views: Views,
    chosen: np.ndarray,
    terms: np.ndarray,
    totals: tuple[float, float, float, float],
    exact: bool,
    steepest: float,
    min_leaf: int,
    n_bins: int,
    shift: int,
    screen: Screen,
) -> tuple[float, float]:
    """Fill the bounds of the ``chosen`` views. Give a score that is reached, and the bounds' unit.

    ``totals`` are those of ``add_up``, and ``exact`` says that the rule is an exact log-rank.
    No row's RESIDUAL is more than ``steepest`` times its SHARE.
    """
    units, sums = screen.units, screen.sums
    per_residual, per_share = UNITS / totals[RESIDUAL], UNITS / totals[SHARE]
    imbalance = all_shares = all_floors = 0
    for j in range(len(rows)):
        units[j, RESIDUAL] = rounded = int(terms[RESIDUAL, j] * per_residual)
        units[j, POSITIVE] = rounded & ~(rounded >> 31)
        units[j, SHARE] = part = int(terms[SHARE, j] * per_share)
        units[j, FLOORS] = part >> 6  # from UNITS to EXACT
        imbalance += rounded
        all_shares += part
        all_floors += part >> 6
    wholes, per_variance = (all_floors, 0, 0), EXACT * EXACT / totals[SHARE]
    if exact:
        wholes, per_variance = _round_floors(len(rows), terms, totals[WEIGHT], units)
    n_rows, whole = in_each_lane(len(rows)), in_each_lane(all_shares)
    rounding = in_each_lane(128 * n_bins + abs(imbalance))
    least = in_each_lane(EXACT / totals[SHARE] / per_residual / steepest)
    to_score = in_each_lane(per_variance / per_share)
    zero, best = in_each_lane(0), 0.0

    for group in range((len(chosen) + LANES - 1) // LANES):
        own = chosen[group * LANES : (group + 1) * LANES]
        for lane in range(0, len(own), 4):
            _fill_bins(rows, views, own[lane:], units, n_bins, shift, sums[lane:])

        bounds = screen.bounds[group]
        residual = share = count = first = second = third = highest = reached = zero
        for k in range(n_bins):
            added = transposed(sums, k * LANES)
            before, count_before, residual = residual, count, residual + added[RESIDUAL]
            share, count = share + added[SHARE], count + added[ROWS]
            error = lesser(count, n_rows - count_before) + rounding
            size = greater(residual, zero - residual)

            sure, left, right = greater(size - error, zero), share + error, whole - share + error
            score = sure * sure * (left + right) / (left * right)
            allowed = if_less(lesser(count, n_rows - count), min_leaf, zero, score)
            reached = greater(reached, allowed)

            # A bin of one row or one value has no cut inside it.
            values = lesser(added[VARIETY], added[ROWS])
            inside = greater(before + added[POSITIVE], added[POSITIVE] - residual)
            size = if_less(1, values, inside, size) + error
            movable = if_less(1, values, 1, zero)
            first, second = first + added[FLOORS], second + added[FLOORS + 1]
            third = third + added[FLOORS + 2]
            floor = (
                greater(first - movable * added[FLOORS], size * least)
                * greater(wholes[0] - first, size * least)
                + (second - movable * added[FLOORS + 1]) * (wholes[1] - second)
                + (third - movable * added[FLOORS + 2]) * (wholes[2] - third)
            )
            bound = if_less(values, 1, zero, size * size * to_score / greater(floor, 1e-9))
            most_right = n_rows - if_less(1, values, count_before + 1, count)
            bound = if_less(lesser(count, most_right), min_leaf, zero, bound)
            set_line(bounds, k, bound)
            highest = greater(highest, bound)
        set_line(bounds, n_bins, highest)
        set_line(screen.reached, 0, reached)
        for lane in range(len(own)):  # the other lanes hold an earlier node's sums
            best = max(best, screen.reached[0, lane])

    unit = per_share / per_residual / per_residual
    return best * unit / SAFETY, unit * SAFETY


@helper
def _round_floors(
    n_rows: int, terms: np.ndarray, total_weight: float, units: np.ndarray
) -> tuple[tuple[int, int, int], float]:
    """Fill the FLOORS of a log-rank rule. Give their totals, and their scale of variance."""
    reach, weight = terms[REACH], terms[WEIGHT]
    one = reach[int(STRETCHES[0] * n_rows)]
    two = max(one, reach[int(STRETCHES[1] * n_rows)])
    three = max(two, reach[int(STRETCHES[2] * n_rows)])
    three = three or reach[n_rows - 1] or 1.0
    scale = EXACT / total_weight / math.sqrt(three)
    scales = _per_root(scale, one), _per_root(scale, two - one), _per_root(scale, three - two)
    first = second = third = 0
    for j in range(n_rows):
        low, middle, high = min(reach[j], one), min(reach[j], two), min(reach[j], three)
        parts = (
            int(weight[j] * low * scales[0]),
            int(weight[j] * (middle - low) * scales[1]),
            int(weight[j] * (high - middle) * scales[2]),
        )
        units[j, FLOORS], units[j, FLOORS + 1], units[j, FLOORS + 2] = parts
        first, second, third = first + parts[0], second + parts[1], third + parts[2]
    return (first, second, third), scale * scale


@helper
def _per_root(scale: float, length: float) -> float:
    return scale / math.sqrt(length) if length > 0 else 0.0


@helper
def _fill_bins(
    rows: np.ndarray,
    views: Views,
    chosen: np.ndarray,
    units: np.ndarray,
    n_bins: int,
    shift: int,
    sums: np.ndarray,
) -> None:
    """Add up as many as four views at once, so that their additions overlap."""
    last = len(chosen) - 1
    four = chosen[0], chosen[min(1, last)], chosen[min(2, last)], chosen[min(3, last)]
    for lane in range(min(4, len(chosen))):
        variety = views.variety[four[lane]][n_bins:]
        for k in range(n_bins):
            copy_line(sums, k * LANES + lane, _BLANKS, variety[k])
    bins = views.bins[four[0]], views.bins[four[1]], views.bins[four[2]], views.bins[four[3]]
    for j in range(len(rows)):
        row = rows[j]
        own = bins[0][row], bins[1][row], bins[2][row], bins[3][row]
        for lane in range(4):
            if lane <= last:
                add_line(sums, (own[lane] >> shift) * LANES + lane, units, j, 1)


@helper
def open_bins(bounds: np.ndarray, lane: int, n_bins: int, bar: float) -> tuple[int, int]:
    """The first and last bin whose bound passes ``bar``, as one of them must."""
    first, last = 0, n_bins - 1
    while first < last and bounds[first, lane] <= bar:
        first += 1
    while first < last and bounds[last, lane] <= bar:
        last -= 1
    return first, last


@routine
def set_aside(
    rows: np.ndarray, bins: np.ndarray, low: int, high: int, order: np.ndarray, rest: np.ndarray
) -> tuple[int, int]:
    """Move rows with bins outside ``low:high`` to the ends of ``order``; give the gap between."""
    start, end, kept = np.uint64(0), np.uint64(len(rows) - 1), np.uint64(0)
    for j in range(len(rows)):
        own = bins[rows[j]]
        order[start] = order[end] = rest[kept] = j
        start += np.uint64(own < low)
        end -= np.uint64(own >= high)
        kept += np.uint64((own >= low) & (own < high))
    return np.int64(start), np.int64(start + kept)  # type: ignore[return-value]
