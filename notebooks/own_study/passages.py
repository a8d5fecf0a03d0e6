"""The passages on the patients and the model. Each shows on a page, or goes into the report."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from bclit import evaluation as ev
from bclit import markup, plots, study
from bclit.cohorts.own.values import snake
from bclit.evaluation.proportional_hazards import ALL_TOGETHER, proportional_hazards
from bclit.page import Page
from bclit.study import judging, matching, sample_size
from bclit.study.design import Study
from bclit.study.models import of_one_cause, written_cox
from bclit.study.performance import CrossValidation
from bclit.study.ready_made import spoken
from bclit.study.stability import Stability, text

from . import wording
from .wording import listed

NOT_FITTED = "The model was made elsewhere, so it is neither fitted nor cross-validated here."


def stacked(tables: Mapping, *names: str) -> pd.DataFrame:
    """Tables by key as one long table, with the keys in the columns ``names``."""
    return pd.concat(tables, names=list(names)).reset_index(list(names)).pipe(_flat)


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    inner = [name for name in table.index.names if name]
    keys = [name for name in ("cohort", "horizon", "model") if name in table]
    table = table.reset_index(drop=not inner)
    return table[[*keys, *table.columns.drop(keys)]]


def _same(one: pd.Series, other: pd.Series) -> bool:
    return one.dropna().tolist() == other.dropna().tolist()


def patients(page: Page, plan: Study, subgroups: Sequence[str]) -> None:
    rows = []
    for cohort in plan.cohorts:
        who = [*(f"left out: {reason}" for reason in cohort.excluded), "analysed"]
        counts = [*page.counts(*cohort.excluded.values()), f"{len(cohort):,}"]
        rows += [(cohort.name, *row) for row in zip(who, counts, strict=True)]
    sizes = listed(f"{len(cohort):,} patients from `{cohort.name}`" for cohort in plan.cohorts)
    page.say(f"We analyse {sizes}.", "Nobody was left out." * (len(rows) == len(plan.cohorts)))
    for cohort in plan.validation:
        theirs = {n: getattr(matching.counterpart(cohort, n), "name", n) for n in plan.predictors}
        if other := [f"`{x}` for `{n}`" for n, x in theirs.items() if snake(n) != snake(x)]:
            page.say(f"In `{cohort.name}`, we take {listed(other)}.")
    flow = pd.DataFrame(rows, columns=["cohort", "who", "number"])
    page.table("flow", flow, "Who was analysed, and who was left out and why.")
    also, tables = subgroups or judging.usual_subgroups(plan.judged), {}
    own = [plan.X[name] for name in plan.predictors]
    also = [
        n
        for n in also
        if (x := matching.counterpart(plan.development, n)) is None
        or not any(_same(x, each) for each in own)
    ]
    for cohort, X in zip(plan.cohorts, plan.tables, strict=True):
        found = {spoken(name): matching.counterpart(cohort, name) for name in also}
        more = {name: x for name, x in found.items() if x is not None and name not in X}
        shown = X[plan.predictors].assign(**more)
        tables[cohort.name] = ev.patient_table(shown, cohort.y_competing, plan.horizon)
    caption = (
        "The patients of each cohort: outcome, predictors, and the variables that define subgroups."
    )
    caption += " For a variable that is 0 or 1, 1 means yes, or positive."
    page.table("patients", stacked(tables, "cohort"), caption, across="cohort", most=200)


def enough(page: Page, plan: Study) -> None:
    if not plan.develops:
        page.say(NOT_FITTED)
        return
    page.say(wording.enough(plan))
    names = {"signal": "source of R²", "r2": "Cox-Snell R²", "needed": "patients needed"}
    names |= {
        name: f"patients for {name.replace('_', ' ')}"
        for name in ("shrinkage", "optimism", "overall_risk")
    }
    page.table(
        "sample_size",
        sample_size.to_develop(plan).reset_index().rename(columns=names),
        "The patients that each of Riley's criteria asks for; a study needs the largest of the three. "
        "The planned R² is our assumption: 15% of the maximum that it could reach in this cohort. "
        f"The fitted R² is that of a Cox model in `{plan.development.name}`, corrected for optimism. "
        "That model has the study's predictors, including any marker, but no signature or block of features.",
        digits=3,
    )


def units_of(plan: Study, stated: Mapping[str, str]) -> dict[str, str]:
    """The unit of each numeric predictor: as stated, as its values show, or left to the author."""
    known = {"age": "years", "size_mm": "mm", "nodes": "number", "grade": "1 to 3"}
    units, standard = {}, plan.development.standard
    for name, values in plan.X[plan.predictors].select_dtypes("number").items():
        same = (u for key, u in known.items() if key in standard and _same(standard[key], values))
        unit = (
            "1 if yes or positive"
            if values.dropna().isin([0, 1]).all()
            else "as in the cohort's table"
        )
        units[name] = stated.get(name) or next(same, "fmol/mg" if name.endswith("_fmol") else unit)
    return units


def the_model(page: Page, plan: Study, stable: Stability | None, units: Mapping[str, str]) -> None:
    if stable is None:
        page.say(NOT_FITTED)
        return
    page.say(wording.kind_of_model(plan))
    if not (formula := stable.formula):
        page.say("It cannot be written as one short formula, so a paper must publish its code.")
        return
    units, cohort = {"signature": "standard deviations"} | units_of(plan, units), plan.development
    events = {"model": cohort.endpoint, "competing_model": cohort.competing_event}
    for table, (name, event) in zip(formula.tables, events.items(), strict=False):
        if unknown := wording.inestimable(table):
            remedy = "Merge categories, leave the predictor out, or use `ridge_cox`."
            page.warn(f"Too little is known of {event}", f"{unknown} {remedy}")
        ratios = [
            ev.Estimate(*row) if np.isfinite(row).all() else np.nan
            for row in table[["value", "low", "high"]].values
        ]
        shown = table.assign(
            centre=table["mean"].map("{:g}".format, na_action="ignore"),
            coefficient=table.coefficient.map("{:.5g}".format),
            unit=table.predictor.map(units).fillna("category"),
            **{"hazard ratio": ratios},
        )
        page.table(
            name,
            shown[["unit", "definition", "centre", "coefficient", "hazard ratio"]],
            f"The Cox model of the hazard of {event}, fitted in `{cohort.name}`. A term is centred "
            f"at a round number near its mean. A hazard ratio is for one unit of its term, with a 95% "
            f"{formula.interval} interval. A predictor with a spline has two terms, and neither ratio can be read alone.",
            digits=3,
            most=200,
        )
    model = formula.published
    free = {
        f"baseline survival, {c['endpoint']}": c["baseline_survival"].values() for c in model.causes
    }
    free = {"baseline survival": free.popitem()[1]} if len(free) == 1 else free
    page.table(
        "baseline",
        pd.DataFrame(
            {"years": [f"{year:g}" for year in model.years]} | {k: list(v) for k, v in free.items()}
        ),
        "Baseline survival is that of a patient whose terms add up to zero: each term is at its centre, or is 0 if it has no centre.",
        digits=4,
    )
    worked = pd.concat(model.contributions(stable.typical)).fillna(0).T
    worked.columns = [f"adds to the log hazard of {cause['endpoint']}" for cause in model.causes]
    worked.insert(0, "her value", [text(stable.typical[name].iloc[0]) for name in worked.index])
    caption = (
        "The typical patient, worked through. She has each predictor's median or commonest value."
    )
    page.table("worked_patient", worked.rename_axis("predictor"), caption, digits=4)
    sums, year = model.linear_predictors(stable.typical)[0], model.years[-1]
    risk, base = (
        model.predict_risk(stable.typical, [year]).item(),
        model.content["baseline_survival"][year],
    )
    page.say(
        f"The typical patient's terms add up to {listed(f'{total:.4f}' for total in sums)}, so her risk of "
        f"{wording.outcome(plan, year)} is",
        f"1 − {base:.4f}^exp({sums[0]:.4f}) = **{risk:.1%}**."
        if len(sums) == 1
        else f"**{risk:.1%}**. That is a sum over the intervals of the baseline: the chance "
        "of having either event in the interval, times the first event's share of the two hazards.",
        "The file `model.yml` holds the model with more digits.",
    )


def effects(page: Page, plan: Study, stable: Stability | None) -> None:
    if stable is None or (table := stable.effects.dropna()).empty:
        return
    figure = plots.intervals(table, "change", "Hazard ratio, with its 95% interval", reference=1)
    # A rare category's interval may run almost to zero, and would squeeze all the others.
    low = max(table.low.min(), min(0.1, table.value.min() / 2))
    high = min(table.high.max(), max(10, table.value.max() * 2))
    figure.axes[0].set(xscale="log", xlim=(low := min(low, 1) / 1.1, high := max(high, 1) * 1.1))
    ticks = (0.5, 0.7, 1, 1.5, 2, 3) if high / low < 10 else (0.01, 0.1, 0.2, 0.5, 1, 2, 5, 10, 100)
    figure.axes[0].set_xticks([x for x in ticks if low <= x <= high])
    is_cox = stable.formula and stable.formula.interval == "Wald"
    page.figure(
        "hazard_ratios",
        figure,
        table,
        f"The effect of each predictor on the hazard of {plan.development.endpoint} in "
        f"`{plan.development.name}`, with the others held fixed. For a numeric predictor, the "
        "ratio compares its upper quartile with its lower. Right of the dashed line, the risk rises."
        + " The ratios compare a typical patient's predicted risks, with bootstrap intervals."
        * (not is_cox),
        "A hazard ratio with its interval for each predictor, on a logarithmic axis.",
    )


def proportional(page: Page, plan: Study) -> None:
    if not (plan.develops and written_cox(plan.entries[study.MODEL].model)):
        page.say("Proportional hazards are checked only for a plain Cox model that is fitted here.")
        return
    model, cohort = study.fit(plan).model, plan.development
    y = of_one_cause(cohort.y_competing, model.end)
    table = proportional_hazards(y, model.terms(plan.X), model.tables[0].predictor.tolist())
    if changing := table.index[table.p < 0.05].drop(ALL_TOGETHER, errors="ignore").tolist():
        verdict = (
            f"The effect changes over time (p < 0.05) for {listed(changing, '`')}, so a hazard ratio "
            "is an average over follow-up. The predicted risks may still be accurate: their calibration shows whether they are."
        )
    else:
        verdict = "No predictor's effect clearly changes over time."
    page.say(
        f"The overall test of proportional hazards gives {wording.p_value(table.p.iloc[-1])}.",
        verdict,
    )
    table["p"] = [f"{p:.3f}" if p >= 0.001 else "< 0.001" for p in table.p]
    page.table(
        "proportional_hazards",
        table.set_axis(["chi-squared", "degrees of freedom", "p-value"], axis=1),
        f"Tests of a trend over time in each effect on {cohort.endpoint}, in `{cohort.name}`, from Schoenfeld residuals.",
    )


def internal(page: Page, plan: Study, held_out: CrossValidation | None) -> None:
    if held_out is None:
        page.say(NOT_FITTED)
        return
    tables, cohort = {name: held_out.summary(name) for name in plan.entries}, plan.development
    scores = tables[study.MODEL]
    page.say(*wording.comparators(plan, given=False))
    where = f"cross-validation within `{cohort.name}`"
    page.say(wording.discrimination(scores, where), wording.calibration(scores))
    gains = {name: held_out.gain(name) for name in list(plan.entries)[1:]}
    page.say(*wording.gain_sentences(gains, "that cross-validation"), *held_out.results.notes)
    for reason in scores.attrs["withheld"]:
        page.warn("Some measures are withheld", reason)
    risk = study.fit(plan).predict_risk(plan.X, [plan.horizon])[:, 0]
    apparent = ev.validate(cohort.y_competing, risk, plan.horizon).loc[scores.index, ["value"]]
    tables[ev.TRIVIAL] = tables[ev.TRIVIAL].loc[["brier"], ["value"]]
    page.table(
        "internal",
        stacked({"apparent": apparent} | tables, "model"),
        f"Cross-validated measures at {wording.years(plan.horizon)} in `{cohort.name}`, with 95% "
        "intervals. The column “apparent” is not cross-validated: it measures the study's model on "
        "the same patients that it was fitted to.",
        across="model",
        digits=3,
    )


def instability(page: Page, plan: Study, stable: Stability | None, resamples: int) -> None:
    if stable is None:
        page.say(NOT_FITTED)
        return
    page.say(
        f"When the model is refitted in a bootstrap sample, a patient's risk of "
        f"{wording.outcome(plan, max(plan.horizons))} moves by **{100 * stable.mean_move:.1f} "
        "percentage points** on average."
    )
    figure = plots.curves(
        stable.bands, "predicted", "Risk by the model (probability)", "Risk after refitting"
    )
    figure.axes[0].axline((0, 0), slope=1, color="#777777", linestyle="--", linewidth=1)
    page.figure(
        "stability",
        figure,
        stable.bands,
        f"Risks from {markup.counted(resamples, 'bootstrap sample')} of `{plan.development.name}`, for "
        "groups of patients with similar risks. The band holds 95% of the refitted risks, so a narrow band means a stable model.",
        "A band around the diagonal, showing how far predicted risks move on refitting.",
    )
