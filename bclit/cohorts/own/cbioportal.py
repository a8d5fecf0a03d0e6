"""cBioPortal studies, as folders or as the archives that the site gives out."""

import contextlib
import re
import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from bclit.cohorts.own.covariates import TREATMENT_NAME, candidates
from bclit.cohorts.own.files import check_limit, decode, existing, read_bytes, reading
from bclit.cohorts.own.identifiers import is_normal_tissue, patient_of
from bclit.cohorts.own.outcomes import read_follow_up
from bclit.cohorts.own.settings import Block, Endpoint, Settings
from bclit.cohorts.own.tables import Table, read_table, snake
from bclit.errors import BclitError

ARCHIVES = (".tar.gz", ".tgz", ".tar", ".zip")
ENDPOINTS = {"OS": "death", "DSS": "cancer death", "RFS": "relapse", "DFS": "recurrence"}
ENDPOINTS |= {"PFS": "progression"}
# What a file holds: the words of its meta file or, without one, of its own name.
KINDS = {
    "patients": "PATIENT_ATTRIBUTES|^data_clinical_patient|^data_clinical.txt",
    "samples": "SAMPLE_ATTRIBUTES|^data_clinical_sample",
    "expression": "MRNA_EXPRESSION|^data_(mrna|expression|rna_seq)",
    "copy_number": "COPY_NUMBER_ALTERATION (DISCRETE|CONTINUOUS|LOG2-VALUE)$"
    "|^data_(log2_|linear_)?cna.txt",
    "methylation": "^METHYLATION|^data_methylation",
    "protein": "PROTEIN_LEVEL|^data_(rppa|protein)",
}
COVERAGE = 0.95
_STUDY_FILE = re.compile(r"(?i)(data|meta)_[\w.-]+\.txt(\.gz)?")


def is_study(path: Path) -> bool:
    """Whether a path is a folder or an archive, other than one zipped table."""
    if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        with reading(path.name), zipfile.ZipFile(path) as archive:
            return any("data_clinical" in name for name in archive.namelist())
    return path.is_dir() or path.name.lower().endswith(ARCHIVES)


def study_files(path: Path) -> list[Path]:
    """The files on disk that a study is read from."""
    if not path.is_dir():
        return [existing(path)]
    return sorted(
        file for file in _root(path, path.name).iterdir() if _STUDY_FILE.fullmatch(file.name)
    )


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Path]:
    """The folder that holds a study's files. An archive is unpacked for as long as it is used."""
    if path.is_dir():
        yield _root(path, path.name)
        return
    with tempfile.TemporaryDirectory() as scratch:
        folders: dict[PurePosixPath, Path] = {}
        with reading(path.name, RuntimeError):
            for name, open_member in _members(existing(path)):
                if _STUDY_FILE.fullmatch(name.name):
                    # Folders are numbered, so that no name in the archive decides where we write.
                    folder = folders.setdefault(name.parent, Path(scratch, str(len(folders))))
                    folder.mkdir(exist_ok=True)
                    with (folder / name.name).open("wb") as copy:
                        shutil.copyfileobj(open_member(), copy)
        yield _root(Path(scratch), path.name)


def _members(path: Path) -> Iterator[tuple[PurePosixPath, Callable[[], Any]]]:
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as zipped:
            check_limit(path.name, "files", len(zipped.infolist()))
            check_limit(path.name, "bytes", sum(item.file_size for item in zipped.infolist()))
            for item in zipped.infolist():
                yield PurePosixPath(item.filename.replace("\\", "/")), partial(zipped.open, item)
        return
    with tarfile.open(path) as tar:
        size = 0
        for count, member in enumerate(tar, start=1):
            size += member.size
            check_limit(path.name, "files", count)
            check_limit(path.name, "bytes", size)
            if member.isfile():
                yield PurePosixPath(member.name), partial(tar.extractfile, member)


def _root(folder: Path, name: str) -> Path:
    found = {file.parent for file in folder.glob("data_clinical*")}
    found = found or {file.parent for file in folder.glob("*/data_clinical*")}
    if len(found) != 1:
        raise BclitError(
            f"{name} should hold one cBioPortal study, with its data_clinical_patient.txt, but "
            f"holds {len(found)}. For other tables, `bclit draft` writes a cohort file."
        )
    return found.pop()


def profiles(folder: Path) -> dict[str, str]:
    """The file to read for each kind of data. Measured values are preferred to z-scores."""
    words = {file.name: file.name.lower() for file in sorted(folder.glob("data_*"))}
    for meta in sorted(folder.glob("meta_*")):
        entries = dict(re.findall(r"(?m)^\s*(\w+)\s*:\s*(.*?)\s*$", decode(read_bytes(meta))))
        if entries.get("data_filename") in words:
            kind = f"{entries.get('genetic_alteration_type')} {entries.get('datatype')}"
            words[entries["data_filename"]] = kind
    ranked = sorted(words, key=lambda name: bool(re.search("(?i)z-?score", name + words[name])))
    ranked = [name for name in ranked if not re.search("(?i)mirna|normal_samples.txt", name)]
    found = {k: [n for n in ranked if re.search(pattern, words[n])] for k, pattern in KINDS.items()}
    return {kind: names[0] for kind, names in found.items() if names}


