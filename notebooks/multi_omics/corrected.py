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
# Would any of the twelve models tell a doctor something that she does not already know?
# Here you will score them on true outcomes against the three controls, and trace the paper's best score down one correction at a time.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file; "auto" is the cohort of the paper, or its stand-in
seed: int = 0  # Seeds every split and shuffle (0 to 1000000000)
horizon: float = 5.0  # Years that divide short from long survival (0.1 to 50)
repeats: int = 20  # Random splits into training and test patients (2 to 1000)
test_size: float = 0.3  # Share of the patients held out for testing (0.1 to 0.5)
threshold: str = "youden"  # How training risks set the cut between short and long (one of: youden, share)
max_missing: float = 0.1  # Features missing in more than this share of patients are dropped (0 to 1)
clusters: int = 5  # Clusters for k-means imputation, which the paper does not give (1 to 50)
max_p: float = 0.5  # Genes pass the differential-expression filter below this p-value (0.000001 to 1)
baseline_width: float = 1.0  # Standard deviations from the median that count as baseline expression (0 to 5)
features: dict = {"expression": 50, "copy_number": 10, "methylation": 40, "protein": 120, "images": 130}  # Features kept from each block; any other block keeps 50
kernel: str = "linear"  # The hidden layer of the machines (one of: linear, rbf, poly, random)
standardise: bool = False  # Whether the machines give every feature unit variance, overriding the scaling of each block
l1_ratio: float = 0.5  # The share of the lasso in the elastic net, which the paper calls alpha (0.01 to 1)
members: int = 100  # Machines in each ensemble (1 to 5000)
trees: int = 300  # Trees in the survival forest (1 to 10000)
folds: int = 3  # Folds of the cross-validation that tunes a model within its training patients (2 to 20)

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sksurv.util import Surv

from bclit import evaluation as ev
from bclit import plots
from bclit.notebooks.multi_omics import columns, figures, measures, runs
from bclit.notebooks.multi_omics.preparation import preparation
from bclit.notebooks.multi_omics.published import BASELINES, MACHINES, TABLE_5
from bclit.notebooks.multi_omics.twelve_models import make_machines, make_rivals
from bclit.page import Page

page = Page("multi_omics")
patients = page.load(cohort)
unselected = columns.load_unselected(page)
design = measures.Design(horizon, test_size, repeats, seed, threshold)
recipe = {"features": features, "horizon": horizon, "max_missing": max_missing}
recipe |= {"clusters": clusters, "max_p": max_p, "baseline_width": baseline_width}

# %% [markdown]
# ## Four runs
#
# The preparation and the twelve models are those of the earlier pages.
# These runs start from blocks that we have not selected, so the two protocols share their patients and splits.
# Each also runs shuffled, with every patient given another's features.


# %%
def experiment(group, protocol, names=MACHINES + BASELINES, event="death", censored=None):
    censored = censored or measures.CENSORED[protocol]
    models = make_machines(kernel, standardise, l1_ratio, members, folds, seed)
    models |= make_rivals(censored, horizon, l1_ratio, trees, folds, seed)
    prepare = preparation(group, censored, **recipe)
    pipelines = runs.behind(prepare, {name: models[name] for name in names})
    return runs.run(pipelines, group, design, protocol, event)


results = runs.controls(unselected, design, ev.CORRECTED)
for protocol in reversed(ev.PROTOCOLS):
    results += experiment(unselected, protocol)

# %% [markdown]
# ## Against the controls
#
# Uno's {term}`concordance` asks whether a model puts pairs of patients in the right order, up to the horizon.
# The clinical-only control is a {term}`Cox model` on splines of the clinical variables, with a penalty chosen in the training patients.

# %% tags=["hide-input"]
twelve = MACHINES + BASELINES
uno = figures.in_order(results.summary("uno_c"))
honest = uno[uno.protocol == ev.CORRECTED]
honest = honest.assign(kind=honest.model.mask(honest.model.isin(twelve), ev.CORRECTED))
best = max(twelve, key=lambda name: np.nan_to_num(results.estimate(name, "uno_c").value))
if has_clinic := not unselected.clinical.columns.empty:
    clinic = results.estimate(ev.CLINICAL_ONLY, "uno_c")
    gains = [results.difference(name, ev.CLINICAL_ONLY, "uno_c", len(twelve)) for name in twelve]

