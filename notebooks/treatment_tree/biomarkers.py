# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The biomarkers
#
# The paper (Tabl and others, 2019) selects a few genes for each step of its tree, and calls them *biomarkers* of treatment and survival.
# It supports them with box plots, scatter plots and circular diagrams of their correlations.
# Here you will draw the same figures, and then ask how much of what they show would be there by chance.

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
alpha: float = 0.05  # Significance level for a correlation between genes (0.0001 to 0.5)

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from scipy import stats

from bclit import evaluation as ev
from bclit.claims import Runs, Untested
from bclit.notebooks.treatment_tree import figures, runs
from bclit.notebooks.treatment_tree.classes import make_study
from bclit.notebooks.treatment_tree.hierarchy import both_samplers, make_node
from bclit.notebooks.treatment_tree.privacy import RoundingPage
from bclit.notebooks.treatment_tree.published import DIRECTIONS, ORDER, PUBLISHED_GENES

page = RoundingPage("treatment_tree")
study = make_study(page.load(cohort), grouping, horizon, folds, repeats, seed, order)
study.introduce(page)
names, view, symbols = study.nodes, study.published, pd.Index(study.genes)

# %% [markdown]
# ## The genes of each node
#
# Each node {doc}`selects its genes in two steps </notebooks/treatment_tree/hierarchy>`: a filter keeps those with some information about its class, and {term}`mRMR` picks a few that each add different information.
# If too few genes pass the filter, mRMR may also pick from those that came nearest to passing.
# We take those steps on all of the node's patients, as the paper did.
#
# A real biomarker should be selected again when the patients change a little.
# So we select genes afresh in each training set of a {term}`cross-validation`, and count how often each gene comes back.
# Those training sets use our {doc}`corrected classes </notebooks/treatment_tree/classes>`, which keep patients who died of other causes, and call nobody deceased merely because her follow-up was short.

# %%
node = make_node(study.imputer, criterion, pool, sizes, balancing, trees, small_trees, seed)
fitted = runs.fit_nodes(node, study.published)
corrected = runs.run_nodes(both_samplers(node), study.corrected, ev.CORRECTED)
lists = [results.kept[balancing, ev.CORRECTED] for results in corrected]

# %% tags=["hide-input"]
def expression_at(i, columns):
    """These genes in a node's patients, and whether each patient is in its own class."""
    task = view.task(i)
    values = study.patients.blocks["expression"].iloc[task.among, columns]
    labels = symbols[columns].where(~symbols[columns].duplicated(keep=False), values.columns)
    return values.set_axis(labels, axis=1).reset_index(drop=True), task.target[task.among] == 1


def markers_of(i):
    columns = runs.chosen(fitted[i])
    values, own = expression_at(i, columns)
    for column, gene in zip(columns, values, strict=True):
        higher = values[gene][own].median() > values[gene][~own].median()
        yield {
            "node": names[i],
            "gene": gene,
            "expression in the class, against the rest": "higher" if higher else "lower",
            "passed the filter": fitted[i]["filter"].scores_[column] > 0,
            "share of training sets that select it": np.mean([column in kept for kept in lists[i]]),
        }


markers = pd.DataFrame(marker for i in range(len(names)) for marker in markers_of(i))
named = study.patients.find_genes(PUBLISHED_GENES)

# %% tags=["remove-input"]
page.table(
    "biomarkers",
    markers,
    "Each node's genes, in the order in which they were selected; compare the paper's Table 3. "
    "A gene that did not pass the filter was among those that came nearest to passing.",
    most=60,
)
page.say(
    f"In **{(markers['share of training sets that select it'] > 0.5).sum()}** of the table's {len(markers)} rows,",
    "more than half of the training sets select the gene again at the same node.",
    f"This cohort measures {len(named) or 'none'} of the twelve genes that the paper discusses "
    f"({', '.join(PUBLISHED_GENES)}).",
)

# %% tags=["hide-input"]
def named_among(by_node):
    """For each fit, how many of the paper's twelve genes any node selected."""
    wanted = set(study.patients.blocks["expression"].columns.get_indexer(list(named.values())))
    return [len(wanted & set(np.concatenate(kept))) for kept in zip(*by_node, strict=True)]


