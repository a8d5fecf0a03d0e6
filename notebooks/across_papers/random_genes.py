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
cohort_names: list[str] = ["metabric491", "nki319", "mainz", "vdx", "transbig", "uppsala", "gse1992", "hatzis", "nki", "tcga_expression", "nki70", "gse7390", "transbig307", "scanb", "scanb_expression", "gse4335", "rotterdam"]  # Built-in cohorts; each analysis takes those it can use, and of two that overlap the first (one of: metabric491, nki319, mainz, vdx, transbig, uppsala, gse1992, hatzis, nki, tcga_expression, nki70, gse7390, transbig307, scanb, scanb_expression, gse4335, metabric, tcga, vantveer, rotterdam)
horizon: float = 5.0  # Years within which events are predicted (0.1 to 50)
genes: list[str] = []  # Your own gene list, to test against random lists
random_lists: int = 1000  # Random lists drawn for each test (20 to 100000)
quick: bool = False  # Re-run the papers' gene selection on a few features, only to check that it runs

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

from bclit import cohorts, plots
from bclit import evaluation as ev
from bclit.notebooks.across_papers import figures, hospitals, papers, pooling
from bclit.notebooks.across_papers.records import normal_scores, proliferation
from bclit.page import Page

# %% tags=["remove-output"]
page = Page("across_papers")
sources = hospitals.Sources(page, cohort, cohort_names)
panel = sources.panel(hospitals.RECURRENCE, horizon, hospitals.with_many_genes)
lists = papers.gene_lists(page, seed, quick)
if genes:
    lists["your list"] = papers.GeneList(
        sorted(set(cohorts.current_symbols(genes).values()))
    )

# %% tags=["remove-input"]
figures.announce(page, sources, panel, named=False)
if quick:
    page.say("**This is a quick check:** the re-run lists were chosen from a few features only.")

# %% [markdown]
# ## The lists
#
# We take each list that a paper published, and the list that our re-run of its method chose on all the patients of its chapter.
# Only probes with a gene symbol can be followed into another cohort.
# To add yours, run `bclit build across_papers -p genes "AURKA, ESR1, BCL2"`.
# We cannot know where your list was chosen, so disregard any cohort that helped you to choose it.
#
# ## The test
#
# A list becomes one score for each patient, its first principal component, which needs no outcomes.
# The *evidence* for the list is how much that score improves a {term}`Cox model` of events up to the horizon, as a likelihood-ratio statistic; above 3.84 it would be called significant.
# The direction of the effect is not checked, which is generous to the list.
#
# We ask three times: with nothing else in the model, with the clinical model's risk, and with a score for proliferation as well.
# That score is the mean of whichever textbook cell-cycle genes the cohort measures.

# %%
FULLY = "clinic and proliferation"


def adjustments(hospital):
    clinical, task = (
        hospital.patients.clinical,
        ev.Survival(hospital.y, [hospital.end]),
    )
    risk = ev.clinical_model(task).fit(clinical, hospital.y).predict(clinical)
    known = {"nothing": clinical[[]], "the clinic": risk}
    if (dividing := proliferation(hospital.patients)) is not None:
        known[FULLY] = np.c_[risk, dividing]
    return known


# %% [markdown]
# A list is tested only in cohorts that played no part in choosing it, and that measure at least half of it.
# Each test stays within one cohort and one event, so the wide cohorts that record only death can join in.
# Ready-made panels do not count, as they have no ordinary genes to draw.

# %% tags=["hide-input"]
def obstacle(patients, listed, measured):
    # A reader's cohort is compared with the source's own patients, so those must be at hand.
    comparable = listed.chosen_in and (patients.source or cohorts.available(listed.chosen_in))
    if comparable and cohorts.overlap(listed.chosen_in, patients.source or patients):
        return "overlap"
    return "under half measured" if 2 * len(measured) < len(listed.genes) else ""


deaths = sources.panel(hospitals.DEATH, horizon, hospitals.with_many_genes)
wide = panel.hospitals | {n: h for n, h in deaths.hospitals.items() if n not in panel.hospitals}
coverage, found = [], []
for name, hospital in wide.items():
    narrow = hospitals.is_ready_made(hospital.patients)
    if narrow and name != sources.own:
        continue
    expression, known = normal_scores(hospital.patients.by_symbol()), adjustments(hospital)
    for label, listed in lists.items():
        measured = [gene for gene in listed.genes if gene in expression]
        reason = obstacle(hospital.patients, listed, measured)
        coverage.append((f"{label} ({len(listed.genes)})", reason or "tested", f"{name} ({len(measured)})"))
        if not reason:
            table = ev.against_random(hospital.y, expression, measured, known, random_lists, seed)
            counts = listed.kind == papers.PUBLISHED and not (narrow or hospital.shares)
            found.append(table.reset_index().assign(list=label, cohort=name, in_verdict=counts))

