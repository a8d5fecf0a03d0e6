"""A page on which a private cohort's shares are too coarse to give its class sizes back."""

from dataclasses import replace
from typing import Any

import numpy as np

from bclit.claims import Evidence, Runs, Unclear
from bclit.cohorts import Cohort
from bclit.evaluation import Estimate
from bclit.page import Page

DECIMALS = 2


class RoundingPage(Page):
    """Rounds a private cohort's results, since an accuracy in full reveals its denominator.

    Give ``figure`` a function that draws, so that the drawing is made from the rounded values too.
    """

    rounds = True

    @property
    def digits(self) -> int:
        """The decimals with which a sentence or table may give a share."""
        return DECIMALS if self.private else 3

    @property
    def percent(self) -> str:
        """The format in which a sentence may give a percentage."""
        return f".{self.digits - 2}%"

    def load(self, cohort: str, paper: str | None = None, stand_in: str | None = None) -> Cohort:
        patients = super().load(cohort, paper, stand_in)
        if self.private:
            self.say(
                "To protect privacy, shares are rounded to two decimals, or whole percentages."
            )
        return patients

    def decide(self, **evidence: tuple[Evidence, Evidence]) -> None:
        if self.private:
            evidence = {claim: (rounded(a), rounded(b)) for claim, (a, b) in evidence.items()}
        super().decide(**evidence)


def rounded(result: Any) -> Any:
    """A result to two decimals. An interval only widens, so it decides nothing that it did not."""
    match result:
        case Unclear():
            return replace(result, estimate=rounded(result.estimate))
        case Runs():
            values = np.round(result.defined, DECIMALS)
            return replace(result, values=values, trivial=rounded(result.trivial))
        case Estimate(value, low, high) if low == high:
            return Estimate.exact(rounded(value))
        case Estimate(value, low, high):
            scale = 10**DECIMALS
            ends = np.floor(low * scale) / scale, np.ceil(high * scale) / scale
            return Estimate(rounded(value), *map(float, ends))
        case float():
            return round(result, DECIMALS)
    return result
