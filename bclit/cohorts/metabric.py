"""METABRIC: cBioPortal's clinical tables, joined to an extract of 489 genes."""

from dataclasses import replace

import pandas as pd

from bclit.cohorts.assemble import assemble, follow_up, renamed
from bclit.cohorts.cohort import Cohort
from bclit.cohorts.genes import known_symbols
from bclit.cohorts.pins import fetch

PATIENTS = "metabric/data_clinical_patient.txt"
SAMPLES = "metabric/data_clinical_sample.txt"
EXTRACT = "metabric/breast_cancer_dataset.zip"
RECEPTORS = "metabric/metabric_mrna_expression.txt"

# The source misspells the positives of ER_IHC.
BINARY = {"YES": 1, "Positive": 1, "Positve": 1, "Post": 1, "MASTECTOMY": 1}
BINARY |= {"NO": 0, "Negative": 0, "Pre": 0, "BREAST CONSERVING": 0}


def metabric() -> Cohort:
    """The 1,904 METABRIC patients with expression."""
    patients, samples = (
        pd.read_csv(fetch(name), sep="\t", skiprows=4, index_col="PATIENT_ID")
        for name in (PATIENTS, SAMPLES)
    )
    table = patients.join(samples).sort_index()
    extract = pd.read_csv(fetch(EXTRACT), low_memory=False)
    extract.index = extract["patient_id"].map("MB-{:04d}".format)
    expression = extract.iloc[:, 31:520].rename(columns=str.upper)
    mutations = (extract.iloc[:, 520:].astype(str) != "0").rename(
        columns=lambda column: column.removesuffix("_mut").upper() + "_mut"
    )
    measured = renamed(
        table,
        age="AGE_AT_DIAGNOSIS",
        size_mm="TUMOR_SIZE",
        nodes="LYMPH_NODES_EXAMINED_POSITIVE",
        grade="GRADE",
        stage="TUMOR_STAGE",
        cellularity="CELLULARITY",
        histology="HISTOLOGICAL_SUBTYPE",
    )
    binary = renamed(
        table,
        er="ER_IHC",
        pr="PR_STATUS",
        her2="HER2_STATUS",
        postmenopausal="INFERRED_MENOPAUSAL_STATE",
        chemotherapy="CHEMOTHERAPY",
        hormone_therapy="HORMONE_THERAPY",
        radiotherapy="RADIO_THERAPY",
        mastectomy="BREAST_SURGERY",
    ).apply(lambda column: column.map(BINARY))
    status, months = table["VITAL_STATUS"], table["OS_MONTHS"]
    # cBioPortal writes a status as "1:DECEASED".
    died, relapsed = (table[name].str[0].astype(float) for name in ("OS_STATUS", "RFS_STATUS"))
    of_cancer = (status == "Died of Disease").astype("boolean").mask(status.isna())
    return assemble(
        "the METABRIC patients",
        measured.join(binary),
        {
            "death": follow_up(months, died, "months"),
            "relapse": follow_up(table["RFS_MONTHS"], relapsed, "months"),
            "cancer death": follow_up(months, of_cancer, "months"),
        },
        {"expression": expression, "mutations": mutations},
        "Expression is z-scores of 489 genes, an extract of the 24,368 that were measured.",
        "er is from immunohistochemistry; pr and her2 were called from the expression array.",
        "One death has no recorded cause; that woman is left out of the endpoint cancer death.",
        annotations=renamed(
            table, npi="NPI", subtype="CLAUDIN_SUBTYPE", cluster="INTCLUST", batch="COHORT"
        ),
        symbols=known_symbols({column: column for column in expression}),
    )


def metabric491() -> Cohort:
    """The same patients with the two hormone receptors' genes, which the extract lacks."""
    cohort = metabric()
    table = pd.read_csv(fetch(RECEPTORS), sep="\t", index_col="SAMPLE_ID")
    receptors = table.loc[cohort.clinical.index, ["ESR1", "PGR"]]
    z_scores = (receptors - receptors.mean()) / receptors.std()
    return replace(
        cohort,
        title="the METABRIC patients, with ESR1 and PGR",
        blocks=cohort.blocks | {"expression": cohort.blocks["expression"].join(z_scores)},
        symbols=cohort.symbols | {gene: gene for gene in receptors},
        notes=(*cohort.notes, "ESR1 and PGR are added from another extract, also as z-scores."),
    )
