# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Better than genes drawn from a hat?
#
# A paper that finds a list of genes linked to survival seems to have found something about those genes.
# But Venet, Dumont and Detours (2011, *PLoS Computational Biology* 7:e1002240) showed that in breast cancer most long random lists are linked to survival too, because so many genes follow how fast a tumour's cells divide.
# Here each paper's list faces random lists of its own size, and you can enter a list of your own.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file to add to the others; "auto" adds none
seed: int = 0  # Seeds every split, model and random list (0 to 1000000000)
cohort_names: list[str] = ["metabric", "tcga_expression", "nki", "vantveer", "nki70", "gse1992", "gse4335", "gse7390"]  # Built-in cohorts to compare (one of: metabric, tcga_expression, tcga, nki, vantveer, nki70, gse1992, gse4335, gse7390)
horizon: float = 5.0  # Years within which events are predicted (0.1 to 50)
genes: list[str] = []  # Your own gene list, to test against random lists
random_lists: int = 1000  # Random lists drawn for each test (20 to 100000)
quick: bool = False  # Re-run the four papers on a few features and splits, only to check that they run

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from scipy import stats

from bclit import cohorts, plots
from bclit import evaluation as ev
from bclit.page import Page

# %% tags=["remove-output"]
page = Page("across_papers")
common = page.shared()
panel = common.load_panel(page, cohort, cohort_names)

# %% tags=["remove-input"]
common.announce(page, panel, cohort_names)

# %% [markdown]
# ## The lists
#
# Three papers publish a list.
# For all four we also take the list that our re-run of the method chose, on all patients of that chapter's cohort; only its probes with a gene symbol can be followed into another cohort, and a list with none is left out.
# To add yours, run `bclit build across_papers -p genes "AURKA, ESR1, BCL2"`.
# We cannot know where your list was chosen, so disregard any cohort that helped you to choose it.

# %%
lists = common.gene_lists(page, seed, quick)
if genes:
    lists["your list"] = (sorted(set(cohorts.current_symbols(genes).values())), None)

# %% [markdown]
# ## The test
#
# A list is tested only in cohorts that played no part in choosing it, and that measure at least half of it.
# It becomes one score for each patient, its first principal component, which needs no outcomes.
# The *evidence* for the list is how much that score improves a {term}`Cox model` of events up to the horizon, as a likelihood-ratio statistic; above 3.84 it would be called significant.
# The direction of the effect is not checked, which is generous to the list.
#
# We ask three times: with nothing else in the model, with the clinical model's risk, and with a score for proliferation as well.
# That score is the mean of whichever of 27 textbook cell-cycle genes the cohort measures.

# %%
coverage, evidence = [], {}
for name, patients in panel.items():
    expression = patients.by_symbol()
    y = common.task_for(patients.y, common.reach(patients, horizon)).target
    scaled, known = common.scaled(expression), common.adjustments(patients, y)
    for label, (symbols, source) in lists.items():
        own = expression.columns.isin(symbols).nonzero()[0]
        obstacle = common.obstacle(patients, source, len(own), len(symbols))
        coverage.append((f"{label} ({len(symbols)})", name, obstacle or len(own)))
        if not obstacle:
            evidence[label, name] = common.against_random(
                scaled, own, known, y, random_lists, seed
            )

# %% tags=["remove-input"]
coverage = pd.DataFrame(coverage, columns=["list (genes)", "cohort", "value"])
page.table(
    "list_coverage",
    coverage,
    "How many of each list's genes were tested in each cohort. **Untested** gives the number measured when it is under half. **Overlap** means that the list was chosen on some of these patients, or may have been.",
    across="cohort",
)
rows = []
for (label, name), table in evidence.items():
    for adjustment, values in table.items():
        own, chance = values.iloc[0], values.iloc[1:]
        low, middle, high = chance.quantile([0.05, 0.5, 0.95])
        beaten, significant = 100 * (chance < own - 1e-9).mean(), 100 * (chance > 3.84).mean()
        rows.append((label, name, adjustment, own, low, middle, high, beaten, significant))
columns = ["list", "cohort", "adjusted for", "evidence", "random 5%", "random median", "random 95%"]
tests = pd.DataFrame(rows, columns=[*columns, "beaten", "significant"])
if quick:
    page.say("**This is a quick check:** the re-run lists were chosen from a few features only.")

# %% [markdown]
# ## How often is a random list significant?
#
# If genes had nothing to do with outcome, 5% would be.

# %% tags=["remove-input"]
if len(tests):
    luck = tests.groupby(["cohort", "adjusted for"], sort=False).significant.mean()
    luck = luck.rename("value").reset_index()
    page.figure(
        "random_significant",
        plots.intervals(luck, "cohort", "Random lists that are significant at p < 0.05 (%)", hue="adjusted for", reference=5),
        luck,
        "The share of random lists that would pass the usual test, averaged over the sizes tested, by what else is in the model. The dashed line is 5%. Where a point is far to its right, a significant list is no discovery.",
        alt="For each cohort, the percentage of random gene lists that are significant before and after adjustment.",
    )
else:
    page.say("No list can be tested in these cohorts.")

# %% [markdown]
# ## Do the chosen lists do better?

# %% tags=["remove-input"]
if len(tests):
    page.figure(
        "against_random",
        common.beaten_chart(tests),
        tests,
        f"The percentage of {random_lists:,} random lists that each list beats. A list no better than chance scores about 50. Bold numbers are 95 or more, which one test in twenty reaches by luck. Blank cells are untested.",
        alt="Three grids of lists by cohorts, one for each adjustment, giving the percentage of random lists beaten.",
    )
published = tests[tests.list.str.endswith("published")]
passed = (published.beaten >= 95).groupby(published["adjusted for"], sort=False).agg(["sum", "size"])
page.say(
    *(
        f"Adjusted for {adjustment}, the published lists beat 95% of random lists in **{wins} of {count}** tests."
        for adjustment, (wins, count) in passed.iterrows()
    )
)

# %% [markdown]
# A list that loses its lead once proliferation is in the model may still predict well.
# What it has not shown is that its genes say anything that the cell cycle does not.
# In a narrow panel the random lists come from genes that were already of interest in cancer, which makes them harder to beat.
# The small cohorts have few events, so a modest real effect could be missed.
#
# ## Verdicts
#
# The interval treats the tests as independent, though some share a list or a cohort.
# A list so near the 95% line that other random lists could move it across counts as a loss for the lower end, and as a win for the upper.

# %% tags=["remove-input"]
share = ev.Estimate.exact(float("nan"))
if common.FULL_ADJUSTMENT in passed.index:
    beaten = published.beaten[published["adjusted for"] == common.FULL_ADJUSTMENT] / 100
    ranges = np.array([stats.binomtest(round(own * random_lists), random_lists).proportion_ci() for own in beaten])
    surely, possibly = (stats.binomtest(wins, len(beaten)).proportion_ci() for wins in (ranges >= 0.95).sum(axis=0))
    share = ev.Estimate((beaten >= 0.95).mean(), surely.low, possibly.high)
page.verdicts(beat_random=(common.NO_PAPER, share))

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. The better p-value.**
# A list has an evidence of 9.0, for which the textbook gives p = 0.003.
# Nine random lists score 1.2, 11.0, 4.1, 9.5, 0.3, 7.7, 12.4, 2.0 and 5.6.
# Set `fair_p` to the share of all ten lists that do at least as well as this one, counting itself.

# %% tags=["solution"]
fair_p = (3 + 1) / (9 + 1)

# %% tags=["check"]
page.check(fair_p, 0.4, "Three random lists do better, and the list counts as a fourth.")
