# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # From thousands of features to 350
#
# The paper (Dhillon and Singh, 2020) has five *blocks*, or kinds of measurement on a tumour, most with thousands of *features*, or columns.
# It cleans each block in its own way, and keeps the 350 features that best tell short-term from long-term survivors.
# Here you will follow those steps block by block, and see how much the selection depends on which patients it is made from.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file; "auto" is the cohort of the paper, or its stand-in
seed: int = 0  # Seeds every split and shuffle (0 to 1000000000)
horizon: float = 5.0  # Years that divide short-term from long-term survivors (0.1 to 50)
max_missing: float = 0.1  # Features missing in more than this share of patients are dropped (0 to 1)
clusters: int = 5  # Clusters for k-means imputation, which the paper does not give (1 to 50)
max_p: float = 0.5  # Genes pass the differential-expression filter below this p-value (0.000001 to 1)
baseline_width: float = 1.0  # Standard deviations from the median that count as baseline expression (0 to 5)
features: dict = {"expression": 50, "copy_number": 10, "methylation": 40, "protein": 120, "images": 130}  # Features kept from each block; any other block keeps 50
deals: int = 3  # Random divisions of the patients into halves, to compare the features that each half selects (1 to 100)

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

from bclit import evaluation as ev
from bclit import plots
from bclit.errors import BclitError
from bclit.notebooks.multi_omics import columns
from bclit.page import Page

page = Page("multi_omics")
page.load(cohort)
patients = columns.load_unselected(page)
columns.introduce(page)
blocks, y, where = columns.blocks_of(patients), patients.y, columns.described(patients)

# %% [markdown]
# ## The steps
#
# These are the steps of the paper's Table 2.
# They start from unselected features, so on this page we run them on the rebuilt data, and not on Sun's table.
#
# 1. **Drop** the features that are missing in over a tenth of patients.
# 2. **Impute** the remaining missing values: group similar patients by k-means clustering, and fill each gap from the patient's group.
# 3. For gene {term}`expression` alone, **filter** the genes by a t-test, and **code** each value as under-expressed, baseline or over-expressed.
# 4. **Rank** the features by their gain ratio, which is defined below, and keep the best.
# 5. **Scale** {term}`copy number` and {term}`methylation` to a mean of 0 and a standard deviation of 1, and protein to run from 0 to 1.
#
# For the ranking, each feature's range is divided into intervals at *cut points*.
# The minimum description length (MDL) rule accepts a cut point only if it separates the two kinds of survivor well enough, so a feature may get none.
# The *gain ratio* says how much we learn about a patient's label $Y$, short-term or long-term survivor, from knowing which interval her value falls in.
# With $H$ for entropy, a measure of uncertainty, it is
#
# $$
# \text{gain ratio} = \frac{H(Y) - H(Y \mid \text{interval})}{H(\text{interval})} .
# $$
#
# A feature with no cut point has a gain ratio of zero.
# Scaling does not affect the ranking, so we do it last, when few features are left.

# %% tags=["method", "hide-input"]
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from bclit.baselines import AtHorizon
from bclit.notebooks.multi_omics import columns
from bclit.selection import (
    DifferentialExpression,
    DropMissing,
    KMeansImputer,
    MDLFilter,
    ThreeLevels,
)


# %% tags=["method"]
def block_steps(
    block, count, censored, horizon=horizon, max_missing=max_missing,
    clusters=clusters, max_p=max_p, baseline_width=baseline_width,
):
    steps = [("drop", DropMissing(max_missing)), ("impute", KMeansImputer(clusters))]
    rank = AtHorizon(MDLFilter("gain_ratio", count), horizon, censored)
    if block == "expression":
        differs = AtHorizon(DifferentialExpression(max_p), horizon, censored)
        coding = [("filter", differs), ("code", ThreeLevels(baseline_width))]
        return Pipeline([*steps, *coding, ("rank", rank)])
    scale = MinMaxScaler() if block in ("protein", "images") else StandardScaler()
    return Pipeline([*steps, ("rank", rank), ("scale", scale)])


# %% [markdown]
# Every model of this chapter takes its features from these steps, with the blocks side by side.
# The features of Sun's table were already selected, and its genes coded as in step 3, so that table needs nothing but scaling.
# A block with no missing values skips the first two steps, which would change nothing.