twelve = (Untested(f"This cohort measures {len(named) or 'none'} of the twelve genes."),) * 2
if len(named) >= 9:
    seeded = runs.run_nodes(both_samplers(node), view, ev.AS_PUBLISHED, "balance")
    twelve = (
        Runs(named_among([results.kept[balancing, ev.AS_PUBLISHED] for results in seeded])),
        ev.refitted_interval(named_among(lists), study.splits, counts=True, within=(0, len(named))),
    )
page.decide(twelve_biomarkers=twelve)

# %% [markdown]
# ## Box plots
#
# These genes were picked because they differ between these very patients, so the boxes would tend to differ even if the genes meant nothing.
# The figure therefore describes the selection, but is no evidence that the genes are biomarkers.

# %% tags=["remove-input"]
boxes = {}
for i, name in enumerate(names):
    values, own = expression_at(i, runs.chosen(fitted[i]))
    sided = values.set_index(pd.Index(np.where(own, *figures.SIDES), name="side"))
    boxes[name] = sided.melt(var_name="gene", ignore_index=False).reset_index()
by_box = pd.concat(boxes, names=["node", None]).groupby(["gene", "side", "node"], sort=False)
page.figure(
    "box_plots",
    figures.box_plots(boxes),
    by_box.value.describe()[["count", "25%", "50%", "75%"]],
    "Expression of each node's genes; compare the paper's Figures 8 to 10. A box spans the middle "
    "half of the patients, and its white line is the median. In each pair, the left box is the "
    "node's class, and the right is the rest: the patients whose classes come later in the tree.",
    alt="Box plots of each selected gene in the node's class and in the rest, with one panel for each node.",
    patient_rows=True,
)

# %% [markdown]
# From its box plots, the paper concludes that five named genes are higher or lower in one class than in the rest.
# If the {term}`cohort` measures at least three of them, we check each gene by comparing its mean in the class with that in the rest.

# %% tags=["hide-input"]
def directions_agree(view):
    """The share of the paper's directions that the difference of class means follows."""
    found = study.patients.find_genes(list(DIRECTIONS))
    if len(found) < 3:
        return Untested(f"This cohort measures {len(found) or 'none'} of the five genes.")
    if study.order != ORDER:
        return Untested("These are not the paper's classes in the paper's order.")
    genes = study.patients.blocks["expression"][list(found.values())]
    centred, contrasts = (genes - genes.mean()).fillna(0).to_numpy().T, []
    for place, sign in map(DIRECTIONS.get, found):
        task = view.task(place)
        weight = task.weights(np.arange(len(genes)))
        own, rest = (weight * (task.target == side) for side in (1, 0))
        contrasts.append(sign * (own / own.sum() - rest / rest.sum()))
    terms = np.array(contrasts) * centred
    return ev.bootstrap(lambda rows: np.mean(terms[:, rows].sum(axis=1) > 0), len(genes), seed=seed)


page.decide(directions=(directions_agree(study.published), directions_agree(study.corrected)))

# %% [markdown]
# ## The scatter matrix
#
# The paper plots the six genes of its fourth node against one another, and concludes that they separate the class from the rest.

# %% tags=["remove-input"]
fourth = min(3, len(names) - 1)
values, own = expression_at(fourth, runs.chosen(fitted[fourth], at_least=6)[:6])
page.figure(
    "scatter_matrix",
    figures.scatter_matrix(values, own),
    values.assign(in_class=own),
    f"The highest-ranked genes of node {names[fourth]}; compare the paper's Figure 3. Each point "
    "is a patient, placed by her expression of two genes, and the diagonal shows each gene's "
    "distribution. If the genes separated the class, its crosses would have a region to themselves.",
    alt="A grid of scatter plots of pairs of genes, with the node's class marked by crosses.",
    patient_rows=True,
)

