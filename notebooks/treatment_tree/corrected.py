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
# The paper (Tabl and others, 2019) sorts patients by treatment and survival with a tree of yes-or-no steps, and reports the accuracy of each step alone.
# Each of those accuracies assumes that the earlier steps made no mistakes, but a new patient can be misclassified at any step on her way.
# Here you will test the whole tree by {term}`cross-validation`, and see how often it puts her in the right class.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file; "auto" is the cohort of the paper, or its stand-in
seed: int = 0  # Seeds every split and shuffle (0 to 1000000000)
horizon: float = 5.0  # Years within which an event counts as a poor outcome (0.1 to 50)
grouping: str = "auto"  # The clinical column that groups patients; "auto" is treatment or, failing that, grade or receptor status
folds: int = 10  # Folds of cross-validation (2 to 20)
repeats: int = 2  # Rounds of cross-validation, each with new folds (1 to 100)
order: list[str] = []  # The order in which the tree splits off the classes; by default the paper's, or by class size
criterion: str = "information_gain"  # How the filter ranks genes (one of: information_gain, chi_squared, gain_ratio)
pool: int = 20  # The fewest genes that the filter keeps; if too few pass, the next best are added (1 to 5000)
sizes: list[int] = [1, 2, 4, 6, 10, 14, 20]  # Numbers of genes that mRMR tries at each node (1 to 200)
balancing: str = "oversample"  # How the smaller class is enlarged: with copies of its patients, or synthetic ones (one of: oversample, smote)
trees: int = 300  # Trees in the forest of each node (1 to 5000)
small_trees: int = 30  # Trees in the small forests that choose the number of genes and the order of the nodes (25 to 1000)
balance_first: bool = True  # Whether our run of the steps of the paper balances the classes before it sets test patients aside

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

from bclit import evaluation as ev
from bclit import plots
from bclit.claims import Runs
from bclit.markup import counted, precision
from bclit.notebooks.treatment_tree import figures, runs
from bclit.notebooks.treatment_tree.classes import make_study
from bclit.notebooks.treatment_tree.hierarchy import make_node, run_as_published
from bclit.notebooks.treatment_tree.privacy import RoundingPage

page = RoundingPage("treatment_tree")
study = make_study(page.load(cohort), grouping, horizon, folds, repeats, seed, order)
study.introduce(page)
splits = study.splits
node = make_node(study.imputer, criterion, pool, sizes, balancing, trees, small_trees, seed)

# %% [markdown]
# ## Building the tree without the test patients
#
# Our model, `GreedyHierarchy`, takes {doc}`all of the paper's steps </notebooks/treatment_tree/hierarchy>` on whatever patients it is given: it puts the nodes in order, selects each node's genes, enlarges the smaller class, and fits a {term}`random forest`.
# Cross-validation gives it only the training patients, so the test patients have no part in any of that.
# This is our *corrected* run.
#
# To order the nodes, it compares the classes by the {term}`balanced accuracy` of a small forest, because plain accuracy would favour the smallest class.
# A test patient then goes down the tree, and gets the class of the first node that says yes.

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
# We run it on the {doc}`corrected classes </notebooks/treatment_tree/classes>`, which add back the patients who died of other causes, and call nobody deceased merely because her follow-up was short.
# We compare it with three controls:
#
# - the same tree with {term}`shuffled outcomes`, where there is nothing to find;
# - the {term}`clinical model`, a {term}`logistic regression` on the clinical variables (without the treatment, which is part of the class to be predicted);
# - the trivial model, which always names the largest class.
#
# We also run the tree on the paper's own (as-published) classes, to show whether correcting the classes changes the result.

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
    "tree": pooled,
    "tree, shuffled outcomes": results.pooled((runs.TREE, ev.CORRECTED_SHUFFLED)),
    **{name: results.pooled(name) for name in controls},
    "tree, on the paper's classes": same_patients,
}
scores = pd.DataFrame(
    {"model": name, "metric": metric} | vars(runs.score(predictions, splits, metric != "accuracy"))
    for name, predictions in tested.items()
    for metric in ("balanced_accuracy", "accuracy")
)
kinds = {"tree, shuffled outcomes": ev.CORRECTED_SHUFFLED} | {name: name for name in controls}
scores["kind"] = scores.model.map(kinds).fillna(ev.CORRECTED)
balanced = {name: ev.PooledAccuracy.of(table, splits) for name, table in tested.items()}
gains = {name: (balanced["tree"] - balanced[name]).estimate() for name in controls}
ours = balanced["tree"].estimate()

