import math
import pickle

import numpy as np
import polars as pl
import pytest
from scipy.special import softmax

import regretless as rl

rules = rl.rules
every_rule = pytest.mark.parametrize("rule", [rules.EXP3(), rules.EXP3IX(), rules.UCB1()], ids=repr)
MEANS = [0.2, 0.5, 0.7, 0.6]


def play(bandit, rounds, seed=0):
    choices = []
    for draw in np.random.default_rng(seed).random(rounds):
        choices.append(bandit.choose())
        bandit.reward(choices[-1], draw < MEANS[bandit.arms.index(choices[-1].arm)])
    return choices


@pytest.mark.parametrize(
    "rule", [rules.EXP3(0.3), rules.EXP3(), rules.EXP3IX(horizon=50)], ids=repr
)
def test_exp3_follows_the_formula(rule):
    bandit, estimates = rl.Bandit(4, rule, seed=1, reward_range=(-1, 3)), np.zeros(4)
    for t in range(1, 50):
        step = rule.step or math.sqrt(math.log(4) / 4 * (2 / 50 if rule.horizon else 1 / t))
        chances, choice = softmax(-step * estimates), bandit.choose()
        assert choice.probability == pytest.approx(chances[choice.arm])
        bandit.reward(choice, reward := 4 * MEANS[choice.arm] - 1)
        damping = step / 2 if isinstance(rule, rules.EXP3IX) else 0
        estimates[choice.arm] += (3 - reward) / 4 / (chances[choice.arm] + damping)


def test_ucb1_follows_the_formula_and_tries_a_new_arm_first():
    bandit, pulls = rl.Bandit(4, rules.UCB1()), np.zeros(4)
    for t in range(100):
        expected = t if t < 4 else np.argmax(MEANS + np.sqrt(2 * math.log(t) / pulls))
        choice = bandit.choose()
        assert choice[:2] == (expected, 1.0)
        bandit.reward(choice, MEANS[expected])
        pulls[expected] += 1
    bandit.add_arm("new")
    assert bandit.choose().arm == "new"
    burst = rl.Bandit(4, rules.UCB1())
    assert sorted(burst.choose().arm for _ in range(8)) == [0, 0, 1, 1, 2, 2, 3, 3]


def test_arms_come_up_as_often_as_their_probability_says():
    bandit = rl.Bandit(4, seed=3)
    play(bandit, 100)
    bandit.add_arm(4)
    chances = bandit.weights_
    assert (chances[4], chances.sum()) == pytest.approx((0.2, 1))
    counts = np.bincount([bandit.choose().arm for _ in range(40_000)])
    assert (abs(counts - 40_000 * chances) < 4 * np.sqrt(40_000 * chances)).all()


@every_rule
def test_rewards_may_come_out_of_order_and_after_a_load(rule, tmp_path):
    arms = ["a", 2, (3, "c"), 4.5]
    unbroken, broken = rl.Bandit(arms, rule, seed=5), rl.Bandit(arms, rule, seed=5)
    assert play(unbroken, 30) == play(broken, 30)
    waiting = [broken.choose() for _ in range(9)]
    assert waiting == [unbroken.choose() for _ in range(9)]
    broken.save(tmp_path / "m.rgl")
    broken = pickle.loads(pickle.dumps(rl.load(tmp_path / "m.rgl")))
    assert broken.pending == waiting
    for choice in waiting[::-1]:
        unbroken.reward(choice, 0.25), broken.reward(choice.id, 0.25)
    assert play(unbroken, 30) == play(broken, 30)
    assert broken.report() == unbroken.report()
    assert (broken.report().rows, broken.report().bound) == (69, None)


def test_a_late_reward_is_weighed_by_the_chance_at_the_time():
    bandit = rl.Bandit(2, rules.EXP3(0.1), seed=0)
    choices = [bandit.choose() for _ in range(7)]
    for choice in choices[::-1]:
        bandit.reward(choice, 0)
    pulls = np.bincount([choice.arm for choice in choices], minlength=2)
    assert bandit.weights_ == pytest.approx(softmax(-0.1 * pulls / 0.5))


def test_a_bad_reward_changes_nothing():
    bandit = rl.Bandit(4, seed=0)
    (spent, *_), choice = play(bandit, 20), bandit.choose()
    before = pickle.dumps(bandit)
    for given, reward, message in (
        *((choice, bad, "reward_range") for bad in (2, -0.1, math.nan, None, "1")),
        (spent, 1, "already rewarded"),
        (99, 1, "has not made"),
        ("a", 1, "give a choice"),
        (choice._replace(probability=0.9), 1, "another bandit"),
    ):
        with pytest.raises(rl.InputError, match=message):
            bandit.reward(given, reward)
    assert pickle.dumps(bandit) == before
    bandit.forget(choice)
    assert bandit.pending == []
    for arms, rule in (([], None), (["a", "a"], None), ("ab", None), (2, rules.Hedge())):
        with pytest.raises(rl.InputError):
            rl.Bandit(arms, rule)


def test_exp3_stays_valid_for_a_million_rounds():
    bandit, wins = rl.Bandit([1, 0], rules.EXP3(0.1), seed=0), 0
    for _ in range(1_000_000):
        arm, probability, _ = choice = bandit.choose()
        assert 0 < probability <= 1
        bandit.reward(choice, arm)
        wins += arm
    assert wins > 999_000
    assert bandit.weights_.sum() == pytest.approx(1)


