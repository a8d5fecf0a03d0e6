"""Cohorts kept on disk, so that their files are parsed once and not by every notebook."""

import contextlib
import copy
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from bclit.core.cache import cache_dir, stored_at
from bclit.core.keys import key

T = TypeVar("T")

# A build reads a user's cohorts once and puts them here, in each notebook's process. So a file that
# is saved meanwhile reaches no page, and no copy of the patients is left on disk.
SNAPSHOTS: dict[str, Any] = {}


def parsed(name: str, checksums: dict[str, str], parse: Callable[[], T]) -> T:
    """The result of ``parse``, reused while the files and the code that reads them are the same."""
    # This function stands for all of its subpackage, which holds the readers.
    if not (version := key((parsed, checksums))):
        return parse()
    entry = cache_dir() / "cohorts" / f"{name}-{version}.pickle"
    with contextlib.suppress(OSError):
        for outdated in set(entry.parent.glob(f"{name}-*")) - {entry, entry.with_suffix(".lock")}:
            outdated.unlink()
    return stored_at(entry, parse)


def snapshot(given: object) -> Any:
    """A copy of the cohort that the running build read for ``given``, or None."""
    return copy.deepcopy(SNAPSHOTS.get(str(given))) if isinstance(given, str | Path) else None
