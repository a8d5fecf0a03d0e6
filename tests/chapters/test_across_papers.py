from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA

from bclit import cohorts
from bclit import evaluation as ev
from bclit.baselines import Blend, Cox
from bclit.errors import BclitError
from bclit.evaluation.follow_up import FollowUp
from bclit.notebooks.across_papers import (
    answer,
    clinic,
    inclusion,
    papers,
    pooling,
    task,
    tools,
    variables,
    women,
)
from bclit.notebooks.across_papers.inclusion import DEATH, RELAPSE
from bclit.notebooks.across_papers.invented import invent
from bclit.page import Page


@pytest.fixture(autouse=True)
def own_work(monkeypatch, tmp_path):
    monkeypatch.setenv("BCLIT_WORK", str(tmp_path))


def sources_of(*names, own="auto"):
    return inclusion.Sources(Page("across_papers"), own, list(names))


def analysis_of(*names, own="auto", event=RELAPSE, admit=inclusion.with_clinical_variables):
    return sources_of(*names, own=own).analysis(event, 5.0, admit)


def export(name, endpoint="relapse", called="ours"):
    source = cohorts.load(name)
    table = source.outcomes.join(source.standard.drop(columns="node_positive"))
    copy = cohorts.from_frames(
        table.reset_index(drop=True), time="time", time_unit="years", event="event"
    )
    return replace(copy, name=called, endpoint=endpoint)


def study_of(patients, most_genes=60, folds=2, repeats=1):
    return task.make_study(inclusion.Member(patients, 5.0), most_genes, folds, repeats, 0)


@pytest.fixture(scope="module")
def nki70():
    return cohorts.load("nki70")


def test_the_study_counts_each_patient_once_and_finds_what_the_book_says(data_folder):
    analysis = analysis_of(*clinic.cohort_names[:8], "gse7390", admit=inclusion.with_three_genes)
    sizes = {name: len(analysis.members[name].patients) for name in analysis.pooled}
    assert list(sizes.values()) == [1893, 295, 200, 197, 198, 216, 117]
    assert analysis.members["hatzis"].not_pooled and "gse7390" in analysis.left_out
    assert not {"hatzis", "mainz"} & set(analysis.training("mainz"))
    models = {"without": clinic.regression(), "with": clinic.regression(variables.THREE_GENES)}
    risks = clinic.predictions(models, analysis)
    gain = clinic.measured(analysis, risks, ["with"], over="without").mean("with")
    assert (gain.value, gain.low, gain.high) == pytest.approx((0.016, 0.008, 0.025), abs=0.003)
    everyone = analysis.also_pooling(inclusion.CHEMOTHERAPY_FIRST)
    assert set(everyone.pooled) - set(analysis.pooled) == {"hatzis"}
    assert clinic.measured(everyone, risks, ["with"], over="without").mean("with").low < gain.low


def test_deaths_before_relapse_lower_the_risks_of_a_cohort_that_records_them():
    patients = cohorts.load("rotterdam").with_endpoint("relapse")
    old = patients.take(patients.standard.age > 70)
    risks = {}
    for known in (old, replace(old, competing_times=pd.DataFrame())):
        analysis = inclusion.Analysis(RELAPSE, 8.0, {"old": inclusion.Member(known, 8.0)})
        risks[bool(known.competing_event)] = clinic.held_out(clinic.regression(), analysis, "old")
    incidence = FollowUp(old.y_competing, 8.0).observed().value
    assert risks[True].mean() == pytest.approx(incidence, abs=0.015)
    assert risks[False].mean() > incidence + 0.03


def test_the_later_period_has_only_those_who_reached_it_without_an_event():
    later = analysis_of("gse7390", "gse1992").later()
    y = cohorts.load("gse7390").y
    assert (later.pooled, later.end, later.patients) == (["gse7390"], 10, (y["time"] > 5).sum())
    relapses = y["event"] & (y["time"] > 5) & (y["time"] <= 10)
    assert later.members["gse7390"].y["event"].sum() == relapses.sum()


