"""Loss functions: each value beside its hand-written derivatives."""

from minibp.losses.base import Loss
from minibp.losses.classification import BinaryCrossEntropy, CrossEntropy
from minibp.losses.regression import MSE, SSE, Huber

__all__ = ["MSE", "SSE", "BinaryCrossEntropy", "CrossEntropy", "Huber", "Loss"]
