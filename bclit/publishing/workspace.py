"""The folders in which a build works and keeps its work. Only their owner can read them."""

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from bclit.core.cache import cache_dir, private_folder
from bclit.errors import BclitError
from bclit.publishing import output
from bclit.publishing.jobs import PASSING, PUBLIC


class Workspace:
    """``folder`` lies in the output. ``calls`` may hold patients' rows, so it lies elsewhere."""

    def __init__(self, folder: Path, calls: Path) -> None:
        self.folder, self.calls = folder, calls
        self.stage = folder / "stage"
        self.notebooks = folder / "notebooks"
        self.site = folder / "site"

    def forget_all_but(self, groups: set[str]) -> None:
        """Remove what was made from private cohorts that the site no longer shows."""
        for entry in (*self.notebooks.iterdir(), *self.calls.iterdir()):
            if entry.name not in {PUBLIC, *groups}:
                output.remove(entry)


@contextlib.contextmanager
def workspace(out: Path, fresh: bool) -> Iterator[Workspace]:
    """Take ``out`` for one build. With ``fresh``, nothing is left of earlier work."""
    folder = private_folder(out.resolve() / output.WORK)
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(FileLock(folder / "lock").acquire(timeout=0))
        except Timeout:
            message = f"Another build is using {out}. Wait, or choose another --out."
            raise BclitError(message) from None
        output.prepare(out, folder)
        calls = _cache_for(folder) or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        space = Workspace(folder, calls)
        for kept in (space.notebooks, space.site, calls):
            if fresh:
                output.remove(kept)
            private_folder(kept)
        for passing in (space.stage, calls / PASSING):
            output.remove(passing)
            stack.callback(output.remove, private_folder(passing))
        yield space


def _cache_for(folder: Path) -> Path | None:
    """A build's own folder in the cache, or None if the cache cannot be written."""
    name = hashlib.sha256(os.fsencode(folder)).hexdigest()[:32]
    try:
        calls = private_folder(private_folder(cache_dir().absolute() / "work") / name)
    except OSError:
        return None
    return calls if os.access(calls, os.W_OK) else None
