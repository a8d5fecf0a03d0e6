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
# If a few genes decided who survives breast cancer, different studies should find some of the same ones.
# Here you compare the papers' lists of genes, and ask whether each method picks the same genes again when it is given different patients.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file of your own; "auto" uses only built-in ones
seed: int = 0  # Seeds every split, model and random list (0 to 1000000000)
cohort_names: list[str] = ["metabric491", "nki319", "mainz", "vdx", "transbig", "uppsala", "gse1992", "hatzis", "nki", "tcga_expression", "nki70", "gse7390", "transbig307", "scanb", "scanb_expression", "gse4335", "rotterdam"]  # Built-in cohorts; each analysis uses those that have the data it needs; if two share patients, only the one listed first is used (one of: metabric491, nki319, mainz, vdx, transbig, uppsala, gse1992, hatzis, nki, tcga_expression, nki70, gse7390, transbig307, scanb, scanb_expression, gse4335, metabric, tcga, vantveer, rotterdam)
horizon: float = 5.0  # Years within which events are predicted (0.1 to 50)
most_genes: int = 2000  # How many genes, those of highest variance, a method may choose from (10 to 500000)
trees: int = 300  # Trees in each forest (10 to 10000)
halvings: int = 5  # Random divisions of each cohort into halves, to compare the genes selected in each (2 to 1000)
quick: bool = False  # Re-run the papers' gene selection on a few features, only to check that it runs

# %% tags=["hide-input"]
import itertools
from collections import Counter

import numpy as np
import pandas as pd

from bclit import evaluation as ev
from bclit.markup import precision
from bclit.notebooks.across_papers import figures, inclusion, papers, pooling
from bclit.notebooks.across_papers.task import lists_by_split, make_study
from bclit.page import Page

# %% tags=["remove-output"]
page = Page("across_papers")
sources = inclusion.Sources(page, cohort, cohort_names)
analysis = sources.analysis(
    inclusion.RELAPSE, horizon, inclusion.with_many_genes
)
lists = papers.gene_lists(page, seed, quick)

# %% tags=["remove-input"]
figures.announce(page, sources, analysis)
if quick:
    page.say("**This is a quick check:** the re-run lists were chosen from a few features only.")

# %% [markdown]
# ## The lists side by side
#
# Each paper, named by its chapter's title, has up to two lists of genes: the one that it printed, and the one from our run of its method.
# Little overlap need not mean that anyone erred: the studies measured different genes and asked different questions.

# %% tags=["hide-input"]
rows = []
for label, own in lists.items():
    again = {g for each in lists.values() if each.paper == own.paper and each != own for g in each.genes}
    elsewhere = {g for each in lists.values() if each.paper != own.paper for g in each.genes}
    shared = (", ".join(sorted(set(own.genes) & other)) or "none" for other in (again, elsewhere))
    rows.append((label, len(own.genes), *shared))
columns = ["list", "number of genes", "also in the same paper's other list", "also in a different paper's lists"]
published = Counter(g for each in lists.values() if each.kind == papers.PUBLISHED for g in each.genes)

# %% tags=["remove-input"]
page.table("list_overlap", pd.DataFrame(rows, columns=columns), "Genes in more than one list, by their current names.")
page.say(
    f"Of the {len(published)} genes that the papers printed,",
    f"**{sum(count > 1 for count in published.values()) or 'none'}** appeared in more than one paper.",
    "This count leaves out the lists from our runs, which the table includes.",
)

# %% [markdown]
# ## Does a method agree with itself?
#
# We cut each {term}`cohort` into two halves with no patient in common, and let {doc}`each paper's method <league>` choose genes in each half.
# We do not use the training sets of cross-validation for this: they share most of their patients, and so would overstate agreement.
# Halves understate it somewhat, since each has fewer patients to learn from.

