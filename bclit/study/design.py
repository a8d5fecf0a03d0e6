"""A study as it is fixed before any model is fitted: who, which predictors, which models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from bclit import evaluation as ev
from bclit.baselines import PredictBreast
from bclit.cohorts import Cohort
from bclit.core.checks import check_choice
from bclit.errors import BclitError, suggest
from bclit.evaluation.follow_up import FollowUp
from bclit.evaluation.risk_model import RiskModel
from bclit.study import matching
from bclit.study.models import WithSignature, risk_model, written_cox
from bclit.study.ready_made import from_column, from_predict
from bclit.study.signatures import Signature, read_signature
from bclit.study.terms import Terms
from bclit.survival.kaplan_meier import KaplanMeier

MODEL, WITHOUT_MARKERS = "the model", "without markers"
CONTROL = "ridge_cox"
# With "auto", the model is the first of these for which there are enough events a coefficient.
EVENTS_A_TERM = {"cox": 10, "linear_cox": 5, "ridge_cox": 0}


class Entry(NamedTuple):
    """A model, and the columns that it is given."""

    model: Any
    columns: list[str]

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> "Entry":
        return Entry(clone(self.model).fit(X[self.columns], y), self.columns)

    def risk(self, X: pd.DataFrame) -> np.ndarray:
        return self.model.risk(X[self.columns])


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """What :func:`plan` has checked and matched.

    Attributes
    ----------
    home, away
        The development cohort, and the validation cohort if there is one.
    X, away_X
        Their predictors, under the same names.
    entries
        The reader's model, unless she gave risks, and those that it is read against.
    model_name
        The model as it was named, or a phrase for the source of ``given_risk``.
    predictors, markers
        The clinical columns, and those of them whose added value is in question.
    signature, measured
        The signature as given, and the part of it that the cohorts measure.
    given_risk
        Risks that needed no fitting, for the patients of ``judged``.
    """

    home: Cohort
    away: Cohort | None
    horizon: float
    X: pd.DataFrame
    away_X: pd.DataFrame | None
    entries: dict[str, Entry]
    model_name: str
    predictors: list[str]
    markers: list[str]
    signature: Signature | None
    measured: Signature | None
    given_risk: np.ndarray | None
    rescales_genes: bool

    @property
    def cohorts(self) -> list[Cohort]:
        return [self.home] if self.away is None else [self.home, self.away]

    @property
    def judged(self) -> Cohort:
        """The cohort that has the last word."""
        return self.cohorts[-1]

    @property
    def is_external(self) -> bool:
        """Whether the model is judged on a cohort that had no part in making it."""
        return self.away is not None or self.given_risk is not None


def plan(
    home: Cohort,
    away: Cohort | None = None,
    *,
    horizon: float = 5.0,
    model: Any = "auto",
    predictors: Sequence[str] = (),
    markers: Sequence[str] = (),
    blocks: Sequence[str] = (),
    signature: Sequence[str] | Mapping[str, float] | str = (),
    risk: str = "",
    follow_up: str = "auto",
    comparable: Sequence[str] = (),
    seed: int = 0,
) -> Study:
    """Check a study and match its cohorts. The arguments are the chapter's parameters.

    Examples
    --------
    >>> from bclit import cohorts
    >>> study = plan(cohorts.load("gbsg2"), predictors=["age", "nodes"], markers=["pr_fmol"])
    >>> study.model_name, list(study.entries)
    ('cox', ['the model', 'without markers', 'clinical model', 'trivial'])
    """
    cohorts = [home] if away is None else [home, matching.same_endpoint(home, away)]
    genes, given = read_signature(signature), None
    chosen = None if model == "auto" else risk_model(model, horizon, seed)
    published = chosen is not None and isinstance(chosen.estimator, PredictBreast)
    if (risk or published) and (genes or blocks or markers or (risk and chosen)):
        raise BclitError(
            "A column of risks, or PREDICT, is judged with no fitting, so it cannot be combined "
            "with another `model`, a `signature`, `markers` or `blocks`."
        )
    if risk or published:
        given = (
            from_column(cohorts[-1], risk, horizon) if risk else from_predict(cohorts[-1], horizon)
        )
        cohorts[-1] = given.cohort
    for cohort in cohorts:
        _check_horizon(cohort, horizon)

    home, markers = cohorts[0], [_name(cohorts[0], name) for name in markers]
    every = [
        name for name in home.clinical if matching.heading_key(name) != matching.heading_key(risk)
    ]
    names = list(dict.fromkeys([*([_name(home, name) for name in predictors] or every), *markers]))
    clinical = pd.DataFrame({n: matching.variable(home, n) for n in names}, home.clinical.index)
    tables = [clinical]
    tables += [matching.matched(clinical, home.name, other, comparable) for other in cohorts[1:]]
    for block in blocks:
        tables = _joined(tables, matching.shared_features(cohorts, block), block not in comparable)
    measured, rescales = genes and _measured(genes, cohorts), "expression" not in comparable
    if measured:
        parts = [cohort.blocks["expression"][measured.columns(cohort)] for cohort in cohorts]
        tables = _joined(tables, parts, rescales)

    entries, columns = {}, list(tables[0])
    basic = [name for name in names if name not in markers]
    if not given:
        if not columns:
            raise BclitError(
                f"{home.name} has no clinical covariates. List some in its cohort file, give a "
                "`signature`, or add -p blocks expression."
            )
        if chosen is None:
            model = "elastic_net" if blocks else _suited(clinical, home, horizon, bool(measured))
            chosen = risk_model(model, horizon, seed)
        elif blocks and written_cox(chosen):
            raise BclitError(f"{model} has no penalty for a block. Try elastic_net or forest.")
        if check_choice("follow_up", follow_up, ["auto", "cut", "whole"]) != "auto":
            chosen.set_params(cut=follow_up == "cut")
        whole: Any = chosen
        if measured:
            whole = WithSignature(chosen, columns[-len(measured.genes) :], measured.weights)
        entries[MODEL] = Entry(whole, columns)
        if markers and basic:
            entries[WITHOUT_MARKERS] = Entry(whole, [c for c in columns if c not in markers])
    is_control = model == CONTROL and columns == basic and follow_up != "whole"
    if basic and not is_control:
        entries[ev.CLINICAL_ONLY] = Entry(risk_model(CONTROL, horizon), basic)
    entries[ev.TRIVIAL] = Entry(RiskModel(KaplanMeier(), horizon), [])
    label = Path(model).name if isinstance(model, str) else type(model).__name__
    return Study(
        home=home,
        away=cohorts[1] if away is not None else None,
        horizon=horizon,
        X=tables[0],
        away_X=tables[1] if away is not None else None,
        entries=entries,
        model_name=given.source if given else label,
        predictors=names,
        markers=markers,
        signature=genes,
        measured=measured,
        given_risk=given.risk if given else None,
        rescales_genes=rescales,
    )


def _name(cohort: Cohort, name: str) -> str:
    """The cohort's own spelling of a predictor."""
    values = matching.variable(replace(cohort, annotations=pd.DataFrame()), name)
    if values is None:
        known = suggest(name, [*cohort.clinical, *cohort.standard])
        raise BclitError(f"{cohort.name} has no covariate {name!r}. {known}")
    return str(values.name)


