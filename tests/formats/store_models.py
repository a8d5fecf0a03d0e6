"""Store a small pickle of each kind of model, with its predictions, for later releases to open.

Run it with the release that is to be stored: ``python store_models.py FORMAT``.
Commit 061baab wrote format 1, and f98cce4 format 2. The patients are simulated.
"""

import json
import pickle
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

from bclit import balancing, baselines, elm, forests, hierarchy, selection, svm
from bclit import evaluation as ev

HERE = Path(__file__).parent
TRAINING = 60  # the other patients are predicted
GENES = ["g1", "g2", "g3", "g4"]
COLUMNS = {
    "genes": GENES,
    "mixed": ["age", "nodes", "type", "g1"],
    "gaps": ["age", "nodes", "type", "marker"],
    "all": ["age", "type", "marker", *GENES],
    "predict": ["age", "size", "grade", "nodes", "er"],
}


def patients():
    return pd.read_csv(HERE / "simulated.csv")


def predictions(model, columns):
    """What each of a model's methods gives for the patients that it has not seen."""
    X, found = patients()[COLUMNS[columns]][TRAINING:], {}
    for name in (
        "predict",
        "predict_proba",
        "decision_function",
        "predict_time",
        "risk",
        "transform",
    ):
        if hasattr(model, name):
            found[name] = getattr(model, name)(X)
    for name in "survival_function", "cumulative_hazard_function", "cumulative_incidence":
        if hasattr(model, f"predict_{name}"):
            found[name] = getattr(model, f"predict_{name}")(X, times=[2, 5])
    if isinstance(model, forests.RandomSurvivalForest) and hasattr(model, "oob_score_"):
        found["oob_score_"] = model.oob_score_
    return {name: np.asarray(values, float).ravel().tolist() for name, values in found.items()}


def first_models():
    trees, few = {"n_estimators": 3, "random_state": 0}, {"n_hidden": 8}
    forest = forests.ClassificationForest(**trees, max_depth=3)
    survival = {
        name: getattr(baselines, name)()
        for name in [
            "Cox",
            "ElasticNetCox",
            "Weibull",
            "BuckleyJames",
            "SuperPC",
            "CoxBoost",
            "GradientBoost",
            "BoostCI",
            "GPMKL",
        ]
    } | {
        "Blend": baselines.Blend(1, **trees),
        "ELMBJ": elm.ELMBJ(kernel="rbf", **few),
        "ELMBJEN": elm.ELMBJEN(n_estimators=2),
        "ELMCox": elm.ELMCox(kernel="random", **few),
        "ELMCoxEN": elm.ELMCoxEN(n_estimators=2),
        "ELMCoxBoost": elm.ELMCoxBoost(kernel="poly", **few),
        "ELMBoost": elm.ELMBoost(**few),
        "AtHorizon": make_pipeline(baselines.AtHorizon(selection.MRMR(2)), baselines.Cox()),
        "MinimalDepthElimination": selection.MinimalDepthElimination(
            forests.RandomSurvivalForest(**trees), 2
        ),
        "GridSearchCV": GridSearchCV(baselines.Cox(), {"alpha": [1, 10]}, cv=2),
    }
    classes = {
        "SVM": svm.SVM(),
        "SVM_linear": svm.SVM(kernel="linear"),
        "SVM_poly": svm.SVM(kernel="poly"),
        "SVM_low_rank": svm.SVM(most_exact=10),
        "Balanced": balancing.Balanced(forest, random_state=0),
        "ImportanceElimination": selection.ImportanceElimination(forest, 2),
        "Remembered": selection.Remembered(selection.MRMR(2)),
        "MDLFilter": selection.MDLFilter(k=2),
    }
    for name in "SVMRFE", "MutualInformation", "ComponentGenes", "MRMR", "MRMD":
        classes[name] = getattr(selection, name)(2)
    for name in "DifferentialExpression", "DropMissing", "KMeansImputer", "ThreeLevels":
        classes[name] = getattr(selection, name)()
    yield from ((name, model, "genes", "survival") for name, model in survival.items())
    yield from ((name, model, "genes", "early") for name, model in classes.items())
    yield "GreedyHierarchy", hierarchy.GreedyHierarchy(forest), "genes", "grade"
    yield "ClassificationForest", forest, "mixed", "grade"
    yield "CompetingRiskForest", forests.CompetingRiskForest(**trees), "mixed", "competing"
    for kind in forests.RandomSurvivalForest, forests.ConditionalInferenceForest:
        yield kind.__name__, kind(**trees), "mixed", "survival"
    yield (
        "clinical_encoder",
        make_pipeline(ev.clinical_encoder(), baselines.Cox()),
        "gaps",
        "survival",
    )


