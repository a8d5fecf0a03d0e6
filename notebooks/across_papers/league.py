# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # A league table of the papers' methods
#
# Each paper tests its method on its own patients, by its own measure, so the papers cannot tell you which method is best.
# Here all get the same task in the same {term}`cohorts <cohort>`, and must beat the {term}`clinical model`.
# You will also see how many patients a search for genes needs.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file of your own; "auto" uses only built-in ones
seed: int = 0  # Seeds every split, model and random list (0 to 1000000000)
cohort_names: list[str] = ["metabric491", "nki319", "mainz", "vdx", "transbig", "uppsala", "gse1992", "hatzis", "nki", "tcga_expression", "nki70", "gse7390", "transbig307", "scanb", "scanb_expression", "gse4335", "rotterdam"]  # Built-in cohorts; each analysis uses those that have the data it needs; if two share patients, only the one listed first is used (one of: metabric491, nki319, mainz, vdx, transbig, uppsala, gse1992, hatzis, nki, tcga_expression, nki70, gse7390, transbig307, scanb, scanb_expression, gse4335, metabric, tcga, vantveer, rotterdam)
horizon: float = 5.0  # Years within which events are predicted (0.1 to 50)
most_genes: int = 2000  # How many genes, those of highest variance, a method may choose from (10 to 500000)
folds: int = 5  # Folds of cross-validation (2 to 20)
repeats: int = 4  # Times that cross-validation is repeated (1 to 1000)
trees: int = 300  # Trees in each forest (10 to 10000)
boosting_rounds: int = 50  # Rounds of gradient boosting (1 to 5000)
training_sizes: list[int] = [100, 200, 400, 800]  # Numbers of training patients on the learning curve (20 to 1000000)
model: str = ""  # A model to enter in the league: one of ours by name, or FILE.py:NAME (or a file)
signature: list[str] | dict[str, float] | str = []  # Genes, genes with weights, or a file of either, to enter in the league (or a file)

# %% tags=["hide-input"]
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline

from bclit import evaluation as ev
from bclit import study
from bclit.baselines import AtHorizon, Blend, Cox, ElasticNetCox, GradientBoost
from bclit.errors import BclitError
from bclit.notebooks.across_papers import answer, figures, inclusion, papers, pooling
from bclit.notebooks.across_papers.task import compete, control, make_study
from bclit.notebooks.across_papers.variables import THREE_GENES, gene_scores
from bclit.page import Page
from bclit.selection import MRMR

# %% tags=["remove-output"]
page = Page("across_papers")
sources = inclusion.Sources(page, cohort, cohort_names)
analysis = sources.analysis(
    inclusion.RELAPSE, horizon, inclusion.with_many_genes
)

# %% tags=["remove-input"]
figures.announce(page, sources, analysis)

# %% [markdown]
# ## The common task
#
# The task is to rank patients by their risk of {term}`relapse` before the {term}`horizon`.
# We include patients by the rules in {doc}`clinic`, and {term}`pool <Pooling>` the gains in Uno's {term}`C-index`.
# These cohorts measured too few genes in common to train in one and test in another, so we {term}`cross-validate <Cross-validation>` within each.
# Using only the training patients, we fill in missing values, keep the genes whose expression varies most, and put those genes on a common scale.
# The clinical model uses every clinical variable in its cohort.
# `tcga_expression` lacks grade and {term}`ER` status, so its clinical model is easier to beat.

# %%
studies = {
    name: make_study(member, most_genes, folds, repeats, seed)
    for name, member in analysis.members.items()
}

# %% tags=["remove-input"]
figures.describe(
    page,
    "league_cohorts",
    analysis,
    f"The league's cohorts. A cohort with under {inclusion.WIDE} genes has a ready-made panel: "
    "earlier researchers already chose its genes, so it cannot show how well a method chooses.",
)

