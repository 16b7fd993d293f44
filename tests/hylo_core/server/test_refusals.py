"""Bad requests and limits: one short reply, little memory, and a connection that still works."""

import hashlib
import json

import numpy as np
import pytest

from hylo_core.formats import codec
from hylo_core.protocol import json_form
from hylo_core.server import wire
from tests.hylo_core.server.properties import GOOD_SCENARIO, TASK, text
from tests.hylo_core.server.servers import (
    POINT,
    RefusedError,
    ask_binary,
    ask_text,
    growing_at_most,
    task_on,
)

HOLLOW = np.zeros((10**7, 0))  # no bytes on the wire, and 600 MB as lists
WIDE = ["x" * 10**4] + [0] * 10**4  # 40 kB on the wire, and 400 MB as an array
HOLLOW_SPEC = TASK["spec"] | {"params": {"goal": HOLLOW}}
RESET = {"slots": [0], **GOOD_SCENARIO}
VIEW = {"camera": "top", "width": 8, "height": 8}


def frame(header, buffers=b""):
    return len(header).to_bytes(4, "little") + header + buffers


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


def typed(dtype):
    return {"data": json_form.to_json(np.zeros(2)) | {"dtype": dtype}}


def assert_refused(client, message, words):
    with growing_at_most(client.process, 200):
        reply = client.exchange(message)
    assert type(reply) is type(message)
    assert len(reply) < 3 * wire.MAX_ERROR_CHARACTERS
    assert words in (json.loads(reply) if isinstance(reply, str) else codec.unpack(reply))["error"]
    assert client.call("tasks")  # whose id shows that no second reply came


MALFORMED = [
    ("", "JSONDecodeError"),
    ("hello", "JSONDecodeError"),
    ('{"id": 1} {"id": 2}', "JSONDecodeError"),
    ("[]", "is an object"),
    ("{}", "Unknown method"),
    ('{"method": ["spec"]}', "Unknown method"),
    ('{"method": "__init__"}', "Unknown method"),
    ('{"method": "spec", "args": []}', "must be an object"),
    ("[" * 10**5, "32 levels"),
    (text("spec", deep=nested(31)), "32 levels"),
    (text("spec", deep=nested(30)), "unexpected keyword"),
    (text("spec", **{"x" * 10**6: 1}), "unexpected keyword"),
    (text("reset"), "missing"),
    (text("reset", task=TASK | {"more": 1}), "Extra inputs"),
    (text("reset", task=TASK | {"seed": -1}), "seed"),
    (text("reset", task=TASK | {"spec": HOLLOW_SPEC}), "plain JSON"),
    (text("step", action={"data": [0]}), "shape"),
    (text("step", action={"data": [0, float("nan")]}), "finite"),
    (text("step", action={"data": WIDE}), "list of numbers"),
    (text("step", action={"data": {"__nd__": True}}), "base64"),
    *[
        (text("step", action=typed(name)), "dtype")
        for name in ["|O", "<U2", "<c16", "|V8", "<M8", "<f1"]
    ],
    (text("restore", blob=b"junk"), "not a snapshot"),
    (text("render", **VIEW | {"camera": "side"}), "Unknown camera"),
    (text("render", **VIEW | {"width": 4097}), "4096"),
    (b"", "header"),
    (b"\xff\xff\xff\xff{}", "header"),
    (frame(b"[]"), "JSON object"),
    (frame(b"\xff\xff\xff"), "decode"),
    (frame(b"[" * 10**5), "too deep"),
    (frame(b'{"method": "fingerprint"}', b"more"), "more than"),
    (frame(b'{"states": [{"__bytes__": 1000000000}]}'), "doesn't hold"),
    (frame(b'{"actions": {"__nd__": 8, "dtype": "|O", "shape": [1]}}', bytes(8)), "dtype"),
    (codec.pack({"method": "open", "keywords": nested(32)}), "32 levels"),
    (codec.pack({"method": "spec"}), "takes JSON text"),
]

BAD_ARGUMENTS = [
    ("open", {"batch_size": wire.MAX_SLOTS + 1}, "65536"),
    ("open", {"batch_size": 0}, "batch_size"),
    ("open", {"keywords": [1]}, "must be an object"),
    ("open", {"keywords": {"cameras": {"top": [4097, 1]}}}, "4096"),
    ("open", {"batch_size": 11, "keywords": {"cameras": {"top": [4096, 4096]}}}, "These images"),
    ("check_task", {"spec": HOLLOW_SPEC}, "plain JSON"),
    ("reset_batch", RESET | {"slots": [1]}, "from 0 to 0"),
    ("reset_batch", RESET | {"seeds": np.zeros(1)}, "uint64"),
    ("reset_batch", RESET | {"choices": np.array([-1])}, "Each choice"),
    ("reset_batch", RESET | {"scenarios": 1}, "must be text"),
    ("reset_batch", RESET | {"scenarios": json.dumps(nested(33))}, "32 levels"),
    ("step_batch", {"actions": np.zeros((2, 2))}, "shape"),
    ("step_batch", {"actions": HOLLOW}, "shape"),
    ("step_batch", {"actions": [[0, 0]], "moving": [1]}, "booleans"),
    ("step_batch", {"actions": [[0, 0]], "moving": WIDE}, "flat array"),
    ("snapshot_batch", {"slots": WIDE}, "flat array"),
    ("snapshot_batch", {"slots": np.zeros((2,) * 20, bool)}, "flat array"),
    ("snapshot_batch", {"slots": np.zeros(2**20 + 1, np.int8)}, "flat array"),
    ("restore_batch", {"slots": [0], "states": ["text"]}, "list of bytes"),
    ("restore_batch", {"slots": [0], "states": [frame(b"[" * 10**5)]}, "damaged"),
]


