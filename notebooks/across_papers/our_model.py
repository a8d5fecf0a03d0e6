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
# Here are the best models that we could build, tested as strictly as we test the papers' methods.
# You will see how to design a model without spoiling that test, how to choose the simplest that will do, and whether its risks can be believed.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file of your own; "auto" uses only built-in ones
seed: int = 0  # Seeds every split, model and random list (0 to 1000000000)
cohort_names: list[str] = ["metabric491", "nki319", "mainz", "vdx", "transbig", "uppsala", "gse1992", "hatzis", "nki", "tcga_expression", "nki70", "gse7390", "transbig307", "scanb", "scanb_expression", "gse4335", "rotterdam"]  # Built-in cohorts; each analysis uses those that have the data it needs; if two share patients, only the one listed first is used (one of: metabric491, nki319, mainz, vdx, transbig, uppsala, gse1992, hatzis, nki, tcga_expression, nki70, gse7390, transbig307, scanb, scanb_expression, gse4335, metabric, tcga, vantveer, rotterdam)
horizon: float = 5.0  # Years within which events are predicted (0.1 to 50)
trees: int = 300  # Trees in each forest (10 to 10000)
invented_patient: dict = {}  # Clinical values or gene scores of an invented patient whose risk is predicted, such as {age: 45, grade: 3}

# %% tags=["method", "hide-input"]
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from bclit import evaluation as ev
from bclit import plots
from bclit.baselines import Blend
from bclit.evaluation.follow_up import FollowUp
from bclit.notebooks.across_papers import answer, figures, inclusion, pooling
from bclit.notebooks.across_papers.clinic import index_model, measured, predictions, regression
from bclit.notebooks.across_papers.invented import invent
from bclit.notebooks.across_papers.variables import CLINICAL, FIVE_GENES, THREE_GENES
from bclit.page import Page

# %% tags=["remove-output"]
page = Page("across_papers")
sources = inclusion.Sources(page, cohort, cohort_names)
analysis = sources.analysis(
    inclusion.RELAPSE, horizon, inclusion.with_three_genes
)

# %% tags=["remove-input"]
figures.announce(page, sources, analysis)

# %% [markdown]
# ## Do more genes do better in new cohorts?
#
# The built-in {term}`cohorts <cohort>` share five genes: {doc}`AURKA, ESR1 and ERBB2 <external>`, VEGFA for the growth of blood vessels, and STAT1 for the immune response.
# If your cohort lacks VEGFA or STAT1, we set that gene to its average (a z-score of 0) for every patient.
# We tried about two dozen models of these genes in {term}`METABRIC` alone (`benchmarks/model_design.py`).
# The best regression, our *five-gene model*, adds all five to the {doc}`clinical model <clinic>`, and lets the effect of AURKA depend on {term}`ER` status.


# %% tags=["method"]
def five_genes():
    columns = make_column_transformer(
        (ev.spline_encoder(), [*CLINICAL, "cohort"]),
        ("passthrough", FIVE_GENES),
        (FunctionTransformer(aurka_by_er), ["AURKA", "er"]),
    )
    return make_pipeline(columns, ev.ShrunkenCox())


def aurka_by_er(table):
    return (table.AURKA * (table.er - 0.5)).fillna(0).to_frame("AURKA by ER")


# %% [markdown]
# Its flexible rival is our *blend*, the average of a Cox regression and a survival forest, with the same variables.


# %% tags=["method"]
def blend(trees=trees, seed=seed):
    columns = make_column_transformer(
        (ev.clinical_encoder(), CLINICAL), ("passthrough", FIVE_GENES)
    )
    return make_pipeline(
        columns, Blend(len(CLINICAL), n_estimators=trees, random_state=seed)
    )


# %% [markdown]
# We recorded both designs and our aim, a gain of 0.03 in Uno's {term}`C-index`, before running them in any cohort but METABRIC.
# Each cohort is predicted by models fitted to the others. METABRIC's result is not {term}`pooled <Pooling>`, since we chose the designs to suit it.

# %%
designed = {"the five-gene model": five_genes(), "the blend": blend()}
candidates = {
    "the Nottingham index": index_model(),
    "the clinical model": regression(),
    "the Nottingham index with AURKA": index_model(["AURKA"]),
    "the clinical model with AURKA": regression(["AURKA"]),
    "the three-gene model": regression(THREE_GENES),
} | designed
risks = predictions(candidates, analysis, seed)

fresh = analysis.designed_elsewhere()
gains = measured(fresh, risks, designed, over="the clinical model")
extra = measured(fresh, risks, designed, over="the three-gene model")

# %% tags=["remove-input"]
figures.show_forest(
    page, "our_models", gains, figures.GAIN, "Each model, in patients whom it had not seen."
)

# %% tags=["hide-input"]
page.decide(
    our_model_gain=pooling.evidence(gains.mean("the five-gene model")),
    blend_travels=pooling.evidence(gains.mean("the blend")),
)

