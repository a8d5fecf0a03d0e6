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
# The two protocols differ in several ways at once; {doc}`/notebooks/primers/leakage` introduces the kinds.
# Here you will run the published protocol on genes that are pure noise, and then take the {term}`leaks <Leakage>` out one at a time to see what each is worth.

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
noise_genes: int = 24368  # Columns of random numbers in the demonstration (20 to 100000)

# %% tags=["hide-input"]
from dataclasses import replace

import numpy as np
import pandas as pd

from bclit import evaluation as ev
from bclit import plots
from bclit.notebooks.treatment_tree import runs
from bclit.notebooks.treatment_tree.classes import make_study
from bclit.notebooks.treatment_tree.corrected import make_tree
from bclit.notebooks.treatment_tree.hierarchy import both_samplers, make_node, search
from bclit.notebooks.treatment_tree.published import ACCURACY, ORDER, WAYS
from bclit.page import Page

page = Page("treatment_tree")
study = make_study(page.load(cohort), grouping, horizon, folds, repeats, seed, order)
page.say(study.about())
splits, names, view = study.splits, study.nodes, study.published
node = make_node(study.imputer, criterion, pool, sizes, balancing, trees, small_trees, seed)

# %% [markdown]
# ## The same protocol on noise
#
# The paper chose among 24,368 genes, and more genes give luck more room.
# So we keep the real classes, and replace expression with `noise_genes` columns of **random numbers**.
# This is a demonstration and not a finding about patients: there is nothing here to find.

# %%
def score_nodes(view, protocol, last=None, models=None):
    nodes = runs.run_nodes(models or {balancing: node}, view, protocol, last)
    return runs.tested(nodes, balancing)


noise = replace(view, X=np.random.default_rng(seed).normal(size=(len(view.X), noise_genes)))
readings = {"balanced before the split": "balance", "balanced after it": "wrapper"}
on_noise = {name: score_nodes(noise, ev.AS_PUBLISHED, last) for name, last in readings.items()}
orders = {
    name: search(node, noise, last == "balance", folds).order_ for name, last in readings.items()
}
on_genes = score_nodes(view, ev.AS_PUBLISHED, "balance", both_samplers(node))

# %% tags=["hide-input"]
def accuracies_at(i):
    task = view.task(i)
    share = task.target[task.among].mean()
    if study.order == ORDER:
        yield "published", ev.Estimate.exact(ACCURACY[i])
    yield ev.AS_PUBLISHED, runs.score(on_genes[i], splits, balanced=False)
    for name, tables in on_noise.items():
        yield f"noise, {name}", runs.score(tables[i], splits, balanced=False)
    yield ev.TRIVIAL, ev.Estimate.exact(max(share, 1 - share))


accuracies = pd.DataFrame(
    {"node": name, "run": run} | vars(estimate)
    for i, name in enumerate(names)
    for run, estimate in accuracies_at(i)
)

# %% tags=["remove-input"]
page.figure(
    "noise",
    plots.intervals(accuracies, "node", "Accuracy (0 to 1)", hue="run"),
    accuracies,
    f"The paper's steps on real genes, balanced before the split, and on {noise_genes:,} columns "
    "of noise. Trivial is the majority rate among real patients; for a run that is balanced before "
    "the split, guessing scores 0.5. Where noise scores as well as real genes, a high accuracy is "
    "no evidence of signal.",
    alt="Accuracy at each node for real genes, for noise under two readings, and for the majority.",
)
for name, found in orders.items():
    values = ", ".join(f"{x:.1%}" for x in accuracies.value[accuracies.run == f"noise, {name}"])
    page.say(
        f"On noise {name}, the nodes score **{values}**,",
        f"and the search finds the order {'; '.join(found)}.",
    )

# %% [markdown]
# Noise columns are independent and real genes are not, so noise shows what the protocol can do, and not exactly what it did in the paper.
# The shuffled control asks the same question of the real genes, by giving each patient another's expression.
#
# ## One leak at a time
#
# We start from the paper's protocol with balancing before the split, and move the split earlier by one step at a time.
# The patients, labels and folds stay the same until the last step, and each step also runs shuffled.

