"""What a reader takes from the site: a page's notebook, and the code that it imports."""

import ast
from collections.abc import Iterator, Mapping
from html import escape
from pathlib import Path
from typing import Any

import nbformat
from nbformat.v4 import new_markdown_cell
from sphinx.application import Sphinx

from bclit import markup
from bclit.chapters import ROOT, chapter_of, load_chapter
from bclit.publishing import plain
from bclit.publishing.parameters import notebook_parameters
from bclit.publishing.summaries import Summaries

_CHAPTERS = "bclit.notebooks."
# In the browser, bclit.js completes the link's address with that of the site.
_TO_RUN = (
    "> **To run this notebook,** first install bclit, which is not on PyPI: {install}. "
    "Then restart the kernel, and run the cells in order. The page [Installing and building]"
    "(../../book/manual/installing.html) has the other ways."
)
_FROM_A_CLONE = "run `%pip install FOLDER`, where `FOLDER` is a clone of its repository"
_CHANGED = "\n>\n> The next code cell has the values of the run that this page shows."
_PATHS = (
    " Any path in {names} starts from the folder in which that run was built: "
    "put this notebook there, or give the full path."
)


def clean_notebook(executed: Mapping[str, Any], page: str, repository: str) -> str:
    """A page's notebook with this run's parameters, in plain Markdown and without outputs."""
    values = ast.literal_eval(executed["metadata"].get("bclit", {}).get("parameters", "{}"))
    cells = [plain.plain_cell(cell, page, values, links=False) for cell in executed["cells"]]
    for cell in cells:
        # As in the build, an exercise need not suit other patients or parameters.
        if values and cell.cell_type == "code" and {"solution", "check"} & set(cell.metadata.tags):
            cell.metadata.tags.append("raises-exception")
    install = f"run `%pip install git+{repository}`" if repository else _FROM_A_CLONE
    advice = _TO_RUN.format(install=install) + (_CHANGED if values else "")
    declared = notebook_parameters(ROOT / f"{page}.py")
    if names := [f"`{name}`" for name in values if declared[name].names]:
        advice += _PATHS.format(names=" or ".join(names))
    cells.insert(1, new_markdown_cell(advice))
    return nbformat.writes(plain.plain_notebook(cells))


def imported_code(executed: Mapping[str, Any]) -> list[str]:
    """The chapters' modules and notebooks that a notebook imports, each as ``CHAPTER/NAME``."""
    found = []
    for cell in executed["cells"]:
        source = "".join(cell["source"])
        if cell["cell_type"] == "code" and _CHAPTERS in source:
            for node in ast.walk(ast.parse(source)):
                if isinstance(node, ast.ImportFrom) and (node.module or "").startswith(_CHAPTERS):
                    paths = (f"{node.module}.{alias.name}".split(".") for alias in node.names)
                    found += ["/".join(path[2:4]) for path in paths]
    return list(dict.fromkeys(found))


def toolbar(app: Sphinx, page: str, executed: Mapping[str, Any]) -> str:
    """The line under a notebook's title: its download, and the source of what it imports."""
    repository = app.config.html_theme_options.get("repository_url", "")
    notebook = clean_notebook(executed, page, repository)
    file = f"{chapter_of(page)}_{Path(page).name}.ipynb"
    line = markup.download_link(file, notebook, "Download the notebook")
    links = []
    for chapter, name in (each.split("/") for each in imported_code(executed)):
        other = f"notebooks/{chapter}/{name}"
        address = app.builder.get_relative_uri(page, other)
        if other not in app.env.found_docs:
            address = f"{app.builder.get_relative_uri(page, f'code/{chapter}')}#{name}"
        links.append(f'<a href="{address}">{markup.code(name)}</a>')
    if links:
        line += f" It imports these files of the book's code: {', '.join(links)}."
    return f'<p class="bclit-toolbar">{line}</p>'


def code_pages(app: Sphinx, book: Summaries) -> Iterator[tuple[str, dict[str, Any], str]]:
    """For each chapter, a page of the source that the site's notebooks import and do not show."""
    wanted = {each for record in book.records("imports") for each in record["code"]}
    highlighter = app.builder.highlighter  # type: ignore[attr-defined]
    for chapter in map(load_chapter, sorted({each.partition("/")[0] for each in wanted})):
        left_out = [
            file
            for file in chapter.notebooks
            if f"{chapter.name}/{file.stem}" in wanted
            and f"notebooks/{chapter.name}/{file.stem}" not in app.env.found_docs
        ]
        title = f"Code of “{escape(chapter.title)}”"
        body = "".join(
            f'<section id="{file.stem}"><h2><code>{_CHAPTERS}{chapter.name}.{file.stem}</code></h2>'
            f"{highlighter.highlight_block(file.read_text(encoding='utf-8'), 'python')}</section>"
            for file in [*chapter.modules, *left_out]
        )
        context = {"title": title, "body": f"<h1>{title}</h1>{body}"}
        yield f"code/{chapter.name}", context, "page.html"
