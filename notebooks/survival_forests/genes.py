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
# The paper ends by discarding genes until about ten are left, and reports that those predict slightly better than all 1,554.
# Here you will run its two stages of elimination, look for the genes that it names, and learn why an out-of-bag error stops being honest once it has been used to choose.
# The background is in {doc}`/notebooks/primers/many_genes` and {doc}`/notebooks/primers/leakage`.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file; "auto" is the cohort of the paper, or its stand-in
seed: int = 0  # Seeds every split, shuffle and forest (0 to 1000000000)
test_size: float = 0.3  # Share of the patients held out for testing (0.1 to 0.5)
horizon: float = 5.0  # Years at which status or risk is predicted (0.1 to 50)
trees: int = 300  # Trees in a forest that predicts (25 to 10000)
ranking_trees: int = 1000  # Trees in a forest that ranks variables (25 to 20000)
min_split: int = 30  # Fewest patients in a survival node that is split, at most a fifth of the cohort; not given by the paper (2 to 1000)
cox_penalty: float = 1.0  # A slight ridge penalty, which keeps Cox regression finite for rare categories (0.001 to 1000)
screened: int = 40  # Genes that pass the first stage (2 to 500)
drop: float = 0.1  # Share of the genes dropped at each step of the first stage (0.01 to 0.9)
rerank: bool = False  # Measure importance again at each step of the first stage, which is much slower
gene_repeats: int = 40  # Random splits on which the gene selection is repeated (2 to 1000)
seeds: int = 10  # Fewest seeds with which the selection on all patients is repeated; each split brings one (2 to 1000)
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
X = expression.to_numpy()

# %% [markdown]
# ## The first stage: a classification forest
#
# A forest that classifies who died ranks all genes by {term}`permutation importance`.
# The worst, a tenth by default, are dropped, the forest is grown again, and so on down.
# The paper's steps rank the genes once, at the start; `rerank` gives the other reading.
# It says both to keep the set with the least {term}`out-of-bag <Out of bag>` error and to keep the top 40, so we show the first and carry on with the second.

# %% tags=["method"]
def first_stage(ranking_trees=ranking_trees, screened=screened, drop=drop, seed=seed):
    classifier = ClassificationForest(ranking_trees, random_state=seed)
    return ImportanceElimination(classifier, screened, drop, rerank)

# %%
screen, complete = first_stage(), variables.imputer().fit_transform(X)
top_size = min(screened, X.shape[1])
to_the_end = first_stage(screened=None).fit(complete, y["event"])

# %% [markdown]
# The same patients choose the genes and then score them, so that error is too low.
# The paper's remedy is the bootstrap, which repeats the *whole* selection on each sample and tests on the patients left out.
# A bootstrap sample holds only about 63.2% of the patients, which makes its error a little too high.
# The *.632+* estimate therefore mixes in the training error, and the less so the more the model overfits.
# A forest's training error is near zero whatever the data, so for a forest that mixture can still be too hopeful; we show its parts as well.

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
        "bootstrap, left-out patients": found["left_out"],
        ".632+": found[".632+"],
        "always the larger class": found["trivial"],
    }


labels = {"paper's label": None, f"status at {horizon:g} years": horizon}
errors = pd.DataFrame({name: errors_for(label) for name, label in labels.items()})

# %% tags=["remove-input"]
last_seen = errors["paper's label"]
path = to_the_end.oob_errors_.rename("value").rename_axis("genes").reset_index()
page.figure(
    "first_stage",
    figures.first_stage(path, last_seen, top_size),
    path,
    "The first stage on all patients, with the paper's label; it runs from right to left. "
    f"The square and the diamond are bootstrap errors for {top_size} genes. Only the square is "
    "measured wholly on patients who took no part in the selection.",
    alt="Out-of-bag classification error against the number of genes, with the trivial error and "
    "the .632+ estimate.",
)

# %% tags=["remove-input"]
page.table(
    "bootstrap_error",
    errors.rename_axis("error"),
    f"The share of patients misclassified by a forest on the top {top_size} genes, estimated in "
    f"several ways, with {bootstraps} bootstrap samples.",
    digits=3,
)
page.say(
    f"The out-of-bag error is least with {counted(to_the_end.n_features_, 'gene')}, "
    f"at {path.value.min():.1%}.",
    f"For the top {top_size}, the error on left-out patients is "
    f"{last_seen['bootstrap, left-out patients']:.1%} and the .632+ error is "
    f"**{last_seen['.632+']:.1%}**; always answering with the larger class gets "
    f"{last_seen['always the larger class']:.1%} wrong.",
)

