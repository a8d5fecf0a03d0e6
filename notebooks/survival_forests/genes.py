# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # From many genes to ten
#
# Ghosh and others (2023) end by discarding genes until about ten are left, and report that those ten predict survival slightly better than all 1,554.
# Here you will run their two stages of elimination, look for the genes that they name, and learn why an error rate is too optimistic once it has been used to choose the genes.
# The background is in {doc}`/notebooks/primers/many_genes` and {doc}`/notebooks/primers/leakage`.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file; "auto" is the cohort of the paper, or its stand-in
seed: int = 0  # Seeds every split, shuffle and forest (0 to 1000000000)
test_size: float = 0.3  # Share of the patients held out for testing (0.1 to 0.5)
horizon: float = 5.0  # Time, in years, at which status or risk is predicted (0.1 to 50)
trees: int = 300  # Trees in each forest used for prediction (25 to 10000)
ranking_trees: int = 1000  # Trees in a forest that ranks variables (25 to 20000)
min_split: int = 30  # A survival tree splits a node only if it has this many patients, or a fifth of the cohort if that is fewer; not given by the paper (2 to 1000)
cox_penalty: float = 1.0  # A slight ridge penalty, which keeps Cox regression finite for rare categories (0.001 to 1000)
screened: int = 40  # Genes that pass the first stage of gene selection (2 to 500)
drop: float = 0.1  # Share of the genes dropped at each step of the first stage of gene selection (0.01 to 0.9)
rerank: bool = False  # Measure importance again at each step of the first stage of gene selection, which is much slower
gene_repeats: int = 40  # Random splits on which the gene selection is repeated (2 to 1000)
seeds: int = 10  # Repeats of the gene selection on all patients, each with a new seed; never fewer than gene_repeats (2 to 1000)
bootstraps: int = 20  # Bootstrap samples behind the .632+ error (2 to 1000)

# %% tags=["hide-input", "method"]
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sksurv.util import Surv

from bclit import evaluation as ev
from bclit import plots
from bclit.claims import Runs, Untested
from bclit.forests import ClassificationForest
from bclit.markup import counted
from bclit.notebooks.survival_forests import figures, hazards, paper, stages, variables
from bclit.notebooks.survival_forests.survival_models import survival_forest
from bclit.page import Page
from bclit.selection import ImportanceElimination, MinimalDepthElimination

# %%
page = Page("survival_forests")
patients = page.load(cohort)
patients.require(blocks=("expression",))
expression, y = patients.blocks["expression"], patients.y
X, the_cohort = expression.to_numpy(), f"the `{patients.name}` cohort"

# %% [markdown]
# ## The first stage: a classification forest
#
# A {term}`random forest` is trained to predict the paper's *label*: whether each patient had died when last seen.
# Each of its trees is grown on a random sample of the patients, and can be tested on the rest, who are {term}`out of bag`.
# The forest ranks the genes by {term}`permutation importance`, which is the rise in that out-of-bag error when a gene's values are shuffled.
# By default the least important tenth are dropped, the forest is grown again, and so on.
#
# As in the paper, the genes are ranked only once, at the start; to rank them again at every step, set the parameter `rerank` to `True`.
# In one place the paper keeps the set of genes with the least out-of-bag error, and in another it keeps the top 40.
# We report how many genes give the least error, and then, by default, carry on with the top 40.

# %% tags=["method"]
def first_stage(ranking_trees=ranking_trees, screened=screened, drop=drop, seed=seed):
    classifier = ClassificationForest(ranking_trees, random_state=seed)
    return ImportanceElimination(classifier, screened, drop, rerank)

# %%
screen, complete = first_stage(), variables.imputer().fit_transform(X)
top_size = min(screened, X.shape[1])
to_the_end = first_stage(screened=None).fit(complete, y["event"])

