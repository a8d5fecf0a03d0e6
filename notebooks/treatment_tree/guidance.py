# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Can these genes guide treatment?
#
# The paper (Tabl and others, 2019) proposes genes that can guide the choice of treatment.
# Its evidence is that they pick out classes that join a treatment to an outcome, such as the patients who had radiotherapy and died within five years.
# That mixes three questions: which treatment was given, who did badly, and who would have done better on another treatment.
# Here you will take them apart, and see why only the third could guide anyone.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file; "auto" is the cohort of the paper, or its stand-in
seed: int = 0  # Seeds every split and shuffle (0 to 1000000000)
horizon: float = 5.0  # Years within which an event counts as a poor outcome (0.1 to 50)
grouping: str = "auto"  # The clinical column that groups patients; "auto" is treatment or, failing that, grade or receptor status
folds: int = 10  # Folds of cross-validation (2 to 20)
repeats: int = 2  # Rounds of cross-validation, each with new folds (1 to 100)
genes_per_group: int = 5  # Genes selected to predict the outcome within each treatment group (1 to 50)
ridge_c: float = 0.1  # Inverse strength of the ridge penalty in the outcome models (0.0001 to 1000)

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from scipy import stats
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from bclit import evaluation as ev
from bclit import plots
from bclit.balancing import Balanced
from bclit.claims import Untested
from bclit.notebooks.treatment_tree import figures, runs
from bclit.notebooks.treatment_tree.classes import make_study
from bclit.notebooks.treatment_tree.privacy import RoundingPage
from bclit.notebooks.treatment_tree.published import ARMS
from bclit.selection import MDLFilter

page = RoundingPage("treatment_tree")
study = make_study(page.load(cohort), grouping, horizon, folds, repeats, seed)
patients, splits = study.patients, study.splits
genes, poor = study.corrected.X, study.outcomes.poor
group = np.array([ARMS.get(name, name) for name in study.group])
if note := study.rounding_note(page):
    page.say(note)
if study.grouped_by != "treatment":
    page.say(
        f"**These patients are grouped by {study.grouped_by}, not by treatment.**",
        f"In the tables, figures and results, “treatment” means {study.grouped_by};",
        "the reasoning is about real treatments.",
    )

# %% [markdown]
# ## Treatment was not randomised
#
# Doctors choose a treatment by looking at the patient and her tumour.
# Those who get different treatments therefore differ before treatment begins, and their outcomes would differ even if the treatments were all alike.
# This is {term}`confounding by indication`.
# The table describes {doc}`the patients that this chapter uses </notebooks/treatment_tree/classes>`, who in METABRIC are only those with one kind of treatment and no chemotherapy.

# %% tags=["remove-input"]
numbers = patients.clinical.select_dtypes("number")
known_first = patients.standard if patients.standard.shape[1] else numbers
titles = {
    "age": "mean age (years)",
    "size_mm": "mean tumour size (mm)",
    "nodes": "mean number of lymph nodes with cancer",
    "node_positive": "share with cancer in lymph nodes",
    "er": "share oestrogen receptor positive",
}
baseline = known_first.groupby(group).mean().rename_axis(study.grouped_by)
# On a private page, a share of very few patients would give their number away.
unusual = known_first.groupby(group).agg(lambda x: x.count() - x.isin(x.mode()[:1]).sum())
baseline = baseline.where(unusual.map(page.shows) & known_first.groupby(group).count().map(page.shows))
baseline = baseline.round(2).rename(columns=lambda name: titles.get(name, f"mean {name}"))
baseline.insert(0, "patients", study.rounded(page, pd.Series(group).value_counts()))
page.table(
    "groups_at_diagnosis",
    baseline,
    "Each group at diagnosis. In a randomised trial the rows would be nearly alike.",
)

# %% tags=["remove-input"]
if patients.has_follow_up:
    free = "Alive" if patients.endpoint == "death" else f"Free of {patients.endpoint}"
    page.figure(
        "outcome_by_group",
        lambda table: plots.kaplan_meier(table, f"{free} (probability)"),
        ev.kaplan_meier_table(patients.y, group),
        "Kaplan-Meier curves of each group, with 95% bands. A gap between the curves mixes any "
        "effect of treatment with the differences in the table above.",
        alt="Kaplan-Meier curves for each group, with numbers at risk.",
    )

# %% [markdown]
# ## Which treatment was given?
#
# A model that predicts the treatment has learnt what doctors did, and not what worked.
# Yet the paper's classes are partly defined by treatment, so genes that merely reveal it would make the tree look more accurate.
# We try to predict the treatment from a few genes, by {term}`logistic regression` under {term}`cross-validation`.
# We compare this gene model with the {term}`clinical model`, and with a trivial model that always gives the same answer.
# We also run the gene model after {term}`shuffling <Shuffled outcomes>` the treatments among the patients, so that there is nothing to find.

