"""The book's answer in words. Every sentence follows from the estimates, whatever they are."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from bclit import evaluation as ev
from bclit import markup

from .figures import over, too_few
from .hospitals import Panel

USEFUL = 0.03
CHOICES = {
    ev.CLINICAL_ONLY: "a Cox regression on the record alone",
    "three genes": "a Cox regression on the record and three known genes",
    "five genes": "a Cox regression on the record and five known genes",
    "blend": "a blend of regression and forest, on the record and five known genes",
}


class Findings(NamedTuple):
    """The record's pooled concordance, and the pooled gains over it."""

    record: ev.Estimate
    flexible: ev.Estimate
    without_genes: ev.Estimate
    genes: ev.Estimate
    er_positive: ev.Estimate
    er_negative: ev.Estimate
    elsewhere: ev.Estimate
    death: ev.Estimate
    best_genes: ev.Estimate
    papers: ev.Estimate

    def table(self) -> pd.DataFrame:
        labels = [
            "Uno's C of the clinical record",
            "Gain from the better flexible model",
            "Uno's C of the record, in the cohorts with the three genes",
            "Gain from three genes",
            "the same, in ER-positive disease",
            "the same, in ER-negative disease",
            "the same, outside METABRIC",
            "the same, for death from any cause",
            "Gain from our best gene model, outside METABRIC",
            "Gain from the best paper's method",
        ]
        rows = [(label, e.value, e.low, e.high) for label, e in zip(labels, self, strict=True)]
        return pd.DataFrame(rows, columns=["finding", "value", "low", "high"]).dropna()


def tally(gains: pd.DataFrame) -> str:
    """How the papers' methods fared against the clinic, from a ``score_table`` of their gains."""
    if (counted := gains[gains.counted]).empty:
        return ""
    return (
        "Our adaptations of the papers' gene searches were clearly ahead of the record in "
        f"{(counted.low > 0).sum()} of {markup.counted(len(counted), 'test')}, and clearly behind "
        f"in {(counted.high < 0).sum()}."
    )


def sentences(found: Findings, league: str, choice: str, records: Panel, genes: Panel) -> list[str]:
    """The lead, and then a point for each finding that these cohorts can give."""
    points = [_record(found, records), _learning(found, league), _genes(found), _ceiling(found)]
    if too_few(genes):
        lead = (
            "**These cohorts are too few for the answer.** The full study needs the default "
            "cohorts, which `bclit download` fetches; what follows only shows its form."
        )
        return [lead, *points]
    lead = (
        f"**The clinical record predicts relapse {_how_well(found.record)}. Machine learning "
        f"on that record {_adds(found.flexible)}, and genes {_adds(found.genes, plural=True)}.**"
    )
    use = f"We would use {CHOICES[choice]}, and check its percentages in each new hospital."
    return [lead, *points, use]


def _how_well(record: ev.Estimate) -> str:
    return (
        "well" if record.value >= 0.8 else "moderately well" if record.value >= 0.65 else "weakly"
    )


def _adds(gain: ev.Estimate, plural: bool = False) -> str:
    verb = "add" if plural else "adds"
    if gain.low <= 0:
        return f"{verb} nothing that we can detect"
    return f"{verb} {'more' if gain.low >= USEFUL else 'a little'}"


def _known(*estimates: ev.Estimate) -> bool:
    return all(np.isfinite(each.value) for each in estimates)


def _record(found: Findings, records: Panel) -> str:
    if not _known(found.record):
        return ""
    return (
        f"Age, size, grade, nodes and ER status tell which of two women relapses first with a "
        f"concordance of **{found.record:.2f}**, where a coin has 0.5 ({over(records)}, "
        f"{records.horizon:g} years)."
    )


def _learning(found: Findings, league: str) -> str:
    if not _known(found.flexible):
        return league
    return f"The better of a forest and boosting changes that by {found.flexible:+.3f}. {league}"


def _genes(found: Findings) -> str:
    if not _known(found.without_genes, found.genes):
        return ""
    text = (
        f"Three known genes take it from {found.without_genes.value:.2f} to "
        f"{found.without_genes.value + found.genes.value:.2f}, a change of **{found.genes:+.3f}**"
    )
    if _known(found.er_positive, found.er_negative):
        text += (
            f": {found.er_positive.value:+.3f} in ER-positive disease and "
            f"{found.er_negative.value:+.3f} in ER-negative"
        )
    limits = []
    if _known(found.elsewhere) and found.elsewhere != found.genes:
        limits.append(f"Outside METABRIC it is {found.elsewhere:+.3f}.")
    if _known(found.death):
        limits.append(f"For death it is {found.death:+.3f}.")
    return " ".join([f"{text}.", *limits])


def _ceiling(found: Findings) -> str:
    if not _known(found.best_genes):
        return ""
    aim = "meets" if found.best_genes.low >= USEFUL else "is not shown to meet"
    return (
        f"Our best gene model gains {found.best_genes:+.3f} in hospitals that did not shape it, "
        f"and {aim} our aim of {USEFUL}."
    )
