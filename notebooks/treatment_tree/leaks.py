# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Where the accuracy comes from
#
# The paper (Tabl and others, 2019) reports accuracies that average 96% for a tree that tells a patient's treatment and survival from her genes.
# As we read it, the test patients take part in building that tree, which is called {term}`leakage`; {doc}`/notebooks/primers/leakage` introduces the idea.
# Here you will run the paper's steps on random numbers, and then remove the leaks one at a time to see how much each adds.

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
noise_genes: int = 24368  # Simulated genes of pure noise, used to show the leak (20 to 100000)

# %% tags=["hide-input"]
from dataclasses import replace

import numpy as np
import pandas as pd

from bclit import evaluation as ev
from bclit import plots
from bclit.claims import Runs
from bclit.markup import precision
from bclit.notebooks.treatment_tree import runs
from bclit.notebooks.treatment_tree.classes import make_study
from bclit.notebooks.treatment_tree.corrected import make_tree
from bclit.notebooks.treatment_tree.hierarchy import (
    both_samplers,
    make_node,
    run_as_published,
    search,
)
from bclit.notebooks.treatment_tree.privacy import RoundingPage
from bclit.notebooks.treatment_tree.published import ACCURACY, ORDER, WAYS

page = RoundingPage("treatment_tree")
study = make_study(page.load(cohort), grouping, horizon, folds, repeats, seed, order)
study.introduce(page)
splits, names, view = study.splits, study.nodes, study.published
node = make_node(study.imputer, criterion, pool, sizes, balancing, trees, small_trees, seed)

# %% [markdown]
# ## The paper's steps on random numbers
#
# Each node {doc}`takes three steps </notebooks/treatment_tree/hierarchy>` before it fits a {term}`random forest`.
# A *filter* shortlists the genes with some information about its class, {term}`mRMR` chooses the final few from those, and *balancing* enlarges the smaller class with copies of its patients or with synthetic ones.
# The paper selects genes before {term}`cross-validation` splits the patients into training and test sets, and it appears to balance before the split too.
#
# Among the paper's 24,368 genes, some will separate a small class from the rest by chance.
# To see how much accuracy such genes can give, we keep the real classes, and replace the genes with columns of **random numbers**; the parameter `noise_genes` says how many.
# This is a demonstration and not a finding about patients: there is nothing here to find.

# %%
noise = replace(view, X=np.random.default_rng(seed).normal(size=(len(view.X), noise_genes)))
ours = {balancing: node}
noise_before = runs.run_nodes(ours, noise, ev.AS_PUBLISHED, "balance")
noise_after = runs.on_same_genes(noise_before, ours, noise, ev.AS_PUBLISHED, "wrapper")
noise_order = search(node, noise, balance_first, folds).order_

before, after = run_as_published(node, view)  # The same two runs on the real genes.

# %% tags=["hide-input"]
def tested(nodes):
    return runs.tested(nodes, balancing)


selection_only = "random numbers, balanced after the split"
both_leaks = "random numbers, balanced before the split"
on = {
    selection_only: tested(noise_after),
    both_leaks: tested(noise_before),
    "real genes, balanced before the split": tested(before),
}
shares = np.array([view.task(i).target[view.task(i).among].mean() for i in range(len(names))])
guessing = np.maximum(shares, 1 - shares)


def accuracies_at(i):
    if study.order == ORDER:
        yield "in the paper", ev.Estimate.exact(ACCURACY[i])
    yield ev.TRIVIAL, ev.Estimate.exact(guessing[i])
    for name, tables in on.items():
        yield name, runs.score(tables[i], splits, balanced=False)


accuracies = pd.DataFrame(
    {"node": f"node {name}", "run": run} | vars(estimate)
    for i, name in enumerate(names)
    for run, estimate in accuracies_at(i)
)
mean = {name: runs.mean_over_nodes(tables, splits, False).value for name, tables in on.items()}

