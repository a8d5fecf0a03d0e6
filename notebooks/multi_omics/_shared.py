"""What a build checks before it runs any of this chapter's notebooks."""

from bclit import evaluation as ev
from bclit.cohorts import Cohort
from bclit.errors import UnsuitableCohortError

from .columns import count_for


def check_parameters(patients: Cohort, parameters: dict) -> None:
    """Refuse, before anything is fitted, what this cohort cannot serve."""
    for block in patients.blocks:
        count_for(block, parameters.get("features", {}), patients)
    horizon = parameters["horizon"]
    if not ev.status_at(patients.y, horizon)[0].any():
        raise UnsuitableCohortError(
            f"No patient had an event within {horizon:g} years. Lengthen the horizon."
        )
