# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Twelve models, nine measures
#
# The paper's Table 5 sets six extreme learning machines against older methods, and finds them about five points better.
# Here you will build all twelve, look for the reading of the paper that gives its table, and then score the same models on who really died.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file; "auto" is the cohort of the paper, or its stand-in
seed: int = 0  # Seeds every split and shuffle (0 to 1000000000)
horizon: float = 5.0  # Years that divide short from long survival (0.1 to 50)
repeats: int = 20  # Random splits into training and test patients (2 to 1000)
test_size: float = 0.3  # Share of the patients held out for testing (0.1 to 0.5)
threshold: str = "youden"  # How training risks set the cut between short and long (one of: youden, share)
event: str = "status_file"  # The event of the as-published run on the shared table (one of: death, status_file)
reported: str = "best"  # Whether the as-published run reports its best split or the mean of them all (one of: best, mean)
max_missing: float = 0.1  # Features missing in more than this share of patients are dropped (0 to 1)
clusters: int = 5  # Clusters for k-means imputation, which the paper does not give (1 to 50)
max_p: float = 0.5  # Genes pass the differential-expression filter below this p-value (0.000001 to 1)
baseline_width: float = 1.0  # Standard deviations from the median that count as baseline expression (0 to 5)
features: dict = {"expression": 50, "copy_number": 10, "methylation": 40, "protein": 120, "images": 130}  # Features kept from each block; any other block keeps 50
kernel: str = "linear"  # The hidden layer of the machines (one of: linear, rbf, poly, random)
standardise: bool = False  # Whether the machines give every feature unit variance, overriding the scaling of each block
l1_ratio: float = 0.5  # The share of the lasso in the elastic net, which the paper calls alpha (0.01 to 1)
members: int = 100  # Machines in each ensemble (1 to 5000)
trees: int = 300  # Trees in the survival forest (1 to 10000)
folds: int = 3  # Folds of the cross-validation that tunes a model within its training patients (2 to 20)

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

from bclit import evaluation as ev
from bclit import plots
from bclit.claims import Runs
from bclit.notebooks.multi_omics import columns, figures, measures, runs
from bclit.notebooks.multi_omics.preparation import preparation
from bclit.notebooks.multi_omics.published import BASELINES, MACHINES, TABLE_5
from bclit.page import Page

page = Page("multi_omics")
patients = page.load(cohort)
unselected = columns.load_unselected(page)
design = measures.Design(horizon, test_size, repeats, seed, threshold)
recipe = {"features": features, "horizon": horizon, "max_missing": max_missing}
recipe |= {"clusters": clusters, "max_p": max_p, "baseline_width": baseline_width}

# %% [markdown]
# ## Six machines
#
# An *extreme learning machine* (ELM) is a neural network whose hidden layer is never trained.
# Only the output weights $\beta$ are fitted.
# In the kernel form, each hidden unit measures how like one training patient $x_i$ the new patient $x$ is:
#
# $$
# f(x) = \sum_i \beta_i \, k(x, x_i), \qquad k(x, x_i) = x^\top x_i .
# $$
#
# The paper uses this linear kernel, which makes $f$ a weighted sum of the features after all.
# So the machines are ordinary regressions, which differ in their loss and in how they shrink the weights.
#
# - **ELMBJ** fits log time by ridge regression, after Buckley and James's method has replaced each censored time by its expected value.
# - **ELMCox** is a {term}`Cox model` on the hidden units, with an elastic-net penalty.
# - **ELMBJEN** and **ELMCoxEN** average many such machines, each given a bootstrap sample of patients and a few of the features.
# - **ELMCoxBoost** and **ELMBoost** build a Cox model in small steps, changing one weight at a time.
#
# The paper sets an *alpha* of 0.5 for four machines, and 0 for ELMCoxEN.
# We read it as the lasso's share of the penalty, so it is ELMCox's `l1_ratio`, and ELMCoxEN is pure ridge.
# Our ELMBJ and boosters have no such share, and it does not reach them.

# %% tags=["method", "hide-input"]
from bclit import baselines, elm
from bclit.forests import RandomSurvivalForest


