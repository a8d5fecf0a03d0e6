"""What every cohort is reduced to: five clinical variables, and genes on one scale."""

import numpy as np
import pandas as pd
from scipy import special

from bclit.cohorts import Cohort
from bclit.errors import BclitError

CLINICAL = ["age", "size_mm", "grade", "nodes", "er"]
THREE_GENES = ["AURKA", "ESR1", "ERBB2"]
FIVE_GENES = [*THREE_GENES, "VEGFA", "STAT1"]
# Where a source gives only a class, a value that is typical of the class stands in.
SIZE_OF_CLASS = {
    "size_class": {0: 15, 1: 15, 2: 30, 3: 60, 4: 60},
    "size_over_20mm": {0: 15, 1: 30},
}
NODES_OF_CLASS = {
    "node_stage": {0: 0, 1: 2, 2: 6, 3: 12},
    "node_group": {0: 0, 1: 2, 2: 7},
    "four_or_more_nodes": {0: 2, 1: 7},
    "node_positive": {0: 0, 1: 2},
}

# Textbook genes of the cell cycle, listed for their function and not for any link to outcome.
PROLIFERATION = [
    *("AURKA", "AURKB", "BIRC5", "BUB1", "CCNA2", "CCNB1", "CCNB2", "CCNE1", "CCNE2", "CDC20"),
    *("CDC25A", "CDK1", "CENPA", "CHEK1", "E2F1", "MCM2", "MCM6", "MKI67", "NDC80", "PCNA"),
    *("PLK1", "PRC1", "PTTG1", "RRM2", "TOP2A", "TYMS", "UBE2C"),
]


def clinical_variables(patients: Cohort) -> pd.DataFrame:
    """Age, size, grade, positive nodes and ER status, missing where nothing is known."""
    table = patients.standard.reindex(patients.clinical.index, columns=[*CLINICAL, "node_positive"])
    # A reader's column may bear one of these names and mean something else.
    classes = table.assign(**patients.clinical) if patients.source else table
    for name, stand_ins in (("size_mm", SIZE_OF_CLASS), ("nodes", NODES_OF_CLASS)):
        for column in filter(classes.columns.__contains__, stand_ins):
            table[name] = table[name].fillna(classes[column].map(stand_ins[column]))
    return table[CLINICAL].astype(float)


def normal_scores(genes: pd.DataFrame) -> pd.DataFrame:
    """Each gene's rank within this cohort, as a standard normal value. A gap is the median."""
    return special.ndtri(genes.rank() / (genes.count() + 1)).fillna(0)


def gene_scores(patients: Cohort, symbols: list[str]) -> pd.DataFrame:
    """The normal scores of those of these genes that the cohort measures, by symbol."""
    if "expression" not in patients.blocks:
        return patients.clinical[[]]
    found = patients.find_genes(symbols)
    return normal_scores(
        patients.blocks["expression"][list(found.values())].set_axis(list(found), axis=1)
    )


def proliferation(patients: Cohort) -> pd.Series | None:
    """The mean score of the cell-cycle genes, if at least three are measured."""
    scores = gene_scores(patients, PROLIFERATION)
    return scores.mean(axis=1) if scores.shape[1] >= 3 else None


def reach(patients: Cohort, horizon: float) -> float:
    """The horizon, or the time to which a tenth of the patients are followed if that is less."""
    time = patients.y["time"]
    if not np.ptp(time):
        raise BclitError(f"All of {patients.name} have the same time, so they cannot be ranked.")
    end = min(horizon, np.quantile(time, 0.9), 0.99 * time.max())
    # Rounded, since the page prints it and it must not be any one patient's time.
    return float(end if end == horizon else np.floor(10 * end) / 10 or end)


def stopped(y: np.ndarray, end: float) -> np.ndarray:
    """The outcomes, with or without competing events, with follow-up stopped just after ``end``."""
    cut = y.copy()
    cut["cause" if "cause" in (y.dtype.names or ()) else "event"][y["time"] > end] = 0
    cut["time"] = np.minimum(y["time"], end * 1.001)
    return cut
