"""The public gradient checks, of one layer or of a whole network with its loss."""

import numpy as np

from minibp.data import Array, Data, drop_empty_rows
from minibp.gradient_check.finite_differences import GradientError, draw_sorted_indices
from minibp.gradient_check.layers import check_layer_derivatives
from minibp.gradient_check.losses import check_loss_derivatives
from minibp.layers import Layer, Params, chain
from minibp.losses import Loss
from minibp.network import Network
from minibp.objective.validation import check_inputs_and_targets

_MAX_CHECKED_ROWS = 50  # The maximum number of rows checked, drawn with a fixed seed.
_MAX_PERTURBATION = 0.3  # The maximum relative change of a weight for the second check.
_FALLBACK_INPUT_RANGE = (0.2, 1)  # The range of the inputs that replace inconclusive ones.


def check_layer(layer: Layer, x: Data) -> float:
    """Compare the derivatives of a layer with central differences.

    `backward`, `gradients` and `sample_gradients` are checked at the initial weights and at
    perturbed ones, in float64, on at most 50 rows and 500 entries of each array. Where the layer
    is not differentiable, as ReLU at 0, any value between the one-sided derivatives passes. The
    result of a stochastic layer's `make_training_layer` is checked too.

    Parameters
    ----------
    layer : Layer
        The layer to check.
    x : array-like of shape (n_samples, n_in)
        Inputs at which the derivatives are evaluated.

    Returns
    -------
    float
        The largest relative error.

    Raises
    ------
    GradientError
        If a relative error is above 1e-5; if the layer modifies its arguments, keeps state or
        lets rows interact; or if every derivative is zero at `x`.

    Examples
    --------
    >>> import minibp as bp
    >>> check_layer(bp.Tanh(), [[0.5, -1.0]]) < 1e-7
    True
    """
    net = Network(layer, seed=0)
    return _check_network(net, net.check_inputs(x))


def check_gradients(net: Network, loss: Loss, x: Data, y: Data) -> float:
    """Compare the derivatives of every layer and of the loss with central differences.

    Each layer is checked as by `check_layer`, on the inputs that it receives in the network. If
    all its derivatives are zero there, it is checked on inputs near 1 instead. The checks of the
    loss cover `backward`, `mean`, `row_values` and, if it is defined, `curvature`.

    Parameters
    ----------
    net : Network
        The network to check. It is not modified.
    loss : Loss
        The loss to check.
    x : array-like of shape (n_samples, n_features)
        Inputs of the network.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        Targets.

    Returns
    -------
    float
        The largest relative error.

    Raises
    ------
    GradientError
        If a layer or the loss fails a check.
    """
    inputs, target = check_inputs_and_targets(net, loss, *drop_empty_rows(x, y))
    return _check_network(net, inputs, loss, target)


def _check_network(
    net: Network, x: Array, loss: Loss | None = None, target: Array | None = None
) -> float:
    """Return the largest relative error, at the network's weights and at perturbed ones."""
    rng = np.random.default_rng(0)
    row_indices = draw_sorted_indices(rng, len(x), _MAX_CHECKED_ROWS)
    # It takes two rows to distinguish a mean from a sum, or to detect that rows interact.
    row_indices = np.resize(row_indices, max(len(row_indices), 2))
    w = net.weights.astype(np.float64)
    # At weights that are all 1 or all 0, a missing factor would pass.
    perturbations = rng.uniform(-_MAX_PERTURBATION, _MAX_PERTURBATION, w.size)
    perturbed_w = w + np.where(w == 0, 1, w) * perturbations
    errors = []
    with np.errstate(all="ignore"):
        for weights in (w, perturbed_w):
            activations: Array = x[row_indices].astype(np.float64)
            for index, (layer, params) in enumerate(net.bind_weights(weights)):
                name = f"Layer {index}, {type(layer).__name__}"
                error, is_conclusive = check_layer_derivatives(
                    name, layer, params, activations, rng
                )
                if not is_conclusive and loss is not None:
                    inputs_near_one = rng.uniform(*_FALLBACK_INPUT_RANGE, activations.shape)
                    error, is_conclusive = check_layer_derivatives(
                        name, layer, params, inputs_near_one, rng
                    )
                    is_conclusive |= _is_zero_derivative_allowed(net, index, layer)
                if not is_conclusive and weights is perturbed_w:
                    raise GradientError(
                        f"{name}: every derivative is zero or below rounding error, so nothing "
                        f"was compared. Its inputs range from {activations.min():.4g} to "
                        f"{activations.max():.4g}: pass an x at which its output varies, such as "
                        "values near 1."
                    )
                errors.append(error)
                errors.append(_check_training_layer(name, layer, params, activations, rng))
                activations = layer.forward(params, activations).copy()
            if loss is not None and target is not None:
                checked_target = target[row_indices].astype(np.float64)
                errors.append(check_loss_derivatives(loss, activations, checked_target, rng))
    return max(errors)


def _check_training_layer(
    name: str, layer: Layer, params: Params, x: Array, rng: np.random.Generator
) -> float:
    """Return the largest relative error of one draw of a stochastic `layer`, or else 0."""
    (training_layer,) = chain.make_training_layers([layer], [x.shape[1]], len(x), rng)
    if training_layer is layer:
        return 0.0
    # Its draws are for exactly these rows, and only second-order optimizers take rows one by one.
    error, _ = check_layer_derivatives(
        f"{name}, in training", training_layer, params, x, rng, check_sample_gradients=False
    )
    return error


def _is_zero_derivative_allowed(net: Network, index: int, layer: Layer) -> bool:
    """Return True if `layer`, at `index` in `net`, may be correct with all derivatives zero."""
    # Training never back-propagates through the leading fixed layers, which may round their inputs.
    if index < len(net.fixed_chain):
        return True
    # A Rescale with a gain of 0 is constant, and so is the probability of a single class.
    return all(
        output_layer.only_rescales or output_layer.gives_probabilities
        for output_layer in chain.find_output_layers([layer])
    )
