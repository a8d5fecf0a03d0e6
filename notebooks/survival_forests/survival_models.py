# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Forests against Cox regression
#
# A survival model predicts a whole curve for each patient: her chance of being free of the event at every time.
# Ghosh and others (2023) report that a random survival forest predicts these curves better than Cox regression or a conditional inference forest.
# Here you will fit all three to the clinical variables, and learn how to judge a curve when some patients are {term}`censored <Censoring>`, that is, still free of the event when last seen.
# {doc}`classifiers` describes the variables, and the background is in {doc}`/notebooks/primers/cox`, {doc}`/notebooks/primers/forests` and {doc}`/notebooks/primers/judging`.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file; "auto" is the cohort of the paper, or its stand-in
seed: int = 0  # Seeds every split, shuffle and forest (0 to 1000000000)
test_size: float = 0.3  # Share of the patients held out for testing (0.1 to 0.5)
horizon: float = 5.0  # Time, in years, at which status or risk is predicted (0.1 to 50)
trees: int = 300  # Trees in each forest used for prediction (25 to 10000)
min_split: int = 30  # A survival tree splits a node only if it has this many patients, or a fifth of the cohort if that is fewer; not given by the paper (2 to 1000)
cox_penalty: float = 1.0  # A slight ridge penalty, which keeps Cox regression finite for rare categories (0.001 to 1000)
years: float = 15.0  # Years over which predicted survival curves are evaluated, if follow-up allows; not given by the paper (0.5 to 50)
repeats: int = 100  # Random splits on which the survival models are compared (2 to 1000)
folds: int = 10  # Folds of the cross-validation behind the curves over time (2 to 20)
fold_repeats: int = 5  # Repeats of that cross-validation (1 to 100)
stop_at: float = 1.0  # A conditional tree splits only at a p-value up to this; 1 grows full trees (0.001 to 1)
test_type: str = "univariate"  # How that p-value is adjusted (one of: univariate, bonferroni)

# %% tags=["hide-input", "method"]
import numpy as np
import pandas as pd
from scipy.integrate import cumulative_trapezoid
from scipy.stats import chi2
from sklearn.pipeline import Pipeline
from sksurv.nonparametric import nelson_aalen_estimator

from bclit import evaluation as ev
from bclit import plots
from bclit.baselines import Cox
from bclit.claims import Runs
from bclit.forests import ConditionalInferenceForest, RandomSurvivalForest
from bclit.markup import counted, precision
from bclit.notebooks.survival_forests import figures, hazards, paper, variables
from bclit.page import Page

# %%
page = Page("survival_forests")
patients = page.load(cohort)
clinical, y = variables.as_numbers(patients.clinical), patients.y
the_cohort = f"the `{patients.name}` cohort"

# %% [markdown]
# ## Cox regression
#
# A patient's {term}`hazard` is the rate at which the event happens at time $t$, among those who are still free of it.
# The {term}`Cox model` gives a patient with variables $x$ the hazard
#
# $$
# h(t \mid x) = h_0(t) \exp(\beta \cdot x) .
# $$
#
# Here $h_0$ is shared by all patients, and $\beta$ holds a coefficient for each variable.
# One more unit of $x_j$ multiplies her hazard by the {term}`hazard ratio` $e^{\beta_j}$, at all times.
# That assumption of *proportional hazards* can be tested, by asking whether the model's errors (its Schoenfeld residuals) drift with time.

# %%
ratios = hazards.hazard_ratios(clinical, y, cox_penalty)

# %% tags=["remove-input"]
ratios["support"] = variables.support(clinical)
page.table(
    "hazard_ratios",
    ratios.rename(columns={"p, constant over time": "p-value for proportional hazards"}),
    f"Cox regression in {the_cohort}. The estimate is the hazard ratio for one more unit of each "
    "variable, with the others held fixed, and its 95% interval. Where a variable's name is followed "
    "by a category in brackets, the ratio compares that category with the variable's commonest one. "
    "A small p-value is evidence that the ratio changes with time.",
    digits=3,
)
clear = ratios.index[(ratios.low > 1) | (ratios.high < 1)]
drifting = ratios.index[ratios["p, constant over time"] < 0.05 / clinical.shape[1]]
page.say(
    f"The hazard ratio clearly differs from 1 for **{variables.listed(clear)}**.",
    "After allowing for the number of tests (Bonferroni),",
    f"the hazard ratio clearly changes with time for **{variables.listed(drifting)}**."
    if len(drifting)
    else "no variable's hazard ratio clearly changes with time.",
)

