# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # From a whole array to twenty probes
#
# The paper begins by asking which few {term}`probes <Probe>`, out of tens of thousands, tell a poor outcome from a good one.
# Here you will run its two selection steps, see how well the chosen probes predict, and learn why the answer depends on when the patients are split.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file; "auto" is the cohort of the paper, or its stand-in
seed: int = 0  # Seeds every split and shuffle (0 to 1000000000)
horizon: float = 5.0  # Years within which an event counts as a poor outcome (0.1 to 50)
repeats: int = 20  # Random splits into training and test patients (2 to 1000)
test_size: float = 0.3  # Share of the patients held out for testing (0.1 to 0.5)
max_missing: float = 0.8  # Probes missing in at least this share of patients are dropped (0.01 to 1)
scale_probes: bool = False  # Whether probes are scaled to equal variance, which the paper does not say
survivors: int = 100  # Probes that survive SVM-RFE (2 to 2000)
step: int = 1  # Probes that SVM-RFE drops between fits (1 to 100000)
svm_c: float = 1.0  # The penalty C of the SVM, which the paper does not give (0.000001 to 1000)
signature_size: int = 20  # Probes kept by mutual information (2 to 200)
information: str = "class"  # What a probe should share information with (one of: class, genes)

# %% tags=["hide-input", "method"]
import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from bclit import cohorts, plots
from bclit import evaluation as ev
from bclit.claims import Runs
from bclit.notebooks.gene_test import paper, runs, study
from bclit.page import Page
from bclit.selection import SVMRFE, DropMissing, MutualInformation, Remembered
from bclit.svm import SVM

# %%
page = Page("gene_test")
patients = page.load(cohort)
expression = patients.blocks["expression"]

# %% [markdown]
# ## The patients
#
# The paper used van ’t Veer's study of 117 young women, and sorted them into good and poor prognosis.
# We call an outcome poor if the event came within the horizon.
# A patient whose follow-up ended sooner has no known class; if there are any, the others are {term}`weighted <Censoring weights>` to stand in for her.

# %%
task = study.outcome_task(patients, horizon)
_, splits = study.make_splits(patients, task, test_size, repeats, seed)

# %% tags=["remove-input"]
poor, good, unknown = (int((task.strata == code).sum()) for code in (1, 0, -1))
event = "the event" if patients.endpoint == "event" else patients.endpoint
outcome = f"{event} within {horizon:g} years"
if not patients.has_follow_up:
    outcome = f"the label {task.classes[1]}"
page.say(
    f"Each has {expression.shape[1]:,} probes, and {page.count(poor)} had {outcome}.",
    f"For {page.count(unknown)} the follow-up was too short to tell." if unknown else "",
    f"Another {page.count(len(patients.without_outcome))} have no outcome, so they cannot help to "
    "select genes; the later pages use them too." if patients.without_outcome else "",
)
if patients.clinical.shape[1]:
    attributes = ev.patient_table(study.everyone(patients)[0], least=page.least)
    caption = "The clinical attributes that are known at diagnosis, with or without an outcome."
    page.table("clinical_attributes", attributes, caption)

# %% [markdown]
# The paper counts eleven clinical attributes.
# In van ’t Veer's table those are a sample number, two outcomes (metastasis and length of follow-up) and eight predictors.
#
# Her arrays report two things for each probe.
# The *log ratio* compares the tumour with a pool of all tumours, and is the usual measure of expression.
# The *intensity* is the overall brightness of the spot.
# The paper used intensities, but our copies hold them for only 39 of her patients, so we use log ratios.
# On her cohort each page also runs the intensities that we have, to see whether they could explain a miss.

# %% tags=["hide-input"]
found = paper.measured(patients, list(paper.TWENTY))
if page.own_cohort:
    intensity = cohorts.vantveer_intensities()
    likeness = intensity[list(found)].corrwith(study.everyone(patients)[1][list(found)])
    page.say(
        f"In the {len(intensity)} patients who have both, the intensity and the log ratio of each "
        f"of the paper's probes correlate at {likeness.min():.2f} to {likeness.max():.2f}, "
        f"with a median of {likeness.median():.2f}."
    )
gaps = expression.isna().mean()
page.say(
    f"{gaps.mean():.1%} of the expression values are missing.",
    f"Probes missing in at least {max_missing:.0%} of the patients are dropped, which takes "
    f"{(gaps >= max_missing).sum():,}; any other gap gets the probe's mean.",
)

