import numpy as np
import pandas as pd
import pytest

from bclit.cohorts import describe, describe_text, from_frames
from bclit.errors import BclitError


def coded(study, censored, event, name="status"):
    return study.changed(**{name: np.where(study.patients["status"], event, censored)})


@pytest.mark.parametrize(
    "words",
    [("0:LIVING", "1:DECEASED"), ("Alive", " DEAD"), ("no", "Yes"), (False, True), (0.0, 1.0)],
)
def test_event_codings(study, words):
    study.check(study.load(coded(study, *words)))


@pytest.mark.parametrize(
    ("name", "censored", "event"),
    [("status", 1, 2), ("censored", 1, 0), ("overall_survival", 1, 0), ("status", "A", "D")],
)
def test_ambiguous_events_need_event_values(study, name, censored, event):
    patients = coded(study, censored, event, name)
    with pytest.raises(BclitError, match=f"patients.csv, the column '{name}'.*event_values"):
        study.load(patients, event=name)
    cohort = study.load(patients, event=name, event_values=[event])
    study.check(cohort)
    assert f"'{event}' is an event ({study.patients['status'].sum()})" in describe_text(cohort)


def test_several_causes(study):
    patients = study.changed(status=["Living", "Died of Disease", "Other", "Living"] * 10)
    with pytest.raises(BclitError, match="event_values"):
        study.load(patients)
    cohort = study.load(patients, event_values="died of disease", competing_values="Other")
    assert describe(cohort)["events"] == 10
    assert describe(cohort)["competing_events"] == 10
    with pytest.raises(BclitError, match="never has the value 'dead'"):
        study.load(patients, event_values="Dead")


def test_no_events(study):
    with pytest.raises(BclitError, match="no events"):
        study.load(study.changed(status=0))


@pytest.mark.parametrize(("factor", "unit"), [(30.4375, "days"), (1 / 12, "years")])
def test_units(study, factor, unit):
    patients = study.changed(follow_up=study.patients["follow_up"] * factor)
    study.check(study.load(patients, time_unit=unit))
    with pytest.raises(BclitError, match="Check time_unit"):
        study.load(patients)


def test_short_follow_up_can_be_confirmed(study):
    assert describe(study.load(time_unit="days", short_follow_up=True))["events"]


def test_zero_negative_and_missing_times_are_counted(study):
    cohort = study.load(study.first("follow_up", 0, -3, "[Not Available]", "inf"))
    assert (len(cohort), cohort.excluded) == (37, {"negative time": 1, "no outcome": 2})
    assert cohort.y["time"][0] == 0 and len(cohort.without_outcome) == 2


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%y", "%d-%b-%Y", "%Y%m%d", "%F %T"]
)
def test_dates(study, form):
    start = pd.Series(pd.date_range("2001-01-01", periods=40, freq="11D"))
    end = start + pd.to_timedelta((study.patients["follow_up"] * 30.4375).round(), unit="D")
    patients = study.changed(first=start.dt.strftime(form), last=end.dt.strftime(form))
    study.check(study.load(patients, time=None, start="first", end="last"))


def test_dates_that_could_be_read_two_ways(study):
    patients = study.changed(first="01/02/2001", last="01/03/2001")
    with pytest.raises(BclitError, match="day or the month first"):
        study.load(patients, time=None, start="first", end="last")
    cohort = study.load(patients, time=None, start="first", end="last", date_format="%d/%m/%Y")
    assert cohort.y["time"] == pytest.approx(28 / 365.25)


@pytest.mark.parametrize("event", ["status", None])
def test_death_takes_precedence_over_last_contact(study, event):
    days, died = study.patients["follow_up"] * 30.4375, study.patients["status"] == 1
    patients = study.changed(days_to_death=days.where(died), days_to_last=days.mask(died, 1))
    columns = ["days_to_last", "days_to_death"]
    study.check(study.load(patients, time=columns, time_unit="days", event=event))


def test_odd_values_in_a_numeric_column(study):
    cohort = study.load(study.first("ki67", "<0.5", "[Not Available]", "inf", "n/a", "-"))
    assert cohort.clinical["ki67"].iloc[0] == 0.5 and cohort.clinical["ki67"].isna().sum() == 4


@pytest.mark.parametrize("value", ["forty", "999", "-99"])
def test_stray_values_are_questioned(study, value):
    with pytest.raises(BclitError, match=f"'age'.*'{value}'.*missing_values"):
        study.load(study.first("age", value))
    cohort = study.load(study.first("age", value), missing_values=[value])
    assert cohort.clinical["age"].isna().sum() == 1


