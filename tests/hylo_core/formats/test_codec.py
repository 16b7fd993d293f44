import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from hylo_core.formats import codec
from hylo_core.protocol import json_form
from tests.rollouts import assert_same

dtypes = arrays.boolean_dtypes() | arrays.integer_dtypes() | arrays.floating_dtypes()
leaves = (
    st.none()
    | st.integers(0, 2**64)
    | st.floats(allow_nan=False)
    | st.text()
    | st.binary()
    | arrays.arrays(dtypes, arrays.array_shapes(min_dims=0, min_side=0)).map(np.transpose)
)
trees = st.recursive(leaves, lambda tree: st.lists(tree) | st.dictionaries(st.text("abc"), tree))


@given(trees)
def test_both_encodings_round_trip(tree):
    assert_same(codec.unpack(codec.pack(tree)), tree)
    assert_same(json_form.from_json(json.loads(json.dumps(json_form.to_json(tree)))), tree)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"dtype": "|O"}, "dtype"),
        ({"dtype": "<U2"}, "dtype"),
        ({"dtype": "<c8"}, "dtype"),
        ({"shape": [2**30, 2**30]}, "don't fill"),
        ({"shape": [-1]}, "shape"),
    ],
)
def test_only_honest_numeric_arrays_are_decoded(change, message):
    with pytest.raises(ValueError, match=message):
        json_form.from_json(json_form.to_json(np.zeros(1)) | change)


def test_a_cut_frame_is_refused():
    with pytest.raises(ValueError, match="doesn't hold"):
        codec.unpack(codec.pack(np.zeros(4))[:-1])
