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
# The paper first asks which of five classifiers best tells who died, and builds all the rest on the winner.
# Here you will meet its patients, run that contest, and learn why an accuracy means nothing until you know what guessing would score.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file; "auto" is the cohort of the paper, or its stand-in
seed: int = 0  # Seeds every split, shuffle and forest (0 to 1000000000)
test_size: float = 0.3  # Share of the patients held out for testing (0.1 to 0.5)
horizon: float = 5.0  # Years at which status or risk is predicted (0.1 to 50)
trees: int = 300  # Trees in a forest that predicts (25 to 10000)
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

# %% [markdown]
# ## The patients
#
# The paper used 272 women, none older than 53, who were treated at the Netherlands Cancer Institute (NKI).
# Its "angiography" is `angioinvasion`, the tumour's growth into vessels, and its "amputation" is `mastectomy`.

# %% tags=["remove-input"]
expression = patients.blocks.get("expression", pd.DataFrame())
event = "the event" if patients.endpoint == "event" else f"the event ({patients.endpoint})"
genes = "no genes" if expression.empty else counted(expression.shape[1], "expression value")
followed = y["time"][~y["event"]]
page.say(
    f"Each patient has {counted(patients.clinical.shape[1], 'clinical variable')} and {genes}.",
    f"Of them, {page.count(y['event'].sum())} had {event}, and the rest were followed for a "
    f"median of {np.median(followed):.1f} years."
    if len(followed) >= page.least
    else f"All or nearly all had {event}.",
    *patients.notes[bool(patients.stands_in_for) :] if patients.public else [],
)
page.table("patients", ev.patient_table(patients.clinical, page.least), "The clinical variables.")

# %% [markdown]
# Follow-up ends at different times, so the share who died says little.
# The {term}`Kaplan-Meier` curve uses each patient for as long as she was followed, as {doc}`/notebooks/primers/censoring` explains.

# %% tags=["hide-input"]
survival, groups = ev.kaplan_meier_table(y, least=page.least), "all patients"
if "grade" in patients.standard and patients.standard["grade"].nunique() > 1:
    grades = patients.standard["grade"].map("grade {:g}".format, na_action="ignore")
    by_grade = ev.kaplan_meier_table(y, grades, least=page.least)
    survival = pd.concat([survival, by_grade], ignore_index=True)
    groups = "all patients, and by the grade of the tumour"
page.figure(
    "kaplan_meier",
    plots.kaplan_meier(survival, "Free of the event (probability)"),
    survival,
    f"Kaplan-Meier curves of {groups}, with 95% bands. "
    "Trust a curve less as the number at risk beneath it falls.",
    alt="Kaplan-Meier curves with the numbers at risk.",
)

# %% tags=["hide-input"]
if page.own_cohort and cohorts.available("nki295"):
    whole = cohorts.load("nki295").y
    early, early_here = ((~part["event"] & (part["time"] < 5)).sum() for part in (whole, y))
    page.say(
        f"These {len(y)} are an extract from a series of {len(whole)}.",
        f"The series has {early} patients whose follow-up ended alive before five years, "
        f"and the extract has {early_here}.",
        f"Five-year survival is {ev.survival_at(whole, 5):.1%} in the series "
        f"and {ev.survival_at(y, 5):.1%} in the extract.",
        "Being in the extract thus depends on what happened later, "
        "which no protocol of ours can undo.",
    )

# %% [markdown]
# The NKI file also holds two follow-up times, `survival` and `timerecurrence`, and three identifiers.
# The times give the outcome away, and even the identifiers are related to it, so none of them is among our predictors.
# The file's genes were picked from a larger array before it was shared; if outcomes guided that choice, no shuffle can show it.
#
# ## Two meanings of "died"
#
# The paper's label is status when last seen.
# That puts a death after fifteen years with a death after one, and calls a woman a survivor however briefly she was followed.
# The corrected label is status at a fixed {term}`horizon`, with {term}`censoring weights` for those who left sooner.

# %%
last_seen = ev.Classification(y["event"].astype(int))
at_horizon = ev.Classification.at_horizon(y, horizon)
both_labels = 2 * at_horizon.strata + last_seen.strata
splits = ev.holdout(both_labels, test_size, class_repeats, seed)

