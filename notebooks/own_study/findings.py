"""The passages that judge the model's risks. Each shows on a page, or goes into the report."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bclit import evaluation as ev
from bclit import markup, plots, study
from bclit.evaluation.follow_up import FollowUp
from bclit.page import Page, tables
from bclit.study import MODEL, judging, sample_size
from bclit.study.design import Study
from bclit.study.performance import POOLED, Case, pooled
from bclit.study.random_lists import Standing
from bclit.study.ready_made import spoken

from . import wording
from .passages import stacked
from .wording import listed

WANTED_EVENTS = 100
KEYS = ("cohort", "horizon", "model")
GROUPS = {2: ["low risk", "high risk"], 3: ["low risk", "intermediate risk", "high risk"]}
NO_RISKS = "The model ranks patients but gives no risks, so this cannot be judged."


def performance(cases: list[Case]) -> pd.DataFrame:
    """Every model's measures in every cohort and at every horizon, pooled where there are enough."""
    found = {(c.cohort.name, c.horizon, name): c.validate(name) for c in cases for name in c.risks}
    return pooled(stacked(found, *KEYS))


def is_held_out(plan: Study) -> bool:
    return plan.develops and not plan.validation


def main(plan: Study, cases: list[Case], with_risks: bool = False) -> list[Case]:
    """Each cohort at the main horizon."""
    return [
        c for c in cases if c.horizon == plan.horizon and not (with_risks and MODEL in c.ranks_only)
    ]


def measures(page: Page, plan: Study, cases: list[Case]) -> None:
    if is_held_out(plan):
        page.warn(
            "No external validation",
            "No second cohort was given. What follows judges the held-out risks of one round of "
            "cross-validation, and so says nothing of other places or years.",
        )
        return
    table = performance(cases)
    for case in cases:
        scores = case.validate()
        page.say(
            wording.discrimination(scores, wording.place(plan, case)), wording.calibration(scores)
        )
        for reason in scores.attrs["withheld"]:
            page.warn("Some measures are withheld", reason)
    page.say(*pooled_sentences(table, plan.horizons))
    for (cohort, horizon), part in table.groupby(["cohort", "horizon"], sort=False):
        number = int(part.index[0] > 0) and f"_{_slug(plan, cohort)}_{horizon:g}".replace(".", "_")
        part = part[(part.model != ev.TRIVIAL) | (part.measure == "brier")].drop(
            columns=["cohort", "horizon"]
        )
        where = (
            "the validation cohorts, pooled by random effects"
            if cohort == POOLED
            else f"`{cohort}`"
        )
        page.table(
            f"comparison{number or ''}",
            part.assign(model=part.model.map(wording.heading)),
            f"Each model's measures at {wording.years(horizon)} in {where}, with 95% intervals."
            + " A comparator is judged on the patients who have its variables." * bool(plan.given),
            across="model",
            digits=3,
        )


def pooled_sentences(table: pd.DataFrame, horizons: Sequence[float]) -> list[str]:
    """The model's pooled measures, from the table of :func:`performance`."""
    said = []
    for horizon, rows in table[(table.cohort == POOLED) & (table.model == MODEL)].groupby(
        "horizon"
    ):
        scores = rows.set_index("measure")
        where = "the cohorts pooled" + f" at {wording.years(horizon)}" * (len(horizons) > 1)
        if {"harrell_c", "auc"} <= set(scores.index):
            said.append(wording.discrimination(scores, where))
            if {"observed_to_expected", "slope"} <= set(scores.index):
                said.append(wording.calibration(scores))
    return said and [*said, "A pooled value can hide a fault in one cohort."]


def _slug(plan: Study, cohort: str) -> str:
    names = [each.name for each in plan.cohorts]
    return f"cohort{names.index(cohort)}" if cohort in names else cohort


def save_external(page: Page, plan: Study, scores: pd.DataFrame) -> None:
    if plan.is_external:
        page.file("external.csv", tables.as_csv(scores), "The model's measures (CSV)")


def others_of(plan: Study, case: Case) -> list[str]:
    """The models to compare with. Cross-validation has already compared the fitted ones."""
    skipped = {MODEL, ev.TRIVIAL, *(plan.entries if is_held_out(plan) else ())}
    return [name for name in case.risks if name not in skipped]


