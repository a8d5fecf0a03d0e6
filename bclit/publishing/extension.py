"""The Sphinx extension: computed summaries in prose pages, alt text, and an offline site.

It reads the records in executed notebooks, so plain ``jupyter-book build`` gives the same site.
"""

import hashlib
import importlib.metadata
import json
from base64 import b64decode
from html import escape
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.search import js_index
from sphinx.util import docname_join
from sphinx.util.docutils import SphinxDirective
from sphinx.util.fileutil import copy_asset_file

from bclit.chapters import chapter_of, load_chapter, pages, read_toc
from bclit.publishing import ledger, notices, output, plain, reference, takeaways
from bclit.publishing.summaries import Summaries

_READING_ORDER = list(pages(read_toc()))

# Scripts come from installed packages, so that the site asks nothing of any other host.
_SCRIPTS = {
    "sphinx-mathjax-offline": "sphinx-mathjax-offline/static/mathjax/tex-svg-full.js",
    "plotly": "plotly/package_data/plotly.min.js",
}

_FOLDED = {
    "solution": ("hide-cell", "the solution"),
    "check": ("remove-cell", ""),
    "parameters": ("hide-input", "the parameters"),
}


class Computed(SphinxDirective):
    """Holds a place that is filled once every notebook has been read."""

    required_arguments = 1
    final_argument_whitespace = True

    def run(self) -> list[nodes.Node]:
        kind, *names = words = self.arguments[0].split()
        if kind == "parameters":
            for file in load_chapter(names[0]).folder.glob("*.*"):
                self.env.note_dependency(str(file))
        else:
            self.env.note_reread()
        return [nodes.container(computed=words)]


def _executed(app: Sphinx, page: str) -> dict[str, Any]:
    env: Any = app.env
    return json.loads(Path(env.mystnb_config.output_folder, f"{page}.ipynb").read_bytes())


def _summaries(app: Sphinx, page: str) -> Summaries:
    read = (app.env.metadata.get(each, {}) for each in _READING_ORDER)
    return Summaries([record for own in read for record in own.get("bclit_records", [])], page)


def _read_notebook(app: Sphinx, doctree: nodes.document) -> None:
    page = app.env.docname
    # These tell of the run, or have terms that Sphinx drops from the search unless it reads them.
    if chapter_of(page) or page in (app.config.root_doc, "book/glossary"):
        app.env.note_reread()
    if not page.startswith("notebooks/"):
        return
    executed = _executed(app, page)
    found = [{"kind": "imports", "code": takeaways.imported_code(executed)}]
    images = list(doctree.findall(nodes.image))
    for record, data in ledger.outputs(executed):
        if record["kind"] == "figure":
            record["file"] = hashlib.sha256(b64decode(data["image/png"])).hexdigest() + ".png"
        for image in (each for each in images if Path(each["uri"]).name == record.get("file")):
            image["alt"] = record["alt"]
            image.parent.insert(0, _html(f'<span id="{record["name"]}-figure"></span>'))
        if record["kind"] not in ("table", "file", "text"):
            found.append(record)
    app.env.metadata[page]["bclit_records"] = [record | {"page": page} for record in found]


def _fill(app: Sphinx, doctree: nodes.document, page: str) -> None:
    book, chapter, run = _summaries(app, page), chapter_of(page), app.config.bclit_run
    for place in [node for node in doctree.findall(nodes.container) if "computed" in node]:
        place.replace_self(_html(book.render(*place["computed"])))
    if chapter is None and page != app.config.root_doc:
        return
    opening = ""
    if not page.startswith("notebooks/"):  # A notebook announces its own cohort.
        opening = "".join(notices.gaps(book, chapter, run))
    elif page not in (record["page"] for record in book.records("left_out")):
        opening = takeaways.toolbar(app, page, _executed(app, page))
    title = next(iter(doctree.findall(nodes.title)))
    title.parent.insert(title.parent.index(title) + 1, _html(opening + notices.rerun(chapter, run)))


def _html(text: str) -> nodes.raw:
    return nodes.raw("", text, format="html")


