"""The two series of the Netherlands Cancer Institute: van 't Veer's and van de Vijver's."""

import zipfile

import pandas as pd

from bclit.cohorts.assemble import assemble, follow_up, renamed
from bclit.cohorts.cohort import Cohort
from bclit.cohorts.genes import known_symbols, read_r
from bclit.cohorts.pins import fetch

NKI_EXTRACT = "nki/NKI_cleaned.csv"
NKI_TABLE = "nki/nejm_table1.zip"
TRAINING_ARRAYS = "vantveer/VEER.RData"
TEST_ARRAYS = "vantveer/ArrayData_19samples_.txt.gz"
CARRIER_ARRAYS = "vantveer/ArrayData_BRCA1.txt.gz"
VANTVEER_TABLE = "vantveer/415530a-s8.xls"
REPORTERS = "vantveer/415530a-s9.xls"

# NKI's sample number -> van 't Veer's, for her test patients, whom NKI's table does not flag.
TEST_PATIENTS = {number: number for number in (103, 107, 109, 110, 111, 113, 117, 118, 120)}
TEST_PATIENTS |= {222: 112, 379: 115, 397: 105}
# Reporters that had no symbol when the array was made, and that a paper here names by a later one.
LATER_NAMES = {"NM_016359": "NUSAP1", "Contig55725_RC": "CDCA7"}


def vantveer() -> Cohort:
    """van 't Veer's 97 patients with an outcome, and her 20 BRCA carriers without one."""
    table = pd.read_excel(fetch(VANTVEER_TABLE), index_col="Sample #").sort_index()
    training = read_r(fetch(TRAINING_ARRAYS))["VEER"].assayData.frame["exprs"].to_pandas().T
    training.index = training.index.str[1:].astype(int)
    ratios = [_arrays(name, "ratio") for name in (TEST_ARRAYS, CARRIER_ARRAYS)]
    expression = pd.concat([training.set_axis(ratios[0].columns, axis=1), *ratios])
    clinical = renamed(
        table,
        age="age",
        size_mm="diameter(mm)",
        grade="grade",
        angioinvasion="Angioinvasion",
        er_percent="ERp",
        pr_percent="PRp",
        lymphocytic_infiltrate="Lymphocytic Infiltrate",
    ).assign(brca_carrier=(table["Brca1 mutation"] != 0).astype(int))
    series = pd.Series("carrier", table.index)
    series[training.index], series[ratios[0].index] = "training", "test"
    return assemble(
        "van 't Veer's patients",
        clinical,
        {"metastasis": follow_up(table["followup time(yr)"], table["metastases"])},
        {"expression": expression},
        "Expression is in log10 ratios, with its missing values left missing.",
        "Patients were chosen for a metastasis within five years or none for at least five, "
        "so five-year survival is only the share of each class.",
        "The 20 BRCA carriers have no outcome, so brca_carrier is 0 for all who have one.",
        standard={"er": table["ERp"] >= 10, "nodes": series.map({"training": 0, "test": 0})},
        annotations={"sample_number": table.index, "series": series},
        symbols=reporter_symbols(expression.columns),
    )


def vantveer_reporters() -> pd.DataFrame:
    """Read the 231 probes (reporters) that van 't Veer and others found to be prognostic.

    They were chosen on the 78 training patients, so testing them on those patients is optimistic.

    Returns
    -------
    DataFrame
        ``correlation``, which is positive for a good outcome, and ``gene_name``, by reporter.
    """
    table = pd.read_excel(fetch(REPORTERS), index_col=0).rename_axis("reporter")
    return renamed(table, correlation="correlation", gene_name="gene name")


def vantveer_intensities() -> pd.DataFrame:
    """Read the array intensities of van 't Veer's 19 test patients and 20 BRCA carriers.

    Returns
    -------
    DataFrame
        Log10 intensities, with patients in rows. The training patients' were not shared.
    """
    arrays = [_arrays(name, "intensity") for name in (TEST_ARRAYS, CARRIER_ARRAYS)]
    return pd.concat(arrays).sort_index().rename(index=str).rename_axis("patient")


