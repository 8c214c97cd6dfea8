"""Figures on real data. They run when REGRETLESS_DATA names its folder."""

import gzip
import zipfile

import numpy as np
import polars as pl
import pytest
from sklearn import compose, datasets, linear_model, metrics, pipeline, preprocessing

import regretless as rl

# The best progressive loss of Vowpal Wabbit and River over their step sizes, picked afterwards.
TUNED_PEERS = {
    "streams/elec2.csv.gz --target class": 0.2264,
    "streams/phishing.csv.gz --target is_phishing": 0.2706,
    "streams/adult-train.csv.gz --target 15": 0.3395,
    "streams/bike_hour.csv.gz --target cnt --ignore dteday,casual,registered": 112.0,
    "streams/california_housing.csv.gz --target median_house_value": 72_110,
    "experts/trump_approval.csv.gz --target five_thirty_eight": 1.416,
}


@pytest.fixture(scope="module")
def housing(data):
    table = pl.read_csv(data / "streams/california_housing.csv.gz")
    return table.drop("median_house_value"), table["median_house_value"].to_numpy()


def test_the_default_is_level_with_tuned_peers(data, cli):
    X, y = datasets.load_svmlight_file(str(data / "streams/a9a.libsvm.gz"))
    ratios = [rl.Classifier().partial_fit(X, y).report().loss / 0.3322]
    for command, peers in TUNED_PEERS.items():
        file, *options = command.split()
        report = cli("learn", data / file, *options, "--json").json
        ratios.append((report["rmse"] or report["loss"]) / peers)
    assert max(ratios) <= 1.01
    assert np.exp(np.mean(np.log(ratios))) <= 0.98


@pytest.mark.parametrize("order", [None, "latitude", "longitude"])
def test_the_steady_model_is_near_least_squares(housing, order):
    table, y = housing
    if order:
        table, y = table[table[order].arg_sort()], y[table[order].arg_sort()]
    held = np.random.default_rng(0).random(len(y)) < 0.2
    X = table.to_dummies("ocean_proximity").fill_null(strategy="mean").to_numpy()
    peer = linear_model.LinearRegression().fit(X[~held], y[~held]).predict(X[held])
    ours = rl.Regressor().partial_fit(table.filter(~held), y[~held]).predict(table.filter(held))
    rmse = metrics.root_mean_squared_error
    assert rmse(y[held], ours) <= 1.02 * rmse(y[held], peer)


@pytest.mark.parametrize("row", [0, 1, 2, 7, 31, 100, 10_000, 20_000])
def test_one_wild_cell_barely_harms_later_rows(housing, row):
    table, y = housing
    clean = rl.Regressor().learn(table, y)
    for column in [*table.columns[:-1], "target"]:
        spoilt = table.with_columns(target=y)
        spoilt[row, column] = 1e12
        played = rl.Regressor().learn(spoilt.drop("target"), spoilt["target"])
        # After a wild first target, the second row has nothing else to go by.
        later = slice(row + 1 + (row == 0 and column == "target"), None)
        assert np.linalg.norm((played - y)[later]) < 1.02 * np.linalg.norm((clean - y)[later])


@pytest.fixture(scope="module")
def adult(data):
    def read(part):
        text = gzip.decompress((data / f"streams/adult-{part}.csv.gz").read_bytes())
        text = text.replace(b", ", b",").replace(b"K.", b"K").strip()
        table = pl.read_csv(text, has_header=False).to_pandas()
        return table.iloc[:, :-1], table.iloc[:, -1]

    return read("train"), read("test")


def test_fit_on_adult(adult):
    (X, y), (X_test, y_test) = adult
    numbers = compose.make_column_selector(dtype_include="number")
    encode = compose.make_column_transformer(
        (preprocessing.StandardScaler(), numbers),
        remainder=preprocessing.OneHotEncoder(handle_unknown="ignore"),
    )
    peer = pipeline.make_pipeline(encode, linear_model.LogisticRegression(max_iter=1000))
    ours, theirs = (
        metrics.log_loss(y_test, model.fit(X, y).predict_proba(X_test))
        for model in (rl.Classifier(), peer)
    )
    assert ours <= 1.01 * theirs


def test_fit_on_segment(data):
    with zipfile.ZipFile(data / "streams/segment.csv.zip") as archive:
        table = pl.read_csv(archive.read(archive.namelist()[0]), infer_schema_length=None)
    X, y = table.drop("category").to_numpy(), table["category"].to_numpy()
    held = np.random.default_rng(0).random(len(y)) < 0.3
    scaler = preprocessing.StandardScaler()
    peer = pipeline.make_pipeline(scaler, linear_model.LogisticRegression(max_iter=1000))
    ours, theirs = (
        m.fit(X[~held], y[~held]).score(X[held], y[held]) for m in (rl.Classifier(), peer)
    )
    assert ours >= theirs - 0.02


@pytest.fixture(scope="module")
def bike(data):
    text = gzip.decompress((data / "streams/bike_hour.csv.gz").read_bytes()).replace(b" ", b"")
    table = pl.read_csv(text, infer_schema_length=None).drop_nulls("cnt")
    return table.drop("cnt", "casual", "registered", "dteday"), table["cnt"].to_numpy()


def hourly(**options):
    return rl.Regressor("poisson", categorical=["hr"], interact=[("hr", "workingday")], **options)


def test_bike_with_hours_crossed(bike):
    table, y = bike
    assert metrics.root_mean_squared_error(y, hourly().learn(table, y)) <= 47


def test_bike_with_late_labels_is_accurate_and_covers_every_hour(bike):
    (table, y), model = bike, hourly(delay=24)._started().model
    ends = np.empty((len(y), 2))
    played = model.learn(model.prepare(table, y), intervals=(0.9, ends))[:, 0]
    covered = (ends[:, 0] <= y) & (y <= ends[:, 1])
    assert metrics.root_mean_squared_error(y, played) < 59
    assert played.min() > 0
    assert 0.88 <= covered.mean() <= 0.92
    assert min(covered[table["hr"] == hour].mean() for hour in range(24)) >= 0.85


def test_adult_with_bins(adult):
    (X, y), (X_test, y_test) = adult
    model = rl.Classifier(bins=16).partial_fit(X, y)
    assert metrics.log_loss(y_test, model.predict_proba(X_test)) <= 0.295
    capital_gain = X.columns[10]
    assert capital_gain in model.explain(X_test).iloc[:, 1:].abs().mean().nlargest(4)


def test_insurance_with_exposure(data):
    table = pl.read_csv(data / "streams/insurance_car.csv.gz", infer_schema_length=None)
    y, exposure = table["numclaims"].to_numpy(), table["exposure"].to_numpy()
    table = table.drop("numclaims", "exposure", "clm", "claimcst0")
    X, test = table.to_dummies(pl.selectors.string()).to_numpy(), np.arange(len(y)) % 4 == 0
    peer = linear_model.PoissonRegressor(alpha=1e-4, solver="newton-cholesky")
    peer.fit(X[~test], (y / exposure)[~test], exposure[~test])
    model = rl.Regressor().partial_fit(table.filter(~test), y[~test], exposure=exposure[~test])
    ours, theirs = model.predict(table, exposure=exposure), peer.predict(X) * exposure
    deviance = metrics.mean_poisson_deviance
    counts = (
        rl.Regressor().partial_fit(table, y, exposure=exposure).predict(table, exposure=exposure)
    )
    assert counts.sum() / exposure.sum() == pytest.approx(0.155, rel=0.02)
    assert deviance(y[test], ours[test]) <= 1.005 * deviance(y[test], theirs[test])
