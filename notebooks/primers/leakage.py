# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Leakage and class imbalance
#
# In this lesson we predict the toss of a coin from a tumour's genes, and cross-validation says that we have succeeded.
# Then we fool ourselves in a second way, by copying the patients who have a rare outcome.
# Each mistake takes one innocent line, and they are the reason that this book runs every paper twice: once with the paper's steps, and once with such mistakes corrected.
# The section "A real outcome" builds on {doc}`/notebooks/primers/censoring`; the rest can be read alone.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file; "auto" is the example cohort of each lesson
seed: int = 0  # Seeds every split and shuffle (0 to 1000000000)
horizon: float = 5.0  # Years ahead at which we ask who has had the event (0.1 to 50)
genes_kept: int = 50  # Genes that the classifier is given (2 to 1000)

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from imblearn.over_sampling import RandomOverSampler
from imblearn.pipeline import make_pipeline
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

from bclit import evaluation as ev
from bclit import plots
from bclit.notebooks.primers import lesson
from bclit.page import Page

page = Page("primers")
patients = lesson.load(page, cohort, lesson.with_genes_and_classes, seed)

# %% [markdown]
# ## Predicting a coin
#
# We pick 80 patients at random (or all, if there are fewer), since many a published study is no larger.
# Their genes are real, but each patient's label is heads or tails at random.
# No method can truly be right more than half the time.
#
# We keep the genes that differ most between heads and tails, and give them to a {term}`logistic regression <Logistic regression>`, which turns a weighted sum of them into a chance of heads.
# We measure its accuracy by {term}`cross-validation <Cross-validation>`, which divides the patients into five folds, and predicts each fold from a model trained on the other four.

# %%
genes = patients.blocks["expression"].to_numpy()
rng = np.random.default_rng(seed)
study = rng.permutation(genes)[:80]
coin = rng.permutation(len(study)) % 2
folds = StratifiedKFold(5, shuffle=True, random_state=seed)
classifier = LogisticRegression(max_iter=1000)

chosen = SelectKBest(k=genes_kept).fit_transform(study, coin)
leaky = cross_val_predict(classifier, chosen, coin, cv=folds)

# %% tags=["remove-input"]
page.say(f"The cross-validated accuracy is **{np.mean(leaky == coin):.0%}**.")

# %% [markdown]
# The classifier never saw the patients on whom it was tested, but `SelectKBest` did.
# Among thousands of genes, some match the tosses by luck, and we chose those that match in *all* the patients, the test folds included.
# That is {term}`leakage <Leakage>`.
#
# The cure is to choose the genes inside the loop, from the training patients alone.

# %%
corrected = np.empty_like(coin)
for train, test in folds.split(study, coin):
    difference, _ = f_classif(study[train], coin[train])
    best = np.sort(np.argsort(difference, kind="stable")[-genes_kept:])
    model = classifier.fit(study[train][:, best], coin[train])
    corrected[test] = model.predict(study[test][:, best])

# %% [markdown]
# A *pipeline* does exactly this for us: it joins the steps into one model, so that all of them are fitted again in each fold.

# %%
pipeline = make_pipeline(SelectKBest(k=genes_kept), classifier)
theirs = cross_val_predict(pipeline, study, coin, cv=folds)

np.testing.assert_array_equal(corrected, theirs)

# %% tags=["remove-input"]
page.say(
    "The loop and the pipeline agree on every patient, and their accuracy is "
    f"**{np.mean(corrected == coin):.0%}**."
)

# %% [markdown]
# ## When one class is rare
#
# Most patients do well, so the class that matters is often the small one.
# This is {term}`class imbalance <Class imbalance>`, and it makes accuracy misleading.
# Let one patient in ten, again at random, have the label 1, and consider a "model" that always answers 0.
#
# {term}`Balanced accuracy` is harder to fool.
# It is the mean of *sensitivity*, the share of the 1s that are found, and *specificity*, the share of the 0s that are correctly called 0.


# %%
def balanced_accuracy(truth, called):
    sensitivity = np.mean(called[truth == 1] == 1)
    specificity = np.mean(called[truth == 0] == 0)
    return (sensitivity + specificity) / 2


rare = (rng.permutation(len(genes)) % 10 == 0).astype(int)
always_no = np.zeros_like(rare)

assert np.isclose(balanced_accuracy(coin, leaky), balanced_accuracy_score(coin, leaky))

