"""Forecasts and prices for the tests of blends and portfolios."""

import numpy as np


def forecasts(rows=300, experts=4, seed=0, absent=0.0):
    """A random walk, and biased forecasts of it whose noise changes halfway."""
    random = np.random.default_rng(seed)
    truth = 50 + random.normal(size=rows).cumsum()
    noise = np.tile(np.linspace(0.5, 3, experts), (rows, 1))
    noise[rows // 2 :] = noise[0, ::-1]
    table = truth[:, None] + random.normal(size=experts) + noise * random.normal(size=noise.shape)
    table[random.random(table.shape) < absent] = np.nan
    return table, truth + 0.3 * random.normal(size=rows)


def chances(rows=300, experts=4, seed=0):
    """Forecast chances of an event, and whether it happened."""
    random = np.random.default_rng(seed)
    odds = 2 * random.normal(size=rows)
    guesses = odds[:, None] + random.normal(size=(rows, experts)) * np.linspace(0.5, 3, experts)
    return 1 / (1 + np.exp(-guesses)), 1.0 * (random.random(rows) < 1 / (1 + np.exp(-odds)))


def ratios(periods=200, assets=4, seed=0):
    return np.exp(np.random.default_rng(seed).normal(0.001, 0.08, (periods, assets)))
