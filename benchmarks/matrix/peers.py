"""The peers, each set up as lightly as its documentation allows for raw columns."""

import re
from collections import defaultdict

import numpy as np
import polars as pl
import sklearn
import vowpalwabbit
from river import linear_model, optim, preprocessing
from scipy import sparse
from sklearn.linear_model import Ridge, SGDClassifier, SGDRegressor
from sklearn.preprocessing import MaxAbsScaler, OneHotEncoder, StandardScaler
from threadpoolctl import ThreadpoolController

from benchmarks.matrix.baselines import COVERAGE, Linear
from benchmarks.matrix.data import LABEL

STEP = 0.01
_ONE_PASS = {"penalty": None, "learning_rate": "constant", "shuffle": False}


def unchecked():
    """scikit-learn's documented shortcuts past its validation."""
    return sklearn.config_context(assume_finite=True, skip_parameter_validation=True)


def on_one_thread(call):
    """On narrow tables, L-BFGS can lose far more to BLAS's threads than it gains from them."""
    return ThreadpoolController().wrap(limits=1)(call)


def sgd_classifier():
    return SGDClassifier("log_loss", eta0=STEP, **_ONE_PASS)


class Features:
    """scikit-learn's scaler and encoder, called directly: a Pipeline would only add to the time."""

    def __init__(self, data):
        self._shape = shape = data.shape
        self._scaler = MaxAbsScaler() if shape.span else StandardScaler()
        self._encoder = OneHotEncoder(handle_unknown="ignore")

    def __call__(self, X, fit=False):
        shape, method = self._shape, "fit_transform" if fit else "transform"
        if not (shape.text or shape.keys):
            return self._scaled(X, method)
        cells = getattr(X, "iloc", X)
        Z = self._scaled(cells[:, : shape.columns], method)
        hot = getattr(self._encoder, method)(cells[:, shape.columns :])
        if shape.keys:  # an intercept and slopes for each key, or zeros for a new key
            own = np.column_stack([np.ones(len(Z)), Z])[np.diff(hot.indptr) > 0]
            hot = sparse.bsr_matrix(
                (own[:, None], hot.indices, hot.indptr), (len(Z), hot.shape[1] * own.shape[1])
            ).tocsr()
        return sparse.hstack([sparse.csr_matrix(Z), hot], "csr")

    def _scaled(self, X, method):
        Z = getattr(self._scaler, method)(X)
        if self._shape.gaps and not self._shape.span:
            Z[np.isnan(Z)] = 0
        return Z


class Scikit:
    def __init__(self, data, model):
        self.features, self.model = Features(data), model

    def learn(self, X, y, **options):
        with unchecked():
            self.model.partial_fit(self.features(X, fit=True), y, **options)
        return self


class ScikitClassifier(Scikit):
    def __init__(self, data):
        super().__init__(data, sgd_classifier())
        self.classes = data.classes

    def learn(self, X, y):
        return super().learn(X, y, classes=self.classes)

    def predict_proba(self, X):
        with unchecked():
            return self.model.predict_proba(self.features(X))


class ScikitRegressor(Scikit):
    def __init__(self, data):
        super().__init__(data, SGDRegressor(eta0=STEP / 4, **_ONE_PASS))

    def predict(self, X):
        return self.model.predict(self.features(X))


class River:
    """A scaler and a model, called directly: a Pipeline would scale each row twice."""

    def __init__(self, data, model=None):
        # Centring the few keys that a sparse row has would erase what their presence says.
        self.scaler = (
            preprocessing.MaxAbsScaler if data.shape.span else preprocessing.StandardScaler
        )()
        self.text = data.text_names
        is_binary = data.shape.classes == 2
        own = linear_model.LogisticRegression if is_binary else linear_model.SoftmaxRegression
        self.model = own() if model is None else model

    def features(self, x, learning=False):
        if self.text:
            x = dict(x)
            hot = {x.pop(name): 1.0 for name in self.text}
        if learning:
            self.scaler.learn_one(x)
        return self.scaler.transform_one(x) | hot if self.text else self.scaler.transform_one(x)

    def play(self, rows, targets):
        """Predict each row, then learn it."""
        model, played = self.model, []
        predict = getattr(model, "predict_proba_one", model.predict_one)
        for x, y in zip(rows, targets, strict=True):
            played.append(predict(z := self.features(x, learning=True)))
            model.learn_one(z, y)
        return played


