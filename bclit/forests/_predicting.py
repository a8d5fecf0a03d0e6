"""Drop rows down the trees and combine what their leaves hold."""

import numpy as np

from bclit.forests._compiled import (
    END,
    EVENTS,
    FEATURE,
    INCIDENCE,
    LEAF,
    RISK,
    START,
    SURVIVAL,
    Columns,
    Trees,
    direction,
    helper,
    kernel,
    lowest_bit,
    one_if,
)

IN_BAG = -1  # in place of a leaf, for a tree that must not vote on the row


@helper
def child(trees: Trees, node: int, value: float, n_categories: int) -> int:
    return node + trees.nodes[node, direction(value, trees.cuts[node], n_categories)]


@helper
def descend(
    trees: Trees,
    values: np.ndarray,
    n_categories: np.ndarray,
    rows: np.ndarray,
    nodes: np.ndarray,
    moving: np.ndarray,
    targets: np.ndarray,
    donors: np.ndarray,
) -> None:
    """Take the rows listed in ``moving`` from their ``nodes`` down to leaves.

    Each takes its feature among ``targets`` from its row among ``donors``. All go down one level
    at a time, which lets the processor overlap their steps.
    """
    count = len(moving)
    while count:
        kept = np.uint64(0)
        for i in moving[:count]:
            feature = np.uint32(trees.nodes[nodes[i], FEATURE])
            row = donors[i] if feature == targets[i] else rows[i]
            node = child(trees, nodes[i], values[feature, row], n_categories[feature])
            nodes[i] = node = np.uint32(node)
            moving[kept] = i
            kept += np.uint64(trees.nodes[node, FEATURE] != LEAF)
        count = int(np.int64(kept))


@kernel
def find_leaves(
    trees: Trees,
    columns: Columns,
    rows: np.ndarray,
    out_of_bag: bool,
    leaves: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Fill ``leaves``, row by tree."""
    (values, n_categories), nodes, moving = columns, scratch[0], scratch[1]
    for tree in range(leaves.shape[1]):
        root, count = trees.roots[tree], 0
        for i in range(len(rows)):
            nodes[i], moving[count] = root, i
            count += not (out_of_bag & (trees.draws[tree, rows[i]] > 0))
        if trees.nodes[root, FEATURE] != LEAF:
            descend(trees, values, n_categories, rows, nodes, moving[:count], rows, rows)
        for i in range(len(rows)):
            leaves[i, tree] = nodes[i] | IN_BAG * one_if(
                out_of_bag & (trees.draws[tree, rows[i]] > 0)
            )


@kernel
def average_values(values: np.ndarray, leaves: np.ndarray, means: np.ndarray) -> None:
    """Average each row's leaf values; NaN for a row on which no tree votes."""
    for row in range(len(leaves)):
        for k in range(values.shape[1]):
            total = votes = 0.0
            for leaf in leaves[row]:
                counts = one_if(leaf != IN_BAG)
                total += values[leaf * counts, k] * counts
                votes += counts
            means[row, k] = total / votes


@kernel
def average_curves(
    trees: Trees,
    leaves: np.ndarray,
    kind: int,
    complement: bool,
    slots: np.ndarray,
    picks: np.ndarray,
    sums: np.ndarray,
    curves: np.ndarray,
) -> None:
    """Fill ``curves`` (row by cause by time) with the mean over trees, or one minus it.

    A member's jump goes to her place among ``slots`` in ``sums`` (cause by bin, flattened),
    and each time ``picks`` the running total at one bin.
    """
    n_bins = len(sums) // curves.shape[1]
    for i in range(len(leaves)):
        for slot in range(len(sums)):
            sums[slot] = 0.0
        votes = 0.0
        for tree in range(leaves.shape[1]):
            leaf = leaves[i, tree]
            if leaf != IN_BAG:
                votes += 1
                start = np.uint32(trees.nodes[leaf, START])
                for at in range(start, start + np.uint32(trees.nodes[leaf, EVENTS])):
                    sums[slots[trees.members[tree, at]]] += trees.jumps[tree, at, kind]
        share = 1 / votes  # without votes, the curve comes out as NaN
        for cause in range(curves.shape[1]):
            running, total = sums[cause * n_bins :], 0.0
            for k in range(n_bins):
                total += running[k]
                mean = total * share
                if kind == INCIDENCE and mean > 1:
                    mean = 1.0
                running[k] = 1 - mean if complement else mean
            for k in range(len(picks)):
                curves[i, cause, k] = running[picks[k]]


@kernel
def pool_leaves(
    trees: Trees,
    leaves: np.ndarray,
    kind: int,
    bins: np.ndarray,
    tally: np.ndarray,
    marks: np.ndarray,
    pooled: np.ndarray,
) -> None:
    """Gather in ``pooled`` (row by bin) one life table of the members of each row's leaves.

    ``tally`` counts exits and events by step, from the last back. A bitmap ``marks`` the steps in
    use, so a row costs what its members do, however many event times there are.
    """
    last = np.uint32(len(bins) - 1)
    for i in range(len(leaves)):
        for tree in range(leaves.shape[1]):
            leaf = leaves[i, tree]
            if leaf != IN_BAG:
                for at in range(np.uint32(trees.nodes[leaf, START]), trees.nodes[leaf, END]):
                    code, weight = trees.members[tree, at], trees.jumps[tree, at, 0]
                    back = np.uint64(last - (code >> 1))
                    tally[back, 0] += weight
                    tally[back, 1] += weight * (code & 1)
                    marks[back >> np.uint64(6)] |= np.uint64(1) << (back & np.uint64(63))
        at_risk = 0.0
        for block in range(len(marks)):
            word, marks[block] = marks[block], 0
            while word:
                back = np.uint64(block << 6) + lowest_bit(word)
                word &= word - np.uint64(1)
                at_risk += tally[back, 0]
                rate, own = tally[back, 1] / at_risk, bins[np.uint32(last - back)]
                tally[back, 0] = tally[back, 1] = 0.0
                if kind == SURVIVAL:
                    pooled[i, own] *= 1 - rate
                else:
                    pooled[i, own] += rate * (back + 1.0 if kind == RISK else 1.0)
        if at_risk == 0:
            pooled[i, 0] = np.nan  # which the running sums and products carry to every time
