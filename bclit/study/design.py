"""A study as it is fixed before any model is fitted: who, which predictors, which models."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from bclit import evaluation as ev
from bclit.cohorts import Cohort
from bclit.core.checks import check_choice
from bclit.errors import BclitError, suggest
from bclit.evaluation.curves import is_frozen
from bclit.evaluation.follow_up import FollowUp
from bclit.study import given, matching, ready_made
from bclit.study.model_file import read_model
from bclit.study.models import SIGNATURE, WithSignature, adapter_of, risk_model, written_cox
from bclit.study.signatures import Signature, read_signature
from bclit.survival.kaplan_meier import KaplanMeier

MODEL, WITHOUT_MARKERS, WITHOUT_GENES = "the model", "without markers", "without the signature"
CONTROL = "ridge_cox"
# With "auto", the model is the first of these for which there are enough events a coefficient.
EVENTS_A_TERM = {"cox": 10, "linear_cox": 5, "ridge_cox": 0}


class Entry(NamedTuple):
    """A model, and the columns that it is given."""

    model: Any
    columns: list[str]

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> Entry:
        return Entry(clone(self.model).fit(X[self.columns], y), self.columns)

    def risk(self, X: pd.DataFrame) -> np.ndarray:
        return self.model.risk(X[self.columns])

    def predict_risk(self, X: pd.DataFrame, times: Sequence[float]) -> np.ndarray:
        return self.model.predict_risk(X[self.columns], times)


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """What :func:`plan` has checked and matched.

    Parameters
    ----------
    cohorts : list of Cohort
        The development cohort, and then each validation cohort.
    tables : list of DataFrame
        The predictors of each cohort, under the same names.
    horizons : list of float
        The years at which risks are judged. The first is the main ``horizon``.
    entries : dict
        The models that are fitted: the reader's, unless it is given, and simpler ones.
    given : dict
        What needs no fitting, by name and place in ``cohorts``: a prediction for each horizon.
    model_name : str
        The model as it was named.
    predictors, markers : list of str
        The clinical columns, and those of them whose added value is in question.
    signature, measured : Signature or None
        The signature as given, and the part of it that the cohorts measure.
    rescales_genes : bool
        Whether a validation cohort's genes are moved to the development cohort's scale.
    seed : int
        Seeds the models and the imputations.
    """

    cohorts: list[Cohort]
    tables: list[pd.DataFrame]
    horizons: list[float]
    entries: dict[str, Entry]
    given: dict[tuple[str, int], list[given.Prediction]]
    model_name: str
    predictors: list[str]
    markers: list[str]
    signature: Signature | None
    measured: Signature | None
    rescales_genes: bool
    seed: int

    @property
    def development(self) -> Cohort:
        """The cohort in which models are fitted."""
        return self.cohorts[0]

    @property
    def validation(self) -> list[Cohort]:
        """The other cohorts."""
        return self.cohorts[1:]

    @property
    def X(self) -> pd.DataFrame:
        """The predictors of the development cohort."""
        return self.tables[0]

    @property
    def horizon(self) -> float:
        """The main horizon, in years."""
        return self.horizons[0]

    @property
    def judged(self) -> Cohort:
        """The first validation cohort or, with none, the development cohort."""
        return self.cohorts[bool(self.validation)]

    @property
    def develops(self) -> bool:
        """Whether the model is fitted here, and not given or frozen."""
        return MODEL in self.entries and not is_frozen(self.pipeline)

    @property
    def pipeline(self) -> Any:
        """The reader's estimator, unfitted; None if her predictions are given."""
        return adapter_of(self.entries[MODEL].model).estimator if MODEL in self.entries else None

    def using(self, pipeline: Any) -> Study:
        """Return the same study with the estimator ``pipeline`` as the reader's model."""
        old, entries = adapter_of(self.entries[MODEL].model), dict(self.entries)
        for name, (model, columns) in self.entries.items():
            if adapter_of(model) is old:
                new = clone(old).set_params(estimator=pipeline)
                entries[name] = Entry(new if model is old else replace(model, model=new), columns)
        return replace(self, entries=entries)

    @property
    def is_external(self) -> bool:
        """Whether the model is judged on a cohort that had no part in making it."""
        return bool(self.validation) or MODEL not in self.entries