def test_categories(study):
    patients = study.changed(
        subtype=["basal ", *["Basal", "Luminal", "None"] * 13], size=["<=2cm", ">2cm"] * 20
    )
    clinical = study.load(patients, covariates=["subtype", "size"]).clinical
    assert clinical["subtype"].value_counts().to_dict() == {"Basal": 14, "Luminal": 13, "None": 13}
    assert list(clinical["size"].cat.categories) == ["<=2cm", ">2cm"]


def test_constant_and_collinear_covariates_are_dropped(study):
    age, grade = study.patients["age"], study.patients["grade"]
    patients = study.changed(
        sex="F", total=2 * age + grade, basal=study.patients["subtype"] == "Basal"
    )
    cohort = study.load(patients, covariates=list(patients)[3:])
    study.check(cohort)
    assert "'total', 'basal'" in " ".join(cohort.notes)


LEAKS = {
    "time in days": lambda time, event: time * 30,
    "event in words": lambda time, event: event.map({0: "well", 1: "gone"}),
    "filled only for events": lambda time, event: pd.Series(range(40)).where(event == 1),
    "followed for five years": lambda time, event: time > 60,
}


@pytest.mark.parametrize("leak", LEAKS)
def test_a_covariate_that_restates_the_outcome(study, leak):
    patients = study.changed(x=LEAKS[leak](study.patients["follow_up"], study.patients["status"]))
    with pytest.raises(BclitError, match="'x' restates the outcome"):
        study.load(patients, covariates=["age", "x"])
    study.check(study.load(patients.assign(relapse=[0, 1] * 20, name="A. N."), covariates=None))


def test_outcomes_and_identifiers_stay_out_of_blocks(study):
    time = study.patients["follow_up"].to_numpy()
    genes = study.genes.T.assign(x=time * 2, dfs_months=range(40), sample_id=range(100, 140))
    study.check(study.load(None, genes))


def test_identifiers_cannot_be_covariates(study):
    with pytest.raises(BclitError, match="cannot be a covariate"):
        study.load(covariates=["patient"])
    with pytest.raises(BclitError, match="too many for categories"):
        study.load(study.changed(who="N" + study.patients["patient"]), covariates=["who"])


def test_label_and_treatment(study):
    patients = study.changed(
        prognosis=["good", "Good", "poor", None] * 10, chemo=["Yes", "no"] * 20
    )
    cohort = study.load(patients, time=None, event=None, label="prognosis", treatment="chemo")
    assert not cohort.has_follow_up and cohort.excluded == {"no outcome": 10}
    assert sorted(describe(cohort)["labels"].values()) == [10, 20]
    assert cohort.treatments == ("chemo",) and set(cohort.clinical["chemo"]) == {0, 1}
    assert "Labels" in describe_text(cohort)


def test_standard_variables():
    table = pd.DataFrame(
        {
            "Age at diagnosis": [50, 61, 45],
            "Tumour size (cm)": [1.5, 2.0, 4.1],
            "Grade": ["G1", "G3", "G2"],
            "Positive nodes": [0, 4, 1],
            "ER status": ["Positive", "negative", "pos"],
        }
    )
    cohort = from_frames(
        table.assign(years=[3, 9, 5], event=[1, 0, 0]), time="years", event="event"
    )
    assert cohort.standard.iloc[1].to_dict() == {
        **{"age": 61, "size_mm": 20, "grade": 3},
        **{"nodes": 4, "node_positive": 1, "er": 0},
    }


def test_frames(study):
    settings = {"time": "follow_up", "time_unit": "months", "event": "status"}
    before = study.patients.copy()
    study.check(from_frames(study.patients, {"expression": study.genes}, id="patient", **settings))
    indexed = study.patients.set_index("patient")
    study.check(from_frames(indexed, {"expression": study.genes.T[::-1]}, **settings))
    unnamed = [table.reset_index(drop=True) for table in (indexed, study.genes.T)]
    study.check(from_frames(unnamed[0], {"expression": unnamed[1]}, **settings))
    assert study.patients.equals(before)


def test_nobody_left(study):
    with pytest.raises(BclitError, match="Too few patients.*negative time: 40"):
        study.load(study.changed(follow_up=-study.patients["follow_up"]), short_follow_up=True)
