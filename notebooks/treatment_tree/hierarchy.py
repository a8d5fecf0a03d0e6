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
# The paper (Tabl and others, 2019) uses genes to sort patients into six classes, by treatment and survival.
# Its model is a tree of five yes-or-no steps, or *nodes*.
# Each node selects its own genes, and uses a {term}`random forest` to tell one class from those that remain.
# The paper reports accuracies of 100%, 100%, 100%, 97.9% and 80.9%.
# Here you will build one node, run the search that puts the nodes in order, and repeat the paper's comparisons of methods.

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
searches: int = 4  # Times that the search for the order of the nodes is repeated, each with a new seed (2 to 100)

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import StandardScaler

from bclit import evaluation as ev
from bclit.claims import Runs, Unclear, Untested
from bclit.markup import counted
from bclit.notebooks.treatment_tree import figures
from bclit.notebooks.treatment_tree.classes import make_study
from bclit.notebooks.treatment_tree.privacy import RoundingPage
from bclit.notebooks.treatment_tree.published import ACCURACY, GENE_COUNTS, ORDER, WAYS
from bclit.svm import SVM

page = RoundingPage("treatment_tree")
study = make_study(page.load(cohort), grouping, horizon, folds, repeats, seed, order)
study.introduce(page)
splits, names = study.splits, study.nodes
views = {ev.AS_PUBLISHED: study.published, ev.CORRECTED: study.corrected}

# %% [markdown]
# ## One node
#
# A node takes three steps before it fits its forest.
#
# **1. A filter** keeps the genes that carry some information about the class.
# As in the paper's software, Weka, it looks for thresholds in a gene's {term}`expression` that separate the class from the rest.
# A gene passes if the share of patients who are in the class differs enough between the two sides of some threshold.
# The *minimum description length* (MDL) rule decides what is enough, and is stricter when patients are few.
# The paper's filter passed "a couple of hundreds" of its 24,368 genes.
# In a cohort that measures far fewer genes, it may pass a handful or none.
# So we keep a minimum number of genes (the parameter `pool`): if too few pass, we add those that came nearest to passing.
#
# **2. Minimum redundancy maximum relevance ({term}`mRMR`)** picks a few of those genes that each add different information; the paper calls this step the *wrapper*.
# It adds one gene at a time to a set $S$.
# With $I$ for mutual information, which measures how much one variable tells about another, and $c$ for the class, it takes the gene $g$ with the largest
#
# $$
# I(g; c) - \frac{1}{|S|} \sum_{s \in S} I(g; s) .
# $$
#
# The paper does not say when it stopped adding genes.
# We try several numbers of genes (the parameter `sizes`), and fit a small forest with each.
# We keep the number whose forest predicts best, judged {term}`out of bag <Out of bag>`: each patient is predicted only by the forest's trees that were not trained on her.
#
# **3. Balancing** enlarges the smaller class until the two are equal.
# *Random over-sampling* adds copies of its patients, and {term}`SMOTE` adds synthetic patients, each on the line between two real ones.
# The paper tried both, and does not say which gave its results.

# %% tags=["method", "hide-input"]
from imblearn.pipeline import Pipeline

from bclit import evaluation as ev
from bclit.balancing import Balanced, OverSampler
from bclit.forests import ClassificationForest
from bclit.hierarchy import GreedyHierarchy
from bclit.notebooks.treatment_tree import runs
from bclit.selection import MRMD, MRMR, MDLFilter


# %% tags=["method"]
def make_node(
    fill="passthrough", criterion=criterion, pool=pool, sizes=sizes,
    balancing=balancing, trees=trees, small_trees=small_trees, seed=seed,
):
    # In the forest's trees, class weights matter only in a leaf that holds both classes.
    # So we ask for at least five patients in each leaf.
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
    passing.append((label, *(sieve.n_passed_ for sieve in sieves)))

# %% tags=["remove-input"]
headings = ["class", "genes that pass", "genes that pass with shuffled labels"]
page.table(
    "genes_after_filter",
    pd.DataFrame(passing, columns=headings),
    f"How many of the {len(study.genes):,} genes pass the filter for each class against all "
    "the others; compare the paper's Table 1. The last column shows how many pass by chance, when "
    "patients are put in the class at random.",
)

