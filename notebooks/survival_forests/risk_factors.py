# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Which risk factors matter?
#
# A {term}`random forest` has no coefficients, so Ghosh and others (2023) rank the clinical variables by two other measures.
# One measure ranks tumour grade first, and the other ranks tumour size (their "diameter") first.
# The authors also take the low importance of the treatments as a sign that the treatments work.
# Here you will compute both measures, see how far chance moves them, and learn what importance cannot tell you.
# {doc}`classifiers` describes the variables.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file; "auto" is the cohort of the paper, or its stand-in
seed: int = 0  # Seeds every split, shuffle and forest (0 to 1000000000)
test_size: float = 0.3  # Share of the patients held out for testing (0.1 to 0.5)
horizon: float = 5.0  # Time, in years, at which status or risk is predicted (0.1 to 50)
ranking_trees: int = 1000  # Trees in a forest that ranks variables (25 to 20000)
min_split: int = 30  # A survival tree splits a node only if it has this many patients, or a fifth of the cohort if that is fewer; not given by the paper (2 to 1000)
cox_penalty: float = 1.0  # A slight ridge penalty, which keeps Cox regression finite for rare categories (0.001 to 1000)
rank_repeats: int = 30  # Forests behind each ranking of the clinical variables (2 to 1000)
cut: float = -0.0022  # The paper's cut-off for permutation importance, below which it concludes that a treatment works; it changes tables and figures, but no verdict (-1 to 1)
correlated: float = 0.2  # Conditional importance adjusts each variable for those whose correlation with it exceeds this (0 to 1)

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from sklearn.base import clone
from sksurv.util import Surv

from bclit import evaluation as ev
from bclit import plots
from bclit.claims import Runs, Untested
from bclit.notebooks.survival_forests import figures, hazards, ranking, variables
from bclit.notebooks.survival_forests.survival_models import conditional_forest, survival_forest
from bclit.page import Page

# %%
page = Page("survival_forests")
patients = page.load(cohort)
clinical, y = variables.as_numbers(patients.clinical), patients.y
the_cohort = f"the `{patients.name}` cohort"

# %% [markdown]
# ## Two measures of importance
#
# Each tree of a survival forest is grown on a random sample of the patients, and can be tested on the rest, who are {term}`out of bag`.
# The forest's error on them is the share of pairs of patients whose risks it puts in the wrong order, which is 1 minus Harrell's {term}`C-index`.
#
# - A variable's {term}`permutation importance` is how much that error rises when the variable's values are shuffled. A *large* number means an important variable.
# - Its {term}`minimal depth` is how many splits below the top of a tree it is first used, on average. A *small* number means an important variable.
#
# A useless variable has an importance near zero, which chance can make negative.
# The paper takes an importance below a cut-off of −0.0022 as a sign that a treatment works, and we test that idea at the end of this page.

# %%
node, complete = variables.node_size(min_split, patients), variables.filled(clinical)
forest = survival_forest(ranking_trees, node, seed).fit(complete, y)
importance, depth = forest.permutation_importance(), forest.minimal_depth()

# %% tags=["remove-input"]
columns = {
    "permutation importance": importance["importance"],
    "its standard error": importance["se"],
    f"importance below {cut:g}": importance["importance"] < cut,
    "minimal depth": depth["depth"].map("{:.2f}".format),
    "important by minimal depth": depth["selected"],
}
ranked = pd.DataFrame(columns).rename_axis("variable")
ranked = ranked.sort_values("permutation importance", ascending=False)
threshold = depth["threshold"].iloc[0]
page.table(
    "ranking",
    ranked,
    f"One forest on all patients of {the_cohort}; compare the paper's Table 5. The standard error "
    "reflects only the randomness of the trees. A variable counts as important by minimal depth "
    f"if its depth is under a threshold of {threshold:.2f}, which is about the depth to expect if "
    "every split picked its variable at random.",
    digits=4,
)
page.say(
    f"This forest puts **{ranked.index[0]}** first by permutation importance and "
    f"**{depth['depth'].idxmin()}** first by minimal depth.",
    "The paper's order by minimal depth is size, age, nodes, grade and angioinvasion.",
)

# %% [markdown]
# ## Would other patients give the same order?
#
# We grow many forests in each of three ways.
#
# - In **our run of the paper's steps**, every forest has all the patients, so only its own randomness can change the order.
# - In the **corrected** run, each forest has a different random subset of the patients, so the choice of patients can change the order too.
#   The subsets share many patients, so their results vary less than those of separate cohorts would.
#   We widen the 95% intervals to allow for that, by a method called the *delete-d jackknife*.
# - With {term}`shuffled outcomes`, we see what each variable gets when none of them matters.

