# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # One class at a time
#
# The paper peels off one class at a time, with its own genes and its own random forest, and reports accuracies of 100%, 100%, 100%, 97.9% and 80.9%.
# Each such step is a *node* of its tree.
# Here you will build one node, run the search that orders the nodes, and repeat the paper's comparisons of selectors, classifiers and ways to balance the classes.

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

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from imblearn.pipeline import Pipeline
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler

from bclit import evaluation as ev
from bclit import plots
from bclit.balancing import Balanced, OverSampler
from bclit.forests import ClassificationForest
from bclit.page import Page
from bclit.selection import MRMD, MRMR, MDLFilter
from bclit.svm import SVM

page = Page("treatment_tree")
paper = page.shared()
everyone = page.load(cohort)
study = paper.make_study(everyone, grouping, horizon, folds, repeats, seed, order)
page.say(paper.about(study))
splits, names = study.splits, paper.node_names(study)

# %% [markdown]
# ## One node
#
# **The filter** cuts each gene's range into intervals, as the paper's software, Weka, does, and accepts a cut only if it saves more bits in describing the class than the cut itself costs.
# A gene with no cut has zero information gain and zero chi-squared, so the paper's two filters pass the same genes.
# The paper's filter passed "a couple of hundreds" of its 24,368 genes.
# A narrower matrix may pass a handful or none, so we make the number up to `pool` with the nearest misses; set it to 1 for the strict filter.
#
# **The wrapper**, minimum redundancy maximum relevance (mRMR), adds one gene at a time to a set $S$.
# With $I$ for mutual information and $c$ for the class, it takes the gene $g$ with the largest
#
# $$
# I(g; c) - \frac{1}{|S|} \sum_{s \in S} I(g; s) .
# $$
#
# The paper does not say when it stopped adding.
# We try each of `sizes`, and keep the one at which a small forest has the best {term}`balanced accuracy` {term}`out of bag`.
# With few patients in a class that choice is noisy, so even as published we make it afresh, with a new seed, for each fold.
#
# **Balancing** by {term}`SMOTE` then invents patients of the smaller class, each on the line between two real ones, until the classes are equal.

# %%
judge = paper.small_forest(small_trees, seed)
node = Pipeline(
    [
        ("fill", study.imputer),  # Does nothing if no value is missing.
        ("filter", MDLFilter(criterion, min_features=pool)),
        ("wrapper", MRMR(sizes, estimator=judge, cv="oob")),
        ("balance", OverSampler(balancing, random_state=seed)),
        ("model", ClassificationForest(trees, random_state=seed)),
    ]
)

# %% tags=["remove-input"]
view, rows = study.published, []
filled = view.X[view.among]
if study.imputer != "passthrough":
    filled = clone(study.imputer).fit_transform(filled)
for label in study.order:
    member = view.labels[view.among] == label
    shuffled = np.random.default_rng(seed).permutation(member)
    passing = [MDLFilter(criterion).fit(filled, y).n_passed_ for y in (member, shuffled)]
    rows.append((label, member.sum(), *passing))
page.table(
    "genes_after_filter",
    pd.DataFrame(rows, columns=["class", "patients", "genes that pass", "with the class shuffled"]),
    f"How many of the {len(study.genes):,} genes pass the filter for each class against all others; compare the paper's Table 1. The last column is what chance passes.",
)

# %% [markdown]
# ## The order of the nodes
#
# The search tries every class against the rest, keeps the one with the best cross-validated accuracy, removes its patients and starts again.
# It fits many forests, so we give it small ones.
#
# The paper lists its steps as filter, wrapper, balancing and then cross-validation, and says that it selected genes on all samples.
# We read that as balancing before the split too, so that invented patients are among those tested.
# Its fourth node points the same way: by our class sizes, getting all 42 DS and 96.9% of the other 260 right makes 97.4%, and reaching the reported 97.9% would take added DS rows.
# Set `balance_first` to false for the other reading.
# The paper tried three ways to balance and does not say which gave its figures; `balancing` chooses ours.

# %%
last = paper.last_before_split(balance_first)
found, tried = paper.search(node, study.published, last)

