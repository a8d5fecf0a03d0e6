"""Which rows are which patients, in tables that spell their identifiers differently."""

import re
from collections import Counter
from dataclasses import replace

import pandas as pd

from bclit.cohorts.own import geo
from bclit.cohorts.own.leaks import named_like_outcome
from bclit.cohorts.own.tables import ROW_ID, Table
from bclit.cohorts.own.values import bare, examples, snake
from bclit.errors import BclitError

_PERSON = "patient|case|subject|participant|individual|record"
_ID_NAME = r"(^|_)(id|identifier|barcode|accession|mrn|pid|uuid)$|^$|^unnamed_0$"
_ID_NAME += rf"|^({_PERSON}|sample)_?(ids?|no|nr|number|name|code)?$|^(pat|pt|subj|study)id$"
_NO_PATIENT = "(?i)(site|cent(er|re)|hospital|project|batch|type)[ _.]?id|date"
_BARCODE = re.compile(r"(?i)TCGA[-._](\w\w)[-._]([a-z\d]{4})(?:[-._](\d\d).*)?")
_TISSUE = r"(sample|tissue|specimen)type|tissue|sourcename"
_NORMAL = r"(?i)^(?!.*(?:tumou?r|cancer|carcinoma|like)).*\b(?:normal|healthy)\b|adjacent|non-?tumo"
_ORDER = "sampletype|classificationoftumor|diagnosisisprimarydisease"
_NOT_FIRST = "(?i)metast|recur|progress|prior|synchronous|subsequent|^false$"
# What aligners and counting tools add to the name of a sample.
_READS = r"(?i)([._-]?(aligned|readspergene)|[._-](sort[a-z]*|dedup|markdup|trimmed|out|htseq"
_READS += r"|counts?|s\d+_l\d{3}|[bs]am|cram|cel|tab|txt|tsv|gz)){1,9}$"


def named_like_id(column: str) -> bool:
    """Whether a column's name suggests that it identifies patients or samples."""
    return bool(re.search(_ID_NAME, snake(column)))


def identifiers(table: Table) -> list[str]:
    """The columns that could identify rows: a patient's before a sample's, and UUIDs last."""
    ranks, outcomes = {}, [c for c in table.cells.columns[:500] if named_like_outcome(c)]
    for position, top in enumerate(table.cells[:1].values.flat):
        column = table.cells.columns[position]
        named = named_like_id(column) or bool(re.match(r"TCGA[-._]|GSM\d", str(top)))
        plain = not position or column in ("title", "source_name")
        if not (named or plain) or re.search(_NO_PATIENT, column):
            continue
        names = table.rows(column)
        if not named:  # Then only if rows that share a value could be one patient's.
            agree = (table.rows(c).groupby(names).nunique().max() < 2 for c in outcomes)
            named = not names.str.fullmatch(r"-?\d*[.,]\d+").any() and all(agree)
        if named and (names := names.dropna()).nunique() > len(names) ** 0.5 / 2:
            barcode = names.str.fullmatch(_BARCODE.pattern).all()
            uuid = names.str.fullmatch(r"\w{8}(-\w{4}){3}-\w{12}").all()
            person = barcode or re.search(_PERSON, column.lower())
            rank = (not person, column != geo.ID, not named_like_id(column))
            gaps = len(names) < 0.9 * len(table.cells)
            ranks[column] = (gaps, column == ROW_ID, not barcode, uuid, *rank)
    return sorted(ranks, key=ranks.__getitem__)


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


def by_patient(
    tables: list[Table], column: str, sample: str, excluded: dict[str, int], notes: list[str]
) -> Table:
    """The tables' rows, one below another, indexed and sorted by the first table's patients."""
    first, *others = tables
    names = first.rows(column)
    patients = names.map(patient_of, na_action="ignore").astype("string")
    if first.is_geo and first.has("title") and first.find(column) in (geo.ID, "title"):
        patients = patients.groupby(geo.replicates(first.rows("title"))).transform("first")
    # Identifiers that differ only in case are one patient.
    spelling = {name.upper(): name for name in sorted(patients.dropna(), reverse=True)}
    parts = [_tumours(first, patients.str.upper().map(spelling), sample, notes)]
    everyone = {*spelling, *map(patient_of, names[patients.isna()].dropna().str[:12])}
    excluded["no identifier"] = int(names.isna().sum())
    excluded["no primary tumour"] = len(everyone) - parts[0].cells.index.nunique()
    if repeats := parts[0].cells.index.duplicated().sum():
        notes.append(f"{repeats} rows of {first.name} repeat a patient and are counted once.")
    parts += [_tumours(t, _owners(t, parts[0], names.name, notes), sample, notes) for t in others]
    cells = parts[0].cells
    if others:  # Headings are numbered for the moment, since one may occur twice.
        repeat = [p.cells.columns.to_series().groupby(level=0).cumcount() for p in parts]
        numbered = (
            p.cells.set_axis([n.index, n], axis=1) for p, n in zip(parts, repeat, strict=True)
        )
        cells = pd.concat(numbered).droplevel(1, axis=1)
    # Sorted so that neither the order of rows nor lost leading zeros change any result.
    order = [(len(key), key, name) for name in cells.index for key in [loose(name)]]
    cells = cells.iloc[sorted(range(len(order)), key=order.__getitem__)].rename_axis(names.name)
    mark = first.decimal if all(t.decimal in (first.decimal, None) for t in others) else None
    return replace(first, name=" with ".join(t.name for t in tables), cells=cells, decimal=mark)


