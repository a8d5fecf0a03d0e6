"""The modules of the survival-forests chapter."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

from bclit import cohorts
from bclit import evaluation as ev
from bclit.chapters import load_chapter
from bclit.errors import BclitError
from bclit.notebooks.survival_forests import _shared, genes, hazards, ranking, stages, variables


def simulated(n=150, p=30, effect=2.0):
    random = np.random.default_rng(0)
    X = random.normal(size=(n, p))
    life, end = random.exponential(np.exp(-effect * X[:, 3])), random.exponential(3, n)
    return X, Surv.from_arrays(life < end, np.minimum(life, end))


def test_categories_become_indicators_and_gaps_stay_gaps():
    kind = pd.Categorical(["a"] * 20 + ["b"] * 7 + ["c", "d", None])
    numbers = variables.as_numbers(pd.DataFrame({"kind": kind, "age": range(30), "same": 1}))
    assert list(numbers) == ["kind (b)", "kind (rare types)", "age"]
    assert numbers.sum().tolist()[:2] == [7, 2]
    assert numbers.iloc[-1].isna().tolist() == [True, True, False]
    with pytest.raises(BclitError, match="No clinical variable differs"):
        variables.as_numbers(pd.DataFrame({"same": [1, 1]}))


def test_a_category_of_a_few_patients_is_not_named_and_has_little_support():
    numbers = variables.as_numbers(pd.DataFrame({"kind": ["a"] * 12 + ["b"] * 5 + ["secret"] * 3}))
    assert list(numbers) == ["kind (b)", "kind (rare types)"]
    assert variables.support(numbers).tolist() == [5, 3]


def test_standard_variables_are_found_under_any_name():
    patients = cohorts.load("rotterdam")
    renamed = replace(patients, clinical=patients.clinical.rename(columns={"grade": "G (1-3)"}))
    assert variables.column_for(renamed, "grade") == "G (1-3)"
    assert variables.column_for(renamed, "size_mm") == "size_class"
    assert variables.treatment_columns(patients) == ["chemotherapy", "hormone_therapy"]
    with pytest.raises(BclitError, match="shorter horizon"):
        _shared.check_parameters(patients, {"horizon": 40})


def test_hazard_ratios_match_another_library_whatever_the_column_names():
    X, y = simulated(p=4)
    ratios = hazards.hazard_ratios(pd.DataFrame(X, columns=["time", "event", "a b", "c"]), y, 1e-6)
    assert np.log(ratios.value).tolist() == pytest.approx(
        CoxPHSurvivalAnalysis().fit(X, y).coef_, abs=1e-3
    )


def test_a_lead_is_that_of_the_weakest_leader_over_the_best_rival():
    merit = pd.DataFrame({"a": [5.0, 5], "b": [3.0, 3], "c": [2.0, 2], "d": [0.0, 0]})
    assert ranking.lead(merit, ["a", "b"], None).value == 1
    assert ranking.lead(merit, ["c"], None).value == -3
    assert np.isnan(ranking.lead(merit[["a"]], ["a"], None).value)


def test_the_shortcut_screens_the_same_genes_as_the_whole_elimination():
    X, y = simulated()
    screen = genes.first_stage(50, 8)
    narrow = genes.second_stage(30, 6)
    step = stages.TwoStages(screen, narrow, None).fit(X, y)
    assert sorted(step.top_) == screen.fit(X, y["event"]).get_support(indices=True).tolist()
    assert step.top_[0] == 3
    chosen = stages.best().fit_transform(step.transform(X))
    assert np.array_equal(chosen, X[:, step.top_[: step.n_chosen_]])


def test_a_fold_without_events_has_a_brier_score():
    task = ev.Survival(Surv.from_arrays([True, False, False], [1.0, 5.0, 6.0]), [2.0])
    fold = pd.DataFrame({"row": [1, 2], "risk": 0.2, "survival@2": 0.8})
    assert task.score(fold)["brier"] == pytest.approx(0.04)


def test_stopping_at_ten_genes_gives_the_ten_of_the_whole_elimination():
    X, y = simulated()
    whole = stages.TwoStages(genes.first_stage(50, 16), genes.second_stage(30, 6), None)
    short = clone(whole).set_params(narrow__n_features_to_select=10, narrow__record_errors=False)
    assert set(short.fit(X, y).top_[:10]) == set(whole.fit(X, y).top_[:10])


def test_variables_are_listed_as_in_a_sentence():
    lists = [variables.listed(pd.Index(list(names))) for names in ("", "a", "abc")]
    assert lists == ["no variable", "a", "a, b and c"]


def test_the_leagues_entrant_finds_a_planted_gene():
    X, y = simulated(p=80)
    step, model = load_chapter("survival_forests").module("league").entrant(50, 0)
    kept = step.set_params(horizon=1).fit_transform(X, y)
    assert kept.shape[1] == 40 and step.get_support()[3]
    assert model.fit(kept, y).oob_score_ > 0.7
