import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter, KaplanMeierFitter
from sklearn.metrics import roc_auc_score

from bclit import cohorts
from bclit.cohorts import describe, load
from bclit.cohorts.genes import read_r
from bclit.cohorts.own.leaks import named_like_outcome, restated
from bclit.errors import BclitError

FIVE = ["expression", "copy_number", "methylation", "protein", "images"]
# Patients, events, five-year survival and features, computed from the raw files with lifelines.
CHECKS = {
    "nki": (272, 77, 0.8235, [1553]),
    "nki295": (295, 79, 0.8340, []),
    "vantveer": (97, 46, 0.5258, [24481]),
    "metabric": (1904, 1103, 0.7794, [489, 173]),
    "tcga": (596, 83, 0.8202, [1558, 24776, 574, 280, 607]),
    "tcga_gpmkl": (578, 62, 0.8443, [50, 10, 40, 120, 130]),
    "metabric491": (1904, 1103, 0.7794, [491, 173]),
    "nki319": (319, 109, 0.7216, [7]),
    "mainz": (200, 46, 0.8542, [7]),
    "vdx": (344, 118, 0.6941, [7]),
    "uppsala": (234, 54, 0.8382, [7]),
    "transbig": (198, 62, 0.8161, [7]),
    "transbig307": (307, 77, 0.8407, []),
    "hatzis": (507, 110, 0.7258, [1689]),
    "scanb": (3273, 336, 0.8811, []),
    "scanb_expression": (400, 48, 0.8469, [10000]),
    "rotterdam": (2982, 1272, 0.7435, []),
    "rott2": (2982, 1272, 0.7435, []),
    "gbsg2": (686, 299, 0.4916, []),
    "vdv": (78, 34, 0.5641, [4705]),
    "dbcd": (295, 79, 0.8340, [4919]),
    "nki70": (144, 48, 0.7607, [70]),
    "gse1992": (119, 30, 0.5048, [15528]),
    "gse4335": (115, 38, 0.5741, [12793]),
    "gse7390": (198, 51, 0.8212, [76]),
}


def figures(cohort):
    summary = describe(cohort)
    return summary["patients"], summary["events"], round(summary["survival_5y"], 4)


@pytest.mark.parametrize("name", CHECKS)
def test_check_figures(get, name):
    cohort = get(name)
    assert (*figures(cohort), list(describe(cohort)["blocks"].values())) == CHECKS[name]


@pytest.mark.parametrize("name", cohorts.NAMES)
def test_every_cohort_has_the_agreed_shape(get, name):
    cohort = get(name)
    tables = [cohort.outcomes, cohort.standard, cohort.annotations, *cohort.blocks.values()]
    assert all(t.index.equals(cohort.clinical.index) for t in [*tables, *cohort.endpoints.values()])
    assert cohort.clinical.index.is_unique and cohort.public and cohort.y["time"].min() >= 0
    assert cohort.checksums == cohorts.fingerprint(name)
    assert set(cohort.treatments) <= set(cohort.clinical)
    for column, values in cohort.clinical.items():
        assert column.islower() and column.isidentifier()
        assert not named_like_outcome(column) and not restated(values, cohort.outcomes)
    for column, (low, high) in {"age": (18, 100), "grade": (1, 3), "er": (0, 1)}.items():
        assert cohort.standard.get(column, pd.Series([low])).dropna().between(low, high).all()
    assert json.loads(json.dumps(describe(cohort)))["name"] == name


@pytest.mark.parametrize(
    ("name", "endpoint", "expected"),
    [
        ("nki", "metastasis", (272, 92, 0.7458)),
        ("nki295", "metastasis", (295, 101, 0.7326)),
        ("metabric", "cancer death", (1903, 622, 0.8217)),
        ("metabric", "relapse", (1903, 771, 0.7424)),
        ("metabric491", "relapse", (1903, 771, 0.7424)),
        ("rotterdam", "relapse", (2982, 1518, 0.5932)),
    ],
)
def test_other_endpoints(get, name, endpoint, expected):
    cohort = get(name)
    other = cohort.with_endpoint(endpoint)
    assert figures(other) == expected and other.endpoint == endpoint
    assert len(other) + sum(other.excluded.values()) == len(cohort) + sum(cohort.excluded.values())
    assert other.with_endpoint("death").outcomes.equals(cohort.outcomes.loc[other.clinical.index])


@pytest.mark.parametrize(
    ("name", "endpoint", "counts"),
    [
        ("rotterdam", "relapse", [1518, 195]),
        ("nki", "metastasis", [92, 5]),
        ("metabric", "cancer death", [622, 480]),
    ],
)
def test_competing_events(get, name, endpoint, counts):
    summary = describe(get(name).with_endpoint(endpoint))
    assert [summary["events"], summary["competing_events"]] == counts


