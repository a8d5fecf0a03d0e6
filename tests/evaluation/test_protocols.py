import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline as SamplingPipeline
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.random_projection import GaussianRandomProjection
from sksurv.util import Surv

from bclit import evaluation as ev
from bclit.baselines import AtHorizon, Cox
from bclit.errors import BclitError
from bclit.evaluation import parallel
from bclit.selection import MRMR


def selecting():
    return Pipeline([("select", SelectKBest(k=10)), ("model", LogisticRegression())])


def follow_up(patients, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(patients, 12))
    event, censoring = rng.exponential(8 * np.exp(-X[:, 0])), rng.uniform(0, 15, patients)
    return X, Surv.from_arrays(event < censoring, np.minimum(event, censoring))


def test_on_pure_noise_only_the_published_protocol_finds_something():
    X, task = np.random.default_rng(0).normal(size=(80, 3000)), ev.Classification([0, 1] * 40)
    splits = ev.holdout(task.strata, repeats=15)
    results = ev.Results.join(
        ev.evaluate({"m": selecting()}, X, task, splits, p) for p in ev.PROTOCOLS
    )
    for protocol in (ev.AS_PUBLISHED, ev.AS_PUBLISHED_SHUFFLED):
        assert results.estimate(("m", protocol), "auc").low > 0.75
    for protocol in (ev.CORRECTED, ev.CORRECTED_SHUFFLED):
        auc = results.estimate(("m", protocol), "auc")
        assert auc.low < 0.5 < auc.high and auc.value < 0.62
    assert results.difference(("m", ev.AS_PUBLISHED), "m", "auc").low > 0


def test_corrected_is_the_default_and_matches_cross_val_score():
    X, y = follow_up(90)
    task = ev.Classification(y["event"])
    splits = ev.kfold(task.strata, 5, repeats=2)
    results = ev.evaluate({"m": selecting()}, X, task, splits)
    folds = [(split.train, split.test) for split in splits]
    names = {
        "auc": "roc_auc",
        "aupr": "average_precision",
        "mcc": "matthews_corrcoef",
        "sensitivity": "recall",
    }
    for ours, theirs in (
        names | {n: n for n in ("accuracy", "balanced_accuracy", "f1", "precision")}
    ).items():
        expected = cross_val_score(selecting(), X, y["event"], cv=folds, scoring=theirs)
        np.testing.assert_allclose(results.by_split("m", ours), expected)


def test_regression_scores_match_scikit_learn():
    X, y = follow_up(60)
    splits = ev.holdout(np.zeros(60), repeats=3)
    results = ev.evaluate({"m": LinearRegression()}, X[:, :2], ev.Regression(y["time"], 2), splits)
    folds = [(split.train, split.test) for split in splits]
    r2 = cross_val_score(LinearRegression(), X[:, :2], y["time"], cv=folds)
    np.testing.assert_allclose(results.by_split("m", "adjusted_r2"), 1 - (1 - r2) * 17 / 15)


def with_other_test_outcomes(seed):
    """Patients, their outcomes, a copy that differs in the test part, and the split."""
    X, y = follow_up(80, seed)
    splits = ev.holdout(y["event"], repeats=1, seed=seed)
    other = y.copy()
    other[splits[0].test] = follow_up(80, seed + 1)[1][splits[0].test]
    return X, y, other, splits


@given(st.integers(0, 1000))
def test_test_outcomes_never_change_a_corrected_classifier(seed):
    X, y, other, splits = with_other_test_outcomes(seed)

    def weights(outcome, protocol):
        task = ev.Classification.at_horizon(outcome, 4)
        results = ev.evaluate(
            {"m": selecting()}, X, task, splits, protocol, keep=lambda m: m[-1].coef_
        )
        return results.kept["m", protocol][0]

    np.testing.assert_array_equal(weights(y, ev.CORRECTED), weights(other, ev.CORRECTED))


@given(st.integers(0, 1000))
@example(289)
def test_test_outcomes_change_a_survival_model_only_as_published(seed):
    X, y, other, splits = with_other_test_outcomes(seed)
    model = Pipeline([("select", AtHorizon(MRMR(4), 4)), ("model", Cox())])

    def fitted(outcome, protocol):
        task = ev.Survival(outcome, ev.time_grid(outcome, 4))
        results = ev.evaluate({"m": model}, X, task, splits, protocol, keep=lambda m: m)
        (pipeline,) = results.kept["m", protocol]
        # Other outcomes may happen to select the same genes, but not with the same scores.
        selector = pipeline[0].selector_
        assert np.isfinite(selector.scores_).all()
        return np.r_[selector.selected_, selector.scores_, pipeline[1].coef_]

    np.testing.assert_array_equal(fitted(y, ev.CORRECTED), fitted(other, ev.CORRECTED))
    assert (fitted(y, ev.AS_PUBLISHED) != fitted(other, ev.AS_PUBLISHED)).any()


def test_oversampling_before_the_split_leaks():
    X, task = (
        np.random.default_rng(0).normal(size=(150, 20)),
        ev.Classification([0] * 135 + [1] * 15),
    )
    model = SamplingPipeline([("smote", SMOTE(random_state=0)), ("knn", KNeighborsClassifier(1))])
    splits = ev.kfold(task.strata, 5)
    leaky, honest = (
        ev.evaluate({"m": model}, X, task, splits, p) for p in (ev.AS_PUBLISHED, ev.CORRECTED)
    )
    assert (leaky.predictions.row < 0).sum() == 120  # Each synthetic patient is tested once.
    assert sorted(honest.predictions.row) == list(range(150))
    assert leaky.estimate(("m", ev.AS_PUBLISHED), "sensitivity").value > 0.9
    assert honest.estimate("m", "sensitivity").value < 0.6


