"""A Cox model as a paper prints it, kept in a YAML file. The file is data, and is never run."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import yaml
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from bclit.core.yaml_files import read_yaml
from bclit.errors import BclitError, suggest
from bclit.evaluation.imputation import Imputer
from bclit.survival.splines import spline_terms

ANY_OTHER = "any other"
_EFFECTS = ("coefficients", "hazard_ratios")
_OF_A_CAUSE = ("endpoint", *_EFFECTS, "centre", "intercept", "baseline_survival")
_SHARED = ("units", "caps", "knots", "classes", "competing")
_FUNCTIONS = {"log": np.log, "ln": np.log, "log2": np.log2, "log10": np.log10, "sqrt": np.sqrt}
_TERM = re.compile(
    r"(?:(?P<function>log2|log10|log|ln|sqrt|)\s*\(+\s*(?P<inner>.+?)"
    r"(?:\s*\+\s*(?P<shift>\d*\.?\d+)\)?)?(?:\s*/\s*(?P<scale>\d*\.?\d+))?\s*\)|(?P<bare>.+?))"
    r"(?:\s*\^\s*(?P<power>-?\d*\.?\d+))?"
)
_CODES = {"yes": "1", "true": "1", "positive": "1", "no": "0", "false": "0", "negative": "0"}
_CODES |= {"i": "1", "ii": "2", "iii": "3", "g1": "1", "g2": "2", "g3": "3"}
_LONGEST_TERM, _LONGEST_YEARS = 200, 50


@dataclass(repr=False, eq=False)
class PublishedCox(BaseEstimator):
    """A Cox model with fixed coefficients, as :func:`read_model` returns it. It needs no fit.

    Parameters
    ----------
    content : dict
        The checked entries of a model file.
    """

    content: dict[str, Any]

    @property
    def causes(self) -> list[dict[str, Any]]:
        """The entries of the endpoint and, if there is one, of the competing event."""
        return [self.content, *filter(None, [self.content.get("competing")])]

    @property
    def years(self) -> list[float]:
        """The times for which the model gives risks; none if it has coefficients alone."""
        return list(self.content.get("baseline_survival", ()))

    def variables(self, columns: Collection[str] = ()) -> list[str]:
        """Name the variables needed from a table that has these ``columns``."""
        terms = (term for cause in self.causes for term in cause["coefficients"])
        return list(dict.fromkeys(_parsed(term, columns)[0] for term in terms))

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Learn nothing from ``X`` and ``y``."""
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        """Return the linear predictor of each row of ``X``: higher means an earlier event."""
        return self.linear_predictors(X)[:, 0]

    def predict_risk(self, X: pd.DataFrame, times: ArrayLike) -> np.ndarray:
        """Return the chance of the event for each row of ``X``, by each of ``times`` in years."""
        return self.risks(self.linear_predictors(X), times)

    def predict_survival_function(self, X: pd.DataFrame, times: ArrayLike) -> np.ndarray:
        """Return one less :meth:`predict_risk` of ``X`` and ``times``."""
        return 1 - self.predict_risk(X, times)

    def contributions(self, X: pd.DataFrame) -> list[pd.DataFrame]:
        """Return, for each cause, what each term adds for each row of ``X``; NaN for a gap."""
        if absent := [name for name in self.variables(X.columns) if name not in X]:
            raise BclitError(f"The model needs a column for {' and for '.join(absent)}.")
        return [
            pd.DataFrame({term: self._added(cause, term, X) for term in cause["coefficients"]})
            for cause in self.causes
        ]

    def linear_predictors(self, X: pd.DataFrame, impute: bool = False) -> np.ndarray:
        """Return an array of the rows of ``X`` by causes.

        A gap is an error, unless ``impute`` lets it be filled from the other terms of ``X``.
        """
        parts = pd.concat(dict(enumerate(self.contributions(X))), axis=1)
        if impute:
            parts[:] = Imputer().fit_transform(parts.to_numpy())
        elif gaps := [term for (_, term), values in parts.items() if values.isna().any()]:
            raise BclitError(f"{gaps[0]} is missing for some patients. Fill it, or leave them out.")
        sums = [parts[k].sum(axis=1) + c.get("intercept", 0) for k, c in enumerate(self.causes)]
        return np.column_stack(sums)

    def risks(self, linear: np.ndarray, times: ArrayLike) -> np.ndarray:
        """Turn ``linear`` predictors into risks by ``times``.

        With a competing event they are cumulative incidences, for which the two hazards keep
        one ratio between each year that the file lists and the next.
        """
        years, times = [0.0, *self.years], np.ravel(times).tolist()
        if absent := [time for time in times if time not in years]:
            known = ", ".join(f"{year:g}" for year in self.years) or "none"
            raise BclitError(
                f"The model has no baseline survival at {absent[0]:g} years, so it gives no risk "
                f"then. The years that it has are: {known}."
            )
        free = np.array([[1, *cause["baseline_survival"].values()] for cause in self.causes])
        steps = np.exp(linear.clip(max=50))[:, :, None] * np.diff(-np.log(free), prepend=0)
        total = steps.sum(axis=1)
        leaving = -np.diff(np.exp(-total.cumsum(axis=1)), prepend=1)
        risk = (leaving * steps[:, 0] / total.clip(1e-300)).cumsum(axis=1)
        return risk[:, [years.index(time) for time in times]].round(12)

    def to_yaml(self) -> str:
        """Return the text of a model file that :func:`read_model` reads as this model."""
        return yaml.dump(self.content, default_flow_style=None, sort_keys=False, allow_unicode=True)

    def _added(self, cause: dict[str, Any], term: str, X: pd.DataFrame) -> np.ndarray:
        name, function = _parsed(term, X.columns)
        coef, centres = cause["coefficients"][term], cause.get("centre", {})
        if isinstance(coef, dict):
            return _by_category(name, X[name], coef) - coef.get(centres.get(name), 0)
        values = pd.to_numeric(X[name].astype(object), errors="coerce").to_numpy(float)
        if (np.isnan(values) & X[name].notna()).any():
            raise BclitError(
                f"{name} has one coefficient, but holds text. Give each category its own, as in "
                f"`{name}: {{low: 0, high: 0.4}}`."
            )
        caps = self.content.get("caps", {}).get(name, np.inf)
        with np.errstate(all="ignore"):
            made = function(values.clip(*caps if isinstance(caps, list) else (None, caps)))
        if (~np.isfinite(made) & ~np.isnan(values)).any():
            raise BclitError(f"{term} is undefined for some patients, such as where {name} is 0.")
        centre = centres.get(term, function(centres[name]) if name in centres else None)
        if centre is not None and not isinstance(centre, list):
            centre = self._basis(term, np.array([centre]))
        return (self._basis(term, made) - (0 if centre is None else centre)) @ np.ravel(coef)

    def _basis(self, term: str, values: np.ndarray) -> np.ndarray:
        if cuts := self.content.get("classes", {}).get(term):
            classes = np.eye(len(cuts) + 1)[np.searchsorted(cuts, values), 1:]
            return np.where(np.isnan(values)[:, None], np.nan, classes)
        knots = self.content.get("knots", {}).get(term, [])
        harrells = [(knots[-1] - knot) / (knots[-1] - knots[0]) for knot in knots[:-2]]
        return spline_terms(values, knots) * [1, *harrells]


