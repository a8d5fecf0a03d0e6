"""Chapters on cohorts too uniform for their methods. test_whole_book has a very small one."""

import json

import jupytext
import numpy as np
import pytest

from bclit import cohorts, plots
from bclit.chapters import load_chapter
from bclit.errors import BclitError
from bclit.publishing.parameters import notebook_parameters


def cohort_file(folder, patients, genes=30, events=True, time=None):
    source = cohorts.load("gse7390").take(np.arange(patients))
    y, ids = source.y, [f"p{number:02d}" for number in range(patients)]
    y["event"] &= events
    table = source.clinical.assign(id=ids, time=time or y["time"], event=y["event"].astype(int))
    table.to_csv(folder / "patients.csv", index=False)
    expression = source.blocks["expression"].iloc[:, :genes].set_axis(ids)
    expression.to_csv(folder / "genes.csv", index_label="id")
    described = {"clinical": "patients.csv", "id": "id", "time": "time", "event": "event"}
    described |= {"time_unit": "years", "blocks": {"expression": "genes.csv"}}
    (folder / "cohort.yml").write_text(json.dumps(described))
    return str(folder / "cohort.yml")


@pytest.fixture(autouse=True)
def nothing_shown(monkeypatch, tmp_path):
    """Figures are made but not drawn, to save time."""
    monkeypatch.setenv("BCLIT_WORK", str(tmp_path / "work"))
    monkeypatch.setenv("BCLIT_JOBS", "1")
    monkeypatch.setattr(plots, "to_images", lambda *_: (b"", "", 1))
    monkeypatch.setattr("bclit.page.outputs.display", lambda *_, **__: None)


def run(name, cohort):
    chapter = load_chapter(name)
    wanted = chapter.profiles.get("smoke", {}) | {"cohort": cohort, "cohort_names": ["nki70"]}
    for source in chapter.notebooks:
        names = {"__name__": "__main__"}
        declared = notebook_parameters(source)
        for cell in jupytext.read(source).cells:
            if cell.cell_type == "code":
                exec(compile(cell.source, source.name, "exec"), names)
            if "parameters" in cell.metadata.get("tags", []):
                names |= {each: value for each, value in wanted.items() if each in declared}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("chapter", "shape", "words"),
    [
        ("survival_forests", {"time": 6}, "same outcome"),
        ("gene_test", {"time": 6}, "No patient had an event by the horizon"),
        ("treatment_tree", {"time": 3}, "shorter horizon"),
        ("multi_omics", {"time": 3}, "shorter horizon"),
        ("across_papers", {"time": 3}, "same time"),
        ("primers", {"events": False}, "no events"),
        ("gene_test", {"genes": 1}, "only one gene"),
    ],
)
def test_tied_times_one_class_and_one_gene_get_a_reason(chapter, shape, words, tmp_path):
    with pytest.raises(BclitError, match=words):
        run(chapter, cohort_file(tmp_path, patients=40, **shape))
