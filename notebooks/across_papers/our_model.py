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
# It is easy to find fault with other people's models, so here is the best that we could build, held to the same test.
# You will see how it was designed without spoiling that test, whether its probabilities can be believed, and what it would say about one invented patient.
# The page ends with the book's answer.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file to add to the others; "auto" adds none
seed: int = 0  # Seeds every split, model and random list (0 to 1000000000)
cohort_names: list[str] = ["metabric491", "nki319", "mainz", "vdx", "transbig", "uppsala", "gse1992", "hatzis", "nki", "tcga_expression", "nki70", "gse7390", "transbig307", "scanb", "scanb_expression", "gse4335", "rotterdam"]  # Built-in cohorts; each analysis takes those it can use, and of two that overlap the first (one of: metabric491, nki319, mainz, vdx, transbig, uppsala, gse1992, hatzis, nki, tcga_expression, nki70, gse7390, transbig307, scanb, scanb_expression, gse4335, metabric, tcga, vantveer, rotterdam)
horizon: float = 5.0  # Years within which events are predicted (0.1 to 50)
most_genes: int = 2000  # Most variable genes that a method may choose from (10 to 500000)
folds: int = 5  # Folds of cross-validation (2 to 20)
repeats: int = 4  # Times that cross-validation is repeated (1 to 1000)
trees: int = 300  # Trees in each forest (10 to 10000)
boosting_rounds: int = 50  # Rounds of gradient boosting (1 to 5000)
invented_patient: dict = {}  # Clinical values or gene scores of the invented patient, such as {age: 45, grade: 3}

# %% tags=["method", "hide-input"]
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from bclit import evaluation as ev
from bclit import plots
from bclit.baselines import Blend
from bclit.notebooks.across_papers import answer, figures, hospitals, papers, pooling
from bclit.notebooks.across_papers.clinic import flexible, predictions, regression, scored
from bclit.notebooks.across_papers.invented import invent
from bclit.notebooks.across_papers.league import lead_over
from bclit.notebooks.across_papers.records import FIVE_GENES, RECORD, THREE_GENES, record
from bclit.notebooks.across_papers.task import compete, control, make_study
from bclit.page import Page
from bclit.study import RiskModel

# %% tags=["remove-output"]
page = Page("across_papers")
sources = hospitals.Sources(page, cohort, cohort_names)
panel = sources.panel(
    hospitals.RECURRENCE, horizon, hospitals.with_three_genes
)

# %% tags=["remove-input"]
figures.announce(page, sources, panel)

# %% [markdown]
# ## The design
#
# A model can be tested in other hospitals only on genes that they all measured.
# There are five: the {doc}`three with known roles <external>`, VEGFA for the growth of blood vessels, and STAT1 for the immune response.
# If your cohort lacks one of the last two, every patient gets the median.
#
# We tried about two dozen models in METABRIC alone, leaving out each of its batches in turn: straight and curved effects, interactions, a proliferation score, forests, and a forest averaged with the regression.
# `benchmarks/model_design.py` repeats that comparison.
# The averages did best, but by less than 0.005, so we took the best plain regression.
# It has the five genes, and lets the effect of AURKA depend on {term}`ER` status.


# %% tags=["method"]
def five_genes():
    columns = make_column_transformer(
        (ev.spline_encoder(), [*RECORD, "hospital"]),
        ("passthrough", FIVE_GENES),
        (FunctionTransformer(aurka_by_er), ["AURKA", "er"]),
    )
    return make_pipeline(columns, ev.ShrunkenCox())


def aurka_by_er(table):
    return (table.AURKA * (table.er - 0.5)).fillna(0).to_frame("AURKA by ER")


# %% [markdown]
# Its flexible rival is the blend of the {doc}`league <league>`, given the same five genes.


# %% tags=["method"]
def blend(genes, trees=trees, seed=seed):
    columns = make_column_transformer(
        (ev.clinical_encoder(), RECORD), ("passthrough", genes)
    )
    return make_pipeline(
        columns, Blend(len(RECORD), n_estimators=trees, random_state=seed)
    )