# %% [markdown]
# The same patients choose the genes and then test them, so the out-of-bag error is too low.
# The paper's remedy is the {term}`bootstrap`: draw patients with replacement, repeat the *whole* selection on them, and test on the patients who were not drawn.
# This bootstrap error is a little pessimistic, because each sample holds only about 63.2% of the patients.
# To offset that, the paper uses the *.632+ estimate*, a weighted mean of the bootstrap error and the error on the training patients.
# But a forest's training error is near zero whatever the data, so it can pull that mean too far down.
#
# The paper's label depends on how long each patient happened to be followed.
# So the table below also tries a corrected label: her status at a fixed time, the {term}`horizon`.

# %% tags=["hide-input"]
def screen_and_fit(rows, label):
    """The first stage and its forest on some patients, and everyone's values of its genes."""
    filled, task = variables.imputer().fit(X[rows]).transform(X), stages.status(y[rows], label)
    kept = filled[:, stages.screened_order(screen, filled[rows], task)[:screened]]
    weight = task.weights(np.arange(len(rows)))
    return clone(screen.estimator).fit(kept[rows], task.target, weight), kept


def errors_for(label):
    def classify(rows):
        if len(classes := stages.status(y[rows], label).classes) < 2:
            return np.full(len(y), classes[0])  # With very few events, a sample may hold none.
        fitted, kept = screen_and_fit(rows, label)
        return fitted.predict(kept)

    found = ev.bootstrap_errors(classify, stages.status(y, label), bootstraps, seed)
    return {
        "on the training patients": found["apparent"],
        "out of bag, after selection": 1 - screen_and_fit(np.arange(len(y)), label)[0].oob_score_,
        "bootstrap, on patients not drawn": found["left_out"],
        "bootstrap, .632+": found[".632+"],
        "always predicting the commoner outcome": found["trivial"],
    }


labels = {"status when last seen": None, f"status at {horizon:g} years": horizon}
errors = pd.DataFrame({name: errors_for(label) for name, label in labels.items()})

# %% tags=["remove-input"]
last_seen = errors["status when last seen"]
path = to_the_end.oob_errors_.rename("value").rename_axis("genes").reset_index()
page.figure(
    "first_stage",
    figures.first_stage(path, last_seen, top_size),
    path,
    f"The first stage on all patients of {the_cohort}, with the paper's label. Genes are dropped "
    f"from right to left. For {top_size} genes, the square is the bootstrap error and the "
    "diamond is the .632+ estimate; only the square is measured wholly on patients who took no part "
    "in the selection.",
    alt="Out-of-bag classification error against the number of genes, with the trivial model's "
    "error and two bootstrap estimates.",
)

# %% tags=["remove-input"]
page.table(
    "bootstrap_error",
    errors.rename_axis("how the error is estimated"),
    f"The share of patients in {the_cohort} who are misclassified by a forest on the top "
    f"{top_size} genes, for each label. The bootstrap uses {bootstraps} samples. The out-of-bag "
    "error comes from a newly grown forest, so it can differ a little from the curve above.",
    digits=3,
)
_, _, not_drawn, mixed, trivial = last_seen
page.say(
    "With the paper's label, the out-of-bag error is least, at "
    f"{path.value.min():.1%}, with {counted(to_the_end.n_features_, 'gene')}.",
    f"With the top {top_size} genes, the .632+ error is {mixed:.1%}, and the error on patients who "
    f"took no part in the selection is **{not_drawn:.1%}**.",
    f"Always predicting the commoner outcome has an error of {trivial:.1%}.",
)

# %% [markdown]
# ## The second stage: a survival forest
#
# A *random survival forest*, which predicts the time to the event, is grown on the genes that passed the first stage.
# A gene's {term}`minimal depth` is how far down the trees it is first used, so the gene with the greatest depth is the least important.
# That gene is dropped, the forest is grown again, and so on until one gene is left.
# The method chooses the set with the least out-of-bag error.
#
# Here the error is the share of pairs of patients whose risks the forest puts in the wrong order, which is 1 minus Harrell's {term}`C-index`.
# One sentence of the paper suggests that its survival forest starts from all the genes, with no first stage.
# You can let more genes through the first stage by raising the parameter `screened`.