def test_women_who_cross_the_threshold_are_counted_with_their_own_outcomes():
    analysis = analysis_of("gse7390")
    member = analysis.members["gse7390"]
    old = np.resize([0.05, 0.2], len(member.y))
    perfect = pd.DataFrame({"old": old, "new": member.y["event"] * 0.5}, member.table.index)
    moves = women.reclassified(analysis, {"gse7390": perfect}, "old", "new", 0.1)
    assert moves.patients.sum() == len(old)
    assert moves.patients[women.UP] == moves.events[women.UP] == member.y["event"][::2].sum()
    none = moves[women.RELAPSED][women.DOWN]
    assert none.value == 0 and 0 < none.high < 6


def test_an_export_of_a_counted_cohort_is_neither_pooled_nor_taught_by_it():
    analysis = analysis_of("gse7390", "nki70", own=export("gse7390", called="nki70"))
    assert analysis.pooled == ["gse7390", "nki70"]
    assert "gse7390" in analysis.members["nki70 (yours)"].not_pooled
    assert analysis.training("nki70 (yours)") == ["nki70"]


def test_an_export_of_metabric_shaped_our_models_whatever_its_name(data_folder):
    assert inclusion.shaped_our_models(export("metabric"))
    assert not inclusion.shaped_our_models(export("gbsg2", called="metabric"))


@pytest.mark.parametrize(
    ("endpoint", "pooled_for"),
    [
        ("Distant metastasis", [RELAPSE]),
        ("death", [DEATH]),
        ("event", []),
        ("cancer death", []),
        ("relapse or death", []),
    ],
)
def test_a_readers_cohort_is_pooled_only_with_its_own_kind_of_event(endpoint, pooled_for):
    sources = sources_of("nki70", own=export("gbsg2", endpoint))
    analyses = {
        event: sources.analysis(event, 5.0, inclusion.with_clinical_variables)
        for event in (RELAPSE, DEATH)
    }
    assert [
        event for event, analysis in analyses.items() if "ours" in analysis.pooled
    ] == pooled_for
    assert bool(analyses[RELAPSE].training("ours")) == (pooled_for == [RELAPSE])


def test_a_cohorts_own_outcomes_never_reach_its_predictions():
    analysis = analysis_of("gse7390", "nki70", "gse1992")
    held = analysis.members["gse1992"]
    outcomes = held.patients.outcomes[::-1].set_axis(held.patients.outcomes.index)
    other = replace(held, patients=replace(held.patients, outcomes=outcomes))
    changed = replace(analysis, members=analysis.members | {"gse1992": other})
    model = clinic.regression(variables.THREE_GENES)
    for name, same in {"gse1992": True, "nki70": False}.items():
        before, after = (clinic.held_out(model, each, name) for each in (analysis, changed))
        assert np.array_equal(before, after) == same


def test_gene_scores_do_not_depend_on_the_platforms_scale(nki70):
    raw = replace(nki70, blocks={"expression": 100 * 2 ** nki70.blocks["expression"]})
    ours, theirs = (variables.gene_scores(each, ["PRC1", "absent"]) for each in (nki70, raw))
    assert ours.equals(theirs) and list(ours) == ["PRC1"]
    assert (ours.PRC1.mean(), ours.PRC1.std()) == pytest.approx((0, 1), abs=0.03)


def test_classes_stand_in_for_sizes_and_counts(nki70):
    record = variables.clinical_variables(nki70)
    assert set(record.size_mm) == {15, 30} and set(record.nodes) == {2, 7}
    known = pd.DataFrame({"size_mm": [10, 25, 50], "grade": [1, 2, 3], "nodes": [0, 3, 4]})
    assert clinic.nottingham(known)["index"].tolist() == [2.2, 4.5, 7.0]


def test_real_tests_leave_out_the_patients_who_made_them(data_folder):
    found = tools.gene_tests(sources_of("nki319", "nki", "transbig307"), 5.0)
    sizes = {label: len(result) for label, (_, result) in found.items()}
    assert sizes == {"70-gene signature, nki319": 295 - 61, "MammaPrint, transbig307": 307}


def by_cohort(error=0.01, best_of=(), **values):
    found = {
        (model, f"cohort {number}"): ev.Estimate(value, value - 1.96 * error, value + 1.96 * error)
        for model, own in values.items()
        for number, value in enumerate(own)
    }
    return pooling.ByCohort(pooling.tabulate(found, [f"cohort {n}" for n in range(4)]), best_of)


