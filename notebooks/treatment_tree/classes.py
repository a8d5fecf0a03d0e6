# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Six classes of patient
#
# The paper (Tabl and others, 2019) sorts patients with breast cancer by the one treatment that they had, and by whether they were alive five years later.
# It then builds a tree of classifiers that tells those classes apart by their genes.
# Here you will rebuild the classes, see who is left out, and find patients who end up classed as deceased although they were alive when last seen.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file; "auto" is the cohort of the paper, or its stand-in
seed: int = 0  # Seeds every split and shuffle (0 to 1000000000)
horizon: float = 5.0  # Years within which an event counts as a poor outcome (0.1 to 50)
grouping: str = "auto"  # The clinical column that groups patients; "auto" is treatment or, failing that, grade or receptor status

# %% tags=["hide-input"]
import pandas as pd

from bclit.claims import Untested
from bclit.notebooks.treatment_tree import figures
from bclit.notebooks.treatment_tree.privacy import RoundingPage
from bclit.notebooks.treatment_tree.published import ARMS

page = RoundingPage("treatment_tree")
everyone = page.load(cohort)

# %% [markdown]
# ## From a cohort to classes
#
# A class name joins an outcome, **L** for living or **D** for deceased, to a treatment: **S** for surgery, **R** for radiotherapy or **H** for hormone therapy.
# The paper reports 347 patients "who have received one type of treatment", but gives no rule, and nearly everyone in its {term}`cohort`, {term}`METABRIC`, had surgery of some kind.
# We inferred a rule that yields exactly 347:
#
# 1. Leave out those who had chemotherapy.
# 2. Call a patient S if she had a mastectomy and nothing else. Call her R or H if she had breast-conserving surgery with radiotherapy alone or hormone therapy alone. Leave out everyone else.
# 3. Leave out those who died, at any time, of anything but breast cancer.
# 4. Call a patient D if her {term}`follow-up` is shorter than five years, and L otherwise.
#
# The matching total suggests that this is the authors' rule, but does not prove it.
# The function below carries out steps 1 and 2.
# Its input is a table that says whether each patient had a mastectomy, radiotherapy, hormone therapy and chemotherapy.

# %% tags=["method", "hide-input"]
import numpy as np

from bclit import evaluation as ev
from bclit.notebooks.treatment_tree.groups import Groups, groups_of
from bclit.notebooks.treatment_tree.study import Outcomes, assemble


# %% tags=["method"]
def one_treatment(given):
    received = given.hormones + given.radiotherapy + given.mastectomy
    arm = np.select([given.mastectomy == 1, given.radiotherapy == 1], ["S", "R"], "H")
    left_out = {
        "treatment not recorded": given.isna().any(axis=1),
        "had chemotherapy": given.chemotherapy == 1,
        "had more than one of S, R and H": received > 1,
        "had none of S, R and H": received == 0,
    }
    return Groups(arm, left_out)


# %% [markdown]
# The next function carries out steps 3 and 4.
# A *poor outcome* is an event, such as death, within five years (the {term}`horizon`).
# A patient's outcome is unknown if she was {term}`censored <Censoring>` earlier: alive when last seen, but seen for less than five years.

# %% tags=["method"]
def outcomes_of(patients, horizon):
    poor, weight = ev.status_at(patients.y, horizon)
    known = weight > 0
    other_death = np.zeros(len(patients), dtype=bool)
    if patients.endpoint == "death" and "cancer death" in patients.endpoints:
        of_cancer = patients.endpoints["cancer death"]["event"].astype(float) == 1
        other_death = patients.y["event"] & ~of_cancer.to_numpy()
    return Outcomes(called_poor=poor | ~known, poor=poor, known=known, other_death=other_death)


# %% [markdown]
# Every page of the chapter starts from the classes that these two functions make.
# If a cohort records other treatments, we group its patients by those treatments.
# If it records none, we group them by tumour {term}`grade` or oestrogen receptor status.
# To group by another clinical column, name it in the parameter `grouping`.

# %% tags=["method"]
def make_study(
    everyone, grouping=grouping, horizon=horizon, folds=2, repeats=1, seed=seed, order=()
):
    groups = groups_of(everyone, grouping, one_treatment)
    return assemble(everyone, groups, outcomes_of, horizon, folds, repeats, seed, order)


# %%
study = make_study(everyone)
published, corrected = study.published, study.corrected
called_poor, poor, known, other_death = study.outcomes

# %% tags=["remove-input"]
study.introduce(page)
if not (timed := everyone.has_follow_up):
    page.say("This cohort has no follow-up, so its own label is the outcome throughout.")
elif everyone.endpoint == "death" and "cancer death" not in everyone.endpoints:
    page.say("The cohort does not give the cause of death, so step 3 leaves nobody out.")

# %% [markdown]
# ## Two faults in the rule, and their correction
#
# If that is the paper's rule, it has two faults.
# D should mean death, but step 4 also gives it to patients who were merely censored; {doc}`/notebooks/primers/censoring` explains why that matters.
# Step 3 chooses patients by what happened later, so a woman who lived fifteen years and then died of a stroke is not counted as a five-year survivor.
#
# So we make two sets of classes.
#
# - The **as-published** classes follow the four steps above.
# - The **corrected** classes keep everyone who had one kind of treatment, and a patient is D only if she had the event (in METABRIC, death from any cause) within the horizon. Patients who were censored earlier have no class. To make up for them, {term}`censoring weights` give more weight to those who were followed for longer.

