"""Restricted cubic splines, which let the effect of a number curve."""

import numpy as np
from numpy.typing import ArrayLike


def spline_terms(x: ArrayLike, knots: ArrayLike) -> np.ndarray:
    """Give ``x`` and, for each knot but the last two, a cubic term that is straight in the tails.

    With three knots the cubic term is that of Harrell's ``rcs``. With more, each is his times
    the range of the knots over the distance from its own knot to the last.

    Examples
    --------
    >>> spline_terms([0, 1, 2], knots=[0, 1, 2])[:, 1]
    array([0.  , 0.25, 1.5 ])
    """
    x, knots = np.asarray(x, dtype=float), np.asarray(knots, dtype=float)[:, None]
    if not len(knots):
        return x[:, None]
    past = np.maximum(x - knots, 0)
    cubes = past * past * past
    slopes = (cubes[:-1] - cubes[-1]) / (knots[-1] - knots[:-1])
    return np.column_stack([x, *(slopes[:-1] - slopes[-1]) / np.ptp(knots)])
