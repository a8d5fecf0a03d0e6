from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sksurv.metrics import concordance_index_censored

from bclit import cohorts
from bclit import evaluation as ev
from bclit.baselines import Cox
from bclit.chapters import load_chapter
from bclit.errors import BclitError
from bclit.notebooks.multi_omics import columns, league, measures, runs
from bclit.notebooks.multi_omics._shared import check_parameters
from bclit.notebooks.multi_omics.preparation import preparation
from bclit.notebooks.multi_omics.published import MACHINES, MEASURES, TABLE_5


def design_of(repeats, threshold="youden"):
    return measures.Design(5.0, 0.3, repeats, 0, threshold)


@pytest.fixture(scope="module")
def patients():
    rng, n = np.random.default_rng(0), 160
    ids = pd.Index([f"p{i}" for i in range(n)])
    blocks = {
        name: pd.DataFrame(rng.normal(size=(n, 60)), ids).add_prefix("f")
        for name in ("expression", "protein", "odd__name (1)")
    }
    death = rng.exponential(8 * np.exp(-1.5 * blocks["expression"]["f3"]))
    last_visit = rng.uniform(0, 15, n)
    blocks["protein"].iloc[:5, 0] = blocks["protein"].iloc[:50, 1] = np.nan
    outcomes = pd.DataFrame(
        {"time": np.minimum(death, last_visit), "event": death < last_visit}, ids
    )
    return cohorts.Cohort("own", "own", pd.DataFrame(index=ids), blocks, outcomes)


def test_blocks_are_joined_by_identifier(patients):
    backwards = {name: block[::-1] for name, block in patients.blocks.items()}
    turned = cohorts.Cohort("own", "own", patients.clinical, backwards, patients.outcomes)
    assert np.array_equal(
        columns.side_by_side(turned), columns.side_by_side(patients), equal_nan=True
    )


def test_each_block_gets_its_own_steps_and_can_be_picked_out(patients):
    prepare = preparation(patients, "weight", features={"expression": 5})
    prepared = prepare.fit_transform(columns.side_by_side(patients), patients.y)
    genes, protein, other = (
        columns.only(patients, [b]).fit_transform(prepared) for b in patients.blocks
    )
    assert [part.shape[1] for part in (genes, protein, other)] == [5, 59, 50]
    assert set(genes.to_numpy().ravel()) == {-1, 0, 1}
    assert np.allclose(protein.min(), 0) and np.allclose(protein.max(), 1)
    assert np.allclose(other.std(ddof=0), 1)


def test_the_league_gets_the_planted_gene_and_a_model_that_uses_it(patients):
    named = replace(patients, symbols={"f3": "AURKA"})
    assert league.our_genes(named, seed=0) == ["AURKA"]
    model = make_pipeline(*league.entrant(trees=10, seed=0))
    genes = patients.blocks["expression"].to_numpy()
    assert model.fit(genes[:120], patients.y[:120]).score(genes[120:], patients.y[120:]) > 0.6


@pytest.mark.parametrize("threshold", ["youden", "share"])
def test_the_nine_measures_read_long_survival_as_positive(patients, threshold):
    design = design_of(repeats=2, threshold=threshold)
    task, splits = measures.NineMeasures(patients.y, design), runs.make_splits(patients, design)
    gene = patients.blocks["expression"][["f3"]]
    results = ev.evaluate({"cox": Cox()}, gene, task, splits)
    scores = measures.single_runs(results, "cox", protocol=ev.CORRECTED).loc[0]
    long = patients.y["time"][splits[0].test] >= 5
    assert list(scores.index) == MEASURES
    assert scores.auc == pytest.approx(roc_auc_score(long, -gene.f3.iloc[splits[0].test]))
    assert scores.accuracy == pytest.approx(
        long.mean() * scores.sensitivity + (1 - long.mean()) * scores.specificity
    )
    assert scores.mcc > 0 and measures.hazard_ratio(results, "cox").value < 0.5


