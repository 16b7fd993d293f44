import json

import numpy as np
import pytest
from pydantic import ValidationError

import hylo_core as hylo

SPEC = hylo.TaskSpec(id="a", version="1", instruction="Go.")


def through_json(model):
    return type(model).model_validate(json.loads(json.dumps(model.model_dump(mode="json"))))


def test_a_task_has_exactly_the_fields_and_defaults_of_the_protocol():
    assert hylo.TaskInstance(spec=SPEC, seed=np.int64(7)).model_dump(mode="json") == {
        "spec": {
            "id": "a",
            "version": "1",
            "instruction": "Go.",
            "init": {"kind": "seed"},
            "success": {"kind": "builtin", "name": "goal_reached", "expr": None, "ref": None},
            "max_steps": 200,
            "params": {},
            "tags": [],
        },
        "seed": 7,
        "episode_index": 0,
        "split": "train",
    }


def test_contracts_are_frozen_and_reject_unknown_fields():
    with pytest.raises(ValidationError, match="frozen"):
        SPEC.id = "b"
    with pytest.raises(ValidationError, match="horizon"):
        hylo.TaskSpec(id="a", version="1", instruction="", horizon=3)


def test_a_task_equals_itself_after_json():
    spec = hylo.TaskSpec(
        id="a",
        version="1",
        instruction="",
        init=hylo.InitStateRef(uri="x", count=3),
        params={"at": (1.0, 2.0), "to": np.ones(2)},
    )
    task = hylo.TaskInstance(spec=spec, seed=2**64 - 1)
    assert through_json(task) == task


def test_arrays_take_the_wire_form():
    data = hylo.Action(data=np.array([1.0])).model_dump(mode="json")["data"]
    assert data == {"__nd__": True, "dtype": "<f8", "shape": [1], "b64": "AAAAAAAA8D8="}
    seen = through_json(hylo.Observation(state={"x": [1, 2]}, extra={"b": b"hi", "a": np.eye(2)}))
    assert seen.extra["b"] == b"hi"
    assert seen.extra["a"].tolist() == [[1, 0], [0, 1]]


def test_infinite_bounds_survive_json_and_harness_fields_are_ignored():
    spec = hylo.EnvSpec(
        name="a",
        version="1",
        observation=hylo.ObservationSpec(state={}),
        action=hylo.BoxSpace(shape=(1,), low=(-np.inf,), high=(np.inf,)),
        control_hz=1,
        workspace={},
        robot="panda",
    )
    assert through_json(spec) == spec
    assert "robot" not in spec.model_dump()


def test_a_box_needs_one_label_for_each_element():
    with pytest.raises(ValidationError, match="dim_labels has 1 entries"):
        hylo.BoxSpace.unit(2, hylo.ActionSemantics(control_mode="joint_vel", dim_labels=("a",)))


def test_every_error_derives_from_one_base():
    errors = [getattr(hylo, name) for name in hylo.__all__ if name.endswith(("Error", "Fault"))]
    assert len(errors) > 5
    assert all(issubclass(error, hylo.HyloError) for error in errors)