# %% [markdown]
# ## The second stage: a survival forest
#
# A survival forest is grown on the genes that passed, the one with the greatest {term}`minimal depth` is dropped, and this is repeated until one is left.
# The set with the least out-of-bag error is the answer.
# One sentence of the paper starts this stage from all genes; a larger `screened` moves towards that reading.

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
    f"On all patients the method ends with **{counted(len(chosen), 'gene')}**: {', '.join(names)}.",
    "A probe with no gene symbol appears under its own name.",
    f"The out-of-bag error, one minus concordance, goes from {all_error:.3f} with all "
    f"{X.shape[1]:,} genes to {found.oob_errors_.min():.3f}.",
)

# %% [markdown]
# ## Do a few genes beat all of them?
#
# That comparison is the paper's, and it is not a fair one: every out-of-bag patient helped to choose the few genes.
# **As published**, we select on all patients, with a new seed for each split, and train only the last forest on the training part.
# **Corrected**, both stages see only the training part, and the first predicts status at the horizon.
# The final forests predict the same survival times under both, and the one on all genes selects nothing, so it runs once.
# One more run selects inside the split but keeps the paper's label, to tell the effect of the label from that of the leak.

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
task = ev.Survival(y, ev.time_grid(y, horizon), curves=False)
splits = ev.holdout(task.strata, test_size, gene_repeats, seed)
sizes = sorted({size for size in (1, 2, 5, 20) if size < top_size} | {10, top_size})
at_horizon = stages.TwoStages(screen, narrow, horizon)
to_ten = clone(both).set_params(narrow__n_features_to_select=10, narrow__record_errors=False)
all_genes = {"all genes": Pipeline([("impute", variables.imputer()), ("forest", forest)])}


def run(protocol, models):
    return ev.evaluate(models, X, task, splits, protocol, keep=stages.selection_in, seed=seed)

# %%
results = (
    run(ev.AS_PUBLISHED, gene_models(both, [*sizes, None]))
    + run(ev.CORRECTED, gene_models(at_horizon, [*sizes, None], (100, 1000)) | all_genes)
    + run(ev.AS_PUBLISHED_SHUFFLED, gene_models(both, [10, None]))
    + run(ev.CORRECTED_SHUFFLED, gene_models(at_horizon, [10, None]) | all_genes)
    + ev.controls(patients.clinical, task, splits)
)
same_label = ev.Results.join(
    run(protocol, gene_models(to_ten, [10])) for protocol in (ev.CORRECTED, ev.CORRECTED_SHUFFLED)
)

# %% tags=["hide-input"]
scores = results.summary("harrell_c")
by_size = [
    {"protocol": protocol, "genes": size, "value": 1 - c.value, "low": 1 - c.high, "high": 1 - c.low}
    for protocol in (ev.AS_PUBLISHED, ev.CORRECTED)
    for size in sizes
    for c in [results.estimate((f"{size} genes", protocol), "harrell_c")]
]
out_of_bag = found.oob_errors_.rename("value").rename_axis("genes").reset_index()
out_of_bag["protocol"] = "out of bag, as in the paper"
by_size = pd.concat([pd.DataFrame(by_size), out_of_bag], ignore_index=True)


# %% tags=["remove-input"]
page.figure(
    "genes_kept",
    figures.genes_kept(by_size, sizes, 1 - results.estimate("all genes", "harrell_c").value),
    by_size,
    "Error against the number of genes, with 95% bands; compare the paper's Figure 3. Selection "
    "has helped new patients only where the corrected line runs below the dotted one.",
    alt="Out-of-bag, as-published and corrected error against the number of genes kept.",
)

# %% tags=["remove-input"]
shown = ["10 genes", "as many as chosen", "all genes", ev.CLINICAL_ONLY, ev.TRIVIAL]
main, label = scores[scores.model.isin(shown)], "Harrell's C on test patients (0 to 1)"
page.figure(
    "gene_scores",
    plots.intervals(main, "model", label, hue="protocol", reference=0.5),
    main,
    f"Concordance over {gene_repeats} splits, with 95% intervals. A shuffled run has nothing to "
    "find, so one that lies clearly right of the dashed line shows leakage.",
    alt="Concordance of forests on selected genes and on all genes under each protocol, beside "
    "the controls.",
)

# %% [markdown]
# ## From the published result to the honest one
#
# We start from the paper's comparison, and change one thing at a time.

# %% tags=["hide-input"]
def step(words, protocol, runs=results, model="10 genes"):
    shuffled = runs.estimate((model, f"{protocol}, shuffled"), "harrell_c").value
    score = runs.estimate((model, protocol), "harrell_c")
    return {"step": words, "protocol": protocol, **vars(score), "shuffled": shuffled}


