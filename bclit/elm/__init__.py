"""Extreme learning machines for survival: a fixed hidden layer under a linear survival model.

An extreme learning machine (ELM) is a network whose hidden units are never trained. Here they are
a kernel, which measures how alike two patients are, or sigmoids with random weights.

Examples
--------
>>> from sksurv.datasets import load_whas500
>>> X, y = load_whas500()
>>> X = X.astype(float)
>>> bool(ELMBoost().fit(X[:350], y[:350]).score(X[350:], y[350:]) > 0.7)
True
"""

from bclit.elm.ensembles import ELMBJEN, ELMCoxEN
from bclit.elm.machines import ELMBJ, ELMBoost, ELMCox, ELMCoxBoost

__all__ = ["ELMBJ", "ELMBJEN", "ELMBoost", "ELMCox", "ELMCoxBoost", "ELMCoxEN"]
