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
# But Venet, Dumont and Detours (2011, *PLoS Computational Biology* 7:e1002240) showed that in breast cancer most long random lists are linked to survival too, because the expression of so many genes rises and falls with {term}`proliferation`.
# Here each paper's list faces random lists of its own size, and you can enter a list of your own.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file of your own; "auto" uses only built-in ones
seed: int = 0  # Seeds every split, model and random list (0 to 1000000000)
cohort_names: list[str] = ["metabric491", "nki319", "mainz", "vdx", "transbig", "uppsala", "gse1992", "hatzis", "nki", "tcga_expression", "nki70", "gse7390", "transbig307", "scanb", "scanb_expression", "gse4335", "rotterdam"]  # Built-in cohorts; each analysis uses those that have the data it needs; if two share patients, only the one listed first is used (one of: metabric491, nki319, mainz, vdx, transbig, uppsala, gse1992, hatzis, nki, tcga_expression, nki70, gse7390, transbig307, scanb, scanb_expression, gse4335, metabric, tcga, vantveer, rotterdam)
horizon: float = 5.0  # Years within which events are predicted (0.1 to 50)
genes: list[str] = []  # Your own gene list, to test against random lists
random_lists: int = 1000  # Random lists drawn for each test (20 to 100000)
quick: bool = False  # Re-run the papers' gene selection on a few features, only to check that it runs

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

from bclit import cohorts, plots
from bclit import evaluation as ev
from bclit.notebooks.across_papers import figures, inclusion, papers, pooling
from bclit.notebooks.across_papers.variables import normal_scores, proliferation
from bclit.page import Page

# %% tags=["remove-output"]
page = Page("across_papers")
sources = inclusion.Sources(page, cohort, cohort_names)
analysis = sources.analysis(
    inclusion.RELAPSE, horizon, inclusion.with_many_genes
)
lists = papers.gene_lists(page, seed, quick)
if genes:
    lists["your list"] = papers.GeneList(
        sorted(set(cohorts.current_symbols(genes).values()))
    )

# %% tags=["remove-input"]
figures.announce(page, sources, analysis)
if quick:
    page.say("**This is a quick check:** the re-run lists were chosen from a few features only.")

# %% [markdown]
# ## The test
#
# Each paper, named by its chapter's title, has up to two lists: the one that it printed, and the one from our run of its method.
# To add yours, run `bclit build across_papers -p genes "AURKA, ESR1, BCL2"`, and ignore its results in any {term}`cohort` that you used to choose those genes.
#
# A list becomes one number for each patient, its first {term}`principal component`: a weighted average of its genes, found without the outcomes.
# The evidence for the list is how much that number improves a {term}`Cox model` of events up to the {term}`horizon`, measured by the statistic of a {term}`likelihood-ratio test`.
# The test is two-sided: it does not matter whether a higher number means a higher or a lower risk.
# We run the test unadjusted, then adjusted for the {term}`clinical model`'s predicted risk, and then also for proliferation (the mean expression of well-known cell-cycle genes).

# %%
FULLY = "clinical variables and proliferation"


def adjustments(member):
    clinical, y = member.patients.clinical, member.y
    model = ev.clinical_model(ev.Survival(y, [member.end])).fit(clinical, y)
    risk = model.predict(clinical)
    known = {"nothing": clinical[[]], "clinical variables": risk}
    if (dividing := proliferation(member.patients)) is not None:
        known[FULLY] = np.c_[risk, dividing]
    return known


# %% [markdown]
# A list is tested only in cohorts that played no part in choosing it, and that measure at least half of it.
# We run the test in each cohort separately; the event is relapse, or death in a cohort that does not record relapse.

# %% tags=["hide-input"]
def was_chosen_in(patients, listed):
    # A reader's cohort is compared with the source's own patients, so those must be at hand.
    comparable = listed.chosen_in and (patients.source or cohorts.available(listed.chosen_in))
    return bool(comparable and cohorts.overlap(listed.chosen_in, patients.source or patients))


deaths = sources.analysis(inclusion.DEATH, horizon, inclusion.with_many_genes)
wide = analysis.members | {n: m for n, m in deaths.members.items() if n not in analysis.members}
coverage, found = [], []
for name, member in wide.items():
    if inclusion.is_ready_made(member.patients) and name != sources.own:
        continue
    expression, testable = member.patients.by_symbol(), {}
    for label, listed in lists.items():
        measured = [gene for gene in listed.genes if gene in expression]
        chosen_here = was_chosen_in(member.patients, listed)
        coverage.append((label, len(listed.genes), name, "chosen" if chosen_here else str(len(measured))))
        if not chosen_here and 2 * len(measured) >= len(listed.genes):
            testable[label] = measured
    if testable:
        expression, known = normal_scores(expression), adjustments(member)
    for label, measured in testable.items():
        table = ev.against_random(member.y, expression, measured, known, random_lists, seed)
        counts = lists[label].kind == papers.PUBLISHED and not member.not_pooled
        found.append(table.reset_index().assign(list=label, cohort=name, in_verdict=counts))