def _parsed(term: str, columns: Collection[str] = ()) -> tuple[str, Callable[[Any], Any]]:
    """The variable in a term such as ``log(nodes + 1)``, and what the term makes of it."""
    if term in columns or not (found := _TERM.fullmatch(term)):
        return term, np.asarray
    shift, scale, power = (
        float(found[part] or usual) for part, usual in [("shift", 0), ("scale", 1), ("power", 1)]
    )
    function = _FUNCTIONS.get(found["function"], np.asarray)
    return found["inner"] or found["bare"], lambda x: function(np.add(x, shift) / scale) ** power


def _by_category(name: str, values: pd.Series, coefficients: dict[str, float]) -> np.ndarray:
    """Each patient's coefficient. One category may go unlisted, as the reference."""

    def plain(level: Any) -> str:
        text = re.sub(r"^(-?\d+)\.0*$", r"\1", str(level).strip().casefold())
        return _CODES.get(text, text)

    listed = {plain(level): coef for level, coef in coefficients.items()}
    found = {x: coefficients.get(str(x), listed.get(plain(x))) for x in values.dropna().unique()}
    unlisted = sorted(str(level) for level, coef in found.items() if coef is None)
    if ANY_OTHER not in listed and len(unlisted) > (0 not in listed.values()):
        raise BclitError(
            f"The model lists {name} as {', '.join(coefficients)}, but the patients also have "
            f"{', '.join(unlisted[:6])}. List each category as the cohort spells it, with 0 for "
            "the reference. To cut a number into classes, use `classes`."
        )
    found = {x: listed.get(ANY_OTHER, 0.0) if coef is None else coef for x, coef in found.items()}
    return values.astype(object).map(found).to_numpy(float)