# %% tags=["method"]
def second_stage(trees=trees, min_split=min_split, seed=seed):
    return MinimalDepthElimination(survival_forest(trees, min_split, seed))

# %%
narrow = second_stage(min_split=variables.node_size(min_split, patients))
forest = narrow.estimator
both = stages.TwoStages(screen, narrow, horizon=None)  # None: status when last seen
found = clone(both).fit(complete, y)
chosen = found.chosen_
all_error = 1 - clone(forest).fit(complete, y).oob_score_

# %% tags=["remove-input"]
names = paper.gene_names(patients, list(expression.columns[chosen]))
page.say(
    f"On all patients, this run ends with **{counted(len(chosen), 'gene')}**: {', '.join(names)}.",
    "(A measurement whose gene we cannot name appears under its code on the array.)",
    "The number of genes depends on the random seed, so further down we repeat the selection many "
    "times to see whether it usually ends with about ten, as in the paper.",
    f"The out-of-bag error is {found.oob_errors_.min():.3f} with the chosen genes, against "
    f"{all_error:.3f} with all {X.shape[1]:,}.",
)

# %% [markdown]
# ## Do a few genes beat all of them?
#
# The paper compares the out-of-bag error of the chosen genes with that of all the genes.
# That favours the chosen genes, because every out-of-bag patient helped to choose them.
# This is {term}`leakage`.
# To measure it, we split the patients into a training set and a test set many times, and follow two protocols.
#
# - In **our run of the paper's steps** (`AS_PUBLISHED` in the code), the genes are selected on all patients, with a new random seed for each split, and only the final forest is limited to the training set.
# - In the **corrected** run, both stages see only the training set, and the first stage uses status at the horizon as its label.
#
# We also try selecting genes on the training set while keeping the paper's label, to separate the effect of the leak from that of the label.
# Both protocols are run on {term}`shuffled outcomes` too, where there is nothing to find.
# For comparison we add a forest on all the genes, the {term}`clinical model` (Cox regression on the clinical variables alone), and a trivial model that gives everyone the same risk.
# As in the paper, the C-index covers the whole of follow-up.

# %% tags=["method"]
def gene_models(select, sizes, tree_counts=()):
    """Forests on the best few genes of one selection. A size of None is as many as it chose."""
    first = [("impute", variables.imputer()), ("select", select)]

    def pipeline(size, **changes):
        last = clone(select.narrow.estimator).set_params(**changes)
        return Pipeline([*first, ("best", stages.best(size)), ("forest", last)])

    models = {f"{size} genes" if size else "as many as chosen": pipeline(size) for size in sizes}
    return models | {f"{n} trees": pipeline(None, n_estimators=n) for n in tree_counts}

# %%
task = ev.Survival(y, [y["time"].max()], curves=False)
splits = ev.holdout(task.strata, test_size, gene_repeats, seed)
sizes = sorted({size for size in (1, 2, 5, 20) if size < top_size} | {10, top_size})
at_horizon = stages.TwoStages(screen, narrow, horizon)
all_genes = {"all genes": Pipeline([("impute", variables.imputer()), ("forest", forest)])}


def ten_genes(select):
    """A forest on ten genes, from an elimination that need go no further."""
    stop = {"narrow__n_features_to_select": 10, "narrow__record_errors": False}
    return gene_models(clone(select).set_params(**stop), [10])


def run(protocol, models):
    return ev.evaluate(models, X, task, splits, protocol, keep=stages.selection_in, seed=seed)

