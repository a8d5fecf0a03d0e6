# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Validation: does it work elsewhere?
#
# A model is made in one place and used in others.
# There it must do three things: put patients in the right order, give risks of the right size, and lead to better decisions than a rule that needs no model.
# A model can pass one test and fail another, so we measure all three, as the STRATOS guidance (McLernon and others, 2023) advises.
# We test the model that was built on {doc}`the previous page <development>`.

# %% tags=["parameters"]
cohort: str = "auto"  # The cohort in which the model is developed; "auto" is the worked example's, Rotterdam
validation: list[str] = []  # The cohorts in which the model is tested; the worked example's is GBSG (a cohort)
endpoint: str = ""  # The outcome to study, if not the cohorts' default
where: dict = {}  # A subgroup of every cohort, such as {age: "< 50", er: 1}
model: str = "auto"  # "auto" is the most flexible Cox model that the number of events supports; otherwise cox, linear_cox, ridge_cox, elastic_net, forest, boosting, predict, npi, a model file, or FILE.py:NAME (or a file)
compare: list[str] = []  # Models to compare yours with: predict, predict3, npi, model files, or columns of risks or scores (or a file)
horizon: float = 5.0  # Risk is predicted for so many years (0.1 to 50)
horizons: list[float] = []  # Further horizons, all predicted by one fitted model (0.1 to 50)
predictors: list[str] = []  # The covariates that the model uses; with none named, all of them
markers: list[str] = []  # Covariates whose added value you want to test, by fitting the model with and without them
blocks: list[str] = []  # Tables of features, such as expression, that the model gets in full beside the predictors
signature: list[str] | dict[str, float] | str = []  # Genes, genes with weights, or a file of either, which the model gets as one score (or a file)
risk: str = ""  # A column of risks predicted elsewhere, to be judged in place of a model
follow_up: str = "auto"  # With "whole", models also learn from events after the last horizon; "auto" and "cut" both ignore those events (one of: auto, cut, whole)
time_unit: str = "none"  # The unit of time of a model that was fitted beforehand (one of: none, days, months, years)
comparable: list[str] = []  # Variables or blocks to accept as measured alike in all cohorts, even if their values differ widely
subgroups: list[str] = []  # Variables that define the subgroups in which performance is reported; by default age, nodes, ER and treatment
thresholds: list[float] = []  # The risks that divide the risk groups; by default they cut the development cohort into thirds (0.001 to 0.999)
folds: int = 5  # Folds of cross-validation (2 to 20)
repeats: int = 10  # Rounds of cross-validation (1 to 100)
random_lists: int = 200  # Random gene lists that a signature is compared with (10 to 10000)
seed: int = 0  # Seeds every split, sample and model (0 to 1000000000)

# %% tags=["hide-input"]
import pandas as pd

from bclit import evaluation as ev
from bclit import study
from bclit.notebooks.own_study import findings, opening
from bclit.page import Page
from bclit.study import performance

page = Page("own_study")
plan = opening.open_study(page, globals())
cases = list(performance.cases(plan, folds, repeats, seed))  # each cohort at each horizon
is_score = study.MODEL in cases[0].ranks_only

# %% [markdown]
# ## The measures
#
# The model is fitted once, in the development cohort, and gives each new patient one number: her risk by the {term}`horizon <Horizon>`.
# From there on only the risks and the outcomes matter, so `ev.validate`, below, can judge any model at all.

# %%
if plan.develops and plan.validation:
    fitted = study.fit(plan)
    predicted = fitted.predict_risk(plan.tables[1], [horizon])[:, 0]
else:  # Predictions that were given, or that come from cross-validation.
    predicted = cases[0].risks[study.MODEL]

y = plan.judged.y_competing
measures = ev.validate(y, predicted, horizon, ranks_only=is_score)

# %% [markdown]
# The {term}`C-index` is the share of pairs of patients that the model puts in the right order, and a guess gets 0.5.
# Harrell's version counts all usable pairs equally, and Uno's {term}`weights <Censoring weights>` them to make up for patients whose follow-up ended early.
# The {term}`AUC` is similar, but each of its pairs is one patient who had the event by the horizon and one who did not.
# The {term}`Brier score` is the mean squared error of the risks; scaled, it is the share of the error removed, compared with giving everyone the same risk.
# The other rows measure calibration, which is explained below.
# The table also has columns for the models that we compare it with, which the next section describes.

# %% tags=["hide-input"]
findings.measures(page, plan, cases)
findings.save_external(page, plan, measures)

# %% [markdown]
# ## Head to head
#
# Two models' intervals can overlap although one is clearly better, because both are lucky or unlucky on the same patients.
# So we give the difference between them its own interval, which allows for the shared patients.
# One comparator is usually the book's standard *clinical model*, whose {term}`ridge penalty <Penalty>` shrinks its coefficients to limit overfitting.

