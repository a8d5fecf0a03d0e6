# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Censoring and the Kaplan-Meier curve
#
# What share of patients are still well five years after diagnosis?
# It sounds like a job for `.mean()`, but some patients have not been followed for five years, and for them we do not know.
# You will see the two obvious ways round this go wrong, and then write the right one in five lines of pandas.
# This lesson needs pandas, and no earlier lesson.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file; "auto" is the example cohort of each lesson
seed: int = 0  # Seeds every split and shuffle (0 to 1000000000)
horizon: float = 5.0  # Years ahead at which we ask who has had the event (0.1 to 50)

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from sksurv.nonparametric import kaplan_meier_estimator

from bclit import evaluation as ev
from bclit import plots
from bclit.notebooks.primers import figures, lesson
from bclit.page import Page

page = Page("primers")

# %% [markdown]
# ## Eight patients
#
# Survival data have two columns.
# `time` is a patient's {term}`follow-up <Follow-up>`, which is how long we watched her, and `event` says why we stopped: either the event happened (a death, say, or a {term}`relapse <Relapse>` of the cancer), or it had not happened when we last saw her.
# In the second case she is {term}`censored <Censoring>`.
# Perhaps she moved away, or joined the study shortly before it closed.
#
# Here are eight invented patients, few enough to follow by eye.

# %%
eight = pd.DataFrame(
    {
        "time": [1, 2, 3, 3.5, 4, 4.5, 6, 7],
        "event": [True, False, True, False, False, True, True, False],
    },
    index=list("ABCDEFGH"),
)

# %% tags=["remove-input"]
page.figure(
    "eight_patients",
    figures.follow_up_lines(eight, horizon=5),
    eight,
    "Each line is one patient's follow-up. At five years (the dashed line), three have had the "
    "event and two have not. The other three were censored earlier, so their outcome is unknown.",
    alt="Eight horizontal lines of different lengths, each ending in a cross for an event or a "
    "circle for censoring.",
)

# %% [markdown]
# ## Two tempting answers
#
# The unknown patients are B, D and E, who were censored before five years.
# We could **assume the unknown are well**, and get 5 of 8, or 63%.
# That supposes that nothing befell them after we lost sight of them, so it is too hopeful.
#
# We could **drop the unknown**, and get 2 of 5, or 40%.
# That looks neutral, but it is too gloomy.
# Had E died in her first year we would have counted her death, but her four years of being well count for nothing.
#
# ## One step at a time
#
# To be well at five years, a patient must get past every moment at which an event occurred.
# At each of those moments we know exactly who was *at risk*, meaning still well and still being watched.
#
# - At 1 year, 8 are at risk and 7 get past.
# - At 3 years, 6 are at risk, since A and B have gone, and 5 get past.
# - At 4.5 years, 3 are at risk and 2 get past.
#
# Multiply the chances: $\frac{7}{8} \times \frac{5}{6} \times \frac{2}{3} = 49\%$.
# A censored patient counts for as long as she was watched, and no longer.
# This is the {term}`Kaplan-Meier` estimate of the *survival function* $S(t)$, the chance of being free of the event at time $t$.
# With $d_i$ events among $n_i$ patients at risk at time $t_i$,
#
# $$
# S(t) = \prod_{t_i \le t} \left(1 - \frac{d_i}{n_i}\right) .
# $$


# %%
def kaplan_meier(data):
    steps = data.groupby("time").event.agg(events="sum", leaving="size")
    steps["at_risk"] = steps.leaving[::-1].cumsum()  # All who leave now or later.
    steps["survival"] = (1 - steps.events / steps.at_risk).cumprod()
    return steps


# %% tags=["remove-input"]
page.table(
    "eight_steps",
    kaplan_meier(eight),
    "The function's result for the eight patients. Survival falls only at an event; censoring "
    "makes the later falls larger, by leaving fewer at risk.",
)

# %% [markdown]
# ## Real patients

# %% tags=["hide-input"]
patients = lesson.load(page, cohort, lesson.with_variables, seed)
horizon = lesson.usable_horizon(page, patients.y, horizon)

# %% [markdown]
# The same function serves for a whole {term}`cohort <Cohort>`, as the patients of one study are called.
# We check it against scikit-survival at every time; `assert_allclose` would stop the notebook if the two differed.
# The time at which we read off survival is called the {term}`horizon <Horizon>`.

# %%
data = patients.outcomes[["time", "event"]]
ours = kaplan_meier(data).survival

times, theirs = kaplan_meier_estimator(data.event, data.time)
np.testing.assert_allclose(ours, theirs, atol=1e-12)

# %% tags=["remove-input"]
page.say(
    f"Our function and scikit-survival agree at all {len(times):,} times.",
    "Of {:,} patients, {} had the event and {} were censored.".format(
        len(data), *page.counts(data.event.sum(), (~data.event).sum())
    ),
    f"Survival at {horizon:.3g} years is **{ours.asof(horizon):.1%}**.",
)

# %% [markdown]
# ## Which answer can be trusted?
#
# Here is a test.
# We pick some patients at random and pretend that we lost touch with each at a random time.
# That changes what we know, but not what happened to them, so a sound method should give about the same answer as before.


# %%
def lose_touch(data, share):
    rng = np.random.default_rng(seed)
    lost = rng.random(len(data)) < share
    last_seen = np.where(lost, rng.uniform(0, horizon, len(data)), np.inf)
    seen = data.time <= last_seen
    return data.assign(time=data.time.clip(upper=last_seen), event=data.event & seen)


def three_answers(data, t):
    had_event = data.event & (data.time <= t)
    known = had_event | (data.time >= t)
    return {
        "Kaplan-Meier": kaplan_meier(data).survival.asof(t),
        "assume the unknown are well": 1 - had_event.mean(),
        "drop the unknown": 1 - had_event[known].mean(),
    }


