# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # One league for the papers' methods
#
# Each paper tests its method on its own patients, with its own score, so the papers cannot tell you which method is best.
# Here all get the same task in the same cohorts, and must beat what a clinic already knows.
# You will see how little one cohort can decide, and how many patients a search for genes needs before it pays.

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
training_sizes: list[int] = [100, 200, 400, 800]  # Numbers of training patients on the learning curve (20 to 1000000)
model: str = ""  # A model to enter in the league: one of ours by name, or FILE.py:NAME (or a file)
signature: list[str] | dict[str, float] | str = []  # Genes, or genes with weights, to enter in the league (or a file)

# %% tags=["method", "hide-input"]
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline

from bclit import evaluation as ev
from bclit import study
from bclit.baselines import AtHorizon, Blend, Cox, ElasticNetCox, GradientBoost
from bclit.errors import BclitError
from bclit.notebooks.across_papers import answer, figures, hospitals, papers, pooling
from bclit.notebooks.across_papers.records import THREE_GENES, gene_scores
from bclit.notebooks.across_papers.task import compete, control, make_study
from bclit.page import Page
from bclit.selection import MRMR

# %% tags=["remove-output"]
page = Page("across_papers")
sources = hospitals.Sources(page, cohort, cohort_names)
panel = sources.panel(hospitals.RECURRENCE, horizon, hospitals.with_many_genes)

# %% tags=["remove-input"]
figures.announce(page, sources, panel)

# %% [markdown]
# ## The common task
#
# The task is to predict relapse by the {term}`horizon`, under the rules of {doc}`the first page <clinic>`.
# A method that searches for genes needs many to search, and the wide cohorts have few genes in common, so here each cohort is cross-validated by itself.
# Gaps are filled and the most variable genes are kept and scaled, all from the training patients alone.
# The control now gets every clinical variable that its cohort has.
#
# A cohort with under 200 genes has a ready-made panel, such as those of a {term}`signature`.
# Someone else has done the search there, so it is shown apart.
# TCGA records neither grade nor ER status, which flatters its genes, and its follow-up suits no score but concordance.

# %%
studies = {
    name: make_study(hospital, most_genes, folds, repeats, seed)
    for name, hospital in panel.hospitals.items()
}

# %% tags=["remove-input"]
figures.describe(page, "league_cohorts", panel, "The cohorts that are wide enough for the league.")

# %% [markdown]
# ## The entrants
#
# An entrant is a pair: a step that chooses genes, and a model that sees those genes **and** the clinical variables.
# Each paper's comes from the code of its own chapter.
# No paper does quite this task, so a poor place here is a verdict on our adaptation, and not on the paper.

# %% tags=["remove-input"]
page.table(
    "entrants",
    papers.adaptations(),
    "How each paper enters, in the words of its chapter's `league` module.",
)

# %% [markdown]
# Three more entrants select nothing beforehand: a penalised {term}`Cox model`, one built by small steps of gradient boosting, and a blend of our own.
# The blend summarises the genes by their principal components, the broad patterns in which many rise and fall together, and averages a ridge Cox model with a survival forest.
# We designed it on METABRIC, so that cohort does not count towards its gains in the verdicts.


# %% tags=["method"]
def other_entrants(trees=trees, boosting_rounds=boosting_rounds, seed=seed):
    return {
        "our blend": (
            "passthrough",
            Blend(n_estimators=trees, random_state=seed),
        ),
        "elastic-net Cox": ("passthrough", ElasticNetCox()),
        "gradient boosting": (
            "passthrough",
            GradientBoost(n_steps=boosting_rounds, cv=None),
        ),
    }


def lead_over(results, panel, rivals):
    """Each model's gain in Uno's C over its rival, in each cohort."""
    gains = {
        (model, name): own.difference(model, rival, "uno_c")
        for model, rival in rivals.items()
        for name, own in results.items()
        if {model, rival} <= set(own.scores.model)
    }
    return pooling.score_table(gains, panel)


# %% [markdown]
# In the counted cohorts, the papers' methods and the blend also run as *twins*, with the same model and no genes.
# Without one, a better way of fitting the clinical data could pass for a gain from genes.

# %%
methods, others = papers.entrants(trees, seed), other_entrants()
twin_of = {name: f"{name}, no genes" for name in [*methods, "our blend"]}
twins = {
    twin: ("drop", (methods | others)[name][1])
    for name, twin in twin_of.items()
}

results = {}
for name, each in studies.items():
    rest = others | twins if name in panel.counted else others
    results[name] = (
        control(each) + compete(methods, each) + compete(rest, each)
    )