# %% tags=["remove-input"]
candidates = pd.DataFrame(
    [(label, f"node {i}", value) for i, scores in enumerate(tried, 1) for label, value in scores.items()],
    columns=["class", "node", "value"],
)
page.table(
    "order_search",
    candidates,
    "Each remaining class's accuracy against the rest, where the last two pose a single problem. The best of a column becomes that node, and the smaller class wins a tie.",
    across="node",
    digits=3,
)
page.say(
    f"Our search gives **{'; '.join(found)}**.",
    "The paper's order is DH, DR, LH, DS, LR, LS, which but for the last pair is the order of class size.",
    f"Whatever the search gives, the rest of this chapter uses {'the order that you gave' if order else 'the published order' if study.order == paper.ORDER else 'the order of class size'}.",
)

# %% [markdown]
# ## The tree
#
# **As published**, everything before the forest sees all the patients.
# **Corrected**, every step sees only the training folds, only real patients are tested, and the classes are the corrected ones of the previous page.
# The paper speaks of each patient being classified nine times and voted on; we test her once a round, since the other nine models were trained on her.
# A small class is missing from many folds, so every score here is computed from the pooled predictions of all folds.

# %%
def run(models, before_split=last):
    return {
        ev.AS_PUBLISHED: paper.run_nodes(
            models, study.published, ev.AS_PUBLISHED, before_split
        ),
        ev.CORRECTED: paper.run_nodes(models, study.corrected, ev.CORRECTED),
    }


results = run({paper.FOREST: node})

# %% tags=["remove-input"]
views = {ev.AS_PUBLISHED: study.published, ev.CORRECTED: study.corrected}
rows = []
for i, name in enumerate(names):
    for protocol, nodes in results.items():
        pooled, task = nodes[i].predictions, paper.task_of(views[protocol], i)
        scores, right = task.score(pooled), (pooled.truth == pooled.predicted).sum()
        real = pooled[pooled.row >= 0]
        share = np.average(real.truth, weights=real.weight)
        rows.append(
            {"node": name, "protocol": protocol, "accuracy": scores["accuracy"]}
            | {"majority rate": max(share, 1 - share)}
            | {key: scores[key] for key in ("sensitivity", "specificity", "f1")}
            | {"right": right / repeats, "wrong": (len(pooled) - right) / repeats}
        )
tree = pd.DataFrame(rows)
figure, (ax,) = plots.panels(height=0.5 + 1.15 * len(names))
ax.set(xlim=(0, 1), ylim=(len(names) + 0.05, -0.4))
ax.axis("off")
arrow, columns = {"arrowstyle": "->"}, [0.225, 0.32, 0.42, 0.53, 0.615, 0.7]
headings = ["Accuracy", "Majority", "Sensitivity", "Specificity", "F1", "Right/wrong"]
leaf = {"ha": "center", "va": "center", "bbox": {"boxstyle": "round,pad=0.4", "facecolor": "#f0f0f0"}}
for i, (_, part) in enumerate(tree.groupby("node", sort=False)):
    ax.fill([0, 0.77, 0.77, 0], np.array([-1, -1, 1, 1]) * 0.34 + i, fc="white", ec="#555555", clip_on=False)
    ax.text(0.012, i - 0.2, f"Node {i + 1}", weight="bold", va="center")
    for x, heading in zip(columns, headings, strict=True):
        ax.text(x, i - 0.2, heading, ha="center", va="center", size=8)
    for y, row in zip((i + 0.01, i + 0.21), part.to_numpy(), strict=True):
        style = {"color": plots.colours(views)[row[1]], "va": "center", "size": 9}
        ax.text(0.012, y, row[1], **style)
        cells = [*(f"{value:.1%}" for value in row[2:6]), f"{row[6]:.2f}", f"{row[7]:.0f}/{row[8]:.0f}"]
        for x, cell in zip(columns, cells, strict=True):
            ax.text(x, y, cell, ha="center", **style)
    ax.annotate("", (0.83, i), (0.77, i), arrowprops=arrow)
    ax.text(0.8, i - 0.07, "yes", ha="center", size=8)
    ax.text(0.915, i, study.order[i].replace(": ", ":\n"), size=9, **leaf)
    ax.annotate("", (0.385, i + 0.66), (0.385, i + 0.34), arrowprops=arrow)
    ax.text(0.4, i + 0.53, "no", size=8)
