"""Convert fitted dataclasses to and from JSON data, by the key annotated on each field.

A field is stored only if it has a `JsonKey`. The keys are the file format, so a field can be
renamed and its key cannot. An absent key gives the field's default, and NaN is stored as null.
"""

from collections.abc import Iterator
from dataclasses import dataclass, is_dataclass
from types import UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np

from rankcast._typing import FloatArray, IntArray

T = TypeVar("T")


@dataclass(frozen=True)
class JsonKey:
    """The JSON key of a dataclass field, given as `Annotated[type, JsonKey(name)]`."""

    name: str | None


INLINE = JsonKey(None)
"""Marks a nested dataclass whose keys are stored in its parent's JSON object."""


def encode_fields(instance: object) -> dict[str, Any]:
    """Return the JSON object of a dataclass instance's fields that have a `JsonKey`."""
    data: dict[str, Any] = {}
    for field_name, _, key in _list_stored_fields(type(instance)):
        value = _encode_value(getattr(instance, field_name))
        data |= value if key is None else {key: value}
    return data


def decode_fields(dataclass_type: type[T], data: dict[str, Any], **other_fields: object) -> T:
    """Build a `dataclass_type` from the output of `encode_fields`, and `other_fields`.

    Malformed `data` raises `LookupError`, `TypeError` or `ValueError`.
    """
    values = {
        field_name: _decode_value(field_type, data if key is None else data[key])
        for field_name, field_type, key in _list_stored_fields(dataclass_type)
        if key is None or key in data
    }
    return dataclass_type(**values, **other_fields)


def _list_stored_fields(dataclass_type: type) -> Iterator[tuple[str, Any, str | None]]:
    """Yield the name, type and JSON key of each field that has a `JsonKey`."""
    for field_name, hint in get_type_hints(dataclass_type, include_extras=True).items():
        if get_origin(hint) is Annotated:
            field_type, key = get_args(hint)
            yield field_name, field_type, key.name


def _encode_value(value: object) -> Any:
    """Return one field's value as JSON data."""
    if is_dataclass(value):
        return encode_fields(value)
    if isinstance(value, tuple):
        return [_encode_value(item) for item in value]
    if isinstance(value, dict):
        return {key: _encode_value(item) for key, item in value.items()}
    if isinstance(value, np.ndarray):
        return np.where(np.isnan(value), None, value).tolist()  # type: ignore[call-overload]
    return value


def _decode_value(field_type: Any, data: Any) -> Any:
    """Return JSON data as a value of `field_type`."""
    if field_type in (FloatArray, IntArray):
        return np.array(data, float if field_type == FloatArray else int)
    if get_origin(field_type) in (Union, UnionType):  # an optional field
        return None if data is None else _decode_value(get_args(field_type)[0], data)
    if get_origin(field_type) is dict:
        item_type = get_args(field_type)[1]
        return {key: _decode_value(item_type, item) for key, item in dict(data).items()}
    if get_origin(field_type) is tuple:
        return tuple(_decode_value(get_args(field_type)[0], item) for item in data)
    if isinstance(field_type, type) and is_dataclass(field_type):
        return decode_fields(field_type, data)
    return field_type(data)
