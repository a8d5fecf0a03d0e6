"""A name, a path or a mapping -> a cohort."""

from dataclasses import replace

from bclit.cohorts.catalogue import NAMES, checksums, load_built_in
from bclit.cohorts.cohort import Cohort
from bclit.cohorts.genes import GENE_TABLE
from bclit.cohorts.own.files import check_limit, reading
from bclit.cohorts.own.reading import files_of, load_own
from bclit.cohorts.pins import can_fetch, sha256, verified
from bclit.cohorts.recipes import Given, Recipe, resolve
from bclit.cohorts.store import snapshot
from bclit.cohorts.subgroups import subgroup
from bclit.errors import BclitError, DataUnavailableError


def load(name_or_path: Given | Cohort) -> Cohort:
    """Read a built-in cohort or a user's own.

    Parameters
    ----------
    name_or_path : str, path, mapping or Cohort
        One of ``NAMES``, a cohort file, or a cBioPortal study as a folder or an archive.
        A cohort file's keys may also be given inline, as a mapping or as YAML text in braces.
        A cohort is returned as it is, so a notebook can be given one made by ``from_frames``.

    Returns
    -------
    Cohort
        The patients, with the reasons for which any were left out.

    Examples
    --------
    >>> load("rotterdam")
    <Cohort 'rotterdam': 2982 patients, 1272 events (death), 9 clinical>
    >>> load("{cohort: rotterdam, endpoint: relapse, where: {age: '< 50'}}").title
    "the Rotterdam tumour bank's patients, those with age < 50, followed to relapse"
    """
    if isinstance(name_or_path, Cohort):
        return name_or_path
    if (fixed := snapshot(name_or_path)) is not None:
        return fixed
    recipe = resolve(name_or_path)
    return _built_in(recipe) if recipe.settings.cohort else _own(recipe)


def load_or_stand_in(name: Given | Cohort, *, paper: str, stand_in: str) -> Cohort:
    """Read a chapter's cohort, or an installed one if the paper's cannot be had.

    Parameters
    ----------
    name : str, path, mapping or Cohort
        ``"auto"`` for the paper's cohort. Any other is loaded as it is or not at all.
    paper, stand_in : str
        The built-in names of the paper's cohort and of the one that may take its place.

    Returns
    -------
    Cohort
        A stand-in has ``stands_in_for`` set, and says so in its first note.
    """
    if name != "auto":
        return load(name)
    try:
        return load(paper)
    except DataUnavailableError:
        cohort = load(stand_in)
        note = (
            f"{stand_in} stands in for {paper}, which could not be had. To use {paper}, run "
            "`bclit download`, or set BCLIT_DATA to a folder that holds its files."
        )
        return _as_whole(replace(cohort, stands_in_for=paper, notes=(note, *cohort.notes)))


def fingerprint(name_or_path: Given) -> dict[str, str]:
    """Take the checksums of a cohort's files, without parsing them.

    Parameters
    ----------
    name_or_path : str, path or mapping
        A cohort, named as for :func:`load`.

    Returns
    -------
    dict
        The SHA-256 of each file by its name, as in the ``checksums`` of the loaded cohort.
    """
    return _checksums(resolve(name_or_path))


def available(name: Given) -> bool:
    """Say whether a cohort's files are here, after downloading any that are not.

    Parameters
    ----------
    name : str, path or mapping
        A cohort, named as for :func:`load`.

    Returns
    -------
    bool
        False if a pinned file is missing and cannot be downloaded.
    """
    try:
        fingerprint(name)
    except DataUnavailableError:
        return False
    return True


def _built_in(recipe: Recipe) -> Cohort:
    settings = recipe.settings
    whole = load_built_in(settings.cohort)
    if recipe.checksums:
        whole = replace(whole, checksums=_checksums(recipe))
    if settings.private == "true":
        whole = replace(whole, public=False)
    cohort = subgroup(whole.with_endpoint(recipe.endpoint or whole.endpoint), settings.where)
    if cohort is whole:
        return _as_whole(whole)
    name, title = f"part of {whole.name}", cohort.title
    if cohort.endpoint != whole.endpoint:
        name = f"{name if settings.where else whole.name} ({cohort.endpoint})"
        title += f", followed to {cohort.endpoint}"
    name = name if settings.name in ("", *NAMES) else settings.name
    return replace(cohort, name=name, title=title)


def _as_whole(cohort: Cohort) -> Cohort:
    object.__setattr__(cohort, "_whole", True)
    return cohort


def _own(recipe: Recipe) -> Cohort:
    def saved_at() -> list[int]:
        return [file.stat().st_ctime_ns for file in files_of(recipe.settings, recipe.folder)]

    before, files = saved_at(), _checksums(recipe)
    cohort = load_own(recipe.settings, recipe.folder, recipe.endpoint)
    # Otherwise the checksums could be those of other bytes than were parsed.
    if (before, files) != (saved_at(), _checksums(recipe)):
        raise BclitError(f"A file of {cohort.name} was saved while it was being read. Try again.")
    return replace(cohort, checksums=files)


def _checksums(recipe: Recipe) -> dict[str, str]:
    settings, pairs = recipe.settings, list(recipe.checksums)
    for file in [] if settings.cohort else files_of(settings, recipe.folder):
        check_limit(file.name, "bytes", file.stat().st_size)
        with reading(file.name):
            pairs.append((file.name, sha256(file)))
    found: dict[str, str] = {}
    for name, checksum in pairs:
        found[f"{name} ({len(found)})" if name in found else name] = checksum
    if settings.cohort:
        return found | checksums(settings.cohort)
    return found | verified(filter(can_fetch, [GENE_TABLE]))
