"""Evaluations that several pages need, kept on disk so that each is done once."""

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from bclit import evaluation as ev
from bclit.baselines import GPMKL
from bclit.cohorts import Cohort
from bclit.core.cache import cached

from .columns import preselected, side_by_side
from .measures import Design, LabelRanking, NineMeasures, Ranking, RiskGroups


def make_splits(patients: Cohort, design: Design) -> list[ev.Split]:
    """Splits that keep events and long follow-up in proportion."""
    strata = 2 * patients.y["event"] + (patients.y["time"] >= design.horizon)
    return ev.holdout(strata, design.test_size, design.repeats, design.seed)


def outcome(patients: Cohort, event: str) -> np.ndarray:
    """Follow-up. ``"status_file"`` takes the status column of Sun's table as the event."""
    y = patients.y
    if event == "status_file" and preselected(patients):
        y["event"] = patients.annotations["paper_status"] == 1
    return y


def task_for(y: np.ndarray, design: Design, protocol: str, brief: bool = False) -> Ranking:
    """Only the as-published protocols are scored on the paper's label.

    A ``brief`` task leaves out the measures that need a threshold, which cost the most.
    """
    if protocol.startswith(ev.AS_PUBLISHED):
        return (LabelRanking if brief else NineMeasures)(y, design)
    return (Ranking if brief else RiskGroups)(y, design)


def behind(prepare: ColumnTransformer, models: dict) -> dict[str, Pipeline]:
    """Each model behind one preparation, which they then share.

    Only GPMKL reads the columns' names, and checking those takes as long as some models' fits.
    """
    named = [("prepare", prepare)]
    plain = [*named, ("numbers", FunctionTransformer(np.asarray))]
    return {
        name: Pipeline([*(named if isinstance(model, GPMKL) else plain), ("model", model)])
        for name, model in models.items()
    }


def run(
    models: dict,
    patients: Cohort,
    design: Design,
    protocol: str,
    event: str = "death",
    brief: bool = False,
) -> ev.Results:
    """Evaluate pipelines on a cohort's blocks. Notebooks that make the same call share the work."""
    y, splits = outcome(patients, event), make_splits(patients, design)
    return _run(models, side_by_side(patients), y, splits, design, protocol, brief)


@cached
def _run(
    models: dict,
    X: np.ndarray,
    y: np.ndarray,
    splits: list,
    design: Design,
    protocol: str,
    brief: bool,
) -> ev.Results:
    task = task_for(y, design, protocol, brief)
    return ev.evaluate(models, X, task, splits, protocol, seed=design.seed)


def predicted(patients: Cohort, event: str = "death") -> str:
    """What the models are trained to predict, as a sentence names it."""
    if event == "status_file" and preselected(patients):
        return "the last visit (the status column) in place of death"
    return "the event" if patients.endpoint == "event" else patients.endpoint


def reading(patients: Cohort, design: Design, event: str, reported: str) -> str:
    """The reading of the paper on which every claim from its Table 5 rests."""
    which = "the best" if reported == "best" else "any one"
    fitted = f"the models predict {predicted(patients, event)}"
    return f"{fitted}, and {which} of {design.repeats} splits is reported"


def controls(patients: Cohort, design: Design, protocol: str, event: str = "death") -> ev.Results:
    """The trivial model and the clinical model, scored as this protocol's models are."""
    task = task_for(outcome(patients, event), design, protocol)
    found = ev.controls(patients.clinical, task, make_splits(patients, design))
    scores, predictions = (t.assign(protocol=protocol) for t in (found.scores, found.predictions))
    return ev.Results(scores, predictions, {})
