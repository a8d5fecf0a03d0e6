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
balancing: str = "oversample"  # How the smaller class is enlarged: with copies of its patients, or synthetic ones (one of: oversample, smote)
trees: int = 300  # Trees in the forest of each node (1 to 5000)
small_trees: int = 30  # Trees in the forests that choose sizes and order (25 to 1000)
balance_first: bool = True  # Whether the as-published protocol balances before it splits
searches: int = 4  # Seeds with which the as-published search for the order is repeated (2 to 100)

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler

from bclit import evaluation as ev
from bclit.claims import Runs, Unclear, Untested
from bclit.markup import counted
from bclit.notebooks.treatment_tree import figures, runs
from bclit.notebooks.treatment_tree.classes import make_study
from bclit.notebooks.treatment_tree.published import ACCURACY, GENE_COUNTS, ORDER, WAYS
from bclit.page import Page
from bclit.svm import SVM

page = Page("treatment_tree")
study = make_study(page.load(cohort), grouping, horizon, folds, repeats, seed, order)
page.say(study.about())
splits, names = study.splits, study.nodes
views = {ev.AS_PUBLISHED: study.published, ev.CORRECTED: study.corrected}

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
# With few patients in a class that choice is noisy, so when we score a node as published we make it afresh, with a new seed, for each fold.
#
# **Balancing** by {term}`SMOTE` then invents patients of the smaller class, each on the line between two real ones, until the classes are equal.

# %% tags=["method", "hide-input"]
from imblearn.pipeline import Pipeline

from bclit import evaluation as ev
from bclit.balancing import Balanced, OverSampler
from bclit.forests import ClassificationForest
from bclit.hierarchy import GreedyHierarchy
from bclit.selection import MRMD, MRMR, MDLFilter


# %% tags=["method"]
def make_node(
    fill="passthrough", criterion=criterion, pool=pool, sizes=sizes,
    balancing=balancing, trees=trees, small_trees=small_trees, seed=seed,
):
    # Class weights need leaves of several patients to act.
    judge = ClassificationForest(
        small_trees, min_samples_leaf=5, class_weight="balanced", random_state=seed
    )
    return Pipeline(
        [
            ("fill", fill),
            ("filter", MDLFilter(criterion, min_features=pool)),
            ("wrapper", MRMR(sizes, estimator=judge, cv="oob")),
            ("balance", OverSampler(balancing, random_state=seed)),
            ("model", ClassificationForest(trees, random_state=seed)),
        ]
    )


# %%
node = make_node(study.imputer)

# %% tags=["hide-input"]
view, passing = study.published, []
for label in study.order:
    member = view.labels[view.among] == label
    shuffled = np.random.default_rng(seed).permutation(member)
    sieves = [clone(node[:2]).fit(view.X[view.among], y)["filter"] for y in (member, shuffled)]
    passing.append((label, member.sum(), *(sieve.n_passed_ for sieve in sieves)))

