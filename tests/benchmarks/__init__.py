"""Benchmarks: run them all with ``python -m tests.benchmarks``."""
