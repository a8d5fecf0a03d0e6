# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The report
#
# What should a paper say about this study?
# This page sums it up, and puts the methods, results, tables and figures of the last two pages into a Word document that you can edit and submit.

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
units: dict[str, str] = {}  # The unit of each predictor, printed with the model's coefficients, as in {marker: ng/ml}
folds: int = 5  # Folds of cross-validation (2 to 20)
repeats: int = 10  # Rounds of cross-validation (1 to 100)
resamples: int = 200  # Bootstrap samples in which the model is built anew (10 to 5000)
random_lists: int = 200  # Random gene lists that a signature is compared with (10 to 10000)
seed: int = 0  # Seeds every split, sample and model (0 to 1000000000)

# %% tags=["hide-input"]
from bclit import study
from bclit.notebooks.own_study import findings, opening, passages, word, wording, write_up
from bclit.page import Page
from bclit.study import performance

page = Page("own_study")
plan = opening.open_study(page, globals())

cases = list(performance.cases(plan, folds, repeats, seed))
by_subgroup = findings.subgroup_table(plan, cases, subgroups)
standing = study.standing(plan, random_lists, folds, seed, repeats)
held_out = stable = None
if plan.develops:
    held_out = study.cross_validate(plan, folds, repeats, seed)
    stable = study.bootstrap(plan, study.fit(plan), resamples, seed)

# %% [markdown]
# ## The summary
#
# Numbers in brackets are 95% intervals, and {doc}`validation` explains each measure.

# %% tags=["hide-input"]
write_up.summary(page, plan, held_out, cases, by_subgroup, standing)

# %% [markdown]
# These paragraphs describe one run.
# If you tried other predictors, models or horizons first, say so, because the best of several looks better than it is.
# If you used the validation cohort's results to choose among them, that cohort is no longer an independent test.
#
# ## The methods

# %% tags=["hide-input"]
write_up.methods(page, plan, held_out, resamples)

# %% [markdown]
# ## The files

# %% tags=["hide-input"]
sections = {
    "Summary": lambda: write_up.summary(page, plan, held_out, cases, by_subgroup, standing),
    "Methods": lambda: write_up.methods(page, plan, held_out, resamples),
    "Results": None,
    "Patients": lambda: passages.patients(page, plan, subgroups),
}
if plan.develops:
    sections |= {
        "Sample size": lambda: passages.enough(page, plan),
        "The model": lambda: passages.the_model(page, plan, stable, units),
        "Effects of the predictors": lambda: passages.effects(page, plan, stable),
        "Proportional hazards": lambda: passages.proportional(page, plan),
        "Internal validation": lambda: passages.internal(page, plan, held_out),
        "Stability": lambda: passages.instability(page, plan, stable, resamples),
    }
sections |= {
    "Performance": lambda: findings.measures(page, plan, cases),
    "Comparisons": lambda: findings.head_to_head(page, plan, cases),
    "Sample size of the validation": lambda: findings.precision(page, plan, cases),
    "Calibration": lambda: findings.calibration(page, plan, cases),
    "Risk groups": lambda: findings.risk_groups(page, plan, cases, thresholds),
    "Net benefit": lambda: findings.decisions(page, plan, cases),
    "Subgroups": lambda: findings.subgroups(page, plan, by_subgroup),
    "Recalibration": lambda: findings.recalibration(page, plan, cases, seed),
    "Gene signature": lambda: standing and findings.signature(page, plan, standing),
    "References": lambda: write_up.references(page, plan),
    "Appendix: TRIPOD+AI": lambda: write_up.tripod(page, plan),
}
title = f"Predicting {wording.outcome(plan, *plan.horizons)}"
page.file("report.docx", word.report(page, title, sections), "The report (Word)")
write_up.save_performance(page, plan, held_out, cases)

# %% [markdown]
# ## TRIPOD+AI
#
# TRIPOD+AI (Collins and others, 2024) is the checklist that journals ask for with a prediction model.
# The Word report covers some of its 27 items, most of them only in part, and the table says what you must add.

# %% tags=["remove-input"]
write_up.tripod(page, plan)