T, K = 4000, 4
#: An arm that looks worst, and is best in the end; and one that is better by the hardest margin.
TRAP = np.where(np.arange(T)[:, None] < T // 3, [0.0, 1, 1, 1], [1.0, 0, 0, 0])
CLOSE = np.tile([0.5 + 4 * math.sqrt(K / T), 0.5, 0.5, 0.5], (T, 1))


@pytest.mark.parametrize("means", [TRAP, CLOSE], ids=["trap", "close"])
@pytest.mark.parametrize(("horizon", "factor"), [(T, math.sqrt(2)), (None, 2)])
def test_exp3_keeps_its_mean_regret_within_the_bound(means, horizon, factor):
    result = rl.Bandit(K, rules.EXP3(horizon=horizon), seed=0).simulate(means)
    theorem = factor * math.sqrt(T * K * math.log(K))
    assert result.mean[-1] <= result.bound <= theorem * (1 + 1e-9)
    assert theorem < T * (means.mean(axis=0).max() - means.mean())  # choosing at random breaks it


def test_exp3_ix_keeps_single_runs_within_the_bound():
    result = rl.Bandit(K, rules.EXP3IX(horizon=T), seed=0).simulate(TRAP, runs=300)
    log_k, delta = math.log(K), 0.05
    bound = 2 * math.sqrt(2 * K * T * log_k) + (math.sqrt(2 * K * T / log_k) + 1) * math.log(
        2 / delta
    )
    assert np.quantile(result.regret[:, -1], 1 - delta) <= bound
    assert result.mean[-1] <= result.bound


def test_ucb1_has_a_bound_only_while_the_arms_stay_put():
    bandit, gaps = rl.Bandit(K, rules.UCB1(), seed=0), np.array([0.5, 0.2, 0.1])
    result = bandit.simulate(MEANS, rounds=20_000, runs=30)
    theorem = (8 * math.log(20_000) / gaps + (1 + math.pi**2 / 3) * gaps).sum()
    assert 0 < result.mean[-1] <= result.bound == pytest.approx(theorem)
    assert bandit.simulate(TRAP, runs=2).bound is None
    assert bandit.report().rows == 0


def test_the_simulator_agrees_with_choose_and_reward():
    by_hand = [
        sum(0.7 - MEANS[c.arm] for c in play(rl.Bandit(4, seed=s), 300, s)) for s in range(80)
    ]
    simulated = rl.Bandit(4, seed=0).simulate(MEANS, 300, runs=1000).mean[-1]
    assert abs(np.mean(by_hand) - simulated) < 4 * np.std(by_hand) / math.sqrt(80)


def test_intervals_from_a_log_cover_the_truth():
    random, logging = np.random.default_rng(0), np.array([0.5, 0.3, 0.1, 0.1])
    policy, covered = {0: 0.1, 2: 0.7, 3: 0.2}, []
    for _ in range(400):
        arms = random.choice(4, 1000, p=logging)
        rewards = random.random(1000) < np.take(MEANS, arms)
        result = rl.evaluate_policy(policy, arms, rewards, logging[arms], coverage=0.9)
        covered.append([own.low < 0.63 < own.high for own in (result.ips, result.self_normalised)])
    assert np.mean(covered, axis=0) == pytest.approx([0.9, 0.9], abs=0.045)


def test_a_thin_or_faulty_log_says_so():
    result = rl.evaluate_policy(
        {"a": 0.5, "z": 0.5}, list("abab"), [1, 0, 0, 1], [0.25, 0.75, 0.5, 0.5]
    )
    assert result.ips == (0.5, -math.inf, math.inf)
    assert result.self_normalised.value == pytest.approx(2 / 3)
    assert "50.0% to arms that are not in the log" in result.warnings[1]
    with pytest.raises(rl.InputError, match="row 1, column 'propensities'"):
        rl.evaluate_policy({"a": 1}, ["a", "a"], [1, 1], [0.5, 0])


def test_a_real_log_predicts_another_policys_clicks(data):
    log, truth = (
        pl.read_csv(data / f"bandits/obd_men_{name}.csv.gz") for name in ("bts", "random")
    )
    result = rl.Bandit(34).evaluate(log["item_id"], log["click"], log["propensity_score"], 0.99)
    assert result.ips.value == pytest.approx((log["click"] / log["propensity_score"]).mean() / 34)
    assert result.ips.low < truth["click"].mean() < result.ips.high


@pytest.mark.parametrize("rule", [rules.EXP3(), rules.EXP3IX(horizon=500)], ids=repr)
def test_arms_added_before_the_start_are_as_if_given(rule):
    grown, given = rl.Bandit(1, rule, seed=0), rl.Bandit(4, rule, seed=0)
    for arm in (1, 2, 3):
        grown.add_arm(arm)
    assert grown.report().bound_reason == given.report().bound_reason
    play(grown, 100), play(given, 100)
    assert grown.weights_ == pytest.approx(given.weights_, rel=1e-9)


def test_a_bandit_that_had_one_arm_learns_once_it_has_two():
    bandit = rl.Bandit(1, rules.EXP3(horizon=500), seed=0)
    play(bandit, 5)
    bandit.add_arm(1)
    play(bandit, 500)
    assert bandit.weights_[1] > 0.8


def test_arms_that_are_tuples_can_be_evaluated():
    arms = [("red", 1), ("blue", 2)]
    assert rl.Bandit(arms).evaluate(arms * 2, [1, 0, 1, 1], [0.5] * 4).ips.value == 0.75
