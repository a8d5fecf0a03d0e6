"""What is settled before any notebook runs: declarations, files, subgroups and keys."""

import json
import os
from dataclasses import replace

import jupytext
import pytest

import bclit.notebooks  # noqa: F401, as it must find the real folders before a test moves them.
from bclit import chapters, cohorts
from bclit.chapters import chapter_names, load_chapter
from bclit.errors import BclitError
from bclit.publishing.declarations import check_chapter, check_claims_and_league
from bclit.publishing.execution import cores_for, next_job
from bclit.publishing.inputs import Inputs, publishable
from bclit.publishing.request import make_request

PAGE = """\
# %% tags=["parameters"]
cohort: str = "auto"  # Whom to study
validation: list[str] = []  # Whom to test on (a cohort)
compare: list[str] = []  # Other models (or a file)
model: str = "cox"  # A name, or FILE.py:NAME (or a file)
signature: list[str] | dict[str, float] | str = []  # Genes (or a file)

# %%
from bclit.notebooks.b import page
"""
DECLARED = "title: T\ncohort: rotterdam\nstand_in: gbsg2\n"
FILES = {
    "_toc.yml": "root: book/index\nchapters:\n"
    + "".join(f"- file: notebooks/{page}\n" for page in ("a/page", "b/page", "c/page")),
    **{f"notebooks/{name}/chapter.yml": DECLARED for name in "abc"},
    "notebooks/a/page.py": PAGE,
    "notebooks/a/unused.py": "",
    "notebooks/b/page.py": '# %% tags=["parameters"]\ncohort: str = "auto"  # Whom\n\n'
    '# %%\nshown = 1\n\n# %% tags=["method"]\nfrom . import (\n    helper,  # why\n)\n',
    "notebooks/b/helper.py": "value = 1\n",
    "notebooks/c/page.py": '# %% tags=["parameters"]\ncohort: str = "auto"  # Whom\n\n'
    '# %%\nother.hook("entrant")\n',
    "study/p.yml": "model: mine.py:model\nsignature: genes.txt\nvalidation: away.yml\n",
    "study/mine.py": "import neighbour\nmodel = load('fitted.pkl')\n",
    "study/genes.txt": "ESR1\n",
    "study/away.yml": "cohort: gbsg2\nwhere: {age: '> 40'}\n",
}


