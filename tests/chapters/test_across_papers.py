from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA

from bclit import cohorts
from bclit import evaluation as ev
from bclit.baselines import Blend, Cox
from bclit.errors import BclitError
from bclit.notebooks.across_papers import (
    answer,
    clinic,
    hospitals,
    papers,
    pooling,
    records,
    task,
    tools,
)
from bclit.notebooks.across_papers.hospitals import DEATH, RECURRENCE
from bclit.notebooks.across_papers.invented import invent
from bclit.page import Page


@pytest.fixture(autouse=True)
def own_work(monkeypatch, tmp_path):
    monkeypatch.setenv("BCLIT_WORK", str(tmp_path))


def sources_of(*names, own="auto"):
    return hospitals.Sources(Page("across_papers"), own, list(names))


def panel_of(*names, own="auto", event=RECURRENCE, admit=hospitals.with_record):
    return sources_of(*names, own=own).panel(event, 5.0, admit)


def export(name, endpoint="relapse", called="ours"):
    source = cohorts.load(name)
    table = source.outcomes.join(source.standard.drop(columns="node_positive"))
    copy = cohorts.from_frames(
        table.reset_index(drop=True), time="time", time_unit="years", event="event"
    )
    return replace(copy, name=called, endpoint=endpoint)


def study_of(patients, most_genes=60, folds=2, repeats=1):
    return task.make_study(hospitals.Hospital(patients, 5.0), most_genes, folds, repeats, 0)


@pytest.fixture(scope="module")
def nki70():
    return cohorts.load("nki70")


def test_the_study_counts_each_patient_once_and_finds_what_the_book_says(data_folder):
    panel = panel_of(*clinic.cohort_names[:8], "gse7390", admit=hospitals.with_three_genes)
    sizes = {name: len(panel.hospitals[name].patients) for name in panel.counted}
    assert list(sizes.values()) == [1900, 295, 200, 197, 198, 216, 117]
    assert panel.hospitals["hatzis"].apart and "gse7390" in panel.left_out
    assert not {"hatzis", "mainz"} & set(panel.teachers("mainz"))
    models = {"without": clinic.regression(), "with": clinic.regression(records.THREE_GENES)}
    gains = clinic.scored(panel, clinic.predictions(models, panel), ["with"], over="without")
    gain = pooling.pooled(gains, "with")
    assert (gain.value, gain.low, gain.high) == pytest.approx((0.016, 0.008, 0.025), abs=0.001)


def test_an_export_of_a_counted_cohort_is_neither_pooled_nor_taught_by_it():
    panel = panel_of("gse7390", "nki70", own=export("gse7390", called="nki70"))
    assert panel.counted == ["gse7390", "nki70"]
    assert "gse7390" in panel.hospitals["nki70 (yours)"].apart
    assert panel.teachers("nki70 (yours)") == ["nki70"]


def test_an_export_of_metabric_shaped_our_models_whatever_its_name(data_folder):
    assert hospitals.shaped_our_models(export("metabric"))
    assert not hospitals.shaped_our_models(export("gbsg2", called="metabric"))


@pytest.mark.parametrize(
    ("endpoint", "pooled_for"),
    [
        ("Distant metastasis", [RECURRENCE]),
        ("death", [DEATH]),
        ("event", []),
        ("cancer death", []),
        ("relapse or death", []),
    ],
)
def test_a_readers_cohort_is_pooled_only_with_its_own_kind_of_event(endpoint, pooled_for):
    sources = sources_of("nki70", own=export("gbsg2", endpoint))
    panels = {
        event: sources.panel(event, 5.0, hospitals.with_record) for event in (RECURRENCE, DEATH)
    }
    assert [event for event, panel in panels.items() if "ours" in panel.counted] == pooled_for
    assert bool(panels[RECURRENCE].teachers("ours")) == (pooled_for == [RECURRENCE])


def test_a_hospitals_own_outcomes_never_reach_its_predictions():
    panel = panel_of("gse7390", "nki70", "gse1992")
    held = panel.hospitals["gse1992"]
    outcomes = held.patients.outcomes[::-1].set_axis(held.patients.outcomes.index)
    other = replace(held, patients=replace(held.patients, outcomes=outcomes))
    changed = replace(panel, hospitals=panel.hospitals | {"gse1992": other})
    model = clinic.regression(records.THREE_GENES)
    assert clinic.left_out(model, panel, "gse1992").equals(
        clinic.left_out(model, changed, "gse1992")
    )
    assert not clinic.left_out(model, panel, "nki70").equals(
        clinic.left_out(model, changed, "nki70")
    )


def test_gene_scores_do_not_depend_on_the_platforms_scale(nki70):
    raw = replace(nki70, blocks={"expression": 100 * 2 ** nki70.blocks["expression"]})
    ours, theirs = (records.gene_scores(each, ["PRC1", "absent"]) for each in (nki70, raw))
    assert ours.equals(theirs) and list(ours) == ["PRC1"]
    assert (ours.PRC1.mean(), ours.PRC1.std()) == pytest.approx((0, 1), abs=0.03)


def test_classes_stand_in_for_sizes_and_counts(nki70):
    record = records.record(nki70)
    assert set(record.size_mm) == {15, 30} and set(record.nodes) == {2, 7}
    known = pd.DataFrame({"size_mm": [10, 25, 50], "grade": [1, 2, 3], "nodes": [0, 3, 4]})
    assert clinic.nottingham(known)["index"].tolist() == [2.2, 4.5, 7.0]