# %% tags=["remove-input"]
where = pd.DataFrame(coverage, columns=["list (genes)", "outcome", "value"])
figures.show_table(
    page,
    "list_coverage",
    where.groupby(["list (genes)", "outcome"], sort=False).value.agg(", ".join).reset_index(),
    "Where each list is tested, with the number of its genes that each cohort measures. "
    "**Overlap** means that the list was chosen on some of those patients, or may have been.",
    across="outcome",
)

# %% [markdown]
# ## How often is a random list significant?
#
# If genes had nothing to do with outcome, 5% would be.

# %% tags=["remove-input"]
if found:
    tests = pd.concat(found, ignore_index=True)
    page.say(f"Lists could be tested in {', '.join(f'`{name}`' for name in tests.cohort.unique())}.")
    luck = 100 * tests.groupby(["cohort", "adjusted for"], sort=False).significant.mean()
    luck, measure = luck.rename("value").reset_index(), "Random lists with p < 0.05 (%)"
    page.figure(
        "random_significant",
        plots.intervals(luck, "cohort", measure, hue="adjusted for", reference=5),
        luck,
        "The share of random lists that would pass the usual test, averaged over the sizes tested, "
        "by what else is in the model. The dashed line is 5%. Where a point is far to its right, "
        "a significant list is no discovery.",
        "For each cohort, the percentage of random gene lists that are significant.",
    )
else:
    page.say("No list can be tested in these cohorts.")

# %% [markdown]
# ## Do the chosen lists do better?

# %% tags=["remove-input"]
if found:
    page.figure(
        "against_random",
        figures.beaten_chart(tests),
        tests,
        f"The percentage of {random_lists:,} random lists that each list beats. A list no better "
        "than chance scores about 50. Bold numbers are 95 or more, which one test in twenty "
        "reaches by luck. Blank cells are untested.",
        "Grids of lists by cohorts, one for each adjustment, with the percentage of lists beaten.",
    )
    wins = (tests.beaten[tests.in_verdict] >= 0.95).groupby(tests["adjusted for"], sort=False)
    page.say(
        *(
            f"Adjusted for {known}, a published list wins in **{won.sum()} of {len(won)}** tests."
            for known, won in wins
        )
    )

# %% [markdown]
# A list that does not beat random ones may still predict well.
# What it has not shown is that its genes say more than others would, given what is already in the model.
# Adjustment need not bring random lists down to 5%, since genes share other patterns than proliferation.
# In an extract of cancer genes the random lists are harder to beat, and a cohort with few events could miss a modest real effect.
#
# The verdict's interval treats the tests as independent, though some share a list or a cohort.
# A list so near the 95% line that other random lists could move it across counts as a loss for the lower end, and as a win for the upper.

# %% tags=["hide-input"]
beaten = tests.beaten[tests.in_verdict & (tests["adjusted for"] == FULLY)] if found else []
each = [ev.proportion(share * random_lists, random_lists) for share in beaten]
share = ev.Estimate(
    ev.proportion(sum(test.value >= 0.95 for test in each), len(each)).value,
    ev.proportion(sum(test.low >= 0.95 for test in each), len(each)).low,
    ev.proportion(sum(test.high >= 0.95 for test in each), len(each)).high,
)
page.decide(beat_random=pooling.evidence(share))

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. The better p-value.**
# A list has an evidence of 9.0, for which the textbook gives p = 0.003.
# Nine random lists score 1.2, 11.0, 4.1, 9.5, 0.3, 7.7, 12.4, 2.0 and 5.6.
# Set `fair_p` to the share of all ten lists that do at least as well as this one, counting itself.

# %% tags=["solution"]
fair_p = (3 + 1) / (9 + 1)
page.say(f"The fair p-value is {fair_p:.1f}.")

# %% [markdown] tags=["solution"]
# The textbook asks whether the list beats nothing, and this asks whether it beats other genes.

# %% tags=["check"]
page.check(fair_p, 0.4, "Three random lists do better, and the list counts as a fourth.", 0.005)
