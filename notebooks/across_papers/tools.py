"""The tools that doctors use: PREDICT, and the gene tests whose results some cohorts record."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bclit.cohorts import Cohort
from bclit.errors import BclitError
from bclit.study.ready_made import from_predict, predict_inputs

from .inclusion import DEATH, RELAPSE, Analysis, Member, Sources
from .variables import clinical_variables

VERSIONS = {"PREDICT 2.2": "2.2", "PREDICT 3.2": "3.2"}
# A test, by the annotation that holds its result, and the event that it is judged on.
TESTS = {
    "transbig307": ("MammaPrint", "mammaprint_high", RELAPSE),
    "nki319": ("70-gene signature", "good_signature", RELAPSE),
    "nki": ("70-gene signature", "good_signature", RELAPSE),
    "metabric491": ("PAM50 subtype", "subtype", RELAPSE),
    "metabric": ("PAM50 subtype", "subtype", RELAPSE),
    "scanb": ("PAM50 subtype", "subtype", DEATH),
}


def with_predicts_inputs(patients: Cohort) -> Cohort | str:
    """The patients who have all the clinical variables, within PREDICT's ranges."""
    filled = replace(patients, standard=clinical_variables(patients))
    try:
        return predict_inputs(filled)[0]
    except BclitError:
        return "PREDICT's inputs are missing or cannot be read"


def predicted_deaths(member: Member) -> dict[str, np.ndarray]:
    """Each version's risks of death, for patients whom :func:`with_predicts_inputs` admitted."""
    # No source names the drugs. Only SCAN-B's patients were treated in the age of taxanes.
    generation = 3 if str(member.patients.source).startswith("scanb") else 2
    return {
        name: from_predict(
            member.patients, max(member.end, 1), version, generation
        ).values.to_numpy()
        for name, version in VERSIONS.items()
    }


def gene_tests(sources: Sources, horizon: float) -> dict[str, tuple[Member, pd.Series]]:
    """Each real test's patients and their results, by a label that names test and cohort."""
    found: dict[str, tuple[Member, pd.Series]] = {}
    for event in (RELAPSE, DEATH):
        for name, member in _tested(sources, event, horizon).members.items():
            if not member.shares:
                test, column, _ = TESTS[str(member.patients.source)]
                result = member.patients.annotations[column].astype(str).astype("category")
                found[f"{test}, {name}"] = member, result
    return found


def _tested(sources: Sources, event: str, horizon: float) -> Analysis:
    def admit(patients: Cohort) -> Cohort | str:
        if patients.source not in TESTS or TESTS[patients.source][2] != event:
            return "no such test"
        known = patients.annotations
        # The 70 genes were chosen on some of Amsterdam's patients, who cannot test them.
        trained = known.get("signature_training", pd.Series(False, known.index)).astype(bool)
        result = known[TESTS[patients.source][1]]
        return patients.take(~trained & result.notna() & (result.astype(str) != "NC"))

    return sources.analysis(event, horizon, admit)