@pytest.mark.parametrize(
    ("name", "endpoint", "counts", "phrase"),
    [
        ("metabric", "death", [801, 1103], None),
        ("metabric", "cancer death", [801, 622, 480], "death from other causes"),
        ("rotterdam", "relapse", [1269, 1518, 195], "death without relapse"),
        ("rotterdam", "relapse or death", [1269, 1713], None),
        ("nki", "metastasis", [175, 92, 5], "death without metastasis"),
        ("older_development", "relapse", [661, 135, 204], "death without relapse"),
        ("older_validation", "relapse", [710, 103, 187], "death without relapse"),
        ("gbsg2", "relapse or death", [387, 299], None),
    ],
)
def test_competing_events_follow_the_endpoint(get, name, endpoint, counts, phrase):
    cohort = get(name).with_endpoint(endpoint)
    y = cohort.y_competing
    assert (list(np.bincount(y["cause"])), cohort.competing_event) == (counts, phrase)
    assert np.array_equal(y["cause"] == 1, cohort.y["event"])
    assert np.array_equal(cohort.take(range(0, 200, 3)).y_competing, y[:200:3])


def test_vantveer_keeps_carriers_and_missing_values(get):
    cohort = get("vantveer")
    everyone = pd.concat([cohort.blocks["expression"], cohort.without_outcome.blocks["expression"]])
    missing = everyone.isna().sum(axis=1)
    assert (len(everyone), missing.sum(), missing["54"]) == (117, 47951, 10896)
    assert figures(cohort.take(cohort.annotations["series"] == "test")) == (19, 12, 0.3684)
    assert cohorts.vantveer_intensities().shape == (39, 24481)
    assert cohorts.vantveer_reporters().index.isin(everyone.columns).sum() == 231


def test_vantveer_agrees_with_an_independent_copy(get):
    cohort, copy = get("vantveer"), get("vdv")
    training = cohort.take(cohort.annotations["series"] == "training")
    assert np.allclose(training.y["time"], copy.y["time"])
    ours, theirs = (c.blocks["expression"]["NM_003600"] for c in (training, copy))
    assert np.corrcoef(ours, theirs)[0, 1] > 0.999


def test_nki_annotations(get):
    whole, extract = get("nki295").annotations, get("nki").annotations
    assert whole["good_signature"].sum() == 115
    assert (whole["vantveer_sample"].count(), extract["vantveer_sample"].count()) == (73, 63)


def test_metabric_treatments_give_the_papers_arms(get):
    cohort = get("metabric")
    living_or_of_cancer = ~cohort.outcomes["event"] | cohort.endpoints["cancer death"]["event"]
    arms = cohort.clinical[living_or_of_cancer].value_counts(list(cohort.treatments))
    assert [arms[0, 0, 0, 1], arms[0, 0, 1, 0], arms[0, 1, 0, 0]] == [168, 153, 26]


def test_gpmkl_labels_and_times(get):
    cohort = get("tcga_gpmkl")
    deaths = cohort.outcomes["event"].groupby(cohort.annotations["paper_label"])
    assert (list(deaths.size()), list(deaths.sum())) == ([445, 133], [45, 17])
    assert (cohort.annotations["paper_status"] == 0).sum() == 92
    assert len(cohort.clinical.index.intersection(get("tcga").clinical.index)) == 351


def test_tcga_images_belong_to_their_patients(get):
    blocks = get("tcga").blocks
    lymphocytes = blocks["images"]["DENSITY..LYMPHOCYTE.CELLS..IN..EPITHELIAL._HE"]
    assert lymphocytes.corr(blocks["expression"]["CD3E"], method="spearman") > 0.4
    held_out = read_r(cohorts.fetch("tcga/brca.PD1.joined.HOLDOUT.rds"))
    immune = read_r(cohorts.fetch("tcga/pan.immune.brca.rds")).set_index("bcr_patient_barcode")
    immune = immune[immune.index.str[5:7].isin(["A2", "BH"])].sort_index()
    assert list(immune["PD1_data"] > -0.15) == list(held_out["joined.PD1_data"].astype(int) == 1)


def test_tcga_coverage(get):
    women = get("tcga_expression")
    coverage = cohorts.tcga_coverage()
    assert list(coverage) == ["female", *FIVE] and len(coverage) == 1097
    assert coverage.drop(columns="methylation").all(axis=1).sum() == 741
    assert len(women) == (coverage["female"] & coverage["expression"]).sum()


