"""Input beyond each stated limit must be refused under a cap on memory and time."""

import gzip
import io
import json
import struct
import subprocess
import sys
import time
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

from xxhash import xxh3_128

from benchmarks.timing import REGRETLESS, table

MEMORY, SECONDS = 2 << 30, 60
_CAPPED = f"""
import os, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, ({MEMORY}, {MEMORY}))
os.execv(sys.argv[1], sys.argv[1:])
"""


def _model(shape):
    arrays = {"a": ["<f8", shape, True]}
    text = json.dumps({"facts": {}, "arrays": arrays}).encode()
    data = b"\x89RGL\r\n\x1a\n" + struct.pack("<II", 1, len(text)) + text
    return data + xxh3_128(data).digest()


def _workbook():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("[Content_Types].xml", "")
        archive.infolist()[0].file_size = 3 << 30
    return buffer.getvalue()


def _cells(pattern, count, separator=","):
    return separator.join(map(pattern.format, range(count)))


def _keys(count, separator):
    return "{" + _cells('"k{}":1', count, separator) + "}\n"


#: What is too large, how to make it, and words that the refusal must have.
CASES = {
    "a line of 4 GB": (
        lambda: gzip.compress(b"x,y\n1,2\n") + gzip.compress(b"7" * (1 << 24)) * 256,
        "longer than the limit",
    ),
    "a million columns": (lambda: (_cells("c{}", 10**6) + "\n") * 2, "the limit is 100,000"),
    "short rows under a wide header": (
        lambda: _cells("c{}", 5000) + ",y\n" + ("1," * 5000 + "1\n") * 200 + "1\n" * 10**6,
        "the row has 1 cell",
    ),
    "a million classes": (lambda: "x,y\n" + _cells("1,id{}", 10**6, "\n"), "1,000 classes"),
    "a million keys in a record": (lambda: _keys(10**6, ","), "the limit is 100,000"),
    "a new key in every record": (lambda: _keys(10**6, "}\n{"), "too many keys"),
    "JSON nested a million deep": (lambda: '{"a":' * 10**6 + "1" + "}" * 10**6, "is no record"),
    "a LIBSVM index of 2^40": (lambda: f"1 1:1\n0 {2**40}:1\n", "index over the limit"),
    "many classes of wide LIBSVM": (lambda: _cells("{} 60000000:1\n", 10, "") * 5, "the limit is"),
    "a workbook of 3 GB": (_workbook, "more than the limit"),
    "a model that declares 8 TB": (lambda: _model([10**6, 10**6]), "declares over"),
    "a model that declares 8 GB": (lambda: _model([10**9]), "more than it holds"),
}


def arguments(name, folder):
    """Write a case, and return the command line that reads it."""
    content = CASES[name][0]()
    (path := Path(folder, "case")).write_bytes(
        content.encode() if isinstance(content, str) else content
    )
    return ["show", path] if name.startswith("a model") else ["learn", path, "--target", "y"]


def run(_scale):
    row = table(f"Limits, under caps of {MEMORY >> 30} GB and {SECONDS} s", "input", "refused in")
    for name, (_, words) in CASES.items():
        with TemporaryDirectory() as folder:
            command = [sys.executable, "-c", _CAPPED, *REGRETLESS, *arguments(name, folder)]
            start = time.perf_counter()
            done = subprocess.run(command, capture_output=True, text=True, timeout=SECONDS)
        is_refused = done.returncode == 2 and words in done.stderr
        row(
            name,
            f"{time.perf_counter() - start:.1f} s"
            if is_refused
            else f"FAILED: {done.stderr[-200:]!r}",
        )
