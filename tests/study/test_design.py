from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.tree import SurvivalTree

from bclit import cohorts, study
from bclit import evaluation as ev
from bclit.errors import BclitError
from bclit.study import judging, performance
from bclit.study.written import WrittenCox
from bclit.survival.causes import cut_at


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
def development():
    return invented(0)


@pytest.fixture(scope="module")
def validation():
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
def test_a_mismatch_stops_with_its_cause(development, validation, columns, cause):
    with pytest.raises(BclitError, match=cause):
        study.plan(development, changed(validation, **columns))


def test_endpoints_must_agree(development, validation):
    relapse = replace(validation, endpoint="relapse")
    with pytest.raises(BclitError, match="endpoints differ"):
        study.plan(development, relapse)
    both = replace(relapse, endpoints={"death": validation.outcomes})
    assert study.plan(development, both).judged.endpoint == "death"


def test_spelling_and_order_do_not_matter_and_a_true_difference_can_be_declared(
    development, validation
):
    loud = changed(validation, kind=validation.clinical.kind.str.upper()).clinical.rename(
        columns=str.upper
    )
    other = replace(validation, clinical=loud.iloc[:, ::-1])
    pd.testing.assert_frame_equal(
        study.plan(development, other).tables[1], study.plan(development, validation).tables[1]
    )
    older = changed(validation, age=validation.clinical.age + 40)
    assert study.plan(development, older, comparable=["age"]).tables[1].age.median() > 90


def test_selection_inside_the_model_is_repeated_inside_the_folds():
    patients = invented(2, patients=100, genes=2000)
    noise = replace(patients, outcomes=patients.outcomes[::-1].set_axis(patients.outcomes.index))
    greedy = make_pipeline(SelectKBest(k=15), LogisticRegression())
    plan = study.plan(noise, model=greedy, blocks=["expression"])
    apparent = plan.entries[study.MODEL].fit(plan.X, noise.y).risk(plan.X)
    assert ev.validate(noise.y, apparent, 5).value.auc > 0.85
    assert study.cross_validate(plan, 5, 1).summary().low.auc < 0.5


def test_a_true_signature_beats_random_lists_on_another_platform_and_noise_does_not(
    development, validation
):
    rescaled = replace(validation, blocks={"expression": 3 * validation.blocks["expression"] + 8})
    plan = study.plan(development, rescaled, signature={"G0": 1, "G1": -1, "ABSENT": 5})
    true = study.standing(plan, lists=40)
    assert true.gain.low > 0 and true.p_value < 0.05 and true.test.p_value < 1e-6
    assert true.hazard_ratio.low < np.exp(0.6 * 2**0.5) < true.hazard_ratio.high
    ratio = ev.validate(validation.y, study.judged_risks(plan)[study.MODEL], 5).loc[
        "observed_to_expected"
    ]
    assert ratio.low < 1 < ratio.high
    noise = study.standing(study.plan(development, signature=["G5", "G6"]), lists=40)
    assert noise.gain.low < 0 and noise.p_value > 0.05


def test_recalibration_undoes_a_known_distortion():
    patients = invented(3, patients=4000, genes=2)
    plan = study.plan(patients)
    risk = plan.entries[study.MODEL].fit(plan.X, patients.y).risk(plan.X)
    distorted = ev.Recalibration(shift=0.6, slope=2)(risk)
    assert ev.recalibrate(patients.y, distorted, 5) == pytest.approx((-0.3, 0.5), abs=1e-4)
    assert "new baseline and slope" in judging.recalibrations(patients.y, distorted, 5)[1]
    assert judging.recalibrations(patients.y, risk, 5)[1] == []


def test_bootstrap_intervals_agree_with_walds(development):
    plan = study.plan(development, model="linear_cox", predictors=["grade", "kind"])
    hers = plan.using(CoxPHSurvivalAnalysis(ties="efron"))
    wald, drawn = (study.bootstrap(p, study.fit(p), 100).effects.iloc[0, 1:] for p in (plan, hers))
    assert drawn.value == pytest.approx(wald.value, rel=1e-3)
    np.testing.assert_allclose(drawn.astype(float), wald.astype(float), rtol=0.15)


