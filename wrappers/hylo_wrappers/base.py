"""The base of every wrapper: logic written once, which a shell fits to either kind of env."""

import functools
from typing import Any, Self

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv

from hylo_core import ConfigError
from hylo_core.batch.signatures import signature_of
from hylo_wrappers.description import AnyEnv, Description, describe
from hylo_wrappers.shells import EnvShell, Step, VectorShell


class Wrapper(gym.utils.RecordConstructorArgs):
    """`X(env)` is a `gymnasium.Wrapper` or a `VectorWrapper`, as `env` needs, and an `X` too.

    A subclass overrides some of the methods below. They work on arrays of any leading shape.
    """

    # What the logic looks at, so that the shell prepares nothing else.
    changes_observations: bool = False
    reads_steps: bool = False

    env: Any
    description: Description
    batch_shape: tuple[int, ...]  # () or (num_envs,)

    def __new__(cls, env: AnyEnv, *arguments: Any, **keywords: Any) -> Self:
        if not isinstance(env, gym.Env | VectorEnv):
            raise ConfigError(
                f"{cls.__name__} wraps a gymnasium Env or VectorEnv, not {env!r:.80}. For "
                "Stable-Baselines3, pass it in make_vec_env(..., wrappers=[...])."
            )
        wrapper: Self = _blank(cls, isinstance(env, VectorEnv))
        given = signature_of(cls.__init__).bind(wrapper, env, *arguments, **keywords)
        wrapper._saved_kwargs = dict(list(given.arguments.items())[2:])  # for env.spec.make()
        return wrapper

    def __init__(self, env: AnyEnv) -> None:
        self.attach(env)  # type: ignore[attr-defined]  # the shell's
        self.description = describe(env)

    def __reduce__(self) -> tuple[Any, ...]:
        return _blank, (type(self).__bases__[0], isinstance(self, VectorEnv)), vars(self)

    def redescribe(self, description: Description) -> None:
        """Take on the spaces of `description`, and report it from now on."""
        self.description = description
        self.set_spaces(description.observation_space, description.action_space)  # type: ignore[attr-defined]

    def transform_action(self, action: Any) -> Any:
        """Return the action for the wrapped env."""
        return action

    def remember(self, observation: Any, moved: np.ndarray, starts: np.ndarray) -> None:
        """See an observation before `transform_observation` does, for a wrapper with a memory.

        Both masks are `(n,)`: the slots in which it is new, and those in which it is a first one.
        """

    def transform_observation(self, observation: Any, info: dict[str, Any]) -> Any:
        """Return the observation for the caller. Final ones pass first, and the live one last."""
        return observation

    def transform_step(self, step: Step) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Return the rewards, and entries for the final info of the slots that ended."""
        return step.reward, {}

    def restart(self, slots: np.ndarray) -> None:
        """Forget the last episode of the slots in this `(n,)` mask."""

    def needs_observations(self) -> None:
        """Refuse to go on if the state keys no longer mean what the spec says."""
        self._refuse_after(self.description.observations_changed_by, "observations")

    def needs_actions(self) -> spaces.Box:
        """Refuse to go on if the actions no longer mean what the spec says."""
        self._refuse_after(self.description.actions_changed_by, "actions")
        assert isinstance(self.description.action_space, spaces.Box)
        return self.description.action_space

    def _refuse_after(self, culprit: str | None, what: str) -> None:
        if culprit:
            name = type(self).__name__
            raise ConfigError(
                f"{name} needs to know what the {what} mean, and {culprit} has changed them. "
                f"Wrap in this order: {culprit}({name}(env))."
            )


@functools.cache
def _with_shell(logic: type, is_vector: bool) -> type:
    shell = VectorShell if is_vector else EnvShell
    return type(logic.__name__, (logic, shell), {"__module__": logic.__module__})


def _blank(logic: type, is_vector: bool) -> Any:
    return object.__new__(_with_shell(logic, is_vector))
