import numpy as np
import pytest
from sksurv.datasets import load_whas500
from sksurv.ensemble import GradientBoostingSurvivalAnalysis

from bclit.baselines import BoostedTrees


@pytest.fixture(scope="module")
def patients():
    X, y = load_whas500()
    return X[["age", "bmi", "hr", "diasbp"]], y


def test_without_sampling_it_is_scikit_survivals_model(patients):
    shape = {"n_estimators": 20, "min_samples_leaf": 15}
    ours = BoostedTrees(**shape).fit(*patients)
    theirs = GradientBoostingSurvivalAnalysis(**shape, random_state=0).fit(*patients)
    X = patients[0]
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-8)
    curves = (model.predict_survival_function(X, return_array=True) for model in (ours, theirs))
    np.testing.assert_allclose(*curves, atol=1e-8)


def test_each_tree_sees_its_share_of_the_patients(patients):
    model = BoostedTrees(n_estimators=3, subsample=0.4).fit(*patients)
    assert [tree.tree_.n_node_samples[0] for tree in model.estimators_] == [200] * 3
    with pytest.raises(ValueError, match="subsample"):
        BoostedTrees(subsample=2).fit(*patients)
