# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What is left after correction?
#
# The paper (Dhillon and Singh, 2020) predicts survival from five *blocks*, or kinds of measurement on a tumour.
# Would its six models, or the six older methods with which it compares them, tell a doctor more than clinical variables such as age and stage?
# Here you will judge all twelve by who really had the event (in the paper, death), and then follow the paper's best model, ELMBoost, step by step from the paper's result to the corrected one.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file; "auto" is the cohort of the paper, or its stand-in
seed: int = 0  # Seeds every split and shuffle (0 to 1000000000)
horizon: float = 5.0  # Years that divide short-term from long-term survivors (0.1 to 50)
repeats: int = 20  # Random splits into training and test patients (2 to 1000)
test_size: float = 0.3  # Share of the patients held out for testing (0.1 to 0.5)
threshold: str = "youden"  # The risk that divides predicted short-term from long-term survivors: youden maximises sensitivity plus specificity, and share predicts the same proportion of short-term survivors as in the training patients (one of: youden, share)
event: str = "status_file"  # The event in our run of the paper's steps: death, or status_file, the indicator of Sun and others, whose event is being alive and well at the last visit (one of: death, status_file)
reported: str = "best"  # Whether our run of the steps of the paper reports its best split or the mean of them all (one of: best, mean)
max_missing: float = 0.1  # Features missing in more than this share of patients are dropped (0 to 1)
clusters: int = 5  # Clusters for k-means imputation, which the paper does not give (1 to 50)
max_p: float = 0.5  # Genes pass the differential-expression filter below this p-value (0.000001 to 1)
baseline_width: float = 1.0  # Standard deviations from the median that count as baseline expression (0 to 5)
features: dict = {"expression": 50, "copy_number": 10, "methylation": 40, "protein": 120, "images": 130}  # Features kept from each block; any other block keeps 50
kernel: str = "linear"  # The hidden layer of the ELM models (one of: linear, rbf, poly, random)
standardise: bool = False  # Whether the ELM models give every feature unit variance, overriding the scaling of each block
l1_ratio: float = 0.5  # The share of the lasso in the elastic net, which the paper calls alpha (0.01 to 1)
members: int = 100  # Models in each ensemble (1 to 5000)
trees: int = 300  # Trees in the survival forest (1 to 10000)
folds: int = 3  # Folds of the cross-validation that tunes a model within its training patients (2 to 20)

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sksurv.util import Surv

from bclit import evaluation as ev
from bclit import plots
from bclit.claims import Runs
from bclit.markup import precision
from bclit.notebooks.multi_omics import columns, figures, measures, runs
from bclit.notebooks.multi_omics.preparation import preparation
from bclit.notebooks.multi_omics.published import BASELINES, MACHINES, TABLE_5
from bclit.notebooks.multi_omics.twelve_models import make_machines, make_rivals
from bclit.page import Page

page = Page("multi_omics")
patients = page.load(cohort)
unselected = columns.load_unselected(page)
columns.introduce(page)
where = columns.described(unselected)
design = measures.Design(horizon, test_size, repeats, seed, threshold)
recipe = {"features": features, "horizon": horizon, "max_missing": max_missing}
recipe |= {"clusters": clusters, "max_p": max_p, "baseline_width": baseline_width}

# %% [markdown]
# ## Four runs of each model
#
# The features are prepared as in {doc}`/notebooks/multi_omics/preparation`, and {doc}`/notebooks/multi_omics/twelve_models` describes the models.
# We run each model in two ways, on the same patients and the same random splits into training and test patients.
#
# - In the **as-published** run, features are selected from all the patients before the split. We keep those that best predict *the paper's label*, which counts everyone with under five years of {term}`follow-up` as a short-term survivor.
# - In the **corrected** run, features are selected from the training patients alone. We keep those that best predict who really had the event.
#
# We then repeat both with {term}`shuffled outcomes`: each patient's outcome is paired with another patient's features, so that there is nothing to find.
# All four runs use the rebuilt data, so that they can be compared fairly.
# We use Sun's table only further down, in the steps from the paper's C-index to the corrected one.


# %%
def experiment(group, protocol, names=MACHINES + BASELINES, censored=None, **scoring):
    censored = censored or measures.CENSORED[protocol]
    models = make_machines(kernel, standardise, l1_ratio, members, folds, seed)
    models |= make_rivals(censored, horizon, l1_ratio, trees, folds, seed)
    prepare = preparation(group, censored, **recipe)
    pipelines = runs.behind(prepare, {name: models[name] for name in names})
    return runs.run(pipelines, group, design, protocol, **scoring)


# A brief run leaves out the measures that need a threshold.
results = runs.controls(unselected, design, ev.CORRECTED)
for protocol in reversed(ev.PROTOCOLS):
    results += experiment(unselected, protocol, brief=protocol != ev.CORRECTED)

