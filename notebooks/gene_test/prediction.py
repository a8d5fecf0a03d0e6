# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Predicting genes from clinical data
#
# This is the heart of the paper: a tumour's size, grade and the like are said to predict each gene's expression with an adjusted R² of 0.78 to 0.91.
# Here you will fit its {term}`LASSO` and ridge regressions, and learn to read an error against that of simply guessing the mean.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file; "auto" is the cohort of the paper, or its stand-in
seed: int = 0  # Seeds every split and shuffle (0 to 1000000000)
horizon: float = 5.0  # Years within which an event counts as a poor outcome (0.1 to 50)
repeats: int = 20  # Random splits into training and test patients (2 to 1000)
test_size: float = 0.3  # Share of the patients held out for testing (0.1 to 0.5)
max_missing: float = 0.8  # Probes missing in at least this share of patients are dropped (0.01 to 1)
scale_probes: bool = False  # Whether probes are scaled to equal variance, which the paper does not say
survivors: int = 100  # Probes that survive SVM-RFE (2 to 2000)
step: int = 1  # Probes that SVM-RFE drops between fits (1 to 100000)
svm_c: float = 1.0  # The penalty C of the SVM, which the paper does not give (0.000001 to 1000)
signature_size: int = 20  # Probes kept by mutual information (2 to 200)
information: str = "class"  # What a probe should share information with (one of: class, genes)
components: int = 6  # Principal components, each represented by one gene (2 to 12)
genes: list[str] = []  # Further genes to predict, by symbol or probe
penalty_folds: int = 10  # Folds of the cross-validation that chooses the LASSO penalty (2 to 20)
standardise: bool = True  # Whether the clinical predictors are scaled before the penalty acts

# %% tags=["hide-input", "method"]
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Lasso, LassoCV, RidgeCV, lasso_path
from sklearn.model_selection import KFold
from sklearn.pipeline import Pipeline

from bclit import cohorts, plots
from bclit import evaluation as ev
from bclit.claims import Runs
from bclit.notebooks.gene_test import figures, paper, study
from bclit.notebooks.gene_test.runs import chosen_in_each, chosen_on_all, computed_genes, regress
from bclit.notebooks.gene_test.selection import selection_steps
from bclit.notebooks.gene_test.six_genes import reduction_step
from bclit.page import Page

# %%
page = Page("gene_test")
patients = page.load(cohort)
patients.require(clinical=True)
study.say_who_else(page, patients)
task = study.outcome_task(patients, horizon)
clinical, expression, outcomes = study.everyone(patients)
splits, splits_with_outcome = study.make_splits(patients, task, test_size, repeats, seed)

# %% [markdown]
# ## Which genes
#
# We predict the paper's six genes, those that its method gives on this cohort, and any that you name in the parameter `genes`.

# %%
selection = selection_steps(
    max_missing, scale_probes, survivors, step, svm_c, signature_size, information
)
choose = [*selection, reduction_step(components)]
six = paper.measured(patients, paper.SIX)
targets = {
    "the paper's genes": list(six.values()),
    "our genes": chosen_on_all(choose, patients.blocks["expression"], task),
    "your genes": paper.asked_for(patients, genes),
}
targets = {name: columns for name, columns in targets.items() if columns}

# %% tags=["remove-input"]
label = paper.labels_for(patients, [column for columns in targets.values() for column in columns])
for name, columns in targets.items():
    page.say(f"**{name.capitalize()}**: {', '.join(map(label.get, columns))}.")
if absent := [gene for gene in genes if not patients.find_genes([gene])]:
    page.say(f"This cohort does not measure {', '.join(absent)}.")

