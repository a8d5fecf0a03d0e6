"""Why a model gives one patient the risk that it does."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bclit.errors import BclitError


def explain(
    risk_of: Callable[[pd.DataFrame], ArrayLike],
    patient: pd.DataFrame,
    others: pd.DataFrame,
    facts: Mapping[str, Sequence[str]] | None = None,
) -> pd.Series:
    """Tell how much each of a patient's variables raises or lowers her predicted risk.

    The effects describe the model, not causes, and need not add up.

    Parameters
    ----------
    risk_of : callable
        A function from a table of patients to their risks.
    patient : DataFrame
        A table of one row.
    others : DataFrame
        The patients whose values replace hers.
    facts : mapping, optional
        Names for groups of columns that are replaced together. By default each column is one.

    Returns
    -------
    Series
        Her risk, less its mean when one variable at a time takes each of the others' values.
        The largest come first.

    Examples
    --------
    >>> others = pd.DataFrame({"age": [40, 60], "nodes": [0, 2]})
    >>> her = pd.DataFrame({"age": [50], "nodes": [4]})
    >>> explain(lambda table: table.age + 10 * table.nodes, her, others).to_dict()
    {'nodes': 30.0, 'age': 0.0}
    """
    facts = facts or {column: [column] for column in patient}
    if len(patient) != 1 or others.empty:
        raise BclitError("Give one patient, as a table of one row, and some others to compare.")
    named = {column for columns in facts.values() for column in columns}
    if absent := named - set(patient.columns.intersection(others.columns)):
        raise BclitError(f"Both tables need the columns {', '.join(sorted(map(str, absent)))}.")
    copies = patient.iloc[np.zeros(len(others), int)].reset_index(drop=True)
    own, effects = np.asarray(risk_of(patient)).item(), {}
    for fact, columns in facts.items():
        swapped = copies.copy()
        swapped[list(columns)] = others[list(columns)].reset_index(drop=True)
        effects[fact] = own - np.asarray(risk_of(swapped)).mean()
    return (
        pd.Series(effects, name="value").rename_axis("fact").sort_values(key=abs, ascending=False)
    )
