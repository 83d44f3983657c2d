"""A made-up table of patients, whose columns are tied together as real ones are."""

import numpy as np
import pandas as pd


def patients(n=600, seed=0):
    """Measurements, amounts, a count, a rating, a category and a date."""
    rng = np.random.default_rng(seed)
    size, strain = rng.normal(size=(2, n))
    ward = np.digitize(strain + rng.normal(0, 0.2, n), [-0.5, 0.5])
    columns = {
        "height": (170 + 9 * size + rng.normal(0, 2, n)).round(),
        "weight": np.exp(4.3 + 0.15 * size + rng.normal(0, 0.04, n)).round(1),
        "pressure": (125 + 12 * strain + rng.normal(0, 4, n)).round(),
        "glucose": np.exp(1.7 + 0.2 * strain + rng.normal(0, 0.05, n)).round(2),
        "cost": np.exp(7 + strain + rng.normal(0, 0.3, n)).round(2),
        "visits": rng.poisson(np.exp(1 + 0.6 * strain)).astype(float),
        "rating": np.digitize(size, [-1, -0.3, 0.3, 1]) + 1.0,
        "ward": np.array(["west", "east", "north"], dtype=object)[ward],
        "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=n), "D"),
    }
    return pd.DataFrame(columns, pd.Index([f"p{i}" for i in range(n)], name="patient"))


def as_views(table):
    return {"body": table.iloc[:, :4], "care": table.iloc[:, 4:]}
