# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The recipe behind most signature papers
#
# A great many papers find a gene {term}`signature <Signature>`, a short list of genes that predicts an outcome, by the same four steps.
# They test each gene alone, combine those that pass into a risk score by regression, split the patients at the median score, and report how well that score did *in the same patients*.
# This page runs those steps on real outcomes and on outcomes that mean nothing, then corrects them and compares the result with a model that uses no genes.
#
# If you are reviewing such a manuscript, give its numbers as parameters, and the page will say how often *noise* (genes with no link to the outcome) does as well:
#
# ```console
# $ bclit build across_papers/recipe -p manuscript_patients 150 -p manuscript_genes 1000 -p screening_p 0.01 -p claimed_auc 0.85
# ```
#
# If you give no numbers, the page uses those of an invented manuscript.
# To run the steps on other patients, name a {term}`cohort <Cohort>` with `-p cohort`.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file of your own; "auto" uses only built-in ones
seed: int = 0  # Seeds every split, model and random list (0 to 1000000000)
horizon: float = 5.0  # Years within which events are predicted (0.1 to 50)
manuscript_patients: int = 250  # The recipe: patients in the manuscript, drawn from the cohort (30 to 100000)
manuscript_genes: int = 1500  # The recipe: genes that the manuscript tested, drawn from the cohort's (2 to 100000)
screening_p: float = 0.05  # The recipe: the p-value under which a gene passes the first step (0.000001 to 1)
claimed_auc: float = 0.75  # The recipe: the AUC that the manuscript reports for its own patients (0.5 to 1)
recipe_shuffles: int = 100  # The recipe: times that it is run on shuffled outcomes (2 to 10000)

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from scipy import stats
from sklearn.feature_selection import SelectFpr
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

from bclit import evaluation as ev
from bclit import plots
from bclit.baselines import ElasticNetCox
from bclit.errors import UnsuitableCohortError
from bclit.page import Page
from bclit.survival.base import read_outcomes

page = Page("across_papers")
whole = page.load(cohort, paper="nki", stand_in="gse4335")

rng = np.random.default_rng(seed)
patients = whole.take(rng.permutation(len(whole)) < manuscript_patients)
measured = patients.blocks["expression"].dropna(axis=1, how="all")
genes = measured.to_numpy()[:, rng.permutation(measured.shape[1]) < manuscript_genes]
y = patients.y
(years,) = ev.time_grid(y, horizon, points=1)
events = (y["event"] & (y["time"] <= years)).sum()
if events < 10:
    raise UnsuitableCohortError("Too few patients had the event. Take more, or a longer horizon.")

page.say(
    f"To imitate the manuscript, we pick {len(y):,} of the cohort's patients",
    f"and {genes.shape[1]:,} of its genes at random.",
    f"The event is {patients.endpoint}, and {events:,} patients had it within {years:.3g} years.",
    f"The cohort has fewer than the {manuscript_patients:,} patients asked for, and noise usually "
    "does better in fewer patients." * (len(y) < manuscript_patients),
    f"It has fewer than the {manuscript_genes:,} genes asked for, and noise usually does worse with "
    "fewer genes."
    * (genes.shape[1] < manuscript_genes),
)

# %% [markdown]
# ## The recipe, as it is usually reported
#
# The first step, called *screening*, tests each gene in a {term}`Cox model` of its own and keeps those with a small p-value.
# The second fits a {term}`LASSO` to the genes that passed: a Cox model whose penalty sets many coefficients to zero.
# Its prediction for a patient is her *risk score*.


# %%
def univariable_cox(genes, y):
    """The score test of each gene in a Cox model of its own."""
    order, risk_sets = read_outcomes(y, len(y))
    z = np.abs(risk_sets.z_scores(genes[order]))
    return z, 2 * stats.norm.sf(z)


def screen(genes, y):
    z, p = univariable_cox(genes, y)
    p[z.argmax()] = 0  # The best gene always passes, so that there is a model.
    return z, p


recipe = make_pipeline(
    SimpleImputer(),
    SelectFpr(screen, alpha=screening_p),
    ElasticNetCox(l1_ratio=1, cv=5),
)

# %% [markdown]
# The third step calls the half with the higher scores "high risk", and compares the two halves by the {term}`log-rank test <Log-rank test>`.
# The fourth gives the {term}`AUC`: the chance that a patient who had the event by a fixed time scored higher than one who did not.
# Guessing gives an AUC of 0.5, and a perfect score 1.
# Measures taken in the patients to whom a model was fitted are called its {term}`apparent performance <Apparent performance>`.

