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
# A microarray measures the activity, or {term}`expression`, of a tumour's genes with tens of thousands of {term}`probes <Probe>`, each for one gene.
# Gupta and Gupta (2020) begin by asking which few probes tell a poor outcome from a good one; such a list is called a {term}`signature`.
# Here you will run their two selection steps, see how well the chosen probes predict, and learn why the answer depends on when the test patients are set aside.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file; "auto" is the cohort of the paper, or its stand-in
seed: int = 0  # Seeds every split and shuffle (0 to 1000000000)
horizon: float = 5.0  # Years within which an event counts as a poor outcome (0.1 to 50)
repeats: int = 20  # Random splits into training and test patients (2 to 1000)
test_size: float = 0.3  # Share of the patients held out for testing (0.1 to 0.5)
max_missing: float = 0.8  # Probes missing in at least this share of patients are dropped (0.01 to 1)
scale_probes: bool = False  # Whether probes are scaled to equal variance; the paper does not say whether it scaled them
survivors: int = 100  # Probes that survive SVM-RFE (2 to 2000)
step: int = 1  # Probes that SVM-RFE drops between fits (1 to 100000)
svm_c: float = 1.0  # The penalty C of the SVM, which the paper does not give (0.000001 to 1000)
signature_size: int = 20  # Probes kept by mutual information (2 to 200)
information: str = "class"  # Whether probes are ranked by their mutual information with the outcome class or with the other genes (one of: class, genes)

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
study.say_who_else(page, patients)
expression = patients.blocks["expression"]

# %% [markdown]
# ## The patients
#
# The paper used van ’t Veer's study of 117 young women, and divided them into two groups by whether their cancer spread to another organ ({term}`metastasis`).
# We call an outcome *poor* if that event came within a fixed time, the {term}`horizon`.
# (If you run the page on another cohort, it uses that cohort's own outcome.)
# A patient whose follow-up ended sooner, without an event, is {term}`censored <Censoring>`: we leave her out and {term}`weight <Censoring weights>` the others to make up for her.
#
# The paper counts eleven "clinical attributes".
# In van ’t Veer's table those are a sample number, two outcomes (metastasis and length of follow-up) and eight clinical variables.
# Besides age, size and {term}`grade`, they record growth into vessels (`angioinvasion`), immune cells in the tumour (`lymphocytic_infiltrate`), the percentage of cells with oestrogen and progesterone receptors (`er_percent`, `pr_percent`) and an inherited *BRCA* mutation (`brca_carrier`).

# %%
task = study.outcome_task(patients, horizon, page)
_, splits = study.make_splits(patients, task, test_size, repeats, seed)

# %% tags=["remove-input"]
poor, _, unknown = page.counts(*(int((task.strata == code).sum()) for code in (1, 0, -1)))
event = "the event" if patients.endpoint == "event" else patients.endpoint
if patients.has_follow_up:
    outcome = f"{event} within {task.horizon:g} years"
else:
    outcome = f"the label {task.classes[1]}"
page.say(
    f"Each patient has {expression.shape[1]:,} probes.",
    f"Of the {len(patients):,} patients with a recorded outcome, {poor} had {outcome}.",
    f"For {unknown} the follow-up was too short to tell." if (task.strata < 0).any() else "",
)
if patients.clinical.shape[1]:
    table = ev.patient_table(study.everyone(patients)[0])
    caption = (
        "The clinical variables known at diagnosis, for all patients, with or without a recorded "
        "outcome. In a yes-or-no variable, 1 means yes."
    )
    page.table("clinical_attributes", table, caption, most=200)

# %% [markdown]
# Van ’t Veer's arrays report two numbers for each probe.
# The *log ratio* compares the tumour with a pool of all the tumours, and is the usual measure of expression.
# The *intensity* is the overall brightness of the probe's spot.
# The paper used intensities, but we could get them for only 39 of the 117 patients, so we use log ratios.
# We also try those 39 patients' intensities, to see whether they explain any difference from the paper.

