"""Copies of the notebooks for a class: without their solutions, or for the teacher with them."""

import ast
import dis
import itertools
import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from types import CodeType
from typing import Any

import jupytext
import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from bclit import cohorts
from bclit.chapters import chapter_names, load_chapter
from bclit.core.yaml_files import parse_yaml
from bclit.errors import BclitError
from bclit.publishing.inputs import Inputs
from bclit.publishing.parameters import Parameter, notebook_parameters
from bclit.publishing.plain import definitions, plain_cell, plain_markdown, plain_notebook, title
from bclit.publishing.request import Request, make_request

_FOR_STUDENTS = (
    "> **Your copy.** Run the cells in order. In each exercise, put your answer in place of "
    "`...`, then run the folded self-check beneath it, which raises an error with a hint if the "
    "answer is wrong. The worked solutions are in the book."
)
_FOR_TEACHERS = "> **The teacher's copy.** Each exercise is followed by its solution."
_CHANGED = (
    "\n>\n> This copy differs from the book in {names}, so its results may differ too. "
    "The book's values are noted in the next code cell."
)
_CONTENTS = """# {whose} notebooks

In the environment that has bclit, run `pip install jupyterlab`, then `jupyter lab` in this folder.
Each notebook runs alone.
The first run of some is slower, since it fetches data and compiles code.
To start one afresh, rename or delete it and run `bclit teach` again, which overwrites no notebook.
"""
_IMPORT = "from bclit.page.exercises import"
_HELPERS = (
    "## The chapter's own code\n\nThis chapter's notebooks call {links}. These copies are only for "
    "reading, since a notebook imports the installed ones. To change a function, paste it into a "
    "cell."
)


def teach(
    folder: Path,
    request: Request | None = None,
    solutions: bool = False,
    tell: Callable[[str], None] = print,
) -> tuple[list[Path], list[Path]]:
    """Write every copy that ``folder`` lacks; return those written and those kept."""
    if folder.exists() and not folder.is_dir():
        raise BclitError(f"{folder} is a file. Name a folder for the notebooks.")
    heading = _CONTENTS.format(whose="The teacher's" if solutions else "Student")
    readme, other = folder / "README.md", "# Student" if solutions else "# The teacher's"
    if readme.is_file() and readme.read_bytes().startswith(f"{other} notebooks".encode()):
        raise BclitError(
            f"{folder} holds {other[2:].lower()} notebooks. Keep those with solutions and "
            "those without in two folders."
        )
    request, files = request or make_request(), {}
    for source, values in _chosen(request, tell):
        copy = nbformat.writes(class_copy(source, values, solutions))
        files[f"{source.parent.name}/{source.stem}.ipynb"] = f"{copy}\n"
        files |= {_place_of(file): file.read_text("utf-8") for file in _helpers(source)}
    if not files:
        raise BclitError("None of these notebooks can run on that cohort.")
    written: list[Path] = []
    kept: list[Path] = []
    for name, text in (files | {"README.md": heading + _contents(files)}).items():
        (written if _create(folder / name, text) else kept).append(folder / name)
    if readme.is_file() and not readme.is_symlink():
        _add_to_readme(readme, heading, set(files))
    return written, [path for path in kept if path.suffix == ".ipynb"]


def _contents(notebooks: Collection[str]) -> str:
    """Links to these notebooks, by chapter and in the book's order."""
    text = ""
    for chapter in map(load_chapter, chapter_names()):
        pages = (f"{chapter.name}/{source.stem}" for source in chapter.notebooks)
        links = [
            f"[{title(f'notebooks/{p}')}]({p}.ipynb)" for p in pages if f"{p}.ipynb" in notebooks
        ]
        lines = "".join(f"{number}. {link}\n" for number, link in enumerate(links, start=1))
        text += lines and f"\n## {chapter.title}\n\n{lines}"
    return text


def _add_to_readme(readme: Path, heading: str, notebooks: set[str]) -> None:
    """List new notebooks in their places or, if someone has edited the file, at its end."""
    text = readme.read_bytes()
    listed = set(re.findall(r"\]\((\S+\.ipynb)\)", text.decode(errors="replace")))
    if text == (heading + _contents(listed)).encode():
        readme.write_bytes((heading + _contents(listed | notebooks)).encode())
    elif added := _contents(notebooks - listed):
        with readme.open("ab") as file:
            file.write(added.encode())


def _chosen(request: Request, tell: Callable[[str], None]) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Each notebook with its values, checked as a build would check them."""
    (run, *_), inputs = request.runs, Inputs(tell)
    for chapter in request.chapters:
        notebooks = request.notebooks[chapter.name]
        chosen = dict.fromkeys(notebooks, run.changed[chapter.name])
        if run.given:
            plan = inputs.plan(run, chapter, notebooks)
            chosen = {job.source: job.parameters for job in plan.jobs}
            for source, reason in plan.left_out.items():
                tell(f"Left out {chapter.name}/{source.stem}. {reason}")
        yield from chosen.items()


def class_copy(source: Path, values: Mapping[str, Any], solutions: bool = False) -> NotebookNode:
    """A notebook that starts from these parameter values, with stubs unless it has solutions."""
    original, page = jupytext.read(source).cells, f"notebooks/{source.parent.name}/{source.stem}"
    declared = notebook_parameters(source)
    values = {k: _from_anywhere(declared[k], v) for k, v in values.items() if k in declared}
    whole = (plain_cell(cell, page, values) for cell in original)
    cells = list(whole if solutions else _cells(original, page, values))
    note = _FOR_TEACHERS if solutions else _FOR_STUDENTS
    if values:
        note += _CHANGED.format(names=", ".join(f"`{name}`" for name in values))
    cells.insert(1, new_markdown_cell(note))
    if links := [f"[{file.name}](../{_place_of(file)})" for file in _helpers(source)]:
        cells.append(new_markdown_cell(_HELPERS.format(links=", ".join(links))))
    prose = (c.source for c in original if c.cell_type == "markdown" and not _is(c, "solution"))
    if terms := [f"**{term}.** {meaning}" for term, meaning in definitions("\n".join(prose))]:
        cells.append(new_markdown_cell(plain_markdown("\n\n".join(["## Terms", *terms]), page)))
    return plain_notebook(cells)


def _helpers(source: Path) -> list[Path]:
    """The plain modules of a notebook's chapter. Its other notebooks hold solutions."""
    return [file for file in load_chapter(source.parent.name).modules if file.stem[0] != "_"]


