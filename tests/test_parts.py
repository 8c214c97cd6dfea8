"""What every exported loss, rule and domain must do. A new export is found here unaided."""

import json
from contextlib import suppress

import numpy as np
import pytest

import regretless as rl
from regretless._cli.as_typed import parse_part
from regretless._jobs.parts import part_named, part_to_facts


def exported(family):
    kinds = (getattr(family, name) for name in family.__all__)
    return [kind() for kind in kinds if not kind.__abstractmethods__]


def first_domain(rule):
    """One that the rule can work on with gradients alone. Each more would cost a compilation."""
    for domain in (rl.domains.Ball(1), rl.domains.Simplex(), rl.domains.Space()):
        with suppress(rl.InputError):
            return None if rule.start(domain, domain.centre(3)).looks_ahead else domain
    return None


FAMILIES = [(own, part) for own in (rl.losses, rl.rules, rl.domains) for part in exported(own)]
SCORE_LOSSES = [loss for loss in exported(rl.losses) if isinstance(loss, rl.losses.Loss)]
RULES = [rule for rule in exported(rl.rules) if first_domain(rule)]


@pytest.mark.parametrize(("family", "part"), FAMILIES, ids=[repr(part) for _, part in FAMILIES])
def test_a_part_is_known_by_name_to_model_files_and_the_command_line(family, part):
    facts = json.loads(json.dumps(part_to_facts(part)))
    assert part_named(facts["name"], family, **facts["settings"]) == part
    if not isinstance(part, rl.losses.VectorLoss):
        assert parse_part(type(part).__name__.lower(), family) == part


@pytest.mark.parametrize("loss", SCORE_LOSSES, ids=repr)
def test_the_default_learner_learns_under_a_loss(loss):
    X = np.random.default_rng(0).uniform(0, 1, (1000, 2))
    y = 20 + 100 * X[:, 0]
    model = rl.Classifier(loss) if loss.classifies else rl.Regressor(loss)
    report = model.partial_fit(X, y > 70 if loss.classifies else y).report()
    assert report.loss < report.baseline_loss / 3


@pytest.mark.parametrize("rule", RULES, ids=repr)
def test_a_rule_keeps_to_its_domain_and_its_bound_and_resumes_exactly(rule, tmp_path):
    """The loss is log-wealth on the simplex, as some rules there need, and otherwise linear."""
    domain, ratios = first_domain(rule), np.random.default_rng(0).uniform(0.5, 1, (200, 3))
    rows = ratios * [0.55, 0.4, 0.5]
    learner = rl.Learner(domain, 3, rule, radius=None if domain.bounded else 1)
    twin, plays = None, []
    for t, row in enumerate(rows):
        plays.append(play := learner.play())
        np.testing.assert_allclose(domain.nearest(play), play, atol=1e-9)
        gradient = -row / (play @ row) if domain == rl.domains.Simplex() else -row
        for one in filter(None, (learner, twin)):
            one.update(gradient)
        if t == 100:
            learner.save(tmp_path / "m.rgl")
            twin = rl.load(tmp_path / "m.rgl")
    np.testing.assert_array_equal(twin.play(), learner.play())
    # Any fixed play gives a floor under the regret. With these rows the best is plain to see.
    if domain == rl.domains.Simplex():
        regret = np.log(rows[:, 0] / (plays * rows).sum(axis=1)).sum()
    else:
        regret = np.linalg.norm(rows.sum(axis=0)) - np.vdot(plays, rows)
    report = learner.report()
    assert regret <= report.total_regret_at_most + 1e-9 * abs(regret)
    assert report.bound is None or regret <= report.total_bound


@pytest.mark.parametrize("domain", exported(rl.domains), ids=repr)
def test_a_domains_nearest_point_is_optimal_by_its_support(domain):
    points = np.random.default_rng(0).normal(size=(30, 4)) * 3
    nearest = np.array([domain.nearest(point) for point in points])
    for point, found in zip(points, nearest, strict=True):
        pull = point - found
        assert not pull.any() or domain.support(pull) == pytest.approx(pull @ found, abs=1e-9)
        assert np.linalg.norm(nearest - found, axis=1).max() <= domain.diameter(4) + 1e-9
