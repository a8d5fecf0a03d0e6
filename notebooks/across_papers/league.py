# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # One league for four methods
#
# Each paper tests its method on its own patients, with its own score, so the papers cannot tell you which method is best.
# Here all four get the same task in the same cohorts, and must beat what a clinic already knows.
# You will see why a gain is measured split by split, and how little a single cohort can decide.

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

# %% tags=["hide-input"]
import pandas as pd
from sklearn.pipeline import make_pipeline
from sksurv.ensemble import GradientBoostingSurvivalAnalysis

from bclit import evaluation as ev
from bclit import plots
from bclit.baselines import AtHorizon, Cox, ElasticNetCox
from bclit.elm import ELMBoost
from bclit.forests import ClassificationForest, RandomSurvivalForest
from bclit.page import Page
from bclit.selection import (
    MRMR,
    SVMRFE,
    ImportanceElimination,
    MDLFilter,
    MutualInformation,
    ThreeLevels,
)

# %% tags=["remove-output"]
page = Page("across_papers")
common = page.shared()
panel = common.load_panel(page, cohort, cohort_names)

# %% tags=["remove-input"]
common.announce(page, panel, cohort_names)

# %% [markdown]
# ## The common task
#
# The task is to predict who has the cohort's main event before the {term}`horizon`, from her clinical variables and gene {term}`expression`.
# Three rules apply to every method.
#
# 1. Follow-up stops at the horizon, in fitting as in scoring, so no model is distracted by later events. The horizon is brought forward if under a tenth of the patients were followed that long.
# 2. Gaps are filled, and the most variable genes are kept and put on one scale.
# 3. Everything is learnt from the training patients alone: this is the corrected protocol.
#
# By default we use every built-in cohort with expression, follow-up and clinical variables, apart from two more extracts of the same TCGA patients.

# %%
studies = {
    name: common.make_study(patients, horizon, most_genes, folds, repeats, seed)
    for name, patients in panel.items()
}

# %% tags=["remove-input"]
facts = pd.DataFrame(
    {
        "cohort": name,
        "patients": len(patients),
        "event": patients.endpoint.replace("event", "not named"),
        "horizon (years)": studies[name].end,
        "events by then": studies[name].task.target["event"].sum(),
        "clinical variables": patients.clinical.shape[1],
        "probes": patients.blocks["expression"].shape[1],
    }
    for name, patients in panel.items()
)
page.table(
    "cohorts",
    facts,
    "The cohorts. It is the number of events, more than of patients, that limits what can be learnt.",
    digits=1,
)

# %% [markdown]
# The cohorts are not all independent: `nki` shares patients with `vantveer` and `nki70`, and `gse1992` may share some with `gse4335`.
# The genes of `nki70` and `gse7390` were already chosen for prognosis, in other patients, and van 't Veer chose her patients by their outcome.
#
# ## The entrants
#
# Only two of the papers predict survival times, and none does quite this task, so each method has to be adapted.
# A poor place here is a verdict on our adaptation, and not on the paper.
#
# | Paper | What we keep | What we change |
# |---|---|---|
# | Survival forests | Forty genes by a forest's importance, then a survival forest | The genes are dropped in one step, and are not thinned again by minimal depth. |
# | Gene test | SVM-RFE to 100 genes, then mutual information to 20 | A fifth of the genes goes at each step, with a softer margin to suit scaled genes. The paper has no survival model, so we add a ridge Cox model. |
# | Treatment tree | Information gain, mRMR and a cost-sensitive forest | There is one node, event against none, with ten genes. |
# | Multi-omics | Three-level coding, gain ratio to 50 genes, and ELMBoost | Expression is the only block, and there is no *t*-test filter. |
#
# An entrant is a pair: a step that chooses genes, and a model that sees those genes **and** the clinical variables.
# `AtHorizon` gives a selector the two classes that it needs, with {term}`censoring weights`.

# %%
ranker = ClassificationForest(trees, min_samples_leaf=5, random_state=seed)
entrants = {
    "survival forests": (
        AtHorizon(ImportanceElimination(ranker, 40, step=0.99)),
        RandomSurvivalForest(trees, min_samples_leaf=10, random_state=seed),
    ),
    "gene test": (
        make_pipeline(
            AtHorizon(SVMRFE(100, step=0.2, C=0.01, tol=1e-3)),
            AtHorizon(MutualInformation(20)),
        ),
        Cox(alpha=30),
    ),
    "treatment tree": (
        make_pipeline(AtHorizon(MDLFilter(min_features=50)), AtHorizon(MRMR(10))),
        ClassificationForest(trees, class_weight="balanced", random_state=seed),
    ),
    "multi-omics": (
        make_pipeline(ThreeLevels(), AtHorizon(MDLFilter("gain_ratio", 50))),
        ELMBoost(random_state=seed),
    ),
}

# %% [markdown]
# Two outside references take all the genes: a penalised {term}`Cox model`, and scikit-survival's gradient boosting, untuned.
# A third needs no computer.
# The Nottingham Prognostic Index (Galea and others, 1992) adds a fifth of the tumour's size in centimetres, its {term}`grade`, and a score of 1 to 3 for the {term}`nodes`.
# It enters wherever those three are recorded.

# %%
entrants["elastic-net Cox"] = ("passthrough", ElasticNetCox())
entrants["gradient boosting"] = (
    "passthrough",
    GradientBoostingSurvivalAnalysis(
        n_estimators=boosting_rounds, max_features="sqrt", random_state=seed
    ),
)

# %%
results = {
    name: common.references(panel[name], study) + common.compete(entrants, study)
    for name, study in studies.items()
}

