"""TCGA's breast cancer patients: five blocks from five sources, and the clinical data resource."""

import numpy as np
import pandas as pd

from bclit.cohorts.assemble import assemble, follow_up, renamed
from bclit.cohorts.cohort import Cohort
from bclit.cohorts.genes import known_symbols, read_r
from bclit.cohorts.pins import fetch, verified
from bclit.cohorts.store import parsed

CLINICAL = "tcga/TCGA-CDR-SupplementalTableS1.xlsx"
EXPRESSION = "tcga/tcga_brca_all_clean.csv.zip"
COPY_NUMBER = "tcga/Gistic2_CopyNumber_Gistic2_all_data_by_genes.gz"
MATRICES = {
    "copy_number": COPY_NUMBER,
    "methylation": "tcga/BRCA.Methylation.574probes.802.txt.gz",
    "protein": "tcga/RPPA.gz",
}
IMAGES = (
    "tcga/brca.PD1.joined.USE.rds",
    "tcga/brca.PD1.joined.HOLDOUT.rds",
    "tcga/pan.immune.brca.rds",
)
FIVE_BLOCK_FILES = (CLINICAL, EXPRESSION, *MATRICES.values(), *IMAGES)
GPMKL = {
    "expression": "tcga/gpmkl/gene_expression.txt",
    "copy_number": "tcga/gpmkl/CNA.txt",
    "methylation": "tcga/gpmkl/methylation.txt",
    "protein": "tcga/gpmkl/protein_expression.txt",
    "images": "tcga/gpmkl/pathological_images.txt",
    "months": "tcga/gpmkl/os_585.txt",
    "paper_label": "tcga/gpmkl/label_585.txt",
    "paper_status": "tcga/gpmkl/status_585.txt",
}
# The genes whose copy numbers make up GPMKL's ten unnamed columns.
GPMKL_GENES = ["SEC16B", "ADAM2", *["TEX35"] * 4, "LINC00083", "C8orf4", "PRDX6", "PRDX6"]
WITHOUT_IMAGES = ["TCGA-A7-A3RF", "TCGA-B6-A0IB", "TCGA-E2-A15I", "TCGA-E2-A1LG", "TCGA-GI-A2C9"]
# Each of these rows of the image features fits two neighbouring barcodes.
AMBIGUOUS_IMAGE_ROWS = [41, 341, 342, 343, 579]
EXPRESSION_NOTE = "Expression is z-scores of a panel of 1,558 genes, with some extreme outliers."


def tcga() -> Cohort:
    """The women who have all five blocks, none of them selected by outcome."""
    table, blocks = _clinical(), _five_blocks()
    in_all = pd.concat([part[[]] for part in (table, *blocks.values())], axis=1, join="inner").index
    blocks["protein"] = blocks["protein"].loc[:, blocks["protein"].loc[in_all].notna().any()]
    note = "The image features came without barcodes; their link to patients is inferred."
    return _cohort("TCGA's women with five kinds of data", table, blocks, EXPRESSION_NOTE, note)


def tcga_coverage() -> pd.DataFrame:
    """List which kinds of data each of TCGA's 1,097 breast cancer patients has.

    Returns
    -------
    DataFrame
        A row for each patient, with the booleans ``female`` and one for each block.
    """

    def read() -> pd.DataFrame:
        table = _clinical().rename_axis("patient")
        has = {name: table.index.isin(block.index) for name, block in _five_blocks().items()}
        return pd.DataFrame({"female": table["gender"] == "FEMALE", **has})

    return parsed("tcga_coverage", verified(FIVE_BLOCK_FILES), read)


def tcga_expression() -> Cohort:
    """All the women who have expression."""
    blocks = {"expression": _expression()}
    return _cohort("TCGA's women with expression", _clinical(), blocks, EXPRESSION_NOTE)


def tcga_gpmkl() -> Cohort:
    """GPMKL's 578 women and 350 selected features, with their true vital status."""
    arrays = {key: np.loadtxt(fetch(name)) for key, name in GPMKL.items()}
    months = arrays.pop("months")
    labels = {key: arrays.pop(key).astype(int) for key in ("paper_label", "paper_status")}
    table = _clinical()
    table = table.loc[_gpmkl_barcodes(arrays["copy_number"], months, table["OS.time"])]
    blocks = {
        block: pd.DataFrame(x, table.index, [f"{block}_{n + 1}" for n in range(x.shape[1])])
        for block, x in arrays.items()
    }
    return _cohort(
        "the TCGA women in the table that Sun and others shared",
        table.assign(**labels),
        blocks,
        "The features were selected, with all patients' labels, before they were shared. "
        "No cross-validation can undo that, and shuffling the outcome cannot reveal it.",
        "paper_label is 1 for 60 months or more of follow-up, whether or not the patient died.",
        "paper_status is 1 for the living who are free of progression; it does not mark deaths.",
        "Patients were identified by their copy numbers, to recover who really died.",
    )


