# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # When causes compete
#
# A woman who dies of a stroke can no longer die of her cancer.
# The paper sets out forests for such {term}`competing risks`, and concludes that grade and diameter matter most in their presence.
# Its NKI file records one kind of event, so nothing in it competes.
# Here you will run those forests on cohorts that record two, and see what goes wrong if the second is treated as censoring.
# {doc}`/notebooks/primers/competing_risks` has the background.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file; "auto" is the cohort of the paper, or its stand-in
seed: int = 0  # Seeds every split, shuffle and forest (0 to 1000000000)
test_size: float = 0.3  # Share of the patients held out for testing (0.1 to 0.5)
trees: int = 300  # Trees in a forest that predicts (25 to 10000)
min_split: int = 30  # Fewest patients in a survival node that is split, at most a fifth of the cohort; not given by the paper (2 to 1000)
competing_years: float = 10.0  # Years at which the risk of each cause is predicted (1 to 15)
competing_repeats: int = 20  # Random splits on which the competing-risk models are compared (2 to 1000)

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from bclit import evaluation as ev
from bclit import plots
from bclit.claims import Untested
from bclit.forests import CompetingRiskForest, RandomSurvivalForest
from bclit.page import Page

page = Page("survival_forests")
paper = page.shared()
rotterdam = page.load("rotterdam", paper="rotterdam")
metabric = page.load("auto", paper="metabric", stand_in="rotterdam")

# %% [markdown]
# ## Two kinds of event
#
# In Rotterdam, a relapse competes with death before any relapse.
# In METABRIC, death from breast cancer competes with death from other causes.
# Each patient's outcome is the time of her first event, and its number: 1, 2, or 0 if she was censored.

# %%
studies = {study.name: study for study in (rotterdam, metabric)}
outcomes = {name: paper.by_cause(study) for name, study in studies.items()}
variables = {name: paper.as_numbers(study.clinical) for name, study in studies.items()}

# %% tags=["remove-input"]
causes = {name: list(study.competing["cause"].cat.categories) for name, study in studies.items()}
page.say(
    f"This page uses {' and '.join(f'`{name}`' for name in studies)}, whatever the chapter's cohort.",
    *(
        f"In `{name}` the first event was {' and '.join(f'{cause} for {count:,}' for cause, count in zip(causes[name], np.bincount(y['cause'])[1:], strict=True))} patients."
        for name, y in outcomes.items()
    ),
)

# %% [markdown]
# ## One minus Kaplan-Meier is too high
#
# It is tempting to censor the patients who had the other event, and take one minus Kaplan-Meier.
# But censoring says that a patient may still have the event later, and these patients cannot.
# The *Aalen-Johansen* estimate of {term}`cumulative incidence` counts only those still free of both:
#
# $$
# F_j(t) = \sum_{t_k \le t} S(t_{k-1}) \, \frac{d_{jk}}{n_k} ,
# $$
#
# where $S$ is the chance of no event of any kind, and $d_{jk}$ of the $n_k$ patients at risk have cause $j$ at time $t_k$.
# A competing-risk forest puts this estimate in every leaf.
# It splits either by the *generalised log-rank* rule, which compares each cause's hazard, or by *Gray's* rule, which compares the incidences themselves.

# %%
usual = {"n_estimators": trees, "min_samples_split": min_split, "random_state": seed}
log_rank = CompetingRiskForest(split_rule="logrank", **usual)
gray = CompetingRiskForest(split_rule="gray", **usual)
fitted = {
    name: clone(log_rank).fit(paper.filled(variables[name]), y)
    for name, y in outcomes.items()
}

# %% tags=["remove-input"]
times = np.union1d(np.arange(0, 15.1, 0.25), [competing_years])
parts = []
for name, y in outcomes.items():
    mean = fitted[name].oob_cumulative_incidence(times).mean(axis=0)
    forest_rows = [pd.DataFrame({"cause": cause, "estimator": "forest, out-of-bag mean", "time": times, "value": curve}) for cause, curve in zip(causes[name], mean, strict=True)]
    parts.append(pd.concat([paper.incidence_table(y, causes[name], times), *forest_rows]).assign(cohort=name))
incidence = pd.concat(parts, ignore_index=True).assign(panel=lambda table: table.cohort + ": " + table.cause)
figure = plots.curves(incidence, "time", "Time (years)", "Risk (probability)", hue="estimator", panel="panel")
figure.set_figheight(1 + 2.4 * len(studies))
page.figure(
    "cumulative_incidence",
    figure,
    incidence.drop(columns="panel"),
    "The chance of each kind of event. One minus Kaplan-Meier always lies at or above Aalen-Johansen, and the more so the commoner the rival event. The mean of a sound forest's curves should follow Aalen-Johansen.",
    alt="Cumulative incidence of each cause by Aalen-Johansen, one minus Kaplan-Meier and the forest.",
)
at_end = incidence[incidence.time == competing_years].pivot_table("value", "panel", "estimator", sort=False)
page.say(
    f"At {competing_years:g} years, one minus Kaplan-Meier turns a risk of",
    "; ".join(f"{row['Aalen-Johansen']:.1%} into {row['one minus Kaplan-Meier']:.1%} ({panel})" for panel, row in at_end.iterrows()) + ".",
)

