"""Checking that a network, a loss and data are compatible."""

import numpy as np

from minibp.data import Array, Data, as_array, check_instance, check_same_row_count
from minibp.layers import chain
from minibp.losses import Loss
from minibp.network import Network

_MIN_FLOAT32_RELATIVE_RANGE = 1e-5  # A narrower range keeps under two of float32's seven digits.


def check_inputs_and_targets(net: Network, loss: Loss, x: Data, y: Data) -> tuple[Array, Array]:
    """Return `x` as (n_samples, n_inputs) and `y` as (n_samples, n_outputs), both validated."""
    check_instance("net", net, Network, "mlp(2, 9, 1)")
    check_instance("loss", loss, Loss, "MSE()")
    _check_output_layer(net, loss)
    target = np.atleast_1d(as_array(y, "y", net.dtype.itemsize))
    inputs = net.check_inputs(x)
    with np.errstate(all="ignore"):
        n_out = net.predict(inputs[:1]).shape[1]
    if target.ndim == 1 and len(inputs) == 1 and len(target) == n_out:
        target = target[None]  # One sample with several outputs.
    check_same_row_count(inputs, target)
    target = loss.targets(target, n_out)
    if net.dtype == np.float32 and target.dtype != np.float32:
        _check_float32_resolution(target)
    return inputs, np.asfortranarray(target, net.dtype)


def _check_output_layer(net: Network, loss: Loss) -> None:
    """Reject a network that ends in the activation that `loss` applies itself."""
    output_layers = chain.find_output_layers(net.layers)
    if all(map(loss.includes_layer, output_layers)):
        layer_name = type(output_layers[0]).__name__
        raise ValueError(
            f"{type(loss).__name__} takes logits and converts them to probabilities itself, but "
            f"the network ends in {layer_name}. Train without that layer, and add it for "
            f"prediction: Network(net, {layer_name}())."
        )


def _check_float32_resolution(target: Array) -> None:
    """Reject a target column whose variation a cast to float32 would destroy."""
    low = target.min(axis=0).astype(float)
    high = target.max(axis=0).astype(float)
    is_unresolved = (low < high) & (high - low < _MIN_FLOAT32_RELATIVE_RANGE * abs(high))
    if is_unresolved.any():
        column = is_unresolved.argmax()
        raise ValueError(
            f"Column {column} of y varies too little around {high[column]:.6g} for float32 to "
            "represent: subtract its mean, or use a float64 network."
        )
