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
# This page answers those questions in the order in which a referee will ask them, following the STRATOS guidance (McLernon and others, 2023).
# You will fit a model, write it out so that anyone can use it, test it on patients held out from it, and see how much its predictions depend on which patients were sampled.
# It builds on {doc}`/notebooks/primers/cox` and {doc}`/notebooks/primers/judging`.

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
units: dict[str, str] = {}  # The unit of each predictor, printed with the model's coefficients, as in {marker: ng/ml}
folds: int = 5  # Folds of cross-validation (2 to 20)
repeats: int = 10  # Rounds of cross-validation (1 to 100)
resamples: int = 200  # Bootstrap samples in which the model is built anew (10 to 5000)
seed: int = 0  # Seeds every split, sample and model (0 to 1000000000)

# %% tags=["hide-input"]
from sklearn.pipeline import make_pipeline

from bclit import evaluation as ev
from bclit import study
from bclit.baselines import PlainCox
from bclit.notebooks.own_study import calculator, opening, passages
from bclit.page import Page

page = Page("own_study")
plan = opening.open_study(page, globals())

# %% [markdown]
# ## The patients
#
# The patients, the outcome, the predictors and the models to compare are all fixed before any model is fitted.
# The code keeps these choices in the variable `plan`.

# %% tags=["remove-input"]
passages.patients(page, plan, subgroups)

# %% [markdown]
# With several {term}`cohorts <Cohort>`, compare their columns.
# They need not be alike: a model that works among different patients has passed a harder test.
#
# ## Are there enough patients?
#
# The more coefficients a model has, the more easily it fits noise.
# What guards against this is the number of events, more than the number of patients.
# Riley and others (2019) give three criteria.
# They depend on the Cox-Snell {term}`R² <R-squared>`, which says how much better the model fits than one with no predictors.
# Its maximum is under 1, and depends on how common the event is.
# A model's R² is not known when a study is planned, so we assume a modest value.
#
# - **Shrinkage:** the coefficients should come out no more than a tenth too large.
# - **Optimism:** overfitting should inflate Nagelkerke's R², which is the Cox-Snell R² divided by its maximum, by no more than 0.05.
# - **Overall risk:** the average risk in the cohort at the {term}`horizon <Horizon>` should be known to within 0.05.

# %% tags=["hide-input"]
passages.enough(page, plan)

# %% [markdown]
# ## The model
#
# By default, the study's model is a pipeline of two steps.
# The first, the encoder, caps the extreme values of each numeric predictor, and gives it a {term}`spline <Spline>` so that its effect can curve.
# It also fills a missing value from the patient's other predictors.
# The second is a {term}`Cox model`.
# A different pipeline is used if you choose another `model`, or if there are too few events for splines.

# %%
encoder = ev.ClinicalEncoder(
    splines=True,
    written=True,  # terms in the predictors' own units
    impute=True,
    rounded=not plan.development.public,  # so that the model reveals no patient's value
    straight=["signature"] if plan.measured else [],  # a gene signature gets no spline
)
pipeline = make_pipeline(encoder, PlainCox())
if plan.model_name == "cox":
    plan = plan.using(pipeline)

# %% [markdown]
# `study.fit` fits the model to the whole development cohort, since keeping some patients back as a test set would leave fewer to learn from.
# It allows for any {term}`competing event <Competing risks>`, such as death from another cause.
# Where values are missing, a Cox model's coefficients come from {term}`multiple imputation <Multiple imputation>`, so that their intervals include the uncertainty about the missing values.
# We also refit the model in many {term}`bootstrap <Bootstrap>` samples.

# %%
stable = None
if plan.develops:  # A published model needs no fitting.
    fitted = study.fit(plan)
    stable = study.bootstrap(plan, fitted, resamples, seed)