def test_predict_is_not_refitted_and_predicts_only_death():
    trial = cohorts.load({"cohort": "gbsg2", "where": {"age": ">= 25"}})
    with pytest.raises(BclitError, match="chance of death"):
        study.plan(trial, model="predict")
    plan = study.plan(replace(trial, endpoint="death"), model="predict")
    table = trial.clinical.assign(er=trial.standard.er)
    published = study.MODELS["predict"]().set_params(horizon=5).predict(table)
    assert study.MODEL not in plan.entries and "hormone" in plan.given[study.MODEL, 0][0].source
    np.testing.assert_allclose(study.judged_risks(plan)[study.MODEL], published)
    percent = replace(trial, endpoint="death", clinical=trial.clinical.assign(Ki67=25.0))
    plan = study.plan(percent, model="predict")
    assert "not ki67" in plan.given[study.MODEL, 0][0].source
    np.testing.assert_allclose(study.judged_risks(plan)[study.MODEL], published)


def test_a_readers_linear_model_is_written_out_and_a_forest_is_not(development):
    def formula(model):
        plan = study.plan(development, model=model, predictors=["age", "grade"])
        fitted = plan.entries[study.MODEL].fit(plan.X, development.y)
        return study.bootstrap(plan, fitted, resamples=10).formula

    X = development.clinical[["age", "grade"]]
    hers = CoxPHSurvivalAnalysis().fit(X, cut_at(development.y, 5))
    written = formula(make_pipeline(StandardScaler(), CoxPHSurvivalAnalysis()))
    np.testing.assert_allclose(written.tables[0].coefficient, hers.coef_, rtol=1e-5)
    free = [curve(5) for curve in hers.predict_survival_function(X)]
    np.testing.assert_allclose(
        written.published.predict_risk(X, [5])[:, 0], 1 - np.array(free), 1e-5
    )
    assert formula(SurvivalTree(max_depth=2)) is None


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # Hers, in samples that lack the marker.
def test_a_rare_marker_stops_neither_the_bootstrap_nor_the_written_model(development):
    rare = replace(
        development, clinical=development.clinical.assign(male=1.0 * (np.arange(300) % 150 == 7))
    )
    plan = study.plan(rare, model=CoxPHSurvivalAnalysis(), predictors=["age", "male"])
    fitted = plan.entries[study.MODEL].fit(plan.X, rare.y)
    terms = study.bootstrap(plan, fitted, resamples=15).formula.tables[0]
    assert terms.coefficient.to_dict() == pytest.approx({"age": fitted.model.estimator_.coef_[0]})


def test_a_year_is_split_at_its_median(development):
    dated = replace(
        development, clinical=development.clinical.assign(year=2005 + np.arange(300) % 11)
    )
    assert set(judging.groups_of(dated, "year")) == {"year: up to 2010", "year: over 2010"}


def test_comparators_are_paired_on_the_patients_who_have_both(development, validation):
    theirs = pd.Series(np.linspace(0.1, 0.9, 300), validation.clinical.index).iloc[30:]
    marked = replace(
        validation, annotations=validation.clinical[[]].assign(theirs=theirs, index=theirs * 9)
    )
    plan = study.plan(development, marked, horizons=[3], compare=["theirs", "index"])
    five, three = performance.cases(plan)
    assert (five.ranks_only, three.ranks_only) == ({"index"}, {"theirs", "index"})
    expected = ev.compare_risks(validation.y[30:], five.risks[study.MODEL][30:], theirs, 5)
    pd.testing.assert_frame_equal(five.gain("theirs"), expected)
    assert (three.risks[study.MODEL] < five.risks[study.MODEL]).all()


