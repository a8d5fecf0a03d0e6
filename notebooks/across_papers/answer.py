"""The book's answer in words. Every sentence follows from the estimates, whatever they are."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from bclit import evaluation as ev
from bclit import markup
from bclit.page import Page

from .figures import over, too_few
from .inclusion import Analysis
from .pooling import ByCohort
from .women import DOWN, UP, Group

USEFUL = 0.03
NOTTINGHAM, C_INDEX = "Nottingham index", "clinical model's C-index"
# Fewer women than this give a share who relapsed that would mislead.
FEWEST_MOVED = 20


class Finding(NamedTuple):
    """The clinical model's pooled C-index in some patients, and the gain from three genes."""

    analysis: Analysis
    clinical: ev.Estimate
    gain: ev.Estimate


def above_zero(gain: ev.Estimate) -> bool:
    """Whether the interval lies above zero, to the three decimals that a page prints."""
    return bool(round(gain.low, 3) > 0)


def below_zero(gain: ev.Estimate) -> bool:
    return above_zero(-gain)


def known(*estimates: ev.Estimate) -> bool:
    return all(np.isfinite(each.value) for each in estimates)


def clinical_model(page: Page, analysis: Analysis, c_index: ev.Estimate) -> None:
    if not known(c_index):
        return
    value = c_index.value
    how_well = "well" if value >= 0.8 else "moderately well" if value >= 0.65 else "weakly"
    when = "early " if analysis.horizon <= 5 else ""
    lead = f"Clinical variables predict {when}relapse {how_well}."
    if too_few(analysis):
        lead = "These cohorts are too few to judge the clinical variables."
    page.answer(
        "The clinical model",
        "A Cox regression on age, tumour size, grade, lymph nodes and oestrogen receptor (ER)",
        f"status predicts relapse within {_years(analysis.horizon)} with a C-index (Uno's) of",
        f"**{c_index:.2f}** in {over(analysis)}. Guessing gives 0.5, and brackets hold 95% intervals.",
        lead=lead,
    )


def other_models(page: Page, analysis: Analysis, gains: ByCohort) -> None:
    index, best = gains.mean(NOTTINGHAM), gains.mean(gains.best)
    if not known(index, best):
        return
    if above_zero(index) or below_zero(index):
        fares = f"does {'better' if above_zero(index) else 'worse'} than that regression"
    elif abs(index.value) > USEFUL / 3:
        fares = "is not clearly different from that regression"
    else:
        doubt = "" if index.low > -USEFUL else ", as far as these cohorts can tell"
        fares = f"does as well as that regression{doubt}"
    beats = "beats" if above_zero(best) else "is not shown to beat"
    page.answer(
        "Simpler and more flexible models",
        f"The Nottingham index, a sum of size, grade and nodes, {fares}: its",
        f"C-index differs by {index:+.3f}. Machine learning {beats} the regression: with the",
        f"better of two methods, a random survival forest and gradient boosting, the difference is {best:+.3f}.",
        lead=_lead(analysis, f"Machine learning on them {_adds(best)}."),
    )


def when(
    page: Page, later: Analysis, periods: pd.DataFrame, by_er: list[tuple[ev.Estimate, ev.Estimate]]
) -> None:
    """``by_er`` has, for each period, the ER-positive and the ER-negative who relapsed."""
    if len(periods) < 2 or not known(*periods[C_INDEX]):
        page.say("These cohorts are not followed long enough to judge later relapse.")
        return
    early, late = periods[C_INDEX]
    (positive, negative), (late_positive, late_negative) = by_er
    reverses = _exceeds(negative, positive) and _exceeds(late_positive, late_negative)
    page.answer(
        "Late relapse",
        f"For relapse between years {later.horizon / 2:g} and {later.end:g}, the clinical model's",
        f"C-index {'falls to' if late.high < early.value else 'is'} {late:.2f} in {over(later)}.",
        "ER-positive cancers relapse less often than ER-negative ones at first, but more often later."
        if reverses
        else "",
    )


