"""Layers: each forward pass beside its hand-written backward pass."""

from minibp.layers.activations import Activation, Exp, Linear, Log, ReLU, Sigmoid, Softmax, Tanh
from minibp.layers.base import Layer, Params
from minibp.layers.dense import Dense
from minibp.layers.dropout import Dropout
from minibp.layers.features import Feature, Features
from minibp.layers.initializers import Glorot, He, NguyenWidrow, Uniform
from minibp.layers.radial import Radial
from minibp.layers.rescale import Rescale
from minibp.layers.sum import Sum

__all__ = [
    "Activation",
    "Dense",
    "Dropout",
    "Exp",
    "Feature",
    "Features",
    "Glorot",
    "He",
    "Layer",
    "Linear",
    "Log",
    "NguyenWidrow",
    "Params",
    "Radial",
    "ReLU",
    "Rescale",
    "Sigmoid",
    "Softmax",
    "Sum",
    "Tanh",
    "Uniform",
]
