# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The test in use
#
# The paper proposes that a hospital skip the laboratory, and read a patient's gene expression off her clinical report.
# Here you will try that for one patient, and learn why a computed gene can never say more than the values that it was computed from.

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
components: int = 6  # Principal components, each represented by one gene (2 to 12)
genes: list[str] = []  # Further genes to predict, by symbol or probe
penalty_folds: int = 10  # Folds of the cross-validation that chooses the LASSO penalty (2 to 20)
standardise: bool = True  # Whether the clinical predictors are scaled before the penalty acts
patient: dict = {}  # Clinical values to predict from, such as "{age: 45, grade: 3}"; the rest are typical

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.linear_model import LinearRegression

from bclit import evaluation as ev
from bclit import plots
from bclit.claims import Runs, Untested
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
task = study.outcome_task(patients, horizon)
clinical, expression, outcomes = study.everyone(patients)
splits, splits_with_outcome = study.make_splits(patients, task, test_size, repeats, seed)
report = clinical_report(clinical, patient)

# %% [markdown]
# ## One patient
#
# The selection and the regressions are those of the earlier pages.
# We predict the paper's genes, or ours if this cohort measures none of them, and any that you name.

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
    shown = f"{value:g}" if isinstance(value, float) else value
    behind = clinical[name].count() if isinstance(value, float) else (clinical[name] == value).sum()
    if name.casefold() in given:
        rows.append((name, shown, "given"))
    elif behind < page.least:
        rows.append((name, None, "too rare to show"))
    else:
        rows.append((name, shown, "typical of the cohort"))
page.table(
    "patient_values",
    pd.DataFrame(rows, columns=["attribute", "her value", "source"]),
    "The patient to be tested. Set the parameter `patient` to change any value; with none given, "
    "she is invented from the cohort's medians and commonest categories.",
)

# %% [markdown]
# A prediction is of little use without its uncertainty.
# We take the errors that LASSO made on test patients, and add their middle range to this patient's prediction.

# %% tags=["hide-input"]
# The ends of a range must not be one patient's value, so a small private cohort gets a narrower one.
tail = min(0.25, max(0.025, page.least / len(clinical)))
rows = []
for column, gene in label.items():
    level, known = expression[column], expression[column].notna()
    value = clone(lasso).fit(clinical[known], level[known]).predict(report)[0]
    test = regress(models, clinical, level, splits, ev.CORRECTED, seed).pooled("LASSO")
    errors = (test.truth - test.predicted).quantile([tail, 1 - tail])
    rows.append((gene, "predicted for this patient", value, *(value + errors)))
    rows.append((gene, "measured across the cohort", *level.quantile([0.5, tail, 1 - tail])))
ranges = pd.DataFrame(rows, columns=["gene", "range", "value", "low", "high"])

# %% tags=["remove-input"]
page.figure(
    "patient_prediction",
    plots.intervals(ranges, "gene", "Expression (units of the cohort's array)", hue="range"),
    ranges,
    f"This patient's predicted expression with its {1 - 2 * tail:.0%} interval, beside the range "
    "that holds as many of all patients. The test informs only as far as the first is narrower.",
    alt="Predicted expression of each gene for one patient, beside the range across the cohort.",
)
page.table("patient_intervals", ranges, "The same predictions in numbers.", across="range")
width = (ranges.high - ranges.low).groupby(ranges["range"]).mean()
left = width["predicted for this patient"] / width["measured across the cohort"]
page.say(f"Her clinical report leaves an interval **{left:.0%}** as wide as knowing nothing would.")

# %% [markdown]
# A clinic might only need to know whether a gene is high or low.
# So we ask how often prediction and measurement fall on the same side of the cohort's median; a coin gets half.


# %%
def agreement(known, protocol):
    """The share of calls that agree, split by split."""
    by_gene = []
    for column in panel:
        results = regress(models, known, expression[column], splits, protocol, seed)
        test, median = results.pooled(("LASSO", protocol)), expression[column].median()
        same_side = (test.predicted > median) == (test.truth > median)
        by_gene.append(same_side.groupby(test.split).mean())
    return pd.DataFrame(by_gene).mean()

# %% tags=["hide-input"]
ratio = ev.held_out_ratio(splits)
single = Runs(agreement(clinical.join(outcomes), ev.AS_PUBLISHED))
agrees = ev.resampled_interval(agreement(clinical, ev.CORRECTED), ratio).clipped(0, 1)
page.say(
    f"They agree in {single.spread.value:.0%} of calls as published, and in **{agrees:.0%}** when "
    "corrected."
)
page.decide(**paper.if_measured(six, 6, replaces_measurement=(single, agrees)))

# %% [markdown]
# ## Why computed genes add nothing
#
# A predicted gene is a weighted sum of the clinical values.
# Two patients with the same report get the same prediction, whatever their tumours are doing.
# Any risk score built on predicted genes is therefore just another score built on the report: a weighted sum of weighted sums is a weighted sum.
# What a gene test might add lies in the part of expression that the report cannot predict, which is exactly the part that this test leaves out.
#
# Whether *measured* genes add anything is a question for the data.
# We give each set of inputs to the book's clinical model, a logistic regression with splines and a ridge penalty, and fit every step on the training part.

# %%
lists = chosen_in_each(choose, patients.blocks["expression"], task, splits_with_outcome)
inputs = {}
for split, columns in zip(splits, lists, strict=True):
    computed = computed_genes(lasso, clinical, expression[columns], split.train)
    for kind, table in {"computed": computed, "measured": expression[columns]}.items():
        both = clinical.join(table.add_prefix("gene: "))
        inputs.setdefault(f"{kind} genes", []).append(table)
        inputs.setdefault(f"clinical and {kind} genes", []).append(both)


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
with_genes = gain["clinical and measured genes"]
finding = "These patients give no clear sign that genes chosen in this way add to the report."
if with_genes.low > 0:
    finding = "So the measured genes do add to the report."
elif with_genes.high < 0:
    finding = "So genes chosen in this way make the model worse."

# %% tags=["remove-input"]
drawn = added.assign(protocol=ev.CORRECTED)
page.figure(
    "added_value",
    plots.intervals(drawn, "inputs", "AUC minus that of clinical only", "protocol", reference=0),
    added,
    "What each set of inputs gains over the clinical report alone, with 95% intervals. The genes "
    "are chosen afresh in each training part. Only an interval wholly to the right of zero shows "
    "added value.",
    alt="Differences in AUC from the clinical-only model, for computed and measured genes with "
    "and without clinical data.",
)
mean = auc.mean()
page.say(
    f"Adding computed genes to the report takes the AUC from {mean[ev.CLINICAL_ONLY]:.2f} to "
    f"{mean['clinical and computed genes']:.2f}, and adding measured genes takes it to "
    f"**{mean['clinical and measured genes']:.2f}**, a change of {with_genes:+.2f}.",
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
# Here is the report as numbers, and the first gene both as measured and as the test computes it.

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
    f"The report leaves {unexplained:.3f} of the computed gene unexplained, "
    f"and {left_over(measured):.3f} of the measured one."
)

# %% [markdown] tags=["solution"]
# The computed gene is a weighted sum of columns that you already have, so nothing of it is left.
# What is left of the measured gene is all that a laboratory could add.

# %% tags=["check"]
hint = "Take the standard deviation of `reported` minus the regression's predictions of it."
page.check(unexplained, 0.0, hint, tolerance=1e-3 * measured.std())
