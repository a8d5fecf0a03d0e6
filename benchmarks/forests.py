"""Time bclit.forests against its peers, on one thread.

    python benchmarks/forests.py [wide] [tall] [support2] [flchain] [taller] [large] [classes]
        [growth] [memory] [--only PEER]

The peers are scikit-survival, scikit-learn, rftvc (pip install rftvc), comprisk (pip install
--no-deps comprisk) and, through the Rscript on PATH, grf, ranger, randomForestSRC and party.
One that is not installed is skipped.

Both sides get the same trees, leaf size and features per split. Each tree gets 63.2% of the rows
without replacement, as the libraries count a row drawn twice differently; scikit-survival cannot
subsample, so there both sides use the bootstrap. randomForestSRC's nodesize bounds only the nodes
that are split, so one more row lets our leaves shrink to one patient as its can. The peers keep
their shortcuts (random cuts, binned features, coarse time grids), whereas we try every cut at every
time. C is out of bag, ours first; it is nan where the peer is too slow to give one.

ranger and randomForestSRC make their out-of-bag predictions while fitting; we make ours when asked.
The taller and large data are simulated; the others are real (wide is dbcd, and tall is Rotterdam).
"""

import argparse
import importlib.util
import resource
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sksurv.ensemble import RandomSurvivalForest as ScikitSurvivalForest
from sksurv.metrics import concordance_index_censored
from sksurv.util import Surv
from SurvSet.data import SurvLoader
from timing import cpu_seconds, report

from bclit import cohorts
from bclit.forests import (
    ClassificationForest,
    CompetingRiskForest,
    ConditionalInferenceForest,
    RandomSurvivalForest,
)

LEAF = 15
SUBSAMPLE = {"bootstrap": False, "max_samples": 0.632}


@dataclass
class Study:
    name: str
    X: np.ndarray
    time: np.ndarray
    cause: np.ndarray
    trees: int
    repeats: int

    def outcome(self, competing=False):
        if competing:
            return np.rec.fromarrays([self.cause, self.time], names="event,time")
        return Surv.from_arrays(self.cause > 0, self.time)

    def arguments(self):
        tried = int(np.ceil(np.sqrt(self.X.shape[1])))
        shape = {"min_samples_leaf": LEAF, "min_samples_split": 2 * LEAF, "max_features": tried}
        return shape | {"n_estimators": self.trees, "random_state": 0, "n_jobs": 1}


def simulate(name, n, p, trees, repeats):
    """Correlated features, two causes, about half censored, and times in whole days."""
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(n, 10))
    X = 0.8 * factors[:, np.arange(p) % 10] + 0.6 * rng.normal(size=(n, p))
    first = rng.exponential(np.exp(-factors[:, 0] - 0.5 * (factors[:, 1] > 0)) * 8000)
    second = rng.exponential(np.exp(-0.5 * factors[:, 2]) * 12000)
    times = np.column_stack([rng.uniform(100, 7000, n), first, second])
    return Study(name, X, np.ceil(times.min(axis=1)), times.argmin(axis=1), trees, repeats)


def two_causes(event):
    """For a cohort with one kind of event: a coin gives a quarter of them a second cause."""
    return event * np.random.default_rng(0).choice([1, 1, 1, 2], len(event))


def load(name):
    if name == "large":
        return simulate("30,000 x 50", 30_000, 50, trees=50, repeats=1)
    if name == "taller":
        return simulate("8,000 x 25", 8_000, 25, trees=100, repeats=1)
    if name in ("support2", "flchain"):
        table = SurvLoader().load_dataset(ds_name=name)["df"]
        # flchain has the cause of death, its year twice, and times of zero, which rftvc refuses.
        table = table.drop(columns=["fac_chapter", "fac_sample_yr"], errors="ignore")
        table = table[table.time > 0]
        X = pd.get_dummies(table.filter(regex="^(num|fac)_"), drop_first=True).astype(float)
        X, time = X.fillna(X.median()).to_numpy()[:, :25], table.time.to_numpy(float)
        size = "{:,} x {}".format(*X.shape)
        return Study(size, X, time, two_causes(table.event.to_numpy()), 100, repeats=1)
    cohort = cohorts.load("dbcd" if name == "wide" else "rotterdam")
    event, time = (cohort.y[field] for field in cohort.y.dtype.names)
    if name == "wide":
        X = cohort.blocks["expression"].to_numpy()[:180, :3000]
        return Study("180 x 3,000", X, time[:180], two_causes(event[:180]), trees=300, repeats=1)
    table = cohort.clinical.join(cohort.annotations["year_of_diagnosis"])
    relapsed = cohort.endpoints["relapse"][cohort.y.dtype.names[0]]
    # The causes are death after a relapse and death without one.
    cause = event * np.where(relapsed, 1, 2)
    return Study("2,982 x 10", table.to_numpy(float), time, cause, trees=40, repeats=1)