def out_of_bag_c(protocol):
    fits = results.kept["10 genes", protocol]
    return np.mean([1 - fit.oob_errors_[min(10, top_size)] for fit in fits])


ten = "ten genes" if top_size >= 10 else counted(top_size, "gene")
clinic = results.estimate(ev.CLINICAL_ONLY, "harrell_c")
steps = pd.DataFrame([
    {
        "step": f"{ten.capitalize()}, chosen and scored on all patients (out of bag)",
        "protocol": ev.AS_PUBLISHED,
        "value": out_of_bag_c(ev.AS_PUBLISHED),
        "shuffled": out_of_bag_c(ev.AS_PUBLISHED_SHUFFLED),
    },
    step("Scored on test patients, who helped to choose the genes", ev.AS_PUBLISHED),
    step("Genes chosen without the test patients", ev.CORRECTED, same_label),
    step(f"First stage by status at {horizon:g} years, not when last seen", ev.CORRECTED),
    step("All genes, with no selection", ev.CORRECTED, model="all genes"),
    {"step": "Clinical findings alone", "protocol": ev.CLINICAL_ONLY, **vars(clinic)},
])[["step", "protocol", "value", "low", "high", "shuffled"]]

# %% tags=["remove-input"]
_, leaky, _, honest, every, _ = steps.itertuples()
page.story(
    steps,
    "Chance of ranking two patients rightly (Harrell's C)",
    claimed="Forests can pick **ten genes** that predict survival a little better than all 1,554.",
    arises=f"Picked with the test patients in view, {ten} score **{leaky.value:.2f}**, and "
    f"{leaky.shuffled:.2f} when outcomes are shuffled. A coin scores 0.50.",
    left=f"Picked without them, {ten} score **{honest.value:.2f}**. All genes score "
    f"{every.value:.2f}, and clinical findings alone {clinic.value:.2f}.",
    reference=0.5,
)

# %% tags=["hide-input"]
advantage = results.difference("10 genes", "all genes", "harrell_c")
with_all = results.by_split("all genes", "harrell_c")
unleaked = same_label.by_split("10 genes", "harrell_c") - with_all
single = results.by_split(("10 genes", ev.AS_PUBLISHED), "harrell_c") - with_all
page.say(
    f"The score of {ten} minus that of all is {single.mean():+.3f} as published, "
    f"{results.interval('all genes', unleaked, (-1, 1)):+.3f} with the leak closed and the paper's "
    f"label kept, and **{advantage:+.3f}** fully corrected.",
    "Corrected, their score minus that of the clinical-only model is "
    f"{results.difference('10 genes', ev.CLINICAL_ONLY, 'harrell_c'):+.3f}.",
)
too_few = (Untested("Ten genes are not a selection from so few."),) * 2 if top_size <= 10 else None
reading = "genes chosen on all patients, and scored on one split"
page.decide(ten_beat_all=too_few or (Runs(single, reading), advantage))

# %% [markdown]
# ## Would other patients give the same genes?
#
# Many genes rise and fall together, so many short lists predict about equally well, and chance decides among them.

# %% tags=["hide-input"]
selections = results.kept["10 genes", ev.CORRECTED]
share = np.bincount(np.concatenate([each.chosen_ for each in selections])) / len(selections)
ever = np.argsort(-share, kind="stable")[: np.count_nonzero(share)]
stability = pd.DataFrame({"gene": paper.gene_names(patients, list(expression.columns[ever]))})
stability["value"] = share[ever]
stability["list"] = np.where(
    np.isin(ever, chosen), "also chosen on all patients", "not chosen on all patients"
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
    "The genes chosen most often under the corrected protocol. A stable method would give bars "
    "that all reach 1.",
    alt="Bar chart of how often each gene was chosen across training sets.",
)
page.say(
    f"The {gene_repeats} training sets chose lists of length {min(counts)} to {max(counts)}, with "
    f"{counted(len(ever), 'different gene')} in all.",
    f"The number chosen more than half the time is **{(stability.value > 0.5).sum()}**.",
    f"Even with the same patients, {len(reruns)} seeds gave lengths of {min(rerun_sizes.values)} to "
    f"{max(rerun_sizes.values)}.",
)

# %% tags=["hide-input"]
page.decide(about_ten=too_few or (rerun_sizes, rerun_sizes))

