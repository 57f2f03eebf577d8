"""Run all benchmarks, or the named parts, and print their results as Markdown tables."""

import argparse
import importlib

PARTS = [
    "accuracy",
    "noise",
    "steps",
    "scale",
    "slopes",
    "experiments",
    "tables",
    "reading",
    "calls",
]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", default=PARTS, help=f"any of {', '.join(PARTS)}")
for part in parser.parse_args().parts:
    importlib.import_module(f"tests.benchmarks.{part}").main()
