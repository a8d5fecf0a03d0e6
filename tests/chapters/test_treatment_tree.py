from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bclit import cohorts
from bclit import evaluation as ev
from bclit.claims import Runs
from bclit.errors import BclitError
from bclit.notebooks.treatment_tree import league, runs
from bclit.notebooks.treatment_tree.classes import make_study
from bclit.notebooks.treatment_tree.corrected import make_tree
from bclit.notebooks.treatment_tree.hierarchy import both_samplers, make_node, search
from bclit.notebooks.treatment_tree.privacy import RoundingPage
from bclit.notebooks.treatment_tree.published import ORDER
from bclit.page import Page

QUICK = {"sizes": [2], "trees": 10, "small_trees": 25}


def simulated(n=120, **settings):
    random = np.random.default_rng(0)
    clinical = pd.DataFrame(
        {
            "years": random.uniform(0.1, 12, n),
            "died": random.random(n) < 0.6,
            "age": random.normal(60, 9, n),
            "arm": np.resize(["drug", "placebo"], n),
            "arm code": np.resize([7, 3], n),
        }
    )
    genes = pd.DataFrame(random.normal(size=(n, 30))).add_prefix("g")
    settings = settings or {"time": "years", "event": "died", "treatment": "arm"}
    return cohorts.from_frames(clinical, {"expression": genes}, **settings)


def test_metabric_gives_the_documented_classes(data_folder, monkeypatch):
    monkeypatch.setenv("BCLIT_DATA", str(data_folder))
    study = make_study(cohorts.load("metabric"))
    assert list(study.counts[ev.AS_PUBLISHED][ORDER]) == [6, 19, 20, 42, 134, 126]
    assert (study.published.among & ~study.outcomes.known).sum() == 16
    assert len(study.group) + sum(study.left_out.values()) == 1904


def test_corrected_eligibility_does_not_depend_on_the_cause_of_death():
    patients = simulated()
    of_cancer = patients.outcomes.assign(event=patients.y["event"] & (np.arange(120) % 3 > 0))
    with_causes = replace(patients, endpoint="death", endpoints={"cancer death": of_cancer})
    first, second = make_study(patients), make_study(with_causes)
    assert second.published.among.sum() < first.published.among.sum()
    assert np.array_equal(first.corrected.among, second.corrected.among)


def test_a_node_takes_its_censoring_weights_from_everyone():
    study = make_study(simulated())
    task, everyone = study.corrected.task(2), ev.status_at(study.patients.y, 5)[1]
    last_two = np.isin(study.corrected.labels, study.order[2:])
    assert task.weights(np.arange(120)) == pytest.approx(everyone * last_two)


def test_the_clinical_model_is_not_told_the_group():
    assert list(make_study(simulated()).clinical) == ["age"]


def page_for(patients):
    page = Page("treatment_tree")
    page.cohorts.append(patients)
    return page


def introduction(study):
    page = page_for(study.patients)
    with page.collect() as parts:
        study.introduce(page)
    return parts[0]["text"]


def test_without_treatments_the_page_says_how_patients_are_grouped():
    assert "grouped by grade" in introduction(make_study(cohorts.load("gse7390")))


@pytest.mark.parametrize(("censored_early", "is_exact"), [(0, True), (2, False), (6, True)])
def test_subtracting_two_class_totals_gives_no_small_count(censored_early, is_exact):
    place = np.arange(122)
    clinical = pd.DataFrame(
        {
            "years": np.where(place < 62, 2.0, 9.0),
            "died": (place < 62) & ~((place % 2 == 0) & (place < 2 * censored_early)),
            "arm": np.resize(["drug", "placebo"], 122),
        }
    )
    patients = cohorts.from_frames(clinical, {}, time="years", event="died", treatment="arm")
    study = make_study(patients)
    shown = study.rounded(page_for(patients), study.counts)
    assert not (shown[ev.AS_PUBLISHED] - shown[ev.CORRECTED]).between(1, 4).any()
    assert shown.equals(study.counts) == is_exact
    assert ("rounded" in introduction(study)) != is_exact


