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
balancing: str = "oversample"  # How the smaller class is enlarged: with copies of its patients, or synthetic ones (one of: oversample, smote)
trees: int = 300  # Trees in the forest of each node (1 to 5000)
small_trees: int = 30  # Trees in the forests that choose sizes and order (25 to 1000)
balance_first: bool = True  # Whether the as-published protocol balances before it splits

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

from bclit import evaluation as ev
from bclit import plots
from bclit.claims import Runs
from bclit.markup import counted
from bclit.notebooks.treatment_tree import figures, runs
from bclit.notebooks.treatment_tree.classes import make_study
from bclit.notebooks.treatment_tree.hierarchy import both_samplers, last_before_split, make_node
from bclit.page import Page

page = Page("treatment_tree")
study = make_study(page.load(cohort), grouping, horizon, folds, repeats, seed, order)
page.say(study.about())
splits = study.splits
node = make_node(study.imputer, criterion, pool, sizes, balancing, trees, small_trees, seed)

# %% [markdown]
# ## The whole procedure as one estimator
#
# `GreedyHierarchy` chooses the order, the genes and the balancing from whatever patients it is fitted on.
# Inside each training set it compares the classes by the {term}`balanced accuracy` of a small forest, {term}`out of bag`, because plain accuracy favours the smallest class.
# A test patient then goes down the tree to the first node that says yes.

# %% tags=["method", "hide-input"]
from imblearn.pipeline import Pipeline

from bclit.balancing import Balanced
from bclit.hierarchy import GreedyHierarchy


# %% tags=["method"]
def make_tree(node):
    selection, sampler = node.steps[:3], node["balance"]  # Fill gaps, filter, and mRMR.
    balanced = Balanced(node["model"], sampler.method, sampler.random_state)
    return GreedyHierarchy(
        Pipeline([*selection, ("model", balanced)]),
        scout=Pipeline([*selection, ("model", node["wrapper"].estimator)]),
        cv="oob",
        rule="descent",
    )

# %% [markdown]
# We run it on the corrected classes, beside the three controls.
# The clinical-only model is the book's usual one, a penalised logistic regression on splines, here with balanced classes.
# It is not told the treatment, which is half of the answer.
# We also run it on the patients and labels that the paper's rule gives, to keep the change of patients apart from the change of method.

# %%
tree, task = make_tree(node), study.corrected.task()
results = runs.controls(study, task)
for protocol in (ev.CORRECTED, ev.CORRECTED_SHUFFLED):
    results += runs.run_tree(tree, study.corrected, protocol)
same_patients = runs.run_tree(tree, study.published, ev.CORRECTED).predictions
pooled = results.pooled(runs.TREE)

# %% tags=["hide-input"]
controls = [name for name in (ev.CLINICAL_ONLY, ev.TRIVIAL) if name in set(results.scores.model)]
tested = {
    "hierarchy": pooled,
    "hierarchy, shuffled": results.pooled((runs.TREE, ev.CORRECTED_SHUFFLED)),
    **{name: results.pooled(name) for name in controls},
    "hierarchy, the paper's labels": same_patients,
}
scores = pd.DataFrame(
    {"model": name, "metric": metric} | vars(runs.score(predictions, splits, metric != "accuracy"))
    for name, predictions in tested.items()
    for metric in ("balanced_accuracy", "accuracy")
)
kinds = {"hierarchy, shuffled": ev.CORRECTED_SHUFFLED} | {name: name for name in controls}
scores["kind"] = scores.model.map(kinds).fillna(ev.CORRECTED)
balanced = {name: ev.PooledAccuracy.of(table, splits) for name, table in tested.items()}
gains = {name: (balanced["hierarchy"] - balanced[name]).estimate() for name in controls}

# %% tags=["remove-input"]
page.figure(
    "whole_tree_scores",
    plots.intervals(scores, "model", "Score on test patients (0 to 1)", "kind", "metric"),
    scores,
    f"Scores over all {len(study.order)} classes, with 95% intervals. Balanced accuracy is the "
    f"mean share found of each class, so any guess scores {1 / len(study.order):.2f}. The last row "
    "uses the patients and labels of the paper's rule.",
    alt="Balanced and plain accuracy of the whole hierarchy beside its controls.",
)
page.say(
    f"The hierarchy's balanced accuracy is **{balanced['hierarchy'].estimate():.2f}**.",
    *(
        f"Putting it in place of the {name.replace(' ', '-')} model takes the score from "
        f"{balanced[name].estimate().value:.2f} to {balanced['hierarchy'].estimate().value:.2f}, "
        f"a change of {gain:+.2f}."
        for name, gain in gains.items()
    ),
    f"With the paper's labels it is {runs.score(same_patients, splits):.2f}.",
)

