# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # From twenty probes to six genes
#
# Gupta and Gupta (2020) select twenty {term}`probes <Probe>`, each a measurement of one gene's {term}`expression`, as {doc}`selection` shows.
# They then report that six genes explain 75% of the variance of those twenty, and that the six are uncorrelated.
# Here you will check both statements, and learn what principal components do and do not say about single genes.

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

# %% tags=["hide-input", "method"]
import numpy as np
import pandas as pd
from scipy import stats
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import Pipeline

from bclit import cohorts
from bclit import evaluation as ev
from bclit.claims import Runs, Unclear
from bclit.notebooks.gene_test import figures, paper, runs, study
from bclit.notebooks.gene_test.selection import selection_steps
from bclit.page import Page
from bclit.selection import ComponentGenes

# %%
page = Page("gene_test")
patients = page.load(cohort)
study.check_probes(patients)
task = study.outcome_task(patients, horizon, page)
_, expression, _ = study.everyone(patients)
splits, _ = study.make_splits(patients, task, test_size, repeats, seed)
study.say_who_else(page, patients)

# %% [markdown]
# ## Components are not genes
#
# Principal component analysis (PCA) finds the weighted sum of the probes that varies most between patients, then the next that is uncorrelated with it, and so on.
# Each component mixes all the probes, yet the paper's Table 3 names each component after one gene, without saying how that gene was picked.
# We assume this rule: each component is represented by the gene with the largest weight in it, leaving out genes that already represent an earlier component.
# We apply the rule both to the twenty probes that the paper lists ("the paper's probes") and to those that its method selected in our run ("our probes").

# %% tags=["method"]
def reduction_step(components=components):
    return "pca", ComponentGenes(components)

# %%
selection = selection_steps(
    max_missing, scale_probes, survivors, step, svm_c, signature_size, information
)
ours = runs.chosen_on_all(selection, patients.blocks["expression"], task)
found = paper.measured(patients, list(paper.TWENTY))
probes = {"our probes": ours, "the paper's probes": list(dict.fromkeys(found.values()))}
probes = {name: columns for name, columns in probes.items() if len(columns) >= 2}
reduce = Pipeline([("impute", SimpleImputer()), reduction_step()])

# %% tags=["hide-input"]
tables, picked = [], {}
for name, columns in probes.items():
    pca = reduce.fit(expression[columns])["pca"]
    picked[name] = [columns[i] for i in pca.selected_]
    table = pd.DataFrame({"source": name, "share": pca.explained_variance_ratio_})
    genes = pd.Series(picked[name]).map(patients.label_of)
    tables.append(table.assign(cumulative=table.share.cumsum(), gene=genes))
printed = paper.RESULTS[["variance", "cumulative"]].rename(columns={"variance": "share"})
printed = printed.assign(source="in the paper", gene=[paper.TWENTY[p][0] for p in paper.SIX])
scree = pd.concat([*tables, printed], ignore_index=True)
scree.insert(1, "component", scree.groupby("source").cumcount() + 1)

# %% tags=["remove-input"]
named = scree.replace({"source": {name: f"our PCA of {name}" for name in probes}})
page.table(
    "components",
    named.dropna(subset="gene")[["source", "component", "gene", "share", "cumulative"]].set_axis(
        ["source", "component", "gene that represents it", "share of variance", "running total"], axis=1
    ),
    "The first principal components. The rows marked “in the paper” are copied from its Table 3. A probe "
    "whose gene we cannot name appears under its code. The "
    "probes that the paper calls GSTM1 and BCL2 measure GSTM3 and BNIP3, the names that we use below.",
)
page.figure(
    "scree",
    figures.scree(named),
    named,
    "A scree plot of the same shares. A steep start means that the probes rise and fall together, so that a few "
    "components can describe them all.",
    alt="Share of variance against component number, for our probes, the paper's probes and the "
    "published values.",
)

# %% [markdown]
# To compute even one component, you still have to measure all the probes.
# A direct test of "six genes explain 75%" is to measure only the six genes in new patients, and see how much of the variance of all twenty they predict.
# So we split the patients many times, pick the genes and fit a linear regression on each training set, and test it on the remaining patients.


# %%
def explained_by_genes(block, split, genes=None):
    train, test = (
        block.iloc[rows].fillna(block.iloc[split.train].mean())
        for rows in (split.train, split.test)
    )
    genes = genes or block.columns[reduction_step()[1].fit(train).selected_]
    predicted = LinearRegression().fit(train[genes], train).predict(test[genes])
    return 1 - ((test - predicted) ** 2).sum().sum() / ((test - train.mean()) ** 2).sum().sum()


