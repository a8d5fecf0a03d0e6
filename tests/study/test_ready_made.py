from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bclit.baselines import PredictBreast
from bclit.cohorts import from_frames
from bclit.errors import BclitError
from bclit.study import matching
from bclit.study.ready_made import from_column, from_predict, horizon_in, predict_inputs

rng = np.random.default_rng(0)
SIZE = 60
WOMEN = pd.DataFrame(
    {
        "age": [20, 90, *rng.integers(30, 80, SIZE - 2)],
        "size_mm": rng.integers(5, 50, SIZE),
        "grade": rng.integers(1, 4, SIZE),
        "nodes": rng.poisson(2, SIZE),
        "er": 1,
    }
)
CHEMO, HORMONES = (pd.Series(rng.random(SIZE) < 0.5) for _ in range(2))
YEARS, FATE = rng.uniform(1, 15, SIZE), rng.integers(0, 3, SIZE)


def cohort(columns=(), **settings):
    table = WOMEN.assign(years=YEARS, fate=FATE, **dict(columns))
    usual = {"endpoint": "death", "event_values": [1, 2], "covariates": ["age", "grade"]}
    return from_frames(table, time="years", event="fate", **usual | settings)


def predicted(**columns):
    table = WOMEN.assign(**columns)[2:]
    return PredictBreast().predict_cumulative_incidence(table, [10])[..., 0]


@pytest.mark.parametrize(
    "columns",
    [
        {"Adjuvant chemotherapy": CHEMO * 1, "horTh": HORMONES.map({True: "yes", False: "no"})},
        {
            "Chemo given": CHEMO.map({True: "FEC", False: "None"}),
            "Tamoxifen": HORMONES & CHEMO,
            "Aromatase inhibitor": HORMONES & ~CHEMO,
        },
        {
            "Treatment": (CHEMO + 2 * HORMONES).map(
                {0: "none", 1: "chemo only", 2: "Endocrine", 3: "chemotherapy + tamoxifen"}
            )
        },
    ],
)
def test_predict_gets_treatments_under_any_known_heading_and_only_its_own_ages(columns):
    found = from_predict(cohort(columns), 10)
    expected = predicted(chemotherapy=2 * CHEMO, hormone_therapy=1 * HORMONES)
    np.testing.assert_allclose(found.values, expected.sum(axis=1))
    assert predict_inputs(cohort())[0].excluded == {"age outside PREDICT's range of 25 to 85": 2}


@pytest.mark.parametrize(
    ("heading", "no", "yes"),
    [
        ("Chemotherapy recode (yes, no/unk)", "No/Unknown", "Yes"),
        ("Chemotherapie", "nein", "ja"),
        ("Adjuvant CT", "Unchecked", "Checked"),
        ("chemo", "0. No", "1. Yes"),
        ("chemo", "Not recommended", "Non-anthracycline"),
        ("chemo (0=yes, 1=no)", 1, 0),
        ("treatment", "no chemo", "chemo, no tamoxifen"),
    ],
)
def test_a_denial_is_not_taken_for_a_drug(heading, no, yes):
    found = from_predict(cohort({heading: CHEMO.map({False: no, True: yes})}), 10)
    np.testing.assert_allclose(found.values, predicted(chemotherapy=2 * CHEMO).sum(axis=1))


def test_predict_stops_at_a_treatment_that_it_cannot_read():
    with pytest.raises(BclitError, match="which treatment 'CT' records"):
        from_predict(cohort({"adj_x": CHEMO, "CT": CHEMO * 1}, treatment="CT"), 10)
    with pytest.raises(BclitError, match="who was treated from 'endocrine'"):
        from_predict(cohort({"endocrine": HORMONES + 1}), 10)
    with pytest.raises(BclitError, match="who was treated from 'chemo'"):
        from_predict(cohort({"chemo": CHEMO.map({True: "tak", False: "nie"})}), 10)


def test_predict_meets_the_endpoint():
    settings = {"endpoint": "breast cancer death", "event_values": 1}
    incidence = from_predict(cohort(**settings, competing_values=2), 10).values
    np.testing.assert_allclose(incidence, predicted()[:, 0])
    # With other deaths censored, the risk is larger, and at most as if those women had lived.
    net = from_predict(cohort(**settings), 10).values
    assert ((net > incidence) & (net < incidence / (1 - predicted()[:, 1]))).all()
    for endpoint in ("relapse", None):
        with pytest.raises(BclitError, match="chance of death"):
            from_predict(cohort(endpoint=endpoint), 10)


@pytest.mark.parametrize(
    ("heading", "years"),
    [
        *(("risk_10y", 10), ("5-year risk", 5), ("ten_year_risk", 10), ("p60m", 5)),
        *(("risk10", 10), ("risk_2", None), ("their_risk", None), ("risk_model_3", None)),
        *(("risk_120", 10), ("cif_10", 10), ("risk_10_pct", 10), ("risk_pam50", None)),
    ],
)
def test_horizons_in_headings(heading, years):
    assert horizon_in(heading) == years


def test_a_column_of_risks_must_fit_the_horizon():
    risk = rng.uniform(0.1, 0.4, SIZE)
    patients = cohort({"risk_5y": risk, "risk_10y": 2 * risk, "surv_5y": 1 - risk}, keep="surv_5y")
    np.testing.assert_allclose(from_column("risk", patients, 10).values, 2 * risk)
    with pytest.raises(BclitError, match="-p horizon 10"):
        from_column("risk_10y", patients, 5)
    with pytest.raises(BclitError, match="1 minus"):
        from_column("surv_5y", patients, 5)


def test_cohorts_match_only_what_is_named_alike():
    ours = cohort({"age<50": CHEMO * 1}, covariates=["age<50"])
    theirs = cohort({"Age > 50": CHEMO * 1}, covariates=["Age > 50"], endpoint="Overall survival")
    assert matching.same_endpoint(ours, theirs) is theirs
    with pytest.raises(BclitError, match="has no age<50"):
        matching.matched(ours.clinical, "ours", theirs)
    for other in (ours, replace(ours, endpoint="event")):
        with pytest.raises(BclitError, match="Nothing says what the event is"):
            matching.same_endpoint(replace(ours, endpoint="event"), other)


@pytest.mark.parametrize(
    ("ours", "theirs", "alike"),
    [
        (["Chemotherapy"], ["Adjuvant chemo"], True),
        (["PR status"], ["PgR"], True),
        (["Chemotherapy"], ["chemo (0=yes, 1=no)"], False),
        (["Hormone therapy"], ["Tamoxifen"], False),
        (["Clinical stage"], ["Pathological stage"], False),
        (["PR status"], ["PgR", "PR (IHC)"], False),
        (["PR status", "PR (IHC)"], ["PgR"], False),
    ],
)
def test_a_known_variable_is_matched_under_another_heading_only_if_that_is_safe(
    ours, theirs, alike
):
    table = pd.DataFrame(dict.fromkeys(ours, HORMONES * 1.0))
    other = cohort(dict(zip(theirs, [CHEMO * 1, HORMONES * 1], strict=False)), covariates=theirs)
    if alike:
        assert matching.matched(table, "ours", other)[ours[0]].tolist() == CHEMO.tolist()
    else:
        with pytest.raises(BclitError, match=f"has no {ours[0]}"):
            matching.matched(table, "ours", other)
