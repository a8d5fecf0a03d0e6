"""A full disk stops notebooks and Sphinx in many obscure ways. Here they all get one message."""

import contextlib
import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bclit.core.cache import cache_dir
from bclit.errors import BclitError

_NO_ROOM = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT))


@contextlib.contextmanager
def explained_if_full(out: Path) -> Iterator[None]:
    """Replace a failure that comes of a full disk with one that names the folder."""
    try:
        yield
    except Exception as error:
        if not any(words in str(error) for words in _NO_ROOM):
            raise
        used = [each for each in (out, cache_dir(), Path(tempfile.gettempdir())) if each.exists()]
        fullest = min(used, key=lambda folder: shutil.disk_usage(folder).free)
        raise BclitError(
            f"A disk is full, probably the one that holds {fullest}. Earlier output is untouched. "
            "Make room and build again; the notebooks that finished will be reused."
        ) from error
