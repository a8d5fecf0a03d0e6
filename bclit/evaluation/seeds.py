"""Further draws of an estimator's randomness, so that no result rests on one lucky seed."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone


def seeds_of(estimator: Any) -> dict[str, Any]:
    """Each ``random_state`` of an estimator and of those inside it, by parameter name."""
    return {k: v for k, v in estimator.get_params().items() if k.endswith("random_state")}


def reseeded(estimator: Any, draw: int) -> Any:
    """An unfitted copy whose seeds are those of this ``draw``. Draw 0 keeps its own.

    Adding the draw to a seed would make runs with neighbouring seeds share most of their draws.
    """
    seeds = seeds_of(estimator) if draw else {}
    drawn = {
        name: int(np.random.default_rng([int(seed), draw]).integers(2**31))
        for name, seed in seeds.items()
        if isinstance(seed, Integral)
    }
    return clone(estimator).set_params(**drawn)
