"""Shared set-up: no downloads, a private cache, seeded property tests, optional reference files."""

import atexit
import gc
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["BCLIT_OFFLINE"] = "1"
os.environ["BCLIT_STRICT"] = "1"
# xdist's workers inherit this folder, so each cohort is parsed once in a run.
if not os.environ.get("BCLIT_TEST_CACHE"):
    os.environ["BCLIT_TEST_CACHE"] = tempfile.mkdtemp(prefix="bclit-")
    atexit.register(shutil.rmtree, os.environ["BCLIT_TEST_CACHE"], ignore_errors=True)
os.environ["BCLIT_CACHE"] = os.environ["BCLIT_TEST_CACHE"]
os.environ.setdefault("MPLBACKEND", "agg")
# The workers fill the cores already, so a library's extra threads would only wait for one.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
gc.set_threshold(50_000)  # The libraries' objects last until the end, so collect seldom.

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def oracles():
    """The folder of reference values computed in R."""
    return Path(__file__).parent / "oracles"


@pytest.fixture(scope="session")
def data_folder():
    """The folder of pinned data files that BCLIT_DATA names."""
    folder = os.environ.get("BCLIT_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs BCLIT_DATA")
    return Path(folder).resolve()