# %% [markdown]
# ## Predicting the first cause
#
# We predict each test patient's chance of the first cause, relapse or death from cancer, and count a patient with the other event as never having it.
# The trivial model is Aalen-Johansen, and the clinical-only one combines a Cox model for each cause.
# We add an ordinary survival forest that makes the mistake above.
# The paper reports no such scores, so there is no as-published run.

# %%
estimators = {
    "log-rank forest": log_rank,
    "Gray forest": gray,
    "forest, rival censored": paper.RivalsCensored(RandomSurvivalForest(**usual)),
    "Cox for each cause": paper.CauseSpecificCox(),
    ev.TRIVIAL: paper.AalenJohansen(),
}
impute = ("impute", paper.imputer())
models = {name: Pipeline([impute, ("model", e)]) for name, e in estimators.items()}

results, splits = {}, {}
for name, y in outcomes.items():
    task, X = paper.FirstCause(y, competing_years), variables[name].to_numpy()
    splits[name] = ev.holdout(task.strata, test_size, competing_repeats, seed)
    control = {"log-rank forest": models["log-rank forest"]}
    results[name] = ev.evaluate(models, X, task, splits[name]) + ev.evaluate(
        control, X, task, splits[name], ev.CORRECTED_SHUFFLED, seed=seed
    )

# %% tags=["remove-input"]
scores = pd.concat(result.summary("brier", "auc", "excess").assign(cohort=name) for name, result in results.items())
scores["model"] = scores.model.where(scores.protocol == ev.CORRECTED, "log-rank forest, shuffled")
scores["metric"] = scores.metric.replace({"excess": "Excess risk"})
page.figure(
    "competing_scores",
    plots.intervals(scores, "model", "Score", hue="cohort", panel="metric", sharex=False),
    scores,
    f"Scores on test patients at {competing_years:g} years over {competing_repeats} splits, with 95% intervals. The Brier score (lower is better) and AUC run from 0 to 1. Excess risk is the mean predicted probability minus the observed one, and should be 0.",
    alt="Brier score, AUC and excess predicted risk of the competing-risk models in each cohort.",
)
page.say(
    *(
        f"In `{name}`, the log-rank forest's Brier score minus that of Cox is {result.difference('log-rank forest', 'Cox for each cause', 'brier'):+.4f},"
        f" and censoring the rival event moves the mean predicted risk by {result.difference('forest, rival censored', 'log-rank forest', 'excess'):+.3f}."
        for name, result in results.items()
    )
)

# %% [markdown]
# ## Each cause has its own risk factors
#
# To learn what drives one cause, we let only that cause guide the splits, and measure importance by the error for that cause.

# %%
def forest_for(cause):
    return clone(log_rank).set_params(cause=cause, cause_weights=np.eye(2)[cause - 1])


importances = {
    (name, causes[name][cause - 1]): forest_for(cause)
    .fit(paper.filled(variables[name]), y)
    .permutation_importance()
    for name, y in outcomes.items()
    for cause in (1, 2)
}

# %% tags=["remove-input"]
for name in studies:
    table = pd.concat({cause: importances[name, cause] for cause in causes[name]}, names=["cause", "variable"]).reset_index()
    table = table.assign(value=table.importance, low=table.importance - 1.96 * table.se, high=table.importance + 1.96 * table.se)
    order = importances[name, causes[name][0]].importance.sort_values(ascending=False).index
    table = table.set_index("variable").loc[order, ["cause", "value", "low", "high"]].reset_index(names="variable")
    page.figure(
        f"importance_{name}",
        plots.intervals(table, "variable", "Rise in out-of-bag error (1 − C)", hue="cause", reference=0),
        table,
        f"Permutation importance for each cause in `{name}`, with 95% intervals for the randomness of the trees. A forest for events of any kind would blend these two rankings.",
        alt=f"Importance of each clinical variable for the two causes in {name}.",
    )
page.say(*(f"For {cause} in `{name}` the leaders are **{' and '.join(table.importance.nlargest(2).index)}**." for (name, cause), table in importances.items()))

# %% [markdown]
# ## Verdicts
#
# The paper's claim is about death from cancer, so we judge it on METABRIC, refitting on each training set as on the previous page.
# Where Rotterdam stands in for METABRIC, relapse takes the place of that death.

# %% tags=["remove-input"]
name = metabric.name
sample = [(split.train, outcomes[name][split.train]) for split in splits[name]]
refits = paper.rankings(forest_for(1), variables[name], sample)["importance"]
leaders = [paper.column_for(metabric, standard) for standard in ("grade", "size_mm")]
page.verdicts(competing_factors=(Untested("The paper's data record only one kind of event."), paper.lead(refits, leaders, splits[name])))

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. By hand.**
# Ten women are followed, and none is censored.
# Five die of other causes in the first year, and two of the rest die of cancer in the second.
# Set `right` to the cumulative incidence of death from cancer at two years, and `wrong` to one minus Kaplan-Meier with the other deaths censored.

# %% tags=["solution"]
right = 2 / 10
wrong = 2 / 5  # As if the five who had died could still die of cancer at the same rate.

# %% tags=["check"]
ten = np.rec.fromarrays([[2] * 5 + [1] * 2 + [0] * 3, [1.0] * 5 + [2.0] * 2 + [3.0] * 3], names="cause,time")
expected = paper.incidence_table(ten, ["cancer"], np.array([2.0])).value
page.check(right, expected[0], "How many of the ten died of cancer?")
page.check(wrong, expected[1], "How many were still at risk in the second year?")
