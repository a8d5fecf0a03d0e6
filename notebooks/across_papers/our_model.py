# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What we would use
#
# It is easy to find fault with other people's models, so here is ours, held to the same test.
# You will see how it was designed without spoiling that test, whether its probabilities can be believed, and what it would say about one invented patient.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file to add to the others; "auto" adds none
seed: int = 0  # Seeds every split, model and random list (0 to 1000000000)
cohort_names: list[str] = ["metabric", "tcga_expression", "nki", "vantveer", "nki70", "gse1992", "gse4335", "gse7390"]  # Built-in cohorts to compare (one of: metabric, tcga_expression, tcga, nki, vantveer, nki70, gse1992, gse4335, gse7390)
horizon: float = 5.0  # Years within which events are predicted (0.1 to 50)
most_genes: int = 2000  # Most variable genes that a method may choose from (10 to 500000)
folds: int = 5  # Folds of cross-validation (2 to 20)
repeats: int = 4  # Times that cross-validation is repeated (1 to 1000)
trees: int = 300  # Trees in each forest (10 to 10000)
boosting_rounds: int = 50  # Trees in gradient boosting (1 to 5000)
invented_patient: dict = {}  # Clinical values of the invented patient, such as {age: 45, grade: 3}

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

from bclit import evaluation as ev
from bclit import plots
from bclit.baselines import Blend
from bclit.page import Page

# %% tags=["remove-output"]
page = Page("across_papers")
common = page.shared()
panel = common.load_panel(page, cohort, cohort_names)

# %% tags=["remove-input"]
common.announce(page, panel, cohort_names)

# %% [markdown]
# ## The design
#
# The papers' methods all rest on a short list of genes, and a few hundred patients cannot pick such a list reliably.
# Ours selects nothing.
#
# 1. The genes are summarised by their leading principal components: the broad patterns in which many genes rise and fall together.
# 2. A {term}`Cox model` sees the clinical variables and 60 components. A ridge penalty shrinks its coefficients, and the weaker a pattern is, the more it is shrunk.
# 3. A survival forest sees the clinical variables and 10 components, and can find thresholds and interactions.
# 4. The two log {term}`hazards <Hazard>` are averaged.
#
# We chose all of this on METABRIC alone, comparing about fifty variants on samples of 100, 250 and 1,400 of its patients.
# Two of our first ideas did worse in the small samples and were dropped: leaving the clinical variables almost unpenalised, and learning the weights of the average.
# Stopping follow-up at the horizon helped the clinical model too, so we made it a rule for every entrant of the league.
# We then recorded the design and two aims, and only afterwards ran it anywhere else.
# The aims were to beat clinical data alone by 0.03 in Uno's C on average, and to match or beat every paper's method in every cohort.
# METABRIC's own result is flattered by those choices, so it is left out of the means.
#
# To learn whether any gain comes from the genes, the same model also runs without them.

# %%
blend = Blend(n_estimators=trees, random_state=seed)
ours = {"our blend": ("passthrough", blend), "blend without genes": ("drop", blend)}
studies = {
    name: common.make_study(patients, horizon, most_genes, folds, repeats, seed)
    for name, patients in panel.items()
}
results = {
    name: common.references(panel[name], study) + common.compete(ours, study)
    for name, study in studies.items()
}

# %% tags=["hide-input"]
# The league's results are remembered. In reverse order, a build shares their work with that page.
rivals = common.methods(trees, boosting_rounds, seed)
for name in reversed(studies):
    results[name] += common.compete(rivals, studies[name])

# %% [markdown]
# ## How it did

# %% tags=["remove-input"]
def fresh(table):
    return table[table.cohort != common.DESIGN_COHORT]


