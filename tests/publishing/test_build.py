"""Builds of a one-notebook book, through the real command, papermill and Sphinx."""

import base64
import csv
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import jupytext
import pytest

import bclit
from bclit.chapters import ROOT
from bclit.publishing import output

pytestmark = pytest.mark.xdist_group("toy book")

NOTEBOOK = """\
# %% [markdown]
# # Toy

# %% tags=["parameters"]
cohort: str = "auto"  # Whom to study
note: str = ""  # What to do or say
model: str = ""  # Something of the user's (or a file)

# %%
import errno, os, pathlib, time
from bclit.errors import UnsuitableCohortError
from bclit.evaluation import Estimate
from bclit.page import Page

if cohort == "mine/cohort.yml":
    pathlib.Path("mine/p.csv").write_text(pathlib.Path("mine/p.csv").read_text() + "P99,3,1,50\\n")
page = Page("toy")
patients = page.load(cohort)
with open("executions", "a") as log:
    log.write("x")
if note == "hang":
    import joblib
    hang = lambda: (pathlib.Path(f"hanging-{os.getpid()}").touch(), time.sleep(100))
    joblib.Parallel(2)([joblib.delayed(hang)()] * 2)
if note == "show":
    import logging, matplotlib.pyplot as plt, warnings
    logging.getLogger("bclit").info("About a minute to go.")
    print("printed" + "-row"), warnings.warn("warned" + "-row"), display("shown" + "-row")
    plt.plot([1, 2])
if note == "unsuited":
    raise UnsuitableCohortError("Too few were followed.")
if note == "fill":
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
page.say(note, str(1 / (note != "fail")))
page.file("note.txt", b"hello", "A note")
page.table("ages", patients.clinical[["age"]].describe(), "Ages.")
page.verdicts(many=(Estimate.exact(len(patients)),) * 2)

# %% tags=["solution"]
answer = len(patients)

# %% tags=["check"]
page.check(answer, 272, "Count again.")
"""
NEEDS_GENES = """\
# %% [markdown]
# # On genes

# %% tags=["parameters"]
cohort: str = "auto"  # Whom to study

# %%
from bclit.evaluation import Estimate
from bclit.page import Page

page = Page("toy")
page.decide(genes=(Estimate.exact(page.load(cohort).blocks["expression"].shape[1]),) * 2)
"""
FILES = {
    "notebooks/toy/only.py": NOTEBOOK,
    "notebooks/toy/genes.py": NEEDS_GENES,
    "notebooks/toy/chapter.yml": "title: Toy\ncohort: nki\nstand_in: gbsg2\n"
    "page_needs: {genes: {blocks: [expression]}}\nclaims:\n"
    "  many: &many {claim: Many., where: Here, published: 272, reproduced: {measure: N, within: 0},"
    " holds: {measure: N, at_least: 100}}\n  genes: *many",
    "book/index.md": "# Front\n\n```{computed} scorecard\n```\n",
    "book/chapters/toy/index.md": "# Opener\n\n```{computed} verdicts toy\n```\n",
    "_toc.yml": "format: jb-book\nroot: book/index\nparts:\n- caption: All\n  chapters:\n"
    "  - {file: book/chapters/toy/index, sections: [file: notebooks/toy/only,"
    " file: notebooks/toy/genes]}",
    "mine/cohort.yml": "{clinical: p.csv, id: id, time: t, time_unit: years, event: e}",
    "mine/p.csv": "id,t,e,age\n"
    + "".join(f"P{i},{1 + i % 9},{i % 2},{40 + i % 7}\n" for i in range(40)),
}
UNSET = ("BCLIT_DATA", "BCLIT_STRICT")


class Book:
    def __init__(self, root):
        self.root, self.out = root, root / "_build"
        self.environment = {k: v for k, v in os.environ.items() if k not in UNSET}
        self.environment |= {"PYTHONPATH": str(root), "BCLIT_CACHE": str(root / ".cache")}

    def start(self, *arguments, program=("-m", "bclit", "build")):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(
            [sys.executable, *program, *arguments], cwd=self.root, env=self.environment, **pipes
        )

    def build(self, *arguments, status=0, **options):
        process = self.start(*arguments, **options)
        said = process.communicate(timeout=300)[0]
        assert process.returncode == status, said
        return said

    def published(self):
        return {
            p: p.read_bytes()
            for name in output.FOLDERS
            for p in (self.out / name).rglob("*")
            if p.is_file()
        }

    def read(self, path):
        return (self.out / path).read_text()

    @property
    def executions(self):
        return len((self.root / "executions").read_text())


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    book = Book(tmp_path_factory.mktemp("book"))
    for name, text in FILES.items():
        (book.root / name).parent.mkdir(parents=True, exist_ok=True)
        (book.root / name).write_text(text)
    shutil.copy(ROOT / "_config.yml", book.root)
    shutil.copytree(ROOT / "book/_static", book.root / "book/_static")
    shutil.copytree(Path(bclit.__file__).parent, book.root / "bclit")
    # No home folder to write in, and a temporary folder too long for a socket.
    (long := book.root / ("long" * 25)).mkdir()
    book.environment |= {"TMPDIR": str(long), "HOME": str(book.root / "_toc.yml")}
    book.said = book.build()
    return book