def in_new_patients(columns, genes=None):
    shares = [explained_by_genes(expression[columns], s, genes) for s in splits]
    return ev.resampled_interval(shares, ev.held_out_ratio(splits)).clipped(-np.inf, 1)


by_genes = {name: in_new_patients(columns) for name, columns in probes.items()}

# %% tags=["hide-input"]
by_components = scree[scree.component <= components].groupby("source").cumulative.max()
for name in probes:
    page.say(
        f"For {name}, the first {len(picked[name])} components hold {by_components[name]:.1%} of "
        "the variance.",
        f"In test patients, the genes that represent the components explain **{by_genes[name]:.1%}** "
        "of the probes' total variance.",
    )
theirs, six = "the paper's probes", paper.measured(patients, paper.SIX)
if theirs in probes and six:
    fixed = in_new_patients(probes[theirs], list(six.values()))
    same = len(set(six.values()) & set(picked[theirs]))
    page.say(
        f"The genes that our rule picks from the paper's probes include {study.some(same, len(six))}",
        "genes that the paper names.",
        f"In test patients, the genes that the paper names explain **{fixed:.1%}** of the total "
        "variance of its probes.",
    )

# %% tags=["hide-input"]
reading = "the paper's percentages describe principal components, and not single genes"
explained = Runs([by_components.get(theirs, np.nan)], reading), by_genes.get(theirs)
page.decide(**paper.if_measured(found, 20, six_explain=explained))

# %% [markdown]
# ## Are the six genes uncorrelated?
#
# Components are uncorrelated by construction, but the genes that represent them need not be.
# The paper calls its six genes uncorrelated, although its own Table 4 has correlations as large as 0.5.
# We compute the correlations of the same six genes in our data.
# We count the paper's result as *reproduced* if our correlations are no larger than its own: at most 0.55 in size, which is its 0.5 plus an allowance for rounding.
# Calling the genes uncorrelated is a stronger statement, so that claim *holds* only if no correlation exceeds 0.3.

# %%
values = expression[list(six.values())].set_axis(list(six), axis=1)
values = values.fillna(values.mean())
observed, published = values.corr(), paper.CORRELATIONS.loc[list(six), list(six)]

# %% tags=["remove-input"]
symbols, our_six = paper.SYMBOLS, picked["our probes"]
our_values = expression[our_six].rename(columns=paper.labels_for(patients, our_six))
matrices = {
    "In the paper (Table 4)": paper.CORRELATIONS.rename(index=symbols, columns=symbols),
    "The paper's genes, in this cohort": observed.rename(index=symbols, columns=symbols),
    "For comparison: the genes that represent our probes": our_values.corr(),
}
matrices = {title: matrix for title, matrix in matrices.items() if len(matrix) > 1}
stacked = pd.concat({title: matrix.stack() for title, matrix in matrices.items()})
page.figure(
    "correlations",
    figures.correlations(matrices),
    stacked.rename_axis(["matrix", "gene", "with"]).to_frame("correlation"),
    "Pearson correlations between pairs of genes, from −1 (blue) to 1 (red). If the genes were "
    "uncorrelated, every square off the diagonal would be pale.",
    alt="Heat maps of the correlations between the genes, as published and in this cohort.",
)

# %% [markdown]
# For the paper's genes, we sum up the correlations in this cohort by two numbers: the largest of them, and their mean absolute difference from those of Table 4.
# Van ’t Veer's arrays give two measurements of each probe: a *log ratio*, which compares the tumour with a pool of tumours, and an *intensity*, which is the probe's brightness.
# The paper used intensities, which we have for only 39 patients of that cohort; we have log ratios for all.
# The data files store the intensities as logarithms, and we do not know whether the paper converted them back.
# So on that cohort we try the log ratios, and the intensities with and without the logarithm, but the verdicts rest on the log ratios.

# %% tags=["hide-input"]
pairs = np.triu_indices(len(six), 1)
their_r = published.to_numpy()[pairs]


def r_of(table):
    return np.corrcoef(np.asarray(table).T)[pairs]


scales = {"this cohort's expression": values}
if page.own_cohort:
    intensity = cohorts.vantveer_intensities()[list(six)]
    scales = study.scales_of(values, intensity)
