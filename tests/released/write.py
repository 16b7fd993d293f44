"""Writes the files that pin a release. Run it once, with that release installed:

    python write.py FOLDER

The folder is then never written again: test_released.py holds every later version to it.
"""

import json
import shutil
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np

import hylo_gym
from hylo_core import TaskInstance

STEPS, SNAPSHOT_STEP = 40, 12
OWN_IDS = """
    PlanarReach PlanarReachFixed ArmReach PushCube PickCube StackCube OpenDrawer PegInsert
    PointReach PointReachFixed PointReachPush PointReachRemembered PointReachLandmark
""".split()  # noqa: SIM905
VARIED = {
    "mass": [0.5, 2],
    "size": [0.8, 1.2],
    "friction": [0.7, 1.5],
    "gains": [0.7, 1.3],
    "action_delay": [1, 2],
    "observation_noise": 0.001,
}
MODES = ("joint_pos", "joint_delta", "joint_vel", "eef_delta_pose", "eef_abs_pose")
# Each case's id, keywords and params.
CASES = {
    **{name: (name, {}, {}) for name in OWN_IDS},
    **{f"PickCube-{mode}": ("PickCube", {"control_mode": mode}, {}) for mode in MODES},
    "PickCube-varied": ("PickCube", {}, VARIED),
}


def write_rollout(folder, case):
    """The expert plays, with a little noise, so that the hand touches and carries things."""
    name, keywords, params = CASES[case]
    id_, noise = f"hylo/{name}-v0", np.random.default_rng(0)
    env, expert = gym.make(id_, **keywords), hylo_gym.expert(id_, **keywords)
    env.reset(seed=0)
    spec = env.unwrapped.task.spec
    spec = spec.model_copy(update={"params": spec.params | params})
    task = TaskInstance(spec=spec, seed=20_003, episode_index=3, split="heldout")
    observation, _ = env.reset(options={"task": task})
    rows = {"observations": [observation], "actions": [], "rewards": [], "endings": []}
    snapshot, snapshot_step = env.unwrapped.native.snapshot(), 0
    for step in range(1, STEPS + 1):
        action = expert(observation) + noise.normal(0, 0.002, env.action_space.shape)
        observation, reward, terminated, truncated, info = env.step(action)
        values = observation, action, reward, (terminated, truncated, info["success"])
        for column, value in zip(rows.values(), values, strict=True):
            column.append(value)
        if terminated or truncated:
            break
        if step <= SNAPSHOT_STEP:
            snapshot, snapshot_step = env.unwrapped.native.snapshot(), step
    about = {"id": id_, "keywords": keywords, "task": task.model_dump(mode="json")}
    np.savez_compressed(
        folder / f"{case}.npz",
        about=json.dumps(about),
        seeded_starts=[env.reset(seed=7)[0], env.reset()[0]],
        snapshot=np.frombuffer(snapshot, np.uint8),
        snapshot_step=snapshot_step,
        **rows,
    )


def write_runs(folder):
    small = {"layers": [16, 16], "held_out_episodes": 50}
    ppo = small | {"steps": 150_000, "standardise": True}
    sac = small | {"steps": 512, "random_steps": 256, "batch_size": 32, "episode_steps": 10}
    for algorithm, settings in (("PPO", ppo), ("SAC", sac)):
        run = folder / f"run-{algorithm.lower()}"
        hylo_gym.sb3.train("hylo/PlanarReach-v0", algorithm, out=run, settings=settings)
        shutil.rmtree(run / "tensorboard")
        (run / "curve.png").unlink()


def main(folder):
    (folder / "rollouts").mkdir(parents=True)
    for case in CASES:
        write_rollout(folder / "rollouts", case)
    write_runs(folder)
    hylo_gym.record("hylo/PickCube-v0", "expert", 3, out=folder / "pick.hylo")
    hylo_gym.record("hylo/PlanarReach-v0", "expert", 4, out=folder / "half.hylo", shard=(1, 2))
    hylo_gym.evaluate("hylo/PickCube-v0", "expert", 8, out=folder / "report.json")
    hylo_gym.evaluate("hylo/PickCube-v0", "expert", 8, out=folder / "half.json", shard=(1, 2))
    # Minari stores an env's spec like this, to make the env again.
    specs = {name: gym.spec(f"hylo/{name}-v0").to_json() for name in OWN_IDS}
    (folder / "gymnasium_specs.json").write_text(json.dumps(specs, indent=0) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
