"""How every estimator's time grows with ten times the patients and ten times the features.

Run ``python benchmarks/growth.py``, which takes two minutes and a few gigabytes, or name cases.
The data are simulated, at the size at which a paper uses each method; forests and ensembles are
small. "Apply" is ``predict`` or ``transform`` on the training patients, with a five-year curve
where the model has one. A factor near 10 means that time grows in step with the data.
"""

import sys
from functools import lru_cache, partial

import numpy as np
from sklearn.naive_bayes import GaussianNB
from sksurv.util import Surv
from timing import cpu_seconds

from bclit import baselines, elm, forests, selection
from bclit.balancing import Balanced, OverSampler
from bclit.hierarchy import GreedyHierarchy
from bclit.svm import SVM

# Patients by features.
CLINICAL, SCREENED, NKI = (3000, 10), (200, 40), (200, 1550)
SIGNATURE, VEER = (97, 100), (97, 24_000)
ARRAY, FILTERED, OMICS = (350, 24_000), (350, 100), (400, 350)

SURVIVAL_FOREST = forests.RandomSurvivalForest(30, random_state=0)
CLASS_FOREST = forests.ClassificationForest(30, random_state=0)


def permutation_importance(X, y):
    return SURVIVAL_FOREST.fit(X, y).permutation_importance()


# Size, target, and an estimator or a function of X and y. Cases of one size share their data.
CASES = [
    (CLINICAL, "survival", SURVIVAL_FOREST),
    (CLINICAL, "survival", forests.ConditionalInferenceForest(30, random_state=0)),
    (CLINICAL, "causes", forests.CompetingRiskForest(30, random_state=0)),
    (SCREENED, "survival", selection.MinimalDepthElimination(SURVIVAL_FOREST)),
    (NKI, "survival", permutation_importance),
    (NKI, "binary", CLASS_FOREST),
    (NKI, "binary", SVM()),
    (NKI, "binary", selection.ImportanceElimination(CLASS_FOREST, 40)),
    (NKI, "survival", baselines.Blend(5, n_estimators=30)),
    (SIGNATURE, "binary", selection.MutualInformation()),
    (SIGNATURE, "binary", selection.ComponentGenes()),
    (VEER, "binary", selection.SVMRFE()),
    (ARRAY, "binary", selection.information_gain),
    (ARRAY, "binary", selection.gain_ratio),
    (ARRAY, "binary", selection.chi_squared),
    (ARRAY, "binary", selection.MDLFilter()),
    (ARRAY, "binary", selection.DifferentialExpression()),
    (ARRAY, "binary", selection.DropMissing()),
    (ARRAY, "binary", selection.KMeansImputer()),
    (ARRAY, "binary", selection.ThreeLevels()),
    (FILTERED, "binary", selection.MRMR()),
    (FILTERED, "binary", selection.MRMD()),
    (FILTERED, "classes", GreedyHierarchy(GaussianNB())),
    (FILTERED, "classes", Balanced(GaussianNB(), random_state=0)),
    (FILTERED, "classes", OverSampler(random_state=0).fit_resample),
    (OMICS, "survival", baselines.AtHorizon(selection.MDLFilter())),
    (OMICS, "survival", baselines.Cox()),
    (OMICS, "survival", baselines.ElasticNetCox()),
    (OMICS, "survival", baselines.Weibull()),
    (OMICS, "survival", baselines.BuckleyJames()),
    (OMICS, "survival", baselines.SuperPC()),
    (OMICS, "survival", baselines.CoxBoost()),
    (OMICS, "survival", baselines.GradientBoost()),
    (OMICS, "survival", baselines.BoostCI()),
    (OMICS, "survival", baselines.GPMKL()),
    (OMICS, "survival", elm.ELMBJ()),
    (OMICS, "survival", elm.ELMBJEN(n_estimators=20)),
    (OMICS, "survival", elm.ELMCox()),
    (OMICS, "survival", elm.ELMCoxEN(n_estimators=20)),
    (OMICS, "survival", elm.ELMCoxBoost()),
    (OMICS, "survival", elm.ELMBoost()),
]


@lru_cache(4)
def simulate(n, p):
    """A tenth of the features follow a hidden risk. The targets come in four kinds."""
    rng = np.random.default_rng(0)
    X, risk = rng.normal(size=(n, p)), rng.normal(size=n)
    X[:, ::10] += risk[:, None]
    time, censoring = rng.exponential(10 * np.exp(-risk)), rng.exponential(10, n)
    y = Surv.from_arrays(time < censoring, np.minimum(time, censoring))
    return X, {
        "survival": y,
        "causes": np.rec.fromarrays([y["event"] * rng.integers(1, 3, n), y["time"]]),
        "binary": time < 5,
        "classes": np.digitize(time, [1, 2, 5, 10, 20]),
    }


def apply(model, X):
    if hasattr(model, "predict_survival_function"):
        model.predict_survival_function(X, times=[5])
    return model.predict(X) if hasattr(model, "predict") else model.transform(X)


def least_seconds(work):
    """Work too brief to time once is repeated."""
    seconds = cpu_seconds(work, 1)[0]
    return seconds if seconds > 0.05 else min(seconds, cpu_seconds(work, 2)[0])


def measure(method, target, n, p):
    """Seconds to fit and, for an estimator, to apply."""
    X, targets = simulate(n, p)
    if not hasattr(method, "fit"):
        return [least_seconds(partial(method, X, targets[target]))]
    fit = least_seconds(partial(method.fit, X, targets[target]))
    return [fit, least_seconds(partial(apply, method, X))]


def name_of(method):
    owner = getattr(method, "__self__", method)
    return getattr(owner, "__name__", type(owner).__name__)


def main(wanted):
    names = [name_of(method) for *_, method in CASES]
    if unknown := set(wanted) - set(names):
        sys.exit(f"No case is called {', '.join(unknown)}. Choose from: {', '.join(names)}.")
    print("| Case | Size | Fit, s | Patients | Features | Apply, s | Patients | Features |")
    print("|---" * 8 + "|")
    for name, ((n, p), target, method) in zip(names, CASES, strict=True):
        if name in (wanted or names):
            measure(method, target, 60, 20)  # compiles
            sizes = (n, p), (10 * n, p), (n, 10 * p)
            cells = [
                f"{usual:.2g} | {tall / usual:.1f}x | {wide / usual:.1f}x"
                for usual, tall, wide in zip(
                    *(measure(method, target, *size) for size in sizes), strict=True
                )
            ]
            print(f"| {name} | {n} x {p} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
