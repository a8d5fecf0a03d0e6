# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What genes add
#
# A gene that predicts {term}`relapse` is easy to find; one that tells a doctor something new is not.
# Here three genes with known roles join the {doc}`clinical model <clinic>` of age, tumour size, grade, nodes and {term}`ER` status.
# You will see how much they add, which of them does it, and for whom.

# %% tags=["parameters"]
cohort: str = "auto"  # A cohort name or file of your own; "auto" uses only built-in ones
seed: int = 0  # Seeds every split, model and random list (0 to 1000000000)
cohort_names: list[str] = ["metabric491", "nki319", "mainz", "vdx", "transbig", "uppsala", "gse1992", "hatzis", "nki", "tcga_expression", "nki70", "gse7390", "transbig307", "scanb", "scanb_expression", "gse4335", "rotterdam"]  # Built-in cohorts; each analysis uses those that have the data it needs; if two share patients, only the one listed first is used (one of: metabric491, nki319, mainz, vdx, transbig, uppsala, gse1992, hatzis, nki, tcga_expression, nki70, gse7390, transbig307, scanb, scanb_expression, gse4335, metabric, tcga, vantveer, rotterdam)
horizon: float = 5.0  # Years within which events are predicted (0.1 to 50)
folds: int = 5  # Folds of cross-validation (2 to 20)
repeats: int = 4  # Times that cross-validation is repeated (1 to 1000)
threshold: float = 0.1  # Risk of relapse that divides low risk from high (0.01 to 0.9)

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

from bclit import cohorts, markup, plots
from bclit import evaluation as ev
from bclit.evaluation.follow_up import FollowUp
from bclit.notebooks.across_papers import answer, figures, inclusion, pooling, tools, women
from bclit.notebooks.across_papers.clinic import measured, predictions, regression
from bclit.notebooks.across_papers.variables import CLINICAL, THREE_GENES
from bclit.page import Page

# %% tags=["remove-output"]
page = Page("across_papers")
sources = inclusion.Sources(page, cohort, cohort_names)
analysis = sources.analysis(
    inclusion.RELAPSE, horizon, inclusion.with_three_genes
)

# %% tags=["remove-input"]
figures.announce(page, sources, analysis)

# %% [markdown]
# ## Three genes
#
# AURKA marks {term}`proliferation`, ESR1 makes the oestrogen receptor, and ERBB2 makes {term}`HER2`.
# They were chosen for those roles, and not by a search of these data.
# Each {term}`cohort` measured them differently, so we use each value's rank within its cohort, converted to a z-score.
# To use the model, a new laboratory would first have to measure a set of its own tumours, among which to rank each new one.
#
# Each cohort is predicted by models fitted to the others, and we {term}`pool <Pooling>` the gains in Uno's {term}`C-index`.
#
# ```{note}
# The women in `hatzis` had chemotherapy before surgery. We left them out of the mean after seeing that the genes made predictions worse there.
# Later still we added the models with only some of the three genes, the subgroups and most checks below, so those results need confirming in new patients.
# ```

# %%
GENES = "three genes"
pair = {ev.CLINICAL_ONLY: regression(), GENES: regression(THREE_GENES)}
parts = {
    "AURKA alone": regression(["AURKA"]),
    "ESR1 and ERBB2": regression(["ESR1", "ERBB2"]),
}
risks = predictions(pair | parts, analysis, seed)
gains = measured(analysis, risks, [GENES, *parts], over=ev.CLINICAL_ONLY)

# %% tags=["remove-input"]
caption = "What the genes add, together and separately."
figures.show_forest(page, "genes_add", gains, figures.GAIN, caption)


# %% tags=["hide-input"]
def finding(part, risks=risks):
    found = gains if part is analysis else measured(part, risks, [GENES], ev.CLINICAL_ONLY)
    clinical = measured(part, risks, [ev.CLINICAL_ONLY]).mean(ev.CLINICAL_ONLY)
    return answer.Finding(part, clinical, found.mean(GENES))


main = finding(analysis)
with_all = finding(analysis.also_pooling(inclusion.CHEMOTHERAPY_FIRST))
others = analysis.designed_elsewhere()
strictest = finding(others.where(lambda member: member.table.size_mm.any()))
spread = gains.greatest_spread(GENES)
page.decide(genes_add=pooling.evidence(main.gain))

# %% tags=["remove-input"]
if np.isfinite(spread):
    page.say(
        "A new cohort may gain more or less than the mean: the standard deviation of the true gain between cohorts",
        f"could be as large as {spread:.2f} (upper 95% limit).",
    )
answer.genes(page, main, with_all, strictest)
answer.which_gene(page, analysis, gains)

# %% [markdown]
# ## For whom?
#
# Gene tests are used in ER-positive, {term}`node-negative` disease, where the need for chemotherapy is most in doubt.
# The table shows how the clinical model and the three-gene model, both fitted to all kinds of patient, do in each subgroup.
# In the row marked *refitted*, both are fitted to that subgroup alone, as a gene test would be.

