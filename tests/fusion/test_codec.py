from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pytest

from rankcast._typing import FloatArray
from rankcast.fusion.codec import INLINE, JsonKey, decode_fields, encode_fields


@dataclass
class Child:
    values: Annotated[FloatArray, JsonKey("v")]


@dataclass
class Parent:
    inlined: Annotated[Child, INLINE]
    children: Annotated[tuple[Child, ...], JsonKey("list")]
    count: Annotated[int, JsonKey("n")]
    cache: str = "default"


DATA = {"v": [1.0], "list": [{"v": [[2.0, 3.0]]}], "n": 4}


def test_encode_fields_uses_json_keys_and_omits_other_fields():
    parent = Parent(Child(np.ones(1)), (Child(np.array([[2.0, 3.0]])),), 4, "not stored")
    assert encode_fields(parent) == DATA


def test_decode_fields_restores_types_and_defaults():
    parent = decode_fields(Parent, DATA | {"n": 4.0})
    assert parent.children[0].values.shape == (1, 2)
    assert (repr(parent.count), parent.cache) == ("4", "default")


@pytest.mark.parametrize("change", [{"list": [{}]}, {"list": 1}, {"v": ["text"]}, {"n": None}])
def test_decode_fields_rejects_malformed_data(change):
    with pytest.raises((LookupError, TypeError, ValueError)):
        decode_fields(Parent, DATA | change)