# %% tags=["remove-input"]
page.say(
    f"Always answering 0 has an accuracy of **{np.mean(always_no == rare):.0%}** and finds nobody.",
    f"Its balanced accuracy is {balanced_accuracy(rare, always_no):.0%}, the same as a coin's.",
)

# %% [markdown]
# A popular remedy for class imbalance is *oversampling*: copy the patients of the rare class until the classes are the same size.
# Let us do that and then cross-validate a classifier that gives each patient the label of the most similar training patient.
# For comparison, we also put the copying inside a pipeline, where it touches only the training folds.

# %%
nearest = KNeighborsClassifier(1)
copy = RandomOverSampler(random_state=seed)

more_genes, more_rare = copy.fit_resample(genes, rare)
before = cross_val_predict(nearest, more_genes, more_rare, cv=folds)

inside = cross_val_predict(make_pipeline(copy, nearest), genes, rare, cv=folds)

# %% tags=["remove-input"]
page.say(
    "Copying before the split gives a balanced accuracy of "
    f"**{balanced_accuracy(more_rare, before):.0%}**, on labels that mean nothing.",
    f"Copying inside the pipeline gives **{balanced_accuracy(rare, inside):.0%}**.",
)

# %% [markdown]
# Each test patient of the rare class had copies of herself in the training folds, and the classifier only had to recognise her.
# {term}`SMOTE` makes its new patients by blending two real ones, which disguises the copies but leaks in the same way.
#
# ## A real outcome
#
# With real labels a leak is harder to see, because a good result might be deserved.
# So this book runs each pipeline four ways.
# In the first run, called *as published*, the genes are chosen on all the patients, as in many papers.
# In the second, called *corrected*, they are chosen on the training patients alone.
# Each is then repeated with the {term}`outcomes shuffled <Shuffled outcomes>` among the patients, so that there is nothing to find.
# The classes are the patients who did and did not have the event by a fixed time, the {term}`horizon <Horizon>`.
# Patients who were lost before then have no class, so the others get {term}`censoring weights <Censoring weights>` to stand in for them.
# Below, `task` holds these classes and weights, and splitting by `task.strata` gives every fold about the same mix of classes (*stratification*).

# %%
task = lesson.classes(page, patients, horizon)
signature = make_pipeline(
    SelectKBest(k=genes_kept), StandardScaler(), LogisticRegression(C=0.05)
)
splits = ev.kfold(task.strata, folds=5, repeats=5, seed=seed)
results = ev.Results.join(
    ev.evaluate({"signature": signature}, genes, task, splits, protocol, seed=seed)
    for protocol in ev.PROTOCOLS
)

# %% tags=["remove-input"]
scores = results.summary("auc")
figure = plots.intervals(
    scores, "protocol", "AUC on test patients (0 to 1)", hue="protocol", reference=0.5
)
figure.legends.clear()
page.figure(
    "four_ways",
    figure,
    scores,
    "The AUC is the chance that a patient with the outcome gets a higher prediction than one without it; the "
    "lines are 95% intervals. Read the shuffled runs first: without a leak, they should be near the "
    "dashed line at 0.5, which is what guessing gives.",
    alt="The AUC of one pipeline as published and corrected, with real and with shuffled outcomes.",
)
auc = scores.set_index("protocol").value
page.say(
    f"With the leak the AUC is {auc[ev.AS_PUBLISHED]:.2f}, but the same steps give "
    f"{auc[ev.AS_PUBLISHED_SHUFFLED]:.2f} on shuffled outcomes, where a sound analysis gives about 0.5.",
    f"The AUC to report is the corrected one, **{results.estimate('signature', 'auc'):.2f}**.",
)

# %% [markdown]
# ## For a rare class, lower the threshold instead of copying
#
# A classifier usually calls a patient positive if her predicted probability exceeds one half, which for a rare outcome it seldom does.
# But nothing is sacred about one half.
# A lower threshold finds more of the rare class, at the price of more false alarms, and needs no invented patients.

# %% tags=["hide-input"]
pooled = results.pooled("signature")
measures = ("accuracy", "sensitivity", "specificity", "balanced_accuracy")
rows = []
for threshold in (0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 0.9):
    marks = task.score(
        pooled.assign(predicted=task.classes[(pooled.score > threshold).to_numpy(int)])
    )
    rows += [(threshold, plots.METRIC_NAMES[measure], marks[measure]) for measure in measures]
by_threshold = pd.DataFrame(rows, columns=["Threshold", "measure", "value"])

