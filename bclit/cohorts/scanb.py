"""SCAN-B: Swedish patients whose tumours' RNA was sequenced."""

import pandas as pd

from bclit.cohorts.assemble import assemble, follow_up, renamed
from bclit.cohorts.cohort import Cohort
from bclit.cohorts.genes import known_symbols, read_r
from bclit.cohorts.pins import fetch

PATIENTS = "scanb/GSE96058_sampDesc.rda"
EXTRACT = "scanb/exprBC.rda"
NODE_GROUPS = {"NodeNegative": 0, "SubMicroMet": 0, "1to3": 1, "4toX": 2}
NODE_NOTE = "node_group is 0 for no positive node or only traces, 1 for up to three and 2 for more."


def scanb() -> Cohort:
    """All 3,273 patients, with their PAM50 subtypes but no expression."""
    return _cohort("the SCAN-B patients", {})


def scanb_expression() -> Cohort:
    """The 400 patients for whom we have 10,000 genes."""
    expression = read_r(fetch(EXTRACT), "latin1")["exprBC"].to_pandas().T
    return _cohort(
        "the SCAN-B patients with expression",
        {"expression": expression},
        "Expression is log2(FPKM + 0.1). The patients were picked by ER status, 300 and 100.",
        symbols=known_symbols({str(gene): str(gene) for gene in expression}),
    )


def _cohort(title: str, blocks: dict[str, pd.DataFrame], *notes: str, **fields: object) -> Cohort:
    table = read_r(fetch(PATIENTS), "latin1")["GSE96058_sampDesc"]
    table = table[~table["isRepl"]].set_index("title").astype(str)
    numbers = table.apply(pd.to_numeric, errors="coerce")
    # The columns that end in _MGC or _SGC were predicted from expression, and are not clinical.
    clinical = renamed(
        numbers,
        age="ageAtDx",
        size_mm="tumor_size",
        er="er_Status",
        pr="pgr_Status",
        her2="her2_Status",
        ki67="ki67_Status",
        chemotherapy="chemo_treated",
        hormone_therapy="endocrine_treated",
    ).assign(
        grade=table["nhg"].map({"G1": 1, "G2": 2, "G3": 3}),
        node_group=table["lymphNode_group"].map(NODE_GROUPS),
    )
    endpoints = {"death": follow_up(numbers["ovrallSurvDays"], numbers["ovrallSurvEvent"], "days")}
    fields["annotations"] = renamed(table, subtype="pam50_subtype")
    return assemble(title, clinical, endpoints, blocks, NODE_NOTE, *notes, **fields)
