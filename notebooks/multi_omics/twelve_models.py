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
# The paper (Dhillon and Singh, 2020) predicts which women with breast cancer will live for five years, from five *blocks*, or kinds of measurement on the tumour.
# Its Table 5 compares six *extreme learning machines* with older methods, and finds their {term}`AUC` higher by about 0.05.
# Here you will build all twelve models, try to reproduce that table, and then judge the same models by who really died.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file; "auto" is the cohort of the paper, or its stand-in
seed: int = 0  # Seeds every split and shuffle (0 to 1000000000)
horizon: float = 5.0  # Years that divide short-term from long-term survivors (0.1 to 50)
repeats: int = 20  # Random splits into training and test patients (2 to 1000)
test_size: float = 0.3  # Share of the patients held out for testing (0.1 to 0.5)
threshold: str = "youden"  # The risk that divides predicted short-term from long-term survivors: youden maximises sensitivity plus specificity, and share predicts the same proportion of short-term survivors as in the training patients (one of: youden, share)
event: str = "status_file"  # The event in our run of the paper's steps: death, or status_file, the indicator of Sun and others, whose event is being alive and well at the last visit (one of: death, status_file)
reported: str = "best"  # Whether our run of the steps of the paper reports its best split or the mean of them all (one of: best, mean)
max_missing: float = 0.1  # Features missing in more than this share of patients are dropped (0 to 1)
clusters: int = 5  # Clusters for k-means imputation, which the paper does not give (1 to 50)
max_p: float = 0.5  # Genes pass the differential-expression filter below this p-value (0.000001 to 1)
baseline_width: float = 1.0  # Standard deviations from the median that count as baseline expression (0 to 5)
features: dict = {"expression": 50, "copy_number": 10, "methylation": 40, "protein": 120, "images": 130}  # Features kept from each block; any other block keeps 50
kernel: str = "linear"  # The hidden layer of the ELM models (one of: linear, rbf, poly, random)
standardise: bool = False  # Whether the ELM models give every feature unit variance, overriding the scaling of each block
l1_ratio: float = 0.5  # The share of the lasso in the elastic net, which the paper calls alpha (0.01 to 1)
members: int = 100  # Models in each ensemble (1 to 5000)
trees: int = 300  # Trees in the survival forest (1 to 10000)
folds: int = 3  # Folds of the cross-validation that tunes a model within its training patients (2 to 20)

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

from bclit import evaluation as ev
from bclit import plots
from bclit.claims import Runs, Unclear, Untested
from bclit.markup import precision
from bclit.notebooks.multi_omics import columns, figures, measures, runs
from bclit.notebooks.multi_omics.preparation import preparation
from bclit.notebooks.multi_omics.published import BASELINES, MACHINES, TABLE_5
from bclit.page import Page

page = Page("multi_omics")
patients = page.load(cohort)
unselected = columns.load_unselected(page)
columns.introduce(page)
first_cohort, second_cohort = map(columns.described, (patients, unselected))
design = measures.Design(horizon, test_size, repeats, seed, threshold)
recipe = {"features": features, "horizon": horizon, "max_missing": max_missing}
recipe |= {"clusters": clusters, "max_p": max_p, "baseline_width": baseline_width}