# %% [markdown]
# ## The entrants
#
# An entrant is a pair: a step that chooses genes, and a model that sees those genes **and** the clinical variables.
# No paper does quite this task, so a poor result here counts against our adaptation of its method, and not against the paper.

# %% tags=["remove-input"]
page.table("entrants", papers.adaptations(), "How we adapted each paper, named by its chapter's title.")

# %% [markdown]
# Three more entrants get all the genes: a Cox model with an {term}`elastic-net <elastic net>` penalty, gradient {term}`boosting`, and our own *blend*.
# The blend reduces the genes to their {term}`principal components <Principal component>`, the broad patterns in which many rise and fall together, and averages a Cox model with a survival forest.
# We designed it on {term}`METABRIC`, so its gain there is not pooled.

# %%
BLEND = "our blend"
methods = papers.entrants(trees, seed)
others = {
    BLEND: ("passthrough", Blend(n_estimators=trees, random_state=seed)),
    "elastic-net Cox": ("passthrough", ElasticNetCox()),
    "gradient boosting": (
        "passthrough",
        GradientBoost(n_steps=boosting_rounds, cv=None),
    ),
}

# %% [markdown]
# In the pooled cohorts, the papers' methods and the blend also run without genes.
# That separates what the genes do from how well the model handles the clinical variables.

# %%
entrants = methods | others
without = {name: f"{name}, no genes" for name in [*methods, BLEND]}
no_genes = {without[name]: ("drop", entrants[name][1]) for name in without}

results = {}
for name, each in studies.items():
    field = entrants | no_genes if name in analysis.pooled else entrants
    results[name] = control(each) + compete(field, each)

# %% [markdown]
# You can enter your own model or gene signature in the league, with `-p model mine.py:model`, `-p signature "AURKA, BCL2"` or both.
# A signature's genes are combined into one score, which the model gets along with the clinical variables; it is tested only in cohorts that measure at least half of those genes.
# If you give a model but no signature, it gets all the genes, unless it is one of our clinical models (`cox`, `linear_cox`, `predict`), which use no genes.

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
        results[name] += your_results(yours, analysis.members[name].patients, studies[name])
    except BclitError as error:
        page.warn(f"Your entry is untested in {name}", str(error))

# %% [markdown]
# ## Who beats the clinical model?

# %% tags=["hide-input"]
def gains_over(rivals):
    """Each model's gain in Uno's C-index over its rival, in each cohort."""
    found = {
        (model, name): own.difference(model, rival, "uno_c")
        for model, rival in rivals.items()
        for name, own in results.items()
        if {model, rival} <= set(own.scores.model)
    }
    table = pooling.tabulate(found, analysis.pooled)
    table["pooled"] &= (table.model != BLEND) | table.cohort.isin(fresh.pooled)
    return pooling.ByCohort(table, best_of=list(methods))


fresh = analysis.designed_elsewhere()
gains = gains_over(dict.fromkeys([*entrants, YOURS], ev.CLINICAL_ONLY))
from_genes = gains_over(without)

# %% tags=["remove-input"]
figures.show_forest(
    page,
    "league",
    gains,
    figures.GAIN,
    f"Each entrant against the clinical model, on the same {folds * repeats} folds. The pooled "
    "intervals of the papers' methods are widened (Bonferroni correction) to allow for picking the best method.",
)
parts = {"gain over the clinical model": gains, "gain over itself without genes": from_genes}
figures.show_table(
    page,
    "league_means",
    pd.concat(each.means().assign(gain=label) for label, each in parts.items()),
    "Pooled gains in the C-index. The last column shows whether a method's genes helped it.",
    across="gain",
    digits=3,
)
answer.largest_loss(page, gains, from_genes)

# %% [markdown]
# Our aims for the blend were to beat the clinical model by 0.03, to do better with genes than without, and never to trail a paper's method by more than 0.01.

