"""Put the prose beside the executed notebooks, and have Jupyter Book render them.

That project is kept between builds, so Sphinx renders only the pages that may have changed.
"""

import json
import re
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import yaml

from bclit.chapters import REFERENCE, ROOT, chapter_of, pages, read_toc
from bclit.core.keys import key
from bclit.core.yaml_files import read_yaml
from bclit.errors import BclitError
from bclit.publishing import output, plain, processes, sphinx_run
from bclit.publishing.request import Request
from bclit.publishing.workspace import Workspace

_COMPARISON = "book/comparison"
_LISTS = ("parts", "chapters", "sections")


def render(
    request: Request, notebooks: Mapping[str, Any], comparison: str, space: Workspace
) -> None:
    """Write the stage's ``html`` from executed notebooks by page, and any comparison of runs."""
    whole, run, project = read_toc(), request.runs[0], space.site
    chapters = {None, *(chapter.name for chapter in request.chapters)}

    def is_kept(page: str) -> bool:
        if page.startswith(REFERENCE):  # It takes longer than most chapters' pages.
            return request.is_book
        return page in notebooks if page.startswith("notebooks/") else chapter_of(page) in chapters

    toc = _only(whole, is_kept)
    prose = {str(file.relative_to(ROOT)): file for file in ROOT.glob("book/**/*") if file.is_file()}
    files = {name: prose[name].read_bytes() for name in sorted(prose) if "/_build" not in name}
    files |= {f"{page}.ipynb": json.dumps(each).encode() for page, each in notebooks.items()}
    if comparison:
        files[f"{_COMPARISON}.md"] = comparison.encode()
        toc["parts"].insert(0, {"caption": "Your runs", "chapters": [{"file": _COMPARISON}]})
    config = read_yaml(ROOT / "_config.yml") | {"execute": {"execute_notebooks": "off"}}
    # Sphinx overlooks these, though they reach every page or leave files behind.
    frame = key([toc, config, sorted(files), list(map(plain.title, pages(whole)))], "import bclit")
    config["sphinx"]["config"]["bclit_run"] = {
        "command": request.command(run),
        "changed": run.changed,
        "parts": {
            chapter.name: [len(request.notebooks[chapter.name]), len(chapter.notebooks)]
            for chapter in request.chapters
            if chapter.name in request.parts
        },
        "omitted": sorted(set(pages(whole)) - set(pages(toc))),
    }
    for name, content in (("_toc.yml", toc), ("_config.yml", config)):
        files[name] = yaml.safe_dump(content).encode()

    stamp, html = project / "rendered", project / "_build" / "html"
    # Summaries and the pages of code are made from the chapters' own files.
    sources = [file.read_bytes() for file in sorted(ROOT.glob("notebooks/*/*.[py][ym]*"))]
    now = [frame, key([files, sources])]
    before = stamp.read_text().split() if stamp.exists() else [""]
    if before != now or not _is_intact(html):
        stamp.unlink(missing_ok=True)
        if before[0] != frame or not _is_intact(html):
            output.remove(project)
        _update(project, files)
        stamp.write_text(" ".join(map(str, now)))
    shutil.copytree(html, space.stage / "html")


def _is_intact(html: Path) -> bool:
    return html.exists() and output.files_in(html) == output.listed(html)


def _update(project: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        if not (file := project / name).exists() or file.read_bytes() != content:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
    # These come from the notebooks, which are all read again, and may show an earlier cohort.
    for made in ("jupyter_execute", "html/_images", "html/code"):
        output.remove(project / "_build" / made)
    if messages := processes.call("Rendering the site", print, sphinx_run.run, project):
        messages = re.sub(r"\x1b\[[\d;]*m", "", messages).replace(f"{project}/", "")
        warnings = re.findall(r"^.*(?:WARNING|ERROR|CRITICAL):.*$", messages, re.M)
        raise BclitError("Rendering the site failed:\n" + ("\n".join(warnings) or messages))


def _only(entry: dict[str, Any], is_kept: Callable[[str], bool]) -> dict[str, Any]:
    """An entry of the table of contents, with only some of the pages under it."""
    kept = {key: value for key, value in entry.items() if key not in _LISTS}
    for name in (name for name in _LISTS if name in entry):
        children = [_only(child, is_kept) for child in entry[name]]
        if children := [c for c in children if any(map(is_kept, pages(c)))]:
            kept[name] = children
    return kept