def predict(page: Page, deaths: Analysis, gains: ByCohort, ratios: pd.DataFrame) -> None:
    """``ratios`` has observed over expected deaths, by ``cohort`` and ``model``."""
    old, new = ratios.model.unique()
    ratio = ratios.pivot(index="cohort", columns="model", values="value").dropna().round(2)
    if known(first := gains.mean(old), second := gains.mean(new)):
        page.say(
            f"Against the clinical model, {old} changes the C-index by {first:+.3f} and {new} by",
            f"{second:+.3f}, in {over(deaths)}.",
            f"Deaths were {_span(ratio[old])} times what {old} expected, and "
            f"{_span(ratio[new])} times what {new} did."
            if len(ratio)
            else "",
            "Either needs its calibration checked where it is to be used.",
        )


def _span(values: pd.Series) -> str:
    least, most = values.min(), values.max()
    return f"{least:.2f}" if least == most else f"between {least:.2f} and {most:.2f}"


def table(findings: Mapping[str, Finding], heading: str) -> pd.DataFrame:
    """A row for each finding that the cohorts could give."""
    rows = []
    for label, (analysis, clinical, gain) in findings.items():
        if known(gain):
            events = sum(analysis.members[name].y["event"].sum() for name in analysis.pooled)
            counts = len(analysis.pooled), analysis.patients, events
            rows.append((label, *counts, clinical.value, gain))
    columns = [heading, "cohorts", "patients", "events", C_INDEX, "gain from three genes"]
    return pd.DataFrame(rows, columns=columns)


def genes(page: Page, main: Finding, with_all: Finding, strictest: Finding) -> None:
    """``with_all`` pools chemotherapy before surgery too, and ``strictest`` pools fewer cohorts."""
    if not known(main.gain):
        return
    pooled = main.analysis.pooled
    added = [name for name in with_all.analysis.pooled if name not in pooled]
    dropped = strictest.analysis.pooled != pooled
    page.answer(
        "Genes",
        "Adding three genes (AURKA, ESR1 and ERBB2) to the clinical model changes its C-index by",
        f"**{main.gain:+.3f}** in {over(main.analysis)}.",
        "Having seen the results, we excluded women given chemotherapy before surgery; with "
        f"them, the change is {with_all.gain:+.3f}."
        if added
        else "",
        "In a check that omits the large METABRIC cohort and any cohort lacking tumour "
        f"size, it is {strictest.gain:+.3f}."
        if dropped and known(strictest.gain)
        else "",
    )


def which_gene(page: Page, analysis: Analysis, gains: ByCohort) -> None:
    three, aurka, others = map(gains.mean, ("three genes", "AURKA alone", "ESR1 and ERBB2"))
    if not known(three, aurka, others):
        return
    alone = above_zero(aurka) and not above_zero(others)
    lead = f"One gene that marks cell division {_adds(aurka)}."
    if too_few(analysis):
        lead = "The cohorts with genes are too few for an answer; `bclit download` fetches more."
    elif not alone:
        lead = f"A set of three genes {_adds(three)}."
    page.answer(
        "Which gene",
        f"AURKA alone changes the C-index by {aurka:+.3f}, and the other two by {others:+.3f}.",
        "So the gain comes from proliferation (how fast tumour cells divide), which AURKA measures."
        if alone
        else "",
        "These cohorts cannot say whether Ki-67, a routine stain for proliferation, would do as",
        "well as AURKA.",
        lead=lead,
    )