# %% [markdown]
# ## Against the clinical model
#
# The {term}`C-index` is the chance that, of two patients, the one with the higher predicted risk has the event first; guessing gives 0.5.
# Here we use Uno's form of it, which stops at the {term}`horizon` and allows for {term}`censoring`.
# The {term}`clinical model` is a {term}`Cox model` of the clinical variables alone, and the trivial model gives every patient the same risk.

# %% tags=["hide-input"]
twelve = MACHINES + BASELINES
uno = figures.in_order(results.summary("uno_c"))
uno = uno[uno.protocol == ev.CORRECTED]
uno = uno.assign(kind=uno.model.mask(uno.model.isin(twelve), ev.CORRECTED))
best = max(twelve, key=lambda name: np.nan_to_num(results.estimate(name, "uno_c").value))
if has_clinical := not unselected.clinical.columns.empty:
    gains = [results.difference(name, ev.CLINICAL_ONLY, "uno_c", len(twelve)) for name in twelve]

# %% tags=["remove-input"]
page.figure(
    "corrected_scores",
    plots.intervals(uno, "model", "Uno's C-index (0.5 is chance)", hue="kind", reference=0.5),
    uno,
    f"The corrected C-index of each model over {repeats} splits of {where}, with 95% intervals. "
    "The names that begin with ELM are the paper's models. Further right is better.",
    alt="The C-index of the twelve models, the clinical model and the trivial model.",
)
page.say(
    f"In the corrected run, ELMBoost has a C-index (Uno's) of **{results.estimate('ELMBoost', 'uno_c'):.2f}**.",
    "That is the highest of the twelve." if best == "ELMBoost" else
    f"Of the twelve models, {best} has the highest, at {results.estimate(best, 'uno_c'):.2f}.",
)
if has_clinical:
    wins, losses = sum(gain.high < 0 for gain in gains), sum(gain.low > 0 for gain in gains)
    compared = f"is clearly better than {wins or 'none'} of the twelve models, and clearly worse"
    compared += f" than {losses or 'none'}"
    page.say(
        f"The clinical model ({', '.join(unselected.clinical)}) has",
        f"**{results.estimate(ev.CLINICAL_ONLY, 'uno_c'):.2f}**. After allowing for twelve",
        f"comparisons, it {compared if wins or losses else 'differs clearly from none of them'}.",
    )

# %% [markdown]
# Others have found the same difficulty.
# [Herrmann and others (2020)](https://doi.org/10.1093/bib/bbaa167) compared survival models that join several molecular blocks, on 18 cancers in TCGA.
# On average only one did slightly better than a Cox model of clinical variables.
# For breast cancer their best C-index was about 0.64, and clinical variables alone gave about the same.
#
# ## With shuffled outcomes
#
# After shuffling there is nothing to find, so an unbiased {term}`AUC` or C-index is 0.5.
# Anything clearly above that comes from {term}`leakage`: the test patients helped to select the features.
# We shuffle afresh for each split, so luck averages out over the splits, and these intervals are narrower than those for real outcomes.

# %% tags=["hide-input"]
def own_measure(protocol):
    """As published, the AUC for the paper's label; corrected, Uno's C-index."""
    return "auc" if protocol.startswith(ev.AS_PUBLISHED) else "uno_c"


def mean_of_twelve(protocol):
    values = [results.by_split((name, protocol), own_measure(protocol)) for name in twelve]
    return results.interval(("ELMBoost", protocol), pd.DataFrame(values).mean(), within=(0, 1))


shown = pd.DataFrame(
    {"model": name, "protocol": p, "metric": own_measure(p)}
    | vars(results.estimate((name, p), own_measure(p)))
    for p in ev.PROTOCOLS
    for name in twelve
)
leaky, sound = map(mean_of_twelve, (ev.AS_PUBLISHED_SHUFFLED, ev.CORRECTED_SHUFFLED))

# %% tags=["remove-input"]
page.figure(
    "four_protocols",
    plots.explorer(shown, "protocol", "model", "Run", "AUC or C-index", start="ELMBoost"),
    shown,
    f"The four runs on {where}, with 95% intervals. The as-published runs show the AUC for the "
    "paper's label, and the corrected runs show Uno's C-index. Move the slider to choose a model.",
    alt="Each model's result as published and corrected, with real and with shuffled outcomes.",
)
page.say(
    f"With shuffled outcomes, the twelve models average an AUC of **{leaky:.2f}** in the",
    f"as-published run, and a C-index of **{sound:.2f}** in the corrected run.",
    "So selecting features before the split is enough to beat chance." if leaky.low > 0.5 else "",
)

