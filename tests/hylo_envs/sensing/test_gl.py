"""OpenGL starts once in a process, so each of these tests has its own."""

import os
import subprocess
import sys
import textwrap

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="EGL, OSMesa and fork")
NO_EGL = {"__EGL_VENDOR_LIBRARY_FILENAMES": "missing.json"}
PRELUDE = """
import os, sys
import mujoco  # first, so that it has settled on a window for itself
import gymnasium as gym, hylo_gym
ID, TOP = "hylo_gym:hylo/PlanarReach-v0", {"top": (48, 64)}
def first_frame(renderer="opengl"):
    return gym.make(ID, cameras=TOP, renderer=renderer).reset(seed=0)[0]["top"]
def workers(context):
    return gym.make_vec(ID, 2, "async", {"context": context}, cameras=TOP, renderer="opengl")
"""


def run(script, **variables):
    configured = ("MUJOCO_GL", "PYOPENGL_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY")
    inherited = {name: value for name, value in os.environ.items() if name not in configured}
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script)]
    done = subprocess.run(
        command, env=inherited | variables, capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize(
    ("variables", "backend"),
    [({}, "egl"), (NO_EGL, "osmesa"), ({"MUJOCO_GL": "osmesa"}, "osmesa")],
)
def test_a_back_end_is_found_without_a_display_and_exits_quietly(variables, backend):
    script = """
        assert first_frame().std() > 5
        still_open = gym.make(ID, cameras=TOP, renderer="opengl")
        still_open.reset()
        print(*(name for name in ("egl", "osmesa") if f"mujoco.{name}" in sys.modules))
    """
    assert run(script, **variables) == f"{backend}\n"


@pytest.mark.parametrize("chosen", ["", "disable"])
def test_without_opengl_states_work_and_rendering_says_what_to_install(chosen):
    script = """
        import ctypes, pytest
        env = gym.make(ID, render_mode="rgb_array", renderer="opengl", disable_env_checker=True)
        env.reset()
        env.step(env.action_space.sample())
        assert "OpenGL" not in sys.modules

        load = ctypes.CDLL.__init__
        def load_all_but_gl(self, name, *args, **keywords):
            if "GL" in str(name) or "OSMesa" in str(name):
                raise OSError(f"{name}: cannot open shared object file")
            load(self, name, *args, **keywords)
        ctypes.CDLL.__init__ = load_all_but_gl
        for _ in range(2):
            with pytest.raises(ImportError, match="apt-get install libegl1"):
                env.render()
        env.step(env.action_space.sample())
        env.close()
    """
    run(script, MUJOCO_GL=chosen)


def test_workers_give_the_parents_frames_or_name_the_remedy():
    run("""
        import pytest
        early = workers("fork")
        expected = first_frame()
        for envs in (early, workers("forkserver"), workers("spawn")):
            assert (envs.reset(seed=0)[0]["top"][0] == expected).all()
            envs.close()
        with pytest.raises(RuntimeError, match='"context": "spawn"'):
            workers("fork").reset(seed=0)
    """)


@pytest.mark.parametrize("variables", [{}, NO_EGL], ids=["egl", "osmesa"])
def test_a_forked_child_steps_closes_and_exits_without_hanging(variables):
    script = """
        import signal
        env = gym.make(ID, render_mode="rgb_array", renderer="opengl")
        env.reset()
        before = env.render()
        if os.fork() == 0:
            signal.alarm(20)
            env.step(env.action_space.sample())
            env.close()
            print("closed", flush=True)
            sys.exit()
        assert os.wait()[1] != signal.SIGALRM  # not 0: OSMesa crashes in its own exit handler
        assert (env.render() == before).all()
    """
    assert "closed" in run(script, **variables)


def test_gymnasiums_checker_is_quiet_without_a_display():
    script = """
        from gymnasium.utils.env_checker import check_env
        check_env(gym.make(ID).unwrapped)
    """
    assert run(script, PYGAME_HIDE_SUPPORT_PROMPT="1") == ""


@pytest.mark.parametrize("variables", [{}, {"MUJOCO_GL": "osmesa"}], ids=["egl", "osmesa"])
@pytest.mark.parametrize("renderer", ["opengl", "batch"])
def test_triton_can_be_imported_after_a_frame_as_torchs_first_optimiser_does(variables, renderer):
    assert (
        run(f"first_frame({renderer!r}); import triton; print('alive')", **variables) == "alive\n"
    )
