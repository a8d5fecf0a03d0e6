# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The Cox model
#
# Two survival curves can show that one group fares worse.
# But by how much, and is it still so among patients who are alike in other ways?
# The Cox model answers both, and every other survival model in this book is compared with it.
# You will fit one by hand, learn to read a hazard ratio, and see what it takes for granted.
# This lesson builds on {doc}`/notebooks/primers/censoring`.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file; "auto" is the example cohort of each lesson
seed: int = 0  # Seeds every split and shuffle (0 to 1000000000)

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from lifelines import CoxPHFitter
from scipy.optimize import minimize_scalar

from bclit import evaluation as ev
from bclit.baselines import Cox
from bclit.notebooks.primers import figures, lesson
from bclit.page import Page

page = Page("primers")
patients = lesson.load(page, cohort, lesson.with_variables, seed)
second, names = lesson.two_groups(patients)
data = patients.outcomes[["time", "event"]].assign(x=second.astype(int))
gloss = " Node-positive means that the cancer has reached the lymph nodes."
page.say(
    f"The table `data` holds `time`, `event` and `x`, which is 0 for {names[0]} and 1 for "
    f"{names[1]}.{gloss if 'node-positive' in names else ''}"
)

# %% [markdown]
# ## The hazard is a rate
#
# A survival curve says what share of the patients are still free of the event.
# The {term}`hazard <Hazard>` says how fast those patients are having it: the number of events for each year that they spend at risk.
# To estimate it for a period, count the events in it and divide by the time that patients spent in it.
# A censored patient simply contributes the time for which we watched her.


# %%
def hazard(data, start, end):
    years_at_risk = (data.time.clip(start, end) - start).sum()
    events = (data.event & (data.time > start) & (data.time <= end)).sum()
    return events / years_at_risk


# %% tags=["hide-input"]
width = float(f"{data.groupby('x').time.quantile(0.9).min() / 5:.1g}")
rows = {}
for start in width * np.arange(5):
    events = data[data.event & data.time.between(start, start + width, "right")].x.value_counts()
    if start < data.groupby("x").time.max().min():
        rows[f"{start:.3g} to {start + width:.3g}"] = [
            *(100 * hazard(own, start, start + width) for _, own in data.groupby("x")),
            events.min(),  # "support": too few events would hide the row on private data.
        ]
rates = pd.DataFrame.from_dict(rows, "index", columns=[*names, "support"])
rates["hazard ratio"] = rates[names[1]] / rates[names[0]].replace(0, np.nan)

# %% tags=["remove-input"]
page.table(
    "hazards",
    rates.rename_axis("years after diagnosis"),
    "Each group's hazard, as events per 100 years at risk. The last column divides the second "
    "group's hazard by the first's.",
    digits=2,
)

# %% [markdown]
# ## Cox's idea
#
# Hazards rise and fall over the years in ways that no simple formula follows.
# The {term}`Cox model` lets them do as they like, and supposes only that the *ratio* of any two patients' hazards stays the same over time:
#
# $$
# h(t \mid x) = h_0(t)\, e^{\beta x} .
# $$
#
# The *baseline* $h_0(t)$ is the hazard when $x = 0$, and $e^\beta$ is the {term}`hazard ratio <Hazard ratio>`.
#
# How can we find $\beta$ without knowing $h_0$?
# Stop the clock at an event and ask: given that one of the patients at risk had it, what was the chance that it would be this one?
# It is her share of their total hazard, and $h_0$ cancels:
#
# $$
# \frac{h_0(t)\, e^{\beta x_i}}{\sum_{j \text{ at risk}} h_0(t)\, e^{\beta x_j}} = \frac{e^{\beta x_i}}{\sum_{j \text{ at risk}} e^{\beta x_j}} .
# $$
#
# Think of each event as a raffle, in which each patient at risk holds $e^{\beta x}$ tickets and the one who is drawn has the event.
# The best $\beta$ is the one that gives the highest chance of drawing the patients who really had the events.
# That chance is the product of the fractions above, one for each event, and is called the *partial likelihood*.
# That product is too small for a computer to hold, so we work with its logarithm, which is a sum.


# %%
def log_likelihood(beta, data):
    tickets = np.exp(beta * data.x)
    in_the_draw = tickets.groupby(data.time).sum()[::-1].cumsum()
    chance = tickets / data.time.map(in_the_draw)
    return np.log(chance[data.event]).sum()


best = minimize_scalar(lambda beta: -log_likelihood(beta, data), bounds=(-8, 8))
beta = best.x