# %% tags=["hide-input"]
findings.head_to_head(page, plan, cases)

# %% [markdown]
# ## Is the validation large enough?
#
# A validation is large enough when its intervals are narrow enough to tell whether the model is fit for use.
# To halve an interval's width takes four times the patients.

# %% tags=["hide-input"]
findings.precision(page, plan, cases)

# %% [markdown]
# ## Are the risks the right size?
#
# Halve every risk and the order of patients is unchanged, so the C-index cannot notice.
# {term}`Calibration` does notice, and is measured in three ways.
#
# - **The observed-to-expected ratio** divides the cohort's observed risk by the mean prediction. Above 1, the risks are too low.
# - **The calibration slope** is under 1 if high risks are too high and low ones too low, which is the mark of {term}`overfitting <Overfitting>`. Above 1, the risks are not spread out enough.
# - **The calibration curve** gives the observed risk at each predicted one. The gap between the two is a patient's calibration error, and we report its mean (the {term}`ICI`), median (E50) and 90th centile (E90).

# %% tags=["hide-input"]
findings.calibration(page, plan, cases)

# %% [markdown]
# ## Risk groups
#
# We divide the patients into groups at thresholds of predicted risk, and plot how many in each group have the event over time.
# The thresholds must not be chosen by looking at the validation cohort's outcomes, because some threshold will always look good by chance.
# At each threshold, {term}`sensitivity <Sensitivity>` is the share of patients with the event whose predicted risk is above it, and {term}`specificity <Specificity>` is the share of the other patients whose risk is not.

# %% tags=["hide-input"]
findings.risk_groups(page, plan, cases, thresholds)

# %% [markdown]
# ## Would it help a decision?
#
# A doctor who treats at a risk of 20% or more is willing to treat up to four patients who would not have had the event, for each one who would.
# {term}`Net benefit` counts the treated patients who would have had the event, and subtracts those who would not, each weighted by a quarter at that threshold.
# For a threshold $p$ and $n$ patients,
#
# $$\text{net benefit} = \frac{\text{treated, with the event}}{n} - \frac{p}{1-p} \cdot \frac{\text{treated, without it}}{n}.$$

# %% tags=["hide-input"]
findings.decisions(page, plan, cases)

# %% [markdown]
# The threshold comes from the harms and benefits of the treatment, never from where the curve looks best.
#
# ## Subgroups
#
# A model that is right on average may give risks that are too low for one group and too high for another.
# Within a group, patients are more alike, so a lower C-index there is no fault in itself.
# Even if the risks are right in every group, about one calibration interval in twenty will exclude the ideal of 1 by chance.

# %% tags=["hide-input"]
findings.subgroups(page, plan, findings.subgroup_table(plan, cases, subgroups))

# %% [markdown]
# ## Recalibration
#
# Where the order is right and the sizes are wrong, a simple update can mend the risks without touching the order.
# A new baseline moves all risks up or down, and a new slope spreads them out or draws them in.
# The result is a new model, which needs a validation of its own.

# %% tags=["hide-input"]
findings.recalibration(page, plan, cases, seed)

# %% [markdown]
# ## A gene signature
#
# In breast cancer, many lists of genes predict the outcome, as {doc}`the page on random genes </notebooks/across_papers/random_genes>` shows.
# So a {term}`signature <Signature>` must add to the clinical model, and add more than a random list does.
# If its genes were chosen using the same patients that it is tested on here, both comparisons will flatter it.

# %% tags=["hide-input"]
findings.signature(page, plan, study.standing(plan, random_lists, folds, seed, repeats))

# %% [markdown] tags=["exercise"]
# ## Exercise
#
# **Spoil the calibration.**
# `predicted` holds the model's risks and `y` the outcomes.
# Halve every risk, judge the result with `ev.validate`, and set `halved` to its table.
# Which measures move, and which cannot?

# %% tags=["solution"]
halved = ev.validate(y, predicted / 2, horizon, ranks_only=is_score)
both = {"before": measures.value, "halved": halved.value}
page.table("halved", pd.DataFrame(both), "Each measure, before and after halving the risks.")

# %% [markdown] tags=["solution"]
# Both C-indices and the AUC stay where they were, while the observed-to-expected ratio doubles.
# From a C-index alone, a reader could not tell the halved risks from the original ones.

# %% tags=["check"]
page.check(
    halved,
    lambda table: table.round(4).equals(
        ev.validate(y, predicted / 2, horizon, ranks_only=is_score).round(4)
    ),
    "Give `ev.validate` the outcomes, the halved risks and the horizon.",
)
