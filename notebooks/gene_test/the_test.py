# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The proposed test in use
#
# Gupta and Gupta (2020) propose that a hospital skip the laboratory, and predict a patient's gene {term}`expression` from her clinical variables.
# Here you will try that for one patient, and learn why a predicted gene can never say more than the variables that it was predicted from.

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
components: int = 6  # Principal components, each represented by one gene (2 to 12)
genes: list[str] = []  # Further genes whose expression is to be predicted, by symbol or probe
penalty_folds: int = 10  # Folds of the cross-validation that chooses the LASSO penalty (2 to 20)
standardise: bool = True  # Whether the clinical predictors are scaled before the penalty acts
patient: dict = {}  # Clinical values to predict from, such as "{age: 45, grade: 3}"; variables left out take typical values

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.linear_model import LinearRegression

from bclit import evaluation as ev
from bclit import plots
from bclit.claims import Untested
from bclit.markup import precision
from bclit.notebooks.gene_test import paper, study
from bclit.notebooks.gene_test.prediction import regressions
from bclit.notebooks.gene_test.report import clinical_report
from bclit.notebooks.gene_test.runs import chosen_in_each, chosen_on_all, computed_genes, regress
from bclit.notebooks.gene_test.selection import selection_steps
from bclit.notebooks.gene_test.six_genes import reduction_step
from bclit.page import Page

# %%
page = Page("gene_test")
patients = page.load(cohort)
patients.require(clinical=True)
study.say_who_else(page, patients)
task = study.outcome_task(patients, horizon, page)
clinical, expression, _ = study.everyone(patients)
splits, splits_with_outcome = study.make_splits(patients, task, test_size, repeats, seed)
report = clinical_report(clinical, patient)

# %% [markdown]
# ## One patient
#
# We predict the paper's six genes, and any that you name in the parameter `genes`, with the {term}`LASSO` regression from {doc}`the previous page <prediction>`.
# If you choose a cohort that measures none of the six, we choose genes from that cohort by the paper's method, and predict those instead.
# The clinical variables are described on {doc}`the page about selecting probes <selection>`.

# %% tags=["hide-input"]
selection = selection_steps(
    max_missing, scale_probes, survivors, step, svm_c, signature_size, information
)
choose = [*selection, reduction_step(components)]
models = regressions(standardise, penalty_folds, seed)
lasso = models["LASSO"]

six = paper.measured(patients, paper.SIX)
panel = list(six.values()) or chosen_on_all(choose, patients.blocks["expression"], task)
label = paper.labels_for(patients, [*panel, *paper.asked_for(patients, genes)])

# %% tags=["hide-input"]
given, rows = {name.casefold() for name in patient}, []
for name, value in report.iloc[0].items():
    numeric = isinstance(value, float)
    shown = f"{value:g}" if numeric else value
    if name.casefold() in given:
        rows.append((name, shown, "you", np.nan))
    elif numeric:
        rows.append((name, shown, "the cohort's median", ev.support(clinical[name], value)))
    else:
        rows.append((name, shown, "the commonest value", (clinical[name] == value).sum()))
page.table(
    "patient_values",
    pd.DataFrame(rows, columns=["clinical variable", "her value", "where the value comes from", "support"]),
    "An invented patient. Set the parameter `patient` to change any of her values.",
)

# %% [markdown]
# A prediction is of little use without its uncertainty.
# So we look at the errors that LASSO made on test patients, to whom it had not been fitted.
# We assume that the error for this patient will be like theirs.
# That gives her *prediction interval*: the range in which a measurement of her gene would probably fall.

# %% tags=["hide-input"]
# The ends of a range must not be one patient's value, so a small private cohort gets a narrower one.
tail = min(0.25, max(0.025, 5 * page.private / expression[list(label)].count().min()))
rows = []
for column, gene in label.items():
    level, known = expression[column], expression[column].notna()
    value = clone(lasso).fit(clinical[known], level[known]).predict(report)[0]
    test = regress(models, clinical, level, splits, ev.CORRECTED, seed).pooled("LASSO")
    errors = (test.truth - test.predicted).quantile([tail, 1 - tail])
    spread = level.quantile([0.5, tail, 1 - tail])
    support = ev.support(level, spread).min()
    rows.append((gene, "predicted for this patient", value, *(value + errors), support))
    rows.append((gene, "measured across the cohort", *spread, support))
ranges = pd.DataFrame(rows, columns=["gene", "range", "value", "low", "high", "support"])

# %% tags=["remove-input"]
page.figure(
    "patient_prediction",
    lambda table: plots.intervals(table, "gene", "Expression, in the array's units", hue="range"),
    ranges,
    f"This patient's predicted expression with its {1 - 2 * tail:.0%} prediction interval, beside "
    f"the median and the middle {1 - 2 * tail:.0%} of all patients' measurements. A prediction tells us "
    "something about her only if her interval is narrower than that range for all patients.",
    alt="Predicted expression of each gene for one patient, beside the range across the cohort.",
)
page.table("patient_intervals", ranges, "The same predictions in numbers.", across="range")
width = (ranges.high - ranges.low).groupby(ranges["range"]).mean()
left = width["predicted for this patient"] / width["measured across the cohort"]
page.say(
    f"On average, her prediction intervals are **{left:.2f} times** as wide as the middle "
    f"{1 - 2 * tail:.0%} of the cohort's measurements.",
    "So knowing her clinical variables does little or nothing to narrow the range of likely values."
    if left > 0.9
    else "",
)

# %% [markdown]
# A doctor might only need to know whether a gene is high or low.
# So we ask how often, in test patients, the prediction and the measurement fall on the same side of the cohort's median.
# Tossing a coin would agree with the measurement half of the time.


