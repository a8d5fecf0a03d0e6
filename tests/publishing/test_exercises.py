"""Every exercise, done as a student would do it, with nothing but her copy of the page.

The same run checks that the cells which the site leaves out only show results.
"""

import ast
import builtins
import contextlib
import cProfile
import io
import re
import symtable
from dataclasses import dataclass, field

import jupytext
import pytest
from PIL import Image
from sklearn.dummy import DummyRegressor

from bclit import claims, plots
from bclit import evaluation as ev
from bclit.chapters import chapter_names, load_chapter
from bclit.core.keys import key
from bclit.publishing.teaching import class_copy

PAGES = [
    # A chapter's pages share cached work, so one worker takes them all.
    pytest.param(source, id=f"{name}/{source.stem}", marks=pytest.mark.xdist_group(f"do {name}"))
    for name in chapter_names()
    for source in load_chapter(name).notebooks
    if re.search('"exercise"|"remove-input"', source.read_text(encoding="utf-8"))
]
BLOCK = r"(?s)```python\n(.*?)```"
# Where a question shows how to call a function, these stand for the student's own arguments.
PLACEHOLDERS = {"t", "years", "name", "first", "second", "metric"}
NONSENSE = [None, "nonsense", [], print]
# Whatever fits, scores or decides must be on the site. A cached call, which has a key, hides work.
DECIDING = (
    *(ev.evaluate, ev.validate, ev.compare_risks, ev.net_benefit, ev.recalibrate, ev.pool),
    *(ev.concordance, ev.uno_concordance, ev.likelihood_ratio, claims.judge, key),
)

HER_IMPORTS = """
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as chain
from imblearn.under_sampling import RandomUnderSampler
from sklearn.feature_selection import SelectKBest, SelectPercentile
from sklearn.frozen import FrozenEstimator as Frozen
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
"""
# Where an answer is a model: right ones that are not the book's, then wrong ones that look right.
MODELS = {
    "gene_test/selection": (
        [
            "chain(StandardScaler(), SelectKBest(k=20), SVC(kernel='linear'))",
            "chain(SelectPercentile(percentile=1), StandardScaler(), LogisticRegression())",
        ],
        [
            "chain(SelectKBest(k=0), SVM(kernel='nonsense'))",
            "chain(Frozen(SelectKBest(k=20).fit(noise, coin)), SVM(kernel='linear'))",
            "chain(StandardScaler(), SVM(kernel='linear'))",
        ],
    ),
    "survival_forests/genes": (
        ["chain(StandardScaler(), clone(hers), clone(hers.estimator))"],
        ["chain(Frozen(clone(hers).fit(noise, lives)), hers.estimator)"],
    ),
    "treatment_tree/leaks": (
        [
            "chain(sieve, SMOTE(random_state=0), forest)",
            "chain(RandomUnderSampler(random_state=0), SelectKBest(), SVC())",
        ],
        [
            "chain(sieve, forest)",
            "chain(SMOTE(random_state=0), forest)",
            "chain(sieve, SMOTE(), SVC(kernel='nonsense'))",
        ],
    ),
    "multi_omics/corrected": (
        ["chain(StandardScaler(), sieve, ELMBJ())"],
        ["chain(Frozen(sieve.fit(noise, y)), ELMBJ())", "chain(StandardScaler(), ELMBJ())"],
    ),
    "across_papers/league": (
        ["[AtHorizon(MRMR(5), horizon), Cox(alpha=1)]"],
        ["(AtHorizon(MRMR(6)), Cox())", "(MRMR(5), Cox())"],
    ),
}


@dataclass
class Exercise:
    """``earlier`` holds the page's code cells before the solution."""

    question: str = ""
    solution: str = ""
    explanation: str = ""
    earlier: list = field(default_factory=list)


def has(cell, *tags):
    return bool(set(tags) & set(cell.metadata.get("tags", [])))


def exercises_of(source):
    exercise, code = Exercise(), []
    for cell in jupytext.read(source).cells:
        if has(cell, "exercise"):
            exercise.question += f"{cell.source}\n"
        elif has(cell, "solution") and cell.cell_type == "markdown":
            exercise.explanation += cell.source
        elif has(cell, "solution"):
            exercise.solution += f"{cell.source}\n"
            exercise.earlier = exercise.earlier or list(code)
        elif has(cell, "check"):
            yield exercise
            exercise = Exercise()
        code += [cell] if cell.cell_type == "code" else []


def names_in(code):
    """The global names that some code binds, and those that it reads without binding."""
    tables, read = [top := symtable.symtable(code, "cell", "exec")], set()
    for table in tables:
        tables += table.get_children()
        read |= {s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced()}
    bound = {s.get_name() for s in top.get_symbols() if s.is_assigned() or s.is_imported()}
    return bound, read - bound - set(vars(builtins))


def inline_code(question):
    """The code in a question's sentences. Of a call with placeholders, only what is called."""
    prose = re.sub(r"\{\w+\}`.*?`|" + BLOCK[4:], "", question, flags=re.S)
    for span in re.findall(r"`([^`]+)`", prose):
        node = ast.parse(span).body[0].value  # Of `argument=value`, that is the value.
        for call in (each for each in ast.walk(node) if isinstance(each, ast.Call)):
            if PLACEHOLDERS & set(map(ast.unparse, call.args)):
                node = call.func
        if ast.unparse(node) not in PLACEHOLDERS:
            yield ast.unparse(node)