# %% [markdown]
# As published, the whole tree is right about a real patient if every node on her way is right.
# The paper does not say which sampler it used, so we give it the better of the two.

# %% tags=["hide-input"]
view, last = study.published, last_before_split(balance_first)
nodes = runs.run_nodes(both_samplers(node), view, ev.AS_PUBLISHED, last)
rounds = {
    name: runs.by_round(runs.end_to_end(runs.tested(nodes, way), view), balanced=True)
    for way, name in {"smote": "SMOTE", "oversample": "random over-sampling"}.items()
}
better = max(rounds, key=lambda name: rounds[name].mean())
reading = f"{better} {'before' if balance_first else 'after'} the split"
for name, own in rounds.items():
    page.say(f"As published, with {name}, the tree's balanced accuracy is {own.mean():.2f}.")
page.decide(high_performance=(Runs(rounds[better], reading), runs.score(pooled, splits)))

# %% [markdown]
# ## Who is taken for whom
#
# The confusion matrix shows where the errors go.
# Look for blocks: classes that share a treatment but not an outcome, or an outcome but not a treatment.

# %% tags=["hide-input"]
def confusion(predictions, title):
    weight = predictions.weight / repeats
    matrix = pd.crosstab(predictions.truth, predictions.predicted, weight, aggfunc="sum")
    matrix = matrix.reindex(index=study.order, columns=study.order).fillna(0)
    return matrix.stack().rename("patients").reset_index().assign(classes=title)


def found_in(label):
    own, size = pooled[pooled.truth == label], study.counts[ev.CORRECTED][label]
    found = (own.predicted == label).sum() / repeats
    share = runs.score(own, splits)
    return {"class": label, "patients": size, "found in a round": found} | vars(share)


titled = {"Corrected classes": pooled, "The paper's patients and labels": same_patients}
cells = pd.concat([confusion(own, title) for title, own in titled.items()], ignore_index=True)
by_class = pd.DataFrame(map(found_in, study.order))

# %% tags=["remove-input"]
if page.least > 1:
    cells["patients"] = cells.patients.where(cells.patients >= page.least)
    by_class = by_class.drop(columns="found in a round")
    page.say(f"Cells of fewer than {page.least} patients are blank.")
page.figure(
    "confusion",
    figures.confusion(cells),
    cells,
    "Patients by true and predicted class, averaged over the rounds of cross-validation and, for "
    "the corrected classes, weighted for censoring. Right answers lie on the diagonal.",
    alt="Two confusion matrices of the hierarchy, for the corrected classes and the paper's.",
)
page.table("found_by_class", by_class, "The share of each corrected class that is found.")

# %% [markdown]
# ## Is there one order?
#
# If some classes really are easier to recognise than others, every training set should put them first.

# %% tags=["hide-input"]
orders = results.kept[runs.TREE, ev.CORRECTED]
places = pd.DataFrame(
    {"class": label, "node": min(place, len(found) - 1)}  # The last two classes are one node.
    for found in orders
    for place, label in enumerate(found, 1)
)
shares = pd.crosstab(places["class"], places["node"], normalize="index").reindex(study.order)
distinct = {(*found[:-2], frozenset(found[-2:])) for found in orders}

# %% tags=["remove-input"]
figure, (ax,) = plots.panels(height=3.0)
plots.heatmap(shares, ax, xlabel="Node (1 is the root; the last holds two classes)", ylabel="Class")
page.figure(
    "order_stability",
    figure,
    shares,
    "The share of training sets that put each class at each node. A stable order would give one "
    "dark cell in each row.",
    alt="Heat map of how often each class was placed at each node.",
)
page.say(f"The {len(orders)} training sets chose {counted(len(distinct), 'order')} between them.")

# %% [markdown]
# Even here the order can lean towards small classes, whose genes more easily fit their training patients by luck.
# That may make a poor tree, but it cannot flatter the score, because the test patients have no say in it.
#
# ## Verdicts

# %% tags=["remove-input"]
page.verdicts()

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Balanced accuracy by hand.**
# `task.confusion(pooled)` is the weighted confusion matrix, with the truth in rows.
# Set `by_hand` to the mean, over the classes that have patients, of the share of each row that lies on the diagonal.

# %% tags=["solution"]
matrix = task.confusion(pooled)
by_hand = (np.diag(matrix) / matrix.sum(axis=1)).mean()
page.say(f"The balanced accuracy is {by_hand:.3f}.")

# %% [markdown] tags=["solution"]
# Each class counts once, however few its patients.
# A model that always names the largest class finds all of that one and none of the others, so it gains nothing here.

# %% tags=["check"]
hint = "Divide the diagonal by the row sums, then average."
page.check(by_hand, runs.score(pooled, splits).value, hint)
