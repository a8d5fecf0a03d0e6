import gzip
import io
import unicodedata
import zipfile

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bclit.cohorts import fingerprint, load
from bclit.cohorts.own import files
from bclit.cohorts.own.values import numbers
from bclit.errors import BclitError


def csv(table, **options):
    return table.to_csv(index=False, **options)


def excel(table, **options):
    table.to_excel(buffer := io.BytesIO(), index=False, **options)
    return buffer.getvalue()


def zipped(table):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("table.csv", csv(table))
    return buffer.getvalue()


WAYS = {
    "clean": csv,
    "tabs": lambda t: csv(t, sep="\t"),
    "semicolons and decimal commas": lambda t: csv(t, sep=";", decimal=","),
    "quoted decimal commas": lambda t: csv(t, decimal=","),
    "spaces": lambda t: csv(t, sep=" ", quoting=2),
    "byte-order mark": lambda t: csv(t).encode("utf-8-sig"),
    "UTF-16": lambda t: csv(t, sep="\t").encode("utf-16"),
    "Windows": lambda t: csv(t, lineterminator="\r\n").encode("cp1252"),
    "bare CR": lambda t: csv(t, lineterminator="\r"),
    "comments": lambda t: "# Exported, as asked\n#\n" + csv(t) + "# end\n",
    "commented header": lambda t: "#" + csv(t),
    "title": lambda t: "Our study, second export\n\nSite:,North\n" + csv(t),
    "separator hint": lambda t: "sep=;\n" + csv(t, sep=";"),
    "empty rows": lambda t: csv(t).replace("\n", "\n,,,\n\n", 3),
    "total row": lambda t: csv(t) + "Total,12,3\n",
    "decomposed accents": lambda t: unicodedata.normalize("NFD", csv(t)),
    "first column last": lambda t: csv(t[[*t.columns[1:], t.columns[0]]]),
    "trailing separators": lambda t: csv(t).replace("\n", ",,\n"),
    "stray spaces": lambda t: csv(t).replace(",", " , "),
    "capital headings": lambda t: csv(t.rename(columns=str.upper)),
    "rows reversed": lambda t: (
        csv(t[::-1]) if "age" in t else csv(t.iloc[:, [0, *range(40, 0, -1)]])
    ),
    "row numbers": lambda t: t.to_csv(),
    "R row numbers": lambda t: t.set_axis(range(1, len(t) + 1)).to_csv(index_label=False),
    "gzip": lambda t: gzip.compress(csv(t).encode()),
    "zip": zipped,
    "Excel with margins": lambda t: excel(t, startrow=2, startcol=1),
    "gzipped Excel": lambda t: gzip.compress(excel(t)),
    "Parquet": lambda t: t.to_parquet(),
    "indexed Parquet": lambda t: t.set_index(t.columns[0]).to_parquet(),
}


@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_saving_gives_the_same_cohort(study, way):
    study.check(study.load(WAYS[way](study.patients), WAYS[way](study.genes.reset_index())))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "Git LFS pointer"),
        ("", "holds no table"),
        ("patient,follow_up,status\n", "holds no table"),
        (b"\x89PNG\0\0\0", "not a table"),
        (gzip.compress(b"a,b\n" * 999, mtime=0)[:-9], "cannot be read"),
        (b"PK\x03\x04 and no more", "cannot be read"),
        (b"PAR1 and no more", "cannot be read"),
        (b"\xd0\xcf\x11\xe0 and no more", "cannot be read"),
        ("a,b,c\n1,2,3\n4,5,6,7\n8,9,10\n", "Line 3 of patients.csv has 4 values"),
        ("a,b,c\n1,2,3\n4,5", "cut short"),
    ],
)
def test_files_that_are_no_tables(study, content, message):
    with pytest.raises(BclitError, match=message):
        study.load(content)


