"""The bracket on the exact regret, against CVXPY."""

import cvxpy as cp
import numpy as np
import polars as pl
import pytest
from scipy import sparse
from solvers import least, mean_loss
from streams import classification, fingerprint, regression, shop

import regretless as rl
from regretless import losses
from regretless._cli import look_back
from regretless._engine.convex.objectives import objective_of
from regretless._jobs.convex.course import search
from regretless._jobs.convex.inputs import rounds_of
from regretless._jobs.supervised import hindsight
from regretless.domains import Ball, Box, L1Ball, Simplex
from regretless.rules import OGD


def assert_contains(found, minimum, width):
    slack = 1e-7 * abs(minimum) + 1e-8  # CVXPY's own
    assert found.best_loss - found.gap - slack <= minimum <= found.best_loss + slack
    assert found.regret_at_most - found.regret_at_least <= width


def with_ones(X):
    return np.column_stack([np.ones(len(X)), X])


@pytest.mark.parametrize(
    ("loss", "width"),
    [
        *(
            (loss(), 1e-6)
            for loss in (losses.Squared, losses.Huber, losses.Poisson, losses.Logistic)
        ),
        (losses.Pinball(0.8), 1e-3),
        (losses.Hinge(), 1e-3),
    ],
    ids=repr,
)
def test_the_bracket_holds_after_any_number_of_passes_and_closes(loss, width):
    X, y = classification() if loss.classifies else regression()
    y = 2.0 * y - 1 if loss.classifies else np.abs(y).round()
    X[:, 3] = X[:, 2]
    objective = objective_of(rounds_of(loss, with_ones(X), y, 0, 5))
    for domain in (Ball(0.7), Ball(50), Box(-0.2, 0.4), L1Ball(1), Simplex()):
        _, minimum = least(lambda u: mean_loss(loss, with_ones(X) @ u, y), 5, domain)
        for passes in (1, 2, 3, 500):
            found, _ = search(objective, domain, None, passes, loss=1)
            assert found.least / 300 - 1e-7 <= minimum <= found.value / 300 + 1e-7
        assert (found.value - found.least) / 300 <= width


def test_the_default_comparators_are_the_reports_and_weights_come_in_raw_units():
    X, y = classification()
    X, y = X * [1e-6, 1, 1e6, 1] + [0, 1e5, 0, 0], 2.0 * y - 1
    model = rl.Classifier(rule=OGD(1e-13)).partial_fit(X, y)
    found, ball = model.hindsight(X, y), model.report().comparator_set
    standard, loss = with_ones((X - ball.centre) / ball.spread), losses.Logistic()
    _, minimum = least(
        lambda u: mean_loss(loss, ball.anchor[0] + standard @ u, y), 5, Ball(ball.radius)
    )
    assert_contains(found, minimum, 1e-6)
    scores = X @ found.weights[0] + found.intercept
    assert np.logaddexp(0, -y * scores).mean() == pytest.approx(found.best_loss)
    assert found.regret_at_most <= model.report().regret_at_most


@pytest.mark.parametrize("loss", ["softmax", "hinge"])
def test_many_classes(loss):
    X, y = classification(150, classes=3)
    right = np.eye(3)[y]

    def objective(u):
        scores = with_ones(X) @ cp.reshape(u, (5, 3), order="F")
        top = cp.log_sum_exp(scores, 1) if loss == "softmax" else cp.max(scores + 1 - right, 1)
        return (cp.sum(top) - cp.sum(cp.multiply(right, scores))) / 150

    model = rl.Classifier(loss, OGD(0.1)).partial_fit(X, y)
    found = model.hindsight(X, y, Ball(3))
    assert_contains(found, least(objective, 15, Ball(3))[1], 1e-6 if loss == "softmax" else 1e-3)
    assert found.weights.shape == model.coef_.shape


@pytest.mark.parametrize(("loss", "width"), [(losses.Logistic(), 1e-6), (losses.Hinge(), 1e-3)])
def test_a_matrix_too_wide_for_newtons_method(loss, width):
    X = sparse.random_array((300, 2000), density=0.005, rng=0).tocsr()
    y = np.sign(X @ np.random.default_rng(0).normal(size=2000) + 0.1)
    found = rl.Classifier(loss, OGD(0.1)).partial_fit(X, y).hindsight(X, y, Ball(5))
    _, minimum = least(lambda u: mean_loss(loss, u[0] + X @ u[1:], y), 2001, Ball(5))
    assert_contains(found, minimum, width)