# %% [markdown]
# ## Three forests
#
# A survival tree divides the patients again and again, and gives each final group, or *leaf*, its own {term}`Kaplan-Meier` curve.
# A *random survival forest* averages many trees, each grown on a {term}`bootstrap` sample of the patients, with a few variables drawn at random for each split.
# Among the drawn variables, the tree takes the cut-point with the largest {term}`log-rank <Log-rank test>` statistic,
#
# $$
# \frac{\left| \sum_k \left( d_{k,\text{left}} - d_k \, n_{k,\text{left}} / n_k \right) \right|}{\text{its standard deviation}} ,
# $$
#
# where $n_k$ patients are at risk at the $k$th event time, $d_k$ have the event, and "left" counts those on one side of the cut.
# The paper also tries a simpler formula for the standard deviation, and we call the result the *approximate forest*.
#
# A variable with many values gets many chances of a lucky cut.
# A *conditional inference forest* ("conditional forest" in the figures) removes that advantage: it picks the variable by a significance test, and only then looks for the cut-point.

# %% tags=["method"]
def survival_forest(trees=trees, min_split=min_split, seed=seed, rule="logrank"):
    return RandomSurvivalForest(
        trees, min_samples_split=min_split, split_rule=rule, random_state=seed
    )


def conditional_forest(trees=trees, min_split=min_split, seed=seed):
    sizes = {"min_samples_split": min_split, "min_samples_leaf": min(7, min_split)}
    return ConditionalInferenceForest(
        trees, alpha=stop_at, test_type=test_type, random_state=seed, **sizes
    )

# %%
node = variables.node_size(min_split, patients)
estimators = {
    "survival forest": survival_forest(min_split=node),
    "approximate forest": survival_forest(min_split=node, rule="approximate"),
    "conditional forest": conditional_forest(min_split=node),
    "Cox": Cox(alpha=cox_penalty),
}
impute = ("impute", variables.imputer())
models = {name: Pipeline([impute, ("model", e)]) for name, e in estimators.items()}

# %% [markdown]
# Which variables are significant in a conditional forest?
# The paper contradicts itself: one sentence says that grade is significant in this forest and in Cox regression, and the next says that only age is.
# A forest has no p-values of its own, so we use the test that chooses its trees' first split.
# It gives each patient a *log-rank score*, which is high if she had the event early and low if she stayed free of it for long.
# It then asks whether each variable is correlated with those scores.

# %%
steps, hazard = nelson_aalen_estimator(y["event"], y["time"])
log_rank = pd.Series(y["event"] - hazard[steps.searchsorted(y["time"])], clinical.index)
statistic = (len(y) - 1) * variables.filled(clinical).corrwith(log_rank) ** 2
significant = clinical.columns[chi2.sf(statistic, 1) < 0.05 / clinical.shape[1]]

# %% tags=["remove-input"]
page.say(
    "Taking the variables one at a time, and allowing for the number of tests (Bonferroni), that "
    f"test is significant for **{variables.listed(significant)}**."
)

# %% [markdown]
# ## Measuring the error of a predicted curve
#
# The {term}`Brier score` at time $t$ is the mean squared gap between the predicted chance of surviving to $t$ and what happened:
#
# $$
# \text{BS}(t) = \frac{1}{n} \sum_i w_i(t) \left( \mathbf{1}[T_i > t] - \hat S(t \mid x_i) \right)^2 .
# $$
#
# Here $\mathbf{1}[T_i > t]$ is 1 if patient $i$ was still free of the event at $t$, and $\hat S$ is her predicted chance of that.
# The {term}`censoring weights` $w_i(t)$ let the patients who are still followed stand in for those who are not.
# The *integrated* Brier score is the average of the Brier score from time 0 to a chosen last year.
# We also give Uno's {term}`C-index` up to the same last year: the chance that, of two patients, the one who had the event first was given the higher risk.
# For this C-index, we rank the patients by their predicted risk of the event by that last year.
# A forest's ranking is noisy if few patients are followed that long, because the end of each leaf's curve then rests on very few of them.
# In that case the forest may do better with its own risk score, which sums its cumulative hazard over the whole of follow-up, but we do not use that score here.
#
# We compare the paper's models with two others.
# The *trivial* model gives everyone the same Kaplan-Meier curve.
# The book's {term}`clinical model` is Cox regression on the same variables, but it lets their effects curve ({term}`splines <Spline>`) and shrinks its coefficients (a {term}`penalty`).
# We also run the survival forest on {term}`shuffled outcomes`, where there is nothing to find.
#
# By default, like the paper, we set aside 30% of the patients as a test set, and repeat that 100 times.
# In this section, results marked *corrected* differ from the paper's steps in only one way: missing values are filled in after the test set is set aside, not before.
# If no values are missing, the two analyses are the same, and we show only the corrected one.