# %% tags=["remove-input"]
page.figure(
    "threshold_explorer",
    plots.explorer(
        by_threshold,
        "measure",
        "Threshold",
        "Measure",
        "Value on test patients (0 to 1)",
        start=0.5,
    ),
    by_threshold,
    "Lower the threshold and watch sensitivity rise as specificity falls. The model is the "
    "corrected one throughout. In a real study, choose the threshold on the training patients: "
    "choosing it from test results like these would be another leak.",
    alt="An interactive chart of accuracy, sensitivity, specificity and balanced accuracy, with "
    "a slider for the threshold.",
)

# %% [markdown]
# ## What to remember
#
# - Whatever learns from data is part of the model: filling gaps, scaling, choosing genes, resampling, tuning. Put it all in the pipeline.
# - Shuffle the outcomes and run everything again. If the model still does better than chance, there is a leak.
# - With a rare class, compare accuracy with always naming the larger class, and give sensitivity and specificity too.
#
# You are ready for the papers; {doc}`/book/reading` explains how we judge them.

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. More room for luck.**
# Repeat the first, leaky experiment, but let the selection choose 20 genes from only the first 100 columns, and then 20 from all of them.
# Set `accuracies` to a list of the two accuracies, in that order, each from 0 to 1.

# %% tags=["solution"]
accuracies = []
for offered in (study[:, :100], study):
    picked = SelectKBest(k=20).fit_transform(offered, coin)
    called = cross_val_predict(classifier, picked, coin, cv=folds)
    accuracies.append(np.mean(called == coin))
page.say(f"{accuracies[0]:.2f} from 100 genes, and {accuracies[1]:.2f} from all.")

# %% [markdown] tags=["solution"]
# The more genes there are to choose from, the luckier the luckiest tend to be.

# %% tags=["check"]
f_values = f_classif(study, coin)[0]
luckiest = [np.argsort(f_values[:n], kind="stable")[-20:] for n in (100, None)]
page.check(
    accuracies,
    [
        np.mean(cross_val_predict(classifier, study[:, top], coin, cv=folds) == coin)
        for top in luckiest
    ],
    "Select with `k=20` on all patients, then cross-validate `classifier` with `folds`.",
    tolerance=0.0051,
)

# %% [markdown] tags=["exercise"]
# **2. Find the planted leak.**
# A colleague has read this page, and uses a pipeline:
#
# ```python
# scaled = StandardScaler().fit_transform(study)                         # 1
# gap = scaled[coin == 1].mean(axis=0) - scaled[coin == 0].mean(axis=0)  # 2
# promising = scaled[:, np.abs(gap) > 0.4]                               # 3
# model = make_pipeline(StandardScaler(), classifier)                    # 4
# called = cross_val_predict(model, promising, coin, cv=folds)           # 5
# ```
#
# Set `culprit` to the number of the first line that lets the test patients' *labels* reach the model.

# %% tags=["solution"]
culprit = 2
scaled = StandardScaler().fit_transform(study)
gap = scaled[coin == 1].mean(axis=0) - scaled[coin == 0].mean(axis=0)
model = make_pipeline(StandardScaler(), classifier)
promising = scaled[:, np.abs(gap) > 0.4]
for name, offered in (("With", promising), ("Without", scaled)):
    called = cross_val_predict(model, offered, coin, cv=folds)
    page.say(f"{name} lines 2 and 3: accuracy {np.mean(called == coin):.2f}.")

# %% [markdown] tags=["solution"]
# Line 2 reads every label, and line 3 keeps genes by the result.
# Line 1 also belongs in the pipeline, but it sees no labels, and such leaks are usually far smaller.

# %% tags=["check"]
page.check(culprit, 2, "Which line reads the labels before there are any folds?")

# %% [markdown] tags=["exercise"]
# **3. Equal classes in the study, unequal ones in practice.**
# On a test set with equal classes, a classifier has a sensitivity and a specificity of 90%, so nine in ten of the patients whom it calls positive do have the outcome.
# In practice, 5% of patients have the outcome.
# Set `precision` to the share of its positive calls that are then right.

# %% tags=["solution"]
found, false_alarms = 0.05 * 0.9, 0.95 * 0.1
precision = found / (found + false_alarms)
page.say(f"The share that is right is {precision:.2f}.")

# %% [markdown] tags=["solution"]
# Two positive calls in three are false, though the classifier has not changed.
# That is why the test patients must never be resampled.

# %% tags=["check"]
page.check(precision, 9 / 28, "Of 1,000 patients, count the true positives and the false ones.", 0.005)