# %% tags=["remove-input"]
figures.show_table(
    page,
    "list_coverage",
    pd.DataFrame(coverage, columns=["list", "genes", "cohort", "value"]),
    "How many of each list's genes each cohort measures. “Chosen” means that the list was chosen "
    "on some of those patients, or may have been.",
    across="cohort",
)

# %% [markdown]
# ## How often is a random list significant?
#
# If genes had nothing to do with outcome, 5% of random lists would have p < 0.05.

# %% tags=["remove-input"]
if found:
    tests = pd.concat(found, ignore_index=True)
    luck = 100 * tests.groupby(["cohort", "adjusted for"], sort=False).significant.mean()
    luck, measure = luck.rename("value").reset_index(), "Random lists with p < 0.05 (%)"
    labelled = luck.assign(model="adjusted for " + luck["adjusted for"])
    page.figure(
        "random_significant",
        plots.intervals(labelled, "cohort", measure, hue="model", reference=5),
        luck,
        "The share of random lists that are significant. The dashed line is 5%.",
        "For each cohort, the percentage of random gene lists that are significant.",
    )
    most = luck[luck["adjusted for"] == "nothing"].nlargest(1, "value").iloc[0]
    remaining = luck.value[luck["adjusted for"] == FULLY].max()
    page.say(
        "Without adjustment, the share of random lists that are significant is highest in",
        f"`{most.cohort}`, at {most.value:.0f}%.",
        "In that cohort, a significant p-value does not show that a list is special." if most.value > 20 else "",
        f"Even adjusted for {FULLY}, the share reaches {remaining:.0f}% in one cohort."
        if remaining > 20
        else "",
    )
else:
    page.say("No list can be tested in these cohorts.")

# %% [markdown]
# ## Do the chosen lists do better?
#
# From here on, a *test* compares one list with random lists in one cohort, and the list *wins* if its likelihood-ratio statistic is larger than that of 95% of them.
# A list that loses may still predict well, and a cohort with few events could miss a modest advantage.
# The verdict gives the share of tests won by the lists marked “in the paper”.
# The 95% interval of that share assumes that the tests are independent.
# Some tests are so close that another draw of random lists could reverse them.
# We count those as losses when we compute the interval's lower limit, and as wins when we compute its upper limit.

# %% tags=["remove-input"]
if found:
    aside = [f"`{name}` ({wide[name].not_pooled})" for name in tests.cohort.unique() if wide[name].not_pooled]
    page.figure(
        "against_random",
        figures.beaten_chart(tests),
        tests,
        f"The percentage of {random_lists:,} random lists that each list beats; chance gives about "
        "50. Wins are bold, and an empty cell was not tested."
        + (f" The verdict leaves out {figures.listed(aside)}." if aside else ""),
        "Grids of lists by cohorts, one for each adjustment, with the percentage of random lists that each list beats.",
    )

# %% tags=["hide-input"]
beaten = tests.beaten[tests.in_verdict & (tests["adjusted for"] == FULLY)] if found else []
each = [ev.proportion(share * random_lists, random_lists) for share in beaten]
share = ev.Estimate(
    ev.proportion(sum(test.value >= 0.95 for test in each), len(each)).value,
    ev.proportion(sum(test.low >= 0.95 for test in each), len(each)).low,
    ev.proportion(sum(test.high >= 0.95 for test in each), len(each)).high,
)
page.decide(beat_random=pooling.evidence(share))

# %% tags=["remove-input"]
if found and tests.in_verdict.any():
    wins = (tests.beaten[tests.in_verdict] >= 0.95).groupby(tests["adjusted for"], sort=False)
    when = {"nothing": "with no adjustment"}
    counts = [
        f"{won.sum()} of {len(won)} tests {when.get(known, f'after adjusting for {known}')}"
        for known, won in wins
    ]
    page.say(
        f"In the cohorts that count towards the verdict, the lists marked “in the paper” win {'; '.join(counts)}.",
        "They are not shown to tell us more about outcome than genes drawn from a hat." if share.value < 0.5 else "",
    )

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. The better p-value.**
# A list's likelihood-ratio statistic is 9.0, for which the usual test gives p = 0.003.
# Nine random lists score 1.2, 11.0, 4.1, 9.5, 0.3, 7.7, 12.4, 2.0 and 5.6.
# Set `fair_p` to the share of all ten lists that do at least as well as this one, counting itself.

# %% tags=["solution"]
fair_p = (3 + 1) / (9 + 1)
page.say(f"The fair p-value is {fair_p:.1f}.")

# %% [markdown] tags=["solution"]
# The usual p-value compares the list with using no genes at all, whereas this one compares it with random genes.

# %% tags=["check"]
page.check(fair_p, 0.4, "Three random lists do better, and the list counts as a fourth.", 0.005)
