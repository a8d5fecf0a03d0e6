from pathlib import Path

import pandas as pd

from bclit.cohorts import load

FOLDER = Path(__file__).parent / "1" / "cohort"


def test_a_cohort_file_of_format_1_is_read_as_the_first_release_read_it():
    cohort = load(FOLDER / "cohort.yml")
    parts = [cohort.outcomes, cohort.clinical, cohort.standard.add_prefix("standard ")]
    cause = pd.Series(cohort.y_competing["cause"], cohort.clinical.index, name="cause")
    parts += [cohort.endpoints["relapse"].add_prefix("relapse ")]
    parts += [cause.map({1: "event", 2: "competing event"})]
    read = pd.concat([*parts, cohort.by_symbol()], axis=1).to_csv(float_format="%.6g")
    assert read.splitlines() == (FOLDER / "as_read.csv").read_text().splitlines()
    assert (cohort.name, cohort.endpoint, cohort.treatments) == (
        "clinic",
        "cancer death",
        ("chemo",),
    )
    assert cohort.excluded == {"not in the expression block": 1, "no outcome": 1}
