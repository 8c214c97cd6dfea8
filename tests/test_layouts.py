"""Tables large enough for the compiled copies and checks, however they lie in memory."""

import numpy as np
import polars as pl
import pytest

import regretless as rl
from regretless._ground.layout import by_rows, oddities


def unaligned(table):
    moved = np.zeros(table.nbytes + 1, np.uint8)[1:].view(float).reshape(table.shape)
    moved[:] = table
    return moved


LAYOUTS = {
    "by columns": np.asfortranarray,
    "columns reversed": lambda table: np.asfortranarray(table)[:, ::-1],
    "rows reversed": lambda table: np.asfortranarray(table)[::-1],
    "every other column": lambda table: np.asfortranarray(table)[1:, ::2],
    "one column repeated": lambda table: np.broadcast_to(table[:, :1].copy(), table.shape),
    "big-endian": lambda table: np.asfortranarray(table, ">f8"),
    "unaligned": unaligned,
    "unaligned by columns": lambda table: unaligned(table.T).T,
    "read-only": lambda table: np.frombuffer(table.tobytes()).reshape(table.shape),
}


@pytest.mark.parametrize("odd", [0.0, np.nan, -np.inf])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_is_copied_and_checked_as_numpy_would(layout, odd):
    table = np.random.default_rng(0).normal(size=(1001, 11))
    table[-1, 0] = odd
    table = LAYOUTS[layout](table)
    copied = by_rows(table)
    assert (copied.flags.c_contiguous, copied.flags.aligned, copied.dtype) == (True, True, float)
    np.testing.assert_array_equal(copied, table)
    assert oddities(table) == (np.isnan(odd), np.isinf(odd))


@pytest.mark.parametrize("rows", [1, 3, 33, 1001])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_is_predicted_and_minimised_where_it_lies(layout, rows):
    random = np.random.default_rng(0)
    table = LAYOUTS[layout](random.normal(size=(rows + 1, 11)))
    plain, y = np.array(table, float, order="C"), random.normal(size=len(table))
    model = rl.Regressor().partial_fit(plain, y)
    np.testing.assert_allclose(
        model.predict(table), plain @ model.coef_ + model.intercept_, atol=1e-9
    )
    found = rl.minimize(rl.losses.Squared(), "space", data=(table, y), l2=0.2, tolerance=1e-14)
    gram = plain.T @ plain + 0.1 * len(y) * np.eye(plain.shape[1])
    np.testing.assert_allclose(found.x, np.linalg.solve(gram, plain.T @ y), atol=1e-6)


@pytest.mark.parametrize("classes", [2, 5])
def test_numbers_with_gaps_get_the_scores_that_the_encoder_would_give(classes):
    random = np.random.default_rng(0)
    X = np.where(random.random((900, 70)) < 0.2, np.nan, random.normal(size=(900, 70)))
    y = (np.isnan(X[:, 0]) + 2 * np.isnan(X[:, 66]) + (X[:, 2] > 0)) % classes
    model = rl.Classifier().partial_fit(X, y)
    scores = model.decision_function(X)
    best = scores if classes == 2 else scores.max(axis=1)
    np.testing.assert_allclose(best, model.explain(X).to_numpy().sum(axis=1), atol=1e-9)


@pytest.mark.parametrize("kind", [pl.Float64, pl.Int64, pl.Int8])
def test_a_long_polars_column_with_gaps_is_read_as_its_array_is(kind):
    X = np.random.default_rng(0).integers(100, size=(40_000, 2)).astype(float)
    y = X.sum(axis=1)
    X[::7, 1] = np.nan
    table = pl.DataFrame(X).fill_nan(None).cast(kind)
    np.testing.assert_array_equal(rl.Regressor().learn(table, y), rl.Regressor().learn(X, y))
