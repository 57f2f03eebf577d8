"""Forecast a time series one step ahead from lagged values, and compare with a naive forecast."""

import numpy as np

import minibp as bp

SEED = 0
LAG_COUNT = 4

# A synthetic population that oscillates, with random shocks.
rng = np.random.default_rng(SEED)
series = [0.5, 0.6]
for shock in rng.normal(0, 0.04, 400):
    series.append(series[-1] * np.exp(1.3 * (1 - series[-2]) + shock))

windows = np.lib.stride_tricks.sliding_window_view(series, LAG_COUNT + 1)
x, y = windows[:, :-1], windows[:, -1]
# Split in time order: shuffling would leak future values into the training set.
(x_train, y_train), (x_test, y_test) = bp.split(x, y, validation=0, test=0.2, shuffle=False)
model = bp.Regressor(random_state=SEED).fit(x_train, y_train)

naive_forecast = x_test[:, -1]  # Repeat the last observed value.
print(f"test RMSE, Regressor:      {bp.evaluate(model, x_test, y_test).rmse:.3f}")
print(f"test RMSE, naive forecast: {np.sqrt(np.mean((naive_forecast - y_test) ** 2)):.3f}")

figure = bp.plots.by_row(model, x_test, y_test)
low, high = model.predict_interval(x_test)
figure.axes[0].fill_between(range(len(y_test)), low, high, alpha=0.25)
figure.savefig("forecast.png")
