"""The contests of the detector, the blender, the portfolio, the bandit and ``minimize``."""

from functools import partial
from operator import itemgetter

import cvxpy as cp
import numpy as np
import polars as pl
import scipy.optimize
from mabwiser.mab import MAB, LearningPolicy
from river import anomaly, bandit, base, ensemble, preprocessing
from scipy.special import expit
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LogisticRegression

import regretless as rl
from benchmarks.matrix import baselines, checks, peers
from benchmarks.matrix.cells import DICTS, NUMPY, PANDAS, SMALL
from benchmarks.matrix.contest import Contest, Side
from benchmarks.matrix.data import arm_means
from benchmarks.matrix.supervised import contest, play

_L2, _GAP = 0.01, 1e-3


def watch(cell):
    """Every row gets a score. The check is the AUC for the odd rows that were planted."""

    def we(data):
        X = data.form(cell.interface)

        def one_by_one():
            detector = rl.Detector()
            return [detector.learn_one(x).score for x in X]

        return one_by_one if cell.interface == DICTS else lambda: rl.Detector().learn(X).score

    def forest(data):
        X = data.form(cell.interface)

        def call():
            with peers.unchecked():
                return -IsolationForest(random_state=0).fit(X).score_samples(X)

        return call

    def trees(data):
        rows = data.dicts

        def call():
            scaler, model, scores = preprocessing.MinMaxScaler(), anomaly.HalfSpaceTrees(seed=0), []
            for x in rows:
                scaler.learn_one(x)
                scores.append(model.score_one(z := scaler.transform_one(x)))
                model.learn_one(z)
            return scores

        return call

    rivals = {
        Side("IsolationForest", forest, checks.auc): cell.interface != DICTS,
        # Once the forest's fixed cost is spread over many rows, River is far behind it.
        Side("HalfSpaceTrees", trees, checks.auc): cell.interface == DICTS
        or cell.shape.rows == SMALL,
    }
    return contest(cell, we, checks.auc, *(side for side, applies in rivals.items() if applies))


class _Column(base.Regressor):
    """River blends models, so this one repeats an expert's forecast."""

    def __init__(self, name):
        self.name = name

    def learn_one(self, x, y):
        pass

    def predict_one(self, x):
        return x[self.name]


def blend(cell):
    def we(data):
        X, y = data.form(cell.interface), data["target"]
        if cell.interface != DICTS:
            return lambda: rl.Blender().learn(X, y)
        targets = y.tolist()
        return lambda: list(map(rl.Blender().learn_one, X, targets, strict=True))

    def numpy(data):
        X = data.form(cell.interface)
        return lambda: baselines.hedge(peers.as_array(X), data["target"])

    def river(data):
        rows, targets = data.dicts, data["target"].tolist()

        def call():
            model = ensemble.EWARegressor(list(map(_Column, data.names)), learning_rate=1e-5)
            model.weights = [1 / len(model)] * len(model)  # they would start at 1 each
            return play(model, rows, targets)

        return call

    if cell.interface == DICTS:
        rival = Side("River", river, checks.squared_error)
    else:
        rival = Side("NumPy Hedge, no loop", numpy, checks.squared_error, is_baseline=True)
    return contest(cell, we, checks.squared_error, rival)


def invest(cell):
    def we(data):
        X = data.form(cell.interface)
        if cell.interface == DICTS:
            return lambda: list(map(rl.Portfolio().learn_one, X))
        return lambda: rl.Portfolio().learn(X)

    def numpy(data):
        X, values = data.form(cell.interface), itemgetter(*data.names)

        def call():
            if cell.interface == DICTS:
                periods = (np.array(values(x)) for x in X)
            else:
                periods = np.ascontiguousarray(peers.as_array(X))
            return baselines.exponentiated_gradient(periods, cell.shape.columns)

        return call

    loop = Side("NumPy loop", numpy, checks.log_growth, is_baseline=True)
    return contest(cell, we, checks.log_growth, loop)