def test_random_steps_before_the_split_are_drawn_afresh_so_that_seeds_agree():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 12))
    task = ev.Regression(X[:, 0] + 0.1 * rng.normal(size=300))
    splits = ev.holdout(task.strata, repeats=20)

    def r2(seed):  # How much of the one useful column survives is luck.
        project = GaussianRandomProjection(4, random_state=seed)
        model = Pipeline([("project", project), ("model", LinearRegression())])
        results = ev.evaluate({"m": model}, X, task, splits, ev.AS_PUBLISHED)
        return results.estimate(("m", ev.AS_PUBLISHED), "r2")

    found = [r2(seed) for seed in range(6)]
    assert max(each.low for each in found) < min(each.high for each in found)


def test_neighbouring_seeds_share_no_draws():
    def draws(seed):
        model = Pipeline([("project", GaussianRandomProjection(random_state=seed))])
        return {ev.reseeded(model, draw)[0].random_state for draw in range(50)}

    assert len(draws(0) | draws(1)) == 100 and 7 in draws(7)


def test_before_split_moves_one_leak_at_a_time():
    X, task = np.random.default_rng(0).normal(size=(60, 2000)), ev.Classification([0, 1] * 30)
    models = {"m": Pipeline([("scale", StandardScaler()), *selecting().steps])}
    splits = ev.kfold(task.strata, 5)
    auc = {
        step: ev.evaluate(models, X, task, splits, ev.AS_PUBLISHED, before_split=step)
        .summary("auc")
        .value[0]
        for step in ("scale", "select")
    }
    assert auc["scale"] < 0.7 and auc["select"] > 0.85
    with pytest.raises(BclitError, match="Did you mean 'select'"):
        ev.evaluate(models, X, task, splits, ev.AS_PUBLISHED, before_split="selct")


@pytest.mark.parametrize("model", [LogisticRegression(), LinearDiscriminantAnalysis()])
def test_weights_recover_the_true_risk_whether_or_not_a_model_takes_them(model):
    rng = np.random.default_rng(0)
    event, censoring = rng.exponential(10, 6000), rng.uniform(0, 7, 6000)
    y = Surv.from_arrays(event < censoring, np.minimum(event, censoring))
    X = rng.normal(size=(6000, 1))
    risk = ev.fit(model, X, ev.Classification.at_horizon(y, 5)).predict_proba(X)[:, 1].mean()
    assert risk == pytest.approx(1 - np.exp(-0.5), abs=0.025)  # Dropping the censored gives 0.6.


def test_controls_and_a_model_that_only_ranks():
    X, y = follow_up(300)
    clinical = pd.DataFrame(
        {"size": X[:, 0], "kind": pd.Categorical(np.where(X[:, 1] > 0, "a", None))}
    )
    clinical.loc[:5, "size"] = np.nan
    task = ev.Survival(y, ev.time_grid(y, 8))
    splits = ev.holdout(task.strata, repeats=8)

    class Ranker(Cox):
        predict_survival_function = None

    results = ev.controls(clinical, task, splits)
    results += ev.evaluate({"ranker": Ranker(), "cox": Cox()}, X[:, :1], task, splits)
    assert results.estimate(ev.TRIVIAL, "uno_c").value == pytest.approx(0.5)
    assert results.lead(ev.CLINICAL_ONLY, [ev.TRIVIAL], "ibs").low > 0
    assert results.lead(ev.TRIVIAL, [ev.CLINICAL_ONLY, "cox"], "uno_c").high < 0
    assert abs(results.difference("ranker", "cox", "ibs").value) < 0.002


def test_scores_of_different_patients_are_not_paired():
    X, y = follow_up(60)
    task, splits = ev.Classification(y["event"]), ev.kfold(y["event"], 3)
    results = ev.evaluate({"all": selecting()}, X, task, splits)
    results += ev.evaluate({"some": selecting()}, X, task, ev.restrict(splits, np.arange(60) > 9))
    with pytest.raises(BclitError, match="differ in patients"):
        results.difference("all", "some", "auc")


def test_one_class_and_a_late_horizon_get_plain_reasons():
    X, y = follow_up(30)
    with pytest.raises(BclitError, match="same outcome"):
        ev.evaluate({"m": selecting()}, X, ev.Classification([1] * 30), ev.kfold(np.ones(30), 3))
    with pytest.raises(BclitError, match="shorter horizon"):
        ev.Classification.at_horizon(y, 40)


@pytest.mark.parametrize("protocol", [ev.AS_PUBLISHED, ev.CORRECTED_SHUFFLED])
def test_workers_change_nothing(monkeypatch, protocol):
    X, y = follow_up(60)
    task, splits = ev.Classification.at_horizon(y, 4), ev.kfold(y["event"], 7)
    monkeypatch.setattr(parallel, "_WORTH_WORKERS_SECONDS", 0)
    steps = [("project", GaussianRandomProjection(11, random_state=0)), *selecting().steps]
    runs = []
    for workers in "12":
        monkeypatch.setenv("BCLIT_JOBS", workers)
        runs.append(ev.evaluate({"m": Pipeline(steps)}, X, task, splits, protocol))
    pd.testing.assert_frame_equal(runs[0].predictions, runs[1].predictions, check_exact=True)


@given(
    st.lists(st.integers(0, 3), min_size=10, max_size=60), st.integers(2, 10), st.integers(0, 99)
)
def test_folds_partition_the_patients_and_spread_each_stratum(strata, folds, seed):
    strata, splits = np.array(strata), ev.kfold(strata, folds, seed=seed)
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(len(strata)))
    for split in splits:
        assert not set(split.train) & set(split.test) and len(split.everyone) == len(strata)
    for level in set(strata):
        assert np.ptp([(strata[split.test] == level).sum() for split in splits]) <= 1
