"""How many cores this process should use."""

import os

CORES_VARIABLE = "HYLO_GYM_CORES"  # a pool sets it, so that its workers share the machine


def usable_cores() -> int:
    if share := os.environ.get(CORES_VARIABLE):
        return max(1, int(share))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