# %% tags=["hide-input"]
found = paper.measured(patients, list(paper.TWENTY))
if page.own_cohort:
    intensity = cohorts.vantveer_intensities()
    likeness = intensity[list(found)].corrwith(study.everyone(patients)[1][list(found)])
    page.say(
        f"In the {len(intensity)} patients who have both, the correlation between intensity and "
        f"log ratio ranges from {likeness.min():.2f} to {likeness.max():.2f} across the paper's "
        f"twenty probes, with a median of {likeness.median():.2f}."
    )
gaps = expression.isna().mean()
if gaps.any():
    page.say(
        f"Of all the expression values, {gaps.mean():.1%} are missing.",
        f"We drop any probe that is missing in at least {max_missing:.0%} of the patients "
        f"({(gaps >= max_missing).sum():,} here), and fill the other gaps with the probe's mean.",
    )

# %% [markdown]
# ## The method
#
# A linear {term}`support vector machine` (SVM) separates poor outcomes from good ones with a weighted sum of all probes, $w \cdot x + b$.
# *Recursive feature elimination* (RFE) drops the probe with the smallest weight $|w_j|$, fits the SVM again, and goes on until few are left: 100 in the paper.
# Together they are called SVM-RFE.
#
# The surviving probes are then ranked by *mutual information*, which measures how much knowing a variable $A$ tells you about another, $B$:
#
# $$
# I(A; B) = \sum_{a, b} p(a, b) \log \frac{p(a, b)}{p(a)\, p(b)} .
# $$
#
# Here $A$ is the quartile in which a patient's value of the probe falls.
# $p(a)$ is the share of patients with $A = a$, $p(b)$ the share with $B = b$, and $p(a, b)$ the share with both.
# The paper describes $B$ in two ways: in one place it is the outcome, and in another it is a second gene.
# We take $B$ to be the outcome.
# If you set the parameter `information` to `"genes"`, each probe is ranked instead by its average mutual information with the other surviving probes.
#
# The paper does not mention scaling the probes to equal variance, so we do not, which favours the probes that vary most.
# The parameter `scale_probes` turns scaling on.
# In the code, `Remembered` only saves the result of SVM-RFE, so that later pages need not compute it again.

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
signature["mutual information (best = 1)"] = ranker.scores_[ranker.selected_]
signature["in the paper's list"] = signature.probe.isin(listed)

# %% tags=["remove-input"]
page.table(
    "signature",
    signature,
    "Our signature, selected on all patients with an outcome, best first; compare the paper's "
    "Table 2. A dash means that we cannot name the probe's gene.",
)
page.say(
    f"This cohort measures {study.some(len(found), 20)} probes that the paper lists.",
    f"SVM-RFE keeps {len(listed & set(kept)) or 'none'} of those. After the ranking by mutual information, "
    f"our signature includes **{len(listed & set(ours)) or 'none'} of the paper's probes**." if found else "",
)
page.say(
    "The paper keeps the probes whose mutual information reaches 0.9, but does not say on what scale.",
    "Our table divides each probe's mutual information by that of the best probe.",
    f"On that scale, a cut-off of 0.9 would keep {(ranker.scores_ >= 0.9).sum()} of the {len(kept)} probes "
    f"left by SVM-RFE. We keep the best {len(ours)} instead of using a cut-off.",
)

