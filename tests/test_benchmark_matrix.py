"""The design of ``python -m benchmarks matrix``, and its arithmetic. Nothing here is timed."""

from collections import defaultdict

import numpy as np
import pytest

from benchmarks.matrix.cells import CELLS, DICTS, INTERFACES, SIZES, Shape
from benchmarks.matrix.contest import Contest, Side, measure
from benchmarks.matrix.data import generate
from benchmarks.timing import Process

# Each job, and the interfaces that do not offer it.
LACKING = {
    "learn": set(),
    "predict": set(),
    "explain": set(),
    "intervals": set(),
    "by key": {"sparse"},
    "watch": set(),
    "blend": {"sparse"},
    "invest": {"sparse"},
    "bandit": {"cli", "sparse"},
    "minimize": {"cli", "dicts"},
    "hindsight": {"dicts"},
    "save and load": set(),
}


def test_the_cells_cover_every_job_through_every_interface():
    sizes = defaultdict(set)
    for cell in CELLS:
        sizes[cell.job, cell.interface].add(cell.shape.rows)
    assert set(sizes) == {(job, way) for job in LACKING for way in set(INTERFACES) - LACKING[job]}
    for (job, interface), rows in sizes.items():
        if job != "save and load":
            assert rows >= set(SIZES[:2] if interface == DICTS else SIZES), (job, interface)
    assert {cell.shape.classes for cell in CELLS} == {2, 10, 100}
    assert len(set(map(str, CELLS))) == len(CELLS)


def test_every_interface_gets_the_same_rows():
    data = generate(Shape(300, text=2)).head(200)
    assert np.isnan(data.numbers).any()
    written = np.genfromtxt(data.csv(), delimiter=",", skip_header=1, usecols=range(10))
    from_dicts = [[x.get(name, np.nan) for name in data.names] for x in data.dicts]
    for numbers in (written, from_dicts, data.pandas[data.names], data.polars[data.names]):
        np.testing.assert_array_equal(np.asarray(numbers), data.numbers)


def test_the_fastest_rival_is_scaled_from_a_prefix_with_its_start_up_counted_once():
    def side(name, start_up, each, **options):
        def prepare(data):
            return lambda: Process(start_up + each * len(data), 0, "", "")

        return Side(name, prepare, **options)

    rivals = [side("quick to start", 0, 1e-3), side("quick by the row", 1, 1e-4)]
    contest = Contest(side("ours", 0, 1e-4, whole=True), rivals)
    ours, rival, _ = measure(contest, generate(Shape(100_000, columns=1)), patience=0.3)
    assert (ours.is_scaled, ours.seconds) == (False, pytest.approx(10))
    assert (rival.side.name, rival.is_scaled) == ("quick by the row", True)
    assert rival.seconds == pytest.approx(11)
