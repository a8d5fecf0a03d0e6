import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy
from sklearn.utils.estimator_checks import check_estimator

from bclit.errors import BclitError
from bclit.selection import MDLFilter, chi_squared, gain_ratio, information_gain
from bclit.selection._mdl import argsort


def textbook_cuts(x, y, weight):
    """Fayyad and Irani's recursion, trying every cut."""

    def describe(rows):
        counts = np.bincount(y[rows], weight[rows])
        return counts.sum(), entropy(counts, base=2), np.count_nonzero(counts)

    levels = np.unique(x)
    cuts = (levels[1:] + levels[:-1]) / 2
    if not len(cuts):
        return []
    sides = [(describe(x <= cut), describe(x > cut)) for cut in cuts]
    left_over = np.array([low[0] * low[1] + high[0] * high[1] for low, high in sides])
    best = left_over.round(9).argmin()
    (n, h, k), ((_, h1, k1), (_, h2, k2)) = describe(x == x), sides[best]
    cost = np.log2(max(n - 1, 1) * (3**k - 2)) - k * h + k1 * h1 + k2 * h2
    if k == 1 or n * h - left_over[best] < cost:
        return []
    low, high = (textbook_cuts(x[s], y[s], weight[s]) for s in (x <= cuts[best], x > cuts[best]))
    return [*low, cuts[best], *high]


def test_scores_match_r(oracles):
    X = pd.read_csv(oracles / "classes.csv")
    y = X.pop("y")
    expected = json.loads((oracles / "mdl.json").read_text())["features"]
    for score in (information_gain, gain_ratio, chi_squared):
        assert score(X, y) == pytest.approx([expected[f][score.__name__] for f in X], abs=1e-8)


@given(st.integers(0, 10_000), st.integers(2, 4), st.integers(0, 2), st.booleans())
def test_cuts_match_the_textbook_recursion(seed, classes, decimals, weighted):
    random = np.random.default_rng(seed)
    y = np.arange(50) % classes
    x = (2 * y + random.normal(size=50)).round(decimals)
    weight = random.uniform(1, 4, 50) if weighted else np.ones(50)
    effective = weight * weight.sum() / (weight**2).sum()
    interval = np.searchsorted(textbook_cuts(x, y, effective), x)
    counts = pd.crosstab(interval, y, weight, aggfunc="sum").fillna(0).to_numpy()
    left = np.average(entropy(counts, base=2, axis=1), weights=counts.sum(axis=1))
    gain = entropy(counts.sum(axis=0), base=2) - left
    assert information_gain(x[:, None], y, weight)[0] == pytest.approx(gain, abs=1e-9)


@pytest.fixture
def wide():
    random = np.random.default_rng(0)
    y = np.arange(80) % 2
    X = pd.DataFrame(random.normal(size=(80, 600))).add_prefix("g")
    X["g599"] += 4 * y
    X["g300"] += 2 * y
    return X, y


def test_filter_keeps_what_passes_or_the_top_k_by_name(wide):
    passed = MDLFilter().fit(*wide)
    assert passed.transform(wide[0]).shape[1] == passed.n_passed_ == (passed.scores_ > 0).sum()
    assert list(MDLFilter("gain_ratio", k=2).fit(*wide).get_feature_names_out()) == ["g300", "g599"]
    assert MDLFilter(k=1000).fit(*wide).get_support().all()


def test_when_nothing_passes_the_nearest_miss_is_kept():
    y = [0, 0, 1, 0, 1, 0, 1, 1]
    fitted = MDLFilter().fit(np.column_stack([np.ones(8), np.arange(8)]), y)
    assert (fitted.n_passed_, list(fitted.selected_)) == (0, [1])


def test_weights_have_no_unit_and_zero_drops_a_patient(wide):
    X, y = wide
    weight = np.r_[np.zeros(10), np.linspace(1, 3, 70)]
    expected = information_gain(X[10:], y[10:], weight[10:] * 1000)
    assert information_gain(X, y, weight) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("selector", "y", "weight", "message"),
    [
        (MDLFilter("gain ratio"), [0, 1], None, "Did you mean 'gain_ratio'"),
        (MDLFilter(k=0), [0, 1], None, "k must be a whole number"),
        (MDLFilter(), [1, 1], None, "all in one class"),
        (MDLFilter(), [0, 1], [1, -1], "not negative"),
        (MDLFilter(), [0, 1], [1], "one weight a patient"),
    ],
)
def test_bad_input_is_named(selector, y, weight, message):
    with pytest.raises(BclitError, match=message):
        selector.fit([[0], [1]], y, weight)


def test_filter_is_a_scikit_learn_estimator():
    reason = {"check_sample_weight_equivalence_on_dense_data": "weights are not counts"}
    check_estimator(MDLFilter(), expected_failed_checks=reason, on_skip=None)


@pytest.mark.parametrize("patients", [1, 2, 256, 257, 5000])
def test_the_quick_order_is_exact_where_rounding_ties_values(patients):
    noise = np.random.default_rng(0).normal(size=(6, patients))
    values = noise * np.array([1, 1e-12, 1e300, 1e-300, 1, 1])[:, None]
    values[1, 0], values[4], values[5] = 1e6, noise[4].round(), 1e9 + noise[5]
    order = argsort(values)
    assert (np.sort(order) == np.arange(patients)).all()
    assert np.array_equal(np.take_along_axis(values, order, 1), np.sort(values))


def test_a_repeated_column_scores_as_it_does_alone():
    y = np.arange(40) >= 20
    X = np.column_stack([np.arange(40.0)] * 2 + [np.arange(40.0) % 2])
    assert list(information_gain(X, y)) == [1, 1, 0]
    assert information_gain(X, y) == pytest.approx([1, 1, 0])