# %% tags=["method"]
def preparation(patients, censored, features=features, **recipe):
    steps = {}
    for block, table in columns.blocks_of(patients).items():
        own = block_steps(block, columns.count_for(block, features, patients), censored, **recipe)
        if columns.preselected(patients):
            steps[block] = own[:1] if block in ("expression", "images") else own[-1:]
        else:
            steps[block] = own if table.isna().any(axis=None) else own[2:]
    return columns.joined(patients, steps)

# %% [markdown]
# The paper leaves five things open.
# Here is how we settle them; each of the first four has a parameter that you can change.
#
# - The paper removes “10% missing values”. We take that to mean the features that are missing in more than that share of the patients; `max_missing` sets the share.
# - It filters genes by a test that it does not name, at $p < 0.5$, which half of all uninformative genes would pass. We use a t-test at that level; if you think that 0.5 is a misprint for 0.05, change `max_p`.
# - It reports 130 image features in one place and 196 in another. We keep 130, as Sun's table does; the parameter `features` can ask for 196.
# - In step 3 it calls a gene's expression “baseline” if it is zero, but does not say on what scale. We count as baseline every value near the gene's median; `baseline_width` says how near, in standard deviations.
# - It does not say how it selected among its 1,991 image features, and does not scale them. We leave the image features of Sun's table as they are. In the rebuilt data, or your own cohort, we rank and scale image features as we do protein, because their units differ widely.
#
# Filtering and ranking need a yes-or-no label, and there are two ways to make one.
#
# - **The paper's label** calls everyone with under five years of {term}`follow-up` a short-term survivor, even if she was alive at her last visit ({term}`censored <Censoring>`).
# - **The corrected label** says who really had the event (in TCGA, death) within five years. It leaves out those who were censored earlier, and gives the others {term}`censoring weights` to make up for them.
#
# In TCGA those weights make any sign of a recent diagnosis seem to predict death, as {doc}`/notebooks/multi_omics/cohort` shows.
# That can lead to a worse selection of features, but it cannot inflate a model's C-index, as long as the test patients play no part in the selection.

# %%
def choose(block, censored, rows=slice(None)):
    steps = block_steps(block, columns.count_for(block, features, patients), censored)
    return steps.fit(blocks[block].to_numpy()[rows], y[rows])


def kept(steps, block):
    return set(steps.get_feature_names_out(blocks[block].columns))


labels = {"the paper's label": "short", "the corrected label": "weight"}
fitted = {(block, label): choose(block, labels[label]) for block in blocks for label in labels}

# %% tags=["hide-input"]
def features_left(block):
    steps, corrected = (fitted[block, label] for label in labels)
    chosen = list(kept(steps, block))
    return {
        "block": block,
        "features at the start": blocks[block].shape[1],
        "left after dropping": steps["drop"].get_support().sum(),
        "left after the t-test": steps["rank"].n_features_in_,
        "with a gain ratio above 0": steps["rank"].selector_.n_passed_,
        "kept": len(chosen),
        "kept, not counting duplicates": len(blocks[block][chosen].T.drop_duplicates()),
        "also kept with the corrected label": len(kept(corrected, block).intersection(chosen)),
    }


funnel = pd.DataFrame(map(features_left, blocks))
informative = {
    label: sum(fitted[block, label]["rank"].selector_.n_passed_ for block in blocks)
    for label in labels
}

# %% tags=["remove-input"]
page.table(
    "funnel",
    funnel,
    f"The number of features left after each step, with the paper's label and all of {where}. "
    "Dropping removes the features with too many missing values. "
    "Only expression goes through the t-test. A block keeps a fixed number, even if fewer have a "
    "gain ratio above 0. Two features are duplicates if they are equal in "
    "every patient, as the copy numbers of neighbouring genes can be.",
)
first, second = (n or "none" for n in informative.values())
page.say(
    f"The number of features with a gain ratio above zero is {first} with the paper's label, and",
    f"{second} with the corrected label. If a block has too few, we fill its remaining places with",
    "the features that best separate the two kinds of survivor at a single cut point, even though",
    "the MDL rule rejected it.",
    f"Of the {funnel.kept.sum()} features kept with the paper's label,",
    f"**{funnel['also kept with the corrected label'].sum()}** are also kept with the corrected one.",
)