largest = distance = (ev.Estimate.exact(np.nan),) * 2
if len(six) > 1:
    readings = pd.DataFrame(
        [(len(t), np.abs(r_of(t)).max(), np.abs(r_of(t) - their_r).mean()) for t in scales.values()],
        pd.Index(scales, name="measurement"),
        ["patients", "largest correlation", "mean absolute difference from Table 4"],
    )
    reading = study.READING if page.own_cohort else ""
    first_row = {name: Runs(column[:1], reading) for name, column in readings.items()}
    ours_r = r_of(values)
    # Fisher's interval, widened to hold for all pairs at once.
    reach = stats.norm.ppf(1 - 0.025 / len(ours_r)) / np.sqrt(len(values) - 3)
    top = np.arctanh(np.abs(ours_r).max())
    in_others = ev.Estimate(*np.tanh([top, max(top - reach, 0), top + reach]))
    largest = first_row["largest correlation"], in_others
    distance = first_row["mean absolute difference from Table 4"], ev.bootstrap(
        lambda rows: np.abs(r_of(values.to_numpy()[rows]) - their_r).mean(), len(values), seed=seed
    )

# %% tags=["remove-input"]
if len(six) > 1:
    caption = "Correlations between the paper's genes, with a row for each way of measuring expression."
    caption += " The largest correlation ignores the sign."
    page.table("correlation_readings", readings, caption)
    gaps = np.abs(ours_r - their_r)
    first, second = (symbols[values.columns[side[gaps.argmax()]]] for side in pairs)
    clear, opposite = (np.abs(np.arctanh(ours_r)) > reach).sum(), (ours_r * their_r < 0).sum()
    page.say(
        f"With {next(iter(scales))}, {clear or 'none'} of the {len(ours_r)} pairs of genes are "
        "significantly correlated, allowing for the number of pairs tested.",
        f"Our correlation and the paper's have opposite signs in {study.some(opposite, len(ours_r))} pairs.",
        f"The largest difference is for {first} and {second}: **{ours_r[gaps.argmax()]:+.2f}** here against "
        f"{their_r[gaps.argmax()]:+.2f} in the paper.",
    )

# %% tags=["hide-input"]
if page.own_cohort:
    random = np.random.default_rng(seed)
    draws = random.multivariate_normal(np.zeros(6), published, (1000, len(intensity)))
    luck = np.quantile([np.abs(r_of(draw) - their_r).mean() for draw in draws], 0.975)
    page.say(
        f"Much of the disagreement comes from one gene, {symbols[paper.SIX[0]]}."
        if gaps[pairs[0] == 0].sum() > gaps.sum() / 2 else "",
        f"Without {symbols[paper.SIX[0]]}, the mean absolute difference for the log ratios "
        f"would go from {gaps.mean():.2f} to {gaps[pairs[0] > 0].mean():.2f}.",
    )
    gap = readings.loc["intensities", "mean absolute difference from Table 4"]
    page.say(
        f"With intensities we have only {len(intensity)} patients,",
        "so some difference from Table 4 is expected by chance.",
        "If Table 4 were exactly right, simulation shows that the mean absolute difference",
        f"would rarely exceed {luck:.2f}.",
        f"Ours is {gap:.2f}, so chance {'does not' if gap > luck else 'could'} explain it.",
    )
    if readings.loc["intensities", "mean absolute difference from Table 4"] < luck:
        distance = Unclear(distance[0], "Too few patients have intensities to tell."), distance[1]
page.decide(**paper.if_measured(six, 6, uncorrelated=largest, correlations=distance))

# %% [markdown]
# ## Verdicts

# %% tags=["remove-input"]
page.verdicts()

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Ask for more.**
# Set `needed` to the number of components that our probes, `expression[ours]`, need to reach 90% of their variance.
# Fit the pipeline `reduce` to them; its step `"pca"` then has each component's share in `explained_variance_ratio_`.

# %% tags=["solution"]
shares = reduce.fit(expression[ours])["pca"].explained_variance_ratio_
needed = int(np.searchsorted(shares.cumsum(), 0.9)) + 1
page.say(f"Reaching 90% takes {needed} of the {len(shares)} components.")

# %% [markdown] tags=["solution"]
# The less the probes move together, the more components it takes, and each still needs every probe to be measured.

# %% tags=["check"]
page.check(
    needed,
    scree.query("source == 'our probes' and cumulative >= 0.9").component.min(),
    "Count the first component at which the running total reaches 0.9.",
)
