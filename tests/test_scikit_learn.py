import copy
import pickle
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.inspection import permutation_importance
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import regretless as rl

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {"size": RANDOM.normal(size=400), "noise": RANDOM.normal(size=400)}
    | {"town": RANDOM.choice(["a", "b", "c"], 400)}
)
NUMBERS = TABLE[["size", "noise"]].to_numpy()
PRICE = (2 * TABLE["size"] + (TABLE["town"] == "a") + RANDOM.normal(0, 0.1, 400)).to_numpy()
LABEL = np.where(PRICE > 0, "dear", "cheap")
KINDS = {
    "classifier": (rl.Classifier(), [LABEL]),
    "regressor": (rl.Regressor(), [PRICE]),
    "detector": (rl.Detector(0.1), []),
}

ONE_BIG_STEP = dict.fromkeys(
    [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")],
    "a row of weight 3 is one step, and three copies of it are three steps at shuffled places",
)
NO_ALARM_IS_OWED = dict.fromkeys(
    ["check_outliers_train", "check_outliers_fit_predict"],
    "they want an alarm among 300 ordinary rows, which at a rate of 0.01 is a matter of chance",
)


@pytest.fixture(params=KINDS)
def kind(request):
    """An estimator that has learnt nothing, and a list of its targets, if it takes any."""
    estimator, targets = KINDS[request.param]
    return clone(estimator), targets


def learnt(estimator, targets):
    out = estimator.learn(TABLE, *targets)
    return out if targets else out.p_value


@pytest.mark.parametrize(
    ("estimator", "excuses"),
    [
        (rl.Classifier(), ONE_BIG_STEP),
        (rl.Regressor(), ONE_BIG_STEP),
        (rl.Detector(), NO_ALARM_IS_OWED),
        (rl.Detector(rate=0.1), {}),
    ],
    ids=["Classifier", "Regressor", "Detector", "Detector at 0.1"],
)
def test_scikit_learns_own_checks(estimator, excuses):
    results = check_estimator(estimator, expected_failed_checks=excuses, on_skip=None)
    assert {r["check_name"] for r in results if r["status"] == "xfail"} == excuses.keys()


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_pipeline_hands_on_named_columns(kind, library):
    estimator, targets = kind
    prepare = make_column_transformer(
        (StandardScaler(), ["size", "noise"]), (OneHotEncoder(sparse_output=False), ["town"])
    )
    plain = clone(prepare).fit_transform(TABLE)
    pipeline = make_pipeline(prepare, estimator).set_output(transform=library).fit(TABLE, *targets)
    assert_array_equal(estimator.feature_names_in_, prepare.get_feature_names_out())
    alone = clone(estimator).fit(plain, *targets)
    assert_array_equal(pipeline.predict(TABLE), alone.predict(plain))


@pytest.mark.parametrize("X", [NUMBERS, NUMBERS.astype(object), pd.DataFrame(NUMBERS)])
def test_positions_are_not_feature_names(kind, X):
    estimator = kind[0].fit(X, *kind[1])
    assert (estimator.n_features_in_, hasattr(estimator, "feature_names_in_")) == (2, False)


def test_a_search_reaches_a_rules_step_through_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), rl.Regressor(rule=rl.rules.OGD()))
    search = GridSearchCV(pipeline, {"regressor__rule__step": [1e-7, 0.01, 1e-6]}, cv=3)
    assert search.fit(NUMBERS, PRICE).best_estimator_[-1].rule.step == 0.01
    assert search.best_score_ > 0.9
    assert pipeline[-1].rule == rl.rules.OGD()


def test_a_search_reaches_a_detectors_model():
    clusters = RANDOM.normal(0, 0.1, (600, 2)) + RANDOM.choice([-3, 3], (600, 1))
    clusters[::30] = RANDOM.normal(0, 0.1, (20, 2))  # between the two, where one centre would be
    truth = np.where(np.arange(600) % 30, 1, -1)
    detector = rl.Detector(0.1, rl.anomaly.KMeans())
    search = GridSearchCV(detector, {"model__k": [1, 2]}, scoring="roc_auc", cv=2)
    assert search.fit(clusters, truth).best_params_ == {"model__k": 2}


