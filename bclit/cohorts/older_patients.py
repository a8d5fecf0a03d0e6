"""The two cohorts of van Geloven and others' guide to validation with competing risks."""

import pandas as pd

from bclit.cohorts.assemble import assemble, follow_up
from bclit.cohorts.cohort import Cohort
from bclit.cohorts.genes import read_r
from bclit.cohorts.pins import fetch

FILES = {"development": "older_patients/rdata.rds", "validation": "older_patients/vdata.rds"}


def older(role: str) -> Cohort:
    """1,000 older women, followed for five years to relapse or to death without it."""
    table = read_r(fetch(FILES[role])).set_index("id").sort_index()
    clinical = {
        "age": table["age"],
        "size_mm": 10 * table["size"],
        "node_positive": (table["ncat"] == "positive").astype(int),
        "receptor_positive": (table["hr_status"] == "ER and/or PR +").astype(int),
    }
    time, relapsed, died = table["time"], table["status_num"] == 1, table["status_num"] == 2
    return assemble(
        f"the older women of van Geloven and others' {role} cohort",
        pd.DataFrame(clinical),
        {
            "relapse": follow_up(time, relapsed),
            "relapse or death": follow_up(time, relapsed | died),
        },
        {},
        "Follow-up was cut at five years before the data were shared.",
        "receptor_positive is 1 where the oestrogen or the progesterone receptor is positive.",
        competing_times={"relapse": time.where(died).rename("death without relapse")},
    )
