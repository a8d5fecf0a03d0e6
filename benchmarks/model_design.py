"""The comparison, in METABRIC alone, from which the five-gene model was chosen.

It prints each candidate's gain in Uno's C-index over the clinical model, for relapse within five
years: with each of the five batches left out in turn, and by cross-validation.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.pipeline import Pipeline, make_pipeline

from bclit import cohorts
from bclit import evaluation as ev
from bclit.baselines import Blend
from bclit.forests import RandomSurvivalForest
from bclit.notebooks.across_papers import variables
from bclit.notebooks.across_papers.variables import CLINICAL, FIVE_GENES, THREE_GENES

PRODUCTS = ["AURKA by ESR1", "AURKA by ERBB2"]


def regression(straight: Sequence[str] = (), curved: Sequence[str] = ()) -> Pipeline:
    columns = make_column_transformer(
        (ev.spline_encoder(), [*CLINICAL, *curved]), ("passthrough", list(straight))
    )
    return make_pipeline(columns, ev.ShrunkenCox())


def with_genes(model: Any, genes: list[str]) -> Pipeline:
    columns = make_column_transformer((ev.clinical_encoder(), CLINICAL), ("passthrough", genes))
    return make_pipeline(columns, model)


def candidates() -> dict[str, Pipeline]:
    blend = Blend(len(CLINICAL), n_estimators=150)
    forest = RandomSurvivalForest(150, min_samples_leaf=15, random_state=0)
    models = {
        "clinical": regression(),
        "age and grade by ER": regression(["age by ER", "grade by ER"]),
        "AURKA": regression(["AURKA"]),
        "proliferation": regression(["proliferation"]),
        "proliferation, ESR1, ERBB2": regression(["proliferation", "ESR1", "ERBB2"]),
        "blend, no genes": with_genes(blend, []),
        "forest, five": with_genes(forest, FIVE_GENES),
    }
    for name, genes in {"three": THREE_GENES, "five": FIVE_GENES}.items():
        models |= {
            name: regression(genes),
            f"{name}, curved": regression(curved=genes),
            f"{name}, AURKA by ER": regression([*genes, "AURKA by ER"]),
            f"{name}, all by ER": regression([*genes, *(f"{gene} by ER" for gene in genes)]),
            f"{name}, products": regression([*genes, *PRODUCTS]),
            f"{name}, curved, products": regression(PRODUCTS, genes),
            f"blend, {name}": with_genes(blend, genes),
        }
    return models


def predictors(patients: cohorts.Cohort) -> pd.DataFrame:
    X = variables.clinical_variables(patients).join(variables.gene_scores(patients, FIVE_GENES))
    scaled = ((X - X.mean()) / X.std()).fillna(0)[["age", "grade"]].join(X[FIVE_GENES])
    by_er = scaled.mul(X.er - 0.5, axis=0).add_suffix(" by ER")
    products = X[["ESR1", "ERBB2"]].mul(X.AURKA / 2, axis=0).add_prefix("AURKA by ")
    return X.join([by_er, products]).assign(proliferation=variables.proliferation(patients))


def concordances(X: pd.DataFrame, y: np.ndarray, splits: list[ev.Split]) -> pd.Series:
    rows = []
    for split in splits:
        risks = {
            name: clone(model).fit(X.iloc[split.train], y[split.train]).predict(X.iloc[split.test])
            for name, model in candidates().items()
        }
        for name in ("three", "five", "five, products"):
            risks[f"{name}, with the forest"] = risks[name] + np.log(risks["forest, five"])
        rows.append(
            {name: ev.uno_concordance(y[split.test], r, 5).value for name, r in risks.items()}
        )
    events = np.array([y["event"][split.test].sum() for split in splits])
    return pd.DataFrame(rows).T @ events / events.sum()


if __name__ == "__main__":
    patients = cohorts.load("metabric491").with_endpoint("relapse")
    X, y = predictors(patients), variables.stopped(patients.y, 5)
    batch, rows = patients.annotations["batch"].to_numpy(), np.arange(len(y))
    designs = {
        "batch left out": [ev.Split(rows[batch != b], rows[batch == b]) for b in np.unique(batch)],
        "cross-validated": ev.kfold(y["event"], 5, 2),
    }
    table = pd.DataFrame({name: concordances(X, y, splits) for name, splits in designs.items()})
    print((table - table.loc["clinical"]).round(4))
