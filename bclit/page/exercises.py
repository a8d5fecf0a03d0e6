"""Judge a student's answer, by a check that nothing in her notebook can have changed."""

import io
import warnings
from typing import Any

import cloudpickle
import numpy as np
from IPython.utils.capture import capture_output
from sklearn.base import BaseEstimator

_kept: dict[str, Any] = {}


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        # A forest leaves its patients out of a pickle, and a check may need them.
        if isinstance(obj, BaseEstimator) and hasattr(obj, "__deepcopy__"):
            return object.__new__, (type(obj),), vars(obj)
        return super().reducer_override(obj)


def keep_lesson(namespace: dict[str, Any], names: list[str]) -> None:
    """Keep a copy of the lesson's ``names`` for the checks, once for each run of the lesson.

    A student's copy calls this before its first exercise. Functions are kept with the variables
    that they read.
    """
    from bclit.page import Page

    if isinstance(page := namespace.get("page"), Page) and page is not _kept.get("page"):
        _kept.clear()
        _kept["page"] = page
    for name in set(names) & set(namespace) - set(_kept):
        _Pickler(held := io.BytesIO()).dump(namespace[name])
        _kept[name] = held.getvalue()


def self_check(check: str, set_up: str = "", /, **answers: Any) -> None:
    """Run the code of a ``check`` on the ``answers``, in a fresh copy of the kept lesson.

    ``set_up`` is the code that the page runs between its first exercise and this check.
    """
    if "page" not in _kept:
        raise wrong_answer("Run the cells above first.", "")
    lesson = {name: x if name == "page" else cloudpickle.loads(x) for name, x in _kept.items()}
    with capture_output():
        exec(set_up, lesson)
    lesson.update(answers)
    exec(check, lesson)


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


def better_form(answer: Any, expected: Any, tolerance: float) -> str:
    """How to restate an answer that holds the right value in another form; else empty.

    Examples
    --------
    >>> better_form(78.4, 0.784, 1e-6)
    'Give a proportion from 0 to 1, not a percentage.'
    """
    kind = type(answer).__name__
    try:
        plain = np.squeeze(getattr(answer, "value", answer)).tolist()
        if plain is not answer and is_right(plain, expected, tolerance):
            wanted = "a plain list" if isinstance(plain, list) else "the value alone"
            return f"Give {wanted}, not the {kind} that holds it."
        number = np.asarray(plain.strip("% ") if isinstance(plain, str) else plain, float)
    except (TypeError, ValueError):
        return ""
    if callable(expected) or not np.any(expected):  # Any number is near zero on some scale.
        return ""
    forms = {
        "Give a number, not text.": number,
        "Give a proportion from 0 to 1, not a percentage.": number / 100,
        "Give a percentage, not a proportion.": number * 100,
    }
    return next((text for text, x in forms.items() if is_right(x, expected, tolerance)), "")


def wrong_answer(hint: str, opening: str = "Not quite. ") -> AssertionError:
    """The error for a wrong answer, which shows its hint and nothing else."""
    error: Any = AssertionError(opening + hint)
    # IPython's usual traceback would print the check, and with it the answer.
    error._render_traceback_ = lambda: [str(error)]
    return error