@pytest.fixture
def book(built, tmp_path):
    return Book(shutil.copytree(built.root, tmp_path / "book"))


def test_a_stand_in_is_announced_everywhere_and_results_are_written(built):
    pages = ("book/index", "book/chapters/toy/index", "notebooks/toy/only")
    for text in (built.said, *(built.read(f"html/{page}.html") for page in pages)):
        assert "gbsg2 stand in" in text and "bclit download" in text
    claim, _ = csv.DictReader(built.read("results/claims.csv").splitlines())
    assert (claim["corrected"], claim["reproduced"], claim["holds"]) == ("686.0", "untested", "yes")
    run = json.loads(built.read("results/run.json"))
    assert (run["format"], run["cohorts"]["toy"]["gbsg2"]["stands_in_for"]) == (1, "nki")
    assert "1 yes" in built.read("html/book/index.html") and "mean" in built.read(
        "results/toy/ages.csv"
    )


def test_a_page_that_the_cohort_cannot_serve_is_named_and_its_claims_are_untested(built):
    pages = ("book/index", "book/chapters/toy/index", "notebooks/toy/genes")
    for text in (built.said, *(built.read(f"html/{page}.html") for page in pages)):
        assert "left out" in text and "lacks a block named" in text
    _, claim = csv.DictReader(built.read("results/claims.csv").splitlines())
    assert (claim["id"], claim["reproduced"], claim["holds"]) == ("toy.genes", *["untested"] * 2)
    assert list(json.loads(built.read("results/run.json"))["left_out"]) == ["toy/genes"]


def test_a_page_that_finds_its_cohort_unsuitable_is_left_out_and_the_rest_is_built(book):
    unsuited, before = ("-p", "note", "unsuited"), book.published()
    said = book.build(*unsuited, status=1)
    assert "toy cannot run" in said and "Too few were followed." in said
    assert book.published() == before
    said = book.build(*unsuited, "-p", "cohort", "dbcd")
    assert "toy/only: left out. Too few were followed." in said
    assert "Too few were followed." in book.read("html/notebooks/toy/only.html")
    claims = csv.DictReader(book.read("results/claims.csv").splitlines())
    assert [claim["holds"] for claim in claims] == ["untested", "yes"]
    assert list(json.loads(book.read("results/run.json"))["left_out"]) == ["toy/only"]


def test_an_exercise_fails_only_a_strict_build(built, book):
    page = built.read("html/notebooks/toy/only.html")
    assert "an exercise that does not suit" in built.said and "does not carry over" in page
    assert "AssertionError" not in page
    book.environment["BCLIT_STRICT"] = "1"
    assert "Count again" in book.build(status=1)


def test_a_paper_outside_the_league_is_announced(built):
    assert "toy is not in the league" in built.said


def test_a_cohort_asked_for_by_name_is_never_replaced(book):
    assert "bclit download" in book.build("-p", "cohort", "nki", status=1)
    assert book.executions == 1


def test_failures_name_their_cause_and_leave_the_site_whole(book):
    before = book.published()
    said = book.build("-p", "note", "fail", status=1)
    assert "toy/only failed" in said and "ZeroDivisionError" in said
    (book.root / "book/index.md").write_text("# Front\n\n{doc}`nowhere`\n")
    said = book.build(status=1)
    assert "book/index.md" in said and "nowhere" in said
    assert book.published() == before
    assert book.executions == 2  # The unchanged notebook was reused.


def test_a_full_disk_is_named_and_leaves_the_site_whole(book):
    before = book.published()
    said = book.build("-p", "note", "fill", status=1)
    assert "A disk is full" in said and "Traceback" not in said
    assert book.published() == before


def test_only_what_went_through_the_page_is_published_of_a_private_cohort(book):
    def shown():
        page = book.read("html/notebooks/toy/only.html")
        return re.findall(r"([a-z]+)-row(?:\n|&#39;|')", page), len(
            list(book.out.glob("html/_images/*"))
        )

    said = book.build("-p", "note", "show")
    assert "About a minute to go." in said and "warned-row" in said
    assert shown() == (["printed", "shown"], 1)
    assert "is not published" in book.build("-p", "note", "show", "-p", "cohort", "mine/cohort.yml")
    assert shown() == ([], 0) and not list(book.out.rglob("jupyter_execute/*.png"))
    assert book.read("results/toy/note.txt") == "hello"
    held = re.search(r'x-ipynb\+json;base64,([^"]+)', book.read("html/notebooks/toy/only.html"))
    download = base64.b64decode(held[1]).decode()
    assert "note: str = 'show'" in download and "injected" not in download