def read_study(
    folder: Path, settings: Settings
) -> tuple[Settings, Table, dict[str, Table], list[str]]:
    """A study's settings, with the usual ones filled in; its clinical table and blocks; notes."""
    files = profiles(folder)
    if "patients" not in files:
        raise BclitError("The study has no table of patients, data_clinical_patient.txt.")
    table = read_table(folder / files.pop("patients"))
    samples = read_table(folder / files.pop("samples")) if "samples" in files else None
    wanted = settings.blocks or {kind: Block(name) for kind, name in list(files.items())[:1]}
    blocks = {name: read_table(folder / block.file, block=True) for name, block in wanted.items()}
    if not settings.blocks:
        blocks |= _further_blocks(folder, files, blocks)
    notes = []
    if unread := [f"{kind}: {name}" for kind, name in files.items() if kind not in blocks]:
        notes.append(
            f"Not used: {', '.join(unread)}. "
            "`bclit draft` on the study writes a cohort file that can name them."
        )
    if samples:
        table = _with_one_sample(table, samples, blocks, notes)
    return _usual(replace(settings, blocks=wanted), table), table, blocks, notes


def _further_blocks(
    folder: Path, files: dict[str, str], first: dict[str, Table]
) -> dict[str, Table]:
    """The other profiles that cost hardly any patients, since a patient must be in every block."""
    samples = {column for table in first.values() for column in table.cells.columns[2:]}
    further = {}
    for kind, name in list(files.items())[1:]:
        with contextlib.suppress(BclitError):
            table = read_table(folder / name, block=True)
            if len(samples.intersection(table.cells)) >= COVERAGE * len(samples):
                further[kind] = table
    return further


def _with_one_sample(
    patients: Table, samples: Table, blocks: dict[str, Table], notes: list[str]
) -> Table:
    """Join to each patient one tumour sample: a primary, measured one where there is a choice."""
    names = samples.text("SAMPLE_ID")
    kind = samples.text("SAMPLE_TYPE") if samples.has("SAMPLE_TYPE") else names.str[:0]
    merit = pd.DataFrame(
        {
            "later": kind.str.contains("(?i)metast|recur").fillna(False),
            "unmeasured": sum(~names.isin(block.cells.columns) for block in blocks.values()),
            "name": names,
        }
    )[names.map(patient_of, na_action="ignore").notna() & ~is_normal_tissue(samples)]
    owners = (
        samples.text("PATIENT_ID")[merit.sort_values(list(merit)).index].dropna().drop_duplicates()
    )
    if spare := len(names) - len(owners):
        notes.append(
            f"{spare} samples are not tumours, or not a patient's first, and are not used."
        )
    chosen = samples.cells.loc[owners.index].set_axis(owners)
    chosen = chosen.drop(columns=chosen.columns.intersection(patients.cells.columns))
    joined = chosen.reindex(patients.text("PATIENT_ID")).set_axis(patients.cells.index)
    return replace(patients, cells=pd.concat([patients.cells, joined], axis=1))


def _usual(settings: Settings, table: Table) -> Settings:
    sample = "SAMPLE_ID" if table.has("SAMPLE_ID") else ""
    settings = replace(settings, id=settings.id or "PATIENT_ID", sample=settings.sample or sample)
    if not settings.treatment and settings.covariates is None:
        named = [
            name for name in candidates(table, [])[0] if re.search(TREATMENT_NAME, snake(name))
        ]
        settings = replace(
            settings, treatment=tuple(n for n in named if table.text(n).nunique() <= 5)
        )
    if settings.time or settings.event or settings.start or settings.label:
        return settings
    usual = {
        name: Endpoint(time=(f"{key}_MONTHS",), event=f"{key}_STATUS")
        for key, name in ENDPOINTS.items()
    }
    endpoints = {
        name: endpoint
        for name, endpoint in usual.items()
        if all(table.has(column) and table.text(column).count() for column in endpoint.columns)
    }
    if not endpoints:
        raise BclitError(
            f"{table.name} has no OS_MONTHS and OS_STATUS, nor another usual outcome. "
            "`bclit draft` on the study writes a cohort file in which to name one."
        )
    if "death" in endpoints and table.has("VITAL_STATUS"):  # METABRIC's cause of death
        of_cancer = Endpoint(
            time=("OS_MONTHS",), event="VITAL_STATUS", event_values=("Died of Disease",)
        )
        endpoints.setdefault("cancer death", of_cancer)
    name, *others = endpoints
    usable = {other: endpoints[other] for other in others if _is_readable(table, endpoints[other])}
    main = endpoints[name]
    return replace(settings, time=main.time, event=main.event, endpoint=name, endpoints=usable)


def _is_readable(table: Table, endpoint: Endpoint) -> bool:
    """An outcome that nobody asked for must not stop the study from being read."""
    try:
        return bool(read_follow_up(table, endpoint, [])[0].dropna()["event"].any())
    except BclitError:
        return False