def affordable(study):
    """For a peer whose time grows with the square of the patients: one tree on large data."""
    return replace(study, trees=1) if len(study.X) > 5_000 else study


def compare(work, peer, ours, theirs):
    report(work, peer, ours[0], theirs[0], f"C {ours[1]:.3f}, {theirs[1]:.3f}")


def time_fit(forest, study, competing=False, importance=False):
    y = study.outcome(competing)

    def work():
        forest.fit(study.X, y)
        return importance and forest.permutation_importance()

    return cpu_seconds(work)[0], forest.oob_score_ if study.trees > 1 else np.nan


def time_r(package, study, competing=False, options=()):
    status = study.cause if competing else np.minimum(study.cause, 1)
    table = pd.DataFrame(np.column_stack([study.time, status, study.X])).add_prefix("x")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "study.csv"
        table.rename(columns={"x0": "time", "x1": "status"}).to_csv(path, index=False)
        numbers = study.trees, LEAF, study.arguments()["max_features"], study.repeats
        script = Path(__file__).with_suffix(".R")
        command = ["Rscript", script, package, path, *map(str, numbers), *options]
        return [float(word) for word in subprocess.check_output(command, text=True).split()]


def against_scikit_survival(study):
    study = affordable(study)
    X, y, trees = study.X, study.outcome(), study.trees
    ours, theirs = (
        kind(**study.arguments()) for kind in (RandomSurvivalForest, ScikitSurvivalForest)
    )
    seconds, score = cpu_seconds(lambda: theirs.fit(X, y), 1)[0], np.nan
    if trees > 1:
        unseen = [np.bincount(bag, minlength=len(X)) == 0 for bag in theirs.estimators_samples_]
        risk = np.average([tree.predict(X) for tree in theirs.estimators_], 0, unseen)
        score = concordance_index_censored(y["event"], y["time"], risk)[0]
    compare(
        f"{study.name}, fit {trees} trees",
        "scikit-survival",
        time_fit(ours, study),
        (seconds, score),
    )
    if trees == 1:  # predicting from copies of its one tree costs it no more than from a forest
        trees = theirs.n_estimators = ours.n_estimators = 20
        theirs.estimators_ *= trees
        ours.fit(X, y)
    seconds = [
        cpu_seconds(lambda f=f: f.predict_survival_function(X[:1000], return_array=True))[0]
        for f in (ours, theirs)
    ]
    report(f"{study.name}, curves from {trees} trees", "scikit-survival", *seconds)


def against_comprisk(study):
    import comprisk

    for competing, rule, name in (False, "logrank", "logrank"), (True, "gray", "logrankCR"):
        kind = CompetingRiskForest if competing else RandomSurvivalForest
        ours = kind(**study.arguments(), **SUBSAMPLE, split_rule=rule)
        if competing:
            ours.set_params(cause_weights=[1, 0])  # as comprisk does by default
        theirs = comprisk.CompetingRiskForest(**study.arguments(), splitrule=name, device="cpu")
        status = study.cause if competing else np.minimum(study.cause, 1)
        seconds = cpu_seconds(lambda f=theirs, s=status: f.fit(study.X, study.time, s), 2)[0]
        work = f"{study.name}, {'competing risks,' if competing else 'fit'} {study.trees} trees"
        never = np.where(status > 1, 2 * study.time.max(), study.time)
        score = concordance_index_censored(status == 1, never, theirs.predict_oob_risk())[0]
        compare(work, "comprisk", time_fit(ours, study, competing), (seconds, score))


def against_rftvc(study):
    import rftvc

    ours = time_fit(RandomSurvivalForest(**study.arguments(), **SUBSAMPLE), study)
    shape = {"max_features": study.arguments()["max_features"], "min_ids_leaf": LEAF}
    # 100 time points are its fastest mode. It also wants 3 events in a leaf, which we do not.
    theirs = rftvc.SurvivalForestTV(study.trees, **shape, ntime=100, n_jobs=1, random_state=0)
    y = rftvc.make_survival_y(study.time, study.cause > 0)
    seconds = cpu_seconds(lambda: theirs.fit(study.X, y), study.repeats)[0]
    score = theirs.set_params(oob_score=True).fit(study.X, y).oob_score_
    compare(f"{study.name}, fit {study.trees} trees", "rftvc", ours, (seconds, score))