# %% [markdown]
# ## The order of the nodes
#
# The paper finds the order by a search, which tries every class against the rest, and keeps the one with the best accuracy under {term}`cross-validation`.
# It then removes that class's patients and starts again.
# The search needs many forests, so we use small ones to save time.
#
# The paper lists its steps as filter, mRMR, balancing and then cross-validation, and says that it selected genes on all samples.
# We take that to mean that it balanced the classes before it set test patients aside (before *the split*), so that the added patients were tested too.
# Its numbers for the fourth node support this.
# That node is said to be right for 100% of class DS and for 96.9% of the rest.
# With only the real patients, 42 in DS and 260 in the rest, its accuracy would be 97.4%.
# The paper reports 97.9%, which is nearer to the 100% of DS, so DS must have been enlarged beyond its 42 patients before the test.
# Set `balance_first` to false to balance after the split.

# %% tags=["method"]
def search(node, view, balance_first=balance_first, folds=folds, draw=0):
    """The paper's greedy search on all patients. `draw` picks its folds and random seeds."""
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
    "The accuracy of each remaining class against the rest, in our first search. The best class in "
    "a column becomes that node, and the smaller class wins a tie. A dash marks a class that an "
    "earlier node took. The exception is the last node: it tells the final two classes from each "
    "other, so there is one accuracy, shown in the row of one of them.",
    across="node",
    digits=page.digits,
)
used = "the paper's order" if study.order == ORDER else "the order of class size, smallest first"
page.say(
    f"That search gives the order **{', '.join(searched[0].order_)}**.",
    "The paper's order is DH, DR, LH, DS, LR, LS, which runs from the smallest class to the largest,",
    "apart from the last pair.",
    f"Whatever the search gives, the sections below put the nodes in {'your order' if order else used}.",
)

# %% [markdown]
# The result of the search depends on its random seed, so we repeat it (the parameter `searches` says how often), and count the nodes that come in the paper's order.
# If a cohort's classes are not the paper's, we compare with the order of class size instead, smallest first.

# %% tags=["hide-input"]
def in_place(found, usual=study.usual_order):
    """How many nodes two orders have in common; the last two classes are one node."""
    same = [ours == theirs for ours, theirs in zip(found[:-2], usual, strict=False)]
    return sum(same) + (set(found[-2:]) == set(usual[-2:]))


our_reading = runs.reading(balancing, balance_first)
not_asked = Untested("This is a detail of one run.")
page.decide(node_order=(Runs([in_place(s.order_) for s in searched], our_reading), not_asked))

# %% [markdown]
# ## The tree
#
# We cross-validate each node in two ways.
#
# - **As published** is our run of the paper's steps. Genes are selected, and the classes balanced, on all the patients before the split.
# - **Corrected** is our run in which every step uses only the training patients, and only real patients are tested. The {doc}`classes are corrected too </notebooks/treatment_tree/classes>`: they add back the patients who died of other causes, and call nobody deceased merely because her follow-up was short.
#
# The cross-validation is repeated, and in each *round* every patient is tested once.
# A small class is missing from many folds, so we compute each measure from the predictions of all the folds together.
# We run both random over-sampling and SMOTE on the same genes, and the parameter `balancing` chooses which of them the next figure and the verdicts use.

# %% tags=["method"]
def both_samplers(node):
    *selection, (_, sampler), forest = node.steps
    return {
        way: Pipeline([*selection, ("balance", OverSampler(way, sampler.random_state)), forest])
        for way in ("smote", "oversample")
    }


def run_as_published(node, view, protocol=ev.AS_PUBLISHED):
    """Each node's results with balancing before the split, and after it."""
    before = runs.run_nodes(both_samplers(node), view, protocol, "balance")
    return before, runs.on_same_genes(before, both_samplers(node), view, protocol, "wrapper")


# %%
before, after = run_as_published(node, study.published)
corrected = runs.run_nodes(both_samplers(node), study.corrected, ev.CORRECTED)
results = {ev.AS_PUBLISHED: before if balance_first else after, ev.CORRECTED: corrected}
tested = {protocol: runs.tested(nodes, balancing) for protocol, nodes in results.items()}

