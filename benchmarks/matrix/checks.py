"""Sanity figures, so that a fast wrong answer shows. Each takes a result and the rows to judge."""

import numpy as np
from sklearn.metrics import roc_auc_score


def log_loss(chances, data):
    """From a column for each class, in order."""
    own = np.asarray(chances)[np.arange(len(data)), data.classes.searchsorted(data["label"])]
    return -np.log(np.maximum(own, 1e-6)).mean()


def log_loss_of_dicts(chances, data):
    labels = data.classes.tolist()
    return log_loss([[own.get(c, 0) for c in labels] for own in chances[: len(data)]], data)


def squared_error(predictions, data):
    return np.mean((np.asarray(predictions[: len(data)]) - data["target"]) ** 2)


def coverage(ends, data):
    low, high = np.asarray(ends[: len(data)]).T
    return np.mean((low <= data["target"]) & (data["target"] <= high))


def auc(scores, data):
    return roc_auc_score(data["odd"], scores[: len(data)])


def log_growth(growths, data):
    return np.log(growths[: len(data)]).mean()


def held_out(model, data, interface):
    """The loss of a finished model on rows that it has not seen."""
    X = data.spare.form(interface)
    if hasattr(model, "predict_proba"):
        return log_loss(model.predict_proba(X), data.spare)
    return squared_error(model.predict(X), data.spare)
