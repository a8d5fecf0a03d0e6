"""Choose a node's split: draw features, screen their cuts, and score the rest exactly."""

import math
import sys
from typing import NamedTuple

import numpy as np

from bclit.forests import _cuts as cuts
from bclit.forests import _rules as rules
from bclit.forests import _screening as screening
from bclit.forests._compiled import (
    CONDITIONAL,
    GINI,
    GRAY,
    LEAF,
    LOGRANK,
    MAX_CATEGORIES,
    Outcome,
    Settings,
    Views,
    draw_next,
    helper,
    one_if,
    routine,
)
from bclit.forests._lanes import LANES

LARGEST = sys.float_info.max
# Among evenly spaced values, a new patient often lies exactly midway between two training rows.
# A cut just above the middle sends her left however her value was rounded.
MIDWAY = 0.5003


class Scratch(NamedTuple):
    """One thread's working arrays."""

    terms: np.ndarray
    table: np.ndarray
    exits: np.ndarray
    shortlist: np.ndarray
    totals: np.ndarray
    classes: np.ndarray
    scores: np.ndarray
    log_p: np.ndarray
    positions: np.ndarray  # four lists of positions in the node
    everyone: np.ndarray  # 0, 1, 2, ...
    bits: np.ndarray
    features: np.ndarray
    screened: np.ndarray
    screen: screening.Screen