def test_a_malformed_request_gets_one_error_and_the_episode_goes_on(point):
    point.call("reset", task=TASK)
    for message, words in MALFORMED:
        assert_refused(point, message, words)
    assert point.call("step", action={"data": [0, 0]})["observation"]["time"] == 0.05


def test_bad_arguments_are_refused_as_text_and_as_frames(point):
    point.call("reset", task=TASK)
    for method, arguments, words in BAD_ARGUMENTS:
        assert_refused(point, text(method, **arguments), words)
        for _ in range(2):  # a header that was refused isn't remembered as good
            assert_refused(point, codec.pack({"method": method, **arguments}), words)
    assert point.call("step", action={"data": [0, 0]})["observation"]["time"] == 0.05


def test_calls_out_of_order_are_refused(point):
    assert_refused(point, text("step", action={"data": [0, 0]}), "reset")
    assert_refused(point, text("step_batch", actions=[[0, 0]]), "no episode")
    point.call("open", batch_size=2)
    assert_refused(point, text("reset", task=TASK), "has a batch")


def test_a_refusal_carries_the_id_of_a_request_that_nests_too_deep(point):
    assert not point.ask("spec", deep=nested(100))["ok"]


def test_a_forged_snapshot_does_not_swell(point):
    point.call("reset", task=TASK)
    blob = ask_text(point, "snapshot")
    stored = codec.unpack(blob[42:])
    for change in ({"task": TASK | {"spec": HOLLOW_SPEC}}, {"progress": {"steps": WIDE}}):
        forged = codec.pack(stored | change)
        forged = blob[:10] + hashlib.sha256(forged).digest() + forged
        assert_refused(point, text("restore", blob=forged), "not a snapshot")


def test_a_batch_renders_no_more_than_a_reply_holds(point):
    ask_binary(point, "open", batch_size=11)
    columns = {name: np.repeat(RESET[name], 11) for name in ("choices", "seeds", "episode_indices")}
    ask_binary(point, "reset_batch", **RESET | columns | {"slots": None})
    with pytest.raises(RefusedError, match="These images"):
        ask_binary(point, "render_batch", slots=None, camera="top", width=4096, height=4096)


def test_json_is_limited_wherever_it_is(point):
    point.call("reset", task=task_on(point))
    assert json.loads(point.exchange(text("spec").ljust(wire.MAX_JSON_BYTES)))["ok"]
    long, limit = "[]".ljust(wire.MAX_JSON_BYTES + 1), str(wire.MAX_JSON_BYTES)
    assert_refused(point, long, limit)
    assert_refused(point, frame(long.encode()), limit)
    restore = {"method": "restore_batch", "slots": [0], "states": [frame(long.encode())]}
    assert_refused(point, codec.pack(restore), limit)


def test_stdio_skips_a_frame_that_is_too_large_without_keeping_it(client_of):
    client, chunk = client_of(POINT, "stdio"), bytes(2**20)
    with growing_at_most(client.process, 20):
        client.write(b"\0" + (wire.MAX_MESSAGE_BYTES + 1).to_bytes(4, "little") + b"x")
        for _ in range(wire.MAX_MESSAGE_BYTES // len(chunk)):
            client.write(chunk)
        assert str(wire.MAX_MESSAGE_BYTES) in json.loads(client.receive())["error"]
    assert client.call("spec")


def test_stdio_refuses_a_line_that_is_not_utf8(client_of):
    client = client_of(POINT, "stdio")
    client.write(b"\xff" * 10**6 + b"\n")
    assert json.loads(client.receive())["error"].startswith("UnicodeDecodeError")
    assert client.call("spec")


def test_a_text_frame_is_one_request_whatever_it_holds(client_of):
    client = client_of(POINT, "websocket")
    assert json.loads(client.exchange(json.dumps({"method": "spec"}, indent=2)))["ok"]
    assert_refused(client, text("spec") + "\n" + text("spec"), "JSONDecodeError")
    assert_refused(client, "\0\x7f\0\0\0", "JSONDecodeError")
