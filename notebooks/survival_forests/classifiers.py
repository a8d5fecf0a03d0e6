# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The patients, and five classifiers
#
# Ghosh and others (2023) first ask which of five classifiers best predicts who died, and build the rest of their paper on the winner, a random forest.
# Here you will meet their patients, repeat that comparison, and learn why an accuracy means little until you know how often you would be right by giving every patient the same answer.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file; "auto" is the cohort of the paper, or its stand-in
seed: int = 0  # Seeds every split, shuffle and forest (0 to 1000000000)
test_size: float = 0.3  # Share of the patients held out for testing (0.1 to 0.5)
horizon: float = 5.0  # Time, in years, at which status or risk is predicted (0.1 to 50)
trees: int = 300  # Trees in each forest used for prediction (25 to 10000)
class_repeats: int = 20  # Random splits on which the classifiers are compared (2 to 1000)
kernel: str = "rbf"  # The kernel of the SVM, which the paper does not name (one of: rbf, linear)
penalty_c: float = 1.0  # The inverse penalty C of the SVM and of logistic regression (0.000001 to 1000)

# %% tags=["hide-input", "method"]
import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from bclit import cohorts, plots
from bclit import evaluation as ev
from bclit.claims import Runs, Untested
from bclit.forests import ClassificationForest
from bclit.markup import counted
from bclit.notebooks.survival_forests import paper, ranking, variables
from bclit.page import Page
from bclit.svm import SVM

# %%
page = Page("survival_forests")
patients = page.load(cohort)
clinical, y = variables.as_numbers(patients.clinical), patients.y
the_cohort = f"the `{patients.name}` cohort"

# %% [markdown]
# ## The patients
#
# The paper used 272 women, none older than 53, who were treated at the Netherlands Cancer Institute (NKI).
# In its data, `nodes` counts the lymph nodes that the cancer had reached, and {term}`grade` runs from 1 to 3 as the tumour's cells look more abnormal.
# `angioinvasion` (the paper's "angiography") is the tumour's growth into vessels, and `lymphocytic_infiltrate` is the presence of immune cells in it; both are coded from 1 to 3.
# `histology` is the tumour's type under the microscope, given only as a code.
# Treatments are coded 1 if they were given, and the paper's "amputation" is `mastectomy`.
# The paper's file is an *extract*: it holds only some of the patients and genes of a larger NKI study.

# %% tags=["remove-input"]
expression = patients.blocks.get("expression", pd.DataFrame())
genes = "no genes" if expression.empty else counted(expression.shape[1], "gene measurement")
notes = patients.notes[bool(patients.stands_in_for) :]
if page.own_cohort:
    notes = ["The paper's count of gene measurements is one higher, because it includes a duplicate that we leave out."]
page.say(
    f"Each patient has {counted(patients.clinical.shape[1], 'clinical variable')} and {genes}.",
    "" if patients.endpoint == "event" else f"The event that we predict is {patients.endpoint}.",
    *notes if patients.public else [],
)
caption = (
    f"The outcomes and clinical variables of {the_cohort}. The “level” column names the category "
    "whose patients are counted, or the statistic that is given."
)
page.table("patients", ev.patient_table(patients.clinical, y), caption, most=200)

# %% [markdown]
# Some patients were followed for much longer than others, so the plain share who died depends on how long we waited.
# The {term}`Kaplan-Meier` curve allows for that by using each patient for as long as she was followed, as {doc}`/notebooks/primers/censoring` explains.

# %% tags=["hide-input"]
survival, groups = ev.kaplan_meier_table(y), "all patients"
if "grade" in patients.standard and patients.standard["grade"].nunique() > 1:
    grades = patients.standard["grade"].map("grade {:g}".format, na_action="ignore")
    survival = pd.concat([survival, ev.kaplan_meier_table(y, grades)], ignore_index=True)
    groups = "all patients and for each tumour grade"
page.figure(
    "kaplan_meier",
    lambda table: plots.kaplan_meier(table, "Free of the event (probability)"),
    survival,
    f"Kaplan-Meier curves in {the_cohort}, for {groups}, with 95% bands. A curve becomes less "
    "reliable as the number of patients still at risk, printed beneath it, falls.",
    alt="Kaplan-Meier curves with the numbers at risk.",
)