# %% [markdown]
# ## Who ranks patients best?
#
# Uno's C is a {term}`concordance`: the chance that, of two patients, the one with the earlier event was given the higher risk.
# A coin scores 0.5.

# %% tags=["remove-input"]
models = [*entrants, common.NOTTINGHAM]
scores = pd.concat(
    own.summary("uno_c", "ibs", "seconds").assign(cohort=name) for name, own in results.items()
).reset_index(drop=True)


def by_cohort(metric, rows):
    table = scores[scores.metric == metric].pivot_table("value", "model", "cohort", sort=False)
    return table.reindex(index=rows, columns=list(panel)).dropna(how="all")


page.table(
    "concordance",
    by_cohort("uno_c", [ev.CLINICAL_ONLY, *models]),
    f"Uno's C on test patients, as the mean of {folds * repeats} folds. Compare within a column: the cohorts differ in how predictable they are.",
)

# %% [markdown]
# Some folds are easier than others for every model.
# Subtracting the clinical-only model's score on the same fold removes that luck, and leaves what the method adds.

# %% tags=["remove-input"]
gain = common.gains(results, models, "uno_c")
mean_gain = common.averages(gain, panel)
drawn = pd.concat([gain, mean_gain.assign(cohort="mean of the cohorts")], ignore_index=True)
page.figure(
    "league",
    common.gain_chart(drawn),
    drawn,
    "Gain over a Cox model of the clinical variables, with 95% intervals. A method has shown that it helps only where its whole interval lies to the right of the dashed line. The Nottingham index's mean covers only the cohorts that record its inputs, so do not rank it against the others.",
    alt="One panel for each cohort and one for their mean, showing each method's gain in concordance over clinical data alone.",
)
papers = gain[gain.model.isin(common.PAPERS)]
together = common.averages(papers, panel, comparisons=len(common.PAPERS))
best = common.largest(together)
page.say(
    f"Of {len(papers)} pairings of a paper's method with a cohort, {(papers.low > 0).sum()} are clearly better than clinical data alone and {(papers.high < 0).sum()} clearly worse.",
    f"On average the best of the four is **{together.sort_values('value', ascending=False).model.iloc[0]}**, which gains **{best:+.3f}**; that interval allows for our having picked the best.",
)

# %% [markdown]
# The mean gives each cohort one vote, including any that you add.
# Its interval assumes the worst of cohorts that may share patients, namely that they err together.
#
# ## Are the predicted chances right, and at what cost?
#
# A model can rank well and still give the wrong probabilities.
# The integrated {term}`Brier score` measures the error of the whole predicted curve, so here lower is better.

# %% tags=["remove-input"]
error = common.gains(results, [*models, ev.TRIVIAL], "ibs")
page.figure(
    "league_brier",
    plots.explorer(
        error.rename(columns={"cohort": "Cohort"}),
        "model",
        "Cohort",
        "Method",
        "Integrated Brier score minus that of clinical only",
    ),
    error,
    "Move the slider through the cohorts. Below zero, a method's curves are closer to the truth than those from clinical data alone. The trivial model gives everyone the same curve.",
    alt="An interactive chart of each method's integrated Brier score relative to the clinical model, with a slider for the cohort.",
)
summary = pd.concat(
    [
        mean_gain.assign(measure="Gain in Uno's C"),
        common.averages(error[error.model != ev.TRIVIAL], panel).assign(measure="Change in Brier score"),
    ],
    ignore_index=True,
)
page.table(
    "league_means",
    summary,
    "Mean differences from the clinical-only model. The Nottingham index is averaged only over the cohorts that record its inputs.",
    across="measure",
    digits=3,
)
page.table(
    "fitting_time",
    1000 * by_cohort("seconds", [ev.CLINICAL_ONLY, *entrants]),
    "Processor milliseconds for one fit, with preparation and gene selection. These are the only numbers in this part that change from one run to the next.",
    digits=0,
)

# %% [markdown]
# ## Verdicts

# %% tags=["remove-input"]
page.verdicts(papers_beat_clinic=(common.NO_PAPER, best))

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Enter a method of your own.**
# Pair the ten genes that mRMR picks with a plain `Cox()`, and run the pair with `common.compete` on `studies[smallest]`, where `smallest` names the cohort with the fewest patients.
# Set `my_c` to its mean Uno's C.

# %% tags=["solution"]
smallest = min(panel, key=lambda name: len(panel[name]))
mine = common.compete({"mine": (AtHorizon(MRMR(10)), Cox())}, studies[smallest])
my_c = mine.estimate("mine", "uno_c").value

# %% tags=["check"]
fewest = min(studies.values(), key=lambda study: len(study.X))
expected = common.compete({"mine": (AtHorizon(MRMR(10)), Cox())}, fewest)
page.check(
    my_c,
    expected.estimate("mine", "uno_c").value,
    "The selector needs `AtHorizon` around it; then take `.estimate(name, 'uno_c').value`.",
)

# %% [markdown] tags=["exercise"]
# **2. The winner's curse.**
# An author could try all four methods and report only the winner in each cohort.
# From the table `papers`, set `flattering` to the mean over cohorts of the largest gain in each, and compare it with the best single method above.

# %% tags=["solution"]
# Picking the winner by its test score is a leak, so this overstates what any one method gives.
flattering = papers.groupby("cohort").value.max().mean()

# %% tags=["check"]
page.check(
    flattering,
    papers.pivot_table("value", "model", "cohort").max().mean(),
    "Take the largest `value` within each cohort, and then the mean.",
)