def test_one_of_several_sheets_must_be_named(study):
    with pd.ExcelWriter(study.folder / "all.xlsx") as book:
        study.genes.to_excel(book, sheet_name="Genes")
        study.patients.to_excel(book, sheet_name="Patients", index=False)
    with pytest.raises(BclitError, match="Name one, as in all.xlsx#Genes"):
        study.load(clinical="all.xlsx")
    study.check(study.load(clinical="all.xlsx#Patients", blocks={"expression": "all.xlsx#Genes"}))


@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=1), st.sampled_from([".,", ",.", ", ", ".'"])
)
def test_numbers_survive_any_pair_of_marks(cents, marks):
    written = [f"{value / 100:,.2f}".translate(str.maketrans(".,", marks)) for value in cents]
    read = numbers(pd.Series(written, dtype="string"), "here", None)
    assert list(read) == pytest.approx([value / 100 for value in cents])


@pytest.mark.parametrize("value", ["1,234", "1.234"])
def test_a_mark_that_could_be_either_is_questioned(value):
    with pytest.raises(BclitError, match="decimals or thousands"):
        numbers(pd.Series([value, "987"], dtype="string"), "here", None)


@pytest.mark.parametrize("limit", ["patients", "rows or columns", "cells", "bytes"])
def test_limits(study, monkeypatch, limit):
    monkeypatch.setitem(files.LIMITS, limit, 39)
    with pytest.raises(BclitError, match=f"limit of 39 {limit}"):
        study.load()


def test_a_small_file_that_unpacks_to_too_much(study, monkeypatch):
    monkeypatch.setitem(files.LIMITS, "bytes in a line", 1_000_000)
    with pytest.raises(BclitError, match="bytes in a line"):
        study.load(gzip.compress(b"0" * 5_000_000))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("covariates:", "covariate:", "Did you mean 'covariates'"),
        ("months", "weeks", "time_unit cannot be 'weeks'"),
        ("id: patient", "id: [a, b]", "plain text"),
        ("id: patient", "id: patient\nid: age", "given twice"),
        ("id: patient", "id: [", "not valid YAML"),
        ("id: patient", "", "identifies patients"),
        ("patients.csv", "patient.csv", "Did you mean 'patients.csv'"),
        ("- ki67", "- ki-76", "no column 'ki-76'. Did you mean 'ki67'"),
        ("event: status", "", "who had the event"),
    ],
)
def test_mistakes_in_a_cohort_file(study, old, new, message):
    path = study.write()
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(BclitError, match=message):
        load(path)


def test_a_table_is_not_a_cohort_file(study):
    with pytest.raises(BclitError, match="bclit draft patients.csv"):
        load(study.write().with_name("patients.csv"))


def test_fingerprint_follows_the_data(study):
    before = fingerprint(study.write())
    assert before == study.load().checksums
    after = fingerprint(study.write(study.first("age", 99)))
    assert [name for name in before if before[name] != after[name]] == ["patients.csv"]


@pytest.mark.parametrize("write", [csv, excel, pd.DataFrame.to_parquet])
def test_too_many_patients_are_refused_unparsed(study, monkeypatch, write):
    content = write(study.patients)
    monkeypatch.setitem(files.LIMITS, "patients", 39)
    monkeypatch.setattr(pd, "read_csv", None)
    with pytest.raises(BclitError, match="limit of 39 patients"):
        study.load(content)


def test_parquet_and_cohort_files_are_measured_unpacked(study, monkeypatch):
    content = study.changed(note="x" * 10_000).to_parquet()
    monkeypatch.setitem(files.LIMITS, "bytes unpacked", 100_000)
    with pytest.raises(BclitError, match="limit of 100,000 bytes unpacked"):
        study.load(content)
    (path := study.write()).write_bytes(gzip.compress(b"#\n" * 600_000))
    with pytest.raises(BclitError, match="bytes of settings"):
        load(path)


def test_a_file_saved_while_it_is_read(study, monkeypatch):
    path, parse = study.write(), pd.read_csv

    def save_and_parse(*arguments, **options):
        study.write(study.first("age", 99))
        return parse(*arguments, **options)

    monkeypatch.setattr(pd, "read_csv", save_and_parse)
    with pytest.raises(BclitError, match="saved while it was being read"):
        load(path)