# %% [markdown]
# ## Two regressions
#
# Both fit a weighted sum of the predictors, and pay a penalty $\lambda$ for large weights:
#
# $$
# \text{LASSO: } \frac{1}{2n} \lVert y - X\theta \rVert^2 + \lambda \sum_j |\theta_j| ,
# \qquad
# \text{ridge: } \lVert y - X\theta \rVert^2 + \lambda \sum_j \theta_j^2 .
# $$
#
# LASSO's penalty sets some weights to exactly zero, while ridge only shrinks them.
# The paper's equation has no factor $1/2n$, but scikit-learn's has, and we read its $\lambda$ on scikit-learn's scale.
# The paper does not say whether it scaled the predictors; we do, and `standardise` turns that off.
# Cross-validation within the training patients chooses $\lambda$.

# %% tags=["method"]
def regressions(standardise=standardise, penalty_folds=penalty_folds, seed=seed):
    encode = ("encode", ev.clinical_encoder(scale=standardise))
    folds = KFold(penalty_folds, shuffle=True, random_state=seed)
    last = {
        "LASSO": LassoCV(cv=folds, alphas=30, precompute=False),
        "ridge": RidgeCV(alphas=np.logspace(-2, 4, 25)),
        ev.TRIVIAL: DummyRegressor(),
    }
    return {name: Pipeline([encode, ("model", model)]) for name, model in last.items()}

# %% [markdown]
# The paper uses "all clinical attributes" as predictors, and two of its eleven are outcomes.
# So the as-published run adds the outcomes, although nobody knows them on the day of the test.
# The corrected run uses only what is known at diagnosis.

# %%
models, main = regressions(), next(iter(targets))
predictors = {ev.AS_PUBLISHED: clinical.join(outcomes), ev.CORRECTED: clinical}
runs = {}
for protocol in ev.PROTOCOLS:
    known = predictors[protocol.removesuffix(", shuffled")]
    for gene in label if protocol in predictors else targets[main]:
        runs[gene, protocol] = regress(models, known, expression[gene], splits, protocol, seed)

# %% [markdown]
# ## Choosing the penalty
#
# As $\lambda$ falls, predictors enter the model one at a time.
# The paper's cross-validation chose 0.0032.

# %% tags=["hide-input"]
first = targets[main][0]
y = expression[first].fillna(expression[first].mean())
fitted = clone(models["LASSO"]).fit(predictors[ev.AS_PUBLISHED], y)
design, search = fitted[0].transform(predictors[ev.AS_PUBLISHED]), fitted[-1]
centred = design - design.mean(axis=0)
_, weights, _ = lasso_path(centred, y - y.mean(), alphas=search.alphas_, max_iter=10_000)
penalties = pd.Index(search.alphas_, name="penalty")
path = pd.DataFrame(weights.T, penalties, fitted[0].get_feature_names_out())
# A predictor that sets only a few patients apart would tell of their genes.
apart = (~np.isclose(design, np.median(design, axis=0))).sum(axis=0)
path = path[path.loc[:, apart >= page.least].abs().max().nlargest(8).index]
path[figures.ERROR] = search.mse_path_.mean(axis=1)

# %% tags=["remove-input"]
page.figure(
    "lasso_path",
    figures.lasso_path(path, search.alpha_, page.chapter.claims["penalty"]["published"]),
    path,
    f"The LASSO path for {label[first]}, with up to eight of the as-published predictors. Read "
    "from right to left: weights leave zero as the penalty falls, and the penalty with the least "
    "cross-validated error is chosen.",
    alt="LASSO weights and cross-validated error against the penalty, with the chosen and "
    "published penalties marked.",
)

# %% [markdown]
# The paper gives one penalty for six regressions, so it may be that of one gene, or typical of them all.

