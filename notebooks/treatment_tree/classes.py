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
# The paper sorts patients by the one treatment that they had and by whether they were alive five years later.
# Here you will rebuild those classes, see who is left out, and find patients who are called deceased although nobody saw them die.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file; "auto" is the cohort of the paper, or its stand-in
seed: int = 0  # Seeds every split and shuffle (0 to 1000000000)
horizon: float = 5.0  # Years within which an event counts as a poor outcome (0.1 to 50)
grouping: str = "auto"  # The clinical column that groups patients; "auto" is treatment, or else grade or receptor status

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

from bclit import evaluation as ev
from bclit import plots
from bclit.page import Page

page = Page("treatment_tree")
paper = page.shared()
everyone = page.load(cohort)

# %% [markdown]
# ## From a cohort to classes
#
# A class name joins an outcome, **L** for living or **D** for deceased, to a treatment: **S** for surgery, **R** for radiotherapy or **H** for hormone therapy.
# The paper reports 347 patients "who have received one type of treatment", but gives no rule, and nearly everyone in METABRIC had surgery of some kind.
# We inferred a rule that yields exactly 347:
#
# 1. Leave out those who had chemotherapy.
# 2. S is mastectomy with nothing else. R and H are breast-conserving surgery with radiotherapy alone or hormone therapy alone.
# 3. Leave out those who died, at any time, of anything but breast cancer.
# 4. Call a patient D if her follow-up is shorter than five years, and L otherwise.
#
# The matching total suggests that this is the authors' rule, but does not prove it.
# A cohort that records other treatments is grouped by those, and one that records none by grade or receptor status.
# The parameter `grouping` names any other column.

# %%
study = paper.make_study(everyone, grouping, horizon, folds=2, seed=seed)
published, corrected = study.published, study.corrected

# %% tags=["remove-input"]
timed = everyone.has_follow_up
page.say(
    paper.about(study),
    f"D means {everyone.endpoint} within {horizon:g} years, and L means none."
    if timed
    else "This cohort has a label and no follow-up, so the label is the outcome under both protocols.",
    "The cohort does not say which deaths were from breast cancer, so step 3 leaves nobody out."
    * (everyone.endpoint == "death" and "cancer death" not in everyone.endpoints),
)
weight = paper.task_of(corrected).weights(np.arange(len(study.group)))
exits = {
    "both": study.left_out,
    ev.AS_PUBLISHED: {
        "died of another or unknown cause": study.other_death.sum(),
        "in a class too small to test": (~study.other_death & ~published.among).sum(),
    },
    ev.CORRECTED: {
        "censored early; others stand in": (~study.known).sum(),
        "in a class too small to test": (study.known & ~corrected.among).sum(),
    },
}
flow = pd.DataFrame(
    [(protocol, why, n) for protocol, part in exits.items() for why, n in part.items() if n],
    columns=["protocol", "reason", "patients"],
)
figure, (ax,) = plots.panels(height=4.0)
ax.set(xlim=(0, 1), ylim=(0, 1))
ax.axis("off")
boxes = {
    "all": (0.5, 0.95, f"{len(everyone):,} patients with expression", "#555555"),
    "both": (0.5, 0.52, f"{len(study.group):,} in one group by {study.grouped_by}", "#555555"),
    ev.AS_PUBLISHED: (0.3, 0.06, f"As published: {published.among.sum():,}", plots.PALETTE[1]),
    ev.CORRECTED: (0.7, 0.06, f"Corrected: {(weight > 0).sum():,}, weighted", plots.PALETTE[0]),
}
for name, (x, y, text, colour) in boxes.items():
    frame = {"boxstyle": "round,pad=0.5", "facecolor": "white", "edgecolor": colour}
    ax.text(x, y, text, ha="center", va="center", bbox=frame)
    if name != "all":
        x0, y0 = boxes["all" if name == "both" else "both"][:2]
        ax.annotate("", (x, y + 0.05), (x0, y0 - 0.05), arrowprops={"arrowstyle": "->"})
        gone = flow[flow.protocol == name]
        lines = "\n".join(f"− {n:,} {why}" for why, n in zip(gone.reason, gone.patients, strict=True))
        side, align = (-0.04, "right") if x < 0.5 else (0.04, "left")
        ax.text((x + x0) / 2 + side, (y + y0) / 2 + 0.02, lines, ha=align, va="center", size=9)
