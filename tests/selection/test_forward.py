import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.stats import zscore
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import balanced_accuracy_score, mutual_info_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.utils.estimator_checks import check_estimator

from bclit.errors import BclitError
from bclit.selection import MRMD, MRMR


def patients(seed=0, n=60, features=8):
    random = np.random.default_rng(seed)
    y = np.arange(n) % 2
    shared = random.normal(size=(n, 1)) + y[:, None]
    return random.normal(size=(n, features)) + shared * random.uniform(0, 2, features), y


def test_mrmr_matches_r(oracles):
    X = pd.read_csv(oracles / "classes_binned.csv")
    y = X.pop("y")
    expected = json.loads((oracles / "mrmr.json").read_text())
    fitted = MRMR(8).fit(X, y)
    assert list(X.columns[fitted.selected_]) == expected["order"]
    assert fitted.scores_ == pytest.approx(expected["score"], abs=1e-8)


@given(st.integers(0, 10_000))
def test_each_mrmr_step_takes_the_best_of_all_features(seed):
    X, y = patients(seed)
    states = np.digitize(zscore(X), [-1, 1]).T
    fitted = MRMR(4).fit(X, y)
    left = {i: mutual_info_score(states[i], y) for i in range(8)}
    redundancy = np.zeros(8)
    for step, (chosen, score) in enumerate(zip(fitted.order_, fitted.scores_, strict=True)):
        scores = {i: relevance - redundancy[i] / max(step, 1) for i, relevance in left.items()}
        assert score == pytest.approx(scores[chosen]) == max(scores.values())
        del left[chosen]
        redundancy += [mutual_info_score(row, states[chosen]) for row in states]


def test_mrmd_is_correlation_plus_mean_distance():
    X, y = patients()
    points = zscore(X).T / (2 * np.sqrt(len(y)))
    expected = np.abs(np.corrcoef(X.T, y)[-1, :-1]) + cdist(points, points).mean(axis=1)
    fitted = MRMD(8).fit(X, y)
    assert list(fitted.order_) == list(np.argsort(-expected))
    assert fitted.scores_ == pytest.approx(expected[fitted.order_])


@pytest.mark.parametrize("method", [MRMR, MRMD])
class TestBothRankings:
    def test_weights_act_as_repeats(self, method):
        X, y = patients()
        repeats = np.arange(60) % 3
        repeated = method(5).fit(X.repeat(repeats, axis=0), y.repeat(repeats))
        assert method(5).fit(X, y, repeats).scores_ == pytest.approx(repeated.scores_)

    def test_constants_come_last_and_size_is_capped(self, method):
        X, y = patients()
        X[:, 0], X[:, 1] = 0.1, 3
        order = method(50).fit(X, y).selected_
        assert sorted(order) == list(range(8)) and set(order[-2:]) == {0, 1}

    @pytest.mark.parametrize("cv", [5, StratifiedKFold()])
    def test_search_keeps_the_smallest_best_size(self, method, cv):
        X, y = patients()
        fitted = method([1, 2, 4, 8], cv=cv).fit(X, y)
        if cv == 5:
            # A number of folds is dealt to the patients in order of class, then of the best gene.
            rows = np.lexsort((X[:, fitted.order_[0]], y))
            X, y, cv = X[rows], y[rows], StratifiedKFold(shuffle=True, random_state=0)
        expected = {
            size: balanced_accuracy_score(
                y, cross_val_predict(GaussianNB(), X[:, fitted.order_[:size]], y, cv=cv)
            )
            for size in (1, 2, 4, 8)
        }
        assert fitted.size_scores_ == pytest.approx(expected)
        assert len(fitted.selected_) == max(expected, key=expected.get)

    def test_is_a_scikit_learn_estimator(self, method):
        check_estimator(method(2), on_skip=None)


def test_search_out_of_bag():
    X, y = patients()
    forest = RandomForestClassifier(25, oob_score=True, random_state=0)
    fitted = MRMR([1, 3], estimator=forest, scoring="accuracy", cv="oob").fit(X, y)
    assert fitted.size_scores_[3] == pytest.approx(forest.fit(X[:, fitted.order_], y).oob_score_)


def test_out_of_bag_search_rewards_useful_genes_of_a_rare_class():
    y = np.arange(340) < 20
    X = np.random.default_rng(0).normal(size=(340, 20)) + 0.8 * y[:, None]
    forest = RandomForestClassifier(40, min_samples_leaf=5, oob_score=True, random_state=0)
    scores = MRMR([1, 20], estimator=forest, cv="oob").fit(X, y).size_scores_
    assert scores[20] > scores[1] + 0.1


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        (MRMR(0), "at least 1"),
        (MRMR(2.5), "whole number"),
        (MRMR([]), "at least one size"),
        (MRMR(2, threshold=-1), "0 or more"),
        (MRMD(scoring="acuracy"), "Did you mean 'accuracy'"),
        (MRMD(cv="oob"), "needs a forest"),
    ],
)
def test_bad_settings_are_named(selector, message):
    with pytest.raises(BclitError, match=message):
        selector.fit(*patients())
