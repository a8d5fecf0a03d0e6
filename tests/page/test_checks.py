"""A check knows a right value in another form, and ignores what a student has overwritten."""

import numpy as np
import pandas as pd
import pytest

from bclit.evaluation import Estimate
from bclit.page.exercises import keep_lesson, self_check

LESSON = """
import numpy as np
data, beta = np.array([1.0, 2.0]), 0.5
def total():
    return sum(data) * beta
"""


@pytest.mark.parametrize(
    ("answer", "told"),
    [
        (78.4, "not a percentage"),
        ("78.4%", "not a percentage"),
        ("0.784", "not text"),
        (pd.Series([0.784]), "not the Series"),
        (pd.DataFrame([[0.784]]), "not the DataFrame"),
        (Estimate(0.784, 0.7, 0.8), "not the Estimate"),
        (pd.Series([0.5]), "Not quite"),
        ({"a": 1}, "Not quite"),
        ([1, [2]], "Not quite"),
    ],
)
def test_a_right_value_in_another_form_is_told_the_form(page, answer, told):
    with pytest.raises(AssertionError, match=told):
        page.check(answer, 0.784, "hint")


def test_a_check_ignores_what_the_student_overwrote(page):
    hers, names = {"page": page}, ["page", "np", "total", "data", "sum"]
    exec(LESSON, hers)
    keep_lesson(hers, names)
    hers["data"] *= 10
    hers.update(page=None, np=None, beta=9, total=None)
    keep_lesson(hers, names)  # She runs that cell again.
    set_up, check = "data += 1", "page.check(answer, np.sum(data) + total(), 'hint')"
    for _ in range(2):
        self_check(check, set_up, answer=np.float64(6.5))
    assert [data["text/plain"] for data, _ in page.shown] == ["Correct."] * 2
    with pytest.raises(AssertionError, match="hint"):
        self_check(check, set_up, answer=302)


def test_a_wrong_answer_is_not_taken_for_a_percentage_of_zero(page):
    with pytest.raises(AssertionError, match="hint"):
        page.check(0.05, 0.0, "hint", tolerance=0.001)