page.figure(
    "patient_flow",
    figure,
    flow,
    "Who is left out, and why. Read downwards: each patient is counted under the first reason that applies to her.",
    alt="Flow chart from the whole cohort to the patients of the as-published and corrected analyses.",
)

# %% [markdown]
# ## Two faults in the labels
#
# If that is the rule, it has two faults.
# Step 4 calls a patient deceased when she was merely {term}`censored <Censoring>`: alive when last seen, but seen for less than five years.
# {doc}`/notebooks/primers/censoring` explains why that matters.
# Step 3 chooses patients by what happened later, so a woman who lived fifteen years and then died of a stroke is not counted as a five-year survivor.
#
# The corrected classes keep everyone with one kind of treatment, and D means the event (in METABRIC, death from any cause) by the {term}`horizon`.
# A patient censored earlier has no class, and the others are {term}`weighted <Censoring weights>` to stand in for her.

# %% tags=["remove-input"]
sizes = study.counts.rename_axis("class").reset_index()
sizes = sizes.melt("class", var_name="protocol").sort_values(
    "class", key=lambda names: names.map(study.counts.index.get_loc), kind="stable"
)
figure = plots.bars(sizes, "class", "Patients (count)", hue="protocol")
for bars in figure.axes[0].containers:
    figure.axes[0].bar_label(bars, padding=3, size=9)
page.figure(
    "class_sizes",
    figure,
    sizes,
    "The size of each class, smallest first; compare the paper's Figure 1. The shorter the bar, the higher the accuracy of a model that never predicts that class.",
    alt="Bar chart of the number of patients in each class under each protocol.",
)
mislabelled = int((published.among & ~study.known).sum())
smallest, total = study.counts[ev.AS_PUBLISHED][study.order].min(), published.among.sum()
page.say(
    f"As published, **{mislabelled} of the {(published.among & (study.poor | ~study.known)).sum()} patients in the D classes were only censored**."
    * timed,
    f"{(study.other_death & ~study.poor).sum()} patients who outlived the horizon are left out for dying later of another cause."
    * bool(study.other_death.any()),
    f"The smallest class has {smallest} patients, so answering “not that class” every time is {1 - smallest / total:.1%} accurate.",
)

# %% [markdown]
# ## What the labels do to risk
#
# A sound labelling should give about the same risk as the {term}`Kaplan-Meier` curve, which uses every patient for as long as she was followed.

# %% tags=["remove-input"]
stands_for = ev.status_at(study.patients.y, horizon)[1] if timed else np.ones(len(weight))
rows = []
for group in np.unique(study.group):
    members = study.group == group
    used = members & ~study.other_death
    called = pd.Series(study.poor | ~study.known)[used].mean()
    weighted = (stands_for * study.poor)[members].sum() / (stands_for[members].sum() or np.nan)
    rows.append({"group": group, ev.AS_PUBLISHED: called, ev.CORRECTED: weighted})
    if timed:
        rows[-1]["Kaplan-Meier"] = 1 - ev.survival_at(study.patients.y[members], [horizon])[0]
risks = pd.DataFrame(rows)
page.table("risk_by_labelling", risks, "The share of each group with a poor outcome, under each labelling.", digits=3)

# %% [markdown]
# ## Verdicts
#
# On METABRIC, our rule was chosen to give the paper's total, so the first answer confirms only that such a rule exists, and the second is a verdict on that rule.
# On any other cohort, the second asks whether the rule would mislabel anyone there.

# %% tags=["remove-input"]
page.verdicts(six_classes=(ev.Estimate.exact(total), ev.Estimate.exact(mislabelled)))

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Move the horizon.**
# With half the horizon, how many patients would the as-published rule wrongly call deceased?
# Set `unknown` to the number in `study.patients.outcomes` who were censored before then.

# %% tags=["solution"]
outcomes = study.patients.outcomes
unknown = len(outcomes.query("not event and time < @horizon / 2")) if timed else 0

# %% tags=["check"]
expected = (ev.status_at(study.patients.y, horizon / 2)[1] == 0).sum() if timed else 0
page.check(unknown, expected, "Count those with no event and a time under half the horizon.")
