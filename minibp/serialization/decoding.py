"""Deserialization: from a JSON description and a list of arrays to a model."""

import datetime
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from minibp.estimators import Classifier, Regressor
from minibp.layers import Dense, Radial
from minibp.network import Network
from minibp.serialization import version1, version2
from minibp.serialization.consistency import is_consistent
from minibp.serialization.schema import BUILT_IN_CLASSES, FITTED_ATTRIBUTES, RECORDS, STRING_PARSERS

_ESTIMATOR_CLASS_BY_NAME = frozendict({cls.__name__: cls for cls in FITTED_ATTRIBUTES})
_PARSER_BY_TYPE_NAME = frozendict({cls.__name__: parse for cls, parse in STRING_PARSERS.items()})
_MAX_EXCERPT_LENGTH = 80  # The characters of an invalid value that an error message shows.


class Decoder:
    """Builds objects from descriptions, instantiating only built-in and `custom_classes`."""

    def __init__(self, arrays: Sequence[NDArray[Any]], custom_classes: Iterable[type]) -> None:
        self._arrays = arrays
        self._built_in_classes = {cls.__name__: cls for cls in BUILT_IN_CLASSES}
        self._custom_classes = {cls.__name__: cls for cls in custom_classes}
        # Layers that declare more weights than the arrays hold are rejected before allocation.
        self._remaining_value_count = sum(array.size for array in arrays)

    def decode_model(self, description: Any, version: int) -> Network | Regressor | Classifier:
        """Return the described model, or raise ValueError if the description is inconsistent."""
        try:
            if version <= 1:
                description = version1.migrate_description(description)
            if version <= 2:
                description = version2.migrate_description(description)
            model = self._decode(description)
        except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError) as error:
            raise ValueError(f"the model description is inconsistent ({error!r}).") from error
        if not isinstance(model, Network | Regressor | Classifier):
            raise ValueError(
                f"the file holds a {type(model).__name__}, not a Network, Regressor or Classifier."
            )
        return model

    def _decode(self, value: Any) -> Any:
        """Invert `Encoder.encode`."""
        match value:
            case None | bool() | int() | float() | str():
                return value
            case list():
                return tuple(map(self._decode, value))
            case {"float": str(text)}:
                return float(text)
            case {"list": list(items)}:
                return list(self._decode(items))
            case {"dict": list(items)}:
                return dict(self._decode(items))
            case {"array": int(index)}:
                return self._arrays[index]
            case {"scalar": int(index)}:
                return self._arrays[index][()]
            case {"objects": list(items), "shape": list(shape)}:
                return np.fromiter(self._decode(items), object).reshape(shape)
            case {"spelt": str(text), "type": str(type_name)}:
                return _PARSER_BY_TYPE_NAME[type_name](text)
            case {"timedelta": [int(days), int(seconds), int(microseconds)]}:
                return datetime.timedelta(days, seconds, microseconds)
            case {"random_state": state}:
                return _build_random_state(self._decode(state))
            case {"class": str(name), "own": bool(is_custom), "fields": dict(fields)}:
                return self._decode_instance(name, is_custom, fields)
            case {"record": str(name), "fields": dict(fields)}:
                return self._decode_record(name, fields)
            case {"network": dict(fields)}:
                return _build_network(**self._decode_fields(fields))
            case {"estimator": str(name), "settings": dict(params), "fitted": dict(fitted)}:
                return _build_estimator(
                    name, self._decode_fields(params), self._decode_fields(fitted)
                )
        excerpt = str(value)[:_MAX_EXCERPT_LENGTH]
        raise ValueError(f"the model description has an unrecognized value: {excerpt}")

    def _decode_fields(self, fields: dict[str, Any]) -> dict[str, Any]:
        return {key: self._decode(value) for key, value in fields.items()}

    def _decode_record(self, name: str, fields: dict[str, Any]) -> Any:
        record_class, attribute_by_key = RECORDS[name]
        arguments = {
            attribute: self._decode(fields[key]) for key, attribute in attribute_by_key.items()
        }
        return record_class(**arguments)

    def _decode_instance(self, name: str, is_custom: bool, fields: dict[str, Any]) -> Any:
        """Build a layer, loss or initializer from its dataclass fields."""
        classes = self._custom_classes if is_custom else self._built_in_classes
        if name not in classes:
            raise ValueError(
                f"the model uses the class {name}, which is not built in. If it is a custom "
                f"class, pass it: load(path, layers=[{name}])."
            )
        instance = classes[name](**self._decode_fields(fields))
        if type(instance) in (Dense, Radial):
            self._remaining_value_count -= int(instance.n_in) * int(instance.n_out)
            if self._remaining_value_count < 0:
                raise ValueError(
                    f"the layers declare more weights than the file holds, at a {name} with "
                    f"n_in={instance.n_in} and n_out={instance.n_out}."
                )
        return instance


def _build_network(
    layers: Any, seed: int, input_names: Any, weights: Any, shapes: Any, binary_logits: bool
) -> Network:
    """Build a network and check it against `shapes`. The parameter names are the file's keys."""
    net = Network(*layers, seed=seed, dtype=weights.dtype.name)
    for layer, params, saved_shapes in zip(layers, net.params, shapes, strict=True):
        actual_shapes = tuple((name, array.shape) for name, array in params.items())
        if actual_shapes != saved_shapes:
            raise ValueError(
                f"{layer} has the parameter shapes {actual_shapes}, "
                f"but was saved with {saved_shapes}."
            )
    net.weights = weights
    net.binary_logits = bool(binary_logits)
    if input_names is not None:
        has_wrong_length = net.n_in and len(input_names) != net.n_in
        name_types = {type(name) for name in input_names}
        if has_wrong_length or name_types != {str}:
            raise ValueError(
                f"input_names must have one string per input (n_in={net.n_in}); "
                f"got {str(input_names)[:_MAX_EXCERPT_LENGTH]}."
            )
        net.input_names = tuple(input_names)
    return net


def _build_random_state(state: Any) -> np.random.RandomState:
    position = state["state"]["pos"]
    key_length = len(state["state"]["key"])
    if not 0 <= position <= key_length:  # numpy would read out of bounds.
        raise ValueError(
            f"random_state is corrupt: pos must be from 0 to {key_length}; got {position}."
        )
    random_state = np.random.RandomState()
    random_state.set_state(state)
    return random_state


def _build_estimator(name: str, hyperparameters: dict[str, Any], fitted: dict[str, Any]) -> Any:
    """Build an estimator, and set its fitted attributes from `fitted`, which has file keys."""
    estimator_class = _ESTIMATOR_CLASS_BY_NAME[name]
    estimator = estimator_class(**hyperparameters)
    for key, attribute in FITTED_ATTRIBUTES[estimator_class].items():
        setattr(estimator, attribute, fitted[key])
    if not is_consistent(estimator):
        raise ValueError(f"the fitted attributes of the {name} are inconsistent with each other.")
    return estimator