# %% tags=["hide-input"]
chosen = pd.DataFrame(
    {label[g]: runs[g, ev.AS_PUBLISHED].kept["LASSO", ev.AS_PUBLISHED] for g in targets[main]}
)
chosen["all the genes (geometric mean)"] = np.exp(np.log(chosen).mean(axis=1))
each = {name: Runs(values, f"the penalty for {name}") for name, values in chosen.items()}
page.table(
    "penalty_readings",
    pd.DataFrame({"for": name} | vars(single.spread) for name, single in each.items()),
    "The penalty chosen as published: its mean over the splits, and the central 95% of single "
    "splits. The verdict rests on the row that comes nearest to the paper's.",
    digits=4,
)
its = page.chapter.claims["penalty"]["published"]
nearest = min(each.values(), key=lambda single: abs(np.log(single.spread.value / its)))
page.decide(**paper.if_measured(six, 6, penalty=(nearest, nearest)))

# %% [markdown]
# ## How good are the predictions?
#
# {term}`R² <R-squared>` is the share of a gene's variance that the predictions account for, and {term}`RMSE` is their typical error, in the units of expression.
# The paper reports *adjusted* R², which subtracts an allowance for the number of predictors.
# That allowance is meant for the patients to whom a model was fitted; test patients need none, and with few of them it is large.
# So we adjust only to compare with the paper's figures, and otherwise give plain R².

# %% tags=["hide-input"]
printed = [
    {"gene": label[column], "probe": column, "protocol": "published", "value": value}
    | dict(zip(["model", "metric"], name.split(), strict=True))
    for probe, column in six.items()
    for name, value in paper.RESULTS.loc[probe].drop(["variance", "cumulative"]).items()
]
ours = [
    run.summary("adjusted_r2", "r2", "rmse").assign(gene=label[column], probe=column)
    for (column, protocol), run in runs.items()
    if protocol in predictors
]
scores = pd.concat([pd.DataFrame(printed), *ours], ignore_index=True)
shown = scores[scores.probe.isin(targets[main])]

# %% tags=["remove-input"]
fits = figures.against_guessing(shown[(shown.metric == "r2") | (shown.protocol == "published")])
fits = fits[fits.metric != "rmse"]
page.figure(
    "adjusted_r2",
    plots.intervals(fits, "gene", "R² on test patients (1 is perfect)", "series", "model", 0.7),
    fits,
    f"R² over {repeats} splits, with 95% intervals; compare the paper's Figure 4. The dashed line "
    "is 0.7, which it calls acceptable. “Published” is its own, adjusted, number, and “as "
    "published” our run of its steps. Adjusting would lower ours.",
    alt="R-squared of LASSO and ridge for each gene: published, as published and corrected.",
)

# %% tags=["remove-input"]
errors = figures.against_guessing(shown[shown.metric == "rmse"])
page.figure(
    "rmse",
    plots.intervals(errors, "gene", "RMSE on test patients (expression)", "series", "model"),
    errors,
    "RMSE, beside that of the trivial model, which predicts the training mean for everyone. "
    "A regression is useful only as far as it lies to the left of that. "
    "Compare the paper's Figures 5 and 6.",
    alt="RMSE of LASSO and ridge for each gene, beside the published values and the error of "
    "predicting the mean.",
)

# %% tags=["remove-input"]
for model, table in (("LASSO", 5), ("ridge", 6)):
    rows = scores[scores.model == model].sort_values("metric", kind="stable")
    page.table(
        f"{model.lower()}_scores",
        rows[["gene", "metric", "protocol", "value", "low", "high"]],
        f"Test scores of {model} for every gene, with 95% intervals; compare the paper's "
        f"Table {table}.",
        across="protocol",
    )

# %% [markdown]
# ## Could another reading give the published figures?
#
# The paper might have scored its models on the patients to whom they were fitted.
# Least squares scored in that way is the most that *any* weighted sum of the predictors can reach, so it settles the matter for LASSO and ridge at every penalty.
# We also let the paper's other probes join the predictors, although it says nothing of that, and a test that needed them would save no measurement.
# On van ’t Veer's cohort we repeat all this on the intensities.

