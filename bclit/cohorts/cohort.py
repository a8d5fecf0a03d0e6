"""The one shape that every data source is read into."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bclit.cohorts.genes import current_symbols
from bclit.cohorts.own.headings import usual_name
from bclit.errors import BclitError, suggest

STANDARD = ("age", "size_mm", "grade", "nodes", "node_positive", "er")
PER_YEAR = {"days": 365.25, "months": 12.0, "years": 1.0}


@dataclass(frozen=True, repr=False, eq=False)
class Cohort:
    """Patients with their predictors and outcomes. Every table has the same rows, in one order.

    :func:`load` and :func:`from_frames` make one. Each parameter is also an attribute.

    Parameters
    ----------
    name, title : str
        The name that :func:`load` takes, and a phrase for prose.
    clinical : DataFrame
        Predictors only, numeric or categorical, indexed by patient. Values may be missing.
    blocks : dict of DataFrame
        Feature tables by name; genes are in ``"expression"``.
    outcomes : DataFrame
        ``time`` in years and ``event`` as booleans, or a categorical ``label``, or all three.
    endpoint : str
        What an event is, such as ``"death"``.
    endpoints : dict of DataFrame
        Further endpoints by name, each with ``time`` and ``event``, which may be missing.
    competing_times : dict of Series
        For each endpoint that has a competing event, the time of that event, missing for those who
        did not have it. Each Series is named after the event. :attr:`y_competing` reads them.
    treatments : tuple of str
        The columns of ``clinical`` that record treatment.
    standard : DataFrame
        Those of ``age`` (years), ``size_mm``, ``grade`` (1 to 3), ``nodes`` (count),
        ``node_positive`` and ``er`` (0 or 1) that the cohort has, coded alike in all cohorts.
    annotations : DataFrame
        Facts that are neither predictors nor outcomes, such as the year of diagnosis or another
        model's risks.
    symbols : dict
        The current gene symbol of each expression column that has one.
    without_outcome : Cohort or None
        The clinical data and blocks of patients who were excluded only for lack of an outcome.
    excluded : dict
        The number of patients left out, by reason.
    notes : tuple of str
        What a reader should know about how the data were read.
    checksums : dict
        SHA-256 of each source file, by file name.
    public : bool
        Whether pages may show small counts, as for published data or with ``private: false``.
    stands_in_for : str or None
        The cohort that could not be had, when this one takes its place.
    source : str or None
        The built-in cohort that these patients come from, or None for a user's own.

    Examples
    --------
    >>> from bclit.cohorts import load
    >>> patients = load("rotterdam").with_endpoint("relapse")
    >>> patients.competing_event, np.bincount(patients.y_competing["cause"])
    ('death without relapse', array([1269, 1518,  195]))
    """

    name: str
    title: str
    clinical: pd.DataFrame
    blocks: dict[str, pd.DataFrame]
    outcomes: pd.DataFrame
    endpoint: str = "event"
    endpoints: dict[str, pd.DataFrame] = field(default_factory=dict)
    competing_times: dict[str, pd.Series] = field(default_factory=dict)
    treatments: tuple[str, ...] = ()
    standard: pd.DataFrame = field(default_factory=pd.DataFrame)
    annotations: pd.DataFrame = field(default_factory=pd.DataFrame)
    symbols: dict[str, str] = field(default_factory=dict)
    without_outcome: Cohort | None = None
    excluded: dict[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    checksums: dict[str, str] = field(default_factory=dict)
    public: bool = False
    stands_in_for: str | None = None
    source: str | None = None
    # Not an argument, so that every copy made by `replace` loses it.
    _whole: bool = field(default=False, init=False)

    def __len__(self) -> int:
        return len(self.clinical)

    def __repr__(self) -> str:
        parts = [f"{len(self)} patients"]
        if self.has_follow_up:
            parts.append(f"{self.outcomes['event'].sum()} events ({self.endpoint})")
        parts.append(f"{self.clinical.shape[1]} clinical")
        parts += [f"{block.shape[1]} {name}" for name, block in self.blocks.items()]
        return f"<Cohort {self.name!r}: {', '.join(parts)}>"

    def is_whole(self, name: str) -> bool:
        """Say whether this is a built-in cohort just as :func:`load` gave it.

        Parameters
        ----------
        name : str
            The built-in cohort's name.

        Returns
        -------
        bool
            False for a subgroup, another endpoint, a changed copy and a user's file of that name.
        """
        return self._whole and self.source == name

    @property
    def has_follow_up(self) -> bool:
        """Whether the outcome is a time to an event, and not only a label."""
        return "time" in self.outcomes

    @property
    def y(self) -> np.ndarray:
        """scikit-survival's structured array of ``event`` and ``time``, in years."""
        self.require(follow_up=True)
        y = np.empty(len(self), dtype=[("event", bool), ("time", float)])
        y["event"], y["time"] = self.outcomes["event"], self.outcomes["time"]
        return y

    @property
    def competing_event(self) -> str | None:
        """The event that can prevent the endpoint, such as ``"death from other causes"``.

        It is None where the data record no such event, and where none can compete, as with death.
        """
        times = self.competing_times.get(self.endpoint)
        return None if times is None else str(times.name)

    @property
    def y_competing(self) -> np.ndarray:
        """A structured array of ``cause`` and ``time``, in years.

        The cause is 0 for a censored patient, 1 for the endpoint and 2 for the competing event.
        A competing event has its own time, which may be later than the last visit in :attr:`y`.
        """
        y = self.y.astype([("cause", int), ("time", float)])
        if self.competing_event:
            times = self.competing_times[self.endpoint].to_numpy(float)
            competed = ~np.isnan(times) & (y["cause"] == 0)
            y["cause"][competed], y["time"][competed] = 2, times[competed]
        return y

    def require(
        self,
        *,
        follow_up: bool = False,
        clinical: bool = False,
        blocks: tuple[str, ...] = (),
        any_block: bool = False,
    ) -> None:
        """Raise an error that names everything asked for that this cohort lacks.

        Parameters
        ----------
        follow_up, clinical : bool, default=False
            Whether times and events, and clinical variables, are needed.
        blocks : tuple of str, default=()
            The blocks that are needed.
        any_block : bool, default=False
            Whether some block is needed, whatever its name.
        """
        missing = [f"a block named {name!r}" for name in blocks if name not in self.blocks]
        if any_block and not self.blocks:
            missing.append("a block of features")
        if follow_up and not self.has_follow_up:
            missing.append("follow-up (time and event)")
        if clinical and self.clinical.columns.empty:
            missing.append("clinical covariates")
        if missing:
            raise BclitError(f"The cohort {self.name!r} lacks {' and '.join(missing)}.")

    def take(self, rows: ArrayLike, reason: str | None = None) -> Cohort:
        """Select some of the patients.

        Parameters
        ----------
        rows : array-like
            A boolean mask, positions, or patient identifiers.
        reason : str, optional
            If given, the patients left out are counted under it in ``excluded``.

        Returns
        -------
        Cohort
            Those patients, in every table.
        """
        rows = np.asarray(rows)
        if rows.dtype.kind in "OU":
            rows = pd.Series(range(len(self)), self.clinical.index).loc[rows].to_numpy()
        elif not rows.size:
            rows = rows.astype(int)

        def cut(table: pd.DataFrame) -> pd.DataFrame:
            return table.iloc[rows] if len(table) else table

        clinical, excluded = cut(self.clinical), dict(self.excluded)
        if reason and len(clinical) < len(self):
            excluded[reason] = excluded.get(reason, 0) + len(self) - len(clinical)
        return replace(
            self,
            clinical=clinical,
            blocks={name: cut(block) for name, block in self.blocks.items()},
            outcomes=cut(self.outcomes),
            endpoints={name: cut(table) for name, table in self.endpoints.items()},
            competing_times={name: cut(times) for name, times in self.competing_times.items()},
            standard=cut(self.standard),
            annotations=cut(self.annotations),
            excluded=excluded,
        )

    def with_endpoint(self, name: str) -> Cohort:
        """Select another of the cohort's endpoints as its outcome.

        Parameters
        ----------
        name : str
            A key of ``endpoints``, in any letter case.

        Returns
        -------
        Cohort
            The patients who were followed for that endpoint. The former one joins ``endpoints``.
        """
        name = endpoint_named(name, [self.endpoint, *self.endpoints], self.name)
        if name == self.endpoint:
            return self
        known = self.take(self.endpoints[name].notna().all(axis=1), f"no record of {name}")
        endpoints = {self.endpoint: known.outcomes[["time", "event"]], **known.endpoints}
        chosen = endpoints.pop(name)
        outcomes = known.outcomes.assign(time=chosen["time"], event=chosen["event"].astype(bool))
        return replace(known, outcomes=outcomes, endpoint=name, endpoints=endpoints)

    def label_of(self, column: str) -> str:
        """Name a feature for a figure or a table.

        Parameters
        ----------
        column : str
            A column of the expression block.

        Returns
        -------
        str
            Its gene symbol or, if it has none, the column's own name.
        """
        return self.symbols.get(column, column)

    def by_symbol(self) -> pd.DataFrame:
        """Give expression with one column for each gene.

        Of a gene's probes, the most complete stands for it, and then the most variable.

        Returns
        -------
        DataFrame
            Patients in rows, and current gene symbols as columns.
        """
        columns = self._best_columns(list(self.symbols))
        return self.blocks["expression"][list(columns.values())].set_axis(list(columns), axis=1)

    def find_genes(self, names: Iterable[str]) -> dict[str, str]:
        """Find genes among the columns of the expression block.

        Parameters
        ----------
        names : iterable of str
            Columns, symbols or old symbols, in any letter case.

        Returns
        -------
        dict
            The column of each name that is measured here. A gene with several probes gets the one
            that :meth:`by_symbol` uses.
        """
        symbols = current_symbols([names] if isinstance(names, str) else names)
        wanted = set(symbols.values())
        best = self._best_columns([key for key, gene in self.symbols.items() if gene in wanted])
        columns = self.blocks["expression"].columns
        folded = dict(zip(columns.str.upper(), columns, strict=True))
        found = {
            name: name if name in columns else folded.get(name.strip().upper(), best.get(symbol))
            for name, symbol in symbols.items()
        }
        return {name: column for name, column in found.items() if column is not None}

    def _best_columns(self, columns: list[str]) -> dict[str, str]:
        self.require(blocks=("expression",))
        values = self.blocks["expression"][columns]
        merit = pd.DataFrame({"measured": values.count(), "spread": values.var()})
        # The best of a gene's columns comes last, and so is the one that the dictionary keeps.
        ranked = merit.sort_values(["measured", "spread"], na_position="first").index
        return dict(sorted({self.symbols[column]: column for column in ranked}.items()))


def endpoint_named(name: str, endpoints: list[str], cohort: str) -> str:
    """The endpoint's own spelling, given its name in any case or a usual synonym for a death."""
    for endpoint in [name] if name in endpoints else endpoints:
        if usual_name(endpoint) == usual_name(name):
            return endpoint
    raise BclitError(f"The cohort {cohort!r} has no endpoint {name!r}. {suggest(name, endpoints)}")