def plan(
    development: Cohort,
    validation: Cohort | Sequence[Cohort] | None = None,
    *,
    horizon: float = 5.0,
    horizons: Sequence[float] = (),
    model: Any = "auto",
    compare: Sequence[str] = (),
    predictors: Sequence[str] = (),
    markers: Sequence[str] = (),
    blocks: Sequence[str] = (),
    signature: Sequence[str] | Mapping[str, float] | str = (),
    risk: str = "",
    follow_up: str = "auto",
    time_unit: str | None = None,
    comparable: Sequence[str] = (),
    seed: int = 0,
) -> Study:
    """Check a study and match its cohorts, before any model is fitted.

    Parameters
    ----------
    development : Cohort
        Where the model is fitted.
    validation : Cohort or sequence of Cohort, optional
        Where it is then tested.
    horizon : float, default=5.0
        The main horizon, in years.
    horizons : sequence of float, default=()
        Further horizons. One model is fitted, to the longest.
    model : str or estimator, default="auto"
        What :func:`risk_model` takes; or a model file, ``"predict"``, ``"predict3"`` or ``"npi"``.
    compare : sequence of str, default=()
        Model files, those three names, or columns of risks or scores, to set beside the model.
    predictors, markers : sequence of str, default=()
        The covariates, by default all, and those that the simpler models go without.
    blocks : sequence of str, default=()
        Blocks whose every feature the model also gets.
    signature : sequence, mapping or str, default=()
        Genes that the model gets as one score; see :func:`read_signature`.
    risk : str, default=""
        A column of risks, to be judged in place of a model.
    follow_up : {"auto", "cut", "whole"}, default="auto"
        With ``"whole"``, every model also learns from events after the longest horizon.
    time_unit : {"days", "months", "years"}, optional
        The unit of time in which a frozen model was fitted.
    comparable : sequence of str, default=()
        Variables or blocks to accept as measured alike, even if their values differ widely.
    seed : int, default=0
        Seeds the models and the imputations.

    Returns
    -------
    Study
        The cohorts, their predictors and the unfitted models.

    Examples
    --------
    >>> from bclit import cohorts
    >>> study = plan(cohorts.load("gbsg2"), predictors=["age", "nodes"], markers=["pr_fmol"])
    >>> study.model_name, list(study.entries)
    ('cox', ['the model', 'without markers', 'clinical model', 'trivial'])
    """
    years = [float(horizon), *sorted({*map(float, horizons)} - {horizon})]
    cut = check_choice("follow_up", follow_up, ["auto", "cut", "whole"]) != "whole"
    genes = read_signature(signature)
    source: given.Source | None = None
    if risk:
        source = partial(ready_made.from_column, risk)
    elif given.is_given(model):
        source = given.source_of(str(model), comparable)
    if source and (genes or blocks or markers or (risk and model != "auto")):
        raise BclitError(
            "A column of risks or a published model is judged with no fitting, so it cannot be "
            "combined with another `model`, a `signature`, `markers` or `blocks`. Use `compare`."
        )
    if given.is_model_file(model):
        development = given.followed_to(read_model(model), Path(model).name, development)
    others = [validation] if isinstance(validation, Cohort) else validation or []
    cohorts = [development, *(matching.same_endpoint(development, other) for other in others)]
    for place, cohort in enumerate(cohorts):
        if cohort.name in [other.name for other in cohorts[:place]]:
            cohort = replace(cohort, name=f"{cohort.name} ({place + 1})")
        if source and (place or not others):
            known = cohort.clinical.index.isin(source(cohort, horizon).values.index)
            cohort = cohort.take(known, "no predicted risk")
        cohorts[place] = cohort
        for each in years:
            _check_horizon(cohort, each)
    sources = {MODEL: source} if source else {}
    sources |= {_label(name): given.source_of(name, comparable) for name in compare}
    made = {
        (name, place): given.at_horizons(each, cohorts[place], years)
        for name, each in sources.items()
        for place in range(bool(others), len(cohorts))
    }

    first, markers = cohorts[0], [_name(cohorts[0], name) for name in markers]
    taken = set(map(matching.heading_key, [risk, *compare]))
    every = [name for name in first.clinical if matching.heading_key(name) not in taken]
    names = list(dict.fromkeys([*([_name(first, name) for name in predictors] or every), *markers]))
    clinical = pd.DataFrame({n: matching.variable(first, n) for n in names}, first.clinical.index)
    tables = [
        clinical,
        *(matching.matched(clinical, first.name, c, comparable) for c in cohorts[1:]),
    ]
    for block in blocks:
        tables = _joined(tables, matching.shared_features(cohorts, block), block not in comparable)
    measured, rescales = genes and _measured(genes, cohorts), "expression" not in comparable
    rest = list(tables[0])
    if measured:
        parts = [cohort.blocks["expression"][measured.columns(cohort)] for cohort in cohorts]
        tables = _joined(tables, parts, rescales)

    def made_of(name: Any) -> ev.RiskModel:
        built = risk_model(name, max(years), seed)
        built.set_params(cut=cut, time_unit=time_unit if is_frozen(built.estimator) else None)
        if isinstance(name, str) and name.casefold() == "blend":  # Else it takes all for genes.
            built.set_params(estimator__n_clinical=clinical[basic].select_dtypes("number").shape[1])
        if pipeline := written_cox(built):
            if blocks:
                raise BclitError(f"{model} has no penalty for a block. Try elastic_net or forest.")
            pipeline[0].set_params(rounded=not first.public, straight=[SIGNATURE] * bool(measured))
        return built

    entries, columns = {}, list(tables[0])
    basic = [name for name in names if name not in markers]
    if not source:
        if not columns:
            raise BclitError(
                f"{first.name} has no clinical covariates. List some in its cohort file, give a "
                "`signature`, or add -p blocks expression."
            )
        if model == "auto":
            model = "elastic_net" if blocks else _suited(clinical, first, max(years), measured)
        whole = chosen = made_of(model)
        if measured:
            whole = WithSignature(chosen, columns[len(rest) :], measured.weights)
        entries[MODEL] = Entry(whole, columns)
        if markers and basic:
            entries[WITHOUT_MARKERS] = Entry(whole, [c for c in columns if c not in markers])
        if measured and rest:  # A reader's own steps may ask for the signature by name.
            same = chosen if isinstance(model, str) and ".py" not in model else made_of(CONTROL)
            entries[ev.CLINICAL_ONLY if rest == basic else WITHOUT_GENES] = Entry(same, rest)
    if basic and not (model == CONTROL and columns == basic):
        entries.setdefault(ev.CLINICAL_ONLY, Entry(made_of(CONTROL), basic))
    entries[ev.TRIVIAL] = Entry(ev.RiskModel(KaplanMeier(), max(years)), [])
    label = risk or (_label(model) if isinstance(model, str | Path) else type(model).__name__)
    study = Study(
        cohorts,
        tables,
        years,
        entries,
        made,
        label,
        names,
        markers,
        genes,
        measured,
        rescales,
        seed,
    )
    if MODEL in entries and not study.develops:  # A frozen model needs all of its columns.
        entries.pop(WITHOUT_MARKERS, None)
        entries[MODEL].fit(study.X, first.y_competing)  # It refuses now if its unit is unknown.
    return study