def read_model(path: str | Path) -> PublishedCox:
    """Read a model file: a Cox model's coefficients and, if it gives risks, its baseline survival.

    Parameters
    ----------
    path : str or Path
        A YAML or JSON file. The manual's page on validating your own model lists its keys.

    Returns
    -------
    PublishedCox
        The model, ready to predict.
    """
    path = Path(path).expanduser()
    if not path.is_file():
        raise BclitError(f"There is no model file {path}.")
    given = _usual_keys(read_yaml(path, as_text=True))
    try:
        return PublishedCox(_checked(given))
    except BclitError as error:
        raise BclitError(f"In the model file {path.name}: {error}") from None


def _usual_keys(given: Any) -> Any:
    """The entries with keys such as ``Baseline survival`` and ``center`` in our spelling."""
    if not isinstance(given, dict):
        return given
    keys = [re.sub("[ -]", "_", key.lower()).replace("center", "centre") for key in given]
    return dict(zip(keys, given.values(), strict=True)) if len(set(keys)) == len(keys) else given


def _checked(given: Any) -> dict[str, Any]:
    content = _cause(given, (*_OF_A_CAUSE, *_SHARED))
    content["units"] = {name: str(unit) for name, unit in _entries(given, "units").items()}
    for key, fewest in {"caps": 2, "knots": 3, "classes": 1}.items():
        content[key] = {}
        for name, entry in _entries(given, key).items():
            values = _numbers(entry if key == "caps" or isinstance(entry, list) else [entry], name)
            is_wrong = np.ndim(values) and (len(values) < fewest or (np.diff(values) <= 0).any())
            if is_wrong or (key == "caps" and np.size(values) > 2):
                raise BclitError(f"the {key} of {name} must be {fewest} or more rising numbers.")
            content[key][name] = values
    if "competing" in given:
        given["competing"] = _usual_keys(given["competing"])
        content["competing"] = other = _cause(given["competing"], _OF_A_CAUSE)
        if list(other["baseline_survival"]) != list(content["baseline_survival"]):
            raise BclitError("both causes need their baseline survival at the same years.")
        if content["centre"] and "centre" not in given["competing"]:
            raise BclitError("give `competing` its own `centre`, or `centre: {}` if it has none.")
    model = PublishedCox(content)
    used = [*model.variables(), *(term for cause in model.causes for term in cause["coefficients"])]
    for cause in model.causes:
        for key in ("centre", *_SHARED[:-1]):
            for name in set(cause.get(key, ())) - set(used):
                raise BclitError(
                    f"`{key}` names {name}, which has no coefficient. {suggest(name, used)}"
                )
        for term, coef in cause["coefficients"].items():
            wanted = len(content["classes"].get(term) or content["knots"].get(term, [0, 0])[1:])
            centre = cause["centre"].get(term)
            if np.size(coef) != wanted or (isinstance(centre, list) and len(centre) != wanted):
                raise BclitError(
                    f"{term} needs {wanted} coefficient{'s' * (wanted > 1)}. A spline has one "
                    "fewer than its `knots`, and `classes` have one for each cut."
                )
    return content