# %% tags=["remove-input"]
headings = ["class", "patients", "genes that pass", "with the class shuffled"]
page.table(
    "genes_after_filter",
    pd.DataFrame(passing, columns=headings),
    f"How many of the {len(study.genes):,} genes pass the filter for each class against all "
    "others; compare the paper's Table 1. The last column is what chance passes.",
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

# %% tags=["method"]
def search(node, view, balance_first=balance_first, folds=folds, draw=0):
    """The paper's greedy search on all patients. Each draw has its own folds and seeds."""
    protocol = ev.AS_PUBLISHED if balance_first else ev.CORRECTED

    def accuracy(model, X, y, weight):
        genes, task = model[:-2].fit_transform(X, y), ev.Classification(y)
        rounds = ev.kfold(y, min(folds, len(y)), draw + 1, view.seed)
        own = [split for split in rounds if split.repeat == draw]
        results = ev.evaluate({"rest": model[-2:]}, genes, task, own, protocol, seed=view.seed)
        return task.score(results.predictions)["accuracy"]

    quick = ev.reseeded(node, draw)
    quick.set_params(model__n_estimators=node["wrapper"].estimator.n_estimators)
    return GreedyHierarchy(quick, scoring=accuracy).fit(view.X[view.among], view.labels[view.among])


# %%
searched = [search(node, study.published, draw=draw) for draw in range(searches)]

# %% tags=["remove-input"]
candidates = pd.DataFrame(
    {"class": label, "node": f"node {number}", "value": value}
    for number, tried in enumerate(searched[0].nodes_, 1)
    for label, value in tried.scores.items()
)
page.table(
    "order_search",
    candidates,
    "In the first search, each remaining class's accuracy against the rest; the last two pose a "
    "single problem. The best of a column becomes that node, and the smaller class wins a tie.",
    across="node",
    digits=3,
)
used = "the published order" if study.order == ORDER else "the order of class size"
page.say(
    f"That search gives **{'; '.join(searched[0].order_)}**.",
    "The paper's order is DH, DR, LH, DS, LR, LS, which but for the last pair is by class size.",
    f"Whatever the search gives, the rest of this chapter uses {'your order' if order else used}.",
)

# %% [markdown]
# The search moves with the seed, so we repeat it; `searches` sets how often.
# On any other cohort, the order of class size stands for the paper's, and its first node for the paper's first.

# %% tags=["hide-input"]
def in_place(found, usual=study.usual_order):
    """How many nodes two orders have in common; the last two classes are one node."""
    same = [ours == theirs for ours, theirs in zip(found[:-2], usual, strict=False)]
    return sum(same) + (set(found[-2:]) == set(usual[-2:]))


our_reading = f"{WAYS[balancing]} {'before' if balance_first else 'after'} the split"
not_asked = Untested("This is a detail of one run.")
page.decide(node_order=(Runs([in_place(s.order_) for s in searched], our_reading), not_asked))

# %% [markdown]
# ## The tree
#
# **As published**, everything before the forest sees all the patients.
# **Corrected**, every step sees only the training folds, only real patients are tested, and the classes are the corrected ones of the previous page.
# The paper speaks of each patient being classified nine times and voted on; we test her once a round, since the other nine models were trained on her.
# A small class is missing from many folds, so every score here is computed from the pooled predictions of all folds.

# %% [markdown]
# The paper tried several ways to balance, and does not say which gave its figures.
# We run SMOTE and plain copying side by side, on the same genes, and `balancing` chooses the one that is drawn.

# %% tags=["method"]
def both_samplers(node):
    *selection, (_, sampler), forest = node.steps
    return {
        way: Pipeline([*selection, ("balance", OverSampler(way, sampler.random_state)), forest])
        for way in ("smote", "oversample")
    }


def last_before_split(balance_first=balance_first):
    return "balance" if balance_first else "wrapper"


# %%
def run(models):
    last = last_before_split()
    return {
        ev.AS_PUBLISHED: runs.run_nodes(models, study.published, ev.AS_PUBLISHED, last),
        ev.CORRECTED: runs.run_nodes(models, study.corrected, ev.CORRECTED),
    }


results = run(both_samplers(node))
tested = {protocol: runs.tested(nodes, balancing) for protocol, nodes in results.items()}

# %% tags=["hide-input"]
def node_scores(i, protocol):
    pooled = tested[protocol][i]
    scores, right = views[protocol].task(i).score(pooled), (pooled.truth == pooled.predicted).sum()
    real = pooled[pooled.row >= 0]
    share = np.average(real.truth, weights=real.weight)
    return {
        "node": names[i],
        "protocol": protocol,
        "accuracy": scores["accuracy"],
        "majority rate": max(share, 1 - share),
        **{key: scores[key] for key in ("sensitivity", "specificity", "f1")},
        "right": right / repeats,
        "wrong": (len(pooled) - right) / repeats,
    }


tree = pd.DataFrame(node_scores(i, protocol) for i in range(len(names)) for protocol in views)
accuracy = [runs.score(table, splits, balanced=False) for table in tested[ev.AS_PUBLISHED]]
balanced = [runs.score(table, splits) for table in tested[ev.CORRECTED]]

# %% tags=["remove-input"]
tree = page.masked(tree, ["right", "wrong"])
page.figure(
    "tree",
    figures.tree(tree, study.order),
    tree,
    f"The hierarchy under {folds}-fold cross-validation; compare the paper's Figure 2. Majority is "
    "the accuracy of always giving real patients the commoner answer, and sensitivity is the share "
    "of the node's own class that is found, which the paper calls specificity. Counts are for one "
    "round of folds, and include any invented patients that were tested; among those evened-out "
    "classes, guessing scores 50%.",
    alt="A chain of nodes, each with its scores under both protocols and the class that leaves.",
)
page.say(
    f"As published, with {WAYS[balancing]}, the nodes are",
    f"{', '.join(f'{e.value:.1%}' for e in accuracy)} accurate.",
    "Corrected, their balanced accuracies are",
    f"**{', '.join(f'{e.value:.0%}' for e in balanced)}**, where guessing gives 50%.",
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
mrmd = ("wrapper", MRMD(sizes, estimator=wrapper[1].estimator, cv="oob"))
rivals["MRMD"] = Pipeline([fill, sieve, mrmd, balance, forest])

no_rows, costly = ("balance", OverSampler("none")), ("model", Balanced(forest[1], "cost"))
rivals["cost"] = Pipeline([fill, sieve, wrapper, no_rows, costly])
compared = run(rivals)

# %% tags=["hide-input"]
joined = {p: [a + b for a, b in zip(results[p], compared[p], strict=True)] for p in views}


def pooled(model, protocol, i):
    """The paper compares accuracies; corrected, we compare balanced accuracies."""
    predictions = joined[protocol][i].pooled((model, protocol))
    return ev.PooledAccuracy.of(predictions, splits, balanced=protocol == ev.CORRECTED)


def comparison(models):
    return pd.DataFrame(
        {"node": name, "method": shown, "protocol": p} | vars(pooled(model, p, i).estimate())
        for p in views
        for i, name in enumerate(names)
        for shown, model in models.items()
    )


def about(nodes, as_published, corrected):
    """Evidence about these nodes, if the hierarchy has them; unclear where a class is tiny."""
    if max(nodes) >= len(names):
        return (Untested(f"This cohort's hierarchy ends at node {len(names)}."),) * 2
    # The last node has a single class on its other side too.
    places = [*nodes, -1] if len(names) - 1 in nodes else nodes
    least = study.counts[ev.CORRECTED][[study.order[place] for place in places]].min()
    if least < 10:
        return as_published(), Unclear(corrected(), f"One class has only {least} patients.")
    return as_published(), corrected()


def lead(nodes, model, others):
    """The smallest lead at these nodes: in each as-published round, and corrected."""
    pairs = [(i, other) for i in nodes for other in others]

    def rounds(model, i):
        return runs.by_round(joined[ev.AS_PUBLISHED][i].pooled((model, ev.AS_PUBLISHED)))

    def as_published():
        gaps = [rounds(model, i) - rounds(other, i) for i, other in pairs]
        return Runs(np.min(gaps, axis=0), our_reading)

    def corrected():
        gaps = [pooled(model, ev.CORRECTED, i) - pooled(other, ev.CORRECTED, i) for i, other in pairs]
        return ev.least(gap.estimate(comparisons=len(gaps)) for gap in gaps)

    return about(nodes, as_published, corrected)


wrappers = {"mRMR": balancing, "MRMD": "MRMD"}
by_wrapper = comparison(wrappers)
by_classifier = comparison({"random forest": balancing} | {name: name for name in classifiers})
by_balance = comparison({name: way for way, name in WAYS.items()} | {"costs": "cost"})
counts = {  # Nodes by fits.
    (shown, p): np.array([list(map(len, r.kept[model, p])) for r in joined[p]])
    for p in views
    for shown, model in wrappers.items()
}

# %% tags=["remove-input"]
page.figure(
    "mrmr_against_mrmd",
    figures.comparison(by_wrapper),
    by_wrapper,
    "The two wrappers, each followed by the forest; compare the paper's Table 2. Lines are 95% "
    "intervals, and on the right the dashed line is guessing.",
    alt="Scores of mRMR and MRMD at each node, as published and corrected.",
)
gene_counts = pd.DataFrame({", ".join(key): n.mean(axis=1) for key, n in counts.items()}, names)
gene_counts.loc["all"] = gene_counts.sum()
page.table(
    "genes_per_node",
    gene_counts.rename_axis("node"),
    "Genes kept at each node: as published, the mean over seeds, and corrected, over training "
    "sets. The paper reports 47 in all for mRMR and 60 for MRMD.",
    digits=1,
)

# %% tags=["hide-input"]
mrmr, mrmd = (counts[name, ev.AS_PUBLISHED] for name in wrappers)
total = distance = Untested(f"This cohort's hierarchy does not have {len(ACCURACY)} nodes.")
if len(names) == len(ACCURACY):
    total, distance = Runs(mrmr.sum(axis=0)), Runs(abs(mrmr[:4].T - GENE_COUNTS).mean(axis=1))
page.decide(
    mrmr_wins=lead([1, 2], balancing, ["MRMD"]),
    mrmd_wins=lead([3, 4], "MRMD", [balancing]),
    mrmr_genes=(total, not_asked),
    genes_per_node=(distance, not_asked),
    mrmd_needs_more=(Runs((mrmd - mrmr).sum(axis=0)), not_asked),
)

# %% tags=["remove-input"]
page.figure(
    "classifiers",
    figures.comparison(by_classifier),
    by_classifier,
    "Five classifiers on the same genes; compare the paper's Table 4, whose runners-up are naive "
    "Bayes at the first three nodes (99.5%, 96.3% and 92.4%), then the radial SVM (79.1%) and the "
    "linear SVM (77.1%). A flexible classifier gains most when test rows lie between training "
    "rows, so see whether the ranking on the left survives on the right.",
    alt="Scores of five classifiers at each node, as published and corrected.",
)
for protocol, part in by_classifier.groupby("protocol"):
    is_best = part.value == part.groupby("node").value.transform("max")
    page.say(
        f"{protocol.capitalize()}, the forest is the best of the five classifiers, or ties for it, "
        f"at {is_best[part.method == 'random forest'].sum()} of {counted(len(names), 'node')}."
    )

# %% tags=["hide-input"]
page.decide(forest_is_best=lead(range(len(names)), balancing, classifiers))

# %% tags=["remove-input"]
page.figure(
    "balancing",
    figures.comparison(by_balance),
    by_balance,
    "Three ways to balance the forest's classes. Before the split, over-sampling puts copies of a "
    "patient on both sides of it; costs add no rows, so their accuracy is to be read against the "
    "majority rate.",
    alt="Scores of three ways to balance the classes at each node, as published and corrected.",
)

# %% [markdown]
# ## Which reading gives the paper's numbers?
#
# These are all the readings that we tried: two samplers, each before the split and after it, and costs.
# Those that balance before the split also run with shuffled outcomes, where there is nothing to find.

# %%
readings = {"costs": runs.tested(compared[ev.AS_PUBLISHED], "cost")}
for when, last in {"after": "wrapper", "before": "balance"}.items():
    nodes = runs.run_nodes(both_samplers(node), view, ev.AS_PUBLISHED, last)
    readings |= {f"{WAYS[way]} {when} the split": runs.tested(nodes, way) for way in WAYS}
shuffled = runs.run_nodes(both_samplers(node), view, ev.AS_PUBLISHED_SHUFFLED, "balance")

# %% tags=["hide-input"]
nulls = {f"{WAYS[way]} before the split, shuffled": runs.tested(shuffled, way) for way in WAYS}
by_reading = pd.DataFrame(
    {name: [runs.by_round(t).mean() for t in tables] for name, tables in (readings | nulls).items()},
    index=names,
).T
judged = our_reading
if study.order == ORDER:
    nearest = (by_reading.loc[list(readings)] - ACCURACY).abs().mean(axis=1).idxmin()
    judged = nearest if page.own_cohort else our_reading
    by_reading.loc["published"] = ACCURACY
by_reading["mean"] = by_reading.mean(axis=1)

# %% tags=["remove-input"]
page.table(
    "readings",
    by_reading.rename_axis("reading"),
    "Accuracy at each node under each reading, with genes always selected before the split. Where "
    "no invented patient is tested, read it against the majority rate in the tree above.",
    digits=3,
)
means = by_reading["mean"]
if page.own_cohort and study.order == ORDER:
    page.say(f"The reading nearest to the paper's figures is **{judged}**, so we judge by that.")
page.say(
    *(
        f"With {name}, the mean is {means[name]:.2f} on real outcomes and "
        f"**{means[f'{name}, shuffled']:.2f} on shuffled ones**."
        for name in readings
        if name.endswith("before the split")
    ),
    "A reading that gives the paper's numbers shows how they can arise, not what the authors did.",
)

# %% tags=["hide-input"]
def about_node(i):
    return about([i], lambda: Runs(runs.by_round(readings[judged][i]), judged), lambda: balanced[i])


page.decide(**{f"node_{i + 1}": about_node(i) for i in range(len(ACCURACY))})

# %% [markdown]
# ## Verdicts

# %% tags=["remove-input"]
page.verdicts()

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Count the invented patients.**
# `tested[ev.AS_PUBLISHED][0]` has a line for everyone tested at the first node, and its `row` is −1 for an invented patient.
# Set `invented` to the share of the tested members of the node's own class (`truth` is 1) who never existed.

# %% tags=["solution"]
members = tested[ev.AS_PUBLISHED][0].query("truth == 1")
invented = (members.row < 0).mean()
page.say(f"The share invented is {invented:.3f}.")

# %% [markdown] tags=["solution"]
# Balancing before the split enlarges the class until it equals the rest, and the added rows are dealt into the test folds like any others.
# The smaller the class, the more of its score is earned on patients who never existed.

# %% tags=["check"]
own = study.counts[ev.AS_PUBLISHED][study.order[0]]
rest = study.published.among.sum() - own
hint = "Keep the lines whose truth is 1, and find the share with a negative row."
page.check(invented, max(0, 1 - own / rest) if balance_first else 0.0, hint)
