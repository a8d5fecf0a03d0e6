"""A page as a notebook for JupyterLab: plain Markdown, and folded code, in place of MyST."""

import ast
import posixpath
import re
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from bclit.chapters import ROOT

METADATA = {
    "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3", "file_extension": ".py"},
}

# Code that belongs to no role is matched too, so that braces inside it are passed over.
_ROLE = re.compile(r"(?:\{(?P<role>[\w:-]+)\})?(?P<ticks>`+)(?P<text>.+?)(?P=ticks)", re.S)
_DIRECTIVE = re.compile(
    r"^(?P<fence>`{3,}|:{3,})\{(?P<name>[\w-]+)\} *(?P<title>[^\n]*)\n"
    r"(?::[\w-]+:[^\n]*\n)*(?P<body>.*?)^(?P=fence) *$",
    re.M | re.S,
)
# JupyterLab shows only the first line of a folded cell.
_FOLDED = {
    "check": "# Self-check: run this cell.",
    "remove-input": "# Run this cell too; its code is folded.",
    "hide-input": "# Run this cell too; click here to read its code.",
}
_KEPT_TAGS = ("parameters", "exercise", "solution", "check")


def plain_notebook(cells: list[NotebookNode]) -> NotebookNode:
    """Built anew, so that no metadata pairs a copy with the source that holds the solutions."""
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    return new_notebook(cells=cells, metadata={"kernelspec": METADATA["kernelspec"]})


def plain_cell(
    cell: Mapping[str, Any], page: str, values: Mapping[str, Any], links: bool = True
) -> NotebookNode:
    """A cell without its outputs. That of the parameters starts from ``values``."""
    source, tags = "".join(cell["source"]), cell["metadata"].get("tags", [])
    metadata: dict[str, Any] = {"tags": [tag for tag in tags if tag in _KEPT_TAGS]}
    if cell["cell_type"] == "markdown":
        return new_markdown_cell(plain_markdown(source, page, links), metadata=metadata)
    if "parameters" in tags:
        source = _with_values(source, values)
    elif "solution" in tags:
        source = f"# A solution\n{source}"
    elif label := next((_FOLDED[tag] for tag in tags if tag in _FOLDED), None):
        source, metadata["jupyter"] = f"{label}\n{source}", {"source_hidden": True}
    return new_code_cell(source, metadata=metadata)


def plain_markdown(text: str, page: str, links: bool = True) -> str:
    """Text of the page ``page``, with ``links`` to the notebooks beside it, if it has any.

    Examples
    --------
    >>> plain_markdown("She is {term}`censored <Censoring>`.", "notebooks/primers/cox")
    'She is *censored*.'
    """

    def role(match: re.Match[str]) -> str:
        if match["role"] is None:
            return match[0]
        words, target = _words_and_target(match["text"])
        if match["role"] != "doc":
            return f"*{words or target}*"
        folder = posixpath.dirname(page)
        target = posixpath.normpath(posixpath.join(folder, target)).lstrip("/")
        if not (links and target.startswith("notebooks/")):
            return f"{words} (in the book)" if words else f"*{title(target)}* (in the book)"
        return f"[{words or title(target)}]({posixpath.relpath(target, folder)}.ipynb)"

    return _ROLE.sub(role, _DIRECTIVE.sub(_quoted, text))


def title(page: str) -> str:
    """The first heading of a notebook or a prose page."""
    suffix, mark = (".py", "# # ") if page.startswith("notebooks/") else (".md", "# ")
    lines = (ROOT / f"{page}{suffix}").read_text(encoding="utf-8").splitlines()
    return next((line.removeprefix(mark) for line in lines if line.startswith(mark)), page)


def definitions(text: str) -> Iterator[tuple[str, str]]:
    """The glossary's entries for the terms that ``text`` refers to."""
    roles = (match for match in _ROLE.finditer(text) if match["role"] == "term")
    used = {_words_and_target(match["text"])[1].casefold() for match in roles}
    glossary = (ROOT / "book" / "glossary.md").read_text(encoding="utf-8")
    for term, meaning in re.findall(r"^(\w.*)\n((?: +.+\n)+)", glossary, re.M):
        if term.casefold() in used:
            yield term, " ".join(meaning.split())


def _with_values(source: str, values: Mapping[str, Any]) -> str:
    lines = source.splitlines()
    for node in reversed(ast.parse(source).body):
        if isinstance(node, ast.AnnAssign) and (name := ast.unparse(node.target)) in values:
            old = ast.unparse(node.value or ast.Constant(None))
            meaning = re.split(r"\s#\s*", lines[node.lineno - 1])[-1]
            line = f"{name}: {ast.unparse(node.annotation)} = {values[name]!r}  # {meaning}"
            lines[node.lineno - 1 : node.end_lineno] = [f"{line}; the book uses {old}"]
    return "\n".join(lines)


def _words_and_target(text: str) -> tuple[str, str]:
    match = re.fullmatch(r"(.+?)\s*<(.+)>", text, re.S)
    return (match[1], match[2]) if match else ("", text)


def _quoted(directive: re.Match[str]) -> str:
    """A note, or another box, as a quotation under its title."""
    heading = f"**{directive['title'] or directive['name'].capitalize()}**"
    return textwrap.indent(f"{heading}\n\n{directive['body'].strip()}", "> ", lambda line: True)