# %%
results = (
    run(ev.AS_PUBLISHED, gene_models(both, [*sizes, None]))
    + run(ev.CORRECTED, gene_models(at_horizon, [*sizes, None], (100, 1000)) | all_genes)
    + run(ev.AS_PUBLISHED_SHUFFLED, ten_genes(both))
    + run(ev.CORRECTED_SHUFFLED, ten_genes(at_horizon) | all_genes)
    + ev.controls(patients.clinical, task, splits)
)
same_label = run(ev.CORRECTED, ten_genes(both))

# %% tags=["hide-input"]
scores = results.summary("harrell_c")
by_size = [
    {"protocol": protocol, "genes": size, "value": 1 - c.value, "low": 1 - c.high, "high": 1 - c.low}
    for protocol in (ev.AS_PUBLISHED, ev.CORRECTED)
    for size in sizes
    for c in [results.estimate((f"{size} genes", protocol), "harrell_c")]
]
out_of_bag = found.oob_errors_.rename("value").rename_axis("genes").reset_index()
out_of_bag["protocol"] = "out of bag, on all patients"
by_size = pd.concat([pd.DataFrame(by_size), out_of_bag], ignore_index=True)


# %% tags=["remove-input"]
page.figure(
    "genes_kept",
    figures.genes_kept(by_size, sizes, 1 - results.estimate("all genes", "harrell_c").value),
    by_size,
    f"Error against the number of genes kept in {the_cohort}; compare the paper's Figure 3. The "
    "two lines with 95% bands are measured on test patients. Selecting genes improves predictions for "
    "new patients only where the corrected line runs below the dotted line, which is the forest on all genes.",
    alt="Out-of-bag, as-published and corrected error against the number of genes kept.",
)

# %% tags=["remove-input"]
shown = ["10 genes", "as many as chosen", "all genes", ev.CLINICAL_ONLY, ev.TRIVIAL]
main, label = scores[scores.model.isin(shown)], "Harrell's C-index on test patients"
page.figure(
    "gene_scores",
    plots.intervals(main, "model", label, hue="protocol", reference=0.5),
    main,
    f"The C-index in {the_cohort}, as a mean over {gene_repeats} splits with its 95% interval. The "
    "dashed line at 0.5 is chance, so a run on shuffled outcomes that lies clearly to its right "
    "shows leakage. In the row “as many as chosen”, each run keeps the number of genes that gave its "
    "least out-of-bag error.",
    alt="The C-index of forests on selected genes and on all genes under each protocol, beside "
    "the controls.",
)

# %% [markdown]
# ## From the paper's result to the corrected one
#
# We start from the paper's way of judging ten genes, and make one correction at a time.

# %% tags=["hide-input"]
def step(words, protocol, model="10 genes"):
    shuffled = results.estimate((model, f"{protocol}, shuffled"), "harrell_c").value
    c_index = results.estimate((model, protocol), "harrell_c")
    return {"step": words, "protocol": protocol, **vars(c_index), "shuffled": shuffled}


def out_of_bag_c(protocol):
    return np.mean([fit.ten_out_of_bag_ for fit in results.kept["10 genes", protocol]])


ten = "ten genes" if top_size >= 10 else counted(top_size, "gene")
event = "the event" if patients.endpoint == "event" else patients.endpoint
clinical_c = results.estimate(ev.CLINICAL_ONLY, "harrell_c")
steps = pd.DataFrame([
    {
        "step": f"{ten.capitalize()}, chosen and tested on the same patients",
        "protocol": ev.AS_PUBLISHED,
        "value": out_of_bag_c(ev.AS_PUBLISHED),
        "shuffled": out_of_bag_c(ev.AS_PUBLISHED_SHUFFLED),
    },
    step("Test patients set aside, but only after the genes are chosen", ev.AS_PUBLISHED),
    {"step": "Genes chosen without those test patients", "protocol": ev.AS_PUBLISHED}
    | vars(same_label.estimate("10 genes", "harrell_c")),
    step(f"Genes chosen to predict {event} by {horizon:g} years, not by last contact", ev.CORRECTED),
    step("For comparison: all the genes", ev.CORRECTED, model="all genes"),
    {"step": "For comparison: clinical model", "protocol": ev.CLINICAL_ONLY, **vars(clinical_c)},
])[["step", "protocol", "value", "low", "high", "shuffled"]]
advantage = results.difference("10 genes", "all genes", "harrell_c")

