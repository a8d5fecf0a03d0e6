"""Every notebook, on cohorts too uniform for its methods. test_whole_book has a very small one."""

import cProfile
import io
import json
import re
import warnings

import jupytext
import numpy as np
import pytest
from PIL import Image
from sklearn.dummy import DummyRegressor

import bclit.page
from bclit import claims, cohorts, plots
from bclit import evaluation as ev
from bclit.chapters import chapter_names, load_chapter
from bclit.core.keys import key
from bclit.errors import BclitError
from bclit.publishing.parameters import notebook_parameters

# The first reads no cohort but the paper's. The second needs more events, and a build says so.
SKIPPED = {"survival_forests/competing_risks", "across_papers/recipe"}
# Whatever fits, scores or decides must be on the site. A cached call, which has a key, hides work.
DECIDING = (
    *(ev.evaluate, ev.validate, ev.compare_risks, ev.net_benefit, ev.recalibrate, ev.pool),
    *(ev.concordance, ev.uno_concordance, ev.likelihood_ratio, claims.judge, key),
)


def cohort_file(folder, patients, genes=30, events=None, time=None):
    source = cohorts.load("gse7390").take(np.arange(patients))
    y, ids = source.y, [f"p{number:02d}" for number in range(patients)]
    if events is not None:
        y["event"] &= y["time"] < 5  # They must come before the default horizon to count.
        y["event"][np.flatnonzero(y["event"])[events:]] = False
        # Otherwise the genes would foretell who is censored early, and weights could not work.
        y["time"][~y["event"]] = np.random.default_rng(0).permutation(y["time"][~y["event"]])
    table = source.clinical.assign(id=ids, time=time or y["time"], event=y["event"].astype(int))
    table.to_csv(folder / "patients.csv", index=False)
    expression = source.blocks["expression"].iloc[:, :genes].set_axis(ids)
    expression.to_csv(folder / "genes.csv", index_label="id")
    described = {"clinical": "patients.csv", "id": "id", "time": "time", "event": "event"}
    described |= {"time_unit": "years", "blocks": {"expression": "genes.csv"}}
    (folder / "cohort.yml").write_text(json.dumps(described))
    return str(folder / "cohort.yml")


@pytest.fixture
def shown(monkeypatch, tmp_path):
    """The text that notebooks show. Figures are made but not drawn, to save time."""
    texts = []
    Image.new("L", (1, 1)).save(dot := io.BytesIO(), "png")
    monkeypatch.setenv("BCLIT_WORK", str(tmp_path / "work"))
    monkeypatch.setenv("BCLIT_JOBS", "1")
    monkeypatch.setattr(plots, "to_images", lambda *_: (dot.getvalue(), "", 1))
    monkeypatch.setattr(
        bclit.page.outputs, "display", lambda data, **_: texts.append(data.get("text/plain", ""))
    )
    return texts


def deciding_calls(code, names):
    """Run some code, and name what it called of those, or of any ``fit``, however indirectly."""
    with cProfile.Profile(builtins=False) as profile:
        exec(code, names)
    wanted = {function.__code__ for function in DECIDING}
    called = (entry.code for entry in profile.getstats())
    return {each.co_qualname for each in called if each in wanted or each.co_name == "fit"}


def test_a_fit_inside_a_helper_is_seen():
    helper = "def show(): DummyRegressor().fit([[0]], [0])\nshow()"
    assert deciding_calls(helper, {"DummyRegressor": DummyRegressor})


def run(name, cohort):
    """Run a chapter, and give what was decided in each cell that the site leaves out."""
    unseen = {}
    chapter = load_chapter(name)
    wanted = chapter.profiles.get("smoke", {}) | {"cohort": cohort, "cohort_names": ["nki70"]}
    for source in chapter.notebooks:
        if f"{name}/{source.stem}" in SKIPPED:
            continue
        names = {"__name__": "__main__"}
        declared = notebook_parameters(source)
        for cell in jupytext.read(source).cells:
            with warnings.catch_warnings(action="error", category=RuntimeWarning):
                if "remove-input" in cell.metadata.get("tags", []):
                    unseen[f"{source.stem}: {cell.source[:60]}"] = deciding_calls(
                        cell.source, names
                    )
                elif cell.cell_type == "code":
                    exec(compile(cell.source, source.name, "exec"), names)
            if "parameters" in cell.metadata.get("tags", []):
                names |= {each: value for each, value in wanted.items() if each in declared}
    return {cell: calls for cell, calls in unseen.items() if calls}


@pytest.mark.parametrize("chapter", chapter_names())
def test_few_events_give_a_whole_chapter_whose_unseen_cells_only_show(chapter, shown, tmp_path):
    decided_unseen = run(chapter, cohort_file(tmp_path, patients=80, events=5))
    assert len(shown) > 20
    assert not [text for text in shown if re.search(r"\b(nan|inf)\b", text, re.I)]
    assert not [text for text in shown if re.search(r"\(n = [1-4]\)|(?<![\d.,])\b1 patients", text)]
    assert not decided_unseen


@pytest.mark.parametrize(
    ("chapter", "shape", "words"),
    [
        ("survival_forests", {"time": 6}, "same outcome"),
        ("gene_test", {"time": 6}, "No patient had an event by the horizon"),
        ("treatment_tree", {"time": 3}, "shorter horizon"),
        ("multi_omics", {"time": 3}, "shorter horizon"),
        ("across_papers", {"time": 3}, "same time"),
        ("primers", {"events": 0}, "no events"),
        ("gene_test", {"genes": 1}, "only one gene"),
    ],
)
def test_tied_times_one_class_and_one_gene_get_a_reason(chapter, shape, words, shown, tmp_path):
    with pytest.raises(BclitError, match=words):
        run(chapter, cohort_file(tmp_path, patients=40, **shape))