# %% tags=["method"]
def make_machines(
    kernel=kernel, standardise=standardise, l1_ratio=l1_ratio,
    members=members, folds=folds, seed=seed,
):
    layer = {"kernel": kernel, "standardise": standardise, "random_state": seed}
    return {
        "ELMBJ": elm.ELMBJ(cv=folds, **layer),
        "ELMBJEN": elm.ELMBJEN(n_estimators=members, **layer),
        "ELMCox": elm.ELMCox(l1_ratio=l1_ratio, cv=folds, **layer),
        "ELMCoxEN": elm.ELMCoxEN(n_estimators=members, **layer),
        "ELMCoxBoost": elm.ELMCoxBoost(cv=folds, **layer),
        "ELMBoost": elm.ELMBoost(cv=folds, **layer),
    }

# %% [markdown]
# ## Six baselines
#
# The paper names six rivals.
# Its table has rows for five, all **quoted from Sun and others**.
# We run all six on the same splits as the machines.
# They are two regressions, a survival forest, supervised principal components, boosting of the {term}`concordance`, and Sun's GPMKL, a support vector machine with kernels for each block.
# GPMKL alone is a classifier, so it is trained on the label itself.


# %% tags=["method"]
def make_rivals(censored, horizon=horizon, l1_ratio=l1_ratio, trees=trees, folds=folds, seed=seed):
    return {
        "Weibull": baselines.Weibull(cv=folds),
        "elastic-net Cox": baselines.ElasticNetCox(l1_ratio=l1_ratio, cv=folds),
        "forest": RandomSurvivalForest(trees, min_samples_leaf=15, random_state=seed),
        "SuperPC": baselines.SuperPC(cv=folds),
        "BoostCI": baselines.BoostCI(n_steps=300, cv=folds),
        "GPMKL": baselines.GPMKL(horizon=horizon, censored=censored, cv=folds),
    }


# %% [markdown]
# ## The experiment
#
# Each model takes its features from the steps of {doc}`/notebooks/multi_omics/preparation`.
# On the shared table those only scale, so `max_p`, `baseline_width` and `features` act on the corrected run alone.
# All but the forest choose their penalty or number of steps within the training patients, by {term}`cross-validation` or {term}`out of bag`.
# The paper says only that a tenth of them served for validation; `folds` set to 10 comes nearest to that.
#
# It does not say how a risk became a verdict on a patient, so we chose.
#
# - The positive class is long survival.
# - The cut between short and long is set on the training patients, where sensitivity plus specificity is greatest. With `threshold` set to `share`, it matches the share of long survivors instead.
# - The {term}`hazard ratio` compares low risk with high, divided at the training median.


# %%
def experiment(group, protocol, event="death", models=None):
    censored = measures.CENSORED[protocol]
    models = models or make_machines() | make_rivals(censored)
    pipelines = runs.behind(preparation(group, censored, **recipe), models)
    return runs.run(pipelines, group, design, protocol, event)


# %% [markdown]
# ## Which reading gives the paper's table?
#
# Three things that the paper leaves open could move its scores.
#
# **Which column is the event?**
# The shared table has a status column, in which 1 marks the women who are *alive* and free of progression.
# Sun and others' script passes that column to its survival models as the event.
# A model fitted in that way learns when follow-up ends, which is just what the paper's label asks.
# No other cohort has such a column.
#
# **Which of the twenty runs is reported?**
# The paper says that the process was "iterated 20 times", and that "the desired results and performance was achieved in 20 epochs".
# It never says that it averaged.
# So we read it both ways: as the mean of the splits, and as each model's split with the best AUC.
#
# **Does the scaling matter?**
# A kernel adds up features, so a block scaled from 0 to 1 has far less say in it than a block of z-scores.
# We refit the machines with `standardise` the other way.
#
# Last, we run the chosen reading with shuffled outcomes.

# %%
def single_runs(results, model, reported=reported, protocol=ev.AS_PUBLISHED):
    """The rows of nine measures that a paper might print: one split, or any of them."""
    scores = measures.by_split(results, (model, protocol))
    return scores.nlargest(1, "auc") if reported == "best" else scores


events = {"death": patients.endpoint}
if columns.preselected(patients):
    events["status_file"] = "status column"
judged = event if event in events else "death"

by_event = {
    each: experiment(patients, ev.AS_PUBLISHED, each, None if each == judged else make_machines())
    for each in events
}
rescaled = experiment(patients, ev.AS_PUBLISHED, judged, make_machines(standardise=not standardise))
shuffled = experiment(patients, ev.AS_PUBLISHED_SHUFFLED, judged, make_machines())

