import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from bclit.core.checks import row_order


@settings(max_examples=200)
@given(st.integers(1, 30), st.integers(1, 300), st.sampled_from([0.01, 0.5]), st.integers(0, 999))
def test_row_order_is_pythons_sort_even_among_copies_and_near_copies(rows, columns, ones, seed):
    rng = np.random.default_rng(seed)
    X = 1.0 * (rng.random((rows, columns)) < ones)[rng.integers(rows, size=rows)]
    key = rng.integers(2, size=rows)
    assert list(row_order(X, key)) == sorted(range(rows), key=lambda i: (key[i], *X[i]))
