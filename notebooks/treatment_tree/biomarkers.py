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
# The paper calls the genes of its nodes biomarkers, and supports them with a scatter matrix, circos plots and box plots.
# Here you will draw the same figures, and then ask how much of what they show would be there by chance.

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
alpha: float = 0.05  # Significance level for a correlation between genes (0.0001 to 0.5)

# %% tags=["hide-input"]
import matplotlib as mpl
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.lines import Line2D
from scipy import stats

from bclit import evaluation as ev
from bclit import plots
from bclit.claims import Untested
from bclit.page import Page

with mpl.rc_context():  # Importing it would change the style of every figure.
    from pycirclize import Circos

page = Page("treatment_tree")
paper = page.shared()
everyone = page.load(cohort)
study = paper.make_study(everyone, grouping, horizon, folds, repeats, seed, order)
page.say(paper.about(study))
names, view = paper.node_names(study), study.published

# %% [markdown]
# ## The genes of each node
#
# We fit the node of the previous page on all of its patients, as the paper did.
# The corrected run chose its genes afresh in each training set, so it tells us how often a gene comes back when a few patients change.

# %%
node = paper.make_node(study, criterion, pool, sizes, balancing, trees, small_trees)
fitted = paper.fit_nodes(node, study.published)
corrected = paper.run_nodes({paper.FOREST: node}, study.corrected, ev.CORRECTED)
lists = [results.kept[paper.FOREST, ev.CORRECTED] for results in corrected]

# %% tags=["remove-input"]
def expression_at(i, columns):
    """These genes in a node's patients, and whether each patient is in its own class."""
    task = paper.task_of(view, i)
    values = study.patients.blocks["expression"].iloc[task.among, columns]
    symbols = pd.Index([study.genes[column] for column in columns])
    labels = symbols.where(~symbols.duplicated(keep=False), values.columns)
    return values.set_axis(labels, axis=1).reset_index(drop=True), task.target[task.among] == 1


rows = []
for i, name in enumerate(names):
    columns = paper.chosen(fitted[i])
    values, own = expression_at(i, columns)
    for column, gene in zip(columns, values, strict=True):
        higher = values[gene][own].median() > values[gene][~own].median()
        again = np.mean([column in kept for kept in lists[i]])
        rows.append((name, gene, "higher" if higher else "lower", fitted[i]["filter"].scores_[column] > 0, again))
markers = pd.DataFrame(rows, columns=["node", "gene", "in the class", "passed the filter", "share of training sets"])
page.table(
    "biomarkers",
    markers,
    "Each node's genes, in the order of choice; compare the paper's Table 3. A gene that did not pass the filter is one of its nearest misses.",
    most=60,
)
named = study.patients.find_genes(paper.PUBLISHED_GENES)
page.say(
    f"Of these {len(markers)} choices of a gene, **{(markers['share of training sets'] > 0.5).sum()} are made at the same node by more than half of the corrected training sets**.",
    f"This cohort measures {len(named)} of the twelve genes that the paper discusses ({', '.join(paper.PUBLISHED_GENES)}).",
)

# %% [markdown]
# ## Box plots
#
# These genes were picked because they differ between these very patients, so the boxes would tend to differ even if the genes meant nothing.
# The figure describes the selection, and is no evidence for it.

# %% tags=["remove-input"]
figure, axes = plots.panels(len(names), 1, 1.9)
sides = {"the node's class": plots.PALETTE[1], "the rest": plots.PALETTE[0]}
quartiles = []
for i, ax in enumerate(axes):
    values, own = expression_at(i, paper.chosen(fitted[i]))
    long = values.set_index(pd.Index(np.where(own, *sides), name="side")).melt(var_name="gene", ignore_index=False)
    long = long.reset_index()
    width = min(0.8, 0.1 * values.shape[1] + 0.1)
    sns.boxplot(long, x="gene", y="value", hue="side", hue_order=list(sides), palette=sides, width=width, fliersize=1.5, linewidth=0.7, ax=ax)
    ax.get_legend().remove()
    ax.set(title=f"Node {names[i]}", xlabel="", ylabel="")
    ax.tick_params(axis="x", labelsize=8)
    if values.shape[1] > 6:
        ax.set_xticks(range(values.shape[1]), values.columns, rotation=35, ha="right", rotation_mode="anchor")
    summary = long.groupby(["gene", "side"], sort=False).value.describe()[["count", "25%", "50%", "75%"]]
    quartiles.append(summary.reset_index().assign(node=names[i]))
figure.supylabel("Expression (the cohort's units)", size=10)
plots.legend_below(figure)
page.figure(
    "box_plots",
    figure,
    pd.concat(quartiles, ignore_index=True),
    "Expression of each node's genes; compare the paper's Figures 8 to 10. A box spans the middle half of the patients, and the class is the left box of each pair.",
    alt="Box plots of each selected gene in the node's class and in the remaining patients, one panel a node.",
    patient_rows=True,
)

# %% [markdown]
# ## The scatter matrix
#
# The paper draws the six genes of its fourth node against one another, and reads the class as separable.

# %% tags=["remove-input"]
i = min(3, len(names) - 1)
values, own = expression_at(i, paper.chosen(fitted[i], at_least=6)[:6])
count = values.shape[1]
figure, axes = plots.panels(count**2, count, 6.6 / count, sharex="col")
for place, ax in enumerate(axes):
    y, x = (values.iloc[:, k] for k in divmod(place, count))
    for (side, colour), members, marker in zip([*sides.items()][::-1], (~own, own), ".x", strict=True):
        if x.name == y.name:
            ax.hist(x[members].dropna(), bins=12, density=True, histtype="step", color=colour)
        else:
            ax.plot(x[members], y[members], marker, color=colour, markersize=2.5, label=side)
    ax.set(xlabel=x.name, ylabel=y.name, xticks=[], yticks=[])
    ax.label_outer()
    ax.xaxis.label.set_size(8)
    ax.yaxis.label.set_size(8)
