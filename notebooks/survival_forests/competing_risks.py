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
# A woman who dies of a stroke can no longer die of her cancer: the two are {term}`competing risks`.
# Ghosh and others (2023) describe forests for competing risks, and conclude that tumour grade and size matter most when causes of death compete.
# But their data record only one kind of event.
# Here you will run those forests on two larger cohorts that record two kinds, and see what goes wrong if the second kind is treated as {term}`censoring`, as if the patient had merely left the study.
# {doc}`/notebooks/primers/competing_risks` has the background.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file; "auto" is the cohort of the paper, or its stand-in
seed: int = 0  # Seeds every split, shuffle and forest (0 to 1000000000)
test_size: float = 0.3  # Share of the patients held out for testing (0.1 to 0.5)
trees: int = 300  # Trees in each forest used for prediction (25 to 10000)
min_split: int = 30  # A survival tree splits a node only if it has this many patients, or a fifth of the cohort if that is fewer; not given by the paper (2 to 1000)
competing_years: float = 10.0  # Years at which the risk of each cause is predicted (1 to 15)
competing_repeats: int = 20  # Random splits on which the competing-risk models are compared (2 to 1000)

# %% tags=["hide-input", "method"]
import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from bclit import evaluation as ev
from bclit import plots
from bclit.baselines import Cox
from bclit.claims import Untested
from bclit.forests import CompetingRiskForest
from bclit.markup import precision
from bclit.notebooks.survival_forests import ranking, variables
from bclit.notebooks.survival_forests.survival_models import survival_forest
from bclit.page import Page
from bclit.survival import causes
from bclit.survival.kaplan_meier import KaplanMeier

# %%
page = Page("survival_forests")
rotterdam = page.load("rotterdam", paper="rotterdam")
metabric = page.load("auto", paper="metabric", stand_in="rotterdam")

# %% [markdown]
# ## Two kinds of event
#
# In the Rotterdam cohort, the event of interest is {term}`relapse`, and death without a relapse competes with it.
# In {term}`METABRIC`, the event of interest is death from breast cancer, and death from other causes competes with it.
# Each patient's outcome is a time and a *cause*: 1 for the event of interest, 2 for the competing event, or 0 if she had neither when last seen.

# %%
endpoints = {"rotterdam": "relapse", "metabric": "cancer death"}
studies = {s.name: s.with_endpoint(endpoints[s.name]) for s in (rotterdam, metabric)}
outcomes = {name: s.y_competing for name, s in studies.items()}
clinical = {name: variables.as_numbers(s.clinical) for name, s in studies.items()}

# %% tags=["remove-input"]
kinds = {name: [s.endpoint, s.competing_event] for name, s in studies.items()}
page.say("This page needs two kinds of event, so it ignores any cohort that you choose for the chapter.")
for name, y in outcomes.items():
    (first, second), (_, ones, twos) = kinds[name], np.bincount(y["cause"])
    page.say(f"In `{name}`, the first event was {first} for {ones:,} patients and {second} for {twos:,}.")

# %% [markdown]
# ## One minus Kaplan-Meier is too high
#
# To estimate the risk of one kind of event, it is tempting to censor the patients who had the other kind, and take one minus the {term}`Kaplan-Meier` curve.
# But censoring assumes that a patient may still have the event later, and these patients cannot.
# The right quantity is the {term}`cumulative incidence` $F_j(t)$, the chance of an event of cause $j$ by time $t$.
# Its *Aalen-Johansen* estimate lets only those who are still free of both events go on to have one:
#
# $$
# F_j(t) = \sum_{t_k \le t} S(t_{k-1}) \, \frac{d_{jk}}{n_k} ,
# $$
#
# where $S$ is the chance of no event of any kind, and $d_{jk}$ of the $n_k$ patients at risk have cause $j$ at time $t_k$.
#
# A *competing-risk forest* is a {term}`random forest` whose trees divide the patients into groups and give each group this estimate.
# The trees choose their splits by one of two rules.
# The *log-rank* rule compares each cause's {term}`hazard` on the two sides of a split, and *Gray's* rule compares the cumulative incidences themselves.

# %% tags=["method"]
def competing_forest(rule="logrank", trees=trees, min_split=min_split, seed=seed):
    return CompetingRiskForest(
        trees, split_rule=rule, min_samples_split=min_split, random_state=seed
    )

