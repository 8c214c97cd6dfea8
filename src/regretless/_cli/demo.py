"""``regretless demo``."""

from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from sklearn.datasets import load_breast_cancer

from regretless._cli import learn
from regretless._cli.request import Request
from regretless._cli.terminal import note
from regretless._readers import ReadOptions


def run(as_json: bool) -> None:
    data = load_breast_cancer()
    table = pl.DataFrame(data.data, list(data.feature_names), orient="row")
    table = table.with_columns(diagnosis=data.target_names[data.target])
    note("The Wisconsin breast cancer data (Wolberg, Street and Mangasarian), raw and unscaled.")
    note("$ regretless learn tumours.csv --target diagnosis")
    with TemporaryDirectory() as folder:
        path = Path(folder, "tumours.csv")
        table.write_csv(path)
        learn.run([str(path)], ReadOptions(), Request("diagnosis"), as_json=as_json)
