"""Models saved in each format must open whole in every later version.

``python tests/test_saved_formats.py`` writes those of the newest format. Once a format is released,
its files never change.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from streams import regression, shop
from test_features import EVERYTHING, orders

import regretless as rl
from regretless._ground.archive import FORMAT

TABLE, SALES = shop(200)
ORDERS, AMOUNTS = orders(200)
X, Y = regression(200, columns=40)
RATIOS = np.exp(X[:, :3] / 50)


def pull(bandit, rounds):
    chances = []
    for _ in range(rounds):
        choice = bandit.choose()
        bandit.reward(choice, float(choice.arm == "b"))
        chances.append(choice.probability)
    return chances


def descend(learner, rows):
    for gradient in X[rows, :3]:
        learner.update(gradient)
    return learner.play()


# For each kind: a new model, and what it says as it learns some rows.
KINDS = {
    "classifier": (rl.Classifier, lambda m, r: m.learn(TABLE[r], np.digitize(SALES[r], [2, 5]))),
    "regressor": (
        lambda: rl.Regressor(**EVERYTHING, delay=3),
        lambda m, r: m.learn(ORDERS[r], AMOUNTS[r]),
    ),
    "rule": (
        lambda: rl.Regressor("huber", rl.rules.AdaGrad(0.1), l2=0.01),
        lambda m, r: m.learn(sparse.csr_array(X[r]), Y[r]),
    ),
    "detector": (rl.Detector, lambda m, r: m.learn(TABLE[r]).score),
    "blender": (rl.Blender, lambda m, r: m.learn(Y[r, None] + X[r, :3], Y[r])),
    "portfolio": (rl.Portfolio, lambda m, r: m.learn(RATIOS[r])),
    "bandit": (lambda: rl.Bandit(["a", "b"], rl.rules.EXP3(), seed=0), lambda m, r: pull(m, 5)),
    "learner": (lambda: rl.Learner(rl.domains.Ball(1.0), dim=3), descend),
}
BEFORE, AFTER = slice(195), slice(195, 200)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_saved_model_carries_on_as_it_did_then(number, kind):
    folder = Path(__file__).parent / f"format-{number}"
    expected = json.loads((folder / "answers.json").read_text())[kind]
    answers = KINDS[kind][1](rl.load(folder / f"{kind}.rgl"), AFTER)
    np.testing.assert_allclose(answers, expected, rtol=1e-4, atol=1e-6)


if __name__ == "__main__":
    folder, answers = Path(__file__).parent / f"format-{FORMAT}", {}
    folder.mkdir(exist_ok=True)
    for kind, (new, learn) in KINDS.items():
        learn(model := new(), BEFORE)
        model.save(folder / f"{kind}.rgl")
        answers[kind] = np.asarray(learn(model, AFTER)).tolist()
    (folder / "answers.json").write_text(json.dumps(answers) + "\n")
