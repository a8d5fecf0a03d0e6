"""The two rules that turn a published claim and our results into verdicts."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from operator import eq, ge, gt, le, lt
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bclit.errors import BclitError, suggest
from bclit.evaluation.intervals import Estimate
from bclit.verdicts import Answer, Judgement, Verdict, in_words

__all__ = ["Runs", "Unclear", "Untested", "judge"]


@dataclass(frozen=True, eq=False)
class Runs:
    """Our run of a paper's steps, with a value for each single run as the paper would report it.

    Parameters
    ----------
    values : array-like
        One value for each split or seed. Undefined ones are left out.
    reading : str, optional
        Where the paper can be read in several ways, the one that was run. All the claims from
        one table must name the same reading.
    trivial : float, optional
        What the trivial model gets on the same measure. If that meets the margin too, a match
        with the paper shows nothing, and the answer is unclear.
    """

    values: ArrayLike
    reading: str = ""
    trivial: float = math.nan

    @property
    def defined(self) -> np.ndarray:
        """The values that are numbers."""
        values = np.asarray(self.values, dtype=float).ravel()
        return values[np.isfinite(values)]

    @property
    def spread(self) -> Estimate:
        """The mean of the runs, with their central 95%."""
        if not len(values := self.defined):
            return Estimate.exact(math.nan)
        low, high = np.quantile(values, [0.025, 0.975]).tolist()
        return Estimate(float(values.mean()) if low < high else low, low, high)


@dataclass(frozen=True)
class Untested:
    """In place of a result that could not be had.

    Parameters
    ----------
    reason : str
        A sentence that says what is lacking.
    """

    reason: str


@dataclass(frozen=True)
class Unclear:
    """A result that cannot be trusted to decide, such as one from under ten patients.

    Parameters
    ----------
    estimate : Estimate or Runs
        The result, which is still shown.
    reason : str
        A sentence that says why it decides nothing.
    """

    estimate: Estimate | Runs
    reason: str


Evidence = Estimate | Runs | Untested | Unclear

# With 20 splits, another seed moves an end of an interval by about this share of its distance
# from the estimate (one standard deviation). That a claim holds, or not, must survive such a move.
LEEWAY = 0.25

_REQUIRED = ("claim", "where", "published", "reproduced", "holds")
_OPTIONAL = ("headline", "differs", "corrected_differs", "changed")
_LIMITS = {"at least": ge, "above": gt, "at most": le, "below": lt, "exactly": eq}


@dataclass(frozen=True)
class Margin:
    """The values of a measure that agree with a claim, by limits such as ``{"above": 0}``."""

    measure: str
    limits: dict[str, float]

    @classmethod
    def from_rule(cls, rule: Mapping[str, Any], published: Any) -> Margin:
        """Read a rule of ``chapter.yml``, where ``within`` counts from the published value."""
        _check_keys(
            "A rule", rule, ("measure",), ("at_least", "above", "at_most", "below", "within")
        )
        limits = {name.replace("_", " "): x for name, x in rule.items() if name != "measure"}
        named = f"The rule for {rule['measure']!r}"
        if not all(isinstance(value, Real) for value in limits.values()):
            raise BclitError(f"{named} has a limit that is not a number.")
        if (distance := limits.pop("within", None)) is not None:
            if not isinstance(published, Real):
                raise BclitError(f"{named} uses `within`, so `published` must be a number.")
            low, high = round(published - distance, 12), round(published + distance, 12)
            limits |= {"at least": low, "at most": high} if distance else {"exactly": low}
        margin = cls(rule["measure"], {name: limits[name] for name in _LIMITS if name in limits})
        if not limits:
            raise BclitError(f"{named} has no limit, so it cannot fail.")
        if margin.verdict(Estimate(0, -math.inf, math.inf)) == Verdict.NO:
            raise BclitError(f"{named} asks for {margin}, which nothing can meet.")
        return margin

    def verdict(self, estimate: Estimate) -> Verdict:
        """``yes`` with the interval inside, ``no`` with it wholly outside, else ``unclear``.

        Examples
        --------
        >>> print(Margin("AUC", {"at least": 0.7}).verdict(Estimate(0.72, 0.65, 0.79)))
        unclear
        """
        if estimate.low in self and estimate.high in self:
            return Verdict.YES
        # Any overlap holds an end of the interval, or the middle of the limits within it.
        limits = np.clip(list(self.limits.values()), estimate.low, estimate.high)
        points = (estimate.low, estimate.high, (limits.min() + limits.max()) / 2)
        return Verdict.UNCLEAR if any(point in self for point in points) else Verdict.NO

    def __contains__(self, value: float) -> bool:
        return all(_LIMITS[name](value, limit) for name, limit in self.limits.items())

    def __format__(self, spec: str) -> str:
        return in_words(self.limits, spec or "g")


def check_claim(claim: Any) -> None:
    """Refuse an entry of ``chapter.yml`` that could not be judged."""
    _check_keys("A claim", claim, _REQUIRED, _OPTIONAL)
    published, holds, rule = claim["published"], claim["holds"], claim["reproduced"]
    if not isinstance(holds, str):
        Margin.from_rule(holds, published)
    margin = None if isinstance(rule, str) else Margin.from_rule(rule, published)
    if margin and isinstance(published, int | float) and published not in margin:
        raise BclitError(
            f"The published {published} is not {margin}, so it is no value of "
            f"{margin.measure!r}. Judge the paper's own measure, or give words."
        )


def judge(
    claim: Mapping[str, Any],
    as_published: Evidence,
    corrected: Evidence,
    own_cohort: bool,
    name: str = "",
) -> Judgement:
    """Both verdicts on a claim, with the values and reasons behind them.

    Parameters
    ----------
    claim : mapping
        An entry under ``claims`` in ``chapter.yml``.
    as_published, corrected : Estimate, Runs, Untested or Unclear
        The results of our run of the paper's steps, and of the corrected protocol.
    own_cohort : bool
        Whether these are the paper's patients. On others, nothing can be reproduced.
    name : str, optional
        The claim's id.

    Returns
    -------
    Judgement
        The claim with both answers.
    """
    differs = claim.get("differs", "") * own_cohort
    reproduced = _answer(claim, "reproduced", as_published, differs)
    holds = _answer(claim, "holds", corrected, claim.get("corrected_differs", differs) * own_cohort)
    if reproduced.result and not own_cohort:
        reason = "These are not the paper's patients, so its result cannot be checked."
        reproduced = replace(reproduced, verdict=Verdict.UNTESTED, reason=reason)
    elif reproduced.verdict == Verdict.NO and differs:
        reason = f"{reproduced.reason} That may be because our data or settings differ."
        reproduced = replace(reproduced, verdict=Verdict.UNCLEAR, reason=reason)
    text, where, published = (claim[key] for key in ("claim", "where", "published"))
    headline, changed = claim.get("headline", False), claim.get("changed", "")
    return Judgement(name, text, where, published, reproduced, holds, headline, own_cohort, changed)


def _check_keys(
    what: str, entry: Any, required: tuple[str, ...], optional: tuple[str, ...]
) -> None:
    if not isinstance(entry, Mapping):
        raise BclitError(f"{what} must give {', '.join(required)} by name, not {entry!r}.")
    known = (*required, *optional)
    for key in entry:
        if key not in known:
            raise BclitError(f"{what} has no key {key!r}. {suggest(str(key), known)}")
    if missing := [key for key in required if key not in entry]:
        raise BclitError(f"{what} lacks {' and '.join(missing)}.")


def _answer(claim: Mapping[str, Any], question: str, evidence: Evidence, differs: str) -> Answer:
    if isinstance(rule := claim[question], str):
        return Answer(Verdict.UNTESTED, rule)
    margin = Margin.from_rule(rule, claim["published"])
    found = evidence.estimate if isinstance(evidence, Unclear) else evidence
    if isinstance(found, Untested):
        return Answer(Verdict.UNTESTED, found.reason, margin.measure, margin.limits)
    # An interval for new patients plays no part in the question of reproduction.
    runs = found if isinstance(found, Runs) else Runs([found.value])
    estimate = found if question == "holds" and isinstance(found, Estimate) else runs.spread
    if math.isnan(estimate.value):
        reason = "The measure is not defined on these patients."
        return Answer(Verdict.UNTESTED, reason, margin.measure, margin.limits)
    plain = claim.get("headline")
    percent = question == "holds" and isinstance(plain, Mapping) and plain.get("percent", False)
    result = _printed(estimate, margin, percent)
    if estimate is not found:
        result = re.sub(r" \((\S+) to \1\)", "", result)  # Runs that print alike show no range.
        result = result.replace("(", f"(mean of {len(runs.defined)} runs; central 95% of runs: ")
    if isinstance(evidence, Unclear):
        verdict, reason = Verdict.UNCLEAR, evidence.reason
    elif question == "holds":
        verdict, reason = _holds(margin, estimate, format(margin, ".0%" if percent else ""))
    elif isinstance(claim["published"], Real):
        verdict, reason = _reproduces_number(margin, estimate, claim["published"])
    else:
        verdict, reason = _reproduces_words(margin, runs.defined)
    if verdict == Verdict.YES and runs.trivial in margin:
        verdict = Verdict.UNCLEAR
        reason += f" But a model with no predictors would agree too: it gets {runs.trivial:.3f}."
    ends = (estimate.value, estimate.low, estimate.high)
    value, low, high = (float(x) if math.isfinite(x) else None for x in ends)
    notes = differs and f"Why we may differ from the paper: {differs}.", runs.reading.rstrip(".")
    return Answer(verdict, reason, margin.measure, margin.limits, result, value, low, high, *notes)


def _printed(estimate: Estimate, margin: Margin, percent: bool) -> str:
    """The estimate, with digits enough that no number is rounded onto a limit of the margin."""
    limits, ends = margin.limits.values(), (estimate.value, estimate.low, estimate.high)
    gap = min((abs(x - y) for x in ends for y in limits if abs(x - y) > 1e-9), default=1)
    digits = math.ceil(-math.log10(2 * min(gap, 1)))
    if min(limits) >= 2 and estimate.low != estimate.high:  # A mean of counts.
        return format(estimate, f".{max(digits, 1)}f")
    return format(estimate, f".{max(digits - 2, 0)}%" if percent else f".{digits}f" * (digits > 3))


def _reproduces_number(margin: Margin, runs: Estimate, published: Any) -> tuple[Verdict, str]:
    if runs.value in margin:
        return Verdict.YES, f"To agree with the paper it should be {margin}, and it is."
    missed = f"To agree with the paper it should be {margin}"
    if runs.low == runs.high:
        return Verdict.NO, f"{missed}, and it is not."
    if runs.low <= published <= runs.high:
        return Verdict.YES, f"The paper's {published} is inside the central 95% of our runs."
    return Verdict.NO, f"{missed}. It is not, and the central 95% of our runs omits {published}."


def _reproduces_words(margin: Margin, values: np.ndarray) -> tuple[Verdict, str]:
    met, total = sum(value in margin for value in values), len(values)
    count = {0: "none", total: "each"}.get(met, met)
    found = f". That is so in {count} of our {total} runs."
    one = f", and it is{'' if met else ' not'}."
    reason = f"The claim needs it to be {margin}{found if total > 1 else one}"
    if 2 * met > total:
        return Verdict.YES, reason
    if 20 * met < total:
        return Verdict.NO, reason
    return Verdict.UNCLEAR, f"{reason} So it can happen, but it is not the usual result."


def _holds(margin: Margin, estimate: Estimate, limit: str) -> tuple[Verdict, str]:
    value, low, high = estimate.value, estimate.low, estimate.high
    if math.isnan(low) or math.isnan(high):
        return Verdict.UNCLEAR, "These patients are too few to give an interval."
    verdict, needs = margin.verdict(estimate), f"The claim needs it to be {limit}"
    if low == high:
        return verdict, f"{needs}, and it is{'' if verdict == Verdict.YES else ' not'}."
    if verdict == Verdict.UNCLEAR:
        return verdict, f"{needs}. The 95% interval neither confirms that nor rules it out."
    says = "confirms that" if verdict == Verdict.YES else "rules that out"
    wider = Estimate(value, low - LEEWAY * abs(value - low), high + LEEWAY * abs(high - value))
    if margin.verdict(wider) != verdict:
        return Verdict.UNCLEAR, f"{needs}. The interval only just {says}; a new seed might not."
    return verdict, f"{needs}, and the 95% interval {says}."
