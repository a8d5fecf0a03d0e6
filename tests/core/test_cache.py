import functools
import importlib
import operator
import os
import pickle
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from bclit import cohorts
from bclit.core import keys
from bclit.core.cache import cached
from bclit.core.keys import key
from bclit.core.user_code import load_named
from bclit.errors import BclitError
from bclit.selection import Remembered

# Its results differ from call to call, which shows whether a call was made.
noise = cached(os.urandom)


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch):
    monkeypatch.setenv("BCLIT_WORK", str(tmp_path / "work"))
    return tmp_path / "work"


def test_work_is_done_once_for_each_argument_and_again_after_damage(work):
    first = noise(16)
    assert noise(16) == first != noise(17)[:16]
    for entry in work.glob("*.pickle"):
        entry.write_bytes(entry.read_bytes()[:-2] + b"x.")
    assert first != noise(16) == noise(16)


def test_only_the_owner_can_read_stored_work(work):
    work.mkdir(0o755)
    noise(16)
    assert {stat.S_IMODE(path.stat().st_mode) for path in (work, *work.iterdir())} == {0o700, 0o600}


def test_a_cache_that_cannot_be_written_costs_only_time(work):
    work.touch()
    assert len(noise(16)) == 16


def test_a_redefined_selector_or_a_lambda_is_run_and_never_remembered(work):
    X, y = np.random.default_rng(0).normal(size=(20, 3)), np.arange(20) % 2
    for column in (0, 2):
        names = {"__name__": "__main__", "np": np, "Base": BaseEstimator}
        exec(
            "class Mine(Base):\n"
            " def fit(self, X, y, sample_weight=None):\n"
            f"  self.selected_ = np.array([{column}]); return self",
            names,
        )
        assert list(Remembered(names["Mine"]()).fit(X, y).selected_) == [column]
        assert cached(operator.call)(lambda column=column: column) == column
    assert not work.exists()
    kept = Remembered(SelectKBest(k=1)).fit(X, y).get_support()
    assert (kept == SelectKBest(k=1).fit(X, y).get_support()).all()
    assert len(list(work.glob("*.pickle"))) == 1


@functools.cache
def mine(x):
    return x


@pytest.mark.parametrize(
    "thing",
    [
        mine,
        mine.__wrapped__,
        functools.partial(mine, 1),
        FunctionTransformer(mine),
        (x for x in ""),
    ],
)
def test_a_users_code_has_no_key_however_it_is_wrapped(thing):
    assert key([thing]) is None


def test_a_key_follows_content_and_nothing_else():
    def table(**changes):
        columns = {"a": [1.0, 2.0], "b": pd.Categorical(["x", "y"]), "c": [3.0, 4.0]}
        return pd.DataFrame(columns | changes)

    grown = table()[["a", "b"]].assign(c=[3.0, 4.0])
    assert key(table()) == key(grown) == key(pickle.loads(pickle.dumps(table())))
    different = [
        *(table(), table(a=[1.0, 2.5]), table(a=[1, 2]), table(b=["x", "y"]), table()[::-1]),
        *(table().set_axis(["p", "q"]), table(b=pd.Categorical(["x", "y"], ["y", "x"]))),
        *(np.zeros(4), np.zeros((2, 2)), np.zeros(4, int), np.zeros(1, "f8,f8,f8,f8"), np.zeros(0)),
        *(make_pipeline(StandardScaler()), make_pipeline(StandardScaler(with_mean=False))),
        *(FunctionTransformer(np.log), FunctionTransformer(np.exp), 1, 1.0, True, "1"),
    ]
    assert len(set(map(key, different)) - {None}) == len(different)


def test_our_closures_are_told_apart_by_what_they_enclose():
    assert key(cached(np.mean)) == key(cached(np.mean)) != key(cached(np.median)) is not None


def test_a_key_is_the_same_in_another_process():
    content = "[{'a', 'b', 'c', 'd'}, cohorts.load('gbsg2')]"
    script = f"from bclit import cohorts; from bclit.core.keys import key; print(key({content}))"
    other = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert other.stdout.strip() == key(eval(content, {"cohorts": cohorts}))


KEYS = """
import pathlib, sys
from bclit.core.keys import key
from bclit.survival.risk_sets import RiskSets
before = key(RiskSets)
for file in map(pathlib.Path, sys.argv[1:]):
    file.write_text(file.read_text() + "#")
print(before, key(RiskSets))
"""


def test_a_key_follows_the_code_behind_it_and_the_libraries(tmp_path):
    def before_and_after(*edited):
        command = [sys.executable, "-c", KEYS, *edited]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout.split()

    shutil.copytree(Path(keys.__file__).parents[1], tmp_path / "bclit")
    first, same = before_and_after("bclit/claims.py", "bclit/cohorts/loading.py")
    assert first == same != "None"
    # After an edit, nobody knows which version is in memory.
    assert before_and_after("bclit/core/checks.py") == [first, "None"]
    edited, _ = before_and_after()
    (tmp_path / "library-2.0.dist-info").mkdir()
    assert len({first, edited, before_and_after()[0], "None"}) == 4


def test_a_users_file_gives_an_object_that_travels_without_the_file(tmp_path, monkeypatch):
    (tmp_path / "my_helper.py").write_text("def double(x): return 2 * x")
    (tmp_path / "mine.py").write_text(
        "from my_helper import double\nclass Model:\n def predict(self, x): return double(x)\n"
        "model = Model()"
    )
    model = load_named(f"{tmp_path}/mine.py:model")
    sent = cloudpickle.dumps(model)
    for name in ("my_helper", type(model).__module__):
        monkeypatch.delitem(sys.modules, name)
    importlib.invalidate_caches()
    assert pickle.loads(sent).predict(2) == 4 and key(model) is None


def test_neighbours_are_found_inside_a_method_and_read_afresh_for_each_file(tmp_path):
    for folder, value in (("a", 1), ("b", 2), ("a", 33)):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "my_settings.py").write_text(f"VALUE = {value}")
        (tmp_path / folder / "m.py").write_text(
            "def fit():\n import my_settings\n return my_settings.VALUE"
        )
        assert load_named(f"{tmp_path}/{folder}/m.py:fit")() == value


@pytest.mark.parametrize(
    ("address", "text", "words"),
    [
        ("m.py", "", "FILE.py:NAME"),
        ("other.py:model", "", "no file"),
        ("m.py:modle", "model = 1", "Did you mean 'model'"),
        ("m.py:model", "\nmodel = 1 / 0", "m.py, line 2 failed: ZeroDivisionError"),
        ("m.py:model", "model = (", "SyntaxError"),
    ],
)
def test_a_users_file_that_cannot_be_used_is_explained(address, text, words, tmp_path):
    (tmp_path / "m.py").write_text(text)
    with pytest.raises(BclitError, match=words):
        load_named(f"{tmp_path}/{address}")
