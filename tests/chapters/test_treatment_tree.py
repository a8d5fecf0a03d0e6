from dataclasses import replace
from types import SimpleNamespace

import joblib
import jupytext
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import balanced_accuracy_score

from bclit import cohorts
from bclit import evaluation as ev
from bclit.errors import BclitError
from bclit.page import Page

QUICK = {"sizes": [2], "trees": 10, "small_trees": 25}


@pytest.fixture(scope="module")
def paper():
    return Page("treatment_tree").shared()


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


def test_a_tiny_last_class_makes_only_the_last_node_unclear(paper):
    counts = pd.DataFrame({ev.AS_PUBLISHED: [50, 40, 6]}, index=["a", "b", "c"])
    study, score = SimpleNamespace(counts=counts, order=["a", "b", "c"]), ev.Estimate.exact(0.9)
    assert paper.unless_few(study, [0], score) == (score,)
    assert "only 6" in paper.unless_few(study, [1], score)[0].reason


def test_metabric_gives_the_documented_classes(paper, data_folder, monkeypatch):
    monkeypatch.setenv("BCLIT_DATA", str(data_folder))
    study = paper.make_study(cohorts.load("metabric"))
    assert list(study.counts[ev.AS_PUBLISHED][paper.ORDER]) == [6, 19, 20, 42, 134, 126]
    assert (study.published.among & ~study.known).sum() == 16
    assert len(study.group) + sum(study.left_out.values()) == 1904


def test_corrected_eligibility_does_not_depend_on_the_cause_of_death(paper):
    patients = simulated()
    of_cancer = patients.outcomes.assign(event=patients.y["event"] & (np.arange(120) % 3 > 0))
    with_causes = replace(patients, endpoint="death", endpoints={"cancer death": of_cancer})
    first, second = paper.make_study(patients), paper.make_study(with_causes)
    assert second.published.among.sum() < first.published.among.sum()
    assert np.array_equal(first.corrected.among, second.corrected.among)


def test_a_node_takes_its_censoring_weights_from_everyone(paper):
    study = paper.make_study(simulated())
    task, everyone = paper.task_of(study.corrected, 2), ev.status_at(study.patients.y, 5)[1]
    last_two = np.isin(study.corrected.labels, study.order[2:])
    assert task.weights(np.arange(120)) == pytest.approx(everyone * last_two)


def test_the_clinical_control_is_not_told_the_group(paper):
    assert list(paper.make_study(simulated()).clinical) == ["age"]


def test_without_treatments_the_page_says_how_patients_are_grouped(paper):
    assert "grouped by grade" in paper.about(paper.make_study(cohorts.load("gse7390")))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"grouping": "amr"}, "Did you mean 'arm'"),
        ({"grouping": "age"}, "120 different values"),
        ({"order": ["DH"]}, "each of these classes once"),
        ({"horizon": 40}, "shorter horizon"),
    ],
)
def test_bad_parameters_are_named(paper, settings, message):
    with pytest.raises(BclitError, match=message):
        paper.make_study(simulated(), **settings)


def test_fold_terms_average_to_the_pooled_score(paper):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"truth": np.repeat(list("abc"), [2, 20, 38]), "split": np.arange(60) % 5})
    table = table.assign(predicted=random.choice(list("abc"), 60), weight=random.uniform(1, 2, 60))
    expected = balanced_accuracy_score(table.truth, table.predicted, sample_weight=table.weight)
    assert paper.by_fold(table, range(5)).mean() == pytest.approx(expected)
    plain = np.average(table.truth == table.predicted, weights=table.weight)
    assert paper.by_fold(table, range(5), balanced=False).mean() == pytest.approx(plain)


def test_nodes_joined_end_to_end_are_the_hierarchy(paper):
    study = paper.make_study(simulated(), folds=2, repeats=1)
    node, view = paper.make_node(study, **QUICK), study.published
    joined = paper.end_to_end(paper.run_nodes({"node": node}, view, ev.CORRECTED), view)
    tree = paper.make_tree(node).set_params(order=study.order)
    whole = paper.run_tree(tree, view, ev.CORRECTED).predictions.sort_values(["split", "row"])
    assert list(joined.right) == list(whole.truth == whole.predicted)


def test_on_noise_only_the_published_protocol_finds_something(paper):
    scores = paper.headline(simulated(240), repeats=1, **QUICK).set_index("protocol")
    assert scores.low[ev.AS_PUBLISHED] > 0.55
    assert scores.low[ev.CORRECTED] < 0.5 < scores.high[ev.CORRECTED]


def test_interaction_test_finds_a_predictive_gene_and_ignores_prognostic_ones(paper):
    random = np.random.default_rng(0)
    group, poor = np.arange(900) % 3, random.random(900) < 0.3
    genes = random.normal(size=(900, 400)) + 0.7 * poor[:, None]
    genes[:, 0] -= 1.4 * poor * (group == 1)
    genes[:, 1], genes[:50, 2] = 1.0, np.nan
    p = paper.interaction_p_values(genes, group, poor, random.uniform(1, 3, 900))
    assert p[0] < 1e-4 and p[1] == pytest.approx(1)
    assert stats.kstest(p[2:], "uniform").pvalue > 0.01


def test_the_shared_pipelines_are_those_that_the_pages_show(paper):
    """Other pages reuse their cached runs, and claim to use the same method."""
    study = paper.make_study(simulated())
    node = paper.make_node(study)
    for page, name, shared in [
        ("hierarchy", "node", node),
        ("corrected", "tree", paper.make_tree(node)),
    ]:
        cells = jupytext.read(Page("treatment_tree").chapter.folder / f"{page}.py").cells
        settings, imports, model = [c.source for c in cells if c.cell_type == "code"][:3]
        space = {"paper": paper, "study": study}
        exec("\n".join([settings, imports.partition("page = ")[0], model]), space)
        assert joblib.hash(space[name]) == joblib.hash(shared)


@pytest.mark.parametrize(("flipped", "share"), [(0, 1.0), (2, 0.6)])
def test_directions_are_those_of_planted_differences(paper, flipped, share):
    random = np.random.default_rng(0)
    labels = np.resize(paper.ORDER, 240)
    genes = pd.DataFrame(random.normal(size=(240, 5)), columns=list(paper.DIRECTIONS))
    for number, (gene, (node, sign)) in enumerate(paper.DIRECTIONS.items()):
        genes[gene] += 3 * (-sign if number < flipped else sign) * (labels == paper.ORDER[node])
    patients = cohorts.from_frames(
        pd.DataFrame({"class": labels}), {"expression": genes}, label="class"
    )
    everyone = np.ones(240, dtype=bool)
    view = SimpleNamespace(
        labels=labels, among=everyone, follow_up=None, horizon=5, order=paper.ORDER, seed=0
    )
    study = SimpleNamespace(patients=patients, order=paper.ORDER)
    assert paper.directions_agree(study, view) == ev.Estimate.exact(share)