# %% tags=["remove-input"]
_, leaky, _, corrected, every, _ = steps.itertuples()
page.story(
    steps,
    "Harrell's C-index (0.5 is chance, 1 is perfect)",
    claimed="**Ten genes**, chosen by machine learning, predict survival a little better than all "
    "1,554 that were measured.",
    arises=f"If the patients on whom the model is tested also help to choose its genes, {ten} reach "
    f"a C-index of **{leaky.value:.3f}**. With shuffled outcomes, where a sound method gets 0.5, "
    f"the same steps still reach {leaky.shuffled:.3f}.",
    left=f"{ten.capitalize()} chosen without the test patients reach {corrected.value:.3f}; all the genes "
    f"reach {every.value:.3f}, a difference of **{advantage}**. The clinical model reaches "
    f"{clinical_c.value:.3f}.",
    reference=0.5,
)

# %% tags=["hide-input"]
with_all = results.by_split("all genes", "harrell_c")
unleaked = same_label.by_split("10 genes", "harrell_c") - with_all
single = results.by_split(("10 genes", ev.AS_PUBLISHED), "harrell_c") - with_all
page.say(
    f"In our run of the paper's steps, using {ten} in place of all genes changes the C-index by "
    f"{single.mean():+.3f}.",
    "Once the test patients no longer help to choose the genes, the C-index with "
    f"{ten} minus that with all genes is "
    f"{results.interval('all genes', unleaked, (-1, 1)):+.3f}, and with the label corrected too it "
    f"is **{advantage:+.3f}**.",
    f"Corrected, the C-index of {ten} minus that of the clinical model is "
    f"{results.difference('10 genes', ev.CLINICAL_ONLY, 'harrell_c'):+.3f}.",
)
too_few = (Untested("With ten genes or fewer, there is none to drop."),) * 2 if top_size <= 10 else None
reading = "the genes are chosen on all patients, and then tested on one split"
page.decide(ten_beat_all=too_few or (Runs(single, reading), advantage))

# %% [markdown]
# ## Would other patients give the same genes?
#
# Many genes rise and fall together, so many short lists predict about equally well, and chance decides which one is chosen.

# %% tags=["hide-input"]
selections = results.kept["10 genes", ev.CORRECTED]
share = np.bincount(np.concatenate([each.chosen_ for each in selections])) / len(selections)
ever = np.argsort(-share, kind="stable")[: np.count_nonzero(share)]
stability = pd.DataFrame({"gene": paper.gene_names(patients, list(expression.columns[ever]))})
stability["value"] = share[ever]
stability["list"] = pd.Categorical.from_codes(
    1 - np.isin(ever, chosen), ["in the list from the whole cohort", "not in that list"]
)
counts = [each.n_chosen_ for each in selections]
# Each as-published split has already selected on all patients, with a seed of its own.
reruns = results.kept["10 genes", ev.AS_PUBLISHED]
reruns = reruns + [ev.reseeded(both, draw).fit(complete, y) for draw in range(len(reruns), seeds)]
rerun_sizes = Runs([each.n_chosen_ for each in reruns])

# %% tags=["remove-input"]
page.figure(
    "gene_stability",
    figures.stability(stability),
    stability,
    f"The genes that the corrected protocol chose most often in {the_cohort}. If the method were "
    "stable, every bar would reach 1. The colour says whether the gene was also chosen by our "
    "first run of the two stages, which used the whole cohort and the paper's label.",
    alt="Bar chart of how often each gene was chosen across training sets.",
)
page.say(
    f"Each of the {gene_repeats} training sets gave a list of between {min(counts)} and {max(counts)} genes.",
    f"Together, the lists hold {counted(len(ever), 'different gene')}.",
    f"Of those, **{(stability.value > 0.5).sum() or 'none'}** appeared in more than half of the lists.",
    f"Even on all the patients, changing only the random seed ({len(reruns)} runs) gave lists of "
    f"between {min(rerun_sizes.values)} and {max(rerun_sizes.values)} genes.",
)

