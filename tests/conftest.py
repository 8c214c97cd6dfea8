import io
import json
import os
import sys
from pathlib import Path
from typing import NamedTuple

import polars as pl
import pytest

from regretless._cli import run_command


@pytest.fixture(scope="session")
def data():
    """The folder of reference data sets, named by REGRETLESS_DATA."""
    if not (folder := os.environ.get("REGRETLESS_DATA")):
        pytest.skip("set REGRETLESS_DATA to the folder of reference data")
    return Path(folder)


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    @property
    def table(self):
        assert self.code == 0, self.err
        return pl.read_csv(io.StringIO(self.out))


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["regretless", *map(str, arguments)])
        return Outcome(run_command(), *capsys.readouterr())

    return run
