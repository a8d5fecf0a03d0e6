# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What the clinical variables predict
#
# Before any gene is measured, a doctor knows five *clinical variables*: a patient's age, the size and {term}`grade` of her tumour, the lymph {term}`nodes` that it has reached, and its oestrogen receptor ({term}`ER`) status.
# How well do they predict {term}`relapse` in a {term}`cohort` that the model has never seen, and can machine learning get more out of them?
# You will learn to test a model in each cohort in turn, and to {term}`pool <Pooling>` the results.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file of your own; "auto" uses only built-in ones
seed: int = 0  # Seeds every split, model and random list (0 to 1000000000)
cohort_names: list[str] = ["metabric491", "nki319", "mainz", "vdx", "transbig", "uppsala", "gse1992", "hatzis", "nki", "tcga_expression", "nki70", "gse7390", "transbig307", "scanb", "scanb_expression", "gse4335", "rotterdam"]  # Built-in cohorts; each analysis uses those that have the data it needs; if two share patients, only the one listed first is used (one of: metabric491, nki319, mainz, vdx, transbig, uppsala, gse1992, hatzis, nki, tcga_expression, nki70, gse7390, transbig307, scanb, scanb_expression, gse4335, metabric, tcga, vantveer, rotterdam)
horizon: float = 5.0  # Years within which events are predicted (0.1 to 50)
trees: int = 300  # Trees in each forest (10 to 10000)
boosting_rounds: int = 50  # Rounds of gradient boosting (1 to 5000)

# %% tags=["method", "hide-input"]
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from bclit import evaluation as ev
from bclit import plots
from bclit.baselines import Cox
from bclit.core.cache import cached
from bclit.forests import RandomSurvivalForest
from bclit.notebooks.across_papers import answer, figures, inclusion, pooling, tools, women
from bclit.notebooks.across_papers.answer import NOTTINGHAM
from bclit.notebooks.across_papers.variables import CLINICAL
from bclit.page import Page

# %% tags=["remove-output"]
page = Page("across_papers")
sources = inclusion.Sources(page, cohort, cohort_names)
analysis = sources.analysis(
    inclusion.RELAPSE, horizon, inclusion.with_clinical_variables
)

# %% tags=["remove-input"]
figures.announce(page, sources, analysis)

# %% [markdown]
# ## Who is counted
#
# Four rules hold throughout this part.
#
# 1. **One kind of event.** We predict distant {term}`metastasis`, or any relapse where that is what a cohort recorded. Death before relapse is a {term}`competing event <Competing risks>` in cohorts that record such deaths, and {term}`censored <Censoring>` in the rest.
# 2. **Each patient once.** Of two cohorts that share most patients we keep one.
# 3. **One setting.** We show the results of patients who had chemotherapy before surgery, but leave these patients out of the average over cohorts and out of training.
# 4. **One period.** We stop at the {term}`horizon` (five years by default), or earlier in a cohort where under 10% of patients are still followed.
#
# We drop patients whom a study selected because it already knew whether they had relapsed, as a case-control study does.
# We also drop those who lack two or more clinical variables.
# Where size or nodes are given only as a category, we take a typical value, such as 30 mm for stage T2.
# Treatment is left out, as several cohorts do not record it.

# %% tags=["remove-input"]
figures.describe(
    page,
    "cohorts",
    analysis,
    "The cohorts used for relapse. Each is pooled (counted in the average over cohorts) unless the "
    "last column gives a reason not to. The manual's page “Data” describes them.",
)

# %% [markdown]
# ## The clinical model
#
# The model to beat is a {term}`penalised <Penalty>` {term}`Cox model` with {term}`splines <Spline>`, so that risk need not follow a straight line in age or size.
# The model is also told each patient's cohort, since some cohorts have more relapses than others.
# For a cohort that it has not seen, it assumes an average rate of relapse.


# %% tags=["method"]
def regression(genes=()):
    columns = make_column_transformer(
        (ev.spline_encoder(), [*CLINICAL, "cohort"]),
        ("passthrough", list(genes)),
    )
    return make_pipeline(columns, ev.ShrunkenCox())


# %% [markdown]
# Each cohort in turn is predicted by a model fitted to the others, which is a harder test than {term}`cross-validation`.
# We cross-validate only where there is no other cohort to train on.

# %% tags=["method"]
evaluate = cached(ev.evaluate)  # Later pages need the same fits.


