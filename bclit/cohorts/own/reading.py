"""A cohort file's settings -> a user's cohort, or only the files that it is read from."""

import contextlib
from pathlib import Path

from bclit.cohorts.cohort import Cohort
from bclit.cohorts.own import cbioportal
from bclit.cohorts.own.building import build
from bclit.cohorts.own.files import beside, existing
from bclit.cohorts.own.settings import Block, Settings
from bclit.cohorts.own.tables import EmptyTableError, Table, read_table, split_sheet
from bclit.errors import BclitError


def load_own(settings: Settings, folder: Path, endpoint: str = "") -> Cohort:
    """Read the tables or the study that the settings name, followed to ``endpoint`` if given."""
    notes, blocks = list[str](), dict[str, Table]()
    if settings.study:
        with cbioportal.opened(beside(folder, settings.study)) as study:
            settings, tables, blocks, _ = cbioportal.read_study(study, settings, notes)
    else:
        tables = [read_table(beside(folder, name)) for name in settings.clinical]
        geo = [name for name, table in zip(settings.clinical, tables, strict=True) if table.is_geo]
        if geo and not settings.blocks:
            # Series of sequencing data keep their values in other files.
            with contextlib.suppress(EmptyTableError):
                blocks["expression"] = read_table(beside(folder, geo[0]), block=True)
        for name, block in settings.blocks.items():
            if block.file in {*settings.clinical} - {*geo} and not (block.first or block.last):
                raise BclitError(
                    f"The block {name} is in the clinical table: give first and last, the "
                    "headings at which its columns begin and end."
                )
            blocks[name] = read_table(beside(folder, block.file), block=True)
    probes = settings.blocks.get("expression", Block()).probes
    platform = read_table(beside(folder, probes), rows="rows or columns") if probes else None
    return build(settings, tables, blocks, notes, platform, endpoint)


def files_of(settings: Settings, folder: Path) -> list[Path]:
    """Every file that the cohort is read from."""
    blocks = [block.file for block in settings.blocks.values()]
    study = settings.study and cbioportal.study_files(beside(folder, settings.study), blocks)
    named = [block.probes for block in settings.blocks.values() if block.probes]
    named += [] if study else [*settings.clinical, *blocks]
    files = (existing(split_sheet(beside(folder, name))[0]) for name in named)
    return list(dict.fromkeys([*(study or []), *files]))
