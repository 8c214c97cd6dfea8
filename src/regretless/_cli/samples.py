"""Made-up tables for trying each command: ``regretless demo --sample NAME``."""

import numpy as np
import polars as pl


def sample(name: str) -> str:
    """As CSV, the same each time."""
    make = {
        "customers": _customers,
        "metrics": _metrics,
        "forecasts": _forecasts,
        "prices": _prices,
    }
    return make[name](np.random.default_rng(0)).write_csv(float_precision=2)


def _customers(random: np.random.Generator, rows: int = 5000) -> pl.DataFrame:
    """New customers, those who call support and those on the monthly plan leave most."""
    plan = random.choice(["monthly", "yearly", "family"], rows)
    months, calls = random.integers(1, 73, rows), random.poisson(1.5, rows)
    fee = 30 + 40 * (plan == "family") - months / 8 + random.normal(0, 5, rows)
    leaves = 2 * (plan == "monthly") - months / 15 + calls - 1.5 > random.logistic(size=rows)
    ids = [f"C{row:05}" for row in range(rows)]
    columns = {"id": ids, "plan": plan, "months": months, "calls": calls, "fee": fee}
    return pl.DataFrame(columns | {"churned": np.where(leaves, "yes", "no")})


def _metrics(random: np.random.Generator, rows: int = 2000) -> pl.DataFrame:
    """A server's hourly load, with a daily pattern and one outage."""
    requests = 1000 - 600 * np.cos(np.arange(rows) * np.pi / 12) + random.normal(0, 30, rows)
    latency = 80 + requests / 50 + random.normal(0, 3, rows)
    requests[1210:1216] /= 10
    when = np.datetime_as_string(np.datetime64("2024-01-01T00:00") + 60 * np.arange(rows))
    return pl.DataFrame(
        {"when": when, "requests": requests.round().astype(int), "latency": latency}
    )


def _forecasts(random: np.random.Generator, rows: int = 730) -> pl.DataFrame:
    """Three forecasts of a daily load. The best one goes wrong halfway."""
    load = 500 + 80 * np.cos(np.arange(rows) * 2 * np.pi / 365) + random.normal(0, 20, rows)
    weather, calendar, vendor = load + random.normal(size=(3, rows)) * [[8], [15], [20]]
    weather[rows // 2 :] += 40
    return pl.DataFrame({"weather": weather, "calendar": calendar, "vendor": vendor, "load": load})


def _prices(random: np.random.Generator, rows: int = 1000) -> pl.DataFrame:
    """Independent random walks."""
    walks = np.exp(random.normal(0.0003, [0.015, 0.004, 0.02], (rows, 3)).cumsum(axis=0))
    return pl.DataFrame(100 * walks, ["stocks", "bonds", "oil"], orient="row")