# %%
splits = ev.holdout(y["event"], test_size, rank_repeats, seed)
everyone, random = np.arange(len(y)), np.random.default_rng(seed)
samples = {
    ev.AS_PUBLISHED: [(everyone, y)] * rank_repeats,
    ev.CORRECTED: [(split.train, y[split.train]) for split in splits],
    "shuffled": [(everyone, random.permutation(y)) for _ in splits],
}
refits = {name: ranking.rankings(forest, clinical, s) for name, s in samples.items()}

# %% tags=["hide-input"]
designs = {ev.AS_PUBLISHED: None, ev.CORRECTED: splits}
# No path through a tree has more splits than the tree has leaves.
possible = {"importance": (-1, 1), "depth": (0, len(y) / forest.min_samples_leaf)}


def with_intervals(measure):
    """Each variable's measure under both protocols and shuffled, the most important first."""
    parts = [
        ranking.summarised(refits[p][measure], design, possible[measure]).assign(protocol=p)
        for p, design in designs.items()
    ]
    noise = refits["shuffled"][measure]
    null = {"value": noise.mean(), "low": noise.quantile(0.025), "high": noise.quantile(0.975)}
    null = pd.DataFrame(null).reset_index(names="variable").assign(protocol=ev.AS_PUBLISHED_SHUFFLED)
    order = parts[0].sort_values("value", ascending=measure == "depth").variable
    return pd.concat([*parts, null]).set_index("variable").loc[order].reset_index()


importances, depths = with_intervals("importance"), with_intervals("depth")

# %% tags=["remove-input"]
rise = "Permutation importance (rise in 1 − C-index)"
page.figure(
    "importance",
    plots.intervals(importances, "variable", rise, hue="protocol", reference=cut),
    importances,
    f"Permutation importance in {the_cohort}, as a mean over {rank_repeats} forests. The 95% "
    "intervals show how much it varies with the random seed (as published, squares), with the choice "
    "of patients (corrected, circles) and from shuffle to shuffle (shuffled outcomes, triangles). "
    "A variable clearly matters only if its circle's interval lies wholly to the right of its "
    "triangle's. The dashed line is the paper's cut-off.",
    alt="Permutation importance of each clinical variable as published, corrected and with "
    "shuffled outcomes.",
)

# %% tags=["remove-input"]
label = "Minimal depth (splits below the top of the tree)"
page.figure(
    "minimal_depth",
    plots.intervals(depths, "variable", label, hue="protocol", reference=threshold),
    depths,
    f"Minimal depth in {the_cohort}, with the same symbols as above. Further left is more "
    "important. The dashed line is the threshold for counting as important, which a variable can pass even "
    "with shuffled outcomes. The circles come from fewer patients and so from shallower trees, "
    "so do not compare their depths with the squares or triangles.",
    alt="Minimal depth of each clinical variable as published, corrected and with shuffled "
    "outcomes.",
)

# %% tags=["remove-input"]
firsts = refits[ev.CORRECTED]["importance"].idxmax(axis=1).value_counts()
nearest = refits["shuffled"]["depth"].mean().nsmallest(2).index
nearest = [f"**{name}** (which takes {clinical[name].nunique():,} different values)" for name in nearest]
below = (refits["shuffled"]["importance"] < cut).to_numpy().mean()
page.say(
    f"Of the {rank_repeats} forests grown on subsets of the patients, "
    f"{', '.join(f'{count} put {name} first' for name, count in firsts.items())} by importance.",
    "Those forests share many of their patients, so they agree more often than separate cohorts "
    "would; the verdict below allows for that.",
    f"With shuffled outcomes, where no variable has any effect, {below:.0%} of the importances "
    "(of all variables in all forests) fall below the cut-off that is meant to show that a treatment works.",
    f"With the same shuffled outcomes, the smallest minimal depths go to {' and '.join(nearest)}.",
)

# %% [markdown]
# If minimal depth were unbiased, all variables would have the same depth when the outcomes are shuffled.
# But a size in millimetres offers dozens of places to cut and a yes-or-no variable offers one, so size wins more splits by luck.
#
# The paper does not say how large its trees were, or how many cut-points were tried at each split.
# Changing either setting can reverse the order of two variables that rank close together.

# %% tags=["hide-input"]
reading = "its trees divide the patients by the usual log-rank test, not by the approximate one that it also describes"


def leads(standard, measure, sign):
    """How far a variable is ahead of the best other one: seed by seed, and for other patients."""
    if (column := variables.column_for(patients, standard)) is None:
        return (Untested("No covariate gives this variable as a number."),) * 2
    by_seed, by_patients = (sign * refits[protocol][measure] for protocol in designs)
    single = Runs(ranking.single_leads(by_seed, column), reading)
    return single, ranking.lead(by_patients, [column], splits, possible[measure][1])