def held_out(model, analysis, name, seed=seed):
    """The risks in one cohort, from a model that never saw its patients."""
    member, training = analysis.members[name], analysis.training(name)
    # Treat death as a competing event only if the test cohort does.
    competing = bool(member.patients.competing_event)
    X, y = analysis.table([*training, name], competing)
    if training:
        splits = ev.leave_one_cohort_out(X.cohort)[-1:]
    else:
        splits = ev.kfold(member.y["event"], 5, seed=seed)
    task = ev.Survival(y, [member.end])
    # We take only the risks, not the scores, so skip the censoring check.
    found = evaluate({name: model}, X, task, splits, check_censoring=False)
    return np.ravel(found.risks(name))


def predictions(models, analysis, seed=seed):
    return {
        name: pd.DataFrame(
            {k: held_out(m, analysis, name, seed) for k, m in models.items()},
            member.table.index,
        )
        for name, member in analysis.members.items()
    }


# %% [markdown]
# Our measure is Uno's {term}`C-index`: the chance that, of two patients in one cohort, the one who relapsed first was given the higher risk.
# We pool the cohorts by *random effects*, a weighted average that allows the true C-index to differ between them.


# %% tags=["method"]
def uno_c(member, risk):
    return ev.uno_concordance(member.y_competing, risk, member.end)


def measured(analysis, risks, models, over=None, best_of=(), measure=uno_c):
    """Each model's measure in each cohort, or its gain ``over`` another."""
    found = {}
    for name, member in analysis.members.items():
        risk = risks[name].loc[member.patients.clinical.index]
        for model in models:
            found[model, name] = measure(member, risk[model].to_numpy())
            if over:
                found[model, name] -= measure(member, risk[over].to_numpy())
    table = pooling.tabulate(found, analysis.pooled)
    if over:
        return pooling.ByCohort(table, best_of)
    return pooling.ByCohort(table, logit=True, within=(0, 1))


# %%
risks = predictions({ev.CLINICAL_ONLY: regression()}, analysis)
c_index = measured(analysis, risks, [ev.CLINICAL_ONLY])

# %% tags=["remove-input"]
figures.show_forest(
    page,
    "clinic",
    c_index,
    "Uno's C-index",
    "The clinical model, in patients whom it had not seen. The dashed line is guessing.",
    reference=0.5,
)
answer.clinical_model(page, analysis, c_index.mean(ev.CLINICAL_ONLY))

# %% [markdown]
# ## Do other models do better?
#
# The {term}`Nottingham Prognostic Index` needs no computer.
# It is the sum of three numbers: the grade, 1 to 3 points for the nodes, and 0.2 times the size in centimetres.


# %% tags=["method"]
def nottingham(table):
    stage = 1 + (table.nodes > 0) + (table.nodes > 3)
    points = 0.02 * table.size_mm.fillna(20) + table.grade.fillna(2) + stage
    return points.to_frame("index")


def index_model(genes=()):
    columns = make_column_transformer(
        (FunctionTransformer(nottingham), CLINICAL),
        ("passthrough", list(genes)),
    )
    return make_pipeline(columns, Cox())


# %% [markdown]
# A survival {term}`forest <Random forest>` and gradient {term}`boosting` may find thresholds and interactions that a regression misses.

# %%
numbers = make_column_transformer(
    (ev.clinical_encoder(), [*CLINICAL, "cohort"])
)
forest = RandomSurvivalForest(trees, min_samples_leaf=15, random_state=seed)
boosting = GradientBoostingClassifier(
    n_estimators=boosting_rounds, random_state=seed
)
flexible = {
    "random survival forest": make_pipeline(numbers, forest),
    "gradient boosting": make_pipeline(numbers, boosting),
}
rivals = {NOTTINGHAM: index_model()} | flexible
for name, found in predictions(rivals, analysis).items():
    risks[name] = risks[name].join(found)
gains = measured(analysis, risks, rivals, ev.CLINICAL_ONLY, list(flexible))

# %% [markdown]
# We call a gain *useful* if it is at least 0.03: three more pairs in a hundred put in the right order.

# %% tags=["remove-input"]
figures.show_forest(
    page,
    "flexible",
    gains,
    figures.GAIN,
    "Other models of the same variables. The pooled intervals of the forest and boosting are "
    "widened to allow for picking the better one.",
)

# %% tags=["hide-input"]
page.decide(learning_adds=pooling.evidence_for_any(page, "learning_adds", gains))

# %% tags=["remove-input"]
answer.other_models(page, analysis, gains)

# %% [markdown]
# ## Early and late relapse
#
# Breast cancer can return after many years.
# We take the women who reached the horizon without a relapse, and judge the same predictions over a second period of the same length.
# We added this analysis after seeing these cohorts.