@pytest.fixture
def root(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(chapters, "ROOT", tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def jobs(names=(), file=None, tell=print, **given):
    request, data = make_request(names, given, file), Inputs(tell)
    plans = [data.plan(request.runs[0], c, request.notebooks[c.name]) for c in request.chapters]
    return [job for plan in plans for job in plan.jobs]


@pytest.mark.parametrize(
    ("file", "old", "new", "again"),
    [
        ("notebooks/a/chapter.yml", "title: T", "title: Other", "ac"),
        ("notebooks/a/unused.py", "", "x = 1", "ac"),
        ("notebooks/b/page.py", "shown = 1", "shown = 1\nmore = 2", "b"),
        ("notebooks/b/page.py", "from .", "x = 1\nfrom .", "abc"),
        ("notebooks/b/helper.py", "1", "22", "abc"),
        ("study/mine.py", "import", "x = 1\nimport", "a"),
        ("study/genes.txt", "ESR1", "MYB", "a"),
        ("study/away.yml", "40", "50", "a"),
    ],
)
def test_an_edit_reruns_only_the_notebooks_that_can_reach_it(root, file, old, new, again):
    before = jobs(file=root / "study/p.yml")
    (root / file).write_text(FILES[file].replace(old, new))
    after = jobs(file=root / "study/p.yml")
    assert "".join(a.name[0] for a, b in zip(before, after, strict=True) if a.key != b.key) == again


def test_a_file_saved_while_its_notebook_runs_is_refused(root):
    (job,) = jobs(["a"], model="study/mine.py:model")
    job.check_unchanged()
    (root / "study/mine.py").write_text("depth = 22")
    with pytest.raises(BclitError, match=r"was saved during the build"):
        job.check_unchanged()


def test_paths_start_from_the_parameters_file(root):
    assert jobs(["a"], root / "study/p.yml")[0].parameters == {
        "model": "study/mine.py:model",
        "signature": "study/genes.txt",
        "validation": ["study/away.yml"],
    }
    with pytest.raises(BclitError, match=r"model names mine\.py, but there is no such file"):
        jobs(["a"], model="mine.py:model")


@pytest.mark.parametrize(
    ("given", "value"),
    [
        ("ESR1, NO", ["ESR1", "NO"]),
        ("{AURKA: 0.5, NO: -1}", {"AURKA": 0.5, "NO": -1.0}),
        ("AURKA: 0.5", {"AURKA": 0.5}),
        ({"AURKA": "1e-2"}, {"AURKA": 0.01}),
        ("study/genes.txt", "study/genes.txt"),
    ],
)
def test_a_signature_is_a_list_a_mapping_or_a_file(root, given, value):
    assert jobs(["a"], signature=given)[0].parameters == {"signature": value}


def test_an_endpoint_and_a_subgroup_reach_any_chapter_and_are_described(root):
    said = []
    (job,) = jobs(["b"], tell=said.append, endpoint="relapse", where="age: < 50, grade: [2, 3]")
    patients, everyone = cohorts.load(job.parameters["cohort"]), cohorts.load("rotterdam")
    assert (len(patients), patients.endpoint) == ((everyone.standard.age < 50).sum(), "relapse")
    assert "age < 50" in said[0]
    (job,) = jobs(["a"], validation="gbsg2", where={"age": "< 50"})
    assert json.loads(job.parameters["validation"][0]) == {
        "cohort": "gbsg2",
        "where": {"age": "< 50"},
    }


def test_an_edit_to_an_ipynb_alone_is_not_passed_over(root):
    source = root / "notebooks/b/page.py"
    notebook = jupytext.read(source)
    jupytext.write(notebook, source.with_suffix(".ipynb"))
    assert jobs(["b"])
    notebook.cells[1].source = "shown = 2"
    jupytext.write(notebook, source.with_suffix(".ipynb"))
    os.utime(source, (0, 0))
    with pytest.raises(BclitError, match=r"page\.ipynb was edited.*--to py:percent"):
        jobs(["b"])
    os.utime(source, (2**32, 2**32))
    assert jobs(["b"])


def test_slow_notebooks_start_first(root):
    (root / "notebooks/c/chapter.yml").write_text(DECLARED + "slow: [page]")
    first, _, slow = book = jobs()
    assert next_job(book, []) is slow and next_job([first, slow], [slow]) is first
    assert [cores_for(job, book, 2, 2) for job in (slow, first)] == [2, 1]


def test_a_page_that_runs_a_users_code_is_never_reused(root):
    assert jobs(["a"], signature="study/genes.txt")[0].is_reusable
    for given in ({"model": "study/mine.py:model"}, {"compare": "npi,study/mine.py:model"}):
        (job,) = jobs(["a"], **given)
        assert not job.is_reusable and job.group == "passing"


def test_lists_of_cohorts_and_of_files_are_split_located_and_watched(root):
    inline = "{cohort: gbsg2, where: {age: '< 50', grade: [2, 3]}}"
    (root / "study/many.yml").write_text(
        f'validation: "away.yml, {inline},rotterdam"\ncompare: npi,genes.txt'
    )
    (job,) = jobs(["a"], root / "study/many.yml")
    assert job.parameters == {
        "validation": ["study/away.yml", inline, "rotterdam"],
        "compare": ["npi", "study/genes.txt"],
    }
    assert list(job.snapshots) == ["study/away.yml", inline]
    assert job.files == [root / "study/genes.txt"]
    with pytest.raises(BclitError, match=r"compare names lost\.yml"):
        jobs(["a"], compare="npi,lost.yml")


def test_an_example_is_omitted_once_the_reader_chooses_more_than_a_seed(root):
    (root / "notebooks/a/more.py").write_text(PAGE)
    (root / "_toc.yml").write_text(FILES["_toc.yml"] + "- file: notebooks/a/more\n")
    (root / "notebooks/a/chapter.yml").write_text(DECLARED + "examples: [more]")
    assert [job.name for job in jobs(["a"], model="cox")] == ["a/page", "a/more"]
    assert [job.name for job in jobs(["a"], cohort="gbsg2")] == ["a/page"]
    assert [job.name for job in jobs(["a/more"], cohort="gbsg2")] == ["a/more"]
    request = make_request(["a"], {"cohort": "gbsg2"})
    assert request.command(request.runs[0]) == "bclit build a -p cohort gbsg2"


def test_a_reason_on_a_private_cohort_quotes_no_value():
    said, reason = [], "The patient's age is 17.5, in 'Leeds' (P-004). Choose another."
    assert publishable(reason, False, said.append) == reason and not said
    assert publishable(reason, True, said.append).startswith(
        "The patient's age is [withheld], in [withheld] ([withheld]). Choose another."
    )
    assert said == [reason]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("leage: {}", "Did you mean 'league'"),
        ("also: nki", "also must be a list"),
        ("also: [nkk]", "Did you mean 'nki'"),
        ("needs: {followup: true}", "Did you mean 'follow_up'"),
        ("needs: {blocks: expression}", "as a list"),
        ("page_needs: {pgae: {clinical: true}}", "Did you mean 'page'"),
        ("profiles: {smoke: {modle: x}}", "under smoke.*Did you mean 'model'"),
        ("league: {entrant: absent.entrant}", "MODULE.NAME"),
        ("league: {entrance: page.entrant}", "Did you mean 'entrant'"),
        (
            "claims: {c: {claim: C, where: W, published: 1, reproduced: x, holds: {measure: M}}}",
            "under c: .*cannot fail",
        ),
    ],
)
def test_a_slip_in_a_declaration_is_named_before_the_build(root, text, words):
    (root / "notebooks/a/chapter.yml").write_text(DECLARED + text)
    with pytest.raises(BclitError, match=words):
        check_chapter(load_chapter("a"))
        check_claims_and_league(load_chapter("a"))


def test_the_books_own_declarations_are_sound_and_every_paper_is_in_the_league():
    for chapter in map(load_chapter, chapter_names()):
        check_chapter(chapter)
        check_claims_and_league(chapter)
        assert chapter.league or not (chapter.paper and chapter.claims), chapter.name
    wrong = replace(load_chapter("gene_test"), league={"entrant": "league.PUBLISHED_GENES"})
    with pytest.raises(BclitError, match=r"a function of \(trees, seed\)"):
        check_claims_and_league(wrong)


def test_a_chapter_that_a_cohort_cannot_serve_is_left_out_but_a_wrong_value_stops():
    def plan(**values):
        request = make_request(["gene_test"], {"cohort": "gse7390"} | values, None, "default")
        (run,), (chapter,) = request.runs, request.chapters
        return Inputs(print).plan(run, chapter, request.notebooks["gene_test"])

    unserved = plan(horizon="40")
    assert not unserved.jobs and len(unserved.left_out) == 4
    assert all("shorter horizon" in reason for reason in unserved.left_out.values())
    with pytest.raises(BclitError, match="gene_test cannot run"):
        plan(genes="NOTAGENE")