def is_member(code, solution):
    """Whether a word such as `score` or `row` is an attribute or a column, and not a variable."""
    word = re.fullmatch(r"(\w+)(\(\))?", code)
    return bool(word and re.search(rf"""[."]{word[1]}\b""", solution))


def her_copy(source):
    return class_copy(source, load_chapter(source.parent.name).profiles.get("smoke", {})).cells


@pytest.mark.parametrize("source", PAGES)
def test_the_student_can_see_every_name_that_an_exercise_uses(source):
    stubs, answered = [cell for cell in her_copy(source) if has(cell, "answer")], set()
    for exercise, stub in zip(exercises_of(source), stubs, strict=True):
        unseen = ("solution", "check", "remove-input")
        answered |= names_in(stub.source)[0]
        in_view = (cell.source for cell in exercise.earlier if not has(cell, *unseen))
        bound, used = names_in("\n".join(re.findall(BLOCK, exercise.question)))
        seen = answered.union(bound, *(names_in(code)[0] for code in in_view))
        for code in inline_code(exercise.question):
            used |= set() if is_member(code, exercise.solution) else names_in(code)[1]
        assert not used - seen, "The question names what the student cannot see."
        assert not names_in(exercise.solution)[1] - seen, "So does its solution."
        assert exercise.explanation and "# " not in exercise.solution, "Explain it in prose."


def spoiled(answer):
    """An answer of the right kind, but wrong."""
    if hasattr(answer, "steps"):
        return type(answer)(answer.steps[-1:])
    if isinstance(answer, bool):
        return not answer
    if isinstance(answer, str):
        return f"not {answer}"
    if isinstance(answer, tuple):
        return answer[::-1]
    return list(map(spoiled, answer)) if isinstance(answer, list) else answer * 1.2 + 0.1


@contextlib.contextmanager
def undone(space):
    """Take back what is defined meanwhile, so that no exercise leans on an earlier one."""
    before = dict(space)
    yield
    space.clear()
    space.update(before)


@pytest.fixture
def said(monkeypatch, tmp_path):
    """The text that a page shows, run on stand-ins. Figures are made but not drawn."""
    texts = []

    @contextlib.contextmanager
    def captured():
        before = len(texts)
        yield
        del texts[before:]

    monkeypatch.setattr("bclit.page.exercises.capture_output", captured)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("BCLIT_DATA", raising=False)
    monkeypatch.setenv("BCLIT_JOBS", "1")
    Image.new("L", (1, 1)).save(dot := io.BytesIO(), "png")
    monkeypatch.setattr(plots, "to_images", lambda *_: (dot.getvalue(), "", 1))
    monkeypatch.setattr(
        "bclit.page.outputs.display", lambda data, **_: texts.append(data.get("text/plain"))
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


@pytest.mark.parametrize("source", PAGES)
def test_blank_runs_wrong_gets_the_hint_and_right_passes(source, said):
    def verdict(check, **answers):
        said.clear()
        with undone(space):
            # She may have overwritten every name but those of her answer.
            space.update({k: "hers" for k in space if k not in names and k[:2] != "__"} | answers)
            try:
                exec(check, space)
            except AssertionError as error:
                return "hint" if re.match(r"Not quite\. \S", str(error)) else repr(error)
        return set(said)

    def do(exercise, check):
        said.clear()
        exec(exercise.solution, space)
        assert said, "The solution shows no result."
        assert verdict(check) == {"Correct."}
        for code in inline_code(exercise.question):
            if not is_member(code, exercise.solution):
                eval(code, space)
        for name in names:
            for wrong in (spoiled(space[name]), *NONSENSE):
                assert verdict(check, **{name: wrong}) == "hint", (name, wrong)
            if hasattr(space[name], "steps") or isinstance(space[name], tuple):
                exec(HER_IMPORTS, hers := dict(space))
                right, wrong = MODELS[f"{source.parent.name}/{source.stem}"]
                found = {c: verdict(check, **{name: eval(c, hers)}) for c in right + wrong}
                assert found == dict.fromkeys(right, {"Correct."}) | dict.fromkeys(wrong, "hint")

    space, exercises = {"__name__": "__main__"}, exercises_of(source)
    unseen = [cell.source for cell in jupytext.read(source).cells if has(cell, "remove-input")]
    for cell in her_copy(source):
        said.clear()
        if (unlabelled := cell.source.partition("\n")[2]) in unseen:
            unseen.remove(unlabelled)
            assert not deciding_calls(cell.source, space), cell.source
        elif cell.cell_type == "code":
            exec(cell.source, space)
        elif has(cell, "exercise"):
            exec("\n".join(re.findall(BLOCK, cell.source)), dict(space))
        if has(cell, "answer"):
            names = re.findall(r"^(\w+) = \.\.\.$", cell.source, re.M)
        elif has(cell, "check"):
            assert set(said) == {"Not answered yet."}
            with undone(space):
                do(next(exercises), cell.source)
    assert next(exercises, None) is None
    assert not unseen