# %% tags=["hide-input"]
leads = [results[name].lead(BLEND, methods, "uno_c") for name in analysis.pooled]
page.decide(
    papers_beat_clinic=pooling.evidence_for_any(page, "papers_beat_clinic", gains),
    blend_gain=pooling.evidence(gains.mean(BLEND)),
    blend_needs_genes=pooling.evidence(from_genes.mean(BLEND)),
    blend_matches_papers=pooling.evidence(ev.least(leads)),
)

# %% tags=["remove-input"]
answer.papers(page, analysis, gains, from_genes)

# %% [markdown]
# ## How many patients does it take?
#
# We take the largest cohort, keep its test folds, and train every model on fewer and fewer of the other patients.
# One model gets {doc}`three known genes <external>` and one gets ten selected by {term}`mRMR`; the elastic net and the blend get all the genes.
# The result may not hold in other cohorts, and METABRIC favours the blend, which was designed on it.

# %% tags=["hide-input"]
def with_fewer(each, size):
    """The study with ``size`` training patients in each fold, and the usual share of events."""
    splits = []
    for number, split in enumerate(each.splits):
        (cut,) = ev.holdout(each.relapsed[split.train], size / len(split.train), 1, seed + number)
        splits.append(replace(split, train=split.train[cut.test]))
    return replace(each, splits=splits)


def known_genes(patients, each):
    """The clinical model with the three known genes, if the cohort has them."""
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
unselected = {name: others[name] for name in ("elastic-net Cox", BLEND)}
largest, rows = max(studies, key=lambda name: len(studies[name].y), default=None), []
if largest:
    whole = studies[largest]
    most = min(len(split.train) for split in whole.splits)
    events = whole.relapsed.mean()
    sizes = sorted({size for size in training_sizes if size * events >= 5 and size < most})
    for size in [*sizes, most]:
        if size < most:
            each = with_fewer(whole, size)
            found = control(each) + compete(selected | unselected, each)
        else:
            each, found = whole, results[largest] + compete(selected, whole)
        found = ev.Results.join([found, *known_genes(analysis.members[largest].patients, each)])
        clinical = found.by_split(ev.CLINICAL_ONLY, "uno_c")
        for kind in ["three known genes", *selected, *unselected]:
            if kind in set(found.scores.model):
                # The folds overlap as the whole study's do, however few patients train.
                gain = found.by_split(kind, "uno_c") - clinical
                estimate = ev.resampled_interval(gain, ev.held_out_ratio(whole.splits))
                rows.append({"model": kind, "training patients": size} | vars(estimate))
learning = pd.DataFrame(rows)

# %% tags=["remove-input"]
if largest:
    page.figure(
        "learning_curve",
        figures.learning_curve(learning),
        learning,
        f"The gain over the clinical model in `{largest}`, with 95% bands. The grey background "
        "spans the sizes of the papers' studies, 97 to 578 patients.",
        "The gain in the C-index of each way to use genes, against the number of patients.",
    )
    page.say(*figures.overtaking(learning))
else:
    page.say(figures.NONE_CAN_SERVE)

# %% [markdown]
# ## Verdicts

# %% tags=["remove-input"]
page.verdicts()

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Enter a method of your own.**
# Set `mine` to an entrant that picks five genes with `MRMR` and hands them to a `Cox` model.
# The selector needs two classes, which `AtHorizon` gives it.
# Try `compete({"mine": mine}, each)`, where `each` is one of the `studies`.

# %% tags=["solution"]
mine = (AtHorizon(MRMR(5)), Cox())
for each in list(studies.values())[-1:]:
    found = compete({"mine": mine}, each).estimate("mine", "uno_c")
    page.say(f"Its C-index is {found:.2f}.")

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
# No method is of any use, yet the best of ten appears to gain about as much as we call useful.
# That is why we widen the pooled intervals of the papers' methods.

# %% tags=["check"]
page.check(flattering, 0.031, "Take the largest of each ten, and then the mean.", tolerance=0.004)