def gain_table(plan: Study, cases: list[Case]) -> pd.DataFrame:
    """The model's measures less each other model's; ``compared`` counts the patients."""
    gains = {
        (case.cohort.name, case.horizon, name): case.gain(name).assign(
            compared=np.isfinite(case.risks[name]).sum()
        )
        for case in cases
        for name in others_of(plan, case)
    }
    return pooled(stacked(gains, *KEYS), differences=True) if gains else pd.DataFrame(columns=KEYS)


def main_gains(plan: Study, cases: list[Case]) -> tuple[str, dict[str, pd.DataFrame]]:
    """The differences at the main horizon, pooled or else in the first cohort, and which it is."""
    table = gain_table(plan, main(plan, cases))
    is_pooled = POOLED in set(table.cohort)
    rows = table[table.cohort == (POOLED if is_pooled else plan.judged.name)]
    gains = {name: part.set_index("measure") for name, part in rows.groupby("model", sort=False)}
    return "the cohorts pooled" if is_pooled else f"`{plan.judged.name}`", gains


def head_to_head(page: Page, plan: Study, cases: list[Case]) -> None:
    page.say(*wording.comparators(plan))
    if (table := gain_table(plan, cases)).empty:
        return
    where, gains = main_gains(plan, cases)
    page.say(*wording.gain_sentences(gains, f"{where}, at {wording.years(plan.horizon)}"))
    sizes = {cohort.name: len(cohort) for cohort in plan.cohorts}
    table = table[table.measure.isin(["harrell_c", "auc", "brier"])]
    pairs = zip(table.compared, table.cohort, strict=True)
    table = table.assign(
        compared=["–" if pd.isna(n) else page.count(n, of=sizes[c]) for n, c in pairs],
        model=table.model.map(wording.heading),
    )
    names = {"horizon": "years", "model": "comparator", "compared": "patients compared"}
    page.table(
        "gains",
        table.assign(horizon=table.horizon.map("{:g}".format)).rename(columns=names),
        "Differences in each measure (the model minus the comparator), on the same patients, with "
        "95% intervals. For the Brier score, a negative difference favours the model.",
        across="measure",
        digits=3,
        most=200,
    )


def precision(page: Page, plan: Study, cases: list[Case]) -> None:
    if is_held_out(plan):
        page.say("There is no validation cohort whose size could be judged.")
        return
    found = {}
    for case in main(plan, cases):
        cohort = case.cohort
        found[cohort.name] = table = sample_size.to_validate(case.validate(), len(cohort))
        events = FollowUp(cohort.y_competing, case.horizon).event.sum()
        wide = [plots.METRIC_NAMES[name] for name in table.index[table.width > table.wanted]]
        wide = [name if name.startswith("Harrell") else f"the {name.lower()}" for name in wide]
        page.say(
            f"In `{cohort.name}`, {page.count(events, of=len(cohort))} patients had the event within "
            f"{wording.years(case.horizon)}, which {'meets' if events >= WANTED_EVENTS else 'falls short of'} "
            f"the usual minimum of {WANTED_EVENTS} events for a validation.",
            f"The cohort is **too small** to pin down {listed(wide)}, which would take a similar "
            f"cohort of about {table.needed.max():,.0f} patients."
            if wide
            else "Its intervals are as narrow as we would want.",
        )
    names = {
        "width": "width of the 95% interval",
        "wanted": "width wanted",
        "needed": "patients needed",
    }
    caption = "How precisely each validation cohort measures the model. The width wanted is a round number that we chose as a target."
    page.table("validation_size", stacked(found, "cohort").rename(columns=names), caption, digits=3)


def _panel(case: Case) -> str:
    return f"{case.cohort.name}, {wording.years(case.horizon)}"