# %% tags=["hide-input"]
if page.own_cohort and cohorts.available("nki295"):
    whole = cohorts.load("nki295").y
    early, early_here = ((~part["event"] & (part["time"] < 5)).sum() for part in (whole, y))
    page.say(
        f"These {len(y)} patients are an extract from a study of {len(whole)}.",
        f"In the whole study, {early} patients were last seen alive less than five years after "
        f"diagnosis; the extract has {early_here or 'none'} of them.",
        "So patients were left out because of what happened after their diagnosis, and no "
        "analysis of ours can undo the bias that this may cause.",
        f"Five-year survival is {ev.survival_at(whole, 5):.1%} in the whole study "
        f"and {ev.survival_at(y, 5):.1%} in the extract.",
    )

# %% [markdown]
# We do not use the NKI file's follow-up times or patient identifiers as predictors, since they carry information about the outcome.
# We do not know how the file's genes were picked; if the outcomes guided that choice, no check of ours can detect it.
#
# ## Two meanings of "died"
#
# A classifier needs a yes-or-no *label* for each patient.
# The paper's label is her status when last seen.
# That treats a death after fifteen years like a death after one, and calls a woman a survivor however briefly she was followed.
# The corrected label is her status at a fixed time, the {term}`horizon`.
# Patients whose follow-up ended sooner have no known status, so the others are {term}`weighted <Censoring weights>` to stand in for them.
#
# We divide the patients at random into a training set and a test set, many times over, and use the same *splits* for both labels.

# %%
last_seen = ev.Classification(y["event"].astype(int))
at_horizon = ev.Classification.at_horizon(y, horizon)
both_labels = 2 * at_horizon.strata + last_seen.strata
splits = ev.holdout(both_labels, test_size, class_repeats, seed)

# %% [markdown]
# ## Comparing five classifiers
#
# The five are {term}`logistic regression`, a {term}`random forest`, a {term}`support vector machine` (SVM), linear discriminant analysis (LDA) and a single decision tree.
# The paper gives no settings, so we use common ones and tune nothing.
# Our logistic regression has a ridge {term}`penalty`, which shrinks its coefficients; without one it has no solution when genes outnumber patients.
# Each classifier is given three sets of predictors in turn: the clinical variables, the genes, and both.

# %% tags=["method"]
def five_classifiers(trees=trees, kernel=kernel, penalty_c=penalty_c, seed=seed):
    prepare = [("impute", variables.imputer()), ("scale", StandardScaler())]
    last = {
        "logistic": LogisticRegression(C=penalty_c, max_iter=2000),
        "forest": ClassificationForest(trees, random_state=seed),
        "SVM": SVM(kernel=kernel, C=penalty_c),
        "LDA": LinearDiscriminantAnalysis(),
        "tree": DecisionTreeClassifier(min_samples_leaf=7, random_state=seed),
    }
    return {name: Pipeline([*prepare, ("model", step)]) for name, step in last.items()}

# %%
models = five_classifiers()
inputs = {"clinical": "clinical variables", "genes": "genes", "both": "both together"}
features = {"clinical": clinical.to_numpy()}
if not expression.empty:
    features["genes"] = expression.to_numpy()
    features["both"] = np.hstack([clinical, expression])

# %% [markdown]
# We run the comparison under two protocols.
# **As published** is our run of the paper's steps: we use its label, and fill in missing values and scale the predictors before splitting the patients.
# In the **corrected** run, we use status at the horizon, and fit every step on the training patients alone.
# Beside the five stands the *trivial* model, which always predicts the commoner outcome.
#
# The paper does not say on which patients it measured accuracy.
# We measure it on test patients, as the paper does for its survival models.
# Further down, we also measure it on the training patients.

# %%
tasks = {ev.AS_PUBLISHED: last_seen, ev.CORRECTED: at_horizon}
results = {
    (name, protocol): ev.evaluate(models, X, task, splits, protocol, seed=seed)
    for name, X in features.items()
    for protocol, task in tasks.items()
}

# %% tags=["hide-input"]
trivial = {p: ev.controls(clinical.iloc[:, :0], task, splits) for p, task in tasks.items()}
rivals = [name for name in models if name != "forest"]
scores, gains, leads = [], [], {}
for (name, protocol), result in results.items():
    result, forest = result + trivial[protocol], ("forest", protocol)
    run = {"features": name, "protocol": protocol}
    scores.append(result.summary("accuracy", "auc", "balanced_accuracy").assign(**run))
    gains.append(run | vars(result.difference(forest, ev.TRIVIAL, "accuracy")))
    leads[name, protocol] = result.lead(forest, [(r, protocol) for r in rivals], "accuracy")
