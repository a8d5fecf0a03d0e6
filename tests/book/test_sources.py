"""What must be true of the book's sources, without running them."""

import ast
import re
import subprocess
import sys
import tomllib

import jupytext
import nbformat
import pytest

from bclit.chapters import ROOT, chapter_names, load_chapter, pages, read_toc, read_yaml
from bclit.claims import check_claim
from bclit.publishing.parameters import PROFILES, chapter_parameters, notebook_parameters, resolve

CHAPTERS = list(map(load_chapter, chapter_names()))
NOTEBOOKS = [notebook for chapter in CHAPTERS for notebook in chapter.notebooks]
MODULES = [module for chapter in CHAPTERS for module in chapter.modules]


def test_every_page_is_in_the_table_of_contents():
    files = [*NOTEBOOKS, *ROOT.glob("notebooks/*/*.ipynb"), *ROOT.glob("book/**/*.md")]
    assert {str(file.relative_to(ROOT).with_suffix("")) for file in files} == set(pages(read_toc()))


@pytest.mark.parametrize("source", NOTEBOOKS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_each_pair_is_in_step_and_free_of_outputs(source):
    def cells(notebook):
        return [(c.cell_type, c.source, c.metadata.get("tags", [])) for c in notebook.cells]

    paired = nbformat.read(source.with_suffix(".ipynb"), as_version=4)
    assert cells(paired) == cells(jupytext.read(source)), "Run `make pair`."
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in paired.cells)
    assert paired.metadata.kernelspec.name == "python3"


@pytest.mark.parametrize("name", chapter_names())
def test_a_chapters_notebooks_agree_on_their_parameters(name):
    chapter = load_chapter(name)
    shared = chapter_parameters(chapter)
    for notebook in chapter.notebooks:
        own = notebook_parameters(notebook)
        assert own["cohort"].default == "auto" and "seed" in own
        assert own == {key: shared[key] for key in own}
    for parameter in shared.values():
        assert parameter.check(parameter.default) == parameter.default
    for profile in PROFILES:
        assert set(chapter.profiles.get(profile, {})) <= set(shared)
        resolve([chapter], {}, profile)
    for claim in chapter.claims.values():
        check_claim(claim)


def test_conda_and_pip_ask_for_the_same_versions():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    conda = read_yaml(ROOT / "environment.yml")["dependencies"]
    libraries = [
        d for d in conda if isinstance(d, str) and not re.match("python=|pip|jupyterlab|numba", d)
    ]
    assert {library.replace("-base", "") for library in libraries} <= set(declared)


# What each part of the library may import. Nothing in it may import the book.
BASE = {"errors", "core", "survival"}
METHODS = {"forests", "selection", "elm", "baselines", "hierarchy", "balancing", "histology", "svm"}
LIBRARY = {
    "errors": set(),
    "core": {"errors"},
    "survival": BASE,
    "cohorts": BASE,
    **dict.fromkeys(METHODS, BASE | METHODS),
    "evaluation": BASE,
    "study": BASE | METHODS | {"cohorts", "evaluation"},
    "stored": BASE | METHODS | {"cohorts", "evaluation", "study"},
}
# The book's layers. Each may import the library, its own layer and those before it.
BOOK = [
    {"markup", "verdicts", "chapters"},
    {"claims", "plots"},
    {"page"},
    {"notebooks"},
    {"publishing"},
    {"cli", "__main__", "__init__"},
]


def imported_by(file):
    """The dotted names that a file imports, with a chapter's relative imports made absolute."""
    package = ["bclit", "notebooks", file.parent.name]
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.ImportFrom):
            start = package[: len(package) + 1 - node.level] if node.level else []
            for alias in node.names:
                yield [*start, *(node.module or "").split("."), alias.name]
        elif isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)


def test_imports_run_one_way():
    allowed = dict(LIBRARY)
    for layer in BOOK:
        allowed |= dict.fromkeys(layer, set(allowed) | layer)
    parts = {
        file: file.relative_to(ROOT / "bclit").parts[0].removesuffix(".py")
        for file in (ROOT / "bclit").rglob("*.py")
    }
    wrong = [
        f"{file.relative_to(ROOT)} imports {name[1]}"
        for file, own in (parts | dict.fromkeys([*MODULES, *NOTEBOOKS], "notebooks")).items()
        for name in imported_by(file)
        if name[0] == "bclit" and name[1:] and name[1] in allowed.keys() - allowed[own] - {own}
    ]
    assert not wrong


WITHOUT_THE_BOOK = """
import sys
opened = []
reads = ("open", "os.scandir", "os.listdir")
sys.addaudithook(lambda event, arguments: event in reads and opened.append(str(arguments[0])))
from bclit import baselines, cohorts, evaluation, forests, selection, study
patients = cohorts.load("nki70")
selection.Remembered(selection.MRMR(2)).fit(patients.blocks["expression"], patients.y["event"])
print(*opened, *sys.modules, sep="\\n")
"""


def test_the_library_neither_imports_nor_reads_the_book():
    done = subprocess.run([sys.executable, "-c", WITHOUT_THE_BOOK], capture_output=True, text=True)
    assert "bclit.forests" in done.stdout.split(), done.stderr
    book = "|".join(set().union(*BOOK) - {"__init__", "__main__"})
    assert not re.findall(
        rf"^(?:bclit\.|{ROOT}/(?:bclit/)?)(?:{book}|book|_toc).*", done.stdout, re.M
    )


def test_judging_a_claim_does_not_load_the_forests():
    code = "import sys, bclit.claims; sys.exit('bclit.forests' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_no_module_outgrows_one_job():
    files = [*MODULES, *(ROOT / "bclit").rglob("*.py")]
    assert [file for file in files if len(file.read_text().splitlines()) >= 400] == []


@pytest.mark.parametrize("source", NOTEBOOKS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_cell_that_the_site_leaves_out_is_short(source):
    for cell in jupytext.read(source).cells:
        tags = cell.metadata.get("tags", [])
        if cell.cell_type == "code" and "parameters" not in tags:
            assert max(map(len, cell.source.splitlines())) <= 120, cell.source
        if "remove-input" in tags:
            assert len(cell.source.splitlines()) <= 40, cell.source
