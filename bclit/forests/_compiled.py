"""What the compiled code shares: its decorators, array layouts and random numbers."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types

from bclit.core import compiling
from bclit.forests._lanes import intrinsic

# Callers allocate every array, so numba's reference counting, which costs more than the work in
# a small node, is switched off.
kernel = compiling.kernel(_nrt=False)
helper = compiling.helper(_nrt=False, forceinline=True)
# Long loops stay functions of their own, so that each has the processor's registers to itself.
routine = compiling.helper(_nrt=False, forceinline=False)
# Sums may be taken in any order, which lets them use vector instructions.
summing = compiling.helper(_nrt=False, forceinline=False, fastmath={"reassoc"})

GINI, LOGRANK, APPROXIMATE, GRAY, CONDITIONAL = range(5)
# The columns of Trees.nodes.
FEATURE, TO_LEFT, TO_RIGHT, TO_MISSING, START, END, DEPTH, EVENTS = range(8)
# What a prediction adds up. The first two are the columns of Trees.jumps.
HAZARD, INCIDENCE, SURVIVAL, RISK = range(4)
LEAF = -1
# A set of categories is held as the bits of a cut, and a float has 53 exact ones.
MAX_CATEGORIES = 53


class Columns(NamedTuple):
    values: np.ndarray  # feature by row; a category is its position among the column's categories
    n_categories: np.ndarray  # 0 for a column whose values have an order


class Views(NamedTuple):
    """The training columns as a split sees them. View ``k`` is column ``k``, with its gaps highest.

    An ordered column that has gaps gets a second view, in which they are lowest. Trying both is
    how a split learns on which side they belong.
    """

    keys: np.ndarray  # view by row: the value; a gap is infinite, or one more category
    ranks: np.ndarray  # view by row; tied rows get different ranks
    bins: np.ndarray  # view by row: a coarse rank, which tied rows share
    variety: np.ndarray  # at [view, n + bin], when there are n bins: 0, 1 or 2 (more) values in it
    tied: np.ndarray  # by view: whether any two rows share a value
    second: np.ndarray  # by feature: its second view, or 0
    n_categories: np.ndarray


class Settings(NamedTuple):
    rule: int
    features: np.ndarray  # those that a split may use
    max_features: int
    min_split: int
    min_leaf: int
    min_share: float  # of the bag's weight, in a leaf
    max_depth: int
    max_leaves: int  # 0 for no limit
    bag_size: int
    replace: bool
    cause_weights: np.ndarray  # one a cause or class
    risk_curve: int = HAZARD  # the curve whose sum is the risk
    alpha: float = 1.0
    bonferroni: bool = False


class Outcome(NamedTuple):
    """One entry a training row. Survival rows are in time order, events ahead of censorings."""

    label: np.ndarray  # the class, or the cause with 0 for censored
    step: np.ndarray  # how many distinct event times the row lived to see
    weight: np.ndarray
    worth: np.ndarray  # what a unit jump in a curve at this row's time adds to the risk


class Trees(NamedTuple):
    """All trees, node by node. Children lie TO_LEFT and TO_RIGHT further on.

    A missing value goes TO_MISSING further on, which is one of those two.

    A leaf does not name its members. It holds the outcome of those that it needs, each coded as
    ``step * (n_causes + 1) + label``. Its first EVENTS members have the steps of its curves in
    ``jumps``; in the conditional forest, every member has her weight there.
    """

    roots: np.ndarray  # where each tree starts, and where the last ends
    nodes: np.ndarray
    cuts: np.ndarray
    statistics: np.ndarray  # a split's chi-squared, fall in Gini impurity, or p-value
    values: np.ndarray  # a leaf's class shares, or its risk for each cause
    members: np.ndarray  # tree by position; a leaf's begin at START
    jumps: np.ndarray  # tree by position
    draws: np.ndarray  # tree by row: how often the row is in the bag


@intrinsic
def count_ones(_: Any, word: Any) -> Any:
    """How many bits of a word are set: one instruction, which numba has no name for."""
    return word(word), lambda context, builder, signature, words: builder.ctpop(words[0])


@intrinsic
def one_if(_: Any, condition: Any) -> Any:
    """1 or 0, hidden from the optimiser, which would turn a product with it into a branch."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        word = ir.IntType(64)
        number = builder.zext(values[0], word)
        return builder.asm(ir.FunctionType(word, [word]), "", "=r,0", [number], False)

    return types.int64(types.boolean), lower


@helper
def lowest_bit(word: np.uint64) -> np.uint64:
    """The place of a word's lowest set bit."""
    return count_ones(~word & (word - np.uint64(1)))


@helper
def random_below(state: np.ndarray, bound: int) -> int:
    """Advance a SplitMix64 generator and give a whole number in ``[0, bound)``."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(((bits >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32))  # type: ignore[return-value]


@helper
def draw_next(items: np.ndarray, drawn: int, count: int, state: np.ndarray) -> int:
    """One step of a shuffle: swap one of ``items[drawn:count]`` to the front and return it."""
    other = drawn + random_below(state, count - drawn)
    items[drawn], items[other] = items[other], items[drawn]
    return items[drawn]


@helper
def direction(value: float, cut: float, n_categories: int) -> int:
    """TO_LEFT, TO_RIGHT or TO_MISSING, without a branch that would often be mispredicted."""
    missing, left = value != value, value <= cut
    if n_categories and not missing:
        left = (int(cut) >> int(value)) & 1 == 1
    return np.uint32(TO_RIGHT - left + missing)  # type: ignore[return-value]


def tree_seeds(seed: int, n_trees: int) -> np.ndarray:
    """One generator a tree, so that results depend neither on threads nor on later trees."""
    return np.random.SFC64(seed).random_raw(n_trees)