# %% tags=["hide-input"]
page.decide(about_ten=too_few or (rerun_sizes, rerun_sizes))

# %% [markdown]
# ## The genes that the paper names
#
# Our copy of the paper has no list of the selected genes, but its discussion names eighteen.
# It says that six of them were found by the forest and no other classifier, and that at least one, *TYMP*, came from other classifiers.
# Asking the forest to find all eighteen may therefore be unfair, so we judge the six separately.
#
# The NKI file names each column by its {term}`probe`, the spot on the array that measures a gene, and we translate probes to genes with the array's own annotation.
# That annotation is older than the names *NUSAP1* and *CDCA7*, so we matched those two genes to their probes ourselves.
# Many other probes have no gene name, so a gene that we cannot find may still be among them.

# %% tags=["hide-input"]
measured = patients.find_genes(paper.GENES)
position = expression.columns.get_indexer(list(measured.values()))
fits = {
    "chance of passing: all patients, paper's label": reruns,
    "chance of passing: training sets, paper's label": same_label.kept["10 genes", ev.CORRECTED],
    f"chance of passing: training sets, status at {horizon:g} years": selections,
}
passes = {
    name: pd.DataFrame([np.isin(position, fit.top_) for fit in each], columns=list(measured))
    for name, each in fits.items()
}
second_rank = {column: rank for rank, column in enumerate(found.top_, 1)}
named = pd.DataFrame({"gene": list(measured), "probe": list(measured.values())})
named["rank in first stage"] = found.order_.argsort()[position] + 1
named["rank in second stage"] = [str(second_rank.get(i, "dropped")) for i in position]
for name, passing in passes.items():
    named[name] = passing.mean().to_numpy()

# %% tags=["remove-input"]
if measured:
    page.table(
        "named_genes",
        named.sort_values("rank in first stage"),
        f"The paper's genes in {the_cohort}. The ranks come from one run on all patients. The "
        f"first stage ranks {X.shape[1]:,} genes and passes the top {top_size} to the second, where "
        "rank 1 is the last gene left. A gene's chance of passing is the share of repeated runs in "
        "which it passes the first stage; each heading says which patients and which label those runs used.",
    )

# %% tags=["hide-input"]
def passing_share(genes, whose):
    """The share of some genes that pass the first stage: seed by seed, and for other patients."""
    if len(among := [gene for gene in genes if gene in measured]) < 3:
        return (Untested(f"This cohort measures {len(among)} of these genes."),) * 2
    by_seed, by_patients, by_label = (table[among].mean(axis=1) for table in passes.values())
    page.say(
        f"This cohort measures {len(among)} of {whose}. When genes are selected on all patients, "
        f"on average **{by_seed.mean():.0%}** of those {len(among)} pass the first stage. When they "
        f"are selected on training sets, {by_patients.mean():.0%} "
        f"pass with the paper's label, and **{by_label.mean():.0%}** with status at {horizon:g} years."
    )
    return Runs(by_seed), ev.refitted_interval(by_label, splits, counts=True, within=(0, 1))


if absent := [gene for gene in paper.GENES if gene not in measured]:
    page.say(f"We cannot find {', '.join(absent)} among this cohort's genes.")
page.say(f"A gene picked at random has a {top_size / X.shape[1]:.1%} chance of passing the first stage.")
page.say(f"The six genes that only the paper's forest found are {', '.join(paper.FOREST_GENES)}.")
page.decide(
    named_genes=passing_share(paper.GENES, f"the paper's {len(paper.GENES)} genes"),
    forest_genes=passing_share(paper.FOREST_GENES, "the forest's six genes"),
)

