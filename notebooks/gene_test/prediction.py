# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Predicting genes from clinical variables
#
# The main claim of Gupta and Gupta (2020) is that clinical variables, such as a tumour's size and grade, can predict the {term}`expression` of six genes.
# They report that these variables explain 78% to 91% of each gene's variance (an adjusted {term}`R² <R-squared>` of 0.78 to 0.91).
# Here you will fit their {term}`LASSO` and ridge regressions, and learn to compare a model's error with that of predicting the mean for everyone.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file; "auto" is the cohort of the paper, or its stand-in
seed: int = 0  # Seeds every split and shuffle (0 to 1000000000)
horizon: float = 5.0  # Years within which an event counts as a poor outcome (0.1 to 50)
repeats: int = 20  # Random splits into training and test patients (2 to 1000)
test_size: float = 0.3  # Share of the patients held out for testing (0.1 to 0.5)
max_missing: float = 0.8  # Probes missing in at least this share of patients are dropped (0.01 to 1)
scale_probes: bool = False  # Whether probes are scaled to equal variance; the paper does not say whether it scaled them
survivors: int = 100  # Probes that survive SVM-RFE (2 to 2000)
step: int = 1  # Probes that SVM-RFE drops between fits (1 to 100000)
svm_c: float = 1.0  # The penalty C of the SVM, which the paper does not give (0.000001 to 1000)
signature_size: int = 20  # Probes kept by mutual information (2 to 200)
information: str = "class"  # Whether probes are ranked by their mutual information with the outcome class or with the other genes (one of: class, genes)
components: int = 6  # Principal components, each represented by one gene (2 to 12)
genes: list[str] = []  # Further genes whose expression is to be predicted, by symbol or probe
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
task = study.outcome_task(patients, horizon, page)
clinical, expression, outcomes = study.everyone(patients)
splits, splits_with_outcome = study.make_splits(patients, task, test_size, repeats, seed)

# %% [markdown]
# ## Which genes we predict
#
# "The paper's genes" are the six that it names.
# "Our genes" are those that its method selects in our run, as in {doc}`selection` and {doc}`six_genes`; where we cannot name a gene, we give the code of its {term}`probe`.
# You can add others with the parameter `genes`.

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
# Both predict a gene's expression $y$ by a weighted sum $X\theta$ of the predictors.
# They choose the coefficients $\theta$ to minimise the squared error over $n$ patients, plus a {term}`penalty` on large coefficients whose strength is $\lambda$:
#
# $$
# \text{LASSO: } \frac{1}{2n} \lVert y - X\theta \rVert^2 + \lambda \sum_j |\theta_j| ,
# \qquad
# \text{ridge: } \lVert y - X\theta \rVert^2 + \lambda \sum_j \theta_j^2 .
# $$
#
# LASSO's penalty sets some coefficients to exactly zero, while ridge only shrinks them.
# These are scikit-learn's formulas.
# The paper prints the LASSO formula without the factor $1/2n$, which would change the size of $\lambda$; we assume that its software included the factor.
# The paper does not say whether it scaled the predictors to equal variance; we scale them, unless you set `standardise` to false.
# {term}`Cross-validation` within the training patients chooses $\lambda$.
# We compare the two regressions with a *trivial* model, which predicts the training patients' mean for everyone.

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
# We split the patients into a training set and a test set many times, and follow two protocols.
#
# - In **our run of the paper's steps** ("as published" in the tables), the predictors include two outcomes: metastasis and length of follow-up. Nobody knows these at diagnosis, but the paper says that it predicts from "all clinical attributes", and in its data set those attributes include both outcomes.
# - In the **corrected** analysis, we use only the clinical variables, which are known at diagnosis.
#
# We also run both protocols on *shuffled* data, in which each patient is given another's predictors, so that there is nothing to find.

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
# As $\lambda$ falls, predictors enter the LASSO model one at a time.
# The paper's cross-validation chose $\lambda = 0.0032$.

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
path = path[path.loc[:, [page.shows(count) for count in apart]].abs().max().nlargest(8).index]
path[figures.ERROR] = search.mse_path_.mean(axis=1)

