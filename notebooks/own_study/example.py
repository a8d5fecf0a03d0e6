# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Two published validations, run again
#
# Can a well-conducted study pass the tests that this book applies to papers?
# Here two worked examples from the methods literature face the two questions that we ask of any paper: is each result reproduced, and does it hold?
# Each needs only a few lines of code to fit its model and measure its performance, and you can copy them into a notebook of your own.

# %% tags=["parameters"]
cohort: str = "auto"  # The cohort in which the model is developed; "auto" is the worked example's, Rotterdam
seed: int = 0  # Seeds every split, sample and model (0 to 1000000000)

# %% tags=["hide-input"]
from dataclasses import replace

import pandas as pd
from sklearn.pipeline import make_pipeline

from bclit import evaluation as ev
from bclit.baselines import PlainCox
from bclit.claims import Untested
from bclit.notebooks.own_study.opening import as_in_guidance
from bclit.notebooks.own_study.wording import estimate
from bclit.page import Page

page = Page("own_study")

# %% [markdown]
# ## From Rotterdam to a German trial
#
# In the STRATOS guidance on validating survival models, McLernon and others (2023) predict relapse or death within five years.
# They fit two Cox models in Rotterdam and test them in the German trial GBSG.
# The basic model has tumour size in three classes, positive nodes and grade; the other adds the progesterone receptor (PGR).

# %%
development = as_in_guidance(page.load("auto").with_endpoint("relapse or death"))
validation = as_in_guidance(page.load("gbsg2"))
basic = ["size", "nodes", "grade_3"]

pipeline = make_pipeline(ev.ClinicalEncoder(splines=True, written=True), PlainCox())
measures, earlier = {}, {}
for name, columns in {"basic": basic, "pgr": [*basic, "pr_fmol"]}.items():
    model = ev.RiskModel(pipeline, horizon=5, cut=True)
    model.fit(development.clinical[columns], development.y)
    risks = model.predict_risk(validation.clinical[columns], [5, 4.99])
    measures[name] = ev.validate(validation.y, risks[:, 0], 5)
    earlier[name] = ev.validate(validation.y, risks[:, 1], 4.99)

# %% [markdown]
# The table gives the {term}`C-index` in two versions, three measures of {term}`calibration <Calibration>`, and the {term}`Brier score`; {doc}`validation` explains them.
# Other chapters run a paper's steps and then a corrected analysis; here we found no flaw to correct, so both verdicts come from the run above.
# A published value is reproduced if ours rounds to it.
# The authors give the Brier score just short of five years, at 4.99, so we do too.
# The *scaled* Brier score is above 0 if the model is more accurate than giving everyone the same risk.
# To hold, a claim must meet a limit, such as a C-index of at least 0.6.
# We chose these limits after seeing the published values.

# %% tags=["hide-input"]
evidence = {}
for name, table in measures.items():
    for measure in ("harrell_c", "uno_c", "observed_to_expected", "slope", "ici"):
        evidence[f"{name}_{measure}"] = (estimate(table, measure),) * 2
    brier, scaled = (estimate(earlier[name], each) for each in ("brier", "scaled_brier"))
    evidence[f"{name}_brier"] = brier, scaled
page.decide(**evidence)

# %% [markdown]
# A verdict is *unclear* if the interval crosses the limit, or clears it so narrowly that another sample might not.
# That is no fault of the study: a few hundred events are too few to measure calibration precisely.
#
# ## Older women, who also die of other causes
#
# Van Geloven and others (2022) predict {term}`relapse <Relapse>` within five years in women of 65 and over.
# Many of them die without a relapse, which is a {term}`competing event <Competing risks>`: it makes a relapse impossible.
# The risk that matters is then the {term}`cumulative incidence <Cumulative incidence>`, the chance that a relapse comes first.

# %% tags=["hide-input"]
older = page.load("auto", paper="older_development", stand_in="rotterdam")
if stands_in := older.stands_in_for:
    older = older.with_endpoint("relapse")
    older = replace(older, clinical=older.clinical[["age", "size_class", "nodes", "grade"]])
    older = older.take(older.clinical.age >= 65)
    older, others = (older.take(range(start, len(older), 2)) for start in (0, 1))
    page.say("Every second woman of 65 or over develops the model, and the rest validate it.")
else:
    others = page.load("older_validation")

# %% [markdown]
# `y_competing` tells the two kinds of event apart, and `RiskModel` then fits a Cox model to each.
# For contrast we also make the usual mistake, and fit to `y`, in which the other deaths count as censored.

# %%
risk = {}
for name, y in {"allowed for": older.y_competing, "censored": older.y}.items():
    model = ev.RiskModel(PlainCox(), horizon=5).fit(older.clinical, y)
    risk[name] = model.risk(others.clinical)

found = ev.validate(others.y_competing, risk["allowed for"], 5)
benefit = ev.net_benefit(others.y_competing, risk["allowed for"], 5, [0.2])

# %% tags=["hide-input"]
means = pd.DataFrame(risk).mean()
page.say(
    f"In the validation cohort, the mean predicted risk of relapse is {means['allowed for']:.1%} "
    f"with other deaths allowed for, and {means['censored']:.1%} with them censored. The observed "
    f"cumulative incidence is {found.value['observed_to_expected'] * means['allowed for']:.1%}."
)
names = ("harrell_c", "auc", "brier", "scaled_brier", "observed_to_expected")
ours = {name: estimate(found, name) for name in names} | {"net_benefit": estimate(benefit, 0.2)}
absent = stands_in and Untested("Other patients stand in for the authors' cohorts.")
page.decide(**{f"older_{name}": (absent or value, value) for name, value in ours.items()})
