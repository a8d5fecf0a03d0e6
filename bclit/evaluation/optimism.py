"""The .632+ bootstrap, which estimates a classifier's error without setting patients aside."""

from collections.abc import Callable

import numpy as np

from bclit.core.checks import check_count
from bclit.evaluation.parallel import run_parallel
from bclit.evaluation.tasks import Classification


def error_632_plus(apparent: float, left_out: float, no_information: float) -> float:
    """Efron and Tibshirani's mixture of the training error and the bootstrap's left-out error.

    Parameters
    ----------
    apparent : float
        The error on the training patients.
    left_out : float
        The error on the patients whom each bootstrap sample left out.
    no_information : float
        The error if predictions and classes were unrelated.

    Returns
    -------
    float
        The .632+ estimate of the error.

    Examples
    --------
    A model that memorises its patients and knows nothing of others gets no credit:

    >>> round(error_632_plus(0.0, 0.5, 0.5), 3)
    0.5
    """
    capped = min(left_out, no_information)
    overfit = (capped - apparent) / (no_information - apparent) if capped > apparent else 0.0
    extra = (capped - apparent) * 0.368 * 0.632 * overfit / (1 - 0.368 * overfit)
    return 0.368 * apparent + 0.632 * left_out + extra


def bootstrap_errors(
    classify: Callable[[np.ndarray], np.ndarray],
    task: Classification,
    draws: int = 100,
    seed: int = 0,
) -> dict[str, float]:
    """Estimate a classifier's error by the .632+ bootstrap.

    Parameters
    ----------
    classify : callable
        A function that does all of its learning, selection included, on the patients at the
        positions that it is given, and returns a class for every patient.
    task : Classification
        The labels. Patients count by its weights.
    draws : int, default=100
        The number of bootstrap samples.
    seed : int, default=0
        Seeds the samples.

    Returns
    -------
    dict
        The share misclassified: ``apparent``, ``left_out``, ``.632+`` and ``trivial``.
    """
    everyone = np.arange(len(task.target))
    bags = np.random.default_rng(seed).integers(
        len(everyone), size=(check_count("draws", draws), len(everyone))
    )
    called, *calls = run_parallel(_call, [everyone, *bags], classify)
    absent = np.array([~np.isin(everyone, bag) for bag in bags])
    tested, weight = absent.sum(axis=0), task.weights(everyone)
    missed = ((np.array(calls) != task.target) & absent).sum(axis=0) / tested.clip(1)
    left_out = float(np.average(missed, weights=weight * (tested > 0)))
    apparent = float(np.average(called != task.target, weights=weight))
    true, guessed = (
        np.average(labels[:, None] == task.classes, axis=0, weights=weight)
        for labels in (task.target, called)
    )
    return {
        "apparent": apparent,
        "left_out": left_out,
        ".632+": error_632_plus(apparent, left_out, 1 - float(true @ guessed)),
        "trivial": 1 - float(true.max()),
    }


def _call(classify: Callable[[np.ndarray], np.ndarray], rows: np.ndarray) -> np.ndarray:
    return np.asarray(classify(rows))
