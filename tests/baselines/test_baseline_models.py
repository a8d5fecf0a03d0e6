import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import Ridge
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.nonparametric import kaplan_meier_estimator
from sksurv.util import Surv

from bclit.baselines import (
    GPMKL,
    AtHorizon,
    BoostCI,
    BuckleyJames,
    Cox,
    CoxBoost,
    ElasticNetCox,
    GradientBoost,
    SuperPC,
    Weibull,
)
from bclit.errors import BclitError
from bclit.selection import DifferentialExpression
from bclit.survival.base import read_outcomes
from bclit.survival.censoring import censoring_survival, early_status


@pytest.fixture(params=["surv", "surv_untied"])
def reference(request, oracles):
    table = pd.read_csv(oracles / f"{request.param}.csv")
    expected = json.loads((oracles / "regression.json").read_text())[request.param]
    return table.filter(like="x"), Surv.from_arrays(table.status == 1, table.time), expected


def simulate(n=150, p=4, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) * rng.uniform(0.5, 2, p)
    time = np.ceil(10 * rng.exponential(np.exp(-X[:, 0])))
    return X, Surv.from_arrays((rng.random(n) < 0.7) | (np.arange(n) == 0), time)


def test_cox_matches_r(reference):
    X, y, expected = reference
    plain = expected["coxph"]["breslow"]["coefficients"]
    assert Cox(0).fit(X, y).coef_ == pytest.approx(plain, abs=1e-5)


def test_penalised_cox_matches_glmnet(reference):
    X, y, expected = reference
    for fit in expected["glmnet"]:
        if fit["ties"] == "breslow":
            ridge = Cox(fit["lambda"] * len(y))
            net = ElasticNetCox(l1_ratio=fit["alpha"], alpha=fit["lambda"])
            model = (net if fit["alpha"] else ridge).set_params(standardise=fit["standardize"])
            # The elastic net runs at scikit-survival's default tolerance.
            tolerance = 1e-3 if fit["alpha"] else 1e-5
            assert model.fit(X, y).coef_ == pytest.approx(fit["coefficients"], abs=tolerance)


def test_weibull_matches_r(reference):
    X, y, expected = reference
    model = Weibull(alpha=0).fit(X, y)
    intercept = (model.offset_ + model.mean_ @ model.coef_) / model.shape_
    found = [intercept, *-model.coef_ / model.shape_]
    assert found == pytest.approx(expected["weibull"]["coefficients"], abs=1e-4)
    assert 1 / model.shape_ == pytest.approx(expected["weibull"]["scale"], abs=1e-4)


def test_weibull_curves_match_lifelines():
    from lifelines import WeibullAFTFitter

    X, y = simulate()
    table = pd.DataFrame(X).add_prefix("x").assign(time=y["time"], event=y["event"])
    peer = WeibullAFTFitter().fit(table, "time", "event")
    ours = Weibull(alpha=0).fit(X, y).predict_survival_function(X, times=[1, 8, 30])
    assert ours == pytest.approx(peer.predict_survival_function(table, [1, 8, 30]).T, abs=1e-3)


def test_cox_matches_scikit_survival_with_a_penalty_for_each_column():
    X, y = simulate()
    alpha = np.array([0, 0, 5, 50.0])
    ours, peer = Cox(alpha, standardise=False).fit(X, y), CoxPHSurvivalAnalysis(alpha).fit(X, y)
    assert ours.coef_ == pytest.approx(peer.coef_, abs=1e-6)
    curves = peer.predict_survival_function(X, return_array=True)
    assert ours.predict_survival_function(X, return_array=True) == pytest.approx(curves, abs=1e-6)
    assert ours.predict_survival_function(X)[3](7.5) == pytest.approx(
        peer.predict_survival_function(X)[3](7.5), abs=1e-6
    )


def test_ridge_fits_to_more_features_than_patients_equal_the_direct_solutions():
    X, y = simulate(30, 70)
    assert Cox(5).fit(X, y).coef_ == pytest.approx(Cox(np.full(70, 5)).fit(X, y).coef_, abs=1e-6)
    y["event"] = True
    expected = Ridge(5).fit(X, -np.log(y["time"])).coef_
    assert BuckleyJames(alpha=5, standardise=False).fit(X, y).coef_ == pytest.approx(expected)


