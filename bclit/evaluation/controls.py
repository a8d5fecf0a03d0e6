"""The trivial and the clinical-only model, against which every score is read."""

import pandas as pd
from sklearn.pipeline import Pipeline

from bclit.evaluation.encoding import spline_encoder
from bclit.evaluation.protocols import evaluate
from bclit.evaluation.results import Results
from bclit.evaluation.splits import Split
from bclit.evaluation.tasks import Task

TRIVIAL = "trivial"
CLINICAL_ONLY = "clinical model"


def clinical_model(task: Task) -> Pipeline:
    """A statistician's model of a clinical table: splines, and a penalty chosen in training.

    The steps are ``encode`` (:func:`spline_encoder`) and ``model``: ridge Cox, logistic or linear
    regression, according to the task, with the penalty that maximises the marginal likelihood.

    Parameters
    ----------
    task : Task
        What is predicted.

    Returns
    -------
    Pipeline
        The model, not yet fitted.
    """
    return Pipeline([("encode", spline_encoder()), ("model", task.control_models()[1])])


def controls(
    clinical: pd.DataFrame, task: Task, splits: list[Split], *, check_censoring: bool = True
) -> Results:
    """Run the trivial model and, where there are clinical variables, :func:`clinical_model`.

    The trivial one is the majority class, the mean or Kaplan-Meier, according to the task.

    Parameters
    ----------
    clinical : DataFrame
        The clinical variables. With no columns, only the trivial model is run.
    task : Task
        What is predicted.
    splits : list of Split
        The splits of the models that are to be compared with these.
    check_censoring : bool, default=True
        As for :func:`evaluate`.

    Returns
    -------
    Results
        The runs ``TRIVIAL`` and ``CLINICAL_ONLY``.
    """
    models = {TRIVIAL: task.control_models()[0]}
    if not clinical.columns.empty:
        models[CLINICAL_ONLY] = clinical_model(task)
    return evaluate(models, clinical, task, splits, check_censoring=check_censoring)