# %% tags=["hide-input"]
later, rows, by_er = analysis.later(), [], []
for start, part in [(0, analysis), (horizon, later)]:
    if part.pooled:
        found = measured(part, risks, [ev.CLINICAL_ONLY]) if start else c_index
        table, follow_up = part.together(risks)
        positive, negative = (women.relapsed(follow_up, table.er == er) for er in (1, 0))
        by_er.append((positive.percent, negative.percent))
        row = {"years": f"{start:g} to {part.end:g}", "patients": part.patients}
        for label, group in {"ER-positive": positive, "ER-negative": negative}.items():
            shown = page.shows(group.events, group.patients)
            row[f"{label} who relapsed (%)"] = round(group.percent.value, 0) if shown else np.nan
        rows.append(row | {answer.C_INDEX: found.mean(ev.CLINICAL_ONLY)})
periods = pd.DataFrame(rows)

# %% tags=["remove-input"]
figures.show_table(
    page,
    "periods",
    periods,
    "Relapse in each period, in the pooled cohorts. A row counts only the women who were "
    "still free of relapse when its period began.",
)
answer.when(page, later, periods, by_er)

# %% [markdown]
# ## PREDICT, a tool that doctors use
#
# {term}`PREDICT` is a published formula for survival, so here the event is death from any cause, in the cohorts that record it, and our models are refitted.
# We test version 2.2 and the newer 3.2, which we added after seeing these cohorts.
# Both use receptor status and treatment; an unrecorded treatment counts as not given.
# PREDICT also asks for the kind of chemotherapy, which no cohort records: we assume that it included a taxane in `scanb`, a recent Swedish cohort, and older drugs elsewhere.
# PREDICT may have been fitted on some {term}`METABRIC` patients, which would flatter it in that cohort.
# It is not meant for patients who already have metastases, as a few in `gse4335` did.

# %%
years = float(np.clip(horizon, 1, 15))  # the years that PREDICT covers
deaths = sources.analysis(inclusion.DEATH, years, tools.with_predicts_inputs)
ours = {ev.CLINICAL_ONLY: regression(), NOTTINGHAM: index_model()}
dying = predictions(ours, deaths)
for name, member in deaths.members.items():
    dying[name] = dying[name].assign(**tools.predicted_deaths(member))
for_death = measured(
    deaths, dying, [*tools.VERSIONS, NOTTINGHAM], ev.CLINICAL_ONLY
)

# %% tags=["remove-input"]
figures.show_forest(
    page,
    "predict",
    for_death,
    figures.GAIN,
    "How well each tool ranks the risk of death. "
    "The Nottingham index lacks age, a strong predictor of death from any cause.",
)

# %% [markdown]
# A tool that tells a patient her chances must also be {term}`calibrated <Calibration>`: of those to whom it gives 20%, about a fifth should die.

# %% tags=["hide-input"]
checks = [
    ev.validate(member.y, dying[name][version], member.end)
    .loc[["observed_to_expected", "slope"]]
    .reset_index()
    .assign(cohort=name, model=version)
    for name, member in deaths.members.items()
    for version in tools.VERSIONS
]

# %% tags=["remove-input"]
if checks:
    checks = pd.concat(checks, ignore_index=True)
    page.figure(
        "predict_checks",
        plots.intervals(checks, "cohort", "Ideal value: 1", "model", "measure", 1, sharex=False),
        checks,
        "PREDICT's calibration, with 95% intervals. A ratio above 1 means more deaths than "
        "predicted. A slope below 1 means that the predicted risks are too extreme.",
        "Observed over expected deaths, and the calibration slope, by cohort and version.",
    )
    answer.predict(page, deaths, for_death, checks[checks.measure == "observed_to_expected"])

# %% [markdown]
# ## Verdicts

# %% tags=["remove-input"]
page.verdicts()

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Pool by hand.**
# Two cohorts find gains of 0.01 and 0.04, with standard errors of 0.01 and 0.02.
# Weight each gain by one over the square of its standard error, and set `weighted` to the weighted mean.

# %% tags=["solution"]
weighted = np.average([0.01, 0.04], weights=[1 / 0.01**2, 1 / 0.02**2])
page.say(f"The weighted mean is {weighted:.3f}.")

# %% [markdown] tags=["solution"]
# The first cohort counts four times as much as the second.
# Random effects add the variance between cohorts to each squared standard error, which evens out the weights.

# %% tags=["check"]
page.check(weighted, 0.016, "The weights are 10,000 and 2,500.", tolerance=0.0005)
