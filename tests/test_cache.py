"""Compiled kernels, and their folders."""

import os
import subprocess
import sys
import time
from functools import partial

from regretless._ground.jit import kernel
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


def test_a_damaged_kernel_is_compiled_again(tmp_path):
    code = "from regretless._features.hashing import column_key; print(column_key('a' * 20))"
    env = os.environ | {"REGRETLESS_CACHE_DIR": str(tmp_path)}
    run = partial(subprocess.run, [sys.executable, "-c", code], env=env, capture_output=True)
    first, (file,) = run(), tmp_path.rglob("*.kernel")
    file.write_bytes(file.read_bytes()[:-100])
    second = run()
    assert (second.returncode, second.stdout) == (0, first.stdout)
    assert b"Compiling" in second.stderr


def test_whole_numbers_wrap_around_in_kernels():
    @kernel
    def grows(number: int) -> bool:
        return number * 3 // 3 == number and number + 1 > number

    assert [grows(5), grows(2**62), grows(2**63 - 1)] == [True, False, False]
