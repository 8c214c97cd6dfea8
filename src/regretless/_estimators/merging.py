"""``merge`` and ``fork``: learning on several machines."""

from collections.abc import Iterable

from regretless._estimators.supervised import SupervisedEstimator
from regretless._ground.errors import InputError, quoted
from regretless._jobs.supervised import merging
from regretless._jobs.supervised.job import Supervised


def merge[Model: SupervisedEstimator](models: Iterable[Model]) -> Model:
    """One model from several classifiers or regressors that have learnt different rows.

    They need the same settings, but may have met different categories and classes. The report and
    the regret certificate cover all their rows. The models given are left as they are.

    To go on from one model on several machines, ``fork`` it. Merging plain copies would count its
    rows once for each.

    Examples
    --------
    >>> import numpy as np, regretless as rl
    >>> x = np.arange(200.0)[:, None] % 7
    >>> halves = [rl.Regressor().partial_fit(half, 3 * half[:, 0]) for half in (x[:100], x[100:])]
    >>> merged = rl.merge(halves)
    >>> merged.report().rows, merged.coef_.round(2)
    (200, array([3.]))
    """
    models = list(models)
    if not models:
        raise InputError("merge needs at least one model")
    merged = merging.merge([job_of(model) for model in models])
    return models[0]._twin(merged)


def fork[Model: SupervisedEstimator](model: Model, count: int) -> list[Model]:
    """Models that each go on from this one, and that ``merge`` joins with its rows counted once.

    With ``by``, each key's own model goes to just one of them.
    """
    if not (isinstance(count, int) and count >= 1):
        raise InputError(f"count must be a whole number, 1 or more, not {quoted(count)}")
    job = job_of(model)
    return [model._twin(merging.fork(job, number, count)) for number in range(count)]


def job_of(model: object) -> Supervised:
    if not isinstance(model, SupervisedEstimator):
        raise InputError(f"only classifiers and regressors merge, not a {type(model).__name__}")
    return model._started().model