# %%
task = ev.Survival(y, ev.time_grid(y, years, points=15), by_time=True)
splits = ev.holdout(task.strata, test_size, repeats, seed)
X, forest, end = clinical.to_numpy(), "survival forest", task.times[-1]
published = ev.AS_PUBLISHED if np.isnan(X).any() else ev.CORRECTED

results = ev.controls(patients.clinical, task, splits)
for protocol in dict.fromkeys([published, ev.CORRECTED]):
    results += ev.evaluate(models, X, task, splits, protocol)
    control = {forest: models[forest]}
    results += ev.evaluate(control, X, task, splits, f"{protocol}, shuffled", seed=seed)

# %% tags=["remove-input"]
scores = results.summary("ibs", "uno_c")
page.say(
    f"We compute the Brier score at {counted(len(task.times), 'time')}, up to {end:.3g} years.",
    f"By then, {page.count((y['time'] >= end).sum(), of=len(y))} of the {len(y):,} patients are "
    "still being followed.",
)
if results.withheld:
    advice = "A smaller `years` may bring the Brier scores back."
    page.warn("Some measures are left out", f"{results.withheld[0]} {advice}")
page.figure(
    "survival_scores",
    plots.intervals(scores, "model", "On test patients (0 to 1)", "protocol", "metric", sharex=False),
    scores,
    f"Performance up to {end:.3g} years in {the_cohort}, as a mean over {repeats} splits with its "
    "95% interval; compare the paper's Table 3. A low Brier score and a high C-index are good.",
    alt="C-index and integrated Brier score of four survival models, the controls "
    "and shuffled runs.",
)

# %% tags=["hide-input"]
gaps = pd.DataFrame(
    {"rival": rival, "metric": plots.METRIC_NAMES[metric]}
    | vars(results.difference(forest, rival, metric))
    for rival in [*list(models)[1:], ev.CLINICAL_ONLY, ev.TRIVIAL]
    for metric in ("ibs", "uno_c")
)

# %% tags=["remove-input"]
page.say(
    f"The survival forest's integrated Brier score is **{results.estimate(forest, 'ibs'):.3f}**.",
    "That of the trivial model, which ignores every variable, is "
    f"{results.estimate(ev.TRIVIAL, 'ibs'):.3f}.",
    f"The paper reports {paper.BRIER}, but does not say over how many years it averages, so its "
    "score cannot be called better or worse than either of these.",
)
page.table(
    "survival_differences",
    gaps,
    f"The survival forest's result minus each rival's, up to {end:.3g} years in {the_cohort}. The "
    "forest is ahead if the difference is negative for the Brier score, or positive for the "
    "C-index. Both models are tested on the same patients, so the luck of an easy or hard test set "
    "largely cancels. Judge which is better by these intervals, and not by whether the two models' "
    "intervals overlap in the figure above.",
    across="metric",
    digits=3,
)

# %% [markdown]
# ## Over how many years should the error be averaged?
#
# That choice can change the integrated Brier score more than the choice of model does, and late times rest on few patients.
# So we show the result for each choice of the last year.
# For the corrected verdicts, the last year is the one nearest to the book's {term}`horizon` (five years, unless you change it).

# %% tags=["hide-input"]
def integrated_brier(name):
    """A model's integrated Brier score, with a row for each split and a column for each end."""
    errors = pd.DataFrame({0: 0} | {t: results.by_split(name, f"brier@{t:g}") for t in task.times})
    return pd.DataFrame(cumulative_trapezoid(errors, errors.columns) / task.times, columns=task.times)


