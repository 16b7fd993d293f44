"""The hyperparameters of `hylo-gym train`."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from hylo_core import ConfigError
from hylo_core.protocol.contracts import Settings
from hylo_core.protocol.errors import field_problems, unknown
from hylo_gym.config import DEFAULT_SLOTS

type Share = Annotated[float, Field(gt=0, le=1)]


class _Common(Settings):
    model_config = Settings.model_config | {"allow_inf_nan": False}

    gamma: Share = 0.95
    episode_steps: PositiveInt | None = None  # a shorter horizon in training, for more fresh starts
    held_out_episodes: PositiveInt = 1000
    keywords: dict[str, Any] = {}  # for the environment
    init: str | None = None  # a run whose policy to start from


class Recipe(_Common):
    """PPO's settings. An environment changes those it needs to when it registers."""

    steps: PositiveInt = 1_000_000
    slots: PositiveInt = DEFAULT_SLOTS
    rollout_steps: PositiveInt = 16  # for each slot, between updates
    batch_size: Annotated[int, Field(gt=1)] = 512
    epochs: PositiveInt = 5
    learning_rate: PositiveFloat = 1e-3  # falls to 0 in a straight line
    gae_lambda: Annotated[float, Field(ge=0, le=1)] = 0.95
    clip_range: PositiveFloat = 0.2
    entropy_weight: NonNegativeFloat = 0.0
    layers: tuple[PositiveInt, ...] = (64, 64)  # of the actor, and of the critic
    initial_noise: PositiveFloat = 1.0  # the standard deviation of each action
    standardise: bool = False  # flat observations, by their running mean and variance


class SacRecipe(_Common):
    """SAC's settings. Those that it shares with PPO in `_Common` come from the environment."""

    steps: PositiveInt = 100_000
    slots: PositiveInt = 16
    updates: PositiveInt = 2  # for each step of the whole batch
    batch_size: PositiveInt = 256
    learning_rate: PositiveFloat = 3e-3
    buffer_size: PositiveInt = 1_000_000  # steps
    random_steps: NonNegativeInt = 2000  # before the first update
    tau: Share = 0.02
    layers: tuple[PositiveInt, ...] = (64, 64)


class ImitationRecipe(_Common):
    updates: PositiveInt = 400  # gradient steps in a round
    batch_size: PositiveInt = 256
    learning_rate: PositiveFloat = 3e-3  # falls to 0 along a cosine
    layers: tuple[PositiveInt, ...] = (128, 128, 128)


class DaggerRecipe(ImitationRecipe):
    """DAgger's settings. Each round plays `rollout_steps` in every slot, and then learns."""

    teacher: str = "expert"  # or any policy that `evaluate` takes by name
    steps: PositiveInt = 64_000
    slots: PositiveInt = 64
    rollout_steps: PositiveInt = 50


class BcRecipe(ImitationRecipe):
    """Behaviour cloning's settings. A step is one example in one gradient step."""

    demos: str  # a recording
    chunk: PositiveInt = 1  # actions that the policy gives at once
    steps: PositiveInt = 3_000_000
    slots: PositiveInt = 1  # it plays no episodes


type AnyRecipe = Recipe | SacRecipe | DaggerRecipe | BcRecipe
RECIPES: dict[str, type[AnyRecipe]] = {
    "PPO": Recipe,
    "SAC": SacRecipe,
    "DAGGER": DaggerRecipe,
    "BC": BcRecipe,
}


def registered_settings(algorithm: str, registered: Mapping[str, Any]) -> dict[str, Any]:
    """Return what an environment's recipe, which is PPO's, means for `algorithm`."""
    if algorithm not in RECIPES:
        raise ConfigError(unknown("algorithm", algorithm, RECIPES))
    if algorithm == "PPO":
        return dict(registered)
    slots = min(
        RECIPES[algorithm].model_fields["slots"].default, Recipe(**registered).slots
    )  # some take hundreds of MB each
    return {"slots": slots} | {k: v for k, v in registered.items() if k in _Common.model_fields}


def read_recipe(algorithm: str, settings: Mapping[str, Any]) -> AnyRecipe:
    kind = RECIPES[algorithm]
    for name in settings:
        if name not in kind.model_fields:
            raise ConfigError(unknown(f"setting of {algorithm}", name, kind.model_fields))
    try:
        return kind(**settings)
    except ValidationError as error:
        raise ConfigError(f"In the settings of {algorithm}, {field_problems(error)}.") from error