# %% tags=["remove-input"]
if answer.known(more := extra.mean("the five-gene model")):
    page.say(
        f"The five-gene model {'does' if answer.above_zero(more) else 'is not shown to do'} better than the",
        "three-gene model (the clinical model with AURKA, ESR1 and ERBB2):",
        f"the C-index differs by {more:+.3f} in {figures.over(fresh)}.",
    )

# %% [markdown]
# ## The simplest model that will do
#
# We go from the simplest candidate to the largest, and switch to a candidate only if the 95% interval of its gain over our current choice lies above zero.
# The simplest is the Nottingham index, a sum of tumour size, grade and nodes.
# We adopted this rule, and added the models with AURKA alone, after we had seen these cohorts.

# %%
choice, *challengers = candidates
steps = []
for name in challengers:
    judges = fresh if name in designed else analysis
    gain = measured(judges, risks, [name], over=choice).mean(name)
    steps.append((name, choice, len(judges.pooled), gain))
    if answer.above_zero(gain):
        choice = name

# %% tags=["remove-input"]
columns = ["candidate", "choice so far", "cohorts", "gain in C-index"]
table = pd.DataFrame([step for step in steps if answer.known(step[-1])], columns=columns)
caption = "Each candidate against the choice so far, with 95% intervals."
figures.show_table(page, "choice", table, caption, digits=3)
answer.recommendation(page, analysis, choice, table)

# %% [markdown]
# ## Are the chosen model's predicted risks right?
#
# A model's predicted risks reflect how common relapse was in its training cohorts.
# If new patients are treated differently, it can rank them well and still give them all too high or too low a risk.

# %% tags=["hide-input"]
groups, ratios = [], {}
for name, member in analysis.members.items():
    y, risk = member.y_competing, risks[name][choice]
    groups.append(ev.calibration_table(y, risk, member.end, 4).assign(cohort=name))
    if name in analysis.pooled:
        ratios[name] = FollowUp(y, member.end).observed().value / risk.mean()

# %% tags=["remove-input"]
if groups:
    page.figure(
        "our_calibration",
        lambda t: plots.calibration(t, "cohort", horizon),
        pd.concat(groups, ignore_index=True),
        f"The calibration of {choice}, in groups of patients whom it had not seen. A point above the "
        "dashed line is a group whose risk the model understates. Bars are 95% intervals.",
        "Observed against predicted risk, with a panel for each cohort.",
    )
if ratios:
    least, most = min(ratios, key=ratios.get), max(ratios, key=ratios.get)
    page.say(
        f"Relapses were {ratios[least]:.2f} times as common as predicted in `{least}`"
        + (f" (the lowest ratio), and {ratios[most]:.2f} times in `{most}` (the highest)." if most != least else "."),
        "So the model's risks cannot be quoted in a new population without adjustment."
        if ratios[least] < 0.8 or ratios[most] > 1.25
        else "",
    )

# %% [markdown]
# ## One invented patient
#
# This patient does not exist, and the model is not for the care of patients.
# The parameter `invented_patient` changes her values.
# Genes, if the chosen model uses any, are given as z-scores (0 is typical).

# %%
training = analysis.pooled or list(analysis.members)
if training:
    X, y = analysis.table(training, competing=True)
    fitted = ev.RiskModel(candidates[choice], horizon).fit(X, y)
    her, facts, unused = invent(X, invented_patient, sources)
    reasons = 100 * ev.explain(fitted.risk, her, X, facts)

# %% tags=["remove-input"]
if training:
    used = reasons.abs() > 1e-6
    bars = reasons[used].reset_index()
    bars["effect"] = np.where(bars.value > 0, "raises her risk", "lowers her risk")
    if len(bars):
        page.figure(
            "invented_reasons",
            plots.bars(bars, "fact", "Change in her risk (percentage points)", hue="effect"),
            bars,
            "Each bar shows how much one variable raises or lowers her predicted risk. It is her "
            "risk minus the mean risk that she would have if that variable alone took each "
            "training patient's value in turn. The bars describe the model, not causes.",
            "Bars showing how much each fact raises or lowers the invented patient's risk.",
        )
    page.say(
        f"By {choice}, her risk of relapse by year {horizon:g} is",
        f"**{fitted.risk(her).item():.0%}**, against a mean of {fitted.risk(X).mean():.0%} in the training patients.",
        "The model uses only the variables shown." if unused or not used.all() else "",
    )
else:
    page.say(figures.NONE_CAN_SERVE)

# %% [markdown]
# ## Verdicts

# %% tags=["remove-input"]
page.verdicts()

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Find the planted leak.**
# A colleague tries ten designs, leaving each cohort out in turn.
# She keeps the design with the best pooled gain, and reports that gain.
# Set `leaks` to `True` if the reported gain is too hopeful, or to `False` if it is unbiased.

# %% tags=["solution"]
leaks = True
page.say("The reported gain is too hopeful." if leaks else "The reported gain is unbiased.")

# %% [markdown] tags=["solution"]
# She chose the design by its results in the left-out cohorts, so they are no longer a fair test of it.
# That is why we designed in METABRIC alone, and why the model chosen on this page needs new patients to confirm it.

# %% tags=["check"]
page.check(leaks, True, "Which patients' outcomes decided the design that was kept?")
