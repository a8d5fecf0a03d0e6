import numpy as np
import pandas as pd
import pytest

from bclit.evaluation.imputation import Imputer, imputed_tables


def test_the_fill_is_the_conditional_mean_though_gaps_depend_on_another_predictor():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 4000))
    table = pd.DataFrame({"a": a, "b": b, "c": 5 + 2 * a - b + rng.normal(size=4000), "text": "x"})
    gappy = table.assign(c=table.c.mask(a + rng.normal(size=4000) > 0.5), b=table.b.iloc[400:])
    new = pd.DataFrame({"a": [1, np.nan], "b": [1, 0], "c": [np.nan, 10], "text": ["x", None]})
    filled = Imputer().fit(gappy).transform(new)
    assert (filled.c[0], filled.a[1]) == pytest.approx((6, 2), abs=0.1)
    assert filled.text.tolist() == ["x", None] and new.c.isna()[0]


def test_draws_are_values_that_patients_have_and_differ_between_tables():
    rng = np.random.default_rng(0)
    kind = pd.Categorical(rng.choice(list("abc"), 300))
    table = pd.DataFrame({"kind": kind, "x": (kind == "b") * 10 + rng.normal(size=300)})
    gappy = table.assign(kind=table.kind.iloc[60:], x=table.x.iloc[:-30])
    first, second = imputed_tables(gappy, rng.integers(0, 3, 300), rng.random(300), 2)
    assert first.notna().all(axis=None) and first.x.isin(table.x).all()
    assert ((first.kind == "b") == (kind == "b")).all() and (first.kind != second.kind).any()
