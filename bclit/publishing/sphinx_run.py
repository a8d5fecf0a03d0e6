"""Jupyter Book's own command, and what a build can prepare for it while notebooks run."""

import contextlib
import functools
import gc
import importlib
import io
from pathlib import Path

from bclit.chapters import chapter_names, load_chapter

_EXTENSIONS = (
    "jupyter_book.cli.main",
    "myst_nb.sphinx_ext",
    "sphinx_book_theme",
    "bclit.publishing.extension",
)


@functools.cache
def prepare() -> None:
    """Import and parse here what a process forked from this one would have to."""
    from sphinx.application import builtin_extensions

    for name in (*builtin_extensions, *_EXTENSIONS):
        importlib.import_module(name)
    for name in chapter_names():
        load_chapter(name)


def run(source: Path) -> str | None:
    """Render ``source`` into its ``_build/html``. Returns the messages if that fails."""
    from jupyter_book.cli.main import main

    # Sphinx keeps nearly all that it makes, so there is little garbage.
    gc.set_threshold(1_000_000)
    with contextlib.redirect_stderr(io.StringIO()) as messages:
        try:
            main(["build", str(source), "-W", "-n", "--keep-going", "-q"], standalone_mode=False)
        except (Exception, SystemExit) as error:
            return f"{messages.getvalue()}\n{error}"
    return None
