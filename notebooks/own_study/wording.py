"""Results as the sentences that the pages, the summary and the Word report share."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from sklearn.base import clone

from bclit import cohorts, markup, study
from bclit import evaluation as ev
from bclit.cohorts import Cohort
from bclit.cohorts.own.headings import usual_name
from bclit.core.fitting import steps_of
from bclit.evaluation.curves import kind_of
from bclit.evaluation.follow_up import FollowUp
from bclit.evaluation.risk_model import FEWEST_COMPETING
from bclit.page import Page
from bclit.study import judging, sample_size
from bclit.study.design import WITHOUT_GENES, WITHOUT_MARKERS, Study
from bclit.study.models import adapter_of, written_cox
from bclit.study.performance import Case
from bclit.study.random_lists import Standing
from bclit.study.ready_made import spoken

_KINDS = {
    "cox": "a Cox regression with restricted cubic splines",
    "linear_cox": "a Cox regression with straight-line effects",
    "ridge_cox": "a Cox regression with splines and a ridge penalty",
    "elastic_net": "a Cox regression with an elastic-net penalty",
    "forest": "a random survival forest",
    "boosting": "a gradient-boosted Cox model",
}
_TITLES = {
    ev.CLINICAL_ONLY: "the clinical model",
    ev.TRIVIAL: "the trivial model",
    WITHOUT_MARKERS: "the model without markers",
    WITHOUT_GENES: "the model without the signature",
    "predict": "PREDICT",
    "predict3": "PREDICT 3.2",
    "npi": "the Nottingham index",
}


def listed(words: Iterable[str], mark: str = "") -> str:
    words = [f"{mark}{word}{mark}" for word in words]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def estimate(table: pd.DataFrame, measure: str) -> ev.Estimate:
    return ev.Estimate(*table.loc[measure, ["value", "low", "high"]])


def title(name: str) -> str:
    return _TITLES.get(name.casefold(), f"`{name}`")


def heading(name: str) -> str:
    """A model's name in a table or a legend."""
    return title(name).removeprefix("the ") if name.casefold() in _TITLES else name


def years(*horizons: float) -> str:
    return f"{listed(f'{each:g}' for each in sorted(horizons))} year{'s' * (horizons != (1,))}"


def outcome(plan: Study, *horizons: float) -> str:
    event = plan.development.endpoint
    return f"{'the ' * (event == 'event')}{event} within {years(*horizons or [plan.horizon])}"


def place(plan: Study, case: Case) -> str:
    """Which patients, and at which horizon if there are several."""
    held_out = " (held-out risks)" * (plan.develops and not plan.validation)
    return f"`{case.cohort.name}`{held_out}" + f" at {years(case.horizon)}" * (
        len(plan.horizons) > 1
    )


def question(plan: Study) -> str:
    event, names = outcome(plan, *plan.horizons), [cohort.name for cohort in plan.cohorts]
    if not plan.develops:
        judged = listed(names[1:] or names, "`")
        return f"We judge predictions of {event} in {judged}, with no refitting. They come from {source(plan)}."
    start = f"We develop a model of {event} in the cohort `{names[0]}`"
    if plan.validation:
        return f"{start}, and validate it in {listed(names[1:], '`')}."
    return f"{start}. No second cohort was given, so it is **validated internally only**."


def source(plan: Study, name: str = study.MODEL) -> str:
    made = plan.given.get((name, int(bool(plan.validation))))
    return made[0].source if made else f"`{plan.model_name}`, a model that was fitted beforehand"


def meaning_of_risk(plan: Study) -> str:
    event = plan.development.endpoint
    if other := plan.judged.competing_event:
        kind = "predicted and judged as" if plan.develops else "judged against observed"
        return f"{other[0].upper()}{other[1:]} is a competing event, so risks are {kind} cumulative incidences: the chance that {event} comes first."
    if usual_name(event) == "death" or "or death" in event:
        return ""
    return (
        "No competing events are recorded, so anyone who died of another cause counts as censored. "
        "A risk is then the chance in a world without such deaths, which overstates the real one."
    )


