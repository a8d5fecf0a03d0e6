"""A path -> a user's cohort, or only the checksums of its files."""

import contextlib
import re
from dataclasses import replace
from pathlib import Path

from bclit.cohorts.cohort import Cohort
from bclit.cohorts.genes import GENE_TABLE
from bclit.cohorts.own import cbioportal
from bclit.cohorts.own.blocks import probe_genes
from bclit.cohorts.own.building import build
from bclit.cohorts.own.files import check_limit, existing, reading
from bclit.cohorts.own.settings import Block, Settings, read_settings
from bclit.cohorts.own.tables import EmptyTableError, Table, read_table, split_sheet
from bclit.cohorts.pins import can_fetch, sha256, verified
from bclit.errors import BclitError


def load_own(path: Path) -> Cohort:
    """Read a cohort file, or a cBioPortal study as a folder or an archive."""
    settings = _settings(path)
    notes: list[str] = []
    if settings.study:
        with cbioportal.opened(_beside(path, settings.study)) as folder:
            settings, table, blocks, notes = cbioportal.read_study(folder, settings)
    else:
        table = read_table(_beside(path, settings.clinical))
        blocks = _blocks(path, settings, table)
    platform = settings.blocks.get("expression", Block()).probes
    probes = probe_genes(read_table(_beside(path, platform))) if platform else None
    cohort = build(settings, table, blocks, probes)
    return replace(cohort, notes=(*cohort.notes, *notes), checksums=checksums_of_own(path))


def checksums_of_own(path: Path) -> dict[str, str]:
    """The SHA-256 of every file that the cohort is read from, by name and without folders."""
    settings = _settings(path)
    files = [] if cbioportal.is_study(path) else [path]
    named = [block.probes for block in settings.blocks.values() if block.probes]
    if settings.study:
        files += cbioportal.study_files(_beside(path, settings.study))
    else:
        named += [settings.clinical, *(block.file for block in settings.blocks.values())]
    files += [existing(split_sheet(_beside(path, name))[0]) for name in named]
    found: dict[str, str] = {}
    for file in dict.fromkeys(files):
        check_limit(file.name, "bytes", file.stat().st_size)
        with reading(file.name):
            found[f"{file.name} ({len(found)})" if file.name in found else file.name] = sha256(file)
    return found | verified(filter(can_fetch, [GENE_TABLE]))


def _settings(path: Path) -> Settings:
    name = re.sub(r"(?i)(\.(ya?ml|tar|t?gz|zip))+$", "", path.name)
    if cbioportal.is_study(path):
        return Settings(name=name, study=str(path))
    if re.search(r"(?i)\.(csv|tsv|xlsx?|parquet|gz|zip)$|series_matrix", name + path.suffix):
        raise BclitError(
            f"{path.name} is a table, and a cohort needs a file that says what its columns are. "
            f"`bclit draft {path.name}` writes one."
        )
    settings = read_settings(path)
    if bool(settings.clinical) == bool(settings.study):
        raise BclitError(f"{path.name} needs either clinical (a table) or study (from cBioPortal).")
    for block, options in settings.blocks.items():
        if not options.file:
            raise BclitError(f"In {path.name}, the block {block} needs a file.")
    return replace(settings, name=settings.name or name)


def _beside(cohort_file: Path, name: str) -> Path:
    return cohort_file.parent / Path(name.replace("\\", "/")).expanduser()


def _blocks(path: Path, settings: Settings, clinical: Table) -> dict[str, Table]:
    if clinical.is_geo and not settings.blocks:
        # Series of sequencing data keep their values in other files.
        with contextlib.suppress(EmptyTableError):
            return {"expression": read_table(_beside(path, settings.clinical), block=True)}
    for name, block in settings.blocks.items():
        if block.file == settings.clinical and not (clinical.is_geo or block.first or block.last):
            raise BclitError(
                f"The block {name} is in the clinical table, so give its first and last columns."
            )
    return {
        name: read_table(_beside(path, block.file), block=True)
        for name, block in settings.blocks.items()
    }