def _cause(given: Any, keys: tuple[str, ...]) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise BclitError("write lines such as `endpoint: death` and `coefficients: {age: 0.03}`.")
    for key in set(given) - set(keys):
        raise BclitError(f"there is no key {key!r}. {suggest(key, keys)}")
    if not isinstance(given.get("endpoint"), str):
        raise BclitError("say which event the model predicts, as in `endpoint: death`.")
    coefficients, ratios = (_entries(given, key) for key in _EFFECTS)
    if bool(coefficients) == bool(ratios) or max(map(len, coefficients | ratios)) > _LONGEST_TERM:
        raise BclitError("give either `coefficients` or `hazard_ratios`, as in {age: 0.03}.")
    terms: dict[str, Any] = {}
    for term, entry in (coefficients | ratios).items():
        if isinstance(entry, dict):  # A paper prints "ref" beside the reference category.
            entry = {
                level: int(bool(ratios)) if str(x).lower().startswith("ref") else x
                for level, x in entry.items()
            }
        values = _numbers(list(entry.values()) if isinstance(entry, dict) else entry, term)
        if ratios and np.min(values) <= 0:
            raise BclitError(f"the hazard ratio of {term} must be above 0. Is it a coefficient?")
        values = np.log(values).tolist() if ratios else values
        terms[term] = dict(zip(entry, values, strict=True)) if isinstance(entry, dict) else values
    centre = _entries(given, "centre")
    for name, entry in centre.items():
        if not isinstance(terms.get(name), dict):
            centre[name] = _numbers(entry, name)
        elif not isinstance(entry, str) or entry not in terms[name]:
            raise BclitError(f"the centre of {name} must be one of its listed categories.")
    baseline = {
        _numbers(re.sub(r"\s*(y|yrs?|years?)$", "", year), "a year"): _numbers([free], year)[0]
        for year, free in _entries(given, "baseline_survival").items()
    }
    years, free = np.reshape(sorted(baseline.items()), (-1, 2)).T
    if not all(
        (years > 0) & (years <= _LONGEST_YEARS) & (free > 0) & (np.diff(free, prepend=1) <= 0)
    ):
        raise BclitError(
            "`baseline_survival` gives, by year, a chance of being free of the event that lies "
            "between 0 and 1 and never rises, as in {5: 0.88, 10: 0.74}."
        )
    return {
        "endpoint": given["endpoint"],
        "coefficients": terms,
        "centre": centre,
        "intercept": _numbers([given.get("intercept", "0")], "the intercept")[0],
        "baseline_survival": dict(sorted(baseline.items())),
    }


def _entries(given: dict[str, Any], key: str) -> dict[str, Any]:
    entries = given.get(key) or {}
    if not isinstance(entries, dict):
        example = "5: 0.88" if key == "baseline_survival" else "name: value"
        raise BclitError(f"write `{key}` as pairs with a space after the colon: {{{example}}}.")
    return entries


def _numbers(entry: Any, name: str) -> Any:
    """A number or a list of them, as journals print a minus sign, a decimal point or a share."""
    values = []
    for each in entry if isinstance(entry, list) and entry else [entry]:
        text = re.sub(r"[−–‐]\s*", "-", str(each)).replace("·", ".").strip()
        value = pd.to_numeric(text.removesuffix("%"), errors="coerce")
        if not np.isfinite(value):
            raise BclitError(
                f"{name} needs a number, not {str(each or '')[:40]!r}. Write it with a decimal "
                "point, a space after the colon, and no interval."
            )
        values.append(float(text[:-1]) / 100 if text.endswith("%") else float(text))
    return values if isinstance(entry, list) else values[0]