# %%
given = ev.Classification(group)
ridge = LogisticRegression(C=ridge_c, max_iter=1000)
from_genes = Pipeline(
    [
        ("fill", study.imputer),
        ("filter", MDLFilter(k=genes_per_group * len(given.classes))),
        ("scale", StandardScaler()),
        ("model", Balanced(ridge, "cost")),
    ]
)
treatment = runs.controls(study, given)
for protocol in (ev.CORRECTED, ev.CORRECTED_SHUFFLED):
    treatment += ev.evaluate(
        {"genes": from_genes}, genes, given, splits, protocol, seed=seed
    )

# %% tags=["hide-input"]
who = pd.DataFrame(
    {"model": model if protocol == ev.CORRECTED else f"{model}, shuffled treatments"}
    | {"balanced_accuracy": runs.score(own, splits)}
    for (model, protocol), own in treatment.predictions.groupby(["model", "protocol"], sort=False)
)
page.table(
    "predicting_treatment",
    who,
    "How well each model predicts a test patient's treatment, with 95% intervals. Balanced accuracy "
    "is the share of a group's patients whose treatment is predicted rightly, averaged over the groups.",
)

# %% [markdown]
# ## Who does badly, and does it depend on treatment?
#
# A *prognostic* gene raises risk under every treatment, and so is no help in choosing between them.
# A *predictive* gene has a different effect under different treatments.
# A *poor outcome* is an event, such as death, within a set time (the {term}`horizon`, five years by default).
# Write $p$ for its risk under treatment $t$, and $g$ for the genes' expression.
# A logistic regression then has three terms:
#
# $$
# \log \frac{p}{1 - p} = \alpha_t + \beta \cdot g + \gamma_t \cdot g .
# $$
#
# The first is the effect of the treatment, and the second the prognostic effect of the genes.
# The third is the *interaction* of genes and treatment.
# Without this term, the same treatment would be best for every patient, whatever her genes.
# We add the three terms in turn, and measure each model by its {term}`AUC`.
# As in the paper, we look for genes linked to outcome in each treatment group separately, and the models use the genes from all the groups.
# That keeps a gene that matters under only one treatment, so it gives us the best chance of finding an interaction.

# %% tags=["hide-input"]
class OutcomeTerms(TransformerMixin, BaseEstimator):
    """Treatment, the genes that `selector` links to outcome under each, and their products.

    The first column of `X` is the treatment's code, and the rest are genes.
    """

    def __init__(self, selector, genes=True, products=False):
        self.selector, self.genes, self.products = selector, genes, products

    def fit(self, X, y, sample_weight=None):
        weight = np.ones(len(y)) if sample_weight is None else sample_weight
        self.arms_, columns = np.unique(X[:, 0]), set()
        for arm in self.arms_ if self.genes else []:
            if len(set(y[rows := X[:, 0] == arm])) == 2:
                fitted = clone(self.selector).fit(X[rows, 1:], y[rows], weight[rows])
                columns |= set(fitted.selected_ + 1)
        self.columns_ = sorted(columns)
        self.mean_, spread = X[:, self.columns_].mean(axis=0), X[:, self.columns_].std(axis=0)
        self.spread_ = np.where(spread > 0, spread, 1)
        return self

    def transform(self, X):
        arms, genes = X[:, :1] == self.arms_, (X[:, self.columns_] - self.mean_) / self.spread_
        products = [genes * arm[:, None] for arm in arms.T if self.products]
        return np.hstack([arms, genes, *products])


# %%
timed = patients.y if patients.has_follow_up else None
outcome = ev.Classification(poor.astype(int), timed, horizon)
X = np.column_stack([pd.factorize(group)[0], genes])
selector = MDLFilter(k=genes_per_group)
terms = {
    "treatment": OutcomeTerms(selector, genes=False),
    "treatment + genes": OutcomeTerms(selector),
    "treatment + genes + interaction": OutcomeTerms(selector, products=True),
}
models = {
    name: Pipeline([("fill", study.imputer), ("terms", step), ("model", ridge)])
    for name, step in terms.items()
}
results = ev.controls(study.clinical, outcome, splits) + ev.Results.join(
    ev.evaluate(models, X, outcome, splits, protocol, seed=seed)
    for protocol in ev.PROTOCOLS
)

# %% tags=["hide-input"]
scores = results.summary("auc")
scores = scores[(scores.model != "treatment") | (scores.protocol == ev.CORRECTED)]
rows = [ev.TRIVIAL, ev.CLINICAL_ONLY, *terms]
scores = scores.sort_values("model", key=lambda names: names.map(rows.index), kind="stable")
scores["kind"] = scores.protocol.where(scores.model.isin(terms), scores.model)
auc = {name: results.estimate(name, "auc").value for name in terms}
gain = {
    protocol: results.difference(("treatment + genes + interaction", protocol), ("treatment + genes", protocol), "auc")
    for protocol in (ev.AS_PUBLISHED, ev.CORRECTED)
}

