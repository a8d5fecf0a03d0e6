# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Do the papers agree?
#
# If a few genes decided who survives breast cancer, four studies should find some of the same ones.
# Here you will compare their lists, and then ask a more basic question: does each method agree with *itself* when given other patients from the same study?

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file to add to the others; "auto" adds none
seed: int = 0  # Seeds every split, model and random list (0 to 1000000000)
cohort_names: list[str] = ["metabric", "tcga_expression", "nki", "vantveer", "nki70", "gse1992", "gse4335", "gse7390"]  # Built-in cohorts to compare (one of: metabric, tcga_expression, tcga, nki, vantveer, nki70, gse1992, gse4335, gse7390)
horizon: float = 5.0  # Years within which events are predicted (0.1 to 50)
most_genes: int = 2000  # Most variable genes that a method may choose from (10 to 500000)
trees: int = 300  # Trees in each forest (10 to 10000)
halvings: int = 5  # Times that each cohort is cut into two halves (2 to 1000)
quick: bool = False  # Re-run the four papers on a few features and splits, only to check that they run

# %% tags=["hide-input"]
import itertools

import numpy as np
import pandas as pd

from bclit import evaluation as ev
from bclit import plots
from bclit.page import Page

# %% tags=["remove-output"]
page = Page("across_papers")
common = page.shared()
panel = common.load_panel(page, cohort, cohort_names)

# %% tags=["remove-input"]
common.announce(page, panel, cohort_names)

# %% [markdown]
# ## The lists side by side
#
# These are the published lists and those from our re-runs, under today's gene symbols.
# A re-run whose probes have no symbols is left out.

# %%
lists = {name: set(genes) for name, (genes, _) in common.gene_lists(page, seed, quick).items()}

# %% tags=["remove-input"]
counts = pd.DataFrame({a: {b: len(lists[a] & lists[b]) for b in lists} for a in lists})
figure, (ax,) = plots.panels(height=4.6)
plots.heatmap(counts, ax, digits=0)
page.figure(
    "list_overlap",
    figure,
    counts,
    "Genes that two lists have in common. The diagonal gives each list's length.",
    alt="A grid of gene lists against gene lists, with the number of genes that each pair shares.",
)
published = [genes for name, genes in lists.items() if name.endswith("published")]
repeated = set().union(*(a & b for a, b in itertools.combinations(published, 2)))
by_paper = [set().union(*(g for name, g in lists.items() if name.startswith(p))) for p in common.PAPERS]
anywhere = set().union(*(a & b for a, b in itertools.combinations(by_paper, 2)))
page.say(
    f"The {len(published)} published lists name {len(set().union(*published))} genes, and **{len(repeated)}** of those are in more than one.",
    f"Counting our re-runs too, the genes that turn up under two papers are: {', '.join(sorted(anywhere)) or 'none'}.",
    "**This is a quick check:** the re-run lists were chosen from a few features only." * quick,
)

# %% [markdown]
# Little overlap need not mean that anyone erred.
# The studies measured different genes and asked different questions, and our extracts of METABRIC and TCGA hold only a small part of the genome.
# A fair comparison gives the methods the same genes and the same task.
#
# ## Does a method agree with itself?
#
# We cut each cohort into two halves with no patient in common, and run the gene step of each {doc}`league <league>` entrant on both.
# Overlapping resamples, such as the training sets of cross-validation, would flatter a method, because they share most of their patients.
# Halves err the other way, since each has only half the evidence.

# %%
league = common.methods(trees, seed=seed)
entrants = {paper: league[paper] for paper in common.PAPERS}
chosen = {}
for name, patients in panel.items():
    halves = common.make_study(patients, horizon, most_genes, 2, halvings, seed)
    chosen[name] = common.lists_in_halves(entrants, halves)

# %% tags=["remove-input"]
rows = []
for name, found in chosen.items():
    candidates = min(most_genes, panel[name].blocks["expression"].shape[1])
    for paper, own in found.items():
        shares, chance = common.agreement(own[::2], own[1::2]), len(own[0]) / candidates
        estimate = ev.resampled_interval(shares, test_ratio=1)
        rows.append({"cohort": name, "model": paper, "chance": chance} | vars(estimate))
stability = pd.DataFrame(rows)
lucky = stability.assign(value=stability.chance, low=np.nan, high=np.nan, kind="lists drawn at random")
drawn = pd.concat([stability.assign(kind="the method"), lucky], ignore_index=True).drop(columns="chance")
drawn[["low", "high"]] = drawn[["low", "high"]].clip(0, 1)
figure = plots.intervals(drawn, "model", "", hue="kind", panel="cohort")
figure.set_figheight(0.75 * figure.get_figheight())
figure.axes[0].set_xlim(-0.04, 1.04)
for ax in figure.axes[max(0, len(panel) - (2 if len(panel) == 4 else 3)) :]:
    ax.set_xlabel("Share of genes (0 to 1)")
    ax.tick_params(labelbottom=True)
page.figure(
    "stability",
    figure,
    drawn,
    f"The share of genes chosen in one half of a cohort that are also chosen in the other, over {halvings} halvings, with 95% intervals. With few genes to choose from, even random lists agree, so read each method against the point below it.",
    alt="One panel for each cohort, showing how far each method's gene lists agree between halves, beside the agreement of random lists.",
)
means = common.averages(stability, panel, comparisons=len(entrants))
steadiest = means.loc[means.value.idxmax(), "model"]
page.say(
    f"The highest mean agreement is that of {steadiest}, at **{common.largest(means):.2f}**,",
    f"where random lists of the same length would reach {stability[stability.model == steadiest].chance.mean():.2f}.",
)

# %% [markdown]
# ## Do the methods agree with each other?
#
# Now the patients are the same and only the method changes.

# %% tags=["remove-input"]
between = pd.DataFrame(
    {"Cohort": name, "method": a, "other": b, "value": common.agreement(found[a], found[b]).mean()}
    for name, found in chosen.items()
    for a, b in itertools.combinations(found, 2)
)
page.table(
    "between_methods",
    between.assign(methods=between.method + " and " + between.other).drop(columns=["method", "other"]),
    "The share of the shorter list that is also in the longer, when two methods see the same half of a cohort.",
    across="Cohort",
)

# %% [markdown]
# Many genes carry nearly the same information, so which of them tops a ranking is largely luck.
# Two lists with no gene in common can therefore predict equally well.
# A list can be a useful instrument without being a discovery about its members.
#
# ## Verdicts

# %% tags=["remove-input"]
page.verdicts(stable_lists=(common.NO_PAPER, common.largest(means).clipped(0, 1)))

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Agreement by chance.**
# Two studies each pick 20 genes at random from the same 10,000.
# Set `by_chance` to the number that you expect them to share.

# %% tags=["solution"]
# So even one or two shared genes are far more than chance would give.
by_chance = 20 * 20 / 10_000

# %% tags=["check"]
page.check(by_chance, 0.04, "Each gene of one list has a chance of 20 in 10,000 of being in the other.")
