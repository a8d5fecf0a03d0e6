"""Risks that need no fitting: a column predicted elsewhere, or PREDICT's."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from bclit.baselines import PredictBreast
from bclit.cohorts import Cohort
from bclit.cohorts.own.baseline import TREATMENTS, as_numbers, standardised, variable_of
from bclit.cohorts.own.headings import DEATHS, usual_name
from bclit.cohorts.own.values import examples, snake
from bclit.core.checks import check_risks
from bclit.errors import BclitError
from bclit.study import matching

_WORDS = {"one": 1, "two": 2, "three": 3, "five": 5, "ten": 10, "fifteen": 15}
_SPAN = rf"(?:(?<![\d.])(\d+(?:\.\d+)?)|(?<![a-z])({'|'.join(_WORDS)}))"
_SPAN += r"[\W_]*(y(?:ea)?r?s?|m(?:o|os|ths?|onths?)?|d(?:ays?)?)(?![a-z])"
# Without a unit, only the usual horizons: "risk_1" and "risk_2" are more likely two models.
_USUAL_SPANS = {"5": 5.0, "10": 10.0, "15": 15.0, "60": 5.0, "120": 10.0}
_SPAN_ALONE = rf"(?:_t?|risk|prob|pred|y|yr|year|^p)({'|'.join(_USUAL_SPANS)})(?:_(?!gene)|$)"
_SURVIVAL = r"surv|alive|free|(^|_)(os|s|[a-z]{1,2}fs|b?css|dss)(?![a-z])"
_UNTREATED = r"(?i)(0\W+)?(no?|not|none|nil|nein|keine|nee|refused|declined)\b(?!.*\byes).*|0"
_UNTREATED += "|non|f(alse)?|un(treated|checked)|contraindicated"
# PREDICT takes a tumour as Ki-67 positive when more than this percentage of its cells stain.
KI67_THRESHOLD = 10


class Prediction(NamedTuple):
    """Values by patient, for those who have one, and a phrase for where they came from."""

    values: pd.Series
    source: str
    ranks_only: bool = False


def spoken(name: str) -> str:
    """A standard variable's name as it reads in a sentence."""
    return name.upper() if name in ("er", "pr", "her2") else re.sub("_(mm)?", " ", name).strip()


def horizon_in(heading: str) -> float | None:
    """The years that a heading such as ``risk_10y``, ``60-month risk`` or ``risk5`` names."""
    if found := re.search(_SPAN, heading.casefold()):
        return float(found[1] or _WORDS[found[2]]) / {"y": 1, "m": 12, "d": 365.25}[found[3][0]]
    found = re.search(_SPAN_ALONE, snake(heading))
    return _USUAL_SPANS[found[1]] if found else None


def from_column(column: str, cohort: Cohort, horizon: float) -> Prediction:
    """The risks in a column, or in the one that adds the horizon to its name (``risk_10y``)."""

    def fits(heading: str) -> bool:
        return abs((horizon_in(heading) or horizon) - horizon) < 0.02

    stem = snake(column) + "_"
    family = [c for c in (*cohort.clinical, *cohort.annotations) if snake(c).startswith(stem)]
    family = [c for c in family if re.fullmatch(rf"{_SPAN}|\d+", snake(c).removeprefix(stem))]
    names = [column, *sorted(filter(horizon_in, family), key=fits, reverse=True)]
    values = next((x for name in names if (x := matching.variable(cohort, name)) is not None), None)
    if values is None or not values.count():
        raise BclitError(
            f"{cohort.name} has no column of risks {column!r} that can be read. List it under "
            "`keep` in the cohort file, and `bclit cohort` will say what is wrong."
        )
    heading = str(values.name)
    if re.search(_SURVIVAL, snake(heading)) and "risk" not in snake(heading):
        raise BclitError(
            f"By its heading, {heading!r} is a chance of survival, but a risk is the chance of "
            "the event. Add a column of 1 minus its values. If it holds risks, call it 'risk'."
        )
    if not fits(heading):
        years = f"{horizon_in(heading):.3g}"
        raise BclitError(
            f"By its heading, {heading!r} holds risks at {years} years, but the horizon is "
            f"{horizon:g} years. Add -p horizon {years}, or name another column."
        )
    risks = pd.Series(check_risks(values.dropna(), values.count()), values.dropna().index)
    return Prediction(risks, f"the column `{heading}`")


def standard_variables(cohort: Cohort) -> pd.DataFrame:
    """``cohort.standard``, with those that the cohort has but does not use as covariates."""
    spare = standardised(cohort.annotations).dropna(axis=1, how="all")
    return spare.reindex(cohort.clinical.index).assign(**cohort.standard)