# %% [markdown]
# ## The paper's six models
#
# An extreme learning machine (ELM) is a neural network whose single hidden layer is never trained.
# Only the output weights $\beta$ are fitted.
# In the form that the paper uses, each hidden unit measures how similar a new patient $x$ is to one training patient $x_i$, by a function $k$ called the *kernel*:
#
# $$
# f(x) = \sum_i \beta_i \, k(x, x_i), \qquad k(x, x_i) = x^\top x_i .
# $$
#
# With this linear kernel, the prediction $f$ is simply a weighted sum of the features.
# So the six ELM models are regressions, which differ in what they fit and in how they shrink the weights to limit {term}`overfitting`.
#
# - **ELMBJ** fits the logarithm of survival time by ridge regression. First, Buckley and James's method replaces the time of each {term}`censored <Censoring>` patient by its expected value.
# - **ELMCox** is a {term}`Cox model` on the hidden units, with an {term}`elastic net` penalty.
# - **ELMBJEN** and **ELMCoxEN** are *ensembles*: the first averages many models like ELMBJ, and the second many like ELMCox. Each model in an ensemble is fitted to its own {term}`bootstrap` sample of the patients, using a few features picked at random.
# - **ELMCoxBoost** and **ELMBoost** build a Cox model by {term}`boosting`, in small steps that change one weight at a time. ELMCoxBoost chooses each step by the model's likelihood, and ELMBoost by fitting its remaining errors (gradient boosting).
#
# The paper gives a setting called *alpha* without defining it, and we read it as the share of the {term}`LASSO` in the elastic net.
# Its alpha of 0.5 for ELMCox (our parameter `l1_ratio`) then means half LASSO and half ridge, and its 0 for ELMCoxEN means pure ridge.
# The other four models have no elastic net in our code, so we ignore the paper's alpha for them.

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
# ## Six older methods
#
# The paper names six older methods.
# Its table gives results for five of them, quoted from the study by Sun and others.
# We run all six ourselves, on the same splits as the ELM models.
#
# - **Weibull** regression is our reading of what the paper calls SurvReg, and **elastic-net Cox** is its regularised Cox model.
# - The **forest** is a {term}`random forest` for survival times.
# - **SuperPC** is a Cox model on the principal components of the features that are most related to survival.
# - **BoostCI** uses boosting to raise the {term}`C-index` directly.
# - **GPMKL**, Sun's own method, is a {term}`support vector machine` with kernels for each block. It alone is trained on the label of short-term or long-term survivor, and not on survival times.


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
# The patients are split at random into training and test patients, many times over; the parameter `repeats` says how many.
# All models but the forest choose their {term}`penalty` or number of steps within the training patients, by {term}`cross-validation` or, in an ensemble, from the patients that each bootstrap sample left out ({term}`out of bag`).
#
# Most of the paper's measures say how well a model predicts *the paper's label*.
# That label calls a woman a long-term survivor if she was followed for five years, and a short-term survivor otherwise.
# The paper does not say how it turned a predicted risk into a predicted label, so we made three choices.
#
# - Long-term survivors are the positive class, so {term}`sensitivity` is the share of them that a model finds.
# - The threshold between the two labels is the risk at which sensitivity plus {term}`specificity` is greatest in the training patients. With the parameter `threshold` set to `"share"`, it is instead placed so that, in the training patients, as many are predicted to be long-term survivors as have that label.
# - The {term}`hazard ratio` compares the low-risk with the high-risk group, which are divided at the training patients' median risk.


# %%
def experiment(group, protocol, event="death", models=None):
    censored = measures.CENSORED[protocol]
    models = models or make_machines() | make_rivals(censored)
    pipelines = runs.behind(preparation(group, censored, **recipe), models)
    return runs.run(pipelines, group, design, protocol, event)


# %% [markdown]
# ## Which interpretation of the paper gives its table?
#
# The paper leaves open three things that could move its results.
# We call each way of settling them a *reading* of the paper.
#
# **What counts as the event?**
# The natural answer is death.
# But Sun's table has a *status column*, in which 1 marks the women who are alive and whose cancer has not progressed, and Sun's script passes that column to its survival models as the event.
# The model then takes those women's last visits as events, and treats women who died as censored, so it predicts the last visit in place of death.
# It learns when {term}`follow-up` ends, which is mostly what the paper's label records.
# On Sun's table we try both events; on any other cohort we use only the real one.
#
# **Which of the twenty splits is reported?**
# The paper says that the process was "iterated 20 times", and that "the desired results and performance was achieved in 20 epochs".
# It does not say whether it averaged them.
# So we try both the mean of the splits, and each model's split with the best AUC.
#
# **Are the blocks on one scale?**
# The paper scales some blocks from 0 to 1, and others to a variance of 1.
# Blocks with a variance of 1 have more widely spread values, and so more influence on the kernel.
# We also try giving every feature a variance of 1, which the tables call *equal variances*.
#
# Last, we take the reading on which our verdicts rest (named below the tables), and repeat it with {term}`shuffled outcomes`, to see what it gives when there is nothing to find.

# %%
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
summaries = {"mean": f"mean of {repeats} splits", "best": f"best of {repeats} splits"}
scaling = "the paper's scaling" if standardise else "equal variances"
tried = {f"{events[each]} as event": (found, ev.AS_PUBLISHED) for each, found in by_event.items()}
base = f"{events[judged]} as event"
tried[f"{base}, {scaling}"] = rescaled, ev.AS_PUBLISHED
tried[f"{base}, shuffled outcomes"] = shuffled, ev.AS_PUBLISHED_SHUFFLED