# %% tags=["hide-input"]
ratio = ev.held_out_ratio(splits)
twenty = list(dict.fromkeys([*targets[main], *paper.measured(patients, list(paper.TWENTY)).values()]))
scale = "log ratios" if page.own_cohort else "expression"
scales, tested = {scale: expression[twenty]}, {scale: runs}
if page.own_cohort:
    intensity = cohorts.vantveer_intensities()[twenty]
    scales = study.scales_of(expression[twenty], intensity)
    known = predictors[ev.AS_PUBLISHED].loc[intensity.index]
    few = ev.holdout(np.zeros(len(known)), test_size, repeats, seed)
    tested["intensities"] = {
        (gene, ev.AS_PUBLISHED): regress(models, known, intensity[gene], few, ev.AS_PUBLISHED, seed)
        for gene in targets[main]
    }


def over_genes(model, protocol, metric, columns=targets[main], runs=runs):
    """A score's mean over genes, split by split."""
    each = [runs[column, protocol].by_split((model, protocol), metric) for column in columns]
    return pd.DataFrame(each).mean()


def least_squares(table, with_probes):
    """Mean R² on the training patients: plain, adjusted, and with the patients shuffled."""
    table, random, each = table.fillna(table.mean()), np.random.default_rng(seed), []
    report = ev.clinical_encoder().fit_transform(predictors[ev.AS_PUBLISHED].loc[table.index])
    for gene in targets[main]:
        others = table.drop(columns=gene if with_probes else table.columns)
        design, y = np.c_[np.ones(len(table)), report, others], table[gene].to_numpy()
        ys = np.column_stack([y, *(random.permutation(y) for _ in range(repeats))])
        weights, _, rank, _ = np.linalg.lstsq(design, ys)
        left = (ys - design @ weights).var(axis=0) / y.var()
        spare = len(y) - rank or np.nan
        each.append((1 - left[0], 1 - left[0] * (len(y) - 1) / spare, 1 - left[1:].mean()))
    return np.mean(each, axis=0)

# %% tags=["hide-input"]
rows = {}
for name, table in scales.items():
    if name in tested:
        plain, adjusted = (
            over_genes("LASSO", ev.AS_PUBLISHED, metric, runs=tested[name]).mean()
            for metric in ("r2", "adjusted_r2")
        )
        shuffled = over_genes("LASSO", ev.AS_PUBLISHED_SHUFFLED, "r2").mean()
        rows[name, "LASSO, test patients"] = plain, adjusted, shuffled if name == scale else np.nan
    rows[name, "least squares, training patients"] = least_squares(table, False)
    rows[name, "the same, with the other probes"] = least_squares(table, True)
tried = pd.MultiIndex.from_tuples(rows, names=["scale", "reading"])
readings = pd.DataFrame(list(rows.values()), tried, ["R²", "adjusted R²", "R², shuffled"])

# %% tags=["remove-input"]
page.table(
    "regression_readings",
    readings,
    f"Every reading that we tried, as a mean over {main}; the paper's adjusted R² is 0.86. "
    "With many predictors and few patients, a model fits its training patients even when shuffled.",
)
highest = readings.loc[readings["R²"].idxmax()]
page.say(
    f"No reading gives an adjusted R² above **{readings['adjusted R²'].max():.2f}**."
    if readings["adjusted R²"].notna().any()
    else "These patients are too few to adjust R².",
    f"The highest plain R² is {highest['R²']:.2f}, and that reading gives "
    f"{highest['R², shuffled']:.2f} when shuffled.",
)

# %% [markdown]
# Table 5 can also be checked against itself, with no model at all.
# Since $R^2 = 1 - (\text{RMSE} / \text{SD})^2$, each pair of its figures says how large the gene's standard deviation (SD) must be.

# %% tags=["hide-input"]
table_5 = paper.RESULTS.loc[list(six)].rename(index=six)
spreads = pd.DataFrame({"published RMSE": table_5["LASSO rmse"]})
spreads["SD that Table 5 needs"] = table_5["LASSO rmse"] / np.sqrt(1 - table_5["LASSO adjusted_r2"])
for name in tested:
    spreads[f"SD of {name}"] = scales[name].std()