# %%
USUAL = "ER-positive, node-negative"
rules = {
    USUAL: lambda m: (m.table.er == 1) & (m.table.nodes == 0),
    "ER-positive, node-positive": (
        lambda m: (m.table.er == 1) & (m.table.nodes > 0)
    ),
    "ER-negative": lambda m: m.table.er == 0,
}
subgroups = {k: finding(analysis.where(rule)) for k, rule in rules.items()}

usual = subgroups[USUAL].analysis
refitted = predictions(pair, usual, seed)
target = subgroups[f"{USUAL}, refitted"] = finding(usual, refitted)

# %% tags=["remove-input"]
figures.show_table(
    page,
    "genes_by_part",
    answer.table({"any": main} | subgroups, "disease"),
    "Pooled results, with 95% intervals. A row uses the cohorts in which at least five such "
    "patients relapsed and five did not.",
    digits=3,
)

# %% [markdown]
# A better ranking matters to a woman only if her predicted risk crosses a threshold for treatment.

# %% tags=["hide-input"]
if usual.pooled:
    moves = women.reclassified(usual, refitted, *pair, threshold)
    who = f"women with {USUAL} disease, and uses the models refitted to them"
else:
    moves = women.reclassified(analysis, risks, *pair, threshold)
    who = f"all patients, as too few are {USUAL}"

# %% tags=["remove-input"]
caption = f"Reclassification: whether a woman's predicted risk crosses {100 * threshold:g}% when the "
caption += f"genes are added to the clinical model. The table counts {who}. "
caption += "The percentages, with 95% intervals, allow for censoring."
figures.show_table(page, "reclassified", moves, caption, digits=1)
answer.for_whom(page, target, subgroups[USUAL], moves, threshold)

# %% [markdown]
# ## How firm is the gain?
#
# The gain might rest on {term}`METABRIC`, which has most of the patients, or on the cohort `vdx`, where tumour size is not recorded and the genes may only be standing in for it.
# Each row of the table measures the gain again, in other patients or for another outcome.
# The rows for relapse or metastasis reuse the predictions from the start of this page; for the row on death, we refit the models.

# %% tags=["hide-input"]
deaths = sources.analysis(inclusion.DEATH, horizon, inclusion.with_three_genes)
variations = {
    "also women with chemotherapy before surgery": with_all,
    "without METABRIC": finding(others),
    "without METABRIC and cohorts that lack size": strictest,
    "only cohorts whose event is metastasis": finding(analysis.where(lambda m: m.patients.endpoint == "metastasis")),
}
variations = {k: v for k, v in variations.items() if v.analysis.pooled != analysis.pooled} | {
    f"relapse in years {horizon:g} to {2 * horizon:g}": finding(analysis.later()),
    "death from any cause": finding(deaths, predictions(pair, deaths, seed)),
}

# %% tags=["remove-input"]
firmness = answer.table(variations, "analysis")
figures.show_table(page, "genes_by_analysis", firmness, "Pooled results, with 95% intervals.", digits=3)
if len(firmness):
    clear = sum(answer.above_zero(each.gain) for each in variations.values())
    page.say(
        f"The gain's 95% interval lies wholly above zero in {clear or 'none'} of",
        f"{markup.counted(len(firmness), 'row')} (a lower limit that rounds to 0.000 does not count).",
        "So the gain is not shown in every set of cohorts, or for every outcome."
        if answer.above_zero(main.gain) and clear < len(firmness)
        else "",
    )

# %% [markdown]
# ## Beyond the C-index
#
# A {term}`likelihood-ratio test`, more sensitive than the C-index, asks whether the genes improve a Cox model's fit at all, and the {term}`Brier score` is the mean squared error of the predicted risks.
# {term}`Net benefit` supposes that a doctor acts whenever the risk passes a threshold $p$.
# It counts the relapses found, and subtracts the false alarms, each weighted by the odds of that threshold:
#
# $$
# \frac{\text{relapses found} - \frac{p}{1 - p}\, \text{false alarms}}{\text{patients}} .
# $$

# %% tags=["hide-input"]
def brier(member, risk):
    return FollowUp(member.y_competing, member.end).brier(risk)


def net_benefit_at(p):
    return lambda member, risk: FollowUp(member.y_competing, member.end).net_benefit(risk, p)


measures = {"Brier score (lower is better)": brier}
measures |= {f"net benefit at a threshold of {p:.0%}": net_benefit_at(p) for p in (0.1, 0.2, 0.3)}
changes = {
    label: measured(analysis, risks, [GENES], ev.CLINICAL_ONLY, measure=measure).mean(GENES)
    for label, measure in measures.items()
}
changes = {label: change for label, change in changes.items() if answer.known(change)}
tests = []
for name in analysis.pooled:
    member = analysis.members[name]
    known = member.table[CLINICAL].assign(risk=risks[name][ev.CLINICAL_ONLY])
    known = ev.clinical_encoder().fit_transform(known)
    tests.append(ev.likelihood_ratio(member.y, known, member.table[THREE_GENES]))
