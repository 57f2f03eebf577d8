"""minibp: a small back-propagation framework in which every backward pass is written by hand."""

from minibp.data import Array
from minibp.data.splitting import split
from minibp.layers import (
    Dense,
    Dropout,
    Exp,
    Feature,
    Features,
    Glorot,
    He,
    Layer,
    Linear,
    Log,
    NguyenWidrow,
    Params,
    Radial,
    ReLU,
    Rescale,
    Sigmoid,
    Softmax,
    Sum,
    Tanh,
    Uniform,
)
from minibp.losses import MSE, SSE, BinaryCrossEntropy, CrossEntropy, Huber, Loss
from minibp.network import Frozen, Network
from minibp.objective import Objective, Point
from minibp.optimizers.adam import Adam
from minibp.optimizers.base import FirstOrder, Optimizer, Search, Stalled
from minibp.optimizers.conjugate_gradient import ScaledConjugateGradient
from minibp.optimizers.gradient_descent import SGD, BatchGD, Momentum
from minibp.optimizers.lbfgs import LBFGS
from minibp.optimizers.least_squares.bayesian_regularization import BayesianRegularization
from minibp.optimizers.least_squares.levenberg_marquardt import LevenbergMarquardt
from minibp.optimizers.rprop import Rprop
from minibp.optimizers.wrappers import AdaptiveLR, Clipped, DecayingLR, Scheduled
from minibp.perceptron import mlp
from minibp.training.callbacks import Progress
from minibp.training.criteria import (
    EarlyStopping,
    GradientBelow,
    LossBelow,
    MaxAbsoluteError,
    MaxEpochs,
    MaxRelativeError,
    TimeLimit,
)
from minibp.training.run import DivergenceError, Result
from minibp.training.state import Criterion, State
from minibp.training.trainer import Trainer

# Modules that training does not need are imported on first use, which halves the import time.
lazy from minibp import plots
lazy from minibp.codegen import export
lazy from minibp.estimators import Classifier, DataWarning, ExtrapolationWarning, Regressor
lazy from minibp.gradient_check import GradientError, check_gradients, check_layer
lazy from minibp.gradient_check.tracing import Trace, trace
lazy from minibp.metrics import Evaluation, evaluate
lazy from minibp.serialization import load, save
lazy from minibp.training.comparison import Comparison, compare

__all__ = [
    "LBFGS",
    "MSE",
    "SGD",
    "SSE",
    "Adam",
    "AdaptiveLR",
    "Array",
    "BatchGD",
    "BayesianRegularization",
    "BinaryCrossEntropy",
    "Classifier",
    "Clipped",
    "Comparison",
    "Criterion",
    "CrossEntropy",
    "DataWarning",
    "DecayingLR",
    "Dense",
    "DivergenceError",
    "Dropout",
    "EarlyStopping",
    "Evaluation",
    "Exp",
    "ExtrapolationWarning",
    "Feature",
    "Features",
    "FirstOrder",
    "Frozen",
    "Glorot",
    "GradientBelow",
    "GradientError",
    "He",
    "Huber",
    "Layer",
    "LevenbergMarquardt",
    "Linear",
    "Log",
    "Loss",
    "LossBelow",
    "MaxAbsoluteError",
    "MaxEpochs",
    "MaxRelativeError",
    "Momentum",
    "Network",
    "NguyenWidrow",
    "Objective",
    "Optimizer",
    "Params",
    "Point",
    "Progress",
    "Radial",
    "ReLU",
    "Regressor",
    "Rescale",
    "Result",
    "Rprop",
    "ScaledConjugateGradient",
    "Scheduled",
    "Search",
    "Sigmoid",
    "Softmax",
    "Stalled",
    "State",
    "Sum",
    "Tanh",
    "TimeLimit",
    "Trace",
    "Trainer",
    "Uniform",
    "check_gradients",
    "check_layer",
    "compare",
    "evaluate",
    "export",
    "load",
    "mlp",
    "plots",
    "save",
    "split",
    "trace",
]
