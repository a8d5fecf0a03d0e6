"""What the paper reports, and the names under which its pages show genes."""

from bclit.cohorts import Cohort

BRIER = 0.161

# Section 7.2, in its order. It also names "Tubulin-1-alpha", which fits several genes.
GENES = [
    *("MYB", "CDCA7", "NUSAP1", "BIRC5", "ANGPTL4", "JAG1", "IL6ST", "SPAG5", "THBS1"),
    *("TK1", "TYMP", "PFKM", "GNG4", "ARF1", "TOX3", "DSC2", "PNLIP", "RGS17"),
]
FOREST_GENES = GENES[1:7]  # Those that it says the forest alone found.


def gene_names(patients: Cohort, columns: list[str]) -> list[str]:
    """A symbol for each column, with the column's own name where two share a symbol."""
    symbols = [patients.label_of(column) for column in columns]
    pairs = zip(symbols, columns, strict=True)
    return [f"{s} ({column})" if symbols.count(s) > 1 else s for s, column in pairs]