scores, gains = pd.concat(scores), pd.DataFrame(gains)
accuracy = scores[scores.metric == "accuracy"]

# %% tags=["remove-input"]
page.figure(
    "accuracy",
    plots.intervals(accuracy, "model", "Accuracy (0 to 1)", hue="protocol", panel="features"),
    accuracy,
    f"Accuracy on test patients of {the_cohort}, as a mean over {class_repeats} splits with its "
    "95% interval; compare the paper's Table 2. Each panel is one set of predictors. The two "
    "protocols predict different labels, so compare each dot with the trivial model's dot of the "
    "same colour.",
    alt="Accuracy of five classifiers and the trivial model, for each set of predictors.",
)
page.table(
    "forest_gain",
    gains.rename(columns={"features": "predictors"}),
    f"The forest's accuracy minus the trivial model's in {the_cohort}, with 95% intervals.",
    across="protocol",
    digits=3,
)

# %% tags=["remove-input"]
places = accuracy[(accuracy.protocol == ev.AS_PUBLISHED) & (accuracy.model != ev.TRIVIAL)]
in_full = {"logistic": "logistic regression"} | {m: f"the {m}" for m in ("forest", "SVM", "tree")}
ranked = places.replace({"model": in_full}).sort_values("value").groupby("features").model
ends = [
    f"On {inputs[name]}, we find {ranked.last()[name]} best and {ranked.first()[name]} worst."
    for name in features
]
guess = accuracy[accuracy.model == ev.TRIVIAL].groupby("protocol").value.first()
page.say(
    f"Always predicting the commoner outcome is right for **{guess[ev.AS_PUBLISHED]:.1%}** of the "
    f"test patients with the paper's label, and for **{guess[ev.CORRECTED]:.1%}** with status at "
    f"{horizon:g} years.",
    "The forest does **not** clearly beat that in any comparison in the table."
    if not (gains.low > 0).any()
    else f"The forest clearly beats that in **{(gains.low > 0).sum()} of the {len(gains)}** "
    "comparisons in the table.",
)
page.say(
    "In the paper, the forest is best with every set of predictors.",
    "The paper's worst classifier is LDA, except on genes alone, where it is the tree.",
    "We compare that with our run of its steps.",
    *ends,
)

# %% [markdown]
# When most patients survive, a classifier can be accurate while hardly ever predicting a death.
# A *confusion matrix* shows whether that is happening, by counting the four ways of being right or wrong.

# %% tags=["hide-input"]
cells = {
    "no event, rightly predicted": (0, 0),
    "false alarm": (0, 1),
    "event missed": (1, 0),
    "event, rightly predicted": (1, 1),
}
labels = {ev.AS_PUBLISHED: "the paper's label", ev.CORRECTED: f"status at {horizon:g} years"}
for (protocol, task), file in zip(tasks.items(), ("as_published", "corrected"), strict=True):
    rows = []
    for name in features:
        for model in models:
            counts = task.confusion(results[name, protocol].pooled((model, protocol))).to_numpy()
            shares = counts / counts.sum()
            row = {cell: 100 * shares[place] for cell, place in cells.items()}
            fewest = shares[shares > 0].min() * len(y)
            rows.append({"predictors": name, "model": model, **row, "support": fewest})
    page.table(
        f"confusion_{file}",
        pd.DataFrame(rows),
        f"Confusion matrices with {labels[protocol]}, for every 100 test patients of {the_cohort}. "
        "From left to right, the numbers are true negatives, false positives, false negatives and "
        "true positives, as in the paper's Table 1.",
        digits=1,
    )

# %% [markdown]
# Two other measures give no credit for always predicting the commoner outcome: a model that does so gets 0.5 on both.
# The {term}`AUC` is the chance that a patient who had the event was given a higher risk than one who did not.
# {term}`Balanced accuracy` is the mean of the accuracies in those two groups.

