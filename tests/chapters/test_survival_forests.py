"""The logic of the survival-forests chapter's _shared.py."""

from dataclasses import replace

import jupytext
import numpy as np
import pandas as pd
import pytest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

from bclit import cohorts
from bclit import evaluation as ev
from bclit.chapters import load_chapter
from bclit.errors import BclitError
from bclit.evaluation.metrics import brier_curve
from bclit.forests import ClassificationForest, RandomSurvivalForest
from bclit.page import Page
from bclit.selection import ImportanceElimination, MinimalDepthElimination


@pytest.fixture(scope="module")
def paper():
    return Page("survival_forests").shared()


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch):
    monkeypatch.setenv("BCLIT_WORK", str(tmp_path))


def simulated(n=150, p=30, effect=2.0):
    random = np.random.default_rng(0)
    X = random.normal(size=(n, p))
    life, end = random.exponential(np.exp(-effect * X[:, 3])), random.exponential(3, n)
    return X, Surv.from_arrays(life < end, np.minimum(life, end))


def competing(n=4000):
    """Constant hazards of 0.2 exp(x) and 0.3, with censoring."""
    random = np.random.default_rng(0)
    x = random.integers(2, size=n)
    times = random.exponential(1 / np.c_[np.full(n, 0.1), 0.2 * np.exp(x), np.full(n, 0.3)])
    y = np.empty(n, dtype=[("cause", int), ("time", float)])
    y["cause"], y["time"] = times.argmin(axis=1), times.min(axis=1)
    return x[:, None].astype(float), y


def test_categories_become_indicators_and_gaps_stay_gaps(paper):
    kind = pd.Categorical(["a"] * 20 + ["b"] * 7 + ["c", "d", None])
    numbers = paper.as_numbers(pd.DataFrame({"kind": kind, "age": range(30), "same": 1}))
    assert list(numbers) == ["kind: b", "kind: rarer kinds", "age"]
    assert numbers.sum().tolist()[:2] == [7, 2]
    assert numbers.iloc[-1].isna().tolist() == [True, True, False]
    with pytest.raises(BclitError, match="No clinical variable differs"):
        paper.as_numbers(pd.DataFrame({"same": [1, 1]}))


def test_standard_variables_are_found_under_any_name(paper):
    patients = cohorts.load("rotterdam")
    renamed = replace(patients, clinical=patients.clinical.rename(columns={"grade": "G (1-3)"}))
    assert paper.column_for(renamed, "grade") == "G (1-3)"
    assert paper.column_for(renamed, "size_mm") == "size_class"
    assert paper.treatment_columns(patients) == ["chemotherapy", "hormone_therapy"]
    with pytest.raises(BclitError, match="shorter horizon"):
        paper.check_parameters(patients, {"horizon": 40})


def test_hazard_ratios_match_another_library_whatever_the_column_names(paper):
    X, y = simulated(p=4)
    ratios = paper.hazard_ratios(pd.DataFrame(X, columns=["time", "event", "a b", "c"]), y, 1e-6)
    assert np.log(ratios.value).tolist() == pytest.approx(
        CoxPHSurvivalAnalysis().fit(X, y).coef_, abs=1e-3
    )


def test_a_lead_is_that_of_the_weakest_leader_over_the_best_rival(paper):
    merit = pd.DataFrame({"a": [5.0, 5], "b": [3.0, 3], "c": [2.0, 2], "d": [0.0, 0]})
    assert paper.lead(merit, ["a", "b"], None).value == 1
    assert paper.lead(merit, ["c"], None).value == -3
    assert np.isnan(paper.lead(merit[["a"]], ["a"], None).value)


def test_cause_specific_cox_finds_the_true_incidence(paper):
    X, y = competing()
    rate = 0.2 * np.exp([0, 1])
    truth = rate / (rate + 0.3) * (1 - np.exp(-3 * (rate + 0.3)))
    found = paper.CauseSpecificCox().fit(X, y).predict_cumulative_incidence([[0], [1]], [3.0])
    assert found[:, 0, 0] == pytest.approx(truth, abs=0.025)


def test_only_censoring_the_rival_overstates_risk(paper):
    X, y = competing()
    task = paper.FirstCause(y, 3.0)
    models = {
        "right": paper.AalenJohansen(),
        "wrong": paper.RivalsCensored(RandomSurvivalForest(10, random_state=0)),
    }
    results = ev.evaluate(models, X, task, ev.kfold(task.strata, 3))
    assert results.estimate("right", "excess").value == pytest.approx(0, abs=0.005)
    assert results.estimate("wrong", "excess").value > 0.1


@pytest.mark.parametrize(
    ("apparent", "left_out", "expected"),
    [(0.2, 0.2, 0.2), (0.0, 0.5, 0.5), (0.0, 0.25, 0.25 * 0.632 / (1 - 0.368 / 2))],
)
def test_632_plus(paper, apparent, left_out, expected):
    assert paper.blend_632_plus(apparent, left_out, 0.5) == pytest.approx(expected)


def test_the_shortcut_screens_the_same_genes_as_the_whole_elimination(paper):
    X, y = simulated()
    screen = ImportanceElimination(ClassificationForest(50, random_state=0), 8)
    narrow = MinimalDepthElimination(RandomSurvivalForest(30, random_state=0))
    step = paper.TwoStages(screen, narrow, None).fit(X, y)
    assert sorted(step.top_) == screen.fit(X, y["event"]).get_support(indices=True).tolist()
    assert step.top_[0] == 3
    chosen = paper.best().fit_transform(step.transform(X))
    assert np.array_equal(chosen, X[:, step.top_[: step.n_chosen_]])


def test_the_bootstrap_is_not_fooled_by_selection_among_noise(paper):
    X = np.random.default_rng(1).normal(size=(60, 500))
    y = Surv.from_arrays(np.arange(60) % 2 == 0, np.ones(60))
    screen = ImportanceElimination(ClassificationForest(300, random_state=0), 10)
    errors = paper.screening_errors(screen, X, y, None, 15, 0)
    assert errors["out of bag, after selection"] < 0.35
    assert errors[".632+"] == pytest.approx(0.5, abs=0.1)


def test_the_headline_reuses_the_work_of_the_notebook(paper, tmp_path):
    source = load_chapter("survival_forests").folder / "survival_models.py"
    space = {}
    for cell in jupytext.read(source).cells:
        tags = cell.metadata.get("tags", [])
        if cell.cell_type == "code" and "remove-input" not in tags and "results" not in space:
            exec(cell.source, space)
        if "parameters" in tags:
            space |= {"cohort": "nki70", "repeats": 2}
    entries = set(tmp_path.iterdir())
    table = paper.headline(space["patients"], repeats=2).set_index("protocol")
    assert set(tmp_path.iterdir()) == entries
    assert table.value[ev.CORRECTED] == space["results"].estimate(paper.FOREST, "ibs").value
    assert set(table.index) == {"published", *ev.PROTOCOLS, ev.TRIVIAL}


def test_a_fold_without_events_has_a_brier_score():
    y = Surv.from_arrays([True, False, False], [1.0, 5.0, 6.0])
    assert brier_curve(y, y[1:], np.full((2, 1), 0.8), np.array([2.0])) == pytest.approx([0.04])