# %%
def real_and_shuffled(view, protocol, last=None, models=(None, None)):
    protocols = (protocol, f"{protocol}, shuffled")
    return [score_nodes(view, p, last, own) for p, own in zip(protocols, models, strict=True)]


# An earlier page ran these beside the other sampler, so asking for both reuses its work.
both = both_samplers(node)
leaky = real_and_shuffled(view, ev.AS_PUBLISHED, "balance", (both, both))
repairs = {
    "Score real patients only, both classes equally": list(map(runs.real, leaky)),
    "Balance inside the folds": real_and_shuffled(view, ev.AS_PUBLISHED, "wrapper", (both, None)),
    "Run mRMR inside the folds": real_and_shuffled(view, ev.AS_PUBLISHED, "filter"),
    "Filter inside the folds": real_and_shuffled(view, ev.CORRECTED),
}
corrected = real_and_shuffled(study.corrected, ev.CORRECTED, None, (both, None))
controls = [runs.controls(study, study.corrected.task(i)) for i in range(len(names))]

# %% tags=["hide-input"]
def step(name, protocol, tables, shuffled=None, balanced=True):
    row = {"step": name, "protocol": protocol}
    row |= vars(runs.mean_over_nodes(tables, splits, balanced))
    return row | {"shuffled": shuffled and runs.mean_over_nodes(shuffled, splits, balanced).value}


of_noise = f"The paper's steps on {noise_genes:,} columns of pure noise"
of_genes = f"The same steps on {len(study.genes):,} real genes, with {WAYS[balancing]}"
steps = [
    {"step": "The paper's five nodes", "protocol": "published", "value": np.mean(ACCURACY)},
    step(of_noise, ev.AS_PUBLISHED, on_noise["balanced before the split"], balanced=False),
    step(of_genes, ev.AS_PUBLISHED, *leaky, balanced=False),
    *(step(name, ev.AS_PUBLISHED, *tables) for name, tables in repairs.items()),
    step("Use the corrected classes", ev.CORRECTED, *corrected),
]
steps[-2]["protocol"] = ev.CORRECTED  # No leak is left by then.
if not study.clinical.columns.empty:
    clinic = runs.tested(controls, ev.CLINICAL_ONLY)
    steps.append(step("Clinical variables, no genes", ev.CLINICAL_ONLY, clinic))
steps = pd.DataFrame(steps).astype({"shuffled": float})
value = steps.set_index("step").value

# %% tags=["remove-input"]
left = f"Tested fairly, on {len(study.genes):,} genes, the steps score"
left += f" **{value['Use the corrected classes']:.0%}**, where a coin gets 50%"
if (clinic := value.get("Clinical variables, no genes")) is not None:
    left += f" and the clinical record {clinic:.0%}"
page.story(
    steps,
    "Accuracy, averaged over the nodes (0.5 is a coin)",
    claimed="Genes tell a patient's treatment and survival, in five yes-or-no steps that average "
    f"**{np.mean(ACCURACY):.0%}** accuracy.",
    arises="When genes are chosen, and extra patients invented, before any are set aside for "
    f"testing, pure noise scores **{value[of_noise]:.1%}**.",
    left=f"{left}.",
    reference=0.5,
)

# %% tags=["remove-input"]
changes = value[[of_genes, *repairs]].diff().dropna()
largest = changes.abs().idxmax()
page.say(
    f"On the same patients, the score goes from {value[of_genes]:.2f} to",
    f"{value[changes.index[-1]]:.2f}.",
    f"The largest change, {changes[largest]:+.2f}, comes at “{largest}”.",
)
if len(study.genes) < 20_000:
    page.say(
        f"This matrix has {len(study.genes):,} genes. With the paper's 24,368, selection before "
        "the split would have more luck to draw on, and an honest model might also find signal "
        "that is missing here. Both protocols could score higher."
    )

