"""The hidden layer of an extreme learning machine, which is set without looking at outcomes."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit

from bclit.core.checks import check_choice, require_positive
from bclit.core.kernels import inverse_root, scaled_kernel
from bclit.survival.base import SurvivalModel

KERNELS = ("linear", "rbf", "poly", "random")

Form = Literal["columns", "rotated", "features"]


@dataclass(repr=False, eq=False, kw_only=True)
class KernelModel(SurvivalModel):
    """The settings that all extreme learning machines share."""

    kernel: str = "linear"
    gamma: float = 1.0
    degree: int = 2
    n_hidden: int = 1000
    random_state: int | None = 0

    def _fit_design(self, X: np.ndarray) -> np.ndarray:
        check_choice("kernel", self.kernel, KERNELS)
        require_positive(self, "gamma", "degree", "n_hidden")
        return super()._fit_design(X)


class HiddenLayer:
    """A map from centred features to centred hidden units, in one of three forms.

    ``"columns"``
        The kernel between a patient and each landmark, standardised.
    ``"rotated"``
        The same up to rotation, which a ridge penalty cannot see. A linear kernel then needs only
        as many units as features.
    ``"features"``
        Units whose inner products are the kernel, so that ridge on them is kernel ridge.

    The last two have a total variance of one, so one range of penalties suits all data.
    """

    def fit_transform(
        self, X: np.ndarray, model: KernelModel, form: Form, rng: np.random.Generator
    ) -> np.ndarray:
        """Set the layer from the training patients, and return their hidden units."""
        n, p = X.shape
        self.kernel, self.gamma, self.degree = model.kernel, model.gamma, model.degree
        self.landmarks, self.mixing = None, None
        if model.kernel == "random":
            self.landmarks = rng.normal(size=(model.n_hidden, p))
            self.landmarks *= np.sqrt(model.gamma / ((X**2).sum() / n or 1))
            self.bias = rng.normal(size=model.n_hidden)
        elif model.kernel != "linear" or form == "columns" or p > min(n, model.n_hidden):
            self.landmarks = X[rng.permutation(n)[: model.n_hidden]]
            if form == "features":
                self.mixing = inverse_root(self._units(self.landmarks))
        elif form == "rotated":
            # The standardised kernel is X @ L.T, and only L.T @ L matters to a ridge penalty.
            centred = X - X.mean(axis=0)
            variance = np.einsum("ij,ij->i", X @ (centred.T @ centred), X)
            values, vectors = np.linalg.eigh(X.T / np.maximum(variance, 1e-12) @ X)
            self.mixing = vectors * np.sqrt(np.maximum(values, 0))
        units = self._units(X) if self.mixing is None else self._units(X) @ self.mixing
        self.mean = units.mean(axis=0)
        units = units - self.mean
        variance = np.einsum("ij,ij->j", units, units) / n
        if form == "features" or self.mixing is not None:
            variance = variance.sum()
        elif form == "rotated":
            variance *= len(variance)
        self.scale = np.sqrt(np.where(variance > 1e-20, variance, np.inf))
        units /= self.scale
        return units

    def transform(self, X: np.ndarray) -> np.ndarray:
        """The hidden units of any patients."""
        units = self._units(X) if self.mixing is None else self._units(X) @ self.mixing
        return (units - self.mean) / self.scale

    def _units(self, X: np.ndarray) -> np.ndarray:
        if self.landmarks is None:
            return X
        if self.kernel == "random":
            return expit(X @ self.landmarks.T + self.bias)
        return scaled_kernel(X, self.landmarks, self.kernel, self.gamma, self.degree)