def pull(cell):
    """Choose and reward, a round at a time. The check is the mean reward."""
    if cell.variant == "evaluate":
        return _evaluate(cell)
    arms, is_ucb = list(range(cell.shape.columns)), cell.variant == "UCB1"
    means = arm_means(len(arms)).tolist()

    def ours(lucks):
        own = rl.Bandit(len(arms), rl.rules.UCB1() if is_ucb else None, seed=0)
        for luck in lucks:
            choice = own.choose()
            own.reward(choice, reward := 1.0 if luck < means[choice.arm] else 0.0)
            yield reward

    def river(lucks):
        policy = bandit.UCB(delta=1, seed=0) if is_ucb else bandit.Exp3(gamma=0.1, seed=0)
        for luck in lucks:
            arm = policy.pull(arms)
            policy.update(arm, reward := 1.0 if luck < means[arm] else 0.0)
            yield reward

    def mabwiser(lucks):
        model = MAB(arms, LearningPolicy.UCB1(), seed=0)
        model.fit(arms, [1.0] * len(arms))
        for luck in lucks:
            arm = model.predict()
            model.partial_fit([arm], [reward := 1.0 if luck < means[arm] else 0.0])
            yield reward

    def side(name, play):
        def prepare(data):
            lucks = data.numbers[:, 0].tolist()
            return lambda: list(play(lucks))

        return Side(name, prepare, lambda rewards, data: np.mean(rewards[: len(data)]))

    def simulate(data):
        own, rounds = rl.Bandit(len(arms), seed=0), len(data)
        return lambda: max(means) - own.simulate(means, rounds, runs=1).mean[-1] / rounds

    simulated = Side("regretless", simulate, lambda reward, _: reward, whole=True)
    rivals = [side("River", river), *[side("MABWiser", mabwiser)] * is_ucb]
    return Contest(simulated if cell.variant == "simulate" else side("regretless", ours), rivals)


def _evaluate(cell):
    """A uniform policy's reward, estimated from a log."""
    chances = np.full(cell.shape.columns, 1 / cell.shape.columns)

    def log(data):
        columns = [data[name] for name in ("arm", "reward", "propensity")]
        if cell.interface == NUMPY:
            return columns
        columns = list(map(pl.Series, columns))
        return [own.to_pandas() for own in columns] if cell.interface == PANDAS else columns

    def we(data):
        return partial(rl.evaluate_policy, dict(enumerate(chances.tolist())), *log(data))

    def numpy(data):
        columns = log(data)
        return lambda: baselines.inverse_propensity(chances, *map(np.asarray, columns))

    def read(data):
        return lambda: [own.max() for own in data.extra.values()]

    return Contest(
        Side("regretless", we, lambda found, _: found.ips.value, whole=True),
        [Side("NumPy", numpy, lambda found, _: found[0], whole=True, is_baseline=True)],
        Side("memory", read, whole=True),
    )


def _objective(X, y, w):
    margins = y * (X @ w)
    value = np.logaddexp(0, -margins).mean() + _L2 / 2 * (w @ w)
    return value, _L2 * w - (y * expit(-margins)) @ X / len(y)


def minimize(cell):
    """Ridge logistic regression on scaled columns, until a gap of 1e-3 is certain.

    The peers stop at the gradient that implies that gap. The check is the objective's value.
    """
    width = cell.shape.span or cell.shape.columns
    slope = (2 * _L2 * _GAP / width) ** 0.5

    def certain(found):
        if not found.gap <= _GAP:
            raise RuntimeError(f"minimize stopped at a gap of {found.gap:g}")
        return found.x

    def ours(X, y):
        options = {"l2": _L2, "tolerance": _GAP, "epochs": 20 + 1_000_000 // len(y)}
        return certain(rl.minimize(rl.losses.Logistic(), "space", data=(X, y), **options))

    def ours_by_function(X, y):
        options = {"strong_convexity": _L2, "tolerance": _GAP}
        return certain(rl.minimize(partial(_objective, X, y), "space", width, **options))

    def scikit(X, y):
        with peers.unchecked():
            model = LogisticRegression(C=1 / (_L2 * len(y)), fit_intercept=False, tol=slope)
            return model.fit(X, y).coef_[0]

    @peers.on_one_thread
    def quasi_newton(X, y):
        function, options = partial(_objective, peers.as_array(X), y), {"gtol": slope}
        start = np.zeros(width)
        return scipy.optimize.minimize(function, start, (), "L-BFGS-B", True, options=options).x

    def conic(X, y):
        w = cp.Variable(width)
        loss = cp.sum(cp.logistic(-cp.multiply(y, peers.as_array(X) @ w))) / len(y)
        cp.Problem(cp.Minimize(loss + _L2 / 2 * cp.sum_squares(w))).solve(cp.CLARABEL)
        return w.value

    def prepare(solve, data):
        return partial(solve, data.standardised.form(cell.interface), data["label"].astype(float))

    def value(w, data):
        return _objective(data.standardised.numbers, data["label"], w)[0]

    by_function = cell.variant == "function"
    solvers = {"SciPy L-BFGS-B": quasi_newton} | ({} if by_function else {"scikit-learn": scikit})
    solvers |= {"CVXPY": conic} if cell.shape.rows == SMALL else {}
    rivals = [Side(name, partial(prepare, solve), value) for name, solve in solvers.items()]
    return contest(
        cell, partial(prepare, ours_by_function if by_function else ours), value, *rivals
    )