# %% tags=["remove-input"]
ratios = pd.DataFrame(
    {"rank": rank, "block": block, "label": label, "value": value}
    for (block, label), steps in fitted.items()
    for rank, value in enumerate(np.sort(steps["rank"].selector_.scores_)[::-1][:50], 1)
)
if ratios.value.any():
    axes, start = ("Rank of the feature", "Gain ratio (0 to 1)"), ratios.block[ratios.value.idxmax()]
    page.figure(
        "gain_ratios",
        plots.explorer(ratios, "rank", "block", *axes, hue="label", lines=True, start=start),
        ratios,
        f"The highest gain ratios in {where}, in falling order, with one line for each label. Move "
        "the slider to choose a block. A gain ratio of zero means that the MDL rule accepted no cut "
        "point for that feature.",
        alt="Gain ratio against rank for each block, under the paper's label and the corrected one.",
    )
else:
    page.say("The MDL rule accepted no cut point in any feature, so every gain ratio is zero.")

# %% [markdown]
# ## Would other patients give the same features?
#
# We divide the patients at random into two halves, and select features from each half separately.
# Features that really matter should be selected in both halves, more often than chance would give.

# %%
def agreement(block, censored, split):
    halves = (split.train, split.test)
    first, second = (kept(choose(block, censored, rows), block) for rows in halves)
    return len(first & second) / len(first)


dealt = ev.holdout(y["event"], 0.5, repeats=deals, seed=seed)
try:
    agreed = [
        (block, label, np.mean([agreement(block, labels[label], split) for split in dealt]))
        for block, label in fitted
    ]
except BclitError:
    agreed = []
    page.say("Half of this cohort has too few patients or events to select features from.")

# %% tags=["remove-input"]
if agreed:
    chance = funnel.assign(label="expected by chance", value=funnel.kept / funnel["left after dropping"])
    stability = pd.DataFrame(agreed, columns=["block", "label", "value"])
    stability = pd.concat([stability, chance[stability.columns]], ignore_index=True)
    shown = stability.assign(block=stability.block.str.replace("copy_number", "copy number"))
    axis = "Share of one half's features that the other half also keeps"
    page.figure(
        "stability",
        plots.intervals(shown, "block", axis, hue="label"),
        stability,
        f"Agreement between the features selected in two halves of {where}, averaged over {deals} "
        "random divisions. A selection that agrees no better than chance is unlikely to carry over "
        "to other patients. If a block keeps most of its features, even random selections agree well.",
        alt="Agreement between the features chosen by two halves of the cohort, beside chance.",
    )

# %% [markdown]
# As the paper describes its steps, it selects features once, from all its patients, and sets test patients aside afterwards.
# The test patients have then helped to select the features, which is {term}`leakage`.
# Our corrected runs repeat every step in each split, from the training patients alone.
#
# ## Verdicts
#
# The paper makes no claim about which features it kept, and does not list them.
# {doc}`/notebooks/multi_omics/corrected` measures how the models' results change when features are selected before the split.

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Filter pure noise.**
# The array `noise` below holds 2,000 genes of random numbers.
# Fit the t-test filter, `DifferentialExpression(max_p=0.5)`, to it and the label `y["time"] >= horizon`.
# Set `passed` to the share of these meaningless genes that it keeps.

# %%
noise = np.random.default_rng(seed).normal(size=(len(y), 2000))

# %% tags=["solution"]
sieve = DifferentialExpression(max_p=0.5).fit(noise, y["time"] >= horizon)
passed = sieve.get_support().mean()
page.say(f"The share that passes is {passed:.3f}.")

# %% [markdown] tags=["solution"]
# When genes are unrelated to the label, their p-values are spread evenly from 0 to 1, so about half pass.

# %% tags=["check"]
from scipy.stats import ttest_ind

p_values = ttest_ind(noise[y["time"] >= horizon], noise[y["time"] < horizon]).pvalue
page.check(passed, np.mean(p_values < 0.5), "Take the mean of `get_support()`.", tolerance=0.002)