# %% [markdown]
# ## Does MYB raise mortality?
#
# The paper notes that the gene *MYB* is active in tumours that have the oestrogen receptor ({term}`ER`), and infers from this that *MYB* can raise mortality.
# Its own introduction, however, describes a group of tumours high in *MYB* whose patients all survived.
# A forest's ranking does not say whether more of a gene is good or bad, so we use {term}`Kaplan-Meier` curves and {term}`Cox regression <Cox model>`.

# %% tags=["hide-input"]
levels = variables.filled(expression[list(patients.find_genes(["MYB", "ESR1"]).values())])
myb, ratios = (Untested("The cohort does not measure MYB."),) * 2, {}
if "MYB" in measured and levels[measured["MYB"]].nunique() > 2:
    levels = levels.loc[:, levels.nunique() > 1]
    levels = ((levels - levels.mean()) / levels.std()).rename(columns={measured["MYB"]: "MYB level"})
    given = {"nothing": levels[["MYB level"]]}
    clinical = variables.as_numbers(patients.clinical)
    given["the clinical variables"] = pd.concat([given["nothing"], clinical], axis=1)
    if levels.shape[1] > 1:
        given["ESR1, the gene for the oestrogen receptor"] = levels
    ratios = {k: hazards.hazard_ratio("MYB level", given[k], y, cox_penalty) for k in given}
    myb = (ratios["nothing"], ratios["the clinical variables"])
    place, names = levels["MYB level"].rank(pct=True), ["low MYB", "middle MYB", "high MYB"]
    thirds = pd.cut(place, [0, 1 / 3, 2 / 3, 1], labels=names)
    curves = ev.kaplan_meier_table(y, thirds)

# %% tags=["remove-input"]
if ratios:
    page.figure(
        "myb_survival",
        lambda table: plots.kaplan_meier(table, "Free of the event (probability)"),
        curves,
        f"Survival in {the_cohort}, divided into thirds by the expression of MYB, with 95% bands. "
        "If MYB raised mortality, the patients with high MYB would have the lowest curve.",
        alt="Kaplan-Meier curves by third of MYB expression.",
    )
    page.table(
        "myb_hazard",
        pd.DataFrame({"adjusted for": list(ratios), "hazard ratio": list(ratios.values())}),
        f"The hazard ratio for one standard deviation more MYB in {the_cohort}, with its 95% "
        "interval. A ratio below 1 means that patients with more MYB have the event at a lower "
        "rate. These are associations, and do not show a cause.",
    )
else:
    page.say("This cohort does not measure MYB.")

# %% tags=["hide-input"]
page.decide(myb_harms=myb)

# %% [markdown]
# ## How many trees are enough?
#
# Adding trees cannot make a forest overfit; it only averages away the forest's own randomness.
# We grow forests of 1,000 trees on the chosen genes, and measure the error of their first 10 trees, their first 20, and so on.

# %%
tree_counts = [10, 20, 50, 100, 200, 300, 500, 750, 1000]
by_trees = pd.DataFrame(
    ev.reseeded(forest, repeat)
    .set_params(n_estimators=1000)
    .fit(complete[:, chosen], y)
    .oob_error_by_trees(tree_counts)
    for repeat in range(gene_repeats)
)

# %% tags=["remove-input"]
settling = by_trees.agg(["mean", "min", "max"]).set_axis(["value", "low", "high"]).T.reset_index()
page.figure(
    "error_by_trees",
    figures.error_by_trees(settling),
    settling,
    f"The mean and range of the out-of-bag error in {the_cohort}, over {gene_repeats} random seeds; "
    "compare the paper's Figure 4. A flat curve shows that there are enough trees. The error itself "
    "is still too low, since these patients chose the genes.",
    alt="Out-of-bag error against the number of trees.",
)