# %% tags=["remove-input"]
page.figure(
    "predicting_outcome",
    lambda table: plots.intervals(table, "model", "AUC for a poor outcome (0 to 1)", "kind", reference=0.5),
    scores,
    "How well each model predicts a poor outcome, with 95% intervals; 0.5 is chance. Our run of "
    "the paper's steps selects genes from all the patients, and the corrected run from the training "
    "patients alone. Both runs are repeated with shuffled outcomes. The corrected AUC should then be "
    "near 0.5, but we shuffle only a few times, so it can be higher or lower by chance. "
    "If the genes' effects depended "
    "on treatment, the corrected AUC would be higher with the interaction (last row) than without it.",
    alt="AUC of models with treatment alone, with genes, and with their interaction.",
)
alone, with_genes = auc["treatment"], auc["treatment + genes"]
form = f".{page.digits}f"
page.say(
    f"Corrected, the AUC is {alone:{form}} from treatment alone and {with_genes:{form}} with the",
    f"genes. Adding the interaction changes it by **{gain[ev.CORRECTED]:+{form}}**.",
    f"If genes are selected from all the patients, that change is {gain[ev.AS_PUBLISHED]:+{form}}.",
)

# %% [markdown]
# ## Gene by gene
#
# A single predictive gene could be lost in that model, so we also test $\gamma_t = 0$ for each gene alone.
# We test every gene, because testing only those that were chosen for their link to these classes would be circular.
# We use a *score test*, which asks whether adding the interaction would improve the model's fit, with {term}`censoring weights` to make up for patients whose outcome is unknown.
# The test tends to give p-values that are too large when a group has few events.

# %%
weight = outcome.weights(np.arange(len(group)))
p_values = ev.interaction_p_values(genes, group, poor, weight)
adjusted = stats.false_discovery_control(p_values)

# %% tags=["remove-input"]
tests = pd.DataFrame({"gene": study.genes, "p": p_values, "adjusted p": adjusted})
page.figure(
    "interaction_tests",
    figures.p_values(p_values),
    tests.sort_values("p", ignore_index=True),
    "The p-values of all the genes. The dashed line is what chance gives, and predictive genes "
    "would raise the first bar above it. When events are few, the test's p-values are too large, "
    "so the first bar can fall below the line and the next ones rise above it.",
    alt="Histogram of the interaction p-values of all genes.",
)
fewest = pd.Series(poor).groupby(group).sum().min()
if not page.shows(*study.differences):
    fewest = f"under {fewest // 10 * 10 + 10}"
page.say(
    f"The p-value is below 0.05 for {(p_values < 0.05).sum():,} of {len(tests):,} genes, where",
    f"chance gives about {len(tests) / 20:,.0f}. After adjustment for the number of tests,",
    f"it is below 0.05 for **{(adjusted < 0.05).sum() or 'none'}** of the {len(tests):,}.",
    f"The smallest number of poor outcomes in a group is {fewest}, which limits what any test can detect.",
)

# %% [markdown]
# Finding no interaction, in a cohort with few events, does not show that there is none.
# Finding one would not settle the matter either, because doctors chose the treatments.
# If they gave frail patients the mildest one, a gene that marks frailty could predict death in that group alone, and so look like an interaction.
# Showing that a gene guides treatment takes a trial in which treatment is randomised.
# So whatever the results above, we leave the paper's claim untested.
#
# ## Verdicts

# %% tags=["hide-input"]
page.decide(guides_treatment=(Untested("Treatment was not randomised."),) * 2)

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. Confounding from nothing.**
# Suppose that a drug does nothing, and that 40% of frail patients die against 10% of fit ones.
# Doctors give it to 80 of 100 frail patients and to 20 of 100 fit ones.
# Set `apparent_harm` to the risk of death among the treated minus that among the untreated.

# %% tags=["solution"]
treated = (80 * 0.4 + 20 * 0.1) / 100
not_treated = (20 * 0.4 + 80 * 0.1) / 100
apparent_harm = treated - not_treated
page.say(f"The risk is {treated:.2f} if treated and {not_treated:.2f} if not, a difference of {apparent_harm:.2f}.")

# %% [markdown] tags=["solution"]
# The drug seems to double the risk of death, though it does nothing.
# The whole gap comes from who was given it.

# %% tags=["check"]
hint = "Work out the deaths among the 100 treated and the 100 untreated."
page.check(apparent_harm, (0.8 - 0.2) * (0.4 - 0.1), hint)
