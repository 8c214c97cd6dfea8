"""Draws speed.svg from the matrix in benchmarks.md: a dot for each cell that has a peer."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

HERE = Path(__file__).parent
SIZES = {
    "100 rows": (r"\w+ 100 x", "#bbbbbb", -0.22),
    "100,000": (r"\w+ 100k", "#6aa6d6", 0.0),
    "2 or 3 million": (r"\w+ \dM", "#14497a", 0.22),
}

matrix = (HERE / "benchmarks.md").read_text().partition("\n## `matrix`")[2].partition("\n## ")[0]
jobs = {
    job: re.findall(r"^\| (.+?) \| .+? \| [^(].+? \| .+? \| ([\d.,]+)x \|", rows, re.M)
    for job, rows in re.findall(r"^\*\*(.+)\*\*\n\n((?:\|.*\n)+)", matrix, re.M)
}
jobs = {job: cells for job, cells in jobs.items() if cells}
plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "regretless"}
figure, axes = plt.subplots(figsize=(7.5, 3.8), layout="constrained")
for label, (pattern, colour, shift) in SIZES.items():
    dots = [
        (float(ratio), place + shift)
        for place, cells in enumerate(jobs.values())
        for name, ratio in cells
        if re.match(pattern, name)
    ]
    axes.scatter(*zip(*dots, strict=True), s=18, color=colour, label=label)
axes.axvline(1, color="black", linewidth=0.8)
axes.set(xscale="log", xlabel="the fastest peer's time over ours")
axes.set_xticks(
    [0.1, 0.3, 1, 3, 10, 30, 100], labels=["0.1x", "0.3x", "1x", "3x", "10x", "30x", "100x"]
)
axes.set_yticks(range(len(jobs)), labels=list(jobs))
axes.invert_yaxis()
axes.spines[["top", "right"]].set_visible(False)
axes.legend(frameon=False, loc="upper right")
figure.savefig(HERE / "speed.svg", metadata={"Date": None})