def cautions(plan: Study) -> dict[str, str]:
    found = {}
    for other in plan.validation:
        if shared := cohorts.overlap(plan.development, other):
            found[f"The cohort {other.name} overlaps"] = (
                f"{shared} The validation is then too optimistic."
            )
        if bool(other.competing_event) != bool(plan.development.competing_event):
            found["Competing events are recorded unevenly"] = (
                f"Only one of `{plan.development.name}` and `{other.name}` records them. Where they "
                "are censored, risks come out higher, so calibration is not judged like for like."
            )
    if not (plan.develops or plan.is_external):
        found["These may be the model's own training patients"] = (
            "A model that was fitted beforehand cannot be cross-validated. If it was fitted to these "
            "patients, every result here is too optimistic. Give a new cohort as `validation`."
        )
    return found


def inestimable(table: pd.DataFrame) -> str:
    """What is wrong with those of a Cox model's terms that have no hazard ratio."""
    terms = table.index[table.value.isna() & (table.coefficient != 0)]
    return (
        f"The effect of {listed(terms, '`')} cannot be estimated: it has almost no events on one side, or "
        "follows from the other terms. The risks of the patients concerned are not to be trusted."
    ) * bool(len(terms))


def kind_of_model(plan: Study) -> str:
    steps = ", then ".join(type(step).__name__ for _, step in steps_of(plan.pipeline))
    kind = _KINDS.get(plan.model_name, f"`{plan.model_name}` ({steps})")
    parts, genes = (
        [f"`{name}`" for name in plan.predictors],
        plan.measured.genes if plan.measured else (),
    )
    if features := plan.X.shape[1] - len(parts) - len(genes):
        parts.append(markup.counted(features, "molecular feature"))
    if plan.measured:
        weights = "given" if plan.measured.weights else "learnt"
        parts.append(f"a signature of {markup.counted(len(genes), 'gene')} with {weights} weights")
    adapter, other = adapter_of(plan.entries[study.MODEL].model), plan.development.competing_event
    span = years(adapter.horizon).removeprefix("1 ")
    fitted = f"the first {span} of follow-up" if adapter.cut else "all of the follow-up"
    if kind_of(plan.pipeline) in ("class", "number"):
        fitted = f"each patient's status at {years(adapter.horizon)}, weighted for censoring"
    elif other and _competing_events(plan) < FEWEST_COMPETING:
        fitted += f", with one hazard of {other} for everyone, as such events are too few to model"
    elif other:
        fitted += (
            f", once for the hazard of {plan.development.endpoint} and once for that of {other}"
        )
    said = f"The model is {kind}. Its predictors are {listed(parts)}. It is fitted to {fitted}."
    if pipeline := written_cox(adapter):
        used = clone(pipeline[0]).fit(plan.X[plan.predictors]).terms_
        if unused := [name for name in plan.predictors if name not in used]:
            said += f" Too few patients differ in {listed(unused, '`')} to estimate an effect, so it has none."
    return said


def _competing_events(plan: Study) -> int:
    y = plan.development.y_competing
    return ((y["cause"] == 2) & (y["time"] <= max(plan.horizons))).sum()


def comparators(plan: Study, given: bool = True) -> list[str]:
    """What each other model contains, ending with the trivial one."""
    said = []
    if entry := plan.entries.get(ev.CLINICAL_ONLY):
        same = plan.measured and adapter_of(plan.entries[study.MODEL].model) is entry.model
        kind = "the same model without the signature" if same else _KINDS["ridge_cox"]
        said.append(
            f"The clinical model is {kind}, fitted in `{plan.development.name}` to {listed(entry.columns, '`')}."
        )
        if not (plan.develops or plan.validation):
            said.append("Its risks are cross-validated.")
    if WITHOUT_MARKERS in plan.entries:
        said.append(
            f"The model without markers is the study's own model, fitted again without {listed(plan.markers, '`')}."
        )
        if entry and entry.columns == plan.entries[WITHOUT_MARKERS].columns:
            said.append(
                "That leaves it with the same predictors as the clinical model, so any difference "
                "between those two comes from how they are fitted."
            )
    names = dict.fromkeys(name for name, _ in plan.given if given and name != study.MODEL)
    if names:
        said.append(
            f"The model is compared with {'; and with '.join(source(plan, n) for n in names)}."
        )
    for name in names:
        made = plan.given[name, int(bool(plan.validation))]
        ranked = [year for year, each in zip(plan.horizons, made, strict=True) if each.ranks_only]
        if 0 < len(ranked) < len(made):
            said.append(
                f"At {years(*ranked)}, {title(name)} gives no risks, so only its ranking is judged."
            )
    return [
        *said,
        f"The trivial model gives everyone the average risk in `{plan.development.name}`.",
    ]