@pytest.mark.parametrize(
    ("estimator", "key"),
    [
        (rl.Regressor(), "rule__step"),
        (rl.Classifier(rule="ogd"), "rule__step"),
        (rl.Regressor(), "loss__threshold"),
        (rl.Regressor(), "domain__radius"),
        (rl.Detector(), "model__k"),
    ],
)
def test_setting_a_part_that_is_not_there_says_what_to_give(estimator, key):
    with pytest.raises(rl.InputError, match=f"{key} needs a .* such as") as refusal:
        estimator.set_params(**{key: 2})
    name, example = str(refusal.value).split("such as ")[1].split("=")
    estimator.set_params(**{key: 2, name: eval(example, {"regretless": rl})})
    assert estimator.get_params()[key] == 2


def test_folds_in_other_processes_score_the_same():
    arguments = rl.Classifier(), TABLE, LABEL
    here = cross_val_score(*arguments, scoring="neg_log_loss", cv=2)
    assert_array_equal(cross_val_score(*arguments, scoring="neg_log_loss", cv=2, n_jobs=2), here)
    assert here.min() > -0.2


def test_calibration_and_permutation_importance_take_text_columns():
    assert (
        CalibratedClassifierCV(rl.Classifier(), cv=2).fit(TABLE, LABEL).score(TABLE, LABEL) > 0.95
    )
    found = permutation_importance(rl.Regressor().fit(TABLE, PRICE), TABLE, PRICE, random_state=0)
    assert list(TABLE.columns[found.importances_mean.argsort()]) == ["noise", "town", "size"]


def test_sample_weights_are_routed():
    is_sound = np.arange(400) % 2
    y, folds = np.where(is_sound, PRICE, -PRICE), KFold(2)
    with config_context(enable_metadata_routing=True):
        model = rl.Regressor().set_fit_request(sample_weight=True)
        model.set_score_request(sample_weight=True)
        found = cross_validate(model, TABLE, y, cv=folds, params={"sample_weight": is_sound})
    assert found["test_score"].min() > 0.95


def through_a_memory_map(estimator, folder):
    joblib.dump(estimator, folder / "model.joblib")
    return joblib.load(folder / "model.joblib", mmap_mode="r")


@pytest.mark.parametrize(
    "duplicate",
    [
        lambda estimator, _: copy.deepcopy(estimator),
        lambda estimator, _: pickle.loads(pickle.dumps(estimator)),
        through_a_memory_map,
    ],
    ids=["deepcopy", "pickle", "joblib"],
)
def test_a_copy_goes_on_exactly_and_shares_nothing(kind, duplicate, tmp_path):
    estimator, targets = kind
    twin = duplicate(estimator.fit(TABLE, *targets), tmp_path)
    assert_array_equal(twin.predict(TABLE), estimator.predict(TABLE))
    assert_array_equal(learnt(twin, targets), learnt(estimator, targets))


def test_a_pickle_goes_on_exactly_in_a_new_process():
    jobs = [(clone(model).partial_fit(TABLE, *y), (TABLE, *y)) for model, y in KINDS.values()]
    code = (
        "import pickle, sys; jobs = pickle.load(sys.stdin.buffer);"
        "pickle.dump([model.partial_fit(*data) for model, data in jobs], sys.stdout.buffer)"
    )
    run = subprocess.run(
        [sys.executable, "-c", code], input=pickle.dumps(jobs), capture_output=True, check=True
    )
    for (here, data), there in zip(jobs, pickle.loads(run.stdout), strict=True):
        assert_array_equal(learnt(there, data[1:]), learnt(here.partial_fit(*data), data[1:]))


def test_a_seed_may_be_a_random_state(kind):
    estimator, targets = kind
    first, second = (
        clone(estimator).set_params(random_state=np.random.RandomState(3)).fit(TABLE, *targets)
        for _ in range(2)
    )
    assert_array_equal(learnt(first, targets), learnt(second, targets))


def test_a_notebook_can_show_a_detector_with_a_key():
    detector = rl.Detector(by="town").fit(TABLE)
    assert "n_features_in_" in detector._repr_html_()
    assert "offset_" not in dir(detector)
    assert list(detector.feature_names_in_) == ["town", "size", "noise"]