time, ratio = task.times[np.abs(task.times - horizon).argmin()], ev.held_out_ratio(splits)
# A private cohort shows only those times that its Kaplan-Meier curve may show.
followed = page.masked(ev.kaplan_meier_table(y, times=task.times)).dropna(subset="value")
followed = followed.set_index("time").at_risk
shown = list(followed.index) or [end]
everyone = [*models, ev.CLINICAL_ONLY, ev.TRIVIAL]
areas = {(name, t): area for name in everyone for t, area in integrated_brier(name).items()}


def gain_over(rival, time, comparisons=1):
    gain = areas[rival, time] - areas[forest, time]
    return ev.resampled_interval(gain, ratio, comparisons, within=(-1, 1))


integrated = pd.DataFrame(
    {"model": name, "Years averaged over": float(f"{t:.3g}")}
    | vars(ev.resampled_interval(area, ratio, within=(0, 1)))
    for (name, t), area in areas.items()
    if t in shown
)
rivals = {"Kaplan-Meier": ev.TRIVIAL, "Cox": "Cox", "conditional forest": "conditional forest"}
gains = pd.DataFrame(
    {"over": f"Against {label}", "years": t} | vars(gain_over(rival, t))
    for label, rival in rivals.items()
    for t in shown
)

# %% tags=["remove-input"]
labels, start = ("Model", "Integrated Brier score (0 to 1)"), float(f"{time:.3g}")
page.figure(
    "brier_explorer",
    plots.explorer(integrated, "model", "Years averaged over", *labels, start=start),
    integrated,
    f"The integrated Brier score in {the_cohort}. Move the slider to average it over more or fewer "
    "years. A published value cannot be judged without knowing how many years it covers, and what "
    "the trivial model gets over those years.",
    alt="An interactive chart of each model's integrated Brier score, with a slider for the "
    "years integrated.",
)
page.figure(
    "gain_by_horizon",
    figures.gains_by_horizon(gains, time),
    gains,
    f"How much lower the survival forest's error is than each rival's in {the_cohort}, with 95% "
    "bands. Kaplan-Meier is the trivial model. The forest is clearly ahead where the whole band lies "
    "above the dashed line. The dotted line marks the horizon.",
    alt="The survival forest's gain over Kaplan-Meier, Cox regression and the conditional forest, "
    "against the years integrated.",
)

# %% tags=["hide-input"]
if areas[forest, time].notna().any():
    before, after = areas[ev.TRIVIAL, time].mean(), areas[forest, time].mean()
    digits = precision(before, after, 4)
    page.say(
        f"Up to {time:.3g} years, the integrated Brier score is {before:{digits}} for Kaplan-Meier "
        f"and **{after:{digits}}** for the forest, a reduction of "
        f"{gain_over(ev.TRIVIAL, time):{digits}}.",
        f"Against the clinical model, the reduction is {gain_over(ev.CLINICAL_ONLY, time):.4f}.",
        f"Up to {end:.3g} years, the reduction against Kaplan-Meier is "
        f"{gain_over(ev.TRIVIAL, end):.4f}.",
    )
# The paper's Table 3 is a mean over all its splits, so that mean is one run.
reading, others = f"the Brier score is averaged over {end:.3g} years", ["conditional forest", "Cox"]
trivial = results.estimate(ev.TRIVIAL, "ibs").value
lead = results.lead((forest, published), [(name, published) for name in others], "ibs")
page.decide(
    brier_score=(
        Runs([results.estimate((forest, published), "ibs").value], reading, trivial),
        gain_over(ev.TRIVIAL, time),
    ),
    lowest_brier=(Runs([lead.value], reading), ev.least(gain_over(name, time, 2) for name in others)),
)

# %% [markdown]
# ## The error and the C-index over time
#
# The paper also plots the Brier score against time, using ten-fold {term}`cross-validation` repeated five times, and by default we do the same.

# %%
fold_splits = ev.kfold(task.strata, folds, fold_repeats, seed)
crossed = ev.evaluate(models | {ev.TRIVIAL: task.control_models()[0]}, X, task, fold_splits)