gain = common.gains(results, [*ours, *common.PAPERS], "uno_c")
means = common.averages(fresh(gain), panel)
drawn = pd.concat([gain, means.assign(cohort="mean, less METABRIC")], ignore_index=True)
page.figure(
    "blend_gain",
    common.gain_chart(drawn),
    drawn,
    "Gain over a Cox model of the clinical variables, with 95% intervals, on the folds of the league. The gap between the first two rows is what the genes contribute.",
    alt="One panel for each cohort and one for their mean, showing the gain in concordance of the blend, with and without genes, and of the four papers' methods.",
)
rows = []
for name, own in results.items():
    strongest = max(common.PAPERS, key=lambda paper: own.estimate(paper, "uno_c").value)
    measures = {
        "Uno's C": own.estimate(common.BLEND, "uno_c"),
        "Gain from the genes": own.difference(common.BLEND, "blend without genes", "uno_c"),
        "Lead over that method": own.lead(common.BLEND, common.PAPERS, "uno_c"),
    }
    rows += [
        {"cohort": name, "best paper's method": strongest, "measure": measure} | vars(estimate)
        for measure, estimate in measures.items()
    ]
record = pd.DataFrame(rows)
page.table("blend_record", record, "The blend in each cohort, with 95% intervals. That of the lead allows for all four rivals at once.", across="measure")
over_clinic = common.average(fresh(gain[gain.model == common.BLEND]), panel)
from_genes = common.average(fresh(record[record.measure == "Gain from the genes"]), panel)
leads = record[record.measure == "Lead over that method"].dropna(subset="value")
smallest_lead = ev.Estimate(*leads[["value", "low", "high"]].min())
error = common.average(fresh(common.gains(results, [common.BLEND], "ibs")), panel)
page.say(
    f"In the cohorts that did not shape it, the blend gains **{over_clinic:+.3f}** over clinical data alone, against our aim of 0.03.",
    f"The genes account for {from_genes:+.3f}, and the integrated Brier score changes by {error:+.4f}, where lower is better.",
    f"It scores at least as well as all four papers' methods, to two decimals, in **{(leads.value.round(2) >= 0).sum()} of {len(leads)}** cohorts; its smallest lead is {smallest_lead:+.3f}.",
)

# %% [markdown]
# ## Can its probabilities be believed?
#
# A model is {term}`calibrated <Calibration>` if, of the patients to whom it gives a risk of 20%, about a fifth have the event.
# Each patient's risk below comes from models that never saw her.
# Van 't Veer's cohort is left out, because its share of events was set by the investigators.

# %% tags=["remove-input"]
natural = [name for name in panel if name not in common.CHOSEN_BY_OUTCOME]
risks = {
    (name, model): common.held_out_risk(results[name], model, studies[name].task)
    for name in natural
    for model in (common.BLEND, ev.CLINICAL_ONLY)
}
if natural:
    calibration = pd.concat(
        ev.calibration_table(panel[name].y, risks[name, common.BLEND], studies[name].end).assign(cohort=name)
        for name in natural
    ).reset_index(drop=True)
    figure = plots.calibration(calibration, "cohort", horizon)
    figure.supxlabel("Predicted risk by the cohort's horizon (probability)", size=10)
    page.figure(
        "blend_calibration",
        figure,
        calibration,
        "Patients are put in up to five groups by predicted risk. Points on the dashed line are well calibrated; a line steeper than it means that the predictions are too timid. Bars are 95% intervals.",
        alt="Observed against predicted risk of the blend, with one panel for each cohort.",
    )

# %% [markdown]
# ## Would it change a decision?
#
# Suppose that a clinic acts whenever a patient's risk reaches a threshold $p$.
# A clinic that picks 20% is saying that finding one true event is worth four false alarms.
# The *net benefit* (Vickers and Elkin, 2006) keeps score on those terms:
#
# $$
# \frac{\text{events found} - \frac{p}{1 - p}\, \text{false alarms}}{\text{patients}} .
# $$
#
# A model is useful only at thresholds where it beats both acting for everyone and acting for no one, which scores zero.
# This measures who is found, and says nothing of whether a treatment would help her.

# %% tags=["remove-input"]
thresholds, tables = np.arange(2, 52, 2) / 100, []
for name in natural:
    policies = {model: risks[name, model] for model in (common.BLEND, ev.CLINICAL_ONLY)}
    for policy, risk in (policies | {"act for everyone": np.ones(len(panel[name]))}).items():
        value = common.net_benefit(panel[name].y, studies[name].end, risk, thresholds)
        table = {"Cohort": name, "policy": policy, "threshold": (100 * thresholds).round(), "value": value}
        tables.append(pd.DataFrame(table))
