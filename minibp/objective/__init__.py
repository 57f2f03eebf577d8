"""The loss of a network on data as a function of the flat weights, with its derivatives."""

from minibp.objective.gauss_newton import GaussNewton
from minibp.objective.objective import Objective
from minibp.objective.point import NonFiniteGradientError, Point

__all__ = ["GaussNewton", "NonFiniteGradientError", "Objective", "Point"]