# %% [markdown]
# That is the whole fit.
# The `Cox` estimator in bclit, this book's Python package, must find the same $\beta$.
# By default it pulls its coefficients towards zero with a {term}`penalty <Penalty>`, which helps when there are many variables; `alpha=0` turns that off.

# %%
model = Cox(alpha=0).fit(data[["x"]], patients.y)
np.testing.assert_allclose(beta, model.coef_[0], atol=1e-3)

# %% tags=["hide-input"]
curvature = (
    -sum(w * log_likelihood(beta + d, data) for w, d in ((1, -0.01), (-2, 0), (1, 0.01))) / 0.01**2
)
grid = beta + np.linspace(-4, 4, 41) / np.sqrt(curvature)
profile = pd.DataFrame(
    {"ratio": np.exp(grid), "value": [log_likelihood(b, data) + best.fun for b in grid]}
)

# %% tags=["remove-input"]
page.figure(
    "partial_likelihood",
    figures.likelihood_hill(profile),
    profile,
    "How well each hazard ratio explains who had the events. The peak is the estimate. The ratios "
    "at which the curve lies above the dashed line form its 95% confidence interval; statistical "
    "theory puts that line 1.92 below the peak.",
    alt="A hill-shaped curve of log partial likelihood against the hazard ratio.",
)
page.say(
    f"Our fit by hand gives β = {beta:.3f}, and bclit's `Cox` estimator gives "
    f"{model.coef_[0]:.3f}.",
    f"So the {names[1]} group has the event at **{np.exp(beta):.2f} times** the rate of the "
    f"{names[0]} group.",
)

# %% [markdown]
# ## Is the hazard ratio constant over time?
#
# A hazard ratio of 2 does not mean twice the chance of the event, and need not mean half the survival time.
# It means that the survival curve is *squared*: 90% becomes 81%, and 50% becomes 25%.
# In general $S(t \mid x) = S_0(t)^{e^{\beta x}}$.
#
# That is a strong claim, called {term}`proportional hazards <Proportional hazards>`, and we can look at it by laying the model's curves over Kaplan-Meier's, which make no such claim.

# %%
times = np.linspace(0, data.time.quantile(0.95), 100)
fitted = model.predict_survival_function(pd.DataFrame({"x": [0, 1]}), times=times)

# %% tags=["remove-input"]
seen = ev.kaplan_meier_table(patients.y, np.where(second, names[1], names[0]), times)
seen = seen[["group", "time", "value", "so_far"]]
modelled = [fitted[names.index(row.group), times.searchsorted(row.time)] for row in seen.itertuples()]
both = pd.concat(
    [seen.assign(method="Kaplan-Meier"), seen.assign(method="Cox", value=modelled)],
    ignore_index=True,
)
page.figure(
    "cox_curves",
    figures.cox_over_kaplan_meier,
    both,
    "Solid lines are Kaplan-Meier curves, and dashed lines the Cox model's. Where a dashed line "
    "leaves its solid line, a constant hazard ratio fits poorly. "
    "The table of hazards above is a sharper check: if hazards "
    "are proportional, its last column varies only by chance. If that column drifts one way, the "
    "model's single ratio is an average over the years.",
    alt="Kaplan-Meier curves of two groups, overlaid with the curves of a Cox model.",
)

# %% [markdown]
# ## Several variables at once
#
# With more variables, $\beta x$ becomes $\beta_1 x_1 + \beta_2 x_2 + \dots$, which is called the *risk score*.
# Each ratio then compares patients who are alike in all the other variables.
# We fit each variable alone and then all together, this time with the library lifelines, which also gives 95% confidence intervals.
# A variable with more than two values is scaled, so that its ratio is for a rise of one standard deviation.
# If the cohort has a variable with named categories, each category gets its own ratio, which compares it with the commonest category.
# In the Rotterdam data, `nodes` counts the lymph nodes with cancer, `size_class` is the tumour's size on a scale of 1 to 3, and `er_fmol` and `pr_fmol` are amounts of the {term}`oestrogen and progesterone receptors <ER>`; {term}`grade <Grade>` says how abnormal the cells look.

# %%
X = patients.clinical
two_valued = X.nunique() <= 2  # For these, the ratio compares one value with the other.
X = X / X.std().mask(two_valued, X.max() - X.min())


def hazard_ratios(columns):
    table = X[columns].assign(_time=data.time, _event=data.event)
    # A trace of penalty keeps the fit steady if two columns say the same thing.
    fit = CoxPHFitter(penalizer=1e-4).fit(table, "_time", "_event")
    return np.exp(fit.summary[["coef", "coef lower 95%", "coef upper 95%"]])


