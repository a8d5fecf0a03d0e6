"""Which patients the primers use, and that every lesson runs on a reader's awkward cohort."""

from dataclasses import replace

import jupytext
import numpy as np
import pandas as pd
import pytest

from bclit import cohorts
from bclit.chapters import load_chapter
from bclit.notebooks.primers import lesson
from bclit.page import Page


@pytest.fixture
def said(monkeypatch):
    texts = []
    monkeypatch.setattr("bclit.page.outputs.display", lambda data, **_: texts.append(str(data)))
    return texts


def write_cohort(folder, n, settings="time: months\ntime_unit: months\nevent: status\n"):
    """Simulated patients with tied times, gaps, categories, a duplicate column and genes."""
    rng = np.random.default_rng(0)
    ids = pd.Index([f"secret{i:03}" for i in range(n)], name="id")
    age = rng.normal(60, 10, n).round()
    table = {
        "months": np.ceil(rng.exponential(30 * np.exp((60 - age) / 20)) / 3) * 3,
        "status": rng.choice(3, n, p=[0.3, 0.5, 0.2]),
        "outcome": rng.choice(["good", "poor"], n),
        "age (years)": age,
        "age in months": 12 * age,
        "size [mm]": np.where(rng.random(n) < 0.04, np.nan, rng.gamma(4, 5, n)),
        "site": rng.choice(["left", "right", "both"], n),
    }
    pd.DataFrame(table, ids).to_csv(folder / "patients.csv")
    genes = pd.DataFrame(rng.normal(size=(n, 1100)).round(3), ids).add_prefix("G")
    genes.iloc[0, :20], genes["G50"] = np.nan, 0.0
    genes.to_csv(folder / "genes.csv")
    settings += 'covariates: ["age (years)", age in months, "size [mm]", site]\n'
    settings += "event_values: [1]\ncompeting_values: [2]\n" * ("event:" in settings)
    path = folder / "cohort.yml"
    path.write_text(f"clinical: patients.csv\nid: id\n{settings}blocks: {{expression: genes.csv}}")
    return str(path)


@pytest.mark.parametrize("source", load_chapter("primers").notebooks, ids=lambda path: path.stem)
def test_a_lesson_runs_on_a_readers_cohort_and_names_no_patient(source, said, tmp_path):
    space = {}
    for cell in (cell for cell in jupytext.read(source).cells if cell.cell_type == "code"):
        exec(cell.source, space)
        if "parameters" in cell.metadata.get("tags", []):
            space["cohort"] = write_cohort(tmp_path, 120)
    assert not space["patients"].public
    assert "secret" not in " ".join(said)


@pytest.mark.parametrize(
    ("suit", "example"),
    [
        ("with_variables", "rotterdam"),
        ("with_causes", "rotterdam"),
        ("with_genes", "dbcd"),
        ("with_genes_and_classes", "dbcd"),
    ],
)
def test_a_cohort_that_does_not_suit_gives_way_openly(suit, example, said, tmp_path):
    page = Page("primers")
    patients = lesson.load(page, write_cohort(tmp_path, 30), getattr(lesson, suit), 0)
    assert patients.name == example
    assert "This lesson needs" in said[0]


def test_a_label_serves_the_lesson_on_leakage_alone(said, tmp_path):
    page, cohort = Page("primers"), write_cohort(tmp_path, 100, "label: outcome\n")
    assert not lesson.load(page, cohort, lesson.with_genes_and_classes, 0).public
    assert lesson.load(page, cohort, lesson.with_genes, 0).name == "dbcd"


def test_a_horizon_beyond_follow_up_is_moved_openly(said):
    page, y = Page("primers"), cohorts.load("gbsg2").y
    assert lesson.usable_horizon(page, y, 3.0) == 3.0
    assert not said
    assert (y["time"] > lesson.usable_horizon(page, y, 20.0)).mean() > 0.1
    assert "too few events before 20 years" in said[0]


def test_no_two_categories_are_merged_however_many_columns_they_need():
    rng = np.random.default_rng(0)
    patients = cohorts.load("gbsg2")
    table = pd.DataFrame(rng.normal(size=(len(patients), 9)), patients.clinical.index)
    size = rng.choice(["small", "middle", "large"], len(table), p=[0.6, 0.36, 0.04])
    size[:3] = "unheard of"
    table = table.add_prefix("x").assign(size=size)
    kept = lesson.with_variables(replace(patients, clinical=table), 0)
    columns = ["size: large against small", "size: middle against small"]
    assert lesson.variables(kept.clinical)["size"] == columns and len(kept) == len(table) - 3
    assert (kept.clinical[columns].sum(axis=1) == 0).sum() == (size == "small").sum()
