"""Student copies: what they hold, and that no work is lost."""

import ast
import re
import sys
from pathlib import Path

import jupytext
import nbformat
import numpy as np
import pytest
from IPython.core.interactiveshell import InteractiveShell
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import StandardScaler

from bclit import cohorts
from bclit.chapters import chapter_names, load_chapter
from bclit.cli import main
from bclit.page import Page
from bclit.publishing.plain import _with_values, definitions, plain_markdown
from bclit.publishing.request import make_request
from bclit.publishing.teaching import stub, teach

SOURCES = {
    f"{name}/{source.stem}": source
    for name in chapter_names()
    for source in load_chapter(name).notebooks
}


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    folder = tmp_path_factory.mktemp("class")
    teach(folder, make_request(profile="smoke"))
    return folder


def read(copies, page):
    return nbformat.read(copies / f"{page}.ipynb", as_version=4)


def tagged(cells, tag):
    return [cell for cell in cells if tag in cell.metadata.get("tags", [])]


def blanks(cell):
    return re.findall(r"^(\w+) = \.\.\.$", cell.source, re.M)


@pytest.mark.parametrize("page", SOURCES)
def test_a_copy_has_stubs_and_no_solutions(copies, page):
    copy, original = read(copies, page), jupytext.read(SOURCES[page]).cells
    nbformat.validate(copy)
    assert list(copy.metadata) == ["kernelspec"]
    assert not any(cell.get("outputs") for cell in copy.cells)

    solutions = tagged(original, "solution")
    given = "\n".join(cell.source for cell in original if cell not in solutions)
    shown = "\n".join(cell.source for cell in copy.cells)
    for line in (line for cell in solutions for line in cell.source.splitlines()):
        assert not line.strip() or line in given or "import " in line or line not in shown

    answers = tagged(copy.cells, "answer")
    assert len(answers) == len(tagged(original, "check"))
    assert len(answers) >= (2 if page.startswith("primers/") else 0)
    questions = "\n".join(cell.source for cell in tagged(original, "exercise"))
    for answer in answers:
        assert blanks(answer)
        for name in blanks(answer):
            assert re.search(rf"`{name}\b", questions), f"No exercise asks for {name}."


@pytest.mark.parametrize("page", SOURCES)
def test_a_copy_is_plain_markdown_with_links_that_work(copies, page):
    cells = read(copies, page).cells
    prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    assert not re.search(r"\{(term|doc|ref|eq|cite\S*)\}`|^(```|:::)\{", prose, re.M)
    for link in re.findall(r"\]\((\S+\.ipynb)\)", prose):
        assert ((copies / page).parent / link).is_file()


