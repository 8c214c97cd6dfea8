"""The plots draw the numbers that they are given."""

import numpy as np
import pytest

import regretless as rl
from regretless._jobs.bandit.simulation import Simulation
from regretless._jobs.convex.outcomes import RegretCurve


@pytest.fixture
def axes():
    from matplotlib.figure import Figure

    axes = Figure().subplots()
    yield axes
    axes.figure.draw_without_rendering()


def drawn(axes):
    return {line.get_label(): list(line.get_ydata()) for line in axes.lines}


def test_a_withheld_bound_is_left_out_and_negative_regret_is_shown(axes):
    rl.plots.regret(RegretCurve(*np.array([[1, 9], [2, -3], [4, 5], [np.nan, np.nan]])), axes)
    assert drawn(axes) == {"certificate": [4, 5], "measured": [2, -3]}
    assert axes.get_ylim()[0] < -3


def test_convergence_shows_the_gap_or_else_the_value(axes):
    game = rl.solve_game([[2, -1], [-1, 1]])
    assert drawn(rl.plots.convergence(game, "game", axes))["game"][-1] == game.gap
    found = rl.minimize(lambda x: (x @ x + 1, 2 * x), "space", start=[3.0], steps=20)
    assert drawn(rl.plots.convergence(found, "free", axes))["free"][-1] == found.value


def test_the_infinite_peak_of_double_descent_does_not_stretch_the_axis(axes):
    curve = rl.theory.double_descent(10, np.full(40, 0.2), noise=0.1)
    assert drawn(rl.plots.double_descent(curve, axes=axes))["test"] == list(curve.test_error)
    assert 0.01 < axes.get_ylim()[0] < axes.get_ylim()[1] < 100


def test_simulations_show_each_rules_mean_regret(axes):
    regret = np.array([[1.0, 2.0], [3.0, 8.0]])
    result = Simulation(rl.rules.EXP3(), np.array([1, 2]), regret, bound=1200.0)
    ((label, values),) = drawn(rl.plots.simulations(result, axes=axes)).items()
    assert (label[:4], label[-13:], values) == ("EXP3", "(bound 1,200)", [2, 5])