def _check_horizon(cohort: Cohort, horizon: float) -> None:
    y = cohort.y
    try:
        events = FollowUp(y, horizon).event.sum()
    except BclitError as error:
        raise BclitError(f"In {cohort.name}, times are in years. {error}") from None
    if events < 2:
        raise BclitError(f"{cohort.name} has too few events by {horizon:g} years to judge a model.")


def _suited(clinical: pd.DataFrame, home: Cohort, horizon: float, signature: bool) -> str:
    events = FollowUp(home.y, horizon).event.sum()
    for name, needed in EVENTS_A_TERM.items():
        terms = len(Terms(splines=name == "cox").fit(clinical).means_) + signature
        if terms and events >= needed * terms:
            break
    return name


def _measured(signature: Signature, cohorts: list[Cohort]) -> Signature:
    for cohort in cohorts:
        cohort.require(blocks=("expression",))
    measured = signature.measured_in(*cohorts)
    if not measured.genes:
        raise BclitError(
            f"None of the signature's genes, such as {', '.join(signature.genes[:5])}, is "
            f"measured in {' and in '.join(cohort.name for cohort in cohorts)}."
        )
    return measured


def _joined(
    tables: list[pd.DataFrame], features: list[pd.DataFrame], rescale: bool
) -> list[pd.DataFrame]:
    """Each cohort's table with its features after it, under names that are still free."""
    ours, *theirs = features
    names = [str(name) for name in ours]
    while not tables[0].columns.intersection(names).empty:
        names = [f"{name}'" if name in tables[0] else name for name in names]
    parts = [ours, *(matching.rescaled(ours, each) if rescale else each for each in theirs)]
    return [
        pd.concat([table, part.set_axis(names, axis=1)], axis=1)
        for table, part in zip(tables, parts, strict=True)
    ]
