# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Who is a short-term survivor?
#
# The paper (Dhillon and Singh, 2020) divides 578 women with breast cancer into 445 short-term and 133 long-term survivors, with five years as the dividing line, or {term}`horizon`.
# Yet most women with breast cancer live far longer than five years, so who are the 445?
# Here you will label the women as the paper does, and see that this label can say more about the date of a woman's diagnosis than about her survival.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file; "auto" is the cohort of the paper, or its stand-in
seed: int = 0  # Seeds every split and shuffle (0 to 1000000000)
horizon: float = 5.0  # Years that divide short-term from long-term survivors (0.1 to 50)
repeats: int = 20  # Random splits into training and test patients (2 to 1000)
test_size: float = 0.3  # Share of the patients held out for testing (0.1 to 0.5)
simulations: int = 200  # Cohorts simulated to show when censoring weights fail (2 to 10000)

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.util import Surv

from bclit import cohorts, plots
from bclit import evaluation as ev
from bclit.baselines import Cox
from bclit.claims import Untested
from bclit.notebooks.multi_omics import columns, figures, runs
from bclit.notebooks.multi_omics._shared import check_parameters
from bclit.notebooks.multi_omics.measures import Design
from bclit.page import Page

page = Page("multi_omics")
patients = page.load(cohort)
unselected = columns.load_unselected(page)
columns.introduce(page)
is_tcga = unselected.is_whole("tcga")
y, where = patients.y, columns.described(patients)
check_parameters(patients, {"horizon": horizon})

# %% [markdown]
# ## The data
#
# A *block* is one kind of measurement on a tumour, and a *feature* is one column of a block.
# The paper has five blocks: gene {term}`expression`, the {term}`copy number` of each gene, the {term}`methylation` of DNA, the amounts of proteins, and features of the microscope image.
#
# We do not have the paper's own table.
# The paper builds on a study by Sun and others, whose shared table has the same numbers of patients and features as the paper's.
# But Sun's table holds only 350 features, which were selected using all its patients.
# To repeat the selection without the test patients, we need the discarded features too, and so the corrected run uses the rebuilt data.

# %% tags=["remove-input"]
widths = pd.DataFrame(
    {
        f"features in {columns.described(group).replace('`', '')}": {
            name: block.shape[1] for name, block in group.blocks.items()
        }
        for group in page.cohorts
    }
)
if len(widths):
    caption = "The number of features in each block; compare the paper's Table 3."
    page.table("blocks", widths.rename_axis("block"), caption)
# On a private page, this total would give away the small counts further down.
for group in [] if page.private else page.cohorts:
    events = group.y["event"].sum()
    page.say(f"In {columns.described(group)}, {events} had the event, which is {group.endpoint}.")

# %% tags=["remove-input"]
if page.own_cohort and is_tcga:
    genes, sites = (unselected.blocks[name].shape[1] for name in ("expression", "methylation"))
    page.say(
        f"The rebuilt data are not the paper's. They have {genes:,} expression and {sites:,}",
        "methylation features, where the paper selected from 15,000 or more of each, and their",
        "image features are different ones. The paper's data could therefore carry information",
        "that our corrected run misses.",
    )
if left_out := [f"{why} ({page.count(n)})" for why, n in patients.excluded.items()]:
    page.say(f"These patients were left out of {where}: {', '.join(left_out)}.")

# %% [markdown]
# In TCGA, each laboratory measured a different set of tumours.
# We therefore join the blocks by the patient's identifier, and lose every woman who lacks one of them.
# Two of TCGA's tables came without identifiers, and {doc}`the manual </book/manual/data>` says how we worked out which patient each row belongs to.

# %% tags=["remove-input"]
if is_tcga:
    has = cohorts.tcga_coverage()
    women = has[has.pop("female")]
    lacks = women.apply(lambda row: ", ".join(row.index[~row]) or "none", axis=1)
    overlap = lacks.value_counts().rename_axis("lacks").rename("value").reset_index()
    figure = plots.bars(overlap.head(10), "lacks", "Women (count)")
    figure.axes[0].set_ylabel("Blocks that are missing")
    page.figure(
        "overlap",
        figure,
        overlap,
        f"The ten commonest patterns of missing blocks among all {len(women):,} women of TCGA. "
        "Those with none missing make up the rebuilt data.",
        alt="Bars of the number of women by the blocks that they lack.",
    )

# %% tags=["remove-input"]
if not patients.clinical.columns.empty:
    page.table(
        "patients",
        ev.patient_table(patients.clinical),
        f"The clinical variables of {where}. The paper's models use none of them. The clinical "
        "model, with which we compare those models, uses them all. In a yes-or-no variable, 1 is yes.",
    )

# %% [markdown]
# ## The paper's label
#
# The paper's counts follow from one rule: a woman is a short-term survivor if her recorded time is under five years.
# But that time ends either with her death or with her last visit.
# In the second case she is {term}`censored <Censoring>`: she was alive, and we do not know what came next.
# The {term}`Kaplan-Meier` estimate allows for that, as {doc}`/notebooks/primers/censoring` explains.

