"""A cohort's blocks as one matrix, and the way back from its columns to the blocks."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from bclit import evaluation as ev
from bclit.cohorts import Cohort
from bclit.errors import BclitError, suggest
from bclit.page import Page

from .published import FEATURES

OTHER_FEATURES = 50
CLINICAL = "clinical variables"


def load_unselected(page: Page) -> Cohort:
    """The cohort of the corrected run: the first, unless its features were selected beforehand."""
    return page.load("auto", paper="tcga") if page.own_cohort else page.cohorts[0]


def preselected(patients: Cohort) -> bool:
    """Whether this is Sun's table, whose features were selected before it reached us."""
    return patients.source == "tcga_gpmkl"


def described(patients: Cohort) -> str:
    """The cohort as a caption names it."""
    if preselected(patients):
        return f"Sun's table ({len(patients):,} women)"
    if patients.source == "tcga":
        return f"the rebuilt data ({len(patients):,} women)"
    return f"the cohort `{patients.name}` ({len(patients):,} patients)"


def introduce(page: Page) -> None:
    """Say which of the page's cohorts serves which protocol."""
    if len(page.cohorts) == 1:
        page.say(
            "This one cohort serves both for our run of the paper's steps, which we call the",
            "**as-published** run, and for the **corrected** run, in which test patients play no",
            "part in building a model.",
            "The text also speaks of two sets of the paper's data from The Cancer Genome Atlas",
            "(TCGA): Sun's table, whose features were selected beforehand, and data that we",
            "rebuilt without that selection.",
        )
        return
    page.say(
        "Both cohorts come from The Cancer Genome Atlas (TCGA).",
        "The first, **Sun's table**, is from a study on which the paper builds. It holds only the",
        "measurements, or features, that this earlier study selected. We use it to try to",
        "reproduce the paper's results.",
        "We assembled the second, the **rebuilt data**, from public files, and kept every feature",
        "that we could get. We use it for the **corrected** run, in which test patients play no",
        "part in selecting features or fitting a model.",
        "A run of the paper's own steps, on either cohort, is called **as-published**.",
    )


def blocks_of(patients: Cohort) -> dict[str, pd.DataFrame]:
    patients.require(any_block=True)
    return patients.blocks


def side_by_side(patients: Cohort) -> np.ndarray:
    """Every block in one matrix, matched by patient identifier."""
    blocks = [block.loc[patients.clinical.index] for block in blocks_of(patients).values()]
    matrix = np.empty((len(patients), sum(block.shape[1] for block in blocks)))
    return np.concatenate(blocks, axis=1, out=matrix)  # Row by row, as splits will take it.


def prefixes(patients: Cohort) -> dict[str, str]:
    """What starts the names of each block's prepared columns. A user's own name may not do."""
    return {name: f"block{place}" for place, name in enumerate(blocks_of(patients))}


def count_for(block: str, features: dict, patients: Cohort) -> int:
    """How many features of a block to keep."""
    known = [*FEATURES, *patients.blocks]
    for name, count in features.items():
        if name not in known:
            raise BclitError(f"features names no block {name!r}. {suggest(str(name), known)}")
        if not isinstance(count, int) or count < 1:
            raise BclitError(f"features must keep 1 or more of {name}, not {count!r}.")
    return (FEATURES | features).get(block, OTHER_FEATURES)


def joined(patients: Cohort, steps: Mapping[str, Pipeline]) -> ColumnTransformer:
    """Each block's steps, applied to its columns of ``side_by_side``."""
    parts, start = [], 0
    for block, prefix in prefixes(patients).items():
        stop = start + patients.blocks[block].shape[1]
        parts.append((prefix, steps[block], slice(start, stop)))
        start = stop
    prepare = ColumnTransformer(parts).set_output(transform="pandas")
    for own in steps.values():
        # Only the result needs names. On 25,000 columns, they would cost more than the work.
        own.set_output(transform="default")
    return prepare


def only(patients: Cohort, blocks: list[str]) -> FunctionTransformer:
    """A step that keeps the prepared columns of these blocks, of which one may be ``CLINICAL``."""
    names = prefixes(patients) | {CLINICAL: "clinical"}
    pattern = "|".join(f"^{names[block]}__" for block in blocks)
    return FunctionTransformer(pd.DataFrame.filter, kw_args={"regex": pattern})


@dataclass(repr=False, eq=False)
class ClinicalVariables(TransformerMixin, BaseEstimator):
    """From a column of row numbers to those patients' clinical variables, coded for the model.

    The blocks are one matrix of numbers, which could not hold categories.
    """

    clinical: pd.DataFrame

    def fit(self, X: np.ndarray, y: object = None) -> Self:
        self.encoder_ = ev.spline_encoder().fit(self.clinical.iloc[X[:, 0].astype(int)])
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return self.encoder_.transform(self.clinical.iloc[X[:, 0].astype(int)])

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        return self.encoder_.get_feature_names_out()


def with_clinical(
    prepare: ColumnTransformer, patients: Cohort
) -> tuple[ColumnTransformer, np.ndarray]:
    """A preparation that also gives the clinical variables, and the matrix that it then needs."""
    variables = ClinicalVariables(patients.clinical).set_output(transform="default")
    both = clone(prepare).set_params(
        transformers=[*prepare.transformers, ("clinical", variables, [-1])]
    )
    return both, np.column_stack([side_by_side(patients), np.arange(len(patients))])