page.decide(
    grade_leads=leads("grade", "importance", 1),
    diameter_leads=leads("size_mm", "depth", -1),
)

# %% [markdown]
# ## Four other ways to measure importance
#
# Would another kind of forest give another order?
# We try four variants that the paper mentions.
# The last three are meant to stop a forest from favouring variables that have many values or are correlated with others.
#
# - The *approximate log-rank* variant chooses its trees' splits by a simpler formula for the {term}`log-rank test`, in place of the usual one.
# - The *without replacement* variant samples each tree's patients so that none is drawn twice.
# - *Conditional importance* shuffles a variable only among patients who are alike in the variables that are correlated with it.
# - The *conditional inference forest* picks each split's variable by a significance test, so having many cut-points is no advantage (see {doc}`survival_models`).

# %%
subsampled = clone(forest).set_params(bootstrap=False, max_samples=0.632)
approximate = survival_forest(ranking_trees, node, seed, rule="approximate")
unbiased = conditional_forest(ranking_trees, node, seed)
variants = {
    "ordinary importance": importance,
    "approximate log-rank": approximate.fit(complete, y).permutation_importance(),
    "without replacement": subsampled.fit(complete, y).permutation_importance(),
    "conditional importance": forest.permutation_importance(
        conditional=True, threshold=correlated
    ),
    "conditional inference forest": unbiased.fit(complete, y).permutation_importance(),
}

# %% tags=["remove-input"]
kinds = ranking.with_tree_error(variants, "kind", ranked.index)
page.figure(
    "importance_variants",
    plots.intervals(kinds, "variable", rise, hue="kind", reference=cut),
    kinds,
    f"Ordinary permutation importance and the four variants, on all patients of {the_cohort}. "
    "These 95% intervals cover only the randomness of the trees. If a variable's conditional "
    "importance is much smaller than its ordinary one, it owed its importance to variables that "
    "are correlated with it. The dashed line is the paper's cut-off.",
    alt="Five kinds of permutation importance for each clinical variable.",
)
winners = pd.Series([table.importance.idxmax() for table in variants.values()]).value_counts()
shallowest = [model.minimal_depth()["depth"].idxmin() for model in (approximate, unbiased)]
page.say(
    f"Of these five kinds of importance, {' and '.join(f'{n} put **{name}** first' for name, n in winners.items())}."
    if len(winners) > 1
    else f"All five kinds of importance put **{winners.index[0]}** first.",
    f"By minimal depth, the approximate log-rank rule puts **{shallowest[0]}** first, "
    f"and the conditional inference forest puts **{shallowest[1]}** first.",
)

# %% [markdown]
# ## Does a variable raise the risk or lower it?
#
# Neither measure says whether a high value is good or bad.
# A *partial-dependence plot* does: it gives every patient the same value of one variable, leaves her other variables alone, and averages the forest's predicted risks.

# %% tags=["hide-input"]
time, partial = ev.time_grid(y, horizon)[-1], []
for name in ranked.index[:6]:
    known = clinical[name].dropna()
    held = known.value_counts().sort_index()
    grid, support = held.index.to_numpy(), held.to_numpy()
    if len(held) > 5:
        grid = np.linspace(*known.quantile([0.02, 0.98]), 15)
        support = ev.support(known, grid)
    risk = 1 - forest.partial_dependence(name, grid, times=[time]).iloc[:, 0].to_numpy()
    partial.append(pd.DataFrame({"variable": name, "set to": grid, "value": risk, "support": support}))
partial = pd.concat(partial, ignore_index=True)

# %% tags=["remove-input"]
page.figure(
    "partial_plots",
    lambda table: figures.partial_plots(table, time),
    partial,
    f"Partial-dependence plots of the most important variables in {the_cohort}, each in its own "
    "units. A steep line means a strong association. It describes the forest's predictions, and "
    "not what would happen to a patient if the variable could be changed.",
    alt="Predicted risk against each of the most important clinical variables.",
)

# %% [markdown]
# ## Importance is not a treatment effect
#
# The paper takes an importance below −0.0022 to mark a treatment that "can almost cure" the disease.
# We can test that interpretation where the truth is known.
# In this **simulation**, half of 1,000 patients are treated at random, and we choose the treatment's {term}`hazard ratio`: the factor by which it multiplies the death rate.

# %%
simulated = {}
for ratio in (0.1, 0.25, 0.5, 1, 2, 4, 10):
    draw = np.random.default_rng(seed)
    X = np.column_stack([draw.integers(2, size=1000), draw.normal(size=(1000, 3))])
    lifetime = draw.exponential(1 / (ratio ** X[:, 0] * np.exp(X[:, 1])))
    outcome = Surv.from_arrays(event=lifetime < 1, time=lifetime.clip(max=1))
    trial = survival_forest(100, node, seed).fit(X, outcome)
    simulated[ratio] = trial.permutation_importance()["importance"][0]