# %% tags=["hide-input"]
def node_scores(i, protocol):
    pooled = tested[protocol][i]
    scores = views[protocol].task(i).score(pooled)
    share, first = np.average(pooled.truth, weights=pooled.weight), pooled[pooled.repeat == 0]
    return {
        "node": names[i],
        "protocol": protocol,
        "accuracy": scores["accuracy"],
        "accuracy of guessing": max(share, 1 - share),
        **{key: scores[key] for key in ("sensitivity", "specificity", "f1")},
        "right": study.rounded(page, (first.truth == first.predicted).sum()),
        "wrong": study.rounded(page, (first.truth != first.predicted).sum()),
    }


tree = pd.DataFrame(node_scores(i, protocol) for i in range(len(names)) for protocol in views)
accuracy = [runs.score(table, splits, balanced=False) for table in tested[ev.AS_PUBLISHED]]
balanced = [runs.score(table, splits) for table in tested[ev.CORRECTED]]

# %% [markdown]
# In the figure, {term}`sensitivity` is the share of the node's own class that is found, and {term}`specificity` the share of the rest that is rightly passed on; the paper uses these two words the other way round.
# The F1 score is high only if the node finds its own class with few false alarms.
#
# Accuracy is misleading when one class is small, because naming the larger class for everyone is nearly always right.
# So we judge the corrected run by {term}`balanced accuracy`, the mean of sensitivity and specificity, on which any guess gets 50%.

# %% tags=["remove-input"]
page.figure(
    "tree",
    lambda table: figures.tree(table, study.order),
    tree,
    f"The tree under {folds}-fold cross-validation; compare the paper's Figure 2. “Baseline” is the "
    "accuracy of giving every test patient the commoner answer. Patients added by balancing before "
    "the split are tested too, which makes the as-published baseline 50%. “Right/wrong” counts the "
    "answers in the first round of cross-validation.",
    alt="A chain of nodes, each with its results as published and corrected, and its class.",
    counts=["right", "wrong"],
)
page.say(
    f"As published, with {WAYS[balancing]}, the nodes' accuracies are",
    f"{', '.join(f'{e.value:{page.percent}}' for e in accuracy)}.",
    "Corrected, their balanced accuracies are",
    f"**{', '.join(f'{e.value:.0%}' for e in balanced)}**.",
)

# %% [markdown]
# ## Which way of balancing gives the paper's accuracies?
#
# The paper leaves open how, and when, it balanced the classes.
# We tried five ways: random over-sampling and SMOTE, each before the split and after it, and *cost-sensitive learning*, which adds no patients but makes an error in the smaller class cost more.
# Those that balance before the split also run with {term}`shuffled outcomes`, where there is nothing to find.

# %%
fill, sieve, wrapper, balance, forest = node.steps
no_rows, costly = ("balance", OverSampler("none")), ("model", Balanced(forest[1], "cost"))
by_cost = {"cost": Pipeline([fill, sieve, wrapper, no_rows, costly])}
costs = runs.on_same_genes(before, by_cost, view, ev.AS_PUBLISHED, "wrapper")
shuffled = runs.run_nodes(both_samplers(node), view, ev.AS_PUBLISHED_SHUFFLED, "balance")

# %% tags=["hide-input"]
readings = {"cost-sensitive learning": runs.tested(costs, "cost")}
for when, nodes in {"after": after, "before": before}.items():
    readings |= {f"{WAYS[way]} {when} the split": runs.tested(nodes, way) for way in WAYS}
nulls = {f"{WAYS[w]} before the split, shuffled outcomes": runs.tested(shuffled, w) for w in WAYS}
by_reading = pd.DataFrame(
    {name: [runs.by_round(t).mean() for t in tables] for name, tables in (readings | nulls).items()},
    index=[f"node {name}" for name in names],
).T
if study.order == ORDER:
    nearest = (by_reading.loc[list(readings)] - ACCURACY).abs().mean(axis=1).idxmin()
    by_reading.loc["in the paper"] = ACCURACY
by_reading["mean"] = by_reading.mean(axis=1)

# %% tags=["remove-input"]
page.table(
    "readings",
    by_reading.rename_axis("way of balancing"),
    "Accuracy at each node with each way of balancing. In all of them, genes are selected before the "
    "split.",
    digits=page.digits,
)
means = by_reading["mean"]
if page.own_cohort and study.order == ORDER:
    page.say(f"The way that comes nearest to the paper's accuracies is **{nearest}**.")
