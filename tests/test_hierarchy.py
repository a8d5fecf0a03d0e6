import numpy as np
import pandas as pd
import pytest
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from bclit.balancing import Balanced, OverSampler
from bclit.errors import BclitError
from bclit.hierarchy import GreedyHierarchy
from bclit.selection import MRMR, MDLFilter


def patients(sizes=(20, 30, 60, 40), seed=0):
    """Class c is plain to see, then a; b and d overlap."""
    y = np.repeat(list("abcd"), sizes)
    X = pd.DataFrame(np.random.default_rng(seed).normal(size=(len(y), 6))).add_prefix("g")
    X["g4"] += 12 * (y == "c")
    X["g2"] += 4 * (y == "a")
    X["g1"] += 1.5 * (y == "b")
    return X, y


def test_finds_the_order_and_genes_and_predicts_new_patients():
    tree = GreedyHierarchy(make_pipeline(MDLFilter(k=1), GaussianNB())).fit(*patients())
    assert tree.order_ == list("cabd")
    assert [node.genes for node in tree.nodes_] == [["g4"], ["g2"], ["g1"]]
    assert [len(node.scores) for node in tree.nodes_] == [4, 3, 1]
    X, y = patients(seed=1)
    assert tree.score(X, y) > 0.8 and tree.set_params(rule="descent").score(X, y) > 0.8


def test_the_rules_differ_and_a_scout_chooses_the_order():
    X, y = patients()
    tree = GreedyHierarchy(DummyClassifier(), scout=GaussianNB()).fit(X, y)
    assert tree.order_ == list("cabd")
    assert set(tree.predict(X)) == {"c"}
    assert set(tree.set_params(rule="descent").predict(X)) == {"d"}


def test_accuracy_orders_by_class_size_when_there_is_nothing_to_learn():
    tree = GreedyHierarchy(DummyClassifier(), scoring="accuracy").fit(*patients())
    assert tree.order_ == list("abdc")
    assert tree.nodes_[0].scores["a"] == pytest.approx(130 / 150)


def test_chained_probabilities_recover_the_weighted_class_shares():
    X, y = patients()
    weight = np.linspace(1, 5, len(y))
    tree = GreedyHierarchy(make_pipeline(MDLFilter(), DummyClassifier()), order=list("dzbca"))
    shares = pd.Series(weight).groupby(y).sum() / weight.sum()
    assert tree.fit(X, y, weight).predict_proba(X)[0] == pytest.approx(shares.to_numpy())
    assert tree.order_ == list("dbca")


def test_takes_a_scoring_function_samplers_and_classifiers_without_probabilities():
    X, y = patients()
    node = make_sampling_pipeline(MDLFilter(), OverSampler(random_state=0), SVC())
    tree = GreedyHierarchy(node, scoring=lambda model, X, y, weight: y.sum()).fit(X, y)
    assert tree.order_[:2] == ["c", "d"] and "g4" in tree.nodes_[0].genes
    assert not hasattr(tree, "predict_proba") and tree.score(X, y) > 0.8


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("sizes", [(1, 2, 20, 7), (1, 1, 5, 1)])
def test_tiny_classes_are_adapted_to(sizes):
    X, y = patients(sizes)
    node = make_pipeline(MRMR(2), Balanced(GaussianNB(), random_state=0))
    assert GreedyHierarchy(node, cv=10).fit(X, y).predict_proba(X).sum(axis=1) == pytest.approx(1)


def test_works_in_a_grid_search():
    tree = GreedyHierarchy(make_pipeline(MRMR(1), GaussianNB()), cv=2)
    search = GridSearchCV(tree, {"estimator__mrmr__n_features_to_select": [1, 2]}, cv=2)
    assert search.fit(*patients()).best_score_ > 0.7


def test_bad_input_is_named():
    with pytest.raises(BclitError, match=r"order leaves out \['d'\]"):
        GreedyHierarchy(GaussianNB(), order=list("abc")).fit(*patients())
    with pytest.raises(BclitError, match=r"all in one class \(a\)"):
        GreedyHierarchy(GaussianNB()).fit(*patients((9, 0, 0, 0)))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_hierarchy_is_a_scikit_learn_estimator():
    reason = {"check_sample_weight_equivalence_on_dense_data": "repeats change the inner folds"}
    model = GreedyHierarchy(GaussianNB(), cv=2)
    check_estimator(model, expected_failed_checks=reason, on_skip=None)


def test_a_pipeline_may_be_given_text_and_missing_values():
    X = pd.DataFrame({"site": list("xyz") * 10, "age": [np.nan, *range(29)]})
    encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["site"]))
    pipeline = make_pipeline(encoder, GaussianNB())
    for table in X, X[["site"]]:
        assert GreedyHierarchy(pipeline).fit(table, X["site"]).score(table, X["site"]) == 1
