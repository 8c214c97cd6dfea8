"""Seeded inputs that no default was chosen on, in the form that each interface takes."""

import shutil
import weakref
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import polars as pl
from scipy import sparse

from benchmarks.matrix.cells import SPARSE, Shape

LABEL = "_label"  # the name that Vowpal Wabbit looks for
_SPARE_ROWS = 3000
_PIECE_CELLS = 1 << 20
_ODD_EVERY = 97


@dataclass
class Data:
    shape: Shape
    numbers: object
    #: By name, whatever else each row has: ``label``, ``target``, ``odd``, ``key``, ``words``.
    extra: dict
    #: Other rows from the same source, to fit a model on beforehand or to judge it on afterwards.
    spare: Data | None = None
    _heads: dict = field(default_factory=dict)

    def __len__(self):
        return self.numbers.shape[0]

    def __getitem__(self, name):
        return self.extra[name]

    def head(self, rows):
        if rows >= len(self):
            return self
        if rows not in self._heads:
            extra = {name: values[:rows] for name, values in self.extra.items()}
            self._heads[rows] = replace(self, numbers=self.numbers[:rows], extra=extra, _heads={})
        return self._heads[rows]

    @property
    def names(self):
        return [f"x{j}" for j in range(self.numbers.shape[1])]

    @property
    def text_names(self):
        return [f"t{j}" for j in range(self.shape.text)]

    @property
    def classes(self):
        return _labels(self.shape.classes)

    def form(self, interface):
        return getattr(self, "numpy" if interface == SPARSE else interface)

    @cached_property
    def numpy(self):
        return np.column_stack([self.numbers, self["key"]]) if self.shape.keys else self.numbers

    @cached_property
    def polars(self):
        numbers = self.numbers.toarray() if self.shape.span else self.numbers
        frame = pl.DataFrame(numbers, self.names, orient="row").fill_nan(None)
        codes = {name: self["words"][:, j] for j, name in enumerate(self.text_names)}
        codes |= {"key": self["key"]} if self.shape.keys else {}
        # One column is spelt like a part number, which takes a closer look to tell from a date.
        stems = {name: "AB-" if name == "t1" else f"{name}_" for name in codes}
        return frame.with_columns(
            (stems[name] + pl.Series(own).cast(pl.String)).alias(name)
            for name, own in codes.items()
        )

    @cached_property
    def pandas(self):
        return self.polars.to_pandas()

    @cached_property
    def dicts(self):
        """A gap is an absent key."""
        if not self.shape.span:
            rows = self.polars.iter_rows(named=True)
            return [{name: v for name, v in row.items() if v is not None} for row in rows]
        places, values = (
            part.reshape(len(self), -1).tolist()
            for part in (self.numbers.indices, self.numbers.data)
        )
        names = self.names
        return [
            {names[j]: v for j, v in zip(*row, strict=True)}
            for row in zip(places, values, strict=True)
        ]

    @cached_property
    def _folder(self):
        weakref.finalize(self, shutil.rmtree, folder := mkdtemp())
        return folder

    def path(self, name):
        """A place for a file, which lasts as long as these rows do."""
        return Path(self._folder, name)

    def csv(self, target=None):
        if not (path := self.path(f"{target or 'rows'}.csv")).exists():
            first = [pl.Series(LABEL, self[target])] if target else []
            self.polars.select(*first, pl.all()).write_csv(path)
        return path

    @cached_property
    def standardised(self):
        """For textbook rules, which do no scaling."""
        if self.shape.span:
            numbers = self.numbers.copy()
            numbers.data = np.tanh(numbers.data)
        else:
            known = self.spare.numbers if self.spare else self.numbers
            numbers = np.nan_to_num((self.numbers - np.nanmean(known, 0)) / np.nanstd(known, 0))
        return Data(self.shape, numbers, self.extra, self.spare and self.spare.standardised)


def generate(shape):
    """Shapes that differ only in their number of rows have the same source."""
    source = _SOURCES["sparse" if shape.span else shape.kind]
    draw = source(shape, np.random.default_rng([shape.columns, shape.span, 2718]))
    spare = _drawn(draw, shape._replace(rows=_SPARE_ROWS), seed=1)
    return replace(_drawn(draw, shape, seed=2), spare=spare)


def _drawn(draw, shape, seed):
    random, step = np.random.default_rng(seed), _PIECE_CELLS // (shape.columns + shape.classes)
    counts = (min(step, shape.rows - start) for start in range(0, shape.rows, step))
    numbers, extras = zip(*(draw(count, random) for count in counts), strict=True)
    extra = {name: np.concatenate([piece[name] for piece in extras]) for name in extras[0]}
    if "label" in extra:  # so that every prefix has every class
        extra["label"][: shape.classes] = _labels(shape.classes)[: shape.rows]
    return Data(shape, sparse.vstack(numbers) if shape.span else np.vstack(numbers), extra)


def _labels(classes):
    """As Vowpal Wabbit spells them."""
    return np.array([-1, 1]) if classes == 2 else np.arange(1, classes + 1)


def _zipf(random, values, size):
    """Ranks below ``values``, with chances that fall as rank to the power -1.2."""
    tail = 1 - random.random(size) * (1 - (values + 1.0) ** -0.2)
    return np.minimum(tail**-5, values).astype(np.int32) - 1


