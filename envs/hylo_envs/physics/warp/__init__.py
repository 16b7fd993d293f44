"""The back end on MuJoCo Warp. It runs on Warp's default device: a GPU, if there is one."""

from hylo_core.protocol.errors import require

_warp = require("warp", extra="warp")
_warp.config.log_level = max(_warp.config.log_level, _warp.LOG_WARNING)  # or it lists each module
require("mujoco_warp", extra="warp")