# %% tags=["remove-input"]
page.figure(
    "noise",
    lambda table: plots.intervals(table, "node", "Accuracy (0 to 1)", hue="run"),
    accuracies,
    f"Accuracy at each node on {noise_genes:,} columns of random numbers and on the real genes, "
    "with 95% intervals. Genes are always selected before the split. The trivial model always "
    "names the larger class, and is scored without balancing. Where random numbers do as well as real genes, a high "
    "accuracy is no evidence that the genes carry information.",
    alt="Accuracy at each node in the paper, for guessing, for random numbers and for real genes.",
)
page.say(
    "With gene selection as the only leak, random numbers reach an accuracy of",
    f"**{mean[selection_only]:{page.percent}}** on average over the nodes,",
    f"where the trivial model has {guessing.mean():{page.percent}}.",
    f"With balancing before the split as well, by {WAYS[balancing]}, they reach",
    f"**{mean[both_leaks]:{page.percent}}**.",
)

# %% tags=["remove-input"]
page.say(
    "The order of the nodes need not come from the genes either, since small classes are the easiest",
    f"to fit by chance. On random numbers, the paper's search gives the order {', '.join(noise_order)}.",
    f"The paper found {', '.join(ORDER)}, which runs nearly from its smallest class to its largest.",
)

# %% [markdown]
# Random numbers are independent of each other and real genes are not, so this shows what the leaks can add to an accuracy, and not exactly what they added to the paper's.
# Next we measure each leak with the real genes.
# To see what chance gives, we repeat each run with {term}`shuffled outcomes`, which pair each patient's class with another patient's genes.
#
# ## One leak at a time
#
# The next figure starts with the two results that we have just got from random numbers, and then turns to the real genes.
# With the real genes, we first filter, select and balance before the split.
# We then move those three steps after the split, one by one, so that they see only the training patients.
# The patients and folds stay the same until the last change, when we switch to the {doc}`corrected classes </notebooks/treatment_tree/classes>`, which do not call a patient deceased merely because her follow-up was short.
#
# On the way we also change the measure.
# Without balancing, one class at a node is often tiny, so the trivial model has a high accuracy without finding anyone.
# {term}`Balanced accuracy` gives the two classes equal weight, so that any guess gets 50%.

# %%
# We need only one sampler, but calling with both, as earlier pages did, reuses their cached results.
null_before = runs.run_nodes(both_samplers(node), view, ev.AS_PUBLISHED_SHUFFLED, "balance")
corrected = runs.run_nodes(both_samplers(node), study.corrected, ev.CORRECTED)

null_after = runs.on_same_genes(null_before, ours, view, ev.AS_PUBLISHED_SHUFFLED, "wrapper")
null_corrected = runs.run_nodes(ours, study.corrected, ev.CORRECTED_SHUFFLED)
controls = [runs.controls(study, study.corrected.task(i)) for i in range(len(names))]

# %%
def real_and_shuffled(protocol, last_before_split=None):
    protocols = (protocol, f"{protocol}, shuffled")
    return [tested(runs.run_nodes(ours, view, each, last_before_split)) for each in protocols]


leaky = [tested(before), tested(null_before)]
real_only = list(map(runs.real, leaky))
repairs = {
    "Enlarge small classes with training patients only": [tested(after), tested(null_after)],
    "Choose the final genes with training patients only": real_and_shuffled(ev.AS_PUBLISHED, "filter"),
    "Also shortlist the genes with training patients only": real_and_shuffled(ev.CORRECTED),
}

# %% tags=["hide-input"]
def step(name, tables, shuffled=None, balanced=True, protocol=ev.AS_PUBLISHED):
    row = {"step": name, "protocol": protocol}
    row |= vars(runs.mean_over_nodes(tables, splits, balanced))
    return row | {"shuffled": shuffled and runs.mean_over_nodes(shuffled, splits, balanced).value}