# %% [markdown]
# ## The contest
#
# The five are logistic regression, a {term}`random forest`, a support vector machine (SVM), linear discriminant analysis (LDA) and a single decision tree.
# The paper gives no settings, so we use common ones and tune nothing.
# Logistic regression has a ridge penalty, without which it has no solution when genes outnumber patients.
# A category becomes an indicator, with rare kinds pooled.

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
features = {"clinical": clinical.to_numpy()}
if not expression.empty:
    features["genes"] = expression.to_numpy()
    features["both"] = np.hstack([clinical, expression])

# %% [markdown]
# **As published**, we use the paper's label, and fill gaps and scale before the split.
# **Corrected**, we use status at the horizon, and fit every step on the training patients.
# The paper does not say on which patients it measured accuracy.
# We use the random splits that it describes for its survival models, and try the other reading further down.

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
    f"Accuracy on test patients over {class_repeats} splits, with 95% intervals; compare the "
    "paper's Table 2. The protocols predict different labels, so compare each dot with the "
    "trivial dot of its own colour.",
    alt="Accuracy of five classifiers and the trivial model, for each set of features.",
)
caption = "The forest's accuracy minus that of always answering with the larger class."
page.table("forest_gain", gains, caption, across="protocol", digits=3)

# %% tags=["remove-input"]
places = accuracy[(accuracy.protocol == ev.AS_PUBLISHED) & (accuracy.model != ev.TRIVIAL)]
places = places.sort_values("value", ascending=False)
orders = [f"{', '.join(places.model[places.features == name])} ({name})" for name in features]
guess = accuracy[accuracy.model == ev.TRIVIAL].groupby("protocol").value.first()
page.say(
    f"Always answering with the larger class is right for **{guess[ev.AS_PUBLISHED]:.1%}** of the "
    f"test patients under the paper's label, and for **{guess[ev.CORRECTED]:.1%}** at the horizon.",
    "A test set holds whole patients, so these can differ a little from the cohort's own shares.",
    "The forest is clearly ahead of the trivial answer in "
    f"**{(gains.low > 0).sum()} of these {len(gains)}** comparisons.",
    "The paper puts LDA last on clinical variables and on both, and the tree last on genes.",
    f"As published, our order is {'; '.join(orders)}.",
)

# %% [markdown]
# When most patients survive, a classifier can be accurate by hardly ever predicting a death.
# A *confusion matrix* shows whether it does, by counting the four ways of being right or wrong.

# %% tags=["hide-input"]
withheld = " A row is blank if a cell stands for too few patients." if page.least > 1 else ""
cells = ["true negatives", "false positives", "false negatives", "true positives"]
for protocol, task in tasks.items():
    rows = []
    for name in features:
        for model in models:
            counts = task.confusion(results[name, protocol].pooled((model, protocol))).to_numpy()
            shares = counts.ravel() / counts.sum()
            if page.least > 1 and (shares[shares > 0] * len(y) < page.least).any():
                shares[:] = np.nan  # One hidden cell could be found from the other three.
            rows.append((name, model, *(100 * shares)))
    page.table(
        f"confusion_{protocol.replace(' ', '_')}",
        pd.DataFrame(rows, columns=["features", "model", *cells]),
        f"Confusion matrices, {protocol}, for every 100 test patients; compare the layout of the "
        "paper's Table 1. A positive is an event, so false negatives are the events that a model "
        f"missed.{withheld}",
        digits=1,
    )

# %% [markdown]
# {term}`AUC` and {term}`balanced accuracy` are not flattered by a large class: the trivial model gets 0.5 on both.

# %% tags=["remove-input"]
views = scores.assign(Showing=scores.metric.map(plots.METRIC_NAMES) + ", " + scores.features)
views = views.sort_values("metric", kind="stable")
labels = "Classifier", "Score on test patients (0 to 1)"
page.figure(
    "classifier_explorer",
    plots.explorer(views, "model", "Showing", *labels, hue="protocol"),
    views,
    "Move the slider through the measures and the sets of features, and see whether the order "
    "of the classifiers changes.",
    alt="An interactive chart of each classifier's accuracy, AUC and balanced accuracy.",
)

# %% [markdown]
# ## The label, the leak and the shuffle
#
# The protocols differ in two ways, so we change one at a time, for the forest and logistic regression on all features.
# We also shuffle the outcomes, after which an honest AUC is 0.5.

