# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Many more genes than patients
#
# A tumour's genes can be measured by the thousand, but patients come by the hundred.
# In a table of that shape, luck alone produces patterns that look like discoveries.
# You will test every gene, learn how many findings to believe, and see why two sound studies can publish different lists.
# This lesson builds on {doc}`/notebooks/primers/cox` and {doc}`/notebooks/primers/judging`.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file; "auto" is the example cohort of each lesson
seed: int = 0  # Seeds every split and shuffle (0 to 1000000000)
list_length: int = 70  # Genes selected in each half of the cohort (5 to 500)

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from scipy import stats
from sklearn.feature_selection import f_regression

from bclit import evaluation as ev
from bclit import plots
from bclit.baselines import Cox
from bclit.notebooks.primers import figures, lesson
from bclit.page import Page

page = Page("primers")
patients = lesson.load(page, cohort, lesson.with_genes, seed)

# %% [markdown]
# ## What is in the table?
#
# A cell uses a gene by copying it into RNA, so the amount of that RNA, the gene's {term}`expression <Expression>`, shows how active it is.
# A *microarray* is a chip that measures it with one {term}`probe <Probe>` or more for each gene.
# The values are usually logarithms, often of a ratio to a reference sample, so 0 need not mean "off".

# %%
genes, y = patients.blocks["expression"].to_numpy(), patients.y

# %% tags=["remove-input"]
page.say(
    f"The table has {len(genes):,} rows of patients and **{genes.shape[1]:,} columns** of genes.",
    "Any gene with missing values or little variation has been left out.",
    f"Only **{y['event'].sum()}** patients had the event, and it is the events that carry most of "
    "the information.",
)

# %% [markdown]
# ## Test every gene
#
# We need a quick measure of how badly each patient fared, which allows for censoring.
# For one patient, add up the cohort's {term}`hazard <Hazard>` over the time for which she was watched.
# The sum, such as 0.3, is her expected number of events: it is larger the longer she was at risk.
# Her *martingale residual* is her actual number, 1 or 0, minus that.
# An early event gives nearly +1, and a long follow-up without one gives a negative number.
#
# Then we correlate every gene with the residual.
# A gene that is unusually high or low in the patients who fared badly gets a small *p-value*: the chance of so strong a correlation if the gene did not matter.


# %%
def residual(y):
    steps = pd.DataFrame(y).groupby("time").event.agg(["sum", "size"])
    expected = (steps["sum"] / steps["size"][::-1].cumsum()).cumsum()
    return y["event"] - expected.loc[y["time"]].to_numpy()


def p_values(genes, y):
    r = stats.zscore(residual(y)) @ stats.zscore(genes) / len(y)
    t = r * np.sqrt((len(y) - 2) / (1 - r**2))
    return 2 * stats.t.sf(np.abs(t), len(y) - 2)


p = p_values(genes, y)
np.testing.assert_allclose(p, f_regression(genes, residual(y))[1], atol=1e-6)

# %% [markdown]
# The last line checks our p-values against scikit-learn's.
# Before we admire the results, let us see what luck alone gives: shuffle the outcomes among the patients, so that no gene can matter, and test again.

# %%
rng = np.random.default_rng(seed)
p_shuffled = np.array([p_values(genes, rng.permutation(y)) for _ in range(20)])

# %% tags=["remove-input"]
heights = figures.p_value_counts(p, p_shuffled)
page.figure(
    "p_values",
    figures.p_value_histograms(heights),
    heights,
    "Each bar counts the genes in one range of p-values. The dashed line is the count to expect "
    "if no gene mattered. Genes that do matter pile up on the left, at small p-values.",
    alt="Histograms of the genes' p-values with real and with shuffled outcomes.",
)
lucky = (p_shuffled < 0.05).sum(axis=1)
page.say(
    f"With real outcomes, {(p < 0.05).sum():,} genes have p below 0.05.",
    f"With shuffled outcomes **{lucky.mean():,.0f}** do, on average, and every one of those is "
    "false.",
    f"Theory expects one gene in twenty, or {len(p) / 20:,.0f}.",
    f"The average of only {len(lucky)} shuffles can be far from that, because correlated genes "
    "tend to pass or fail together, so the count varies widely between shuffles: here from "
    f"{lucky.min():,} to {lucky.max():,}.",
)

# %% [markdown]
# ## How many can we believe?
#
# If we accept the $k$ best of $m$ genes, and the worst of them has the p-value $p$, about $m p$ useless genes would do as well by luck.
# So a share of about $m p / k$ of our list may be false.
# Benjamini and Hochberg's rule takes the longest list for which this *false discovery rate* is at most, say, 5%.

# %%
k = np.arange(1, len(p) + 1)
false_share = len(p) * np.sort(p) / k
discoveries = k[false_share <= 0.05].max(initial=0)

assert discoveries == (stats.false_discovery_control(p) <= 0.05).sum()

# %% tags=["remove-input"]
empty = sum(stats.false_discovery_control(row).min() > 0.05 for row in p_shuffled)
page.say(
    f"The rule accepts **{discoveries:,}** genes, as SciPy's version does. In {empty} of the "
    f"{len(p_shuffled)} shuffles it rightly accepts none."
)

# %% [markdown]
# ## From genes to a prediction
#
# A {term}`signature <Signature>` is a model built on the best few genes.
# With about as many genes as events, a Cox model can put its training patients in almost perfect order, whatever the genes are.
# The usual cure is a ridge {term}`penalty <Penalty>`, `alpha`, which charges for the square of each coefficient and so keeps them all small.
#
# We try a negligible and a strong penalty on ten random splits into training and test patients, choosing the genes afresh from the training patients of each.
# The measure is the {term}`C-index`, the share of pairs of patients that a model puts in the right order.