# %% tags=["remove-input"]
page.figure(
    "whole_tree_scores",
    lambda table: plots.intervals(table, "model", "Value in test patients (0 to 1)", "kind", "metric"),
    scores,
    f"How well each model sorts patients into all {len(study.order)} classes, with 95% intervals. "
    "Balanced accuracy is the share of a class's patients who are classified rightly, averaged over "
    f"the classes, so any guess gets {1 / len(study.order):.2f}.",
    alt="Balanced and plain accuracy of the whole tree beside its controls.",
)
page.say(
    f"The tree's balanced accuracy is **{ours:.{page.digits}f}** on the corrected classes, and",
    f"{runs.score(same_patients, splits):.{page.digits}f} on the paper's. Brackets hold 95% intervals.",
)
for name, gain in gains.items():
    theirs = balanced[name].estimate().value
    form = ".2f" if page.private else precision(theirs, ours.value, digits=3)
    page.say(
        f"The {name.removesuffix(' model')} model has a balanced accuracy of {theirs:{form}}.",
        f"The difference, tree minus {name.removesuffix(' model')} model, is {gain:+{form}}.",
    )

# %% [markdown]
# The paper gives no accuracy for its whole tree, so for the verdict we also run the tree *without* our corrections.
# The test patients then help to select the genes, which inflates the result.
# With our default parameters, enlarging the small classes also puts copies of test patients among the training patients, which inflates the result too.
# We score only the real patients, and count one as rightly classified if every node on her way answers rightly.

# %% tags=["hide-input"]
before, after = run_as_published(node, study.published)
nodes = runs.tested(before if balance_first else after, balancing)
rounds = runs.by_round(runs.end_to_end(nodes, study.published), balanced=True)
page.decide(high_performance=(Runs(rounds, runs.reading(balancing, balance_first)), ours))

# %% [markdown]
# ## Which classes are confused?
#
# A *confusion matrix* counts the patients by their true class and the class that the tree gave them.
# If the genes revealed the treatment but not the outcome, for example, the tree would mostly confuse classes that have the same treatment.
# We repeat the cross-validation, and each repeat, or *round*, tests every patient once.

# %% tags=["hide-input"]
def confusion(predictions):
    first = predictions[predictions.repeat == 0]
    matrix = pd.crosstab(first.truth, first.predicted)
    return study.rounded(page, matrix.reindex(index=study.order, columns=study.order, fill_value=0))


titled = {"The corrected classes": pooled, "The paper's classes": same_patients}
cells = pd.concat(map(confusion, titled.values()), keys=titled, names=["protocol", "true class"])
by_class = pd.DataFrame(
    {"class": label, "share of patients classified rightly": runs.score(pooled[pooled.truth == label], splits)}
    for label in study.order
)

# %% tags=["remove-input"]
page.figure(
    "confusion",
    figures.confusion,
    cells.reset_index(),
    "Test patients by true and predicted class, in the first round of cross-validation. Right "
    "answers lie on the diagonal from top left to bottom right.",
    alt="Two confusion matrices of the tree, for the corrected classes and the paper's.",
    counts=study.order,
)
page.table(
    "found_by_class",
    by_class,
    "The share of the patients in each corrected class whom the tree classifies rightly, over all "
    "rounds, with 95% intervals. The mean of these shares is the tree's balanced accuracy.",
)

# %% [markdown]
# ## Is the order of the nodes stable?
#
# If some classes really are easier to recognise than others, the tree should pick them out first, whichever patients it is trained on.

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
xlabel = "Node (the last one holds two classes)"
plots.heatmap(shares, ax, scale="Share of training sets", xlabel=xlabel, ylabel="Class")
page.figure(
    "order_stability",
    figure,
    shares,
    "We build one tree from each training set, and show the share of those trees that have each "
    "class at each node. A stable order would give one dark cell in each row.",
    alt="Heat map of how often each class was placed at each node.",
)
page.say(f"Between them, the {len(orders)} training sets gave {counted(len(distinct), 'distinct order')}.")

# %% [markdown]
# Small classes can still tend to come first, because it is easier to find genes that fit a few training patients by chance.
# That may make a poor tree, but it cannot inflate our results, because the test patients have no part in it.
#
# ## Verdicts

# %% tags=["remove-input"]
page.verdicts()

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Balanced accuracy by hand.**
# `task.confusion(pooled)` is the tree's confusion matrix over all rounds, with the true classes in rows.
# Its counts are weighted to make up for the patients whose outcome is unknown.
# Set `by_hand` to the mean, over the classes that have patients, of the share of each row that lies on the diagonal.

# %% tags=["solution"]
matrix = task.confusion(pooled)
by_hand = (np.diag(matrix) / matrix.sum(axis=1)).mean()
page.say(f"The balanced accuracy is {by_hand:.{page.digits}f}.")

# %% [markdown] tags=["solution"]
# Each class counts once, however few its patients.
# A model that always names the largest class finds all of that one and none of the others, so it gains nothing here.

# %% tags=["check"]
hint = "Divide the diagonal by the row sums, then average."
page.check(by_hand, runs.score(pooled, splits).value, hint)
