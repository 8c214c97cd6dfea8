"""The contests of ``Classifier`` and ``Regressor``, in Python."""

import pickle
from functools import partial

import numpy as np
from river.conf import RegressionJackknife
from sklearn.linear_model import LogisticRegression

import regretless as rl
from benchmarks.matrix import checks, peers
from benchmarks.matrix.baselines import COVERAGE
from benchmarks.matrix.cells import DICTS, NUMPY
from benchmarks.matrix.contest import Contest, Side

_MOST_DICTS_TO_SAVE = 10_000  # learning them is not timed, but takes River a while


def read_memory(data):
    """As many bytes as the rows hold, read once on one thread."""
    X = data.numbers
    parts = [X.data, X.indices] if data.shape.span else [X]
    if data.shape.text or data.shape.keys:
        parts.append(np.ones(data.polars[:, data.shape.columns :].estimated_size() // 8))
    return lambda: [part.max() for part in (own.view(f"i{own.itemsize}") for own in parts)]


def contest(cell, prepare, judge, *rivals):
    """A loop over dicts is timed on a prefix, and has no floor. Any other call gets all rows."""
    is_loop = cell.interface == DICTS
    floor = None if is_loop else Side("memory", read_memory, whole=True)
    return Contest(Side("regretless", prepare, judge, whole=not is_loop), list(rivals), floor)


def play(model, rows, targets):
    predict, played = getattr(model, "predict_proba_one", model.predict_one), []
    for x, y in zip(rows, targets, strict=True):
        played.append(predict(x))
        model.learn_one(x, y)
    return played


def _river_labels(data):
    return (data["label"] > 0 if data.shape.classes == 2 else data["label"]).tolist()


def _river_log_loss(chances, data):
    if data.shape.classes == 2:
        return checks.log_loss([(own[False], own[True]) for own in chances[: len(data)]], data)
    return checks.log_loss_of_dicts(chances, data)


def _itself(figure, _data):
    return figure


def _one_pass(cell, ours, theirs, target):
    """From raw columns to a model. ``ours`` and ``theirs`` make a new one for some data."""

    def judge(model, data):
        return checks.held_out(model, data, cell.interface)

    def we(data):
        X = data.form(cell.interface)
        options = {"classes": data.classes} if target == "label" else {}
        return lambda: ours().partial_fit(X, data[target], **options)

    def they(data):
        X = data.form(cell.interface)
        return lambda: theirs(data).learn(X, data[target])

    rivals = [Side("scikit-learn", they, judge)]
    if (cell.shape.text or cell.shape.keys or cell.shape.classes > 2) and not cell.shape.span:
        rivals.append(Side("VW, from CSV", partial(peers.vw_from_file, target=target), _itself))
    return contest(cell, we, judge, *rivals)


def learn(cell):
    if cell.variant == "OGD":
        return _textbook(cell)
    if cell.variant == "regression":
        return _one_pass(cell, rl.Regressor, peers.ScikitRegressor, "target")
    if cell.interface != DICTS:
        return _one_pass(cell, rl.Classifier, peers.ScikitClassifier, "label")

    def we(data):
        rows, labels = data.dicts, data["label"].tolist()
        return lambda: play(rl.Classifier(), rows, labels)

    def river(data):
        rows, labels = data.dicts, _river_labels(data)
        return lambda: peers.River(data).play(rows, labels)

    rivals = Side("River", river, _river_log_loss), Side("VW", peers.vw_from_dicts, _itself)
    return contest(cell, we, checks.log_loss_of_dicts, *rivals)


def _textbook(cell):
    """The same update on both sides, on columns that were scaled beforehand."""

    def prepare(make, data):
        X = data.standardised.numbers

        def call():
            with peers.unchecked():
                return make().partial_fit(X, data["label"], classes=data.classes)

        return call

    def judge(model, data):
        return checks.held_out(model, data.head(1).standardised, NUMPY)

    we = partial(prepare, lambda: rl.Classifier(rule=rl.rules.OGD(peers.STEP)))
    bare = Side("SGDClassifier", partial(prepare, peers.sgd_classifier), judge, whole=True)
    return contest(cell, we, judge, bare)


def by_key(cell):
    ours = partial(rl.Regressor, by=cell.shape.columns if cell.interface == NUMPY else "key")
    if cell.interface != DICTS:
        return _one_pass(cell, ours, peers.ScikitRegressor, "target")

    def we(data):
        rows, targets = data.dicts, data["target"].tolist()
        return lambda: play(ours(), rows, targets)

    def river(data):
        return partial(peers.river_by_key, data.dicts, data["target"].tolist())

    return contest(cell, we, checks.squared_error, Side("River", river, checks.squared_error))


def _asking(cell, make, target, ask):
    """Our model learns the spare rows, and ``ask(model, X)`` is timed: for dicts, on each."""

    def prepare(data):
        model = make().partial_fit(data.spare.form(cell.interface), data.spare[target])
        X = data.form(cell.interface)
        if cell.interface == DICTS:
            return lambda: [ask(model, x) for x in X]
        return lambda: ask(model, X)

    return prepare


def predict(cell):
    def scikit(data):
        model = peers.ScikitClassifier(data)
        model.learn(data.spare.form(cell.interface), data.spare["label"])
        return partial(model.predict_proba, data.form(cell.interface))

    def river(data):
        (own := peers.River(data)).play(data.spare.dicts, _river_labels(data.spare))
        rows = data.dicts
        return lambda: [own.model.predict_proba_one(own.features(x)) for x in rows]

    if cell.interface == DICTS:
        we = _asking(cell, rl.Classifier, "label", rl.Classifier.predict_proba_one)
        return contest(cell, we, checks.log_loss_of_dicts, Side("River", river, _river_log_loss))
    we = _asking(cell, rl.Classifier, "label", rl.Classifier.predict_proba)
    return contest(cell, we, checks.log_loss, Side("scikit-learn", scikit, checks.log_loss))


def explain(cell):
    """The check is the squared error of each row's summed shares."""

    def summed(table, data):
        return checks.squared_error(table[: len(data)].to_numpy().sum(axis=1), data)

    def plus_base(sums, data):
        return checks.squared_error(np.array(sums) + peers.fitted_linear(data.spare).base[0], data)

    def numpy(data):
        model, X = peers.fitted_linear(data.spare), data.form(cell.interface)
        return lambda: peers.as_table_like(X, model.explain(peers.as_array(X)), data.names)

    def python(data):
        model, rows = peers.fitted_linear(data.spare), data.dicts
        centre, weight = (
            dict(zip(data.names, own.tolist(), strict=True))
            for own in (model.centre, model.weights[:, 0])
        )
        return lambda: [{k: (v - centre[k]) * weight[k] for k, v in x.items()} for x in rows]

    if cell.interface == DICTS:
        return contest(
            cell,
            _asking(cell, rl.Regressor, "target", lambda model, x: model.explain([x])),
            lambda tables, data: checks.squared_error([sum(t.row(0)) for t in tables], data),
            Side(
                "Python",
                python,
                lambda shares, data: plus_base([sum(own.values()) for own in shares], data),
                is_baseline=True,
            ),
        )

    def judge(table, data):
        return plus_base(table[: len(data)].to_numpy().sum(axis=1), data)

    we = _asking(cell, rl.Regressor, "target", rl.Regressor.explain)
    return contest(cell, we, summed, Side("NumPy", numpy, judge, is_baseline=True))


def intervals(cell):
    def numpy(data):
        model, X = peers.fitted_linear(data.spare), data.form(cell.interface)
        return lambda: model.interval(peers.as_array(X))

    def river(data):
        model = RegressionJackknife(peers.river_regressor(), COVERAGE)
        (own := peers.River(data, model)).play(data.spare.dicts, data.spare["target"].tolist())
        rows = data.dicts
        return lambda: [model.predict_one(own.features(x), with_interval=True) for x in rows]

    def river_coverage(found, data):
        return checks.coverage([(own.lower, own.upper) for own in found], data)

    if cell.interface == DICTS:
        we = _asking(cell, rl.Regressor, "target", lambda m, x: m.predict_interval_one(x, COVERAGE))
        return contest(cell, we, checks.coverage, Side("River", river, river_coverage))
    we = _asking(cell, rl.Regressor, "target", lambda m, X: m.predict_interval(X, COVERAGE))
    return contest(
        cell, we, checks.coverage, Side("NumPy", numpy, checks.coverage, is_baseline=True)
    )


def hindsight(cell):
    """The best fixed model. scikit-learn finds one too, though with no bound on its gap."""

    def we(data):
        X, y = data.form(cell.interface), data["label"]
        return partial(rl.Classifier().partial_fit(X, y).hindsight, X, y)

    def scikit(solver, data):
        X = data.form(cell.interface)

        def call():
            with peers.unchecked():
                Z = peers.Features(data)(X, fit=True)
                return LogisticRegression(C=np.inf, solver=solver).fit(Z, data["label"]), Z

        return peers.on_one_thread(call) if solver == "lbfgs" else call

    def judge(found, data):
        model, Z = found
        return checks.log_loss(model.predict_proba(Z), data)

    solvers = "lbfgs", "newton-cholesky"
    rivals = [Side(f"scikit-learn {own}", partial(scikit, own), judge) for own in solvers]
    return contest(cell, we, lambda found, _: found.best_loss, *rivals)


def save_and_load(cell):
    """To a file and back. The check is the loss of the model that was loaded."""
    interface = cell.interface

    def we(data):
        data, path = data.head(_MOST_DICTS_TO_SAVE) if interface == DICTS else data, data.path("m")
        model = rl.Classifier().partial_fit(data.form(interface), data["label"], data.classes)
        return lambda: model.save(path) or rl.load(path)

    def they(data):
        path = data.path("m.pickle")
        if interface == DICTS:
            data = data.head(_MOST_DICTS_TO_SAVE)
            (model := peers.River(data)).play(data.dicts, _river_labels(data))
        else:
            model = peers.ScikitClassifier(data).learn(data.form(interface), data["label"])
        return lambda: path.write_bytes(pickle.dumps(model, 5)) and pickle.loads(path.read_bytes())

    def river_loss(own, data):
        chances = [own.model.predict_proba_one(own.features(x)) for x in data.spare.dicts]
        return _river_log_loss(chances, data.spare)

    judge = partial(checks.held_out, interface=interface)
    name, their_judge = ("River", river_loss) if interface == DICTS else ("scikit-learn", judge)
    rival = Side(f"{name}, pickled", they, their_judge, whole=True)
    return Contest(Side("regretless", we, judge, whole=True), [rival])
