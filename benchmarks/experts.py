"""Blends, portfolios and bandits, beside their peers.

universal-portfolios needs an older pandas than the other benchmarks' peers, so it is best given an
environment of its own, with six, which it imports. A peer that is not installed is left out.
"""

import os
import time
import warnings
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from scipy.io import loadmat

import regretless as rl
from benchmarks.timing import fastest, table


def run(scale):
    blending(scale)
    portfolios(scale)
    bandits(scale)


def numpy_ml_poly(forecasts, y):
    """One ML-Poly with the gradient trick, keeping no books."""
    count = forecasts.shape[1]
    regrets, squares, largest = np.zeros(count), np.zeros(count), 1e-300
    predictions = np.empty(len(y))
    for t, row in enumerate(forecasts):
        shares = np.maximum(regrets, 0) / (largest + squares)
        total = shares.sum()
        predictions[t] = blend = shares @ row / total if total > 0 else row.mean()
        regret = 2 * (blend - y[t]) * (blend - row)
        square = regret * regret
        regrets += regret
        squares += square
        largest = max(largest, square.max())
    return predictions


def blending(scale):
    rows, random = int(1_000_000 * scale), np.random.default_rng(0)
    y = random.normal(size=rows)
    forecasts = y[:, None] + random.normal(size=(rows, 10)) * np.linspace(0.5, 3, 10)
    few = max(rows // 20, 1)
    ours = [partial(_blend, rule, forecasts, y) for rule in (rl.rules.MLPoly(), None)]
    loop, *times = fastest(partial(numpy_ml_poly, forecasts[:few], y[:few]), *ours, rounds=3)
    np.testing.assert_allclose(ours[0]()[:few], numpy_ml_poly(forecasts[:few], y[:few]), atol=1e-6)
    row = table(
        f"Blending {rows:,} rounds of 10 experts", "blend", "ns a round", "NumPy loop over it"
    )
    row(f"NumPy loop of ML-Poly, on {few:,} rounds", f"{1e9 * loop / few:,.0f}", "")
    for name, seconds in zip(("ML-Poly", "default (four ML-Polys)"), times, strict=True):
        row(name, f"{1e9 * seconds / rows:,.0f}", f"{loop / few * rows / seconds:.0f}x")


def _blend(rule, forecasts, y):
    return rl.Blender(rule=rule).learn(forecasts, y)


def portfolios(scale):
    if not (folder := os.environ.get("REGRETLESS_DATA")):
        print("\nSet REGRETLESS_DATA to time the portfolios.")
        return
    ratios = loadmat(Path(folder, "portfolios/nyse-o.mat"))["data"]
    ratios = ratios[: max(int(len(ratios) * scale), 10)]
    headings = ("rule", "ms", "wealth", "universal-portfolios, ms", "its wealth", "ratio")
    row = table(f"NYSE(O): {len(ratios):,} days of 36 stocks", *headings)
    newton = rl.rules.ONS(gamma=1, epsilon=1, delta=0.125)
    for name, rule in (("EG", rl.rules.Hedge(0.05)), ("ONS", newton)):
        (seconds,) = fastest(partial(_invest, rule, ratios))
        cells = ["not installed", "", ""]
        if find_spec("universal"):
            theirs, wealth = _universal_portfolios(name, ratios)
            cells = [f"{1e3 * theirs:,.0f}", f"{wealth:.2f}", f"{theirs / seconds:,.0f}x"]
        row(name, f"{1e3 * seconds:.1f}", f"{_invest(rule, ratios):.2f}", *cells)


def _invest(rule, ratios):
    return rl.Portfolio(rule).learn(ratios).prod()


def _universal_portfolios(name, ratios):
    """One run: it is too slow to repeat."""
    import pandas as pd
    from universal import algos

    prices = pd.DataFrame(np.vstack([np.ones(ratios.shape[1]), ratios.cumprod(axis=0)]))
    with warnings.catch_warnings(action="ignore"):
        start = time.perf_counter()
        result = getattr(algos, name)().run(prices, log_progress=False)
        return time.perf_counter() - start, result.total_wealth


def bandits(scale):
    headings = ("rule", "arms", "regretless", "River", "MABWiser", "faster peer over ours")
    row = table("Choose and reward, microseconds a round", *headings)
    for name in ("EXP3", "UCB1"):
        for arms in (10, 1000):
            random = np.random.default_rng(0)
            means, draws = random.random(arms).tolist(), random.random(20_000).tolist()
            players = {_ours: 20_000}
            if find_spec("river"):
                players[_river] = 100_000 // (arms + 10)
            if find_spec("mabwiser") and name == "UCB1":  # it has no EXP3
                players[_mabwiser] = 20_000 // (arms + 30)
            counts = {make: max(int(count * scale), 5) for make, count in players.items()}
            calls = [partial(make(name, arms), means, draws[:n]) for make, n in counts.items()]
            times = zip(counts.items(), fastest(*calls, rounds=3), strict=True)
            each = {make: 1e6 * seconds / len(draws[:n]) for (make, n), seconds in times}
            cells = [
                f"{each[make]:,.2f}" if make in each else "" for make in (_ours, _river, _mabwiser)
            ]
            own = each.pop(_ours)
            row(name, f"{arms:,}", *cells, f"{min(each.values()) / own:.1f}x" if each else "")


# Each of these has tried every arm once before it is timed.


def _ours(name, arms):
    bandit = rl.Bandit(arms, getattr(rl.rules, name)(), seed=0)

    def play(means, draws):
        for draw in draws:
            choice = bandit.choose()
            bandit.reward(choice, 1.0 if draw < means[choice.arm] else 0.0)

    play([0.5] * arms, [0.0] * arms)
    return play


def _river(name, arms):
    from river import bandit

    policy = bandit.Exp3(gamma=0.1, seed=0) if name == "EXP3" else bandit.UCB(delta=1, seed=0)
    labels = list(range(arms))
    policy.pull(labels)
    for arm in labels:
        policy.update(arm, 1.0)

    def play(means, draws):
        for draw in draws:
            arm = policy.pull(labels)
            policy.update(arm, 1.0 if draw < means[arm] else 0.0)

    return play


def _mabwiser(_name, arms):
    from mabwiser.mab import MAB, LearningPolicy

    model = MAB(list(range(arms)), LearningPolicy.UCB1(), seed=0)
    model.fit(list(range(arms)), [1.0] * arms)

    def play(means, draws):
        for draw in draws:
            arm = model.predict()
            model.partial_fit([arm], [1.0 if draw < means[arm] else 0.0])

    return play
