"""validate against lifelines, scikit-survival and R: python benchmarks/validate.py

Each peer does only the part of the work that it can, and the Python ones give no intervals.
R is timed if Rscript is on the path. The patients are simulated, with times tied by the day.
"""

import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from lifelines import CoxPHFitter
from lifelines.utils import concordance_index
from sksurv import metrics
from sksurv.util import Surv
from timing import cpu_seconds, report

from bclit import evaluation as ev
from bclit.evaluation.follow_up import FollowUp


def simulated(patients: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    rate = 0.1 * np.exp(0.7 * rng.normal(size=patients))
    time, lost = np.ceil(
        365.25 * np.array([rng.exponential(1 / rate), rng.uniform(0, 12, patients)])
    )
    outcome = {"time": np.minimum(time, lost) / 365.25, "event": 1 * (time <= lost)}
    return pd.DataFrame(outcome | {"risk": 1 - np.exp(-6 * rate)})


def by_lifelines(table: pd.DataFrame) -> dict[str, float]:
    cut = table.assign(event=table.event * (table.time <= 5), time=table.time.clip(upper=5))
    cut["risk"] = np.log(-np.log(1 - cut.risk))
    return {
        "harrell_c": concordance_index(cut.time, -cut.risk, cut.event),
        "slope": CoxPHFitter().fit(cut, "time", "event").params_.risk,
    }


def by_scikit_survival(table: pd.DataFrame) -> dict[str, float]:
    y, risk = Surv.from_dataframe("event", "time", table), table.risk.to_numpy()
    early = y[y["time"] <= 5]
    test = np.append(early, y[y["time"] > 5])
    test["event"][len(early) :] = False
    risk = np.append(risk[y["time"] <= 5], risk[y["time"] > 5])
    return {
        "uno_c": metrics.concordance_index_ipcw(y, test, risk, tau=5)[0],
        "auc": metrics.cumulative_dynamic_auc(y, test, risk, [5])[0][0],
        "brier": metrics.brier_score(y, test, 1 - risk, [5])[1][0],
    }


def by_r(table: pd.DataFrame, script: str, names: list[str]) -> tuple[float, dict[str, float]]:
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(file := Path(folder, "risks.csv"), index=False)
        printed = subprocess.check_output(["Rscript", Path(__file__).with_name(script), file])
    seconds, *values = map(float, printed.split())
    return seconds, dict(zip(names, values, strict=True))


def only(y: np.ndarray, risk: np.ndarray, names: tuple[str, ...]) -> list[float]:
    return [score.error for score in FollowUp(y, 5).scores(risk, names).values()]


def compare(work: str, table: pd.DataFrame, peers: dict[str, tuple]) -> None:
    y = table[["event", "time"]].to_records(index=False)
    ours, scores = cpu_seconds(partial(ev.validate, y, table.risk, 5), 5)
    for peer, (theirs, values) in peers.items():
        gap = max(abs(scores.value[name] - value) for name, value in values.items())
        quality = f"{', '.join(values)} within {gap:.0e}"
        report(f"{work}, {len(table):,} patients", peer, ours, theirs, quality)


for patients in (600, 20_000, 200_000):
    table, repeats = simulated(patients), 3 if patients < 5000 else 1
    peers = {"lifelines": cpu_seconds(partial(by_lifelines, table), repeats)}
    if patients <= 20_000:  # Its concordance takes time in proportion to the pairs.
        peers["scikit-survival"] = cpu_seconds(partial(by_scikit_survival, table), repeats)
    if has_r := shutil.which("Rscript"):
        peers["R's survival"] = by_r(table, "validate.R", ["harrell_c", "uno_c", "slope", "ici"])
    compare("validate", table, peers)
    if has_r:
        table["event"] *= np.random.default_rng(1).choice([1, 2], patients, p=[0.6, 0.4])
        theirs = by_r(table, "validate_competing.R", ["auc", "brier", "scaled_brier"])
        compare("validate with competing events", table, {"riskRegression": theirs})
        y, names = table[["event", "time"]].to_records(index=False), tuple(theirs[1])
        ours, _ = cpu_seconds(partial(only, y, table.risk.to_numpy(), names), 5)
        report(f"only those measures, {patients:,} patients", "riskRegression", ours, theirs[0])