def test_a_frozen_model_needs_its_unit_and_is_not_cross_validated(development, validation):
    X, y = development.clinical[["age", "grade"]], development.y
    y["time"] *= 12
    hers = CoxPHSurvivalAnalysis().fit(X, y)
    options = {"model": FrozenEstimator(hers), "predictors": list(X)}
    with pytest.raises(BclitError, match="unit"):
        study.plan(development, validation, **options)
    plan = study.plan(development, validation, time_unit="months", **options)
    expected = [1 - curve(60) for curve in hers.predict_survival_function(plan.tables[1])]
    np.testing.assert_allclose(study.judged_risks(plan)[study.MODEL], expected)
    assert study.MODEL not in set(study.cross_validate(plan, 2, 1).results.scores.model)


def test_a_pipeline_scores_alike_by_name_and_as_an_object(development, validation):
    by_name, as_object = (
        study.judged_risks(study.plan(development, validation, model=model))[study.MODEL]
        for model in ("ridge_cox", study.MODELS["ridge_cox"]())
    )
    np.testing.assert_array_equal(by_name, as_object)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("endpoint: relapse\ncoefficients: {age: 0.03}", "endpoints differ"),
        ("endpoint: death\ncoefficients: {age: 1.03}", "hazard_ratios"),
        ("endpoint: death\ncoefficients: {age: 0.3}\ncentre: {age: 6}", "units agree"),
        ("endpoint: death\ncoefficients: {agee: 0.03}", "Did you mean 'age'"),
        ("endpoint: death\ncoefficients: {age: 0}\nbaseline_survival: {10: 0.5}", "horizon 10"),
    ],
)
def test_a_model_file_that_does_not_suit_the_cohort_stops(development, tmp_path, lines, cause):
    (tmp_path / "m.yml").write_text(lines)
    with pytest.raises(BclitError, match=cause):
        study.plan(development, model=str(tmp_path / "m.yml"))


def test_a_covariate_called_signature_is_modelled_as_any_other():
    cohort = invented(0)
    renamed = replace(cohort, clinical=cohort.clinical.rename(columns={"age": "signature"}))
    plans = [study.plan(each, model="cox") for each in (cohort, renamed)]
    np.testing.assert_allclose(*(study.fit(plan).risk(plan.X) for plan in plans))


def test_a_small_cohorts_few_node_counts_are_not_taken_for_codes(development, validation):
    ours = changed(development, nodes=np.resize([0, 0, 1, 2, 6], 300))
    theirs = changed(validation, nodes=np.resize([0, 3, 4, 11], 300))
    assert study.plan(ours, theirs).tables[1].nodes.max() == 11
    with pytest.raises(BclitError, match="its codes are"):
        study.plan(changed(ours, nodes=ours.clinical.nodes.clip(upper=1)), theirs)


def test_under_five_private_events_are_not_judged(development):
    horizon = np.sort(development.y["time"][development.y["event"]])[3:5].mean()
    with pytest.raises(BclitError, match="too few events .* fewer than five"):
        study.plan(development, horizon=horizon)
    assert study.plan(replace(development, public=True), horizon=horizon).develops


def test_a_private_baseline_does_not_count_its_few_competing_deaths(development):
    def hazard(deaths, public):
        y = development.y
        early = ~y["event"] & (y["time"] < 5)
        times = pd.Series(y["time"], development.clinical.index, name="death")
        died = {"relapse": times.where(early & (early.cumsum() <= deaths))}
        cohort = replace(development, endpoint="relapse", competing_times=died, public=public)
        plan = study.plan(cohort, model="linear_cox")
        written = WrittenCox(plan.entries[study.MODEL].model, plan.X, cohort, [5.0], 0)
        return -np.log(written.published.causes[1]["baseline_survival"][5])

    assert hazard(4, public=True) > 3 * hazard(1, public=True)
    assert hazard(4, public=False) == hazard(1, public=False)
    assert hazard(1, public=True) < hazard(1, public=False) < hazard(4, public=True)
    assert hazard(8, public=False) == pytest.approx(hazard(8, public=True))
