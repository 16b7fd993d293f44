"""Hypothesis on the decoder, the streams and the dispatcher. fuzz.py searches for longer."""

import contextlib
import io
import json
import tracemalloc

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from hylo_core.formats import codec
from hylo_core.protocol import json_form
from hylo_core.server import frames
from hylo_core.server.streams import write_message
from tests.hylo_core.server import properties
from tests.rollouts import assert_same

GOOD = properties.good_requests()
dtypes = st.sampled_from(["?", "i1", "<i8", ">i4", "<u8", "<f2", "<f4", "<f8", ">f8"])
numeric = arrays.arrays(dtypes, arrays.array_shapes(min_dims=0, min_side=0, max_side=3))
scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5)
swelling = st.sampled_from([np.zeros((10**6, 0)), ["x" * 5000] + [0] * 5000, 2**31, 2**64])
keys = st.sampled_from(["a", "__nd__", "__bytes__", "dtype", "shape", "b64", "kind", "goal"])
junk = st.recursive(
    scalars | numeric | st.binary(max_size=5) | swelling,
    lambda tree: st.lists(tree, max_size=3) | st.dictionaries(keys, tree, max_size=3),
    max_leaves=4,
)


@st.composite
def spoilt(draw, tree):
    """Replace one branch of `tree` with junk."""
    if not isinstance(tree, dict) or draw(st.integers(0, 5)) == 5:
        return draw(junk)
    key = draw(st.sampled_from(list(tree)) if tree else keys)
    return tree | {key: draw(spoilt(tree.get(key)))}


@contextlib.contextmanager
def little_memory():
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < 30e6
    finally:
        tracemalloc.stop()


values = numeric | numeric.map(np.transpose) | scalars | st.just(np.array(["a", "b"]))


@given(st.lists(st.dictionaries(st.sampled_from("abc"), values), max_size=4))
@example([{"a": True}, {"a": 1}, {"a": 1.0}, {"a": np.array(["x"])}, {"a": np.array(["y"])}])
def test_remembered_headers_change_nothing(messages):
    for fields in messages * 2:
        frame = codec.pack(fields)
        assert frames.pack(fields) == frame
        properties.check_frame(frame)


@given(numeric)
def test_a_remembered_header_gives_each_frame_its_own_arrays(array):
    for each in (np.zeros_like(array), array):
        unpacked = frames.unpack(frames.pack({"a": each}))["a"]
        assert_same(unpacked, each)
        assert unpacked.flags.writeable


def test_a_name_given_twice_does_not_swap_arrays():
    one = '{"__nd__": 1, "dtype": "|u1", "shape": [1]}'
    header = f'{{"a": null, "b": {one}, "a": {one}}}'.encode()
    properties.check_frame(len(header).to_bytes(4, "little") + header + b"\1\2")


@given(junk)
def test_decoding_raises_nothing_but_value_error(tree):
    properties.check_frame(codec.pack(tree))
    with contextlib.suppress(ValueError):
        json_form.from_json(json_form.to_json(tree))


@given(st.sampled_from(list(GOOD)), st.integers(0, 400), st.integers(0, 4), st.binary(max_size=4))
def test_a_damaged_message_gets_a_reply(method, start, length, patch):
    def damage(data):
        cut = start % len(data)
        return data[:cut] + patch + data[cut + length :]

    frame = damage(codec.pack({"method": method, **GOOD[method]}))
    properties.check_frame(frame)
    properties.check_answer(frame)
    line = damage(properties.text(method, **GOOD[method]).encode())
    properties.check_answer(line.decode(errors="replace"))


@pytest.mark.parametrize("method", [method for method in GOOD if GOOD[method]])
@settings(max_examples=20)
@given(data=st.data())
def test_any_arguments_get_a_reply_in_little_memory(method, data):
    arguments = data.draw(spoilt(GOOD[method]))
    messages = [json_form.to_text({"method": method, "args": arguments})]
    if isinstance(arguments, dict):
        messages.append(codec.pack({"method": method, **arguments}))
    with little_memory():
        for message in messages:
            properties.check_answer(message)


def test_the_requests_that_are_spoilt_were_good():
    for method, arguments in GOOD.items():
        assert json.loads(properties.started().answer(properties.text(method, **arguments)))["ok"]


@given(st.lists(st.binary() | st.text("ab{\r", max_size=12)))
def test_a_stream_keeps_its_messages_apart_and_skips_long_lines(messages):
    stream = io.BytesIO()
    for message in messages:
        write_message(stream, message)
    expected = [m if isinstance(m, bytes) else m + "\n" if len(m) <= 8 else None for m in messages]
    assert properties.read_stream(stream.getvalue(), max_line=8) == expected


@given(st.binary())
@example(b"\0\xff\xff\xff\xff")
def test_any_stream_comes_to_an_end(data):
    properties.read_stream(data)


@pytest.mark.parametrize("size", range(1, 7))
def test_a_frame_that_is_cut_short_is_no_message(size):
    assert properties.read_stream(b"\0\2\0\0\0{}"[:size]) == []
