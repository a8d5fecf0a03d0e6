# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Competing risks
#
# A woman who dies of a stroke will never have a {term}`relapse <Relapse>`, a return of her cancer.
# If we are studying relapse, it is tempting to call her {term}`censored <Censoring>`, as if we had merely lost touch with her.
# You will see that this can make probabilities add up to more than 1, and mend it by changing one line of the Kaplan-Meier estimate.
# This lesson builds on {doc}`/notebooks/primers/censoring`, and its last section also uses {doc}`/notebooks/primers/cox`.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file; "auto" is the example cohort of each lesson
seed: int = 0  # Seeds every split and shuffle (0 to 1000000000)

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from sksurv.nonparametric import cumulative_incidence_competing_risks

from bclit import plots
from bclit.notebooks.primers import figures, lesson
from bclit.page import Page

page = Page("primers")

# %% [markdown]
# ## Four patients, and an impossible answer
#
# With {term}`competing risks <Competing risks>`, we record the time of each patient's *first* event, and its cause.
# Here 1 is a relapse, 2 is a death without relapse, and 0 would be censoring.
# These four invented patients were all followed to the end, so we know the truth: half relapsed, and half died first.

# %%
four = pd.DataFrame({"time": [1, 2, 3, 4], "cause": [2, 1, 2, 1]})

# %% [markdown]
# Let us try Kaplan-Meier on one cause at a time, treating the other as censoring; we will call this the *naive* method.
# We need the share of those at risk who have each kind of event at each time, which is called the *cause-specific* {term}`hazard <Hazard>`.


# %%
def hazards(data):
    counts = pd.crosstab(data.time, data.cause).reindex(columns=[0, 1, 2], fill_value=0)
    at_risk = counts.sum(axis=1)[::-1].cumsum()
    return counts[[1, 2]].div(at_risk, axis=0).sort_index()


def naive_risk(data):
    return 1 - (1 - hazards(data)).cumprod()


# %% tags=["remove-input"]
wrong = naive_risk(four).iloc[-1]
page.say(
    f"By the naive method the risk of relapse is **{wrong[1]:.1%}** and the risk of dying first is "
    f"**{wrong[2]:.1%}**.",
    f"Together they make {wrong.sum():.1%}.",
)

# %% [markdown]
# Censoring means "she may still have the event, out of our sight".
# So Kaplan-Meier assumes that she goes on to relapse at the same rate as those who remain, even when, as here, she was censored because she died.
#
# ## The cumulative incidence
#
# To relapse at time $t$, a patient must first get there free of *both* events, and then relapse.
# The first chance is the ordinary Kaplan-Meier curve $S$ for any event, just before $t$; the second is the hazard of relapse.
# Adding up over time gives the {term}`cumulative incidence <Cumulative incidence>` of cause $k$, by the method of Aalen and Johansen:
#
# $$
# F_k(t) = \sum_{t_i \le t} S(t_{i-1})\, \frac{d_{ki}}{n_i} ,
# $$
#
# where $d_{ki}$ of the $n_i$ patients at risk have that event at time $t_i$.


# %%
def incidence(hazard):
    free_of_both = (1 - hazard.sum(axis=1)).cumprod()
    just_before = free_of_both.shift(fill_value=1)
    return hazard.mul(just_before, axis=0).cumsum()


# %% tags=["remove-input"]
right = incidence(hazards(four)).iloc[-1]
page.say(
    f"Now the four patients have a **{right[1]:.0%}** risk of relapse and a **{right[2]:.0%}** "
    "risk of dying first, which is what happened."
)

# %% [markdown]
# ## Real patients

# %% tags=["hide-input"]
patients = lesson.load(page, cohort, lesson.with_causes, seed)
data = pd.DataFrame(patients.y_competing, patients.clinical.index)
causes = {1: patients.endpoint, 2: patients.competing_event}
counts = data.cause.value_counts()
page.say(
    f"In the table `data`, the first event was {causes[1]} (cause 1) for {counts[1]:,} patients "
    f"and {causes[2]} (cause 2) for {counts[2]:,}.",
    f"The other {page.count(counts.get(0, 0))} were censored.",
)

# %% [markdown]
# We check our function against scikit-survival. That library returns three curves, one for any event and then one for each cause, so we skip the first.

# %%
ours = incidence(hazards(data))

_, theirs = cumulative_incidence_competing_risks(data.cause.to_numpy(), data.time)
np.testing.assert_allclose(ours.T, theirs[1:], atol=1e-12)

# %% tags=["hide-input"]
end = float(f"{data.time.quantile(0.98):.2g}")
times = np.linspace(0, end, 121)
# Events of the rarer cause by each time. On private data, this keeps any step from showing one patient.
so_far = np.sort(data.time[data.cause == counts[[1, 2]].idxmin()]).searchsorted(times, "right")


def on_grid(curves):
    return (
        curves.reindex(times, method="ffill")
        .fillna(0)
        .rename(columns=causes)
        .rename_axis(index="time", columns="cause")
    )