# %% tags=["remove-input"]
page.figure(
    "corrected_scores",
    plots.intervals(honest, "model", "Uno's C (0.5 is chance)", hue="kind", reference=0.5),
    honest,
    f"Corrected concordance over {repeats} splits, with 95% intervals. Further right is better.",
    alt="The concordance of twelve models and the controls.",
)
page.say(
    f"ELMBoost's concordance is **{results.estimate('ELMBoost', 'uno_c'):.2f}**.",
    f"The highest of the twelve is that of {best}, at {results.estimate(best, 'uno_c'):.2f}.",
)
if has_clinic:
    wins, losses = sum(gain.high < 0 for gain in gains), sum(gain.low > 0 for gain in gains)
    page.say(
        f"The clinical variables ({', '.join(unselected.clinical)}) reach **{clinic:.2f}**.",
        f"With intervals that hold for all twelve at once, they clearly beat {wins or 'none'}",
        f"of the models and clearly lose to {losses or 'none'}.",
    )

# %% [markdown]
# For comparison, Herrmann and others (2020, doi:10.1093/bib/bbaa167) compared multi-omics survival models on 18 TCGA cancers, and on average only one did slightly better than a Cox model of clinical variables.
# For breast cancer their best concordance was about 0.64, and about the same from clinical data alone.
#
# ## With nothing to find
#
# After shuffling there is nothing to find, so an honest score is 0.5.
# Anything clearly above that is made by choosing features before the split.
# The shuffles are independent of each other, so their intervals are narrower than those of real splits, which share their patients' luck.

# %% tags=["hide-input"]
def own_score(protocol):
    """As published, the AUC for the paper's label; corrected, Uno's C."""
    return "auc" if protocol.startswith(ev.AS_PUBLISHED) else "uno_c"


def mean_of_twelve(protocol):
    scores = [results.by_split((name, protocol), own_score(protocol)) for name in twelve]
    return results.interval(("ELMBoost", protocol), pd.DataFrame(scores).mean(), within=(0, 1))


shown = pd.DataFrame(
    {"model": name, "protocol": p, "metric": own_score(p)}
    | vars(results.estimate((name, p), own_score(p)))
    for p in ev.PROTOCOLS
    for name in twelve
)
leaky, sound = map(mean_of_twelve, (ev.AS_PUBLISHED_SHUFFLED, ev.CORRECTED_SHUFFLED))

# %% tags=["remove-input"]
page.figure(
    "four_protocols",
    plots.explorer(shown, "protocol", "model", "Protocol", "Test score", start="ELMBoost"),
    shown,
    "Each protocol's own score, with 95% intervals: as published the AUC for the paper's label, "
    "and corrected Uno's C. Move the slider to change model.",
    alt="The score of each model as published, corrected, and under both with shuffled outcomes.",
)
page.say(
    f"On shuffled data the twelve models average **{leaky:.2f} as published**, and",
    f"**{sound:.2f} corrected**.",
    "So the order of the steps alone makes a score out of nothing." if leaky.low > 0.5 else "",
)

# %% [markdown]
# ## One correction at a time
#
# We now follow the paper's best model, ELMBoost, from its published AUC to its corrected concordance.
# Both scores are the chance of putting two patients in the right order: the first by the paper's label, and the second by who had the event first.
# One step selects on true status, but still before the split, and so differs from the corrected run in {term}`leakage` alone.
# It may score high: the selection now leaks the very outcome that is scored, so half a correction can be worse than none.

# %%
def real_and_shuffled(group, real, shuffled, **reading):
    first = experiment(group, ev.AS_PUBLISHED, real, **reading)
    return first + experiment(group, ev.AS_PUBLISHED_SHUFFLED, shuffled, **reading)


# Asking for the same models as the previous page did reuses its work.
by_death = start = results
if unselected is not patients:
    by_death = real_and_shuffled(patients, MACHINES, ["ELMBoost"])
    start = real_and_shuffled(patients, twelve, MACHINES, event="status_file")
pair = ["ELMBJEN", "ELMBoost"]
half_corrected = real_and_shuffled(unselected, pair, ["ELMBoost"], censored="weight")

# %% tags=["hide-input"]
def step(name, found, metric, protocol=ev.AS_PUBLISHED):
    row = {"step": name, "protocol": protocol} | vars(found.estimate(("ELMBoost", protocol), metric))
    return row | {"shuffled": found.estimate(("ELMBoost", f"{protocol}, shuffled"), metric).value}


