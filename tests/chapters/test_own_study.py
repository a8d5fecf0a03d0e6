import io
import json
import re

import docx
import numpy as np
import pytest

from bclit import cohorts, study
from bclit import evaluation as ev
from bclit.chapters import ROOT, load_chapter
from bclit.notebooks.own_study import opening, passages, word
from bclit.page import Page
from bclit.publishing.parameters import chapter_parameters

CHAPTER = load_chapter("own_study")
DEFAULTS = {name: parameter.default for name, parameter in chapter_parameters(CHAPTER).items()}


@pytest.fixture(scope="module")
def example():
    return opening.study_of(DEFAULTS, cohorts.load)


@pytest.mark.parametrize(
    ("entry", "name"), [("without markers", "basic"), ("the model", "with_pgr")]
)
def test_the_example_equals_rs(example, oracles, entry, name):
    expected = json.loads((oracles / "validation.json").read_text())["rotterdam_to_gbsg"][name]
    fitted = study.fit(example, entry)
    coefficients = fitted.model.tables[0].coefficient
    assert sorted(coefficients) == pytest.approx(
        sorted(expected["coefficients"].values()), abs=1e-6
    )
    risk = fitted.risk(example.tables[1])
    for measure, row in ev.validate(example.judged.y, risk, 5).iterrows():
        wanted = expected[measure]
        wanted = wanted if isinstance(wanted, dict) else {"value": wanted}
        assert row.value == pytest.approx(wanted["value"], abs=1e-6)
        assert row[list(wanted)].to_dict() == pytest.approx(wanted, abs=1e-4)
    curve = ev.net_benefit(example.judged.y, risk, 5, expected["net_benefit"]["threshold"])
    assert curve.value.tolist() == pytest.approx(expected["net_benefit"]["model"], abs=1e-6)


def test_a_readers_cohort_brings_nothing_of_the_example_and_may_hold_risks(tmp_path):
    source = cohorts.load("gbsg2")
    table = source.clinical.assign(years=source.y["time"], died=source.y["event"] * 1)
    table = table.assign(by_r=1 - np.exp(-0.1 * table.nodes).where(table.age > 30))
    table.to_csv(tmp_path / "a.csv")
    (tmp_path / "a.yml").write_text(
        "{clinical: a.csv, id: patient, time: years, event: died, covariates: [age, grade]}"
    )
    given = DEFAULTS | {"cohort": str(tmp_path / "a.yml")}
    alone = opening.study_of(given, cohorts.load)
    assert (alone.validation, alone.is_external, alone.predictors) == ([], False, ["age", "grade"])
    judged = opening.study_of(given | {"risk": "by_r"}, cohorts.load)
    assert study.MODEL not in judged.entries and judged.is_external
    assert judged.judged.excluded == {"no predicted risk": table.by_r.isna().sum()}
    np.testing.assert_allclose(study.judged_risks(judged)[study.MODEL], table.by_r.dropna())


def test_the_manuals_examples_run(capsys):
    text = (ROOT / "book/manual/own_study.md").read_text()
    for code in re.findall(r"```python\n(.*?)```", text, re.S):
        exec(code, {})
    assert "observed_to_expected" in capsys.readouterr().out


def test_a_subgroup_alone_keeps_the_worked_example(example):
    older = opening.study_of(DEFAULTS | {"where": {"age": ">= 60"}}, cohorts.load)
    assert (older.predictors, older.development.endpoint) == (
        example.predictors,
        "relapse or death",
    )
    assert [cohort.clinical.age.min() for cohort in older.cohorts] == [60, 60]


def test_the_word_report_numbers_what_the_pages_show(example):
    page = Page("own_study")
    sections = {"Results": None, "Patients": lambda: passages.patients(page, example, [])}
    document = docx.Document(io.BytesIO(word.report(page, "A <title> & more\x00", sections)))
    texts = [paragraph.text for paragraph in document.paragraphs]
    assert texts[:3] == ["A <title> & more", "Results", "Patients"] and texts[3].endswith(
        "See Tables 1 and 2."
    )
    assert [cell.text for cell in document.tables[1].rows[1].cells][2:] == ["2,982", "686"]