# %%
def log_rank_p(tested):
    """For two groups, the score test of a Cox model is the log-rank test."""
    high = tested.risk > tested.risk.median()
    return univariable_cox(high.to_numpy(float)[:, None], y[tested.row])[1].item()


task = ev.Survival(y, [years])
apparent = ev.evaluate(
    {"signature": recipe}, genes, task, None, ev.APPARENT, keep=lambda fitted: fitted[-1].coef_
)
usual = ("signature", ev.APPARENT)
usual_auc = apparent.estimate(usual, "auc")
usual_p = log_rank_p(apparent.pooled(usual))

# %% tags=["hide-input"]
if apparent.withheld:
    raise UnsuitableCohortError(apparent.withheld[0])
(coefficients,) = apparent.kept[usual]


def as_power(p):
    power = str(int(np.ceil(np.log10(max(p, 1e-300))))).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return f"{p:.3f}" if p >= 0.001 else f"under 10{power}"


page.say(
    f"Screening passes {len(coefficients):,} of the genes, and the LASSO keeps "
    f"{np.count_nonzero(coefficients):,} of those.",
    f"The paper would report an AUC of **{usual_auc:.2f}** at {years:.3g} years, with a log-rank "
    f"p-value of {as_power(usual_p)}.",
    "Here and below, the numbers in brackets are a 95% confidence interval.",
)

# %% [markdown]
# ## The same recipe, with nothing to find
#
# Now we pair each patient's outcome with the genes of another patient, picked at random, so that no gene can say anything about her outcome.
# A sound method would give an AUC near 0.5 on these {term}`shuffled outcomes <Shuffled outcomes>`, and a p-value under 0.05 only one time in twenty.

# %%
shuffles = ev.holdout(task.strata, repeats=recipe_shuffles, seed=seed)
noise = ev.evaluate({"signature": recipe}, genes, task, shuffles, ev.APPARENT_SHUFFLED, seed=seed)

shuffled = ("signature", ev.APPARENT_SHUFFLED)
noise_aucs = noise.by_split(shuffled, "auc")
noise_p = np.array([log_rank_p(tested) for _, tested in noise.pooled(shuffled).groupby("split")])
as_good = ev.proportion((noise_aucs >= claimed_auc).sum(), recipe_shuffles)

# %% tags=["hide-input"]
aucs = np.linspace(0.5, 1, 101)
reached = pd.DataFrame({"auc": aucs, "value": [100 * (noise_aucs >= a).mean() for a in aucs]})
figure = plots.curves(
    reached,
    "auc",
    f"Apparent AUC at {years:.3g} years",
    "Shuffles that reach this AUC (%)",
    steps=True,
)
_ = figure.axes[0].axvline(claimed_auc, color="black", linestyle="--", linewidth=1)

# %% tags=["remove-input"]
page.figure(
    "recipe_noise",
    figure,
    reached,
    f"What the recipe reports on shuffled outcomes in `{patients.name}`. Find a manuscript's AUC "
    "on the horizontal axis, and read off how often noise does at least as well. The dashed line "
    f"is the AUC that the manuscript claims, {claimed_auc:g}.",
    alt="A falling curve of the share of shuffles whose apparent AUC reaches each value.",
)
page.say(
    f"Over {recipe_shuffles:,} shuffles, the apparent AUC runs from {noise_aucs.min():.2f} to "
    f"{noise_aucs.max():.2f}. The log-rank p-value is under 0.05 in "
    f"{(noise_p < 0.05).sum():,} shuffles, and its median is {as_power(np.median(noise_p))}.",
    f"**Noise reaches the claimed AUC of {claimed_auc:g} in {as_good:.0%} of shuffles.**",
    "So an apparent AUC of that size, from a study like this one, is no evidence of a signature."
    if as_good.value > 0.05
    else "So an apparent AUC of that size is hard to get from noise alone in a study like this "
    "one, though it still overstates how the signature would do in new patients.",
)

