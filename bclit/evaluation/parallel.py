"""The one path by which repeated work is spread over cores or a cluster."""

import functools
import logging
import os
import sys
import time
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

from bclit.core.workers import worker_count
from bclit.evaluation import spark

T = TypeVar("T")

# Starting a worker means importing scikit-learn again, which short jobs never earn back.
_WORTH_WORKERS_SECONDS = 6.0
_WORTH_TELLING_SECONDS = 45.0

_nested: ContextVar[bool] = ContextVar("nested", default=False)


def run_parallel(function: Callable[[Any, Any], T], items: Iterable[Any], shared: Any) -> list[T]:
    """``[function(shared, item) for item in items]``, on as many workers as pays.

    ``BCLIT_JOBS`` sets the number of workers, by default one a core; ``BCLIT_SPARK`` names a
    Spark master to use instead. Each worker receives ``shared`` once. Linear algebra runs on
    one thread, so the numbers do not depend on the workers.

    Parameters
    ----------
    function : callable
        A function of ``shared`` and one item.
    items : iterable
        The pieces of work.
    shared : object
        What every piece needs.

    Returns
    -------
    list
        The function's result for each item, in order.
    """
    pending = list(items)
    if _nested.get():
        return [function(shared, item) for item in pending]
    if (master := os.environ.get("BCLIT_SPARK")) and len(pending) > 1:
        with spark.cluster(master, shared) as (slots, get_shared):
            return _spread(function, pending, get_shared, slots)
    # The first item may pay for compilation, so the second says what the rest will cost.
    done, workers = [], worker_count()
    for number, item in enumerate(pending[:2], start=1):
        start = time.perf_counter()
        done += _batch(function, [item], lambda: shared)
        seconds = (each := time.perf_counter() - start) * (len(pending) - number)
        if number == 1 and each > 1 and seconds / workers > _WORTH_TELLING_SECONDS:
            logging.getLogger("bclit").info(
                f"A first fit took {each:.0f} s, so the other {len(pending) - 1} of this step "
                f"may take about {seconds / workers / 60:.0f} min."
            )
    rest = pending[2:]
    if workers > 1 and len(rest) > 1 and seconds > _WORTH_WORKERS_SECONDS:
        return done + _spread(function, rest, lambda: shared, workers)
    return done + _batch(function, rest, lambda: shared)


def _spread(
    function: Callable[[Any, Any], T], items: list[Any], get_shared: Callable[[], Any], workers: int
) -> list[T]:
    count = min(workers, len(items))
    # With one job joblib would bypass the back end and run here.
    batches = joblib.Parallel(n_jobs=max(2, workers), batch_size=1)(
        joblib.delayed(_batch)(function, items[i::count], get_shared) for i in range(count)
    )
    return [batches[i % count][i // count] for i in range(len(items))]


def _batch(
    function: Callable[[Any, Any], T], items: list[Any], get_shared: Callable[[], Any]
) -> list[T]:
    if not items:
        return []
    shared, outer = get_shared(), _nested.set(True)
    try:
        with _thread_pools(len(sys.modules)).limit(limits=1):
            return [function(shared, item) for item in items]
    finally:
        _nested.reset(outer)


@functools.lru_cache(maxsize=1)
def _thread_pools(_modules: int) -> ThreadpoolController:
    """Finding the libraries takes longer than a small fit, and only an import brings new ones."""
    return ThreadpoolController()