def enough(plan: Study) -> str:
    needed, patients = sample_size.to_develop(plan).needed, len(plan.development)
    count = markup.counted(sample_size.parameter_count(plan), "coefficient")
    verdict = "enough" if patients >= needed["planned"] else "too few"
    text = (
        f"For a model with {count} and a modest R², Riley's criteria ask for "
        f"{needed['planned']:,} patients, so the {patients:,} in `{plan.development.name}` are **{verdict}**."
    )
    if "fitted" in needed and (patients >= needed["fitted"]) != (verdict == "enough"):
        text += f" At the R² that was found, they ask for {needed['fitted']:,}."
    if plan.model_name not in ("cox", "linear_cox"):
        text += " The criteria are for plain Cox regression, and are only a guide for this model."
    return text


def discrimination(scores: pd.DataFrame, where: str) -> str:
    auc = estimate(scores, "auc")
    more = f", and the AUC is {auc:.3f}" * bool(np.isfinite(auc.value))
    return f"In {where}, Harrell's C-index is **{estimate(scores, 'harrell_c'):.3f}**{more}."


def events(page: Page, cohort: Cohort, horizon: float) -> str:
    return page.count(FollowUp(cohort.y_competing, horizon).event.sum(), of=len(cohort))


def better_or_worse(gain: ev.Estimate) -> str:
    if gain.low > 0 or gain.high < 0:
        return "better" if gain.low > 0 else "worse"
    return "neither clearly better nor worse"


def gain_sentences(gains: Mapping[str, pd.DataFrame], where: str) -> list[str]:
    """How the model's ranking compares with each other model's but the trivial one."""
    said: list[str] = []
    for name in [name for name in gains if name != ev.TRIVIAL]:
        gain = estimate(gains[name], "harrell_c")
        digits = 3 + (0 < min(abs(gain.low), abs(gain.high)) < 0.0005)
        said.append(
            f"{'It' if said else f'In {where}, the model'} ranks patients {better_or_worse(gain)} than "
            f"{title(name)}: the difference in Harrell's C-index is **{gain:+.{digits}f}**."
        )
    return said


def faults(scores: pd.DataFrame) -> list[str]:
    """The ways in which the risks are clearly wrong."""
    ratio, slope = (estimate(scores, name) for name in ("observed_to_expected", "slope"))
    shown = {
        "too low on average": ratio.low > 1,
        "too high on average": ratio.high < 1,
        "in the wrong order": slope.high < 0,
        "too spread out": 0 <= slope.high < 1,
        "not spread out enough": slope.low > 1,
    }
    return [fault for fault, applies in shown.items() if applies]


def calibration(scores: pd.DataFrame) -> str:
    if "slope" not in scores.index:
        return "Calibration cannot be judged, because the model gives only a score. To make that a risk takes a baseline survival."
    if scores.value[["observed_to_expected", "slope"]].isna().any():
        return " ".join(
            scores.attrs.get("withheld") or ["Calibration cannot be judged on these patients."]
        )
    ratio, slope = (estimate(scores, name) for name in ("observed_to_expected", "slope"))
    reading = (
        f"So the risks are {listed(faults(scores))}."
        if faults(scores)
        else "Neither differs clearly from the ideal of 1."
    )
    return (
        f"The ratio of observed to expected events is **{ratio:{_digits(ratio)}}**, and the "
        f"calibration slope is **{slope:{_digits(slope)}}**. {reading}"
    )


