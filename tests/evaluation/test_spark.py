import importlib.util
import os
import shutil
import socket
import subprocess
import sys

import pytest

from bclit.errors import BclitError
from bclit.evaluation import spark

pytestmark = pytest.mark.skipif(
    not (importlib.util.find_spec("pyspark") and shutil.which("java")),
    reason="needs Spark and Java",
)

ON_A_CLUSTER = """
import os
import numpy as np, pandas as pd
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from bclit import evaluation as ev
from bclit.chapters import load_chapter

class Counted(np.ndarray):
    sent = 0
    def __reduce_ex__(self, protocol):
        Counted.sent += 1
        return np.asarray(self).__reduce_ex__(protocol)

X = np.random.default_rng(0).normal(size=(60, 500)).view(Counted)
task = ev.Classification([0, 1] * 30)
models = {"m": make_pipeline(SelectKBest(k=5), LogisticRegression())}

def run():
    entrant = load_chapter("gene_test").hook("entrant")  # A module's, which calls a method cell.
    where = lambda _: entrant(1, 0) and os.getppid()
    return ev.evaluate(models, X, task, ev.kfold(task.strata, 10), keep=where)

here = run()
os.environ["BCLIT_SPARK"] = "local-cluster[2,1,1024]"
there = run()
pd.testing.assert_frame_equal(here.predictions, there.predictions, check_exact=True)
assert not set(there.kept["m", "corrected"]) & {os.getppid(), os.getpid()}
assert Counted.sent == 1, Counted.sent
"""


def test_separate_executors_give_the_same_numbers_from_one_copy_of_the_matrix(tmp_path):
    environment = os.environ | {"BCLIT_JOBS": "1", "SPARK_WORKER_DIR": str(tmp_path)}
    environment["JAVA_TOOL_OPTIONS"] = "-XX:TieredStopAtLevel=1"  # Too short a job to optimise.
    done = subprocess.run(
        [sys.executable, "-c", ON_A_CLUSTER],
        env=environment,
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert done.returncode == 0, done.stderr[-3000:]


def test_a_missing_java_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    with pytest.raises(BclitError, match="needs Java"):
        spark.check("local[2]")


@pytest.mark.parametrize(
    ("said", "words"),
    [
        ('java version "1.8.0_402"', "is Java 8"),
        ('openjdk version "11"', "is Java 11"),
        ("", "run"),
    ],
)
def test_a_java_that_is_too_old_or_broken_is_named(said, words, monkeypatch, tmp_path):
    java = tmp_path / "bin/java"
    java.parent.mkdir()
    java.write_text(f"#!/bin/sh\necho '{said}' >&2")
    java.chmod(0o755)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    with pytest.raises(BclitError, match=words):
        spark.check("local[2]")


def test_an_unreachable_or_misspelt_master_is_named():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(BclitError, match="cannot be reached"):
            spark.check(f"spark://127.0.0.1:{unused.getsockname()[1]}")
    with pytest.raises(BclitError, match="not a Spark master"):
        spark.check("locl[2]")
