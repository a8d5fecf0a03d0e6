"""Single trees against R exactly, and forests within the spread of R's own seeds."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import spearmanr
from sksurv.datasets import load_gbsg2, load_veterans_lung_cancer

from bclit.forests import (
    CompetingRiskForest,
    ConditionalInferenceForest,
    RandomSurvivalForest,
    depth,
)
from bclit.forests._compiled import DEPTH, END, FEATURE, LEAF, START, TO_LEFT, TO_RIGHT, Trees

ONE_TREE = {"n_estimators": 1, "bootstrap": False, "max_samples": None, "max_features": None}
STUMP = ONE_TREE | {"max_depth": 1, "min_samples_leaf": 1}


def close(actual, expected):
    assert_allclose(actual, np.array(expected, float), rtol=0, atol=1e-8)


def reference(oracles, name):
    return json.loads((oracles / f"{name}.json").read_text())


def table(oracles, name):
    data = pd.read_csv(oracles / f"{name}.csv")
    return data.filter(like="x"), data[["status", "time"]].to_records(index=False)


def root(forest, X):
    """The first split, with its cut as R gives it: the highest value that goes left."""
    name = forest.feature_names_in_[forest.trees_.nodes[0, FEATURE]]
    return name, X[name][X[name] <= forest.trees_.cuts[0]].max()


def one_of_each_side(X, stump):
    left = X[stump["variable"]] <= stump["cut"]
    return X.loc[[left.idxmax(), left.idxmin()]]


def test_logrank_of_every_cut(oracles):
    X, y = table(oracles, "surv")
    for cut in pd.DataFrame(reference(oracles, "trees")["cuts"]).itertuples():
        forest = RandomSurvivalForest(**STUMP).fit(X[[cut.variable]] > cut.cut, y)
        close(forest.trees_.statistics[0], cut.chisq)


@pytest.mark.parametrize("name", ["best_stump", "best_stump_min_leaf_15"])
def test_best_stump_and_its_leaves(oracles, name):
    (X, y), stump = table(oracles, "surv"), reference(oracles, "trees")[name]
    forest = RandomSurvivalForest(**STUMP | {"min_samples_leaf": stump["min_leaf"]}).fit(X, y)
    assert root(forest, X) == (stump["variable"], stump["cut"])
    close(forest.trees_.statistics[0], stump["chisq"])
    rows = one_of_each_side(X, stump)
    for i, leaf in enumerate([stump["left"], stump["right"]]):
        times = leaf["time"]
        close(forest.predict_survival_function(rows, times=times)[i], leaf["kaplan_meier"])
        close(forest.predict_cumulative_hazard_function(rows, times=times)[i], leaf["nelson_aalen"])


def test_ensemble_on_given_bags(oracles):
    (X, y), expected = table(oracles, "surv"), reference(oracles, "trees")["ensemble"]
    bags, times = np.array(expected["inbag_counts"]), expected["times"]
    trees = [RandomSurvivalForest(**STUMP).fit(X, y, bag) for bag in bags]
    cuts = list(zip(expected["variable"], expected["cut"], strict=True))
    assert [root(tree, X[bag > 0]) for tree, bag in zip(trees, bags, strict=True)] == cuts
    # R cuts at the lower value, so a patient between the two is set beside the upper one.
    for tree, (_, cut) in zip(trees, cuts, strict=True):
        tree._trees.cuts[0] = cut
    hazards = [t.predict_cumulative_hazard_function(X[:5], times=times) for t in trees]
    close(np.mean(hazards, axis=0), expected["chf_first_5_rows"])
    curves = [t.predict_survival_function(X[:5], times=times) for t in trees]
    close(np.mean(curves, axis=0), expected["survival_first_5_rows"])
    close(np.mean([t.predict(X) for t in trees], axis=0), expected["mortality"])
    risks = pd.DataFrame([t.predict(X) for t in trees])
    close(risks.where(bags == 0).mean(), expected["mortality_oob"])


@pytest.mark.parametrize(("rule", "name"), [("logrank", "logrank"), ("gray", "logrankCR")])
@pytest.mark.parametrize(
    ("weights", "case"), [([1, 0], "cause1"), ([0, 1], "cause2"), (None, "both")]
)
def test_competing_stumps(oracles, rule, name, weights, case):
    X, y = table(oracles, "competing")
    stump = reference(oracles, "trees")["rfsrc_competing"][name][case]
    forest = CompetingRiskForest(**STUMP, split_rule=rule, cause_weights=weights)
    for variable, cut in stump["cut_if_only_covariate"].items():
        assert root(forest.fit(X[[variable]], y), X) == (variable, cut)
    assert root(forest.fit(X, y), X) == (stump["variable"], stump["cut"])
    rows, times = one_of_each_side(X, stump), stump["times"]
    leaves = pd.DataFrame([stump["left"], stump["right"]]).to_dict("list")
    close(forest.predict_cumulative_incidence(rows, times), leaves["cif_by_cause"])
    close(forest.predict_cumulative_hazard_function(rows, times=times), leaves["chf_by_cause"])
    risks = [forest.set_params(cause=cause).fit(X, y).predict(rows) for cause in (1, 2)]
    close(np.transpose(risks), leaves["mortality_by_cause"])


@pytest.mark.parametrize("name", ["surv", "surv_untied"])
def test_conditional_tree(oracles, name):
    (X, y), expected = table(oracles, name), reference(oracles, "ctree")[name]
    alone = [ConditionalInferenceForest(**ONE_TREE).fit(X[[column]], y) for column in X]
    close([forest.trees_.statistics[0] for forest in alone], expected["p_value"])
    forest = ConditionalInferenceForest(**ONE_TREE, alpha=0.05, test_type="bonferroni")
    trees = forest.fit(X, y).trees_

    def check(node, theirs, rows):
        feature, left, right, start, end = trees.nodes[
            node, [FEATURE, TO_LEFT, TO_RIGHT, START, END]
        ]
        if "n" in theirs:
            assert (feature, end - start) == (LEAF, theirs["n"])
            return
        column = rows.iloc[:, feature]
        goes_left = column <= trees.cuts[node]
        assert (column.name, column[goes_left].max()) == (theirs["variable"], theirs["cut"])
        close(trees.statistics[node], theirs["p_adjusted"])
        check(node + left, theirs["left"], rows[goes_left])
        check(node + right, theirs["right"], rows[~goes_left])

    check(0, expected["tree"], X)


def from_preorder(shapes):
    nodes = np.zeros((sum(map(len, shapes)), DEPTH + 1), np.int32)
    nodes[:, FEATURE] = np.concatenate(shapes) - 1
    pending = []
    for node in nodes:
        node[DEPTH] = pending.pop() if pending else 0
        if node[FEATURE] != LEAF:
            pending += [node[DEPTH] + 1] * 2
    return Trees(np.cumsum([0, *map(len, shapes)]), nodes, *[None] * 6)


def test_minimal_depth_and_thresholds(oracles):
    expected = reference(oracles, "minimal_depth")
    for law in expected["null_law"]:
        close(depth.null_mean(np.array(law["split_nodes_at_depth"]), law["p"]), law["mean"])
    for case in expected["forests"]:
        trees, p = from_preorder(case["trees_preorder"]), case["p"]
        close(depth.mean_minimal_depth(trees, p), case["minimal_depth"])
        close(depth.null_threshold(trees, p, False), case["threshold"])
        close(depth.null_threshold(trees, p, True), case["threshold_conservative"])


def study(name):
    if name == "gbsg":
        X, y = load_gbsg2()
        X["tgrade"] = X["tgrade"].astype(str).str.len()
        X["menostat"], X["horTh"] = X["menostat"] == "Post", X["horTh"] == "yes"
        return X[["age", "menostat", "tsize", "tgrade", "pnodes", "progrec", "estrec", "horTh"]], y
    X, y = load_veterans_lung_cancer()
    columns = [X["Treatment"] == "test", X["Karnofsky_score"], X["Months_from_Diagnosis"]]
    columns += [X["Age_in_years"], X["Prior_therapy"] == "yes"]
    columns += [X["Celltype"] == kind for kind in ("smallcell", "adeno", "large")]
    return np.column_stack(columns), y


@pytest.mark.parametrize("name", ["gbsg", "veteran"])
def test_forests(oracles, name):
    (X, y), expected = study(name), reference(oracles, "forests")[name]
    shared = {"n_estimators": 500, "max_features": 3, "random_state": 0}
    # R counts a row as often as it is drawn: 15 draws are 9.5 distinct rows, and 30 are 19.
    forests = {
        "ranger": RandomSurvivalForest(**shared, min_samples_leaf=10),
        "cforest": ConditionalInferenceForest(**shared, min_samples_leaf=15),
        "randomForestSRC": RandomSurvivalForest(**shared, min_samples_leaf=1, min_samples_split=19),
    }
    for peer, forest in forests.items():
        theirs = expected["oob_harrell_c"][peer]["mean"]
        assert forest.fit(X, y).oob_score_ == pytest.approx(theirs, abs=0.015)
    importance = [entry["mean"] for entry in expected["vimp"].values()]
    assert_allclose(forest.permutation_importance()["importance"], importance, atol=0.01)
    depths = [entry["mean"] for entry in expected["minimal_depth"].values()]
    assert spearmanr(forest.minimal_depth()["depth"], depths).statistic > 0.9
    threshold = expected["minimal_depth_threshold"]["default"]["mean"]
    assert_allclose(forest.minimal_depth()["threshold"], threshold, atol=0.15)
