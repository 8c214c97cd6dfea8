"""Progressive loss on real streams, against each peer's best step size in hindsight."""

import gzip
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import vowpalwabbit
from river import linear_model, optim, preprocessing
from sklearn.datasets import load_svmlight_file

import regretless as rl
from benchmarks import inputs
from benchmarks.timing import table

# File, target, ignored columns, and whether the target is a class.
STREAMS = {
    "elec2": ("streams/elec2.csv.gz", "class", [], True),
    "phishing": ("streams/phishing.csv.gz", "is_phishing", [], True),
    "adult-train": ("streams/adult-train.csv.gz", -1, [], True),
    "a9a": ("streams/a9a.libsvm.gz", None, [], True),
    "bike_hour": ("streams/bike_hour.csv.gz", "cnt", ["dteday", "casual", "registered"], False),
    "california_housing": ("streams/california_housing.csv.gz", "median_house_value", [], False),
    "trump_approval": ("experts/trump_approval.csv.gz", "five_thirty_eight", [], False),
}


def load(path, target, ignored):
    """The features as regretless takes them, the same as a table, and the targets."""
    if target is None:
        X, y = load_svmlight_file(str(path))
        return X, pl.DataFrame(np.where(X.toarray(), 1.0, np.nan), orient="row").fill_nan(None), y
    lines = (
        gzip.decompress(path.read_bytes()).replace(b", ", b",").replace(b" ,", b",").splitlines()
    )
    text = b"\n".join(filter(None, lines))
    frame = pl.read_csv(text, has_header=target != -1, infer_schema_length=None)
    target = frame.columns[-1] if target == -1 else target
    X = frame.drop(target, *ignored)
    return X, X, frame[target].to_numpy()


def loss(predictions, y, classifies):
    """Log loss of the probabilities of ``y == 1``, or RMSE."""
    if not classifies:
        return np.sqrt(np.mean((predictions - y) ** 2))
    return -np.mean(np.log(np.clip(np.where(y == 1, predictions, 1 - predictions), 1e-15, 1)))


def vowpal_wabbit_losses(frame, y, classifies):
    with TemporaryDirectory() as folder:
        text, out = Path(folder, "rows.vw"), Path(folder, "predictions")
        text.write_text("\n".join(inputs.vowpal_wabbit_lines(frame.with_columns(y=y), "y")) + "\n")
        link = "--loss_function logistic --link logistic" if classifies else ""
        for setting in ["", "--coin", *(f"-l {step:g}" for step in np.geomspace(0.01, 1e4, 13))]:
            options = ["-d", str(text), "-p", str(out), *f"--quiet {link} {setting}".split()]
            vowpalwabbit.Workspace(arg_list=options).finish()
            yield loss(np.loadtxt(out), y, classifies)


def river_losses(frame, y, classifies):
    """Numbers are standardised. Categories are not, as rare ones would then swamp the rest."""
    scaler, rows = preprocessing.StandardScaler(), []
    for row in frame.iter_rows(named=True):
        numbers = {name: v for name, v in row.items() if not isinstance(v, str | None)}
        scaler.learn_one(numbers)
        categories = {f"{name}={v}": 1 for name, v in row.items() if isinstance(v, str)}
        rows.append(scaler.transform_one(numbers) | categories)
    for step in (0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0):
        kind = linear_model.LogisticRegression if classifies else linear_model.LinearRegression
        model, predictions = kind(optim.SGD(step), intercept_lr=step), []
        for x, target in zip(rows, (y == 1 if classifies else y).tolist(), strict=True):
            predictions.append(
                model.predict_proba_one(x)[True] if classifies else model.predict_one(x)
            )
            model.learn_one(x, target)
        yield loss(np.array(predictions), y, classifies)


def run(_scale):
    if not (folder := os.environ.get("REGRETLESS_DATA")):
        return print("\nQuality skipped: set REGRETLESS_DATA to the folder of reference data.")
    title = "Progressive log loss or RMSE, one pass in file order"
    row, ratios = table(title, "stream", "regretless", "VW, tuned", "River, tuned", "ratio"), []
    for name, (file, target, ignored, classifies) in STREAMS.items():
        X, frame, y = load(Path(folder, file), target, ignored)
        y = np.where(y == max(y), 1, -1) if classifies else y
        predictions = (
            rl.Classifier().learn(X, y)[:, 1] if classifies else rl.Regressor().learn(X, y)
        )
        with np.errstate(all="ignore"):
            peers = [
                np.nanmin(list(f(frame, y, classifies)))
                for f in (vowpal_wabbit_losses, river_losses)
            ]
        ours = loss(predictions, y, classifies)
        ratios.append(ours / min(peers))
        row(
            name,
            *(f"{value:,.0f}" if value > 1e3 else f"{value:.4g}" for value in (ours, *peers)),
            f"{ratios[-1]:.3f}",
        )
    return row("geometric mean", "", "", "", f"{np.exp(np.mean(np.log(ratios))):.3f}")