def test_real_tests_leave_out_the_patients_who_made_them(data_folder):
    found = tools.gene_tests(sources_of("nki319", "nki", "transbig307"), 5.0)
    sizes = {label: len(result) for label, (_, result) in found.items()}
    assert sizes == {"70-gene call, nki319": 295 - 61, "MammaPrint, transbig307": 307}


def table_of(values, error=0.01, model="m"):
    rows = {"value": values, "low": np.subtract(values, 1.96 * error)}
    return pd.DataFrame(rows | {"high": np.add(values, 1.96 * error)}).assign(
        model=model, counted=True
    )


def test_pooling_is_the_packages_unless_cohorts_agree_too_well():
    values = [0.01, 0.05, 0.03, -0.02]
    expected = ev.pool(values, [0.01] * 4)
    assert vars(pooling.pooled(table_of(values), "m")) == pytest.approx(vars(expected), abs=1e-5)
    lucky = pooling.pooled(table_of([0.0200, 0.0201, 0.0199, 0.0200]), "m")
    assert lucky.high - lucky.value == pytest.approx(1.96 * 0.01 / 2, abs=1e-5)


def test_two_cohorts_that_disagree_give_no_impossible_gain():
    found = pooling.pooled(table_of([-0.2, 0.2]), "m")
    assert (found.low, found.high, found.new_low, found.new_high) == (-1, 1, -1, 1)


def test_the_best_of_several_has_a_wider_interval_and_cohorts_apart_do_not_count():
    table = pd.concat([table_of([0.01, 0.03, 0.05]), table_of([0.0, -0.01, 0.01], model="n")])
    table = pd.concat([table, table_of([0.9]).assign(counted=False)])
    alone, best = pooling.pooled(table, "m"), pooling.best(table, ["m", "n"])
    assert best.value == pytest.approx(0.03) and best.high > alone.high
    assert np.isnan(pooling.best(table[~table.counted], ["m"]).value)


@pytest.mark.parametrize(
    ("low", "words"), [(-0.01, "add nothing that"), (0.01, "add a little"), (0.04, "add more")]
)
def test_the_answer_follows_the_estimates(low, words):
    gain, none = ev.Estimate(low + 0.01, low, low + 0.02), pooling.UNKNOWN
    record = ev.Estimate(0.7, 0.6, 0.8)
    found = answer.Findings(record, -gain, record, gain, none, none, gain, none, gain, none)
    large = SimpleNamespace(patients=range(1000))
    panel = SimpleNamespace(counted="abc", hospitals=dict.fromkeys("abc", large), horizon=5)
    said = answer.sentences(found, "", "three genes", panel, panel)
    assert words in said[0] and "three known genes" in said[-1] and "nan" not in " ".join(said)
    panel.counted = "a"
    assert "too few" in answer.sentences(found, "", "three genes", panel, panel)[0]


def test_an_invented_patients_slips_are_named():
    sources = sources_of("gse1992")
    X, _ = sources.panel(RECURRENCE, 5.0, hospitals.with_three_genes).table(["gse1992"])
    her, _, unused = invent(X, {"Age": 45, "size_class": 2}, sources)
    assert (her.age[0], unused, set(her)) == (45, ["size_class"], set(X))
    for given, words in [({"grde": 2}, "Did you mean 'grade'"), ({"grade": "high"}, "give 1 to 3")]:
        with pytest.raises(BclitError, match=words):
            invent(X, given, sources)


def test_preparation_learns_from_the_training_rows_only():
    train = np.array([[1, 0, 10.0], [3, 0.1, 20], [np.nan, 0.2, 30]])
    prepare = task.Prepare(1, most_genes=1).fit(train)
    new = prepare.transform(np.array([[np.nan, 9, 1e6], [7, 9, np.nan]]))
    assert new.tolist() == [[2, 3], [7, 0]]


def test_every_papers_entrant_finds_a_planted_gene(nki70):
    genes = nki70.blocks["expression"].copy()
    genes.iloc[:, 50] += 3 * ev.status_at(nki70.y, 5)[0]
    entrants = papers.entrants(trees=50, seed=0)
    choose_nothing = {"components": (PCA(2), Cox()), "all": ("passthrough", Cox())}
    study = study_of(replace(nki70, blocks={"expression": genes}))
    found = task.lists_by_split(entrants | choose_nothing, study)
    assert list(found) == [chapter.title for chapter in papers.chapters()]
    assert all(50 in each and len(each) < 60 for lists in found.values() for each in lists)


def test_no_entrant_finds_anything_in_shuffled_patients():
    study = study_of(cohorts.load("gse7390"), folds=3, repeats=5)
    entrants = papers.entrants(20, 0) | {"blend": ("passthrough", Blend(n_estimators=20))}
    models = task.pipelines(entrants, study)
    results = ev.evaluate(models, study.X, study.task, study.splits, ev.CORRECTED_SHUFFLED)
    assert results.summary("uno_c").value.tolist() == pytest.approx([0.5] * len(models), abs=0.08)


def test_a_narrow_panel_is_shown_apart_whoever_brings_it(nki70):
    ours = replace(nki70, name="ours", source=None, public=False)
    panel = panel_of("gse1992", "gse7390", own=ours, admit=hospitals.with_many_genes)
    assert panel.counted == ["gse1992"] and list(panel.hospitals)[1:] == ["gse7390", "ours"]
