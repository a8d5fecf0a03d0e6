# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # A new patient
#
# A node's accuracy assumes that we already know which earlier classes a patient is not in.
# A new patient arrives at the root with nothing known.
# Here you will cross-validate the whole procedure, the choice of order included, and see how often it puts her in the right class.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file; "auto" is the cohort of the paper, or its stand-in
seed: int = 0  # Seeds every split and shuffle (0 to 1000000000)
horizon: float = 5.0  # Years within which an event counts as a poor outcome (0.1 to 50)
grouping: str = "auto"  # The clinical column that groups patients; "auto" is treatment, or else grade or receptor status
folds: int = 10  # Folds of cross-validation (2 to 20)
repeats: int = 2  # Rounds of cross-validation, each with new folds (1 to 100)
order: list[str] = []  # The classes from the root down; by default the order of the paper, or of class size
criterion: str = "information_gain"  # How the filter ranks genes (one of: information_gain, chi_squared, gain_ratio)
pool: int = 20  # The fewest genes that the filter hands on, made up with its nearest misses (1 to 5000)
sizes: list[int] = [1, 2, 4, 6, 10, 14, 20]  # Numbers of genes that the wrapper tries (1 to 200)
balancing: str = "smote"  # How the smaller class is enlarged (one of: smote, oversample)
trees: int = 300  # Trees in the forest of each node (1 to 5000)
small_trees: int = 30  # Trees in the forests that choose sizes and order (25 to 1000)
balance_first: bool = True  # Whether the as-published protocol balances before it splits
searches: int = 4  # Seeds with which the as-published search for the order is repeated (2 to 100)

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from imblearn.pipeline import Pipeline

from bclit import evaluation as ev
from bclit import plots
from bclit.balancing import Balanced
from bclit.hierarchy import GreedyHierarchy
from bclit.page import Page

page = Page("treatment_tree")
paper = page.shared()
everyone = page.load(cohort)
study = paper.make_study(everyone, grouping, horizon, folds, repeats, seed, order)
page.say(paper.about(study))
splits = study.splits

# %% [markdown]
# ## The whole procedure as one estimator
#
# `GreedyHierarchy` chooses the order, the genes and the balancing from whatever patients it is fitted on.
# Inside each training set it compares the classes by the {term}`balanced accuracy` of a small forest, {term}`out of bag`, because plain accuracy favours the smallest class.
# A test patient then goes down the tree to the first node that says yes.

# %%
node = paper.make_node(study, criterion, pool, sizes, balancing, trees, small_trees)
selection = node.steps[:3]  # Fill gaps, filter, and mRMR.
tree = GreedyHierarchy(
    Pipeline([*selection, ("model", Balanced(node["model"], balancing, seed))]),
    scout=Pipeline([*selection, ("model", node["wrapper"].estimator)]),
    cv="oob",
    rule="descent",
)

# %% [markdown]
# We run it on the corrected classes, beside the three controls.
# The clinical-only model is a logistic regression with balanced classes, and is not told the treatment, which is half of the answer.
# We also run it on the patients and labels that the paper's rule gives, to keep the change of patients apart from the change of method.

# %%
task = paper.task_of(study.corrected)
results = paper.controls(study, task)
for protocol in (ev.CORRECTED, ev.CORRECTED_SHUFFLED):
    results += paper.run_tree(tree, study.corrected, protocol)
same_patients = paper.run_tree(tree, study.published, ev.CORRECTED)

# %% tags=["remove-input"]
pooled = results.pooled(paper.TREE)
runs = {
    "hierarchy": pooled,
    "hierarchy, shuffled": results.pooled((paper.TREE, ev.CORRECTED_SHUFFLED)),
    **{name: results.pooled(name) for name in (ev.CLINICAL_ONLY, ev.TRIVIAL) if name in set(results.scores.model)},
    "hierarchy, the paper's labels": same_patients.predictions,
}
scores = pd.DataFrame(
    {"model": name, "metric": metric} | vars(paper.score(predictions, splits, metric != "accuracy"))
    for name, predictions in runs.items()
    for metric in ("balanced_accuracy", "accuracy")
)
page.figure(
    "whole_tree_scores",
    plots.intervals(scores, "model", "Score on test patients (0 to 1)", panel="metric"),
    scores,
    f"Scores over all {len(study.order)} classes, with 95% intervals. Balanced accuracy is the mean share found of each class, so any guess scores {1 / len(study.order):.2f}. The last row has other patients and labels than the rest.",
    alt="Balanced and plain accuracy of the whole hierarchy beside its shuffled, clinical-only and trivial controls.",
)
gains = {
    name: paper.interval(paper.by_fold(pooled, splits) - paper.by_fold(runs[name], splits), splits)
    for name in (ev.TRIVIAL, ev.CLINICAL_ONLY)
    if name in runs
}
page.say(
    f"The hierarchy's balanced accuracy is **{paper.score(pooled, splits):.2f}**.",
    *(f"Its gain over the {name} model is {gain:+.2f}." for name, gain in gains.items()),
    f"With the paper's labels, on {study.published.among.sum()} patients, it is {paper.score(same_patients.predictions, splits):.2f}.",
)