# %% tags=["remove-input"]
showing = scores.metric.map(plots.METRIC_NAMES) + " on " + scores.features.map(inputs)
views = scores.assign(Showing=showing)
views = views.sort_values("metric", kind="stable")
axes = "Classifier", "Value of the measure on test patients (0 to 1)"
page.figure(
    "classifier_explorer",
    plots.explorer(views, "model", "Showing", *axes, hue="protocol"),
    views,
    f"The five classifiers on test patients of {the_cohort}. Move the slider through the measures "
    "and the sets of predictors, and see whether their order changes.",
    alt="An interactive chart of each classifier's accuracy, AUC and balanced accuracy.",
)

# %% [markdown]
# ## Which correction matters?
#
# The corrected protocol changes two things.
# It uses another label, and it removes a form of {term}`leakage`: test patients no longer influence how the predictors are filled in and scaled.
# We now change one at a time, for the forest and logistic regression on all the predictors.
# We also run both protocols on {term}`shuffled outcomes`, where there is nothing to find and the AUC should be 0.5.

# %% tags=["hide-input"]
steps = {
    "As published": (last_seen, ev.AS_PUBLISHED),
    "Data prepared after the split": (last_seen, ev.CORRECTED),
    f"Corrected: label is status at {horizon:g} years": (at_horizon, ev.CORRECTED),
    "As published, shuffled outcomes": (last_seen, ev.AS_PUBLISHED_SHUFFLED),
    "Corrected, shuffled outcomes": (at_horizon, ev.CORRECTED_SHUFFLED),
}
pair, parts = {name: models[name] for name in ("forest", "logistic")}, []
widest = list(features)[-1]
for step, (task, protocol) in steps.items():
    if tasks.get(protocol) is task:
        run = results[widest, protocol]
    else:
        run = ev.evaluate(pair, features[widest], task, splits, protocol, seed=seed)
    parts.append(run.summary("accuracy", "auc").assign(step=step))
ladder = pd.concat(parts).query("model in ['forest', 'logistic']")
ladder = ladder.sort_values("model", kind="stable")

# %% tags=["remove-input"]
page.figure(
    "label_and_leak",
    plots.intervals(ladder, "step", "On test patients (0 to 1)", hue="model", panel="metric"),
    ladder,
    f"Accuracy and AUC in {the_cohort}, with 95% intervals. The change from the first row to the "
    "second is due to leakage, and that from the second to the third is due to the label. The last "
    "two rows show what each measure gives when there is nothing to find.",
    alt="Accuracy and AUC of two classifiers as the leak and the label are changed in turn, "
    "and with shuffled outcomes.",
)

# %% [markdown]
# ## Which predictors does each classifier rely on?
#
# We now fit each classifier to all patients, with the paper's label, and rank its predictors.
# For logistic regression and LDA we rank by the size of the coefficients.
# An SVM has a coefficient for each predictor only in its linear form, so we fit that form and do the same.
# For the tree and the forest we rank by how much a predictor's splits help to separate the two outcomes (Gini importance).

# %% tags=["hide-input"]
symbols = [patients.label_of(column) for column in expression]
names = {"clinical": list(clinical), "genes": symbols, "both": [*clinical, *symbols]}
rows, credited, apparent = [], [], {}
for name, X in features.items():
    for model in models:
        fitted = ev.fit(models[model], X, last_seen)
        apparent[name, model] = fitted.score(X, last_seen.target)
        last = fitted[-1]
        if model == "SVM":
            last = SVM(kernel="linear", C=penalty_c).fit(fitted[:-1].transform(X), last_seen.target)
        merit = np.abs(last.coef_[0]) if hasattr(last, "coef_") else last.feature_importances_
        top = [names[name][i] for i in np.argsort(-merit, kind="stable")[:40] if merit[i] > 0]
        rows.append((name, model, ", ".join(top[:5]) or None))
        named = ", ".join(gene for gene in paper.FOREST_GENES if gene in top)
        credited += [(model, f"fitted to {inputs[name]}", named or "none")] if name != "clinical" else []
favoured = pd.DataFrame(rows, columns=["predictors", "model", "five most important predictors"])
credited = pd.DataFrame(credited, columns=["model", "features", "value"])