# %%
times = np.union1d(np.arange(0, 15.1, 0.25), [competing_years])
estimates = {}
for name, y in outcomes.items():
    forest = competing_forest().fit(variables.filled(clinical[name]), y)
    alone = [causes.one_event(y, y["cause"] == cause) for cause in (1, 2)]
    estimates[name] = {
        "Aalen-Johansen": causes.incidence_at(y, times),
        "one minus Kaplan-Meier": [1 - ev.survival_at(each, times) for each in alone],
        "forest, averaged over patients": forest.oob_cumulative_incidence(times).mean(axis=0),
    }

# %% tags=["remove-input"]
incidence = pd.concat(
    pd.DataFrame({"cause": cause, "estimator": by, "time": times, "value": curve, "cohort": name})
    for name in studies
    for by, curves in estimates[name].items()
    for cause, curve in zip(kinds[name], curves, strict=True)
).reset_index(drop=True)
drawn = incidence.assign(panel=incidence.cohort + ": " + incidence.cause)
figure = plots.curves(drawn, "time", "Time (years)", "Risk (probability)", "estimator", "panel")
figure.set_figheight(1 + 2.4 * len(studies))
page.figure(
    "cumulative_incidence",
    figure,
    incidence,
    "The risk of each kind of event; each panel names its cohort. One minus Kaplan-Meier always "
    "lies at or above Aalen-Johansen, and further above it when the other event is common. The "
    "forest's predictions, each from trees that did not see the patient, should average out to "
    "Aalen-Johansen.",
    alt="Cumulative incidence of each cause by three estimators.",
)

# %% tags=["remove-input"]
at_end = incidence[incidence.time == competing_years].set_index(["cohort", "cause", "estimator"]).value
for name, (first, _) in kinds.items():
    risk, naive = (at_end[name, first, by] for by in ("Aalen-Johansen", "one minus Kaplan-Meier"))
    digits = precision(risk, naive, 1, "%")
    page.say(
        f"In `{name}`, the risk of {first} by {competing_years:g} years is **{risk:{digits}}**, but "
        f"one minus Kaplan-Meier makes it {naive:{digits}}."
    )

# %% [markdown]
# ## Predicting each patient's risk
#
# We now split each cohort into training and test patients many times, and predict each test patient's risk of the event of interest.
# We compare the two competing-risk forests with three other models:
#
# - the *forest that censors*, an ordinary survival forest that makes the mistake above by treating the competing event as censoring;
# - {term}`Cox regression <Cox model>` fitted to each cause separately, with the two causes' hazards then combined into a cumulative incidence;
# - a *trivial* model, which gives everyone the same Aalen-Johansen estimate.
#
# We also run one forest on {term}`shuffled outcomes`, where there is nothing to find.
# The paper reports no such comparison, so we have no published result to reproduce here.

# %%
mistaken = causes.RivalsCensored(survival_forest(trees, min_split, seed))
estimators = {
    "log-rank forest": competing_forest("logrank"),
    "Gray's forest": competing_forest("gray"),
    "forest that censors": mistaken,
    "Cox for each cause": Cox(),  # `evaluate` fits a copy to each cause.
    ev.TRIVIAL: KaplanMeier(),
}
impute = ("impute", variables.imputer())
models = {name: Pipeline([impute, ("model", e)]) for name, e in estimators.items()}
control = {"log-rank forest, shuffled": models["log-rank forest"]}

# %%
results, splits = {}, {}
for name, y in outcomes.items():
    task, X = ev.Survival(y, [competing_years]), clinical[name].to_numpy()
    splits[name] = ev.holdout(task.strata, test_size, competing_repeats, seed)
    results[name] = ev.evaluate(models, X, task, splits[name])
    results[name] += ev.evaluate(
        control, X, task, splits[name], ev.CORRECTED_SHUFFLED, seed=seed
    )

# %% [markdown]
# We measure three things in the test patients.
# The {term}`Brier score` is the mean squared error of the predicted risks, so lower is better.
# The {term}`AUC` says how well they rank the patients, so higher is better.
# *Excess risk* is the mean predicted risk minus the observed one, and should be 0.

# %% tags=["hide-input"]
def excess(name, model):
    """The mean predicted risk minus the observed one, split by split."""
    happened, weight = ev.status_at(outcomes[name], competing_years)
    tested = results[name].pooled((model, ev.CORRECTED_SHUFFLED) if model in control else model)
    return (tested.risk - (weight * happened)[tested.row]).groupby(tested.split).mean()


def interval(name, by_split):
    return ev.resampled_interval(by_split, ev.held_out_ratio(splits[name]), within=(-1, 1))


scores = [result.summary("brier", "auc").assign(cohort=name) for name, result in results.items()]
excesses = pd.DataFrame(
    {"model": model, "metric": "Excess risk", "cohort": name} | vars(interval(name, excess(name, model)))
    for name in results
    for model in models | control
)
scores = pd.concat([*scores, excesses])[["cohort", "model", "metric", "value", "low", "high"]]

