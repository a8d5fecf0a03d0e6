"""The check of a reader's parameters, which a build runs before any notebook."""

from typing import Any

from bclit import study
from bclit.cohorts import Cohort

from .invented import her_values
from .variables import reach


def check_parameters(patients: Cohort, parameters: dict[str, Any]) -> None:
    """Refuse a cohort whose patients cannot be ranked, and an entry or patient that is wrong."""
    reach(patients, parameters["horizon"])
    study.read_signature(parameters["signature"])
    her_values(parameters["invented_patient"])
    if parameters["model"]:
        study.risk_model(parameters["model"])
