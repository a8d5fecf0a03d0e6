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
        """The change in the risk score when each hidden unit rises by one."""
        return self.weights_

    def _fit_design(self, X: np.ndarray) -> np.ndarray:
        self.layer_, rng = HiddenLayer(), np.random.default_rng(self.random_state)
        return self.layer_.fit_transform(super()._fit_design(X), self, self._form, rng)

    def _design(self, X: np.ndarray) -> np.ndarray:
        return self.layer_.transform(super()._design(X))


@dataclass(repr=False, eq=False, kw_only=True)
class ELMBJ(_Machine, BuckleyJames):
    """Ridge regression of the log survival time on the hidden units, by Buckley and James's method.

    That method replaces each censored time with its expected value under the model, fits again,
    and repeats. ``predict`` gives a risk score, and ``predict_time`` a time.

    Parameters
    ----------
    standardise : bool, default=True
        Whether each feature is first scaled to unit variance, so that its unit does not
        matter.
    cv : int or None, default=3
        The number of cross-validation folds that choose the penalty or the number of steps.
        None takes the smallest penalty, or all the steps.
    alpha : float or sequence of float, default=(1000, 100, 10, 1, 0.1)
        The penalty, as in scikit-learn's ``Ridge``, or candidates to cross-validate.
    n_iter : int, default=20
        How often the censored times are replaced. It is fixed, since the fit may never settle.
    kernel : {"linear", "rbf", "poly", "random"}, default="linear"
        The hidden layer: a linear, radial or polynomial kernel, or sigmoid units with
        random weights.
    gamma : float, default=1.0
        Higher values make a nonlinear hidden layer more sensitive to differences between
        patients. It is divided by the features' total variance.
    degree : int, default=2
        The degree of the polynomial kernel.
    n_hidden : int, default=1000
        The most hidden units. A kernel has one for each training patient. With more
        patients than this, a random sample of them is used, so that time grows only in step
        with the cohort.
    random_state : int or None, default=0
        The seed for sampling patients and features, and for random weights.

    References
    ----------
    Wang H and others (2017). A survival ensemble of extreme learning machine. *Applied
    Intelligence*, doi:10.1007/s10489-017-1063-4.

    Buckley J and James I (1979). Linear regression with censored data. *Biometrika*
    66(3):429-436.
    """

    _form = "features"


@dataclass(repr=False, eq=False, kw_only=True)
class ELMCox(_Machine, ElasticNetCox):
    """Elastic-net Cox regression on the hidden units.

    Parameters
    ----------
    standardise : bool, default=True
        Whether each feature is first scaled to unit variance, so that its unit does not
        matter.
    cv : int or None, default=3
        The number of cross-validation folds that choose the penalty or the number of steps.
        None takes the smallest penalty, or all the steps.
    l1_ratio : float, default=0.5
        The lasso's share of the penalty, above 0 and at most 1; glmnet calls it alpha.
    alpha : float or sequence of float, optional
        The penalty (glmnet's lambda), or candidates. By default there are eight, from just
        under the penalty that sets every coefficient to zero, down to a tenth of that.
    kernel : {"linear", "rbf", "poly", "random"}, default="linear"
        The hidden layer: a linear, radial or polynomial kernel, or sigmoid units with
        random weights.
    gamma : float, default=1.0
        Higher values make a nonlinear hidden layer more sensitive to differences between
        patients. It is divided by the features' total variance.
    degree : int, default=2
        The degree of the polynomial kernel.
    n_hidden : int, default=1000
        The most hidden units. A kernel has one for each training patient. With more
        patients than this, a random sample of them is used, so that time grows only in step
        with the cohort.
    random_state : int or None, default=0
        The seed for sampling patients and features, and for random weights.

    References
    ----------
    Dhillon A and Singh A (2020). eBreCaP: extreme learning-based model for breast cancer survival
    prediction. *IET Systems Biology* 14(3):160-169.

    Simon N, Friedman J, Hastie T and Tibshirani R (2011). Regularization paths for Cox's
    proportional hazards model via coordinate descent. *Journal of Statistical Software* 39(5).
    """


@dataclass(repr=False, eq=False, kw_only=True)
class ELMCoxBoost(_Machine, CoxBoost):
    """Likelihood-based boosting on the hidden units.

    Parameters
    ----------
    standardise : bool, default=True
        Whether each feature is first scaled to unit variance, so that its unit does not
        matter.
    cv : int or None, default=3
        The number of cross-validation folds that choose the penalty or the number of steps.
        None takes the smallest penalty, or all the steps.
    n_steps : int, default=100
        The most steps; cross-validation may stop sooner.
    penalty : float, default=9
        The penalty on a step, as a multiple of the number of events. With 9, a step is about
        a tenth of what it would be without a penalty.
    kernel : {"linear", "rbf", "poly", "random"}, default="linear"
        The hidden layer: a linear, radial or polynomial kernel, or sigmoid units with
        random weights.
    gamma : float, default=1.0
        Higher values make a nonlinear hidden layer more sensitive to differences between
        patients. It is divided by the features' total variance.
    degree : int, default=2
        The degree of the polynomial kernel.
    n_hidden : int, default=1000
        The most hidden units. A kernel has one for each training patient. With more
        patients than this, a random sample of them is used, so that time grows only in step
        with the cohort.
    random_state : int or None, default=0
        The seed for sampling patients and features, and for random weights.

    References
    ----------
    Dhillon A and Singh A (2020). eBreCaP: extreme learning-based model for breast cancer survival
    prediction. *IET Systems Biology* 14(3):160-169.

    Binder H and Schumacher M (2008). Allowing for mandatory covariates in boosting estimation of
    sparse high-dimensional survival models. *BMC Bioinformatics* 9:14.
    """


@dataclass(repr=False, eq=False, kw_only=True)
class ELMBoost(_Machine, GradientBoost):
    """Component-wise gradient boosting on the hidden units.

    Parameters
    ----------
    standardise : bool, default=True
        Whether each feature is first scaled to unit variance, so that its unit does not
        matter.
    cv : int or None, default=3
        The number of cross-validation folds that choose the penalty or the number of steps.
        None takes the smallest penalty, or all the steps.
    n_steps : int, default=100
        The most steps; cross-validation may stop sooner.
    learning_rate : float, default=0.1
        The fraction of each least-squares fit to the martingale residuals that is kept.
    kernel : {"linear", "rbf", "poly", "random"}, default="linear"
        The hidden layer: a linear, radial or polynomial kernel, or sigmoid units with
        random weights.
    gamma : float, default=1.0
        Higher values make a nonlinear hidden layer more sensitive to differences between
        patients. It is divided by the features' total variance.
    degree : int, default=2
        The degree of the polynomial kernel.
    n_hidden : int, default=1000
        The most hidden units. A kernel has one for each training patient. With more
        patients than this, a random sample of them is used, so that time grows only in step
        with the cohort.
    random_state : int or None, default=0
        The seed for sampling patients and features, and for random weights.

    References
    ----------
    Dhillon A and Singh A (2020). eBreCaP: extreme learning-based model for breast cancer survival
    prediction. *IET Systems Biology* 14(3):160-169.

    Friedman JH (2001). Greedy function approximation: a gradient boosting machine. *The Annals of
    Statistics* 29(5):1189-1232.
    """
