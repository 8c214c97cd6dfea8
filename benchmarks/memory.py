"""Data that is already in memory."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import vowpalwabbit
from river import linear_model, preprocessing
from sklearn.linear_model import SGDClassifier

import regretless as rl
from benchmarks import inputs
from benchmarks.timing import fastest, table


def _ogd(X, y):
    rl.Classifier(rule=rl.rules.OGD(step=0.01)).partial_fit(X, y, classes=[-1, 1])


def _sgd(X, y):
    """The same update, with scikit-learn's shuffling and penalty turned off."""
    model = SGDClassifier(
        "log_loss", penalty=None, learning_rate="constant", eta0=0.01, shuffle=False
    )
    model.partial_fit(X, y, classes=[-1, 1])


def _pool(X, y):
    rl.Classifier().partial_fit(X, y)


def _vowpal_wabbit(*options):
    arguments = [*map(str, options), "--quiet", "--loss_function", "logistic"]
    vowpalwabbit.Workspace(arg_list=arguments).finish()


def _compare(row, name, rows, ours, theirs, rounds=5):
    we, they = fastest(ours, theirs, rounds=rounds)
    row(name, f"{we / rows * 1e9:,.0f}", f"{they / rows * 1e9:,.0f}", f"{they / we:.1f}x")


def run(scale):
    rows = int(1_000_000 * scale)
    sparse = {
        f"40 {'skewed' if skewed else 'uniform'} nonzeros in 2^{bits}": (bits, skewed)
        for bits, skewed in ((18, False), (22, False), (22, True))
    }
    row = table("partial_fit, ns a row", "input", "rule=OGD", "SGDClassifier", "ratio")
    for columns, share in ((10, 2), (100, 0.5), (1000, 0.1)):
        X, y = inputs.dense(int(rows * share), columns)
        _compare(
            row, f"{columns:,} dense columns", len(y), partial(_ogd, X, y), partial(_sgd, X, y)
        )
    for name, (bits, skewed) in sparse.items():
        X, y = inputs.one_hot(rows, 1 << bits, skewed)
        _compare(row, name, rows, partial(_ogd, X, y), partial(_sgd, X, y))

    row = table("Sparse rows, ns a row", "input", "default pool", "VW from its cache", "ratio")
    for name, (bits, skewed) in sparse.items():
        X, y = inputs.one_hot(rows, 1 << bits, skewed)
        with TemporaryDirectory() as folder:
            text, cache = Path(folder, "rows.vw"), Path(folder, "rows.cache")
            lines = pl.DataFrame(X.indices.reshape(rows, -1), orient="row")
            lines = lines.select(pl.lit(y).alias("y"), pl.lit("|"), pl.all())
            lines.write_csv(text, separator=" ", include_header=False)
            # The untimed first call writes the cache, and later ones read it in place of the text.
            theirs = partial(_vowpal_wabbit, "-d", text, "-b", bits, "--cache_file", cache)
            _compare(row, name, rows, partial(_pool, X, y), theirs, rounds=3)


def dicts(scale):
    def play(make, rows, labels):
        model = make()
        for x, y in zip(rows, labels, strict=True):
            model.predict_proba_one(x)
            model.learn_one(x, y)

    def river():
        return preprocessing.StandardScaler() | linear_model.LogisticRegression()

    title = "predict_proba_one + learn_one, ns a row"
    row = table(title, "input", "regretless", "River's scaler + logistic", "ratio")
    for keys in (10, 100):
        X, y = inputs.dense(int(20_000 * scale), keys)
        data = pl.DataFrame(X, orient="row").to_dicts(), (y > 0).tolist()
        ours, theirs = partial(play, rl.Classifier, *data), partial(play, river, *data)
        _compare(row, f"{keys} keys", len(y), ours, theirs, rounds=3)