# %% [markdown]
# ## From the paper's C-index to the corrected one
#
# The paper leads with an AUC of 0.85 for its label, but our corrected run has no AUC to set beside that, because {doc}`too few women were followed for five years </notebooks/multi_omics/cohort>`.
# The paper also reports Harrell's C-index over all follow-up, which is 0.64 for ELMBoost.
# To compare like with like, we use that measure at every step below, so the values differ a little from Uno's above.
#
# With the default parameters, our first analysis makes the two assumptions about the paper that {doc}`bring us nearest to its AUCs </notebooks/multi_omics/twelve_models>`, and the next steps drop them one at a time.
# One is that it reported only the split whose test set gave the best AUC.
# The other is that its models, like those in Sun's code, treated a living woman's last visit, and not death, as the event to predict.
# That code takes the event from the *status column* of Sun's table, which marks the women who were alive and well at their last visit.
# The last step, to the corrected run, changes both the patients from whom features are selected and what those features must predict: the real event, in place of the paper's label.

# %%
def real_and_shuffled(real, shuffled, event):
    first = experiment(patients, ev.AS_PUBLISHED, real, event=event)
    return first + experiment(patients, ev.AS_PUBLISHED_SHUFFLED, shuffled, event=event)


# Asking for the same models as the previous page did reuses its work.
by_status = columns.preselected(patients) and event == "status_file"
start = by_death = real_and_shuffled(twelve, MACHINES, "status_file" if by_status else "death")
if by_status:
    by_death = real_and_shuffled(MACHINES, ["ELMBoost"], "death")

# %% tags=["hide-input"]
def step(name, found, protocol=ev.AS_PUBLISHED):
    real, shuffled = (
        found.estimate(("ELMBoost", p), "harrell_c") for p in (protocol, f"{protocol}, shuffled")
    )
    return {"step": name, "protocol": protocol, **vars(real), "shuffled": shuffled.value}


single, null = (
    measures.single_runs(start, "ELMBoost", reported, protocol)
    for protocol in (ev.AS_PUBLISHED, ev.AS_PUBLISHED_SHUFFLED)
)
in_paper, ours = TABLE_5.loc["ELMBoost"], single.mean()
how = "Our run of its steps" + ", predicting the last visit in place of death" * by_status
outcome = runs.predicted(patients)
steps = [{"step": "The best model in the paper", "protocol": "in the paper", "value": in_paper.harrell_c}]
if reported == "best":
    first = {"step": f"{how}, in the test set with the best AUC", "protocol": ev.AS_PUBLISHED}
    steps.append(first | {"value": ours.harrell_c, "shuffled": null.harrell_c.mean()})
steps.append(step(f"Average over all {repeats} test sets" if reported == "best" else how, start))
if by_status:
    steps.append(step(f"Predict {outcome}", by_death))
new_data = "Change to data that we rebuilt, with partly different women and measurements"
if unselected is not patients:
    steps.append(step(new_data, results))
last = f"Choose measurements that predict {outcome}, without using the test patients"
steps.append(step(last, results, ev.CORRECTED))
corrected = results.estimate("ELMBoost", "harrell_c")
if has_clinical:
    clinical = results.estimate(ev.CLINICAL_ONLY, "harrell_c")
    name = "For comparison: clinical model"
    steps.append({"step": name, "protocol": ev.CLINICAL_ONLY} | vars(clinical))

# %% tags=["remove-input"]
choices = ["do the same"] * by_status
choices += [f"report the best of {repeats} random test sets"] * (reported == "best")
arises = "The paper's short-term survivors include living women with short follow-up"
arises += (
    ", so predicting the length of follow-up gives a high AUC. An earlier study's code, which the "
    "paper may have followed, treats a living patient's last visit, not death, as the event"
) * by_status + ". "
arises += f"If we {' and '.join(choices)}, we" if choices else "With the paper's steps, we"
arises += f" get an AUC of **{ours.auc:.3f}** and a C-index of {ours.harrell_c:.3f}."
missed = measures.missed(ours, in_paper)
if not page.own_cohort:
    arises += " These are not the paper's patients."
elif "auc" not in missed:
    searched = len(choices) == 2
    arises += " We tried several analyses and show this one because it matches the paper's AUC." * searched
    if missed:
        arises += f" We {'still ' * searched}miss {len(missed)} of the paper's 8 other"
        arises += f" performance measures by over {measures.NEAR}."

left = "Corrected, the C-index is"
if unselected is not patients:
    before, after = (r.estimate(("ELMBoost", ev.AS_PUBLISHED), "harrell_c") for r in (by_death, results))
    left = (
        f"With death as the event, the C-index is {before.value:.3f}, but test patients had helped "
        "to select the model's measurements. To redo that selection we rebuilt the data from public "
        f"sources. The paper's steps then give {after.value:.3f}. "
        "Selecting predictors of death without the test patients gives"
    )