# %% tags=["hide-input"]
summaries = {"mean": f"mean of {repeats}", "best": f"best of {repeats}"}
scaling = "the paper's scaling" if standardise else "unit variance"
tried = {events[each]: (found, ev.AS_PUBLISHED) for each, found in by_event.items()}
tried[f"{events[judged]}, {scaling}"] = rescaled, ev.AS_PUBLISHED
tried[f"{events[judged]}, shuffled"] = shuffled, ev.AS_PUBLISHED_SHUFFLED

rows = {"published": TABLE_5.loc[MACHINES]}
for name, (found, protocol) in tried.items():
    for way, words in summaries.items():
        own = {model: single_runs(found, model, way, protocol).mean() for model in MACHINES}
        rows[f"{name}, {words}"] = pd.DataFrame(own).T
readings = pd.concat(rows, names=["reading", "model"])
means = readings.groupby("reading", sort=False).mean()
chosen, null = (f"{events[judged]}{x}, {summaries[reported]}" for x in ("", ", shuffled"))
fitted = "the status column" if judged == "status_file" else patients.endpoint
reading = f"{fitted} as the event, and the {summaries[reported]} splits"

# %% tags=["remove-input"]
titles = figures.TITLES
page.table(
    "readings",
    means[["auc", "harrell_c", "aupr", "accuracy", "mcc", "hazard_ratio"]].rename(columns=titles),
    "Every reading that we tried, by its event and the run that it reports, averaged over the six "
    "machines. Concordance and the hazard ratio are scored on the event that was fitted.",
    digits=3,
)
page.table(
    "event_readings",
    readings.auc.unstack(sort=False).rename_axis(columns=None),
    "The AUC of each machine under the same readings.",
    digits=3,
)

# %% tags=["remove-input"]
gaps = (means.loc[chosen] - means.loc["published"]).drop("hazard_ratio").abs()
missed = ", ".join(titles[measure] for measure in gaps.index[gaps > 0.05])
page.say(
    f"With {reading}, the machines' mean AUC is **{means.auc[chosen]:.2f}**, against the paper's",
    f"{means.auc['published']:.2f}. With shuffled outcomes it is {means.auc[null]:.2f}.",
    f"These measures miss the paper's by more than 0.05: {missed}." if missed else "",
)
if columns.preselected(patients):
    page.say("Shuffling cannot show what the selection behind the shared table added.")

# %% [markdown]
# The parameters `event` and `reported` choose the reading on which the verdicts rest.
# We set their defaults after seeing this table for the paper's patients, to a reading that gives its AUCs there.
# That shows how those can arise, and not what the authors did.
#
# ## Table 5, as printed and as published
#
# First comes the table as printed, which the figures call *published*; then our run of the paper's steps, *as published*.
# The paper quotes the rows from Weibull down from Sun and others; Weibull is our reading of its SurvReg, and the forest is its RSF.
# Read each of our rows against the controls at the foot.
#
# The columns are sensitivity, specificity, precision (the share of those called long survivors who are), accuracy, the areas under the ROC and precision-recall curves, Matthews' correlation between prediction and truth, the hazard ratio, and Harrell's concordance.

# %%
published = by_event[judged] + runs.controls(patients, design, ev.AS_PUBLISHED, judged)
models = figures.in_order(published.scores).model.unique()
singles = {model: single_runs(published, model) for model in models}
ours = pd.DataFrame({model: own.mean() for model, own in singles.items()}).T

# %% tags=["remove-input"]
page.table(
    "table_5_published",
    TABLE_5.rename(columns=figures.BRIEF_TITLES),
    "Table 5 as the paper prints it.",
    digits=3,
)
page.table(
    "table_5_as_published",
    ours.rename_axis(index="model", columns=None).rename(columns=figures.BRIEF_TITLES),
    f"Table 5 as published, on `{patients.name}` with the paper's label: {reading}.",
)

# %% tags=["hide-input"]
def beside_printed(model, measure):
    """The paper's value, and ours with the span of all the splits."""
    every = single_runs(published, model, "mean")[measure]
    row = {"model": model, "metric": titles[measure]}
    if model in TABLE_5.index:
        yield row | {"protocol": "published", "value": TABLE_5[measure][model]}
    span = {"low": every.min(), "high": every.max()}
    yield row | {"protocol": ev.AS_PUBLISHED, "value": ours[measure][model]} | span