# %% [markdown]
# ## How well does the signature predict?
#
# The paper says that its genes can detect cancer early.
# But it chose them to tell a poor outcome from a good one, and that is all that we can test with these data.
# It does not measure how well they do so; we do, by splitting the patients into a training set and a test set many times.
# We follow two protocols.
#
# - In **our run of the paper's steps** (`AS_PUBLISHED` in the code), the probes are chosen on all patients, and only the final SVM is limited to the training set.
# - In the **corrected** analysis, every step is repeated on the training set alone.
#
# We run both again on {term}`shuffled outcomes`, where there is nothing to find.
# For comparison, the {term}`clinical model` uses the clinical variables alone, and the *trivial* model always predicts the commoner outcome.
# We measure accuracy and the {term}`AUC`: the chance that a patient with a poor outcome is given a higher risk than one with a good outcome, which is 0.5 for a guess.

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
label = "On test patients (0 to 1)"
scores = results.summary("accuracy", "auc")
headline = scores[scores.model.isin([main, ev.CLINICAL_ONLY, ev.TRIVIAL])]
page.figure(
    "signature_scores",
    plots.intervals(headline, "model", label, hue="protocol", panel="metric"),
    headline,
    f"Accuracy and AUC, as means over {repeats} splits with 95% intervals. A protocol can be "
    "trusted only if, on shuffled outcomes, it does no better than the trivial model.",
    alt="Accuracy and AUC of the gene signature under each protocol, beside the controls.",
)

# %% tags=["hide-input"]
auc = {protocol: results.estimate((main, protocol), "auc") for protocol in ev.PROTOCOLS}
page.say(
    f"In our run of the paper's steps, the signature has an AUC of **{auc[ev.AS_PUBLISHED]}**.",
    f"On shuffled outcomes, the same steps give {auc[ev.AS_PUBLISHED_SHUFFLED]}.",
    f"Corrected, the AUC is **{auc[ev.CORRECTED]}**, and {auc[ev.CORRECTED_SHUFFLED]} on shuffled "
    "outcomes.",
)
if patients.clinical.shape[1]:
    page.say(
        f"The clinical model has an AUC of {results.estimate(ev.CLINICAL_ONLY, 'auc')}.",
        "The corrected signature's AUC minus the clinical model's is "
        f"{results.difference(main, ev.CLINICAL_ONLY, 'auc'):+.3f}.",
    )
page.decide(signature_predicts=(auc[ev.AS_PUBLISHED], auc[ev.CORRECTED]))

# %% [markdown]
# Among thousands of probes, some separate any two groups of patients by luck.
# If the test patients help to choose the probes, that luck is still there when they are tested.
# This is {term}`leakage`, and the next two figures show how it changes with the size of the signature.

# %% tags=["remove-input"]
by_size = scores[scores.model.isin(models)]
by_size = by_size.assign(probes=by_size.model.str.split().str[0].astype(int)).drop(columns="model")
by_size, size_label = by_size.sort_values("probes", kind="stable"), "Probes in the signature"
page.figure(
    "signature_size",
    plots.curves(by_size, "probes", size_label, label, "protocol", "metric", log_x=True),
    by_size,
    "Accuracy and AUC against the size of the signature, with 95% bands. The gap between "
    "our run of the paper's steps and the corrected analysis is due to leakage.",
    alt="Accuracy and AUC against signature size, with one line for each protocol.",
)

# %% tags=["remove-input"]
steps = by_size.assign(metric=by_size.metric.map(plots.METRIC_NAMES))
steps = steps.rename(columns={"probes": size_label})
page.figure(
    "signature_size_explorer",
    plots.explorer(steps, "metric", size_label, "Measure", label, "protocol", start=signature_size),
    steps,
    "The same results, for the signature size that you set with the slider. On shuffled outcomes "
    "there is nothing to find, so if the paper's steps reach a higher accuracy or AUC than the "
    "corrected analysis, the difference is due to leakage.",
    alt="An interactive chart of accuracy and AUC under each protocol, with a slider for "
    "signature size.",
)

# %% [markdown]
# ## Would other patients give the same probes?
#
# Each training set is a slightly different group of patients from one study.
# If the signature singles out the genes that matter most, it should change little from one set to the next.