page.say(
    *(
        f"With {name}, the mean accuracy is {means[name]:{page.percent}} on real outcomes and "
        f"**{means[f'{name}, shuffled outcomes']:{page.percent}} on shuffled ones**."
        for name in readings
        if name.endswith("before the split")
    )
)

# %% [markdown]
# All our verdicts rest on one way of balancing, which the parameters `balancing` and `balance_first` set.
# We chose their defaults because they came nearest to the paper's accuracies on its own patients.
# Matching those accuracies shows how they can arise, not what the authors did.

# %% tags=["hide-input"]
def about(nodes, as_published, corrected):
    """Evidence about these nodes, if the tree has them; unclear where a class is tiny."""
    if max(nodes) >= len(names):
        return (Untested(f"This cohort's tree ends at node {len(names)}."),) * 2
    # The last node has a single class on its other side too.
    places = [*nodes, -1] if len(names) - 1 in nodes else nodes
    if study.counts[ev.CORRECTED][[study.order[place] for place in places]].min() < 10:
        why = "One of the classes tested has fewer than ten patients, which is too few to decide."
        return as_published(), Unclear(corrected(), why)
    return as_published(), corrected()


def about_node(i):
    def as_published():
        guessing = node_scores(i, ev.AS_PUBLISHED)["accuracy of guessing"]
        return Runs(runs.by_round(tested[ev.AS_PUBLISHED][i]), our_reading, guessing)

    return about([i], as_published, lambda: balanced[i])


page.decide(**{f"node_{i + 1}": about_node(i) for i in range(len(ACCURACY))})

# %% [markdown]
# ## The paper's comparisons
#
# The paper compares its node with rivals that each change one part of it.
#
# - In place of mRMR it tries maximum relevance maximum distance (MRMD), which favours genes that are correlated with the class and whose expression is unlike that of the other genes (by Euclidean distance). We use that ranking alone; the paper's program, MRMD 2.0, also offers others.
# - In place of the forest it tries naive Bayes, and a {term}`support vector machine` (SVM) with a linear, radial or cubic kernel.

# %%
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
by_mrmd = {"MRMD": Pipeline([fill, sieve, mrmd, balance, forest])}

# %%
last = "balance" if balance_first else "wrapper"  # The last step before the split.
compared = {
    ev.AS_PUBLISHED: [
        costs,
        runs.on_same_genes(before, rivals, view, ev.AS_PUBLISHED, last),
        runs.run_nodes(by_mrmd, view, ev.AS_PUBLISHED, last),
    ],
    ev.CORRECTED: [
        runs.on_same_genes(corrected, rivals | by_cost, study.corrected, ev.CORRECTED),
        runs.run_nodes(by_mrmd, study.corrected, ev.CORRECTED),
    ],
}

# %% tags=["hide-input"]
joined = {p: list(map(ev.Results.join, zip(results[p], *compared[p], strict=True))) for p in views}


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
ways = {name: way for way, name in WAYS.items()} | {"cost-sensitive learning": "cost"}
by_balance = comparison(ways)
selected = {
    ("mRMR", ev.AS_PUBLISHED): before,
    ("MRMD", ev.AS_PUBLISHED): compared[ev.AS_PUBLISHED][-1],
    ("mRMR", ev.CORRECTED): corrected,
    ("MRMD", ev.CORRECTED): compared[ev.CORRECTED][-1],
}
counts = {  # Nodes by fits.
    (shown, p): np.array([list(map(len, r.kept[wrappers[shown], p])) for r in nodes])
    for (shown, p), nodes in selected.items()
}

# %% tags=["remove-input"]
page.figure(
    "mrmr_against_mrmd",
    figures.comparison,
    by_wrapper,
    "The forest at each node, on genes selected by mRMR or by MRMD; compare the paper's Table 2. "
    "Lines are 95% intervals. The dashed line marks 0.5, which guessing gets if the two "
    "classes are equal in size or are given equal weight.",
    alt="Results of mRMR and MRMD at each node, as published and corrected.",
)
gene_counts = pd.DataFrame(
    {f"genes by {shown}, {p}": n.mean(axis=1) for (shown, p), n in counts.items()}, names
)
gene_counts.loc["all"] = gene_counts.sum()
page.table(
    "genes_per_node",
    gene_counts.rename_axis("node"),
    f"The mean number of genes selected at each node, over {len(splits)} selections. Each "
    "as-published selection has its own random seed, and each corrected one its own training "
    "patients. The paper reports 47 genes in all for mRMR and 60 for MRMD.",
    digits=1,
)

