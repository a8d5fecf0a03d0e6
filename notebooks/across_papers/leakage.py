# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The price of leakage
#
# Each chapter runs its paper's main experiment as published, again without {term}`leakage`, and both ways with the outcomes shuffled.
# This page puts the four results in one picture.
# You will learn to read from it how much of a score belongs to the patients and how much to the procedure.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file to add to the others; "auto" adds none
seed: int = 0  # Seeds every split, model and random list (0 to 1000000000)
quick: bool = False  # Re-run the four papers on a few features and splits, only to check that they run

# %% tags=["hide-input"]
import pandas as pd

from bclit import evaluation as ev
from bclit.page import Page

# %% [markdown]
# Each paper's experiment runs on that paper's own cohort, with its chapter's default settings, whatever `cohort` is.

# %%
page = Page("across_papers")
common = page.shared()
patients = {
    paper: common.paper_cohort(page, chapter, quick)
    for paper, chapter in common.PAPERS.items()
}

# %%
scores = pd.concat(
    common.headline(chapter, patients[paper], seed, quick).assign(paper=paper)
    for paper, chapter in common.PAPERS.items()
).reset_index(drop=True)

# %% tags=["remove-input"]
titles = {
    "treatment tree": ("Do genes tell treatment and survival?", "Balanced accuracy (0 to 1)"),
    "multi-omics": ("Who will live for five years?", "AUC (0 to 1)"),
    "gene test": ("Can clinical data predict genes?", "Variation explained (adjusted R²)"),
    "survival forests": ("Are the survival curves right?", "Prediction error (Brier score)"),
}
scores["cohort"] = [patients[paper].name for paper in scores.paper]
scores["stand-in"] = [bool(patients[paper].stands_in_for) for paper in scores.paper]
scores = scores[["paper", "cohort", "stand-in", "measure", "protocol", "value", "low", "high"]]
remarks = [
    "Each paper's headline score, and ours. Further right is better, and the dashed line is what guessing achieves.",
    "Shuffling gives each patient another's outcome, which leaves nothing to find: a striped bar that reaches well to the right shows a procedure that scores without any real signal.",
    "The solid blue bar is the one to believe. Thin lines are 95% intervals.",
    "Our data are not exactly the papers', so a gap between the top two bars need not be leakage.",
    "An asterisk marks a stand-in cohort, whose scores cannot be set against the paper's." * bool(scores["stand-in"].any()),
    "**This is a quick check on a few features and splits; its numbers mean nothing.**" * quick,
]
page.figure(
    "price_of_leakage",
    common.price_chart(scores, titles),
    scores,
    " ".join(filter(None, remarks)),
    alt="Four bar charts, one for each paper. Each shows the published score, our re-run of the paper's steps, our test without leakage, and both of ours with outcomes shuffled, measured from the score of guessing.",
)

# %% [markdown]
# ## Reading the picture
#
# Three comparisons answer three different questions.
#
# The paper against our re-run
# : Could we get the paper's number? A gap here may come from our data or from our reading of the paper.
#
# Our re-run against the test without leakage
# : What were the paper's procedures worth? Where a paper labelled {term}`censored <Censoring>` patients in its own way, the gap includes that change of target.
#
# A striped bar against the dashed line
# : What does the procedure score when there is nothing to find? This is the cleanest sign of a leak.

# %% tags=["remove-input"]
page.table(
    "headline_scores",
    scores.assign(paper=scores.paper + " (" + scores.cohort + ")").drop(columns=["cohort", "stand-in", "measure"]),
    "The numbers behind the picture, with 95% intervals and each cohort's name. The four measures differ, so compare only within a column.",
    across="paper",
    digits=3,
)
for paper in titles:
    own = scores[scores.paper == paper].set_index("protocol")
    # With the sign turned for an error, a positive lead always means better than guessing.
    sign = -1 if "lower is better" in own.measure.iloc[0] else 1
    lead = sign * (own[["value", "low", "high"]] - own.value[ev.TRIVIAL])
    from_noise = lead.loc[ev.AS_PUBLISHED_SHUFFLED, ["low", "high"]].min() > 0
    gap = round(lead.value[ev.AS_PUBLISHED] - lead.value[ev.CORRECTED], 2)
    compared = f"{abs(gap):.2f} {'better' if gap > 0 else 'worse'} than" if gap else "the same as"
    page.say(
        f"**{paper.capitalize()}.** Our re-run of the paper's steps scores {compared} the test without leakage.",
        f"With shuffled outcomes it {'still clearly beats' if from_noise else 'does not clearly beat'} guessing.",
    )

# %% [markdown]
# ## What differs in each panel
#
# | Paper | The score | Bear in mind |
# |---|---|---|
# | {doc}`Treatment tree </book/chapters/treatment_tree/index>` | The mean over the nodes of the tree | The paper gives plain accuracy, after balancing its classes. With METABRIC, we have 489 of its 24,368 genes. |
# | {doc}`Multi-omics </book/chapters/multi_omics/index>` | ELMBoost's AUC for five-year survival | With TCGA, we start from its unselected features, because selection that was done before the data reached us cannot be corrected. The paper's label counts early censoring as short survival. |
# | {doc}`Gene test </book/chapters/gene_test/index>` | LASSO's mean over six genes | With van 't Veer's patients, we have log ratios, and the paper used intensities. |
# | {doc}`Survival forests </book/chapters/survival_forests/index>` | The forest's integrated Brier score from clinical variables | No genes are selected for this result, so it has little room to leak. The score depends on the span of time that it covers. |

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Something from nothing.**
# `scores` has a row for each `paper` and `protocol`.
# For the treatment tree, set `from_nothing` to the as-published, shuffled score minus the trivial one.

# %% tags=["solution"]
tree = scores[scores.paper == "treatment tree"].set_index("protocol").value
from_nothing = tree[ev.AS_PUBLISHED_SHUFFLED] - tree[ev.TRIVIAL]

# %% tags=["check"]
wide = scores.pivot(index="paper", columns="protocol", values="value")
page.check(
    from_nothing,
    (wide[ev.AS_PUBLISHED_SHUFFLED] - wide[ev.TRIVIAL])["treatment tree"],
    "The two protocols are `ev.AS_PUBLISHED_SHUFFLED` and `ev.TRIVIAL`.",
)
