"""Learning on several workers: the time with one core each, and what merging costs in loss."""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import polars as pl
from distributed import Client, LocalCluster

import regretless as rl
import regretless.dask as rd
from benchmarks import inputs
from benchmarks.timing import REGRETLESS, fastest, process, table

TABLES = {"20 numeric columns": inputs.numeric_table, "click log": inputs.click_log}


def pinned_cluster(stack, workers):
    """A scheduler, and worker processes that may each use one core."""
    cluster = LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    client = stack.enter_context(Client(stack.enter_context(cluster), set_as_default=False))
    for core in sorted(os.sched_getaffinity(0))[:workers]:
        command = ["taskset", "-c", str(core), sys.executable, "-m", "distributed.cli.dask_worker"]
        command += [cluster.scheduler_address, "--nthreads=1", "--no-dashboard", "--no-nanny"]
        command += ["--host=127.0.0.1", "--memory-limit=0"]
        worker = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
        stack.callback(worker.kill)
    client.wait_for_workers(workers)
    return client


def log_loss(model, held_out):
    chances = model.predict_proba(held_out)[:, 1]
    return -np.log(np.where(held_out["y"] > 0, chances, 1 - chances)).mean()


def speed(scale):
    rows = int(20_000_000 * scale)
    title = f"Workers with one core each, {rows:,} rows, best of 2"
    row = table(title, "table", "through", "one worker", "two", "ratio")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        clients = [pinned_cluster(stack, workers) for workers in (1, 2)]
        for name, pieces in TABLES.items():
            with (folder / "table.csv").open("wb") as file:
                for number, piece in enumerate(pieces(rows)):
                    piece.write_csv(file, include_header=number == 0)
                    piece.write_parquet(folder / f"{number:04}.parquet")

            def from_csv(client):
                options = ["--target", "y", "--scheduler", client.scheduler.address]
                process([*REGRETLESS, "learn", folder / "table.csv", *options])

            def from_frame(client):
                with client.as_current():
                    rd.learn(rl.Classifier(), dd.read_parquet(str(folder / "*.parquet")), "y")

            for way, learn in (
                ("`--scheduler`, CSV", from_csv),
                ("`rd.learn`, Parquet", from_frame),
            ):
                one, two = fastest(*(lambda c=c, f=learn: f(c) for c in clients), rounds=2)
                row(name, way, f"{one:.1f} s", f"{two:.1f} s", f"{one / two:.2f}x")


def quality(scale):
    rows, held = int(2_000_000 * scale), 100_000
    title = f"Held-out log loss over that of one pass, {rows:,} shuffled rows"
    row = table(
        title, "table", "one pass", "`rd.learn`, 2", "8 shards", "`rl.merge`, 2", "8 shards"
    )
    for name, pieces in TABLES.items():
        whole = pl.concat(pieces(rows + held))
        past, future = whole[:rows], whole[rows:]
        frame = dd.from_pandas(past.to_pandas(), npartitions=32)
        models = [rd.learn(rl.Classifier(), frame, "y", shards=count) for count in (2, 8)]
        for count in (2, 8, 1):
            parts = past.iter_slices(-(-rows // count))
            apart = [rl.Classifier().partial_fit(part.drop("y"), part["y"]) for part in parts]
            models.append(rl.merge(apart) if count > 1 else apart[0])
        *losses, single = (log_loss(model, future) for model in models)
        row(name, f"{single:.4f}", *(f"{loss / single:.4f}" for loss in losses))


def run(scale):
    speed(scale)
    quality(scale)