# %% tags=["remove-input"]
for name, shown, theirs in (
    ("areas", ["accuracy", "auc", "aupr"], "Figures 5 to 7"),
    ("calls", ["sensitivity", "specificity", "precision"], "Figure 9"),
    ("agreement", ["mcc", "harrell_c", "hazard_ratio"], "Figures 8 and 9"),
):
    scores = pd.DataFrame(row for m in shown for model in models for row in beside_printed(model, m))
    better = "Further right is better" + (", but for the hazard ratio" if "mcc" in shown else "")
    page.figure(
        name,
        figures.measures(scores),
        scores,
        f"Our reported values beside the paper's; compare its {theirs}. A line spans all "
        f"{repeats} splits, and so shows the luck of one. {better}.",
        alt=f"{', '.join(titles[m] for m in shown)} of every model, published and as published.",
    )

# %% [markdown]
# The paper also lists how far ELMBoost is ahead of GPMKL on each measure.
# Accuracy and sensitivity move with where each model's cut falls, so trust a lead only if AUC or MCC shows it too.

# %% tags=["remove-input"]
tables = {"published": TABLE_5, ev.AS_PUBLISHED: ours}
ahead = pd.DataFrame({name: t.loc["ELMBoost"] - t.loc["GPMKL"] for name, t in tables.items()})
page.table(
    "against_gpmkl",
    ahead.drop(["specificity", "hazard_ratio"]).rename(titles).rename_axis("measure"),
    "ELMBoost's score minus GPMKL's; compare the paper's Section 4.4.",
)

# %% [markdown]
# An ROC curve shows every possible cut at once, and the {term}`AUC` is the area under it.

# %% tags=["remove-input"]
points = 51 if page.least == 1 else 5  # Finer steps would each stand for too few patients.
curves = pd.concat(
    measures.mean_roc(published.pooled((model, ev.AS_PUBLISHED)), horizon, points).assign(
        model=model, protocol=ev.AS_PUBLISHED
    )
    for model in MACHINES + BASELINES
)
page.figure(
    "roc",
    figures.roc(curves),
    curves,
    "The six machines' ROC curves for the paper's label, averaged over all the splits. The dashed "
    "diagonal is chance. Compare the paper's Figures 3 and 4.",
    alt="ROC curves of the six machines, as published.",
)

# %% [markdown]
# **No reading can match a whole row.**
# If a share $\pi$ of the patients are positive, then
#
# $$
# \text{accuracy} = \pi \, \text{sensitivity} + (1 - \pi) \, \text{specificity} ,
# $$
#
# so accuracy always lies between the other two.

# %%
printed = TABLE_5.loc[MACHINES]
too_high = printed.accuracy > printed[["sensitivity", "specificity"]].max(axis=1)

# %% tags=["remove-input"]
page.say(
    f"In **{too_high.sum()} of the paper's {len(too_high)} rows** for its machines, accuracy",
    "exceeds both. No one confusion matrix gives such a row; the measures may have been taken at",
    "different cuts.",
)

# %% [markdown]
# ## Table 5, corrected
#
# The corrected run starts from unselected blocks, chooses its features within the training patients, takes the true event, and averages over all the splits.
# Seven of the nine measures need each woman's status at the horizon, which {doc}`TCGA's follow-up cannot supply </notebooks/multi_omics/cohort>`.
# That leaves the hazard ratio and {term}`concordance`, to which we add Uno's form of it, and we judge any other cohort by the same three.

# %%
corrected = experiment(unselected, ev.CORRECTED) + runs.controls(unselected, design, ev.CORRECTED)

# %% tags=["remove-input"]
honest = pd.DataFrame(
    {
        "model": model,
        "uno_c": corrected.estimate(model, "uno_c"),
        "harrell_c": corrected.estimate(model, "harrell_c"),
        "Hazard ratio": measures.hazard_ratio(corrected, model),
    }
    for model in models
)
page.table(
    "table_5_corrected",
    honest,
    f"Table 5 corrected: means over {repeats} splits of `{unselected.name}`, with 95% intervals. "
    "A guess has a concordance of 0.5 and a hazard ratio of 1.",
)

# %% [markdown]
# A machine's row counts as reproduced if ours lies near it, by the mean distance over the eight measures that run to 1.

# %% tags=["hide-input"]
def row_gap(model):
    gaps = (singles[model] - TABLE_5.loc[model]).drop(columns="hazard_ratio")
    return Runs(gaps.abs().mean(axis=1), reading)


