"""A Spark cluster as joblib's back end. Needs the ``spark`` extra and Java."""

import contextlib
import functools
import importlib.util
import os
import pickle
import re
import shutil
import socket
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import joblib

from bclit.errors import BclitError

_WAIT_FOR_EXECUTORS_SECONDS = 120
_OLDEST_JAVA = 17


def check(master: str) -> None:
    """Name what stands in the way of using ``master``, without starting Spark."""
    if not all(map(importlib.util.find_spec, ("pyspark", "joblibspark"))):
        raise BclitError('Spark needs an extra: in the checkout, run pip install ".[spark]".')
    _check_java()
    if not re.fullmatch(r"local(-cluster)?(\[[\d*, ]+\])?|yarn|k8s://.+|spark://.+:\d+", master):
        raise BclitError(
            f"{master!r} is not a Spark master, such as local[2] or spark://host:7077."
        )
    if single := re.fullmatch(r"spark://([^,]+):(\d+)", master):
        try:
            socket.create_connection((single[1], int(single[2])), timeout=10).close()
        except (OSError, OverflowError) as error:
            raise BclitError(f"The Spark master {master} cannot be reached: {error}.") from None


def _check_java() -> None:
    home = os.environ.get("JAVA_HOME")
    remedy = f"Spark needs Java {_OLDEST_JAVA} or later. Install it, or correct JAVA_HOME."
    if not (java := shutil.which(Path(home, "bin", "java") if home else "java")):
        raise BclitError(remedy)
    said = subprocess.run([java, "-version"], capture_output=True, text=True, check=False)
    # Up to Java 8, versions read 1.8 and the like.
    if not (version := re.search(r'version "(?:1\.)?(\d+)', said.stderr + said.stdout)):
        raise BclitError(f"{java} does not run. {remedy}")
    if int(version[1]) < _OLDEST_JAVA:
        raise BclitError(f"{java} is Java {version[1]}. {remedy}")


@contextlib.contextmanager
def cluster(master: str, shared: Any) -> Iterator[tuple[int, Callable[[], Any]]]:
    """Send joblib's work to Spark. Gives the number of task slots, and a getter of ``shared``.

    ``shared`` is broadcast, so each executor receives it once however many tasks it runs.
    """
    context = _session(master).sparkContext

    from pyspark import cloudpickle

    broadcast = context.broadcast(cloudpickle.dumps(shared))
    try:
        with warnings.catch_warnings():
            # The back end warns about scheduling features that it does not need here.
            warnings.filterwarnings("ignore", module="joblibspark|pyspark")
            with joblib.parallel_config(backend="spark"):
                deadline = time.monotonic() + _WAIT_FOR_EXECUTORS_SECONDS
                while not (slots := joblib.effective_n_jobs(-1)):
                    if time.monotonic() > deadline:
                        raise BclitError(f"The Spark master {master} offered no executors.")
                    time.sleep(0.5)
                yield slots, lambda: pickle.loads(broadcast.value)
    finally:
        broadcast.destroy()


@functools.cache
def _session(master: str) -> Any:
    check(master)

    from joblibspark import register_spark
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.master(master).appName("bclit")
    builder = builder.config("spark.ui.showConsoleProgress", "false")
    builder = builder.config("spark.log.level", "OFF")
    if master.startswith("local"):
        # On one machine the executors use this environment, and nothing listens beyond loopback.
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        builder = builder.config("spark.ui.enabled", "false")
        builder = builder.config("spark.driver.host", "127.0.0.1")
    register_spark()
    return builder.getOrCreate()
