"""Single machines: the hidden layer, then a linear survival model."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from bclit.baselines import BuckleyJames, CoxBoost, ElasticNetCox, GradientBoost
from bclit.elm.layer import Form, HiddenLayer, KernelModel
from bclit.survival.base import LinearRisk


class _Machine(KernelModel, LinearRisk):
    _form: ClassVar[Form] = "columns"

    @property
    def coef_(self) -> np.ndarray:
        """The output weights: the change in risk for one unit of each hidden unit."""
        return self.weights_

    def _fit_design(self, X: np.ndarray) -> np.ndarray:
        self.layer_, rng = HiddenLayer(), np.random.default_rng(self.random_state)
        return self.layer_.fit_transform(super()._fit_design(X), self, self._form, rng)

    def _design(self, X: np.ndarray) -> np.ndarray:
        return self.layer_.transform(super()._design(X))


@dataclass(repr=False, eq=False, kw_only=True)
class ELMBJ(_Machine, BuckleyJames):
    """Kernel ridge regression of log times that Buckley and James's method has completed.

    ``predict`` gives risk, and ``predict_time`` a time.
    """

    _form = "features"


@dataclass(repr=False, eq=False, kw_only=True)
class ELMCox(_Machine, ElasticNetCox):
    """Elastic-net Cox regression on the columns of the kernel matrix.
    """


@dataclass(repr=False, eq=False, kw_only=True)
class ELMCoxBoost(_Machine, CoxBoost):
    """Likelihood-based boosting on the columns of the kernel matrix.
    """


@dataclass(repr=False, eq=False, kw_only=True)
class ELMBoost(_Machine, GradientBoost):
    """Component-wise gradient boosting on the columns of the kernel matrix.
    """
