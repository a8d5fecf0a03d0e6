"""Judge a student's answer without showing her the check."""

import warnings
from typing import Any

import numpy as np


def is_right(answer: Any, expected: Any, tolerance: float) -> bool:
    """Whether ``answer`` equals ``expected`` or, where that is a function, satisfies it.

    A number may be rounded to two or more decimals, as a page prints it.

    Examples
    --------
    >>> [is_right(answer, 0.7134, 1e-6) for answer in (0.71, 0.713, 0.7, "0.71")]
    [True, True, False, False]
    """
    try:
        if callable(expected):
            # scikit-learn reports a model that fails as a warning, with a whole traceback.
            with warnings.catch_warnings(action="ignore"):
                return bool(expected(answer))
        given, wanted = np.asarray(answer), np.asarray(expected)
        if given.shape != wanted.shape:
            return False
        if given.dtype.kind not in "fiu" or wanted.dtype.kind not in "fiu":
            return np.array_equal(given, wanted)
        rounded = (wanted.round(digits) for digits in range(2, 6))
        return np.allclose(given, wanted, rtol=0, atol=tolerance, equal_nan=True) or any(
            form.any() and np.allclose(given, form, rtol=0, atol=1e-12) for form in rounded
        )
    except Exception:  # An answer of the wrong kind can fail in any way.
        return False


def wrong_answer(hint: str) -> AssertionError:
    error: Any = AssertionError(f"Not quite. {hint}")
    # IPython's usual traceback would print the check, and with it the answer.
    error._render_traceback_ = lambda: [str(error)]
    return error
