"""The script in which vla-eval runs. Its one argument is the JSON that `session.py` writes.

vla-eval tells a model server neither its DimSpecs, nor its horizon, nor of an episode that failed
to start. So these travel in an extra field of each task.
"""

from __future__ import annotations

import contextlib
import json
import math
import sys
from pathlib import Path
from typing import Any


def telling(benchmark: Any, max_steps: int | None) -> type:
    class Telling(benchmark):  # type: ignore[misc]
        failed_starts = 0

        async def start_episode(self, task: dict[str, Any], **keywords: Any) -> None:
            self.failed_starts += 1
            await super().start_episode(task, **keywords)
            action = None
            with contextlib.suppress(NotImplementedError):  # a benchmark needn't have a spec
                action = [[key, spec.format] for key, spec in self.get_action_spec().items()]
            horizon = max_steps or self.get_metadata().get("max_steps", 300)
            task["hylo"] = json.dumps([action, horizon, self.failed_starts - 1])
            self.failed_starts = 0

    return Telling


if __name__ == "__main__":
    del sys.path[0]  # this folder, whose modules would shadow others
    from vla_eval import api
    from vla_eval.protocol.numpy_codec import set_image_format

    settings = json.loads(sys.argv.pop())
    sys.path += settings["path"]
    from vla_eval.registry import resolve_import_string

    entry = settings["entry"]
    Benchmark = telling(resolve_import_string(entry["benchmark"]), entry["max_steps"])
    entry.update(name=entry["benchmark"].rpartition(":")[2], benchmark="__main__:Benchmark")
    set_image_format("raw")  # PNG is lossless too, and would take most of the time
    server = {"url": settings["url"], "timeout": math.inf}  # a slow policy is no failure
    config = {"benchmarks": [entry], "server": server, **settings["options"]}
    results = api.run(config, output_dir=settings["folder"], docker=False, no_save=True)
    if settings["results"]:
        Path(settings["results"]).write_text(json.dumps(results, indent=2, default=str), "utf-8")