ax.text(0.385, len(names) - 0.2, study.order[-1], size=9, **leaf)
page.figure(
    "tree",
    figure,
    tree,
    f"The hierarchy under {folds}-fold cross-validation; compare the paper's Figure 2. Majority is the accuracy of always giving real patients the commoner answer, and sensitivity is the share of the node's own class that is found, which the paper calls specificity. Counts are for one round of folds, and include any invented patients that were tested; among those evened-out classes, guessing scores 50%.",
    alt="A chain of nodes, each with its scores as published and corrected, and an arrow to the class that leaves there.",
)
accuracy = [paper.score(r.predictions, splits, balanced=False) for r in results[ev.AS_PUBLISHED]]
balanced = [paper.score(r.predictions, splits) for r in results[ev.CORRECTED]]
page.say(
    f"As published, the nodes are {', '.join(f'{e.value:.1%}' for e in accuracy)} accurate.",
    f"Corrected, their balanced accuracies are **{', '.join(f'{e.value:.0%}' for e in balanced)}**, where guessing gives 50%.",
)

# %% [markdown]
# ## The paper's comparisons
#
# Each rival swaps one part of the node.
# MRMD, maximum relevance maximum distance, ranks a gene by its correlation with the class plus its mean distance from the other genes.
# We implement that ranking on standardised genes; the MRMD 2.0 program that the paper used also holds other rankings.
# Cost-sensitive learning adds no patients, and makes an error on the smaller class cost more.

# %%
fill, sieve, wrapper, balance, forest = node.steps
classifiers = {
    "naive Bayes": GaussianNB(),
    "linear SVM": SVM(kernel="linear"),
    "radial SVM": SVM(kernel="rbf"),
    "cubic SVM": SVM(kernel="poly", degree=3),
}
scale = ("scale", StandardScaler())
rivals = {
    name: Pipeline([fill, sieve, wrapper, balance, scale, ("model", classifier)])
    for name, classifier in classifiers.items()
}
mrmd = ("wrapper", MRMD(sizes, estimator=judge, cv="oob"))
rivals["MRMD"] = Pipeline([fill, sieve, mrmd, balance, forest])

other = "oversample" if balancing == "smote" else "smote"
resample = ("balance", OverSampler(other, random_state=seed))
rivals[other] = Pipeline([fill, sieve, wrapper, resample, forest])
no_rows, costly = ("balance", OverSampler("none")), Balanced(forest[1], "cost")
rivals["cost"] = Pipeline([fill, sieve, wrapper, no_rows, ("model", costly)])
compared = run(rivals)

# %% tags=["remove-input"]
runs = {p: [a + b for a, b in zip(results[p], compared[p], strict=True)] for p in results}


def terms(model, protocol, i):
    """The paper compares accuracies; corrected, we compare balanced accuracies."""
    pooled = runs[protocol][i].pooled((model, protocol))
    return paper.by_fold(pooled, splits, balanced=protocol == ev.CORRECTED)


def comparison(models):
    rows = [
        {"node": name, "method": shown, "protocol": protocol}
        | vars(paper.score(runs[protocol][i].pooled((model, protocol)), splits, protocol == ev.CORRECTED))
        for protocol in runs
        for i, name in enumerate(names)
        for shown, model in models.items()
    ]
    return pd.DataFrame(rows)


def show(name, table, caption):
    titles = {ev.AS_PUBLISHED: "As published: accuracy", ev.CORRECTED: "Corrected: balanced accuracy"}
    figure = plots.intervals(table.replace({"protocol": titles}), "node", "Score (0 to 1)", "method", "protocol", 0.5)
    alt = f"Scores with 95% intervals at each node for {', '.join(table.method.unique())}, as published and corrected."
    page.figure(name, figure, table, caption, alt=alt)


def lead(protocol, nodes, model, others):
    """The smallest lead at these nodes, with an interval that holds for every comparison."""
    gaps = [terms(model, protocol, i) - terms(rival, protocol, i) for i in nodes for rival in others]
    return ev.least(paper.interval(gap.round(12), splits, len(gaps)) for gap in gaps).clipped(-1, 1)