rows = {"in the paper": TABLE_5.loc[MACHINES]}
for name, (found, protocol) in tried.items():
    for way, words in summaries.items():
        own = {m: measures.single_runs(found, m, way, protocol).mean() for m in MACHINES}
        rows[f"{name}, {words}"] = pd.DataFrame(own).T
readings = pd.concat(rows, names=["reading", "model"])
means = readings.groupby("reading", sort=False).mean()
chosen, null = (f"{base}{x}, {summaries[reported]}" for x in ("", ", shuffled outcomes"))
reading = runs.reading(patients, design, event, reported)

# %% [markdown]
# The tables use the paper's nine measures.
# Besides sensitivity, specificity, accuracy, the AUC and the hazard ratio, they are these:
#
# - **Precision** is the share of predicted long-term survivors who have that label.
# - **AUPR** is the area under the precision-recall curve, which averages precision over all thresholds.
# - **MCC**, the Matthews correlation coefficient, is the correlation between the predicted and the actual label.
# - **Harrell's C-index** is the chance that, of two patients, the one with the higher predicted risk has the event first. Like the paper, we compute it over all follow-up.
#
# Higher is better for every measure but the hazard ratio.

# %% tags=["remove-input"]
titles = figures.TITLES
page.table(
    "readings",
    means[["auc", "harrell_c", "aupr", "accuracy", "mcc", "hazard_ratio"]].rename(columns=titles),
    f"Every reading that we tried on {first_cohort}, averaged over the six ELM models. The C-index "
    "and the hazard ratio are for the event that the row names, and the other measures are for the "
    "paper's label.",
    digits=3,
)
page.table(
    "event_readings",
    readings.auc.unstack(sort=False).rename_axis(columns=None),
    f"The AUC of each ELM model under the same readings, on {first_cohort}.",
    digits=3,
)

# %% tags=["remove-input"]
missed = measures.missed(means.loc[chosen], means.loc["in the paper"])
page.say(
    f"Our verdicts rest on the reading in which {reading}.",
    f"It gives the six models a mean AUC of **{means.auc[chosen]:.3f}**, against",
    f"{means.auc['in the paper']:.3f} in the paper and {means.auc[null]:.3f} with shuffled outcomes.",
    f"Our results differ from the paper's by more than 0.05 in **{figures.listed(missed)}**." if missed else "",
)
if columns.preselected(patients):
    page.say(
        "The features of Sun's table were selected before we got them, so shuffling cannot show",
        "how much that selection adds.",
    )

# %% [markdown]
# Two parameters, `event` and `reported`, set the reading on which the verdicts rest.
# **We chose their defaults because they match the paper's AUCs**, after we had seen the results of every reading on Sun's table.
# The match is therefore no independent evidence: it shows how those AUCs can arise, and not what the authors did.
#
# ## The paper's Table 5, and our run of its steps
#
# Our table adds two simple models for comparison.
# The {term}`clinical model` uses only clinical variables, such as age and stage, and the trivial model gives every patient the same prediction.

# %%
published = by_event[judged] + runs.controls(patients, design, ev.AS_PUBLISHED, judged)
models = figures.in_order(published.scores).model.unique()
singles = {model: measures.single_runs(published, model, reported) for model in models}
ours = pd.DataFrame({model: own.mean() for model, own in singles.items()}).T

# %% tags=["remove-input"]
page.table(
    "table_5_published",
    TABLE_5.rename(columns=titles),
    "Table 5 as the paper prints it. A dash is a value that it does not give.",
    digits=3,
)
page.table(
    "table_5_as_published",
    ours.rename_axis(index="model", columns=None).rename(columns=titles),
    f"Our run of the paper's steps on {first_cohort}, when {reading}. A dash is a measure "
    "that is not defined when all predictions are the same.",
)

# %% tags=["hide-input"]
def beside_printed(model, measure):
    """The paper's value, and ours with the span of all the splits."""
    every = measures.single_runs(published, model)[measure]
    row = {"model": model, "metric": titles[measure]}
    if model in TABLE_5.index:
        yield row | {"protocol": "in the paper", "value": TABLE_5[measure][model]}
    span = {"low": every.min(), "high": every.max()}
    yield row | {"protocol": ev.AS_PUBLISHED, "value": ours[measure][model]} | span