# %% tags=["hide-input"]
steps = {
    "paper's label, scaled before the split": (last_seen, ev.AS_PUBLISHED),
    "paper's label, scaled after the split": (last_seen, ev.CORRECTED),
    "status at the horizon": (at_horizon, ev.CORRECTED),
    "as published, shuffled": (last_seen, ev.AS_PUBLISHED_SHUFFLED),
    "corrected, shuffled": (at_horizon, ev.CORRECTED_SHUFFLED),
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
    plots.intervals(ladder, "step", "Score (0 to 1)", hue="model", panel="metric"),
    ladder,
    "Scores on test patients, with 95% intervals. The change from the first row to the second is "
    "leakage, and from the second to the third is the label. The shuffled rows show what each "
    "measure gives when there is nothing to find.",
    alt="Accuracy and AUC of two classifiers as the leak and the label are changed in turn, "
    "and with shuffled outcomes.",
)

# %% [markdown]
# ## What each classifier favours
#
# We now fit each classifier to all patients, with the paper's label.
# The linear ones are ranked by their weights on scaled features, and the trees by how much a feature's splits purify the classes.
# An SVM has such weights only with a linear kernel, so we rank with that.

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
        credited += [(model, name, named or "none")] if name != "clinical" else []
favoured = pd.DataFrame(rows, columns=["features", "model", "five leading features"])
credited = pd.DataFrame(credited, columns=["model", "features", "value"])

# %% tags=["remove-input"]
caption = "What each classifier leans on; a probe with no gene symbol appears under its own name."
page.table("favoured_features", favoured, caption)
if measured := [gene for gene in paper.FOREST_GENES if gene in symbols]:
    page.table(
        "credited_genes",
        credited,
        "The paper says that the forest alone picks out six genes, of which this cohort measures "
        f"{', '.join(measured)}. These are the ones among each classifier's top 40 features.",
        across="features",
    )

# %% [markdown]
# ## Is the forest the best?
#
# The paper reports one accuracy for each model, so it may come from one split, or from the patients to whom the model was fitted.
# We try both readings, and the second on shuffled outcomes too: it measures memory, and a flexible model comes near 1 whatever the data.

# %% tags=["hide-input"]
shuffled = ev.Classification(np.random.default_rng(seed).permutation(last_seen.target))
rows, evidence = [], {}
for name, X in features.items():
    run = results[name, ev.AS_PUBLISHED]
    by_split = {m: run.by_split((m, ev.AS_PUBLISHED), "accuracy") for m in models}
    by_memory = {m: ev.fit(models[m], X, shuffled).score(X, shuffled.target) for m in models}
    tried = {
        "one split": pd.DataFrame(by_split),
        "training patients": pd.DataFrame([{m: apparent[name, m] for m in models}]),
        "the same, shuffled": pd.DataFrame([by_memory]),
    }
    ahead = {reading: ranking.single_leads(table, "forest") for reading, table in tried.items()}
    for reading, table in tried.items():
        first = {"forest first": f"{(ahead[reading] > 0).sum()} of {len(table)}"}
        rows.append({"features": name, "scored on": reading, **table.mean()} | first)
    single = [Runs(ahead[r], f"accuracy on {r}") for r in ("one split", "training patients")]
    kindest = max(single, key=lambda runs: runs.spread.high)
    evidence[f"best_on_{name}"] = kindest, leads[name, ev.CORRECTED]
no_genes = (Untested("The cohort has no gene expression."),) * 2
evidence = {f"best_on_{name}": no_genes for name in names} | evidence

# %% tags=["remove-input"]
page.table(
    "accuracy_readings",
    pd.DataFrame(rows),
    "Mean accuracy with the paper's label under every reading that we tried, and the number of runs "
    "in which the forest beat all four rivals. Each verdict rests on the kinder reading.",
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
# `ev.survival_at(y, years)` is the Kaplan-Meier estimate.
# Set `sooner` to the accuracy of always answering "no event" at half the present `horizon`.
# Would a classifier look better or worse there, without being any more useful?

# %% tags=["solution"]
sooner = ev.survival_at(y, horizon / 2)
page.say(f"At {horizon / 2:g} years, answering “no event” is right for {sooner:.0%} of patients.")

# %% [markdown] tags=["solution"]
# Fewer have had the event, so every accuracy rises, that of guessing included.

# %% tags=["check"]
had_event, weight = ev.status_at(y, horizon / 2)
page.check(sooner, 1 - np.average(had_event, weights=weight), "Use `horizon / 2` as the time.", 0.006)

# %% [markdown] tags=["exercise"]
# **2. Find the planted leak.**
# A colleague's forest does remarkably well on this table, although every step is fitted after the split:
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