# %%
long = y["time"] >= horizon
label = np.where(long, "long-term survivor", "short-term survivor")
ending = np.where(y["event"], patients.endpoint, "censored")
counts = pd.crosstab(label, ending, rownames=["the paper's label"], colnames=["ending"])

short, short_events = int((~long).sum()), int(y["event"][~long].sum())
curve = ev.kaplan_meier_table(y, times=[horizon])
survival = ev.Estimate(*curve[["value", "low", "high"]].iloc[0])

# %% tags=["hide-input"]
page.table(
    "labels",
    counts,
    f"The number of patients with each label, by the way that their follow-up ended, in {where}.",
    counts=counts.columns,
)
if can_show := page.shows(*counts.to_numpy().ravel()):
    page.say(
        f"Of the {short} patients who are labelled short-term survivors,",
        f"**{short - short_events or 'none'} had only been censored**, and {short_events} had the",
        f"event. The label calls {long.mean():.0%} of all the patients long-term survivors, whereas",
        f"the Kaplan-Meier estimate of being free of the event at {horizon:g} years is",
        f"**{survival:.0%}**. Brackets hold 95% intervals.",
    )

# %% tags=["remove-input"]
edges = np.arange(np.floor(y["time"].max()) + 2)
kinds = {"censored": ~y["event"], patients.endpoint: y["event"]}
follow_up = pd.DataFrame(
    {kind: np.histogram(y["time"][rows], edges)[0] for kind, rows in kinds.items()},
    pd.Index(edges[:-1], name="year"),
)
# The table above gives a total for each side of the horizon.
follow_up["variable"] = np.where(follow_up.index < horizon, "before the horizon", "after it")
page.figure(
    "follow_up",
    lambda table: figures.follow_up(table[list(kinds)], horizon),
    follow_up,
    f"How long the patients of {where} were followed, and how that ended. The paper's rule calls "
    "everyone to the left of the dashed line a short-term survivor, even if she was censored.",
    alt="A histogram of follow-up, divided into censored patients and events.",
    counts=list(kinds),
)

# %% tags=["hide-input"]
head_counts = [ev.Estimate.exact(n) for n in (len(patients), short, long.sum())]
had_event = ev.proportion(short_events, short)
if not can_show:
    head_counts[1] = head_counts[2] = had_event = Untested("The counts are too small to show.")
not_asked = Untested("This is a count of patients.")
page.decide(
    women=(head_counts[0], not_asked),
    short_survivors=(head_counts[1], had_event),
    long_survivors=(head_counts[2], not_asked),
)

# %% [markdown]
# ## What the label records
#
# A woman who was diagnosed shortly before the records were collected cannot have five years of {term}`follow-up`, however well she is.
# If the label mostly records that, then the year of diagnosis should predict it, although the year says little about a tumour.
#
# So we predict two targets from the year of diagnosis and, for comparison, from the clinical variables and from the tumour's features.
# The first is the paper's label, which we predict by {term}`logistic regression` and measure by the {term}`AUC`.
# The second is survival itself, which we predict by a {term}`Cox model` and measure by Uno's {term}`C-index`.
# Both measures are the chance of putting two patients in the right order, so guessing gives 0.5.

# %%
predictors = {}
if "year_of_diagnosis" in patients.annotations:
    predictors["year of diagnosis"] = patients.annotations[["year_of_diagnosis"]]
if 0 < sum(block.shape[1] for block in patients.blocks.values()) <= 5000:  # More need selection.
    X = columns.side_by_side(patients)
    predictors["all features"] = X[:, ~np.isnan(X).all(axis=0)]


def scores_for(task, regression):
    splits = runs.make_splits(patients, Design(horizon, test_size, repeats, seed))
    model = make_pipeline(SimpleImputer(), StandardScaler(), regression)
    found = [ev.evaluate({name: model}, X, task, splits) for name, X in predictors.items()]
    return ev.Results.join([ev.controls(patients.clinical, task, splits), *found])


of_label = scores_for(ev.Classification(long), LogisticRegression(C=0.01, max_iter=1000))
of_survival = scores_for(ev.Survival(y, ev.time_grid(y, horizon), curves=False), Cox(alpha=100))

# %% tags=["remove-input"]
by_target = {
    "AUC for the paper's label": of_label.summary("auc"),
    "Uno's C-index for survival": of_survival.summary("uno_c"),
}
areas = pd.concat([table.assign(target=target) for target, table in by_target.items()])
page.figure(
    "label_auc",
    plots.intervals(areas, "model", "AUC or C-index (0.5 is chance)", hue="target", reference=0.5),
    areas.drop(columns="protocol"),
    f"Results in the test patients of {repeats} random splits of {where}, with 95% intervals. The "
    "trivial model gives everyone the same prediction. A predictor that does much better on the "
    "paper's label than on survival is predicting the length of follow-up.",
    alt="The AUC for the paper's label and the C-index for survival, for each set of predictors.",
)