# %% tags=["remove-input"]
for name, shown, theirs in (
    ("areas", ["accuracy", "auc", "aupr"], "Figures 5 to 7"),
    ("calls", ["sensitivity", "specificity", "precision"], "Figure 9"),
    ("agreement", ["mcc", "harrell_c", "hazard_ratio"], "Figures 8 and 9"),
):
    scores = pd.DataFrame(row for m in shown for model in models for row in beside_printed(model, m))
    better = "Further right is better" + (", except for the hazard ratio" if "mcc" in shown else "")
    page.figure(
        name,
        figures.measures(scores),
        scores,
        f"The values in the paper (its {theirs}), beside our run of its steps on {first_cohort}. "
        f"Each line runs from the lowest to the highest of our {repeats} splits, and the marker on "
        f"it is the value in our table above. {better}.",
        alt=f"Every model's {figures.listed(shown)}, in the paper and in our run of its steps.",
    )

# %% [markdown]
# The paper also lists how far its best model, ELMBoost, is ahead of the best older method, GPMKL.
# Accuracy, sensitivity and precision depend on each model's threshold, so a lead in those means little unless the AUC shows it too.

# %% tags=["remove-input"]
tables = {"lead in the paper": TABLE_5, "lead in our run of its steps": ours}
ahead = pd.DataFrame({name: t.loc["ELMBoost"] - t.loc["GPMKL"] for name, t in tables.items()})
page.table(
    "against_gpmkl",
    ahead.drop(["specificity", "hazard_ratio"]).rename(titles).rename_axis("measure"),
    f"ELMBoost's value minus GPMKL's, in the paper's Section 4.4 and on {first_cohort}. A "
    "negative lead means that GPMKL does better.",
)

# %% [markdown]
# A receiver operating characteristic (ROC) curve shows a model's errors at every possible threshold, and the AUC is the area under it.

# %% tags=["remove-input"]
curves = pd.concat(
    measures.mean_roc(published.pooled((model, ev.AS_PUBLISHED)), horizon, 51).assign(
        model=model, protocol=ev.AS_PUBLISHED
    )
    for model in MACHINES
)
page.figure(
    "roc",
    figures.roc,
    curves,
    f"ROC curves for the paper's label, averaged over all {repeats} splits of {first_cohort}; "
    "compare the paper's Figures 3 and 4. The nearer a curve comes to the top left corner, the "
    "better, and the diagonal is chance.",
    alt="ROC curves of the six ELM models, in our run of the paper's steps.",
)

# %% [markdown]
# ## Can the paper's rows be matched?
#
# No model can match any of the six ELM rows of the paper's Table 5 exactly.
# If a share $\pi$ of the patients are long-term survivors, then
#
# $$
# \text{accuracy} = \pi \, \text{sensitivity} + (1 - \pi) \, \text{specificity} ,
# $$
#
# so accuracy always lies between sensitivity and specificity.

# %%
printed = TABLE_5.loc[MACHINES]
too_high = printed.accuracy > printed[["sensitivity", "specificity"]].max(axis=1)

# %% tags=["remove-input"]
page.say(
    f"Yet in **{too_high.sum()} of the {len(too_high)} rows** that the paper gives for its ELM models, accuracy",
    "is higher than both. No single set of predicted labels gives such a row, although measures",
    "taken at different thresholds could.",
)

# %% [markdown]
# The next verdicts ask whether our run comes close to the paper's rows.
# Since we chose the reading to match the AUCs, a matching AUC is not enough.
# The row's eight measures other than the hazard ratio must also be within 0.05 of the paper's, on average.

# %% tags=["hide-input"]
def row_evidence(model):
    found = Runs(singles[model].auc, reading)
    gap = (ours.loc[model] - TABLE_5.loc[model]).drop("hazard_ratio").abs().mean()
    if gap <= measures.NEAR:
        return found
    by = f"{gap:{precision(gap, measures.NEAR)}}"
    why = "The AUC alone is not enough: the whole row must match."
    why += " Leaving out the hazard ratio, our measures differ from the"
    return Unclear(found, f"{why} paper's by {by} on average, and we allow only {measures.NEAR}.")


not_measured = Untested("The corrected run measures no accuracy or AUC.")
page.decide(
    accuracy=(Runs(singles["ELMBoost"].accuracy, reading, ours.accuracy[ev.TRIVIAL]), not_measured),
    **{model.lower(): (row_evidence(model), not_measured) for model in MACHINES},
)