left += f" **{corrected}**"
left += f", against {clinical.value:.3f} for the clinical model." if has_clinical else "."
page.story(
    pd.DataFrame(steps, columns=["step", "protocol", "value", "low", "high", "shuffled"]),
    "Harrell's C-index (0.5 is chance, 1 is perfect)",
    claimed="Five kinds of tumour data together predict survival. The best model has a C-index "
    f"of **{in_paper.harrell_c:.2f}** for who dies first, and an AUC of {in_paper.auc:.2f} for "
    "telling five-year survivors from short-term survivors. Guessing gives 0.5 for both.",
    arises=arises,
    left=left,
    reference=0.5,
)

# %% tags=["remove-input"]
if page.own_cohort and missed:
    page.say(
        "Our results with the paper's steps differ from its Table 5 by more than 0.05 in",
        f"{figures.listed(missed)}.",
    )
if columns.preselected(patients):
    page.say(
        "Until the change to the rebuilt data, our rows in the figure use Sun's table, whose features",
        "were selected before we got it. We cannot repeat that selection after shuffling, so the",
        "crosses in those rows cannot tell us whether it inflated the C-index.",
    )

# %% tags=["hide-input"]
reading = runs.reading(patients, design, event, reported)
page.decide(concordance=(Runs(single.harrell_c, reading), corrected))

# %% [markdown]
# ## What leakage alone can add
#
# The corrected run selects features differently in two ways: it leaves out the test patients, and it uses the real outcome in place of the paper's label.
# To isolate the first, we select the features that best predict who really had the event, but still from all the patients before the split.
# This run differs from the corrected one only in its leakage.
# The leak can be larger here than with the paper's steps, because the selection now sees the very outcome by which the test patients are judged.

# %%
pair = ["ELMBJEN", "ELMBoost"]
leaked = experiment(unselected, ev.AS_PUBLISHED, pair, "weight", brief=True)
leaked += experiment(unselected, ev.AS_PUBLISHED_SHUFFLED, ["ELMBoost"], "weight", brief=True)

# %% tags=["hide-input"]
for name in pair:
    before = leaked.by_split((name, ev.AS_PUBLISHED), "harrell_c")
    within = results.by_split(name, "harrell_c")
    form = precision(within.mean(), before.mean())
    page.say(
        f"On {where}, selecting by the real outcome in all the patients, and not just the training",
        f"patients, takes {name}'s C-index (Harrell's) from",
        f"{within.mean():{form}} to {before.mean():{form}}, a change of",
        f"**{results.interval(name, before - within, (-1, 1)):+{form}}**.",
    )
on_nothing = leaked.estimate(("ELMBoost", ev.AS_PUBLISHED_SHUFFLED), "harrell_c")
page.say(f"With shuffled outcomes, the same leakage gives ELMBoost a C-index of {on_nothing:.2f}.")

# %% [markdown]
# ## Verdicts
#
# The paper makes no comparison with a clinical model or with shuffled outcomes.
# Its other claims about these models are judged in {doc}`/notebooks/multi_omics/twelve_models`, on this same corrected run.

# %% tags=["remove-input"]
page.verdicts()

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Find the leak.**
# The cell below filters 2,000 features of random numbers, and then fits a model to the training patients alone.
# Its C-index in the test patients is well above 0.5 all the same.
# Find the leak, and set `mended` to a `Pipeline` that takes the same steps without leaking, starting from the unfiltered array `noise`.

# %%
from bclit.baselines import AtHorizon
from bclit.elm import ELMBJ
from bclit.selection import DifferentialExpression


def concordance(model, X):
    task = ev.Survival(y, ev.time_grid(y, horizon), curves=False)
    splits = ev.holdout(y["event"], repeats=5)
    return ev.evaluate({"model": model}, X, task, splits).estimate("model", "uno_c").value


random = np.random.default_rng(0)
y = Surv.from_arrays(np.ones(200, dtype=bool), random.exponential(horizon, 200))
noise = random.normal(size=(200, 2000))

sieve = AtHorizon(DifferentialExpression(max_p=0.02), horizon)
page.say(f"The C-index on random numbers is {concordance(ELMBJ(), sieve.fit_transform(noise, y)):.2f}.")

# %% tags=["solution"]
mended = Pipeline([("sieve", sieve), ("model", ELMBJ())])
page.say(f"The C-index on random numbers is {concordance(mended, noise):.2f}.")

# %% [markdown] tags=["solution"]
# The filter saw every patient's outcome before the split.
# Inside the pipeline it sees the training patients alone, and the C-index falls to about 0.5.

# %% tags=["check"]
def is_mended(model):
    planted = noise - 2 * np.outer(np.log(y["time"]), np.arange(2000) < 5)
    filters = model.fit(noise, y)[:-1].transform(noise).shape[1] < 2000
    return filters and concordance(model, noise) < 0.6 < concordance(model, planted)


page.check(mended, is_mended, "Which line uses `y` before the patients are split?")