plots.legend_below(figure)
page.figure(
    "scatter_matrix",
    figure,
    values.assign(in_class=own),
    f"The {count} highest-ranked genes of node {names[i]}; compare the paper's Figure 3. Each point is a patient, placed by her expression of two genes, and the diagonal shows each gene's distribution. A separable class would have a region to itself.",
    alt="A grid of scatter plots of pairs of genes, with the node's class marked by crosses.",
    patient_rows=True,
)

# %% [markdown]
# ## Circos plots
#
# The paper joins two genes if their correlation has $p < 0.05$, once within a class and once among the rest, and notes links that appear in only one.
# Two things can make such a difference where there is none.
# Fourteen genes form 91 pairs, so four or five pass by luck; the Benjamini-Hochberg adjustment allows for that.
# And a large group detects weak correlations that a small group cannot, so the fair test is of the difference itself, which we make with Fisher's $z$.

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


# %% tags=["remove-input"]
def draw_circos(ax, genes, pairs):
    circos = Circos(dict.fromkeys(genes, 1), space=4)
    for sector in circos.sectors:
        sector.add_track((93, 100)).axis(fc="#bbbbbb", ec="none")
        sector.text(sector.name, r=104, size=7.5, orientation="vertical")
    for pair in pairs[pairs.p < alpha].itertuples():
        style = {"lw": 1.8} if pair.adjusted < alpha else {"lw": 0.9, "ls": ":"}
        circos.link_line((pair.first, 0.5), (pair.second, 0.5), color=plots.PALETTE[int(pair.r > 0)], **style)
    circos.plotfig(ax=ax)


shown = sorted({min(k, len(names) - 1) for k in (1, 2)})
figure, axes = plots.panels(2 * len(shown), 2, 3.9, subplot_kw={"polar": True})
tables, rows = [], []
for place, i in enumerate(shown):
    values, own = expression_at(i, paper.chosen(fitted[i], at_least=9))
    both = correlations(values[own]), correlations(values[~own])
    for ax, pairs, side, members in zip(axes[2 * place :], both, (study.order[i], "the rest"), (own, ~own), strict=False):
        draw_circos(ax, values.columns, pairs)
        ax.set_ylim(0, 150)
        ax.set_title(f"Node {i + 1}: {side} ({members.sum()} patients)", loc="center")
        tables.append(pairs.assign(node=names[i], patients=side))
        rows.append((names[i], side, len(pairs), (pairs.p < alpha).sum(), (pairs.adjusted < alpha).sum()))
    spread = np.sqrt(sum(1 / (pairs.n - 3).clip(1e-9) for pairs in both))
    p = 2 * stats.norm.sf(abs(np.arctanh(both[0].r) - np.arctanh(both[1].r)) / spread)
    rows.append((names[i], "the difference", len(p), (p < alpha).sum(), (stats.false_discovery_control(p) < alpha).sum()))
keys = {
    "positive": {"color": plots.PALETTE[1]},
    "negative": {"color": plots.PALETTE[0]},
    "survives adjustment": {"color": "black", "lw": 1.8},
    "does not": {"color": "black", "lw": 0.9, "ls": ":"},
}
figure.legend([Line2D([], [], **style) for style in keys.values()], keys, loc="outside lower center", ncols=4)
page.figure(
    "circos",
    figure,
    pd.concat(tables, ignore_index=True),
    f"Correlations with p below {alpha:g}; compare the paper's Figures 4 to 7. Only solid links survive adjustment for the number of pairs. A node with under nine genes is shown with its runners-up.",
    alt="Circular diagrams of genes joined by their significant correlations, in a class and in the rest.",
)
links = pd.DataFrame(rows, columns=["node", "tested in", "pairs", "significant", "after adjustment"])
page.table("circos_links", links, "How many links are significant, and how many differ significantly between the class and the rest.")

# %% [markdown]
# ## Verdicts

# %% tags=["remove-input"]
wanted = set(study.patients.blocks["expression"].columns.get_indexer(list(named.values())))
evidence = (Untested(f"This cohort measures {len(named)} of the twelve genes."),) * 2
if len(named) >= 9:
    seeded = paper.run_nodes({paper.FOREST: node}, view, ev.AS_PUBLISHED, "balance")
    by_node = [results.kept[paper.FOREST, ev.AS_PUBLISHED] for results in seeded], lists
    found = [[len(wanted & set(np.concatenate(kept))) for kept in zip(*own, strict=True)] for own in by_node]
    evidence = tuple(count.clipped(0, 12) for count in paper.of_choices(*found, study.splits))
directions = tuple(paper.directions_agree(study, classes) for classes in (study.published, study.corrected))
page.verdicts(twelve_biomarkers=evidence, directions=directions)

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Links from nothing.**
# Pass `correlations` a table of 19 patients and 14 genes drawn by `np.random.default_rng(seed).normal`.
# Set `lucky` to the number of pairs with `p` below 0.05.
# How many would you expect?

# %% tags=["solution"]
nothing = pd.DataFrame(np.random.default_rng(seed).normal(size=(19, 14)))
lucky = (correlations(nothing).p < 0.05).sum()  # On average 91 / 20, about 4.6.

# %% tags=["check"]
drawn = np.random.default_rng(seed).normal(size=(19, 14))
p_values = stats.pearsonr(drawn[:, :, None], drawn[:, None, :]).pvalue
page.check(lucky, (p_values[np.triu_indices(14, 1)] < 0.05).sum(), "Draw with size=(19, 14), and count the unadjusted p-values.")
