"""The convex toolkit beside a NumPy loop, CVXPY and SciPy's HiGHS."""

import math
import time
import warnings

import numpy as np
from scipy.optimize import linprog
from scipy.special import expit

import regretless as rl
from benchmarks.timing import fastest, table

STEP = 0.01
PATIENCE = 20  # seconds for CVXPY's solver, which would need about a minute


def run(scale):
    row = table("The convex toolkit", "Task", "regretless", "Peer", "Peer's time", "Ratio", "Check")
    for section in (rounds, hindsight, game):
        section(row, scale)


def once(call):
    """For peers that take too long to repeat."""
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def labelled(rows, columns):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns))
    chances = expit(2 * X @ random.normal(size=columns) / math.sqrt(columns))
    return X, np.where(random.random(rows) < chances, 1.0, -1.0)


def rounds(row, scale):
    """Logistic OGD on the unit ball. The loop keeps no loss, average or certificate."""
    X, y = labelled(max(int(50_000 * scale), 100), 10)
    labels, ends = y.tolist(), {}

    def learner():
        return rl.Learner(rl.domains.Ball(1.0), 10, rl.rules.OGD(STEP))

    def numpy_loop():
        w = np.zeros(10)
        for x, label in zip(X, labels, strict=True):
            w = w - STEP * (-label / (1 + math.exp(label * (w @ x))) * x)
            if (length := math.sqrt(w @ w)) > 1:
                w = w / length
        ends["loop"] = w

    def whole():
        (own := learner()).run(rl.losses.Logistic(), X, y)
        ends["run"] = own.play()

    def one_by_one():
        own = learner()
        for x, label in zip(X, labels, strict=True):
            own.update(-label / (1 + math.exp(label * (own.play() @ x))) * x)
        ends["play + update"] = own.play()

    *ours, peer = fastest(whole, one_by_one, numpy_loop)
    for name, seconds in zip(("run", "play + update"), ours, strict=True):
        each, theirs = (f"{1e9 * total / len(y):,.0f} ns a round" for total in (seconds, peer))
        check = f"plays differ by {np.abs(ends[name] - ends['loop']).max():.0e}"
        row(f"`{name}`, d = 10", each, "NumPy loop", theirs, f"{peer / seconds:.1f}x", check)


def hindsight(row, scale):
    import cvxpy as cp

    X, y = labelled(max(int(100_000 * scale), 500), 50)
    model = rl.Classifier(domain=rl.domains.Ball(1.5), fit_intercept=False).partial_fit(X, y)
    (ours,), found = fastest(lambda: model.hindsight(X, y), rounds=2), model.hindsight(X, y)
    u = cp.Variable(50)
    loss = cp.sum(cp.logistic(-cp.multiply(y, X @ u)))
    problem = cp.Problem(cp.Minimize(loss), [cp.norm(u) <= 1.5])
    with warnings.catch_warnings(action="ignore"):  # it warns when it is stopped
        least, peer = once(lambda: problem.solve(cp.CLARABEL, time_limit=PATIENCE))
    over, check = "over ", f"bracket {found.gap:.0e} wide; CVXPY was stopped"
    if problem.status != cp.USER_LIMIT:
        over, check = "", f"losses differ by {abs(least / len(y) - found.best_loss):.0e}"
    task = f"`hindsight`, logistic, {len(y):,} x 50"
    row(task, f"{ours:.2f} s", "CVXPY", f"{over}{peer:.1f} s", f"{over}{peer / ours:.0f}x", check)


def game(row, scale):
    size = max(int(1000 * math.sqrt(scale)), 10)
    payoffs = np.random.default_rng(0).uniform(-1, 1, (size, size))
    (ours,), found = (
        fastest(lambda: rl.solve_game(payoffs, 1e-3), rounds=2),
        rl.solve_game(payoffs, 1e-3),
    )
    # Minimise v such that no column wins more. Interior points are HiGHS's fastest method here.
    limits = np.column_stack([payoffs.T, -np.ones(size)]), np.zeros(size)
    total, bounds = ([[1] * size + [0]], [1]), [(0, None)] * size + [(None, None)]
    cost = np.eye(1, size + 1, size)[0]
    exact, peer = once(lambda: linprog(cost, *limits, *total, bounds, method="highs-ipm").fun)
    task, check = (
        f"Game, {size:,} x {size:,}, gap 1e-3",
        f"values differ by {abs(exact - found.value):.0e}",
    )
    row(task, f"{ours:.2f} s", "HiGHS", f"{peer:.1f} s", f"{peer / ours:.0f}x", check)