uno = {model: corrected.estimate(model, "uno_c") for model in MACHINES}
page.decide(
    accuracy=(Runs(singles["ELMBoost"].accuracy, reading), uno["ELMBoost"]),
    concordance=(Runs(singles["ELMBoost"].harrell_c, reading), uno["ELMBoost"]),
    **{model.lower(): (row_gap(model), uno[model]) for model in MACHINES},
)

# %% [markdown]
# ## Which model is best?
#
# The paper says that ELMBoost is the best machine, that ensembles beat single machines, and that the machines beat the baselines.
# Corrected, we compare the models split by split, with intervals that hold for all the rivals at once.

# %% tags=["hide-input"]
def lead(rivals):
    """ELMBoost's lead over the best of these rivals, as published and corrected."""
    gap = auc["ELMBoost"] - np.max([auc[rival] for rival in rivals], axis=0)
    return Runs(gap, reading), corrected.lead("ELMBoost", rivals, "uno_c")


def ensemble_gain(scores):
    return (scores["ELMBJEN"] - scores["ELMBJ"] + scores["ELMCoxEN"] - scores["ELMCox"]) / 2


auc = {model: own.auc.to_numpy() for model, own in singles.items()}
gain = ensemble_gain({model: corrected.by_split(model, "uno_c") for model in MACHINES})
page.decide(
    boost_is_best=lead(MACHINES[:-1]),
    ensembles=(Runs(ensemble_gain(auc), reading), corrected.interval("ELMBJ", gain, (-1, 1))),
    beat_baselines=lead(BASELINES),
)

# %% [markdown]
# ## Risk groups
#
# A useful score should divide new patients into groups that fare differently.
# Each patient goes into the group that ELMBoost gave her most often when she was a test patient.
# The curves are of the true event, whichever was fitted.

# %% tags=["remove-input"]
for protocol, found, group in (
    (ev.AS_PUBLISHED, published, patients),
    (ev.CORRECTED, corrected, unselected),
):
    groups = measures.risk_groups(found.pooled(("ELMBoost", protocol)), group.y, page.least)
    groups = groups[groups.time <= 2 * horizon]
    page.figure(
        f"risk_groups_{protocol.replace(' ', '_')}",
        plots.kaplan_meier(groups, f"No {group.endpoint} yet (probability)"),
        groups,
        f"Kaplan-Meier curves of ELMBoost's risk groups, {protocol}, with 95% bands. The further "
        "apart, the better.",
        alt=f"Survival curves of the low-risk and high-risk groups, {protocol}.",
    )

# %% tags=["hide-input"]
as_published = Runs(singles["ELMBoost"].hazard_ratio, reading)
page.decide(risk_groups=(as_published, measures.hazard_ratio(corrected, "ELMBoost")))

# %% [markdown]
# ## Predicted times
#
# The paper says that ELMBJ and its ensemble give correct survival times, and not merely risks, but it shows none.
# A censored patient can prove a prediction too short, but never too long, so we count only the errors that are certain.

# %% tags=["hide-input"]
for model in ("ELMBJ", "ELMBJEN"):
    tested = corrected.pooled(model)
    ratio, seen = tested.time / tested.predicted_time, tested.event.astype(bool)
    wrong, right = (ratio > 2) | (seen & (ratio < 0.5)), seen & ratio.between(0.5, 2)
    page.say(
        f"Corrected, {model}'s median prediction is {tested.predicted_time.median():.1f} years.",
        f"Of its predictions, **{wrong.mean():.0%}** are known to be out by over a factor of two,",
        f"and {right.mean():.0%} to be within it; follow-up cannot tell for the rest.",
    )

# %% [markdown]
# ## Verdicts

# %% tags=["remove-input"]
page.verdicts()

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Mend a row.**
# The paper gives ELMBoost a sensitivity of 0.83 and a specificity of 0.75, and has 133 long survivors among 578 women.
# Set `implied` to the accuracy that follows from those.

# %% tags=["solution"]
implied = (133 * 0.83 + 445 * 0.75) / 578
page.say(f"The implied accuracy is {implied:.3f}.")

# %% [markdown] tags=["solution"]
# That is well short of the printed 0.85, and about what calling everyone a short-term survivor would score: 445 of 578.

# %% tags=["check"]
page.check(
    implied,
    np.average(printed.loc["ELMBoost", ["sensitivity", "specificity"]], weights=[133, 445]),
    "Weight sensitivity by the share of long survivors, and specificity by the rest.",
    tolerance=0.005,
)