# %% tags=["hide-input"]
lists = [expression.columns[positions] for positions in results.kept[main, ev.CORRECTED]]
share = pd.Series(np.concatenate(lists)).value_counts() / len(lists)
stability = pd.DataFrame({"probe": share.index, "value": share.to_numpy()})
stability["gene"] = stability.probe.map(patients.label_of)
stability["list"] = pd.Categorical.from_codes(
    1 - stability.probe.isin(ours), ["in our signature from all patients", "not in that signature"]
)

# %% tags=["remove-input"]
label = "Share of training sets that chose the probe (0 to 1)"
page.figure(
    "stability",
    plots.bars(stability.head(20), "gene", label, hue="list"),
    stability,
    "The probes chosen most often in the corrected analysis. Each is labelled with its gene's name, "
    "where we know it. If every training set chose the same probes, every bar would reach 1.",
    alt="Bar chart of how often each probe was selected across training sets.",
)
page.say(
    f"Between them, the {repeats} training sets chose {len(share):,} different probes.",
    f"Of those, **{(share > 0.5).sum() or 'none'}** appeared in more than half of the signatures.",
)

# %% [markdown]
# ## The paper's own list
#
# Two of the gene names in the paper's list do not match their probes: NM_000849 measures GSTM3 and NM_004052 measures BNIP3, where the paper prints GSTM1 and BCL2.
# We use the genes that the probes really measure.
# Wherever else the table below gives a probe two different names, the paper's is an older name for the same gene.

# %% tags=["remove-input"]
theirs = pd.DataFrame({"probe": list(paper.TWENTY)})
theirs["gene named in the paper"] = [printed for printed, _ in paper.TWENTY.values()]
theirs["gene in this cohort"] = theirs.probe.map({p: patients.label_of(found[p]) for p in found})
theirs["share of our signatures that include it"] = theirs.probe.map({p: share.get(found[p], 0.0) for p in found})
caption = "The paper's twenty probes, and how often our training sets chose each."
page.table("published_probes", theirs, caption)

# %% [markdown]
# Could another version of the paper's method give its list?
# We try both meanings of mutual information, each with and without scaling the probes.
# On van ’t Veer's cohort we also try the intensities, and we try starting from the 231 probes that she and her colleagues had already linked to the outcome.
# Selection needs an outcome, so it can use only some of the 39 patients with intensities.

# %% tags=["hide-input"]
starts = {"log ratios of all probes" if page.own_cohort else "all probes": (expression, task)}
if page.own_cohort:
    reporters, has_both = cohorts.vantveer_reporters().index, expression.index.isin(intensity.index)
    bright, few = intensity.loc[expression.index[has_both]], patients.take(has_both)
    few_task = study.outcome_task(few, horizon)
    starts |= {
        "log ratios of van ’t Veer's 231 probes": (expression[reporters], task),
        f"intensities of all probes in {len(few)} patients": (bright, few_task),
        f"intensities of van ’t Veer's 231 probes in {len(few)} patients": (
            bright[reporters], few_task
        ),
    }
rows = []
for start, (table, its_task) in starts.items():
    for scaled in (False, True):
        for against, words in {"class": "the outcome", "genes": "other genes"}.items():
            steps = selection_steps(scale_probes=scaled, information=against)
            picked = runs.chosen_on_all(steps, table, its_task)
            by_chance = len(picked) * len(listed) / table.shape[1]
            rows.append((start, scaled, words, len(listed & set(picked)), by_chance))
choices = ["starting from", "probes scaled", "mutual information with"]
readings = pd.DataFrame(rows, columns=[*choices, "paper's probes selected", "expected by chance"])
most = readings["paper's probes selected"].max()

# %% tags=["remove-input"]
if found:
    page.table(
        "selection_readings",
        readings,
        "Each of our attempts, with how many of the paper's twenty probes it selects. The "
        "last column is the number to expect in a list drawn at random from the same probes.",
    )
else:
    page.say("This cohort measures none of the paper's probes, so no version of the method can select them.")
