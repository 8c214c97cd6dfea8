"""The contests on the command line. Each side is a whole process, with its output in a file."""

import json
import sys

import numpy as np
import polars as pl

from benchmarks.matrix import checks, peers
from benchmarks.matrix.baselines import COVERAGE
from benchmarks.matrix.contest import Contest, Side
from benchmarks.matrix.data import LABEL
from benchmarks.timing import REGRETLESS, VOWPAL_WABBIT, process

_SCRIPT = [sys.executable, "-m", "benchmarks.matrix.script"]
_ROWS_TO_RESUME_ON = 100


def read_csv(path):
    """The floor: a process that only parses the file."""
    return process([sys.executable, "-c", "import sys, polars; polars.read_csv(sys.argv[1])", path])


def _contest(target, ours, rival):
    def floor(data):
        path = data.csv(target)
        return lambda: read_csv(path)

    return Contest(ours, [rival], Side("pl.read_csv", floor, whole=True))


def _ours(arguments, judge):
    return _side("regretless", lambda data: [*REGRETLESS, *arguments(data)], judge, whole=True)


def _vw(arguments, judge):
    return _side("VW", lambda data: [*VOWPAL_WABBIT, "--csv", *arguments(data)], judge)


def _script(name, arguments, judge, is_baseline=True):
    return _side(name, lambda data: [*_SCRIPT, *arguments(data)], judge, is_baseline=is_baseline)


def _side(name, command, judge, **options):
    """The result's ``out`` is the path of the standard output, which may be large."""

    def prepare(data):
        words, out = command(data), data.path(f"{name}.out")

        def call():
            data.path("new.rgl").unlink(missing_ok=True)
            return process(["sh", "-c", 'exec "$@" > "$0"', out, *words])._replace(out=out)

        return call

    return Side(name, prepare, judge, **options)


def _field(*keys):
    def judge(done, _data):
        found = json.loads(done.out.read_text())
        for key in keys:
            found = found[key]
        return found

    return judge


def _printed(check, columns):
    def judge(done, data):
        return check(
            pl.read_csv(done.out, n_rows=len(data)).select(columns).to_numpy().squeeze(), data
        )

    return judge


def _vw_loss(done, _data):
    return peers.vw_loss(done.err)


def _learning(data, target):
    task = "classification" if target == "label" else "regression"
    by = ["--by", "key"] if data.shape.keys else []
    return ["learn", data.csv(target), "--target", LABEL, "--task", task, *by, "--json"]


def _our_model(data, target):
    if not (path := data.path(f"{target}.rgl")).exists():
        classes = ["--classes=" + ",".join(map(str, data.classes))] if target == "label" else []
        process([*REGRETLESS, *_learning(data, target), *classes, "--model", path])
    return path


def _vw_model(data):
    if not (path := data.path("label.vw")).exists():
        options = peers.vw_options(data, "label")
        peers.vw_workspace("--csv", "-d", data.csv("label"), "-f", path, *options).finish()
    return path


def _baseline_model(data):
    np.savez(path := data.path("linear.npz"), **peers.fitted_linear(data)._asdict())
    return path


def learn(cell):
    target = "target" if cell.shape.keys else "label"

    def vw(data):
        return ["-d", data.csv(target), "-f", data.path("new.vw"), *peers.vw_options(data, target)]

    def we(data):
        return [*_learning(data, target), "--model", data.path("new.rgl")]

    return _contest(target, _ours(we, _field("loss")), _vw(vw, _vw_loss))


def _predicting(target, *options):
    return lambda data: [
        "predict",
        data.csv(target),
        "--model",
        _our_model(data.spare, target),
        *options,
    ]


def predict(cell):
    """Both write each row's probabilities. Each file has its labels, so that VW reports a loss."""
    chances = ["--link", "logistic"] if cell.shape.classes == 2 else ["--probabilities"]

    def vw(data):
        files = ["-d", data.csv("label"), "-i", _vw_model(data.spare), "-p", data.path("vw.txt")]
        return ["-t", *files, "--loss_function", "logistic", *chances]

    ours = _ours(_predicting("label"), _printed(checks.log_loss, "^p_.*$"))
    return _contest("label", ours, _vw(vw, _vw_loss))


def _asking(job, judge):
    def script(data):
        return [job, data.csv("target"), _baseline_model(data.spare)]

    return _script("Polars + NumPy", script, judge)


def explain(_cell):
    def summed(shares, data):
        return checks.squared_error(shares.sum(axis=1), data)

    ours = _ours(_predicting("target", "--explain"), _printed(summed, "^(base|from_.*)$"))
    return _contest("target", ours, _asking("explain", _printed(checks.squared_error, pl.first())))


def intervals(_cell):
    judge = _printed(checks.coverage, ["lower", "upper"])
    ours = _ours(_predicting("target", "--interval", COVERAGE), judge)
    return _contest("target", ours, _asking("intervals", judge))


def watch(_cell):
    def we(data):
        return ["watch", data.csv(), "--scores", data.path("scores.csv")]

    def our_auc(done, data):
        return checks.auc(pl.read_csv(done.out.with_name("scores.csv"))["score"], data)

    judge = _printed(checks.auc, "score")
    forest = _script(
        "IsolationForest", lambda data: ["watch", data.csv()], judge, is_baseline=False
    )
    return _contest(None, _ours(we, our_auc), forest)


def blend(_cell):
    def we(data):
        return ["blend", data.csv("target"), "--target", LABEL, "--json"]

    hedge = _script("NumPy Hedge, no loop", lambda data: ["blend", data.csv("target")], _field())
    return _contest("target", _ours(we, _field("loss")), hedge)


def invest(_cell):
    def log_growth(done, data):
        return _field("log_wealth")(done, data) / _field("rows")(done, data)

    ours = _ours(lambda data: ["invest", data.csv(), "--ratios", "--json"], log_growth)
    return _contest(
        None, ours, _script("NumPy loop", lambda data: ["invest", data.csv()], _field())
    )


def hindsight(_cell):
    """Ours makes the online pass too, since the command has no way to skip it."""

    def script(data):
        return ["hindsight", data.csv("label")]

    judge = _field("hindsight", "best_loss")
    ours = _ours(lambda data: [*_learning(data, "label"), "--hindsight"], judge)
    return _contest("label", ours, _script("scikit-learn", script, _field(), is_baseline=False))


def save_and_load(_cell):
    """Load a model, learn a few more rows, and save it."""

    def more(data):
        return data.spare.head(_ROWS_TO_RESUME_ON).csv("label")

    def we(data):
        return ["learn", more(data), "--model", _our_model(data, "label"), "--again", "--json"]

    def vw(data):
        files = ["-d", more(data), "-i", _vw_model(data), "-f", data.path("new.vw")]
        return [*files, "--loss_function", "logistic"]

    return Contest(_ours(we, _field("loss")), [_vw(vw, _vw_loss)._replace(whole=True)])