def test_a_wrong_answer_shows_the_hint_but_not_the_check(capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # The shell replaces it.
    shell = InteractiveShell.instance()
    try:
        shell.user_ns["page"] = Page("primers")
        assert not shell.run_cell("page.check(1, 12345, 'Think again.')").success
    finally:
        InteractiveShell.clear_instance()
    shown = capsys.readouterr().out
    assert "Not quite. Think again." in shown
    assert "12345" not in shown


def test_a_model_that_fails_while_it_is_scored_gets_only_the_hint(recwarn):
    def scores_well(model):
        return cross_val_score(model, np.eye(10), np.arange(10) % 2, scoring="roc_auc").mean() > 0.6

    with pytest.raises(AssertionError, match="It must predict"):
        Page("primers").check(StandardScaler(), scores_well, "It must predict.")
    assert not recwarn


def parameters_of(copy):
    (cell,) = tagged(copy.cells, "parameters")
    return {
        n.target.id: ast.literal_eval(n.value) for n in ast.parse(cell.source).body
    }, cell.source


def test_a_copy_does_the_books_work_unless_it_says_otherwise(copies, tmp_path):
    light = read(copies, "gene_test/selection")
    values, source = parameters_of(light)
    assert values["repeats"] == load_chapter("gene_test").profiles["smoke"]["repeats"]
    assert "`repeats`" in light.cells[1].source
    assert main(["teach", str(tmp_path), "gene_test/selection"]) == 0
    whole = read(tmp_path, "gene_test/selection")
    assert f"; the book uses {parameters_of(whole)[0]['repeats']}\n" in f"{source}\n"
    assert "differs" not in whole.cells[1].source
    assert [file.name for file in tmp_path.rglob("*.ipynb")] == ["selection.ipynb"]


def test_the_helpers_that_a_copy_calls_are_beside_it(copies):
    assert "(../primers/helpers/lesson.py)" in "".join(
        c.source for c in read(copies, "primers/cox").cells
    )
    original = SOURCES["primers/cox"].with_name("lesson.py")
    assert (copies / "primers/helpers/lesson.py").read_text() == original.read_text()
    assert not any("# %%" in file.read_text() for file in copies.rglob("*.py"))


def test_a_teachers_copy_has_the_solutions_and_a_folder_of_its_own(copies, tmp_path, capsys):
    assert main(["teach", str(tmp_path), "primers/cox", "--solutions"]) == 0
    shown = "\n".join(cell.source for cell in read(tmp_path, "primers/cox").cells)
    solutions = tagged(jupytext.read(SOURCES["primers/cox"]).cells, "solution")
    assert solutions and all(cell.source in shown for cell in solutions)
    assert "Nothing changes." in shown and "= ..." not in shown
    assert (
        main(["teach", str(tmp_path), "primers"])
        == main(["teach", str(copies), "--solutions"])
        == 1
    )
    assert "in two folders" in capsys.readouterr().err


@pytest.mark.parametrize("more", [[], ["-p", "where", "{age: '> 50'}"]])
def test_a_copy_finds_a_chosen_cohort_from_its_own_folder(tmp_path, monkeypatch, more):
    monkeypatch.chdir(tmp_path)
    Path("ours.yml").write_text("cohort: gbsg2\n")
    assert main(["teach", "class", "primers/cox", "--cohort", "ours.yml", *more]) == 0
    assert main(["teach", "class", "primers/judging", "--cohort", "lost.yml"]) == 1
    monkeypatch.chdir("class/primers")
    patients = cohorts.load(parameters_of(read(Path(".."), "primers/cox"))[0]["cohort"])
    assert patients.source == "gbsg2" and (patients.clinical.age.min() > 50) == bool(more)


def test_a_students_work_is_never_overwritten(tmp_path, capsys):
    folder = tmp_path / "my course" / "week 1"
    assert main(["teach", str(folder), "primers"]) == 0
    worked, lost, linked = (
        folder / "primers" / f"{n}.ipynb" for n in ("cox", "judging", "forests")
    )
    fresh = lost.read_bytes()
    worked.write_text("my work")
    lost.unlink()
    linked.unlink()
    linked.symlink_to(tmp_path / "elsewhere")

    assert main(["teach", str(folder), "primers"]) == 0
    assert worked.read_text() == "my work"
    assert lost.read_bytes() == fresh
    assert not (tmp_path / "elsewhere").exists()
    assert f"Kept {worked}" in capsys.readouterr().out


def test_the_readme_lists_notebooks_that_are_added_and_keeps_a_teachers_words(tmp_path):
    def linked_after(page):
        assert main(["teach", str(tmp_path), page]) == 0
        return re.findall(r"/(\w+)\.ipynb", (tmp_path / "README.md").read_text())

    assert linked_after("primers/judging") == ["judging"]
    assert linked_after("primers/cox") == ["cox", "judging"]
    edited = (tmp_path / "README.md").read_text() + "Room 4, on Monday.\n"
    (tmp_path / "README.md").write_text(edited)
    assert linked_after("primers/censoring") == ["cox", "judging", "censoring"]
    assert linked_after("primers/cox") == ["cox", "judging", "censoring"]
    assert (tmp_path / "README.md").read_text().startswith(edited)


def test_a_copy_folds_the_cells_that_the_site_folds(copies):
    folded = [c.source for c in read(copies, "primers/cox").cells if "jupyter" in c.metadata]
    housekeeping = tagged(jupytext.read(SOURCES["primers/cox"]).cells, "hide-input")
    assert housekeeping and all(any(c.source in f for f in folded) for c in housekeeping)


def test_a_failed_write_leaves_no_half_file(tmp_path, monkeypatch):
    # A lone surrogate cannot be encoded, so the write fails after the file is made.
    monkeypatch.setattr(nbformat, "writes", lambda notebook: "\ud800")
    with pytest.raises(UnicodeEncodeError):
        teach(tmp_path, make_request(["primers"]))
    assert not list(tmp_path.rglob("*.ipynb"))


def test_a_file_in_place_of_the_folder_is_named(tmp_path, capsys):
    Path(file := tmp_path / "notes.txt").write_text("notes")
    assert main(["teach", str(file)]) == 1
    assert "is a file. Name a folder" in capsys.readouterr().err
    assert file.read_text() == "notes"


def test_a_stub_has_only_what_the_question_and_the_check_need():
    solution = (
        "from math import e, pi\ndef area(r): return pi * r * r\nfor n in (1, 2): a, b = n, n"
    )
    check = "page.check([area(n) + b for n in range(2)], e, '')"
    lines = stub(solution, check, "Use `e`.").splitlines()
    assert lines[1:] == ["from math import e", "area = ...", "b = ..."]


@pytest.mark.parametrize(
    ("myst", "plain"),
    [
        ("the {term}`Cox model`", "the *Cox model*"),
        ("{doc}`cox`", "[The Cox model](cox.ipynb)"),
        ("{doc}`it </notebooks/gene_test/selection>`", "[it](../gene_test/selection.ipynb)"),
        ("{doc}`/book/glossary`", "*Glossary* (in the book)"),
        ("`brier@{t}` and `auc`", "`brier@{t}` and `auc`"),
        ("```python\nf'{x}`a`'\n```", "```python\nf'{x}`a`'\n```"),
        ("```{note}\nA {term}`probe`.\n```", "> **Note**\n> \n> A *probe*."),
        (":::{tip} Why?\nSo.\n:::", "> **Why?**\n> \n> So."),
    ],
)
def test_myst_becomes_plain(myst, plain):
    assert plain_markdown(myst, "notebooks/primers/judging") == plain


def test_a_value_replaces_a_default_of_several_lines():
    source = 'genes: list[str] = [  # Which\n    "ESR1",\n]\nseed: int = 0  # Seeds'
    assert _with_values(source, {"genes": ["MYB"], "seed": 1}).splitlines() == [
        "genes: list[str] = ['MYB']  # Which; the book uses ['ESR1']",
        "seed: int = 1  # Seeds; the book uses 0",
    ]


def test_only_the_terms_used_are_defined():
    found = dict(definitions("A {term}`probe` and {term}`C <Concordance>`, but no hazard."))
    assert list(found) == ["Concordance", "Probe"]
    assert found["Probe"].startswith("A spot")