# %% tags=["remove-input"]
key = (
    " Among the predictors, “er” and “pr” are oestrogen and progesterone receptors, “lymphocytic "
    "infiltrate” is immune cells in the tumour, “angioinvasion” is growth into vessels, and a “brca "
    "carrier” has an inherited BRCA mutation."
)
page.figure(
    "lasso_path",
    figures.lasso_path(path, search.alpha_, page.chapter.claims["penalty"]["published"]),
    path,
    f"LASSO for the gene {label[first]}, fitted once to all patients. The left panel shows the "
    "largest coefficients, which move away from zero as the penalty falls (“outcome: time” is the "
    "length of follow-up). The right panel shows the cross-validated error; the penalty with the "
    "lowest error is chosen." + (key if page.own_cohort else ""),
    alt="LASSO weights and cross-validated error against the penalty, with the chosen and "
    "published penalties marked.",
)

# %% [markdown]
# The paper gives one penalty for its six regressions, and does not say whether it belongs to one gene or is typical of all.
# We show every gene, but judge the claim by the average of their penalties, since with six tries one gene could match by luck.
# We take the geometric mean, because penalties are compared on a log scale.

# %% tags=["hide-input"]
chosen = pd.DataFrame(
    {label[g]: runs[g, ev.AS_PUBLISHED].kept["LASSO", ev.AS_PUBLISHED] for g in targets[main]}
)
chosen["geometric mean of the genes"] = np.exp(np.log(chosen).mean(axis=1))
page.table(
    "penalty_readings",
    pd.DataFrame({"gene": chosen.columns, "penalty chosen": [Runs(v).spread for v in chosen.T.values]}),
    "The penalty that cross-validation chose in our run of the paper's steps: its mean over the "
    "splits, with the 2.5th and 97.5th percentiles in brackets.",
    digits=4,
)
typical = Runs(chosen.iloc[:, -1], "the one penalty that the paper reports is typical of all six genes")
page.decide(**paper.if_measured(six, 6, penalty=(typical, typical)))

# %% [markdown]
# ## How good are the predictions?
#
# {term}`R² <R-squared>` is the share of a gene's variance that the predictions explain.
# It is 1 for perfect predictions, 0 for predicting the test patients' mean for each of them, and below 0 for predictions that are worse than that.
# The root mean squared error, or {term}`RMSE`, is the typical size of an error, in the units of expression.
# The paper calls an RMSE under 0.5 acceptable, but that limit depends on the units.
# We call a regression accurate only if its RMSE is at least 25% lower than the trivial model's.
#
# The paper reports *adjusted* R², which subtracts an allowance for the number of predictors.
# That allowance is meant for the patients to whom a model was fitted.
# R² on test patients needs no adjustment, and in a small test set adjusting lowers it a great deal.
# So we adjust R² only in the tables and verdicts that compare it with the paper's.