# %% tags=["hide-input"]
mrmr, mrmd = (counts[name, ev.AS_PUBLISHED] for name in wrappers)
total = near = Untested(f"This cohort's tree does not have {len(ACCURACY)} nodes.")
if len(names) == len(ACCURACY):
    total, near = Runs(mrmr.sum(axis=0)), Runs((abs(mrmr[:4].T - GENE_COUNTS) <= 2).sum(axis=1))
    claim, at_random = page.chapter.claims["mrmr_genes"], len(names) * np.mean(sizes)
    if abs(at_random - claim["published"]) <= claim["reproduced"]["within"]:
        why = (
            "We cannot decide, because even an arbitrary choice would come near the paper's total. We try "
            "several sizes of gene list at each node, and picking one of those sizes at random would give "
            f"a total of {at_random:.0f} genes on average."
        )
        total = Unclear(total, why)
page.decide(
    mrmr_wins=lead([1, 2], balancing, ["MRMD"]),
    mrmd_wins=lead([3, 4], "MRMD", [balancing]),
    mrmr_genes=(total, not_asked),
    genes_per_node=(near, not_asked),
    mrmd_needs_more=(Runs((mrmd - mrmr).sum(axis=0)), not_asked),
)

# %% [markdown]
# The paper finds the forest the most accurate classifier at every node.
# But when the classes are balanced before the split, the training patients include copies or close neighbours of the test patients, which favours a classifier that can memorise them.
# So compare the ranking of the classifiers in the next figure's two panels, as published and corrected.

# %% tags=["remove-input"]
page.figure(
    "classifiers",
    figures.comparison,
    by_classifier,
    "Five classifiers on the same genes at each node, with 95% intervals; compare the paper's "
    "Table 4. In the paper, the runner-up to the forest is naive Bayes at the first three nodes "
    "(99.5%, 96.3% and 92.4% accurate), the radial SVM at the fourth (79.1%) and the linear SVM at "
    "the fifth (77.1%).",
    alt="Results of five classifiers at each node, as published and corrected.",
)
is_best = by_classifier.value == by_classifier.groupby(["protocol", "node"]).value.transform("max")
wins = is_best[by_classifier.method == "random forest"].groupby(by_classifier.protocol).sum()
page.say(
    "As published, the forest is the best of the five classifiers, or ties for best, at",
    f"{wins[ev.AS_PUBLISHED] or 'none'} of the {counted(len(names), 'node')}.",
    f"Corrected, that is so at {wins[ev.CORRECTED] or 'none'} of them.",
)

# %% tags=["hide-input"]
page.decide(forest_is_best=lead(range(len(names)), balancing, classifiers))

# %% [markdown]
# The last comparison keeps the forest and its genes, and changes the way of balancing.

# %% tags=["remove-input"]
page.figure(
    "balancing",
    figures.comparison,
    by_balance,
    "Three ways to balance the classes for the forest, with 95% intervals. Cost-sensitive learning "
    "adds no patients, so its classes stay unequal in size. Its plain accuracy (left panel) can "
    "therefore be high merely because it names the larger class.",
    alt="Results of three ways to balance the classes at each node, as published and corrected.",
)

# %% [markdown]
# ## Verdicts

# %% tags=["remove-input"]
page.verdicts()

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Count the added patients.**
# `tested[ev.AS_PUBLISHED][0]` has a line for everyone tested at the first node, and its column `row` is −1 for a patient whom balancing added.
# Set `added` to the share of the tested members of the node's own class (`truth` is 1) who were added.

# %% tags=["solution"]
members = tested[ev.AS_PUBLISHED][0].query("truth == 1")
added = (members.row < 0).mean()
page.say(f"The share that was added is {added:.2f}.")

# %% [markdown] tags=["solution"]
# Balancing before the split enlarges the class until it equals the rest, and the added patients go into the test folds like any others.
# The smaller the class, the more of its accuracy is measured on copies or blends of the training patients.

# %% tags=["check"]
own = study.counts[ev.AS_PUBLISHED][study.order[0]]
rest = study.published.among.sum() - own
hint = "Keep the lines whose truth is 1, and find the share with a negative row."
page.check(added, max(0, 1 - own / rest) if balance_first else 0.0, hint)