def reporter_symbols(columns: pd.Index) -> dict[str, str]:
    """The current symbols of those columns that are named reporters of the Rosetta array."""
    table = pd.read_csv(fetch(TEST_ARRAYS), sep="\t", skiprows=[1], usecols=[0, 1], index_col=0)
    names = table.iloc[:, 0].reindex(columns).dropna()
    later = {column: gene for column, gene in LATER_NAMES.items() if column in columns}
    return known_symbols(names.to_dict() | later)


def _arrays(name: str, measure: str) -> pd.DataFrame:
    table = pd.read_csv(fetch(name), sep="\t", skiprows=[1], index_col=0, skipinitialspace=True)
    # After the gene name come three columns a sample: intensity, ratio and p-value.
    samples = table.columns[2::3].str.extract(r"Sample (\d+)", expand=False).astype(int)
    values = table.iloc[:, {"intensity": 1, "ratio": 2}[measure] :: 3]
    return values.set_axis(samples, axis=1).rename_axis(index=None).T


def nki() -> Cohort:
    """The 272-patient extract of van de Vijver's series, with treatment and 1,553 reporters."""
    extract = nki_extract()
    clinical = renamed(
        extract,
        age="age",
        size_mm="diam",
        nodes="posnodes",
        grade="grade",
        angioinvasion="angioinv",
        lymphocytic_infiltrate="lymphinfil",
        chemotherapy="chemo",
        hormone_therapy="hormonal",
        mastectomy="amputation",
    ).assign(histology="type " + extract["histtype"].astype(str))
    # Column 16, esr1, is a copy of the reporter NM_000125.
    expression = extract.iloc[:, 17:]
    return _nki_cohort(
        clinical,
        {"expression": expression},
        "The 1,553 gene measurements were picked from a larger set before the extract was shared.",
        "One more column, esr1, is a copy of one of them (NM_000125) and is left out.",
        symbols=reporter_symbols(expression.columns),
    )


def nki295() -> Cohort:
    """All of van de Vijver's series, with its 70-gene calls but no expression."""
    table = _nki_table()
    clinical = pd.DataFrame({"node_positive": table["Posnodes"] == "y", "er": table["ESR1"]})
    return _nki_cohort(clinical.astype(int), {})


def nki_extract() -> pd.DataFrame:
    """The 272-patient table as it was shared, by sample number."""
    extract = pd.read_csv(fetch(NKI_EXTRACT))
    return extract.set_axis(extract["Patient"].str[1:].astype(int))


def _nki_table() -> pd.DataFrame:
    with zipfile.ZipFile(fetch(NKI_TABLE)) as archive:
        table = pd.read_excel(archive.open("Table1_ClinicalData_Table.xls"), header=3)
    return table.set_index("SampleID")


def _nki_cohort(
    clinical: pd.DataFrame, blocks: dict[str, pd.DataFrame], *notes: str, **fields: object
) -> Cohort:
    table = _nki_table().loc[clinical.index]
    spread, died, flag = table["EVENTmeta"] == 1, table["EVENTdeath"] == 1, table["conservFlag"]
    time = table["TIMEmeta"].fillna(table["TIMEsurvival"])
    number = table.index.to_series()
    in_first_series = table["FirstSeriesID"].where(flag == -1, number.where(flag == 1))
    annotations = {
        "good_signature": table["C1used"] > flag.map({0: 0.4}).fillna(0.55),
        "signature_training": flag != 0,
        "vantveer_sample": in_first_series.fillna(number.map(TEST_PATIENTS)).astype("Int64"),
    }
    title = "the Netherlands Cancer Institute's patients"
    events = {
        "death": follow_up(table["TIMEsurvival"], died),
        "metastasis": follow_up(time, spread),
    }
    fields |= {"standard": {"er": table["ESR1"]}, "annotations": annotations}
    return assemble(title, clinical, events, blocks, *notes, **fields)
