"""Checks of parameters and outcomes that estimators of every kind make."""

from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.multiclass import check_classification_targets

from bclit.errors import BclitError, suggest


def check_count(name: str, value: Any, least: int = 1, out_of: int | None = None) -> int:
    """A whole-number parameter, or its share of ``out_of`` where a fraction is allowed."""
    if isinstance(value, Integral):
        if int(value) >= least:
            return int(value)
    elif out_of is not None and isinstance(value, Real) and 0 < float(value) <= 1:
        return max(least, round(float(value) * out_of))
    fraction = "" if out_of is None else ", or a fraction in (0, 1]"
    raise BclitError(f"{name} must be a whole number of at least {least}{fraction}, not {value!r}.")


def check_choice(name: str, value: Any, choices: Iterable[str]) -> str:
    """A parameter that must be one of a few names."""
    if not isinstance(value, str) or value not in choices:
        raise BclitError(f"{name} cannot be {value!r}. {suggest(str(value), choices)}")
    return value


def check_survival(y: Any, patients: int, competing: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The status and time of outcomes to fit to: 0 if censored, else 1 or a competing cause."""
    status, time = _status_and_time(y, competing)
    if len(y) != patients:
        raise BclitError(f"X has {patients} patients but y has {len(y)}.")
    if not status.any():
        raise BclitError("Every patient is censored. At least one event is needed.")
    return status, time


def as_outcomes(y: Any) -> np.ndarray:
    """Any valid structured outcome, as a boolean ``event`` and a floating-point ``time``."""
    status, time = _status_and_time(y, competing=False)
    outcomes = np.empty(len(time), [("event", bool), ("time", float)])
    outcomes["event"], outcomes["time"] = status, time
    return outcomes


def as_causes(y: Any, cause: int = 1) -> np.ndarray:
    """Any valid outcome, with ``cause`` 0 if censored, 1 for the event and 2 for any other."""
    status, time = _status_and_time(y, competing=True)
    if status.min(initial=2) == 1 and status.max() == 2 and "cause" not in y.dtype.names:
        raise BclitError(
            "y has the event codes [1, 2] and nobody censored. If 1 means censored, as it often "
            "does in R, subtract 1. If these are two kinds of event, name that field 'cause'."
        )
    if check_count("cause", cause) > max(status.max(initial=0), 1):
        raise BclitError(f"No patient has the cause {cause}; y has {np.unique(status).tolist()}.")
    causes = np.empty(len(time), [("cause", int), ("time", float)])
    causes["cause"], causes["time"] = np.where(status == cause, 1, 2 * (status > 0)), time
    return causes


def cause_of(y: Any) -> np.ndarray:
    """The first field of checked outcomes: the event, or its cause."""
    return y[y.dtype.names[0]]


def check_times(name: str, times: Any) -> np.ndarray:
    """One or more times after the start of follow-up, in order and each once."""
    values = np.atleast_1d(times)
    if values.dtype.kind not in "iuf" or not (values.size and np.isfinite(values).all()):
        raise BclitError(f"{name} must be given in finite numbers, not as {times!r}.")
    if values.min() <= 0:
        raise BclitError(f"{name} must be above zero, not {values.min():g}.")
    return np.unique(values.astype(float))


def _status_and_time(y: Any, competing: bool) -> tuple[np.ndarray, np.ndarray]:
    fields = y.dtype.names if isinstance(y, np.ndarray) and y.ndim == 1 else None
    if fields is not None and len(fields) > 2:
        raise BclitError(
            f"y has the fields {', '.join(fields)}, but must be a structured array of just an "
            "event and a time. Late entry is not supported, and to ignore it would bias the risks."
        )
    if fields is None or len(fields) != 2 or any(y[f].dtype.kind not in "biuf" for f in fields):
        raise BclitError(
            "y must be a structured array with the event first and the time second. "
            "Make one with sksurv.util.Surv.from_arrays(event, time)."
        )
    first, second = (y[field] for field in fields)
    time_first = fields[0].lower() == "time" or second.dtype.kind == "b"
    if first.dtype.kind != "b" and fields[1].lower() != "time" and first.max(initial=0) > 1:
        time_first |= bool(np.isin(second, (0, 1)).all())
    status, time = (x.astype(float) for x in ((second, first) if time_first else (first, second)))
    if not (np.isfinite(time) & (time >= 0)).all():
        raise BclitError("y holds missing, infinite or negative times. Correct or drop those rows.")
    if not ((status >= 0) & (status < 2**31) & (status == status.round())).all():
        raise BclitError("The first field of y must be the event: 0 if censored, else 1, 2, ...")
    codes = status.astype(np.int64)
    if codes.max(initial=0) > 1 and not competing:
        raise BclitError(
            f"y has the event codes {np.unique(codes)[:6].tolist()}. Code an event as True "
            "and censoring as False. For competing events, wrap the model in RiskModel."
        )
    return codes, time


def row_order(X: np.ndarray, *keys: np.ndarray) -> np.ndarray:
    """Sort patients by ``keys``, then by their features.

    Bags and folds are drawn by position, so an estimator that first puts its patients in this
    order gives the same fit however they were listed.

    Examples
    --------
    >>> row_order(np.array([[5, 2], [5, 1], [9, 9]]), np.array([1, 1, 0]))
    array([2, 1, 0])
    """
    order, tied = np.arange(len(X)), np.arange(len(X))
    # One column usually settles nearly every tie, and there may be thousands.
    columns, done = np.vstack([*keys, X[:, :1].T]), 1
    while True:
        by_columns = np.lexsort(columns[::-1])
        order[tied] = order[tied[by_columns]]
        differs = np.diff(columns[:, by_columns]).any(axis=0)
        if done >= X.shape[1] or differs.all():
            return order
        shares = ~(np.append(differs, True) & np.append(True, differs))
        tied, group = tied[shares], np.append(0, differs).cumsum()[shares]
        more, done = X[order[tied], done : 16 * done].T, 16 * done
        # Copies of a patient, as over-sampling makes, differ in no column.
        telling = (np.diff(more) != 0)[:, np.diff(group) == 0].any(axis=1)
        columns = np.vstack([group, more[telling]])


def require_positive(model: object, *names: str) -> None:
    """Refuse a parameter, or a list of candidates for it, that is not a number above zero."""
    for name in names:
        if (value := getattr(model, name)) is None:
            continue
        values = np.asarray(value)
        numbers = values.size and values.dtype.kind in "iuf"
        if not (numbers and ((values > 0) & np.isfinite(values)).all()):
            raise BclitError(f"{name} must be above zero and finite, not {value!r}.")


def check_weights(sample_weight: ArrayLike | None, n_rows: int) -> np.ndarray:
    """One finite, non-negative weight a row, as a new array; all ones when there are none."""
    if sample_weight is None:
        return np.ones(n_rows)
    weight = np.array(np.asarray(sample_weight), np.float64)
    if weight.shape != (n_rows,):
        raise BclitError(
            f"sample_weight has shape {weight.shape}; give one weight a patient, {n_rows} in all."
        )
    if not (np.isfinite(weight).all() and (weight >= 0).all() and weight.any()):
        raise BclitError("The weights must be finite, not negative, and not all zero.")
    return weight


def check_labels(labels: ArrayLike) -> np.ndarray:
    """One known class for each patient."""
    values = np.asarray(labels)
    if values.dtype.names:
        raise BclitError("These are survival outcomes. Use Classification.at_horizon(y, horizon).")
    if values.ndim != 1 or pd.isna(pd.Series(labels)).any():
        raise BclitError("Give one label for each patient, and leave out those who have none.")
    if values.dtype == object:
        if len({isinstance(label, str) for label in values}) > 1:
            raise BclitError("The labels mix text and numbers. Write them in one way.")
        values = pd.Series(values).infer_objects().to_numpy()
    if values.dtype.kind == "f" and not (np.isfinite(values) & (values == values.round())).all():
        raise BclitError("The labels are measurements, not classes. Use Regression(values).")
    return values


def check_numbers(numbers: ArrayLike) -> np.ndarray:
    """One finite number for each patient."""
    values = np.asarray(numbers)
    if values.ndim == 1 and not values.dtype.names:
        values = pd.to_numeric(pd.Series(values), errors="coerce").to_numpy(float, na_value=np.nan)
        if np.isfinite(values).all():
            return values
    raise BclitError("Give one finite number for each patient, and leave out those who have none.")


def check_classes(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The classes, of which there must be two or more, and each patient's code from 0."""
    check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise BclitError(
            f"The patients are all in one class ({classes[0]}), so there is nothing to tell "
            "apart. Use more patients or another definition of the classes."
        )
    return classes, codes


def check_risks(risk: ArrayLike, patients: int) -> np.ndarray:
    """One chance from 0 to 1 for each patient."""
    try:
        chances = np.atleast_1d(np.squeeze(np.asarray(risk, dtype=float)))
    except (TypeError, ValueError):
        raise BclitError("The risks must be numbers from 0 to 1, with none missing.") from None
    if chances.shape != (patients,):
        raise BclitError(
            f"The risks have shape {chances.shape}; give one a patient, {patients} in all."
        )
    if np.isnan(chances).any():
        raise BclitError("Some risks are missing. Predict them, or leave those patients out.")
    if chances.min() < 0 or chances.max() > 1:
        raise BclitError(
            "A risk is the chance of an event by the horizon, from 0 to 1, and some of these lie "
            "outside that. Divide percentages by 100. For a survival model, take one minus its "
            "survival function at the horizon, not the score that predict() gives."
        )
    return chances