# %% tags=["remove-input"]
over_time = crossed.summary().loc[lambda table: table.metric.str.contains("@")]
over_time[["metric", "years"]] = over_time.metric.str.split("@", expand=True)
over_time = over_time[over_time.years.isin([f"{t:g}" for t in shown])].astype({"years": float})
brier = over_time[over_time.metric == "brier"]
page.figure(
    "brier_curves",
    figures.brier_curves(brier),
    brier,
    f"The cross-validated Brier score in {the_cohort}; compare the paper's Figure 2. Every curve "
    "starts near 0, because at first almost nobody has had the event and every model says so. A "
    "model is useful where its curve runs below the thick grey one of the trivial model. Where the "
    "survival forest and the approximate forest agree, one line hides the other.",
    alt="Brier score against time for four survival models and Kaplan-Meier.",
)

# %% tags=["remove-input"]
errors = brier.pivot(columns="model", index="years", values="value")[[*models, ev.TRIVIAL]]
errors.insert(0, "patients at risk", followed.reindex(shown).to_numpy())
page.table(
    "brier_table",
    errors.rename(index="{:.3g}".format),
    f"The same Brier scores in {the_cohort}, as numbers. The paper's Table 4 differs in two ways: "
    "it starts with only 201 of its 272 patients at risk, and its errors fall again late in "
    "follow-up.",
    digits=3,
)
lowest = errors[[forest, *others]].dropna().idxmin(axis=1)
if len(lowest):
    page.say(
        "Of the paper's three models, the survival forest has the lowest error at "
        f"**{(lowest == forest).sum() or 'none'} of the {counted(len(lowest), 'time')}** shown."
    )

# %% [markdown]
# The C-index asks only whether patients are put in the right order.
# The paper's Figure 1 shows the survival forest far ahead by this measure, but does not say on which patients it was tested.
# So we try both possibilities: new test patients, and the training patients to whom each model was fitted.
#
# Our figure below shows Uno's C-index, which uses censoring weights.
# The paper uses Harrell's C-index, which has no weights and covers the whole of follow-up, so we use Harrell's to judge whether the paper's result is reproduced.

# %% tags=["hide-input"]
own = ev.evaluate(models, X, task, None, ev.APPARENT)
apparent = pd.DataFrame(
    {"tested on": "Training patients", "model": name, "years": t}
    | {"value": own.by_split((name, ev.APPARENT), f"uno_c@{t:g}").item()}
    for name in models
    for t in shown
)
held_out = over_time[(over_time.metric == "uno_c") & (over_time.model != ev.TRIVIAL)]
concordance = pd.concat([held_out.assign(**{"tested on": "Test patients"}), apparent])
concordance = concordance[["tested on", "model", "years", "value", "low", "high"]]

# %% tags=["remove-input"]
page.figure(
    "concordance_curves",
    figures.concordance(concordance),
    concordance,
    f"Uno's C-index for events up to each time in {the_cohort}, where 0.5 is chance; compare the "
    "paper's Figure 1. Early values rest on few events. A model that does much better in the right "
    "panel than in the left has memorised its training patients. The left panel uses "
    "cross-validation, so its values can differ from those of the random splits earlier on this page.",
    alt="The C-index against time for four models, on test patients and on training patients.",
)

# %% tags=["hide-input"]
three = {name: models[name] for name in (forest, *others)}
whole_follow_up = ev.Survival(y, [y["time"].max()], curves=False)


def harrell(splits, protocol, seed=seed):
    """Each of the paper's three models' mean Harrell's C-index."""
    run = ev.evaluate(three, X, whole_follow_up, splits, protocol, seed=seed)
    return pd.Series({name: run.by_split((name, protocol), "harrell_c").mean() for name in three})


shuffles = [harrell(None, ev.APPARENT_SHUFFLED, seed + n) for n in range(fold_repeats)]
tried = {
    "test patients": harrell(splits, published),
    "training patients": harrell(None, ev.APPARENT),
    "training patients, shuffled outcomes": sum(shuffles) / len(shuffles),
}
readings = pd.DataFrame(tried).T.rename_axis("tested on")
# The smaller of the two leads is positive only if the models come in the paper's order.
in_order = -readings.diff(axis=1).max(axis=1)
kindest = in_order.iloc[:2].fillna(-1).idxmax()
pairs = zip(three, others, strict=False)
corrected = ev.least(results.difference(a, b, f"uno_c@{time:g}", 2) for a, b in pairs)

