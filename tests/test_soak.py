"""A short soak. `python -m benchmarks soak` runs the long one."""

import numpy as np
import pytest

from benchmarks import soak
from hylo_envs.physics.cpu import CpuPhysics


@pytest.mark.slow
def test_two_tours_stay_sound_and_open_nothing_more():
    errors, (first, second) = soak.soak(1_000_000)
    assert errors == 0
    assert second.threads <= first.threads
    assert second.descriptors <= first.descriptors


def test_it_notices_a_silent_restart(monkeypatch):
    monkeypatch.setattr(CpuPhysics, "step", lambda self, moving: self.clear(np.array([0])) or {})
    with pytest.raises(RuntimeError, match="without saying so"):
        soak.soak(1)