def _cohort(
    title: str, table: pd.DataFrame, blocks: dict[str, pd.DataFrame], *notes: str
) -> Cohort:
    women = table[table["gender"] == "FEMALE"]
    stage = women["ajcc_pathologic_tumor_stage"].str.extract(r"Stage (IV|I+)", expand=False)
    histology = women["histological_type"].str.extract(r"Infiltrating (Ductal|Lobular)")[0]
    clinical = {
        "age": women["age_at_initial_pathologic_diagnosis"],
        "stage": stage.map({"I": 1, "II": 2, "III": 3, "IV": 4}),
        "postmenopausal": women["menopause_status"].str[:3].map({"Pos": 1, "Pre": 0, "Per": 0}),
        "histology": histology.str.lower().fillna("other"),
    }
    genes = {} if "paper_label" in table else {column: column for column in blocks["expression"]}
    events = {"death": "OS", "cancer death": "DSS", "progression": "PFI"}
    return assemble(
        title,
        pd.DataFrame(clinical),
        {name: follow_up(women[f"{c}.time"], women[c], "days") for name, c in events.items()},
        blocks,
        *notes,
        "A woman who died of an unknown cause is left out of cancer death.",
        annotations=renamed(women, year_of_diagnosis="initial_pathologic_dx_year")
        .assign(site=women.index.str[5:7])
        .join(women.filter(like="paper_")),
        symbols=known_symbols(genes) if genes else {},
        excluded={"men": len(table) - len(women)},
    )


def _clinical() -> pd.DataFrame:
    def read() -> pd.DataFrame:
        table = pd.read_excel(fetch(CLINICAL), "TCGA-CDR", index_col="bcr_patient_barcode")
        return table[table["type"] == "BRCA"].sort_index()

    return parsed("tcga_clinical", verified([CLINICAL]), read)


def _five_blocks() -> dict[str, pd.DataFrame]:
    matrices = {block: _tumours(name) for block, name in MATRICES.items()}
    return {"expression": _expression(), **matrices, "images": _images()}


def _expression() -> pd.DataFrame:
    slides = pd.read_csv(fetch(EXPRESSION), low_memory=False)
    genes = slides.drop_duplicates("case_id").set_index("case_id").filter(like="_rnaseq")
    return genes.rename(columns=lambda column: column.removesuffix("_rnaseq"))


def _tumours(name: str) -> pd.DataFrame:
    samples = pd.read_csv(fetch(name), sep="\t", index_col=0).T
    primary = samples[samples.index.str[13:15] == "01"]
    return primary.set_axis(primary.index.str[:12].str.replace(".", "-"))


def _images() -> pd.DataFrame:
    """Image features, whose rows follow the sorted barcodes of a table of immune scores.

    Five rows that fit two barcodes are dropped.
    """
    used, held_out, immune = (read_r(fetch(name)) for name in IMAGES)
    barcodes = pd.Index(sorted(immune["bcr_patient_barcode"].astype(str)))
    is_held_out = barcodes.str[5:7].isin(["A2", "BH"])
    used.index, held_out.index = barcodes[~is_held_out].drop(WITHOUT_IMAGES), barcodes[is_held_out]
    features = pd.concat([used.drop(used.index[AMBIGUOUS_IMAGE_ROWS]), held_out])
    return features.drop(columns="joined.PD1_data")


def _gpmkl_barcodes(copy_number: np.ndarray, months: np.ndarray, days: pd.Series) -> list[str]:
    """Each row's patient: the one with its copy numbers and, of two, the nearer follow-up."""
    known = _tumours(COPY_NUMBER)[GPMKL_GENES]
    known_months = days.reindex(known.index) / 30.4375
    barcodes = []
    for row, time in zip(copy_number, months, strict=True):
        matches = known_months[np.abs(known.to_numpy() - row).max(axis=1) < 1e-6]
        barcodes.append((matches - time).abs().fillna(np.inf).idxmin())
    return barcodes