# %% [markdown]
# We recorded these designs, an aim and a rule, and only then ran them anywhere else.
# The aim is a gain of 0.03 over the clinical model.
# The rule is to use the simplest model whose gain is within 0.005 of the best.
# METABRIC helps to train them all, but its own score is flattered by our choices and is not pooled.

# %%
candidates = {
    ev.CLINICAL_ONLY: regression(),
    "three genes": regression(THREE_GENES),
    "five genes": five_genes(),
    "blend": blend(FIVE_GENES),
}
with_genes = list(candidates)[1:]
risks = predictions(candidates | {"blend, no genes": blend([])}, panel, seed)

fresh = panel.where(lambda patients: not hospitals.shaped_our_models(patients))
gains = scored(panel, risks, with_genes, over=ev.CLINICAL_ONLY)
gains["counted"] = gains.cohort.isin(fresh.counted)
gain = {name: pooling.pooled(gains, name) for name in with_genes}

mean_gain = pd.Series(
    {ev.CLINICAL_ONLY: 0.0} | {name: each.value for name, each in gain.items()}
)
choice = mean_gain.index[mean_gain >= mean_gain.max() - 0.005][0]

# %% [markdown]
# ## How it did

# %% tags=["hide-input"]
figures.show_forest(
    page,
    "our_models",
    gains,
    "Gain in Uno's C over the clinical model",
    "Each model in the hospitals that it had not seen, with 95% intervals. The diamond pools the "
    "filled points, and the pale bar is the range for a new hospital. Hollow points are shown "
    "apart.",
)
if fresh.counted:
    over_twin = pooling.pooled(scored(fresh, risks, ["blend"], "blend, no genes"), "blend")
    page.say(
        f"Over the {figures.over(fresh)} that did not shape them, the gains are",
        "; ".join(f"{name}, {each:+.3f}" for name, each in gain.items()) + ".",
        f"The blend gains {over_twin:+.3f} over its own twin without genes.",
        f"Our rule picks **{choice}**.",
    )
page.decide(
    our_model_gain=pooling.evidence(gain["five genes"]),
    blend_travels=pooling.evidence(gain["blend"]),
)

# %% [markdown]
# ## Can its probabilities be believed?
#
# A model carries with it the rate of relapse in the hospitals that taught it.
# If new patients are treated differently, or their relapses are counted differently, it can rank them well and still be wrong about them all.

# %% tags=["hide-input"]
groups = [
    ev.calibration_table(hospital.y, risks[name][choice], hospital.end, 4).assign(cohort=name)
    for name, hospital in panel.hospitals.items()
]
ratios = pd.Series(
    {
        name: (1 - ev.survival_at(hospital.y, [hospital.end])[0]) / risks[name][choice].mean()
        for name, hospital in panel.hospitals.items()
        if not hospital.apart
    }
)

# %% tags=["remove-input"]
figures.show_calibration(
    page,
    "our_calibration",
    groups,
    horizon,
    f"The chosen model ({choice}) in each hospital that it had not seen. Points above the dashed "
    "line mean that it understates the risk. Bars are 95% intervals.",
)
if len(ratios) > 1:
    page.say(
        f"Relapses run from {ratios.min():.2f} times the forecast in `{ratios.idxmin()}`",
        f"to {ratios.max():.2f} times in `{ratios.idxmax()}`.",
    )

# %% [markdown]
# ## One invented patient
#
# ```{important}
# This patient does not exist, and this model is not for the care of patients.
# ```
#
# We fit the five-gene model to every counted hospital and make someone up.
# The parameter `invented_patient` changes her; a gene's value is a normal score, so 0 is the median tumour and 1 is higher than five in six.

# %%
teachers = panel.counted or list(panel.hospitals)
if teachers:
    X, y = panel.table(teachers)
    fitted = RiskModel(five_genes(), horizon).fit(X, y)
    her, facts, unused = invent(X, invented_patient, sources)
    reasons = 100 * ev.explain(fitted.risk, her, X, facts)

