"""Clocks and tables."""

import subprocess
import sys
import time
from typing import NamedTuple

REGRETLESS = [sys.executable, "-m", "regretless"]
VOWPAL_WABBIT = [sys.executable, "-m", "vowpalwabbit"]

# A child's peak memory starts from its parent's, so a small go-between starts it.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Process(NamedTuple):
    seconds: float
    megabytes: float
    out: str
    err: str


def process(command, env=None):
    """One whole process."""
    command = [sys.executable, "-c", _MEASURE, *map(str, command)]
    done = subprocess.run(command, capture_output=True, text=True, env=env)
    if done.returncode:
        raise RuntimeError(done.stderr)
    out, _, figures = done.stdout.rstrip().rpartition("\n")
    seconds, peak = map(float, figures.split())
    return Process(seconds, peak / (1e6 if sys.platform == "darwin" else 1e3), out, done.stderr)


def fastest(*calls, rounds=5):
    """The best time of each call, taking turns so that all meet the same machine."""
    times = [[] for _ in calls]
    for _ in range(rounds + 1):
        for call, own in zip(calls, times, strict=True):
            start = time.perf_counter()
            call()
            own.append(time.perf_counter() - start)
    return [min(own[1:]) for own in times]


def table(title, *headings):
    """Start a Markdown table, and return a function that prints a row of it."""

    def row(*cells):
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)

    print(f"\n{title}\n")
    row(*headings)
    row(*["---"] * len(headings))
    return row
