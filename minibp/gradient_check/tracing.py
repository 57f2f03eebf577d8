"""The intermediate values of one forward and backward pass, to compare with a hand calculation."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from minibp.data import Array, Data, drop_empty_rows
from minibp.layers import Layer, Params, chain
from minibp.losses import Loss
from minibp.network import Network
from minibp.objective import Objective
from minibp.objective.validation import check_inputs_and_targets
from minibp.optimizers.base import Optimizer
from minibp.training.criteria import MaxEpochs
from minibp.training.run import make_training_rng
from minibp.training.target_scaling import ScaledObjective
from minibp.training.trainer import Trainer


@dataclass(frozen=True, eq=False)
class LayerTrace:
    """One layer's `input` and `output`, dL/d output as `dy`, and dL/d params as `gradients`.

    `params` holds the layer's weights, and `updated_params` those after any optimizer's step.
    """

    layer: Layer
    input: Array
    output: Array
    dy: Array
    gradients: Params
    params: Params
    updated_params: Params | None


@dataclass(frozen=True, eq=False, repr=False)
class Trace:
    """The values of one forward and backward pass, as returned by `trace`.

    Printing it shows the values in the order in which they are computed.

    Parameters
    ----------
    layers : list of LayerTrace
        One record per layer, with the `layer`, its `input` and `output`, the derivative `dy` of
        the loss with respect to that output, and the `gradients` of its weights by name. `params`
        holds the weights, and `updated_params` those after the optimizer's step, or None.
    loss : float
        The value of the loss.
    update_description : str, default=""
        The heading of the optimizer's step, if there is one.
    """

    layers: list[LayerTrace]
    loss: float
    update_description: str = ""

    def __repr__(self) -> str:
        titled_records = [
            (f"  {index} {record.layer!r}", record) for index, record in enumerate(self.layers)
        ]
        lines = ["forward"]
        for title, record in titled_records:
            lines.append(title)
            lines.append(_format_array("input", record.input))
            lines.append(_format_array("output", record.output))
        lines += [f"loss {self.loss:.6g}", "backward"]
        for title, record in reversed(titled_records):
            lines.append(title)
            lines.append(_format_array("dL/dy", record.dy))
            for name, gradient in record.gradients.items():
                lines.append(_format_array(f"dL/d{name}", gradient))
        if self.update_description:
            lines.append(self.update_description)
        for title, record in titled_records:
            if record.updated_params:
                lines.append(title)
                for name, updated in record.updated_params.items():
                    lines.append(_format_array(f"old {name}", record.params[name]))
                    lines.append(_format_array("change", updated - record.params[name]))
                    lines.append(_format_array(f"new {name}", updated))
        return "\n".join(lines)


def trace(net: Network, loss: Loss, x: Data, y: Data, optimizer: Optimizer | None = None) -> Trace:
    """Record every intermediate value of one forward and backward pass.

    Parameters
    ----------
    net : Network
        The network to evaluate. It is not modified.
    loss : Loss
        The loss to differentiate.
    x : array-like of shape (n_samples, n_features)
        Inputs of the network.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        Targets.
    optimizer : Optimizer, default=None
        If given, the trace also has the weights before and after the first step that `Trainer.fit`
        takes with all of `x` as the batch. Stochastic layers then act as they do in that step.

    Returns
    -------
    Trace
        The loss, and each layer's input, output and gradients.
    """
    inputs, target = check_inputs_and_targets(net, loss, *drop_empty_rows(x, y))
    layers: chain.Chain = net.copy().chain
    updated_params: Sequence[Params | None] = [None] * len(layers)
    description = ""
    if optimizer is not None:
        updated_params, description = _take_step(net, loss, x, y, optimizer)
        widths = chain.compute_widths(layers, inputs.shape[1])
        rng = make_training_rng(net)
        training_layers = chain.make_training_layers(net.layers, widths, len(inputs), rng)
        layers = [(layer, params) for layer, (_, params) in zip(training_layers, layers)]
    tape = chain.forward(layers, inputs.astype(np.float64))
    output_gradients = chain.backward(layers, tape, loss.backward(tape[-1], target))
    records = []
    for index, ((layer, params), dy) in enumerate(zip(layers, output_gradients)):
        layer_input, layer_output = tape[index], tape[index + 1]
        gradients = layer.gradients(params, layer_input, layer_output, dy)
        records.append(
            LayerTrace(
                layer, layer_input, layer_output, dy, gradients, params, updated_params[index]
            )
        )
    return Trace(records, float(loss.value(tape[-1], target)), description)


def _take_step(
    net: Network, loss: Loss, x: Data, y: Data, optimizer: Optimizer
) -> tuple[Sequence[Params], str]:
    """Return each layer's weights after one full-batch step, and a heading for that step."""
    trainer = Trainer(loss, optimizer, MaxEpochs(1), progress=False)
    trainer.optimizer = copy.copy(optimizer)
    trainer.optimizer.batch_size = None
    updated_net = net.copy()
    trainer.fit(updated_net, x, y)
    description = f"update by {optimizer!r}"
    objective = ScaledObjective(Objective(net, loss, x, y))
    if objective.scaled is not objective.original:
        description += ", from the loss of the scaled targets"
    return updated_net.params, description


def _format_array(label: str, array: Array) -> str:
    prefix = f"      {label:7} "
    return prefix + np.array2string(np.asarray(array), precision=6, threshold=200, prefix=prefix)
