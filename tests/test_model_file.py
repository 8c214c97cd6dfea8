import os
import pickle

import numpy as np
import pytest
from scipy import sparse
from streams import shop
from xxhash import xxh3_128

import regretless as rl
from regretless._ground import archive


@pytest.fixture
def saved(tmp_path):
    rl.Regressor().partial_fit(*shop()).save(tmp_path / "m.rgl")
    return tmp_path / "m.rgl"


def test_any_flipped_bit_or_cut_is_noticed(saved):
    whole, random = saved.read_bytes(), np.random.default_rng(0)
    for place in [*range(20), *random.integers(len(whole), size=40), len(whole) - 1]:
        flipped = whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]
        for damaged in (whole[:place], flipped):
            saved.write_bytes(damaged)
            with pytest.raises(rl.InputError, match=r"m\.rgl"):
                rl.load(saved)


def test_a_foreign_or_newer_file_is_named_as_such(saved):
    newer = saved.read_bytes()[:-16].replace(b"\n\x01\0\0\0", b"\n\x02\0\0\0", 1)
    saved.write_bytes(newer + xxh3_128(newer).digest())
    with pytest.raises(rl.InputError, match="has format 2"):
        rl.load(saved)
    saved.write_bytes(pickle.dumps({"a": 1}))
    with pytest.raises(rl.InputError, match="not a regretless model"):
        rl.load(saved)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda facts, arrays: arrays.update({"stream.learner.ladder.cells": np.zeros(1, "f4")}),
        lambda facts, arrays: facts["encoder"]["began_missing"].extend([True] * 99),
        lambda facts, arrays: facts["encoder"]["columns"]["recipe"].update(by="another"),
        lambda facts, arrays: arrays.pop("stream.ledger.rows"),
        lambda facts, arrays: facts["encoder"]["columns"]["numeric"].append("another"),
        lambda facts, arrays: facts["settings"]["loss"].update(name="__import__"),
        lambda facts, arrays: arrays.update({"vocabulary.count": np.array(9999)}),
    ],
)
def test_a_file_that_contradicts_itself_is_refused(saved, spoil):
    facts, arrays = archive.read(saved, lambda *parts: parts)
    spoil(facts, arrays)
    with saved.open("wb") as file:
        archive.write(file, facts, arrays)
    with pytest.raises(rl.InputError, match="not a valid model"):
        rl.load(saved)


def test_a_failed_save_leaves_the_old_model_and_no_litter(saved, monkeypatch):
    def full_disk(_descriptor):
        raise OSError(28, "No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        rl.Classifier().save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_saving_keeps_a_private_file_private(saved):
    saved.chmod(0o600)
    rl.load(saved).save(saved)
    assert saved.stat().st_mode & 0o777 == 0o600


def test_an_almost_empty_table_makes_a_small_file(tmp_path):
    X = sparse.eye_array(100, 1 << 20, format="csr")
    model = rl.Regressor().partial_fit(X, np.arange(100))
    model.save(tmp_path / "m.rgl")
    assert (tmp_path / "m.rgl").stat().st_size < 300_000
    np.testing.assert_array_equal(rl.load(tmp_path / "m.rgl").coef_, model.coef_)