# %%
by_gene = []
for column in panel:
    test = regress(models, clinical, expression[column], splits, ev.CORRECTED, seed).pooled("LASSO")
    median = expression[column].median()
    same_side = (test.predicted > median) == (test.truth > median)
    by_gene.append(same_side.groupby(test.split).mean())
agreement = pd.DataFrame(by_gene).mean()

# %% tags=["hide-input"]
agrees = ev.resampled_interval(agreement, ev.held_out_ratio(splits)).clipped(0, 1)
page.say(f"Prediction and measurement agree **{agrees:.1%}** of the time.")
page.decide(**paper.if_measured(six, 6, replaces_measurement=(agrees, agrees)))

# %% [markdown]
# ## Why predicted genes bring no new information
#
# A predicted gene is a weighted sum of the clinical variables.
# Two patients with the same clinical variables get the same prediction, whatever their tumours' genes are doing.
# A risk model built on predicted genes is therefore just another model of the clinical variables.
# Genes can add information only through the part of their expression that those variables cannot predict, and a predicted gene contains none of that part.
#
# Whether *measured* genes add anything is a question for the data.
# We predict a poor outcome with the {term}`clinical model`, a logistic regression on the clinical variables, and then fit the same kind of model to predicted genes and to measured genes, each with and without those variables.
# Here we do not use the paper's six genes: we use its method to select genes afresh in each training set, so that test patients play no part in any step.
# We compare the models by their {term}`AUC` on test patients: the chance that a patient with a poor outcome is given a higher risk than one with a good outcome.

# %%
lists = chosen_in_each(choose, patients.blocks["expression"], task, splits_with_outcome)
inputs = {}
for split, columns in zip(splits, lists, strict=True):
    computed = computed_genes(lasso, clinical, expression[columns], split.train)
    for kind, table in {"predicted": computed, "measured": expression[columns]}.items():
        both = clinical.join(table.add_prefix("gene: "))
        inputs.setdefault(f"{kind} genes alone", []).append(table)
        inputs.setdefault(f"clinical variables and {kind} genes", []).append(both)


# %%
def aucs(name, tables):
    def predictors(number):
        return tables[number].iloc[: len(patients)]  # Those with an outcome.

    results = ev.evaluate({name: ev.clinical_model(task)}, predictors, task, splits_with_outcome)
    return results.by_split(name, "auc")


inputs = {ev.CLINICAL_ONLY: [clinical] * len(splits)} | inputs
auc = pd.DataFrame({name: aucs(name, tables) for name, tables in inputs.items()})

# %% tags=["hide-input"]
ratio = ev.held_out_ratio(splits_with_outcome)
gain = {
    name: ev.resampled_interval(auc[name] - auc[ev.CLINICAL_ONLY], ratio).clipped(-1, 1)
    for name in auc.columns[1:]
}
added = pd.DataFrame({"inputs": name, "auc": auc[name].mean()} | vars(gain[name]) for name in gain)
with_genes = gain["clinical variables and measured genes"]
finding = "These patients give no clear sign that genes chosen in this way improve the model."
if with_genes.low > 0:
    finding = "So the measured genes do improve on the clinical model."
elif with_genes.high < 0:
    finding = "So genes chosen in this way make the model worse."

# %% tags=["remove-input"]
drawn, axis = added.assign(protocol=ev.CORRECTED), "AUC minus that of the clinical model"
page.figure(
    "added_value",
    plots.intervals(drawn, "inputs", axis, "protocol", reference=0),
    added,
    "The gain in AUC over the clinical model for each set of predictors, with 95% intervals. Only "
    "an interval that lies wholly to the right of zero shows an improvement.",
    alt="Differences in AUC from the clinical model, for predicted and measured genes with "
    "and without the clinical variables.",
)
before, _, with_predicted, _, after = auc.mean()
digits = precision(before, after)
page.say(
    f"The clinical model has an AUC of {before:{digits}}.",
    f"With the predicted genes added, it is {with_predicted:{digits}}.",
    f"With the measured genes added instead, it is **{after:{digits}}**, a change of "
    f"{with_genes:+{digits}}.",
    finding,
)

# %% [markdown]
# The paper's last claim, that the test finds cancer early and so saves lives, is beyond any analysis of these patients.

# %% tags=["hide-input"]
page.decide(early_detection=(Untested("No run can test it."),) * 2)

# %% [markdown]
# ## Verdicts

# %% tags=["remove-input"]
page.verdicts()

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Look for new information.**
# In the next cell, `numbers` holds the clinical variables, `measured` is the first gene's measured expression, and `reported` is what the proposed test predicts for it.

# %%
numbers = ev.clinical_encoder(standardise).fit_transform(clinical)
measured = expression[panel[0]].fillna(expression[panel[0]].mean())
reported = clone(lasso).fit(clinical, measured).predict(clinical)

# %% [markdown] tags=["exercise"]
# Fit `LinearRegression()` to predict `reported` from `numbers`, and set `unexplained` to the standard deviation of its errors.
# Then try `measured` in its place.

# %% tags=["solution"]
def left_over(gene):
    return np.std(gene - LinearRegression().fit(numbers, gene).predict(numbers))


unexplained = left_over(reported)
page.say(
    f"The errors have a standard deviation of {unexplained:.3f} for the predicted gene, "
    f"and {left_over(measured):.3f} for the measured one."
)

# %% [markdown] tags=["solution"]
# The predicted gene is a weighted sum of columns that you already have, so the regression recovers it exactly.
# The part of the measured gene that it cannot recover is what a laboratory could add.

# %% tags=["check"]
hint = "Take the standard deviation of `reported` minus the regression's predictions of it."
page.check(unexplained, 0.0, hint, tolerance=1e-3 * measured.std())