genes, new_measure = f"{len(study.genes):,}", "From here on, count small and large classes equally (balanced accuracy)"
of_noise = f"Select from {noise_genes:,} random “genes”, using the test patients too"
copies = "copies" if balancing == "oversample" else "blends"
of_copies = f"Also enlarge small classes with {copies}, even of test patients"
of_genes = f"Use the {genes} real genes instead"
steps = [
    {"step": "Accuracy in the paper", "protocol": "in the paper", "value": np.mean(ACCURACY)},
    {"step": "Always giving the commoner answer", "protocol": ev.TRIVIAL, "value": guessing.mean()},
    step(of_noise, on[selection_only], balanced=False),
    step(of_copies, on[both_leaks], balanced=False),
    step(of_genes, *leaky, balanced=False),
    step(f"Test only real patients, not the {copies}", *real_only, balanced=False),
    step(new_measure, *real_only),
    *(step(name, *tables) for name, tables in repairs.items()),
    step("Correct who counts as living or deceased", *map(tested, (corrected, null_corrected)), True, ev.CORRECTED),
]
if has_clinical := not study.clinical.columns.empty:
    clinical = runs.tested(controls, ev.CLINICAL_ONLY)
    steps.append(step("The clinical model, with no genes", clinical, protocol=ev.CLINICAL_ONLY))
steps = pd.DataFrame(steps).astype({"shuffled": float})
value = steps.set_index("step").value
result = runs.mean_over_nodes(tested(corrected), splits)
rounds = np.mean(list(map(runs.by_round, tested(before if balance_first else after))), axis=0)

# %% tags=["remove-input"]
left = (
    f"With real genes, selected without the test patients, the steps average **{result:.0%}** in balanced "
    "accuracy. That measure counts small and large classes equally, so guessing gets 50%."
)
left += f" The clinical model gets {value.iloc[-1]:.0%}." if has_clinical else ""
if page.own_cohort:
    left += f" But we have only {genes} of the paper's 24,368 genes, and the others might do better."
else:
    left += f" This cohort has {genes} genes, where the paper had 24,368."
page.story(
    steps,
    "Mean accuracy or balanced accuracy",
    claimed="Genes sort patients into six classes, by their treatment and whether they lived for five "
    f"years, in five yes-or-no steps that average **{np.mean(ACCURACY):.1%}** accuracy.",
    arises="The paper selects genes before it sets test patients aside. When we do that with "
    f"{noise_genes:,} “genes” that are only random numbers, accuracy is "
    f"**{mean[selection_only]:{page.percent}}**; always giving the "
    f"commoner answer gets {guessing.mean():{page.percent}}. If we also enlarge the small classes first with "
    f"{copies} of their patients, as the paper seems to, the random genes reach "
    f"{mean[both_leaks]:{page.percent}}.",
    left=left,
    reference=0.5,
)

# %% tags=["remove-input"]
path = value[[new_measure, *repairs]]
largest = path.diff().abs().idxmax()
form = ".2f" if page.private else precision(path.iloc[0], path.iloc[-1])
page.say(
    "On the real genes, with the same patients and classes, removing the three leaks takes the",
    f"balanced accuracy from {path.iloc[0]:{form}} to {path.iloc[-1]:{form}}.",
    f"The largest change comes at the row “{largest}”.",
)
if len(study.genes) < 20_000:
    page.say(
        f"That is with {genes} genes. Among the paper's 24,368, selection before the split would "
        "find more genes that fit by chance. The corrected run might also find real information "
        "that is missing here."
    )

# %% tags=["hide-input"]
trivial = 0.5 if balance_first else guessing.mean()
page.decide(mean_accuracy=(Runs(rounds, runs.reading(balancing, balance_first), trivial), result))

# %% [markdown]
# Selection before the split leaks because the test patients help to find the genes that happen to fit them.
# Balancing before the split leaks because the added patients are copies of real ones or, with {term}`SMOTE`, blends of two.
# When a real patient is tested, the forest has then already been trained on rows that were made from her.
#
# ## Node by node

# %% tags=["hide-input"]
by_repair = {"Test only real patients": real_only[0]}
by_repair |= {name: tables for name, (tables, _) in repairs.items()}
by_node = pd.DataFrame(
    {"Corrections up to": repair, "node": name, "measure": measure}
    | vars(runs.score(table, splits, balanced=measure != "accuracy"))
    for repair, tables in ({"none": leaky[0]} | by_repair).items()
    for name, table in zip(names, tables, strict=True)
    for measure in ("accuracy", "balanced accuracy")
)

