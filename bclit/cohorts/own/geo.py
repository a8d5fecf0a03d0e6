"""GEO series matrices: samples' characteristics above, and a matrix below."""

import csv
import re

import pandas as pd

from bclit.cohorts.own.values import squeeze
from bclit.errors import BclitError

ID = "geo_accession"


def is_series_matrix(text: str) -> bool:
    """Whether the text opens as a series matrix does."""
    return text[:200].lstrip('\n "').startswith(("!Series_", "!Sample_"))


def characteristics(text: str, name: str) -> pd.DataFrame:
    """One row a sample. Values are read by key: a sample that lacks one has the rest moved up."""
    above = text.partition("!series_matrix_table_begin")[0]
    lines = re.findall(r'^"?!Sample_.*', above, flags=re.MULTILINE)
    rows = [(row[0].removeprefix("!Sample_"), row[1:]) for row in csv.reader(lines, delimiter="\t")]
    if ID not in dict(rows):
        raise BclitError(f"{name} has no !Sample_geo_accession line. Download it again.")
    samples = [{ID: accession} for accession in dict(rows)[ID]]
    for field, cells in rows:
        for sample, cell in zip(samples, cells, strict=False):
            if field in ("title", "source_name_ch1"):
                sample[field.removesuffix("_ch1")] = cell
            elif field.startswith("characteristics"):
                for pair in re.split(r";(?=[^;:]+: )", cell):
                    key, colon, value = pair.partition(": " if ": " in pair else ":")
                    key = squeeze(key).lower()
                    if colon:
                        sample[f"{key} {field[-3:]}" if key in sample else key] = value
    return pd.DataFrame(samples)


def matrix(text: str, name: str) -> str:
    """The lines of the matrix, which are only a header if the values are kept elsewhere."""
    begin, end = text.find("!series_matrix_table_begin"), text.rfind("!series_matrix_table_end")
    if not 0 <= begin < end:
        raise BclitError(f"{name} is cut short before the end of its matrix. Download it again.")
    return text[text.find("\n", begin) + 1 : text.rfind("\n", 0, end) + 1]
