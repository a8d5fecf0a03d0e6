import json
import pickle
from pathlib import Path

import joblib
import numpy as np
import pytest
from sklearn.base import clone

from bclit.errors import BclitError
from bclit.stored import load_model

from .store_models import COLUMNS, TRAINING, outcomes, patients, predictions

HERE = Path(__file__).parent
STORED = {
    f"{folder.parent.name}/models/{name}": entry
    for folder in sorted(HERE.glob("*/models"))
    for name, entry in json.loads((folder / "predictions.json").read_text()).items()
}
pytestmark = pytest.mark.filterwarnings(
    "ignore:.*in every tree's bag", "ignore::sklearn.exceptions.InconsistentVersionWarning"
)


@pytest.mark.parametrize("name", STORED)
def test_a_stored_model_predicts_as_it_did_and_can_be_stored_again(name):
    model = load_model(HERE / name)
    clone(model)
    for each in model, pickle.loads(pickle.dumps(model)):
        found = predictions(each, STORED[name]["columns"])
        for method, gave in STORED[name]["gave"].items():
            if each is model or method != "oob_score_":
                np.testing.assert_allclose(found[method], gave, atol=1e-9, err_msg=method)


@pytest.mark.parametrize("kind", ["RandomSurvivalForest", "ConditionalInferenceForest"])
def test_a_stored_forest_still_takes_its_training_data_back(kind):
    table = patients()[:TRAINING]
    forest = joblib.load(HERE / f"2/models/{kind}.joblib")
    forest.attach(table[COLUMNS["mixed"]], outcomes(table)["survival"])
    assert forest.permutation_importance()["importance"].idxmax() == "g1"


def test_a_file_that_is_no_model_is_named(tmp_path):
    (tmp_path / "cut.pkl").write_bytes((HERE / "2/models/Weibull.pkl").read_bytes()[:200])
    for path in tmp_path / "cut.pkl", tmp_path / "absent.pkl", HERE / "simulated.csv":
        with pytest.raises(BclitError, match=path.name):
            load_model(path)


def test_a_model_file_is_read_as_data(tmp_path):
    path = tmp_path / "model.yml"
    path.write_text("endpoint: death\ncoefficients: {age: 0.01}\nbaseline_survival: {5: 0.9}\n")
    table = patients()[["age"]]
    survival = load_model(path).predict_survival_function(table, times=[5])[:, 0]
    np.testing.assert_allclose(survival, 0.9 ** np.exp(0.01 * table["age"]))
