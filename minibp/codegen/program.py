"""The intermediate representation: a network as a language-independent list of steps."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from minibp.codegen.formula import Formula
from minibp.data import Array
from minibp.estimators.preprocessing.columns import Column
from minibp.layers import Dense, Features, Layer, Linear, Params, Radial, Softmax, Sum
from minibp.layers.chain import Chain
from minibp.layers.features import FEATURE_SHAPES
from minibp.layers.radial import compute_precision
from minibp.network import Frozen, Network


@dataclass(frozen=True)
class Vector:
    """A variable of the generated function, with `size` values per sample."""

    name: str
    size: int


@dataclass(frozen=True)
class Step:
    """The computation of one `layer`, which assigns the vector `y`."""

    layer: Layer
    y: Vector


@dataclass(frozen=True)
class DenseStep(Step):
    """y = W x + b. `W` and `b` name arrays of shape (n_out, n_in) and (n_out,)."""

    x: Vector
    W: str
    b: str


@dataclass(frozen=True)
class RadialStep(Step):
    """y = exp(scales ‖x - centres‖²).

    `centres` and `scales` name arrays of shape (n_out, n_in) and (n_out,).
    """

    x: Vector
    centres: str
    scales: str


@dataclass(frozen=True)
class FeaturesStep(Step):
    """Each element of y is a `Feature` of one element of x.

    `features` names an array with one row per output: (column, shape, centre, gain, low, high,
    fill), where shape is an index into `FEATURE_SHAPES`.
    """

    x: Vector
    features: str


@dataclass(frozen=True)
class SoftmaxStep(Step):
    """y = softmax(x)."""

    x: Vector


@dataclass(frozen=True)
class SumStep(Step):
    """y = the elementwise sum of `terms`."""

    terms: Sequence[Vector]


@dataclass(frozen=True)
class FormulaStep(Step):
    """y = `formula`, elementwise. `variables` maps its names to those of vectors and arrays."""

    formula: Formula
    variables: Mapping[str, str]


class Program:
    """The `steps` that compute a network's `output` vector from its `input` vector.

    `arrays` holds the constants by name, and `vectors` lists the variables that the steps assign.
    `input_names`, `output_names` and `columns` are used only in the header comment.
    """

    def __init__(
        self,
        network: Network,
        output_names: Sequence[str] | None = None,
        columns: Sequence[Column] = (),
    ) -> None:
        self.input_names = network.input_names
        self.output_names = output_names
        self.columns = columns
        # Network.predict rejects an input beyond max_abs_input, and NaN unless it imputes it.
        self.max_abs_input = float(np.finfo(network.dtype).max)
        self.allow_nan = network.fills_gaps
        self.arrays: dict[str, Array] = {}
        self.vectors: list[Vector] = []
        self.steps: list[Step] = []
        self.input = Vector("x", network.n_in or network.first_declared_width)
        self.output = self._translate_chain(network.chain, self.input)

    def _translate_chain(self, chain: Chain, x: Vector) -> Vector:
        """Append the steps of each layer of `chain`, and return the last layer's output."""
        # Keyed by method, so a subclass that overrides forward is never exported as its parent.
        translators: dict[Any, Callable[[Any, Params, Vector], Vector]] = {
            Dense.forward: self._translate_dense,
            Frozen.forward: lambda layer, params, x: self._translate_chain(layer.network.chain, x),
            Features.forward: self._translate_features,
            Radial.forward: self._translate_radial,
            Linear.forward: lambda layer, params, x: x,
            Softmax.forward: self._translate_softmax,
            Sum.forward: self._translate_sum,
        }
        for layer, params in chain:
            translate_layer = translators.get(type(layer).forward, self._translate_formula)
            x = translate_layer(layer, params, x)
        return x

    def _add_vector(self, size: int) -> Vector:
        """Declare the next intermediate vector: h1, h2 and so on."""
        vector = Vector(f"h{len(self.vectors) + 1}", size)
        self.vectors.append(vector)
        return vector

    def _add_array(self, prefix: str, values: Array) -> str:
        """Store a constant array and return its name, which ends in the latest vector's number."""
        if not np.isfinite(values).all():
            raise ValueError("The network cannot be exported: some of its weights are not finite.")
        if not prefix.isascii():
            prefix = f"p{len(self.arrays)}"
        name = f"{prefix}_{len(self.vectors)}"
        self.arrays[name] = values
        return name

    def _translate_dense(self, layer: Dense, params: Params, x: Vector) -> Vector:
        y = self._add_vector(layer.n_out)
        W = self._add_array("W", params["W"].T)
        b = self._add_array("b", params.get("b", np.zeros(y.size)))
        self.steps.append(DenseStep(layer, y, x, W, b))
        return y

    def _translate_radial(self, layer: Radial, params: Params, x: Vector) -> Vector:
        y = self._add_vector(layer.n_out)
        centres = self._add_array("centres", params["centres"].T)
        scales = self._add_array("scales", -compute_precision(params) / 2)
        self.steps.append(RadialStep(layer, y, x, centres, scales))
        return y

    def _translate_features(self, layer: Features, params: Params, x: Vector) -> Vector:
        y = self._add_vector(layer.n_out)
        rows = [
            (column_index, FEATURE_SHAPES.index(shape), centre, gain, low, high, fill)
            for column_index, shape, centre, gain, low, high, fill in layer.features
        ]
        features = self._add_array("F", np.array(rows, float))
        self.steps.append(FeaturesStep(layer, y, x, features))
        return y

    def _translate_softmax(self, layer: Softmax, params: Params, x: Vector) -> Vector:
        y = self._add_vector(x.size)
        self.steps.append(SoftmaxStep(layer, y, x))
        return y

    def _translate_sum(self, layer: Sum, params: Params, x: Vector) -> Vector:
        terms = [self._translate_chain(branch, x) for branch in layer.get_chains(params)]
        y = self._add_vector(terms[0].size)
        self.steps.append(SumStep(layer, y, terms))
        return y

    def _translate_formula(self, layer: Layer, params: Params, x: Vector) -> Vector:
        formula = Formula(layer, params, x.size)
        y = self._add_vector(x.size)
        variables = {"x": x.name}
        for name, values in formula.constants.items():
            variables[name] = self._add_array(name, np.broadcast_to(values, y.size))
        self.steps.append(FormulaStep(layer, y, formula, variables))
        return y
