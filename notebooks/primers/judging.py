# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Judging predictions
#
# A model says that a patient has a 30% risk of the event within five years.
# Whether or not she then has the event, we cannot call that prediction wrong, so how can we judge the model?
# You will build three measures that ask different questions, and meet a bad model that the most popular of them cannot tell from a good one.
# This lesson builds on {doc}`/notebooks/primers/censoring` and {doc}`/notebooks/primers/cox`.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file; "auto" is the example cohort of each lesson
seed: int = 0  # Seeds every split and shuffle (0 to 1000000000)
horizon: float = 5.0  # Years ahead at which we ask who has had the event (0.1 to 50)

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split
from sksurv.metrics import brier_score, concordance_index_censored
from sksurv.nonparametric import kaplan_meier_estimator

from bclit import evaluation as ev
from bclit import plots
from bclit.baselines import Cox
from bclit.notebooks.primers import lesson
from bclit.page import Page

page = Page("primers")
patients = lesson.load(page, cohort, lesson.with_variables, seed)
horizon = lesson.usable_horizon(page, patients.y, horizon)

# %% [markdown]
# ## Three models
#
# A model must be judged on patients whom it has not seen, so we train on one half of the cohort and test on the other.
# (`y` is how scikit-survival holds outcomes: an array with the fields `event` and `time`.)
# Each of three models gives every test patient a risk of the event by the {term}`horizon <Horizon>`, a fixed time after diagnosis.
#
# - **Cox** is a Cox model of the clinical variables, such as age, tumour size and lymph nodes.
# - The **alarmist** takes the Cox model and triples every hazard, so that all its risks are too high.
# - The **trivial** model ignores the patient, and gives everyone the Kaplan-Meier risk.

# %%
X, y = patients.clinical, patients.y
X_train, X_test, y_train, y_test = train_test_split(
    X, y, test_size=0.5, stratify=y["event"], random_state=seed
)
cox = Cox().fit(X_train, y_train)
survival = cox.predict_survival_function(X_test, times=[horizon])[:, 0]

forecasts = {
    "Cox": 1 - survival,
    "alarmist": 1 - survival**3,
    "trivial": np.full(len(y_test), 1 - ev.survival_at(y_train, horizon)),
}
event, time = y_test["event"], y_test["time"]

# %% [markdown]
# ## The C-index: is the order right?
#
# Take two patients.
# If one had the event while the other was still well, a good model gave the first the higher risk.
# The {term}`C-index`, or concordance index, is the share of such pairs that the model gets right; equal risks count as half right.
# A pair in which the earlier time is censored is skipped, since we cannot tell which of the two had the event first.


# %%
def concordance(risk):
    right = pairs = 0
    for i in np.flatnonzero(event):
        outlasted_her = (time > time[i]) | ((time == time[i]) & ~event)
        others = risk[outlasted_her]
        right += (risk[i] > others).sum() + (risk[i] == others).sum() / 2
        pairs += len(others)
    return right / pairs


theirs = concordance_index_censored(event, time, forecasts["Cox"], tied_tol=0)[0]
np.testing.assert_allclose(concordance(forecasts["Cox"]), theirs)

# %% tags=["remove-input"]
c = {name: concordance(risk) for name, risk in forecasts.items()}
page.say(
    f"Our loop and scikit-survival agree: the Cox model has a C-index of **{c['Cox']:.3f}**.",
    f"The trivial model gets {c['trivial']:.3f}, as a coin would, and the alarmist gets "
    f"**{c['alarmist']:.3f}**.",
)

# %% [markdown]
# The alarmist overstates every risk and still has the same C-index, because it keeps them in the same order.
# The C-index never looks at the size of a risk.
#
# ## The Brier score: are the numbers close?
#
# Write 1 for a patient who had the event by the horizon and 0 for one who did not.
# The {term}`Brier score` is the mean squared gap between that and her predicted risk, so lower is better.
#
# Patients censored before the horizon have no 0 or 1, and we saw in {doc}`/notebooks/primers/censoring` that dropping them is biased.
# So the patients whose outcome we know are given more weight, to stand in for them.
# Say that a study loses touch with half of its patients within three years, so that it sees only half of the events that happen at that time.
# A patient who is seen to have the event at three years then counts twice: once for herself, and once for a patient whose event we missed.
# The chance $G(t)$ of still being followed is one more Kaplan-Meier curve, with censoring as its event, and the {term}`censoring weights <Censoring weights>` are $1 / G$.

# %%
had_event = event & (time <= horizon)
known = had_event | (time > horizon)

steps, followed = kaplan_meier_estimator(event, time, reverse=True)
G = pd.Series(followed, index=steps)
weight = known / G.asof(np.minimum(time, horizon)).to_numpy()


def brier(risk):
    return np.mean(weight * (had_event - risk) ** 2)


_, theirs = brier_score(y_test, y_test, 1 - forecasts["Cox"], horizon)
np.testing.assert_allclose(brier(forecasts["Cox"]), theirs[0])

# %% tags=["hide-input"]
scores = pd.DataFrame(
    {
        "C-index (higher is better)": {n: concordance(r) for n, r in forecasts.items()},
        "Brier score (lower is better)": {n: brier(r) for n, r in forecasts.items()},
    }
).rename_axis("model")

# %% tags=["remove-input"]
page.say(
    f"Our Brier score also equals scikit-survival's. Of {len(time):,} test patients, "
    f"{page.count((~known).sum(), of=len(time))} were censored before the horizon and have no weight.",
    f"The others have a mean weight of {weight[known].mean():.2f}.",
)
page.table(
    "three_forecasters",
    scores,
    f"The three models on the test patients. The Brier score is at {horizon:.3g} years.",
    digits=3,
)