# %% tags=["remove-input"]
if teachers:
    page.say(
        f"The model puts her chance of the event within {horizon:g} years at",
        f"**{fitted.risk(her).item():.0%}**, against {fitted.risk(X).mean():.0%} on average.",
        f"It makes no use of her {', '.join(unused)}." if unused else "",
    )
    bars = reasons.reset_index().assign(effect=np.where(reasons > 0, "raises it", "lowers it"))
    page.figure(
        "invented_reasons",
        plots.bars(bars, "fact", "Change in her risk (percentage points)", hue="effect"),
        bars,
        "Each bar is her risk minus what it would be, on average, if that one fact were another "
        "patient's. The bars need not add up, and they describe the model and not causes.",
        "Bars showing how much each fact raises or lowers the invented patient's risk.",
    )
else:
    page.say("None of these cohorts can train the model.")

# %% [markdown]
# ## The answer
#
# It gathers the pooled results of this part.
# The interval of our best gene model holds for all of them at once, so its top is the largest gain that the data allow.
# It speaks for these models and these few genes, and for relapse in the first years; a later relapse, or the benefit of a treatment, is another question.

# %% tags=["hide-input"]
records = sources.panel(hospitals.RECURRENCE, horizon, hospitals.with_record)
rivals = flexible(trees, boosting_rounds, seed)
read = predictions({ev.CLINICAL_ONLY: regression()} | rivals, records, seed)

wide, methods = sources.panel(hospitals.RECURRENCE, horizon, hospitals.with_many_genes), {}
for name in reversed(wide.counted):  # From the other end, a build shares this work with the league.
    study = make_study(wide.hospitals[name], most_genes, folds, repeats, seed)
    methods[name] = control(study) + compete(papers.entrants(trees, seed), study)
titles = [chapter.title for chapter in papers.chapters()]
league = lead_over(methods, wide, dict.fromkeys(titles, ev.CLINICAL_ONLY))


def record_alone(part, predicted):
    table = scored(part, predicted, [ev.CLINICAL_ONLY])
    return pooling.pooled(table, ev.CLINICAL_ONLY).clipped(0, 1)


def three_genes_add(part, predicted=risks):
    return pooling.pooled(scored(part, predicted, ["three genes"], ev.CLINICAL_ONLY), "three genes")


deaths = sources.panel(hospitals.DEATH, horizon, hospitals.with_three_genes)
pair = {name: candidates[name] for name in (ev.CLINICAL_ONLY, "three genes")}
findings = answer.Findings(
    record=record_alone(records, read),
    flexible=pooling.best(scored(records, read, rivals, ev.CLINICAL_ONLY), list(rivals)),
    without_genes=record_alone(panel, risks),
    genes=three_genes_add(panel),
    er_positive=three_genes_add(panel.where(lambda patients: record(patients).er == 1)),
    er_negative=three_genes_add(panel.where(lambda patients: record(patients).er == 0)),
    elsewhere=three_genes_add(panel.where(lambda each: not hospitals.shaped_our_models(each))),
    death=three_genes_add(deaths, predictions(pair, deaths, seed)),
    best_genes=pooling.best(gains, with_genes),
    papers=pooling.best(league, titles),
)

# %% tags=["remove-input"]
page.answer(*answer.sentences(findings, answer.tally(league), choice, records, panel))
figures.show_table(page, "answer", findings.table(), "The figures behind the answer.", digits=3)

# %% [markdown]
# ## Verdicts

# %% tags=["remove-input"]
page.verdicts()

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Find the planted leak.**
# A colleague tries ten designs, leaving each hospital out in turn.
# She keeps the design with the best pooled gain, and reports that gain.
# Set `leaks` to `True` if the reported gain is too hopeful, or to `False` if it is honest.

# %% tags=["solution"]
leaks = True
page.say("The reported gain is too hopeful." if leaks else "The reported gain is honest.")

# %% [markdown] tags=["solution"]
# The left-out hospitals chose the design, so they are no longer a test.
# That is why we designed in METABRIC alone, and why the largest gain above has a widened interval.

# %% tags=["check"]
page.check(leaks, True, "Which patients' outcomes decided the design that was kept?")