def second_models():
    from bclit import study
    from bclit.survival import causes

    trees = {"n_estimators": 3, "random_state": 0}
    forest = forests.RandomSurvivalForest
    yield "forest_with_data", forest(**trees, pickle_data=True), "gaps", "survival"
    yield "forest_with_score", forest(**trees, oob_score=True), "gaps", "survival"
    yield "PlainCox", baselines.PlainCox(), "genes", "survival"
    yield "PredictBreast", baselines.PredictBreast(5), "predict", "survival"
    yield "ShrunkenCox", make_pipeline(ev.spline_encoder(), ev.ShrunkenCox()), "gaps", "survival"
    logistic = make_pipeline(ev.spline_encoder(), ev.ShrunkenLogistic())
    yield "ShrunkenLogistic", logistic, "gaps", "early"
    yield "Terms", study.Terms(), "gaps", "survival"
    yield "SignatureScore", study.SignatureScore(), "genes", "survival"
    yield "CauseSpecificCox", causes.CauseSpecificCox(), "genes", "competing"
    table = patients()[:TRAINING]
    frozen = FrozenEstimator(baselines.Cox().fit(table[GENES], outcomes(table)["survival"]))
    yield "risk_frozen", study.risk_model(frozen), "genes", "survival"
    yield "risk_predict", study.risk_model("predict"), "predict", "survival"
    scaled = make_pipeline(StandardScaler(), LogisticRegression())
    forms = {name: name for name in ["cox", "linear_cox", "ridge_cox", "elastic_net", "ELMBJ"]} | {
        "forest": forest(**trees),
        "step_functions": CoxPHSurvivalAnalysis(alpha=1),
        "classifier": LogisticRegression(),
        "margin": LinearSVC(),
        "regressor": LinearRegression(),
        "voting": VotingClassifier([("a", scaled), ("b", GaussianNB())], voting="soft"),
        "calibrated": CalibratedClassifierCV(scaled, cv=2),
    }
    for name, model in forms.items():
        yield f"risk_{name}", study.risk_model(model), "gaps", "survival"
    for name, weights in ("learnt", None), ("given", [1, 0.5, 0, -1]):
        model = study.WithSignature(study.risk_model("cox"), GENES, weights)
        yield f"WithSignature_{name}", model, "all", "survival"


def outcomes(table):
    return {
        "survival": Surv.from_arrays(table["cause"] > 0, table["time"]),
        "competing": table[["cause", "time"]].to_records(index=False),
        "early": table["time"] < 4,
        "grade": table["grade"],
    }


if __name__ == "__main__":
    folder, table, stored = HERE / sys.argv[1] / "models", patients()[:TRAINING], {}
    folder.mkdir(parents=True, exist_ok=True)
    models = [*first_models(), *(second_models() if sys.argv[1] != "1" else [])]
    for name, model, columns, outcome in models:
        model.fit(table[COLUMNS[columns]], outcomes(table)[outcome])
        if "Forest" in name or name in ("Cox", "risk_cox"):
            path = folder / f"{name}.joblib"
            joblib.dump(model, path, compress=3 * ("Forest" in name))
        else:
            path = folder / f"{name}.pkl"
            path.write_bytes(pickle.dumps(model))
        stored[path.name] = {"columns": columns, "gave": predictions(joblib.load(path), columns)}
    lines = [f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in stored.items()]
    (folder / "predictions.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