# %%
penalties = {"Almost no penalty": 0.01, "Strong penalty": 300}
splits = ev.holdout(y["event"], test_size=0.3, repeats=10, seed=seed)
rows = []
for split in splits:
    train, test = split.train, split.test
    ranked = np.argsort(p_values(genes[train], y[train]))
    for size in (1, 3, 10, 30, 100):
        X = genes[:, ranked[:size]]
        for penalty, alpha in penalties.items():
            model = Cox(alpha=alpha).fit(X[train], y[train])
            rows.append((size, penalty, "test", model.score(X[test], y[test])))
            rows.append((size, penalty, "training", model.score(X[train], y[train])))

# %% tags=["hide-input"]
scores = pd.DataFrame(rows, columns=["genes", "penalty", "tested on", "c"])
summary = pd.DataFrame(
    [
        {"genes": size, "penalty": penalty, "tested on": f"{part} patients"}
        | vars(ev.resampled_interval(own.c, ev.held_out_ratio(splits), within=(0, 1)))
        for (size, penalty, part), own in scores.groupby(["genes", "penalty", "tested on"])
    ]
)

# %% tags=["remove-input"]
figure = plots.curves(
    summary,
    "genes",
    "Genes in the model (count)",
    "C-index (0 to 1)",
    hue="tested on",
    panel="penalty",
    log_x=True,
)
for ax in figure.axes:
    ax.set_ylim(min(0.48, summary.low.min()), 1.01)
page.figure(
    "overfitting",
    figure,
    summary,
    "The mean C-index with its 95% confidence band; guessing gives 0.5. The gap between the "
    "training and test lines is overfitting: what a model has learnt that does not hold for new "
    "patients.",
    alt="Training and test C-index against the number of genes, with a weak and a strong "
    "penalty.",
)
largest = summary[summary.genes == 100].set_index(["penalty", "tested on"]).value
page.say(
    *(
        f"With 100 genes and {words}, the model has a C-index of "
        f"{largest[penalty, 'training patients']:.2f} on the training patients and "
        f"**{largest[penalty, 'test patients']:.2f}** on the test patients."
        for penalty, words in (
            ("Almost no penalty", "almost no penalty"),
            ("Strong penalty", "a strong penalty"),
        )
    )
)

# %% [markdown]
# ## Would another study find the same genes?
#
# Split the patients into two halves, as if two research groups had run the same study, and let each publish its best genes.
# `ev.holdout` calls the halves `train` and `test`, but here they play the same part.

# %%
halves = ev.holdout(y["event"], test_size=0.5, repeats=1, seed=seed)[0]
one, other = (
    np.argsort(p_values(genes[half], y[half]))[:list_length]
    for half in (halves.train, halves.test)
)
in_both = len(set(one) & set(other))

# %% tags=["remove-input"]
page.say(
    f"The two lists of {list_length} genes have **{in_both}** in common.",
    f"Lists drawn at random would share {list_length**2 / len(p):.1f} on average.",
)

# %% [markdown]
# Lists can differ without either being wrong.
# Many genes rise and fall together, such as those of cell division, and where hundreds carry much the same signal, chance decides which come top.
# So a signature that predicts well has not thereby found *the* genes that matter.
#
# ## What to remember
#
# - Test thousands of genes, and one in twenty of the useless ones passes at 0.05. Control the false discovery rate.
# - With this many columns, a good fit to the training patients shows nothing.
# - Shuffling the outcomes shows what a method finds when there is nothing to find.
#
# We took care to choose the genes from training patients alone.
# {doc}`/notebooks/primers/leakage` shows what happens otherwise.

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. A stricter rule.**
# Bonferroni's rule keeps the chance of even one false gene below 5%, by dividing 0.05 by the number of tests.
# Set `strict` to the number of genes that pass it.

# %% tags=["solution"]
strict = (p < 0.05 / len(p)).sum()
page.say(f"It accepts {strict} genes, and Benjamini and Hochberg's rule {discoveries}.")

# %% [markdown] tags=["solution"]
# It never accepts more than Benjamini and Hochberg's rule does, and the price of its caution is that it also rejects some genes that do matter.

# %% tags=["check"]
page.check(
    strict,
    np.searchsorted(false_share * k, 0.05),
    "Count the values of `p` below the divided threshold.",
)

# %% [markdown] tags=["exercise"]
# **2. Different genes, the same message?**
# The two gene lists are in the variables `one` and `other`.
# Fit two `Cox(alpha=300)` models: the first to the list `one` and the patients in `halves.train`, and the second to the list `other` and the patients in `halves.test`.
# Have both `predict` for all patients, and set `agreement` to the correlation of their risk scores.

# %% tags=["solution"]
risks = [
    Cox(alpha=300).fit(genes[half][:, own], y[half]).predict(genes[:, own])
    for own, half in ((one, halves.train), (other, halves.test))
]
agreement = np.corrcoef(risks)[0, 1]
page.say(f"The correlation is {agreement:.2f}, with {in_both} of {list_length} genes in common.")

# %% [markdown] tags=["solution"]
# If the correlation is high although the lists barely overlap, then their different genes reflect the same biological process.

# %% tags=["check"]
first = Cox(alpha=300).fit(genes[np.ix_(halves.train, one)], y[halves.train])
second = Cox(alpha=300).fit(genes[np.ix_(halves.test, other)], y[halves.test])
page.check(
    agreement,
    stats.pearsonr(genes[:, one] @ first.coef_, genes[:, other] @ second.coef_)[0],
    "Fit each list on its own half, but predict for everyone; use Pearson's correlation.",
    tolerance=0.005,
)
