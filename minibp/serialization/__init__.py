"""Saving and loading models. A file holds only arrays and JSON, so loading executes no code."""

import os
from collections.abc import Iterable
from typing import Any

from minibp.estimators import Classifier, Regressor
from minibp.layers import Layer
from minibp.losses import Loss
from minibp.network import Network
from minibp.serialization.archive import FORMAT_VERSION, read_archive, write_archive
from minibp.serialization.decoding import Decoder
from minibp.serialization.encoding import Encoder
from minibp.text import format_argument

__all__ = ["load", "save"]


def save(model: Network | Regressor | Classifier, path: str | os.PathLike[str]) -> None:
    """Save a network or a fitted estimator to a file.

    The write is atomic: if it fails or the process is killed, an existing file stays intact.

    Parameters
    ----------
    model : Network, Regressor or Classifier
        The model to save. A custom layer must either have no attributes, or be a dataclass whose
        fields are numbers, strings, arrays and layers.
    path : str or path-like
        The file to write. No extension is appended.

    Raises
    ------
    TypeError
        If `model` has another type, or holds an object that cannot be serialized.
    ValueError
        If `model` is an unfitted estimator, or `load` would reject the file.
    OSError
        If the write fails, or `path` is read-only or not a regular file, such as a pipe or device.
    """
    if type(model) not in (Network, Regressor, Classifier):
        raise TypeError(
            f"model must be a Network, Regressor or Classifier; got {format_argument(model)}. "
            "The argument order is save(model, path)."
        )
    encoder = Encoder()
    description = encoder.encode(model, "the model")
    # Decode once, so that a model that would not load is rejected while it is still in memory.
    try:
        Decoder(encoder.arrays, encoder.classes.values()).decode_model(description, FORMAT_VERSION)
    except ValueError as error:
        raise ValueError(f"Cannot save the model, because it would not load: {error}") from error
    write_archive(path, description, encoder.arrays)


def load(path: str | os.PathLike[str], layers: Iterable[type[Layer] | type[Loss]] = ()) -> Any:
    """Load a model from a file that `save` wrote.

    Parameters
    ----------
    path : str or path-like
        The file to read.
    layers : iterable of Layer or Loss subclasses, default=()
        The classes of the model's custom layers, and of an estimator's custom loss.

    Returns
    -------
    Network, Regressor or Classifier
        The saved model.

    Raises
    ------
    ValueError
        If the file is corrupt, is not a minibp model, has a newer format version, or uses a
        custom class that is not in `layers`.
    """
    custom_classes = list(layers)
    for custom_class in custom_classes:
        if not (isinstance(custom_class, type) and issubclass(custom_class, Layer | Loss)):
            raise TypeError(
                "layers must list subclasses of Layer or Loss, as in layers=[MyLayer]; "
                f"got {custom_classes}."
            )
    try:
        description, version, arrays = read_archive(path)
        return Decoder(arrays, custom_classes).decode_model(description, version)
    except ValueError as error:
        raise ValueError(f"Cannot load {os.fspath(path)!r}: {error}") from error
