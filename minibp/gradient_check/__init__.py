"""Verification of hand-written derivatives: finite-difference checks, and a trace of one pass."""

from minibp.gradient_check.checks import check_gradients, check_layer
from minibp.gradient_check.finite_differences import GradientError

__all__ = ["GradientError", "check_gradients", "check_layer"]