# %% tags=["remove-input"]
axes = "Node", "Value in test patients (0 to 1)"
page.figure(
    "leak_explorer",
    lambda table: plots.explorer(table, "node", "Corrections up to", *axes, hue="measure"),
    by_node,
    "Each node on the real genes. Each move of the slider adds one correction to the earlier ones, "
    "and its label names the latest. Where a class is "
    "small, accuracy can stay high while balanced accuracy falls to 0.5.",
    alt="Each node's accuracy and balanced accuracy, with a slider for the leaks removed.",
)

# %% [markdown]
# ## The whole tree
#
# So far we have averaged the nodes.
# But a patient is classified rightly only if every node on her way answers rightly, so their errors add up.
# The whole tree also has one more leak to remove: the order of its nodes was chosen from all the patients.

# %%
tree = make_tree(node)
whole = {name: runs.end_to_end(tables, view) for name, tables in by_repair.items()}
whole["Order the nodes without the test patients"] = runs.run_tree(tree, view, ev.CORRECTED).predictions
whole["Correct who counts as living or deceased"] = runs.run_tree(tree, study.corrected, ev.CORRECTED).predictions
ladder = pd.DataFrame({"step": name} | vars(runs.score(own, splits)) for name, own in whole.items())

# %% tags=["remove-input"]
ladder["protocol"] = [ev.AS_PUBLISHED] * (len(ladder) - 1) + [ev.CORRECTED]
chance = 1 / len(study.order)
page.figure(
    "leak_ladder",
    lambda table: plots.ladder(table, "Balanced accuracy (0 to 1)", chance),
    ladder,
    f"The whole tree's balanced accuracy over all {len(study.order)} classes, with 95% intervals. "
    "The first row is our run of the paper's steps, scored on the real patients alone. Each later "
    "row keeps the corrections above it, and the dashed line is guessing. Orange rows still use the "
    "as-published classes, and by the last of them every leak is gone. The final row changes to "
    "the corrected classes, which also changes who is included.",
    alt="Balanced accuracy of the whole tree as each leak is removed.",
)

# %% [markdown]
# ## Verdicts

# %% tags=["remove-input"]
page.verdicts()

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Find the planted leak.**
# A colleague has read this page, and puts all gene selection inside her pipeline.
# Her genes are random numbers, yet her balanced accuracy is nearly perfect.

# %%
from imblearn.pipeline import make_pipeline
from sklearn.model_selection import cross_val_score

from bclit.balancing import OverSampler
from bclit.forests import ClassificationForest
from bclit.selection import MDLFilter


def cross_validated(model, X, y):
    return cross_val_score(model, X, y, cv=5, scoring="balanced_accuracy").mean()


expression, labels = np.random.default_rng(0).normal(size=(200, 100)), np.arange(200) < 30
X, y = OverSampler("oversample", random_state=0).fit_resample(expression, labels)
sieve, forest = MDLFilter(k=10), ClassificationForest(50, random_state=0)
page.say(f"The balanced accuracy on random numbers is {cross_validated(make_pipeline(sieve, forest), X, y):.2f}.")

# %% [markdown] tags=["exercise"]
# Set `repaired` to a pipeline that still balances, filters and classifies, and that can be given `expression` and `labels` as they are.

# %% tags=["solution"]
repaired = make_pipeline(sieve, OverSampler("oversample", random_state=0), forest)
page.say(f"The balanced accuracy on random numbers is {cross_validated(repaired, expression, labels):.2f}.")

# %% [markdown] tags=["solution"]
# She balanced before she split, so copies of each test patient were in the training folds.
# A sampler inside an imbalanced-learn pipeline acts on the training folds alone, and the balanced accuracy falls to about 0.5.

# %% tags=["check"]
def is_repaired(model):
    planted = expression + 3 * np.outer(labels, np.arange(100) < 5)
    balances = any(hasattr(step, "fit_resample") for _, step in model.steps)
    on_noise, on_signal = (cross_validated(model, X, labels) for X in (expression, planted))
    filters = model.fit(planted, labels)[-1].n_features_in_ < 100
    return balances and filters and on_noise < 0.65 < on_signal


hint = "Make the sampler a step. The pipeline must find nothing in random numbers, yet find a real difference."
page.check(repaired, is_repaired, hint)
