"""Public data files, pinned by address and SHA-256 in ``pins.json``."""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path

from bclit.cohorts.downloading import download
from bclit.core.cache import cache_dir
from bclit.errors import BclitError, DataUnavailableError, suggest

PINS: dict[str, dict[str, str]] = json.loads(
    Path(__file__).with_name("pins.json").read_text(encoding="utf-8")
)


def sha256(path: Path) -> str:
    """The SHA-256 of a file, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fetch(name: str) -> Path:
    """Find the local copy of a pinned file, and download it if there is none.

    Parameters
    ----------
    name : str
        A key of ``PINS``, such as ``"nki/NKI_cleaned.csv"``.

    Returns
    -------
    Path
        The file, whose SHA-256 has been checked.

    Raises
    ------
    DataUnavailableError
        If the file is not here and its host does not give it.
    BclitError
        If the file is not the pinned one.
    """
    if name not in PINS:
        raise BclitError(f"No pinned file is named {name!r}. {suggest(name, PINS)}")
    folder = os.environ.get("BCLIT_DATA")
    path = Path(folder or cache_dir() / "data").expanduser() / name
    if path.is_file() and sha256(path) == PINS[name]["sha256"]:
        return path
    offline = os.environ.get("BCLIT_OFFLINE", "") not in ("", "0")
    if path.is_file() and (folder or offline):
        raise BclitError(
            f"{path} does not match its pinned SHA-256 checksum: it is damaged or was edited. "
            f"Replace it with a copy of {PINS[name]['url']}."
        )
    if folder:
        raise DataUnavailableError(
            f"{name} is not in {folder}, the folder that BCLIT_DATA names. "
            "Copy it there, or unset BCLIT_DATA and run `bclit download`."
        )
    if offline:
        raise DataUnavailableError(
            f"{name} has not been downloaded, and BCLIT_OFFLINE forbids it. Run `bclit download` "
            "with BCLIT_OFFLINE unset, or set BCLIT_DATA to a folder that holds the files."
        )
    download(name, PINS[name]["url"], PINS[name]["sha256"], path)
    return path


def can_fetch(name: str) -> bool:
    """Whether :func:`fetch` gives this file. A wrong checksum is still an error."""
    try:
        fetch(name)
    except DataUnavailableError:
        return False
    return True


def verified(names: Iterable[str]) -> dict[str, str]:
    """Fetch these files, and give the SHA-256 of each."""
    return {name: PINS[name]["sha256"] for name in names if fetch(name)}


def download_all() -> list[Path]:
    """Fetch every pinned file, so that nothing later needs the network.

    Returns
    -------
    list of Path
        The local copies.
    """
    return [fetch(name) for name in PINS]
