"""Which rows are which patients, in tables that spell their identifiers differently."""

import re
from collections import Counter
from dataclasses import replace

import pandas as pd

from bclit.cohorts.own.tables import Table, snake
from bclit.cohorts.own.values import examples
from bclit.errors import BclitError

ID_NAME = r"(^|_)(id|ids|identifier|barcode|accession|mrn|pid|uuid)$|^(patient|sample|case|subject)"
ID_NAME += r"_?(id|no|number|name|code)?$|^$"
_BARCODE = re.compile(r"(?i)TCGA[-._](\w\w)[-._]([a-z\d]{4})(?:[-._](\d\d).*)?")
_TISSUE_COLUMN = r"(sample|tissue|specimen)_type|tissue|source_name"
_NORMAL = r"(?i)^(?!.*(?:tumou?r|cancer|carcinoma|like)).*\b(?:normal|healthy)\b|adjacent|non-?tumo"


def named_like_id(column: str) -> bool:
    """Whether a column's name suggests that it identifies patients or samples."""
    return bool(re.search(ID_NAME, snake(column)))


def patient_of(name: str) -> str | None:
    """The patient of a TCGA barcode, or None if it is no primary tumour; other names stand."""
    found = _BARCODE.fullmatch(name)
    if not found:
        return name
    return f"TCGA-{found[1]}-{found[2]}".upper() if found[3] in (None, "01") else None


def loose(name: str) -> str:
    """What is left of an identifier once R or a spreadsheet may have had its way with it."""
    name = re.sub(r"^X(?=\d)|^'|(?<=\d)\.0$", "", name.upper())
    return re.sub(r"^0+(?=\d)", "", re.sub(r"[\W_]", "-", name))


def is_normal_tissue(table: Table) -> pd.Series:
    """Which rows a column about the tissue marks as not being tumour."""
    normal = pd.Series(False, table.cells.index)
    for column in table.cells:
        if re.fullmatch(_TISSUE_COLUMN, snake(column)):
            normal |= table.text(column).str.contains(_NORMAL).fillna(False).astype(bool)
    return normal


def by_patient(table: Table, column: str, excluded: dict[str, int], notes: list[str]) -> Table:
    """The table indexed and sorted by patient, without the rows that are no patient's tumour."""
    names = table.text(column)
    patients = names.map(patient_of, na_action="ignore").astype("string")
    tumour = patients.notna() & ~is_normal_tissue(table)
    excluded["no identifier"] = int(names.isna().sum())
    if others := (names.notna() & ~tumour).sum():
        notes.append(f"{others} rows of {table.name} are not primary tumours and are left out.")
        everyone = names.dropna().map(
            lambda name: patient_of(name[:12] if _BARCODE.match(name) else name)
        )
        excluded["no primary tumour"] = everyone.nunique() - patients[tumour].nunique()
    # Identifiers that differ only in case are one patient.
    spelling = {name.upper(): name for name in sorted(patients[tumour], reverse=True)}
    index = pd.Index([spelling[name.upper()] for name in patients[tumour]], object, name=names.name)
    cells = table.cells[tumour].set_axis(index)
    # Sorted so that neither the order of rows nor lost leading zeros change any result.
    order = [(len(key), key, name) for name in cells.index for key in [loose(name)]]
    return replace(table, cells=cells.iloc[sorted(range(len(order)), key=order.__getitem__)])


def one_row_each(table: Table, used: list[str], notes: list[str]) -> Table:
    """Merge a patient's repeated rows, which must agree in every column that is used."""
    repeated = table.cells.index.duplicated()
    if not repeated.any():
        return table
    for column in used:
        versions = table.text(column).str.casefold().groupby(level=0).nunique(dropna=False)
        if (versions > 1).any():
            raise BclitError(
                f"{table.where(column)} differs between rows of the same patient: "
                f"{examples(versions.index[versions > 1])}. Keep one row a patient."
            )
    notes.append(f"{repeated.sum()} rows of {table.name} repeat a patient and are counted once.")
    return replace(table, cells=table.cells[~repeated])


def match(names: list[str], known: pd.Series) -> dict[int, str]:
    """Position among ``names`` -> patient, given each patient's identifier in ``known``.

    An exact match comes first. A looser one counts only where it fits a single patient.
    """
    exact = dict(zip(known, known.index, strict=True))
    found = {position: exact[name] for position, name in enumerate(names) if name in exact}
    keys = {patient: loose(patient_of(name) or name) for patient, name in known.items()}
    uses, taken = Counter(keys.values()), set(found.values())
    spare = {
        key: patient for patient, key in keys.items() if uses[key] == 1 and patient not in taken
    }
    for position, name in enumerate(names if spare else []):
        if position not in found and (owner := patient_of(name)):
            tumour = re.sub(r"(?i)[-_. ](t|tumou?r|primary)$|(?<=\d)t$", "", owner)
            if patient := spare.get(loose(owner)) or spare.get(loose(tumour)):
                found[position] = patient
    return found