# %% [markdown]
# You can enter too, with `-p model mine.py:model`, `-p signature "AURKA, BCL2"` or both.
# A signature becomes one score beside the clinical variables, wherever half of its genes are measured.
# A model without one gets all the genes, unless it is `cox`, `linear_cox` or `predict`, which have no way to cope with them.

# %% tags=["hide-input"]
your_genes, YOURS = study.read_signature(signature), "your entry"


def your_results(last, patients, each):
    if your_genes:
        part = your_genes.measured_in(patients)
        if 2 * len(part.genes) < len(your_genes.genes):
            raise BclitError("It measures under half of the signature.")
        columns = part.columns(patients)
        X = each.clinical.join(patients.blocks["expression"][columns])
        last = study.WithSignature(last, columns, part.weights)
        return ev.evaluate({YOURS: last}, X, each.task, each.splits)
    if model.lower() in ("cox", "linear_cox", "predict"):
        return ev.evaluate({YOURS: last}, each.clinical, each.task, each.splits)
    return compete({YOURS: ("passthrough", last)}, each)


for name in studies if model or your_genes else []:
    yours = study.risk_model(model or "ridge_cox", studies[name].end, seed)
    try:
        results[name] += your_results(yours, panel.hospitals[name].patients, studies[name])
    except BclitError as error:
        page.warn(f"Your entry is untested in {name}", str(error))

# %% [markdown]
# ## Who beats the clinic?

# %% tags=["hide-input"]
entered = [*methods, *others, YOURS]
gains = lead_over(results, panel, dict.fromkeys(entered, ev.CLINICAL_ONLY))
from_genes = lead_over(results, panel, twin_of)
best = pooling.best(gains, list(methods))

# %% tags=["remove-input"]
figures.show_forest(
    page,
    "league",
    gains,
    "Gain in Uno's C over the clinical model",
    f"Each entrant against the clinical model on the same {folds * repeats} folds, with 95% "
    "intervals. The diamond pools the filled points; hollow ones are shown apart.",
)
parts = {"over the clinical model": gains, "over its twin": from_genes}
figures.show_table(
    page,
    "league_means",
    pd.concat(pooling.means(table).assign(gain=label) for label, table in parts.items()),
    "Pooled gains in Uno's C. The first column says whether to use a method, and the second "
    "whether its genes did anything for it.",
    across="gain",
    digits=3,
)
if panel.counted:
    page.say(
        answer.tally(gains[gains.model.isin(methods)]),
        f"The best of the papers' pooled gains is **{best:+.3f}**. That interval covers all",
        f"{len(methods)} methods at once, so its top may be another method's, and it allows for",
        f"learning how hospitals differ from only {len(panel.counted)}.",
    )

# %%
page.decide(papers_beat_clinic=pooling.evidence(best))

# %% [markdown]
# Our aims for the blend were to gain 0.03 over the clinic, to owe something to its genes, and to trail no paper's method by more than 0.01 in any cohort.
# The first two verdicts leave out METABRIC, where we designed the blend, so their figures can differ from the table's.

# %% tags=["hide-input"]
fresh = panel.where(lambda patients: not hospitals.shaped_our_models(patients)).counted
over_clinic, over_twin = (
    pooling.pooled(table[table.cohort.isin(fresh)], "our blend") for table in (gains, from_genes)
)
leads = [results[name].lead("our blend", methods, "uno_c") for name in panel.counted]
page.decide(
    blend_gain=pooling.evidence(over_clinic),
    blend_needs_genes=pooling.evidence(over_twin),
    blend_matches_papers=pooling.evidence(ev.least(leads)),
)

# %% [markdown]
# ## How many patients does it take?
#
# We take the largest cohort, keep its test folds, and train on fewer and fewer of the other patients.
# The clinical model learns from the same few.
# Against it stand several ways to use genes: three that are known beforehand, ten that are selected, all of them under a penalty, and the blend's broad patterns.

# %% tags=["hide-input"]
def with_fewer(each, size):
    """The study with ``size`` training patients in each fold, and the usual share of events."""
    splits = []
    for number, split in enumerate(each.splits):
        (cut,) = ev.holdout(each.y["event"][split.train], size / len(split.train), 1, seed + number)
        splits.append(replace(split, train=split.train[cut.test]))
    return replace(each, splits=splits)