# %% tags=["remove-input"]
if six:
    caption = "How much each gene varies. Guessing its mean gives an RMSE of about its SD."
    page.table("gene_spreads", spreads.rename(index=label).rename_axis("gene"), caption)
if page.own_cohort:
    too_small = spreads.filter(like="SD of").max(axis=1) < spreads["SD that Table 5 needs"]
    worse = spreads["published RMSE"] > spreads["SD of intensities"]
    page.say(
        f"**{too_small.sum()} of the {len(six)}** genes vary less on both scales than Table 5 needs.",
        f"On the intensities of {len(intensity)} patients, the published RMSE is larger than the "
        f"gene's SD for {worse.sum()} of them, which would make R² negative.",
    )

# %% tags=["hide-input"]
def as_published(model, metric, published):
    """The single runs of whichever scale comes nearer to the published figure."""
    each = [Runs(over_genes(model, ev.AS_PUBLISHED, metric, runs=tested[s]), s) for s in tested]
    return min(each, key=lambda single: abs(single.spread.value - published))


def corrected(model, metric):
    return over_genes(model, ev.CORRECTED, metric)


evidence = {}
for model in ("LASSO", "ridge"):
    fit, error = (f"{model.lower()}_{metric}" for metric in ("r2", "rmse"))
    evidence[fit] = (
        as_published(model, "adjusted_r2", page.chapter.claims[fit]["published"]),
        ev.resampled_interval(corrected(model, "r2"), ratio).clipped(-np.inf, 1),
    )
    relative = corrected(model, "rmse") / corrected(ev.TRIVIAL, "rmse")
    evidence[error] = (
        as_published(model, "rmse", page.chapter.claims[error]["published"]),
        ev.resampled_interval(relative, ratio).clipped(0, np.inf),
    )
lasso, ridge = (over_genes(model, ev.AS_PUBLISHED, "adjusted_r2") for model in ("LASSO", "ridge"))
ahead = ev.resampled_interval(corrected("LASSO", "r2") - corrected("ridge", "r2"), ratio)
evidence["lasso_beats_ridge"] = Runs(lasso - ridge, scale), ahead
page.decide(**paper.if_measured(six, 6, **evidence))

# %% [markdown]
# ## All genes together
#
# Our genes were chosen with every patient's outcome, so for a leak-free answer we also choose them afresh in each training part.
# Shuffling cannot expose that kind of leak in the paper's genes, which were chosen before we got them.

# %%
lists = chosen_in_each(choose, patients.blocks["expression"], task, splits_with_outcome)
afresh = []
for split, columns in zip(splits, lists, strict=True):
    computed = computed_genes(models["LASSO"], clinical, expression[columns], split.train)
    truth = expression[columns].iloc[split.test]
    error = ((truth - computed.iloc[split.test]) ** 2).mean()
    afresh.append((1 - error / truth.var(ddof=0)).mean())

# %% tags=["hide-input"]
def mean_r2(protocol, columns=targets[main], model="LASSO"):
    by_split = over_genes(model, protocol, "r2", columns)
    return runs[columns[0], protocol].interval((model, protocol), by_split, within=(-np.inf, 1))


overall = [
    {"genes": name, "protocol": protocol} | vars(mean_r2(protocol, columns))
    for name, columns in targets.items()
    for protocol in (ev.PROTOCOLS if name == main else predictors)
]
nested = ev.resampled_interval(afresh, ratio).clipped(-np.inf, 1)
overall.append({"genes": "chosen in each training part", "protocol": ev.CORRECTED} | vars(nested))
overall = pd.DataFrame(overall)

