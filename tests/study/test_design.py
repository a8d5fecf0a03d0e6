import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.tree import SurvivalTree

from bclit import cohorts, study
from bclit import evaluation as ev
from bclit.errors import BclitError
from bclit.study import describing, judging


def invented(seed, patients=300, genes=40):
    """Age, grade and the first two genes matter."""
    rng = np.random.default_rng(seed)
    expression = pd.DataFrame(rng.normal(size=(patients, genes))).add_prefix("G")
    table = pd.DataFrame(
        {
            "age": rng.normal(60, 10, patients).round(),
            "grade": rng.integers(1, 4, patients),
            "kind": rng.choice(["ductal", "lobular"], patients),
        }
    )
    index = (
        0.04 * (table.age - 60) + 0.4 * (table.grade - 2) + 0.6 * (expression.G0 - expression.G1)
    )
    time, lost = rng.exponential(10 * np.exp(-index)), rng.uniform(3, 15, patients)
    return cohorts.from_frames(
        table.assign(years=np.minimum(time, lost), died=1 * (time <= lost)),
        {"expression": expression},
        **{"time": "years", "event": "died", "endpoint": "death", "name": f"site {seed}"},
        covariates=list(table),
    )


@pytest.fixture(scope="module")
def home():
    return invented(0)


@pytest.fixture(scope="module")
def away():
    return invented(1)


def changed(cohort, **columns):
    return replace(cohort, clinical=cohort.clinical.assign(**columns))


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"age": lambda x: 12 * x.age}, "age does not match: most values"),
        ({"age": lambda x: x.age / 10}, "age does not match: most values"),
        ({"age": lambda x: x.age - 60}, "age does not match: most values"),
        ({"grade": lambda x: x.grade - 1}, "grade does not match: its codes"),
        ({"grade": lambda x: x.grade.map("G{:g}".format)}, "grade is coded differently"),
        ({"kind": lambda x: x.kind.str[0]}, "kind does not match: it has the categories"),
        ({"kind": None}, "has no kind.*-p predictors 'age,grade'"),
    ],
)
def test_a_mismatch_stops_with_its_cause(home, away, columns, cause):
    with pytest.raises(BclitError, match=cause):
        study.plan(home, changed(away, **columns))


def test_endpoints_must_agree(home, away):
    relapse = replace(away, endpoint="relapse")
    with pytest.raises(BclitError, match="endpoints differ"):
        study.plan(home, relapse)
    both = replace(relapse, endpoints={"death": away.outcomes})
    assert study.plan(home, both).away.endpoint == "death"


def test_spelling_and_order_do_not_matter_and_a_true_difference_can_be_declared(home, away):
    loud = changed(away, kind=away.clinical.kind.str.upper()).clinical.rename(columns=str.upper)
    other = replace(away, clinical=loud.iloc[:, ::-1])
    pd.testing.assert_frame_equal(study.plan(home, other).away_X, study.plan(home, away).away_X)
    older = changed(away, age=away.clinical.age + 40)
    assert study.plan(home, older, comparable=["age"]).away_X.age.median() > 90


def test_selection_inside_the_model_is_repeated_inside_the_folds():
    patients = invented(2, patients=100, genes=2000)
    noise = replace(patients, outcomes=patients.outcomes[::-1].set_axis(patients.outcomes.index))
    greedy = make_pipeline(SelectKBest(k=15), LogisticRegression())
    plan = study.plan(noise, model=greedy, blocks=["expression"])
    apparent = plan.entries[study.MODEL].fit(plan.X, noise.y).risk(plan.X)
    assert ev.validate(noise.y, apparent, 5).value.auc > 0.85
    assert study.cross_validate(plan, 5, 1).summary().low.auc < 0.5


def test_a_true_signature_beats_random_lists_on_another_platform_and_noise_does_not(home, away):
    rescaled = replace(away, blocks={"expression": 3 * away.blocks["expression"] + 8})
    plan = study.plan(home, rescaled, signature={"G0": 1, "G1": -1, "ABSENT": 5})
    true = study.standing(plan, lists=40)
    assert true.gain.low > 0 and true.p_value < 0.05
    ratio = ev.validate(away.y, study.judged_risks(plan)[study.MODEL], 5).loc[
        "observed_to_expected"
    ]
    assert ratio.low < 1 < ratio.high
    noise = study.standing(study.plan(home, signature=["G5", "G6"]), lists=40)
    assert noise.gain.low < 0 and noise.p_value > 0.05


def test_recalibration_undoes_a_known_distortion():
    patients = invented(3, patients=4000, genes=2)
    plan = study.plan(patients)
    risk = plan.entries[study.MODEL].fit(plan.X, patients.y).risk(plan.X)
    distorted = ev.Recalibration(shift=0.6, slope=2)(risk)
    assert ev.recalibrate(patients.y, distorted, 5) == pytest.approx((-0.3, 0.5), abs=1e-4)
    assert "new baseline and slope" in judging.recalibrations(patients.y, distorted, 5)[1]
    assert judging.recalibrations(patients.y, risk, 5)[1] == []