def _tumours(table: Table, patients: pd.Series, sample: str, notes: list[str]) -> Table:
    """Indexed by patient, without normal tissue, and without later tumours if there is a first."""

    def marks(headings: str, words: str) -> pd.Series:
        columns = [column for column in table.cells if re.fullmatch(headings, bare(column))]
        found = (table.rows(c).str.contains(words).fillna(False).astype(int) for c in columns)
        return sum(found, pd.Series(0, table.cells.index))

    tumour = patients.notna() & (marks(_TISSUE, _NORMAL) == 0)
    if sample and table.has(sample):
        tumour &= table.rows(sample).fillna("").map(patient_of).notna()
    later = marks(_ORDER, _NOT_FIRST)
    tumour &= later == later.where(tumour).groupby(patients).transform("min")
    if others := (~tumour).sum():
        notes.append(f"{others} rows of {table.name} are left out, as not from a first tumour.")
    return replace(table, cells=table.cells[tumour].set_axis(pd.Index(patients[tumour], object)))


def _owners(table: Table, first: Table, column: str, notes: list[str]) -> pd.Series:
    """The patient of each row of a further table, by the identifiers that the two tables share."""
    matches = {
        (ours, theirs): match(list(table.rows(theirs).fillna("")), first.rows(ours).dropna())
        for ours in dict.fromkeys([column, *identifiers(first)])
        for theirs in dict.fromkeys([*filter(table.has, [column]), *identifiers(table)])
        if not counts_rows(table.cells, theirs) and (ours == column or ours != ROW_ID)
    }
    count = {pair: len(set(found.values())) for pair, found in matches.items()}
    if not any(count.values()):
        raise BclitError(
            f"No column of {table.name} has the identifiers of {first.name}, such as "
            f"{examples(first.rows(column))}. Give the heading {column!r} to its identifiers."
        )
    rivals = [pair for pair in count if count[pair] > max(count.values()) / 2]
    best = max(rivals, key=lambda pair: (snake(pair[0]) == snake(pair[1]), count[pair]))
    notes.append(
        f"{table.name} is joined by {best[1]!r} to {best[0]!r}, for {count[best]} patients."
    )
    return pd.Series(matches[best], table.cells.index, object)


def counts_rows(cells: pd.DataFrame, column: str) -> bool:
    """Whether a column is the row numbers that R and pandas put first."""
    steps = pd.to_numeric(cells.iloc[:, 0], errors="coerce").diff()[1:]
    return column in (ROW_ID, "X", "index", "Unnamed: 0") and bool(steps.eq(1).all())


def one_sample_each(table: Table, column: str, blocks: list[Table], notes: list[str]) -> Table:
    """Of a patient's samples, keep the one that most blocks have, and then the first by name."""
    names = table.rows(column)
    samples = names.dropna().rename("name").rename_axis("patient").reset_index().drop_duplicates()
    if (shared := samples["name"].duplicated()).any():
        shared = examples(samples["name"][shared])
        raise BclitError(f"{table.where(column)} gives {shared} to several patients. Correct it.")
    samples["gaps"] = sum(~samples["name"].isin([*b.cells, *b.cells.iloc[:, 0]]) for b in blocks)
    best = samples.sort_values(["gaps", "name"]).drop_duplicates("patient")["name"]
    if spare := len(samples) - len(best):
        notes.append(f"{spare} samples repeat a patient and are not used.")
    return replace(table, cells=table.cells[(names.isna() | names.isin(best)).to_numpy()])


def match(names: list[str], known: pd.Series) -> dict[int, str]:
    """Position among ``names`` -> patient, given each patient's identifier in ``known``.

    An exact match comes first. A looser one counts only where it fits a single patient.
    """
    exact = dict(zip(known, known.index, strict=True))
    found = {position: exact[name] for position, name in enumerate(names) if name in exact}
    keys = {patient: loose(patient_of(name) or name) for patient, name in known.items()}
    uses, taken = Counter(keys.values()), set(found.values())
    spare = {key: owner for owner, key in keys.items() if uses[key] == 1 and owner not in taken}
    for position, name in enumerate(names if spare else []):
        # A counting tool heads a column with the path of the reads, in which a part is the sample.
        path, is_path = re.subn(_READS, "", name.replace("\\", "/"))
        for owner in filter(None, map(patient_of, path.split("/")[:-3:-1] if is_path else [name])):
            tumour = re.sub(r"(?i)[-_. ](t|tumou?r|primary)$|(?<=\d)t$", "", owner)
            if patient := spare.get(loose(owner)) or spare.get(loose(tumour)):
                found.setdefault(position, patient)
    return dict(sorted(found.items()))