# %% [markdown]
# Balancing before the split leaks because an invented patient lies on a line between two real ones.
# When a real patient is tested, the forest has already been trained on points all around her that were made from her.
# Selection before the split leaks because, among many genes, some separate a small class by luck, and the test patients helped to find them.
#
# ## Node by node

# %% tags=["hide-input"]
by_repair = {"None": leaky[0]} | {name: tables for name, (tables, _) in repairs.items()}
by_node = pd.DataFrame(
    {"Last repair": repair, "node": name, "measure": measure}
    | vars(runs.score(table, splits, balanced=measure != "accuracy"))
    for repair, tables in by_repair.items()
    for name, table in zip(names, tables, strict=True)
    for measure in ("accuracy", "balanced accuracy")
)

# %% tags=["remove-input"]
page.figure(
    "leak_explorer",
    plots.explorer(by_node, "node", "Last repair", "Node", "Test score (0 to 1)", hue="measure"),
    by_node,
    "Move the slider to make the repairs in turn. Where a class is small, accuracy can stay high "
    "while balanced accuracy falls to one half.",
    alt="Each node's accuracy and balanced accuracy, with a slider for the leaks removed.",
)

# %% [markdown]
# ## The whole tree
#
# A patient must get past every node on her way, so errors add up.
# The whole tree also has one more thing to learn inside the folds: the order of its nodes.

# %%
tree = make_tree(node)
whole = {name: runs.end_to_end(tables, view) for name, (tables, _) in repairs.items()}
whole["Choose the order inside the folds"] = runs.run_tree(tree, view, ev.CORRECTED).predictions
whole["Use the corrected classes"] = runs.run_tree(tree, study.corrected, ev.CORRECTED).predictions
ladder = pd.DataFrame({"step": name} | vars(runs.score(own, splits)) for name, own in whole.items())

# %% tags=["remove-input"]
ladder["protocol"] = [ev.AS_PUBLISHED] * len(repairs) + [ev.CORRECTED] * 2
chance = 1 / len(study.order)
page.figure(
    "leak_ladder",
    plots.intervals(ladder, "step", "Balanced accuracy (0 to 1)", "protocol", reference=chance),
    ladder,
    f"The whole tree over all {len(study.order)} classes, with 95% intervals. Each row keeps the "
    "repairs above it, and the dashed line is guessing. The last row is no leak: it changes the "
    "patients and labels.",
    alt="Balanced accuracy of the whole tree as each leak is removed.",
)

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Find the planted leak.**
# A colleague has read this page, and puts all gene selection inside her pipeline.
# Her genes are pure noise, yet her score is nearly perfect.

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
page.say(f"Score on noise: {cross_validated(make_pipeline(sieve, forest), X, y):.2f}.")

# %% [markdown] tags=["exercise"]
# Set `repaired` to a pipeline that still balances, filters and classifies, and that can be given `expression` and `labels` as they are.

# %% tags=["solution"]
repaired = make_pipeline(sieve, OverSampler("oversample", random_state=0), forest)
page.say(f"Score on noise: {cross_validated(repaired, expression, labels):.2f}.")

# %% [markdown] tags=["solution"]
# She balanced before she split, so copies of each test patient were in the training folds.
# A sampler inside an imbalanced-learn pipeline acts on the training folds alone, and the score falls to about one half.

# %% tags=["check"]
def is_repaired(model):
    planted = expression + 3 * np.outer(labels, np.arange(100) < 5)
    balances = any(hasattr(step, "fit_resample") for _, step in model.steps)
    on_noise, on_signal = (cross_validated(model, X, labels) for X in (expression, planted))
    filters = model.fit(planted, labels)[-1].n_features_in_ < 100
    return balances and filters and on_noise < 0.65 < on_signal


hint = "Make the sampler a step. The pipeline must miss on noise, and find a real difference."
page.check(repaired, is_repaired, hint)
