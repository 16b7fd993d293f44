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
        env.fixtures = {"sink": Tap()}
        return env

    def judge(self, reward, done):
        """The reward shows all that the tap and the task remember."""
        env, tap = self.env, self.env.fixtures["sink"]
        tap.update_state(env)
        env.washed_time = getattr(env, "washed_time", 0) + 1
        water = env.sim.model.site_size[0, 0] + tap.steps_on[0] + len(tap.wetted)
        return float(water + env.washed_time), False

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


class Tap:
    """It keeps its state in the ways that RoboCasa's fixtures and tasks do."""

    def __init__(self):
        self.steps_on, self.wetted = {0: 0}, set()

    def update_state(self, env):
        self.steps_on[0] += 1
        self.wetted.add((self.steps_on[0] % 13, "lettuce"))
        env.sim.model.site_size[0, 0] += env.rng.uniform(0, 1e-3)


class Recorder:
    def __init__(self, robots):
        self.robots = robots

    def step(self, action):
        self.action = action
        return {}, 0, False, {}

    def _check_success(self):
        return False
