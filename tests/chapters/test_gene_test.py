import numpy as np
import pytest
from sklearn.pipeline import Pipeline

from bclit import cohorts
from bclit import evaluation as ev
from bclit.errors import BclitError
from bclit.notebooks.gene_test import league, paper, prediction, runs, selection, study
from bclit.notebooks.gene_test.report import clinical_report
from bclit.page import Page


def test_the_papers_probes_are_found_by_symbol_on_another_array():
    patients = cohorts.load("gse1992")
    found = paper.measured(patients, paper.SIX)
    assert patients.label_of(found["NM_000849"]) == "GSTM3" and len(found) == 6
    assert paper.measured(cohorts.load("gse7390"), paper.SIX) == {}


def test_both_sets_of_splits_agree_on_every_patient_with_an_outcome(data_folder):
    patients = cohorts.load("vantveer")
    clinical, expression, outcomes = study.everyone(patients)
    assert expression.shape == (117, 24481) and clinical.index[:97].equals(patients.clinical.index)
    assert outcomes.notna().all(axis=1).tolist() == [True] * 97 + [False] * 20
    task = study.outcome_task(patients, 5)
    for whole, known in zip(*study.make_splits(patients, task, 0.3, 3, 0), strict=True):
        assert len(whole.test) == 36 and set(known.test) == {row for row in whole.test if row < 97}


def test_a_patient_is_typical_except_where_given():
    clinical = cohorts.load("gbsg2").clinical
    report = clinical_report(clinical, {"AGE": "45"}).iloc[0]
    assert (report["age"], report["nodes"]) == (45, clinical["nodes"].median())
    for given, words in (({"age": 450}, "the cohort has 21 to 80"), ({"age": "old"}, "'old'")):
        with pytest.raises(BclitError, match=words):
            clinical_report(clinical, given)


def test_positions_lead_to_the_probes_that_the_pipeline_names():
    patients = cohorts.load("gse7390")
    expression, task = patients.blocks["expression"].copy(), study.outcome_task(patients, 5)
    expression.iloc[:, [0, 7]] = np.nan
    steps = selection.selection_steps(scale_probes=True, survivors=30, signature_size=5)
    named = ev.fit(Pipeline(steps), expression, task).get_feature_names_out()
    assert runs.chosen_on_all(steps, expression, task) == list(named)


def test_a_computed_gene_owes_nothing_to_the_test_patients():
    patients = cohorts.load("gse7390")
    genes, train = patients.blocks["expression"].iloc[:, :2].copy(), np.arange(50, 150)
    genes.iloc[60, 0] = np.nan
    lasso = prediction.regressions()["LASSO"]
    computed = runs.computed_genes(lasso, patients.clinical, genes, train)
    genes.iloc[:50] += 100
    assert computed.notna().all(axis=None)
    assert computed.equals(runs.computed_genes(lasso, patients.clinical, genes, train))


def test_the_league_gets_twenty_genes_and_their_symbols():
    patients = cohorts.load("gse7390")
    step, _ = league.entrant(50, 0)
    assert step.fit_transform(patients.blocks["expression"], patients.y).shape[1] == 20
    assert set(league.our_genes(patients)) <= set(patients.symbols.values())


def test_a_horizon_that_almost_nobody_reaches_is_brought_forward_and_announced(capsys):
    patients = cohorts.load("gse1992")
    assert study.outcome_task(patients, 3.0).horizon == 3
    moved = study.outcome_task(patients, 5.0, Page("gene_test")).horizon
    assert (patients.y["time"] > moved).sum() >= 10 > (patients.y["time"] > moved + 0.1).sum()
    assert f"predicts the outcome at {moved:g} years" in capsys.readouterr().out