alone = pd.concat(hazard_ratios(columns) for columns in lesson.variables(X).values())
together = hazard_ratios(list(X))

# %% tags=["remove-input"]
ratios = pd.concat({"alone": alone, "all together": together}, names=["fit", "variable"])
ratios = ratios.set_axis(["value", "low", "high"], axis=1).reset_index()
page.figure(
    "hazard_ratios",
    figures.hazard_ratios(ratios),
    ratios,
    "Hazard ratios with 95% intervals. Right of the dashed line, a higher value goes with "
    "earlier events. Each variable is fitted alone, and then together with the others; a gap "
    "between its two marks is the effect of allowing (adjusting) for the other variables.",
    alt="Hazard ratios of each clinical variable, fitted alone and together with the others.",
)
treatments = [column for column in patients.treatments if column in X]
moved = np.log(alone.coef / together.coef).abs()[treatments or list(X)].idxmax()
before, after = (ev.Estimate(*table.loc[moved]) for table in (alone, together))
page.say(
    f"Look at `{moved}`. Alone, its hazard ratio is **{before:.2f}**; among patients who are "
    f"otherwise alike, it is **{after:.2f}**."
)

# %% [markdown]
# Such a change matters most for treatments.
# A treatment can look harmful merely because doctors give it to the patients who worry them most.
# This is {term}`confounding by indication <Confounding by indication>`.
# The model adjusts only for what was recorded, so even an adjusted ratio is not proof of cause.
#
# ## What to remember
#
# - The hazard is the rate of the event among those still at risk.
# - The Cox model multiplies an unknown baseline by a fixed ratio, and is fitted by asking who, of those at risk, had each event.
# - A ratio depends on what else is in the model, and may hide a change over time.
#
# Next, {doc}`/notebooks/primers/judging` asks whether such a model predicts well.

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. From a ratio to a risk.**
# Without a certain mutation, 40% of patients have the event within ten years.
# The mutation has a hazard ratio of 3.
# Set `carrier_risk` to a carrier's probability of the event within ten years. It cannot be 120%.

# %% tags=["solution"]
carrier_risk = 1 - (1 - 0.4) ** 3
page.say(f"A carrier's risk is {carrier_risk:.3f}.")

# %% [markdown] tags=["solution"]
# Survival is raised to the power of the hazard ratio, so no ratio can take a risk past 100%.

# %% tags=["check"]
page.check(carrier_risk, 0.784, "Raise survival, not risk, to the power of the ratio.", 0.005)

# %% [markdown] tags=["exercise"]
# **2. Stretch time.**
# Replace every time in `data` by its square, fit again with `log_likelihood`, and set `stretched` to the new hazard ratio.
# Guess the result first.

# %% tags=["solution"]
squared = data.assign(time=data.time**2)
refit = minimize_scalar(lambda b: -log_likelihood(b, squared), bounds=(-8, 8))
stretched = np.exp(refit.x)
page.say(f"The hazard ratio is {np.exp(beta):.2f} before, and {stretched:.2f} after.")

# %% [markdown] tags=["solution"]
# Nothing changes.
# The fit uses only who was at risk at each event, which depends on the order of the times and not on their sizes.

# %% tags=["check"]
page.check(stretched, np.exp(beta), "Give the ratio, not β. Does squaring change who is at risk?", 0.01)

# %% [markdown] tags=["exercise"]
# **3. Let the ratio change.**
# Fit the model to just the patients whose time exceeds `data.time.median()`, and set `late` to their hazard ratio.
# Is it what the table of hazards led you to expect?

# %% tags=["solution"]
stayed = data[data.time > data.time.median()]
refit = minimize_scalar(lambda b: -log_likelihood(b, stayed), bounds=(-8, 8))
late = np.exp(refit.x)
page.say(f"The hazard ratio is {late:.2f} late in follow-up, and {np.exp(beta):.2f} overall.")

# %% [markdown] tags=["solution"]
# Under proportional hazards the late ratio and the overall one would differ only by chance.
# A ratio that drifts towards 1 means that the variable matters most in the early years.

# %% tags=["check"]
later_events = data.assign(event=data.event & (data.time > data.time.median()))
peak = minimize_scalar(lambda b: -log_likelihood(b, later_events), bounds=(-8, 8))
page.check(
    late,
    np.exp(peak.x),
    "Select the rows, fit, and take the exponential of β.",
    0.005 * np.exp(peak.x),
)