@pytest.mark.parametrize("protocol", [ev.AS_PUBLISHED, ev.CORRECTED])
def test_harrells_c_covers_all_follow_up_as_the_papers_does(patients, protocol):
    design, gene = design_of(repeats=2), patients.blocks["expression"][["f3"]]
    splits = runs.make_splits(patients, design)
    y, risk = patients.y[splits[0].test], gene.f3.iloc[splits[0].test]
    expected = concordance_index_censored(y["event"], y["time"], risk)[0]
    for brief in (False, True):
        task = runs.task_for(patients.y, design, protocol, brief)
        results = ev.evaluate({"cox": Cox()}, gene, task, splits)
        assert results.by_split("cox", "harrell_c")[0] == pytest.approx(expected)


def test_the_papers_own_c_index_meets_every_limit_that_we_set_for_one():
    claims = load_chapter("multi_omics").claims
    assert claims["concordance"]["holds"]["at_least"] <= TABLE_5.harrell_c["ELMBoost"]
    lead = TABLE_5.harrell_c["ELMBoost"] - TABLE_5.harrell_c.drop(MACHINES).max()
    assert claims["beat_baselines"]["holds"]["at_least"] <= lead
    for name in ["accuracy", *map(str.lower, MACHINES)]:
        assert isinstance(claims[name]["holds"], str)


def test_a_missed_measure_is_named_whichever_way_it_misses():
    in_paper = TABLE_5.loc["ELMBoost"]
    ours = in_paper + pd.Series({"auc": 0.04, "mcc": -0.1, "hazard_ratio": 0.4})
    assert measures.missed(ours.fillna(in_paper), in_paper) == ["mcc", "hazard_ratio"]


def test_no_corrected_score_needs_status_at_the_horizon(patients):
    results = runs.controls(patients, design_of(repeats=2), ev.CORRECTED)
    assert set(results.scores.metric) == {"uno_c", "harrell_c", "log_hazard_ratio", "seconds"}


def test_clinical_variables_beside_the_blocks_are_coded_as_in_the_clinical_model(patients):
    record = {"age": np.linspace(30, 80, 160), "site": pd.Categorical(list("abcd") * 40)}
    known = replace(patients, clinical=pd.DataFrame(record, patients.clinical.index))
    prepare, X = columns.with_clinical(preparation(known, "weight"), known)
    prepared = prepare.fit(X[:100], known.y[:100]).transform(X[100:])
    expected = ev.spline_encoder().fit(known.clinical[:100]).transform(known.clinical[100:])
    assert np.allclose(columns.only(known, [columns.CLINICAL]).fit_transform(prepared), expected)


def test_the_trivial_model_names_the_larger_class(patients):
    results = runs.controls(patients, design_of(repeats=2), ev.AS_PUBLISHED)
    accuracy = results.estimate((ev.TRIVIAL, ev.AS_PUBLISHED), "accuracy").value
    assert accuracy == pytest.approx(np.mean(patients.y["time"] < 5), abs=0.02)


def test_shuffling_shows_the_leak_in_the_published_order_only(patients):
    def score(protocol, metric):
        prepare = preparation(
            patients, measures.CENSORED[protocol], dict.fromkeys(patients.blocks, 6)
        )
        models = runs.behind(prepare, {"cox": Cox(30)})
        return (
            runs.run(models, patients, design_of(repeats=8), protocol)
            .estimate(("cox", protocol), metric)
            .value
        )

    assert score(ev.AS_PUBLISHED_SHUFFLED, "auc") > 0.6 > score(ev.CORRECTED_SHUFFLED, "uno_c")


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"features": {"protien": 5}}, "Did you mean 'protein'"),
        ({"features": {"protein": 0}}, "1 or more of protein"),
        ({"horizon": 40}, "shorter horizon"),
        ({"horizon": 1e-6}, "Lengthen the horizon"),
    ],
)
def test_parameters_that_the_cohort_cannot_serve_are_explained(patients, parameters, message):
    with pytest.raises(BclitError, match=message):
        check_parameters(patients, {"horizon": 5} | parameters)
