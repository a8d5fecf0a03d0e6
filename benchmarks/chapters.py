"""Clock time of ``bclit build`` on a simulated cohort, and on ten times its patients or genes.

Run ``python benchmarks/chapters.py [CHAPTER ...]``. It uses the smoke profile, since the other
profiles only repeat the same steps more often.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from bclit.chapters import chapter_names

SIZES = ((300, 1_500), (3_000, 1_500), (300, 15_000))
COHORT_FILE = """\
clinical: patients.csv
id: id
time: years
time_unit: years
event: died
treatment: arm
blocks: {expression: genes.parquet}
"""


def simulate(folder, patients, genes):
    """A cohort file whose genes follow a few patterns, one of which bears on survival."""
    rng = np.random.default_rng(0)
    ids = pd.Index([f"p{number}" for number in range(patients)], name="id")
    patterns, grade = rng.normal(size=(patients, 10)), rng.integers(1, 4, patients)
    values = patterns @ rng.normal(0, 0.3, (10, genes)) + rng.normal(size=(patients, genes))
    death = rng.exponential(30 * np.exp(-0.5 * patterns[:, 0] - 0.4 * grade))
    last_seen = rng.uniform(2, 18, patients)
    clinical = {
        "years": np.minimum(death, last_seen),
        "died": (death < last_seen).astype(int),
        "age": rng.integers(30, 85, patients),
        "size_mm": rng.integers(5, 60, patients),
        "grade": grade,
        "nodes": rng.poisson(1.5, patients),
        "arm": rng.choice(["hormones", "radiotherapy", "surgery"], patients),
    }
    folder.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(clinical, ids).to_csv(folder / "patients.csv")
    pd.DataFrame(values, ids).add_prefix("GENE").reset_index().to_parquet(folder / "genes.parquet")
    (folder / "cohort.yml").write_text(COHORT_FILE)
    return folder / "cohort.yml"


def seconds(chapter, cohort):
    command = [sys.executable, "-m", "bclit", "build", chapter, "--profile", "smoke", "--fresh"]
    start = time.perf_counter()
    subprocess.run(
        [*command, "-p", "cohort", cohort], cwd=cohort.parent, check=True, stdout=subprocess.DEVNULL
    )
    return time.perf_counter() - start


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        files = [simulate(Path(scratch, f"{n}x{p}"), n, p) for n, p in SIZES]
        print("| Chapter |", " | ".join(f"{n:,} x {p:,}" for n, p in SIZES), "|")
        for chapter in sys.argv[1:] or chapter_names():
            times = " | ".join(f"{seconds(chapter, file):.0f} s" for file in files)
            print(f"| `{chapter}` | {times} |", flush=True)
