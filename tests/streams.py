"""Seeded inputs, and ways to compare models, shared by the tests."""

import pickle

import numpy as np
import polars as pl
from scipy.special import expit


def regression(rows=300, columns=4, seed=0, noise=0.5):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns))
    return X, X @ random.normal(size=columns) + 1 + noise * random.normal(size=rows)


def classification(rows=300, columns=4, seed=0, classes=2):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns))
    if classes == 2:
        return X, (random.random(rows) < expit(2 * X @ random.normal(size=columns))).astype(int)
    scores = 2 * X @ random.normal(size=(columns, classes))
    return X, (scores + random.gumbel(size=scores.shape)).argmax(axis=1)


def shop(rows=400, seed=0):
    """A table with numbers, text and gaps, and a numeric target."""
    random = np.random.default_rng(seed)
    price, size = random.lognormal(7, 0.5, rows).round(2), random.normal(size=rows).round(3)
    town = random.choice(["Zürich", "Oslo", "São Paulo", "a town with a long name"], rows)
    sales = price / 500 + 2 * size + 3 * (town == "Oslo") + random.normal(size=rows)
    size = pl.Series(np.where(random.random(rows) < 0.1, np.nan, size)).fill_nan(None)
    town = pl.Series(town).set(pl.Series(random.random(rows) < 0.05), None)
    return pl.DataFrame({"price": price, "town": town, "size": size}), sales.round(3)


def fingerprint(model):
    """Everything that a model has learnt, as bytes."""
    facts, arrays = model._started().model.__getstate__()
    del facts["source"]
    return repr(facts), {name: array.tobytes() for name, array in arrays.items()}


def clone_state(model):
    return pickle.loads(pickle.dumps(model))
