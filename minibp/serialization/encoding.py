"""Serialization: from a model to a JSON description and a list of arrays."""

import dataclasses
import datetime
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from minibp.data.adapters import unwrap_pandas_time
from minibp.estimators.base import get_fitted_network
from minibp.layers import Dense, Feature, Layer
from minibp.losses import Loss
from minibp.network import Network
from minibp.serialization.schema import (
    BUILT_IN_CLASSES,
    BUILT_IN_INITIALIZERS,
    FITTED_ATTRIBUTES,
    RECORDS,
    STRING_PARSERS,
)


class Encoder:
    """Converts objects to JSON values, and collects the `arrays` and `classes` they refer to."""

    def __init__(self) -> None:
        self.arrays: list[NDArray[Any]] = []
        self.classes: dict[str, type] = {}

    def encode(self, value: Any, location: str) -> Any:
        """Return `value` as a JSON value. The first key of a JSON object tags its type.

        `location` names the value in error messages, as in "seed of the network".
        """
        value_type = type(value)
        if value is None or value_type in (bool, int, str):
            return value
        if value_type is float:
            return value if math.isfinite(value) else {"float": str(value)}
        if value_type in (tuple, Feature):
            return [self.encode(item, location) for item in value]
        if value_type is list:
            return {"list": [self.encode(item, location) for item in value]}
        if value_type is dict:
            return {"dict": self.encode(tuple(value.items()), location)}
        if value_type is np.ndarray or isinstance(value, np.generic):
            return self._encode_array(value, location)
        if value_type is Network:
            return self._encode_network(value)
        if value_type in FITTED_ATTRIBUTES:
            return self._encode_estimator(value, location)
        for name, (record_class, attribute_by_key) in RECORDS.items():
            if value_type is record_class:
                fields = _get_attributes(value, attribute_by_key)
                return {"record": name, "fields": self._encode_fields(fields, value_type.__name__)}
        if value_type in STRING_PARSERS:
            return {"spelt": str(value), "type": value_type.__name__}
        if value_type is datetime.timedelta:
            return {"timedelta": [value.days, value.seconds, value.microseconds]}
        if value_type is np.random.RandomState:
            return {"random_state": self.encode(value.get_state(legacy=False), location)}
        if value_type in BUILT_IN_CLASSES or isinstance(value, Layer | Loss):
            return self._encode_instance(value)
        raise TypeError(
            f"Cannot save {location}: the type {value_type.__name__} is not supported. Use "
            "numbers, strings, arrays, layers, or lists, tuples and dicts of those."
        )

    def _encode_fields(self, fields: dict[str, Any], owner: str) -> dict[str, Any]:
        return {key: self.encode(value, f"{key} of {owner}") for key, value in fields.items()}

    def _encode_array(self, array: Any, location: str) -> Any:
        """Encode a numpy array or scalar as its index in `arrays`."""
        # pandas gives string labels as an object array, which numpy would pickle.
        if array.dtype == object:
            return {"objects": self.encode(tuple(array.flat), location), "shape": list(array.shape)}
        if array.dtype.kind not in "biufcSUMm":
            raise TypeError(
                f"Cannot save {location}: arrays of dtype {array.dtype} are not supported."
            )
        self.arrays.append(np.asarray(array))
        tag = "scalar" if isinstance(array, np.generic) else "array"
        return {tag: len(self.arrays) - 1}

    def _encode_network(self, net: Network) -> Any:
        shapes = tuple(
            tuple((name, array.shape) for name, array in params.items()) for params in net.params
        )
        fields = {
            "layers": net.layers,
            "seed": net.seed,
            "input_names": net.input_names,
            "binary_logits": net.binary_logits,
            "weights": net.weights,
            "shapes": shapes,
        }
        return {"network": self._encode_fields(fields, "the network")}

    def _encode_estimator(self, estimator: Any, location: str) -> Any:
        get_fitted_network(estimator)  # Raises NotFittedError before fit.
        fitted = _get_attributes(estimator, FITTED_ATTRIBUTES[type(estimator)])
        if "classes_" in fitted and estimator.classes_.dtype.kind in "OT":  # object or StringDType
            labels = map(_to_serializable_label, estimator.classes_)
            fitted["classes_"] = np.fromiter(labels, object)
        return {
            "estimator": type(estimator).__name__,
            "settings": self._encode_fields(estimator.get_params(), location),
            "fitted": self._encode_fields(fitted, location),
        }

    def _encode_instance(self, instance: Any) -> Any:
        """Encode a layer, loss or initializer by its dataclass fields."""
        cls = type(instance)
        name = cls.__name__
        if self.classes.setdefault(name, cls) is not cls:
            raise ValueError(f"Cannot save two different classes named {name}: rename one.")
        fields = {}
        if dataclasses.is_dataclass(instance):
            for field in dataclasses.fields(instance):
                if field.init:
                    fields[field.name] = getattr(instance, field.name)
        # A custom initializer may be any function. It only drew the initial weights, so omit it.
        if isinstance(instance, Dense) and type(instance.init) not in BUILT_IN_INITIALIZERS:
            del fields["init"]
        encoded_fields = self._encode_fields(fields, name)
        is_custom = cls not in BUILT_IN_CLASSES
        if is_custom:
            _check_round_trip(instance, fields)
        return {"class": name, "own": is_custom, "fields": encoded_fields}


def _get_attributes(instance: object, attribute_by_key: dict[str, str]) -> dict[str, Any]:
    """Return the attribute values of `instance` by file key."""
    return {key: getattr(instance, attribute) for key, attribute in attribute_by_key.items()}


def _to_serializable_label(label: Any) -> Any:
    """Return a class label unchanged if its type can be saved, and otherwise as a string."""
    if isinstance(label, datetime.datetime | datetime.timedelta):
        # Convert subclasses, such as pandas.Timestamp. Only numpy's types can keep nanoseconds.
        base_label = (
            datetime.datetime.combine(label.date(), label.timetz())
            if isinstance(label, datetime.datetime)
            else datetime.timedelta(label.days, label.seconds, label.microseconds)
        )
        return base_label if label == base_label else unwrap_pandas_time(label)
    if type(label) in (bool, int, float, str, *STRING_PARSERS) or isinstance(label, np.generic):
        return label
    return str(label)


def _check_round_trip(instance: Any, fields: dict[str, Any]) -> None:
    """Raise TypeError unless `fields` alone reconstruct a custom layer or loss."""
    name = type(instance).__name__
    hint = f"Make {name} a dataclass, with all its configuration as fields."
    if not dataclasses.is_dataclass(instance) and vars(instance):
        raise TypeError(
            f"Cannot save {name}: it is not a dataclass, but has the attributes "
            f"{list(vars(instance))}. {hint}"
        )
    try:
        reconstructed = type(instance)(**fields)
    except TypeError as error:
        raise TypeError(
            f"Cannot save {name}: it cannot be constructed from its fields {list(fields)}. {hint}"
        ) from error
    for attribute, expected in vars(instance).items():
        if attribute == "init" and isinstance(instance, Dense):
            continue
        try:
            np.testing.assert_equal(getattr(reconstructed, attribute), expected)
        except AssertionError, AttributeError:
            raise TypeError(
                f"Cannot save {name}: its attribute {attribute!r} would not be restored. {hint}"
            ) from None