show(
    "mrmr_against_mrmd",
    comparison({"mRMR": paper.FOREST, "MRMD": "MRMD"}),
    "The two wrappers, each followed by the forest; compare the paper's Table 2. Lines are 95% intervals, and on the right the dashed line is guessing.",
)
counts = {
    (shown, protocol): np.array([list(map(len, r.kept[model, protocol])) for r in runs[protocol]])
    for protocol in runs
    for shown, model in {"mRMR": paper.FOREST, "MRMD": "MRMD"}.items()
}
gene_counts = pd.DataFrame({", ".join(key): n.mean(axis=1) for key, n in counts.items()}, index=names)
gene_counts.loc["all"] = gene_counts.sum()
page.table(
    "genes_per_node",
    gene_counts.rename_axis("node"),
    "Genes kept at each node: as published, the mean over seeds, and corrected, over training sets. The paper reports 47 in all for mRMR and 60 for MRMD.",
    digits=1,
)
by_classifier = comparison({name: name for name in [paper.FOREST, *classifiers]})
show(
    "classifiers",
    by_classifier,
    "Five classifiers on the same genes; compare the paper's Table 4, whose runners-up are naive Bayes at the first three nodes (99.5%, 96.3% and 92.4%), then the radial SVM (79.1%) and the linear SVM (77.1%). A flexible classifier gains most when test rows lie between training rows, so see whether the ranking on the left survives on the right.",
)
ways = {"smote": "SMOTE", "oversample": "random over-sampling"}
show(
    "balancing",
    comparison({ways[balancing]: paper.FOREST, ways[other]: other, "cost-sensitive": "cost"}),
    "Three ways to balance the forest's classes. Before the split, over-sampling puts copies of a patient on both sides of it; costs add no rows, so their accuracy is to be read against the majority rate.",
)
for protocol, part in by_classifier.groupby("protocol"):
    best = part.groupby("node").value.transform("max")
    top = ((part.value == best) & (part.method == paper.FOREST)).sum()
    page.say(f"{protocol.capitalize()}, the forest is the best of the five classifiers, or ties for it, at {top} of the {len(names)} nodes.")

# %% [markdown]
# ## Verdicts
#
# On any other cohort the claims are judged by position: its first node stands for the paper's first.

# %% tags=["remove-input"]
def at(nodes, evidence):
    """Evidence under both protocols about these nodes, if the hierarchy has them."""
    if max(nodes) >= len(names):
        return paper.too_few_nodes(study)
    return paper.unless_few(study, nodes, *map(evidence, runs))


def counted(measure, least=0):
    evidence = paper.of_choices(*(measure(counts["mRMR", p], counts["MRMD", p]) for p in runs), splits)
    return tuple(estimate.clipped(least, np.inf) for estimate in evidence)


every = list(range(len(names)))
whole = len(names) == len(paper.ACCURACY)
too_short = paper.too_few_nodes(study)
published_counts = np.array(paper.GENE_COUNTS)[:, None]
page.verdicts(
    **{
        f"node_{i + 1}": at([i], lambda p, i=i: (balanced if p == ev.CORRECTED else accuracy)[i])
        for i in range(len(paper.ACCURACY))
    },
    forest_is_best=at(every, lambda p: lead(p, every, paper.FOREST, classifiers)),
    mrmr_wins=at([1, 2], lambda p: lead(p, [1, 2], paper.FOREST, ["MRMD"])),
    mrmd_wins=at([3, 4], lambda p: lead(p, [3, 4], "MRMD", [paper.FOREST])),
    mrmr_genes=counted(lambda mrmr, _: mrmr.sum(axis=0)) if whole else too_short,
    genes_per_node=counted(lambda mrmr, _: abs(mrmr[:4] - published_counts).mean(axis=0)) if whole else too_short,
    mrmd_needs_more=counted(lambda mrmr, mrmd: (mrmd - mrmr).sum(axis=0), least=-np.inf),
)

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Count the invented patients.**
# `results[ev.AS_PUBLISHED][0].predictions` has a line for everyone tested at the first node, and its `row` is −1 for an invented patient.
# Set `invented` to the share of the tested members of the node's own class (`truth` is 1) who never existed.

# %% tags=["solution"]
tested = results[ev.AS_PUBLISHED][0].predictions.query("truth == 1")
invented = (tested.row < 0).mean()

# %% tags=["check"]
own = study.counts[ev.AS_PUBLISHED][study.order[0]]
rest = study.published.among.sum() - own
expected = max(0, 1 - own / rest) if balance_first else 0.0
page.check(invented, expected, "Keep the lines whose truth is 1, and find the share with a negative row.")