# %% tags=["hide-input"]
answers = pd.DataFrame(
    [
        {"lost": percent, "method": method, "value": 100 * value}
        for percent in range(0, 90, 10)
        for method, value in three_answers(lose_touch(data, percent / 100), horizon).items()
    ]
)

# %% tags=["remove-input"]
page.figure(
    "three_answers",
    plots.curves(
        answers,
        "lost",
        "Patients with whom we pretend to lose touch (%)",
        f"Estimated survival at {horizon:.3g} years (%)",
        hue="method",
    ),
    answers,
    "The patients and their fates are the same all along the horizontal axis, so a sound method "
    "gives a level line, apart from chance.",
    alt="Three estimates of survival against the share of patients lost to follow-up.",
)
ends = answers.pivot(index="method", columns="lost", values="value")
drift = ends[80] - ends[0]
page.say(
    "When 80% of the patients are lost, assuming that the unknown are well changes the estimate by "
    f"{drift['assume the unknown are well']:+.1f} percentage points,",
    f"and dropping them changes it by {drift['drop the unknown']:+.1f}.",
    f"The Kaplan-Meier estimate changes by **{drift['Kaplan-Meier']:+.1f}** points."
    if abs(drift["Kaplan-Meier"]) >= 0.05
    else "The Kaplan-Meier estimate changes by **less than 0.1** points.",
)

# %% [markdown]
# Kaplan-Meier rests on one assumption: patients who are censored go on to fare like those who stay.
# Our test made that true by losing patients at random.
# If people leave a study *because* they are getting worse, the curve is too hopeful, and nothing in these two columns can reveal it.
#
# ## Reading a published curve
#
# Papers draw a curve for each group of patients, with a shaded 95% {term}`confidence interval <Confidence interval>` and the numbers still at risk.
# In breast cancer a usual grouping is by whether the cancer has reached the {term}`lymph nodes <Nodes>` of the armpit (*node-positive*) or not (*node-negative*).
# Below, `names` holds the names of two groups, and `second` is true for each patient in the second of them.

# %%
second, names = lesson.two_groups(patients)
curves = ev.kaplan_meier_table(patients.y, np.where(second, names[1], names[0]))

# %% tags=["remove-input"]
page.figure(
    "two_curves",
    lambda table: plots.kaplan_meier(table, "Free of the event (probability)"),
    curves,
    "A curve's height is the share of its group who are still free of the event. Towards the right "
    "few patients are still at risk, as the numbers beneath show, so one event can make a large step.",
    alt="Kaplan-Meier curves for two groups of patients, with confidence bands and numbers at "
    "risk.",
)

# %% [markdown]
# ## What to remember
#
# - A censored time means "at least this long". It is neither a success nor a missing value.
# - Kaplan-Meier multiplies the chances of getting past each event, among those then at risk.
# - It assumes that being censored says nothing about what comes next.
#
# Next, {doc}`/notebooks/primers/cox` turns the gap between two curves into one number.

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. With a pencil.**
# A letter arrives: patient D was not censored at 3.5 years, but had the event then.
# Set `revised` to the new Kaplan-Meier estimate of five-year survival for the eight patients, as a probability.

# %% tags=["solution"]
revised = 7 / 8 * 5 / 6 * 4 / 5 * 2 / 3
page.say(f"Survival is now {revised:.3f}.")

# %% [markdown] tags=["solution"]
# D adds a step at 3.5 years, when five are at risk.
# The other steps stay as they were.

# %% tags=["check"]
page.check(
    revised,
    kaplan_meier(eight.assign(event=eight.event | (eight.index == "D"))).survival.asof(5),
    "There are now four steps. Who is still at risk at 3.5 years?",
    tolerance=0.005,
)

# %% [markdown]
# The next two exercises use the time `halfway`, which is half of the horizon.

# %%
halfway = max(horizon / 2, data.time.min())

# %% [markdown] tags=["exercise"]
# **2. Good news for survivors.**
# A patient is still well at the time `halfway`, and asks about her chance of being well at `horizon`.
# Set `outlook` to that probability; `ours.asof(t)` reads the cohort's curve at time `t`.

# %% tags=["solution"]
outlook = ours.asof(horizon) / ours.asof(halfway)
page.say(f"From {ours.asof(horizon):.3f} at diagnosis to {outlook:.3f} now.")

# %% [markdown] tags=["solution"]
# She has already got past the steps up to `halfway`, so we divide the survival at `horizon` by the survival at `halfway`, which leaves only the later steps.

# %% tags=["check"]
page.check(
    outlook,
    ev.survival_at(patients.y[patients.y["time"] > halfway], horizon),
    "Only the steps between the two times still lie ahead of her.",
    tolerance=0.001,
)

# %% [markdown] tags=["exercise"]
# **3. Break the assumption.**
# Suppose that every patient with an early event had left the study just before it, too ill to attend.
# Censor all the events in `data` that came by `halfway`, keeping their times, and set `fooled` to the Kaplan-Meier survival at `horizon`.
# Compare it with your answer to exercise 2.

# %% tags=["solution"]
hidden = data.assign(event=data.event & (data.time > halfway))
fooled = kaplan_meier(hidden).survival.asof(horizon)
page.say(f"{fooled:.3f}, where the truth is {ours.asof(horizon):.3f}.")

# %% [markdown] tags=["solution"]
# It equals the answer to exercise 2.
# With the early events hidden, the curve gives every patient the outlook of one who has already survived them.

# %% tags=["check"]
page.check(
    fooled,
    ev.survival_at(patients.y[patients.y["time"] > halfway], horizon),
    "Set `event` to False where `time` is at most `halfway`, and keep every row.",
    tolerance=0.001,
)