if page.own_cohort:
    page.say(
        f"Van ’t Veer's list of {len(reporters)} probes includes "
        f"**{study.some(theirs.probe.isin(reporters).sum(), 20)}** probes in the paper's list, "
        f"and {study.some(pd.Index(ours).isin(reporters).sum(), len(ours))} probes in our signature.",
        "She picked her probes because they predicted the outcome in most of these same patients. "
        "A list of her probes, such as the paper's, is therefore likely to predict better "
        "in this cohort than in new patients.",
    )

# %% tags=["hide-input"]
reading = (
    f"the authors used whichever of our {len(readings)} versions of their method comes closest to "
    "their list of probes (the assumption most favourable to them)"
)
counts = [len(listed & set(chosen)) for chosen in lists]
recovered = ev.refitted_interval(counts, splits, counts=True).clipped(0, len(listed))
page.decide(**paper.if_measured(found, 20, twenty_probes=(Runs([most], reading), recovered)))

# %% [markdown]
# ## Verdicts

# %% tags=["remove-input"]
page.verdicts()

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Measure the leak.**
# `results.difference(first, second, "auc").value` is the mean difference in AUC between two runs.
# A run is named by its model and protocol, as in `("2 probes", ev.CORRECTED)` or `("2 probes", ev.AS_PUBLISHED)`.
# Set `leak` to the AUC that the smallest signature, of two probes, gains by being chosen before the split.

# %% tags=["solution"]
smallest = f"{sizes[0]} probes"
leak = results.difference((smallest, ev.AS_PUBLISHED), (smallest, ev.CORRECTED), "auc").value
page.say(f"Choosing {smallest} before the split changes their AUC by {leak:+.2f}.")

# %% [markdown] tags=["solution"]
# Both runs have the same patients, splits and SVM, so the difference comes only from letting the test patients help to choose the probes.

# %% tags=["check"]
first = by_size[(by_size.probes == sizes[0]) & (by_size.metric == "auc")].set_index("protocol")
hint = "Subtract the corrected run from the as-published one, and take `.value`."
page.check(leak, first.value[ev.AS_PUBLISHED] - first.value[ev.CORRECTED], hint)

# %% [markdown] tags=["exercise"]
# **2. Find the planted leak.**
# A colleague keeps the 20 probes whose means differ most between the two outcomes, and then cross-validates an SVM on them.
# Here is her analysis of **simulated** probes, which are pure noise.

# %%
noise, coin = np.random.default_rng(0).normal(size=(80, 2000)), np.arange(80) % 2


def auc_of(model, probes):
    tested = ev.evaluate({"it": model}, probes, ev.Classification(coin), ev.kfold(coin, 5))
    return tested.estimate("it", "auc").value


top = SelectKBest(k=20).fit_transform(noise, coin)
page.say(f"Her AUC is {auc_of(SVM(kernel='linear'), top):.2f}.")

# %% [markdown] tags=["exercise"]
# Set `repaired` to a scikit-learn `Pipeline` that does the same job without the leak, and try it with `auc_of(repaired, noise)`.

# %% tags=["solution"]
repaired = Pipeline([("select", SelectKBest(k=20)), ("svm", SVM(kernel="linear"))])
page.say(f"Repaired, the AUC is {auc_of(repaired, noise):.2f}.")

# %% [markdown] tags=["solution"]
# Her probes were chosen with the test patients' outcomes.
# As a step of the pipeline the selection sees only training patients, and noise gives an AUC of about 0.5.

# %% tags=["check"]
def selects_inside(answer):
    planted = noise + 2 * np.outer(coin, np.arange(2000) < 5)
    selects = ev.fit(answer, noise, ev.Classification(coin))[-1].n_features_in_ <= 200
    return selects and auc_of(answer, noise) < 0.75 < auc_of(answer, planted)


hint = "It should keep a few probes as one of its steps, find real ones, and find nothing in noise."
page.check(repaired, selects_inside, hint)