def for_whom(
    page: Page, found: Finding, general: Finding, moves: pd.DataFrame, threshold: float
) -> None:
    """The models were refitted to these women for ``found`` and ``moves``, but not ``general``."""
    if not known(found.clinical, found.gain):
        page.say("These cohorts have too few such relapses to say for whom genes matter.")
        return
    down, up = (Group(*moves.loc[label]) for label in (DOWN, UP))
    moved = f"Too few women cross a risk of {100 * threshold:g}% to say how they fare."
    enough = min(down.patients, up.patients) >= FEWEST_MOVED and page.shows(down.events, up.events)
    if enough and known(down.percent, up.percent):
        share = 1000 / found.analysis.patients
        moved = (
            f"If low risk means a {found.analysis.horizon:g}-year relapse risk under "
            f"{100 * threshold:g}%, "
            f"the genes move {down.patients * share:.0f} women in 1,000 into the low-risk group "
            f"({down.percent.value:.1f}% of them relapsed) and {up.patients * share:.0f} out of it "
            f"({up.percent.value:.1f}% relapsed). These results show who is at risk, not who "
            "gains from treatment."
        )
    otherwise = ""
    if known(general.gain):
        otherwise = f", or by {general.gain:+.3f} if we fit it to all patients instead"
    page.answer(
        "For whom",
        "Gene tests are used in ER-positive, node-negative disease. A clinical model fitted to",
        f"such women has a C-index of {found.clinical:.2f}, and the three genes change it by",
        f"**{found.gain:+.3f}** in {over(found.analysis)}{otherwise}.",
        moved,
    )


def largest_loss(page: Page, gains: ByCohort, from_genes: ByCohort) -> None:
    """Say so if the method that does worst would trail the clinical model without genes too."""
    methods = [model for model in gains.best_of if known(gains.mean(model), from_genes.mean(model))]
    if methods:
        worst = min(methods, key=lambda model: gains.mean(model).value)
        loss, to_genes = -gains.mean(worst).value, -from_genes.mean(worst).value
        if loss > 0.01 and to_genes < loss / 3:
            page.say(
                f"The method of “{worst}” trails the clinical model by {loss:.3f} in C-index, but",
                f"its genes change its C-index by {-to_genes:+.3f}. So it trails mostly because of",
                "its prediction model, as we adapted it, and not because of the genes that it chooses.",
            )


def papers(page: Page, analysis: Analysis, gains: ByCohort, from_genes: ByCohort) -> None:
    if not gains.best:
        return
    ahead = [model for model in gains.best_of if above_zero(gains.mean(model))]
    helped = sum(above_zero(from_genes.mean(model)) for model in gains.best_of)
    lead = "No paper's method is shown to be worth using."
    if ahead:
        lead = f"{markup.counted(len(ahead), 'published method')} beat the clinical model."
    page.answer(
        "The papers' methods",
        "We adapted each paper's method to predict relapse from genes and clinical variables. The",
        f"best method's C-index differs from the clinical model's by {gains.mean(gains.best):+.3f} in",
        f"{over(analysis)}.",
        f"Of these methods, {helped or 'none'} can be shown to do better with genes than without.",
        lead=_lead(analysis, lead),
    )


def recommendation(page: Page, analysis: Analysis, choice: str, steps: pd.DataFrame) -> None:
    """``steps`` has each candidate's ``gain in C-index`` over the ``choice so far``."""
    if steps.empty:
        return
    passed_over = steps["gain in C-index"][steps["choice so far"] == choice]
    reason = ""
    if len(passed_over):
        best = max(passed_over, key=lambda gain: gain.value)
        rival = "this index" if NOTTINGHAM in choice else "it"
        reason = (
            f". None of our more complex models, even with genes, is shown to beat {rival}: "
            f"the best gain in C-index is {best:+.3f}"
        )
        if any(gain.high >= USEFUL for gain in passed_over):
            reason += f". A gain of {USEFUL}, which we would call useful, is not ruled out"
    page.answer(
        "What we would use",
        f"To predict relapse, we would choose **{choice}**{reason}.",
        "These cohorts are too few for a real choice."
        if too_few(analysis)
        else "Predicted risks need checking in each new population.",
    )


def _exceeds(one: ev.Estimate, other: ev.Estimate) -> bool:
    """Whether Newcombe's interval for the difference of two separate groups lies above zero."""
    return bool(one.value - other.value > np.hypot(one.value - one.low, other.high - other.value))


def _lead(analysis: Analysis, sentence: str) -> str:
    return "" if too_few(analysis) else sentence


def _adds(gain: ev.Estimate) -> str:
    if not above_zero(gain):
        return "adds nothing that we can detect"
    return "adds a useful amount" if gain.low >= USEFUL else "adds a little"


def _years(years: float) -> str:
    return f"{years:g} year{'s' * (years != 1)}"
