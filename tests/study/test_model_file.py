import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad

from bclit.errors import BclitError
from bclit.study.model_file import read_model

SIMPLE = """endpoint: death
coefficients: {age: 0.03, nodes: 0.08, grade: {2: 0.4, 3: 0.8}}
centre: {age: 60}
baseline_survival: {5: 0.88, 10: 0.74}
"""
WOMEN = pd.DataFrame({"age": [60, 45, 70], "nodes": [0, 3, 30], "grade": [1.0, 2.0, 3.0]})
INDEX = np.array([0, -0.45 + 0.24 + 0.4, 0.3 + 2.4 + 0.8])


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "m.yml").write_text(text, encoding="utf-8")
        return read_model(tmp_path / "m.yml")

    return read


@pytest.mark.parametrize(
    "text",
    [
        SIMPLE,
        SIMPLE.replace("5: 0.88, 10: 0.74", "10 years: 74%, 5y: 0·88"),
        SIMPLE.replace("{2: 0.4", "{1: 0, 2: 0.4"),
        SIMPLE.replace("centre: {age: 60}", "intercept: −1.8"),
        SIMPLE.replace("centre", "Center").replace("baseline_survival", "Baseline survival"),
        SIMPLE.replace("{2: 0.4, 3: 0.8}", "{I: ref., II: 0.4, III: 0.8}"),
    ],
)
def test_the_simplest_file_gives_the_risks_worked_by_hand(read, text):
    model = read(text)
    expected = np.array([0.88, 0.74]) ** np.exp(INDEX)[:, None]
    for each in (model, read(model.to_yaml())):
        np.testing.assert_allclose(
            each.predict_survival_function(WOMEN, [5, 10]), expected, atol=1e-9
        )


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("coefficients: {log(nodes + 1): 2}", 2 * np.log([1, 4, 31])),
        ("coefficients: {log((nodes + 1)/10): 2}", 2 * np.log([0.1, 0.4, 3.1])),
        ("coefficients: {(age/10)^-2: 1}", np.array([6, 4.5, 7]) ** -2.0),
        ("coefficients: {log(age): 1}\ncentre: {age: 60}", np.log([1, 0.75, 7 / 6])),
        ("coefficients: {log(age): 1}\ncentre: {log(age): 4}", np.log([60, 45, 70]) - 4),
        ("coefficients: {nodes: 1}\ncaps: {nodes: 19}", [0, 3, 19]),
        ("coefficients: {nodes: [1, 2]}\nclasses: {nodes: [0, 3]}", [0, 1, 2]),
        ("hazard_ratios: {grade: {2: 2, 3: 4}}", np.log([1, 2, 4])),
        # Harrell's formula by hand, for the second of four knots: 20^3 - 10^3 * 30 / 20.
        ("coefficients: {age: [0, 0, 1600]}\nknots: {age: [40, 50, 60, 80]}", [1000, 0, 6500]),
    ],
)
def test_each_kind_of_term(read, lines, expected):
    np.testing.assert_allclose(
        read(f"endpoint: death\n{lines}").predict(WOMEN), expected, atol=1e-9
    )


def test_a_second_cause_gives_the_integral_of_its_incidence(read):
    model = read(
        "endpoint: relapse\ncoefficients: {nodes: 0.05}\n"
        f"baseline_survival: {{5: {np.exp(-0.5)}}}\n"
        "competing:\n  endpoint: death\n  coefficients: {grade: 0.5}\n"
        f"  baseline_survival: {{5: {np.exp(-0.25)}}}"
    )
    ours, other = 0.1 * np.exp(0.15), 0.05 * np.exp(1)
    expected = quad(lambda t: ours * np.exp(-(ours + other) * t), 0, 5)[0]
    assert model.predict_risk(WOMEN, [5])[1, 0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("centre", "centres", "Did you mean 'centre'"),
        ("{age: 60}", "{Age: 60}", "Did you mean 'age'"),
        ("endpoint: death", "", "endpoint: death"),
        ("0.03", "0,03", "decimal point"),
        ("0.03", "0.03 (0.01 to 0.05)", "no interval"),
        ("0.03", "__import__('os')", "needs a number"),
        ("0.03", "[0.03, 0.01]", "knots"),
        ("0.88", "88", "between 0 and 1"),
        ("5: 0.88, 10: 0.74", "5: 0.12, 10: 0.26", "never rises"),
        ("5: 0.88, 10: 0.74", "60: 0.88", "by year"),
        ("{5: 0.88, 10: 0.74}", "0.88", "5: 0.88"),
        ("5: 0.88, ", "", "no baseline survival at 5 years"),
        ("2: 0.4, 3: 0.8", "mid: 0.4, high: 0.8", "as the cohort spells it"),
        ("nodes:", "log(nodes):", "undefined"),
        ("nodes:", "size:", "needs a column for size"),
    ],
)
def test_a_slip_is_named(read, old, new, cause):
    with pytest.raises(BclitError, match=cause):
        read(SIMPLE.replace(old, new)).predict_risk(WOMEN, [5])