def predict_inputs(
    cohort: Cohort, version: str = "2.2", generation: int = 2
) -> tuple[Cohort, pd.DataFrame]:
    """The patients whom PREDICT can score, and its variables under its own names.

    Chemotherapy that is recorded only as given counts as ``generation``. A marker that cannot be
    coded as 0 or 1 is left unknown, but a treatment that cannot be read is an error.
    """
    inputs, standard = PredictBreast(version=version).inputs, standard_variables(cohort)
    required = [name for name in inputs if inputs[name].role == "required"]
    if absent := [name for name in required if name not in standard]:
        raise BclitError(
            f"PREDICT needs {' and '.join(absent)}, which {cohort.name} lacks. It takes age in "
            "years, tumour size in mm, grade, the number of positive nodes, and ER as positive "
            "or negative, each under a usual heading. `bclit draft` says why a column is not used."
        )
    table = standard[required].copy()
    for column, values in {**cohort.annotations, **cohort.clinical}.items():
        for name, coded in _coded(values, column in cohort.treatments, generation).items():
            if name in inputs and name not in required and inputs[name].allows(coded).all():
                table[name] = np.fmax(coded, table.get(name, np.nan))
            elif name in inputs and inputs[name].role == "treatment":
                raise BclitError(
                    f"PREDICT cannot tell who was treated from {column!r}, which holds "
                    f"{examples(values.dropna())}. Write it as yes and no."
                )
    kept = cohort.take(table[required].notna().all(axis=1), "missing a variable that PREDICT needs")
    for name in required:
        allowed = inputs[name].allows(table.loc[kept.clinical.index, name])
        low, *_, high = inputs[name].values
        kept = kept.take(allowed, f"{name} outside PREDICT's range of {low:g} to {high:g}")
    if not len(kept):
        raise BclitError(f"PREDICT can score nobody in {cohort.name}: {kept.excluded}.")
    return kept, table.loc[kept.clinical.index]


def _coded(values: pd.Series, is_treatment: bool, generation: int) -> dict[str, pd.Series]:
    """The known variables that a column records, as numbers."""
    name, in_words = variable_of(str(values.name)), values.dtype.kind not in "iufb"
    if name == "treatment" or (is_treatment and name not in TREATMENTS):
        found = _regimens(values, is_treatment)
    elif name in TREATMENTS and in_words:  # Any word but a denial names a drug.
        given = 1 - values.astype("string").str.fullmatch(_UNTREATED).astype(float)
        # If that makes everyone treated, one of the words may be a denial that we do not know.
        unknown = {word for word in values.dropna().unique() if variable_of(str(word)) != name}
        doubtful = len(unknown) > 1 and given.min() == 1 and given.notna().mean() > 0.9
        found = {name: -given if doubtful else given}  # A negative code is refused as unreadable.
    else:
        found = {name: as_numbers(values if in_words else values.astype(float))} if name else {}
    if "ki67" in found and found[name].max() > KI67_THRESHOLD and found[name].nunique() > 3:
        found[name] = (found[name] > KI67_THRESHOLD).astype(float).where(found[name].notna())
    if "chemotherapy" in found and found["chemotherapy"].max() <= 1:
        found["chemotherapy"] = generation * found["chemotherapy"]
    return {name: coded for name, coded in found.items() if coded.count()}


def _regimens(values: pd.Series, required: bool) -> dict[str, pd.Series]:
    """Each treatment that is named in values such as "chemo + tamoxifen"."""
    text = values.astype("string").str.replace(r"(?i) (only|alone)$", "", regex=True)
    words = text.dropna().str.casefold().str.split(r"[+,;/&](?!unk)| and | plus ").explode()
    given = words[~words.str.strip().str.fullmatch(_UNTREATED)].map(variable_of)
    if required and not given.isin(TREATMENTS.keys() - {"treatment"}).all():
        raise BclitError(
            f"PREDICT cannot tell which treatment {values.name!r} records. Call it chemotherapy, "
            "hormone therapy, trastuzumab or radiotherapy or, if it is none of those, remove it "
            "from `treatment` in the cohort file."
        )
    names = TREATMENTS.keys() & set(given)
    return {n: 1.0 * values.index.to_series().isin(given.index[given == n]) for n in sorted(names)}


def from_predict(
    cohort: Cohort, horizon: float, version: str = "2.2", generation: int = 2
) -> Prediction:
    """PREDICT's risks of death from any cause or from breast cancer, as the endpoint requires."""
    endpoint = usual_name(cohort.endpoint)
    if endpoint not in DEATHS or (endpoint == "death" and cohort.competing_event):
        followed = "an unnamed event" if endpoint == "event" else cohort.endpoint
        raise BclitError(
            "PREDICT gives the chance of death from any cause, or from breast cancer, but "
            f"{cohort.name} is followed to {'some deaths' if endpoint == 'death' else followed}. "
            "Name or select the endpoint as `endpoint: death` or `endpoint: cancer death`."
        )
    table = predict_inputs(cohort, version, generation)[1]
    years = np.minimum(np.arange(1, np.ceil(horizon) + 1), horizon)
    incidence = PredictBreast(version=version).predict_cumulative_incidence(table, years)
    source = f"PREDICT Breast {version}, given {', '.join(map(spoken, table))}"
    recorded = set(map(variable_of, [*cohort.clinical, *cohort.annotations])) - {"size"}
    if uncoded := sorted(recorded & {*PredictBreast(version=version).inputs} - {*table}):
        source += f" but not {' or '.join(map(spoken, uncoded))}, which it needs as 0 or 1"
    if "chemotherapy" in table and table["chemotherapy"].dropna().isin([0, generation]).all():
        source += f" (chemotherapy is taken as {['second', 'third'][generation - 2]} generation)"
    if absent := [spoken(n) for n in ("chemotherapy", "hormone_therapy") if n not in table]:
        source += f", with no record of {' or '.join(absent)}, which is taken as not given"
    if endpoint == "death" or cohort.competing_event:
        causes = incidence if endpoint == "death" else incidence[:, :1]
        return Prediction(pd.Series(causes[..., -1].sum(axis=1), table.index), source)
    # These data censor other deaths, so the like of their risk is the one without other causes.
    deaths = np.diff(incidence, prepend=0)
    hazard = -np.diff(np.log1p(-incidence.sum(axis=1)), prepend=0) * deaths[:, 0] / deaths.sum(1)
    net = pd.Series(-np.expm1(-hazard.sum(axis=1)), table.index)
    return Prediction(net, f"{source}, without other deaths")
