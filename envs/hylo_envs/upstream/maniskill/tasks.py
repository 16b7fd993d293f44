"""The ManiSkill tasks that need no download. Any other would stop to ask for one."""

from hylo_envs.upstream.maniskill.robots import CARTPOLE, PANDA_STICK, SO100
from hylo_envs.upstream.maniskill.simulator import ManiSkill

_WITH_WRIST = ("base_camera", "hand_camera")


class PickCube(ManiSkill):
    name, env_id = "maniskill.pick_cube", "PickCube-v1"
    instruction = "Pick up the red cube and hold it at the goal."
    seen, hidden = "tcp_pose is_grasped goal_pos", "obj_pose tcp_to_obj_pos obj_to_goal_pos"


class PickCubeSO100(PickCube):
    name, env_id, robot = "maniskill.pick_cube_so100", "PickCubeSO100-v1", SO100


class PushCube(ManiSkill):
    name, env_id = "maniskill.push_cube", "PushCube-v1"
    instruction = "Push the cube onto the target."
    hidden = "goal_pos obj_pose"


class PullCube(ManiSkill):
    name, env_id = "maniskill.pull_cube", "PullCube-v1"
    instruction = "Pull the cube onto the target."
    seen, hidden = "tcp_pose goal_pos", "obj_pose"


class PullCubeTool(ManiSkill):
    name, env_id, horizon = "maniskill.pull_cube_tool", "PullCubeTool-v1", 100
    instruction = "Pull the cube closer with the L-shaped tool."
    hidden = "cube_pose tool_pose"


class PokeCube(ManiSkill):
    name, env_id = "maniskill.poke_cube", "PokeCube-v1"
    instruction = "Poke the red cube onto the target with the peg."
    hidden = """
        cube_pose peg_pose goal_pos
        tcp_to_peg_pos peg_to_cube_pos cube_to_goal_pos peghead_to_cube_pos
    """


class StackCube(ManiSkill):
    name, env_id, sensors = "maniskill.stack_cube", "StackCube-v1", _WITH_WRIST
    instruction = "Stack the red cube on the green cube."
    hidden = "cubeA_pose cubeB_pose tcp_to_cubeA_pos tcp_to_cubeB_pos cubeA_to_cubeB_pos"


class StackPyramid(ManiSkill):
    name, env_id, horizon = "maniskill.stack_pyramid", "StackPyramid-v1", 250
    instruction = "Put the red cube beside the green cube, and the blue cube on top of both."
    sensors, reward_modes = _WITH_WRIST, ("sparse",)
    hidden = """
        cubeA_pose cubeB_pose cubeC_pose tcp_to_cubeA_pos tcp_to_cubeB_pos tcp_to_cubeC_pos
        cubeA_to_cubeB_pos cubeB_to_cubeC_pos cubeA_to_cubeC_pos
    """


class PegInsertionSide(ManiSkill):
    name, env_id, horizon = "maniskill.peg_insertion_side", "PegInsertionSide-v1", 100
    instruction = "Insert the orange end of the peg into the hole in the box."
    sensors, hidden = _WITH_WRIST, "peg_pose peg_half_size box_hole_pose box_hole_radius"


class PlugCharger(ManiSkill):
    name, env_id, horizon = "maniskill.plug_charger", "PlugCharger-v1", 200
    instruction = "Plug the charger into the socket."
    sensors, reward_modes = _WITH_WRIST, ("sparse",)
    hidden = "charger_pose receptacle_pose goal_pose"


class LiftPegUpright(ManiSkill):
    name, env_id = "maniskill.lift_peg_upright", "LiftPegUpright-v1"
    instruction = "Stand the peg upright."
    hidden = "obj_pose"


class PlaceSphere(ManiSkill):
    name, env_id = "maniskill.place_sphere", "PlaceSphere-v1"
    instruction = "Put the sphere in the bin."
    seen, hidden = "tcp_pose is_grasped bin_pos", "obj_pose tcp_to_obj_pos"


class RollBall(ManiSkill):
    name, env_id, horizon = "maniskill.roll_ball", "RollBall-v1", 80
    instruction = "Roll the ball to the target at the far end of the table."
    hidden = "goal_pos ball_pose ball_vel tcp_to_ball_pos ball_to_goal_pos"


class PushT(ManiSkill):
    name, env_id, horizon, robot = "maniskill.push_t", "PushT-v1", 100, PANDA_STICK
    instruction = "Push the T-shaped block onto its outline."
    hidden = "goal_pos obj_pose"


class CartpoleBalance(ManiSkill):
    name, env_id, horizon = "maniskill.cartpole_balance", "MS-CartpoleBalance-v1", 1000
    instruction = "Keep the pole upright."
    robot, seen, has_success = CARTPOLE, "velocity angular_velocity", False


class CartpoleSwingUp(CartpoleBalance):
    name, env_id = "maniskill.cartpole_swing_up", "MS-CartpoleSwingUp-v1"
    instruction = "Swing the pole up, and keep it there."