@pytest.mark.parametrize(
    ("protocol", "last"),
    [(ev.AS_PUBLISHED, "balance"), (ev.AS_PUBLISHED_SHUFFLED, "wrapper"), (ev.CORRECTED, None)],
)
def test_reusing_the_genes_of_a_run_changes_no_prediction(protocol, last):
    study = make_study(simulated(), folds=2, repeats=2)
    view = study.corrected if protocol == ev.CORRECTED else study.published
    node = make_node(**QUICK | {"sizes": [1, 3]})
    earlier = runs.run_nodes({"node": node}, view, protocol, "balance")
    reused = runs.on_same_genes(earlier, both_samplers(node), view, protocol, last)
    afresh = runs.run_nodes(both_samplers(node), view, protocol, last)
    for first, second in zip(reused, afresh, strict=True):
        pd.testing.assert_frame_equal(first.predictions, second.predictions)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"grouping": "amr"}, "Did you mean 'arm'"),
        ({"grouping": "age"}, "120 different values"),
        ({"order": ["DH"]}, "each of these classes once"),
        ({"horizon": 40}, "shorter horizon"),
    ],
)
def test_bad_parameters_are_named(settings, message):
    with pytest.raises(BclitError, match=message):
        make_study(simulated(), **settings)


def test_nodes_joined_end_to_end_are_the_hierarchy():
    study = make_study(simulated(), folds=2, repeats=1)
    node, view = make_node(**QUICK), study.published
    nodes = runs.run_nodes({"node": node}, view, ev.CORRECTED)
    joined = runs.end_to_end(runs.tested(nodes, "node"), view)
    tree = make_tree(node).set_params(order=study.order)
    whole = runs.run_tree(tree, view, ev.CORRECTED).predictions.sort_values(["split", "row"])
    assert list(joined.right) == list(whole.truth == whole.predicted)


def test_on_noise_only_the_published_protocol_finds_something():
    study, models = make_study(simulated(240), folds=5), {"node": make_node(**QUICK)}
    leaky = runs.run_nodes(models, study.published, ev.AS_PUBLISHED, "balance")
    sound = runs.run_nodes(models, study.corrected, ev.CORRECTED)
    leaky, sound = (
        runs.mean_over_nodes(runs.tested(nodes, "node"), study.splits) for nodes in (leaky, sound)
    )
    assert leaky.low > 0.55
    assert sound.low < 0.5 < sound.high


def test_each_round_is_scored_on_its_own():
    table = pd.DataFrame({"truth": [0, 0, 0, 1] * 2, "repeat": np.repeat([0, 1], 4)})
    table["predicted"] = [0, 0, 0, 0, 1, 0, 0, 1]
    assert runs.by_round(table) == pytest.approx([3 / 4, 3 / 4])
    assert runs.by_round(table, balanced=True) == pytest.approx([1 / 2, 5 / 6])


def test_the_search_starts_with_the_class_that_genes_tell_apart():
    study = make_study(simulated())
    easy, view = study.order[-1], study.published
    planted = replace(view, X=view.X + 9 * np.outer(view.labels == easy, np.arange(30) < 2))
    assert search(make_node(**QUICK), planted, folds=2).order_[0] == easy


def test_a_private_cohorts_rare_group_is_never_named():
    patients = simulated()
    arm = patients.clinical.arm.astype(str).mask(np.arange(120) < 4, "trial 17")
    study = make_study(replace(patients, clinical=patients.clinical.assign(arm=arm)))
    assert study.left_out == {"in a group too small to test": 4}
    assert "trial 17" not in f"{introduction(study)} {study.counts}"


def test_classes_can_be_formed_without_genes():
    assert len(make_study(replace(simulated(), blocks={})).order) == 4


def test_the_league_gets_ten_genes_with_the_planted_one():
    patients = simulated()
    genes = patients.blocks["expression"].assign(g7=patients.y["time"])
    gene_step, _ = league.entrant(trees=10, seed=0)
    kept = gene_step.fit(genes.to_numpy(), patients.y).get_feature_names_out(genes.columns)
    assert len(kept) == 10 and "g7" in kept


@pytest.mark.parametrize(("public", "share"), [(True, 7 / 123), (False, 0.06)])
def test_a_private_share_does_not_give_its_denominator_back(public, share):
    page = RoundingPage("treatment_tree")
    page.cohorts.append(replace(simulated(), public=public))
    exact = ev.Estimate(7 / 123, 3 / 123, 11 / 123)
    table = pd.DataFrame({"node": ["1"], "accuracy": [exact.value], "found": [exact]})
    drawn = page.masked(table)
    assert drawn.accuracy[0] == drawn.found[0].value == share
    with page.collect() as parts:
        page.table("shares", table, "Shares.", digits=6)
    assert parts[0]["cells"].iloc[0, 1] == f"{share:.6f}"
    page.decide(node_2=(Runs([exact.value]), exact))
    (verdict,) = page.decided
    assert verdict.reproduced.value == verdict.holds.value == share
    assert verdict.holds.low <= exact.low < exact.high <= verdict.holds.high
