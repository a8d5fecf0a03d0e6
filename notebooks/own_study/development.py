# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Development: the patients and the model
#
# Who are the patients, are there enough of them, and what model do they give?
# This page answers those questions in the order in which a referee will ask them.
# You will see a model written out so that anyone can use it, tested on patients held out from it, and shaken to see how much of it is luck.
# It builds on {doc}`/notebooks/primers/cox` and {doc}`/notebooks/primers/judging`.

# %% tags=["parameters"]
cohort: str = "auto"  # The cohort in which the model is developed; "auto" is Rotterdam, as the guidance uses it
validation: str = "auto"  # The cohort in which it is tested; "auto" is GBSG for the guidance's example, and none for your own (a cohort)
model: str = "auto"  # cox, linear_cox, ridge_cox, elastic_net, forest, boosting, predict, or FILE.py:NAME; "auto" is the richest Cox model that the events allow (or a file)
horizon: float = 5.0  # Risk is predicted for so many years (0.1 to 50)
predictors: list[str] = []  # The covariates that the model uses; with none named, all of them
markers: list[str] = []  # Covariates whose added value is in question: the simpler models go without them
blocks: list[str] = []  # Blocks, such as expression, whose every feature the model also gets
signature: list[str] | dict[str, float] | str = []  # Genes, or genes with weights, that the model gets as one score (or a file)
risk: str = ""  # A column of risks predicted elsewhere, to be judged in place of a model
follow_up: str = "auto"  # Whether the model learns from events after the horizon; "auto" cuts for our models and not for yours (one of: auto, cut, whole)
comparable: list[str] = []  # Variables or blocks that both cohorts measure alike, however different they look
subgroups: list[str] = []  # Variables that divide the patients; with none named, age, nodes, ER and treatment
folds: int = 5  # Folds of cross-validation (2 to 20)
repeats: int = 10  # Rounds of cross-validation (1 to 100)
resamples: int = 200  # Bootstrap samples in which the model is built anew (10 to 5000)
seed: int = 0  # Seeds every split, sample and model (0 to 1000000000)

# %% tags=["hide-input"]
from bclit import study
from bclit.notebooks.own_study import opening, passages
from bclit.page import Page

page = Page("own_study")
plan = opening.open_study(page, globals())

# %% [markdown]
# ## The patients
#
# Everything about the study is fixed in `plan` before any model is fitted: the patients, the outcome, the predictors and the models to compare.
# A patient with a missing predictor stays in, since those with complete records are seldom typical.

# %% tags=["remove-input"]
passages.who_was_left_out(page, plan)
passages.patients(page, plan, subgroups)

# %% [markdown]
# With two cohorts, read the table across.
# They need not be alike: a model that works among different patients has passed a harder test.
# But where patients are more alike among themselves, any model finds them harder to rank.
#
# ## Are they enough?
#
# Each coefficient is a chance to fit noise, and it is events, more than patients, that pay for it.
# Riley and others (2019) ask for enough patients to meet three criteria.
#
# - **Shrinkage:** the coefficients should come out no more than a tenth too large.
# - **Optimism:** the share of variation that the model seems to explain should be no more than 0.05 too high.
# - **Overall risk:** the cohort's own risk at the {term}`horizon <Horizon>` should be known to within 0.05.

# %% tags=["hide-input"]
passages.sample_size(page, plan)

# %% [markdown]
# ## The model
#
# The final model is fitted to all of the development cohort.
# Setting patients aside would only make it worse, and the next section tests it without that.
# We also build it anew in many {term}`bootstrap <Bootstrap>` samples, to see how much of it is luck.

# %%
entry = plan.entries.get(study.MODEL)  # None if risks were given
fitted = entry and entry.fit(plan.X, plan.home.y)
stable = entry and study.bootstrap(plan, fitted, resamples, seed)

# %% tags=["remove-input"]
passages.the_model(page, plan, fitted, stable, chosen=model != "auto")

# %% [markdown]
# A Cox model's risk for a new patient follows from its baseline survival $S_0$, and from each term $x_j$ with its coefficient $\beta_j$ and mean $\bar x_j$:
#
# $$\text{risk} = 1 - S_0^{\,\exp \sum_j \beta_j (x_j - \bar x_j)}$$
#
# In our own Cox models, a missing value takes its term's mean, and a *bend* lets an effect curve, so that the first few positive nodes can matter more than the next few.
# For a capped value $x$ and knots $a < b < c$, with $u_+$ meaning $u$ if it is positive and 0 if not, it is
#
# $$\frac{1}{(c-a)^2}\left[(x-a)_+^3 - \frac{c-a}{c-b}(x-b)_+^3 + \frac{b-a}{c-b}(x-c)_+^3\right].$$
#
# Coefficients are for calculating with.
# To understand a model, change one thing about a patient and watch her {term}`hazard <Hazard>`.

# %% tags=["remove-input"]
passages.effects(page, plan, stable)

# %% [markdown]
# These ratios describe the predictions.
# They do not say what would happen if a predictor, or a treatment, were changed.
#
# ## Internal validation
#
# A model looks better on the patients who shaped it than it will on anyone else.
# {term}`Cross-validation` removes that flattery only if *every* step is repeated without the held-out patients: filling gaps, placing knots, weighting genes and tuning.
# Here each model is one estimator, so no step can be left outside.

# %%
tested = entry and study.cross_validate(plan, folds, repeats, seed)

# %% tags=["hide-input"]
passages.internal(page, plan, tested, fitted)

# %% [markdown]
# The first three measures ask whether patients are put in the right order, where 0.5 is a guess.
# The {term}`Brier score` is the squared error of the risks; scaled, it is the share of the trivial model's error that is removed.
# The rest ask whether the risks are the right size, and {doc}`validation` explains them.
#
# ## How far would a patient's risk move?
#
# A good average score can hide predictions that depend on who happened to be in the cohort.
# Following Riley and Collins (2023), we ask each bootstrap model for the same patients' risks.

# %% tags=["remove-input"]
passages.instability(page, stable, resamples)

# %% [markdown]
# If the band spans a threshold for treatment, a woman with that risk could have been advised otherwise by an equally good study.
# Next, {doc}`validation` takes the model to other patients.

# %% [markdown] tags=["exercise"]
# ## Exercise
#
# **Plan a study.**
# You want five-year risks, and expect 0.05 events a year of follow-up and a mean follow-up of 4 years.
# You also expect a Cox-Snell {term}`R² <R-squared>` of 0.1, which says how much better than no predictors the model fits.
# `patients_needed(10, r2=0.1, rate=0.05, follow_up=4, horizon=5)` gives the patients that each criterion asks for, with ten coefficients.
# Set `affordable` to the most coefficients that 1,000 patients allow.

# %% tags=["solution"]
from bclit.evaluation import patients_needed

affordable = 0
while patients_needed(affordable + 1, 0.1, 0.05, 4, 5).max() <= 1000:
    affordable += 1
page.say(f"They allow {affordable} coefficients.")

# %% [markdown] tags=["solution"]
# The 1,000 patients would have about 200 events, so the old rule of ten events a coefficient would have allowed 20.
# A weak signal needs more events than that rule supposes.

# %% tags=["check"]
page.check(affordable, 11, "A study must meet all three criteria, so take the largest of them.")