# %% [markdown]
# ## The method
#
# A linear support vector machine (SVM) separates the classes with a weighted sum of all probes, $w \cdot x + b$.
# *Recursive feature elimination* (RFE) drops the probe with the smallest $|w_j|$, fits the SVM again, and goes on until few are left.
#
# The survivors are then ranked by *mutual information*, which measures how much knowing one variable tells you about another:
#
# $$
# I(A; B) = \sum_{a, b} p(a, b) \log \frac{p(a, b)}{p(a)\, p(b)} .
# $$
#
# We cut each probe into quartiles to get the probabilities.
# The paper describes the information once as shared between a gene and the class, and once as shared between genes.
# We take the first reading and scale the best score to 1; the parameter `information` gives the second.
# The paper mentions no scaling, so probes that vary more have an advantage unless you set `scale_probes`.
# `Remembered` only saves the survivors, so that later pages need not find them again.

# %% tags=["method"]
def selection_steps(
    max_missing=max_missing, scale_probes=scale_probes, survivors=survivors, step=step,
    svm_c=svm_c, signature_size=signature_size, information=information,
):
    return [
        ("drop", DropMissing(max_missing - 1e-9)),  # The step drops only above its limit.
        ("impute", SimpleImputer(strategy="mean")),
        ("scale", StandardScaler() if scale_probes else "passthrough"),
        ("svm_rfe", Remembered(SVMRFE(survivors, step=step, C=svm_c))),
        ("information", MutualInformation(signature_size, against=information)),
    ]

# %%
selection, svm = selection_steps(), ("svm", SVM(kernel="linear", C=svm_c))
fitted = ev.fit(Pipeline([*selection, svm]), expression.to_numpy(), task)

# %% tags=["hide-input"]
ranker, kept = fitted["information"], expression.columns[runs.chosen(fitted[:-1])]
ours, listed = list(kept[ranker.selected_]), set(found.values())
signature = pd.DataFrame({"probe": ours, "gene": [patients.symbols.get(probe) for probe in ours]})
signature["scaled information"] = ranker.scores_[ranker.selected_]
signature["in the paper's list"] = signature.probe.isin(listed)

# %% tags=["remove-input"]
caption = "The probes selected on all patients with an outcome, best first; compare Table 2."
page.table("signature", signature, caption)
page.say(
    f"This cohort measures {len(found) or 'none'} of the paper's twenty probes.",
    f"SVM-RFE keeps {len(listed & set(kept))} of those, and **our final list has "
    f"{len(listed & set(ours))}**." if found else "",
    "The paper's twenty were those with a score of 0.9 or more; on our scale "
    f"{(ranker.scores_ >= 0.9).sum()} would pass, so we keep a fixed number instead.",
)

# %% [markdown]
# ## How well does the signature predict?
#
# The paper credits its genes with predicting cancer early, but chose them to tell a poor outcome from a good one, and that is all these patients can test.
# It never scores them, so we do, over many random splits.
# **As published**, the probes are chosen on all patients, and only the last SVM is trained on the training part.
# **Corrected**, every step is repeated on the training part alone.
# We run both again with the outcomes **shuffled**, where there is nothing to find.

# %%
def pipeline(size):
    last_choice = ("information", MutualInformation(size, against=information))
    return Pipeline([*selection[:-1], last_choice, svm])


sizes = sorted({signature_size} | {k for k in (2, 5, 10, 20, 50, 100) if k <= len(kept)})
models, X = {f"{size} probes": pipeline(size) for size in sizes}, expression.to_numpy()
main = f"{signature_size} probes"
results = ev.controls(patients.clinical, task, splits) + ev.Results.join(
    ev.evaluate(models, X, task, splits, protocol, keep=runs.chosen, seed=seed)
    for protocol in ev.PROTOCOLS
)

# %% tags=["remove-input"]
label = "Score on test patients (0 to 1)"
scores = results.summary("accuracy", "auc")
headline = scores[scores.model.isin([main, ev.CLINICAL_ONLY, ev.TRIVIAL])]
page.figure(
    "signature_scores",
    plots.intervals(headline, "model", label, hue="protocol", panel="metric"),
    headline,
    f"Mean scores over {repeats} splits, with 95% intervals. A protocol can be trusted only if its "
    "shuffled run is no better than the trivial model, which always answers with the larger class.",
    alt="Accuracy and AUC of the gene signature under each protocol, beside the controls.",
)

# %% tags=["hide-input"]
auc = {protocol: results.estimate((main, protocol), "auc") for protocol in ev.PROTOCOLS}
page.say(
    f"As published, the signature has an AUC of **{auc[ev.AS_PUBLISHED]:.2f}**, and with shuffled "
    f"outcomes the same steps give {auc[ev.AS_PUBLISHED_SHUFFLED]:.2f}.",
    f"Corrected, the AUC is **{auc[ev.CORRECTED]:.2f}**, and {auc[ev.CORRECTED_SHUFFLED]:.2f} when "
    "shuffled.",
)
if patients.clinical.shape[1]:
    page.say(
        f"The clinical attributes alone reach {results.estimate(ev.CLINICAL_ONLY, 'auc'):.2f}; the "
        f"corrected signature minus that is {results.difference(main, ev.CLINICAL_ONLY, 'auc'):+.2f}."
    )
