"""What we make of a model server's hello, and how we reach one. The real ones run upstream."""

import socket
import threading

import gymnasium as gym
import msgpack
import numpy as np
import pytest
from websockets.sync.server import serve

import hylo_gym
from hylo_core import ConfigError, EnvironmentFault
from hylo_envs.upstream.robosuite.actions import action_space
from hylo_gym.policies.servers import base
from hylo_gym.policies.servers.vlaeval_specs import Inputs, declared_action
from hylo_wrappers.conversion import Conversion
from tests.toys import COUNTER

USUAL = {"position": "delta_xyz", "rotation": "axis_angle", "gripper": "binary_close_positive"}
OPENVLA_PRESET = action_space(False, "continuous_open01", 0.0)
PICK, IMAGE = "hylo/PickCube-v1", "rgb_hwc_uint8"


def hello(spec, formats):
    return {spec: {key: {"format": form} for key, form in formats.items()}}


@pytest.mark.parametrize("formats", [USUAL, {"gripper": "binary_close_positive"}])
def test_a_closing_command_closes_under_openvlas_preset_and_motion_keeps_its_scale(formats):
    source = declared_action(hello("action_spec", formats), OPENVLA_PRESET)
    sent = np.array([[0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 1], [0, 0, 0, 0, 0, 0, -1]])
    taken = Conversion(source, OPENVLA_PRESET, {})(sent)
    assert (source.low[-1], taken[:, -1].tolist()) == (-1, [0, 1])
    assert taken[:, :-1] == pytest.approx(sent[:, :-1])


def test_raw_actions_are_the_envs_own():
    assert declared_action(hello("action_spec", {"actions": "raw"}), OPENVLA_PRESET) is None
    source = declared_action(hello("action_spec", USUAL | {"gripper": "raw"}), OPENVLA_PRESET)
    assert (source.semantics.gripper, source.low[-1]) == ("continuous_open01", 0)


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"position": "absolute_xyz"}, "control_mode='eef_abs_pose'"),
        ({"rotation": "euler_xyz"}, "names no order"),
        ({"gripper": "continuous_01"}, "which end closes"),
    ],
)
def test_what_would_need_a_guess_is_refused(change, why):
    with pytest.raises(ConfigError, match=why):
        declared_action(hello("action_spec", USUAL | change), OPENVLA_PRESET)


def test_images_come_in_the_models_order_and_the_state_in_its_format():
    formats = {"image": IMAGE, "wrist": IMAGE, "state": "eef_pos3_quat4_gripper1"}
    env = hylo_gym.describe(PICK, cameras={"wrist": (8, 8), "front": (8, 8)})
    seen = env.observation_space.sample()
    sent = Inputs(hello("observation_spec", formats), env, False)(seen)
    assert list(sent["images"]) == ["front", "wrist"]
    assert sent["state"].tolist() == [*seen["eef_pos"], *seen["eef_quat"], *seen["gripper"]]
    with pytest.raises(ConfigError, match="rot6d_interleaved_proprio_20d"):
        Inputs(hello("observation_spec", {"state": "rot6d_interleaved_proprio_20d"}), env, False)
    with gym.make(PICK) as blind, pytest.raises(ConfigError, match="none for 'image'"):
        Inputs(hello("observation_spec", formats), hylo_gym.describe(blind), False)


def test_we_wait_for_openpis_port_to_open_and_send_its_key(monkeypatch):
    keys, servers = [], []

    def answer(connection):
        keys.append(connection.request.headers["Authorization"])
        connection.send(msgpack.packb({}))
        for _ in connection:
            connection.send(msgpack.packb({"actions": [1.0]}))

    def finish_loading():
        listener.listen()
        servers.append(serve(answer, sock=listener))
        servers[0].serve_forever()

    monkeypatch.setenv("OPENPI_API_KEY", "sesame")
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        address = f"openpi+ws://127.0.0.1:{listener.getsockname()[1]}"
        with monkeypatch.context() as impatient:
            impatient.setattr(base, "_PATIENCE", 0)
            with pytest.raises(EnvironmentFault, match="refused"):
                hylo_gym.evaluate(COUNTER, address, 1)
        (loading := threading.Timer(1, finish_loading)).start()
        assert hylo_gym.evaluate(COUNTER, address, 1).success_rate == 1
        servers[0].shutdown()
        loading.join()
    assert keys == ["Api-Key sesame"]
