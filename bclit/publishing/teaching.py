"""Copies of the notebooks for a class: without their solutions, or for the teacher with them."""

import ast
import json
import re
import symtable
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import jupytext
import nbformat
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from bclit import cohorts
from bclit.chapters import Chapter, load_chapter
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
To start one afresh, rename or delete it and run `bclit teach` again; no file is ever overwritten.
"""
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
    request, files, contents = request or make_request(), {}, [heading]
    for chapter, chosen in _chosen(request, tell):
        contents.append(f"\n## {chapter.title}\n\n")
        for number, (source, values) in enumerate(chosen.items(), start=1):
            page = f"{chapter.name}/{source.stem}"
            files[f"{page}.ipynb"] = nbformat.writes(class_copy(source, values, solutions)) + "\n"
            files |= {_place_of(file): file.read_text("utf-8") for file in _helpers(source)}
            contents.append(f"{number}. [{title(f'notebooks/{page}')}]({page}.ipynb)\n")
    if not files:
        raise BclitError("None of these notebooks can run on that cohort.")
    written: list[Path] = []
    kept: list[Path] = []
    for name, text in (files | {"README.md": "".join(contents)}).items():
        (written if _create(folder / name, text) else kept).append(folder / name)
    return written, kept


def _chosen(
    request: Request, tell: Callable[[str], None]
) -> Iterator[tuple[Chapter, dict[Path, dict[str, Any]]]]:
    """Each chapter with its notebooks and their values, checked as a build would check them."""
    (run, *_), inputs = request.runs, Inputs(tell)
    for chapter in request.chapters:
        notebooks = request.notebooks[chapter.name]
        chosen = dict.fromkeys(notebooks, run.changed[chapter.name])
        if run.given:
            plan = inputs.plan(run, chapter, notebooks)
            chosen = {job.source: job.parameters for job in plan.jobs}
            for source, reason in plan.left_out.items():
                tell(f"Left out {chapter.name}/{source.stem}. {reason}")
        if chosen:
            yield chapter, chosen


def class_copy(source: Path, values: Mapping[str, Any], solutions: bool = False) -> NotebookNode:
    """A notebook that starts from these parameter values, with stubs unless it has solutions."""
    original, page = jupytext.read(source).cells, f"notebooks/{source.parent.name}/{source.stem}"
    declared = notebook_parameters(source)
    values = {k: _from_anywhere(declared[k], v) for k, v in values.items() if k in declared}
    cells = list(_cells(original, page, values, solutions))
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
    original: Sequence[NotebookNode], page: str, values: Mapping[str, Any], solutions: bool
) -> Iterator[NotebookNode]:
    question = solution = ""
    for cell, following in zip(original, [*original[1:], None], strict=True):
        question = cell.source if _is(cell, "exercise") else question
        if _is(cell, "solution") and not solutions:
            solution += f"{cell.source}\n" if cell.cell_type == "code" else ""
            if solution and not _is(following, "solution"):
                check = following.source if following and _is(following, "check") else ""
                yield new_code_cell(stub(solution, check, question), metadata={"tags": ["answer"]})
                solution = ""
        else:
            yield plain_cell(cell, page, values)


def stub(solution: str, check: str, question: str = "") -> str:
    """What replaces a solution: its names that the check reads, and imports that are asked for.

    Examples
    --------
    >>> print(stub("half = 21; answer = 2 * half", "page.check(answer, 42, 'Double it.')"))
    # Your answer
    answer = ...
    """
    needed, lines = set(_globals_read(_scope(check))), ["# Your answer"]
    named = needed | set(re.findall(r"\w+", question))
    for node in ast.parse(solution).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            node.names = [n for n in node.names if (n.asname or n.name.split(".")[0]) in named]
            lines += [ast.unparse(node)] if node.names else []
    for symbol in _scope(solution).get_symbols():
        if symbol.is_assigned() and symbol.get_name() in needed:
            lines.append(f"{symbol.get_name()} = ...")
    return "\n".join(lines)


def _scope(code: str) -> symtable.SymbolTable:
    return symtable.symtable(ast.unparse(_AsGenerators().visit(ast.parse(code))), "cell", "exec")


class _AsGenerators(ast.NodeTransformer):
    """From Python 3.12, a comprehension's variables count as the cell's. A generator's do not."""

    def generic_visit(self, node: ast.AST) -> ast.AST:
        node = super().generic_visit(node)
        if isinstance(node, ast.DictComp):
            return ast.GeneratorExp(ast.Tuple([node.key, node.value], ast.Load()), node.generators)
        if isinstance(node, ast.ListComp | ast.SetComp):
            return ast.GeneratorExp(node.elt, node.generators)
        return node


def _globals_read(scope: symtable.SymbolTable) -> Iterator[str]:
    yield from (s.get_name() for s in scope.get_symbols() if s.is_global() and s.is_referenced())
    for inner in scope.get_children():
        yield from _globals_read(inner)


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
