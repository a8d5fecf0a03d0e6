import json

import numpy as np
import pandas as pd
import pytest

import bclit
from bclit import cohorts, study
from bclit import evaluation as ev


def simulated(seed, patients=400, missing=0.0):
    """The marker's log hazard ratio is 0.6. Its correlated bystander has none, but decides gaps."""
    rng = np.random.default_rng(seed)
    marker = rng.normal(size=patients)
    bystander = 0.7 * marker + 0.7 * rng.normal(size=patients)
    time, lost = rng.exponential(6 * np.exp(-0.6 * marker)), rng.uniform(3, 15, patients)
    gaps = rng.random(patients) < missing * (1 + 0.5 * np.sign(bystander))
    table = pd.DataFrame({"marker": np.where(gaps, np.nan, marker), "bystander": bystander})
    return cohort_of(table.assign(years=np.minimum(time, lost), died=1 * (time <= lost)))


def cohort_of(table, blocks=None):
    covariates = list(table.columns.drop(["years", "died"]))
    names = {"time": "years", "event": "died", "endpoint": "death"}
    return cohorts.from_frames(table, blocks or {}, **names, covariates=covariates)


def table_of(cohort, **columns):
    return cohort.clinical.assign(years=cohort.y["time"], died=1 * cohort.y["event"], **columns)


def test_multiple_imputation_removes_the_bias_of_the_mean_and_widens_the_interval():
    tables = [
        study.fit(study.plan(simulated(0, 3000, missing), model="linear_cox")).model.tables[0]
        for missing in (0, 0.4)
    ]
    whole, gappy = (table.coefficient for table in tables)
    np.testing.assert_allclose(gappy, whole, atol=0.08)
    widths = [np.log(table.high / table.low)["marker"] for table in tables]
    assert 1.1 < widths[1] / widths[0] < 1.8


def test_a_scored_patients_outcome_is_never_used():
    development, validation = simulated(0, missing=0.4), simulated(1, missing=0.4)
    other = cohort_of(table_of(validation).assign(years=validation.y["time"][::-1]))
    first, second = (
        study.judged_risks(study.plan(development, each)) for each in (validation, other)
    )
    np.testing.assert_array_equal(first[study.MODEL], second[study.MODEL])


def test_the_model_file_gives_the_models_risks(tmp_path):
    rng = np.random.default_rng(0)
    kind = rng.permutation(["no"] * 250 + ["NO: 1"] * 147 + ["secret"] * 3)
    genes = pd.DataFrame(rng.normal(8, 2, (400, 3)), columns=["AURKA", "ESR1", "BCL2"])
    table = table_of(simulated(0), **{"kind": kind, "log(size)": rng.normal(size=400)})
    patients = cohort_of(table.reset_index(drop=True), {"expression": genes})
    plan = study.plan(patients, model="cox", horizons=[2.5], signature={"AURKA": 1, "ESR1": -1})
    fitted = study.fit(plan)
    (tmp_path / "m.yml").write_text(text := fitted.model.published.to_yaml())
    expected = fitted.predict_risk(plan.X, [2.5, 5])
    loaded = bclit.load_model(tmp_path / "m.yml").predict_risk(plan.X, [2.5, 5])
    np.testing.assert_allclose(loaded, expected, atol=1e-8)
    adapted = plan.entries[study.MODEL].fit(plan.X, patients.y).predict_risk(plan.X, [2.5, 5])
    np.testing.assert_allclose(adapted, expected, atol=1e-8)
    again = study.judged_risks(study.plan(patients, model=str(tmp_path / "m.yml")))[study.MODEL]
    np.testing.assert_allclose(again, expected[:, 1], atol=1e-8)
    assert "secret" not in text


def test_two_causes_give_riskregressions_coefficients_and_risks(oracles, data_folder):
    expected = json.loads((oracles / "competing_validation.json").read_text())["older_patients"]
    plan = study.plan(
        cohorts.load("older_development"), cohorts.load("older_validation"), follow_up="whole"
    )
    encoder = ev.ClinicalEncoder(written=True, straight=plan.predictors)
    fitted = study.fit(plan.using(study.MODELS["cox"]().set_params(clinicalencoder=encoder)))
    for table, wanted in zip(fitted.model.tables, expected["coefficients"].values(), strict=True):
        np.testing.assert_allclose(
            table.coefficient * [1, 10, 1, -1], [*wanted.values()], atol=1e-6
        )
    risks = fitted.risk(plan.tables[1])
    assert risks.mean() == pytest.approx(expected["mean_risk"], abs=2e-4)
    brier = ev.validate(plan.judged.y_competing, risks, 5).value["brier"]
    assert brier == pytest.approx(expected["brier"]["value"], abs=1e-4)


def test_a_group_with_no_events_gets_no_hazard_ratio():
    patients = simulated(0)
    safe = ~patients.y["event"] & (np.arange(400) < 40)
    table = study.fit(study.plan(cohort_of(table_of(patients, tubular=1 * safe)))).model.tables[0]
    assert table.value.isna().to_dict() == {name: name == "tubular" for name in table.index}


@pytest.mark.parametrize(("rounded", "cap"), [(False, 137), (True, 140)])
def test_a_private_cap_is_rounded_and_a_rare_value_gets_no_term(rounded, cap):
    table = pd.DataFrame(
        {
            "size": [*range(55), 137, 171, 173, 179, 181],
            "type": ["common"] * 40 + ["other"] * 17 + ["rare"] * 3,
            "male": [0] * 58 + [1] * 2,
        }
    )
    terms = ev.ClinicalEncoder(splines=True, written=True, rounded=rounded).fit_transform(table)
    assert terms.columns.tolist() == ["size", "size, spline term", "type: other"]
    assert terms["size"].max() == cap
