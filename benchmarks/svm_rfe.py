"""SVMRFE against scikit-learn's RFE(SVC): python benchmarks/svm_rfe.py

Needs van 't Veer's cohort. The peer is timed at its default tolerance, which is its quickest,
and run again at a tight one to compare the survivors.
"""

import numpy as np
from sklearn.feature_selection import RFE
from sklearn.svm import SVC
from timing import cpu_seconds, report

from bclit import cohorts
from bclit.selection import SVMRFE

patients = cohorts.load("vantveer")
genes = patients.blocks["expression"].dropna(axis=1, how="all")
array, y = genes.fillna(genes.mean()).to_numpy(), patients.y["event"]
SVMRFE(2).fit(array[:, :10], y)  # Compile.

X = np.ascontiguousarray(array[:, :5000])
ours, fitted = cpu_seconds(lambda: SVMRFE(100).fit(X, y))
theirs, _ = cpu_seconds(lambda: RFE(SVC(kernel="linear"), n_features_to_select=100).fit(X, y), 1)
tight = RFE(SVC(kernel="linear", tol=1e-9), n_features_to_select=100).fit(X, y)
same = (fitted.support_ & tight.support_).sum()
report("SVM-RFE, 97 x 5,000", "scikit-learn", ours, theirs, f"{same} of 100 survivors the same")

large = cohorts.load("metabric")
cases = [
    ("the whole array", array, y),
    ("METABRIC", large.blocks["expression"].to_numpy(), large.y["event"]),
]
for shape in ((97, 241_880), (970, 24_188), (2000, 1000), (2000, 5000)):
    noise = np.random.default_rng(0).normal(size=shape)
    cases.append(("simulated", noise, noise[:, :5].sum(axis=1) > 0))
for name, data, target in cases:
    seconds, _ = cpu_seconds(lambda data=data, target=target: SVMRFE(100).fit(data, target), 1)
    print(f"{name}, {data.shape[0]:,} x {data.shape[1]:,}: {seconds:.2f} s", flush=True)
