"""A model for each key, and crossed columns."""

import json
import re
import tracemalloc
from collections import defaultdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from river import linear_model, optim, preprocessing

import regretless as rl
from benchmarks import files, inputs
from benchmarks.timing import REGRETLESS, fastest, process, table


def run(scale):
    by_key(scale)
    all_pairs(scale)


def by_key(scale):
    random, keys = np.random.default_rng(0), int(10_000 * scale)
    key, X = random.permutation(np.arange(20 * keys) % keys), random.normal(size=(20 * keys, 5))
    weights = random.normal(size=5) + 0.5 * random.normal(size=(keys, 5))
    y = (X * weights[key]).sum(axis=1) + random.normal(size=keys)[key] + random.normal(size=len(X))
    frame, rows = pl.DataFrame(X).with_columns(key=key), pl.DataFrame(X).to_dicts()
    played = {}

    def ours():
        played["by"] = rl.Regressor(by="key").learn(frame, y)

    def linear():
        return linear_model.LinearRegression(optim.SGD(0.04), intercept_lr=0.04)

    def theirs(make=linear):
        models = defaultdict(make)
        played["River"] = predictions = []
        for own, x, target in zip(key.tolist(), rows, y.tolist(), strict=True):
            predictions.append(models[own].predict_one(x))
            models[own].learn_one(x, target)

    # These columns happen to be standardised, so River can also run without its scaler.
    scaled = partial(theirs, lambda: preprocessing.StandardScaler() | linear())
    we, with_scaler, they = fastest(ours, scaled, theirs, rounds=2)
    tracemalloc.start()
    ours()
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    losses = (played["by"], rl.Regressor().learn(X, y), played["River"])
    row = table(
        f"{keys:,} keys of 20 rows and 5 columns",
        *(
            "by",
            "River's scaler + model each",
            "ratio",
            "its bare model each",
            "ratio",
            "peak allocation",
        ),
        "squared error: by, one model, River",
    )
    errors = ", ".join(f"{np.mean((own - y) ** 2):.2f}" for own in losses)
    peers = [
        text for peer in (with_scaler, they) for text in (f"{peer:.2f} s", f"{peer / we:.0f}x")
    ]
    row(f"{we:.3f} s", *peers, f"{peak:.0f} MB", errors)


def all_pairs(scale):
    rows = int(2_000_000 * scale)
    row = table(
        f"All pairs of 10 text columns, file to model, {rows:,} rows",
        *("regretless", "VW -q, same CSV", "ratio", "VW -q, own text", "ratio"),
        *("our log loss", "VW's"),
    )
    with TemporaryDirectory() as folder:
        csv, text, model = (Path(folder, name) for name in ("rows.csv", "rows.vw", "m.rgl"))
        files.write((f.select("y", "^t\\d$") for f in inputs.click_log(rows)), csv, text)

        def ours():
            model.unlink(missing_ok=True)
            options = ["--target", "_label", "--interact", "all", "--model", model, "--json"]
            return process([*REGRETLESS, "learn", csv, *options])

        we = min(ours(), ours())
        same, own = files.theirs(csv, 22, "--csv", "-q", "::"), files.theirs(text, 22, "-q", "::")
    row(
        f"{we.seconds:.2f} s",
        *(f"{same.seconds:.2f} s", f"{same.seconds / we.seconds:.1f}x"),
        *(f"{own.seconds:.2f} s", f"{own.seconds / we.seconds:.1f}x"),
        f"{json.loads(we.out)['loss']:.4f}",
        "{:.4f}".format(float(re.search(r"average loss = (\S+)", own.err)[1])),
    )