# %% [markdown]
# ## Who is taken for whom
#
# The confusion matrix shows where the errors go.
# Look for blocks: classes that share a treatment but not an outcome, or an outcome but not a treatment.

# %% tags=["remove-input"]
matrices = {
    "Corrected classes": pooled,
    "The paper's patients and labels": same_patients.predictions,
}
figure, axes = plots.panels(2, 2, 3.7)
tables = []
for ax, (title, predictions) in zip(axes, matrices.items(), strict=True):
    matrix = pd.crosstab(predictions.truth, predictions.predicted, predictions.weight / repeats, aggfunc="sum")
    matrix = matrix.reindex(index=study.order, columns=study.order).fillna(0)
    plots.heatmap(matrix, ax, digits=0, title=title, xlabel="Predicted class", ylabel="True class")
    tables.append(matrix.stack().rename("patients").reset_index().assign(classes=title))
page.figure(
    "confusion",
    figure,
    pd.concat(tables, ignore_index=True),
    "Patients by true and predicted class, averaged over the rounds of cross-validation and, on the left, weighted for censoring. Right answers lie on the diagonal.",
    alt="Two confusion matrices of the whole hierarchy, for the corrected classes and the paper's.",
)
rows = []
for label in study.order:
    own, size = pooled[pooled.truth == label], study.counts[ev.CORRECTED][label]
    share = f"{paper.score(own, splits):.2f}" if size >= paper.FEW else "unclear: too few patients"
    rows.append((label, size, (own.predicted == label).sum() / repeats, share))
page.table(
    "found_by_class",
    pd.DataFrame(rows, columns=["class", "patients", "found in a round", "share found"]),
    "How many of each corrected class the hierarchy finds.",
    digits=1,
)

# %% [markdown]
# ## Is there one order?
#
# If some classes really are easier to recognise than others, every training set should put them first.

# %% tags=["remove-input"]
orders = results.kept[paper.TREE, ev.CORRECTED]
places = pd.DataFrame(
    [(label, min(place, len(found) - 1)) for found in orders for place, label in enumerate(found, 1)],
    columns=["class", "node"],
)
shares = pd.crosstab(places["class"], places["node"], normalize="index").reindex(study.order)
figure, (ax,) = plots.panels(height=3.0)
plots.heatmap(shares, ax, xlabel="Node (1 is the root; the last holds two classes)", ylabel="Class")
page.figure(
    "order_stability",
    figure,
    shares,
    "The share of training sets that put each class at each node. A stable order would give one dark cell in each row.",
    alt="Heat map of how often each class was placed at each node.",
)
distinct = {(*found[:-2], frozenset(found[-2:])) for found in orders}
page.say(f"The {len(orders)} training sets chose {len(distinct)} different orders.")

# %% [markdown]
# Even here the order can lean towards small classes, whose genes more easily fit their training patients by luck.
# That may make a poor tree, but it cannot flatter the score, because the test patients have no say in it.
#
# ## Verdicts
#
# As published, the whole tree is right about a real patient if every node on her way is right.
# The paper's search moves with the seed, so we run it `searches` times.
# On any other cohort, the order of class size stands for the paper's order.

# %% tags=["remove-input"]
view, last = study.published, paper.last_before_split(balance_first)
searched = [paper.search(node, view, last, draw)[0] for draw in range(searches)]
nodes = paper.run_nodes({paper.FOREST: node}, view, ev.AS_PUBLISHED, last)
in_place = [[paper.share_in_place(found, study.usual_order) for found in runs] for runs in (searched, orders)]
page.verdicts(
    node_order=tuple(share.clipped(0, 1) for share in paper.of_choices(*in_place, splits)),
    high_performance=(paper.score(paper.end_to_end(nodes, view), splits), paper.score(pooled, splits)),
)

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Balanced accuracy by hand.**
# `task.confusion(pooled)` is the weighted confusion matrix, with the truth in rows.
# Set `by_hand` to the mean, over the classes that have patients, of the share of each row that lies on the diagonal.

# %% tags=["solution"]
matrix = task.confusion(pooled)
by_hand = (np.diag(matrix) / matrix.sum(axis=1)).mean()

# %% tags=["check"]
page.check(by_hand, paper.score(pooled, splits).value, "Divide the diagonal by the row sums, then average.")
