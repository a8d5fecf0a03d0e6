"""Hatzis and others' patients, all of whom had chemotherapy before surgery."""

import pandas as pd

from bclit.cohorts.assemble import assemble, follow_up, renamed
from bclit.cohorts.cohort import Cohort
from bclit.cohorts.genes import known_symbols, read_r
from bclit.cohorts.pins import fetch

EXTRACT = "hatzis/Breast.rda"
PATIENTS = "hatzis/GSE25066.csv"
PROBES = "hatzis/GPL96.rda"


def hatzis() -> Cohort:
    """507 patients with 1,689 probes, followed for distant relapse."""
    extract = read_r(fetch(EXTRACT), "latin1")["Breast"]
    table = pd.read_csv(fetch(PATIENTS), index_col=0)
    expression = extract.drop(columns=["time", "status", "treat"])
    genes = read_r(fetch(PROBES), "latin1")["feature"]["gene"].reindex(expression.columns)
    clinical = renamed(table, age="age_at_initial_pathologic_diagnosis", node_stage="node").assign(
        size_class=table["T"].str[1].astype(int),
        # The source writes 4 for a grade, and I for a receptor, that could not be determined.
        grade=table["grade"].where(table["grade"] <= 3),
        er=table["er"].map({"0": 0, "1": 1}),
        pr=table["pgr"].map({"0": 0, "1": 1}),
    )
    return assemble(
        "Hatzis and others' patients, given chemotherapy before surgery",
        clinical,
        {"metastasis": follow_up(extract["time"], extract["status"])},
        {"expression": expression},
        "Expression is z-scores of 1,689 probes, an extract of the 22,283 that were measured.",
        "size_class and node_stage are the T and N of TNM.",
        annotations=renamed(table, centre="SOURCE").assign(chemotherapy_first=True),
        symbols=known_symbols({str(probe): str(gene) for probe, gene in genes.dropna().items()}),
    )