def _outcomes(scores, random):
    """A class drawn by softmax, and a number whose heavy-tailed noise differs between rows."""
    count, classes = scores.shape
    noise = random.standard_t(5, count) * np.exp(0.4 * np.tanh(scores[:, 1]))
    return {
        "label": _labels(classes)[(scores + random.gumbel(size=scores.shape)).argmax(axis=1)],
        "target": (2 + 3 * scores[:, 0] + noise).round(4),
    }


def _odd_rows(count):
    return np.arange(count) % _ODD_EVERY == _ODD_EVERY - 1


def _table(shape, source):
    """Correlated columns in mixed units: skewed, heavy-tailed or whole, and some with gaps."""
    width, classes = shape.columns, shape.classes
    loadings = source.normal(size=(3, width)) * 0.5
    powers = source.integers(-3, 6, width)
    offsets = source.choice([0, 0, 3, 40], width)
    slopes = source.normal(size=(width, classes)) * 1.2 / width**0.5
    sizes = np.geomspace(4, 200_000, shape.text).astype(int)
    effects = [source.normal(size=(size, classes)) * 0.3 for size in sizes]
    by_key = source.normal(size=(shape.keys, 2)) * 0.5

    def draw(count, random):
        z = random.normal(size=(count, 3)) @ loadings + 0.5 * random.normal(size=(count, width))
        z[:, 1::5] = np.exp(0.7 * z[:, 1::5])
        z[:, 2::5] += 0.3 * random.standard_t(3, z[:, 2::5].shape)
        z[:, 3::5] = (2 * z[:, 3::5]).round()
        extra = {"odd": (odd := _odd_rows(count))}
        z[odd] += 2.5 * random.normal(size=(odd.sum(), width))
        scores = z @ slopes
        if shape.drifts:
            scores[:, 0] += np.sin(np.arange(count) / 500)
        if shape.text:
            extra["words"] = np.column_stack([_zipf(random, size, count) for size in sizes])
            scores += sum(own[extra["words"][:, j]] for j, own in enumerate(effects))
        if shape.keys:
            extra["key"] = key = _zipf(random, shape.keys, count)
            scores[:, 0] += by_key[key, 0] + by_key[key, 1] * z[:, 0]
        if shape.gaps:
            z[:, 4::5][random.random(z[:, 4::5].shape) < 0.03] = np.nan
        # Whole numbers and one division, so that a file spells each value in a few digits.
        numbers = ((z + offsets) * 1e4).round() * 10.0 ** (powers + 3) / 1e7
        return numbers, extra | _outcomes(scores, random)

    return draw


def _sparse(shape, source):
    """A Zipf choice from each band of columns, with a log-normal value in the column's own unit."""
    width, band = shape.columns, shape.span // shape.columns
    places = source.permutation(band).astype(np.int32)
    units = 10.0 ** source.integers(-1, 3, shape.span)
    slopes = source.normal(size=(shape.span, shape.classes)) / width**0.5

    def draw(count, random):
        within = places[_zipf(random, band, (count, width))]
        values, odd = random.lognormal(0, 0.5, (count, width)), _odd_rows(count)
        values[odd] *= 3
        indices = (within + band * np.arange(width, dtype=np.int32)).ravel()
        starts = np.arange(count + 1, dtype=np.int32) * width
        matrix = sparse.csr_matrix((values.ravel(), indices, starts), (count, shape.span))
        extra = {"odd": odd} | _outcomes(matrix @ slopes, random)
        matrix.data *= units[indices]
        return matrix, extra

    return draw


def _forecasts(shape, source):
    """Biased experts with a shared error and heavy-tailed errors of their own."""
    biases, spreads = source.normal(0, 15, shape.columns), source.uniform(10, 60, shape.columns)

    def draw(count, random):
        truth = 900 + 200 * np.sin(np.arange(count) / 30) + random.normal(0, 40, count)
        errors = random.normal(0, 10, (count, 1)) + spreads * random.laplace(
            size=(count, shape.columns)
        )
        return (truth[:, None] + biases + errors).round(2), {"target": truth.round(2)}

    return draw


def _ratios(shape, source):
    """Assets that follow a heavy-tailed market to different degrees."""
    betas, spreads = source.uniform(0.3, 1.5, (2, shape.columns))

    def draw(count, random):
        moves = random.standard_t(4, (count, 1)) * betas
        moves += spreads * random.laplace(size=moves.shape)
        return np.exp(0.005 * moves).round(5), {}

    return draw


def _pulls(shape, source):
    """A log of a skewed policy. The one column is each round's luck: a reward if below the mean."""
    means, chances = arm_means(shape.columns), source.dirichlet(np.full(shape.columns, 3))

    def draw(count, random):
        luck, arm = random.random((count, 1)), random.choice(shape.columns, count, p=chances)
        reward = (luck[:, 0] < means[arm]).astype(float)
        return luck, {"arm": arm, "reward": reward, "propensity": chances[arm]}

    return draw


def arm_means(arms):
    return np.random.default_rng(arms).beta(2, 5, arms)


_SOURCES = {
    "table": _table,
    "sparse": _sparse,
    "forecasts": _forecasts,
    "ratios": _ratios,
    "pulls": _pulls,
}