# %% [markdown]
# ## Circos plots
#
# A *circos plot* puts the genes round a circle, and links two of them if their correlation has $p < 0.05$.
# The paper draws one for a class and one for the rest, and points to links that appear in only one of the two.
# Such a link can appear without any real difference, for two reasons.
#
# - One pair in twenty is significant by chance, and a node with fourteen genes, say, has 91 pairs. We adjust the p-values for the number of pairs, by the Benjamini-Hochberg method.
# - The same correlation can be significant in a large group and not in a small one, and the rest often far outnumber the class. So we also test whether each correlation differs between the class and the rest, with Fisher's $z$ test.

# %%
def correlations(values):
    """Pearson's r for each pair of genes, with plain and adjusted p-values."""
    first, second = np.triu_indices(values.shape[1], 1)
    measured = values.notna().to_numpy(float)
    n = (measured.T @ measured)[first, second]
    r = values.corr().fillna(0).to_numpy()[first, second].clip(-0.9999, 0.9999)
    t = r * np.sqrt((n - 2).clip(0) / (1 - r**2))
    p = 2 * stats.t.sf(abs(t), (n - 2).clip(1))
    genes = {"first": values.columns[first], "second": values.columns[second]}
    adjusted = stats.false_discovery_control(p)
    return pd.DataFrame(genes | {"n": n, "r": r, "p": p, "adjusted": adjusted})


# %%
def difference_p_values(first, second):
    spread = np.sqrt(sum(1 / (pairs.n - 3).clip(1e-9) for pairs in (first, second)))
    return 2 * stats.norm.sf(abs(np.arctanh(first.r) - np.arctanh(second.r)) / spread)


# %% tags=["hide-input"]
def significant(i, tested_in, p):
    adjusted = stats.false_discovery_control(p)
    return names[i], tested_in, len(p), (p < alpha).sum(), (adjusted < alpha).sum()


circles, links = {}, []
for i in sorted({min(place, len(names) - 1) for place in (1, 2)}):
    values, own = expression_at(i, runs.chosen(fitted[i], at_least=9))
    sides = {study.order[i]: correlations(values[own]), "the rest": correlations(values[~own])}
    for side, pairs in sides.items():
        circles[f"Node {i + 1}: {side}"] = pairs.assign(node=names[i], within=side)
        links.append(significant(i, f"correlation within {side}", pairs.p))
    links.append(significant(i, "difference between the two", difference_p_values(*sides.values())))

# %% tags=["remove-input"]
all_pairs = pd.concat(circles.values(), ignore_index=True).drop(columns="n")
page.figure(
    "circos",
    figures.circos(circles, alpha),
    all_pairs.round(2) if page.private else all_pairs,  # An exact r and p give the class's size.
    f"Correlations with p below {alpha:g}; compare the paper's Figures 4 to 7. Solid links are "
    "still significant after adjustment for the number of pairs, and dotted ones are not. If a "
    "node has fewer than nine genes, we add those that mRMR ranked next, up to nine in all, so that "
    "there are enough pairs to compare.",
    alt="Circles of genes joined by their significant correlations, in a class and in the rest.",
)
headings = ["node", "what is tested", "pairs of genes", "significant pairs"]
headings.append("significant after adjustment")
page.table(
    "circos_links",
    pd.DataFrame(links, columns=headings),
    "How many pairs of genes are correlated within the class and within the rest, and for how many "
    "the correlation differs between the two.",
)

# %% [markdown]
# ## Verdicts

# %% tags=["remove-input"]
page.verdicts()

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Links from nothing.**
# The table `nothing` below has 19 patients and 14 genes of random numbers.
# Pass it to `correlations`, and set `lucky` to the number of pairs with `p` below 0.05.
# How many would you expect?

# %%
nothing = pd.DataFrame(np.random.default_rng(seed).normal(size=(19, 14)))

# %% tags=["solution"]
lucky = (correlations(nothing).p < 0.05).sum()
page.say(f"The number of significant pairs is {lucky}.")

# %% [markdown] tags=["solution"]
# Fourteen genes form 91 pairs, and one in twenty is significant by chance, so expect four or five.

# %% tags=["check"]
drawn = nothing.to_numpy()
p_values = stats.pearsonr(drawn[:, :, None], drawn[:, None, :]).pvalue[np.triu_indices(14, 1)]
page.check(lucky, (p_values < 0.05).sum(), "Count the p-values before adjustment.")
