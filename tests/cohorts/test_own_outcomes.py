"""Competing events, lists of times and registry codes, as hospitals record them."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bclit.cohorts import describe, describe_text, draft, from_frames, load
from bclit.cohorts.own.statuses import kind_of
from bclit.errors import BclitError

rng = np.random.default_rng(2)
SIZE = 90
MONTHS = pd.Series(rng.uniform(20, 150, SIZE).round(1))
FATE = pd.Series(np.tile([0, 1, 0, 2, 1, 0], SIZE // 6))  # Alive, cancer death, other death.
DEAD, ODD = FATE > 0, pd.Series(np.arange(SIZE) % 4 == 1)
BACK = (FATE == 1) | pd.Series(np.arange(SIZE) % 5 == 0)
UNTIL = MONTHS.mask(BACK, MONTHS / 2)
FIRST = (2 * DEAD).mask(BACK, 1)
CORE = pd.DataFrame({"patient": range(SIZE), "age": rng.integers(30, 85, SIZE)})
START = pd.Series(pd.date_range("2001-01-13", periods=SIZE, freq="9D"))


def words(*three):
    return FATE.map(dict(enumerate(three)))


def on(months, form="%Y-%m-%d"):
    return (START + pd.to_timedelta((months * 30.4375).round(), "D")).dt.strftime(form)


VITAL = words("Alive", "Dead", "Dead")
DATED = {
    "Date of surgery": on(MONTHS * 0),
    "Date of death": on(MONTHS).where(DEAD),
    "Date of last contact": on(MONTHS.mask(DEAD, UNTIL)),
}


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def drafted(columns, add=""):
        CORE.assign(**columns).to_csv("p.csv", index=False)
        (tmp_path / "c.yml").write_text(draft(["p.csv"]) + add)
        return load("c.yml")

    return drafted


def check(cohort, cause, months=MONTHS):
    assert list(cohort.y_competing["cause"]) == list(1 * cause)
    assert np.allclose(cohort.y_competing["time"] * 12, months, atol=0.05)


CAUSES = {
    "one column": {"status": words("Living", "Died of Disease", "Died of Other Causes")},
    "initials": {"Last status": words("NED", "DOD", "DOC").mask(ODD & ~DEAD, "AWD")},
    "cause": {
        "Vital status": VITAL,
        "Cause of death": words(None, "Breast cancer", "Stroke").mask(ODD & (FATE == 2), "Unknown"),
    },
    "codes": {
        "vital_status": VITAL,
        "underlying_cause_of_death": words("", "C50.9", "I21").mask(ODD & (FATE == 1), "C50.4"),
    },
    "only a cause": {"COD to site recode": words("Alive", "Breast", "Lung and Bronchus")},
    "a flag": {"dead": DEAD * 1, "Died of breast cancer": words(None, "yes", "no")},
    "SEER": {
        "Vital status recode (study cutoff used)": VITAL,
        "SEER cause-specific death classification": words(
            "Alive or dead of other cause",
            "Dead (attributable to this cancer dx)",
            "Alive or dead of other cause",
        ),
    },
}


@pytest.mark.parametrize("times", [{"Follow-up months": MONTHS}, DATED], ids=["months", "dates"])
@pytest.mark.parametrize("style", CAUSES)
def test_a_cause_of_death_drafts_to_competing_events(read, style, times):
    cohort = read(times | CAUSES[style])
    check(cohort, DEAD)
    assert (cohort.endpoint, cohort.competing_event) == ("death", None)
    of_cancer = load("{cohort: c.yml, endpoint: death from breast cancer}")
    edited = Path("c.yml").read_text().replace("endpoint: death", "endpoint: cancer death")
    Path("d.yml").write_text(edited)
    for each in (of_cancer, load("d.yml"), cohort.with_endpoint("cancer death")):
        check(each, FATE)
        assert each.competing_event == "death from other causes"
    assert describe(of_cancer)["competing_events"] == 15
    assert re.search("Competing events +15 .death from other causes", describe_text(of_cancer))


@pytest.mark.parametrize(
    "columns",
    [
        {"rfs_months": UNTIL, "relapse": BACK, "os_months": MONTHS, "os_status": VITAL},
        {"months": UNTIL, "first_event": FIRST.map({0: "None", 1: "Recurrence", 2: "Death"})},
        {"rfs_months": UNTIL, "relapse": FIRST.map({0: "no", 1: "yes", 2: "died before relapse"})},
        {"rfs_months": UNTIL, "relapse": BACK, "vital_status": VITAL},
        DATED | {"Date of relapse": on(UNTIL).where(BACK)},
        {
            "months": UNTIL,
            "status": FIRST.map({0: "alive", 1: "relapse", 2: "died without relapse"}),
        },
    ],
)
def test_death_before_relapse_competes(read, columns):
    cohort = read(columns).with_endpoint("relapse")
    check(cohort, FIRST, UNTIL)
    assert cohort.competing_event == "death without relapse"


def test_both_readings_of_disease_free_survival_are_offered(read):
    columns = {"dfs_months": UNTIL, "dfs": FIRST.map({0: "censored", 1: "relapse", 2: "death"})}
    with pytest.raises(BclitError, match="not clear") as stop:
        read(columns)
    alone, either = re.findall(r"event_values: \[.*?\]", str(stop.value))
    check(read(columns, alone), FIRST, UNTIL)
    check(read(columns, either), FIRST > 0, UNTIL)


def test_follow_up_cut_at_1825_days_reaches_five_years():
    table = CORE.assign(os_days=(MONTHS * 30).clip(upper=1825), dead=DEAD & (MONTHS < 60))
    summary = describe(from_frames(table, time="os_days", event="dead"))
    assert 0.5 < summary["survival_5y"] < 1


def test_competing_events_in_a_column_of_their_own():
    table = CORE.assign(months=MONTHS, bc_death=FATE == 1, other=(FATE == 2) + 1)
    settings = {"time": "months", "event": "bc_death", "competing": "other"}
    with pytest.raises(BclitError, match=r"competing_values: \[2\]"):
        from_frames(table, **settings)
    check(from_frames(table, **settings, competing_values=2), FATE)


def test_patients_who_were_never_followed_do_not_block_a_cause_of_death(read):
    columns = {"os_months": MONTHS} | CAUSES["cause"]
    cohort = read({name: values[:50] for name, values in columns.items()})
    check(cohort.with_endpoint("cancer death"), FATE[:50], MONTHS[:50])
    assert load("{cohort: c.yml, endpoint: cancer death}").excluded == {"no outcome": 40}


def test_listed_competing_values_follow_their_endpoint_and_subgroup():
    other = {"time": "months", "event": "fate", "event_values": [1], "competing_values": [2]}
    table = CORE.assign(months=MONTHS, fate=FATE, dead=DEAD)
    settings = {"time": "months", "event": "dead", "endpoints": {"bcss": other}}
    cohort = from_frames(table, **settings, where={"age": "< 60"}).with_endpoint("bcss")
    check(cohort, FATE[CORE["age"] < 60], MONTHS[CORE["age"] < 60])


def test_a_death_is_never_censored_unasked(read):
    status = words("alive", "death from breast cancer", "death").mask(
        ODD & ~DEAD, "alive with mets"
    )
    columns = {"os_months": MONTHS, "patient_status": status}
    check(read(columns), DEAD)
    with pytest.raises(BclitError, match=r"'death' \(15\).*read as deaths: 'death'"):
        read(columns, "event_values: [death from breast cancer]")
    check(
        read(columns, "event_values: [death from breast cancer]\ncensored_values: death"), FATE == 1
    )
    columns["patient_status"] = status.mask(ODD & ~DEAD, "moved")
    with pytest.raises(BclitError, match="not clear") as stop:
        read(columns)
    check(read(columns, re.search(r"event_values: \[.*\]", str(stop.value))[0]), DEAD)


def test_an_unnamed_cause_specific_endpoint_is_not_taken_for_any_death():
    table = CORE.assign(os_months=MONTHS, vital_status=CAUSES["one column"]["status"])
    cohort = from_frames(
        table, time="os_months", event="vital_status", event_values="Died of Disease"
    )
    check(cohort, FATE)
    assert cohort.endpoint == "cancer death"


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        ("Died of heart disease", "other death"),
        ("Dead - not cancer related", "other death"),
        ("non-breast cancer death", "other death"),
        ("Breast cancer death", "cancer death"),
        ("died of lung metastases", "cancer death"),
        ("died of lung cancer", "other death"),
        ("Dead (missing/unknown COD)", "death"),
        ("1:DEAD WITH TUMOR", "death"),
        ("0:ALIVE OR DEAD TUMOR FREE", "alive"),
        ("Alive, disease free", "well"),
        ("not dead", "well"),
        ("niet overleden", "well"),
        ("pas de décès", "well"),
        ("未死亡", "well"),
        ("OtherDeath", "other death"),
        ("died of brain mets", "cancer death"),
        ("died of cancer of the lung", "other death"),
        ("died of disease of the heart", "other death"),
        ("died of progressive heart failure", "other death"),
        ("died of malignant neoplasm of breast, unspecified", "cancer death"),
        ("Dead - cancer", "cancer death"),
        ("cancer-related death", "cancer death"),
    ],
)
def test_wordings(value, kind):
    assert kind_of(value) == kind


def test_the_first_of_several_events():
    local, distant = (MONTHS / 3).where(ODD), (MONTHS / 2).where(BACK)
    table = CORE.assign(
        local_recurrence_months=local,
        distant_recurrence_months=distant,
        death_months=MONTHS.where(DEAD),
        last_seen_months=MONTHS,
    )
    kinds, rest = list(table)[2:4], list(table)[4:]
    first = local.fillna(distant).fillna(MONTHS)
    for endpoint, times in (("relapse", kinds + rest), ("relapse or death", kinds[1:] + rest)):
        with pytest.raises(BclitError, match="not clear which of .* date an event.*first_of"):
            from_frames(table, endpoint=endpoint, time=times)
    relapse = from_frames(table, endpoint="relapse", first_of=kinds, time=kinds + rest)
    check(relapse, (2 * DEAD).mask(ODD | BACK, 1), first)
    either = from_frames(table, first_of=[*kinds, rest[0]], time=rest[1])
    check(either, ODD | BACK | DEAD, first)
    with pytest.raises(BclitError, match="everyone's follow-up"):
        from_frames(table, first_of=rest, time=rest[1])


@pytest.mark.parametrize(
    "columns",
    [
        {"rfs_months": UNTIL, "status_at_last_follow_up": DEAD * 1},
        {"rfs_months": UNTIL, "status": words("A", "D", "D")},
        {"rfs_months": UNTIL, "status": words("NED", "DOD", "DOC")},
        {"time": UNTIL, "recurrence_type": BACK.map({True: "local"}), "status": VITAL},
        {"Event-free survival (months)": UNTIL, "vital_status": VITAL},
    ],
)
def test_a_relapse_time_is_not_drafted_with_a_vital_status(read, columns):
    with pytest.raises(BclitError, match="Name the outcome"):
        read(columns)


def test_a_relapse_time_is_not_read_with_a_vital_status():
    with pytest.raises(BclitError, match="time to relapse, but 'status' says who died"):
        from_frames(CORE.assign(rfs_months=UNTIL, status=VITAL), time="rfs_months", event="status")


def test_several_recurrences_in_the_gdc_mean_the_earliest():
    days = (MONTHS * 30.4375).round()
    rows = [
        CORE.assign(days_to_follow_up=days, days_to_recurrence=(days * share).where(BACK))
        for share in (0.9, 0.5, 0.7)
    ]
    table = pd.concat(rows).assign(days_to_death=days.where(DEAD))
    table.columns = [f"follow_ups.{c}" if c.startswith("days") else c for c in table]
    cohort = from_frames(table, id="patient", endpoint="relapse", time=list(table)[2:])
    check(cohort, FIRST, UNTIL)


@pytest.mark.parametrize("form", ["%d%b%Y", "%d%b%y", "%d%b%Y:00:00:00", "%d%b%Y 00:00:00"])
def test_dates_as_sas_and_stata_print_them(read, form):
    dates = {"dx_date": on(MONTHS * 0, form).str.upper(), "last_seen": on(MONTHS, form).str.lower()}
    check(read(dates | {"status": VITAL}), DEAD)


def test_a_registrys_code_is_not_the_variable(read):
    count = pd.Series(rng.poisson(1.5, SIZE))
    code = count.clip(upper=3).map({0: 0, 1: 250, 2: 500, 3: 600})
    columns = {"os_months": MONTHS, "os_status": VITAL, "Lymph nodes": code}
    assert "nodes" not in read(columns).standard
    columns |= {"CS lymph nodes (2004-2015)": code // 10, "Positive nodes group": count.clip(0, 2)}
    assert "nodes" not in read(columns).standard
    cohort = read(columns | {"Regional nodes positive (1988+)": count.mask(ODD)})
    assert list(cohort.standard["nodes"].dropna()) == list(count[~ODD])


def test_a_sign_is_part_of_a_heading(read):
    columns = {"os_months": MONTHS, "os_status": VITAL, "ER-": ODD * 1, "Size > 20": BACK * 1}
    assert list(read(columns).standard) == ["age"]
    with pytest.raises(BclitError, match="no column 'Size < 20'"):
        read(columns, "keep: ['Size < 20']")


def test_risks_saved_by_r_are_joined(read, tmp_path):
    read({"os_months": MONTHS, "os_status": VITAL})
    risk = pd.Series(rng.uniform(0.1, 0.6, SIZE)).round(3)
    CORE[["patient"]].assign(p5=risk, pred=risk).set_axis(range(1, SIZE + 1)).to_csv("r.csv")
    (tmp_path / "c.yml").write_text(draft(["p.csv", "r.csv"]))
    cohort = load("c.yml")
    assert not cohort.blocks and list(cohort.annotations["pred"]) == list(risk)


def test_a_cohort_is_private_unless_its_file_says_otherwise(read):
    columns = {"os_months": MONTHS, "os_status": VITAL}
    assert not read(columns).public and load("{cohort: c.yml, private: false}").public
    assert read(columns, "private: false").public
    assert not load("{cohort: c.yml, private: true}").public


@pytest.mark.parametrize(
    ("ours", "other"),
    [
        ("Mammary carcinoma", "Cancer"),
        ("MBC", "Second primary cancer"),
        ("Recurrence", "Stroke"),
        ("Carcinomatosis", "Lung cancer"),
    ],
)
def test_every_wording_of_a_death_from_breast_cancer_counts(read, ours, other):
    cause = words(None, "Breast cancer", other).mask(ODD & (FATE == 1), ours)
    cohort = read({"os_months": MONTHS, "vital_status": VITAL, "underlying_cause": cause})
    check(cohort.with_endpoint("cancer death"), FATE)
    assert f"none of these belongs here: {other!r}" in Path("c.yml").read_text()


@pytest.mark.parametrize(
    "columns",
    [
        {"RFS months": UNTIL, "RFS (0=relapse, 1=no relapse)": 1 - BACK},
        {"RFS months": UNTIL, "Relapse (0=relapse, 1=relapse free)": 1 - BACK},
        {"RFS months": UNTIL, "Relapse (no=1, yes=0)": 1 - BACK},
        {"os_months": MONTHS, "os_status": words("1:Vivant", "0:Mort", "0:Mort")},
        {"os_months": MONTHS, "os_status": words("1:Vivant", "0:Décédé", "0:Décédé")},
    ],
)
def test_codes_that_may_be_turned_round_are_asked_about(read, columns):
    with pytest.raises(BclitError, match="not clear"):
        read(columns)


@pytest.mark.parametrize("heading", ["CNSR", "zensiert", "lebt", "vivant"])
def test_a_flag_of_censoring_or_of_life_is_not_taken_for_the_event(heading):
    table = CORE.assign(months=MONTHS, **{heading: 1 - DEAD})
    with pytest.raises(BclitError, match="not clear"):
        from_frames(table, time="months", event=heading)
    check(from_frames(table, time="months", event=heading, event_values=0), DEAD)


@pytest.mark.parametrize(
    "three",
    [
        ("lebt", "verstorben", "verstorben, Tumor"),
        ("lebend", "Tod durch Tumor", "Tod andere Ursache"),
        ("Vivante", "Décès par cancer", "Décès autre cause"),
        ("Viva", "Muerte por cáncer", "Muerte por otra causa"),
        ("Vivo", "Óbito por câncer", "Óbito por outras causas"),
        ("存活", "死于乳腺癌", "其他原因死亡"),
        ("NED", "DOD", "DWD"),
    ],
)
def test_a_death_in_other_words_is_not_censored_unasked(read, three):
    with pytest.raises(BclitError, match="read as deaths"):
        read({"os_months": MONTHS, "os_status": words(*three)}, f"event_values: {three[1]}")


def test_a_death_from_the_cancer_is_not_taken_for_death_without_relapse(read):
    status = FIRST.map({0: "None", 1: "Relapse", 2: "Died of other causes"})
    columns = {"rfs_months": UNTIL, "relapse": status.mask(FATE == 1, "Died of disease")}
    with pytest.raises(BclitError, match="read as deaths: 'Died of disease'"):
        read(columns, "event_values: Relapse")
    check(read(columns, "event_values: [Relapse, Died of disease]"), FIRST, UNTIL)


def test_a_third_code_that_is_censored_by_default_is_pointed_out(read):
    columns = {"os_months": MONTHS, "status": FATE}
    cohort = read(columns, "event_values: 1")
    check(cohort, FATE == 1)
    assert "censored only because" in str(cohort.notes)
    for key in ("competing_values", "censored_values"):
        assert "only because" not in str(read(columns, f"event_values: 1\n{key}: 2").notes)


def test_days_counted_by_sas_are_dates_though_written_as_decimals(read):
    start = (START - pd.Timestamp("1972-01-01")).dt.days.astype(float)
    dates = {"dx_date": start, "last_seen_date": start + (MONTHS * 30.4375).round()}
    check(read(dates | {"status": VITAL}), DEAD)


def test_millimetres_under_a_heading_of_centimetres_are_no_standard_size(read):
    columns, size = {"os_months": MONTHS, "os_status": VITAL}, pd.Series(np.arange(SIZE) % 50 + 9)
    assert "size_mm" not in read(columns | {"Size (cm)": size}).standard
    assert np.allclose(read(columns | {"Size (cm)": size / 10}).standard["size_mm"], size)


@pytest.mark.parametrize("legend", ["0=positive, 1=negative", "negative=1, positive=0"])
def test_a_legend_that_turns_a_variable_round_is_followed(read, legend):
    columns = {f"ER ({legend})": 1 - ODD, "Node status (0=N+, 1=N0)": 1 - BACK}
    standard = read({"os_months": MONTHS, "os_status": VITAL} | columns).standard
    assert list(standard["er"]) == list(ODD) and list(standard["node_positive"]) == list(BACK)


@pytest.mark.parametrize("add", ["", "  - nodes\n"])
def test_positive_nodes_are_preferred_to_nodes(read, add):
    count = pd.Series(rng.poisson(1.5, SIZE))
    nodes = {"nodes": count + rng.integers(5, 15, SIZE), "nodes_positive": count}
    cohort = read({"os_months": MONTHS, "os_status": VITAL} | nodes, add)
    assert list(cohort.standard["nodes"]) == list(count)