def new_scratch(views: Views, settings: Settings) -> Scratch:
    n, p, n_outputs = views.keys.shape[1], len(settings.features), len(settings.cause_weights)
    n_causes, n_views = 0 if settings.rule == GINI else n_outputs, 2 * settings.max_features
    return Scratch(
        terms=np.empty((5, n)),
        table=np.empty((7, n_causes * (n + 1))),
        exits=np.empty((n_causes + 1, n), np.uint32),
        shortlist=np.empty((n, 5)),
        totals=np.empty((MAX_CATEGORIES + 1, 3)),
        classes=np.empty(n_outputs),
        scores=np.empty(n),
        log_p=np.empty(p),
        positions=np.empty((4, n), np.uint32),
        everyone=np.arange(n, dtype=np.uint32),
        bits=np.zeros((4, n // 64 + 1), np.uint64),
        features=np.empty(p, np.int64),
        screened=np.empty(n_views, np.uint32),
        screen=screening.new_screen(n, n_views, views.variety.shape[1] // 2),
    )


@helper
def split(
    views: Views,
    outcome: Outcome,
    settings: Settings,
    rows: np.ndarray,
    depth: int,
    min_weight: float,
    shares: np.ndarray,
    state: np.ndarray,
    scratch: Scratch,
) -> tuple[int, float, bool, int, float]:
    """Divide the rows, leaving each side in time order.

    The result is the feature (LEAF if no split is found), the cut, whether gaps go left, the
    number of rows on the left, and the score.
    """
    rule, label, terms, features = settings.rule, outcome.label, scratch.terms, scratch.features
    order, best_order = scratch.positions[0][: len(rows)], scratch.positions[1][: len(rows)]
    rest, spare = scratch.positions[2], scratch.positions[3]
    n_classes = rules.gini_terms(rows, label, terms, shares) if rule == GINI else 0
    if n_classes == 1 or len(rows) < settings.min_split or depth >= settings.max_depth:
        return LEAF, 0.0, False, 0, 0.0
    width = n_tested = 0
    if rule != GINI and (rule != CONDITIONAL or depth == 0):
        weights, table = settings.cause_weights, scratch.table
        width = rules.logrank_terms(
            rows, label, outcome.step, rule, weights, terms, table, scratch.exits
        )
        if width == 0:
            return LEAF, 0.0, False, 0, 0.0
    if rule == CONDITIONAL:
        n_tested = _test_features(views, settings, rows, depth, state, scratch)
    totals, exact = rules.add_up(terms, len(rows)), rule == LOGRANK or rule == GRAY  # noqa: SIM109
    total_residual, total, total_drift, _ = totals
    best, perfect, steepest = 1e-12 * min(total, 1.0), math.inf, math.inf
    if rule == GINI:
        # As in scikit-learn, a Gini split may gain nothing, since the next one may.
        best, perfect, steepest = -1.0, 0.0, 0.0
        for share in shares:
            perfect += total * share * (1 - share)
            steepest = max(steepest, math.sqrt(2) * share)
    n_bins, shift = screening.coarseness(len(rows), views)
    can_screen = (
        n_classes <= 2 and min_weight == 0 and screening.FEWEST_ROWS <= len(rows) < screening.EXACT
    )
    can_screen = can_screen and total_residual > 0 and total > 0

    best_feature, best_view, found, p_value = LEAF, 0, (0, len(rows), 0), 0.0
    first = drawn = 0
    while best_feature == LEAF:
        if rule == CONDITIONAL:
            first, p_value = _most_significant(scratch.log_p, n_tested, settings)
            drawn = first + 1
            if p_value > settings.alpha:
                break
        else:
            # Further features are drawn, one by one, only until one of them varies.
            if drawn == len(features) or _any_varies(rows, views.keys, features[first:drawn]):
                break
            first, drawn = drawn, max(drawn + 1, settings.max_features)
            for i in range(first, drawn):
                draw_next(features, i, len(features), state)

        n_screened = place = 0
        if can_screen and len(rows) * (drawn - first) > screening.FEWEST_CELLS:
            for feature in features[first:drawn]:
                if not views.n_categories[feature]:
                    scratch.screened[n_screened] = feature
                    scratch.screened[n_screened + 1] = views.second[feature]
                    n_screened += 1 + (views.second[feature] > 0)
        reached = unit = 0.0
        if n_screened:
            reached, unit = screening.bound_cuts(
                rows,
                views,
                scratch.screened[:n_screened],
                terms,
                totals,
                exact,
                steepest,
                settings.min_leaf,
                n_bins,
                shift,
                scratch.screen,
            )
            best = max(best, reached) if reached else best

        for turn in range(2 * first, 2 * drawn):  # each feature's first view, then its second
            feature = features[turn >> 1]
            view = views.second[feature] if turn & 1 else feature
            if turn & 1 and not view:
                continue
            if best >= perfect:
                break
            n_categories, column = views.n_categories[feature], views.keys[view]
            chosen, start, end = scratch.everyone, 0, len(rows)
            if n_screened and not n_categories:
                bounds, lane = scratch.screen.bounds[place // LANES], place % LANES
                place, bar = place + 1, max(best, 0.0) / unit
                if bounds[n_bins, lane] <= bar:
                    continue
                low, high = screening.open_bins(bounds, lane, n_bins, bar)
                low += views.variety[view, n_bins + low] < 2  # one value needs no sorting
                chosen, bins = rest, views.bins[view]
                start, end = screening.set_aside(
                    rows, bins, low << shift, high + 1 << shift, order, rest
                )
            if n_categories:
                levels = scratch.totals[: n_categories + 1]
                cuts.sort_by_category(rows, column, terms, order, levels)
            else:
                chosen, ranks = chosen[: end - start], views.ranks[view]
                cuts.sort_by_rank(rows, chosen, ranks, order[start:], spare, scratch.bits)
            fewest, most = max(start, settings.min_leaf), min(end, len(rows) - settings.min_leaf)
            if min_weight:
                fewest, most = cuts.heavy_enough(order, terms, min_weight, fewest, most)

            shortlist, size = scratch.shortlist, 0
            if n_classes > 2:
                left = scratch.classes
                best, size = cuts.best_multiclass_cut(
                    rows, column, order, label, terms, shares, total, fewest, most, best, left
                )
            else:
                count = cuts.scan(
                    rows,
                    column,
                    views.tied[view],
                    order,
                    terms,
                    total,
                    total_drift,
                    fewest,
                    most,
                    best,
                    shortlist,
                )
                if count and exact:
                    best, size = cuts.best_logrank_cut(
                        order, terms, scratch.table, width, scratch.exits, shortlist, count, best
                    )
                elif count:
                    line = shortlist[count - 1]
                    best = line[cuts.NUMERATOR] / line[cuts.CEILING] * cuts.MARGIN
                    size = int(line[cuts.SIZE])
            if size:
                best_feature, best_view, found = feature, view, (start, size, end)
                order, best_order = best_order, order
    if best_feature == LEAF:
        return LEAF, 0.0, False, 0, 0.0
    (start, size, end), column = found, views.keys[best_view]
    if views.n_categories[best_feature]:
        cut, gaps_left = _category_cut(
            rows, column, views.n_categories[best_feature], best_order, size
        )
    else:
        below = best_order[size - 1 if size > start else 0 : size]
        above = best_order[size : size + 1 if size < end else len(rows)]
        cut, gaps_left = _ordered_cut(rows, column, below, above), 2 * size > len(rows)
        for row in rows[: len(rows) if views.second[best_feature] else 0]:
            if math.isinf(column[row]):  # only a node without gaps sends them to the larger side
                gaps_left = best_view != best_feature
                break
    _divide(rows, best_order, size, rest, spare)
    score = p_value if rule == CONDITIONAL else best / cuts.MARGIN
    return best_feature, cut, gaps_left, size, score


@routine
def _divide(
    rows: np.ndarray, order: np.ndarray, size: int, places: np.ndarray, spare: np.ndarray
) -> None:
    """Move the first ``size`` rows of ``order`` to the front, keeping both sides in time order."""
    for k in range(len(rows)):
        places[order[k]] = k
    left, right = np.uint64(0), np.uint64(size)
    for j in range(len(rows)):
        goes_left = np.uint64(one_if(places[j] < size))
        spare[right + (left - right) * goes_left] = rows[j]
        left, right = left + goes_left, right + cuts.ONE - goes_left
    for j in range(len(rows)):
        rows[j] = spare[j]


@helper
def _any_varies(rows: np.ndarray, keys: np.ndarray, features: np.ndarray) -> bool:
    for feature in features:
        for row in rows:
            if keys[feature, row] != keys[feature, rows[0]]:
                return True
    return False


@helper
def _category_cut(
    rows: np.ndarray, column: np.ndarray, n_categories: int, order: np.ndarray, size: int
) -> tuple[float, bool]:
    """The categories of the first ``size`` rows of ``order``, and whether a gap is among them."""
    # Categories that the node lacks follow the larger child.
    left_larger, smaller = 2 * size > len(rows), 0
    for j in order[size:] if left_larger else order[:size]:
        smaller |= 1 << int(column[rows[j]])
    left = ~smaller if left_larger else smaller
    return float(left & (1 << n_categories) - 1), left >> n_categories & 1 == 1


@helper
def _ordered_cut(
    rows: np.ndarray, column: np.ndarray, left: np.ndarray, right: np.ndarray
) -> float:
    """The cut midway between the highest row among ``left`` and the lowest among ``right``."""
    below, above = -math.inf, math.inf
    for j in left:
        below = max(below, column[rows[j]])
    for j in right:
        above = min(above, column[rows[j]])
    if above == math.inf:  # only gaps go right
        return LARGEST
    middle = below * (1 - MIDWAY) + above * MIDWAY
    return middle if below <= middle < above else below


@helper
def _test_features(
    views: Views,
    settings: Settings,
    rows: np.ndarray,
    depth: int,
    state: np.ndarray,
    scratch: Scratch,
) -> int:
    """Test drawn features against the tree's log-rank scores; list and count those that vary."""
    terms, features = scratch.terms, scratch.features
    if depth == 0:
        for j in range(len(rows)):
            scratch.scores[rows[j]] = terms[rules.RESIDUAL, j] / terms[rules.WEIGHT, j]
    variance, n_tested = rules.score_terms(rows, scratch.scores, terms), 0
    for drawn in range(len(features)):
        if variance < 1e-20 or (drawn >= settings.max_features and n_tested):
            break
        feature = draw_next(features, drawn, len(features), state)
        column, n_categories = views.keys[feature], views.n_categories[feature]
        log_p = rules.association(rows, column, n_categories, terms, variance, scratch.totals)
        if log_p <= 0:
            features[drawn], features[n_tested] = features[n_tested], feature
            scratch.log_p[n_tested] = log_p
            n_tested += 1
    return n_tested


@helper
def _most_significant(log_p: np.ndarray, n_tested: int, settings: Settings) -> tuple[int, float]:
    """Take the smallest p-value off the list, and give its place there."""
    if n_tested == 0:
        return 0, math.inf
    pick = 0
    for i in range(n_tested):
        if log_p[i] < log_p[pick] - 1e-5:  # so that rounding does not decide between equals
            pick = i
    p_value, log_p[pick] = math.exp(log_p[pick]), math.inf
    if settings.bonferroni and p_value < 1:
        p_value = -math.expm1(n_tested * math.log1p(-p_value))
    return pick, p_value