# %% tags=["remove-input"]
measure = "Share of the genes' variation explained (R²; 1 is perfect)"
page.figure(
    "mean_r2",
    plots.intervals(overall, "genes", measure, hue="protocol", reference=0),
    overall,
    "LASSO's mean R² on test patients for each set of genes. The shuffled runs show what it scores "
    "when clinical data say nothing about the genes; any real signal is the distance from them.",
    alt="Mean R-squared of LASSO for each set of genes and each protocol.",
)

# %% [markdown]
# ## From the published number to the honest one
#
# We start from the most that the report could explain, and take away one advantage at a time.

# %% tags=["hide-input"]
claimed = page.chapter.claims["lasso_r2"]["published"]
steps = [{"step": "The paper's LASSO", "protocol": "published", "value": claimed}]
openings = {scale: "Best possible fit, scored on its own patients"}
if page.own_cohort:
    openings = {
        "intensities": f"Best possible fit to {len(intensity)} patients, scored on them",
        "log ratios, same patients": "With log ratios in place of intensities",
        scale: f"With all {len(clinical)} patients",
    }
for name, step in openings.items():
    value, _, shuffled = readings.loc[name, "least squares, training patients"]
    steps.append({"step": step, "protocol": ev.AS_PUBLISHED, "value": value, "shuffled": shuffled})
for protocol, step in (
    (ev.AS_PUBLISHED, "Scored on test patients, by LASSO"),
    (ev.CORRECTED, "Without the outcome among the predictors"),
):
    shuffled = mean_r2(f"{protocol}, shuffled").value
    steps.append({"step": step, "protocol": protocol, "shuffled": shuffled} | vars(mean_r2(protocol)))
guess = mean_r2(ev.CORRECTED, model=ev.TRIVIAL)
steps.append({"step": "Guessing the mean", "protocol": ev.TRIVIAL} | vars(guess))
steps = pd.DataFrame(steps)[["step", "protocol", "value", "low", "high", "shuffled"]]

# %% tags=["remove-input"]
ceiling, honest = steps.value[steps.protocol == ev.AS_PUBLISHED].max(), mean_r2(ev.CORRECTED)
arises = f"Even on its training patients, the report alone explains at most **{ceiling:.0%}**."
if page.own_cohort and readings["adjusted R²"].max() < table_5["LASSO adjusted_r2"].min():
    arises = f"We found no way to get it. {arises}"
if page.own_cohort and too_small.all():
    arises += " The errors that the paper prints are too large for its own figure."
which = "" if six else " in the genes chosen here"
page.story(
    steps,
    measure,
    claimed=f"The clinical report explains **{claimed:.0%}** of the variation in six genes.",
    arises=arises,
    left=f"In new patients the report explains **{honest.value:z.0%}** "
    f"({honest.low:z.0%} to {honest.high:z.0%}) of the variation{which}.",
    reference=0,
)

# %% [markdown]
# ## Verdicts


# %% tags=["remove-input"]
page.verdicts()

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Use the published penalty.**
# `y` is the first gene, and `ev.clinical_encoder().fit_transform(clinical)` is the report as numbers.
# Fit `Lasso(alpha=0.0032, max_iter=100_000)` to them, and set `used` to the number of weights that are not zero.

# %% tags=["solution"]
encoded = ev.clinical_encoder().fit_transform(clinical)
used = np.count_nonzero(Lasso(alpha=0.0032, max_iter=100_000).fit(encoded, y).coef_)
page.say(f"The published penalty keeps {used} of the {encoded.shape[1]} weights.")

# %% [markdown] tags=["solution"]
# A penalty is in the units of the gene and the predictors, so the same number can be harsh on one scale and do nothing on another.
# Where it keeps nearly every weight, LASSO is little more than least squares.

# %% tags=["check"]
reference = Lasso(0.0032, max_iter=100_000).fit(ev.clinical_encoder().fit_transform(clinical), y)
page.check(used, (reference.coef_ != 0).sum(), "Count the entries of `coef_` that are not zero.")