def test_collinear_and_constant_columns_change_no_unpenalised_risk():
    X, y = simulate()
    wide = np.column_stack([X, X[:, 0] - X[:, 1], np.full(len(X), 0.1)])
    assert Cox(0).fit(wide, y).predict(wide) == pytest.approx(Cox(0).fit(X, y).predict(X), abs=1e-5)


@given(st.integers(2, 25), st.integers(1, 30), st.integers(0, 99), st.sampled_from([1e-6, 1]))
def test_cox_gives_falling_curves_even_when_features_separate_the_patients(n, p, seed, alpha):
    X, y = simulate(n, p, seed)
    curves = Cox(alpha).fit(X, y).predict_survival_function(X, times=[0, 1, 5, 1e6])
    assert (curves[:, 0] == 1).all() and (curves >= 0).all() and (np.diff(curves) <= 0).all()


@pytest.mark.filterwarnings("ignore:Optimization terminated early")
def test_the_elastic_net_stops_short_of_penalties_that_diverge():
    refused = 0
    for seed in range(0, 40, 2):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(20, 25))
        X[:, 5:] = X[:, 5:] > 1.3
        event = (rng.random(20) < 0.3) | (np.arange(20) == 0)
        y = Surv.from_arrays(event, np.exp(-3 * X[:, 0] + 0.1 * rng.normal(size=20)))
        model = ElasticNetCox(l1_ratio=1, alpha=[0.1, 1e-2, 1e-4]).fit(X, y)
        assert np.isfinite(model.predict(X)).all()
        try:
            assert np.isfinite(ElasticNetCox(l1_ratio=1, alpha=1e-4).fit(X, y).coef_).all()
        except BclitError as error:
            refused += "Raise alpha" in str(error)
    assert refused


def test_superpc_is_cox_on_the_first_component_of_the_best_features():
    X, y = simulate(p=12)
    model = SuperPC(n_features=3).fit(X, y)
    kept = X[:, model.coef_ != 0]
    assert kept.shape[1] == 3 and model.coef_[0] != 0
    component = PCA(1).fit_transform(kept / kept.std(axis=0))
    expected = CoxPHSurvivalAnalysis().fit(component, y).predict(component)
    assert model.predict(X) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("run", ["one_step", "default"])
def test_buckley_james_matches_r(reference, run):
    X, y, expected = reference
    expected = expected["buckley_james"][run]
    model = BuckleyJames(alpha=1e-12, n_iter=expected["iterations"]).fit(X, y)
    assert -model.coef_ == pytest.approx(expected["coefficients"][1:], abs=1e-8)
    if run == "default":  # our intercept comes from one more round of imputation
        log_time = expected["coefficients"][0] + X @ expected["coefficients"][1:]
        assert np.log(model.predict_time(X)) == pytest.approx(log_time, abs=5e-3)


def test_gradient_boosting_matches_glmboost(reference):
    X, y, expected = reference
    for stop in expected["glmboost"]["path"]:
        model = GradientBoost(n_steps=stop["mstop"], cv=None).fit(X, y)
        assert model.coef_ == pytest.approx(stop["coefficients"], abs=1e-8)


@pytest.mark.parametrize("name", ["surv", "surv_untied"])
def test_likelihood_boosting_matches_coxboost(oracles, name):
    table = pd.read_csv(oracles / f"{name}.csv")
    X, y = table.filter(like="x"), Surv.from_arrays(table.status == 1, table.time)
    expected = json.loads((oracles / "coxboost.json").read_text())[name][0]
    for steps, coefficients in zip(expected["steps"], expected["coefficients"], strict=True):
        model = CoxBoost(n_steps=steps, cv=None).fit(X, y)
        assert model.coef_ * expected["scale"] == pytest.approx(coefficients, abs=1e-8)


