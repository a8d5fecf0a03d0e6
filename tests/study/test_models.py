import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import StackingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis
from sksurv.metrics import as_concordance_index_ipcw_scorer
from sksurv.svm import FastSurvivalSVM
from sksurv.tree import SurvivalTree
from sksurv.util import Surv

from bclit import evaluation as ev
from bclit import study
from bclit.errors import BclitError
from bclit.survival.causes import cut_at


@pytest.fixture(scope="module")
def patients():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.normal(60, 10, 400), "type": rng.choice(list("aab"), 400)})
    rate = 0.08 * np.exp(0.08 * (X.age - 60) + (X.type == "b")).to_numpy()
    time, lost = rng.exponential(1 / rate), rng.uniform(2, 15, 400)
    X.loc[::20, "age"] = np.nan
    y = Surv.from_arrays(time <= lost, np.minimum(time, lost))
    return X.astype({"type": "category"}), y, 1 - np.exp(-5 * rate)


def scaled(model):
    return make_pipeline(StandardScaler(), model)


def by_hand(table):
    return np.c_[table["age"], table["type"] == "b"]


@pytest.mark.parametrize(
    "model",
    [
        "cox",
        "Ridge Cox",
        "elastic-net",
        "Weibull",
        CoxPHSurvivalAnalysis,
        CoxnetSurvivalAnalysis(),
        SurvivalTree(min_samples_leaf=40),
        scaled(FastSurvivalSVM(rank_ratio=0, fit_intercept=True)),  # It predicts time, not risk.
        scaled(LogisticRegression()),
        scaled(LinearSVC()),
        Ridge(),
        StackingClassifier([("one", scaled(LogisticRegression()))], cv=2),
        as_concordance_index_ipcw_scorer(CoxPHSurvivalAnalysis()),
        GridSearchCV(scaled(CoxPHSurvivalAnalysis()), {"standardscaler__with_std": [True]}, cv=2),
        make_pipeline(FunctionTransformer(by_hand), CoxPHSurvivalAnalysis()),
        make_pipeline(
            make_column_transformer(
                (SimpleImputer(), ["age"]), (OneHotEncoder(drop="first"), ["type"])
            ),
            CoxPHSurvivalAnalysis(),
        ),
    ],
)
def test_every_kind_of_model_gives_risks_near_the_true_ones(patients, model):
    X, y, truth = patients
    cut = not isinstance(model, SurvivalTree)  # One tree needs all the events that there are.
    fitted = clone(study.risk_model(model)).set_params(cut=cut).fit(X, y)
    assert np.abs(fitted.risk(X) - truth).mean() < 0.09
    assert ev.concordance(y, fitted.predict(X)).value > 0.65
    assert (np.diff(fitted.predict_survival_function(X, times=[0, 2, 5])) <= 0).all()


def test_a_readers_file_gives_what_she_would_get_herself(patients, tmp_path):
    (tmp_path / "mine.py").write_text(
        "from sksurv.linear_model import CoxPHSurvivalAnalysis\n"
        "def model():\n    return CoxPHSurvivalAnalysis(alpha=3)\n"
        "number = 3\n"
    )
    X, y = patients[0][["age"]].fillna(60), patients[1]
    hers = CoxPHSurvivalAnalysis(alpha=3).fit(X, cut_at(y, 5))
    expected = [1 - curve(5) for curve in hers.predict_survival_function(X)]
    fitted = study.risk_model(f"{tmp_path}/mine.py:model").fit(X, y)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(fitted)).risk(X), expected)
    frozen = study.risk_model(FrozenEstimator(hers), time_unit="years").fit(X, y[::-1])
    np.testing.assert_allclose(frozen.risk(X), expected)
    in_days = make_pipeline(clone(hers)).fit(X, Surv.from_arrays(y["event"], 365 * y["time"]))
    with pytest.raises(BclitError, match="unit of its times"):
        study.risk_model(FrozenEstimator(in_days)).fit(X, y)
    with pytest.raises(BclitError, match="scikit-learn estimator"):
        study.risk_model(f"{tmp_path}/mine.py:number")


def test_a_mistaken_model_is_explained(patients):
    with pytest.raises(BclitError, match="Did you mean 'forest'"):
        study.risk_model("forrest")
    with pytest.raises(BclitError, match="no predict"):
        study.risk_model(StandardScaler())
    picky = make_pipeline(make_column_transformer(("passthrough", ["size"])), SurvivalTree())
    with pytest.raises(BclitError, match="could not be fitted"):
        study.risk_model(picky).fit(*patients[:2])


def test_only_an_unset_seed_is_filled_in():
    assert study.risk_model(SurvivalTree(), seed=7).estimator.random_state == 7
    assert study.risk_model(SurvivalTree(random_state=1), seed=7).estimator.random_state == 1


class Backwards(BaseEstimator):
    def fit(self, X, y):
        return self

    def predict(self, X):
        return -X["age"]


def test_a_model_that_ranks_backwards_is_not_turned_round(patients):
    X, y = patients[0].fillna({"age": 60}), patients[1]
    fitted, hers = study.risk_model(Backwards).fit(X, y), ev.concordance(y, -X.age).value
    assert hers < 0.4
    assert ev.concordance(y, fitted.risk(X)).value == pytest.approx(hers)
    assert ev.concordance(y, fitted.predict(X)).value == pytest.approx(hers)


def test_a_frozen_pipeline_fills_its_own_gaps(patients):
    X, y = patients[0][["age"]], patients[1]
    steps = make_pipeline(
        SimpleImputer(strategy="constant", fill_value=80), CoxPHSurvivalAnalysis()
    )
    expected = [1 - curve(5) for curve in steps.fit(X, y).predict_survival_function(X)]
    np.testing.assert_allclose(
        study.risk_model(FrozenEstimator(steps), time_unit="years").fit(X, y).risk(X), expected
    )


def test_outcomes_may_have_any_names_and_whole_times(patients):
    X, y, _ = patients
    y = Surv.from_arrays(y["event"], np.ceil(y["time"]))
    odd = y.astype([("dead", int), ("years", int)])
    usual, found = (study.risk_model("cox", 4.5).fit(X, each).risk(X) for each in (y, odd))
    np.testing.assert_allclose(found, usual)
