"""The experiment of examples/sincos.py, over many seeds."""

import importlib
import sys
import time

import numpy as np

from tests.benchmarks.release import REPOSITORY_ROOT
from tests.benchmarks.report import print_header, print_row


def main() -> None:
    sys.path.append(str(REPOSITORY_ROOT / "examples"))
    sincos = importlib.import_module("sincos")

    print_header(
        "sin + cos: maximum relative error on the test points",
        "method",
        "seeds",
        "under 5%",
        "median error, %",
        "worst, %",
        "median epochs",
        "median ms",
    )
    methods = [("classic", sincos.train_classic, 9), ("improved", sincos.train_improved, 100)]
    for name, train_network, seed_count in methods:
        percent_errors = []
        epoch_counts = []
        milliseconds = []
        for seed in range(seed_count):
            start_time = time.perf_counter()
            net, results = train_network(seed)
            milliseconds.append(1e3 * (time.perf_counter() - start_time))
            epoch_counts.append(sum(result.epochs for result in results))
            _, max_relative_error = sincos.compute_max_errors(net, sincos.x_test)
            percent_errors.append(100 * max_relative_error)
        print_row(
            name,
            seed_count,
            sum(error < 5 for error in percent_errors),
            np.median(percent_errors),
            np.max(percent_errors),
            np.median(epoch_counts),
            np.median(milliseconds),
        )
