"""The folders of compiled kernels."""

import os
import time

from regretless._ground.machine_code import cache_folder, prune_cache

LONG_AGO = (time.time() - 31 * 86_400,) * 2


def test_only_kernels_unused_for_a_month_are_removed(tmp_path):
    old, recent, mixed, foreign = (tmp_path / name for name in ("a" * 16, "b" * 16, "c" * 16, "x"))
    for folder in (old, recent, mixed, foreign):
        folder.mkdir()
        (folder / "play.kernel").touch(), (folder / "record.kernel").touch()
    (mixed / "notes.txt").touch()
    (tmp_path / ("d" * 16)).symlink_to(foreign)
    for folder in (old, mixed, foreign):
        os.utime(folder, LONG_AGO)
    prune_cache(tmp_path)
    assert not old.exists()
    assert [len(list(folder.iterdir())) for folder in (recent, mixed, foreign)] == [2, 1, 2]


def test_using_a_folder_keeps_it(tmp_path, monkeypatch):
    monkeypatch.setenv("REGRETLESS_CACHE_DIR", str(tmp_path))
    (folder := cache_folder.__wrapped__()).mkdir()
    os.utime(folder, LONG_AGO)
    cache_folder.__wrapped__()
    prune_cache(tmp_path)
    assert folder.exists()
