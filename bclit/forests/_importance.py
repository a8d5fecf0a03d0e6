"""Out-of-bag error, and how much it rises when a feature is shuffled."""

from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from bclit.forests._compiled import (
    DEPTH,
    FEATURE,
    LEAF,
    Columns,
    Outcome,
    Trees,
    direction,
    draw_next,
    helper,
    kernel,
    one_if,
)
from bclit.forests._lanes import LANES, add_line
from bclit.forests._predicting import child, descend
from bclit.forests.batches import Batches
from bclit.forests.inputs import gaps_last

MISCLASSIFICATION = 0  # in place of the cause whose concordance is the measure
BLOCK = 128  # visits that go down together, few enough for their rows to stay in the cache
# What a row adds to eight running totals, by its place among them; last, with half for a tie.
_ABOVE = np.sign(np.arange(LANES) - np.arange(LANES)[:, None])
_ABOVE = np.vstack([_ABOVE > 0, (_ABOVE + 1) / 2])


class Scratch(NamedTuple):
    """One thread's working arrays. A visit is a row's first meeting with a feature on its path."""

    rows: np.ndarray
    marks: np.ndarray
    shuffled: np.ndarray
    pool: np.ndarray
    leaves: np.ndarray
    moving: np.ndarray
    counts: np.ndarray
    latest_visit: np.ndarray  # by feature
    visits: np.ndarray  # seven lists: see _shuffle_features