# %% tags=["hide-input"]
printed = [
    {"gene": label[column], "probe": column, "protocol": "in the paper", "value": value}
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
fits = figures.against_guessing(shown[(shown.metric == "r2") | (shown.protocol == "in the paper")])
fits = fits[fits.metric != "rmse"]
page.figure(
    "adjusted_r2",
    plots.intervals(fits, "gene", "R² on test patients (1 is perfect)", "series", "model", 0.7),
    fits,
    f"R² for {main}, as a mean over {repeats} splits with its 95% interval; compare the paper's "
    "Figure 4. The dashed line is 0.7, which the paper calls acceptable. The stars are the paper's "
    "adjusted R². Our values are plain R², and adjusting would lower them.",
    alt="R-squared of LASSO and ridge for each gene: in the paper, in our run of its steps, and "
    "corrected.",
)

# %% tags=["remove-input"]
errors = figures.against_guessing(shown[shown.metric == "rmse"])
page.figure(
    "rmse",
    plots.intervals(errors, "gene", "RMSE on test patients (expression)", "series", "model"),
    errors,
    f"RMSE for {main}, with 95% intervals; compare the paper's Figures 5 and 6. A regression is "
    "useful only if its RMSE lies to the left of that of the trivial model, which predicts the "
    "same value for everyone.",
    alt="RMSE of LASSO and ridge for each gene, beside the published values and the error of "
    "predicting the mean.",
)

# %% tags=["remove-input"]
for model, table in (("LASSO", 5), ("ridge", 6)):
    rows = scores[scores.model == model].sort_values("metric", kind="stable")
    page.table(
        f"{model.lower()}_scores",
        rows[["gene", "metric", "protocol", "value", "low", "high"]],
        f"How well {model} regression predicts each gene in test patients, with 95% intervals; "
        f"“in the paper” is copied from its Table {table}, and “as published” is our run of its steps. "
        "A dash marks a value that was not reported or computed.",
        across="protocol",
    )

# %% [markdown]
# ## Could another analysis give the paper's R²?
#
# The paper might have tested its models on the patients to whom they were fitted.
# On those patients, no weighted sum of the predictors has a higher R² than ordinary regression (*least squares*), which therefore sets an upper limit for LASSO and ridge at every penalty.
# The paper took its six genes from a list of twenty probes, so we also try adding the other nineteen to each gene's predictors.
# The paper does not mention using probes as predictors, and a gene test that had to measure those probes would save no laboratory work.
#
# Van ’t Veer's arrays give two measurements of each probe: a *log ratio*, which compares the tumour with a pool of tumours, and an *intensity*, which is the probe's brightness.
# The paper used intensities, which we have for only 39 patients of that cohort; we have log ratios for all.
# The data files store the intensities as logarithms, and we do not know whether the paper converted them back.
# So on that cohort we try the log ratios, and the intensities with and without the logarithm, but the verdicts rest on the log ratios.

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
        rows[name, "LASSO, on test patients"] = plain, adjusted, shuffled if name == scale else np.nan
    rows[name, "least squares, on training patients"] = least_squares(table, False)
    rows[name, "least squares with the other probes added, on training patients"] = least_squares(table, True)
tried = pd.MultiIndex.from_tuples(rows, names=["measurement", "model, and where it is tested"])
readings = pd.DataFrame(list(rows.values()), tried, ["R²", "adjusted R²", "R² when shuffled"])

# %% tags=["remove-input"]
page.table(
    "regression_readings",
    readings,
    f"R² for every analysis that we tried, averaged over {main}; the paper's mean adjusted R² is 0.86. "
    "In the last column the data are shuffled among the patients, so there is nothing to find; with "
    "many predictors and few patients, R² on training patients is high even then. Adjusted R² has no "
    "lower limit, and falls far below zero when a test set has hardly more patients than there are predictors.",
)
best = readings["R²"].idxmax()
highest = readings.loc[best]
page.say(
    f"No analysis gives an adjusted R² above **{readings['adjusted R²'].max():.2f}**."
    if readings["adjusted R²"].notna().any()
    else "These patients are too few to adjust R².",
    f"The highest plain R² is {highest['R²']:.2f}, and that analysis gives "
    f"{highest['R² when shuffled']:.2f} when shuffled.",
    "Its predictors include the other probes, so it does not show what clinical variables alone can predict."
    if "other probes" in best[1] else "",
)

# %% [markdown]
# The paper's Table 5, which gives LASSO's R² and RMSE for each gene, can also be checked without fitting any model.
# Since $R^2 = 1 - (\text{RMSE} / \text{SD})^2$, those two numbers imply a standard deviation (SD) for the gene, which we can compare with the data.

# %% tags=["hide-input"]
table_5 = paper.RESULTS.loc[list(six)].rename(index=six)
spreads = pd.DataFrame({"RMSE in the paper": table_5["LASSO rmse"]})
spreads["SD implied by the paper"] = table_5["LASSO rmse"] / np.sqrt(1 - table_5["LASSO adjusted_r2"])
for name in tested:
    spreads[f"SD of {name}"] = scales[name].std()

# %% tags=["remove-input"]
if six:
    caption = "How much each gene varies. Predicting its mean gives an RMSE of about its SD."
    page.table("gene_spreads", spreads.rename(index=label).rename_axis("gene"), caption, digits=3)
if page.own_cohort:
    too_small = spreads.filter(like="SD of").max(axis=1) < spreads["SD implied by the paper"]
    worse = spreads["RMSE in the paper"] > spreads["SD of intensities"]
    page.say(
        f"Whether we use log ratios or intensities, **{study.some(too_small.sum(), len(six))}** genes "
        "vary less than Table 5 implies.",
        f"For {study.some(worse.sum(), len(six))}, the paper's RMSE is larger than the SD of the "
        "intensities that we have. If the paper's intensities varied as little as ours, errors that "
        "large would give a negative R².",
    )

# %% tags=["hide-input"]
reading = study.READING if page.own_cohort else ""


def as_published(model, metric):
    return over_genes(model, ev.AS_PUBLISHED, metric)


def corrected(model, metric):
    return over_genes(model, ev.CORRECTED, metric)


evidence = {}
for model in ("LASSO", "ridge"):
    evidence[f"{model.lower()}_r2"] = (
        Runs(as_published(model, "adjusted_r2"), reading),
        ev.resampled_interval(corrected(model, "r2"), ratio).clipped(-np.inf, 1),
    )
    relative = corrected(model, "rmse") / corrected(ev.TRIVIAL, "rmse")
    evidence[f"{model.lower()}_rmse"] = (
        Runs(as_published(model, "rmse"), reading, as_published(ev.TRIVIAL, "rmse").mean()),
        ev.resampled_interval(relative, ratio).clipped(0, np.inf),
    )
lasso, ridge = (as_published(model, "adjusted_r2") for model in ("LASSO", "ridge"))
ahead = ev.resampled_interval(corrected("LASSO", "r2") - corrected("ridge", "r2"), ratio)
evidence["lasso_beats_ridge"] = Runs(lasso - ridge, reading), ahead
page.decide(**paper.if_measured(six, 6, **evidence))

# %% [markdown]
# ## Are our genes easier to predict than the paper's?
#
# Our genes were selected using the outcomes of all patients, including the test patients.
# That is a form of {term}`leakage`, and dropping the outcomes from the predictors does not remove it.
# So we also select our genes afresh in each training set.
# We cannot do the same for the paper's genes, because they are a fixed list that its authors chose.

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
overall.append({"genes": "our genes, selected in each training set", "protocol": ev.CORRECTED} | vars(nested))
overall = pd.DataFrame(overall)

# %% tags=["remove-input"]
measure = "Share of the genes' variance explained (mean R²)"
page.figure(
    "mean_r2",
    plots.intervals(overall, "genes", measure, hue="protocol", reference=0),
    overall,
    "LASSO's R² on test patients, as a mean over each set of genes, with 95% intervals. The "
    "shuffled runs show the R² to expect when the clinical variables say nothing about the genes.",
    alt="Mean R-squared of LASSO for each set of genes and each protocol.",
)
page.say(
    f"From clinical variables alone, LASSO predicts our genes with a mean R² of {nested:.2f} when they "
    "are selected in each training set.",
    f"For the paper's genes, it is {mean_r2(ev.CORRECTED):.2f}." if six else "",
)

# %% [markdown]
# ## From the paper's result to the corrected one
#
# We start with least squares, or ordinary regression, tested on its own training patients, which gives the claim its best chance.
# Then we change one thing at a time until we reach the corrected estimate.

# %% tags=["hide-input"]
claimed = page.chapter.claims["lasso_r2"]["published"]
steps = [{"step": "In the paper (adjusted R²)", "protocol": "in the paper", "value": claimed}]
openings = {scale: "Ordinary regression on clinical variables and outcomes, tested on the patients that it learnt from"}
if page.own_cohort:
    openings = {
        "intensities": "Ordinary regression on clinical variables and outcomes, fitted and tested "
        f"on the same {len(intensity)} patients",
        "log ratios, only in patients who also have intensities": "Measure genes against a pool of "
        "tumours (log ratio), not by probe brightness (intensity)",
        scale: f"Use all {len(clinical)} patients",
    }
for name, step in openings.items():
    value, _, shuffled = readings.loc[name, "least squares, on training patients"]
    steps.append({"step": step, "protocol": ev.AS_PUBLISHED, "value": value, "shuffled": shuffled})
known, filled = predictors[ev.AS_PUBLISHED], expression[targets[main]]
filled = filled.fillna(filled.mean())
value = np.mean([clone(models["LASSO"]).fit(known, g).score(known, g) for _, g in filled.items()])
steps.append({"step": "Use the paper's kind of regression (LASSO)", "protocol": ev.AS_PUBLISHED, "value": value})
for protocol, step in (
    (ev.AS_PUBLISHED, "Test on new patients"),
    (ev.CORRECTED, "Stop using the patients' outcomes to predict their genes"),
):
    shuffled = mean_r2(f"{protocol}, shuffled").value
    steps.append({"step": step, "protocol": protocol, "shuffled": shuffled} | vars(mean_r2(protocol)))
guess = mean_r2(ev.CORRECTED, model=ev.TRIVIAL)
steps.append({"step": "For comparison: giving everyone the average", "protocol": ev.TRIVIAL} | vars(guess))
steps = pd.DataFrame(steps)[["step", "protocol", "value", "low", "high", "shuffled"]]

# %% tags=["remove-input"]
ceiling, left = steps.value[steps.protocol == ev.AS_PUBLISHED].max(), mean_r2(ev.CORRECTED)
arises = (
    f"Regressions on clinical variables explain at most **{ceiling:.0%}**, even when they are also told each patient's "
    "outcome, and are tested on the patients that they learnt from."
)
if page.own_cohort and readings["adjusted R²"].max() < table_5["LASSO adjusted_r2"].min():
    arises = f"We found no way to get it. {arises}"
if page.own_cohort and too_small.all():
    arises += (
        f" In our data these genes vary so little that errors as large as the paper reports would "
        f"rule out {claimed:.0%}."
    )
page.story(
    steps,
    measure,
    claimed=f"Clinical variables, such as tumour size and grade, explain **{claimed:.0%}** of the "
    "variance in the activity of six genes (adjusted R²).",
    arises=arises,
    left=f"In new patients, clinical variables explain **{left:.0%}** of the variance in "
    f"{'those genes' if six else 'the genes selected here'} (R²).",
    reference=0,
)

# %% [markdown]
# ## Verdicts


# %% tags=["remove-input"]
page.verdicts()

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Use the paper's penalty.**
# `y` is the expression of the first gene, and `ev.clinical_encoder().fit_transform(clinical)` gives the clinical variables as scaled numbers.
# Fit `Lasso(alpha=0.0032, max_iter=100_000)` to them, and set `used` to the number of coefficients that are not zero.

# %% tags=["solution"]
encoded = ev.clinical_encoder().fit_transform(clinical)
used = np.count_nonzero(Lasso(alpha=0.0032, max_iter=100_000).fit(encoded, y).coef_)
page.say(f"The paper's penalty keeps {used} of the {encoded.shape[1]} coefficients.")

# %% [markdown] tags=["solution"]
# A penalty is in the units of the gene and the predictors, so the same number can be harsh on one scale and do nothing on another.
# Where it keeps nearly every coefficient, LASSO is little more than least squares.

# %% tags=["check"]
reference = Lasso(0.0032, max_iter=100_000).fit(ev.clinical_encoder().fit_transform(clinical), y)
page.check(used, (reference.coef_ != 0).sum(), "Count the entries of `coef_` that are not zero.")
