import math
import pickle
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from markets import ratios
from scipy.io import loadmat

import regretless as rl

rules = rl.rules
NEWTON = rules.ONS(gamma=1, epsilon=1, delta=0.125)
RULES = [
    None,
    NEWTON,
    rules.SoftBayes(),
    rules.Universal(200),
    rules.Constant(),
    rules.BuyAndHold(),
]


def run(rule, table, **settings):
    portfolio = rl.Portfolio(rule, **settings)
    portfolio.learn(table)
    return portfolio


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: type(rule).__name__)
def test_chunking_and_saving_change_no_bit_and_nothing_looks_ahead(rule, tmp_path):
    prices = 30 * ratios().cumprod(axis=0)
    prices[:5, 0] = prices[39:42, 2] = np.nan
    whole, pieces, parts = rl.Portfolio(rule, fee=0.01), rl.Portfolio(rule, fee=0.01), []
    growths, weights = whole.learn_prices(prices, return_weights=True)
    for a, b in pairwise([0, 1, 2, 40, 41, 199, 200]):
        parts.append(pieces.learn_prices(prices[a:b]))
        pieces.save(tmp_path / "m.rgl")
        pieces = pickle.loads(pickle.dumps(rl.load(tmp_path / "m.rgl")))
    np.testing.assert_array_equal(np.concatenate(parts), growths)
    assert pieces.report() == whole.report()
    assert whole.hindsight(prices=prices).regret_at_least <= whole.report().regret_at_most
    prices[2] *= [2, 1, 0.5, 1]
    _, early = rl.Portfolio(rule).learn_prices(prices[:3], return_weights=True)
    np.testing.assert_array_equal(early, weights[:2])


@pytest.mark.parametrize(
    ("rule", "update"),
    [
        (rules.Hedge(0.3), lambda w, z, t: w * np.exp(0.3 * z)),
        (rules.SoftBayes(0.3), lambda w, z, t: w * (0.7 + 0.3 * z)),
        (
            rules.SoftBayes(),
            lambda w, z, t: (
                (w + w * (z - 1) * math.sqrt(math.log(4) / (8 * t)) - 0.25) * math.sqrt(t / (t + 1))
                + 0.25
            ),
        ),
        (rules.BuyAndHold(), lambda w, z, t: w * z),
        (rules.Constant(), lambda w, z, t: w),
    ],
    ids=lambda value: type(value).__name__,
)
def test_the_books_match_a_ledger_of_holdings(rule, update):
    table, fee = ratios(), 0.02
    weights, holdings, wealth, turnover = np.full(4, 0.25), np.full(4, 0.25), [1.0], 0.0
    for t, row in enumerate(table, 1):
        traded = abs(weights * wealth[-1] - holdings).sum()
        holdings = weights * (wealth[-1] - fee * traded) * row
        turnover += traded / wealth[-1] / len(table)
        wealth.append(holdings.sum())
        weights = update(weights, row / (weights @ row), t)
        weights /= weights.sum()
    portfolio = rl.Portfolio(rule, fee=fee)
    np.testing.assert_allclose(portfolio.learn(table).cumprod(), wealth[1:])
    np.testing.assert_allclose(portfolio.weights_, weights)
    report = portfolio.report()
    assert (report.wealth, report.turnover) == pytest.approx((wealth[-1], turnover))
    assert report.drawdown == pytest.approx(max(1 - wealth / np.maximum.accumulate(wealth)))
    assert report.wealth / (1 - report.lost_to_fees) == pytest.approx(
        run(rule, table).report().wealth
    )


def test_universal_is_the_integral_over_portfolios():
    table, angles = ratios(300, 2), (np.arange(20_000) + 0.5) * math.pi / 40_000
    shares = np.sin(angles) ** 2  # the arcsine law is Dirichlet(1/2, 1/2)
    integral = np.prod(table @ [shares, 1 - shares], axis=0).mean()
    assert run(rules.Universal(), table).report().wealth == pytest.approx(integral, rel=1e-6)


def test_rebalancing_grows_where_neither_asset_does():
    table = np.tile([[1, 2], [1, 0.5]], (50, 1))
    portfolio = run(None, table)
    best, report = portfolio.hindsight(table), portfolio.report()
    assert best.weights == pytest.approx([0.5, 0.5])
    assert best.wealth == pytest.approx((9 / 8) ** 50)
    assert report.best_asset_wealth == pytest.approx(1)
    assert 0 < best.regret_at_least <= best.regret_at_most <= report.regret_at_most + 1e-9


