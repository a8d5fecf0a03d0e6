"""``bclit build own_study`` with each built-in model, and with missing values at two sizes.

Run ``python benchmarks/reports.py [MODEL ...]`` on an idle machine, after any first build.
The models are fitted to Rotterdam; the cohorts with missing values are simulated.
"""

import json
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from chapters import simulate
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from timing import cpu_seconds, report

from bclit.evaluation import Imputer

MODELS = ("cox", "linear_cox", "ridge_cox", "elastic_net", "forest", "boosting")
PREDICTORS = ["age", "size_mm", "grade", "nodes"]


def build(folder, *arguments):
    """The seconds of a whole build by the clock, and of the page that writes the Word report."""
    command = [sys.executable, "-m", "bclit", "build", "own_study", "--fresh", *arguments]
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    whole = time.perf_counter() - start
    pages = json.loads(Path(folder, "_build/results/run.json").read_text())["seconds"]
    return whole, pages["own_study/report"]


def with_gaps(folder, patients, share):
    """A cohort file, and its predictors, with this share of the sizes and node counts missing."""
    cohort = simulate(folder, patients, genes=1)
    table, rng = pd.read_csv(folder / "patients.csv"), np.random.default_rng(0)
    for column in ("size_mm", "nodes"):
        table[column] = table[column].mask(rng.random(patients) < share)
    table.to_csv(folder / "patients.csv", index=False)
    return cohort, table[PREDICTORS]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        for model in sys.argv[1:] or MODELS:
            whole, _ = build(scratch, "-p", "cohort", "rotterdam", "-p", "model", model)
            print(f"| `{model}` | {whole:.1f} s |", flush=True)
        for patients in (3_000, 30_000):
            for share in (0, 0.2):
                cohort, X = with_gaps(Path(scratch, f"{patients}-{share}"), patients, share)
                whole, word = build(cohort.parent, "-p", "cohort", cohort)
                print(f"| {patients:,}, {share:.0%} missing | {whole:.1f} s | Word {word} s |")
            ours, theirs = (
                cpu_seconds(partial(each.fit_transform, X))[0]
                for each in (Imputer(), IterativeImputer())
            )
            report(f"Imputer, {patients:,} patients", "IterativeImputer", ours, theirs)