def _place_of(helper: Path) -> str:
    # Not beside the notebooks, where a module could hide a library of the same name.
    return f"{helper.parent.name}/helpers/{helper.name}"


def _from_anywhere(parameter: Parameter, value: Any) -> Any:
    """A value whose paths are absolute, since a notebook runs in its own folder."""
    if not parameter.names or isinstance(value, dict):
        return value
    if isinstance(value, list):
        is_paths = parameter.type == "list[str]"
        return [_from_anywhere(parameter, item) for item in value] if is_paths else value
    if parameter.names == "file":
        name = parameter.file_in(value)
        return value.replace(name, str(Path(name).resolve()), 1) if name else value
    if value.lstrip().startswith("{"):
        keys = parse_yaml(value, "The cohort", as_text=True)
        if "cohort" not in keys:
            raise BclitError("Save this cohort's settings as a file, and give the file's name.")
        keys["cohort"] = _from_anywhere(parameter, keys["cohort"])
        return json.dumps(keys, ensure_ascii=False)
    is_path = value not in ("", "auto", "none", *cohorts.NAMES)
    return str(Path(value).expanduser().resolve()) if is_path else value


def _cells(
    original: Sequence[NotebookNode], page: str, values: Mapping[str, Any]
) -> Iterator[NotebookNode]:
    """A student's cells. Each check runs on its own copy of the lesson's names."""
    first = next((i for i, cell in enumerate(original) if _is(cell, "exercise")), len(original))
    yield from (plain_cell(cell, page, values) for cell in original[:first])
    cells, needed, set_up, question, solution, answers = [], set(), "", "", "", []
    for cell, following in zip(original[first:], [*original[first + 1 :], None], strict=False):
        code = f"{cell.source}\n" if cell.cell_type == "code" else ""
        question = cell.source if _is(cell, "exercise") else question
        if _is(cell, "solution"):
            solution += code
            if solution and not _is(following, "solution"):
                check = following.source if following and _is(following, "check") else ""
                blank = stub(solution, check, question)
                cells.append(new_code_cell(blank, metadata={"tags": ["answer"]}))
                solution, answers = "", re.findall(r"^(\w+) = \.\.\.$", blank, re.M)
            continue
        if _is(cell, "check"):
            needed |= _read(code) - set(answers) | _read(set_up)
            arguments = [repr(code), repr(set_up), *(f"{name}={name}" for name in answers)]
            cell.source = f"{_IMPORT} self_check\nself_check({', '.join(arguments)})"
        else:
            set_up += code
        cells.append(plain_cell(cell, page, values))
    if needed:
        keep = f"{_IMPORT} keep_lesson\nkeep_lesson(globals(), {sorted(needed)})"
        yield plain_cell(new_code_cell(keep, metadata={"tags": ["remove-input"]}), page, values)
    yield from cells


def stub(solution: str, check: str, question: str = "") -> str:
    """What replaces a solution: its names that the check reads, and imports that are asked for.

    Examples
    --------
    >>> print(stub("half = 21; answer = 2 * half", "page.check(answer, 42, 'Double it.')"))
    # Your answer
    answer = ...
    """
    lines, named = ["# Your answer"], set(re.findall(r"\w+", question))
    for node in ast.parse(solution).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            node.names = [n for n in node.names if (n.asname or n.name.split(".")[0]) in named]
            lines += [ast.unparse(node)] if node.names else []
    steps = dis.get_instructions(compile(solution, "solution", "exec"))
    pairs = itertools.pairwise(steps)
    stored = [b.argval for a, b in pairs if b.opname == "STORE_NAME" and "IMPORT" not in a.opname]
    return "\n".join([*lines, *(f"{n} = ..." for n in dict.fromkeys(stored) if n in _read(check))])


def _read(code: str) -> set[str]:
    """The global names that some code reads, in its functions too."""
    parts = [compile(code, "cell", "exec")]
    for part in parts:
        parts += [each for each in part.co_consts if isinstance(each, CodeType)]
    steps = (step for part in parts for step in dis.get_instructions(part))
    return {step.argval for step in steps if step.opname in ("LOAD_NAME", "LOAD_GLOBAL")}


def _is(cell: NotebookNode | None, tag: str) -> bool:
    return cell is not None and tag in cell.metadata.get("tags", [])


def _create(path: Path, text: str) -> bool:
    """Write a new file. Whatever is there already may be a student's work, and stays."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        file = path.open("x", encoding="utf-8")
    except FileExistsError:
        return False
    try:
        with file:
            file.write(text)
    except BaseException:
        path.unlink()  # Half a file would be kept by every later run.
        raise
    return True