def against_grf(study):
    ours = time_fit(RandomSurvivalForest(**study.arguments(), **SUBSAMPLE), study)
    compare(f"{study.name}, fit {study.trees} trees", "grf", ours, time_r("grf", study))


def against_ranger(study):
    study = affordable(study)
    ours = time_fit(RandomSurvivalForest(**study.arguments(), **SUBSAMPLE), study)
    compare(f"{study.name}, fit {study.trees} trees", "ranger", ours, time_r("ranger", study))


def against_random_forest_src(study):
    peer, arguments = "randomForestSRC", study.arguments() | SUBSAMPLE
    for work, importance in ("fit", "none"), ("fit and importance,", "permute"):
        ours = time_fit(RandomSurvivalForest(**arguments), study, importance=importance != "none")
        theirs = time_r(peer, study, options=["logrank", importance])
        compare(f"{study.name}, {work} {study.trees} trees", peer, ours, theirs)
        if importance == "none":
            ours = time_fit(RandomSurvivalForest(**arguments | {"min_samples_leaf": 1}), study)
            compare(f"{study.name}, the same with our leaves unbounded", peer, ours, theirs)
    study = affordable(study)
    forest = CompetingRiskForest(**study.arguments(), **SUBSAMPLE, split_rule="gray")
    ours = time_fit(forest, study, competing=True)
    theirs = time_r(peer, study, competing=True, options=["logrankCR", "none"])
    compare(f"{study.name}, competing risks, {study.trees} trees", peer, ours, theirs)


def against_party(study):
    ours = time_fit(ConditionalInferenceForest(**study.arguments()), study)
    compare(
        f"{study.name}, conditional, {study.trees} trees", "party", ours, time_r("party", study)
    )


def classes():
    for n, p in (340, 12), (3400, 12), (340, 120):
        study = simulate("", 2 * n, p, trees=100, repeats=3)
        X, y = study.X, study.time < np.median(study.time)
        fits, scores = [], []
        for kind in ClassificationForest, RandomForestClassifier:
            forest = kind(random_state=0)
            fits.append(
                cpu_seconds(lambda f=forest, X=X, y=y, n=n: f.fit(X[:n], y[:n]).predict(X[n:]))[0]
            )
            scores.append(forest.score(X[n:], y[n:]))
        quality = f"held-out accuracy {scores[0]:.3f}, {scores[1]:.3f}"
        report(f"{n} x {p}, classes, fit and predict", "scikit-learn", *fits, quality)


def growth():
    seconds = []
    for n in 3_000, 30_000:
        study = simulate("", n, 50, trees=20, repeats=1)
        forest = RandomSurvivalForest(**study.arguments(), **SUBSAMPLE)
        seconds.append([time_fit(forest, study)[0], cpu_seconds(forest.permutation_importance)[0]])
    fit, importance = np.divide(*seconds[::-1])
    print(f"From 3,000 patients to 30,000: {fit:.0f}x the fit, {importance:.0f}x the importance")


def memory():
    study = load("large")
    score = RandomSurvivalForest(100, random_state=0).fit(study.X, study.outcome()).oob_score_
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"{study.name}, 100 trees, leaves of 3: the process peaked at {peak:.0f} MB; C {score:.3f}"
    )


def installed(peer):
    if peer in ("sksurv", "rftvc", "comprisk"):
        return importlib.util.find_spec(peer) is not None
    command = ["Rscript", "-e", f"library({peer})"]
    return shutil.which("Rscript") and not subprocess.run(command, capture_output=True).returncode


PEERS = {
    "sksurv": against_scikit_survival,
    "rftvc": against_rftvc,
    "grf": against_grf,
    "comprisk": against_comprisk,
    "ranger": against_ranger,
    "randomForestSRC": against_random_forest_src,
    "party": against_party,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    alone = {"memory": memory, "classes": classes, "growth": growth}
    studies = ["wide", "tall", "support2", "flchain", "taller", "large"]
    parser.add_argument("parts", nargs="*", default=[*alone, *studies])
    parser.add_argument("--only", choices=PEERS, action="append")
    options = parser.parse_args()
    for part in options.parts:
        if part in alone:
            alone[part]()
            continue
        for peer in options.only or PEERS:
            if installed(peer):
                PEERS[peer](load(part))
            else:
                print(f"Skipped {peer}, which is not installed.")