def known_genes(patients, each):
    """The clinical model with the three genes of the last page, if the cohort has them."""
    genes = gene_scores(patients, THREE_GENES)
    if genes.shape[1] < len(THREE_GENES):
        return []
    columns = make_column_transformer(
        (ev.spline_encoder(), list(each.clinical)), remainder="passthrough"
    )
    models = {"three known genes": make_pipeline(columns, ev.ShrunkenCox())}
    X = each.clinical.join(genes, rsuffix=" gene")
    return [ev.evaluate(models, X, each.task, each.splits)]


selected = {"ten selected genes": (AtHorizon(MRMR(10)), Cox(alpha=30))}
unselected = {name: others[name] for name in ("elastic-net Cox", "our blend")}
largest, rows = max(studies, key=lambda name: len(studies[name].y), default=None), []
if largest:
    whole = studies[largest]
    most = min(len(split.train) for split in whole.splits)
    events = whole.y["event"].mean()
    sizes = sorted({size for size in training_sizes if size * events >= 5 and size < most})
    for size in [*sizes, most]:
        each = with_fewer(whole, size) if size < most else whole
        found = control(each) + compete(unselected, each) if size < most else results[largest]
        patients = panel.hospitals[largest].patients
        found = ev.Results.join([found, compete(selected, each), *known_genes(patients, each)])
        clinic = found.by_split(ev.CLINICAL_ONLY, "uno_c")
        for kind in ["three known genes", *selected, *unselected]:
            if kind in set(found.scores.model):
                # The folds overlap as the whole study's do, however few patients train.
                gain = found.by_split(kind, "uno_c") - clinic
                estimate = ev.resampled_interval(gain, ev.held_out_ratio(whole.splits))
                rows.append({"model": kind, "training patients": size} | vars(estimate))
learning = pd.DataFrame(rows)

# %% tags=["remove-input"]
if largest:
    page.figure(
        "learning_curve",
        figures.learning_curve(learning),
        learning,
        f"Gain over the clinical model in `{largest}`, by the number of training patients, with "
        "95% bands. The shaded sizes span van 't Veer's 97 patients and the 578 of the multi-omics paper.",
        "The gain in concordance of each way to use genes, against the number of patients.",
    )
    page.say(*figures.overtaking(learning))

# %% [markdown]
# A study to the left of the point where a curve crosses zero could not expect to show a gain for that kind of model, however good the idea.
# These sizes belong to one cohort, with its rate of relapse and its extract of genes; in METABRIC they also flatter the blend, which was designed there.
#
# ## Verdicts

# %% tags=["remove-input"]
page.verdicts()

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Enter a method of your own.**
# Set `mine` to an entrant that picks five genes with `MRMR` and hands them to a `Cox` model.
# The selector needs two classes, which `AtHorizon` gives it.
# Try it with `compete({"mine": mine}, each)` for a study `each` from `studies`.

# %% tags=["solution"]
mine = (AtHorizon(MRMR(5)), Cox())
for each in list(studies.values())[-1:]:
    found = compete({"mine": mine}, each).estimate("mine", "uno_c")
    page.say(f"Its Uno's C is {found:.2f}.")

# %% [markdown] tags=["solution"]
# The selector is part of the entrant, so it is fitted again in every training fold and cannot leak.


# %% tags=["check"]
def picks_five_and_ranks(entrant):
    genes = np.random.default_rng(0).normal(size=(80, 12))
    y = np.array([(True, 5 * np.exp(-row[0])) for row in genes], [("event", bool), ("time", float)])
    fitted = make_pipeline(*entrant).fit(genes, y)
    five = fitted[:-1].transform(genes).shape[1] == 5
    return five and ev.concordance(y, fitted.predict(genes)).value > 0.8


page.check(mine, picks_five_and_ranks, "Give a pair: `AtHorizon` around the selector, then the model.")

# %% [markdown] tags=["exercise"]
# **2. The winner's curse.**
# Ten useless methods each gain a random amount, normal with mean 0 and standard deviation 0.02, and an author reports the best.
# Simulate many such authors, and set `flattering` to the mean gain that they report.

# %% tags=["solution"]
flattering = np.random.default_rng(0).normal(0, 0.02, (100_000, 10)).max(axis=1).mean()
page.say(f"The mean reported gain is {flattering:.3f}.")

# %% [markdown] tags=["solution"]
# Picking the winner by its test score yields about as much as we call useful, out of nothing.
# That is why the verdict above has a wider interval than any one method's.

# %% tags=["check"]
page.check(flattering, 0.031, "Take the largest of each ten, and then the mean.", tolerance=0.004)