def test_a_mean_is_the_packages_over_the_pooled_cohorts_only():
    values = [0.01, 0.05, 0.03, -0.02]
    mean, expected = by_cohort(m=[*values, 0.9]).mean("m"), ev.pool(values, [0.01] * 4)
    assert (mean.value, mean.low) == pytest.approx((expected.value, expected.low), abs=1e-5)
    assert np.isnan(by_cohort(m=values).mean("absent").value)


def test_two_cohorts_that_disagree_give_no_impossible_gain():
    found = by_cohort(m=[-0.2, 0.2]).mean("m")
    assert (found.low, found.high) == (-1, 1)


def test_the_best_of_several_has_one_wider_interval_in_its_figure_and_its_verdict():
    values = {"m": [0.01, 0.03, 0.05], "n": [-0.2, 0.0, 0.2]}
    results = by_cohort(best_of=["n", "m"], **values)
    _, best = pooling.evidence_for_any(Page("across_papers"), "papers_beat_clinic", results)
    drawn = results.with_means().set_index(["model", "cohort"]).loc["m", pooling.MEAN]
    assert vars(best) == drawn[["value", "low", "high"]].to_dict()
    assert best.value == pytest.approx(0.03) and best.high > by_cohort(**values).mean("m").high


@pytest.mark.parametrize(
    ("other", "verdict"), [([-0.06] * 3, "no"), ([-0.3, -0.06, 0.1], "unclear")]
)
def test_at_least_one_is_refuted_only_if_every_model_is(other, verdict):
    page, results = Page("across_papers"), by_cohort(best_of=["m", "n"], m=[-0.05] * 3, n=other)
    page.load("gse1992")
    page.decide(papers_beat_clinic=pooling.evidence_for_any(page, "papers_beat_clinic", results))
    assert page.decided[0].holds.verdict == verdict


class Listener:
    def answer(self, topic, *sentences, lead=""):
        self.text, self.lead = " ".join(sentences), lead


@pytest.fixture(scope="module")
def large():
    member = inclusion.Member(cohorts.load("gbsg2"), 5.0)
    return inclusion.Analysis(RELAPSE, 5.0, dict.fromkeys("abc", member))


@pytest.mark.parametrize(
    ("aurka", "others", "words"),
    [
        (0.0, 0.0, "three genes adds nothing that"),
        (0.02, 0.0, "cell division adds a little"),
        (0.06, 0.0, "cell division adds a useful"),
        (0.02, 0.02, "three genes adds a little"),
    ],
)
def test_the_gene_that_is_named_follows_the_estimates(aurka, others, words, large):
    gains = {"three genes": aurka + others, "AURKA alone": aurka, "ESR1 and ERBB2": others}
    gains, page = by_cohort(**{name: [gain] * 3 for name, gain in gains.items()}), Listener()
    answer.which_gene(page, large, gains)
    assert words in page.lead and ("comes from proliferation" in page.text) == ("cell" in words)
    answer.which_gene(page, analysis_of("gse1992"), gains)
    assert "too few" in page.lead


@pytest.mark.parametrize(
    ("gain", "error", "words"),
    [
        (0.0, 0.01, "does as well as that regression:"),
        (0.0, 0.05, "as far as these cohorts can tell"),
        (-0.04, 0.05, "not clearly different"),
        (-0.02, 0.01, "worse"),
        (0.02, 0.01, "does better"),
    ],
)
def test_the_nottingham_index_is_said_to_do_as_its_interval_shows(gain, error, words, large):
    page, gains = Listener(), {answer.NOTTINGHAM: [gain] * 3, "forest": [0.0] * 3}
    answer.other_models(page, large, by_cohort(error, ["forest"], **gains))
    assert words in page.text


def test_an_interval_that_prints_as_zero_is_not_called_above_it():
    assert not answer.above_zero(ev.Estimate(0.013, 0.0003, 0.025))
    assert answer.above_zero(ev.Estimate(0.013, 0.0006, 0.025))


def test_an_invented_patients_slips_are_named():
    sources = sources_of("gse1992")
    X, _ = sources.analysis(RELAPSE, 5.0, inclusion.with_three_genes).table(["gse1992"], False)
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


def test_a_narrow_panel_is_not_pooled_whoever_brings_it(nki70):
    ours = replace(nki70, name="ours", source=None, public=False)
    analysis = analysis_of("gse1992", "gse7390", own=ours, admit=inclusion.with_many_genes)
    assert analysis.pooled == ["gse1992"] and list(analysis.members)[1:] == ["gse7390", "ours"]