# %% [markdown]
# ## The genes that the paper names
#
# Our copy of the paper has no list of the selected genes, but its discussion names eighteen findings by symbol.
# The NKI file names its columns by probe, and we translate those with the array's own annotation.
# We add two that were named later, NM_016359 (*NUSAP1*) and Contig55725_RC (*CDCA7*).
# Many other probes have no symbol, so a gene that we cannot find may still be among them.
# The paper credits six of the genes to the forest alone and *TYMP* to other classifiers, so counting all eighteen may ask more than it does; we judge both lists.
# The corrected verdicts reflect the change of label as well as that of patients.

# %% tags=["hide-input"]
measured = patients.find_genes(paper.GENES)
position = expression.columns.get_indexer(list(measured.values()))
fits = {
    "other seeds": reruns,
    "other patients": same_label.kept["10 genes", ev.CORRECTED],
    "and label": selections,
}
passes = {
    name: pd.DataFrame([np.isin(position, fit.top_) for fit in each], columns=list(measured))
    for name, each in fits.items()
}
second_rank = {column: rank for rank, column in enumerate(found.top_, 1)}
named = pd.DataFrame({"gene": list(measured), "column": list(measured.values())})
named["rank, first stage"] = found.order_.argsort()[position] + 1
named["rank, second stage"] = [str(second_rank.get(i, "dropped")) for i in position]
for name, passing in passes.items():
    named[name] = passing.mean().to_numpy()

# %% tags=["remove-input"]
if measured:
    page.table(
        "named_genes",
        named.sort_values("rank, first stage"),
        f"Where each of the paper's genes ranks among {X.shape[1]:,} on all patients; the top "
        f"{top_size} pass the first stage. The last three columns give the share of runs in which "
        "it passes, as the seed, the patients and then the label change.",
    )

# %% tags=["hide-input"]
def passing_share(genes, whose):
    """The share of some genes that pass the first stage: seed by seed, and for other patients."""
    if len(among := [gene for gene in genes if gene in measured]) < 3:
        return (Untested(f"This cohort measures {len(among)} of these genes."),) * 2
    by_seed, by_patients, by_label = (table[among].mean(axis=1) for table in passes.values())
    page.say(
        f"Of {whose}, this cohort measures {len(among)}. On average **{by_seed.mean():.0%}** of "
        f"those pass as the seed changes, {by_patients.mean():.0%} in training sets with the paper's "
        f"label, and **{by_label.mean():.0%}** when the label is status at {horizon:g} years."
    )
    return Runs(by_seed), ev.refitted_interval(by_label, splits, counts=True, within=(0, 1))


if absent := [gene for gene in paper.GENES if gene not in measured]:
    page.say(f"We cannot find {', '.join(absent)}.")
page.say(f"By chance, {top_size / X.shape[1]:.0%} of any genes would pass the first stage.")
credited = f"the six that it credits to the forest alone ({', '.join(paper.FOREST_GENES)})"
page.decide(
    named_genes=passing_share(paper.GENES, f"the paper's {len(paper.GENES)} genes"),
    forest_genes=passing_share(paper.FOREST_GENES, credited),
)

# %% [markdown]
# ## Does MYB raise mortality?
#
# The paper reasons that *MYB* goes with the oestrogen receptor ({term}`ER`), and so can raise mortality.
# Its own introduction describes a group of tumours high in *MYB* whose patients all survived.
# A forest's ranking has no direction, so we ask Kaplan-Meier and Cox regression.

# %% tags=["hide-input"]
levels = variables.filled(expression[list(patients.find_genes(["MYB", "ESR1"]).values())])
myb, ratios = (Untested("The cohort does not measure MYB."),) * 2, {}
if "MYB" in measured and levels[measured["MYB"]].nunique() > 2:
    levels = levels.loc[:, levels.nunique() > 1]
    levels = ((levels - levels.mean()) / levels.std()).rename(columns={measured["MYB"]: "MYB level"})
    given = {"nothing else": levels[["MYB level"]]}
    clinical = variables.as_numbers(patients.clinical)
    given["the clinical variables"] = pd.concat([given["nothing else"], clinical], axis=1)
    if levels.shape[1] > 1:
        given["ESR1, the receptor's gene"] = levels
    ratios = {k: hazards.hazard_ratio("MYB level", given[k], y, cox_penalty) for k in given}
    myb = (ratios["nothing else"], ratios["the clinical variables"])
    place, names = levels["MYB level"].rank(pct=True), ["low MYB", "middle MYB", "high MYB"]
    thirds = pd.cut(place, [0, 1 / 3, 2 / 3, 1], labels=names)
    curves = ev.kaplan_meier_table(y, thirds, least=page.least)