# %% [markdown]
# Among a thousand useless genes, about fifty pass a threshold of 0.05 by luck.
# The LASSO then combines the luckiest of them, and the log-rank test and the AUC are computed from the very outcomes that chose them.
# Cross-validating the LASSO's penalty does not help, because the screening has already seen every patient.
#
# ## The corrected recipe, compared with the clinical model
#
# The correction is {term}`cross-validation <Cross-validation>` of the whole recipe: we screen and fit in four fifths of the patients, and measure the AUC in the other fifth, each fifth in turn.
# On the same folds we run the {term}`clinical model <Clinical model>`, a Cox model of what is known without genes, such as age, tumour size and grade.

# %%
folds = ev.kfold(task.strata, folds=5, repeats=4, seed=seed)
results = ev.controls(patients.clinical, task, folds)
for protocol in (ev.CORRECTED, ev.CORRECTED_SHUFFLED):
    results += ev.evaluate({"signature": recipe}, genes, task, folds, protocol, seed=seed)

corrected_auc = results.estimate("signature", "auc")
clinical_auc = results.estimate(ev.CLINICAL_ONLY, "auc")
gain = results.difference("signature", ev.CLINICAL_ONLY, "auc")

# %% tags=["hide-input"]
rows = {
    "Signature, in its own patients": usual_auc,
    "The same, with shuffled outcomes": noise.estimate(shuffled, "auc"),
    "Signature, cross-validated": corrected_auc,
    "Cross-validated, with shuffled outcomes": results.estimate(
        ("signature", ev.CORRECTED_SHUFFLED), "auc"
    ),
    "Clinical model, cross-validated": clinical_auc,
}
compared = pd.DataFrame([{"analysis": name} | vars(auc) for name, auc in rows.items()])
if gain.low > 0:
    conclusion = "In these patients the signature ranks better than the clinical model."
elif gain.high < 0:
    conclusion = "In these patients the signature ranks worse than the clinical model."
else:
    conclusion = "These patients cannot show that the signature beats the clinical model."

# %% tags=["remove-input"]
page.figure(
    "recipe",
    plots.intervals(compared, "analysis", f"AUC at {years:.3g} years", reference=0.5),
    compared,
    f"The recipe in `{patients.name}`, with 95% intervals. The dashed line is what guessing gives. "
    "The rows with shuffled outcomes are means over the shuffles, and show what each way of "
    "measuring reports when there is nothing to find.",
    alt="The AUC of the recipe in its own patients and cross-validated, with real and shuffled "
    "outcomes, and that of the clinical model.",
)
page.say(
    f"In patients whom it has not seen, the signature has an AUC of **{corrected_auc:.2f}**, "
    f"and the clinical model {clinical_auc:.2f}.",
    f"The 95% interval of the signature's AUC minus the clinical model's is {gain.low:+.3f} to "
    f"{gain.high:+.3f}.",
    conclusion,
    *results.withheld,
)

# %% [markdown]
# ## What a reviewer can ask for
#
# - An AUC from patients who took no part in *any* step, the screening included: another cohort, or cross-validation of the whole recipe.
# - The same steps with shuffled outcomes.
# - The clinical model in the same patients, and what the signature adds to it, as in {doc}`/notebooks/across_papers/external`.
#
# A small log-rank p-value from the patients in whom the genes were chosen is no evidence, since noise gives one too.

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Lucky genes.**
# A manuscript tests 20,000 genes and keeps those with a p-value under 0.01.
# Set `lucky_genes` to the number that would pass, on average, if no gene had anything to do with the outcome.

# %% tags=["solution"]
lucky_genes = 20_000 * 0.01
page.say(f"About {lucky_genes:.0f} genes pass by luck.")

# %% [markdown] tags=["solution"]
# That is more genes than most cohorts have events, so the LASSO can fit the outcomes closely with useless genes alone.

# %% tags=["check"]
page.check(lucky_genes, 200, "A useless gene passes with a chance equal to the threshold.")

# %% [markdown] tags=["exercise"]
# **2. A fair threshold.**
# `noise_aucs` holds the apparent AUC of each shuffle.
# Set `bar` to their 95th percentile: the apparent AUC that a study like this one must pass to be better than noise.

# %% tags=["solution"]
bar = np.quantile(noise_aucs, 0.95)
page.say(f"The bar is an apparent AUC of {bar:.2f}, and not 0.5.")

# %% [markdown] tags=["solution"]
# This is a *permutation test* of the whole recipe.
# Passing it shows that the genes carry some information, but not how well they would predict for a new patient.

# %% tags=["check"]
page.check(bar, noise_aucs.quantile(0.95), "Take the quantile 0.95 of `noise_aucs`.", 0.01)
