"""No message makes a server import code, or open a path, that the client names."""

import dataclasses
import json
import pickle
from pathlib import Path

import pytest

from hylo_core.formats import codec
from hylo_core.formats.snapshots import Snapshot
from tests.hylo_core.server.properties import GOOD_SCENARIO
from tests.hylo_core.server.servers import RefusedError, ask_binary, ask_text, task_on


@pytest.fixture
def marker(tmp_path):
    """A file that the environment would make, if it were obeyed."""
    yield tmp_path / "marker"
    assert not (tmp_path / "marker").exists()


@dataclasses.dataclass
class Touch:
    path: Path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_task_names_no_code_and_no_path_by_any_route(unruly, marker):
    module = marker.with_name("module.py")
    module.write_text(f"open({str(marker)!r}, 'w').close()")
    unruly.call("reset", task=task_on(unruly))
    snapshot = Snapshot.from_bytes(ask_text(unruly, "snapshot"))
    for change in (
        {"success": {"kind": "callable", "ref": f"{module}:open"}},
        {"success": {"kind": "builtin", "ref": f"{module}:open"}},
        {"init": {"kind": "snapshot", "uri": str(marker)}},
        {"init": {"kind": "state_ref", "uri": str(marker), "count": 1}},
    ):
        task = task_on(unruly, **change)
        line = json.dumps({"spec": task["spec"], "split": "train"})
        blob = Snapshot(**dict(snapshot) | {"task": task}).to_bytes()
        for ask, method, arguments in (
            (ask_text, "reset", {"task": task}),
            (ask_text, "restore", {"blob": blob}),
            (ask_binary, "check_task", {"spec": task["spec"]}),
            (ask_binary, "reset_batch", GOOD_SCENARIO | {"slots": [0], "scenarios": line}),
        ):
            with pytest.raises(RefusedError, match="that a client names"):
                ask(unruly, method, **arguments)


def test_the_factorys_own_tasks_may_name_both(unruly):
    assert unruly.call("reset", task={"spec": unruly.call("tasks")[1], "seed": 0})


@pytest.mark.parametrize("ask", [ask_text, ask_binary])
def test_a_client_sets_only_the_keywords_that_are_offered(unruly, marker, ask):
    assert ask(unruly, "open", keywords={"rate": 25})["spec"]["control_hz"] == 25
    for keyword in ("log", "cameras", "runtime", "factory"):
        with pytest.raises(RefusedError, match=keyword):
            ask(unruly, "open", keywords={keyword: str(marker)})
    with pytest.raises(RefusedError, match="unexpected keyword"):
        ask(unruly, "open", factory=str(marker))


def test_an_env_that_unpickles_gets_only_its_own_snapshots(unruly, marker):
    unruly.call("reset", task=task_on(unruly))
    blob = ask_text(unruly, "snapshot")
    [state] = ask_binary(unruly, "snapshot_batch", slots=[0])["states"]
    unruly.call("step", action={"data": [1]})
    assert ask_binary(unruly, "restore_batch", slots=[0], states=[state])["state"] == 0
    assert ask_text(unruly, "restore", blob=blob) is None

    forged = codec.pack([pickle.dumps(Touch(marker)), codec.unpack(state)[1]])
    with pytest.raises(RefusedError, match="snapshots_are_data"):
        ask_binary(unruly, "restore_batch", slots=[0], states=[forged])
    blob = Snapshot.from_bytes(blob).model_copy(update={"simulator": forged}).to_bytes()
    with pytest.raises(RefusedError, match="snapshots_are_data"):
        ask_text(unruly, "restore", blob=blob)
