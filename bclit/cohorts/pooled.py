"""Five series that one R package holds with the same seven genes, and TRANSBIG's test results."""

import functools
from typing import Any

import pandas as pd

from bclit.cohorts.amsterdam import nki295, nki_extract
from bclit.cohorts.assemble import TREATMENTS, assemble, follow_up, renamed
from bclit.cohorts.cohort import Cohort
from bclit.cohorts.genes import read_r
from bclit.cohorts.pins import fetch

SERIES = "pooled/breastCancerData.RData"
MAMMAPRINT = "transbig/E-TABM-77.sdrf.txt.gz"
SUFFIXES = {"metastasis": "dmfs", "relapse": "rfs", "death": "os"}
SEVEN_GENES = "Expression is seven genes, on the scale of this cohort's own platform."


def mainz() -> Cohort:
    """200 node-negative patients from Mainz."""
    return _cohort("the Mainz patients", *_series("mainz7g"), ["metastasis"])


def vdx() -> Cohort:
    """344 node-negative patients from Rotterdam, with no tumour size."""
    note = "Size is not recorded. The 58 patients of series VDXN have no age or grade either."
    title = "the patients of Rotterdam's VDX series"
    return _cohort(title, *_series("vdx7g"), ["metastasis"], note)


def uppsala() -> Cohort:
    """The 234 patients from Uppsala who were followed for relapse."""
    note = "Patients who are also in transbig have the same identifier there."
    return _cohort("the Uppsala patients", *_series("upp7g"), ["relapse"], note)


def transbig() -> Cohort:
    """The 198 node-negative patients of ``gse7390``, with seven named genes."""
    note = (
        "These are the patients of gse7390, which counts 51 metastases and not 62. Here every "
        "woman who died is counted as having had a metastasis and a relapse, so no event competes."
    )
    title = "the TRANSBIG patients with seven genes"
    return _cohort(title, *_series("transbig7g"), list(SUFFIXES), note)


def nki319() -> Cohort:
    """van de Vijver's 295 patients and 24 more of van 't Veer's, with seven genes."""
    table, expression = _series("nki7g")
    number = table.index.str.removeprefix("NKI_")
    table, expression = table.set_axis(number), expression.set_axis(number)
    series, extract = nki295().annotations, nki_extract().rename(index=str)
    return _cohort(
        "the patients of both Amsterdam series",
        table.join(
            renamed(extract, nodes="posnodes", chemotherapy="chemo", hormone_therapy="hormonal")
        ),
        expression,
        ["metastasis", "death"],
        "The patients who are only in van 't Veer's series were chosen by outcome.",
        "Treatment and the count of nodes are known only for the 272 patients of nki.",
        annotations=series[["good_signature", "signature_training"]]
        .astype("boolean")
        .reindex(number)
        .assign(chosen_by_outcome=~number.isin(series.index)),
    )


@functools.cache
def _all_series() -> dict[str, Any]:
    return read_r(fetch(SERIES), "latin1")


def _series(name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One series' numeric clinical columns and its genes, by patient."""
    series = _all_series()[name]
    genes = series.featureData.data.filter(["Gene.symbol", "HUGO.gene.symbol"]).iloc[:, 0]
    expression = series.assayData.frame["exprs"].to_pandas().T.rename(columns=dict(genes))
    table = series.phenoData.data.select_dtypes(["number", "boolean"]).astype(float)
    # Uppsala and TRANSBIG number the Karolinska's tumours alike, behind different prefixes.
    patients = table.index.str.replace(r"^(UPP|VDXKIU)_", "KIU_", regex=True)
    return table.set_axis(patients), expression.loc[table.index].set_axis(patients)


def _cohort(
    title: str,
    table: pd.DataFrame,
    expression: pd.DataFrame,
    events: list[str],
    *notes: str,
    **fields: Any,
) -> Cohort:
    clinical = renamed(table, age="age", grade="grade", node_positive="node", er="er")
    clinical = clinical.assign(size_mm=10 * table.get("size", float("nan")))
    counted = table.get("nodes", pd.Series(index=table.index, dtype=float))
    endpoints = {
        event: follow_up(table[f"t.{SUFFIXES[event]}"], table[f"e.{SUFFIXES[event]}"], "days")
        for event in events
    }
    fields["standard"] = clinical.assign(nodes=counted.mask(table["node"] == 0, 0))
    fields["symbols"] = {gene: gene for gene in expression}
    clinical = clinical.loc[:, clinical.nunique() > 1].join(table.filter(TREATMENTS))
    blocks = {"expression": expression}
    return assemble(title, clinical, endpoints, blocks, SEVEN_GENES, *notes, **fields)


def transbig307() -> Cohort:
    """The 307 patients in whom MammaPrint was tested, with its official call and no expression."""
    table = pd.read_csv(fetch(MAMMAPRINT), sep="\t", index_col="Source Name").drop("MRP")
    table = table[~table.index.duplicated()]

    def number(column: str) -> pd.Series:
        return table[column].str.extract(r"([\d.]+)", expand=False).astype(float)

    def outcome(factor: str) -> pd.DataFrame:
        column = f"Factor Value [{factor}]"
        return follow_up(number(column), ~table[column].str.endswith("plus"))

    # The columns named RiskStatus hold the tests' calls too, but shuffled among one another.
    call = table["Factor Value [MammaPrint prediction]"].str.extract(":(high|low)", expand=False)
    receptor = {"Estrogen Receptor Positive": 1, "Estrogen Receptor Negative": 0}
    clinical = {
        "age": number("Characteristics [Age]"),
        "size_mm": number("Characteristics [TumorSize]"),
        "grade": number("Characteristics [TumorGrading]"),
        "er": table["Factor Value [ER status]"].map(receptor),
    }
    annotations = {
        "centre": table["Characteristics [BioSourceProvider]"],
        "mammaprint_high": call.map({"high": True, "low": False}).astype("boolean"),
    }
    return assemble(
        "the TRANSBIG patients with a MammaPrint result",
        pd.DataFrame(clinical),
        {
            "metastasis": outcome("DistantMetastasis-Free Survival"),
            "death": outcome("SurvivalTime"),
        },
        {},
        "Times are given to a tenth of a year.",
        standard={"nodes": 0},
        annotations=annotations,
    )
