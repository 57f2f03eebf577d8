"""Fit a sensor's calibration curve, save the model, load it, and export it to C."""

import argparse
from pathlib import Path

import numpy as np

import minibp as bp

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", type=Path, default=Path("build"), help="the output directory")
output_directory = parser.parse_args().out
output_directory.mkdir(parents=True, exist_ok=True)

ohms = np.geomspace(1e3, 3e4, 60)[:, None]  # The resistance of a thermistor.
celsius = 1 / (1 / 298.15 + np.log(ohms[:, 0] / 1e4) / 3950) - 273.15
model = bp.Regressor(hidden=6, members=2).fit(ohms, celsius)  # Small, for a microcontroller.

model_path = output_directory / "thermistor.npz"
bp.save(model, model_path)
loaded_model = bp.load(model_path)
is_identical = np.array_equal(loaded_model.predict(ohms), model.predict(ohms))
print("the loaded model's predictions are identical:", is_identical)
print(f"10 kOhm is {loaded_model.predict([[1e4]])[0]:.3f} C")

source_path = output_directory / "thermistor.c"
source_path.write_text(bp.export(loaded_model, "c", name="celsius"), encoding="utf-8")
print(f"wrote {source_path}, with void celsius(const double *x, double *y)")