@pytest.mark.parametrize("name", ["EG", "ONS", "Soft-Bayes"])
def test_bounds_hold_when_only_the_lightest_asset_pays(name):
    d, T, c = 5, 500, 0.0 if name == "Soft-Bayes" else 0.5
    gamma = min(1, c / math.sqrt(2 * d)) / 2 or 1
    rule, theorem = {
        "EG": (rules.Hedge(math.sqrt(2 * math.log(d) / T)), math.sqrt(T * math.log(d) / 2) / 0.5),
        "ONS": (
            rules.ONS(lipschitz=math.sqrt(d) / 0.5),
            (1 + d * math.log(1 + T / (4 * d))) / (2 * gamma),
        ),
        "Soft-Bayes": (
            rules.SoftBayes(horizon=T),
            2 * math.sqrt(T * d * math.log(d)) + math.log(d),
        ),
    }[name]
    portfolio, table = rl.Portfolio(rule), np.full((T, d), c)
    for t, row in enumerate(table):
        row[portfolio.weights_.argmin() if t else 0] = 1
        portfolio.learn_one(row)
    best, report = portfolio.hindsight(table), portfolio.report()
    assert 0 < best.regret_at_least <= report.bound <= theorem * (1 + 1e-9)
    assert best.regret_at_least <= report.regret_at_most
    assert best.regret_at_most - best.regret_at_least < 1e-4


def test_tables_match_by_name_and_start_sets_the_weights():
    frame = pl.DataFrame(ratios(), schema=list("abcd"))
    portfolio = run(rules.Constant(), frame[:50], start={"b": 0.6, "d": 0.4})
    growths = portfolio.learn(frame[50:].select(list("dcba")))
    np.testing.assert_allclose(growths, (0.6 * frame["b"] + 0.4 * frame["d"])[50:])


def test_ruin_and_riches_stay_reportable():
    ruined = run(rules.Constant(), [[1, 1], [0, 1], [1, 1]], start=[1, 0]).report()
    assert (ruined.wealth, ruined.drawdown, ruined.to_dict()["log_wealth"]) == (0, 1, None)
    rich = run(None, np.full((3000, 2), [1.5, 1.5])).report()
    assert rich.log_wealth == pytest.approx(3000 * math.log(1.5))
    assert "wiped out" in " ".join(str(ruined).split())


@pytest.mark.parametrize(
    ("method", "table", "message"),
    [
        ("learn_prices", ratios(), "look like price ratios"),
        ("learn", 30 * ratios().cumprod(axis=0), "look like prices"),
        ("learn", ratios() - 1, "add 1 to returns"),
        ("learn", np.zeros((1, 4)), "every ratio is 0"),
        ("learn_prices", [[5, 5, 5, 5], [5, 0, 5, 5]], "row 1, column '1'"),
        ("learn", ratios(9, 3), "3 columns"),
        ("learn", [{"0": 1, "1": 1, "2": 1}], "'3' is missing"),
    ],
)
def test_bad_input_changes_nothing(method, table, message):
    portfolio = run(None, ratios(5))
    before = pickle.dumps(portfolio)
    with pytest.raises(rl.InputError, match=message):
        getattr(portfolio, method)(table)
    assert pickle.dumps(portfolio) == before


@pytest.mark.parametrize(
    ("name", "published", "universal"),
    [  # Borodin, El-Yaniv and Gogan (2003), who truncate: market, best stock, BCRP, UCRP, EG
        ("nyse-o", [14.49, 54.14, 250.59, 27.07, 27.08], 26.99),
        ("sp500", [1.34, 3.77, 4.06, 1.64, 1.64], 1.62),
        ("djia", [0.76, 1.18, 1.23, 0.81, 0.81], 0.80),
    ],
)
def test_published_wealth(data, name, published, universal):
    table = loadmat(data / f"portfolios/{name}.mat")["data"]
    eg = run(rules.Hedge(0.01), table)
    own = eg.report(eg.hindsight(table))
    figures = (
        own.market_wealth,
        own.best_asset_wealth,
        own.best_rebalanced_wealth,
        own.uniform_wealth,
        own.wealth,
    )
    assert [math.floor(100 * figure) / 100 for figure in figures] == published
    assert run(rules.BuyAndHold(), table).report().wealth == pytest.approx(own.market_wealth)
    assert run(rules.Universal(), table).report().wealth == pytest.approx(universal, rel=0.02)
    if name == "nyse-o":  # the package universal-portfolios, with its defaults
        assert run(NEWTON, table).report().wealth == pytest.approx(109.3, rel=0.01)


def test_single_periods_are_checked_and_traded_as_a_batch_is():
    rows = [dict(zip("abc", row, strict=True)) for row in ratios()[:40, :3].tolist()]
    rows[9]["b"] = None
    whole, singly = rl.Portfolio(fee=0.01), rl.Portfolio(fee=0.01)
    assert [singly.learn_one(row) for row in rows] == whole.learn(rows).tolist()
    for wrong in ({"a": 1.0, "b": 1.0}, [0, 0, 0], [1, -0.5, 1], [1, math.inf, 1], [1, 1]):
        with pytest.raises(rl.InputError):
            singly.learn_one(wrong)
    assert singly.report() == whole.report()


def test_hindsight_refuses_other_periods():
    portfolio, table = rl.Portfolio(), ratios()
    portfolio.learn(table[:50])
    with pytest.raises(rl.InputError, match="these differ"):
        portfolio.hindsight(table[50:100])
