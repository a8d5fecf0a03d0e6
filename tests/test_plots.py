"""The plots take the package's tables as they come."""

import numpy as np
import pandas as pd
import pytest
from sksurv.util import Surv

from bclit import evaluation as ev
from bclit import plots
from bclit.baselines import Cox

RNG = np.random.default_rng(0)
X = pd.DataFrame({"x": RNG.normal(size=300)})
RATE = 0.1 * np.exp(X.x.to_numpy())
Y = Surv.from_arrays(RNG.random(300) < 0.9, RNG.exponential(1 / RATE).clip(max=10))
RISK = 1 - np.exp(-5 * RATE)


def labels(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


@pytest.mark.parametrize(
    ("draw", "table"),
    [
        (plots.curves, lambda: ev.net_benefit(Y, RISK, 5, [0.1, 0.2, 0.3])),
        (plots.curves, lambda: ev.calibration_curve(Y, RISK, 5)),
        (plots.calibration, lambda: ev.calibration_curve(Y, RISK, 5)),
        (plots.calibration, lambda: ev.calibration_table(Y, RISK, 5)),
        (plots.curves, lambda: ev.kaplan_meier_table(Y)),
    ],
)
def test_a_table_is_drawn_without_further_arguments(draw, table):
    line = draw(table := table()).axes[0].lines[-1]
    np.testing.assert_allclose(line.get_ydata(), table.value)


def test_measures_have_readable_names_and_a_summary_sorts_itself_out():
    assert "Harrell's C-index" in labels(plots.intervals(ev.validate(Y, RISK, 5)).axes[0])
    task, splits = ev.Survival(Y, [5]), ev.kfold(Y["event"], 2)
    results = ev.evaluate({"Cox": Cox()}, X, task, splits)
    results += ev.evaluate({"Cox": Cox()}, X, task, splits, ev.CORRECTED_SHUFFLED)
    axes = plots.intervals(results.summary("harrell_c", "uno_c")).axes
    assert [ax.get_legend_handles_labels()[1] for ax in axes] == [
        [ev.CORRECTED, ev.CORRECTED_SHUFFLED]
    ] * 2


def test_incidence_is_drawn_as_steps_above_the_numbers_at_risk():
    groups = np.where(RISK > 0.4, "high risk", "low risk")
    curves, counts = plots.kaplan_meier(ev.kaplan_meier_table(Y, groups, cause=1)).axes
    assert [line.get_drawstyle() for line in curves.lines] == ["steps-post"] * 2
    written = {text.get_position(): int(text.get_text()) for text in counts.texts}
    assert written[4, labels(counts).index("low risk")] == (Y["time"][RISK <= 0.4] >= 4).sum()


def test_numbers_at_risk_stand_only_under_the_ticks():
    y = np.array([(True, t) for t in (1, 3, 5.1, 2, 6, 12)], [("event", bool), ("time", float)])
    counts = plots.kaplan_meier(ev.kaplan_meier_table(y, list("aaabbb"))).axes[1]
    assert {text.get_position()[0] for text in counts.texts} == set(counts.get_xticks())


def test_a_category_keeps_its_colour_whichever_others_are_drawn():
    kinds = pd.Series(pd.Categorical(["b", "a", "b"]))
    assert plots.colours(kinds)["b"] == plots.colours(kinds[:1])["b"] != plots.colours(kinds)["a"]
