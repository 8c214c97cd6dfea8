"""``python -m benchmarks [SECTION ...]``."""

import argparse
import compileall
import os
import platform
from importlib.metadata import version

import regretless
from benchmarks import (
    detect,
    experts,
    files,
    fuzz,
    kills,
    limits,
    memory,
    modelling,
    quality,
    startup,
    streaming,
    toolkit,
    workers,
)
from benchmarks.matrix import floor, report, scaling

SECTIONS = {
    "matrix": lambda scale: report.run(scale, arguments.only),
    "scaling": lambda scale: scaling.run(scale, arguments.only),
    "floor": floor.run,
    "quality": quality.run,
    "files": files.run,
    "footprint": files.footprint,
    "memory": memory.run,
    "dicts": memory.dicts,
    "modelling": modelling.run,
    "workers": workers.run,
    "detect": detect.run,
    "experts": experts.run,
    "startup": startup.run,
    "toolkit": toolkit.run,
    "sparse-text": streaming.sparse_text,
    "growth": streaming.growth,
    "kills": kills.run,
    "fuzz": fuzz.run,
    "limits": limits.run,
}

parser = argparse.ArgumentParser(description="Time regretless beside its peers.")
parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
parser.add_argument("--scale", type=float, default=1.0, help="multiplies every number of rows")
parser.add_argument(
    "--only", default="", metavar="REGEX", help="the cells of matrix, or sweeps of scaling, to run"
)
arguments = parser.parse_args()
if unknown := set(arguments.sections) - set(SECTIONS):
    parser.error(f"no such section: {', '.join(unknown)}")

# As pip does on installing. Otherwise each command might compile our source again.
compileall.compile_dir(regretless.__path__[0], quiet=1)
packages = ("regretless", "numba", "polars", "scikit-learn", "river", "vowpalwabbit")
print(f"{os.cpu_count()} cores, Python {platform.python_version()}")
print(", ".join(f"{name} {version(name)}" for name in packages))
failures = [SECTIONS[section](arguments.scale) for section in arguments.sections or SECTIONS]
raise SystemExit(any(failures))
