"""Open a stored model, whichever release wrote it."""

import os
import pickle
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib.numpy_pickle import NumpyUnpickler
from joblib.numpy_pickle_utils import _validate_fileobject_and_memmap
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from bclit.errors import BclitError
from bclit.evaluation.encoding import _Category, _Number
from bclit.study.model_file import read_model

# Where each class that has moved is now, by the name that a pickle may have for it.
_MOVED = {
    "bclit.baselines.regression.Cox": "bclit.survival.cox.Cox",
    "bclit.baselines.horizon.AtHorizon": "bclit.selection.at_horizon.AtHorizon",
    "bclit.study.adapting.RiskModel": "bclit.evaluation.risk_model.RiskModel",
    "bclit.evaluation.tasks.KaplanMeier": "bclit.survival.kaplan_meier.KaplanMeier",
    "bclit.forests.compiled.Outcome": "bclit.forests._compiled.Outcome",
    "bclit.forests.compiled.Trees": "bclit.forests._compiled.Trees",
    "bclit.forests.inputs.Columns": "bclit.forests._compiled.Columns",
    "bclit.study.terms.Terms": "bclit.evaluation.encoding.ClinicalEncoder",
}


def load_model(path: str | os.PathLike[str]) -> Any:
    """Open a fitted model that this release or an earlier one stored.

    Parameters
    ----------
    path : str or path-like
        A file that ``pickle.dump`` or ``joblib.dump`` wrote, or a ``.yml`` model file, which
        lists a Cox model's coefficients as a paper would print them.

    Returns
    -------
    estimator
        The model, which predicts as it did when it was stored.

    Warnings
    --------
    Opening a pickle runs whatever code it names, so open only those that you trust.
    A ``.yml`` model file holds only data, so opening it runs no code.
    """
    path = Path(path).expanduser()
    if not path.is_file():
        raise BclitError(f"There is no file {path}.")
    if path.suffix.lower() in (".yml", ".yaml", ".json"):
        return read_model(path)
    try:
        with path.open("rb") as file, _validate_fileobject_and_memmap(file, path) as (unpacked, _):
            return _Unpickler(str(path), unpacked, ensure_native_byte_order=True).load()
    except Exception as error:  # A damaged pickle can fail in any way.
        raise BclitError(
            f"{path.name} could not be opened as a pickled model ({type(error).__name__}: {error})."
            " Any class of your own that it holds must be importable."
        ) from error


class _Unpickler(NumpyUnpickler):
    """joblib's reader, which also reads plain pickles."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("bclit.core.fitting", "_Weighted"):
            return _Unwrapped
        moved = _MOVED.get(f"{module}.{name}")
        return super().find_class(*(moved.rsplit(".", 1) if moved else (module, name)))

    def load_build(self) -> None:
        model = self.stack[-2]
        super().load_build()
        if type(model).__module__.startswith("bclit.") and hasattr(model, "__dict__"):
            _upgrade(type(model).__name__, vars(model))

    dispatch = NumpyUnpickler.dispatch | {pickle.BUILD[0]: load_build}


class _Unwrapped:
    """Becomes the model inside the wrapper through which format 2 passed weights."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__, self.__class__ = vars(state["inner"]), type(state["inner"])


def _upgrade(kind: str, state: dict[str, Any]) -> None:
    """Reshape the attributes of a class that has changed. The forests do this themselves."""
    if kind == "SVM" and (patients := state.pop("_patients", None)) is not None:
        shape = {"Y": patients, "metric": state["kernel"], "filter_params": True, **state["_shape"]}
        kernel = FunctionTransformer(pairwise_kernels, kw_args=shape)
        state["model_"] = make_pipeline(kernel, state["model_"])
    if kind == "ClinicalEncoder" and state.pop("caps", None) is not None:  # it was a Terms
        state["written"] = True
        if "means_" in state:
            _upgrade_terms(state)
    if kind == "RiskModel" and "_fills" in state:
        means = FunctionTransformer(pd.DataFrame.fillna, kw_args={"value": state.pop("_usual", 0)})
        state["_imputer"] = means if state.pop("_fills") else None
        state["_levels"] = state["_levels"] if state.pop("_encodes") else {}
        state["unique_times_"] = np.union1d(state["_y"]["time"], state["horizon"])
        state |= {"competing_": None, "note_": "", "_gives_incidence": False}


def _upgrade_terms(state: dict[str, Any]) -> None:
    names, knots_of = iter(state["means_"].index), state.pop("knots_")
    terms: dict[Any, _Number | _Category] = {}
    for name, cap in state.pop("caps_").items():
        knots, width = np.array(knots_of.get(name, [])), 1 + (name in knots_of)
        own = list(islice(names, width))
        terms[name] = _Number(own, knots, (-np.inf, cap), np.zeros(width), np.eye(width))
    for name, levels in state.pop("levels_").items():
        rows = np.vstack([np.eye(len(levels)), np.full(len(levels), np.nan)])[:, 1:]
        own = list(islice(names, len(levels) - 1))
        terms[name] = _Category(own, pd.Index(levels), rows, strict=False)
    state.update(terms_=terms, means_=state["means_"].to_numpy())