@kernel
def _error(
    outcome: Outcome, cause: int, rows: np.ndarray, marks: np.ndarray, counts: np.ndarray
) -> float:
    """The misclassified share, or one minus Harrell's C; NaN if nothing can be compared.

    ``marks`` are predicted classes, or ranks of risk. Going back in time, ``counts`` (a tree
    of running totals, eight to a node, as a heap) gathers by rank the rows that outlived the
    current one.
    """
    label, step, weight = outcome.label, outcome.step, outcome.weight
    wrong = total = later = 0.0
    if cause == MISCLASSIFICATION:
        for i in range(len(rows)):
            wrong += weight[rows[i]] * (marks[i] != label[rows[i]])
            total += weight[rows[i]]
        return wrong / total
    for line in counts:
        for lane in range(LANES):
            line[lane] = 0.0
    for i in range(len(rows)):
        if label[rows[i]] != 0 and label[rows[i]] != cause:  # will never have this cause's event
            later += _count(counts, marks[i], weight[rows[i]])
    end = len(rows)
    while end:
        start = end - 1
        while start and step[rows[start - 1]] == step[rows[start]]:
            start -= 1
        for i in range(start, end):
            if label[rows[i]] == 0:
                later += _count(counts, marks[i], weight[rows[i]])
        for i in range(start, end):
            if label[rows[i]] == cause:
                k, right = np.uint32(counts.size // 2 + marks[i]), 0.0
                while k > 1:
                    right += counts[np.uint32(k >> 3), np.uint32(k & 7)]
                    k = np.uint32(k >> 3)
                wrong += weight[rows[i]] * (later - right)
                total += weight[rows[i]] * later
        for i in range(start, end):
            if label[rows[i]] == cause:
                later += _count(counts, marks[i], weight[rows[i]])
        end = start
    return wrong / total


@helper
def _count(counts: np.ndarray, mark: int, weight: float) -> float:
    k = counts.size // 2 + mark
    add_line(counts, k >> 3, _ABOVE, LANES + (k & 7), weight)
    while k >= 2 * LANES:
        k >>= 3
        add_line(counts, k >> 3, _ABOVE, k & 7, weight)
    return weight


def _room_to_count(marks: np.ndarray) -> np.ndarray:
    return np.empty((1 << max(int(marks.max(initial=0)).bit_length() - 2, 0), LANES))


def prediction_error(outcome: Outcome, cause: int, predicted: np.ndarray) -> float:
    """The error of class shares or risks (row by class or cause), leaving out rows of NaN."""
    rows = np.flatnonzero(~np.isnan(predicted[:, 0]))
    if cause == MISCLASSIFICATION:
        marks = predicted[rows].argmax(axis=1)
    else:
        marks = np.unique(predicted[rows, cause - 1], return_inverse=True)[1]
    counts = _room_to_count(marks)
    return _error(outcome, cause, rows.astype(np.uint32), marks.astype(np.uint32), counts)


def permutation_rises(
    trees: Trees,
    columns: Columns,
    outcome: Outcome,
    cause: int,
    seeds: np.ndarray,
    threshold: float | None,
    n_jobs: int | None,
) -> np.ndarray:
    """Each tree's rise in error for each feature, leaving out trees that cannot be scored.

    With a ``threshold``, a feature is shuffled within the cells that the tree cuts out of the
    features whose rank correlation with it exceeds the threshold.
    """
    p, n = columns.values.shape
    node_marks = _node_marks(trees, cause)
    rises, errors = np.zeros((len(seeds), p)), np.empty(len(seeds))
    longest_path = min(p, trees.nodes[:, DEPTH].max())
    standard = None if threshold is None else _standard_ranks(gaps_last(columns.values))

    by_patient = columns.values.T.copy()

    def score_batch(batch: slice) -> None:
        by_row = np.empty((5, n), np.uint32)
        visits = np.empty((7, n * longest_path), np.uint32)
        moving = np.empty(BLOCK, np.uint32)
        scratch = Scratch._make(
            [*by_row, moving, _room_to_count(node_marks), np.empty(p, np.int64), visits]
        )
        donors = np.empty((0, 0), np.int64)
        if standard is not None and threshold is not None:
            donors = _conditional_donors(trees, batch.start, columns, standard, threshold, seeds)
        _shuffle_features(
            trees,
            by_patient,
            columns.n_categories,
            outcome,
            cause,
            node_marks,
            batch.start,
            seeds[batch].copy(),
            donors,
            scratch,
            rises,
            errors,
        )

    used = min(p, len(trees.nodes) // len(seeds))
    cost = 10 * n * (used + 10) if threshold is None else Batches.COST  # one tree at a time
    Batches(len(seeds), cost, n_jobs, "Shuffling features").run(score_batch)
    return rises[~np.isnan(errors)] if np.isnan(errors).any() else rises


def _node_marks(trees: Trees, cause: int) -> np.ndarray:
    """Each leaf's class, or the rank of its risk within its tree."""
    if cause == MISCLASSIFICATION:
        return trees.values.argmax(axis=1)
    risk, sizes = trees.values[:, cause - 1], np.diff(trees.roots)
    order = np.lexsort((risk, np.repeat(np.arange(len(sizes)), sizes)))
    ranks = np.cumsum(np.diff(risk[order], prepend=0) != 0)
    marks = np.empty_like(ranks)
    marks[order] = ranks - np.repeat(ranks[trees.roots[:-1]], sizes)
    return marks


def _standard_ranks(values: np.ndarray) -> np.ndarray:
    centred = rankdata(values, axis=1) - (values.shape[1] + 1) / 2
    return centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-300)


def _conditional_donors(
    trees: Trees,
    tree: int,
    columns: Columns,
    standard: np.ndarray,
    threshold: float,
    seeds: np.ndarray,
) -> np.ndarray:
    """For each feature that a tree uses, whose value each of its out-of-bag rows receives."""
    generator = np.random.default_rng(seeds[tree])
    span = slice(trees.roots[tree], trees.roots[tree + 1])
    features, cuts = trees.nodes[span, FEATURE], trees.cuts[span]
    used, rows = np.unique(features[features != LEAF]), np.flatnonzero(trees.draws[tree] == 0)
    # Every cell of every feature gets a random code, so equal sums of codes mean equal cells.
    codes = np.empty((len(used), len(rows)), np.int64)
    for i, feature in enumerate(used):
        own, gaps = cuts[features == feature], np.isnan(columns.values[feature, rows])
        values = np.where(gaps, 0, columns.values[feature, rows])
        if columns.n_categories[feature]:
            sides = (own.astype(np.int64) >> values.astype(np.int64)[:, None]) & 1
            codes[i] = sides @ generator.integers(2**62, size=len(own))
        else:
            codes[i] = generator.integers(2**62, size=len(own) + 1)[
                np.sort(own).searchsorted(values)
            ]
        codes[i, gaps] = generator.integers(2**62) if gaps.any() else 0
    correlated = np.abs(_correlations(standard[used], columns, used)) > threshold
    np.fill_diagonal(correlated, False)
    cells = correlated @ codes
    donors = np.empty_like(cells)
    shuffled = np.lexsort((generator.random(cells.shape), cells))
    np.put_along_axis(donors, cells.argsort(axis=1, kind="stable"), shuffled, axis=1)
    return donors


def _correlations(standard: np.ndarray, columns: Columns, used: np.ndarray) -> np.ndarray:
    """Rank correlations; for unordered categories, the strongest that any one of them has."""
    nominal = columns.n_categories[used]
    if not nominal.any():
        return standard @ standard.T
    blocks = [
        _standard_ranks(columns.values[feature] == np.arange(count)[:, None]) if count else [ranks]
        for feature, count, ranks in zip(used, nominal, standard, strict=True)
    ]
    expanded, starts = np.vstack(blocks), np.append(0, np.maximum(nominal, 1).cumsum()[:-1])
    strongest = np.maximum.reduceat(np.abs(expanded @ expanded.T), starts, axis=0)
    return np.maximum.reduceat(strongest, starts, axis=1)


@kernel
def _shuffle_features(
    trees: Trees,
    by_patient: np.ndarray,
    n_categories: np.ndarray,
    outcome: Outcome,
    cause: int,
    node_marks: np.ndarray,
    first_tree: int,
    seeds: np.ndarray,
    donors: np.ndarray,
    scratch: Scratch,
    rises: np.ndarray,
    errors: np.ndarray,
) -> None:
    """A row is dropped again only if the shuffled feature may turn it, and only from there."""
    _, marks, shuffled, pool, leaves, moving, counts, latest_visit, visits = scratch
    # A visit's place among the rows, and one more than the feature's visit before it.
    values, places, earlier = by_patient.T, visits[0], visits[1]
    visitors, nodes, targets, sources = visits[2], visits[3], visits[4], visits[5]
    meets_again = visits[6]
    for tree in range(first_tree, first_tree + len(seeds)):
        state, n_rows, n_visits = seeds[tree - first_tree :], 0, 0
        for row in range(values.shape[1]):
            scratch.rows[n_rows] = row
            n_rows += trees.draws[tree, row] == 0
        rows = scratch.rows[:n_rows]
        # -2 marks a feature that the tree does not use, and -1 one that no row has met yet.
        for feature in range(len(values)):
            latest_visit[feature] = -2
        for node in range(trees.roots[tree], trees.roots[tree + 1]):
            if trees.nodes[node, FEATURE] != LEAF:
                latest_visit[trees.nodes[node, FEATURE]] = -1
        for i in range(n_rows):
            node, own_visits = trees.roots[tree], n_visits
            while trees.nodes[node, FEATURE] != LEAF:
                feature = trees.nodes[node, FEATURE]
                if latest_visit[feature] < own_visits:
                    places[n_visits], earlier[n_visits] = i, latest_visit[feature] + 1
                    visitors[n_visits], nodes[n_visits], targets[n_visits] = rows[i], node, feature
                    latest_visit[feature], meets_again[n_visits] = n_visits, 0
                    n_visits += 1
                else:
                    meets_again[latest_visit[feature]] = 1
                node = child(trees, node, values[feature, rows[i]], n_categories[feature])
            marks[i], pool[i], leaves[i] = node_marks[node], i, node
        errors[tree] = _error(outcome, cause, rows, marks, counts)

        n_used = 0
        for target in range(len(values)):
            at, count = latest_visit[target], np.int64(0)
            n_used += at != -2
            while at >= 0:
                if len(donors):
                    sources[at] = rows[donors[n_used - 1, places[at]]]
                else:
                    sources[at] = rows[draw_next(pool, count, len(rows), state)]
                at, count = np.int64(earlier[at]) - 1, count + 1
        for start in range(0, n_visits, BLOCK):
            count = np.int64(0)
            for at in range(start, min(start + BLOCK, n_visits)):
                cut, kinds = trees.cuts[nodes[at]], n_categories[targets[at]]
                own = direction(values[targets[at], visitors[at]], cut, kinds)
                other = direction(values[targets[at], sources[at]], cut, kinds)
                turns = one_if((own != other) | (meets_again[at] > 0))
                nodes[at] = turns * nodes[at] + (1 - turns) * leaves[places[at]]
                moving[count], count = at, count + turns
            descend(trees, values, n_categories, visitors, nodes, moving[:count], targets, sources)

        if cause == MISCLASSIFICATION:  # A sum over rows, so those that stay put drop out.
            label, weight, total = outcome.label, outcome.weight, 0.0
            for row in rows:
                total += weight[row]
            for at in range(n_visits):
                row = visitors[at]
                was_right = one_if(marks[places[at]] == label[row])
                is_right = one_if(node_marks[nodes[at]] == label[row])
                rises[tree, targets[at]] += (was_right - is_right) * (weight[row] / total)
            continue
        for target in range(len(values)):
            at = latest_visit[target]
            if at < 0:
                continue
            for i in range(n_rows):
                shuffled[i] = marks[i]
            while at >= 0:
                shuffled[places[at]], at = node_marks[nodes[at]], np.int64(earlier[at]) - 1
            rises[tree, target] = _error(outcome, cause, rows, shuffled, counts) - errors[tree]