def test_a_table_with_text_gaps_and_blank_targets_matches_the_exact_certificate(monkeypatch):
    table, y = shop()
    y[::9] = np.nan
    model = rl.Regressor().partial_fit(table, y)
    before, report = fingerprint(model), model.report()
    monkeypatch.setattr(hindsight, "KEPT_BYTES", 0)
    for X in (table[::-1], table[::-1].to_dicts()):
        found = model.hindsight(X, y[::-1])
        assert found.regret_at_least == pytest.approx(report.regret_at_most, rel=1e-8)
        assert (found.comparator, found.converged) == (report.comparator, True)
    full = table.drop_nulls()
    hot = {name: full["town"] == name[5:] for name in model.coef_names_[2:]}
    scores = full.drop("town").with_columns(**hot).to_numpy() @ found.weights + found.intercept
    np.testing.assert_allclose(scores, model.predict(full), atol=0.5)
    assert fingerprint(model) == before


def test_tiny_units_do_not_end_the_search_early():
    X, y = regression()
    found = rl.Regressor().partial_fit(X, 1e-9 * y).hindsight(X, 1e-9 * y)
    assert found.best_loss / 1e-18 == pytest.approx(np.linalg.lstsq(with_ones(X), y)[1][0] / 300)


def test_other_rows_are_refused():
    X, y = regression()
    model = rl.Regressor().partial_fit(X, y)
    with pytest.raises(rl.InputError, match="all 300 rows that were learnt, not 299"):
        model.hindsight(X[1:], y[1:])
    with pytest.raises(rl.InputError, match="these targets differ"):
        model.hindsight(X, y + 1)


def test_the_best_rebalanced_portfolio():
    ratios = np.random.default_rng(0).lognormal(0, 0.3, (200, 6))
    learner = rl.Learner(Simplex(), 6, rl.rules.Hedge())
    played = learner.run(losses.LogWealth(), ratios, keep_plays=True)
    np.testing.assert_allclose(played.losses, -np.log((played.plays * ratios).sum(axis=1)))
    _, minimum = least(lambda u: -cp.sum(cp.log(ratios @ u)) / 200, 6, Simplex())
    assert_contains(learner.hindsight(losses.LogWealth(), ratios), minimum, 1e-6)


def test_the_command_line_gives_the_same_bracket(cli):
    table, y = shop()
    table.with_columns(sold=pl.Series(np.where(y > 3, "yes", "no"))).write_csv("shop.csv")
    learn = ("learn", "shop.csv", "--target", "sold", "--rule", "ogd:1e-7", "--hindsight")
    report = cli(*learn, "--json", "--model", "m.rgl").json
    expected = rl.load("m.rgl").hindsight(table, np.where(y > 3, "yes", "no"))
    assert report["hindsight"]["regret_at_least"] == pytest.approx(expected.regret_at_least)
    assert report["hindsight"]["regret_at_most"] < report["regret_at_most"]
    assert "Regret in hindsight" in cli(*learn).out
    assert "a new --model" in cli(*learn, "--model", "m.rgl").err
    assert "not a pipe" in cli("learn", "-", *learn[2:]).err


@pytest.mark.parametrize("options", ["", "--bins 4", "--delay 7", "late class", "late column"])
def test_rows_kept_in_memory_give_the_bracket_of_rows_read_again(cli, monkeypatch, options):
    table, y = shop()
    table = table.with_columns(sold=pl.Series(np.where(y > 3, "yes", "no")), note=None)
    late = {"late class": {"sold": pl.lit("maybe")}, "late column": {"note": pl.lit("x")}}
    table.write_csv("a.csv")
    table.head(9).with_columns(**late.get(options, {})).write_csv("b.csv")
    flags = [] if options in late else options.split()
    learn = ("learn", "a.csv", "b.csv", "--target", "sold", "--hindsight", "--json", *flags)
    opened, run = [], look_back.Run.opened
    monkeypatch.setattr(look_back.Run, "opened", lambda own: opened.append(own) or run(own))
    kept = cli(*learn).json
    assert len(opened) == 1 + (options in late)
    monkeypatch.setattr(look_back, "KEPT_BYTES", 0)
    assert cli(*learn).json == kept


@pytest.mark.parametrize(
    ("file", "target", "loss", "width"),
    [
        ("adult-train", "15", "logistic", 1e-6),
        ("adult-train", "15", "hinge", 1e-3),
        ("california_housing", "median_house_value", "squared", 1e-6),
        ("california_housing", "median_house_value", "huber:100", 1e-6),
        ("california_housing", "median_house_value", "absolute", 1e-3),
        ("california_housing", "median_house_value", "pinball:0.9", 1e-3),
    ],
)
def test_the_bracket_closes_on_real_data(data, cli, file, target, loss, width):
    options = ("--target", target, "--loss", loss, "--hindsight", "--json")
    report = cli("learn", data / f"streams/{file}.csv.gz", *options).json
    assert report["hindsight"]["gap"] <= width
    assert (
        report["hindsight"]["regret_at_least"] <= report["regret_at_most"] + 1e-9 * report["loss"]
    )