# %% tags=["remove-input"]
page.figure(
    "competing_scores",
    plots.intervals(scores, "model", "On test patients", hue="cohort", panel="metric", sharex=False),
    scores,
    f"Predictions of the event of interest by {competing_years:g} years, with a colour for each "
    f"cohort. Each dot is a mean over {competing_repeats} splits, with its 95% interval.",
    alt="Brier score, AUC and excess predicted risk of the competing-risk models in each cohort.",
)

# %% tags=["hide-input"]
for name, result in results.items():
    against_cox = result.difference("log-rank forest", "Cox for each cause", "brier")
    mistake = excess(name, "forest that censors") - excess(name, "log-rank forest")
    page.say(
        f"In `{name}`, the mean risk predicted by the forest that censors, minus that predicted by "
        f"the log-rank forest, is **{interval(name, mistake):+.3f}**.",
        f"The log-rank forest's Brier score minus that of Cox regression is {against_cox:+.4f}.",
    )

# %% [markdown]
# ## Each cause has its own risk factors
#
# To learn what predicts one cause, we let only that cause guide the trees' splits.
# A variable's {term}`permutation importance` is then the rise in the forest's error for that cause when the variable's values are shuffled.
# The error is 1 minus Harrell's {term}`C-index`, measured with the trees that did not see each patient.
# Among the variables, `nodes` counts the lymph nodes that the cancer had reached, and `cellularity` is how densely the sample was packed with tumour cells.
# Names that begin with `er`, `pr` and `her2` describe the tumour's oestrogen, progesterone and {term}`HER2` receptors.
# A name that ends in `fmol` is the receptor's concentration (fmol stands for femtomoles).

# %%
def forest_for(cause):
    return competing_forest().set_params(cause=cause, cause_weights=np.eye(2)[cause - 1])


importances = {name: {} for name in studies}
for name, y in outcomes.items():
    for cause, kind in enumerate(kinds[name], 1):
        forest = forest_for(cause).fit(variables.filled(clinical[name]), y)
        importances[name][kind] = forest.permutation_importance()

# %% tags=["remove-input"]
rise = "Permutation importance (rise in 1 − C-index)"
for name, by_cause in importances.items():
    order = by_cause[kinds[name][0]].importance.sort_values(ascending=False).index
    table = ranking.with_tree_error(by_cause, "cause", order)
    page.figure(
        f"importance_{name}",
        plots.intervals(table, "variable", rise, "cause", reference=0),
        table,
        f"Permutation importance for each cause in the `{name}` cohort, with 95% intervals for the "
        "randomness of the trees. A forest that did not tell the causes apart would blend these two "
        "rankings.",
        alt=f"Importance of each clinical variable for the two causes in {name}.",
    )
    leaders = {kind: " and ".join(t.importance.nlargest(2).index) for kind, t in by_cause.items()}
    page.say(*(f"For {kind}, the most important are **{two}**." for kind, two in leaders.items()))

# %% [markdown]
# The paper claims that grade and size are the two most important variables for death from cancer, so we judge that in METABRIC.
# We refit the forest on each training set, to see how much the ranking would vary from one sample of patients to another.
# If METABRIC's files are not available, we use relapse in Rotterdam instead.

# %% tags=["hide-input"]
name = metabric.name
sample = [(split.train, outcomes[name][split.train]) for split in splits[name]]
refits = ranking.rankings(forest_for(1), clinical[name], sample)["importance"]
leaders = [variables.column_for(metabric, standard) for standard in ("grade", "size_mm")]
lead = ranking.lead(refits, leaders, splits[name])
page.decide(competing_factors=(Untested("There is no run of the paper's to repeat."), lead))

# %% [markdown]
# ## Verdicts

# %% tags=["remove-input"]
page.verdicts()

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. By hand.**
# Ten women are followed, and none is censored.
# Five die of other causes in the first year, and two of the rest die of cancer in the second.
# Set `right` to the cumulative incidence of death from cancer at two years, and `wrong` to one minus Kaplan-Meier with the other deaths censored.

# %% tags=["solution"]
right, wrong = 2 / 10, 2 / 5
page.say(f"The risk is {right:.0%}, and one minus Kaplan-Meier makes it {wrong:.0%}.")

# %% [markdown] tags=["solution"]
# Kaplan-Meier acts as if the five who had died could still die of cancer, at the same rate as the rest.

# %% tags=["check"]
page.check(right, 0.2, "How many of the ten died of cancer?")
page.check(wrong, 0.4, "How many were still at risk in the second year?")