def luckiest(protocol):
    return start.by_split(("ELMBoost", protocol), "auc").max()


how = "Last visit as the event, on preselected features" if start is not by_death else "The paper's steps and label"
steps = [
    {"step": "The paper's AUC", "protocol": "published", "value": TABLE_5.auc["ELMBoost"]},
    {"step": f"{how}, best of {repeats} splits", "protocol": ev.AS_PUBLISHED}
    | {"value": luckiest(ev.AS_PUBLISHED), "shuffled": luckiest(ev.AS_PUBLISHED_SHUFFLED)},
    step("Average the splits", start, "auc"),
]
if start is not by_death:
    steps.append(step(f"Take {patients.endpoint} as the event", by_death, "auc"))
steps.append(step("Score by concordance, not by the paper's label", by_death, "uno_c"))
if unselected is not patients:
    rebuild = "Rebuild the data, and select by the paper's label before the split"
    steps.append(step(rebuild, results, "uno_c"))
steps.append(step("Select by who had the event, still before the split", half_corrected, "uno_c"))
steps.append(step("Select within the training patients", results, "uno_c", ev.CORRECTED))
if has_clinic:
    steps.append({"step": "Clinical variables alone", "protocol": ev.CLINICAL_ONLY} | vars(clinic))

# %% tags=["remove-input"]
cause = "Counting short follow-up as short survival, choosing features beforehand"
if start is not by_death:
    cause = "Predicting length of follow-up in place of death, from features chosen beforehand"
rebuilt = "" if unselected is patients else ", on data that we had to rebuild"
left = f"Tested fairly{rebuilt}, it ranks survival with a score of"
left += f" **{results.estimate('ELMBoost', 'uno_c').value:.2f}**, where a coin gets 0.50"
page.story(
    pd.DataFrame(steps, columns=["step", "protocol", "value", "low", "high", "shuffled"]),
    "AUC, then concordance (0.5 is a coin)",
    claimed="Five kinds of data tell who will live for five years, with a score (AUC) of "
    f"**{TABLE_5.auc['ELMBoost']:.2f}** out of 1.",
    arises=f"{cause}, and quoting the best of {repeats} tries, gives "
    f"**{luckiest(ev.AS_PUBLISHED):.2f}**.",
    left=f"{left} and the clinical record {clinic.value:.2f}." if has_clinic else f"{left}.",
    reference=0.5,
)

# %% tags=["hide-input"]
for name in pair:
    before = half_corrected.by_split((name, ev.AS_PUBLISHED), "uno_c")
    within = results.by_split(name, "uno_c")
    page.say(
        f"On the same patients, labels and splits, selecting before the split takes {name} from",
        f"{within.mean():.2f} to {before.mean():.2f}, a change of",
        f"**{results.interval(name, before - within, (-1, 1)):+.2f}**.",
    )
if columns.preselected(patients):
    page.say(
        "The shared table's features were chosen before it reached us, so shuffling cannot show",
        "what that choice added to the steps that use it.",
    )

# %% [markdown]
# ## Verdicts
#
# The paper makes no comparison with the clinic or with shuffled data.
# Its claims about these models are judged in {doc}`/notebooks/multi_omics/twelve_models`, on this same corrected run.

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Find the leak.**
# The cell below scores a machine on pure noise, and keeps the test patients out of its fit.
# Its score is too good all the same.
# Find the leak, and set `mended` to a `Pipeline` that takes the same steps and can be given `noise` as it is.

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
page.say(f"Concordance on noise: {concordance(ELMBJ(), sieve.fit_transform(noise, y)):.2f}.")

# %% tags=["solution"]
mended = Pipeline([("sieve", sieve), ("model", ELMBJ())])
page.say(f"Concordance on noise: {concordance(mended, noise):.2f}.")

# %% [markdown] tags=["solution"]
# The filter saw every patient's outcome before the split.
# Inside the pipeline it sees the training patients alone, and the score falls to about 0.5.

# %% tags=["check"]
def is_mended(model):
    planted = noise - 2 * np.outer(np.log(y["time"]), np.arange(2000) < 5)
    filters = model.fit(noise, y)[:-1].transform(noise).shape[1] < 2000
    return filters and concordance(model, noise) < 0.6 < concordance(model, planted)


page.check(mended, is_mended, "Which line uses `y` before the patients are split?")
