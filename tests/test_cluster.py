"""Dask collections and files on real worker processes."""

import gzip
import os
import signal
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from distributed import Client, LocalCluster
from sklearn.metrics import log_loss
from streams import classification, fingerprint, shop

import regretless as rl
import regretless.dask as rd
from regretless import _rounds
from regretless._cli import predict
from regretless._readers import ReadOptions, open_table, text_blocks
from regretless._readers.spans import cut


@pytest.fixture(scope="module")
def client():
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        Client(cluster) as own,
    ):
        yield own


@pytest.fixture(scope="module")
def sales():
    table, target = shop(120_000)
    stores = np.random.default_rng(1).integers(300, size=len(table))
    return table.with_columns(store=pl.Series(stores).cast(str), y=target + 2 * np.sin(stores))


def partitioned(table, count=7):
    return dd.from_pandas(table.to_pandas(), npartitions=count)


def least_squares(report):
    return report["loss"] - report["regret_at_most"]


def test_partitions_give_the_model_and_certificate_of_one_pass(client, sales):
    X, frame = sales.drop("store", "y"), partitioned(sales.drop("store"))
    start = rl.Regressor()
    spread, single = rd.learn(start, frame, "y"), rl.Regressor().partial_fit(X, sales["y"])
    reports = [model.report().to_dict() for model in (spread, single)]
    assert (start.report().rows, reports[0]["rows"]) == (0, len(X))
    assert least_squares(reports[0]) == pytest.approx(least_squares(reports[1]), rel=1e-8)
    assert spread.score(X, sales["y"]) == pytest.approx(single.score(X, sales["y"]), abs=1e-3)
    assert rd.score(spread, frame, "y") == pytest.approx(spread.score(X, sales["y"]))
    np.testing.assert_array_equal(rd.predict(spread, frame).compute(), spread.predict(X))


def test_bins_are_settled_though_a_filter_has_emptied_the_first_partitions(sales):
    frame = partitioned(sales[:7000].drop("store").with_row_index())
    with dask.config.set(scheduler="synchronous"):
        model = rd.learn(rl.Regressor(bins=4), frame[frame["index"] >= 2000], "y", shards=2)
    assert model.report().rows == 5000
    assert sum(name.startswith("price") for name in model.coef_names_) == 1 + 4


def test_eight_shards_of_arrays(client):
    X, y = classification(90_000, 8, classes=3)
    arrays = da.from_array(X[:80_000], (5000, 5)), da.from_array(y[:80_000], 5000)
    spread = rd.learn(rl.Classifier(), *arrays, shards=8)
    single = rl.Classifier().partial_fit(X[:80_000], y[:80_000])
    many, one = (log_loss(y[80_000:], m.predict_proba(X[80_000:])) for m in (spread, single))
    assert many < 1.005 * one
    chances = rd.predict_proba(spread, arrays[0]).compute()
    np.testing.assert_array_equal(chances, spread.predict_proba(X[:80_000]))
    np.testing.assert_array_equal(rd.predict(spread, arrays[0]).compute(), chances.argmax(axis=1))
    assert rd.score(spread, *arrays) == pytest.approx(spread.score(X[:80_000], y[:80_000]))


def test_keys_are_spread_over_workers(client, sales):
    past, future = sales[:100_000], sales[100_000:]
    spread = rd.learn(rl.Regressor(by="store"), partitioned(past), "y", shards=3)
    single = rl.Regressor(by="store").partial_fit(past.drop("y"), past["y"])
    many, one = (((m.predict(future) - future["y"]) ** 2).mean() for m in (spread, single))
    assert (spread.report().rows, spread.report().keys) == (len(past), 300)
    assert many < 1.01 * one


def test_a_killed_worker_changes_nothing(client, sales, tmp_path):
    def die_once(part, fuse, partition_info):
        if partition_info["number"] == 5 and Path(fuse).exists():
            Path(fuse).unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        return part

    frame, fuse = partitioned(sales), tmp_path / "fuse"
    frame = frame.map_partitions(die_once, str(fuse), meta=frame._meta)
    unbroken = rd.learn(rl.Regressor(), frame, "y")
    fuse.touch()
    broken = rd.learn(rl.Regressor(), frame, "y")
    assert not fuse.exists()
    assert fingerprint(broken) == fingerprint(unbroken)
    client.wait_for_workers(2)


def test_a_detector_scores_partitions(client):
    X = pd.DataFrame(classification(2000)[0])
    detector = rl.Detector().fit(X)
    scores = rd.score_samples(detector, dd.from_pandas(X, npartitions=3)).compute()
    np.testing.assert_allclose(scores, detector.score_samples(X))


def test_a_bad_row_is_named_by_its_partition(client, sales):
    bad = sales.with_columns(sales["price"].clone().scatter(51_000, np.inf))
    with pytest.raises(rl.InputError, match="partition 2, row 11000, column 'price'"):
        rd.learn(rl.Regressor(), partitioned(bad, 6), "y")