single = Runs(results.by_split((main, ev.AS_PUBLISHED), "auc"))
page.decide(signature_predicts=(single, auc[ev.CORRECTED]))

# %% [markdown]
# Among thousands of probes, some separate any two groups of patients by luck.
# If the test patients help to choose the probes, that luck is still there when they are tested.
# This is {term}`leakage`, and a larger signature has more room for it.

# %% tags=["remove-input"]
by_size = scores[scores.model.isin(models)]
by_size = by_size.assign(probes=by_size.model.str.split().str[0].astype(int)).drop(columns="model")
by_size, size_label = by_size.sort_values("probes", kind="stable"), "Probes in the signature"
page.figure(
    "signature_size",
    plots.curves(by_size, "probes", size_label, label, "protocol", "metric", log_x=True),
    by_size,
    "Scores against the size of the signature, with 95% bands. The gap between the as-published "
    "and the corrected line is the leak.",
    alt="Accuracy and AUC against signature size, with one line for each protocol.",
)

# %% tags=["remove-input"]
steps = by_size.assign(metric=by_size.metric.map(plots.METRIC_NAMES))
steps = steps.rename(columns={"probes": size_label})
page.figure(
    "signature_size_explorer",
    plots.explorer(steps, "metric", size_label, "Measure", label, "protocol", start=signature_size),
    steps,
    "Move the slider to change the size of the signature, and watch the two shuffled runs.",
    alt="An interactive chart of accuracy and AUC under each protocol, with a slider for "
    "signature size.",
)

# %% [markdown]
# ## Would other patients give the same probes?
#
# Each training part is a slightly different set of patients from one study.
# If the list reflects biology, it should change little from one to the next.

# %% tags=["hide-input"]
lists = [expression.columns[positions] for positions in results.kept[main, ev.CORRECTED]]
share = pd.Series(np.concatenate(lists)).value_counts() / len(lists)
stability = pd.DataFrame({"probe": share.index, "value": share.to_numpy()})
stability["gene"] = stability.probe.map(patients.label_of)
stability["list"] = np.where(
    stability.probe.isin(ours), "also chosen on all patients", "not chosen on all patients"
)

# %% tags=["remove-input"]
label = "Share of training sets that chose the probe (0 to 1)"
page.figure(
    "stability",
    plots.bars(stability.head(20), "gene", label, hue="list"),
    stability,
    "The probes chosen most often. A stable method would give bars that all reach 1.",
    alt="Bar chart of how often each probe was selected across training sets.",
)
page.say(
    f"The {repeats} training sets chose {len(share):,} different probes.",
    f"The number chosen more than half the time is {(share > 0.5).sum()}.",
)

# %% [markdown]
# ## The paper's own list
#
# Two of its names do not match their probes: NM_000849 measures GSTM3 and NM_004052 measures BNIP3, where the paper prints GSTM1 and BCL2.
# We follow the probes.

# %% tags=["remove-input"]
theirs = pd.DataFrame({"probe": list(paper.TWENTY)})
theirs["published name"] = [printed for printed, _ in paper.TWENTY.values()]
theirs["gene in this cohort"] = theirs.probe.map({p: patients.label_of(found[p]) for p in found})
theirs["share of training sets"] = theirs.probe.map({p: share.get(found[p], 0.0) for p in found})
caption = "The paper's twenty probes, and how often our training sets chose each."
page.table("published_probes", theirs, caption)

# %% [markdown]
# Could another reading of the paper give its list?
# We try both meanings of the information, with and without scaling.
# On van ’t Veer's cohort we also try the intensities, and a start from the 231 probes that she and her colleagues had already linked to outcome.
# Selection needs an outcome, which only some of the patients with intensities have.

# %% tags=["hide-input"]
starts = {"all probes": (expression, task)}
if page.own_cohort:
    reporters, has_both = cohorts.vantveer_reporters().index, expression.index.isin(intensity.index)
    bright, few = intensity.loc[expression.index[has_both]], patients.take(has_both)
    starts |= {
        "van ’t Veer's 231": (expression[reporters], task),
        f"intensities ({len(few)} patients)": (bright, study.outcome_task(few, horizon)),
        "intensities of van ’t Veer's 231": (bright[reporters], study.outcome_task(few, horizon)),
    }
