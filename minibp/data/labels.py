"""Equality of class and group labels, whatever their Unicode form, time unit or time zone."""

import datetime
from collections.abc import Hashable, Iterable
from typing import Any, Literal, NamedTuple

import numpy as np

from minibp.data.adapters import unwrap_pandas_time
from minibp.data.conversion import Indices
from minibp.text import normalize_text


class LabelKey(NamedTuple):
    """A dictionary key that is equal for all representations of one label."""

    kind: Literal["text", "date", "duration", "other"]
    value: Hashable


def as_label_key(label: Any) -> LabelKey:
    """Return the key of `label`. A date without a time zone is in UTC."""
    if isinstance(label, str):
        return LabelKey("text", normalize_text(label))
    label = unwrap_pandas_time(label)
    if isinstance(label, datetime.datetime) and label.tzinfo is not None:
        label = label.astimezone(datetime.UTC).replace(tzinfo=None)
    # numpy's time scalars compare and hash equal across units.
    if isinstance(label, datetime.date | np.datetime64):
        return LabelKey("date", np.datetime64(label))
    if isinstance(label, datetime.timedelta | np.timedelta64):
        return LabelKey("duration", np.timedelta64(label))
    return LabelKey("other", label)


def find_first_equivalents(labels: Iterable[Any]) -> Indices:
    """Return, for each of `labels`, the index of the first one with the same key."""
    index_by_key: dict[LabelKey, int] = {}
    indices = [
        index_by_key.setdefault(as_label_key(label), index) for index, label in enumerate(labels)
    ]
    return np.array(indices, np.intp)
