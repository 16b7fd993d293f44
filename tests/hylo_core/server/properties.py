"""What must hold for any input at all. Hypothesis and atheris both check these."""

import contextlib
import io
import json
import tempfile

import numpy as np

from hylo_core.batch.task_array import TaskArray
from hylo_core.formats import codec
from hylo_core.protocol import json_form
from hylo_core.server import columns, frames
from hylo_core.server.dispatcher import Dispatcher
from hylo_core.server.streams import Reader
from hylo_envs.tasks.point.point_reach import PointReach

SPEC = PointReach.tasks[0]
TASK = {"spec": SPEC.model_dump(mode="json"), "seed": 7}
GOOD_SCENARIO = columns.of_tasks(TaskArray.from_split(SPEC, "train", 1))


def text(method, **arguments):
    return json_form.to_text({"id": 1, "method": method, "args": arguments})


def started():
    dispatcher = Dispatcher(PointReach, {})
    assert json.loads(dispatcher.answer(text("reset", task=TASK)))["ok"]
    return dispatcher


def good_requests():
    """Return the arguments of a request that succeeds, for each method but `close`."""
    dispatcher, slots = started(), np.arange(1)

    def result(method, **arguments):
        return json_form.from_json(
            json.loads(dispatcher.answer(text(method, **arguments)))["result"]
        )

    view = {"camera": "top", "width": 8, "height": 8}
    bare = "spec details tasks snapshot privileged_state fingerprint privileged_state_batch"
    bare += " state_arrays"
    return {name: {} for name in bare.split()} | {
        "open": {"batch_size": 1, "keywords": {"cameras": {"top": [8, 8]}}},
        "reset": {"task": TASK},
        "step": {"action": {"data": np.zeros(2), "meta": {}}},
        "restore": {"blob": result("snapshot")},
        "render": view,
        "check_task": {"spec": TASK["spec"]},
        "reset_batch": {"slots": slots, **GOOD_SCENARIO},
        "step_batch": {"actions": np.zeros((1, 2)), "moving": np.ones(1, bool), "images": True},
        "snapshot_batch": {"slots": slots},
        "restore_batch": {"slots": slots, **result("snapshot_batch", slots=slots)},
        "render_batch": {"slots": slots, **view},
    }


def check_answer(message):
    """A message gets a well-formed reply of its own kind, and an episode can be played after it."""
    with contextlib.closing(started()) as dispatcher:
        reply = dispatcher.answer(message)
        assert type(reply) is type(message)
        if isinstance(reply, str):
            assert "\n" not in reply
            fields = json.loads(reply)
            rest = {"result"} if fields["ok"] else {"error", "traceback"}
            assert fields.keys() == {"id", "ok", *rest}
        else:
            fields = codec.unpack(reply)
        assert not fields.get("error", "").startswith(("MemoryError", "RecursionError"))
        assert fields.get("type") not in ("MemoryError", "RecursionError")
        step = text("step", action={"data": [0, 1]})
        for request in (text("open"), text("reset", task=TASK), step):
            assert json.loads(dispatcher.answer(request))["ok"]


def check_frame(frame):
    """Decoding raises nothing but ValueError, and a remembered header changes nothing."""
    try:
        plain = codec.unpack(frame)
    except ValueError:
        plain = None
    for _ in range(2):
        try:
            quick = frames.unpack(frame)
        except ValueError:
            assert not isinstance(plain, dict)
        else:
            assert codec.pack(quick) == frames.pack(quick) == codec.pack(plain)


def read_stream(data, max_line=64):
    """Return the messages in `data`, with None for each that was refused."""
    messages = []
    with tempfile.TemporaryFile(buffering=0) as file:
        file.write(data)
        file.seek(0)
        reader = Reader(io.BufferedReader(file), max_line)
        for _ in range(len(data) + 1):
            try:
                messages.append(reader.read())
            except ValueError:
                messages.append(None)
            except EOFError:
                return messages
    raise AssertionError("the reader doesn't advance")
