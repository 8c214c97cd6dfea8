"""``python -m benchmarks.matrix.script JOB FILE [MODEL]``: what a user would script by hand."""

import sys

import numpy as np
import polars as pl

from benchmarks.matrix import baselines


def _linear(path):
    return baselines.Linear(**np.load(path))


def _print(values):
    pl.DataFrame(values).write_csv(sys.stdout.buffer)


def explain(table, path):
    model = _linear(path)
    shares = model.explain(table[:, 1:])
    _print(np.column_stack([shares.sum(axis=1) + model.base[0], shares]))


def intervals(table, path):
    ends = _linear(path).interval(table[:, 1:])
    _print({"prediction": ends.mean(axis=1), "lower": ends[:, 0], "upper": ends[:, 1]})


def watch(X):
    from sklearn.ensemble import IsolationForest

    _print({"score": -IsolationForest(random_state=0).fit(X).score_samples(X)})


def blend(table):
    y = table[:, 0]
    print(np.mean((baselines.hedge(table[:, 1:], y) - y) ** 2))


def invest(X):
    print(np.log(baselines.exponentiated_gradient(np.ascontiguousarray(X), X.shape[1])).mean())


def hindsight(table):
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    Z, y = np.nan_to_num(StandardScaler().fit_transform(table[:, 1:]), copy=False), table[:, 0]
    scores = LogisticRegression(C=np.inf).fit(Z, y).decision_function(Z)
    print(np.logaddexp(0, -y * scores).mean())


if __name__ == "__main__":
    job, file, *rest = sys.argv[1:]
    jobs = {own.__name__: own for own in (explain, intervals, watch, blend, invest, hindsight)}
    jobs[job](pl.read_csv(file).to_numpy(), *rest)