# %%
total = published.among.sum()
called_deceased = (published.among & called_poor).sum()
mislabelled = (published.among & ~known).sum()

# %% tags=["hide-input"]
exits = {
    "both": study.left_out,
    ev.AS_PUBLISHED: {
        "died of another or unknown cause": other_death.sum(),
        "in a class too small to test": (~other_death & ~published.among).sum(),
    },
    ev.CORRECTED: {
        "censored before the horizon": (~known).sum(),
        "in a class too small to test": (known & ~corrected.among).sum(),
    },
}
flow = pd.DataFrame(
    [(protocol, why, n) for protocol, part in exits.items() for why, n in part.items()],
    columns=["protocol", "reason", "left out"],
)
flow["left out"] = study.rounded(page, flow["left out"])
flow = flow[flow["left out"] > 0]
exact = page.shows(*study.differences)

# %% tags=["remove-input"]
in_both, as_published, with_outcome = study.rounded(
    page, np.array([len(study.group), total, (known & corrected.among).sum()])
)
boxes = {
    "all": f"{len(everyone):,} patients",
    "both": f"{in_both:,} grouped by {study.grouped_by}",
    ev.AS_PUBLISHED: f"As published: {as_published:,}",
    ev.CORRECTED: f"Corrected: {with_outcome:,}",
}
gone = {box: [f"{n:,} {why}" for to, why, n in flow.to_numpy() if to == box] for box in exits}
page.figure(
    "patient_flow",
    figures.patient_flow(boxes, gone),
    flow,
    "Who is left out on the way to each set of classes, and why. Each patient is counted under the "
    "first reason that applies to her.",
    alt="Flow chart from the whole cohort to the as-published and the corrected classes.",
)

# %% tags=["remove-input"]
sizes = study.rounded(page, study.counts.loc[study.order])
sizes = sizes.rename_axis(index="class", columns="protocol").stack().rename("value").reset_index()
page.figure(
    "class_sizes",
    figures.class_sizes(sizes),
    sizes,
    "The number of patients in each class; compare the paper's Figure 1. The smaller a class is, "
    "the higher the accuracy of a model that never predicts it.",
    alt="Bar chart of the number of patients in each class, as published and corrected.",
)

# %% tags=["remove-input"]
if exact:
    smallest = study.counts[ev.AS_PUBLISHED][study.order].min()
    outlived = (other_death & ~poor).sum()
    page.say(
        f"The as-published D classes hold {called_deceased} patients, of whom "
        f"**{mislabelled or 'none'} had only been censored**." * timed,
        f"Of those whom step 3 leaves out, {outlived} were still alive at the horizon." if outlived else "",
        f"The smallest class has {smallest} of the {total} patients, so answering “not that class”",
        f"for everyone is {1 - smallest / total:{page.percent}} accurate.",
    )

# %% [markdown]
# The verdict below answers two questions.
# *Reproduced?* asks whether we get the paper's number of patients.
# We chose the rule to give that number, so a yes shows only that such a rule exists.
# *Holds?* asks whether the rule labels everyone rightly, so it judges the rule that we inferred, which may not be the authors'.

# %% tags=["hide-input"]
counted = ev.Estimate.exact(total), ev.Estimate.exact(mislabelled)
if not exact:
    counted = (Untested("Exact counts could reveal a group of very few patients."),) * 2
page.decide(six_classes=counted)

# %% [markdown]
# ## How the choice of classes changes the estimated risk
#
# Within each treatment group, the share of patients who are in its D class estimates the risk of a poor outcome.
# It should be close to the {term}`Kaplan-Meier` estimate, which uses every patient for as long as she was followed.

# %% tags=["hide-input"]
weights = ev.status_at(study.patients.y, horizon)[1] if timed else np.ones(len(poor))


def risks_in(group):
    members = study.group == group
    risks = {
        study.grouped_by: ARMS.get(group, group),
        "risk by the as-published classes": pd.Series(called_poor)[members & ~other_death].mean(),
        "risk by the corrected classes": (weights * poor)[members].sum()
        / (weights[members].sum() or np.nan),
    }
    if timed:
        risks["Kaplan-Meier risk"] = 1 - ev.survival_at(study.patients.y[members], [horizon])[0]
    # A risk would give away the size of a class that is too small to show.
    sizes = pd.crosstab(poor[members & known], "patients").to_numpy()
    return risks | {"support": sizes.min(initial=members.sum())}


risks = pd.DataFrame(map(risks_in, np.unique(study.group)))

# %% tags=["remove-input"]
page.table(
    "risk_by_labelling",
    risks,
    "The estimated risk of a poor outcome in each group, from 0 to 1.",
    digits=page.digits,
)

# %% [markdown]
# ## Verdicts

# %% tags=["remove-input"]
page.verdicts()

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Leave out the censored patients.**
# The arrays `poor` and `known` say who had a poor outcome, and whose outcome is known.
# Leave out everyone whose outcome is unknown, and set `dropped` to the share of the rest with a poor one.
# Does that overstate or understate the risk?

# %% tags=["solution"]
dropped = poor[known].mean()
weighted = np.average(poor, weights=weights)
page.say(f"The share is {dropped:{page.percent}}, against {weighted:{page.percent}} with censoring weights.")

# %% [markdown] tags=["solution"]
# It overstates the risk, if anyone was censored early.
# A patient who dies early is never left out, while some who would have survived are.

# %% tags=["check"]
page.check(dropped, poor.sum() / known.sum(), "Take the mean of `poor` where `known` is true.")