# %% [markdown]
# A Cox model's risk follows from its baseline survival $S_0$, and from each term $x_j$ with its coefficient $\beta_j$ and its centre $\bar x_j$, a round number near its mean:
#
# $$\text{risk} = 1 - S_0^{\,\exp \sum_j \beta_j (x_j - \bar x_j)}$$
#
# A spline is made of curves that join at three values of the predictor, its knots $a < b < c$.
# With $u_+$ meaning $u$ if it is positive and 0 if not, the spline term of a capped value $x$ is
#
# $$\frac{1}{(c-a)^2}\left[(x-a)_+^3 - \frac{c-a}{c-b}(x-b)_+^3 + \frac{b-a}{c-b}(x-c)_+^3\right].$$

# %% tags=["hide-input"]
passages.the_model(page, plan, stable, units)

# %% [markdown]
# A Cox model can also be saved as a model file, with enough digits to give the same risks, and used in a calculator.

# %% tags=["remove-input"]
calculator.offer(page, plan, stable, units)

# %% [markdown]
# ## What each predictor does
#
# The coefficients are needed to calculate a risk, but are hard to interpret.
# A hazard ratio is easier: it compares the predicted {term}`hazards <Hazard>` of two patients who differ in only one predictor.
# It does not show cause, so it cannot say what would happen to a patient if that predictor, or her treatment, were changed.

# %% tags=["remove-input"]
passages.effects(page, plan, stable)

# %% [markdown]
# A Cox model assumes {term}`proportional hazards <Proportional hazards>`: each ratio stays the same throughout follow-up.
# A small p-value below is evidence that it does not.

# %% tags=["hide-input"]
passages.proportional(page, plan)

# %% [markdown]
# ## Internal validation
#
# A model looks better on the patients who shaped it than it will on anyone else.
# {term}`Cross-validation` removes that optimism only if *every* step is repeated without the held-out patients: filling in missing values, placing knots and, if the model needs it, weighting genes and tuning its settings.
# Here all those steps are inside the pipeline, which is fitted afresh each time.
# Other models are tested in the same way, to show what the study's model adds to them.
# They usually include the book's standard *clinical model*, whose {term}`ridge penalty <Penalty>` shrinks its coefficients to limit overfitting.

# %%
held_out = study.cross_validate(plan, folds, repeats, seed) if plan.develops else None

# %% tags=["hide-input"]
passages.internal(page, plan, held_out)

# %% [markdown]
# The {term}`C-index` and the {term}`AUC` ask whether patients are put in the right order, and a guess gets 0.5.
# The {term}`Brier score` is the mean squared error of the risks; scaled, it is the share of the trivial model's error that is removed.
# The last three measures ask whether the risks are the right size, and {doc}`validation` explains them.
#
# ## How far would a patient's risk move?
#
# A good C-index can hide predictions that depend on who happened to be in the cohort.
# Following Riley and Collins (2023), we predict the original patients' risks again with the model from each bootstrap sample, and see how far the risks move.

# %% tags=["remove-input"]
passages.instability(page, plan, stable, resamples)

# %% [markdown]
# If the band spans a threshold for treatment, a woman with that risk could have been advised otherwise by an equally good study.
# Next, {doc}`validation` takes the model to other patients.

# %% [markdown] tags=["exercise"]
# ## Exercise
#
# **Plan a study.**
# You want five-year risks, and expect 0.05 events per patient-year of follow-up, a mean follow-up of 4 years, and a Cox-Snell R² of 0.1.
# `ev.patients_needed(10, r2=0.1, rate=0.05, follow_up=4, horizon=5)` gives the patients that each criterion asks for, with ten coefficients.
# Set `affordable` to the most coefficients that 1,000 patients allow.

# %% tags=["solution"]
affordable = 0
while ev.patients_needed(affordable + 1, 0.1, 0.05, 4, 5).max() <= 1000:
    affordable += 1
page.say(f"They allow {affordable} coefficients.")

# %% [markdown] tags=["solution"]
# The 1,000 patients would have about 200 events, so the old rule of ten events a coefficient would have allowed 20.
# A model with so low an R² needs more events than that rule supposes.

# %% tags=["check"]
page.check(affordable, 11, "A study must meet all three criteria, so take the largest of them.")