# %% tags=["remove-input"]
caption = f"Harrell's C-index in {the_cohort}, on test patients and on training patients."
page.table("model_readings", readings, caption, digits=3)
where = " and on ".join(in_order.index[:2][in_order[:2] > 0])
page.say(
    f"Harrell's C-index puts the three models in the paper's order **on {where}**."
    if where
    else "Harrell's C-index puts the three models in the paper's order on neither test nor training patients.",
    "That order appears on training patients even when the outcomes are shuffled, so it may show "
    "only how much each model memorises." if in_order.iloc[2] > 0 else "",
)

# %% tags=["hide-input"]
page.decide(concordance_order=(Runs([in_order[kindest]], f"the models are tested on the {kindest}"), corrected))

# %% [markdown]
# ## Can the risks be taken at face value?
#
# A model is well {term}`calibrated <Calibration>` if, of the patients to whom it gives a risk of 20%, about 20% have the event.
# The paper does not check this, although it matters as soon as a risk is quoted to anyone.
# We group the patients by their cross-validated risk, and compare each group's mean prediction with its Kaplan-Meier estimate.

# %% tags=["hide-input"]
calibration = []
for name in estimators:
    risk = 1 - crossed.pooled(name).groupby("row")[f"survival@{time:g}"].mean()
    calibration.append(ev.calibration_table(y, risk, time).assign(model=name))
calibration = pd.concat(calibration)

# %% tags=["remove-input"]
page.figure(
    "calibration",
    lambda table: plots.calibration(table, "model", time),
    calibration,
    f"Observed against predicted risk in {the_cohort}, in groups of equal size, with 95% intervals. "
    "Points above the diagonal mean that the model understates the risk.",
    alt="A calibration plot for each of four survival models.",
)

# %% [markdown]
# ## Verdicts

# %% tags=["remove-input"]
page.verdicts()

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Put the Brier score on a scale.**
# `results.estimate(name, "ibs").value` is a model's integrated Brier score, where `name` may be `"survival forest"` or `ev.TRIVIAL`.
# Set `explained` to the share, from 0 to 1, of the trivial model's error that the survival forest removes.

# %% tags=["solution"]
ours = results.estimate("survival forest", "ibs").value
explained = 1 - ours / results.estimate(ev.TRIVIAL, "ibs").value
page.say(f"The forest removes {explained:.1%} of the error." if np.isfinite(explained) else "")

# %% [markdown] tags=["solution"]
# This is the *scaled* Brier score: 0 is no better than Kaplan-Meier, and 1 is perfect.
# Unlike the plain Brier score, it does not look good merely because events are rare.

# %% tags=["check"]
share = gain_over(ev.TRIVIAL, end).value / areas[ev.TRIVIAL, end].mean()
page.check(explained, share, "Take one minus the ratio of the two scores.")

# %% [markdown] tags=["exercise"]
# **2. Let the forest memorise.**
# Fit `RandomSurvivalForest(trees, min_samples_split=2, min_samples_leaf=1, random_state=seed)` to `variables.filled(clinical)` and `y`.
# Its method `score` gives Harrell's C-index, and its `oob_score_` is the C-index from only the trees that did not see each patient.
# Set `optimism` to the forest's `score` on the patients to whom it was fitted, minus its `oob_score_`.

# %% tags=["solution"]
complete = variables.filled(clinical)
deep = RandomSurvivalForest(
    trees, min_samples_split=2, min_samples_leaf=1, random_state=seed
).fit(complete, y)
optimism = deep.score(complete, y) - deep.oob_score_
page.say(f"The C-index is {optimism:.2f} higher on the training patients than out of bag.")

# %% [markdown] tags=["solution"]
# With one patient in a leaf, a tree that saw her simply recalls her outcome.
# Only the trees that did not see her say how the forest would do for someone new.

# %% tags=["check"]
filled = variables.filled(clinical)
reference = survival_forest(min_split=2).set_params(min_samples_leaf=1).fit(filled, y)
hint = "Subtract the out-of-bag C-index from the training one."
page.check(optimism, reference.score(filled, y) - reference.oob_score_, hint)
