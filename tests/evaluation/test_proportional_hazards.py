import numpy as np

from bclit import cohorts
from bclit.evaluation.proportional_hazards import proportional_hazards


def test_it_equals_rs_cox_zph():
    """R: cox.zph(coxph(Surv(rfstime, status) ~ age + nodes + factor(grade) + pgr, gbsg))."""
    trial = cohorts.load("gbsg2")
    x = trial.clinical
    terms = np.column_stack([x.age, x.nodes, x.grade == 2, x.grade == 3, x.pr_fmol])
    table = proportional_hazards(trial.y, terms, ["age", "nodes", "grade", "grade", "pgr"])
    expected = [10.350769, 1.028664, 10.336696, 4.063929, 22.380813]
    np.testing.assert_allclose(table.chi_squared, expected, rtol=1e-6)
    assert table.degrees.tolist() == [1, 1, 2, 1, 5]