def test_bootstrap_intervals_agree_with_walds(home):
    plan = study.plan(home, model="linear_cox", predictors=["kind", "age"])
    fitted = plan.entries[study.MODEL].fit(plan.X, home.y)
    effects = study.bootstrap(plan, fitted, resamples=100).effects.set_index("change")
    wald = fitted.model.estimator_[-1].hazard_ratios().iloc[-1]
    assert effects.iloc[0].value == pytest.approx(wald.value)
    np.testing.assert_allclose(effects.iloc[0], wald, rtol=0.15)


def test_nothing_described_stands_for_fewer_than_five(home):
    kind = home.clinical.kind.astype(str).mask(np.arange(300) < 3, "secret")
    rare = changed(home, kind=kind.astype("category"), age=home.clinical.age.iloc[2:])
    plan = study.plan(rare)
    table = describing.side_by_side(plan).set_index(["variable", "level"]).iloc[:, 0]
    assert "secret" not in table.to_string() and table["age", "missing"] == "fewer than 5"
    assert sum(bool(re.match(r"\d", cell)) for cell in table["kind"]) == 1
    risk = study.judged_risks(plan)[study.MODEL]
    assert judging.by_subgroup(rare, risk, 5, ["kind"]).empty
    curve = judging.decision_curves(rare.y, {study.MODEL: risk}, 5).query("strategy == 'the model'")
    steps = -np.diff([300, *((risk > cut).sum() for cut in curve.threshold), 0])
    assert len(curve) > 15 and not ((steps > 0) & (steps < 5)).any()


def test_predict_is_not_refitted_and_predicts_only_death():
    trial = cohorts.load("gbsg2")
    with pytest.raises(BclitError, match="chance of death"):
        study.plan(trial, model="predict")
    plan = study.plan(replace(trial, endpoint="death"), model="predict")
    table = trial.clinical.assign(er=trial.standard.er)
    published = study.MODELS["predict"]().set_params(horizon=5).predict(table)
    assert study.MODEL not in plan.entries and "hormone_therapy" in plan.model_name
    np.testing.assert_allclose(study.judged_risks(plan)[study.MODEL], published)
    percent = replace(trial, endpoint="death", clinical=trial.clinical.assign(Ki67=25.0))
    plan = study.plan(percent, model="predict")
    assert "not ki67" in plan.model_name
    np.testing.assert_allclose(study.judged_risks(plan)[study.MODEL], published)


def test_a_readers_linear_model_is_written_out_and_a_forest_is_not(home):
    def formula(model):
        plan = study.plan(home, model=model, predictors=["age", "grade"])
        fitted = plan.entries[study.MODEL].fit(plan.X, home.y)
        return study.bootstrap(plan, fitted, resamples=10).formula

    X = home.clinical[["age", "grade"]]
    hers = CoxPHSurvivalAnalysis().fit(X, home.y)
    written = formula(make_pipeline(StandardScaler(), CoxPHSurvivalAnalysis()))
    np.testing.assert_allclose(written.terms.coefficient, hers.coef_, rtol=1e-5)
    average = hers.predict_survival_function(X.mean().to_frame().T)[0]
    assert written.baseline == pytest.approx(average(5))
    assert formula(SurvivalTree(max_depth=2)) is None


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # Hers, in samples that lack the marker.
def test_a_rare_marker_stops_neither_the_bootstrap_nor_the_written_model(home):
    rare = replace(home, clinical=home.clinical.assign(male=1.0 * (np.arange(300) % 150 == 7)))
    plan = study.plan(rare, model=CoxPHSurvivalAnalysis(), predictors=["age", "male"])
    fitted = plan.entries[study.MODEL].fit(plan.X, rare.y)
    terms = study.bootstrap(plan, fitted, resamples=15).formula.terms
    assert terms.coefficient.to_dict() == pytest.approx({"age": fitted.model.estimator_.coef_[0]})


def test_a_few_lost_patients_cannot_be_counted_from_the_events(home):
    y = home.y
    lost = np.flatnonzero(~y["event"] & (y["time"] < 5))
    few = home.take(~np.isin(np.arange(300), lost[2:]), "invented")
    table = describing.side_by_side(study.plan(few))
    assert set(table.level[table.variable == "at 5 years"]) == {
        "had the event",
        "free of it or lost",
    }


def test_a_year_is_split_at_its_median(home):
    dated = replace(home, clinical=home.clinical.assign(year=2005 + np.arange(300) % 11))
    assert set(judging.groups_of(dated, "year")) == {"year: up to 2010", "year: over 2010"}