shown = common.featured(panel, cohort)
if natural:
    benefit = pd.concat(tables, ignore_index=True)
    page.figure(
        "decision_curve",
        plots.explorer(
            benefit[benefit.value > -5],
            "threshold",
            "Cohort",
            "Risk at which the clinic acts (%)",
            "Net benefit (events found per 100 patients)",
            hue="policy",
            lines=True,
            start=shown,
        ),
        benefit,
        "Decision curves, weighted for censoring. At any threshold the highest line is the best policy. In the small cohorts, gaps of a few patients are noise.",
        alt="An interactive chart of net benefit against risk threshold for the blend, the clinical model and acting for everyone, with a slider for the cohort.",
    )

# %% [markdown]
# ## One invented patient
#
# ```{important}
# This patient does not exist, and this model is not for the care of patients.
# ```
#
# We fit the blend to a whole cohort and make someone up; the parameter `invented_patient` changes her clinical values.

# %%
patients, study = panel[shown], studies[shown]
fitted = ev.fit(common.pipelines(ours, study)["our blend"], study.X, study.task)
report, her, profile = common.invent(patients, invented_patient)
times = np.linspace(0, study.end, 61)
her_curve = common.curves_of(fitted, her[None], times)[0]

# %% tags=["remove-input"]
curves = pd.concat(
    pd.DataFrame({"who": who, "time": times, "value": curve})
    for who, curve in {"the invented patient": her_curve, f"everyone in {shown}": ev.survival_at(study.y, times)}.items()
).reset_index(drop=True)
page.say(
    f"Her genes are {profile} in `{shown}`.",
    f"The blend puts her chance of the event ({patients.endpoint}) within {study.end:.2g} years at **{1 - her_curve[-1]:.0%}**, against {1 - curves.value.iloc[-1]:.0%} in the whole cohort.",
)
page.figure(
    "invented_curve",
    plots.curves(curves, "time", "Follow-up (years)", "Chance of being free of the event (0 to 1)", hue="who", steps=True),
    curves,
    "The predicted curve of an invented patient, beside the cohort's Kaplan-Meier curve. Note where the vertical axis starts.",
    alt="Two falling curves: one predicted for the invented patient and one observed in the cohort.",
)
reasons = common.explain(fitted, study, report, her, seed)
page.figure(
    "invented_reasons",
    plots.bars(reasons.head(12), "fact", "Change in her risk (percentage points)", hue="effect"),
    reasons,
    "Why the invented patient gets that risk. Each bar is her risk minus what it would be, on average, if that one fact were another patient's. The bars need not add up. They describe the model and not causes: a treatment may seem harmful because sicker patients receive it.",
    alt="Bars showing how much each clinical value, and the genes, raise or lower the invented patient's predicted risk.",
)

# %% [markdown]
# ## Verdicts
#
# To *match* a method, the blend may trail it by at most 0.01.

# %% tags=["remove-input"]
page.verdicts(
    blend_gain=(common.NO_PAPER, over_clinic),
    blend_needs_genes=(common.NO_PAPER, from_genes),
    blend_matches_papers=(common.NO_PAPER, smallest_lead),
)

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Keep score by hand.**
# Among 100 patients, a model flags 30 at a threshold of 20%, and 14 of those have the event.
# Set `by_hand` to its net benefit per 100 patients.

# %% tags=["solution"]
by_hand = 14 - 16 * 0.2 / 0.8

# %% tags=["check"]
outcomes = np.array([(True, 1.0)] * 14 + [(False, 9.0)] * 86, dtype=study.y.dtype)
flagged = 1.0 * (np.arange(100) < 30)
page.check(
    by_hand,
    common.net_benefit(outcomes, 5, flagged, np.array([0.2]))[0],
    "There are 16 false alarms, and each costs the odds of the threshold.",
)

# %% [markdown] tags=["exercise"]
# **2. Find the planted leak.**
# A colleague tries ten values of `gene_alpha` in every cohort, keeps the value with the best mean gain, and reports that gain.
# Every fit was cross-validated.
# Set `leaks` to `True` if the reported gain is too hopeful, or to `False` if it is honest.

# %% tags=["solution"]
# The test folds chose the value, so they are no longer a test. That is why we set METABRIC aside.
leaks = True

# %% tags=["check"]
page.check(leaks, True, "Which patients' outcomes decided the value that was kept?")