# %% tags=["remove-input"]
simulation = pd.Series(simulated, name="value").rename_axis("hazard ratio").reset_index()
page.figure(
    "simulated_treatment",
    figures.simulated_treatment(simulation, cut),
    simulation,
    "Simulated patients. A very effective treatment (left) and a very harmful one (right) both "
    "have a large positive importance. Only a treatment that does little or nothing comes near "
    "the paper's cut-off, which is the dashed line.",
    alt="Importance against the true hazard ratio of a simulated treatment, forming a V with its "
    "lowest point at no effect.",
)

# %% [markdown]
# So a negative importance means only that the forest found no use for a variable.
# In real patients, that does not show a treatment to be useless either.
# Doctors give it to those at most risk, which can hide a real benefit: this is {term}`confounding by indication`.

# %% tags=["hide-input"]
treated, treated_splits = patients, splits
treated_refits = {protocol: refits[protocol]["importance"] for protocol in designs}
if patients.stands_in_for and not patients.treatments:
    page.say("The stand-in cohort records no treatments, so this section uses another cohort.")
    treated = page.load("rotterdam", paper="rotterdam")
    treated_splits = ev.holdout(treated.y["event"], test_size, rank_repeats, seed)
    # More patients need fewer trees for the same precision.
    smaller = survival_forest(max(25, ranking_trees // 10), node, seed)
    sample = [(split.train, treated.y[split.train]) for split in treated_splits]
    refitted = ranking.rankings(smaller, variables.as_numbers(treated.clinical), sample)
    treated_refits = {ev.CORRECTED: refitted["importance"]}

treatments, known = variables.treatment_columns(treated), variables.as_numbers(treated.clinical)
effects = []
for name in treatments:
    percent = 100 * treated_refits[ev.CORRECTED][name]
    effects.append({
        "treatment": name,
        "support": variables.support(known)[name],
        "importance × 100": ev.refitted_interval(percent, treated_splits, within=(-100, 100)),
        "hazard ratio, unadjusted": hazards.hazard_ratio(name, known[[name]], treated.y, cox_penalty),
        "hazard ratio, adjusted": hazards.hazard_ratio(name, known, treated.y, cox_penalty),
    })

# %% tags=["remove-input"]
if effects:
    page.table(
        "treatments",
        pd.DataFrame(effects),
        f"Each treatment in the `{treated.name}` cohort: its corrected permutation importance, and "
        "its hazard ratio before and after adjusting for the other clinical variables, with 95% "
        "intervals. A gap between the two ratios shows that treated patients differed from the "
        "rest. Treatment was not randomised, so neither ratio measures its effect.",
    )
else:
    page.say("This cohort records no treatments.")

# %% tags=["hide-input"]
single = greatest = Untested("The cohort records no treatments.")
if treatments:
    each = (treated_refits[ev.CORRECTED][name] for name in treatments)
    greatest = -ev.least(-ev.refitted_interval(x, treated_splits, len(treatments)) for x in each)
    greatest = greatest.clipped(-1, 1)
    if ev.AS_PUBLISHED in treated_refits:
        single = Runs(treated_refits[ev.AS_PUBLISHED][treatments].max(axis=1), reading)
page.decide(treatments_below=(single, greatest))

# %% [markdown]
# ## Verdicts

# %% tags=["remove-input"]
page.verdicts()

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Plant a useless variable.**
# `complete` holds the clinical variables with their missing values filled in.
# Add a column of noise with `complete.assign(noise=np.random.default_rng(seed).normal(size=len(y)))`, and fit `clone(forest)` to that and `y`.
# As with `forest.minimal_depth()["depth"]`, the new forest then gives a depth for each variable.
# Set `beaten` to the number of real variables whose minimal depth is greater than that of the noise.

# %% tags=["solution"]
noisy = complete.assign(noise=np.random.default_rng(seed).normal(size=len(y)))
with_noise = clone(forest).fit(noisy, y).minimal_depth()["depth"]
beaten = (with_noise > with_noise["noise"]).sum()
page.say(f"By minimal depth, pure noise looks more important than {beaten} of the real variables.")

# %% [markdown] tags=["solution"]
# The noise has as many possible cuts as there are patients, so it often finds a lucky one.
# A variable that lies deeper than noise is not thereby useless; it may simply have few different values, and so few possible cuts.

# %% tags=["check"]
planted = complete.assign(noise=np.random.default_rng(seed).normal(size=len(y)))
reference = clone(forest).fit(planted, y).minimal_depth()["depth"]
page.check(beaten, reference.gt(reference["noise"]).sum(), "Count the depths that exceed that of the noise.")
