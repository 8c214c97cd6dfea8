"""A detector's error rates against labels."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from regretless._ground.errors import InputError
from regretless._ground.struct import Floats
from regretless._jobs.arguments import numbers, refuse_rows


@dataclass(frozen=True)
class Evaluation:
    """Error rates against labels. A rate is NaN if no row of its class is labelled."""

    normal: int
    anomalies: int
    false_positive_rate: float
    false_negative_rate: float
    #: The chance that an anomaly scores above a normal row, with ties counting half.
    auc: float

    def to_dict(self) -> dict[str, Any]:
        """The fields, ready for JSON."""
        return {name: None if math.isnan(value) else value for name, value in asdict(self).items()}

    def figures(self) -> dict[str, str]:
        """The rates that are known, as text."""
        rates = {
            "false-positive rate": f"{self.false_positive_rate:.2%}",
            "false-negative rate": f"{self.false_negative_rate:.2%}",
            "AUC": f"{self.auc:.4f}",
        }
        return {name: rate for name, rate in rates.items() if not rate.startswith("nan")}

    def __str__(self) -> str:
        def shown(value: float, style: str) -> str:
            return "unknown" if math.isnan(value) else format(value, style)

        return (
            f"Labels:    {self.anomalies:,} anomalies and {self.normal:,} normal rows\n"
            f"False-positive rate: {shown(self.false_positive_rate, '.2%')}\n"
            f"False-negative rate: {shown(self.false_negative_rate, '.2%')}\n"
            f"AUC:       {shown(self.auc, '.4f')}"
        )


def evaluate(labels: Any, scores: Any, alarms: Any) -> Evaluation:
    """Compare a detector's output with labels.

    Parameters
    ----------
    labels
        1 or True for an anomaly, 0 or False for a normal row, NaN for an unlabelled one.
    scores
        High is odd, as from ``learn``. Negate ``score_samples``.
    alarms
        Booleans, as from ``learn``, or ``predict(X) == -1``.

    Examples
    --------
    >>> evaluate([0, 0, 1, 1], [0.1, 0.6, 0.5, 0.9], [False, False, False, True]).auc
    0.75
    """
    given = {"labels": labels, "scores": scores, "alarms": alarms}
    labels, scores, alarms = (numbers(name, part).ravel() for name, part in given.items())
    if not len(labels) == len(scores) == len(alarms):
        raise InputError("labels, scores and alarms must have the same length")
    check_labels(labels, "labels")
    refuse_rows((alarms != 0) & (alarms != 1), "alarms", alarms, "{} is not true or false")
    refuse_rows(np.isnan(scores), "scores", scores, "the score is missing")
    normal, odd = np.sort(scores[labels == 0]), scores[labels == 1]
    wins = sum(int(np.searchsorted(normal, odd, side).sum()) for side in ("left", "right")) / 2
    return Evaluation(
        len(normal),
        len(odd),
        _share(alarms[labels == 0].sum(), len(normal)),
        _share(len(odd) - alarms[labels == 1].sum(), len(odd)),
        _share(wins, len(normal) * len(odd)),
    )


def check_labels(labels: Floats, name: str) -> None:
    wrong = (labels != 0) & (labels != 1) & ~np.isnan(labels)
    refuse_rows(wrong, name, labels, "{} is not 1 for an anomaly or 0 for normal")


def _share(part: float, whole: int) -> float:
    return float(part / whole) if whole else math.nan
