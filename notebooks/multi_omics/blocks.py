# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Which kinds of data add information?
#
# The paper (Dhillon and Singh, 2020) joins five *blocks*, or kinds of measurement on a tumour, because it expects each to add something, and the microscope images above all.
# It also says that protein matters greatly and {term}`copy number` very little, but it reports no model that leaves a block out.
# Here you will test what each block adds, by taking it away from the others, and by adding it to the clinical variables.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file; "auto" is the cohort of the paper, or its stand-in
seed: int = 0  # Seeds every split and shuffle (0 to 1000000000)
horizon: float = 5.0  # Years that divide short-term from long-term survivors (0.1 to 50)
repeats: int = 20  # Random splits into training and test patients (2 to 1000)
test_size: float = 0.3  # Share of the patients held out for testing (0.1 to 0.5)
threshold: str = "youden"  # The risk that divides predicted short-term from long-term survivors: youden maximises sensitivity plus specificity, and share predicts the same proportion of short-term survivors as in the training patients (one of: youden, share)
event: str = "status_file"  # The event in our run of the paper's steps: death, or status_file, the indicator of Sun and others, whose event is being alive and well at the last visit (one of: death, status_file)
max_missing: float = 0.1  # Features missing in more than this share of patients are dropped (0 to 1)
clusters: int = 5  # Clusters for k-means imputation, which the paper does not give (1 to 50)
max_p: float = 0.5  # Genes pass the differential-expression filter below this p-value (0.000001 to 1)
baseline_width: float = 1.0  # Standard deviations from the median that count as baseline expression (0 to 5)
features: dict = {"expression": 50, "copy_number": 10, "methylation": 40, "protein": 120, "images": 130}  # Features kept from each block; any other block keeps 50
kernel: str = "linear"  # The hidden layer of the ELM models (one of: linear, rbf, poly, random)
l1_ratio: float = 0.5  # The share of the lasso in the elastic net, which the paper calls alpha (0.01 to 1)
members: int = 100  # Models in each ensemble (1 to 5000)
folds: int = 3  # Folds of the cross-validation that tunes a model within its training patients (2 to 20)
block_model: str = "ELMBoost"  # The model that is fitted with and without each block (one of: ELMBJ, ELMBJEN, ELMCox, ELMCoxEN, ELMCoxBoost, ELMBoost)
block_penalty: float = 4.0  # A block added to the clinical model gets a ridge penalty of this times its number of features (0.001 to 1000)

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from bclit import evaluation as ev
from bclit import plots
from bclit.baselines import Cox
from bclit.claims import Runs, Untested
from bclit.markup import counted, precision
from bclit.notebooks.multi_omics import columns, measures, runs
from bclit.notebooks.multi_omics.preparation import preparation
from bclit.notebooks.multi_omics.twelve_models import make_machines
from bclit.page import Page

page = Page("multi_omics")
patients = page.load(cohort)
unselected = columns.load_unselected(page)
columns.introduce(page)
first_cohort, second_cohort = map(columns.described, (patients, unselected))
design = measures.Design(horizon, test_size, repeats, seed, threshold)
recipe = {"features": features, "horizon": horizon, "max_missing": max_missing}
recipe |= {"clusters": clusters, "max_p": max_p, "baseline_width": baseline_width}
model = make_machines(kernel, True, l1_ratio, members, folds, seed)[block_model]

# %% [markdown]
# ## Each block alone, and each left out
#
# A block may predict well alone and still add nothing, if the others carry the same information.
# So we fit one of {doc}`the paper's models </notebooks/multi_omics/twelve_models>` to each block alone, and to all the blocks but one.
# The paper puts the blocks on different scales, which gives some of them little influence on the model.
# For a fair comparison, on this page we scale every feature to a variance of 1.


# %%
def combinations(blocks):
    sets = {"all blocks": blocks}
    if len(blocks) > 1:
        sets |= {f"{block} alone": [block] for block in blocks}
        sets |= {f"without {b}": [x for x in blocks if x != b] for b in blocks}
    return sets


def pipelines(group, prepare, sets, model):
    return {
        name: Pipeline([("prepare", prepare), ("keep", columns.only(group, kept)), ("model", model)])
        for name, kept in sets.items()
    }

# %% [markdown]
# ## Each block added to the clinical variables
#
# A doctor already knows clinical variables such as age and stage, so the useful question is what a block adds to those.
# We start from the {term}`clinical model`, a {term}`Cox model` of those variables, and add the block's features to it.
# A {term}`penalty` shrinks the coefficients, to limit overfitting.
# If all were shrunk alike, the few clinical variables would be lost among hundreds of features.
# So we shrink the clinical coefficients only as much as when they are fitted alone.
# The more features a block has, the harder we shrink each feature's coefficient, so that a large block has about as much influence as a small one.
# A block's ridge penalty is its number of features times the parameter `block_penalty`, which is fixed beforehand.