def _fold_solutions(app: Sphinx, page: str, source: list[str]) -> None:
    """On the site a solution is folded, and its self-check, which has run, is not shown."""
    if not page.startswith("notebooks/"):
        return
    notebook = json.loads(source[0])
    for cell in notebook["cells"]:
        metadata = cell["metadata"]
        tags = metadata.get("tags", [])
        if cell["cell_type"] == "markdown":
            if "solution" in tags:
                prose = "".join(cell["source"])
                cell["source"] = f"::::::{{dropdown}} Explain the solution\n{prose}\n::::::"
            continue
        for role, (tag, subject) in _FOLDED.items():
            if role in tags:
                metadata["tags"] = [*tags, tag]
                metadata["mystnb"] = {
                    "code_prompt_show": f"Show {subject}",
                    "code_prompt_hide": f"Hide {subject}",
                }
    source[0] = json.dumps(notebook)


def _omitted_page(app: Sphinx, env: Any, link: Any, text: nodes.Element) -> nodes.Node | None:
    """A link into a chapter that this build leaves out becomes plain text."""
    if "refdoc" not in link:
        return None
    target = docname_join(link["refdoc"], link["reftarget"])
    if target not in app.config.bclit_run.get("omitted", []):
        return None
    return nodes.emphasis(text=text.astext() if link["refexplicit"] else plain.title(target))


def _page_scripts(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any
) -> None:
    # Thebe is never used, and its inline script points at another host.
    context["script_files"][:] = [
        script for script in context["script_files"] if "thebe" not in repr(vars(script)).lower()
    ]
    if any(record["page"] == page for record in _summaries(app, page).records("explorer")):
        app.add_js_file("plotly.min.js")


def _launch_buttons(app: Sphinx, config: Any) -> None:
    """The repository's address is the one setting that Binder and Colab need."""
    options = config.html_theme_options
    if address := options.get("repository_url"):
        options["use_repository_button"] = True
        options["launch_buttons"] |= {
            "binderhub_url": "https://mybinder.org",
            "colab_url": "https://colab.research.google.com",
            "notebook_interface": "jupyterlab",
        }
        install = escape(f"%pip install git+{address}")
        options["extra_footer"] += f" In Colab, first run <code>{install}</code>."


def _forget_old_words(app: Sphinx, error: Exception | None) -> None:
    """Sphinx keeps in its search index the words of earlier builds, and of their cohorts."""
    if not error:
        file = Path(app.outdir, "searchindex.js")
        index = js_index.loads(file.read_text(encoding="utf-8"))
        for kind in ("terms", "titleterms"):
            index[kind] = {word: pages for word, pages in index[kind].items() if pages != []}
        file.write_text(js_index.dumps(index), encoding="utf-8")


def _start(app: Sphinx) -> None:
    folder = Path(app.outdir)
    foreign = output.foreign_files(folder)
    for package, script in _SCRIPTS.items():
        (folder / "_static").mkdir(parents=True, exist_ok=True)
        source = str(importlib.metadata.distribution(package).locate_file(script))
        copy_asset_file(source, folder / "_static")
    # Recording what was written lets `bclit build` take over a folder that Jupyter Book made.
    app.connect(
        "build-finished",
        lambda *_: output.write_manifest(folder, output.files_in(folder) - foreign),
        priority=999,
    )


def setup(app: Sphinx) -> None:
    app.add_config_value("bclit_run", {}, "")
    app.add_directive("computed", Computed)
    app.connect("config-inited", _launch_buttons)
    app.connect("builder-inited", _start, priority=1)
    app.connect("source-read", _fold_solutions)
    app.connect("source-read", reference.add_docstrings)
    app.connect("autodoc-skip-member", reference.skip_inherited)
    app.connect("doctree-resolved", reference.link_names)
    app.connect("doctree-read", _read_notebook)
    app.connect("doctree-resolved", _fill)
    app.connect("missing-reference", _omitted_page)
    app.connect("html-collect-pages", lambda app: takeaways.code_pages(app, _summaries(app, "")))
    app.connect("build-finished", _forget_old_words)
    app.connect("html-page-context", _page_scripts, priority=900)
