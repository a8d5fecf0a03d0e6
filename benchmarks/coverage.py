"""How often the 95% intervals hold the truth: python benchmarks/coverage.py

Each simulated cohort of 200 patients gets the book's usual 20 hold-outs. The truth is what the
method scores on fresh patients, averaged over many training sets of the same size. The linear
models see ten columns; the one that selects sees those and 190 of noise.
"""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline
from sksurv.util import Surv

from bclit import evaluation as ev
from bclit.baselines import AtHorizon, Cox
from bclit.claims import LEEWAY
from bclit.selection import MRMR

COHORTS, PATIENTS, TRAINED, HORIZON = 200, 200, 140, 5
EFFECTS = np.pad([0.6, 0.4, 0.3, 0.3], (0, 196))


def simulate(patients, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(patients, len(EFFECTS)))
    life, seen = rng.exponential(12 * np.exp(-X @ EFFECTS)), rng.uniform(2, 15, patients)
    return X, Surv.from_arrays(life < seen, np.minimum(life, seen))


def run(kind, X, y, splits):
    """Models of the first ten columns and the first two, and one that selects ten of all."""
    if kind == "auc":
        task, model = ev.Classification.at_horizon(y, HORIZON), LinearDiscriminantAnalysis()
        select = SelectKBest(k=10)
    else:
        task, model = ev.Survival(y, [HORIZON], curves=False), Cox()
        select = AtHorizon(MRMR(10), HORIZON)
    steps = {count: make_column_transformer(("passthrough", slice(count))) for count in (10, 2)}
    models = {str(name): make_pipeline(step, model) for name, step in steps.items()}
    models["selected"] = make_pipeline(select, model)
    results = ev.evaluate(models, X, task, splits or ev.holdout(task.strata))
    return {
        kind: results.estimate("10", kind),
        f"gain in {kind}": results.difference("10", "2", kind),
        f"{kind} after selection": results.estimate("selected", kind),
    }


rows = []
for kind in ("auc", "uno_c"):
    X, y = simulate(300 * TRAINED + 20_000, seed=COHORTS)
    fresh = np.arange(300 * TRAINED, len(y))
    apart = [
        ev.Split(train, fresh[i % 10 :: 10])
        for i, train in enumerate(np.arange(300 * TRAINED).reshape(300, -1))
    ]
    truth = run(kind, X, y, apart)
    for seed in range(COHORTS):
        for name, found in run(kind, *simulate(PATIENTS, seed), None).items():
            error = truth[name].value - found.value
            reach = found.high - found.value if error > 0 else found.value - found.low
            rows.append((name, abs(error) <= reach, abs(error) <= (1 + LEEWAY) * reach))
table = pd.DataFrame(rows, columns=["measure", "interval", "with the leeway"])
print(table.groupby("measure", sort=False).mean().to_string(float_format="{:.1%}".format))
print(f"Each share has a standard error of about {np.sqrt(0.05 * 0.95 / COHORTS):.1%}.")