# %%
class BesideClinical(Cox):
    def fit(self, X, y):
        clinical = X.columns.str.startswith("clinical__")
        own = ev.ShrunkenCox().fit(X.loc[:, clinical], y).alpha_
        variance = X.var(ddof=0).clip(lower=1e-9)
        self.alpha = np.where(clinical, own, block_penalty * np.sum(~clinical) * variance)
        return super().fit(X, y)


blocks, added = list(unselected.blocks), {}
prepare, X = preparation(unselected, "weight", **recipe), columns.side_by_side(unselected)
if not unselected.clinical.columns.empty:
    prepare, X = columns.with_clinical(prepare, unselected)
    added = {f"clinical + {block}": [columns.CLINICAL, block] for block in blocks}
if len(added) > 1:
    added["clinical + all blocks"] = [columns.CLINICAL, *blocks]

corrected = pipelines(unselected, prepare, combinations(blocks), model)
corrected |= pipelines(unselected, prepare, added, BesideClinical(standardise=False))

# %% [markdown]
# Only the corrected run adds blocks to the clinical variables, since the paper's models use none.


# %%
task = measures.Ranking(unselected.y, design)
results = ev.evaluate(corrected, X, task, runs.make_splits(unselected, design))
results += runs.controls(unselected, design, ev.CORRECTED)

prepare = preparation(patients, "short", **recipe)
published = pipelines(patients, prepare, combinations(list(patients.blocks)), model)
results += runs.run(published, patients, design, ev.AS_PUBLISHED, event, brief=True)

# %% [markdown]
# ## Results
#
# With the paper's steps, we measure the {term}`AUC` for *the paper's label*, which counts everyone with under five years of {term}`follow-up` as a short-term survivor.
# By default our run of those steps follows the code that came with Sun's table, and trains the model to {doc}`predict the last visit in place of death </notebooks/multi_omics/twelve_models>`.
# Like that code, we take the event to predict from the table's *status column*, which marks the women who were alive and well at that visit.
# In the corrected run, we measure Uno's {term}`C-index` for the real event (in TCGA, death).
# Guessing gives 0.5 for both.

# %% tags=["remove-input"]
judged_by = {ev.AS_PUBLISHED: "auc", ev.CORRECTED: "uno_c"}
panels = {ev.AS_PUBLISHED: "AUC for the paper's label", ev.CORRECTED: "Uno's C-index"}
scores = results.summary("auc", "uno_c")
scores = scores[scores.metric == scores.protocol.map(judged_by)]
shown = scores[~scores.model.isin(added)].assign(panel=lambda rows: rows.protocol.map(panels))
shown = shown.sort_values("protocol", kind="stable")
shown["kind"] = shown.protocol.mask(shown.model.isin([ev.CLINICAL_ONLY, ev.TRIVIAL]), shown.model)
shown["model"] = shown.model.str.replace("copy_number", "copy number")
page.figure(
    "block_scores",
    plots.intervals(shown, "model", "Value in test patients", "kind", "panel", 0.5),
    scores,
    f"{block_model} on each set of blocks, over {repeats} splits, with 95% intervals. The left "
    f"panel is our run of the paper's steps on {first_cohort}, and the right is the corrected run "
    f"on {second_cohort}. The panels differ in their measure, so compare the rows within each. The "
    "trivial model gives every patient the same risk.",
    alt="Results for each block alone and for all blocks but one, as published and corrected.",
)

# %% [markdown]
# Those intervals are wide partly because some splits are easy for every model, and others hard.
# Comparing two models split by split removes that variation, and gives the gain from each block.

# %% tags=["hide-input"]
def gain(block, added_to, with_it, without):
    ends = {"without": results.estimate(without, "uno_c").value}
    ends["with"] = results.estimate(with_it, "uno_c").value
    change = results.difference(with_it, without, "uno_c")
    return {"block": block, "added to": added_to} | ends | vars(change)


others = blocks if len(blocks) > 1 else []
gains = [gain(block, "the other blocks", "all blocks", f"without {block}") for block in others]
for name in added:
    block = name.removeprefix("clinical + ")
    gains.append(gain(block, "the clinical model", name, ev.CLINICAL_ONLY))
gains = pd.DataFrame(gains)

