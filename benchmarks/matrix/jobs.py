"""Each job's contests, and what its check is."""

from collections.abc import Callable
from typing import NamedTuple

from benchmarks.matrix import commands, others, supervised
from benchmarks.matrix.cells import CLI


class Job(NamedTuple):
    check: str
    in_python: Callable
    as_command: Callable | None = None


JOBS = {
    "learn": Job("loss", supervised.learn, commands.learn),
    "predict": Job("log loss", supervised.predict, commands.predict),
    "explain": Job("squared error of the sum", supervised.explain, commands.explain),
    "intervals": Job("coverage of 90%", supervised.intervals, commands.intervals),
    "by key": Job("squared error", supervised.by_key, commands.learn),
    "watch": Job("AUC", others.watch, commands.watch),
    "blend": Job("squared error", others.blend, commands.blend),
    "invest": Job("log growth", others.invest, commands.invest),
    "bandit": Job("mean reward", others.pull),
    "minimize": Job("objective", others.minimize),
    "hindsight": Job("best log loss", supervised.hindsight, commands.hindsight),
    "save and load": Job("log loss", supervised.save_and_load, commands.save_and_load),
}


def contest_of(cell):
    job = JOBS[cell.job]
    return (job.as_command if cell.interface == CLI else job.in_python)(cell)
