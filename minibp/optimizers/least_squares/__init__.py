"""Levenberg–Marquardt and Bayesian regularization, with all of their internals."""
