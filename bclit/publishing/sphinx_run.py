"""Jupyter Book's own command. It has a file to itself so that a build can import it ahead."""

import contextlib
import gc
import io
from pathlib import Path

import myst_nb.sphinx_ext  # noqa: F401
import sphinx.builders.html  # noqa: F401
import sphinx_book_theme  # noqa: F401
import sphinxcontrib.bibtex  # noqa: F401
from jupyter_book.cli.main import main


def run(source: Path) -> str | None:
    """Render ``source`` into its ``_build/html``. Returns the messages if that fails."""
    gc.set_threshold(
        1_000_000
    )  # Sphinx keeps nearly all that it makes, so there is little garbage.
    with contextlib.redirect_stderr(io.StringIO()) as messages:
        try:
            main(["build", str(source), "-W", "-n", "--keep-going", "-q"], standalone_mode=False)
        except (Exception, SystemExit) as error:
            return f"{messages.getvalue()}\n{error}"
    return None
