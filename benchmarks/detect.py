"""The detector beside IsolationForest and River's HalfSpaceTrees: speed, and quality."""

import json
import os
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl
from river.anomaly import HalfSpaceTrees
from sklearn.datasets import load_digits
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

import regretless as rl
from benchmarks.timing import fastest, table


def run(scale):
    headings = "Columns", "Task", "regretless", "Peer", "Peer's name", "Times as fast"
    row = table("Anomaly detection, microseconds a row", *headings)
    for columns in (10, 20):
        for task, peer, ours, theirs in _speeds(max(int(200_000 * scale), 1000), columns):
            row(columns, task, f"{ours:.2f}", f"{theirs:.2f}", peer, f"{theirs / ours:.1f}")
    if folder := os.environ.get("REGRETLESS_DATA"):
        _tables(Path(folder, "anomalies"))
        _series(Path(folder, "anomalies", "nab"))


def _speeds(rows, columns):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns)) @ random.normal(size=(columns, columns))
    X = (X - X.min(axis=0)) / np.ptp(X, axis=0)  # HalfSpaceTrees needs the unit cube
    dicts = _dicts(X[: max(rows // 10, 1000)])
    ours, by_dict, trees, frozen, forest = fastest(
        lambda: rl.Detector().learn(X),
        lambda: _one_by_one(rl.Detector(), dicts),
        lambda: _one_by_one(HalfSpaceTrees(seed=0), dicts),
        lambda: rl.Detector().fit(X).score_samples(X),
        lambda: IsolationForest(random_state=0).fit(X).score_samples(X),
        rounds=2,
    )
    each, each_dict = 1e6 / rows, 1e6 / len(dicts)
    yield "`learn`", "HalfSpaceTrees", ours * each, trees * each_dict
    yield "`score_one` + `learn_one`", "HalfSpaceTrees", by_dict * each_dict, trees * each_dict
    yield "`fit` + `score_samples`", "IsolationForest", frozen * each, forest * each


def _dicts(X):
    names = [f"x{j}" for j in range(X.shape[1])]
    return [dict(zip(names, row, strict=True)) for row in X.tolist()]


def _one_by_one(model, dicts):
    scores = []
    for x in dicts:
        scores.append(model.score_one(x))
        model.learn_one(x)
    return scores


def _frozen_aucs(X, y, splits=3):
    aucs = []
    for seed in range(splits):
        train, test, _, truth = train_test_split(X, y, test_size=0.3, stratify=y, random_state=seed)
        models = rl.Detector(), IsolationForest(random_state=seed)
        aucs.append([roc_auc_score(truth, -m.fit(train).score_samples(test)) for m in models])
    return np.mean(aucs, axis=0)


def _tables(folder):
    headings = "Table", "`fit`", "IsolationForest", "`learn`", "HalfSpaceTrees"
    row, results = table("Anomaly detection, AUC in percent", *headings), []
    for path in sorted(folder.glob("*.npz")):
        with np.load(path) as arrays:
            X, y = arrays["X"].astype(float), arrays["y"]
        order = np.random.default_rng(0).permutation(len(y))
        cube = (X - X.min(axis=0)) / np.maximum(np.ptp(X, axis=0), 1e-300)
        streamed = (
            rl.Detector().learn(X[order]).score,
            _one_by_one(HalfSpaceTrees(seed=0), _dicts(cube[order])),
        )
        results.append([*_frozen_aucs(X, y), *(roc_auc_score(y[order], s) for s in streamed)])
        row(path.stem, *(f"{100 * auc:.1f}" for auc in results[-1]))
    row("Mean", *(f"{100 * auc:.1f}" for auc in np.mean(results, axis=0)))
    X, digits = load_digits(return_X_y=True)
    spared = np.random.default_rng(0).random(len(X)) < 0.2
    keeps = [(digits != rare) | spared for rare in range(10)]
    aucs = [_frozen_aucs(X[keep], digits[keep] == rare, 1) for rare, keep in enumerate(keeps)]
    row("digits, each made rare in turn", *(f"{100 * a:.1f}" for a in np.mean(aucs, 0)), "", "")


def _series(folder):
    headings = "Series", "Windows", "Caught", "False incidents", "Other rows in incidents"
    row = table("Incidents on NAB, past each series' first 15% (at most 750 rows)", *headings)
    for name, spelt in json.loads((folder / "windows.json").read_text()).items():
        frame = pl.read_csv(folder / name, try_parse_dates=True)
        times, skip = frame["timestamp"], min(int(0.15 * len(frame)), 750)
        windows = np.array([times.is_between(*map(datetime.fromisoformat, w)) for w in spelt])
        detector = rl.Detector(time="timestamp")
        found = detector.learn(frame).incidents + detector.open_incidents()
        spans = np.array([times.is_between(one.start, one.end) for one in found])[:, skip:]
        spans, windows = spans[spans.any(axis=1)], windows[:, skip:]
        overlaps = spans @ windows.T
        share = spans.any(axis=0)[~windows.any(axis=0)].mean()
        row(name, len(spelt), overlaps.any(0).sum(), (~overlaps.any(1)).sum(), f"{share:.2%}")
