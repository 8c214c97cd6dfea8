"""Reference curves from learning theory: how many rows are enough, and double descent."""

from regretless._jobs.theory.double_descent import (
    ErrorCurve,
    double_descent,
    double_descent_experiment,
)
from regretless._jobs.theory.sample_size import deviation, is_vacuous, linear_deviation, sample_size

__all__ = [
    "ErrorCurve",
    "deviation",
    "double_descent",
    "double_descent_experiment",
    "is_vacuous",
    "linear_deviation",
    "sample_size",
]
