"""What a pool asks of a Ray cluster, and whether the cluster has room for it."""

import math
import time
from collections.abc import Mapping
from typing import Any

from hylo_core.protocol.errors import ConfigError, require
from hylo_core.remote.ray_actor import HyloWorker

_DEFAULTS = {"num_cpus": 1, "scheduling_strategy": "SPREAD"}
# With these, an actor would be shared, outlive its client, or come back without its episodes.
_REFUSED = ("name", "get_if_exists", "lifetime", "max_restarts", "max_task_retries")
_RESOURCES = {"num_cpus": "CPU", "num_gpus": "GPU", "memory": "memory"}
_REPORT_LAG = 3.0  # s, until Ray counts the resources of a closed pool as free


def joined_ray() -> Any:
    """Return `ray`. Most of its functions would start a cluster, if it had joined none."""
    ray = require("ray", "ray")
    if not ray.is_initialized():
        raise ConfigError('engine="ray" runs on the cluster that Ray has joined. Call ray.init().')
    return ray


class Actors:
    """A pool's `count` actors, each with `ray_options`."""

    def __init__(self, count: int, ray_options: Mapping[str, Any]) -> None:
        if refused := [name for name in _REFUSED if name in ray_options]:
            raise ConfigError(
                f"ray_options can't set {', '.join(refused)}: a pool owns and restarts its actors."
            )
        ray = joined_ray()
        options = {**_DEFAULTS, **{k: v for k, v in ray_options.items() if v is not None}}
        try:
            self._class = ray.remote(HyloWorker).options(**options)
        except (TypeError, ValueError) as error:
            raise ConfigError(f"ray_options: {error}") from error
        self._count = count
        self.cores = max(1, int(options["num_cpus"]))
        # Any other strategy may draw on a placement group, whose resources Ray counts as taken.
        self._needs = _needs(options) if isinstance(options["scheduling_strategy"], str) else {}

    def start_one(self) -> Any:
        joined_ray()
        return self._class.remote()

    def check_room(self) -> None:
        """Refuse a pool that doesn't fit now. Ray would leave its actors waiting without end."""
        ray, deadline = joined_ray(), time.monotonic() + _REPORT_LAG
        problem = self.shortage()
        while not problem and (free := self._fit(ray.available_resources())) < self._count:
            time.sleep(0.05)
            if time.monotonic() > deadline:
                problem = self._no_room(f"other work leaves room for {free:g}")
        if problem:
            raise ConfigError(
                f"{problem}. Lower workers, ask for less in ray_options, or add nodes."
            )

    def shortage(self) -> str:
        """Say why the living nodes couldn't hold the pool even if idle, or return ""."""
        nodes = [node for node in joined_ray().nodes() if node["Alive"]]
        room = sum(self._fit(node["Resources"]) for node in nodes)
        return self._no_room(f"its nodes have room for {room:g}") if room < self._count else ""

    def _fit(self, resources: Mapping[str, float]) -> float:
        # Rounded, or one CPU would hold nine tenths and not ten.
        fits = (round(resources.get(name, 0) / need, 6) // 1 for name, need in self._needs.items())
        return min(fits, default=math.inf)

    def _no_room(self, reason: str) -> str:
        each = ", ".join(f"{need:g} {name}" for name, need in self._needs.items())
        return f"Ray can't place {self._count} worker(s) with {each} each: {reason}"


def _needs(options: Mapping[str, Any]) -> dict[str, float]:
    needs = {resource: options.get(option) for option, resource in _RESOURCES.items()}
    if kind := options.get("accelerator_type"):
        needs[f"accelerator_type:{kind}"] = 0.001  # as Ray asks for it
    return {name: need for name, need in {**needs, **options.get("resources", {})}.items() if need}
