"""Summarize benchmark results, and print them as Markdown tables."""

import math
from collections.abc import Iterable


def format_cell(value: object) -> str:
    """Format a float to three significant digits, and any other value with `str`."""
    if isinstance(value, float):
        rounded = float(f"{value:.3g}")
        return f"{rounded:,g}"
    return str(value)


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(format_cell, cells)) + " |", flush=True)


def print_header(title: str, *column_names: str) -> None:
    print(f"\n### {title}\n")
    print_row(*column_names)
    print("|---" * len(column_names) + "|")


def compute_geometric_mean(values: Iterable[float]) -> float:
    logs = [math.log(value) for value in values]
    return math.exp(sum(logs) / len(logs))