rows = []
for start, (table, its_task) in starts.items():
    for scaled in (False, True):
        for against in ("class", "genes"):
            steps = selection_steps(scale_probes=scaled, information=against)
            picked = runs.chosen_on_all(steps, table, its_task)
            by_chance = len(picked) * len(listed) / table.shape[1]
            rows.append((start, scaled, against, len(listed & set(picked)), by_chance))
columns = ["start", "scaled", "information with", "of the paper's probes", "by chance"]
readings = pd.DataFrame(rows, columns=columns)
best = readings.loc[readings["of the paper's probes"].idxmax()]

# %% tags=["remove-input"]
if found:
    page.table(
        "selection_readings",
        readings,
        "Every reading that we tried, with how many of the paper's probes it selects, and how many "
        "a list drawn at random from its start would hold.",
    )
else:
    page.say("This cohort measures none of the paper's probes, so no reading can select them.")
if page.own_cohort:
    page.say(
        f"**{theirs.probe.isin(reporters).sum()} of the paper's 20** are among her "
        f"{len(reporters)}, against {pd.Index(ours).isin(reporters).sum()} of our {len(ours)}.",
        "She chose hers on most of these same patients, so the paper's list cannot be tested "
        "fairly on this cohort, and no shuffle of ours can show that.",
    )

# %% tags=["hide-input"]
scaling = "scaled" if best["scaled"] else "unscaled"
reading = f"the most favourable of the {len(readings)} that we tried, which starts from "
reading += f"{best['start']}, {scaling}, and ranks by information with the {best['information with']}"
counts = [len(listed & set(chosen)) for chosen in lists]
recovered = ev.refitted_interval(counts, splits, counts=True).clipped(0, len(listed))
most = Runs([best["of the paper's probes"]], reading)
page.decide(**paper.if_measured(found, 20, twenty_probes=(most, recovered)))

# %% [markdown]
# ## Verdicts

# %% tags=["remove-input"]
page.verdicts()

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Price the leak.**
# `results.difference(first, second, metric)` compares two runs split by split, and a run is a pair such as `("5 probes", ev.CORRECTED)`.
# Set `leak` to the mean AUC that the smallest signature, `f"{sizes[0]} probes"`, gains by being chosen before the split.

# %% tags=["solution"]
smallest = f"{sizes[0]} probes"
leak = results.difference((smallest, ev.AS_PUBLISHED), (smallest, ev.CORRECTED), "auc").value
page.say(f"Choosing {smallest} before the split changes their AUC by {leak:+.2f}.")

# %% [markdown] tags=["solution"]
# Both runs have the same patients, splits and SVM, so the difference is what the test patients' vote on the probes is worth.

# %% tags=["check"]
first = by_size[(by_size.probes == sizes[0]) & (by_size.metric == "auc")].set_index("protocol")
hint = "Subtract the corrected run from the as-published one, and take `.value`."
page.check(leak, first.value[ev.AS_PUBLISHED] - first.value[ev.CORRECTED], hint)

# %% [markdown] tags=["exercise"]
# **2. Find the planted leak.**
# A colleague keeps the 20 probes whose class means differ most, and then tests with great care.
# Here is her analysis of **simulated** probes, which are pure noise.

# %%
noise, coin = np.random.default_rng(0).normal(size=(80, 2000)), np.arange(80) % 2


def auc_of(model, probes):
    tested = ev.evaluate({"it": model}, probes, ev.Classification(coin), ev.kfold(coin, 5))
    return tested.estimate("it", "auc").value


top = SelectKBest(k=20).fit_transform(noise, coin)
page.say(f"Her AUC is {auc_of(SVM(kernel='linear'), top):.2f}.")

# %% [markdown] tags=["exercise"]
# Set `repaired` to a pipeline that does the same job without the leak, and try it with `auc_of(repaired, noise)`.

# %% tags=["solution"]
repaired = Pipeline([("select", SelectKBest(k=20)), ("svm", SVM(kernel="linear"))])
page.say(f"Repaired, the AUC is {auc_of(repaired, noise):.2f}.")

# %% [markdown] tags=["solution"]
# Her probes were chosen with the test patients' outcomes.
# As a step of the pipeline the selection sees only training patients, and noise scores about 0.5.

# %% tags=["check"]
def selects_honestly(answer):
    planted = noise + 2 * np.outer(coin, np.arange(2000) < 5)
    selects = ev.fit(answer, noise, ev.Classification(coin))[-1].n_features_in_ <= 200
    return selects and auc_of(answer, noise) < 0.75 < auc_of(answer, planted)


hint = "It should keep a few probes as one of its steps, find real ones, and find nothing in noise."
page.check(repaired, selects_honestly, hint)
