"""Seeded synthetic inputs."""

import numpy as np
import polars as pl
from scipy import sparse

_PIECE = 250_000


def labels(scores, random):
    return np.where(random.random(len(scores)) < 1 / (1 + np.exp(-scores)), 1, -1)


def dense(rows, columns):
    random = np.random.default_rng(columns)
    X = random.normal(size=(rows, columns))
    return X, labels(X @ random.normal(size=columns) * 2 / columns**0.5, random)


def one_hot(rows, width, skewed, nonzeros=40):
    """Each row has one entry in each of ``nonzeros`` bands of columns."""
    random, band = np.random.default_rng(width), width // nonzeros
    shape = (rows, nonzeros)
    within = _skewed(random, band, shape) if skewed else random.integers(band, size=shape)
    indices = random.permutation(band)[within] + band * np.arange(nonzeros)
    starts = np.arange(rows + 1) * nonzeros
    X = sparse.csr_matrix((np.ones(indices.size), indices.ravel(), starts), (rows, width))
    return X, labels(X @ random.normal(size=width) * 0.3, random)


def _skewed(random, values, shape):
    """Ranks whose frequency falls as 1 / rank."""
    return np.exp(random.random(shape) * np.log(values + 1)).astype(np.int64) - 1


def numeric_table(rows):
    """20 numeric columns on different scales."""
    random = np.random.default_rng(1)
    weights, scales = random.normal(size=20) * 0.4, 10.0 ** random.integers(0, 3, 20)
    for start in range(0, rows, _PIECE):
        X = random.normal(size=(min(_PIECE, rows - start), 20))
        frame = pl.DataFrame((X * scales).round(4), [f"n{j}" for j in range(20)], orient="row")
        yield frame.insert_column(0, pl.Series("y", labels(X @ weights, random)))


def click_log(rows):
    """13 counts, and 26 skewed text columns of 10 to a million values."""
    random = np.random.default_rng(2)
    sizes = np.geomspace(10, 1e6, 26).astype(int)
    effects = [random.normal(size=size) * 0.25 for size in sizes]
    codes = pl.Series([f"{code:08x}" for code in random.integers(1 << 32, size=sizes[-1])])
    slopes = random.normal(size=13) * 0.15
    for start in range(0, rows, _PIECE):
        count = min(_PIECE, rows - start)
        counts = random.lognormal(1, 1.2, (count, 13)).astype(int)
        scores, columns = np.log1p(counts) @ slopes - 1, {}
        for j, (size, effect) in enumerate(zip(sizes, effects, strict=True)):
            ranks = _skewed(random, size, count)
            scores += effect[ranks]
            columns[f"t{j}"] = codes.gather((ranks + 7919 * j) % len(codes))
        numbers = {f"n{j}": counts[:, j] for j in range(13)}
        yield pl.DataFrame({"y": labels(scores, random), **numbers, **columns})


def vowpal_wabbit_lines(frame, target):
    """A table in Vowpal Wabbit's own text format, with the shortest names that keep it exact."""
    cells = [
        pl.format(f"{j}={{}}", pl.col(name).str.replace_all(r"[ :|]", "_"))
        if kind == pl.String
        else pl.format(f"{j}:{{}}", name)
        for j, (name, kind) in enumerate(frame.drop(target).schema.items())
    ]
    line = pl.concat_str(pl.format("{} |", target), *cells, separator=" ", ignore_nulls=True)
    return frame.select(line).to_series()