# %% tags=["remove-input"]
if len(gains):
    shown = gains.assign(panel="Added to " + gains["added to"])
    shown["block"] = shown.block.str.replace("copy_number", "copy number")
    page.figure(
        "block_gains",
        plots.intervals(shown, "block", "Gain in Uno's C-index", panel="panel", reference=0),
        gains,
        f"The gain from adding each block, in the corrected run on {second_cohort}, with 95% "
        "intervals. A block is shown to add information only if its whole interval lies to the "
        "right of zero.",
        alt="The gain in C-index from adding each block.",
    )
    top, events = gains.loc[gains.value.idxmax()], ev.status_at(unselected.y, horizon)[0].sum()
    form = precision(top["without"], top["with"])
    page.say(
        f"Of {counted(len(gains), 'comparison')}, **{(gains.low > 0).sum() or 'none'}** showed a clear",
        "gain, with the whole interval above zero. The most favourable result comes from adding",
        f"{top['block']} to {top['added to']}, which takes the C-index from",
        f"{top['without']:{form}} to {top['with']:{form}}.",
        # With the counts of the chapter's first page, this one could give away a small one.
        f"With {events} events by {horizon:g} years, a small gain could go unseen." * (not page.private),
    )
if len(blocks) == 1:
    page.say("This cohort has one block, so there is none to take away.")

# %% [markdown]
# The paper makes two claims about its blocks: that images add information, and that protein matters far more than copy number.
# We do not know whether its models predicted the last visit or death, so on Sun's table we try both.
# The verdicts use the last visit, unless you change the parameter `event`.

# %% tags=["hide-input"]
contrasts = {
    "images_add": ("all blocks", "without images"),
    "protein_over_copies": ("protein alone", "copy_number alone"),
}
possible = {claim: pair for claim, pair in contrasts.items() if set(pair) <= set(published)}
events, by_event = {"death": patients.endpoint}, {"death": results}
if columns.preselected(patients):
    events["status_file"] = "the status column"
    needed = {name: published[name] for pair in possible.values() for name in pair}
    other = "death" if event == "status_file" else "status_file"
    by_event = {event: results}
    by_event[other] = runs.run(needed, patients, design, ev.AS_PUBLISHED, other, brief=True)
gaps = {
    (claim, each): found.difference(*((name, ev.AS_PUBLISHED) for name in pair), "auc")
    for claim, pair in possible.items()
    for each, found in by_event.items()
}


def evidence(claim):
    if claim not in possible:
        return (Untested("This cohort lacks the blocks that the claim compares."),) * 2
    first, second = (results.by_split((name, ev.AS_PUBLISHED), "auc") for name in possible[claim])
    reading = f"the model predicts {runs.predicted(patients, event)}"
    return Runs(first - second, reading), results.difference(*possible[claim], "uno_c")


# %% tags=["remove-input"]
if gaps:
    wording = {
        "images_add": "with images minus without",
        "protein_over_copies": "protein alone minus copy number alone",
    }
    readings = pd.DataFrame(
        {"difference in AUC": wording[claim], "event": f"with {events[each]} as the event"} | vars(gap)
        for (claim, each), gap in gaps.items()
    )
    caption = f"Mean differences in our run of the paper's steps on {first_cohort}, with 95% "
    caption += "intervals. Under “Reproduced?” below, each split is called a run, and the brackets "
    caption += "give the range of the central 95% of splits, not an interval for the mean."
    page.table("block_readings", readings, caption, across="event", digits=3)

# %% tags=["hide-input"]
page.decide(**{claim: evidence(claim) for claim in contrasts})

# %% [markdown]
# Sun's table and the rebuilt data have different image features.
# The image features in the rebuilt data came without patient identifiers, so we {doc}`matched them to patients by the order of the rows </book/manual/data>`, which could be wrong.
# A finding about these features is not a finding about everything that a slide can show.
#
# ## Verdicts

# %% tags=["remove-input"]
page.verdicts()

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Count the wins.**
# `results.by_split(name, "uno_c")` gives a model's corrected C-index on each split.
# Set `wins` to the number of splits on which `"all blocks"` beats the trivial model, whose name is `ev.TRIVIAL`.
# Why would even a win on every split not amount to that many separate pieces of evidence?

# %% tags=["solution"]
ours = results.by_split("all blocks", "uno_c")
wins = (ours > results.by_split(ev.TRIVIAL, "uno_c")).sum()
page.say(f"It wins on {wins} of {repeats} splits.")

# %% [markdown] tags=["solution"]
# The splits reuse the same patients, so a chance pattern in this cohort appears in all of them.

# %% tags=["check"]
above_chance = np.sum(results.by_split("all blocks", "uno_c") > 0.5)
page.check(wins, above_chance, "Compare the two, split by split.")