def calibration(page: Page, plan: Study, cases: list[Case]) -> None:
    curves = {}
    for case in sorted(cases, key=lambda case: case.horizon):
        for name, risk in case.risks.items():
            if name not in case.ranks_only and (name == MODEL or name not in plan.entries):
                known = np.isfinite(risk)
                curve = ev.calibration_curve(
                    case.cohort.y_competing[known], risk[known], case.horizon
                )
                curves[_panel(case), wording.heading(name)] = curve.dropna()
    if not any(map(len, curves.values())):
        page.say(
            "There is no calibration curve, as there are no risks that the follow-up can judge."
        )
        return
    table = stacked(curves, "cohort", "model")
    labels = "Predicted risk (0 to 1)", "Observed risk (0 to 1)"
    figure = plots.curves(table, "predicted", *labels, "model", "cohort")
    for ax, (_, part) in zip(figure.axes, table.groupby("cohort", sort=False), strict=False):
        top = min(1.0, 1.05 * part[["predicted", "high"]].max(axis=None))
        ax.axline((0, 0), slope=1, color="#777777", linestyle="--", linewidth=1)
        ax.set(xlim=(0, top), ylim=(0, top), aspect="equal")
    if grid := figure.axes[0].get_gridspec():
        rows, columns = grid.get_geometry()
        figure.set_figheight(rows * min(figure.get_figwidth() / columns, 4) + 0.5)
    page.say(wording.rescaling(plan))
    page.figure(
        "calibration",
        figure,
        table,
        f"Observed against predicted risk of {plan.development.endpoint}, with 95% bands, in the cohort "
        "named above the plot. On the dashed line the risks are right; above it they are too low.",
        "Smooth curves of observed against predicted risk, beside the diagonal.",
    )


def cut_points(plan: Study, case: Case, stated: Sequence[float]) -> tuple[list[float], str]:
    """The thresholds between risk groups, and where they came from."""
    if stated and MODEL not in case.ranks_only:
        return sorted(set(stated)), "were fixed in advance"
    risk, where = case.risks[MODEL], case.cohort.name
    if plan.develops:
        risk, where = study.fit(plan).predict_risk(plan.X, [plan.horizon]), plan.development.name
    step = 0.01 if MODEL not in case.ranks_only else 10 ** np.floor(np.log10(risk.std() / 5 or 1))
    cuts = np.unique(np.round(np.quantile(risk, [1 / 3, 2 / 3]) / step) * step).round(10)
    cuts = cuts if MODEL in case.ranks_only else np.unique(cuts.clip(0.01, 0.99))
    elsewhere = ", so other cohorts may divide unevenly" * (where != case.cohort.name)
    return cuts.tolist(), f"give groups of about equal size in `{where}`{elsewhere}"


def risk_groups(page: Page, plan: Study, cases: list[Case], stated: Sequence[float]) -> None:
    cuts, origin = cut_points(plan, cases[0], stated)
    form = "{:g}" if MODEL in cases[0].ranks_only else "{:.3g}%"
    said = [form.format(cut * (100 if "%" in form else 1)) for cut in cuts]
    labels = GROUPS.get(len(cuts) + 1) or [f"risk group {n + 1}" for n in range(len(cuts) + 1)]
    what = (
        "the model's score"
        if MODEL in cases[0].ranks_only
        else f"the risk of {wording.outcome(plan)}"
    )
    page.say(f"Patients are grouped by {what}, cut at {listed(said)}. The thresholds {origin}.")
    accuracy, times = {}, np.arange(np.floor(12 * max(plan.horizons)) + 1) / 12
    for number, case in enumerate(main(plan, cases)):
        y, risk = case.cohort.y_competing, case.risks[MODEL]
        groups = pd.Categorical.from_codes(np.searchsorted(cuts, risk), labels)
        method = "Aalen-Johansen" if case.cohort.competing_event else "one minus Kaplan-Meier"
        page.figure(
            f"risk_groups{f'_{number + 1}' * bool(number)}",
            lambda table: plots.kaplan_meier(table, "Cumulative incidence (probability)"),
            ev.kaplan_meier_table(y, groups, times, cause=1),
            f"The cumulative incidence of {plan.development.endpoint} in each risk group of "
            f"`{case.cohort.name}` ({method}), with 95% bands and the numbers at risk.",
            "Rising step curves, one for each risk group, above the numbers still at risk.",
        )
        for cut, words in zip(cuts, said, strict=True):
            table = ev.sensitivity_specificity(
                y, 1.0 * (risk > cut), case.horizon, [0.5]
            ).droplevel(0)
            cells = pd.crosstab(
                risk > cut, (y["cause"] == 1) & (y["time"] <= case.horizon)
            ).to_numpy()
            accuracy[case.cohort.name, words] = table.assign(support=cells[cells > 0].min())
    page.table(
        "sensitivity",
        stacked(accuracy, "cohort", "threshold"),
        f"Sensitivity and specificity for {wording.outcome(plan)}, if patients above the threshold "
        "are called positive, with 95% intervals. Both are weighted for censoring.",
        across="measure",
    )


