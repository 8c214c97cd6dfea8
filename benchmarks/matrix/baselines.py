"""What a competent user would write in NumPy, for jobs that no installed library does.

This imports NumPy alone, since a script's start-up is timed too.
"""

from typing import NamedTuple

import numpy as np

COVERAGE = 0.9
_BLOCK_CELLS = 1 << 16  # so that the temporaries stay in the cache


class Linear(NamedTuple):
    """Weights in raw units: a column for the target, and one for the log of its error's size."""

    centre: np.ndarray
    weights: np.ndarray
    base: np.ndarray

    def centred(self, X):
        Z = X - self.centre
        Z[np.isnan(Z)] = 0
        return Z

    def explain(self, X):
        """Each column's share of the score, apart from the base."""
        shares = self.centred(X if isinstance(X, np.ndarray) else X.toarray())
        shares *= self.weights[:, 0]
        return shares

    def scores(self, X):
        if isinstance(X, np.ndarray):
            return self.centred(X) @ self.weights + self.base
        return X @ self.weights + (self.base - self.centre @ self.weights)

    def interval(self, X):
        middle, log_width = self.scores(X).T
        width = np.exp(log_width)
        return np.column_stack([middle - width, middle + width])


def hedge(forecasts, y):
    """Exponential weights on the experts' own losses. Unlike our default, it needs no loop."""
    predictions, past = np.empty(len(y)), np.zeros(forecasts.shape[1])
    step = 0.1 / np.mean((forecasts[:100] - y[:100, None]) ** 2)
    size = max(_BLOCK_CELLS // len(past), 1)
    for start in range(0, len(y), size):
        block, part = forecasts[start : start + size], slice(start, start + size)
        losses = step * (block - y[part, None]) ** 2
        before = past + losses.cumsum(axis=0) - losses
        past = before[-1] + losses[-1]
        weights = np.exp(np.maximum(before.min(axis=1, keepdims=True) - before, -50))
        predictions[part] = np.einsum("ij,ij->i", weights, block) / weights.sum(axis=1)
    return predictions


def exponentiated_gradient(periods, assets, step=0.05):
    """Each period's growth. Every update needs the one before, so it is a loop."""
    weights, growths = np.full(assets, 1 / assets), []
    for ratios in periods:
        growths.append(growth := weights @ ratios)
        weights *= np.exp(ratios * (step / growth))
        weights /= weights.sum()
    return np.array(growths)


def inverse_propensity(chances, arms, rewards, propensities):
    """The plain and the self-normalised estimate, each with its standard error."""
    weights = chances[arms] / propensities
    terms, root = weights * rewards, len(arms) ** 0.5
    plain, mass = terms.mean(), weights.mean()
    spread = (terms - weights * (plain / mass)).std() / mass
    return plain, terms.std() / root, plain / mass, spread / root
