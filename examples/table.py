"""Fit a pandas DataFrame with categories and missing values; get intervals and a report."""

import numpy as np
import pandas as pd

import minibp as bp

SEED = 0

# Synthetic runs of a reactor. Load your own data with pd.read_csv or pd.read_excel.
rng = np.random.default_rng(SEED)
ranges = {"temperature": (300, 400), "pressure": (1e5, 9e5), "minutes": (5, 60)}
data = pd.DataFrame({name: rng.uniform(low, high, 500) for name, (low, high) in ranges.items()})
data["catalyst"] = rng.choice(["nickel", "platinum", "none"], 500)
data["shift"] = rng.choice(["day", "night"], 500)
max_yield = data["catalyst"].map({"nickel": 65, "platinum": 85, "none": 30})
temperature_factor = np.exp(-(((data["temperature"] - 360) / 40) ** 2))
time_factor = 1 - np.exp(-data["minutes"] / 15)
data["yield"] = max_yield * temperature_factor * time_factor + data["pressure"] / 1e5
data["yield"] *= rng.normal(1, 0.05, 500)
data.loc[rng.random(500) < 0.1, "pressure"] = np.nan  # The pressure gauge sometimes failed.

x, y = data.drop(columns="yield"), data["yield"]
(x_train, y_train), (x_test, y_test) = bp.split(x, y, validation=0, test=0.3, seed=SEED)
model = bp.Regressor(random_state=SEED).fit(x_train, y_train)
print(model.summary(), "On the test set:", bp.evaluate(model, x_test, y_test), sep="\n\n")

low, high = model.predict_interval(x_test, level=0.95)
predictions = x_test.assign(actual=y_test, predicted=model.predict(x_test), low=low, high=high)
print(predictions.head().round(1))
bp.plots.report(model, x_test, y_test).savefig("table.png")
