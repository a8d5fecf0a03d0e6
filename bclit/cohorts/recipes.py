"""A name, a path or a mapping -> where the patients come from, and which of them to keep."""

import hashlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bclit.cohorts.catalogue import NAMES
from bclit.cohorts.own import cbioportal
from bclit.cohorts.own.files import beside, decode, read_bytes, reading
from bclit.cohorts.own.settings import Settings, checked
from bclit.core.yaml_files import parse_yaml
from bclit.errors import BclitError, suggest

Given = str | os.PathLike[str] | Mapping[str, Any]
INLINE = "the cohort's settings"
DEEPEST = 20


@dataclass(frozen=True)
class Recipe:
    """A chain of cohort files, followed to its end.

    ``settings`` are those at the end, with every file's conditions; its ``cohort`` is a built-in
    name or empty. ``checksums`` are the name and SHA-256 of each text that was parsed on the way.
    """

    settings: Settings
    folder: Path
    endpoint: str = ""
    checksums: tuple[tuple[str, str], ...] = ()


def resolve(given: Given, folder: Path = Path(), seen: tuple[Path, ...] = ()) -> Recipe:
    """The recipe of a built-in name, a cohort file, a study, or settings given inline."""
    if isinstance(given, str) and given in NAMES:
        return Recipe(Settings(cohort=given), folder)
    if isinstance(given, Mapping) or (not seen and str(given).lstrip().startswith("{")):
        name, stem = INLINE, ""
        keys = given if isinstance(given, Mapping) else parse_yaml(str(given), name, as_text=True)
        settings = checked(Settings, keys, name)
        content = repr(settings).encode()
    else:
        path = _path(str(given), folder)
        name, stem = path.name, re.sub(r"(?i)(\.(ya?ml|tar|t?gz|zip))+$", "", path.name)
        if cbioportal.is_study(path):
            return Recipe(Settings(name=stem, study=str(path)), folder)
        if path in seen or len(seen) > DEEPEST:
            chain = " -> ".join(file.name for file in (*seen, path))
            raise BclitError(f"These cohort files start from one another without end: {chain}.")
        content, folder, seen = _content(path), path.parent, (*seen, path)
        settings = checked(Settings, parse_yaml(decode(content), name, as_text=True), name)
    _check_source(settings, name)
    checksum = (name, hashlib.sha256(content).hexdigest())
    if not settings.cohort:
        return Recipe(replace(settings, name=settings.name or stem), folder, "", (checksum,))
    base = resolve(settings.cohort, folder, seen or (Path(INLINE),))
    where = (*base.settings.where, *settings.where)
    name, keep = settings.name or stem or base.settings.name, (*base.settings.keep, *settings.keep)
    private = settings.private or base.settings.private
    merged = replace(base.settings, name=name, where=where, keep=keep, private=private)
    endpoint = settings.endpoint or base.endpoint
    return Recipe(merged, base.folder, endpoint, (checksum, *base.checksums))


def _path(given: str, folder: Path) -> Path:
    with reading(given, RuntimeError, ValueError):
        path = beside(folder, given).resolve()
        exists = given and path.exists()
    if not exists:
        hint = f"Looked in {path.parent}." if path.suffix else suggest(given, NAMES)
        raise BclitError(f"There is no built-in cohort, file or folder {given!r}. {hint}")
    return path


def _content(path: Path) -> bytes:
    is_yaml = path.suffix.lower() in (".yml", ".yaml")
    if not is_yaml and re.search(
        r"(?i)\.(csv|tsv|xlsx?|parquet|t?gz|tar|zip)$|series_matrix", path.name
    ):
        raise BclitError(
            f"{path.name} is a table, and a cohort needs a file that says what its columns are. "
            f"`bclit draft {path.name}` writes one."
        )
    return read_bytes(path, "bytes of settings")


def _check_source(settings: Settings, name: str) -> None:
    if sum(map(bool, (settings.clinical, settings.study, settings.cohort))) != 1:
        raise BclitError(
            f"{name} needs either clinical (a table), study (from cBioPortal) or cohort "
            "(a built-in one, or another cohort file)."
        )
    others = vars(replace(settings, name="", cohort="", endpoint="", where=(), keep=(), private=""))
    if settings.cohort and (extra := [key for key, value in others.items() if value]):
        raise BclitError(
            f"{name} starts from another cohort, so it takes endpoint, where, keep, private and "
            f"name, but not {extra[0]}."
        )
    for block, options in settings.blocks.items():
        if not options.file:
            raise BclitError(f"In {name}, the block {block} needs a file.")
