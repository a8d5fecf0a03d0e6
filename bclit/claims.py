"""The one rule that turns a published claim and our results into verdicts."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bclit.errors import BclitError
from bclit.evaluation.intervals import Estimate


@dataclass(frozen=True)
class Untested:
    """In place of a result that could not be had."""

    reason: str


@dataclass(frozen=True)
class Unclear:
    """A result whose interval cannot be trusted, such as one from under ten patients."""

    estimate: Estimate
    reason: str


Evidence = Estimate | Untested | Unclear

# With 20 splits, another seed moves an end of an interval by about this share of its distance
# from the estimate (one standard deviation). A verdict must survive such a move.
LEEWAY = 0.25


@dataclass(frozen=True)
class Margin:
    """The values of a measure that agree with a claim. ``above`` and ``below`` are strict."""

    measure: str
    at_least: float = -math.inf
    at_most: float = math.inf
    above: float = -math.inf
    below: float = math.inf

    @classmethod
    def from_rule(cls, rule: Mapping[str, Any], published: Any) -> "Margin":
        """Read a rule of ``chapter.yml``, where ``within`` counts from the published value."""
        limits = dict(rule)
        if "within" in limits:
            distance = limits.pop("within")
            limits["at_least"] = round(published - distance, 12)
            limits["at_most"] = round(published + distance, 12)
        margin = cls(**limits)
        if not str(margin):
            raise BclitError(f"The rule for {margin.measure!r} has no limit, so it cannot fail.")
        return margin

    def verdict(self, estimate: Estimate) -> str:
        """``yes`` with the interval inside, ``no`` with it wholly outside, else ``unclear``.

        Examples
        --------
        >>> Margin("AUC", at_least=0.7).verdict(Estimate(0.72, 0.65, 0.79))
        'unclear'
        """
        if self._not_too_low(estimate.low) and self._not_too_high(estimate.high):
            return "yes"
        if self._not_too_low(estimate.high) and self._not_too_high(estimate.low):
            return "unclear"
        return "no"

    def _not_too_low(self, value: float) -> bool:
        return value >= self.at_least and (value > self.above or math.isinf(self.above))

    def _not_too_high(self, value: float) -> bool:
        return value <= self.at_most and (value < self.below or math.isinf(self.below))

    def __str__(self) -> str:
        if self.at_least == self.at_most:
            return f"exactly {self.at_least:g}"
        names = ("at_least", "above", "at_most", "below")
        limits = {name.replace("_", " "): getattr(self, name) for name in names}
        return " and ".join(f"{words} {x:g}" for words, x in limits.items() if math.isfinite(x))


def judge(
    claim: Mapping[str, Any], as_published: Evidence, corrected: Evidence, own_cohort: bool
) -> dict[str, Any]:
    """Both verdicts on a claim of ``chapter.yml``, with the values and reasons behind them."""
    first = _answer(Margin.from_rule(claim["reproduced"], claim["published"]), as_published)
    second = _answer(Margin.from_rule(claim["holds"], claim["published"]), corrected)
    if not own_cohort and not isinstance(as_published, Untested):
        first |= {"verdict": "untested", "reason": "This is not the paper's cohort."}
    elif first["verdict"] == "no" and "differs" in claim:
        first |= {
            "verdict": "unclear",
            "reason": f"{first['reason']} But our inputs differ: {claim['differs']}.",
        }
    differs = claim.get("corrected_differs", claim.get("differs"))
    if own_cohort and second["verdict"] == "no" and differs:
        second["reason"] += f" This is a verdict on our inputs: {differs}."
    described = {key: claim[key] for key in ("claim", "where", "published")}
    return described | {
        "headline": claim.get("headline", False),
        "reproduced": first,
        "holds": second,
    }


_REASONS = {
    "yes": "The result lies inside the margin.",
    "no": "The result lies wholly outside the margin.",
    "unclear": "The interval reaches both inside and outside the margin.",
}


def _with_leeway(estimate: Estimate) -> Estimate:
    value, low, high = estimate.value, estimate.low, estimate.high
    return Estimate(value, low - LEEWAY * abs(value - low), high + LEEWAY * abs(high - value))


def _answer(margin: Margin, evidence: Evidence) -> dict[str, Any]:
    answer = {"measure": margin.measure, "margin": str(margin)}
    estimate = evidence.estimate if isinstance(evidence, Unclear) else evidence
    if isinstance(estimate, Estimate) and math.isnan(estimate.value):
        estimate = Untested("The measure is not defined on these patients.")
    if isinstance(estimate, Untested):
        answer |= {"verdict": "untested", "reason": estimate.reason, "result": ""}
        return answer | dict.fromkeys(("value", "low", "high"))
    if isinstance(evidence, Unclear):
        verdict, reason = "unclear", evidence.reason
    elif math.isnan(estimate.low) or math.isnan(estimate.high):
        verdict, reason = "unclear", "These patients are too few to give an interval."
    else:
        verdict = margin.verdict(estimate)
        reason = _REASONS[verdict]
        if margin.verdict(_with_leeway(estimate)) != verdict:
            verdict, reason = "unclear", "The interval ends too near the margin to be sure."
    numbers = {key: float(x) if math.isfinite(x) else None for key, x in vars(estimate).items()}
    return answer | {"verdict": verdict, "reason": reason, "result": f"{estimate}"} | numbers
