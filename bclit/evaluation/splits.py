"""What is left to chance: splits of patients, shared by every model, and the models' seeds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.model_selection import LeaveOneGroupOut

from bclit.core.checks import check_count
from bclit.errors import BclitError


@dataclass(frozen=True, eq=False)
class Split:
    """Row positions to train and to test on. A list of splits also serves as scikit-learn's ``cv``.

    Parameters
    ----------
    train, test : ndarray of int
        The positions. A training patient may come several times, as in a bootstrap sample.
    repeat : int, default=0
        The round of cross-validation to which the split belongs.
    share : tuple of float, default=(0, 0)
        The slice of the unit interval that the test part takes in its round. It places the
        synthetic patients that a protocol makes before splitting. A split made by hand has none:
        its test patients may be another cohort, so their censoring is estimated from them alone.
    cohort : str, optional
        The name of the cohort that is tested, if the split leaves one cohort out.
    """

    train: np.ndarray
    test: np.ndarray
    repeat: int = 0
    share: tuple[float, float] = (0.0, 0.0)
    cohort: str | None = None

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter((self.train, self.test))

    @property
    def everyone(self) -> np.ndarray:
        return np.union1d(self.train, self.test)

    @property
    def is_random(self) -> bool:
        """Whether the test patients were drawn from the same pool as the training patients."""
        return self.share[1] > self.share[0]

    @property
    def scored_among(self) -> np.ndarray:
        """The patients whose follow-up gives the test patients their censoring weights."""
        return self.everyone if self.is_random else np.unique(self.test)


def kfold(strata: ArrayLike, folds: int = 10, repeats: int = 1, seed: int = 0) -> list[Split]:
    """Split patients for repeated cross-validation, with each stratum spread evenly.

    Unlike scikit-learn's splitters, this accepts a stratum of any size, even of one patient.

    Parameters
    ----------
    strata : array-like
        Each patient's group, such as a task's ``strata``.
    folds : int, default=10
        The parts, each of which is tested once in a round.
    repeats : int, default=1
        The rounds.
    seed : int, default=0
        Seeds the shuffles.

    Returns
    -------
    list of Split
        ``folds`` times ``repeats`` splits.
    """
    folds, repeats = check_count("folds", folds, 2), check_count("repeats", repeats)
    shares = [(fold / folds, (fold + 1) / folds) for fold in range(folds)]
    splits = []
    for repeat in range(repeats):
        order = _shuffled_within(strata, seed, repeat)
        for fold, share in enumerate(shares):
            splits.append(_split(order, np.arange(len(order)) % folds == fold, repeat, share))
    return splits


def holdout(
    strata: ArrayLike, test_size: float = 0.3, repeats: int = 20, seed: int = 0
) -> list[Split]:
    """Split patients at random several times, testing on the same fraction of every stratum.

    Parameters
    ----------
    strata : array-like
        Each patient's group, such as a task's ``strata``.
    test_size : float, default=0.3
        The share of patients to test on.
    repeats : int, default=20
        The number of splits.
    seed : int, default=0
        Seeds the shuffles.

    Returns
    -------
    list of Split
        One for each repeat.
    """
    if not 0 < test_size < 1:
        raise BclitError(f"test_size must be a share between 0 and 1, not {test_size!r}.")
    splits = []
    for repeat in range(check_count("repeats", repeats)):
        order = _shuffled_within(strata, seed, repeat)
        taken = np.ceil(np.round(np.arange(len(order) + 1) * test_size, 9))
        splits.append(_split(order, np.diff(taken) > 0, repeat, (0.0, test_size)))
    return splits


def leave_one_cohort_out(cohorts: ArrayLike) -> list[Split]:
    """Test on each cohort in turn, after training on the others.

    Censoring is estimated within each cohort, and their results are pooled by random effects.

    Parameters
    ----------
    cohorts : array-like
        Each patient's cohort.

    Returns
    -------
    list of Split
        One for each cohort, in order of first appearance.
    """
    codes, names = pd.factorize(np.asarray(cohorts))
    if len(names) < 2 or codes.min() < 0:
        raise BclitError("Name each patient's cohort; there must be at least two cohorts.")
    return [
        Split(np.flatnonzero(codes != code), np.flatnonzero(codes == code), cohort=str(name))
        for code, name in enumerate(names)
    ]


def restrict(splits: list[Split], eligible: ArrayLike) -> list[Split]:
    """Keep the same folds, with only some of the patients.

    Parameters
    ----------
    splits : list of Split
        The folds of all patients.
    eligible : array-like of bool
        Whether each patient stays.

    Returns
    -------
    list of Split
        The folds without the others. Positions do not change.
    """
    keep = np.asarray(eligible, dtype=bool)
    return [replace(s, train=s.train[keep[s.train]], test=s.test[keep[s.test]]) for s in splits]


def held_out_ratio(splits: list[Split]) -> float:
    """Give the test size over the training size, which :func:`resampled_interval` needs.

    Parameters
    ----------
    splits : list of Split
        The splits.

    Returns
    -------
    float
        The mean ratio.
    """
    return float(np.mean([len(split.test) / len(split.train) for split in splits]))


def as_splits(given: Any, strata: np.ndarray, groups: ArrayLike | None = None) -> list[Split]:
    """Our splits from whatever scikit-learn takes as ``cv``, refusing any that would mislead."""
    patients, is_splitter = len(strata), hasattr(given, "get_n_splits")
    if groups is not None and np.shape(groups) != (patients,):
        raise BclitError(f"groups must name one group for each of the {patients} patients.")
    if isinstance(given, LeaveOneGroupOut) and groups is not None:
        given = leave_one_cohort_out(groups)
    elif isinstance(given, Integral):
        given = kfold(strata, int(given))
    elif is_splitter:
        given = given.split(strata[:, None], pd.factorize(strata)[0], groups)
    given = [] if isinstance(given, Split) or not np.iterable(given) else list(given)
    if not given or not all(np.iterable(each) and len([*each]) == 2 for each in given):
        raise BclitError("Give a list of splits, as kfold makes, or a scikit-learn splitter.")
    splits, tested, repeat = [], np.zeros(patients, bool), 0
    for split in given:
        train, test = map(np.asarray, split)
        _check(train, test, patients, groups)
        if tested[test].any():
            tested, repeat = np.zeros(patients, bool), repeat + 1
        start, tested[test] = tested.mean(), True
        # Pairs of positions are a splitter's folds, but a lone pair may be two cohorts.
        share = (start, tested.mean()) if is_splitter or len(given) > 1 else (0, 0)
        splits.append(split if isinstance(split, Split) else Split(train, test, repeat, share))
    return splits


def _check(train: np.ndarray, test: np.ndarray, patients: int, groups: ArrayLike | None) -> None:
    if not len(train) or any(part.dtype.kind not in "iu" for part in (train, test)):
        raise BclitError("A split needs row positions to train on and to test on, not masks.")
    if not np.isin(np.r_[train, test], np.arange(patients)).all():
        raise BclitError(f"A split names rows outside the {patients} patients of the task.")
    if np.intersect1d(train, test).size:
        raise BclitError("A split tests on patients that it trains on.")
    if groups is not None and set(np.asarray(groups)[train]) & set(np.asarray(groups)[test]):
        raise BclitError(
            "A split tests on a group that it trains on. Use a splitter that keeps groups whole, "
            "such as StratifiedGroupKFold."
        )


def seeds_of(estimator: Any) -> dict[str, Any]:
    """Each ``random_state`` of an estimator and of those inside it, by parameter name."""
    return {k: v for k, v in estimator.get_params().items() if k.endswith("random_state")}


def reseeded(estimator: Any, draw: int) -> Any:
    """Copy an estimator, unfitted, with the seeds of another draw.

    Adding the draw to a seed would make runs with neighbouring seeds share most of their draws.

    Parameters
    ----------
    estimator : estimator
        A model or pipeline with ``random_state`` parameters.
    draw : int
        The number of the draw. Draw 0 keeps the estimator's own seeds.

    Returns
    -------
    estimator
        The copy.
    """
    seeds = seeds_of(estimator) if draw else {}
    drawn = {
        name: int(np.random.default_rng([int(seed), draw]).integers(2**31))
        for name, seed in seeds.items()
        if isinstance(seed, Integral)
    }
    return clone(estimator).set_params(**drawn) if drawn else clone(estimator)


def _shuffled_within(strata: ArrayLike, seed: int, repeat: int) -> np.ndarray:
    codes, _ = pd.factorize(np.asarray(strata), sort=True)
    return np.lexsort((np.random.default_rng([seed, repeat]).random(len(codes)), codes))


def _split(order: np.ndarray, tested: np.ndarray, repeat: int, share: tuple[float, float]) -> Split:
    if tested.all() or not tested.any():
        raise BclitError(f"{len(order)} patients are too few for these splits; use fewer folds.")
    return Split(np.sort(order[~tested]), np.sort(order[tested]), repeat, share)