def test_a_rebuilt_site_is_the_site_of_a_fresh_build(book):
    book.build("-p", "note", "xylophone", "-p", "cohort", "mine/cohort.yml")
    book.build("-p", "note", "show")
    book.build()
    rebuilt = book.published()
    assert not [file for file in rebuilt if b"xylophon" in rebuilt[file]]
    book.build("--fresh")
    fresh = book.published()
    assert rebuilt.keys() == fresh.keys()
    for file in (file for file in fresh if file.name not in ("run.json", "searchindex.js")):
        # Sphinx adds a version to a stylesheet's address only if the file was there already.
        assert len({re.sub(rb"\?v=\w+", b"", site[file]) for site in (rebuilt, fresh)}) == 1, file


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


@pytest.mark.parametrize("how", [signal.SIGHUP, signal.SIGKILL])
def test_a_stopped_build_keeps_the_site_and_leaves_no_patients_or_workers(book, how):
    before, first = (
        book.published(),
        book.start("-p", "note", "hang", "-p", "cohort", "mine/cohort.yml"),
    )
    while len(workers := [f.name[8:] for f in book.root.glob("hanging-*")]) < 2:
        assert first.poll() is None
        time.sleep(0.1)
    assert "Another build is using" in book.build(status=1)
    first.send_signal(how)
    assert first.wait(timeout=30) != 0 and book.published() == before
    deadline = time.monotonic() + 30
    while any(map(is_running, workers)):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    kept = [*book.out.rglob("*"), *(book.root / ".cache/work").rglob("*")]
    assert not [file for file in kept if file.is_file() and b"\x03P39" in file.read_bytes()]
    if how == signal.SIGKILL:
        assert "Reusing 1 of 1" in book.build()


def test_changed_data_and_damaged_entries_rerun_and_users_files_stay(book):
    (book.out / "html/CNAME").write_text("mine")
    text = '"</code><script>x</script> {doc}`y` \\'
    (book.root / "runs.yml").write_text(
        json.dumps({"note": text, "runs": [{"cohort": "mine/cohort.yml"}, {"name": "usual"}]})
    )
    said = book.build("toy/only", "-f", "runs.yml")
    assert re.search(r"Patients +40\n.*\[1/2\]", said, re.S)
    # The notebook saves a 41st patient before it loads the cohort, which must not reach it.
    assert "goes <strong>from 40 to 686" in book.read("html/book/comparison.html")
    assert "1 of the 2 notebooks" in book.read("html/book/index.html")
    compared = list(csv.DictReader(book.read("results/comparison.csv").splitlines()))
    assert [(row["run"], row["holds"]) for row in compared] == [("run_1", "no"), ("usual", "yes")]
    for page in ("book/comparison", "notebooks/toy/only"):
        assert "-p cohort mine/cohort.yml" in book.read(f"html/{page}.html")
        assert "<script>x" not in book.read(f"html/{page}.html")

    for entry in (book.out / ".bclit/notebooks").glob("*/*"):
        if b"gbsg2" in entry.read_bytes():
            entry.write_bytes(entry.read_bytes()[:-50])
    book.build("toy/only", "-f", "runs.yml")
    stored = [
        *(book.out / ".bclit/notebooks").iterdir(),
        *(book.root / ".cache" / "work").glob("*"),
    ]
    assert {path.stat().st_mode & 0o777 for path in stored} == {0o700}
    assert len(list(book.out.glob(".bclit/notebooks/*"))) == 2  # The public, and the new version.
    assert ",41.0," in book.read("results/claims.csv") and book.executions == 5
    book.build("--fresh")
    assert book.executions == 6 and book.read("html/CNAME") == "mine"
    assert not (book.out / "results/comparison.csv").exists()
    assert not (book.out / "results/runs").exists()


def test_plain_jupyter_book_gives_the_same_verdicts_and_launch_buttons(book):
    shutil.rmtree(book.out)
    (book.root / "_toc.yml").write_text(
        FILES["_toc.yml"].replace(", file: notebooks/toy/genes", "")
    )
    notebook = jupytext.reads(NOTEBOOK.replace("272", "686"), "py:percent")
    notebook.metadata.kernelspec = {
        "name": "python3",
        "display_name": "Python 3",
        "language": "python",
    }
    jupytext.write(notebook, book.root / "notebooks/toy/only.ipynb")
    config = book.root / "_config.yml"
    config.write_text(config.read_text().replace('url: ""', "url: https://github.com/owner/name"))
    book.build(
        ".", "-W", "-n", program=("-c", "from jupyter_book.cli.main import main; main()", "build")
    )
    assert "1 yes" in book.read("html/book/index.html")
    page = book.read("html/notebooks/toy/only.html")
    assert (
        "mybinder.org/v2/gh/owner/name/main" in page
        and "colab.research.google.com/github/owner/name" in page
    )
    assert not output.foreign_files(book.out / "html")