proper, naive = on_grid(ours), on_grid(naive_risk(data))
layers = proper.assign(**{"free of both": 1 - proper.sum(axis=1)})

# %% tags=["remove-input"]
page.say("Our function and scikit-survival agree at every time.")
page.figure(
    "first_events",
    figures.stacked_states,
    layers.assign(so_far=so_far),
    "Each patient is in exactly one state, so the bands always fill the height. A band's "
    "thickness is the probability of that first event by that time.",
    alt="Stacked bands for the cumulative incidence of each cause and for being free of both.",
)

# %% [markdown]
# ## How much does it matter?
#
# The naive risk is never below the cumulative incidence.
# The gap is small while few patients have had the *other* event, and grows as more do.
# So it matters most in long studies, in old patients, and for the rarer of two events.

# %% tags=["remove-input"]
both = pd.concat(
    {"cumulative incidence": proper.stack(), "one minus Kaplan-Meier": naive.stack()},
    names=["method"],
)
both = both.rename("value").reset_index()
both["so_far"] = so_far[times.searchsorted(both.time)]
page.figure(
    "naive_risk",
    lambda table: plots.curves(
        table,
        "time",
        "Follow-up (years)",
        "Risk as a first event (probability)",
        hue="method",
        panel="cause",
        steps=True,
    ),
    both,
    "One minus Kaplan-Meier is the naive method. The gap between the lines is risk that it gives "
    "to patients who have already had the other event. The panels have different scales.",
    alt="Cumulative incidence and one minus Kaplan-Meier over time, in a panel for each cause.",
)
last = proper.index[-1]
page.say(
    *(
        f"By {last:.3g} years, the risk of {name} as a first event is "
        f"**{proper[name].iloc[-1]:.0%}**, where the naive method says {naive[name].iloc[-1]:.0%}."
        for name in causes.values()
    )
)

# %% [markdown]
# ## Which quantity answers which question?
#
# Treating the other cause as censoring is not always a mistake.
# Our `hazards` did just that, and the hazards are right; the mistake was to compute a risk from one cause's hazard alone, when it depends on both.
#
# There are two questions that one can ask, each with its own test and regression; you need only recognise their names in a paper.
#
# | The question | The quantity | A test of two groups | A regression |
# |---|---|---|---|
# | Which factors speed up the event, among patients still at risk? | Cause-specific hazard | The {term}`log-rank test`, which the next lesson builds | The {term}`Cox model`, with the other cause censored |
# | How likely is this patient to have the event by a given time? | Cumulative incidence | {term}`Gray's test` | The {term}`Fine-Gray model` |
#
# The answers can differ.
# Anything that makes patients die sooner of other causes leaves fewer of them to relapse, even if it does nothing to the cancer.
# Likewise a drug that prevents one event makes the other commoner, as exercise 2 shows.
#
# ## What to remember
#
# - A censored patient may still have the event. A patient with a competing event cannot.
# - One minus Kaplan-Meier overstates the risk of a single cause; use the cumulative incidence.
# - The incidence of each cause depends on the hazards of all.
#
# Next, {doc}`/notebooks/primers/forests` lets the data choose the groups.

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. With a pencil.**
# Of five patients, one dies at 1 year, one is censored at 2, one relapses at 3, and two are still well at 4.
# Set `relapse_risk` to the cumulative incidence of relapse at 4 years.

# %% tags=["solution"]
relapse_risk = 4 / 5 * 1 / 3
page.say(f"The cumulative incidence is {relapse_risk:.3f}.")

# %% [markdown] tags=["solution"]
# Four fifths reach 3 years free of both events.
# Then one of the three who are still at risk relapses.

# %% tags=["check"]
five = pd.DataFrame({"time": [1, 2, 3, 4, 4], "cause": [2, 0, 1, 0, 0]})
page.check(
    relapse_risk,
    incidence(hazards(five))[1].iloc[-1],
    "Multiply the chance of reaching 3 years free of both by the hazard then.",
    tolerance=0.005,
)

# %% [markdown] tags=["exercise"]
# **2. A good drug that looks harmful.**
# A drug halves the hazard of cause 2 and does nothing to cause 1.
# Halve the column for cause 2 in `hazards(data)`, and set `change` to the new cumulative incidence of cause 1 at the last time minus the old one.
# Has the drug done harm?

# %% tags=["solution"]
treated = incidence(hazards(data) * [1, 0.5])
change = treated[1].iloc[-1] - ours[1].iloc[-1]
page.say(f"The incidence of cause 1 changes by {change:+.4f}.")

# %% [markdown] tags=["solution"]
# Cause 1 becomes commoner, but only because more patients stay at risk of it.
# The drug has harmed nobody.

# %% tags=["check"]
first, other = hazards(data).to_numpy().T
reached = np.r_[1, np.cumprod(1 - first - other / 2)[:-1]]
page.check(
    change,
    reached @ first - theirs[1, -1],
    "Halve column 2 only, call `incidence`, and read column 1.",
    1e-4,
)