# %%
def agreement(first, second):
    """For each pair of lists, the share of the shorter that is in both."""
    return np.array(
        [
            len(a & b) / min(len(a), len(b))
            for a, b in zip(first, second, strict=True)
        ]
    )


methods = papers.entrants(trees, seed)
chosen = {
    name: lists_by_split(
        methods, make_study(member, most_genes, 2, halvings, seed)
    )
    for name, member in analysis.members.items()
    if not inclusion.is_ready_made(member.patients)
}

# %% tags=["hide-input"]
estimates, by_luck = {}, []
for name, found in chosen.items():
    candidates = min(most_genes, analysis.members[name].patients.blocks["expression"].shape[1])
    for paper, own in found.items():
        shares, length = agreement(own[::2], own[1::2]), np.mean(list(map(len, own)))
        spread = ev.resampled_interval(shares, test_ratio=1)
        # Lists that never agree have no spread, so the interval is at least one count's.
        count = ev.proportion(spread.value * length * halvings, length * halvings)
        low, high = min(spread.low, count.low), max(spread.high, count.high)
        estimates[paper, name] = ev.Estimate(spread.value, low, high)
        by_luck.append(length / candidates)
table = pooling.tabulate(estimates, analysis.pooled)
stability = pooling.ByCohort(table, best_of=list(methods), within=(0, 1))

# %% tags=["remove-input"]
figures.show_forest(
    page,
    "stability",
    stability,
    "Share of genes chosen in both halves (0 to 1)",
    f"Each method's agreement with itself, over {halvings} random cuts into halves. The dashed "
    "line marks half of the genes. The pooled intervals are widened (Bonferroni correction) to "
    "allow for picking the most consistent of several methods.",
    reference=0.5,
)

# %% tags=["hide-input"]
page.decide(stable_lists=pooling.evidence_for_any(page, "stable_lists", stability))

# %% tags=["remove-input"]
if stability.best:
    steadiest = stability.mean(stability.best)
    page.say(
        f"The most consistent method is that of “{stability.best}”. The share of its genes chosen",
        f"in both halves is **{steadiest:.3f}**. For random lists of the same lengths as the methods' lists,",
        f"the expected share is at most {max(by_luck):.3f}.",
        "No method is shown to choose mostly the same genes twice." if stability.means().low.max() <= 0.5 else "",
    )

# %% [markdown]
# ## Do the methods agree with each other?
#
# Now the patients are the same and only the method changes.
# Many genes carry nearly the same information, so two lists with no gene in common can predict equally well.

# %% tags=["hide-input"]
between = pd.DataFrame(
    {"cohort": name, "one method": a, "another method": b, "value": agreement(found[a], found[b]).mean()}
    for name, found in chosen.items()
    for a, b in itertools.combinations(found, 2)
)
figures.show_table(
    page,
    "between_methods",
    between,
    "The share of the shorter list that is also in the longer, when two methods see the same half "
    "of a cohort.",
    across="cohort",
)

# %% tags=["remove-input"]
pooled = between[between.cohort.isin(analysis.pooled)] if len(between) else between
if len(pooled):
    across, within = pooled.value.mean(), table.value[table.pooled].mean()
    digits = precision(across, within)
    page.say(
        f"On average, two lists share {across:{digits}} of their genes when different methods see the same patients,",
        f"and {within:{digits}} when the same method sees different patients.",
        "So a list depends more on the patients than on the method." if across > within + 0.05 else "",
    )

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Agreement by chance.**
# Two studies each pick 20 genes at random from the same 10,000.
# Set `by_chance` to the number that you expect them to share.

# %% tags=["solution"]
by_chance = 20 * 20 / 10_000
page.say(f"They share {by_chance:.2f} genes on average.")

# %% [markdown] tags=["solution"]
# So even one or two shared genes are far more than chance would give.

# %% tags=["check"]
page.check(by_chance, 0.04, "Each gene has a chance of 20 in 10,000 of being in the other list.", 0.005)