FORMS = {
    "csv": lambda t, p: p.write_bytes(b"\xef\xbb\xbfA title\n" + t.write_csv().encode()),
    "jsonl": lambda t, p: t.write_ndjson(p),
    "parquet": lambda t, p: t.write_parquet(p, row_group_size=700),
    "gz": lambda t, p: p.write_bytes(gzip.compress(t.write_csv().encode())),
}


@pytest.mark.parametrize("form", FORMS)
def test_spans_hold_every_row_once_with_its_place(form, sales, tmp_path, monkeypatch):
    monkeypatch.setattr(text_blocks, "BLOCK", 1 << 14)
    table = sales[:5000].with_columns(pl.col("town").str.replace(" ", "\n"))
    FORMS[form](table, path := tmp_path / "table")

    def read(options):
        with open_table(str(path), options) as opened:
            opened.expect({"y": "number", "town": "text"})
            chunks = list(opened.chunks())
        return [(*row, c.locate(i)) for c in chunks for i, row in enumerate(c.frame.iter_rows())]

    spans = [span for span, _ in cut(str(path), ReadOptions(), 20_000)]
    assert (len(spans) > 2) == (form != "gz")
    assert [row for span in spans for row in read(ReadOptions(span=span))] == read(ReadOptions())


@pytest.mark.parametrize("by", [[], ["--by", "store"]], ids=["rows", "keys"])
def test_files_on_a_cluster(by, client, cli, sales, monkeypatch):
    lines = pl.concat([sales] * 2).write_csv().splitlines(True)
    lines[200_000] = "dear" + lines[200_000]
    Path("a.csv").write_text("".join(lines))
    sales[:30_000].write_parquet("b.parquet")
    cluster = "--scheduler", client.scheduler.address
    learn = "learn", "a.csv", "b.parquet", "--target", "y", "--json", *(by or ["--ignore", "store"])
    assert "a.csv, line 200,001, column 'price'" in cli(*learn, *cluster).err
    learn += ("--rejects", "bad.csv")
    one, many = cli(*learn).json, cli(*learn, *cluster, "--model", "m", "--report", "r.html").json
    assert one["rows"] == many["rows"] == 269_999
    assert least_squares(many) == pytest.approx(least_squares(one), rel=1e-8)
    assert many["loss"] < 1.03 * one["loss"]
    assert pl.read_csv("bad.csv")["place"].str.ends_with("line 200,001").to_list() == [True]
    assert "269,999" in Path("r.html").read_text()
    assert cli(*learn, *cluster, "--model", "m").json == many
    monkeypatch.setattr(predict, "_PART_BYTES", 1 << 20)
    score = "predict", "a.csv", "b.parquet", "--model", "m", "--keep", "y", "--skip-bad-rows"
    assert cli(*score, *cluster).out == cli(*score).out


def test_a_stopped_run_continues_after_its_last_round(client, cli, sales, monkeypatch):
    for name, part in enumerate(sales.iter_slices(30_000)):
        part.write_csv(f"{name}.csv")
    learn = "learn", "0.csv", "1.csv", "2.csv", "3.csv", "--target", "y"
    learn += ("--scheduler", client.scheduler.address, "--model")
    assert cli(*learn, "unbroken").code == 0
    plain = _rounds.learn_round

    def interrupted(model, course, shards, number, rounds):
        if number:
            os.kill(os.getpid(), signal.SIGINT)
        return plain(model, course, shards, number, rounds)

    with monkeypatch.context() as patch:
        patch.setattr(_rounds, "learn_round", interrupted)
        assert cli(*learn, "broken").code == 130
    assert "Continuing from the checkpoint" in cli(*learn, "broken").err
    assert Path("broken").read_bytes() == Path("unbroken").read_bytes()


def test_ctrl_c_is_heeded_while_the_files_are_being_cut(client, cli, sales, monkeypatch):
    sales[:100].write_csv("a.csv")
    submit, submitted = Client.submit, []

    def interrupted(*arguments, **options):
        os.kill(os.getpid(), signal.SIGINT)
        return submit(*arguments, **options)

    monkeypatch.setattr(Client, "submit", interrupted)
    monkeypatch.setattr(_rounds, "learn_round", lambda *given: submitted.append(given))
    learn = "learn", "a.csv", "--target", "y", "--scheduler", client.scheduler.address
    assert (cli(*learn).code, submitted) == (130, [])


def test_local_workers_and_what_they_refuse(cli, sales):
    sales[:25_000].write_csv("a.csv")
    learn = "learn", "a.csv", "--target", "y", "--workers", "1"
    assert cli(*learn, "--json").json["rows"] == 25_000
    assert "cannot take a pipe" in cli("learn", "-", "--target", "y", "--workers", "2").err