if tests:
    curves = women.decision_curves(analysis, risks, list(pair))
    statistic, degrees = np.sum(tests, axis=0)
    p = tests[0]._make((statistic, int(degrees))).p_value

# %% tags=["remove-input"]
figures.show_table(
    page,
    "other_measures",
    pd.DataFrame({"measure": list(changes), "change with three genes": list(changes.values())}),
    "Pooled changes. A net benefit of 0.01 is one more relapse found in a hundred patients, with "
    "no more false alarms.",
    digits=4,
)
if tests:
    labels = "Risk at which a doctor acts (%)", "Net benefit (relapses per 100 patients)"
    page.figure(
        "decision_curve",
        lambda t: plots.curves(t[t.value > -4], "threshold", *labels, hue="policy"),
        curves,
        "Decision curves for the pooled patients. At each threshold the highest line is the best "
        "policy, and treating no one gives zero.",
        "Net benefit against the threshold of risk, with and without genes.",
    )
    better = [
        label.partition(" (")[0]
        for label, change in changes.items()
        if round(-change.high if "Brier" in label else change.low, 4) > 0
    ]
    page.say(
        f"Over all cohorts, the likelihood-ratio test {'finds' if p < 0.05 else 'does not find'} information in",
        f"the genes ({'p < 0.001' if p < 0.001 else f'p = {p:.3f}'}).",
        "Judged by the 95% intervals, adding the genes improves",
        f"{', and '.join(f'the {each}' for each in better) if better else 'none of the measures in the table'}.",
    )

# %% [markdown]
# ## Established gene tests
#
# A full gene test might add more than our three genes.
# Some cohorts record the result of such a test: the {term}`PAM50` subtype, a 70-gene signature, or its commercial version, MammaPrint.
# We omit the patients on whom the 70-gene signature was developed.
# We add each test to the clinical model, and cross-validate within that cohort.

# %% tags=["hide-input"]
rows = []
for label, (member, result) in tools.gene_tests(sources, horizon).items():
    task, plain = ev.Survival(member.y_competing, [member.end], curves=False), member.table[CLINICAL]
    splits = ev.kfold(member.y["event"], folds, repeats, seed)
    both = ev.Results.join(
        [
            ev.evaluate({name: ev.clinical_model(task)}, X, task, splits)
            for name, X in {"without": plain, "with": plain.assign(result=result)}.items()
        ]
    )
    rows.append(
        {
            "test and cohort": label,
            "event": member.patients.endpoint,
            "events": member.y["event"].sum(),
            answer.C_INDEX: both.estimate("without", "uno_c").value,
            "gain from the test": both.difference("with", "without", "uno_c"),
        }
    )

# %% tags=["remove-input"]
caption = "Gains with 95% intervals. The tests differ, so we do not pool them."
figures.show_table(page, "real_tests", pd.DataFrame(rows), caption, digits=3)
if rows:
    useful = sum(row["gain from the test"].low >= answer.USEFUL for row in rows)
    page.say(
        f"{useful or 'None'} of these tests can be shown to raise the C-index by {answer.USEFUL},",
        "the gain that we call useful.",
    )

# %% [markdown]
# ## Verdicts

# %% tags=["remove-input"]
page.verdicts()

# %% [markdown] tags=["exercise"]
# ## Exercises
#
# **1. A tempting validation.**
# A colleague fits a model on `"dbcd"` and wants to test it on `"nki"`, `"vantveer"` and `"mainz"`.
# Use `cohorts.overlap` to set `allowed` to the list of those that she may use.

# %% tags=["solution"]
allowed = [
    name
    for name in ["nki", "vantveer", "mainz"]
    if not cohorts.overlap("dbcd", name)
]
page.say(f"She may use {', '.join(allowed)}.")

# %% [markdown] tags=["solution"]
# `nki` and `vantveer` share Amsterdam patients with `dbcd`.
# A cohort's name says nothing about whose patients it has.

# %% tags=["check"]
page.check(
    allowed,
    lambda names: set(names) == {"mainz"},
    "`overlap` returns a sentence when patients are shared.",
)

# %% [markdown] tags=["exercise"]
# **2. Net benefit by hand.**
# Among 100 patients, a model flags 30 at a threshold of 20%, and 14 of those relapse.
# Set `by_hand` to its net benefit per 100 patients.

# %% tags=["solution"]
by_hand = 14 - 16 * 0.2 / 0.8
page.say(f"The net benefit is {by_hand:.0f} per 100 patients.")

# %% [markdown] tags=["solution"]
# The 16 false alarms cost a quarter each, which cancels four of the relapses found.

# %% tags=["check"]
page.check(by_hand, 10, "There are 16 false alarms, and each costs the odds of the threshold.", 0.05)