# %% tags=["remove-input"]
page.table(
    "favoured_features",
    favoured,
    f"The predictors that each classifier ranks highest in {the_cohort}. A gene measurement whose "
    "gene we cannot name appears under its code on the array.",
)
if len(credited) and (measured := patients.find_genes(paper.FOREST_GENES)):
    page.table(
        "credited_genes",
        credited,
        f"The paper names six genes that its forest found and its other classifiers missed; {the_cohort} measures "
        f"{len(measured)} of them: {', '.join(measured)}. The table shows which of these are among "
        "the 40 most important predictors of each of our classifiers.",
        across="features",
    )

# %% [markdown]
# ## Is the forest the most accurate?
#
# The paper reports one accuracy for each model.
# It may have been measured on the test patients of one split, or on the patients to whom the model was fitted, so we try both.
# Accuracy on training patients mostly shows how well a model has memorised them: a flexible model comes near 1 even when the outcomes are shuffled, as the table also shows.
#
# We judge the paper's claim on test patients, since that is the only way of testing a model that the paper describes.

# %% tags=["hide-input"]
shuffled = ev.Classification(np.random.default_rng(seed).permutation(last_seen.target))
rows, evidence = [], {}
for name, X in features.items():
    run = results[name, ev.AS_PUBLISHED]
    by_split = {m: run.by_split((m, ev.AS_PUBLISHED), "accuracy") for m in models}
    by_memory = {m: ev.fit(models[m], X, shuffled).score(X, shuffled.target) for m in models}
    tried = {
        "test patients": pd.DataFrame(by_split),
        "training patients": pd.DataFrame([{m: apparent[name, m] for m in models}]),
        "training patients, shuffled outcomes": pd.DataFrame([by_memory]),
    }
    ahead = {reading: ranking.single_leads(table, "forest") for reading, table in tried.items()}
    for reading, table in tried.items():
        wins = {"runs that the forest won": f"{(ahead[reading] > 0).sum()} of {len(table)}"}
        rows.append({"predictors": name, "accuracy measured on": reading, **table.mean()} | wins)
    single = Runs(ahead["test patients"], "accuracy is measured on the test patients of one split")
    evidence[f"best_on_{name}"] = single, leads[name, ev.CORRECTED]
no_genes = (Untested("The cohort has no gene expression."),) * 2
evidence = {f"best_on_{name}": no_genes for name in names} | evidence

# %% tags=["remove-input"]
page.table(
    "accuracy_readings",
    pd.DataFrame(rows),
    f"Mean accuracy in {the_cohort} with the paper's label. A run is one split, or for training "
    "patients the single fit to the whole cohort. The forest wins a run if it is more "
    "accurate than all four rivals; a tie is not a win. The best rival can change from run to run, so "
    "the forest can have the highest mean and still win few runs.",
    digits=3,
)

# %% tags=["hide-input"]
page.decide(**evidence)

# %% [markdown]
# ## Verdicts

# %% tags=["remove-input"]
page.verdicts()

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Move the horizon.**
# `ev.survival_at(y, years)` is the Kaplan-Meier estimate of the share of patients who are free of the event after that many years.
# Set `sooner` to the accuracy, from 0 to 1, of always predicting "no event" at half of `horizon`.
# Would a classifier look better or worse at that time, without being any more useful?

# %% tags=["solution"]
sooner = ev.survival_at(y, horizon / 2)
page.say(f"At {horizon / 2:g} years, answering “no event” is right for {sooner:.0%} of patients.")

# %% [markdown] tags=["solution"]
# Fewer patients have had the event by then, so every accuracy rises, including that of the trivial model.

# %% tags=["check"]
had_event, weight = ev.status_at(y, horizon / 2)
page.check(sooner, 1 - np.average(had_event, weights=weight), "Use `horizon / 2` as the time.", 0.006)

# %% [markdown] tags=["exercise"]
# **2. Find the planted leak.**
# A colleague's forest is remarkably accurate with these predictors, although she fits every step on training patients only:
#
# ```python
# clinical.assign(months_in_study=12 * y["time"], row=range(len(y)))
# ```
#
# Set `leaky` to the name of the column that no doctor could know on the day of diagnosis.

# %% tags=["solution"]
leaky = "months_in_study"
page.say(f"The leak is in `{leaky}`.")

# %% [markdown] tags=["solution"]
# A short time in the study usually means an early death.
# No split can cure such a leak, since the test patients carry it too.

# %% tags=["check"]
page.check(leaky, "months_in_study", "Which column is settled only when follow-up ends?")