# %% tags=["hide-input"]
out_of_bag_fall = Runs(by_trees[100] - by_trees[1000])
fall = results.difference("1000 trees", "100 trees", "harrell_c")
page.say(
    f"From 100 to 1,000 trees, the out-of-bag error falls by {out_of_bag_fall.spread.value:z.4f}.",
    f"Under the corrected protocol, the error on test patients falls by {fall:.4f}, where a "
    "negative number would be a rise.",
)
page.decide(stable_error=(out_of_bag_fall, fall))

# %% [markdown]
# ## Verdicts

# %% tags=["remove-input"]
page.verdicts()

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Measure the leak.**
# `results.difference(first, second, "harrell_c").value` is the mean difference in the C-index between two runs.
# A run is named by its model and protocol, as in `("10 genes", ev.CORRECTED_SHUFFLED)` or `("10 genes", ev.AS_PUBLISHED_SHUFFLED)`.
# Set `from_nothing` to how much higher the C-index of ten genes is, on shuffled outcomes, when they are chosen before the split than when they are chosen after it.

# %% tags=["solution"]
from_nothing = results.difference(
    ("10 genes", ev.AS_PUBLISHED_SHUFFLED),
    ("10 genes", ev.CORRECTED_SHUFFLED),
    "harrell_c",
).value
page.say(f"With nothing to find, the leak changes the C-index by {from_nothing:+.2f}.")

# %% [markdown] tags=["solution"]
# Among so many genes, some fit any outcomes by luck, and that luck carries over to test patients who helped to pick them.

# %% tags=["check"]
by_protocol = scores[scores.model == "10 genes"].set_index("protocol").value
hint = "Subtract the corrected shuffled run from the as-published one, and take `.value`."
gap = by_protocol[ev.AS_PUBLISHED_SHUFFLED] - by_protocol[ev.CORRECTED_SHUFFLED]
page.check(from_nothing, gap, hint)

# %% [markdown] tags=["exercise"]
# **2. Find the planted leak.**
# A colleague says that a forest needs no test set, because it has out-of-bag patients.
# Here is her analysis of 60 **simulated** patients, whose genes are pure noise.

# %%
noise = np.random.default_rng(0).normal(size=(60, 500))
lives = Surv.from_arrays(np.ones(60, bool), np.arange(1, 61))
hers = second_stage(trees=100, min_split=10, seed=0).set_params(step=0.3)
few = clone(hers).fit_transform(noise, lives)
page.say(f"Her out-of-bag C-index is {clone(hers.estimator).fit(few, lives).oob_score_:.2f}.")


def tested(model, genes):
    task = ev.Survival(lives, [50], curves=False)
    runs = ev.evaluate({"it": model}, genes, task, ev.kfold(task.strata, 3))
    return runs.estimate("it", "harrell_c").value

# %% [markdown] tags=["exercise"]
# `hers` is her gene selection, and `hers.estimator` is her forest.
# Set `repaired` to a `Pipeline` of the two, so that the selection sees only training patients, and get its C-index with `tested(repaired, noise)`.

# %% tags=["solution"]
repaired = Pipeline([("narrow", hers), ("forest", hers.estimator)])
page.say(f"On test patients the C-index is {tested(repaired, noise):.2f}.")

# %% [markdown] tags=["solution"]
# Her out-of-bag patients had helped to choose the genes.
# As a step of the pipeline the elimination sees only training patients.
# The true C-index on noise is 0.5, but with only 60 patients, chance alone can move the estimate by about 0.1.

# %% tags=["check"]
def selects_inside(answer):
    planted = np.c_[noise[:, 1:], lives["time"]]
    selects = clone(answer).fit(planted, lives)[-1].n_features_in_ < 500
    return selects and tested(answer, planted) > 0.75


page.check(repaired, selects_inside, "One step should drop genes, and the last predict survival.")
