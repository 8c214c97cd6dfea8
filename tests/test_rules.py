"""The lazy, compiled rules against the textbook's eager NumPy loop."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.linear_model import Ridge, SGDClassifier
from streams import classification, regression

import regretless as rl
from regretless.domains import Ball, Box, L1Ball, Space
from regretless.rules import OGD, ONS, VAW, AdaGrad, AdaGradNorm, CoinBetting


def textbook(X, y, rule, domain, l2):
    """Squared loss. Returns the scores played and the last weights, intercept first."""
    X = np.column_stack([np.ones(len(X)), X])

    def project(w):
        if isinstance(domain, Ball):
            return w * min(1, domain.radius / max(np.linalg.norm(w), 1e-300))
        return w.clip(domain.low, domain.high) if isinstance(domain, Box) else w

    w, squares, largest, scores = project(np.zeros(X.shape[1])), np.zeros(X.shape[1]), 0, []
    for t, (x, target) in enumerate(zip(X, y, strict=True), 1):
        scores.append(w @ x)
        gradient = 2 * (scores[-1] - target) * x
        if isinstance(rule, OGD):
            gradient += l2 * w
            largest = max(largest, np.linalg.norm(gradient))
            w = project(w - (rule.step or 2 * domain.radius / largest / (2 * t) ** 0.5) * gradient)
        else:
            squares += gradient**2
            steps = np.divide(rule.step, squares**0.5, out=np.zeros(len(w)), where=squares > 0)
            w = project((w - steps * gradient) / (1 + steps * l2))
    return np.array(scores), w


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("l2", [0, 0.3])
@pytest.mark.parametrize(
    ("rule", "domain"),
    [
        (OGD(0.02), Space()),
        (OGD(0.05), Ball(0.8)),
        (OGD(), Ball(2)),
        (OGD(0.05), Box(-0.2, 0.3)),
        (OGD(0.05), Box(0.1, 0.3)),
        (AdaGrad(0.3), Space()),
        (AdaGrad(0.3), Box(0.1, 0.3)),
    ],
    ids=repr,
)
def test_a_rule_plays_what_the_textbook_plays(rule, domain, l2, layout):
    X, y = regression(columns=40)
    X *= np.random.default_rng(1).random(X.shape) < 0.15
    model = rl.Regressor(rule=rule, domain=domain, l2=l2)
    scores, weights = textbook(X, y, rule, domain, l2)
    np.testing.assert_allclose(model.learn(layout(X), y), scores, atol=1e-9)
    np.testing.assert_allclose([model.intercept_, *model.coef_], weights, atol=1e-9)
    np.testing.assert_allclose(model.predict(layout(X)), X @ weights[1:] + weights[0], atol=1e-9)


def test_the_lazy_scale_survives_underflow():
    X, y = regression(rows=3000)
    rule, domain = OGD(1.0), Ball(0.01)  # shrinks about a hundredfold in every row
    played = rl.Regressor(rule=rule, domain=domain).learn(X, y)
    np.testing.assert_allclose(played, textbook(X, y, rule, domain, 0)[0], atol=1e-9)


@pytest.mark.parametrize(("ours", "theirs"), [("logistic", "log_loss"), ("hinge", "hinge")])
def test_ogd_matches_scikit_learn(ours, theirs):
    X, y = classification()
    peer = SGDClassifier(theirs, penalty=None, learning_rate="constant", eta0=0.1, shuffle=False)
    peer.partial_fit(X, y, classes=[0, 1])
    model = rl.Classifier(loss=ours, rule=OGD(0.1)).partial_fit(X, y)
    np.testing.assert_allclose(model.decision_function(X), peer.decision_function(X), atol=1e-9)


def test_softmax_descends_its_gradient():
    X, y = classification(classes=4)
    weights, expected = np.zeros((4, 4)), []
    for x, label in zip(X, y, strict=True):
        expected.append(softmax(weights @ x))
        weights -= 0.1 * np.outer(expected[-1] - np.eye(4)[label], x)
    model = rl.Classifier(rule=OGD(0.1), fit_intercept=False)
    np.testing.assert_allclose(model.learn(X, y), expected, atol=1e-10)
    np.testing.assert_allclose(model.coef_, weights, atol=1e-10)


def test_a_gap_is_zero_for_a_rule():
    X, y = regression()
    X[::7, 1] = np.nan
    first, second = (rl.Regressor(rule=OGD(0.02)).learn(x, y) for x in (X, np.nan_to_num(X)))
    np.testing.assert_array_equal(first, second)


def test_divergence_is_an_error_that_names_the_row_and_leaves_finite_weights():
    X, y = regression()
    model = rl.Regressor(rule=OGD(1.0))
    with pytest.raises(rl.InputError, match=r"row \d+: the numbers overflowed") as caught:
        model.learn(X * 1e4, y)
    assert model.report().rows == caught.value.row
    assert np.isfinite(model.coef_).all()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (rl.Regressor(rule=AdaGrad(), domain=Ball()), "AdaGrad cannot project onto a Ball"),
        (rl.Regressor(loss=rl.losses.Hinge()), "Hinge loss is not for regression"),
        (rl.Classifier(loss="squared"), "Squared loss is not for classification"),
        (rl.Regressor(rule=OGD), "rule must be an instance"),
        (rl.Regressor(loss="sqaured"), "not one of"),
        (rl.Regressor(rule="hedge"), "Hedge is not a rule for linear models"),
        (rl.Regressor(rule=VAW(), domain=Ball()), "VAW cannot work with Ball"),
        (rl.Regressor(rule=VAW(), l2=1), "VAW takes its penalty as ridge"),
        (rl.Classifier(rule=VAW()), "VAW cannot work with Logistic"),
        (rl.Regressor(rule=OGD(lipschitz=1, horizon=9)), "OGD cannot work with Space"),
        (rl.Regressor(loss=rl.losses.Point()), "Point is not a loss of a score"),
        (rl.Regressor(l2=-1), "l2 must be"),
    ],
)
def test_what_cannot_work_is_refused_by_name(model, message):
    with pytest.raises(rl.InputError, match=message):
        model.learn([[1.0]], [1])


@pytest.mark.parametrize(
    ("rule", "domain", "l2"),
    [(AdaGradNorm(), Ball(1), 0.1), (OGD(0.02), L1Ball(1), 0.1), (CoinBetting(), Space(), 0)],
    ids=repr,
)
def test_an_estimator_plays_what_a_learner_plays(rule, domain, l2):
    X, y = regression(columns=40)
    rows, learner, scores = np.column_stack([np.ones(len(y)), X]), rl.Learner(domain, 41, rule), []
    for row, target in zip(rows, y, strict=True):
        scores.append(row @ (play := learner.play()))
        learner.update(2 * (scores[-1] - target) * row + l2 * play)
    for layout in (np.asarray, sparse.csr_array):
        model = rl.Regressor(rule=rule, domain=domain, l2=l2)
        np.testing.assert_allclose(model.learn(layout(X), y), scores, atol=1e-8)
        np.testing.assert_allclose([model.intercept_, *model.coef_], learner.play(), atol=1e-8)


def test_vaw_ends_at_the_ridge_solution_though_keys_and_categories_come_late():
    X, y = regression(60)
    X[:20, 3], is_red = 0, (np.arange(60) > 9) & (np.arange(60) % 3 == 0)
    model = rl.Regressor(rule=VAW(2.0))
    for row, red, target in zip(X, is_red, y, strict=True):
        numbers = {f"x{j}": value for j, value in enumerate(row) if value}
        model.learn_one(numbers | ({"colour": "red"} if red else {}), target)
    ridge = Ridge(2.0, fit_intercept=False).fit(np.column_stack([np.ones(60), X, is_red]), y)
    np.testing.assert_allclose([model.intercept_, *model.coef_], ridge.coef_, atol=1e-10)


def test_a_vector_rule_keeps_its_weights_when_a_class_arrives():
    X, y = classification(1500, classes=3)
    model = rl.Classifier(rule=CoinBetting()).partial_fit(X[y > 0][:500], y[y > 0][:500])
    before = model.coef_[0]
    model.learn(X[:1], [None], classes=[0, 1, 2])
    np.testing.assert_allclose(model.coef_[2] - model.coef_[1], before)
    assert model.partial_fit(X, y).score(X, y) > 0.95 * rl.Classifier().fit(X, y).score(X, y)


def test_a_second_order_rule_refuses_a_table_that_is_too_wide():
    with pytest.raises(rl.InputError, match="ONS on a Space takes at most 4,096 weights"):
        rl.Regressor(rule=ONS()).learn(sparse.eye_array(5000), np.ones(5000))