# %% tags=["remove-input"]
if ratios:
    page.figure(
        "myb_survival",
        plots.kaplan_meier(curves, "Free of the event (probability)"),
        curves,
        "Survival in the thirds of patients with low, middle and high MYB, with 95% bands. "
        "If the paper is right, the high third has the lowest curve.",
        alt="Kaplan-Meier curves by third of MYB expression.",
    )
    page.table(
        "myb_hazard",
        pd.DataFrame({"allowing for": list(ratios), "hazard ratio": list(ratios.values())}),
        "The hazard ratio for one standard deviation more MYB, with its 95% interval. "
        "Below 1, more MYB goes with fewer events. None of these shows a cause.",
    )
else:
    page.say("This cohort does not measure MYB.")

# %% tags=["hide-input"]
page.decide(myb_harms=myb)

# %% [markdown]
# ## How many trees are enough?
#
# More trees cannot overfit; they only average away the forest's own randomness.
# We grow forests of 1,000 trees on the chosen genes, and score their first few trees, then more and more.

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
    f"The mean and range of the error over {gene_repeats} seeds; compare the paper's Figure 4. "
    "A flat curve shows that there are enough trees. It does not show that the error is honest.",
    alt="Out-of-bag error against the number of trees.",
)

# %% tags=["hide-input"]
out_of_bag_fall = Runs(by_trees[100] - by_trees[1000])
fall = results.difference("1000 trees", "100 trees", "harrell_c")
page.say(
    f"From 100 to 1,000 trees the error falls by {out_of_bag_fall.spread.value:z.3f} out of bag, and "
    f"by {fall:.3f} on test patients under the corrected protocol. A negative fall is a rise."
)
page.decide(stable_error=(out_of_bag_fall, fall))

# %% [markdown]
# ## Verdicts

# %% tags=["remove-input"]
page.verdicts()

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Price the leak.**
# `results.difference(first, second, "harrell_c")` compares two runs split by split, and a run is a pair such as `("10 genes", ev.CORRECTED)`.
# Set `from_nothing` to the mean concordance that ten genes gain, on shuffled outcomes, by being chosen before the split.

# %% tags=["solution"]
from_nothing = results.difference(
    ("10 genes", ev.AS_PUBLISHED_SHUFFLED),
    ("10 genes", ev.CORRECTED_SHUFFLED),
    "harrell_c",
).value
page.say(f"With nothing to find, the leak changes concordance by {from_nothing:+.2f}.")

# %% [markdown] tags=["solution"]
# Among so many genes, some fit any outcomes by luck, and that luck carries over to test patients who helped to pick them.

# %% tags=["check"]
by_protocol = scores[scores.model == "10 genes"].set_index("protocol").value
hint = "Subtract the corrected shuffled run from the as-published one, and take `.value`."
gap = by_protocol[ev.AS_PUBLISHED_SHUFFLED] - by_protocol[ev.CORRECTED_SHUFFLED]
page.check(from_nothing, gap, hint)

# %% [markdown] tags=["exercise"]
# **2. Find the planted leak.**
# A colleague says that a forest needs no test set.
# Here is her analysis of 60 **simulated** patients, whose genes are pure noise.

# %%
noise = np.random.default_rng(0).normal(size=(60, 500))
lives = Surv.from_arrays(np.ones(60, bool), np.arange(1, 61))
hers = second_stage(trees=100, min_split=10, seed=0).set_params(step=0.3)
few = clone(hers).fit_transform(noise, lives)
page.say(f"Her out-of-bag concordance is {clone(hers.estimator).fit(few, lives).oob_score_:.2f}.")


def tested(model, genes):
    task = ev.Survival(lives, [50], curves=False)
    runs = ev.evaluate({"it": model}, genes, task, ev.kfold(task.strata, 3))
    return runs.estimate("it", "harrell_c").value

# %% [markdown] tags=["exercise"]
# Set `repaired` to a pipeline of `hers` and `hers.estimator` that can be scored honestly, and try it with `tested(repaired, noise)`.

# %% tags=["solution"]
repaired = Pipeline([("narrow", hers), ("forest", hers.estimator)])
page.say(f"On test patients the concordance is {tested(repaired, noise):.2f}.")

# %% [markdown] tags=["solution"]
# Her out-of-bag patients had helped to choose the genes.
# As a step of the pipeline the elimination sees only training patients, and noise scores about 0.5.

# %% tags=["check"]
def selects_honestly(answer):
    planted = np.c_[noise[:, 1:], lives["time"]]
    selects = clone(answer).fit(planted, lives)[-1].n_features_in_ < 500
    return selects and tested(answer, planted) > 0.75


page.check(repaired, selects_honestly, "One step should drop genes, and the last predict survival.")