def river_regressor():
    return linear_model.LinearRegression(optim.SGD(STEP / 4), intercept_lr=STEP)


def river_by_key(rows, targets):
    """One scaler for all keys, and a model for each."""
    scaler, models, played = preprocessing.StandardScaler(), defaultdict(river_regressor), []
    for row, y in zip(rows, targets, strict=True):
        x = dict(row)
        model = models[x.pop("key")]
        scaler.learn_one(x)
        played.append(model.predict_one(z := scaler.transform_one(x)))
        model.learn_one(z, y)
    return played


def vw_options(data, target):
    """For the same job as ours, with no more hash bits than the table needs."""
    shape = data.shape
    options = ["-b", 20 if shape.text or shape.keys > 10_000 else 18]
    if target == "label":
        options += ["--loss_function", "logistic"]
        if shape.classes > 2:  # its CSV parser rejects numbered classes unless they are named
            named = ",".join(map(str, data.classes))
            options += ["--oaa", shape.classes, "--probabilities", "--named_labels", named]
    if shape.keys:
        header = ",".join([LABEL, *(f"n|{name}" for name in data.names), "k|key"])
        options += ["--csv_header", header, "-q", "kn"]
    return options


def vw_workspace(*options):
    return vowpalwabbit.Workspace(arg_list=list(map(str, options)), enable_logging=True)


def vw_from_file(data, target):
    """In this process. It cannot take a table, so it reads one that was written beforehand."""
    options = ["--csv", "-d", data.csv(target), *vw_options(data, target)]
    return lambda: _mean_loss(vw_workspace(*options))


def vw_from_dicts(data):
    """It predicts each row as it learns it."""
    rows, labels, options = data.dicts, data["label"].tolist(), vw_options(data, "label")
    text = set(data.text_names)

    def play():
        workspace = vw_workspace(*options)
        for x, y in zip(rows, labels, strict=True):
            cells = " ".join([v if name in text else f"{name}:{v}" for name, v in x.items()])
            workspace.learn(f"{y} | {cells}")
        return _mean_loss(workspace)

    return play


def _mean_loss(workspace):
    workspace.finish()
    return vw_loss("\n".join(workspace.get_driver_output()))


def vw_loss(output):
    """The last is the log loss, if there are many classes."""
    return float(re.findall(r"average (?:multiclass log )?loss = (\S+)", output)[-1])


def fitted_linear(data):
    """The baselines' model, with an interval's width calibrated on every other row."""
    X, y = data.numbers, data["target"]
    if data.shape.span:
        centre, unit = np.asarray(X.mean(axis=0))[0], np.maximum(abs(X).max(axis=0).toarray()[0], 1)
        Z = X @ sparse.diags(1 / unit)
    else:
        centre, unit = np.nanmean(X, axis=0), np.nanstd(X, axis=0)
        Z = np.nan_to_num((X - centre) / unit)
    fit, rest = slice(0, None, 2), slice(1, None, 2)
    middle = Ridge().fit(Z[fit], y[fit])
    log_errors = np.log(np.abs(y - middle.predict(Z)) + 1e-3)
    size = Ridge(100).fit(Z[fit], log_errors[fit])
    margin = np.quantile((log_errors - size.predict(Z))[rest], COVERAGE)
    weights = np.column_stack([middle.coef_, size.coef_]) / unit[:, None]
    base = [middle.predict(Z).mean(), size.predict(Z).mean() + margin]
    return Linear(centre, weights, np.array(base))


def as_array(X):
    return X.to_numpy() if hasattr(X, "columns") else X


def as_table_like(X, values, names):
    """pandas for pandas, and otherwise Polars, as ``explain`` returns."""
    if hasattr(X, "iloc"):
        return type(X)(values, columns=names, copy=False)
    return pl.DataFrame(values, names, orient="row")