# %% tags=["remove-input"]
for name in predictors:
    page.say(
        f"A model of {'the ' * name.startswith('year')}**{name}** has an AUC of",
        f"**{of_label.estimate(name, 'auc'):.2f}** for the paper's label, and a C-index of",
        f"{of_survival.estimate(name, 'uno_c'):.2f} for survival.",
    )
if columns.preselected(patients):
    page.say(
        "The features of Sun's table were selected before we split its patients, so their results",
        "may be too high.",
    )
if "year of diagnosis" not in predictors:
    page.say("This cohort does not record the year of diagnosis, so we cannot try it here.")

# %% [markdown]
# Other features can reveal the date too.
# Slides fade, hospitals join a study in different years, and laboratories change their methods, so a model can learn when a sample was taken without learning anything about cancer.
#
# ## When censoring weights cannot work
#
# Elsewhere this book corrects such a label with {term}`censoring weights`: patients who were censored before the horizon are left out, and the others count for more to make up for them.
# That works only if each censored patient resembles some who were followed to the horizon.
# If the records closed less than five years after a woman's diagnosis, her five-year outcome is known only if she died.
# So the only recently diagnosed women left in the analysis are those who died, and anything that reveals the date of diagnosis seems to predict death.
#
# A simulation shows this bias.
# Each woman has a year of diagnosis and a length of follow-up, real ones where the cohort allows, and we draw her time of death at random, unrelated to either.
# Then we use the year of diagnosis to predict those deaths, so an unbiased measure must come out at 0.5.

# %% tags=["hide-input"]
random = np.random.default_rng(seed)
year = unselected.annotations.get("year_of_diagnosis", pd.Series(np.nan, unselected.clinical.index))
dated = year.notna().to_numpy() & ~unselected.y["event"]
followed = unselected.y["time"][dated]
if real_calendar := unselected.public and dated.sum() >= 100 and (followed > horizon).sum() >= 20:
    reached = (pd.Series(unselected.y["time"], year.index) >= horizon).groupby(year).any()
    year, first_cut_short = year[dated].to_numpy(float), reached[reached].index.max() + 1
else:
    year = random.uniform(0, 2 * horizon, 500)
    followed = 2 * horizon - year

# %%
def simulated_scores():
    death = random.exponential(5 * horizon, len(year))
    outcomes = Surv.from_arrays(death <= followed, np.minimum(death, followed))
    died, weight = ev.status_at(outcomes, horizon)
    return {
        "AUC at the horizon, with censoring weights": roc_auc_score(died, year, sample_weight=weight),
        "Uno's C-index, up to the horizon": ev.uno_concordance(outcomes, year, horizon).value,
    }


simulated = pd.DataFrame(simulated_scores() for _ in range(simulations))

# %% tags=["remove-input"]
if real_calendar:
    recent = (unselected.annotations.year_of_diagnosis >= first_cut_short).sum()
    page.say(
        "The years and lengths of follow-up are those of the censored women in",
        f"{columns.described(unselected)}. Of the {recent} women in that cohort who were diagnosed",
        f"in {first_cut_short:.0f} or later, **none** was followed for {horizon:g} years.",
    )
else:
    page.say("Here the dates are simulated too: 500 women join steadily until the records close.")
low, high = simulated.quantile([0.025, 0.975]).to_numpy()
page.table(
    "weights_trap",
    pd.DataFrame({"value": simulated.mean(), "low": low, "high": high}).rename_axis("measure"),
    "A demonstration with simulated deaths, which the year of diagnosis cannot predict. Each "
    f"estimate is the mean of {simulations} simulated cohorts, with the range that holds 95% of "
    "them. The right answer is 0.5.",
)

# %% [markdown]
# The C-index escapes this bias.
# It compares a woman who died only with those who were still followed at that time, so it needs nobody's outcome at the horizon.
# This chapter therefore judges every corrected run by the C-index.
#
# Our usual check, a run with {term}`shuffled outcomes`, would not reveal the bias, because shuffling also breaks the link between the features and the date.
# So the book's function `evaluate` checks every model for this bias, on your own cohort too.
# It groups the patients by their predicted risk, and asks whether some groups were much less likely than others to be followed to the horizon.
# If so, it leaves out the AUC and the other measures that this would bias, and says why.
#
# ## Verdicts

# %% tags=["remove-input"]
page.verdicts()

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Leave out the censored patients.**
# `long` marks the long-term survivors, and `y["event"]` those who had the event.
# Leave out everyone who was censored before the horizon, and set `share` to the share of long-term survivors among the rest.
# Why can it never exceed the Kaplan-Meier estimate?

# %% tags=["solution"]
share = long[long | y["event"]].mean()
if can_show:
    page.say(f"The share is {share:.3f}, and the Kaplan-Meier estimate is {survival.value:.3f}.")

# %% [markdown] tags=["solution"]
# Every patient with an early event is kept, but many who would have survived are left out, so the share is too low.

# %% tags=["check"]
hint = "Keep the long-term survivors and those with an event."
page.check(share, long.sum() / (long.sum() + short_events), hint)