# %% [markdown]
# ## Table 5, corrected
#
# The corrected run selects features within the training patients, takes the cohort's real event (in TCGA, death), and averages over all the splits.
# Seven of the nine measures need to know who was alive at five years, which {doc}`TCGA's short follow-up cannot tell us </notebooks/multi_omics/cohort>`.
# That leaves the hazard ratio and Harrell's C-index.
# We add Uno's C-index, which stops at the {term}`horizon` and allows for censoring, and use it to compare the models.

# %%
corrected = experiment(unselected, ev.CORRECTED) + runs.controls(unselected, design, ev.CORRECTED)

# %% tags=["remove-input"]
corrected_table = pd.DataFrame(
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
    corrected_table,
    f"The corrected run on {second_cohort}: means over {repeats} splits, with 95% intervals. "
    "Guessing gives a C-index of 0.5 and a hazard ratio of 1.",
)

# %% [markdown]
# {doc}`/notebooks/multi_omics/corrected` sets ELMBoost's C-index beside the paper's, and traces the difference.
#
# ## Which model is best?
#
# The paper says that ELMBoost is the best of its models, that each ensemble beats its single-model version, and that its models beat the older methods.
# In the corrected run we compare the models split by split.
# Where ELMBoost must beat several rivals, we widen the intervals to allow for the number of comparisons.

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
# A useful model should divide new patients into groups that fare differently.
# Each time that a woman is a test patient, ELMBoost calls her low risk or high risk.
# We put her in the group that it chose more often.
# Both figures below show the time to the real event (in TCGA, death).
# But in the verdict below them, the hazard ratio under “Reproduced?” is for the event that the model was trained on, which by default is the last visit.

# %% tags=["remove-input"]
surviving = "Alive" if patients.endpoint == "death" else f"Free of {patients.endpoint}"
for protocol, run, found, group in (
    (ev.AS_PUBLISHED, "our run of the paper's steps", published, patients),
    (ev.CORRECTED, "the corrected run", corrected, unselected),
):
    groups = measures.risk_groups(found.pooled(("ELMBoost", protocol)), group.y)
    page.figure(
        f"risk_groups_{protocol.replace(' ', '_')}",
        lambda table: plots.kaplan_meier(table, f"{surviving} (probability)"),
        groups[groups.time <= 2 * horizon],
        f"Kaplan-Meier curves of ELMBoost's risk groups in {run} on {columns.described(group)}, "
        "with 95% bands. The further the low-risk curve lies above the other, the better.",
        alt=f"Survival curves of the low-risk and high-risk groups in {run}.",
    )

# %% tags=["hide-input"]
as_published = Runs(singles["ELMBoost"].hazard_ratio, reading)
page.decide(risk_groups=(as_published, measures.hazard_ratio(corrected, "ELMBoost")))

# %% [markdown]
# ## Predicted times
#
# The paper says that ELMBJ and ELMBJEN give correct survival times, and not merely risks, but it shows none.
# We call a predicted time *close* if the true time is between half and twice the predicted time.
# For a censored patient we know only a lower limit on the true time, so many predictions cannot be judged.

# %% tags=["hide-input"]
for model in ("ELMBJ", "ELMBJEN"):
    tested = corrected.pooled(model)
    ratio, seen = tested.time / tested.predicted_time, tested.event.astype(bool)
    wrong, right = (ratio > 2) | (seen & (ratio < 0.5)), seen & ratio.between(0.5, 2)
    page.say(
        f"In the corrected run on {second_cohort}, {model}'s median predicted survival time is",
        f"{tested.predicted_time.median():.1f} years. Of its predictions, {right.mean():.0%} are",
        f"known to be close and **{wrong.mean():.0%}** are known not to be; the rest cannot be judged.",
    )

# %% [markdown]
# ## Verdicts

# %% tags=["remove-input"]
page.verdicts()

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Work out the accuracy.**
# The paper gives ELMBoost a sensitivity of 0.83 and a specificity of 0.75, and has 133 long-term survivors among 578 women.
# Set `implied` to the accuracy that follows from those.

# %% tags=["solution"]
implied = (133 * 0.83 + 445 * 0.75) / 578
page.say(f"The implied accuracy is {implied:.3f}.")

# %% [markdown] tags=["solution"]
# That is well short of the paper's 0.85.
# Calling everyone a short-term survivor would be about as accurate, since it is right for 445 of the 578 women.

# %% tags=["check"]
page.check(
    implied,
    np.average(printed.loc["ELMBoost", ["sensitivity", "specificity"]], weights=[133, 445]),
    "Weight sensitivity by the share of long-term survivors, and specificity by the rest.",
    tolerance=0.005,
)
