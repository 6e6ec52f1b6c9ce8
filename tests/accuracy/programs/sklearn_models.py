"""scikit-learn: Cython, OpenMP, libsvm and BLAS under much checking of arguments in Python."""

from sklearn.cluster import KMeans
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

import timers

X, y = load_digits(return_X_y=True)


def cluster():
    KMeans(30, n_init=2, random_state=0).fit(X)


def forest():
    RandomForestClassifier(30, random_state=0).fit(X, y).predict(X)


def validate():
    cross_val_score(SVC(), X, y, cv=3)


def regress():
    LogisticRegression(tol=1e-2).fit(X / 16, y)


timers.run(cluster, forest, validate, regress)