def test_concordance_boosting_climbs_the_smoothed_uno_index():
    X, y = simulate(40)
    order, sets = read_outcomes(y, 40)
    times, escaped = kaplan_meier_estimator(y["event"], y["time"], reverse=True)
    before = np.append(1, escaped)[np.searchsorted(times, sets.time)]
    pairs = (sets.event / before**2)[:, None] * (sets.time[:, None] < sets.time)

    def smoothed(risk):
        return (pairs * expit(risk[:, None] - risk)).sum() / pairs.sum()

    risk = X[order, 0]
    slopes = [(smoothed(risk + h) - smoothed(risk - h)) / 2e-5 for h in 1e-5 * np.eye(40)]
    assert BoostCI()._gradient(sets)(risk) / 160 == pytest.approx(slopes, abs=1e-9)


def test_cross_validation_shrinks_noise_more_than_signal():
    X, y = simulate(p=40)
    assert Weibull().fit(X[:, 1:], y).chosen_ < Weibull().fit(X[:, :3], y).chosen_


@given(st.integers(0, 99))
def test_weighted_status_gives_the_kaplan_meier_estimate(seed):
    _, y = simulate(seed=seed)
    early, weight = early_status(y, 6, "weight")
    times, survival = kaplan_meier_estimator(y["event"], y["time"])
    assert np.mean(weight * ~early) == pytest.approx(survival[times <= 6][-1])
    assert weight.mean() == pytest.approx(1)
    times, followed = kaplan_meier_estimator(y["event"], y["time"], reverse=True)
    assert censoring_survival(y, times + 0.5) == pytest.approx(followed)


def test_a_selector_sees_the_label_that_the_reading_implies():
    X, y = simulate(p=20)
    wrapped = AtHorizon(DifferentialExpression(), censored="short").fit(X, y)
    direct = DifferentialExpression().fit(X, (y["time"] < 5) | ((y["time"] == 5) & y["event"]))
    assert wrapped.selector_.pvalues_ == pytest.approx(direct.pvalues_)
    assert (wrapped.transform(X) == direct.transform(X)).all()


@pytest.mark.parametrize("n_landmarks", [1000, 150])
def test_multiple_kernels_favour_the_block_with_the_signal(n_landmarks):
    X, y = simulate(500, 6)
    X = pd.DataFrame(X, columns=["a__1", "a__2", "b__1", "b__2", "c__1", "c__2"])
    model = GPMKL(n_landmarks=n_landmarks).fit(X[:350], y[:350])
    shares = pd.Series(model.kernel_weights_).groupby(level=0).sum()
    assert shares.sum() == pytest.approx(1) and shares["a"] > 0.5
    assert model.score(X[350:], y[350:]) > 0.65


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Cox([1, 2]), "one for each of 4 columns"),
        (GPMKL(horizon=1e6), "No patient was followed to"),
        (GPMKL(horizon=0.5), "No training patient had an event by"),
        (GPMKL(censored="weigh"), "Did you mean 'weight'"),
        (GPMKL(blocks=["a"]), "each of the 4 columns"),
        (CoxBoost(n_steps=0), "n_steps must be above zero"),
    ],
)
def test_bad_settings_are_explained(model, message):
    with pytest.raises(BclitError, match=message):
        model.fit(*simulate())


def test_importing_loads_no_survival_library():
    code = "import sys, bclit.elm; sys.exit(bool({'lifelines', 'sksurv'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_selector_that_cannot_weigh_patients_is_refused():
    with pytest.raises(BclitError, match="SelectKBest takes no sample_weight"):
        AtHorizon(SelectKBest(k=2)).fit(*simulate())


@pytest.mark.parametrize("column", [np.arange(40), np.arange(40) ** 4, np.arange(40) >= 30])
def test_cox_without_a_penalty_refuses_a_likelihood_with_no_maximum(column):
    y = Surv.from_arrays(np.arange(40) < 30, np.arange(1, 41))
    X = np.c_[column, np.random.default_rng(0).normal(size=40)]
    with pytest.raises(BclitError, match="no maximum"):
        Cox(alpha=0).fit(X, y)
    assert abs(Cox(alpha=[1, 0]).fit(X, y).weights_).max() < 10
