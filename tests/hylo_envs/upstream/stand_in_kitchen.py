"""RoboCasa's adapter on robosuite's Lift, since its kitchens need 10 GB of assets.

The robot and its controller are real, and configured as RoboCasa configures them.
"""

import numpy as np

from hylo_envs.upstream.robocasa import Kitchen
from hylo_envs.upstream.robosuite.importing import import_robosuite


class StandIn(Kitchen):
    camera_names = ("robot0_eye_in_hand",)

    def make(self, env_name, seed):
        robosuite = import_robosuite()
        config = robosuite.load_composite_controller_config(robot="PandaOmron")
        order = ["right", "right_gripper", "base", "torso"]
        config["composite_controller_specific_configs"] = {"body_part_ordering": order}
        config["body_parts"]["base"]["type"] = "JOINT_VELOCITY_LEGACY"
        keywords = {"has_offscreen_renderer": False, "use_camera_obs": False, "seed": seed}
        env = robosuite.make("Lift", robots="PandaOmron", controller_configs=config, **keywords)
        env.set_ep_meta({"lang": f"{env_name}, in kitchen {seed}"})
        return env

    def command(self, action):
        """Also check it against RoboCasa's own wrapper, which we let step a recorder."""
        from robocasa.utils.env_utils import convert_action
        from robocasa.wrappers.gym_wrapper import PandaOmronKeyConverter, RoboCasaGymEnv

        ours, recorder = super().command(action), Recorder(self.env.robots)
        wrapper = RoboCasaGymEnv.__new__(RoboCasaGymEnv)
        vars(wrapper).update(env=recorder, key_converter=PandaOmronKeyConverter)
        wrapper.get_observation = dict
        wrapper.step(convert_action(action))
        np.testing.assert_array_equal(ours, recorder.action)
        return ours


class Recorder:
    def __init__(self, robots):
        self.robots = robots

    def step(self, action):
        self.action = action
        return {}, 0, False, {}

    def _check_success(self):
        return False
