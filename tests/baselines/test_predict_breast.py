import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from bclit.baselines import PredictBreast
from bclit.errors import BclitError


@pytest.fixture
def table(oracles):
    return pd.read_csv(oracles / "predict.csv")


def test_survival_equals_cambridges_own_code(table):
    survival = PredictBreast().predict_survival_function(table, times=[5, 10, 15])
    np.testing.assert_allclose(survival, table.filter(like="survival_"), atol=1e-8)
    nullable = table.convert_dtypes().rename(columns={"size": "size_mm"})
    risk = make_pipeline(clone(PredictBreast(horizon=5))).predict(nullable)
    np.testing.assert_allclose(risk, 1 - table.survival_5, atol=1e-8)


def test_size_in_millimetres_outranks_a_size_in_another_unit(table):
    both = table.assign(size_mm=table["size"], size=table["size"] / 10)
    np.testing.assert_array_equal(PredictBreast().predict(both), PredictBreast().predict(table))


def test_an_absent_column_is_unknown(table):
    absent = PredictBreast().predict(table.drop(columns=["ki67", "her2"]))
    blank = PredictBreast().predict(table.assign(ki67=np.nan, her2=None))
    np.testing.assert_array_equal(absent, blank)


@pytest.mark.parametrize(
    "change",
    [{"er": "Positive"}, {"chemotherapy": 1}, {"size": 0}, {"grade": np.nan}, {"ki67": 30}],
)
def test_a_value_that_the_model_cannot_read_is_named(table, change):
    with pytest.raises(BclitError, match=next(iter(change))):
        PredictBreast().predict(table.assign(**change))


def test_times_in_months_are_refused(table):
    with pytest.raises(BclitError, match="1 to 15 years"):
        PredictBreast().predict_survival_function(table, times=[60])


def test_version_3_equals_cambridges_own_code(oracles):
    table, model = pd.read_csv(oracles / "predict3.csv"), PredictBreast(version="3.2")
    survival = model.predict_survival_function(table, times=[5, 10, 15])
    np.testing.assert_allclose(survival, table.filter(like="survival_"), atol=1e-8)
    incidence = model.predict_cumulative_incidence(table, times=[10])
    np.testing.assert_allclose(incidence[:, 0, 0], table.breast_cancer_death_10, atol=1e-8)


@pytest.mark.parametrize("version", ["2.2", "3.2"])
def test_each_cause_rises_steadily_between_whole_years(table, version):
    model, times = PredictBreast(version=version), np.linspace(1, 15, 57)
    incidence = model.predict_cumulative_incidence(table, times)
    assert (np.diff(incidence) > 0).all()
    just_after = model.predict_cumulative_incidence(table, [5 + 1e-7])
    np.testing.assert_allclose(just_after, incidence[..., times == 5], atol=1e-6)


def test_the_worst_tumour_that_is_allowed_still_has_finite_risks():
    women = pd.DataFrame({"age": [25, 85], "size_mm": 500, "grade": 3, "nodes": 100, "er": [1, 0]})
    for version in ["2.2", "3.2"]:
        incidence = PredictBreast(version=version).predict_cumulative_incidence(women)
        assert ((incidence >= 0) & (incidence <= 1)).all()


def test_the_list_of_inputs_says_who_can_be_scored(table):
    age = PredictBreast().inputs["age"]
    assert age.allows([24, 25, 85, 86, np.nan]).tolist() == [False, True, True, False, False]
    for outside in [24, 86]:
        with pytest.raises(BclitError, match="25 to 85 years"):
            PredictBreast().predict(table.assign(age=outside))
    with pytest.raises(BclitError, match="version"):
        PredictBreast(version="3").predict(table)
