"""Damaged files must be read or refused: no crash, no hang, and no access out of bounds."""

import contextlib
import faulthandler
import io
import json
import os
import random
import struct
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from xxhash import xxh3_128

from benchmarks.timing import table
from regretless import InputError
from regretless._cli import learn, predict, show
from regretless._cli.request import Request
from regretless._features import dates
from regretless._ground import archive
from regretless._readers import ReadOptions, text_blocks

_ROWS = {
    "csv": '{0}.5,"town, {1}",{0}e-2,2024-01-1{1},{1}\n',
    "jsonl": '{{"x": {0}.5, "town": "t{1}", "ok": true, "y": {1}}}\n',
    "libsvm": "{1} qid:1 {0}:0.5 {0}7:-1e-3 99:12345678901234567890 # note\n",
    "vw": "{1} 2 'tag{0}|space:2 a:{0}.5 word{0} word{0} | {0}:1e3\n",
}
_WORDS = [
    *(bytes([byte]) for byte in b"\0\n\r\t \"',.:;|#{}[]\\-+e09\xff\xc3"),
    *b"nan inf 1e308 1e-999 9999999999999999999999 null \\ud800 \\u0000 qid: \xef\xbb\xbf".split(),
]
_ODD_VALUES = [None, True, -1, 0, 1, 7, 5000, 2**31, 2**63, 1e308, "", "x", [], [[]], [1, "a"], {}]
TARGETS = (*_ROWS, "dates", "model")


def mutated(data, chance):
    data = bytearray(data)
    for _ in range(chance.choice([1, 1, 2, 4, 20])):
        at, size = chance.randrange(len(data) + 1), chance.choice([0, 1, 1, 3, 40])
        copied = data[chance.randrange(len(data) + 1) :][:40]
        pieces = [b"", chance.randbytes(1), copied, *chance.choices(_WORDS, k=5)]
        data[at : at + size] = chance.choice(pieces) * chance.choice([1] * 9 + [300])
    return bytes(data[: chance.randrange(len(data) + 1)] if chance.random() < 0.1 else data)


def _text(form):
    rows = "".join(_ROWS[form].format(row, row % 2) for row in range(12))
    return ("x,town,z,day,y\n" * (form == "csv") + rows).encode()


def _use(file, model, options):
    learn.run([file], options, Request("y"), model, Path("p.csv"), quiet=True)
    predict.run([file], options, model, [], wanted=predict.Wanted(False, None, False), quiet=True)


def _try_text(form, chance):
    Path("case").write_bytes(mutated(_text(form), chance))
    Path("case.rgl").unlink(missing_ok=True)
    text_blocks.BLOCK = chance.choice([150, 1 << 22])
    rejects = chance.choice([None, "rejects.csv"])
    given = chance.choice([None, form])
    _use(
        "case",
        Path("case.rgl"),
        ReadOptions(format=given, skips_bad_rows=bool(rejects), rejects=rejects),
    )


def _try_dates(_form, chance):
    spelt = chance.choice([b"2024-01-15", b"15 Jan 24, 1:02:03.5 pm +05:30", b"1/2/2024", b"9:30"])
    cells = [mutated(spelt, chance).decode(errors="replace") for _ in range(chance.randrange(3))]
    column = pl.Series([spelt.decode(), *cells])
    dates.parse_dates(column, dates.infer_format(column) or chance.choice(dates.FORMATS))


def _spoil(tree, chance):
    """Replace one value, at any depth."""
    key = chance.choice(list(tree) if isinstance(tree, dict) else range(len(tree)))
    if isinstance(tree[key], dict | list) and tree[key] and chance.random() < 0.85:
        _spoil(tree[key], chance)
    else:
        tree[key] = chance.choice(_ODD_VALUES)


def _try_model(_form, chance):
    """The checksum is made right again, so that the damage reaches the loader and the kernels."""
    form = chance.choice(list(_ROWS))
    Path("case").write_bytes(_text(form) * 4)
    if not (sound := Path(f"{form}.rgl")).exists():
        task = "regression" if form in ("csv", "vw") else None
        made = {"by": "town", "bins": 4, "interact": ["x:town"]} if form == "jsonl" else {}
        learn.run(["case"], ReadOptions(), Request("y", task=task, **made), sound, quiet=True)
    facts, arrays = archive.read(sound, lambda *parts: parts)
    facts["source"]["files"][0][2] = "another digest"  # so that the file is learnt again
    if is_in_arrays := chance.random() < 0.5:
        name = chance.choice([name for name, array in arrays.items() if array.size])
        odd = chance.choice([-1, 0, 3, 300, 2**31, 2**62, -(2**62), np.nan, np.inf])
        arrays[name] = arrays[name].copy()
        with np.errstate(all="ignore"):
            arrays[name].flat[chance.randrange(arrays[name].size)] = np.array(odd).astype(
                arrays[name].dtype
            )
    archive.write(buffer := io.BytesIO(), facts, arrays)
    data = buffer.getvalue()[:-16]
    if not is_in_arrays:
        end = 16 + struct.unpack_from("<I", data, 12)[0]
        _spoil(header := json.loads(data[16:end]), chance)
        text = json.dumps(header).encode()
        data = data[:12] + struct.pack("<I", len(text)) + text + data[end:]
        data = mutated(data, chance) if chance.random() < 0.1 else data
    (model := Path("case.rgl")).write_bytes(data + xxh3_128(data).digest())
    show.run(model, as_json=False)
    _use("case", model, ReadOptions())


def attempts(target, seeds):
    """Yields whether each case was accepted. It works in the current folder."""
    attempt, block = (
        {"dates": _try_dates, "model": _try_model}.get(target, _try_text),
        text_blocks.BLOCK,
    )
    for seed in seeds:
        sink = io.TextIOWrapper(io.BytesIO())
        try:
            with contextlib.redirect_stdout(sink), contextlib.redirect_stderr(sink):
                attempt(target, random.Random(seed))
            yield True
        except InputError:
            yield False
        except BaseException as error:
            error.add_note(f"This was seed {seed} of {target}")
            raise
        finally:
            text_blocks.BLOCK = block


def _for_seconds(target, seconds):
    outcomes, deadline = [], None
    for accepted in attempts(target, range(sys.maxsize)):
        faulthandler.dump_traceback_later(600, exit=True)  # a hang; compiling takes less
        outcomes.append(accepted)
        deadline = deadline or time.monotonic() + seconds
        if time.monotonic() > deadline:
            return len(outcomes), sum(outcomes)
    return None


def run(scale):
    row = table(
        f"Fuzzing for {600 * scale:g} s each, with bounds checks", "of", "cases", "accepted"
    )
    root = [str(Path(__file__).parent.parent), os.environ.get("PYTHONPATH", "")]
    env = os.environ | {"NUMBA_BOUNDSCHECK": "1", "PYTHONPATH": os.pathsep.join(root)}
    for target in TARGETS:
        with TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "benchmarks.fuzz", target, str(600 * scale)]
            row(target, *subprocess.check_output(command, env=env, cwd=folder, text=True).split())


if __name__ == "__main__":
    print(*_for_seconds(sys.argv[1], float(sys.argv[2])))