def _digits(ratio: ev.Estimate) -> str:
    return ".3f" if min(abs(ratio.low - 1), abs(ratio.high - 1)) < 0.005 else ".2f"


def subgroup_sentences(table: pd.DataFrame) -> list[str]:
    """For each cohort and fault, the worst subgroup, and how many others show it."""
    found: dict[tuple[str, str], dict[str, ev.Estimate]] = defaultdict(dict)
    for (cohort, group), rows in table.groupby(["cohort", "subgroup"], sort=False):
        scores = rows.set_index("measure").reindex(["observed_to_expected", "slope"])
        for fault in faults(scores):
            found[cohort, fault][group] = estimate(
                scores, scores.index[int("average" not in fault)]
            )
    said = []
    for (cohort, fault), groups in found.items():
        worst = max(groups, key=lambda group: max(groups[group].low - 1, 1 - groups[group].high))
        measure = "an observed-to-expected ratio" if "average" in fault else "a calibration slope"
        variable, _, level = worst.partition(": ")
        rest = f" The same is true of {markup.counted(len(groups) - 1, 'other subgroup')}."
        said.append(
            f"In `{cohort}`, the risks are {fault} in the subgroup “`{spoken(variable)}`: {level}”, with {measure} "
            f"of {groups[worst]:{_digits(groups[worst])}}.{rest * (len(groups) > 1)}"
        )
    if any(fault == "not spread out enough" for _, fault in found):
        said.append("A slope above 1 means that patients differ more in risk than the model says.")
    if any(fault == "too spread out" for _, fault in found):
        said.append("A slope under 1 means that patients differ less in risk than the model says.")
    return said and [*said, "With many subgroups, some such findings arise by chance."]


def usefulness(plan: Study, cases: list[Case]) -> str:
    found = []
    for case in cases:
        clear = judging.useful_thresholds(case)
        runs = np.split(clear, np.flatnonzero(np.diff(clear) > 5) + 1) if clear else []
        spans = [f"{run[0]}%" if len(run) == 1 else f"{run[0]}% to {run[-1]}%" for run in runs]
        found.append(f"**{listed(spans) or 'none'}** in {place(plan, case)}")
    return (
        "We tried thresholds in steps of 5%. The model clearly beats both treating everyone and "
        f"treating nobody at these thresholds: {'; '.join(found)}."
    )


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


def signature_sentences(plan: Study, standing: Standing) -> list[str]:
    adjusted = (
        f"Adjusted for {title(standing.comparator)}, one"
        if standing.comparator != ev.TRIVIAL
        else "One"
    )
    said = [
        f"In `{plan.judged.name}`, adding the signature to {title(standing.comparator)} changes "
        f"Harrell's C-index by **{standing.gain:+.3f}**.",
        f"{adjusted} standard deviation of the signature has a hazard ratio of "
        f"**{standing.hazard_ratio:.2f}** (likelihood-ratio test, {p_value(standing.test.p_value)}).",
        "Too few other genes were measured to draw random lists from."
        if np.isnan(standing.p_value)
        else f"Among random lists of as many genes, drawn from {standing.pool:,}, the share with as "
        f"large a likelihood ratio is **{standing.p_value:.1%}**, counting the signature itself.",
    ]
    assert plan.signature is not None
    unused = plan.signature.coverage(*plan.cohorts).query("status != 'used'")
    return said + [
        f"Left out ({why}): {', '.join(genes)}." for why, genes in unused.groupby("status").gene
    ]


def rescaling(plan: Study) -> str:
    return (
        "Each gene in a validation cohort was moved to the development cohort's mean and spread. "
        "That hides any true difference in expression, so calibration may look better or worse than "
        "it would for one new patient, whose genes cannot be rescaled in this way."
    ) * bool(plan.validation and plan.rescales_genes and plan.X.shape[1] > len(plan.predictors))
