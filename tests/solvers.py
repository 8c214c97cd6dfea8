"""CVXPY's view of the library's domains and losses."""

import cvxpy as cp
import numpy as np

from regretless import domains, losses


def constraints(domain, u):
    match domain:
        case domains.Ball(radius):
            return [cp.norm(u, 2) <= radius]
        case domains.L1Ball(radius):
            return [cp.norm(u, 1) <= radius]
        case domains.Box(low, high):
            return [u >= low, u <= high]
        case domains.Simplex():
            return [u >= 0, cp.sum(u) == 1]
    return []


def least(objective, dim, domain):
    """The minimiser and the minimum of a function of a CVXPY variable."""
    u = cp.Variable(dim)
    problem = cp.Problem(cp.Minimize(objective(u)), constraints(domain, u))
    problem.solve(cp.CLARABEL)
    return u.value, problem.value


def mean_loss(loss, scores, y):
    match loss:
        case losses.Squared():
            return cp.sum_squares(scores - y) / len(y)
        case losses.Absolute():
            each = cp.abs(scores - y)
        case losses.Pinball(level):
            each = cp.maximum(level * (y - scores), (1 - level) * (scores - y))
        case losses.Huber(threshold):
            each = cp.huber(scores - y, threshold) / 2
        case losses.Poisson():
            each = cp.exp(scores) - cp.multiply(y, scores) + y * np.log(np.maximum(y, 1e-300)) - y
        case losses.Logistic():
            each = cp.logistic(-cp.multiply(y, scores))
        case losses.Hinge():
            each = cp.pos(1 - cp.multiply(y, scores))
    return cp.sum(each) / len(y)