def _label(name: str | Path) -> str:
    return Path(name).name if given.is_model_file(name) or ".py" in str(name) else str(name)


def _name(cohort: Cohort, name: str) -> str:
    """The cohort's own spelling of a predictor."""
    values = matching.variable(replace(cohort, annotations=pd.DataFrame()), name)
    if values is None:
        known = suggest(name, [*cohort.clinical, *cohort.standard])
        raise BclitError(f"{cohort.name} has no covariate {name!r}. {known}")
    return str(values.name)


def _check_horizon(cohort: Cohort, horizon: float) -> None:
    y = cohort.y_competing
    try:
        events = FollowUp(y, horizon).event.sum()
    except BclitError as error:
        raise BclitError(f"In {cohort.name}, times are in years. {error}") from None
    # Any score on fewer than five events, such as the Brier score, would count them.
    if events < (2 if cohort.public else 5):
        raise BclitError(
            f"{cohort.name} has too few events by {horizon:g} years to judge a model: fewer than "
            "five. Choose a later horizon, or a larger group of patients."
        )


def _suited(clinical: pd.DataFrame, cohort: Cohort, horizon: float, genes: Signature | None) -> str:
    events = FollowUp(cohort.y, horizon).event.sum()
    for name, needed in EVENTS_A_TERM.items():
        encoder = ev.ClinicalEncoder(splines=name == "cox", written=True).fit(clinical)
        if 0 < needed * (len(encoder.get_feature_names_out()) + bool(genes)) <= events:
            break
    return name


def _measured(signature: Signature, cohorts: list[Cohort]) -> Signature:
    for cohort in cohorts:
        cohort.require(blocks=("expression",))
    if SIGNATURE in cohorts[0].clinical:
        raise BclitError(f"The genes' score is called {SIGNATURE}. Rename that covariate.")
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
