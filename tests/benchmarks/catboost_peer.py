"""Run CatBoost in its own environment: python catboost_peer.py DIRECTORY.

The script reads train.csv, test.csv and job.json from DIRECTORY, and writes result.json there.
"""

import json
import sys
import time
from pathlib import Path

import catboost
import numpy as np
import pandas as pd


def read_features(path, categorical_columns):
    features = pd.read_csv(path, dtype=dict.fromkeys(categorical_columns, str))
    return features.fillna(dict.fromkeys(categorical_columns, "missing"))


def predict_interval(x_train, y_train, x_test, hyperparameters):
    """Return 95% prediction intervals, calibrated on the last quarter of the training rows."""
    fit_count = 3 * len(y_train) // 4
    model = catboost.CatBoostRegressor(loss_function="RMSEWithUncertainty", **hyperparameters)
    model.fit(x_train[:fit_count], y_train[:fit_count])

    mean, variance = model.predict(x_train[fit_count:]).T
    standardized_residuals = abs(y_train[fit_count:] - mean) / np.sqrt(variance)
    quantile = np.quantile(standardized_residuals, 0.95, method="higher")

    mean, variance = model.predict(x_test).T
    half_width = quantile * np.sqrt(variance)
    return np.array([mean - half_width, mean + half_width])


def main():
    directory = Path(sys.argv[1])
    job = json.loads((directory / "job.json").read_text())
    x_train = read_features(directory / "train.csv", job["categorical_columns"])
    x_test = read_features(directory / "test.csv", job["categorical_columns"])
    y_train = np.array(job["y_train"])
    hyperparameters = {
        "cat_features": job["categorical_columns"],
        "verbose": 0,
        "thread_count": 1,
        "allow_writing_files": False,
    }

    start_time = time.perf_counter()
    if job["task"] == "classification":
        model = catboost.CatBoostClassifier(**hyperparameters).fit(x_train, y_train)
        predictions = model.predict_proba(x_test)
    elif job["task"] == "regression":
        model = catboost.CatBoostRegressor(**hyperparameters).fit(x_train, y_train)
        predictions = model.predict(x_test)
    else:
        predictions = predict_interval(x_train, y_train, x_test, hyperparameters)
    duration = time.perf_counter() - start_time

    result = {"predictions": predictions.tolist(), "duration": duration}
    (directory / "result.json").write_text(json.dumps(result))


if __name__ == "__main__":
    main()
