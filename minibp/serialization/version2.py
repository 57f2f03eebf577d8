"""Support for format version 2: migrating its descriptions."""

from typing import Any


def migrate_description(value: Any) -> Any:
    """Convert a version 2 model description to version 3, recursively."""
    match value:
        case list():
            return [migrate_description(item) for item in value]
        case {"estimator": _, "fitted": dict(fitted)}:
            # Version 2 stores every column label as a string, without its original type.
            return value | {"fitted": migrate_description(fitted) | {"has_string_names_": True}}
        case dict():
            return {key: migrate_description(item) for key, item in value.items()}
    return value