def test_genes_are_found_by_column_symbol_or_old_symbol(get):
    cohort = get("vantveer")
    found = cohort.find_genes(["stk15", "AURKA", "nm_000125", "no such gene"])
    assert found["stk15"] == found["AURKA"] and found["nm_000125"] == "NM_000125"
    assert "no such gene" not in found
    assert [cohort.label_of(c) for c in ("NM_000125", "Contig45645_RC")] == [
        "ESR1",
        "Contig45645_RC",
    ]
    assert cohort.by_symbol()["AURKA"].equals(cohort.blocks["expression"][found["AURKA"]])
    assert cohorts.current_symbols(["9-Sep", "2-Mar"]) == {"9-Sep": "SEPTIN9", "2-Mar": "2-MAR"}


def test_take_by_mask_position_or_identifier():
    cohort = load("rotterdam")
    for rows in (np.isin(range(len(cohort)), [0, 5]), [0, 5], cohort.clinical.index[[0, 5]]):
        part = cohort.take(rows, "a test")
        assert part.competing_times["relapse"].equals(
            cohort.competing_times["relapse"].iloc[[0, 5]]
        )
        assert part.excluded == {"a test": 2980}


def test_survival_and_follow_up_match_lifelines():
    cohort = load("gbsg2").take(range(60))
    time, event, summary = cohort.y["time"], cohort.y["event"], describe(cohort)
    assert summary["survival_5y"] == pytest.approx(KaplanMeierFitter().fit(time, event).predict(5))
    censoring = KaplanMeierFitter().fit(time, ~event)
    assert summary["median_follow_up"] == pytest.approx(censoring.median_survival_time_)
    short = cohort.take(cohort.y["time"] < 3.5)
    assert describe(short.take(~short.y["event"]))["survival_5y"] is None


def test_second_endpoints_of_the_pooled_series(get):
    assert figures(get("transbig307").with_endpoint("death")) == (307, 82, 0.8870)
    assert figures(get("nki319").with_endpoint("death"))[:2] == (295, 79)
    assert get("nki319").annotations["chosen_by_outcome"].sum() == 24
    assert get("nki319").annotations["good_signature"].sum() == 115


def test_mammaprint_has_its_published_hazard_ratio(get):
    cohort = get("transbig307")
    table = cohort.outcomes.join(cohort.annotations[["centre", "mammaprint_high"]])
    assert table["mammaprint_high"].sum() == 194
    known = table[cohort.clinical["er"].notna()].astype({"mammaprint_high": int})
    ratio = CoxPHFitter().fit(known, "time", "event", strata="centre").summary.iloc[0]
    found = ratio[["exp(coef)", "exp(coef) lower 95%", "exp(coef) upper 95%"]]
    assert (len(known), *found.astype(float).round(2)) == (302, 2.27, 1.32, 3.91)


@pytest.mark.parametrize(
    "name", ["metabric491", "nki319", "mainz", "vdx", "uppsala", "transbig", "hatzis"]
)
def test_esr1_belongs_to_its_patients(get, name):
    cohort = get(name)
    known = cohort.by_symbol()[["ESR1"]].join(cohort.standard["er"]).dropna()
    assert roc_auc_score(known["er"], known["ESR1"]) > 0.85


def test_adding_the_receptors_leaves_metabrics_other_genes_alone(get):
    wider, extract = (get(name).blocks["expression"] for name in ("metabric491", "metabric"))
    assert wider.drop(columns=["ESR1", "PGR"]).equals(extract)


def test_scanb_has_nothing_predicted_from_expression_among_its_clinical_data(get):
    cohort = get("scanb_expression")
    assert cohort.clinical["er"].value_counts().to_dict() == {1: 300, 0: 100}
    assert roc_auc_score(cohort.clinical["er"], cohort.by_symbol()["ESR1"]) > 0.9
    assert get("scanb").clinical["ki67"].count() < 1600


def test_gse1992_has_only_primary_tumours():
    cohort = load("gse1992")
    assert not cohort.clinical.index.str.contains("-Met|RECUR").any()
    assert cohort.excluded == {"not a primary tumour": 5}
    assert (cohort.endpoint, load("gse4335").endpoint) == ("relapse", "death")


def test_mistakes_are_explained():
    with pytest.raises(BclitError, match="Did you mean 'metabric'"):
        load("metabrik")
    with pytest.raises(BclitError, match="Did you mean 'relapse'"):
        load("rotterdam").with_endpoint("relapsed")
    with pytest.raises(BclitError, match="lacks a block named 'expression'"):
        load("rotterdam").by_symbol()


def test_import_is_light():
    code = "import sys, bclit.cohorts; print({'sksurv', 'lifelines', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