def decisions(page: Page, plan: Study, cases: list[Case]) -> None:
    cases = sorted(cases, key=lambda case: case.horizon)
    cases = [
        c for c in cases if MODEL not in c.ranks_only and np.isfinite(c.validate().value["brier"])
    ]
    if not cases:
        page.say("Net benefit needs risks that the follow-up can judge, and there are none.")
        return
    page.say(wording.usefulness(plan, cases))

    def draw(table: pd.DataFrame) -> object:
        labels = "Threshold of risk (0 to 1)", "Net benefit (per patient)"
        table = table.assign(strategy=table.strategy.map(wording.heading))
        figure = plots.curves(table, "threshold", *labels, "strategy", "cohort")
        for ax, (_, part) in zip(figure.axes, table.groupby("cohort", sort=False), strict=False):
            ax.axhline(0, color="#777777", linewidth=1)
            ax.set_ylim(-0.15 * abs(part.high.max()), 1.05 * abs(part.high.max()))
        return figure

    page.figure(
        "decision_curves",
        draw,
        stacked(
            {_panel(case): judging.decision_curves(case).dropna(subset="value") for case in cases},
            "cohort",
        ),
        "Decision curves with 95% bands, in the patients for whom every model gives a risk. At the "
        "threshold above which you would treat, the highest curve is the best policy. Treating "
        "nobody has a net benefit of zero.",
        "Net benefit against the threshold, for each model and for treating everyone.",
    )


def subgroup_table(plan: Study, cases: list[Case], names: Sequence[str]) -> pd.DataFrame:
    found = {
        c.cohort.name: judging.by_subgroup(c, names or judging.usual_subgroups(c.cohort))
        for c in main(plan, cases)
    }
    return stacked({name: table for name, table in found.items() if len(table)} or found, "cohort")


def subgroups(page: Page, plan: Study, table: pd.DataFrame) -> None:
    rule = f"at least {judging.FEWEST_EVENTS} patients with the event and as many without"
    if table.empty:
        page.say(f"No variable divides the patients into subgroups with {rule}.")
        return
    if "slope" in set(table.measure):
        page.say(*wording.subgroup_sentences(table) or ["No subgroup is clearly miscalibrated."])
    page.table(
        "subgroups",
        table.assign(
            subgroup=[
                g.removeprefix(f"{v}: ")
                for v, g in zip(table.variable, table.subgroup, strict=True)
            ],
            variable=table.variable.map(spoken),
        ),
        f"The model at {wording.years(plan.horizon)} within subgroups, with 95% intervals. A subgroup needs {rule}.",
        across="measure",
        most=200,
    )


def recalibration(page: Page, plan: Study, cases: list[Case], seed: int) -> None:
    if is_held_out(plan):
        page.say("Without a second cohort there is nobody to recalibrate for.")
        return
    found = {}
    for case in main(plan, cases, with_risks=True):
        table, helpful = judging.recalibrations(
            case.cohort.y_competing, case.risks[MODEL], case.horizon, seed
        )
        found[case.cohort.name], said = table, "no update clearly lowers the Brier score"
        if helpful:
            best = table.brier[helpful].idxmin()
            form = markup.precision(
                before := table.brier["none"], after := table.brier[best], digits=3
            )
            said = (
                f"a {best} clearly lowers the Brier score, from {before:{form}} to {after:{form}}"
            )
        page.say(f"In `{case.cohort.name}`, {said}.")
    if not found:
        page.say(NO_RISKS)
        return
    page.table(
        "recalibration",
        stacked(found, "cohort"),
        f"The risks at {wording.years(plan.horizon)}, before and after recalibration. A shift above 0 "
        "raises the risks, and a multiplier above 1 spreads them out; both act on the scale of "
        "log(−log(1 − risk)). The last three columns are cross-validated.",
        digits=3,
    )


def signature(page: Page, plan: Study, standing: Standing | None) -> None:
    if standing is None or plan.signature is None:
        page.say("No signature was given. Set `signature` to a list of genes to fill this section.")
        return
    page.say(*wording.signature_sentences(plan, standing))
    genes = plan.signature.coverage(*plan.cohorts)
    page.table(
        "signature_genes",
        genes.sort_values("status", key=lambda status: status == "used", kind="stable"),
        "Each gene of the signature, with its current symbol. Any that were not used come first.",
        most=max(10, int((genes.status != "used").sum())),
    )
