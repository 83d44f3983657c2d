"""Write `customers.csv`: 300 generated customers of three kinds, with entry errors and a gap."""

import numpy as np
import pandas as pd

rng = np.random.default_rng(0)
kind, size = rng.integers(3, size=300), rng.lognormal(0, 0.15, 300)
orders = np.rint(np.array([12, 40, 90])[kind] * size)
table = pd.DataFrame(
    {
        "plan": np.array(["basic", "plus", "business"])[kind],
        "since": pd.Timestamp("2024-01-01") - pd.to_timedelta(400 * kind + rng.integers(500, size=300), "D"),
        "age": np.rint(rng.normal(np.array([28, 52, 41])[kind], 5)),
        "orders": orders,
        "spent": np.round(orders * rng.normal(32, 2, 300), 2),
    },
    pd.Index([f"C{i:03}" for i in range(300)], name="customer_id"),
)
table.loc[["C011", "C074", "C203"], "age"] = -999  # a code for "not asked"
table.loc["C043", "spent"] *= 100  # entered in cents
table.loc["C150", "orders"] = np.nan

table = table.astype({"age": "Int64", "orders": "Int64"}).assign(spent=table["spent"].map("${:,.2f}".format))
table.to_csv("customers.csv")
print("Wrote customers.csv.")