# %% [markdown]
# A Brier score means little by itself.
# If 5% of patients have the event, saying "5%" to everyone gives a Brier score of 0.0475, which sounds superb and tells nobody anything.
# Always read it beside the trivial model's.
#
# ## Calibration: does 30% mean 30%?
#
# The Brier score says how far off a model is, and {term}`calibration <Calibration>` shows in which direction.
# Sort the patients into five groups by predicted risk, and compare each group's mean prediction with its Kaplan-Meier risk.

# %%
risk = forecasts["Cox"]
groups = np.array_split(np.argsort(risk, kind="stable"), min(5, len(risk) // 10))
observed = [1 - ev.survival_at(y_test[group], horizon) for group in groups]

np.testing.assert_allclose(observed, ev.calibration_table(y_test, risk, horizon).value)

# %% tags=["remove-input"]
calibration = pd.concat(
    ev.calibration_table(y_test, forecasts[name], horizon).assign(model=name)
    for name in ("Cox", "alarmist")
)
page.figure(
    "calibration",
    lambda table: plots.calibration(table, "model", horizon),
    calibration,
    "Each point is a group of test patients, with a 95% interval. On the dashed line, risks can "
    "be taken at face value; below it, they are overstated.",
    alt="Observed against predicted risk for the Cox model and for the alarmist.",
)

# %% tags=["hide-input"]
distorted = pd.DataFrame(
    [
        {
            "Every hazard multiplied by": factor,
            "measure": measure,
            "model": name,
            "value": score(forecast),
        }
        for factor in (0.125, 0.25, 0.5, 1.0, 2.0, 3.0, 5.0)
        for name, forecast in (
            ("Cox, with its hazards multiplied", 1 - survival**factor),
            ("trivial", forecasts["trivial"]),
        )
        for measure, score in (("C-index", concordance), ("Brier score", brier))
    ]
)

# %% tags=["remove-input"]
page.figure(
    "distortion_explorer",
    plots.explorer(
        distorted,
        "measure",
        "Every hazard multiplied by",
        "Measure",
        "Value of the measure (0 to 1)",
        hue="model",
        start=1.0,
    ),
    distorted,
    "Move the slider to make all of the Cox model's risks too low (under 1) or too high (over 1). "
    "The Brier score changes, and the C-index does not.",
    alt="An interactive chart of the C-index and Brier score as the model's hazards are "
    "multiplied by a factor.",
)

# %% [markdown]
# ## The names that you will meet
#
# What we computed is *Harrell's C-index*, which depends somewhat on how long patients were followed.
# *Uno's C-index* corrects that with the censoring weights, and is the one that this book prefers.
# The {term}`AUC` (area under the ROC curve) at a horizon is also a share of pairs in the right order, but it counts only pairs in which one patient had the event by then and the other did not.
# The *integrated* Brier score is the Brier score averaged over all horizons up to a limit.
#
# One split is enough to learn on, but another random split gives other values.
# The chapters repeat the split many times and give a 95% confidence interval.
#
# ## What to remember
#
# - The C-index judges the order of the patients and nothing else.
# - The Brier score judges the risks themselves, and must be read beside the trivial model's.
# - A calibration plot shows whether a risk can be quoted to a patient.
#
# Next, {doc}`/notebooks/primers/competing_risks` deals with more than one kind of event.

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. With a pencil.**
# Patient P had the event at 2 years, Q was censored at 3, R had the event at 4, and S was censored at 6.
# Their predicted risks were 0.4, 0.5, 0.3 and 0.1.
# Set `c_of_four` to the C-index.

# %% tags=["solution"]
c_of_four = 3 / 4
page.say(f"The C-index is {c_of_four}.")

# %% [markdown] tags=["solution"]
# Four pairs count: PQ, PR, PS and RS, of which only PQ is in the wrong order.
# QR and QS are skipped, because Q was censored while R and S were still well.

# %% tags=["check"]
page.check(
    c_of_four,
    concordance_index_censored([True, False, True, False], [2, 3, 4, 6], [0.4, 0.5, 0.3, 0.1])[0],
    "A pair counts only if its earlier time is an event.",
    tolerance=0.005,
)

# %% [markdown] tags=["exercise"]
# **2. How much better than nothing?**
# Set `skill` to the share of the trivial model's Brier score that the Cox model removes.
# That share is 0 for a useless model and 1 for a perfect one.

# %% tags=["solution"]
skill = 1 - brier(forecasts["Cox"]) / brier(forecasts["trivial"])
page.say(f"The share removed is {skill:.3f}.")

# %% [markdown] tags=["solution"]
# This is the *scaled* Brier score.
# It is usually small, since clinical variables explain only a little of what happens to one patient.

# %% tags=["check"]
errors = scores.iloc[:, 1]  # The table rounds these to three decimals.
page.check(
    skill,
    (errors.trivial - errors.Cox) / errors.trivial,
    "Divide the difference by the trivial model's Brier score.",
    tolerance=0.001 / errors.trivial,
)

# %% [markdown] tags=["exercise"]
# **3. A model that cheats.**
# Suppose that a model has seen the answers and uses `-time` as the risk. Set `cheat` to its C-index.
# Then think: what would happen if a column such as "months of follow-up" were left among a model's predictors?

# %% tags=["solution"]
cheat = concordance(-time)
page.say(f"Its C-index is {cheat:.3f}.")

# %% [markdown] tags=["solution"]
# It is 1, or a little less where times are tied.
# A column that was recorded after the outcome works in the same way, so on real patients a C-index near 1 is a reason to look for such a column.

# %% tags=["check"]
page.check(
    cheat,
    concordance_index_censored(event, time, -time)[0],
    "An earlier time must get a higher risk.",
    0.001,
)
