"""What is checked before any page of the chapter runs."""

from typing import Any

from bclit import cohorts
from bclit.cohorts import Cohort
from bclit.errors import BclitError

from .opening import study_of


def check_parameters(patients: Cohort, parameters: dict[str, Any]) -> None:
    if len(parameters["thresholds"]) > 4:
        raise BclitError("Give at most four `thresholds`, which make five risk groups.")
    study_of(parameters, cohorts.load)
